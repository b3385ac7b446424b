// Texture samples in a user's formula.
#include <gmock/gmock.h>

#include "api/op.hpp"
#include "reference/bounds/tape.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using reference::traced::Tape;
using reference::traced::Ties;

/// Reads a table at positions that it has computed, and so rounded.
void shade(Formula& f) {
  const Numbers table = f.input("table"), x = f.input("x"), y = f.output("y", x.shape());
  for (int i = 0; i < x.count(); ++i)
    y[i] = x[i] * sample_texture(table, {x[i] * 3 + 1}, {{AddressMode::clamp}})[0];
}

Case draw_shading(Draw& draw) {
  Random random = draw.stream();
  const Style style = draw.pick({Style::small_integers, Style::uniform});
  return {
      .inputs = {{"table", make_tensor(random, DType::f32, {draw.integer(1, 6)}, style)},
                 {"x", make_tensor(random, DType::f32, {draw.integer(1, 100)}, Style::uniform)}}};
}

constexpr const char* kShading = R"(
struct Cell {
  __device__ Cell(float x, int size) {
    const float position = x * 3 + 1 - 0.5f, whole = floorf(position);
    f = WEIGHT(position - whole);
    a = min(max(int(whole), 0), size - 1);
    b = min(max(int(whole) + 1, 0), size - 1);
  }
  float f;
  int a, b;
};
__global__ void forward(const float* t, int size, const float* x, int n, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const Cell c(x[i], size);
  y[i] = x[i] * (t[c.a] + c.f * (t[c.b] - t[c.a]));
}
__global__ void adjoint(const float* t, int size, const float* x, int n, const float* dy, float* dt,
                        float* dx) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const Cell c(x[i], size);
  const float g = dy[i] * x[i], rise = t[c.b] - t[c.a];
  dx[i] += dy[i] * (t[c.a] + c.f * rise) + 3 * (g * rise);
  atomicAdd(dt + c.a, g - g * c.f);
  atomicAdd(dt + c.b, g * c.f);
})";

CheckResult check_shading(const std::string& weight, const Profile& profile = {}) {
  const auto forward = [](Call& call) {
    const auto t = call.input("table"), x = call.input("x");
    call.launch("forward", call.threads(x.count()), t, t.count(), x, x.count(), call.output("y"));
  };
  const auto adjoint = [](Call& call) {
    const auto t = call.input("table"), x = call.input("x");
    call.launch("adjoint", call.threads(x.count()), t, t.count(), x, x.count(), call.seed("y"),
                call.gradient("table"), call.gradient("x"));
  };
  const testing::Scratch scratch;
  return check({.source = scratch.write("shade.cu", "#define WEIGHT(f) " + weight + kShading),
                .forward = forward,
                .adjoint = adjoint,
                .profile = profile},
               {.name = "shade", .reference = shade, .generate = draw_shading, .cases = 12},
               {.out = scratch.path()});
}

TEST(OwnTextureOp, ARightKernelPasses) {
  const CheckResult result = check_shading("(f)");
  EXPECT_TRUE(result.ok()) << result.summary;
}

TEST(OwnTextureOp, FixedPointWeightsPassOnlyIfDeclared) {
  const std::string weight = "(rintf((f) * 256) / 256)";
  EXPECT_FALSE(check_shading(weight).failures.empty());
  const CheckResult declared = check_shading(weight, {.weight_bits = 8});
  EXPECT_TRUE(declared.ok()) << declared.summary;
}

Numbers ramp(Tape& tape, DType dtype = DType::f32) {
  const Numbers texels("texels", {3});
  for (int i = 0; i < 3; ++i) texels[i] = tape.input(10 * (i + 1) * (i + 1), dtype);
  return texels;
}

TEST(OwnTextureOp, EverySamplingFieldOfAProfileWidensTheBound) {
  const auto bound = [](const Profile& profile) {
    Tape tape(profile);
    const Sampler sampler{.address = {AddressMode::wrap}, .normalized = true};
    return sample_texture(ramp(tape, DType::f16), {tape.input(0.35F, DType::f32)}, sampler)[0]
        .error();
  };
  for (const Profile& profile : {Profile{.weights = DType::f16},
                                 {.coordinate_roundings = 9},
                                 {.rescales_coordinates = true},
                                 {.weight_bits = 8},
                                 {.filters_in_16_bits = true}})
    EXPECT_GT(bound(profile), 1.2 * bound({}));
}

TEST(OwnTextureOp, OnAKinkTheOtherSlopeIsAConvention) {
  Tape tape;
  const Number x = tape.input(1.5, DType::f32);
  tape.seed(sample_texture(ramp(tape), {x}, {{AddressMode::clamp}})[0], 1);
  tape.backward();
  EXPECT_EQ(tape.gradient(x).value, 50);
  EXPECT_EQ(tape.gradient(x).bound, 0);
  EXPECT_TRUE(tape.met_tie());
  tape.backward(Ties::any);
  EXPECT_NEAR(tape.gradient(x).bound, 50 - 30, 1e-3);
}

TEST(OwnTextureOp, UncertainCellsAreBranchesUntilThereAreTooMany) {
  Tape tape({}, {0});
  const Numbers texels = ramp(tape);
  const auto at_edge = [&] {
    const Number x = tape.input(1, DType::f32) / 3 * 3;
    return sample_texture(texels, {x}, {.address = {AddressMode::clamp}, .linear = false})[0];
  };
  const double first = at_edge().value();
  const Number second = at_edge();
  EXPECT_EQ(first + second.value(), 10 + 40);
  EXPECT_EQ(second.error(), 0);
  for (int i = 0; i < 20; ++i) at_edge();
  EXPECT_LT(tape.uncertain_branches(), 6);
  EXPECT_NEAR(at_edge().error(), 40 - 10, 1e-3);
}

TEST(OwnTextureOp, ASampleThatCouldBeAnywhereLeavesEveryTexelsGradientOpen) {
  Tape tape;
  const Numbers texels = ramp(tape);
  tape.seed(sample_texture(texels, {tape.input(1e9, DType::f32)}, {{AddressMode::wrap}})[0], 1);
  tape.backward();
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(tape.gradient(texels[i]).kind, reference::Expectation::Kind::open);
}

TEST(OwnTextureOp, DecodesIntegersAndRefusesMismatchedAxes) {
  const Tape tape;
  const Numbers bytes("bytes", {1, 2});
  bytes[1] = 51;
  const Sampler sampler{.address = {AddressMode::clamp}, .decodes = DType::u8};
  EXPECT_DOUBLE_EQ(sample_texture(bytes, {0.5}, sampler)[1].value(), 0.2);
  EXPECT_THAT(testing::message_of([&] { sample_texture(bytes, {0.5, 0.5}, sampler); }),
              ::testing::HasSubstr("2 coordinates and 1 address modes"));
}

}  // namespace
}  // namespace adjudge
