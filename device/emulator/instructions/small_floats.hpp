// The 8- and 16-bit float formats, and the NaN that arithmetic gives.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace adjudge::emulator {

enum class Rounding : uint8_t { nearest, zero, down, up };

/// Which NaN the host makes depends on how its compiler ordered the operands, so all become one.
template <class T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFFU) : value;
  } else if constexpr (std::is_same_v<T, double>) {
    return std::isnan(value) ? std::bit_cast<double>(uint64_t{0xFFF8000000000000}) : value;
  } else {
    return value;
  }
}

/// What is subnormal as an f32 becomes a zero of its sign.
template <class T>
T flushed(T value) {
  return std::abs(value) < T(0x1p-126) ? std::copysign(T{}, value) : value;
}

/// Rounds toward zero, but what rounds to infinity stays there.
inline float truncated(double value) {
  const auto nearest = float(value);
  const bool beyond = std::abs(nearest) > std::abs(value) && std::isfinite(nearest);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - beyond);
}

struct SmallFormat {
  int fraction_bits;
  int bias;

  constexpr uint32_t infinity() const { return (2 * bias + 1) << fraction_bits; }
  constexpr uint32_t one() const { return bias << fraction_bits; }
};
constexpr SmallFormat kHalf{10, 15};
constexpr SmallFormat kBfloat{7, 127};
constexpr uint32_t kSmallSign = 0x8000;
constexpr uint32_t kSmallNan = 0x7FFF;

/// From the low 16 bits.
inline float from_bfloat(uint32_t bits) { return std::bit_cast<float>(bits << 16); }
inline float from_half(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7FFF;
  const uint32_t rebias = magnitude >= kHalf.infinity() ? 224U << 23 : 112U << 23;
  const auto subnormal = std::bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24F);
  const uint32_t widened = magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias;
  return std::bit_cast<float>(widened | (bits & kSmallSign) << 16);
}
inline float from_small(uint32_t bits, bool bfloat) {
  return bfloat ? from_bfloat(bits) : from_half(bits);
}

/// Rounds once, to the bits of a 16-bit format.
inline uint32_t narrow(double value, SmallFormat format, Rounding rounding = Rounding::nearest) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto negative = uint32_t(bits >> 63);
  const int least = 1 - format.bias;
  const int exponent = std::min(std::max(int(bits >> 52 & 0x7FF) - 1023, least), format.bias + 1);
  const auto scale = std::bit_cast<double>(uint64_t(1023 + format.fraction_bits - exponent) << 52);
  const double units = std::fmin(std::abs(value) * scale, 4096);
  const bool away = rounding == (negative ? Rounding::down : Rounding::up);
  const bool nearest = rounding == Rounding::nearest;
  const double whole = nearest ? std::nearbyint(units)
                       : away  ? std::ceil(units)
                               : std::floor(units);
  const uint32_t largest = format.infinity() - !(nearest || away || std::isinf(value));
  const uint32_t magnitude = ((exponent - least) << format.fraction_bits) + int32_t(whole);
  return std::isnan(value) ? kSmallNan : std::min(magnitude, largest) | negative << 15;
}

/// The same from the bits of an f32, to the nearest f16, in integers, which vectorise.
inline uint32_t nearest_half(uint32_t bits) {
  const auto size = int32_t(bits & INT32_MAX);
  const int32_t normal = std::min((size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13, 0x7C00);
  // An f32 just above 0.5 has the spacing of subnormal halves.
  const int32_t subnormal = std::bit_cast<int32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7FF;
  const uint32_t rounded = (size < 113 << 23 ? subnormal : normal) | (bits >> 16 & kSmallSign);
  return size > 0x7F800000 ? kSmallNan : rounded;
}

/// From the low 8 bits.
inline float from_fp8(uint32_t bits, bool e5m2) {
  if (e5m2) return from_half(bits << 8);
  const uint32_t size = (bits & 0x7F) == 0x7F ? kSmallNan : (bits & 0x7F) << 7;
  return 256 * from_half(size | (bits & 0x80) << 8);
}

/// Rounds to nearest, and saturates.
inline uint32_t to_fp8(float value, bool e5m2) {
  if (std::isnan(value)) return 0x7F;
  // e4m3 has numbers where the infinities would be, so it is rounded as a format with more room.
  const uint32_t size = e5m2 ? std::min(narrow(std::abs(value), {2, 15}), 0x7BU)
                             : std::min(narrow(std::abs(double{value}) / 2, {3, 8}), 0x7EU);
  return size | (std::signbit(value) ? 0x80 : 0);
}

/// a + b, with the last bit set if the sum is inexact, so that rounding it again does no harm.
inline double add_to_odd(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  const double error = (a - (sum - b_part)) + (b - b_part);
  const auto bits = std::bit_cast<uint64_t>(sum);
  const uint64_t toward_zero = (error < 0) != (sum < 0) ? bits - 1 : bits;
  return error < 0 || error > 0 ? std::bit_cast<double>(toward_zero | 1) : sum;
}

/// A fused multiply-add on the low 16 bits of each operand.
inline uint32_t small_fma(uint32_t a, uint32_t b, uint32_t c, bool bfloat) {
  const double product = double{from_small(a, bfloat)} * from_small(b, bfloat);
  return narrow(add_to_odd(product, from_small(c, bfloat)), bfloat ? kBfloat : kHalf);
}

}  // namespace adjudge::emulator
