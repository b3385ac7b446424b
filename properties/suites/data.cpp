#include "properties/suites/data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace adjudge::properties {
namespace {

/// `common` is one draw in [0, 1) that the whole tensor shares.
int64_t make_integer(Random& random, IntegerRange range, Style style, double common) {
  const int64_t any = random.integer(range.min, range.max);
  switch (style) {
    case Style::small_integers:
      return random.integer(std::max<int64_t>(range.min, -8), 8);
    case Style::positive:
      return random.integer(range.max / 2, range.max);
    case Style::sparse:
      return random.one_in(6) ? any : 0;
    case Style::nearly_constant:
      return static_cast<int64_t>(common * 0.9 * static_cast<double>(range.max)) +
             random.integer(0, 2);
    case Style::extremes:
    case Style::non_finite:
      return random.pick<int64_t>({range.min, range.min + 1, 0, 1, range.max - 1, range.max, any});
    case Style::scaled:
    case Style::mixed_scales:
      return any >> random.integer(0, std::ilogb(static_cast<double>(range.max)) - 1);
    default:
      return any;
  }
}

double make_float(Random& random, const FloatFormat& format, Style style, double common) {
  const double unit = random.real(-1, 1);
  const int span = format.max_exponent - format.min_exponent + format.precision;
  switch (style) {
    case Style::small_integers:
      return static_cast<double>(random.integer(-8, 8));
    case Style::positive:
      return 0.5 + std::abs(unit) / 2;
    case Style::sparse:
      return random.one_in(6) ? std::copysign(0.5, unit) + unit / 2 : 0;
    case Style::nearly_constant:
      return (1 + 99 * common) * (1 + 16 * format.unit_roundoff() * unit);
    case Style::scaled:
      return std::ldexp(unit, format.max_exponent - static_cast<int>(common * span));
    case Style::mixed_scales:
      return std::ldexp(unit, static_cast<int>(random.integer(-span / 8, span / 8)));
    case Style::extremes:
      return random.sign() * random.pick({0.0, format.min_subnormal(), format.min_normal() * unit,
                                          format.min_normal(), format.max(),
                                          format.max() / 64 * unit, unit, unit, unit, unit});
    case Style::non_finite:
      return random.one_in(8) ? random.pick<double>({NAN, INFINITY, -INFINITY}) : unit;
    default:
      return unit;
  }
}

}  // namespace

Tensor make_tensor(Random& random, DType dtype, const Shape& shape, Style style) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  const double common = random.real(0, 1);
  for (int64_t scalar = 0; scalar < tensor.scalar_count(); ++scalar) {
    if (is_integer(dtype)) {
      tensor.set_integer(scalar, make_integer(random, range_of(dtype), style, common));
    } else {
      tensor.set(scalar, make_float(random, format_of(dtype), style, common));
    }
  }
  return tensor;
}

Tensor make_view(Random& random, const Tensor& tensor, bool scattered) {
  if (tensor.is_lazy() || tensor.count() == 0) return tensor;
  std::vector<int> innermost_first(tensor.rank());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  if (tensor.rank() > 1 && random.one_in(3)) {
    std::swap(innermost_first[0], innermost_first[random.integer(1, tensor.rank() - 1)]);
  }
  Shape strides(tensor.rank());
  int64_t offset = random.pick({0, 1, 1, 3, 4});
  int64_t pitch = scattered || random.one_in(4) ? random.pick({2, 3}) : 1;
  for (const int axis : innermost_first) {
    const bool reversed = random.one_in(6);
    strides[axis] = reversed ? -pitch : pitch;
    if (reversed) offset += pitch * (tensor.extent(axis) - 1);
    pitch = pitch * tensor.extent(axis) + random.pick({0, 0, 1, 4});
  }
  return tensor.with_layout(strides, offset);
}

double nudge(DType dtype, double value, int steps) {
  const FloatFormat format = format_of(dtype);
  value = format.round(value);
  for (int i = 0; i < std::abs(steps); ++i) value = format.next(value, steps);
  return value;
}

}  // namespace adjudge::properties
