#include "core/model/dtype.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

static_assert(std::endian::native == std::endian::little, "buffers go to the GPU as they are");

struct Row {
  std::string_view name;
  size_t bytes;
  DType scalar;
};

constexpr std::array<Row, 18> kRows{{{"u8", 1, DType::u8},
                                     {"i8", 1, DType::i8},
                                     {"u16", 2, DType::u16},
                                     {"i16", 2, DType::i16},
                                     {"i32", 4, DType::i32},
                                     {"u32", 4, DType::u32},
                                     {"i64", 8, DType::i64},
                                     {"f16", 2, DType::f16},
                                     {"bf16", 2, DType::bf16},
                                     {"f32", 4, DType::f32},
                                     {"f64", 8, DType::f64},
                                     {"cf16", 4, DType::f16},
                                     {"cf32", 8, DType::f32},
                                     {"cf64", 16, DType::f64},
                                     {"u64", 8, DType::u64},
                                     {"bool", 1, DType::boolean},
                                     {"f8e4m3", 1, DType::f8e4m3},
                                     {"f8e5m2", 1, DType::f8e5m2}}};

const Row& row_of(DType dtype) { return kRows[static_cast<size_t>(dtype)]; }

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store(std::byte* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

/// A float of `width` bits that the host has no type for.
double decode(int bits, int width, const FloatFormat& format) {
  const int sign = 1 << (width - 1);
  const int hidden = 1 << (format.precision - 1);
  const int exponent = (bits & (sign - 1)) / hidden;
  const int fraction = bits % hidden;
  double magnitude = std::ldexp(exponent == 0 ? fraction : fraction + hidden,
                                std::max(exponent, 1) + format.min_exponent - format.precision);
  if (magnitude > format.max()) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

int encode(double value, int width, const FloatFormat& format) {
  const double magnitude = std::abs(format.round(value));
  const int all = (1 << (width - 1)) - 1;
  const int hidden = 1 << (format.precision - 1);
  const int sign = std::signbit(value) ? all + 1 : 0;
  if (!std::isfinite(magnitude)) {
    const int infinity = all + 1 - hidden;
    return sign | (!format.has_infinity ? all : infinity + (std::isnan(value) ? hidden / 2 : 0));
  }
  const int exponent = std::ilogb(std::max(magnitude, format.min_normal()));
  // The hidden bit of a normal number carries into the exponent field.
  return sign | ((exponent - format.min_exponent) * hidden +
                 static_cast<int>(std::ldexp(magnitude, format.precision - 1 - exponent)));
}

int64_t saturate(double value, IntegerRange range) {
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(range.max)) return range.max;
  if (value <= static_cast<double>(range.min)) return range.min;
  return std::llrint(value);
}

/// std::ldexp(1, exponent), for an exponent from -1074 to 1023. The judge asks for millions.
double power_of_two(int exponent) {
  return std::bit_cast<double>(exponent < -1022 ? uint64_t{1} << (exponent + 1074)
                                                : static_cast<uint64_t>(exponent + 1023) << 52);
}

template <class T>
constexpr IntegerRange kRange{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

}  // namespace

std::string_view name_of(DType dtype) { return row_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  std::string known;
  for (size_t i = 0; i < kRows.size(); ++i) {
    if (kRows[i].name == name) return static_cast<DType>(i);
    known += fmt::format(" {}", kRows[i].name);
  }
  throw InputError(fmt::format("unknown dtype '{}'; the dtypes are{}", name, known));
}

size_t size_of(DType dtype) { return row_of(dtype).bytes; }
bool is_integer(DType dtype) {
  return dtype <= DType::i64 || dtype == DType::u64 || dtype == DType::boolean;
}
bool is_complex(DType dtype) { return dtype >= DType::cf16 && dtype <= DType::cf64; }
DType scalar_type(DType dtype) { return row_of(dtype).scalar; }

IntegerRange range_of(DType integer_type) {
  if (integer_type == DType::u64) return {0, INT64_MAX};
  if (integer_type == DType::boolean) return {0, 1};
  static constexpr std::array kRanges{kRange<uint8_t>, kRange<int8_t>,  kRange<uint16_t>,
                                      kRange<int16_t>, kRange<int32_t>, kRange<uint32_t>,
                                      kRange<int64_t>};
  return kRanges.at(static_cast<size_t>(integer_type));
}

FloatFormat format_of(DType float_type) {
  switch (scalar_type(float_type)) {
    case DType::f8e4m3:
      return {4, -6, 8, false};
    case DType::f8e5m2:
      return {3, -14, 15};
    case DType::f16:
      return {11, -14, 15};
    case DType::bf16:
      return {8, -126, 127};
    case DType::f32:
      return {24, -126, 127};
    case DType::f64:
      return {53, -1022, 1023};
    default:
      throw std::logic_error(fmt::format("{} is not a float type", name_of(float_type)));
  }
}

double FloatFormat::unit_roundoff() const { return power_of_two(-precision); }
double FloatFormat::max() const {
  return (2 - (has_infinity ? 2 : 4) * unit_roundoff()) * power_of_two(max_exponent);
}
double FloatFormat::min_normal() const { return power_of_two(min_exponent); }
double FloatFormat::min_subnormal() const { return power_of_two(min_exponent - precision + 1); }

double FloatFormat::ulp(double value) const {
  const int exponent = static_cast<int>(std::bit_cast<uint64_t>(std::abs(value)) >> 52) - 1023;
  return power_of_two(std::clamp(exponent, min_exponent, max_exponent) - precision + 1);
}

double FloatFormat::round(double value) const {
  if (!std::isfinite(value) || precision == std::numeric_limits<double>::digits) return value;
  if (precision == 24 && min_exponent == -126 && max_exponent == 127 && std::abs(value) < 0x1p127)
    return static_cast<float>(value);
  const double spacing = ulp(value);
  const double rounded = std::nearbyint(value / spacing) * spacing;
  return std::abs(rounded) > max() ? std::copysign(INFINITY, value) : rounded;
}

double FloatFormat::next(double value, int direction) const {
  const double sign = direction > 0 ? 1 : -1;
  if (std::isinf(value)) return value * sign < 0 ? -sign * max() : value;
  // Just below a power of two the spacing is half of what it is above.
  const double spacing = ulp(value * sign < 0 ? std::nextafter(value, 0.0) : value);
  return round(value + sign * spacing);
}

std::string misfit(DType dtype, double value) {
  if (!is_integer(dtype)) {
    const FloatFormat format = format_of(dtype);
    if (!std::isfinite(value) || std::isfinite(format.round(value))) return "";
    return fmt::format("{}, which {} cannot hold: its largest number is {:g}", value,
                       name_of(dtype), format.max());
  }
  // A half-open range, since the largest i64 is no f64.
  const IntegerRange range = range_of(dtype);
  const bool fits = value == std::trunc(value) && value >= static_cast<double>(range.min) &&
                    value < static_cast<double>(range.max) + 1;
  return fits ? "" : fmt::format("{}, which {} cannot hold", value, name_of(dtype));
}

double load_scalar(DType dtype, const std::byte* bytes) {
  switch (scalar_type(dtype)) {
    case DType::u8:
    case DType::boolean:
      return load<uint8_t>(bytes);
    case DType::i8:
      return load<int8_t>(bytes);
    case DType::u16:
      return load<uint16_t>(bytes);
    case DType::i16:
      return load<int16_t>(bytes);
    case DType::i32:
      return load<int32_t>(bytes);
    case DType::u32:
      return load<uint32_t>(bytes);
    case DType::i64:
      return static_cast<double>(load<int64_t>(bytes));
    case DType::u64:
      return static_cast<double>(load<uint64_t>(bytes));
    case DType::f16:
      return decode(load<uint16_t>(bytes), 16, format_of(dtype));
    case DType::f8e4m3:
    case DType::f8e5m2:
      return decode(load<uint8_t>(bytes), 8, format_of(dtype));
    case DType::bf16:
      return std::bit_cast<float>(uint32_t{load<uint16_t>(bytes)} << 16);
    case DType::f32:
      return load<float>(bytes);
    default:
      return load<double>(bytes);
  }
}

void store_scalar(DType dtype, std::byte* bytes, double value) {
  if (is_integer(dtype)) {
    const int64_t integer = saturate(value, range_of(dtype));
    std::memcpy(bytes, &integer, size_of(dtype));
    return;
  }
  switch (scalar_type(dtype)) {
    case DType::f16:
      return store(bytes, static_cast<uint16_t>(encode(value, 16, format_of(dtype))));
    case DType::f8e4m3:
    case DType::f8e5m2:
      return store(bytes, static_cast<uint8_t>(encode(value, 8, format_of(dtype))));
    case DType::bf16: {
      const auto exact = static_cast<float>(format_of(DType::bf16).round(value));
      return store(bytes, static_cast<uint16_t>(std::bit_cast<uint32_t>(exact) >> 16));
    }
    case DType::f32:
      return store(bytes, static_cast<float>(value));
    default:
      return store(bytes, value);
  }
}

}  // namespace adjudge
