// The primitives give what the same formula gives when it is spelled out, forward and adjoint.
#include <gmock/gmock.h>

#include <cmath>

#include "api/op.hpp"
#include "reference/bounds/tape.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::HasSubstr;

class Primitives : public ::testing::Test {
 protected:
  Numbers input(const Shape& shape, DType dtype = DType::f32) {
    const Numbers x("x", shape);
    for (Number& each : x.elements())
      inputs_.push_back(each = tape_.input(format_of(dtype).round(random_.real(-2, 2)), dtype));
    return x;
  }

  /// The difference of the two is 0, and so is its gradient, within bounds that say something.
  void expect_same(const Numbers& primitive, const Numbers& spelled_out) {
    ASSERT_EQ(primitive.shape(), spelled_out.shape());
    for (int i = 0; i < primitive.count(); ++i) {
      EXPECT_NEAR(primitive[i].value(), spelled_out[i].value(), 1e-14) << primitive.name();
      EXPECT_LT(primitive[i].error(), 1e-4) << primitive.name();
      tape_.seed(primitive[i] - spelled_out[i], format_of(DType::f32).round(random_.real(0.5, 1)));
    }
    tape_.backward();
    for (const Number x : inputs_) {
      EXPECT_NEAR(tape_.gradient(x).value, 0, 1e-13) << primitive.name();
      EXPECT_LT(tape_.gradient(x).bound, 1e-2) << primitive.name();
    }
  }

  /// `each(row, column)` for a tensor of this shape, which has at most two axes.
  static Numbers table(const Shape& shape, const std::function<Number(int, int)>& each) {
    const Numbers result("table", shape);
    const int width = shape.size() > 1 ? result.extent(1) : 1;
    for (int i = 0; i < result.count(); ++i) result[i] = each(i / width, i % width);
    return result;
  }
  static Number total(int count, const std::function<Number(int)>& each) {
    Number sum;
    for (int i = 0; i < count; ++i) sum += each(i);
    return sum;
  }

  reference::traced::Tape tape_;
  Random random_{1};
  std::vector<Number> inputs_;
};

TEST_F(Primitives, OfMoments) {
  const Numbers x = input({3, 5}), w = input({5}), b = input({5});
  const auto sum = [&](int r, int) { return total(5, [&](int i) { return x(r, i); }); };
  const auto centred = [&](int r, int i) { return x(r, i) - sum(r, 0) / 5; };
  const auto variance = [&](int r, int) {
    return total(5, [&](int i) { return centred(r, i) * centred(r, i); }) / 5;
  };
  expect_same(x.sum(), table({3}, sum));
  expect_same(x.mean(), table({3}, [&](int r, int) { return sum(r, 0) / 5; }));
  expect_same(x.variance(), table({3}, variance));
  expect_same(x.layer_norm(0.25, w, b), table({3, 5}, [&](int r, int i) {
                return centred(r, i) / sqrt(variance(r, 0) + 0.25) * w[i] + b[i];
              }));
  expect_same(x.rms_norm(0.25, w), table({3, 5}, [&](int r, int i) {
                return x(r, i) /
                       sqrt(total(5, [&](int j) { return x(r, j) * x(r, j); }) / 5 + 0.25) * w[i];
              }));
}

TEST_F(Primitives, OfScores) {
  const Numbers x = input({3, 5});
  const auto lse = [&](int r, int) { return log(total(5, [&](int i) { return exp(x(r, i)); })); };
  expect_same(x.logsumexp(), table({3}, lse));
  expect_same(x.log_softmax(), table({3, 5}, [&](int r, int i) { return x(r, i) - lse(r, 0); }));
  expect_same(x.softmax(), table({3, 5}, [&](int r, int i) { return exp(x(r, i) - lse(r, 0)); }));
  const Numbers classes = table({3}, [](int r, int) { return r == 1 ? -100 : 2 * r; });
  expect_same(x.cross_entropy(classes),
              table({3}, [&](int r, int) { return r == 1 ? 0 : lse(r, 0) - x(r, 2 * r); }));
}

TEST_F(Primitives, AProductBroadcastsItsBatch) {
  const Numbers a = input({2, 1, 3, 4}), b = input({2, 5, 4});
  const Numbers product = a.matmul(b.transposed());
  EXPECT_EQ(product.shape(), Shape({2, 2, 3, 5}));
  expect_same(product.reshaped({12, 5}), table({12, 5}, [&](int r, int j) {
                return total(4, [&](int k) { return a(r / 6, 0, r % 3, k) * b(r / 3 % 2, j, k); });
              }));
}

TEST_F(Primitives, AttentionHasGroupedHeadsAMaskAndABias) {
  const Numbers q = input({4, 3, 4}), k = input({2, 5, 4}), v = input({2, 5, 2}), bias = input({5});
  expect_same(
      q.attention(k, v, {.causal = true, .bias = bias}).reshaped({12, 2}),
      table({12, 2}, [&](int r, int e) {
        const int head = r / 3, i = r % 3;
        const auto weight = [&](int j) {
          return exp(total(4, [&](int d) { return q(head, i, d) * k(head / 2, j, d); }) / 2 +
                     bias[j]);
        };
        return total(i + 1, [&](int j) { return weight(j) * v(head / 2, j, e); }) /
               total(i + 1, weight);
      }));
}

TEST_F(Primitives, ComputeInF32OrF64AndPassOnTheirOperandsErrors) {
  const Numbers narrow = input({768}, DType::bf16).softmax();
  EXPECT_EQ(narrow[0].dtype(), DType::f32);
  EXPECT_LT(narrow[0].error(), 1e-3 * narrow[0].value());
  const Numbers x = input({4}, DType::f64);
  EXPECT_LT(x.sum()[0].error(), 1e-14);
  x[0] *= reference::traced::about(1, 0.5);
  EXPECT_GE(x.sum()[0].error(), std::abs(x[0].value()) / 2);
}

TEST_F(Primitives, TakeOnePlaceOnTheTapeForEachResult) {
  const Numbers a = input({32, 32});
  const size_t before = tape_.size();
  a.matmul(a);
  EXPECT_EQ(tape_.size() - before, 32 * 32);
}

TEST_F(Primitives, TakeEmptyTensors) {
  EXPECT_EQ(input({0, 3}).softmax().count(), 0);
  EXPECT_EQ(input({2, 0}).sum()[1].value(), 0);
  EXPECT_EQ(input({2, 0}).matmul(input({0, 3}))(1, 2).error(), 0);
}

TEST_F(Primitives, MisfitsAreErrorsThatNameTheCause) {
  using testing::message_of;
  const Numbers x = input({2, 3});
  EXPECT_THAT(message_of([&] { x.matmul(x); }), HasSubstr("cannot multiply x [2,3] by x [2,3]"));
  EXPECT_THAT(message_of([&] { x.sum().matmul(x); }), HasSubstr("sum(x) [2] has too few axes"));
  EXPECT_THAT(message_of([&] { x.layer_norm(0, input({2})); }), HasSubstr("cannot be broadcast"));
  EXPECT_THAT(message_of([&] { x.normalize(-1); }), HasSubstr("eps is -1"));
  EXPECT_THAT(message_of([&] { x.attention(x.transposed(), x); }), HasSubstr("keys [3,2]"));
  EXPECT_THAT(message_of([&] { x.cross_entropy(x); }), HasSubstr("one target for each row"));
  EXPECT_THAT(message_of([&] { x.cross_entropy(table({2}, [](int r, int) { return 3 * r; })); }),
              HasSubstr("table[1] is 3, which is no class"));
  EXPECT_THAT(message_of([&] { x.reshaped({5}); }), HasSubstr("cannot be reshaped"));
  EXPECT_THAT(message_of([&] { x.transposed(0, -3); }), HasSubstr("no axis -3"));
}

/// A thread for each query. Its adjoint adds each term to the buffers by itself.
constexpr const char* kAttend = R"(
#include <cuda_bf16.h>
using bf16 = __nv_bfloat16;
struct Query {
  const bf16 *q, *k;
  int seen, d;
  __device__ float score(int j) const {
    float dot = 0;
    for (int at = 0; at < d; ++at) dot += float(q[at]) * float(k[j * d + at]);
    return dot * rsqrtf(d);
  }
  __device__ float logsumexp() const {
    float top = score(0), sum = 0;
    for (int j = 0; j < seen; ++j) {
      const float s = score(j), both = fmaxf(top, s);
      sum = sum * expf(top - both) + expf(s - both), top = both;
    }
    return top + logf(sum);
  }
};
#define QUERY const int i = threadIdx.x; const Query query{q + i * d, k, min(n, i + SEEN), d}; \
  const float lse = query.logsumexp()
__global__ void attend(bf16* y, const bf16* q, const bf16* k, const float* v, int n, int d) {
  QUERY;
  float sum = 0;
  for (int j = 0; j < query.seen; ++j) sum += float(bf16(expf(query.score(j) - lse))) * v[j];
  y[i] = sum;
}
__global__ void attend_back(float* dv, const bf16* g, const bf16* q, const bf16* k, int n, int d) {
  QUERY;
  for (int j = 0; j < query.seen; ++j) atomicAdd(dv + j, expf(query.score(j) - lse) * float(g[i]) * GAIN);
})";

bool attention_conforms(const std::string& seen, const std::string& gain) {
  const auto formula = [](Formula& f) {
    f.output("y", f.input("q").attention(f.input("k"), f.input("v"), {.causal = true}),
             DType::bf16);
  };
  const auto generate = [](Draw& draw) {
    Random random = draw.stream();
    const int64_t m = draw.integer(1, 32), n = draw.integer(1, 12), d = draw.integer(1, 8);
    const Style style = draw.pick({Style::uniform, Style::positive, Style::small_integers});
    return Case{.inputs = {{"q", make_tensor(random, DType::bf16, {m, d}, style)},
                           {"k", make_tensor(random, DType::bf16, {n, d}, style)},
                           {"v", make_tensor(random, DType::f32, {n, 1}, Style::positive)}}};
  };
  const auto launch = [](Call& call, const char* entry, const auto&... arrays) {
    const DeviceArray k = call.input("k");
    call.launch(entry, {{1}, {call.input("q").extent(0)}}, arrays..., k.extent(0), k.extent(1));
  };
  const testing::Scratch scratch;
  const CudaKernel kernel{.source = scratch.write("attend.cu", kAttend),
                          .forward =
                              [&](Call& call) {
                                launch(call, "attend", call.output("y"), call.input("q"),
                                       call.input("k"), call.input("v"));
                              },
                          .adjoint =
                              [&](Call& call) {
                                launch(call, "attend_back", call.gradient("v"), call.seed("y"),
                                       call.input("q"), call.input("k"));
                              },
                          .options = {"-DSEEN=" + seen, "-DGAIN=" + gain}};
  return check(kernel, {"attend", formula, generate, {"q", "k"}, 12}, {.out = scratch.path()}).ok();
}

TEST(AttentionKernel, PassesInBf16UnlessItsMaskOrGradientIsOff) {
  EXPECT_TRUE(attention_conforms("1", "1"));
  EXPECT_FALSE(attention_conforms("2", "1"));
  EXPECT_FALSE(attention_conforms("1", "1.03f"));
}

}  // namespace
}  // namespace adjudge
