// A builtin has one bound, as an op and in a program.
#include <gmock/gmock.h>

#include "core/ops/texture/options.hpp"
#include "core/ops/volume/options.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference {
namespace {

using adjudge::volume::Job;

Tensor in_f32(const Shape& shape, const std::vector<double>& numbers) {
  return Tensor::of(DType::f32, shape, numbers);
}

/// One thread of the kernel `k(PARAMETERS)`.
Case program_of(const std::string& parameters, const std::string& body, const TensorMap& inputs) {
  return {.op = "program.run",
          .params = {{"source", "import warp as wp\n@wp.kernel\ndef k(" + parameters + "):\n    " +
                                    body + "\n"},
                     {"kernel", std::string("k")},
                     {"dim", int64_t{1}}},
          .inputs = inputs};
}

void expect_same(ExpectedTensor& op, const ExpectedTensor& program) {
  op.for_each([&](int64_t i, const Expectation& e) {
    EXPECT_GT(e.bound, 0);
    EXPECT_DOUBLE_EQ(program.find(i)->value, e.value);
    EXPECT_NEAR(program.find(i)->bound / e.bound, 1, 1e-6);
  });
}

/// The program reads the op's input `point` from `x`, and writes `out` to `y`.
void expect_one_bound(Case op, const std::string& point, Case program,
                      const Profile& profile = {}) {
  Tensor seed = Tensor::zeros(DType::f32, validate(op).outputs.at("out").shape);
  program.inputs["x"] = op.input(point);
  program.inputs["y"] = Tensor::zeros(DType::f32, seed.count() == 1 ? Shape{1} : seed.shape());
  validate(program);
  expect_same(expect(op, profile).outputs.at("out"), expect(program, profile).outputs.at("y"));
  for (int64_t i = 0; i < seed.count(); ++i) seed.set(i, 0.7 - static_cast<double>(i));
  op.seeds = {{"out", seed}};
  program.seeds = {{"y", in_f32(program.input("y").shape(), seed.scalars())}};
  expect_same(expect(op, profile).grads.at(point), expect(program, profile).grads.at("x"));
}

TEST(SamplesInPrograms, HaveTheBoundsOfTheTextureOp) {
  using enum adjudge::texture::Address;
  Case op = adjudge::texture::Options{.address = {wrap, border}, .normalized = true}.blank_case();
  op.inputs = {{"texels", Tensor::of(DType::u8, {2, 2, 2}, {7, 200, 31, 90, 255, 3, 18, 64})},
               {"coords", in_f32({1, 2}, {0.9, 0.35})}};
  Case program =
      program_of("t: wp.Texture2D, x: wp.array(dtype=wp.vec2), y: wp.array(dtype=wp.vec2)",
                 "y[0] = wp.texture_sample(t, x[0], dtype=wp.vec2)", {{"t", op.input("texels")}});
  program.params.set("samplers", Params::Words{"t=linear,wrap,border,normalized"});
  expect_one_bound(op, "coords", program);
  expect_one_bound(op, "coords", program,
                   {.rescales_coordinates = true, .weight_bits = 8, .filters_in_16_bits = true});
}

const TensorMap kGrid{
    {"v.ijk", Tensor::of(DType::i32, {3, 3}, {0, 0, 0, 1, 0, 0, 1, 1, 1})},
    {"v.values", in_f32({3, 1}, {0.3, -1.7, 2.9})},
    {"v.background", in_f32({1}, {0.11})},
    {"v.matrix", Tensor::of(DType::f64, {3, 3}, {0.3, 1.1, -0.2, 0.9, 0.1, 0.4, -0.5, 0.6, 2.3})},
    {"v.translation", Tensor::of(DType::f64, {3}, {0.1, 0.2, 0.3})}};

TEST(SamplesInPrograms, HaveTheBoundsOfTheVolumeOps) {
  const Tensor point = in_f32({1, 3}, {0.3, 0.55, 0.9});
  const std::string first = "v: wp.uint64, x: wp.array(dtype=wp.vec3), ";
  Case op = adjudge::volume::Options{Job::sample, {}, true}.blank_case();
  op.inputs = {{"uvw", point}};
  for (const std::string name : {"ijk", "values", "background"})
    op.inputs[name] = kGrid.at("v." + name);
  expect_one_bound(op, "uvw",
                   program_of(first + "y: wp.array(dtype=float)",
                              "y[0] = wp.volume_sample_f(v, x[0], wp.Volume.LINEAR)", kGrid));
  for (const Job job : {Job::index_to_world, Job::world_to_index, Job::world_to_index_dir}) {
    op = adjudge::volume::Options{job}.blank_case();
    op.inputs = {{"points", point},
                 {"matrix", kGrid.at("v.matrix")},
                 {"translation", kGrid.at("v.translation")}};
    expect_one_bound(op, "points",
                     program_of(first + "y: wp.array(dtype=wp.vec3)",
                                "y[0] = wp.volume_" + op.op.substr(7) + "(v, x[0])", kGrid));
  }
}

TEST(SamplesInPrograms, ReadEitherCellOnlyWhereRoundingCanChooseIt) {
  const auto y_at = [](double x) {
    Case c =
        program_of("v: wp.uint64, x: wp.array(dtype=float), y: wp.array(dtype=float)",
                   "y[0] = wp.volume_sample_f(v, wp.vec3(x[0] / 3.0 * 3.0, 0.0, 0.0), 0)", kGrid);
    c.inputs["x"] = in_f32({1}, {x});
    c.inputs["y"] = in_f32({1}, {0});
    validate(c);
    return expect(c).outputs.at("y")[0];
  };
  EXPECT_FLOAT_EQ(y_at(0.5).value + y_at(0.5).low, -1.7);
  EXPECT_FLOAT_EQ(y_at(0.5).value + y_at(0.5).high, 0.3);
  EXPECT_FLOAT_EQ(y_at(0.4999).value, 0.3);
  EXPECT_EQ(y_at(0.4999).low, 0);
}

}  // namespace
}  // namespace adjudge::reference
