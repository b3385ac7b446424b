// Generated kernels on the emulator, against results that are worked out by hand.
#include <gmock/gmock.h>

#include "core/ops/op.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "testing/errors.hpp"

namespace adjudge::device::program {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor floats(Shape shape, const std::vector<double>& values) {
  return Tensor::of(DType::f32, std::move(shape), values);
}

/// Launches the kernel `k`.
Case case_of(const std::string& source, const std::string& dim, TensorMap inputs) {
  return {.op = "program.run",
          .params = {{"source", "import warp as wp\nfrom typing import Any\n" + source + "\n"},
                     {"kernel", std::string("k")},
                     {"dim", dim}},
          .inputs = std::move(inputs)};
}

Outputs launch(Case c) {
  validate(c);
  return open_cuda(open_emulator())->run(c);
}

Outputs launch_cleanly(const Case& c) {
  Outputs outputs = launch(c);
  EXPECT_THAT(outputs.findings, ::testing::IsEmpty());
  return outputs;
}

std::vector<double> result_of(const Case& c, const char* name) {
  return launch_cleanly(c).outputs.at(name).scalars();
}

TensorMap gradients_of(Case c, TensorMap seeds) {
  c.seeds = std::move(seeds);
  return launch_cleanly(c).grads;
}

TEST(ProgramLaunch, ARuntimeLoopHasTheRightGradient) {
  const Case c = case_of(R"(@wp.kernel
def k(x: wp.array(dtype=float), out: wp.array(dtype=float)):
    product = float(1.0)
    for i in range(x.shape[0]):
        product *= x[i]
    out[0] = product * product)",
                         "1", {{"x", floats({3}, {2, 3, 4})}, {"out", floats({1}, {0})}});
  EXPECT_THAT(result_of(c, "out"), ElementsAre(576));
  EXPECT_THAT(gradients_of(c, {{"out", floats({1}, {1})}}).at("x").scalars(),
              ElementsAre(576, 384, 288));
}

TEST(ProgramLaunch, IdsAreValuesAndGradientsReachAMeshThroughThem) {
  Case c = case_of(R"(@wp.func
def height(mesh: wp.uint64):
    return wp.mesh_eval_position(mesh, 0, 0.5, 0.125)[2] + wp.mesh_get(mesh).points[1][0]
@wp.kernel
def k(ids: wp.array(dtype=wp.uint64), copy: wp.array(dtype=wp.uint64), out: wp.array(dtype=float)):
    copy[0] = ids[1]
    out[0] = height(ids[1]))",
                   "1",
                   {{"ids", Tensor::of(DType::i64, {2}, {0, 1})},
                    {"copy", Tensor::zeros(DType::i64, {1})},
                    {"out", floats({1}, {0})},
                    {"m.points", floats({3, 3}, {0, 0, 8, 1, 0, 0, 0, 1, 0})},
                    {"m.indices", Tensor::of(DType::i32, {3}, {0, 1, 2})}});
  c.params.set("objects", Params::Words{"m=mesh"});
  c.params.set("ids", Params::Words{"ids"});
  c.params.set("differentiable", Params::Words{"out", "m.points"});
  EXPECT_THAT(result_of(c, "copy"), ElementsAre(1));
  EXPECT_THAT(result_of(c, "out"), ElementsAre(5));
  EXPECT_THAT(gradients_of(c, {{"out", floats({1}, {1})}}).at("m.points").scalars(),
              ElementsAre(0, 0, 0.5, 1, 0, 0.125, 0, 0, 0.375));
}

TEST(ProgramLaunch, AnEarlyReturnDoesNotLeaveTheGridStrideLoop) {
  Case c = case_of(R"(@wp.kernel
def k(x: wp.array(dtype=float), out: wp.array(dtype=float)):
    if wp.tid() < 256:
        return
    out[0] += x[0])",
                   "1024", {{"x", floats({1}, {2})}, {"out", floats({1}, {0})}});
  c.launch = {.block = 256, .grid = 1};
  EXPECT_THAT(result_of(c, "out"), ElementsAre(1536));
  EXPECT_THAT(gradients_of(c, {{"out", floats({1}, {1})}}).at("x").scalars(), ElementsAre(768));
}

TEST(ProgramLaunch, TasksAreNumberedIn64Bits) {
  Case c =
      case_of(R"(@wp.kernel
def k(least: wp.array(dtype=int)):
    i, j = wp.tid()
    wp.atomic_min(least, 0, i)
    wp.atomic_min(least, 1, j))",
              "3,2147483648", {{"least", Tensor::of(DType::i32, {2}, {INT32_MAX, INT32_MAX})}});
  constexpr int64_t kAll = int64_t{3} << 31;
  c.launch.windows = {{kAll - 256, kAll}};
  EXPECT_THAT(result_of(c, "least"), ElementsAre(2, 0x1p31 - 256));
  c.params.set("dim", std::string("2147483649"));
  EXPECT_THAT(testing::message_of([&] { launch(c); }), HasSubstr("at most 2^31"));
}

TEST(ProgramLaunch, TakesStructsGenericArraysAndViews) {
  const Case c =
      case_of(R"(@wp.struct
class Field:
    on: bool
    scale: wp.vec2
    at: wp.array(dtype=wp.vec2)
@wp.kernel
def k(f: Field, out: wp.array(dtype=Any)):
    i = wp.tid()
    if f.on:
        out[i].y = wp.float64(wp.dot(f.at[i], f.scale)))",
              "2",
              {{"f.on", Tensor::of(DType::u8, {}, {1})},
               {"f.scale", floats({2}, {1, 10})},
               {"f.at", floats({2, 2}, {1, 2, 3, 4}).with_layout({1, 2}, 1)},
               {"out", Tensor::of(DType::f64, {2, 2}, {7, 7, 7, 7}).with_layout({-3, 1}, 3)}});
  EXPECT_THAT(result_of(c, "out"), ElementsAre(7, 21, 7, 43));
  Case with_gradients = c;
  with_gradients.params.set("differentiable", Params::Words{"f.at", "out"});
  const TensorMap grads =
      gradients_of(with_gradients, {{"out", Tensor::of(DType::f64, {2, 2}, {5, 1, 5, 2})}});
  EXPECT_THAT(grads.at("f.at").scalars(), ElementsAre(1, 10, 2, 20));
  EXPECT_THAT(grads.at("out").scalars(), ElementsAre(5, 0, 5, 0));
}

TEST(ProgramLaunch, TilesKeepTheirGradientsThroughALoop) {
  Case c = case_of(R"(@wp.kernel
def k(a: wp.array2d(dtype=float), out: wp.array(dtype=float)):
    sum = wp.tile_zeros(shape=(2, 2), dtype=float)
    for j in range(0, a.shape[1], 2):
        t = wp.tile_load(a, shape=(2, 2), offset=(0, j))
        wp.tile_matmul(t, wp.tile_transpose(t), sum)
    out[wp.tid()] = wp.tile_sum(sum)[0])",
                   "1", {{"a", floats({2, 3}, {1, 2, 3, 4, 5, 6})}, {"out", floats({1}, {0})}});
  EXPECT_THAT(testing::message_of([&] { launch(c); }), HasSubstr("'tile_block'"));
  c.params.set("tile_block", int64_t{64});
  EXPECT_THAT(result_of(c, "out"), ElementsAre(155));
  EXPECT_THAT(gradients_of(c, {{"out", floats({1}, {1})}}).at("a").scalars(),
              ElementsAre(10, 14, 18, 10, 14, 18));
}

TEST(ProgramLaunch, SamplesTexturesAndVolumes) {
  Case c = case_of(R"(@wp.kernel
def k(t: wp.Texture1D, v: wp.uint64, u: wp.array(dtype=float), out: wp.array(dtype=float)):
    out[0] = wp.texture_sample(t, u[0], dtype=float)
    at = wp.volume_world_to_index(v, wp.vec3(u[1], 0.0, 0.0))
    out[1] = wp.volume_sample_f(v, at, wp.Volume.LINEAR))",
                   "1",
                   {{"t", floats({4, 1}, {10, 20, 30, 40})},
                    {"v.ijk", Tensor::of(DType::i32, {2, 3}, {0, 0, 0, 1, 0, 0})},
                    {"v.values", floats({2, 1}, {2, 8})},
                    {"v.background", floats({1}, {0})},
                    {"v.matrix", Tensor::of(DType::f64, {3, 3}, {2, 0, 0, 0, 1, 0, 0, 0, 1})},
                    {"u", floats({2}, {0.25, 1})},
                    {"out", floats({2}, {0, 0})}});
  c.params.set("samplers", Params::Words{"t=linear,border"});
  EXPECT_THAT(result_of(c, "out"), ElementsAre(7.5, 5));
  EXPECT_THAT(gradients_of(c, {{"out", floats({2}, {1, 1})}}).at("u").scalars(),
              ElementsAre(10, 3));
}

TEST(ProgramLaunch, ALookupSeesTheThreadsOwnStore) {
  const Case c = case_of(R"(@wp.kernel
def k(v: wp.uint64, out: wp.array(dtype=float)):
    wp.volume_store_f(v, 1, 0, 0, 3.0)
    out[0] = wp.volume_lookup_f(v, 1, 0, 0) + wp.volume_lookup_f(v, 0, 0, 0))",
                         "1",
                         {{"v.ijk", Tensor::of(DType::i32, {1, 3}, {0, 0, 0})},
                          {"v.values", floats({1, 1}, {2})},
                          {"v.background", floats({1}, {0})},
                          {"out", floats({1}, {0})}});
  EXPECT_THAT(result_of(c, "out"), ElementsAre(5));
}

TEST(ProgramLaunch, NamesWhatIsWrongWithACase) {
  Case c = case_of("@wp.kernel\ndef k(x: wp.array(dtype=float)):\n    x[wp.tid()] = 1.0", "3",
                   {{"x", floats({2}, {0, 0})}});
  EXPECT_THAT(launch(c).findings,
              ElementsAre(::testing::AllOf(HasSubstr("program.py:5"), HasSubstr("out-of-bounds"))));
  const auto refusal = [&] { return testing::message_of([&] { launch(c); }); };
  c.inputs["y"] = floats({1}, {0});
  EXPECT_EQ(refusal(), "input 'y' is no argument of the kernel 'k'");
  c.inputs["x"] = floats({1, 2}, {0, 0});
  EXPECT_EQ(refusal(), "input 'x' is f32 [1,2], but array[float32] must be f32 [any]");
  c.inputs.erase("x");
  EXPECT_EQ(refusal(), "the case needs the input 'x', which is array[float32]");
}

}  // namespace
}  // namespace adjudge::device::program
