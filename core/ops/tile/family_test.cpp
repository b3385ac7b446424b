#include <gmock/gmock.h>

#include "core/ops/op.hpp"
#include "core/ops/tile/options.hpp"
#include "testing/errors.hpp"

namespace adjudge::tile {
namespace {

using enum DType;
using ::testing::HasSubstr;

Case product(DType a, DType b) {
  return {.op = kMatmul,
          .inputs = {{"a", Tensor::zeros(a, {1, 2, 3})}, {"b", Tensor::zeros(b, {1, 3, 4})}}};
}

Case with(Case c, const std::string& name, const Tensor& tensor) {
  c.inputs[name] = tensor;
  return c;
}

DType output_type(Case c) { return validate(c).outputs.at("out").dtype; }
std::string refusal(Case c) {
  return testing::message_of([&] { validate(c); });
}

TEST(TileOps, TheOutputHasTheTypeOfCOrOfBothOperands) {
  EXPECT_EQ(output_type(product(f16, f16)), f16);
  EXPECT_EQ(output_type(product(f16, bf16)), f32);
  EXPECT_EQ(output_type(product(cf16, cf64)), cf64);
  EXPECT_EQ(output_type(with(product(f16, f32), "c", Tensor::zeros(f64, {1, 2, 4}))), f64);
  EXPECT_EQ(output_type(with(product(f16, f32), "alpha", Tensor::zeros(f64, {1}))), f64);
}

TEST(TileOps, TakeOneMatrixAndPlainScalars) {
  Case c{.op = kMatmul,
         .inputs = {{"a", Tensor::zeros(cf32, {2, 3})},
                    {"b", Tensor::zeros(cf32, {3, 4})},
                    {"c", Tensor::zeros(cf32, {2, 4})},
                    {"beta", Tensor::of(i64, {}, {2})}},
         .seeds = TensorMap{{"out", Tensor::zeros(cf64, {2, 4})}}};
  EXPECT_EQ(validate(c).outputs.at("out").shape, Shape({1, 2, 4}));
  EXPECT_EQ(c.input("beta"), Tensor::of(cf32, {1}, {2, 0}));

  Case solve{.op = kLowerSolve,
             .inputs = {{"l", Tensor::zeros(f32, {3, 3})}, {"b", Tensor::zeros(f32, {3})}}};
  EXPECT_EQ(validate(solve).outputs.at("x").shape, Shape({1, 3}));
}

TEST(TileOps, SayWhatIsWrongWithACase) {
  const Case plain = product(f32, f32);
  EXPECT_THAT(refusal(with(plain, "b", Tensor::zeros(f32, {1, 4, 4}))),
              HasSubstr("[B,K,N], here [1,3,any]"));
  EXPECT_THAT(refusal(product(f32, cf32)), HasSubstr("input 'b' is cf32"));
  EXPECT_THAT(refusal(with(plain, "beta", Tensor::zeros(f32, {1}))),
              HasSubstr("'c', which is missing"));
  Case tf32 = product(f64, f64);
  tf32.variant = "tf32";
  EXPECT_THAT(refusal(tf32), HasSubstr("needs operands and an output of f32"));
  Case windowed = plain;
  windowed.launch.windows = {{0, 2}};
  EXPECT_THAT(refusal(windowed), HasSubstr("the batch has 1 matrices"));
  EXPECT_THAT(refusal({.op = kCholesky, .inputs = {{"a", Tensor::zeros(f32, {1, 2, 3})}}}),
              HasSubstr("[B,N,N]"));
  EXPECT_THAT(refusal({.op = kSum, .inputs = {{"a", Tensor::lazy(f32, {1 << 30, 8})}}}),
              HasSubstr("launch.windows"));
}

}  // namespace
}  // namespace adjudge::tile
