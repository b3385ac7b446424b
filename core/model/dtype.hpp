// Element types, and the facts about their number formats that bounds are made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace adjudge {

enum class DType : uint8_t {
  u8,
  i8,
  u16,
  i16,
  i32,
  u32,
  i64,
  f16,
  bf16,
  f32,
  f64,
  cf16,
  cf32,
  cf64,
  // Only files and launches have these. A case takes them as i64 and u8.
  u64,
  boolean,
  // OCP's 8-bit floats, which only tensor functions have.
  f8e4m3,
  f8e5m2
};

std::string_view name_of(DType dtype);
/// Throws InputError, listing the known names.
DType parse_dtype(std::string_view name);

/// Bytes in one element. A complex element holds two scalars, real then imaginary.
size_t size_of(DType dtype);
bool is_integer(DType dtype);
bool is_complex(DType dtype);
/// The type of a complex element's parts; any other type is its own.
DType scalar_type(DType dtype);

struct IntegerRange {
  int64_t min;
  int64_t max;
};
/// That of u64 is cut to what an i64 holds.
IntegerRange range_of(DType integer_type);

/// An IEEE-style binary format.
struct FloatFormat {
  int precision;     ///< Significand bits, with the hidden one.
  int min_exponent;  ///< The least normal number is 2^min_exponent.
  int max_exponent;  ///< Every finite number is below 2^(max_exponent + 1).
  /// If not, as in e4m3, the largest bit pattern alone is not finite, and stands for NaN.
  bool has_infinity = true;

  /// u: the largest relative error of rounding to nearest.
  double unit_roundoff() const;
  double max() const;
  double min_normal() const;
  double min_subnormal() const;
  /// The spacing of this format's numbers around `value`.
  double ulp(double value) const;
  /// The nearest number of this format, ties to even; infinity on overflow.
  double round(double value) const;
  /// The next number of this format after `value`, upward if `direction` is positive.
  double next(double value, int direction) const;
};
FloatFormat format_of(DType float_type);

/// Empty if the type has `value`, or rounds it to a float of the same class. Otherwise the end of a
/// message: "300, which i8 cannot hold".
std::string misfit(DType dtype, double value);

/// One scalar of a real or integer type, from and to unaligned little-endian bytes.
double load_scalar(DType dtype, const std::byte* bytes);
/// Floats round to nearest even. Integers round likewise and saturate, and NaN becomes 0.
void store_scalar(DType dtype, std::byte* bytes, double value);

}  // namespace adjudge
