#include <gmock/gmock.h>

#include "core/model/error.hpp"
#include "testing/errors.hpp"
#include "testing/spectral.hpp"

namespace adjudge::spectral {
namespace {

using ::testing::HasSubstr;

std::string refusal(const std::string& input, const Tensor& tensor,
                    const std::vector<Range>& windows = {}) {
  Case c = testing::beam_at_depths(DType::f32, {1, 2, 3}, {1, 1});
  c.inputs[input] = tensor;
  c.launch.windows = windows;
  return testing::message_of([&] { validate(c); });
}

TEST(SpectralSignature, NamesTheInputThatDoesNotFit) {
  EXPECT_THAT(refusal("paths", Tensor::zeros(DType::f32, {3})), HasSubstr("must be [M,P]"));
  EXPECT_THAT(refusal("paths", Tensor::zeros(DType::f16, {1, 3})), HasSubstr("one of: f32, f64"));
  EXPECT_THAT(refusal("coefficients", Tensor::zeros(DType::f32, {2, 2})),
              HasSubstr("'coefficients' has shape [2,2], but must be [M,K], here [1,any]"));
  EXPECT_THAT(refusal("weights", Tensor::zeros(DType::f32, {3, 2})),
              HasSubstr("must be [K] or [K,P], here [2,3]"));
  EXPECT_THAT(refusal("response", Tensor::zeros(DType::f64, {2})), HasSubstr("must be f32"));
}

TEST(SpectralSignature, AHugeCaseNeedsLazyTensorsAndWindows) {
  const Shape huge{1, int64_t{1} << 31};
  const Tensor lazy = Tensor::lazy(DType::f32, huge);
  EXPECT_THAT(refusal("paths", lazy), HasSubstr("choose pixels with launch.windows"));
  EXPECT_THAT(refusal("paths", Tensor::view(DType::f32, huge, {0, 0}, 0, Bytes(4)), {{0, 1}}),
              HasSubstr("make the per-pixel tensors lazy"));
  EXPECT_THAT(refusal("paths", lazy, {{0, 1 << 30}}), HasSubstr("select 1073741824 pixels"));
  EXPECT_THAT(refusal("paths", lazy, {{0, huge[1] + 1}}), HasSubstr("has only 2147483648 items"));
}

TEST(SpectralSignature, OnlySharedGradientsFollowTheParam) {
  Case c = testing::beam_at_depths(DType::f32, {1, 2, 3}, {1, 1});
  c.inputs["response"] = Tensor::zeros(DType::f32, {2, 3});
  c.params.set("shared_grads_f64", true);
  std::vector<DType> types;
  for (const auto& entry : validate(c).grads) types.push_back(entry.second.dtype);
  // Coefficients, paths, response, weights.
  EXPECT_THAT(types, ::testing::ElementsAre(DType::f64, DType::f32, DType::f32, DType::f64));
}

}  // namespace
}  // namespace adjudge::spectral
