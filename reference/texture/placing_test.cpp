#include <gtest/gtest.h>

#include "reference/texture/texture.hpp"

namespace adjudge::reference::texture {
namespace {

TEST(TexturePlacing, FindsEachSamplesBandOnEachAxis) {
  using adjudge::texture::Address;
  Case c =
      adjudge::texture::Options{
          .channels = 4, .address = {Address::border, Address::wrap}, .normalized = true}
          .blank_case();
  c.inputs["texels"] = Tensor::zeros(DType::f32, {4, 8, 4});
  c.inputs["coords"] = Tensor::of(DType::f32, {2, 2}, {-0.05, 0.5, 1.1, 0.9});
  const Placing placing = placing_of(c);
  EXPECT_EQ(placing.place({false, "out", 3}), (Placing::Place{1, 3}));
  EXPECT_EQ(placing.place({false, "out", 4}), (Placing::Place{6, 4}));
  EXPECT_EQ(placing.place({true, "coords", 2}), (Placing::Place{6, 4}));
  EXPECT_EQ(placing.place({true, "texels", 2}), std::nullopt);
}

}  // namespace
}  // namespace adjudge::reference::texture
