// What a kernel declares, and what it need not, holds for a user's op.
#include <gtest/gtest.h>

#include <boost/pfr/core.hpp>
#include <boost/pfr/core_name.hpp>
#include <cmath>

#include "api/op.hpp"
#include "reference/bounds/tape.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

/// The bounds of formulas that do everything that a profile speaks of.
std::vector<double> bounds_under(const Profile& profile) {
  reference::traced::Tape tape(profile);
  const auto x = [&](double value, DType dtype = DType::f32) {
    return tape.input(format_of(dtype).round(value), dtype);
  };
  Number dot;
  for (int i = 0; i < 64; ++i) dot += x(0.1 * i) * x(0.7);
  const Numbers texels("texels", {3});
  for (int i = 0; i < texels.count(); ++i) texels[i] = x(0.3 * i, DType::f16);
  const Sampler sampler{.address = {AddressMode::clamp}, .normalized = true};
  std::vector<double> bounds;
  for (const Number y : {dot, x(1e-40) + x(1e-41), exp(x(0.3)), sqrt(x(1e30) * x(1e30)),
                         x(1) / approximated(x(3)), sample_texture(texels, {x(0.41)}, sampler)[0]})
    bounds.push_back(tape.expect(y).bound);
  return bounds;
}

void change(bool& field) { field = !field; }
void change(int& field) { field = 8; }
void change(double& field) { field *= 8; }
void change(std::optional<DType>& field) { field = DType::bf16; }

TEST(Profiles, EveryFieldMovesABoundOfAUsersFormula) {
  const auto names = boost::pfr::names_as_array<Profile>();
  for (size_t chosen = 0; chosen < names.size(); ++chosen) {
    Profile profile;
    boost::pfr::for_each_field(profile, [&](auto& field, size_t index) {
      if (index == chosen) change(field);
    });
    EXPECT_NE(bounds_under(profile), bounds_under({})) << names[chosen] << " has no effect";
  }
}

constexpr const char* kTensorProduct = R"(
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;
template <class T, class Operand, int Depth>
__global__ void product(float* c, const T* a, const T* b, int k) {
  fragment<matrix_a, 16, 16, Depth, Operand, row_major> left;
  fragment<matrix_b, 16, 16, Depth, Operand, row_major> right;
  fragment<accumulator, 16, 16, Depth, float> sum;
  fill_fragment(sum, 0);
  for (int at = 0; at < k; at += Depth) {
    load_matrix_sync(left, a + at, k);
    load_matrix_sync(right, b + at * 16, 16);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c, sum, 16, mem_row_major);
})";

bool product_conforms(DType dtype, const Profile& profile) {
  const auto formula = [](Formula& f) {
    const Numbers a = f.input("a"), b = f.input("b"), c = f.output("c", {16, 16}, DType::f32);
    for (int at = 0; at < c.count(); ++at) {
      for (int k = 0; k < a.extent(1); ++k)
        c[at] += convert(a(at / 16, k), DType::f32) * convert(b(k, at % 16), DType::f32);
    }
  };
  const auto generate = [dtype](Draw& draw) {
    Random random = draw.stream();
    const auto matrix = [&] {
      return make_tensor(
          random, dtype, {16, 16},
          draw.pick({Style::small_integers, Style::sparse, Style::mixed_scales, Style::extremes}));
    };
    return Case{.inputs = {{"a", matrix()}, {"b", matrix()}}};
  };
  const auto forward = [dtype](Call& call) {
    call.launch(
        dtype == DType::f16 ? "product<half, half, 16>" : "product<float, precision::tf32, 8>",
        {{1}, {32}}, call.output("c"), call.input("a"), call.input("b"), 16);
  };
  const testing::Scratch scratch;
  return check({.source = scratch.write("product.cu", kTensorProduct),
                .forward = forward,
                .profile = profile},
               {"product", formula, generate}, {.out = scratch.path()})
      .ok();
}

TEST(Profiles, TensorCoresPassOnlyWhereTheyAreDeclared) {
  EXPECT_TRUE(product_conforms(DType::f32, {.operand_bits = 11, .truncation_bits = 24}));
  EXPECT_FALSE(product_conforms(DType::f32, {.truncation_bits = 24}));
  EXPECT_TRUE(product_conforms(DType::f16, {.truncation_bits = 24}));
}

/// Whether a kernel that sums subnormal numbers by `body` conforms, with nothing declared.
bool faint_sum_conforms(const std::string& body) {
  const auto formula = [](Formula& f) {
    const Numbers x = f.input("x"), y = f.output("y", {1});
    y[0] = x[0] + x[1];
  };
  const auto generate = [](Draw& draw) {
    return Case{
        .inputs = {{"x", Tensor::of(DType::f32, {2}, {draw.pick({0x1p-140, 1.0}), 0x1p-141})}}};
  };
  const auto forward = [](Call& call) {
    call.launch("sum", {}, call.output("y", Tensor::zeros(DType::f32, {1})), call.input("x"));
  };
  const testing::Scratch scratch;
  return check({scratch.write("sum.cu",
                              "__global__ void sum(float* y, const float* x) {" + body + "}"),
                forward},
               {"faint", formula, generate}, {.out = scratch.path()})
      .ok();
}

TEST(Profiles, AtomicsMayFlushWithoutADeclarationAndNothingElseMay) {
  EXPECT_TRUE(faint_sum_conforms("atomicAdd(y, x[0]); atomicAdd(y, x[1]);"));
  EXPECT_FALSE(faint_sum_conforms("*y = x[0] < 1e-38f ? 0 : x[0] + x[1];"));
}

}  // namespace
}  // namespace adjudge
