#include <fmt/format.h>

#include <cmath>

#include "properties/calibration/probe.hpp"
#include "properties/suites/data.hpp"

namespace adjudge::properties::calibration {
namespace {

using device::TextureDescription;
using Mode = TextureDescription::Mode;

constexpr int kSamples = 1024;

struct Span {
  double low;
  double high;
};

/// Samples `texels`, of shape [D,H,W,C], and records every channel that the unit returns.
Probe sampling(std::string name, std::string assumption, TextureDescription description,
               const Tensor& texels, Span span, int channels = 0) {
  description.dtype = texels.dtype();
  description.channels = static_cast<int>(texels.extent(3));
  description.size = {texels.extent(2), texels.extent(1), texels.extent(0)};
  if (channels == 0) channels = description.channels;
  static constexpr std::array kArguments{"at[0]", "at[0], at[1]", "at[0], at[1], at[2]"};
  Probe probe{.name = std::move(name),
              .assumption = std::move(assumption),
              .code = fmt::format("const float* at = in + 3 * i;\nconst float4 texel = "
                                  "tex{}D<float4>(texture, {});\nmemcpy(out + {} * i, &texel, {});",
                                  description.dims, kArguments.at(description.dims - 1), channels,
                                  4 * channels),
              .threads = kSamples,
              .outputs = static_cast<size_t>(kSamples * channels),
              .texture = description,
              .texels = texels};
  // Even steps on the first axis meet every tie; the others are scattered.
  Random random(1);
  for (int i = 0; i < kSamples; ++i) {
    probe.inputs.push_back(static_cast<float>(span.low + (span.high - span.low) * i / kSamples));
    for (int axis = 1; axis < 3; ++axis)
      probe.inputs.push_back(static_cast<float>(random.real(span.low, span.high)));
  }
  return probe;
}

Tensor row_of(DType dtype, const std::vector<double>& texels) {
  return Tensor::of(dtype, {1, 1, std::ssize(texels), 1}, texels);
}

/// Each channel is 1 at one corner of one layer, so that a sample returns that corner's weight.
Tensor one_hot_corners(int64_t layers, int64_t lit) {
  Tensor texels = Tensor::zeros(DType::f32, {layers, 2, 2, 4});
  for (int corner = 0; corner < 4; ++corner) texels.set(16 * lit + 5 * corner, 1);
  return texels;
}

Probe documented(Probe probe, decltype(Probe::allows) allows = {}) {
  probe.documented = true;
  probe.allows = std::move(allows);
  return probe;
}

}  // namespace

std::vector<Probe> texture_probes() {
  const TextureDescription linear{.linear = true};
  const Tensor step = row_of(DType::f32, {0, 1});
  const Tensor ramp = row_of(DType::f32, {10, 20, 30, 40});
  const Span cell{0.5, 1.5};
  const auto eight_bits = [](const Numbers& inputs, size_t i, float answer) {
    return 256 * answer == std::round(256 * answer) &&
           std::abs(answer - (inputs[3 * i] - 0.5)) <= 1.0 / 256;
  };
  Random random(2);
  std::vector<Probe> probes{
      documented(sampling("fraction-bits", "Linear filtering uses x - 0.5, with 8 fraction bits.",
                          linear, step, cell),
                 eight_bits),
      sampling("fraction-rounding", "A fraction rounds to the nearest 1/256, ties up.", linear,
               step, cell),
      sampling("normalized-scaling", "Normalized coordinates are scaled in f32.",
               {.address = {Mode::wrap, Mode::clamp}, .linear = true, .normalized = true},
               make_tensor(random, DType::f32, {1, 1, 1000, 1}, Style::small_integers),
               {-1.3, 2.1}),
      sampling("mirror", "Mirror repeats the edge texel, with period 2N.",
               {.address = {Mode::mirror, Mode::clamp}, .linear = true, .normalized = true}, ramp,
               {-2, 2}),
      sampling("closest-edges",
               "Point filtering reads texel floor(x), with no rounding of x first.", {}, ramp,
               {1.99, 2.01}),
      sampling("corner-weights-2d",
               "Corner weights are integers that sum to 256, split along x and then y.", linear,
               one_hot_corners(1, 0), cell),
      sampling("corner-weights-3d", "In 3D they are split along z first.",
               {.dims = 3, .linear = true}, one_hot_corners(2, 1), cell),
      documented(sampling("unnormalized-wrap", "With unnormalized coordinates, wrap becomes clamp.",
                          {.address = {Mode::wrap, Mode::clamp}, .linear = true}, ramp, {-6, 10})),
      sampling("unnormalized-border", "Border works with unnormalized coordinates.",
               {.address = {Mode::border, Mode::clamp}, .linear = true}, ramp, {-6, 10}),
      sampling("border-1d",
               "A 1D texture is sampled at y = 0, so border blends in half a border row.",
               {.dims = 1, .address = {Mode::border, Mode::border}, .linear = true}, ramp, {0, 4}),
      sampling("subnormal-texels", "Filtering flushes f32 subnormals.", linear,
               row_of(DType::f32, {0x1p-130, 0x1p-128}), cell),
      sampling("absent-channels", "Absent channels read 0.", linear, ramp, {0, 4}, 4)};
  for (const DType dtype : {DType::f16, DType::u8, DType::i8, DType::u16, DType::i16}) {
    const Tensor texels = make_tensor(random, dtype, {1, 1, 64, 1}, Style::uniform);
    probes.push_back(
        documented(sampling(fmt::format("decode-{}", name_of(dtype)),
                            fmt::format("A fetch decodes {} to the nearest f32.", name_of(dtype)),
                            {}, texels, {0, 64})));
    probes.push_back(
        sampling(fmt::format("filter-{}", name_of(dtype)),
                 fmt::format("A blend of {} texels is rounded to 16 bits.", name_of(dtype)), linear,
                 texels, {0, 64}));
  }
  probes.push_back(sampling("least-i8", "A texel of -128 is clamped to -1 only after the blend.",
                            linear, row_of(DType::i8, {-128, 0, -128, 127, -128, -128, -127, -128}),
                            {0, 8}));
  probes.push_back(sampling("least-i16", "The same holds for -32768.", linear,
                            row_of(DType::i16, {-32768, 0, -32768, 32767, -32768, -32768}),
                            {0, 6}));
  return probes;
}

}  // namespace adjudge::properties::calibration
