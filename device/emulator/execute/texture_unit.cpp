#include "device/emulator/execute/texture_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/emulator/instructions/small_floats.hpp"

namespace adjudge::emulator {
namespace {

using Format = TextureFormat::Texel;
using Mode = TextureFormat::Mode;
using Index = std::array<int64_t, 3>;

constexpr int64_t kBorder = -1;
constexpr int kOne = 256;  ///< Fractions and weights have 8 bits.
constexpr int kAlignedHalfBits = 15;
constexpr Index kMaxSize[] = {{131072, 1, 1}, {131072, 65536, 1}, {16384, 16384, 16384}};

size_t channel_bytes(Format texel) {
  return texel == Format::f32 ? 4 : texel == Format::u8 || texel == Format::i8 ? 1 : 2;
}

int64_t resolve(const TextureFormat& format, int axis, int64_t i) {
  const int64_t n = format.size[axis];
  if (i >= 0 && i < n) return i;
  const Mode mode = format.address[axis];
  if (mode == Mode::border) return kBorder;
  if (mode == Mode::clamp || !format.normalized) return i < 0 ? 0 : n - 1;
  const int64_t period = mode == Mode::wrap ? n : 2 * n;
  const int64_t phase = (i % period + period) % period;
  return phase < n ? phase : period - 1 - phase;
}

/// The coordinate in texels, brought into the range of integers without changing what it reads.
double position(const TextureFormat& format, int axis, float coordinate) {
  const auto n = float(format.size[axis]);
  const double x = format.normalized ? coordinate * n : coordinate;
  if (std::abs(x) < 0x1p40) return x;
  if (std::isnan(x)) return 0;
  const double phase = std::isinf(x) ? 0 : std::fmod(x, 2.0 * n);
  return std::copysign(2.0 * n, x) + phase;
}

/// The two texels that linear filtering blends on one axis, and the second one's weight.
struct Span {
  int64_t index[2] = {0, 0};
  int fraction = 0;
};

Span span_at(const TextureFormat& format, int axis, float coordinate) {
  const auto fixed =
      int64_t(std::floor(position(format, axis, coordinate) * kOne + 0.5)) - kOne / 2;
  return {{resolve(format, axis, fixed >> 8), resolve(format, axis, (fixed >> 8) + 1)},
          int(fixed & (kOne - 1))};
}

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// A channel as the filter sees it: integers still unscaled, with u8 widened to 16 bits. The
/// least signed integer is still below -1.
double raw(const Texture& texture, const Index& at, int channel) {
  const TextureFormat& format = texture.format;
  if (at[0] == kBorder || at[1] == kBorder || at[2] == kBorder) return 0;
  const int64_t texel = (at[2] * format.size[1] + at[1]) * format.size[0] + at[0];
  const std::byte* bytes =
      &texture.texels[(texel * format.channels + channel) * channel_bytes(format.texel)];
  switch (format.texel) {
    case Format::u8:
      return load<uint8_t>(bytes) * 257;
    case Format::i8:
      return load<int8_t>(bytes);
    case Format::u16:
      return load<uint16_t>(bytes);
    case Format::i16:
      return load<int16_t>(bytes);
    case Format::f16:
      return from_half(load<uint16_t>(bytes));
    default:
      return load<float>(bytes);
  }
}

double full_scale(Format texel) {
  if (texel == Format::u8 || texel == Format::u16) return 65535;
  return texel == Format::i8 ? 127 : texel == Format::i16 ? 32767 : 1;
}

float decoded(const Texture& texture, const Index& at, int channel) {
  if (channel >= texture.format.channels) return 0;
  const double scale = full_scale(texture.format.texel);
  const double value = raw(texture, at, channel);
  return float(scale == 1 ? value : std::max(value / scale, -1.0));
}

Texel texel_at(const Texture& texture, auto index_on) {
  Index at{};
  for (int axis = 0; axis < texture.format.dims; ++axis)
    at[axis] = resolve(texture.format, axis, int64_t(index_on(axis)));
  return {decoded(texture, at, 0), decoded(texture, at, 1), decoded(texture, at, 2),
          decoded(texture, at, 3)};
}

/// Cuts the values to this many bits of the largest.
void align(std::array<double, 4>& values, int bits) {
  const double largest =
      std::abs(std::ranges::max(values, {}, [](double v) { return std::abs(v); }));
  if (largest == 0 || !std::isfinite(largest)) return;
  const double unit = std::ldexp(1.0, std::ilogb(largest) + 1 - bits);
  for (double& value : values) value = std::trunc(value / unit) * unit;
}

/// Rounds a weighted sum to the precision in which the unit filters this format.
float finish(Format texel, double sum) {
  // The nudge sends a tie away from zero.
  if (texel == Format::f16) return from_half(narrow(sum * (1 + 0x1p-52), kHalf));
  if (texel == Format::f32) return canonical(float(flushed(sum)));
  const double steps = texel == Format::i8 ? 32767 : full_scale(texel);
  // Three shifts stand in for 32767 / 127.
  const double widened = texel == Format::i8 ? sum * (256 + 2 + 0x1p-7) : sum;
  return float(std::max(std::floor(widened + 0.5) / steps, -1.0));
}

Texel filter(const Texture& texture, const std::array<float, 3>& at) {
  const TextureFormat& format = texture.format;
  // A 1D texture is a 2D one of height 1, sampled at y = 0.
  const Span x = span_at(format, 0, at[0]);
  const Span y = span_at(format, 1, at[1]);
  const Span z = format.dims == 3 ? span_at(format, 2, at[2]) : Span{};
  const auto share = [](int weight, int fraction) { return (weight * fraction + kOne / 2) / kOne; };
  double sums[4] = {};
  for (int k = 0; k < 2; ++k) {
    const int slab = k == 1 ? z.fraction : kOne - z.fraction;
    const int right = share(slab, x.fraction);
    const int near = share(slab - right, kOne - y.fraction);
    const int far = share(right, y.fraction);
    const int weights[4] = {near, right - far, slab - right - near, far};
    for (int c = 0; c < format.channels; ++c) {
      std::array<double, 4> values{};
      for (int corner = 0; corner < 4; ++corner) {
        const Index index{x.index[corner % 2], y.index[corner / 2], z.index[k]};
        if (weights[corner] != 0) values[corner] = flushed(raw(texture, index, c));
      }
      if (format.texel == Format::f16) align(values, kAlignedHalfBits);
      for (int corner = 0; corner < 4; ++corner) sums[c] += weights[corner] * values[corner];
    }
  }
  Texel result{};
  for (int c = 0; c < format.channels; ++c) result[c] = finish(format.texel, sums[c] / kOne);
  return result;
}

}  // namespace

Texture make_texture(const TextureFormat& format, std::span<const std::byte> texels) {
  if (format.dims < 1 || format.dims > 3 ||
      (format.channels != 1 && format.channels != 2 && format.channels != 4)) {
    throw Error("a texture has 1 to 3 dimensions, and 1, 2 or 4 channels");
  }
  Texture texture{format, {}};
  size_t bytes = format.channels * channel_bytes(format.texel);
  for (int axis = 0; axis < 3; ++axis) {
    int64_t& size = texture.format.size[axis];
    if (axis >= format.dims) size = 1;
    if (size < 1 || size > kMaxSize[format.dims - 1][axis]) {
      throw BeyondLimits(fmt::format("axis {} of a {}D texture has {} texels, not 1 to {}", axis,
                                     format.dims, size, kMaxSize[format.dims - 1][axis]));
    }
    bytes *= size;
  }
  if (texels.size() != bytes) {
    throw Error(fmt::format("the texture needs {} bytes, but was given {}", bytes, texels.size()));
  }
  texture.texels.assign(texels.begin(), texels.end());
  return texture;
}

Texel sample(const Texture& texture, const std::array<float, 3>& at) {
  const TextureFormat& format = texture.format;
  if (format.linear) return filter(texture, at);
  return texel_at(texture, [&](int axis) { return std::floor(position(format, axis, at[axis])); });
}

Texel fetch(const Texture& texture, const std::array<int32_t, 3>& at) {
  return texel_at(texture, [&](int axis) { return at[axis]; });
}

Texel gather(const Texture& texture, const std::array<float, 3>& at, int channel) {
  const Span x = span_at(texture.format, 0, at[0]);
  const Span y = span_at(texture.format, 1, at[1]);
  const auto corner = [&](int i, int j) {
    return decoded(texture, {x.index[i], y.index[j], 0}, channel);
  };
  return {corner(0, 1), corner(1, 1), corner(1, 0), corner(0, 0)};
}

}  // namespace adjudge::emulator
