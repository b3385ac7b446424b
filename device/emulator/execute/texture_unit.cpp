#include "device/emulator/execute/texture_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/emulator/emulator.hpp"
#include "device/emulator/instructions/small_floats.hpp"

namespace adjudge::emulator {
namespace {

using Format = TextureFormat::Texel;
using Mode = TextureFormat::Mode;
using Index = std::array<int64_t, 3>;

constexpr int64_t kBorder = Taps::kBorder;
constexpr int kAlignedHalfBits = 15;
constexpr uint32_t kQuietHalf = 0x200;
constexpr Index kMaxSize[] = {{131072, 1, 1}, {131072, 65536, 1}, {16384, 16384, 16384}};

uint32_t channel_bytes(Format texel) {
  return texel >= Format::f32 ? 4 : texel <= Format::i8 ? 1 : 2;
}

/// One axis of one level.
struct Axis {
  int64_t n;
  Mode mode;
  bool normalized;
};

int64_t resolve(const Axis& axis, int64_t i) {
  const auto [n, mode, normalized] = axis;
  if (i >= 0 && i < n) return i;
  if (mode == Mode::border) return kBorder;
  if (mode == Mode::clamp || !normalized) return i < 0 ? 0 : n - 1;
  const int64_t period = mode == Mode::wrap ? n : 2 * n;
  const int64_t phase = (i % period + period) % period;
  return phase < n ? phase : period - 1 - phase;
}

/// The coordinate in texels, brought into the range of integers without changing what it reads.
double position(const Axis& axis, float coordinate) {
  const auto n = float(axis.n);
  const double x = axis.normalized ? coordinate * n : coordinate;
  if (std::abs(x) < 0x1p40) return x;
  if (std::isnan(x)) return 0;
  const double phase = std::isinf(x) ? 0 : std::fmod(x, 2.0 * n);
  return std::copysign(2.0 * n, x) + phase;
}

/// A face of a cube: for its s, its t and its normal, an axis of the direction and a sign.
struct Face {
  std::array<int, 3> axes;
  Point signs;

  Point project(const Point& v) const {
    return {signs[0] * v[axes[0]], signs[1] * v[axes[1]], signs[2] * v[axes[2]]};
  }
};
constexpr Face kFaces[] = {{{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}},
                           {{0, 2, 1}, {1, 1, 1}},   {{0, 2, 1}, {1, -1, -1}},
                           {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}}};

int face_of(const Point& v) {
  const float x = std::abs(v[0]), y = std::abs(v[1]), z = std::abs(v[2]);
  const int axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
  return 2 * axis + (v[axis] < 0 ? 1 : 0);
}

/// Normalized coordinates.
Point on_face(int face, const Point& direction) {
  const auto [s, t, major] = kFaces[face].project(direction);
  return {(s / major + 1) / 2, (t / major + 1) / 2, 0};
}

/// The texel nearest to where one would be that lies over the edge of its face. Its z is the face.
[[gnu::noinline]] Index across_seam(const Index& at, int64_t n) {
  const Face& from = kFaces[at[2]];
  const Point local{float(2 * at[0] + 1 - n), float(2 * at[1] + 1 - n), float(n)};
  Point direction{};
  for (int i = 0; i < 3; ++i) direction[from.axes[i]] = from.signs[i] * local[i];
  const int face = face_of(direction);
  const Point there = on_face(face, direction);
  const auto index = [&](int i) { return std::min(int64_t(there[i] * float(n)), n - 1); };
  return {index(0), index(1), face};
}

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// An 8-bit sRGB value as 16 linear bits.
double from_srgb(uint8_t stored) {
  const double v = stored / 255.0;
  return std::round(65535 * (v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4)));
}

/// A channel as the filter sees it: integers still unscaled, with u8 widened to 16 bits. The
/// least signed integer is still below -1.
double raw(const TextureFormat& format, const std::byte* texel, int channel) {
  const std::byte* bytes = texel + channel * channel_bytes(format.texel);
  switch (format.texel) {
    case Format::u8:
      if (format.srgb && channel < 3) return from_srgb(load<uint8_t>(bytes));
      return load<uint8_t>(bytes) * (format.integers ? 1 : 257);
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

float decoded(const TextureFormat& format, const std::byte* texel, int channel) {
  if (channel >= format.channels) return 0;
  if (format.texel >= Format::f32) return load<float>(texel + 4 * channel);
  if (format.texel == Format::f16) {
    const auto bits = load<uint16_t>(texel + 2 * channel);
    const bool is_nan = (bits & ~kSmallSign) > kHalf.infinity();
    return from_half(is_nan ? bits | kQuietHalf : bits);
  }
  const double value = raw(format, texel, channel);
  if (format.integers) return std::bit_cast<float>(int32_t(value));
  return float(std::max(value / full_scale(format.texel), -1.0));
}

/// The bits of a channel that reads as this value, or nearly.
uint32_t encoded(const TextureFormat& format, float value) {
  if (format.texel == Format::f16) return narrow(value, kHalf);
  if (format.texel >= Format::f32 || format.integers) return std::bit_cast<uint32_t>(value);
  const float least = format.texel == Format::i8 || format.texel == Format::i16 ? -1 : 0;
  const double scale = format.texel == Format::u8 ? 255 : full_scale(format.texel);
  return uint32_t(std::lround(std::fmin(std::fmax(value, least), 1) * scale));
}

const std::byte* texel_of(const Texture& texture, const Taps& taps, int tap) {
  if (taps.offsets[tap] == kBorder) return texture.border.data();
  return texture.texels.empty() ? taps.texels[tap] : &texture.texels[taps.offsets[tap]];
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

void add_taps(const Texture& texture, const Taps& taps, int channel, double& sum) {
  const TextureFormat& format = texture.format;
  const int corners = std::min(taps.count, 4);
  for (int first = 0; first < taps.count; first += 4) {
    std::array<double, 4> values{};
    for (int corner = 0; corner < corners; ++corner) {
      if (taps.weights[first + corner] == 0) continue;
      values[corner] = flushed(raw(format, texel_of(texture, taps, first + corner), channel));
    }
    if (format.texel == Format::f16) align(values, kAlignedHalfBits);
    for (int corner = 0; corner < corners; ++corner)
      sum += taps.weights[first + corner] * values[corner];
  }
}

/// Gives the corners of each slab integer weights, which all sum to `total`.
void weigh(int total, const std::array<int, 3>& fractions, Taps& taps) {
  const auto [x, y, z] = fractions;
  const auto share = [](int weight, int fraction) { return (weight * fraction + kOne / 2) / kOne; };
  for (int first = 0; first < taps.count; first += 4) {
    const int slab = first == 0 ? total - share(total, z) : share(total, z);
    const int right = share(slab, x);
    const int near = share(slab - right, kOne - y);
    const int far = share(right, y);
    std::ranges::copy(std::array{near, right - far, slab - right - near, far},
                      &taps.weights[first]);
  }
}

}  // namespace

Texture make_texture(const TextureFormat& format, TextureMemory memory) {
  if (format.dims < 1 || format.dims > 3 ||
      (format.channels != 1 && format.channels != 2 && format.channels != 4)) {
    throw Error("a texture has 1 to 3 dimensions, and 1, 2 or 4 channels");
  }
  const uint32_t bytes = channel_bytes(format.texel);
  Texture texture{format, std::move(memory), {}, format.channels * bytes};
  for (int axis = format.dims; axis < 3; ++axis) texture.format.size[axis] = 1;
  for (int channel = 0; channel < format.channels; ++channel) {
    const uint32_t bits = encoded(format, format.border[channel]);
    std::memcpy(&texture.border[channel * bytes], &bits, bytes);
  }
  return texture;
}

Texture make_texture(const TextureFormat& format, std::span<const std::byte> texels) {
  Texture texture = make_texture(format, TextureMemory{});
  size_t bytes = size_t{texture.texel_bytes} * std::max(format.layers, 1U) * (format.cube ? 6 : 1);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = texture.format.size[axis];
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

[[gnu::flatten]] void locate(const Texture& texture, const Lookup& lookup, Taps& taps) {
  const TextureFormat& format = texture.format;
  const int face = format.cube ? face_of(lookup.at) : 0;
  const Point projected = format.cube ? on_face(face, lookup.at) : Point{};
  const Point& at = format.cube ? projected : lookup.at;
  const bool seamless = format.cube && format.seamless;
  const auto axis_at = [&](int i) {
    return Axis{texture.extent(i, lookup.level), seamless ? Mode::clamp : format.address[i],
                format.normalized || format.cube};
  };
  const Axis axes[3] = {axis_at(0), axis_at(1), axis_at(2)};
  const int64_t pitch =
      texture.memory.pitch != 0 ? int64_t(texture.memory.pitch) : axes[0].n * texture.texel_bytes;
  const int64_t first_slice =
      format.layers == 0 ? 0 : std::min(lookup.layer, format.layers - 1) * (format.cube ? 6 : 1);
  const auto offset_of = [&](const Index& i) {
    if (i[0] == kBorder || i[1] == kBorder || i[2] == kBorder) return kBorder;
    return ((first_slice + i[2]) * axes[1].n + i[1]) * pitch + i[0] * texture.texel_bytes;
  };

  if (lookup.method == Method::fetch || (lookup.method == Method::sample && !format.linear)) {
    Index index{0, 0, face};
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      if (i == format.dims) break;
      const int64_t whole = lookup.method == Method::fetch
                                ? std::bit_cast<int32_t>(at[i])
                                : int64_t(std::floor(position(axes[i], at[i])));
      index[i] = resolve(axes[i], whole + lookup.offset[i]);
    }
    taps.count = 1;
    taps.weights[0] = lookup.weight;
    taps.offsets[0] = offset_of(index);
    return;
  }

  // A 1D texture is a 2D one of height 1, sampled at y = 0.
  const int dims = std::max(format.dims, 2);
  Index ends[2] = {{0, 0, face}, {0, 0, face}};
  std::array<int, 3> fractions{};
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    if (i == dims) break;
    const auto fixed = int64_t(std::floor(position(axes[i], at[i]) * kOne + 0.5)) - kOne / 2;
    fractions[i] = int(fixed & (kOne - 1));
    for (int end = 0; end < 2; ++end) {
      const int64_t index = (fixed >> 8) + lookup.offset[i] + end;
      ends[end][i] = seamless ? index : resolve(axes[i], index);
    }
  }
  taps.count = 1 << dims;
  const bool gathers = lookup.method == Method::gather;
  if (!gathers) weigh(lookup.weight, fractions, taps);
#pragma GCC unroll 8
  for (int tap = 0; tap < 8; ++tap) {
    if (tap == taps.count) break;
    const Index index{ends[tap % 2][0], ends[tap / 2 % 2][1], ends[tap / 4][2]};
    const bool used = gathers || taps.weights[tap] != 0;
    taps.offsets[tap] =
        used ? offset_of(seamless ? across_seam(index, axes[0].n) : index) : Taps::kUnused;
  }
}

[[gnu::flatten]] void filter(const Texture& texture, std::span<const Taps> levels, Texel& result) {
  const TextureFormat& format = texture.format;
  result = {};
  for (int c = 0; c < format.channels; ++c) {
    if (levels.size() == 1 && levels[0].count == 1) {
      result[c] = decoded(format, texel_of(texture, levels[0], 0), c);
      continue;
    }
    double sum = 0;
    for (const Taps& taps : levels) add_taps(texture, taps, c, sum);
    result[c] = finish(format.texel, sum / kOne);
  }
}

[[gnu::flatten]] void gather(const Texture& texture, const Taps& taps, int channel, Texel& result) {
  for (int tap = 0; tap < 4; ++tap) {
    result[kGatherOrder[tap]] = decoded(texture.format, texel_of(texture, taps, tap), channel);
  }
}

Levels levels_at(const Texture& texture, float detail) {
  const TextureFormat& format = texture.format;
  if (texture.memory.levels.size() < 2) return {};
  const float asked =
      std::fmin(std::fmax(detail + format.level_bias, format.min_level), format.max_level);
  const float level = std::fmin(std::fmax(asked, 0.0F), float(texture.memory.levels.size() - 1));
  const auto fixed = uint32_t(std::lround(level * kOne));
  if (!format.blends_levels) return {(fixed + kOne / 2) / kOne};
  return {fixed / kOne, int(fixed % kOne)};
}

float detail_of(const Texture& texture, const Point& at, const std::array<Point, 2>& gradients) {
  const TextureFormat& format = texture.format;
  double longest = 0;
  for (Point step : gradients) {
    if (format.cube) {
      const Face& face = kFaces[face_of(at)];
      const Point p = face.project(at), d = face.project(step);
      for (int i = 0; i < 2; ++i) step[i] = (d[i] - p[i] / p[2] * d[2]) / (2 * p[2]);
    }
    double squares = 0;
    for (int i = 0; i < format.dims; ++i) {
      const double texels = step[i] * double(format.size[i]);
      squares += texels * texels;
    }
    longest = std::max(longest, squares);
  }
  return float(std::log2(longest) / 2);
}

}  // namespace adjudge::emulator
