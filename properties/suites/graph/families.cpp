#include "properties/suites/graph/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "core/model/error.hpp"
#include "properties/suites/data.hpp"

namespace adjudge::properties {
namespace {

using Kind = Role::Kind;
using Line = std::span<double>;

constexpr double kHugeScore = 2e4;

double gaussian(Random& random) {
  const double radius = std::sqrt(-2 * std::log1p(-random.real(0, 1)));
  return radius * std::cos(random.real(0, 2 * std::numbers::pi));
}

bool is_vector(Kind kind) { return kind == Kind::query || kind == Kind::key; }
bool is_score(Kind kind) { return kind == Kind::scores || kind == Kind::bias; }

/// The families that are a style of the other suites' data, perhaps scaled.
std::optional<Style> style_of(Family family, Kind kind) {
  switch (family) {
    case Family::integers:
      return Style::small_integers;
    case Family::sparse:
      return Style::sparse;
    case Family::one_hot:
      return Style::one_hot;
    case Family::near_epsilon:
      return Style::near_epsilon;
    case Family::faint:
      return Style::faint;
    case Family::masked:
      return Style::masked;
    case Family::large_mean:
      return is_score(kind) || is_vector(kind) ? std::nullopt : std::optional(Style::large_mean);
    case Family::peaked:
      return is_vector(kind) ? std::nullopt : std::optional(Style::peaked);
    default:
      return std::nullopt;
  }
}

/// One score stands out by more than their rounding, so that the result is known however deep.
void sink(Line line, double depth, Random& random) {
  const bool has_top = depth > 1e6 || random.one_in(2);
  for (double& x : line) x = has_top ? -depth * random.real(1.0625, 1.125) : x - depth;
  if (has_top) line[random.integer(0, std::ssize(line) - 1)] = -depth;
}

/// Two numbers a step from the rest, all of which bf16 holds. In a long line, the variance is lost
/// in the squares, though it is far above any epsilon.
void fill_nearly_flat(Line line, Random& random) {
  constexpr double kStep = 4;
  const auto mean = static_cast<double>(2 * random.integer(62, 125) + 1);
  std::ranges::fill(line, kStep * mean);
  for (const double step : {kStep, -kStep}) line[random.integer(0, std::ssize(line) - 1)] += step;
}

void spike(Line line, bool scores, Random& random) {
  const auto n = static_cast<double>(line.size());
  double& x = line[random.one_in(4) ? random.integer(0, std::ssize(line) - 1) : line.size() - 1];
  x = scores ? std::log(n) + random.pick({1.0, 1.0, 110.0}) + x
             : random.sign() * std::min(std::sqrt(n), 24.0) * random.real(1, 2);
}

}  // namespace

std::string_view name_of(Family family) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"normal", "integers", "one-sign", "sparse", "one-hot", "wide", "scaled", "large-mean",
       "alike", "near-epsilon", "faint", "peaked", "ramp", "far-below-zero", "masked", "ends",
       "spiked"});
  return kNames.at(static_cast<size_t>(family));
}

std::vector<Family> families_for(const graph::Graph& graph) {
  using enum Family;
  const Roles roles(graph);
  const auto has_input = [&](const auto& is_such) {
    return std::ranges::any_of(graph.nodes, [&](const graph::Node& node) {
      return node.op == graph::Primitive::input && is_such(node);
    });
  };
  std::vector<Family> families{normal, integers, one_sign, sparse};
  if (has_input([](const graph::Node& node) { return !is_integer(node.dtype); }))
    families.insert(families.end(), {one_hot, wide, scaled, large_mean});
  const auto has_twin = [&](const graph::Node& one) {
    return has_input([&](const graph::Node& other) {
      return &one != &other && !is_integer(one.dtype) && !is_integer(other.dtype) &&
             one.shape == other.shape;
    });
  };
  if (has_input(has_twin) && !roles.has(Kind::query)) families.push_back(alike);
  if (roles.epsilon > 0) families.insert(families.end(), {near_epsilon, faint});
  const bool has_scores = roles.has(Kind::scores) || roles.has(Kind::bias);
  if (has_scores || roles.has(Kind::query))
    families.insert(families.end(), {peaked, ramp, far_below_zero});
  if (has_scores) families.push_back(masked);
  if (has_input([](const graph::Node& node) {
        return std::isfinite(node.low) || std::isfinite(node.high);
      }))
    families.push_back(ends);
  return families;
}

DataDrawer::DataDrawer(const Roles& roles, Family family, int64_t number, int64_t extent,
                       Random random)
    : roles_(roles),
      family_(family),
      number_(number),
      extent_(extent),
      random_(random),
      coordinate_(random_.integer(0, 1 << 20)) {
  for (const auto& [name, role] : roles.inputs) leading_ = std::max(leading_, role.kind);
}

/// The inputs that the graph reduces get the case's family. The others mostly stay ordinary, so
/// that they hide nothing.
Family DataDrawer::family_of(const Role& role) {
  using enum Family;
  if (family_ == ends || family_ == integers || family_ == alike || family_ == spiked)
    return family_;
  if (family_ == masked) return is_score(role.kind) ? masked : normal;
  if (family_ >= peaked) {
    if (is_score(role.kind) || is_vector(role.kind)) return family_;
    return role.kind == Kind::value && number_ % 2 == 1 ? sparse : normal;
  }
  // Sparse queries make flat scores, under which each sparse value shows.
  if (role.kind == leading_ || (role.kind > Kind::summed && family_ <= one_hot))
    return leading_ == Kind::other && number_ % 3 == 2 && random_.one_in(2) ? normal : family_;
  if (is_vector(role.kind) || family_ == normal || family_ == one_sign) return family_;
  if (family_ == near_epsilon || family_ == faint) {
    if (role.kind == Kind::other) return random_.pick({normal, sparse});
    return role.kind == Kind::summed && number_ % 2 == 0 ? normal : family_;
  }
  return random_.pick({normal, normal, sparse, family_});
}

Lines DataDrawer::lines_of(const Shape& shape, const Role& role) {
  const auto under_test = std::find(shape.rbegin(), shape.rend(), extent_);
  if (family_ == Family::spiked && under_test != shape.rend() &&
      (!role.lines || role.lines->length != extent_))
    return Lines::along(shape, shape.rend() - under_test - 1);
  return role.lines.value_or(Lines::along(shape, shape.size() - 1));
}

std::vector<double> DataDrawer::floats(DType dtype, int64_t lines, int64_t length, Family family,
                                       const Role& role, bool thin) {
  using enum Family;
  // Products of several numbers must stay in range, and scores within what a kernel's mask
  // outweighs.
  const int span = is_vector(role.kind) ? 3 : format_of(dtype).max_exponent < 20 ? 5 : 12;
  const std::optional<Style> style = style_of(family, role.kind);
  std::vector<double> values(lines * length);
  if (style) {
    values = make_tensor(random_, dtype, {lines, length}, *style).scalars();
  } else {
    Random shared(coordinate_);
    for (double& x : values) x = gaussian(family == alike ? shared : random_);
  }
  for (int64_t number = 0; number < lines; ++number) {
    const Line line(values.data() + number * length, length);
    double factor = 1;
    double offset = 0;
    if (family == one_sign) {
      const double sign = is_score(role.kind) || number_ % 3 == 1 ? random_.sign() : 1;
      for (double& x : line) x = sign * (0.5 + std::abs(x));
    } else if (family == sparse && number % 2 == 1) {
      // However long the line, so few that each term shows.
      for (double& x : line) x = random_.integer(0, length) < 24 ? x : 0;
    } else if (family == wide) {
      for (double& x : line)
        x = std::copysign(
            std::exp2(random_.real(-2.0 * span, std::min(span + 2, is_vector(role.kind) ? 3 : 8))),
            x);
    } else if (family == alike) {
      const double apart = 8 * std::max(format_of(dtype).unit_roundoff(), 0x1p-14);
      for (double& x : line) x *= random_.one_in(2) ? 1 : 1 + apart * gaussian(random_);
    } else if (family == scaled) {
      factor = std::exp2(random_.real(-span - 2, span));
    } else if (family == large_mean && style) {
      factor =
          random_.sign() * std::ldexp(1.0, static_cast<int>(random_.integer(0, span > 5 ? 10 : 2)));
      if (random_.one_in(8)) std::ranges::fill(line, line[0]);
      if (number % 2 == 0) fill_nearly_flat(line, random_);
    } else if (family == large_mean && is_score(role.kind)) {
      offset = random_.pick({20, 100, 1000});
    } else if (family == near_epsilon || family == faint) {
      // The styles aim at 1e-5. The divisor of F.normalize has no root, and needs its square.
      factor = std::sqrt(roles_.epsilon / 1e-5) * (number % 8 == 7 ? std::sqrt(roles_.epsilon) : 1);
      if (family == near_epsilon) factor *= std::exp2(random_.real(-1, 2));
    } else if (family == peaked && number_ % 3 == 2 && is_vector(role.kind)) {
      // A hidden score may lead by more than a finite mask takes off. Few terms keep it well known.
      factor =
          std::min(std::sqrt(kHugeScore / 2 / std::abs(roles_.scale)), format_of(dtype).max() / 6);
      for (double& x : line) x = role.kind == Kind::key || random_.integer(0, length) < 4 ? x : 0;
    } else if (family == peaked && number_ % 3 == 2 && number % 2 == 0) {
      for (double& x : line)
        x = gaussian(random_) * std::min(kHugeScore, format_of(dtype).max() / 6);
    } else if (family == peaked && !style) {
      factor = role.kind == Kind::query ? random_.pick({3, 8, 32}) : 1;
    } else if (family == ramp && !is_vector(role.kind)) {
      const double step =
          (number_ % 3 == 1 ? -1 : 1) * random_.pick({8.0, 64.0}) / static_cast<double>(length);
      for (int64_t i = 0; i < length; ++i) line[i] = line[i] / 4 + step * static_cast<double>(i);
    } else if (family == far_below_zero && !is_vector(role.kind)) {
      const double depth = std::array{1e11, 1.2e5, 200.0}[number_ % 3];
      sink(line,
           std::min(role.kind == Kind::bias ? std::min(depth, 1.2e5) : depth,
                    format_of(dtype).max() / 1.2),
           random_);
    } else if (family == spiked) {
      spike(line, is_score(role.kind) && role.lines->length == length, random_);
    }
    // In thin rows, neither the variance nor the mean blurs a few numbers. All keep the same
    // places.
    Random places(coordinate_ + number);
    for (double& x : line) x = thin && places.integer(0, length) >= 16 ? 0 : x * factor + offset;
  }
  return values;
}

/// Gives the scores of attention a common offset or a slope, through one or two coordinates.
void DataDrawer::aim_scores(std::vector<double>& values, int64_t width, DType dtype,
                            const Role& role) {
  const bool is_query = role.kind == Kind::query;
  const double scale = roles_.scale;
  const double offset = family_ == Family::large_mean
                            ? std::array{40.0, 120.0, 400.0}[number_ % 3]
                            : std::array{-1.2e5, -200.0, -1.2e5}[number_ % 3];
  const double root = std::min(std::sqrt(std::abs(offset / scale)), format_of(dtype).max());
  const int64_t first = coordinate_ % width;
  const int64_t second = (first + 1) % width;
  for (int64_t number = 0; number < std::ssize(values) / width; ++number) {
    const Line vector(values.data() + number * width, width);
    if (family_ == Family::ramp) {
      // In two digits, since bf16 cannot count far.
      const int64_t position = number % role.positions;
      const double step = (number_ % 3 == 1 ? -0.5 : 0.5) / scale;
      vector[second] = is_query ? step : static_cast<double>(position % 16);
      vector[first] = is_query ? 16 * step : std::floor(static_cast<double>(position) / 16);
      continue;
    }
    // Few terms, so that the rounding of their sum is small beside the scores' differences.
    for (int64_t i = 0; is_query && offset < -1e3 && i < width; ++i)
      vector[i] = i == second ? 4 * vector[i] : 0;
    vector[first] = is_query ? root : std::copysign(root, offset * scale);
  }
}

std::vector<double> DataDrawer::mask(const Shape& shape, const Role& role) {
  const int64_t length = shape.empty() ? 1 : shape.back();
  const double kept = role.keeps.value_or(true) ? 1 : 0;
  std::vector<double> values(count_of(shape));
  for (int64_t start = 0; start < std::ssize(values); start += length) {
    const int64_t form = random_.integer(0, 5);
    const int64_t edge = random_.integer(0, length - 1);
    for (int64_t i = 0; i < length; ++i) {
      const std::array keeps{i <= edge,          i >= edge,         random_.one_in(8),
                             !random_.one_in(8), random_.one_in(2), random_.one_in(2)};
      values[start + i] = keeps.at(form) ? kept : 1 - kept;
    }
    // A softmax of nothing has no value.
    if (role.keeps) values[start + (roles_.by_position ? 0 : edge)] = kept;
  }
  return values;
}

std::vector<double> DataDrawer::integers(const graph::Node& node, const Role& role) {
  const IntegerRange type = range_of(node.dtype);
  // Wide integers stay small enough for sums and products, unless their range is given.
  const int64_t most = role.packed ? int64_t{1} << 53 : 1000;
  const int64_t usual_high = role.extent ? *role.extent - 1 : role.length.value_or(most);
  const int64_t usual_low = role.extent ? 0 : role.length ? 1 : -most;
  const auto end = [&](double given, int64_t otherwise) {
    return static_cast<int64_t>(
        std::clamp<long double>(std::isfinite(given) ? given : otherwise, type.min, type.max));
  };
  int64_t low = end(std::ceil(node.low), usual_low);
  int64_t high = end(std::floor(node.high), usual_high);
  // A low of -100 asks for that mark, and not for the numbers between it and the indices.
  if (role.extent && high >= 0 && std::ranges::any_of(role.special, [](double x) { return x < 0; }))
    low = std::max<int64_t>(low, 0);
  if (role.extent && low >= *role.extent) {
    throw InputError(fmt::format(
        "'{}' has a low of {}, but indexes an axis of {}; give that axis a greater size", node.name,
        low, *role.extent));
  }
  if (role.extent && high >= *role.extent) high = *role.extent - 1;
  if (low > high) (std::isfinite(node.high) ? low = high : high = low);
  if (family_ == Family::integers && !role.extent && low < 8 && high > -8) {
    low = std::max<int64_t>(low, -8);
    high = std::min<int64_t>(high, 8);
  }
  std::vector<double> values(count_of(node.shape));
  const int64_t favourite = random_.integer(low, high);
  for (double& x : values) {
    const int64_t any = random_.integer(low, high);
    const int64_t odds = family_ == Family::ends || family_ == Family::spiked ? 2 : 8;
    x = static_cast<double>(family_ == Family::sparse && !random_.one_in(4) ? favourite
                            : random_.one_in(odds) ? random_.pick({low, high, high})
                                                   : any);
  }
  if (role.distinct && role.extent) {
    std::vector<double> pool(high - low + 1);
    std::iota(pool.begin(), pool.end(), low);
    // They differ throughout if they can, and otherwise within each row.
    const int64_t run =
        std::min(std::ssize(pool),
                 std::ssize(values) <= std::ssize(pool) ? std::ssize(values) : node.shape.back());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      std::swap(pool[i % run], pool[random_.integer(i % run, std::ssize(pool) - 1)]);
      values[i] = pool[i % run];
    }
  }
  for (const double special : role.special) {
    const bool allowed =
        special >= node.low && special <= node.high && misfit(node.dtype, special).empty();
    const int64_t spared = random_.integer(0, std::max<int64_t>(std::ssize(values) - 1, 0));
    for (int64_t i = 0; allowed && number_ % 3 != 2 && i < std::ssize(values); ++i) {
      if (i != spared && random_.one_in(3)) values[i] = special;
    }
  }
  return values;
}

/// A number of the input's type and range: `value` if it can be, and else one like it.
double DataDrawer::within(const graph::Node& node, const Role& role, double value) {
  const FloatFormat format = format_of(node.dtype);
  if (value == -INFINITY && node.low == value && format.has_infinity) return value;
  const double low = std::max(node.low, role.positive && node.low == -INFINITY && node.high > 0
                                            ? format.min_normal()
                                            : -format.max());
  const double high = std::min(node.high, format.max());
  const bool is_bounded = std::isfinite(node.low) && std::isfinite(node.high);
  if (family_ == Family::ends && !random_.one_in(3)) {
    const double end = random_.pick({node.low, node.high});
    if (std::isfinite(end)) value = end;
  } else if (is_bounded && family_ == Family::normal) {
    value = random_.real(low, high);
  } else if (value == 0 && role.positive && node.low < 0) {
    value = random_.real(0.5, 1);
  }
  if (value < low || value > high) {
    const bool is_limited = low > -format.max() || high < format.max();
    if (is_limited && -value >= low && -value <= high) {
      value = -value;
    } else if (is_limited) {
      value = is_bounded    ? random_.real(low, high)
              : value < low ? low + std::abs(value)
                            : high - std::abs(value);
    }
  }
  value = format.round(std::clamp(value, low, high));
  if (value < low || value > high) value = format.next(value, value < low ? 1 : -1);
  if (value < low || value > high)
    throw InputError(fmt::format("{} has no number from {} to {}, the range of '{}'",
                                 name_of(node.dtype), low, high, node.name));
  return value;
}

Tensor DataDrawer::input(const graph::Node& node) {
  const Role& role = roles_.inputs.at(node.name);
  const DType dtype = graph::type_in_case(node.dtype);
  const int64_t count = count_of(node.shape);
  if (count == 0) return Tensor::zeros(dtype, node.shape);
  const bool is_free = !std::isfinite(node.low) && !std::isfinite(node.high);
  if ((node.dtype == DType::boolean && is_free) || (role.keeps && node.low <= 0 && node.high >= 1))
    return Tensor::of(dtype, node.shape, mask(node.shape, role));
  if (is_integer(dtype)) return Tensor::of(dtype, node.shape, integers(node, role));

  const Lines lines = lines_of(node.shape, role);
  const Family family = family_of(role);
  std::vector<double> drawn = floats(dtype, count / lines.length, lines.length, family, role,
                                     is_thin() && family == Family::faint);
  if (is_vector(role.kind) &&
      (family == Family::large_mean || family == Family::ramp || family == Family::far_below_zero))
    aim_scores(drawn, lines.length, dtype, role);
  Tensor tensor = Tensor::zeros(dtype, node.shape);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = i % lines.length;
    double value = drawn[i];
    if (family == Family::masked && place == 0 && roles_.by_position) value = 0;
    if (family == Family::integers && !role.special.empty() && random_.one_in(4))
      value = random_.pick(role.special);
    // Halves are where roundings to an integer differ.
    if (family == Family::integers && number_ % 3 == 1) value /= 2;
    tensor.set(lines.element(i / lines.length, place), within(node, role, value));
  }
  return tensor;
}

Tensor DataDrawer::seed(DType dtype, const Shape& shape) {
  const int64_t count = count_of(shape);
  if (count == 0) return Tensor::zeros(dtype, shape);
  const Lines lines = lines_of(shape, {});
  const int64_t form = is_thin() ? 0 : (number_ + static_cast<int64_t>(family_)) % 3;
  const Family family = family_ == Family::spiked
                            ? family_
                            : std::array{Family::normal, Family::one_hot, Family::sparse}.at(form);
  const int64_t count_of_lines = count / lines.length;
  const std::vector<double> drawn =
      floats(dtype, count_of_lines, lines.length, family, {}, is_thin());
  // Where a few elements make all of a gradient, it is known as well as they are.
  const int64_t certain = random_.integer(0, count_of_lines - 1);
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t line = 0; line < count_of_lines; ++line) {
    if (family == Family::one_hot && line != certain && random_.integer(0, count_of_lines) > 2)
      continue;
    for (int64_t place = 0; place < lines.length; ++place)
      tensor.set(lines.element(line, place), drawn[line * lines.length + place]);
  }
  if (tensor.at(lines.element(certain, 0)) == 0 && family == Family::sparse)
    tensor.set(lines.element(certain, 0), 0.75);
  return tensor;
}

}  // namespace adjudge::properties
