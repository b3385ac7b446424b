#include "core/ops/op.hpp"

#include <gmock/gmock.h>

#include "core/ops/texture/options.hpp"
#include "testing/errors.hpp"

namespace adjudge {
namespace {

using ::testing::HasSubstr;

Case image_case() {
  Case c =
      texture::Options{.address = {texture::Address::wrap, texture::Address::clamp}}.blank_case();
  c.variant = "";
  c.inputs = {{"texels", Tensor::zeros(DType::u8, {3, 4, 2})},
              {"coords", Tensor::zeros(DType::f32, {5, 2})}};
  return c;
}

std::string complaint(const std::function<void(Case&)>& spoil) {
  Case c = image_case();
  spoil(c);
  return testing::message_of([&] { validate(c); });
}

TEST(Validate, FillsInDefaultsAndGivesTheResultTypes) {
  Case c = image_case();
  c.seeds = {{"out", Tensor::zeros(DType::f64, {5, 2})}};
  const Signature signature = validate(c);
  EXPECT_EQ(c.variant, "precise");
  EXPECT_EQ(c.seed("out")->dtype(), DType::f32);
  EXPECT_EQ(signature.grads.at("texels").dtype, DType::f32);
  EXPECT_EQ(find_op(c.op).variant_name(c), "2d.u8x2.linear.wrap-clamp");
}

TEST(Validate, TakesAWholeVariantName) {
  Case c = image_case();
  c.variant = "2d.u8x2.linear.wrap-clamp.hardware";
  validate(c);
  EXPECT_EQ(c.variant, "hardware");
}

TEST(Validate, TakesAnImageWithoutAChannelAxis) {
  Case c = image_case();
  c.inputs["texels"] = Tensor::zeros(DType::f32, {3, 4});
  c.seeds = {{"out", Tensor::zeros(DType::f32, {5})}};
  EXPECT_EQ(validate(c).grads.at("texels").shape, (Shape{3, 4, 1}));
}

TEST(Validate, NamesTheCause) {
  EXPECT_THAT(complaint([](Case& c) { c.op = "texture.smaple"; }),
              HasSubstr("unknown op 'texture.smaple'"));
  EXPECT_THAT(complaint([](Case& c) { c.params.set("filtre", true); }),
              HasSubstr("unknown param 'filtre'"));
  EXPECT_THAT(complaint([](Case& c) { c.params.set("normalized", int64_t{1}); }),
              HasSubstr("true or false"));
  EXPECT_THAT(complaint([](Case& c) { c.params.set("address", Params::Words{"wrap"}); }),
              HasSubstr("lists 1 modes"));
  EXPECT_THAT(complaint([](Case& c) { c.inputs.erase("coords"); }),
              HasSubstr("needs the input 'coords'"));
  EXPECT_THAT(complaint([](Case& c) { c.inputs["coords"] = Tensor::zeros(DType::f64, {5, 2}); }),
              HasSubstr("is f64, but must be f32"));
  EXPECT_THAT(complaint([](Case& c) { c.inputs["coords"] = Tensor::zeros(DType::f32, {5, 3}); }),
              HasSubstr("has shape [5,3]"));
  EXPECT_THAT(complaint([](Case& c) { c.inputs["texels"] = Tensor::zeros(DType::u8, {3, 4, 3}); }),
              HasSubstr("C of 1, 2 or 4"));
  EXPECT_THAT(complaint([](Case& c) { c.inputs["texels"] = Tensor::zeros(DType::u8, {0, 4, 2}); }),
              HasSubstr("no texel to sample"));
  EXPECT_THAT(complaint([](Case& c) { c.variant = "hardwre"; }), HasSubstr("precise, hardware"));
  EXPECT_THAT(complaint([](Case& c) { c.seeds = {{"out", Tensor::zeros(DType::f32, {4, 2})}}; }),
              HasSubstr("must have [5,2]"));
  EXPECT_THAT(complaint([](Case& c) { c.wants = {"coords"}; }), HasSubstr("need 'seeds'"));
  EXPECT_THAT(complaint([](Case& c) { c.launch.block = 2048; }), HasSubstr("1 to 1024"));
}

}  // namespace
}  // namespace adjudge
