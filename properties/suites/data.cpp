#include "properties/suites/data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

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
    case Style::one_hot:
    case Style::balanced:
      return random.one_in(6) ? any : 0;
    case Style::nearly_constant:
    case Style::large_mean:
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

using Row = std::span<double>;

/// The ends of a row are where kernels go wrong.
int64_t place_in(Random& random, Row row) {
  const int64_t last = std::ssize(row) - 1;
  return random.one_in(3) ? random.pick<int64_t>({0, last}) : random.integer(0, last);
}

void fill_uniform(Random& random, Row row, double low, double high) {
  for (double& x : row) x = random.real(low, high);
}

void fill_with_few(Random& random, Row row, bool balanced) {
  std::ranges::fill(row, 0);
  const int64_t place = place_in(random, row);
  const double sign = random.sign();
  row[place] = sign * random.real(0.5, 1);
  if (balanced && row.size() > 1)
    row[(place + random.integer(1, std::ssize(row) - 1)) % row.size()] = -row[place];
}

void fill_peaked(Random& random, Row row) {
  // Past 89, an f32 exp overflows unless what is subtracted is the true maximum.
  const double top = random.pick({0, 0, 30, 100});
  const double gap = random.pick({31, 31, 140});
  fill_uniform(random, row, top - gap - 8, top - gap);
  for (int64_t peaks = random.integer(1, 3); peaks > 0; --peaks) {
    const int64_t place = place_in(random, row);
    row[place] = top + random.real(-1, 1);
  }
}

void fill_masked(Random& random, Row row, const FloatFormat& format) {
  fill_uniform(random, row, -1, 1);
  const int64_t last = std::ssize(row) - 1;
  if (last == 0) return;
  const double mask = format.has_infinity ? -INFINITY : -format.max();
  // A leading run is what a running maximum finds hard. A causal mask has only the trailing one.
  const int64_t leading = random.one_in(8) ? 0 : random.one_in(4) ? last : random.integer(1, last);
  const int64_t trailing = leading == 0       ? random.integer(1, last)
                           : random.one_in(2) ? 0
                                              : random.integer(0, last - leading);
  std::ranges::fill(row.first(leading), mask);
  std::ranges::fill(row.last(trailing), mask);
}

/// With an exact sum, a right mean is off by one rounding, while a mean of squares loses all.
void fill_large_mean(Random& random, Row row, const FloatFormat& format, double common) {
  const double mean = 2 + 97 * common;
  const int top = std::ilogb(mean);
  const int exact = std::ilogb(mean * 1.02 * static_cast<double>(row.size())) + 1 -
                    std::max(format.precision, 24);
  const int wanted = std::max(exact, top - random.pick({52, 14, 12}));
  const double step =
      std::ldexp(1.0, std::max(std::min(wanted, top - 8), top + 1 - format.precision));
  const double centre = std::round(mean / step) * step;
  for (double& x : row)
    x = std::clamp(centre + step * static_cast<double>(random.integer(-2, 2)), 1.0, 100.0);
}

void fill_row(Random& random, Row row, const FloatFormat& format, Style style, double common) {
  const auto fill_scaled = [&](int least, int greatest) {
    const int exponent = least + static_cast<int>(common * (greatest - least + 1));
    const double scale = std::max(std::ldexp(1.0, exponent), 4 * format.min_subnormal());
    fill_uniform(random, row, -scale, scale);
  };
  switch (style) {
    case Style::one_hot:
    case Style::balanced:
      return fill_with_few(random, row, style == Style::balanced);
    case Style::one_sign:
      return fill_uniform(random, row, 0, random.sign());
    case Style::peaked:
      return fill_peaked(random, row);
    case Style::far_below_zero: {
      const double depth = std::min(random.pick({200.0, 2e4, 2e5, 2e9, 2e30}), 0.9 * format.max());
      return fill_uniform(random, row, -depth - 8, -depth);
    }
    case Style::masked:
      return fill_masked(random, row, format);
    case Style::large_mean:
      return fill_large_mean(random, row, format, common);
    case Style::near_epsilon:
      return fill_scaled(-10, -7);
    case Style::faint:
      return fill_scaled(-20, -12);
    default:
      for (double& x : row) x = make_float(random, format, style, common);
  }
}

/// Fills a row with a form that `style` allows, but that its own numbers would hardly ever take.
void fill_special_row(Random& random, Row row, const FloatFormat& format, Style style,
                      double common) {
  // A shorter row with one number is not mostly zeros.
  constexpr size_t kShortestSparseRow = 6;
  if (style == Style::sparse && row.size() >= kShortestSparseRow)
    return fill_with_few(random, row, random.one_in(2));
  if (style == Style::non_finite) return fill_masked(random, row, format);
  if (style == Style::extremes && random.one_in(2))
    return fill_uniform(random, row, -format.max() / 64, -format.max() / 128);
  fill_row(random, row, format, style, common);
  if (style != Style::scaled && style != Style::mixed_scales) return;
  const double sign = random.pick({-1, -1, 1});
  for (double& x : row) x = std::copysign(x, sign);
}

template <class Fill>
Tensor by_rows(DType dtype, const Shape& shape, const Fill& fill) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  if (tensor.count() == 0) return tensor;
  std::vector<double> row((shape.empty() ? 1 : shape.back()) * (is_complex(dtype) ? 2 : 1));
  for (int64_t scalar = 0; scalar < tensor.scalar_count();) {
    fill(Row(row));
    for (const double x : row) tensor.set(scalar++, x);
  }
  return tensor;
}

}  // namespace

Tensor make_tensor(Random& random, DType dtype, const Shape& shape, Style style) {
  const double common = random.real(0, 1);
  if (!is_integer(dtype)) {
    const FloatFormat format = format_of(dtype);
    return by_rows(dtype, shape, [&](Row row) { fill_row(random, row, format, style, common); });
  }
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t scalar = 0; scalar < tensor.scalar_count(); ++scalar)
    tensor.set_integer(scalar, make_integer(random, range_of(dtype), style, common));
  return tensor;
}

Tensor make_varied_tensor(Random& random, DType dtype, const Shape& shape, Style style) {
  if (is_integer(dtype) || style < Style::sparse || style > Style::non_finite)
    return make_tensor(random, dtype, shape, style);
  if (style == Style::nearly_constant)
    return make_tensor(random, dtype, shape, random.one_in(3) ? style : Style::large_mean);
  if (style == Style::scaled && random.one_in(4))
    return make_tensor(random, dtype, shape, random.pick({Style::near_epsilon, Style::faint}));
  const FloatFormat format = format_of(dtype);
  const double common = random.real(0, 1);
  // One NaN in another row may spoil every result.
  const bool every_row = random.one_in(style == Style::non_finite ? 2 : 4);
  return by_rows(dtype, shape, [&](Row row) {
    (every_row || random.one_in(2) ? fill_special_row : fill_row)(random, row, format, style,
                                                                  common);
  });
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
