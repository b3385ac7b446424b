#include "properties/suites/math/generators.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "properties/suites/data.hpp"

namespace adjudge::properties::math {
namespace {

using std::numbers::pi;

/// The float operands of one item, and then its seeds.
using Floats = std::vector<Operand*>;

double edge_value(Random& random, DType dtype) {
  const FloatFormat format = format_of(dtype);
  const auto whole = static_cast<double>(random.integer(1, 6));
  const double ordinary = random.pick(
      {0.0, 0.0, 1.0, 1.0, 0.5, 2.0, whole, whole + 0.5, whole * pi / 2, random.real(0, 4)});
  const double log_max = std::log(format.max());
  const double extreme = random.pick(
      {format.min_subnormal(), format.min_normal(), format.max(), format.max() / whole,
       std::sqrt(format.max()), std::sqrt(format.min_normal()),
       // Where exp and erfc leave the range, and where a seed can still bring them back.
       log_max, -std::log(format.min_subnormal()), log_max * random.real(0.4, 2),
       std::sqrt(log_max * random.real(0.5, 2)),
       // The last numbers with a fraction, and where the narrower types end.
       std::ldexp(1, format.precision - 1) - 0.5, std::ldexp(1, format.precision), 65520.0, 0x1p-25,
       1 - std::exp2(-random.real(1, format.precision))});
  const double value = std::min(random.one_in(3) ? extreme : ordinary, format.max());
  const double moved = nudge(dtype, value, random.pick({0, 0, 0, 1, -1}));
  return random.sign() * (std::isfinite(moved) ? moved : value);
}

void aim_at_edges(Random& random, DType dtype, const Floats& arguments) {
  const int64_t rarity = random.pick({1, 1, 3});
  for (Operand* operand : arguments) {
    for (double& x : *operand) {
      if (random.one_in(rarity)) x = edge_value(random, dtype);
    }
  }
  // Ties and near ties, between operands or within one. A multiple makes a remainder jump.
  for (int64_t ties = random.pick({0, 1, 3}); ties > 0; --ties) {
    const Operand& from = *random.pick(arguments);
    Operand& to = *random.pick(arguments);
    const size_t i = random.integer(0, std::ssize(from) - 1);
    const size_t j = (&from == &to ? i + 1 : i) % to.size();
    const double multiple = random.sign() * std::floor(std::exp2(random.real(1, 30)));
    const double tied = nudge(dtype, from[i] * random.pick({1.0, 1.0, 1.0, -1.0, 3.0, multiple}),
                              random.pick({0, 0, 1, -1}));
    if (std::isfinite(tied)) to[j] = tied;
  }
}

/// Each halving of the range is as likely as the next, since that is where a product of one more
/// factor starts to overflow.
int any_exponent(Random& random, const FloatFormat& format) {
  const double share = random.real(-1, 1) / random.pick({1, 1, 1, 2, 4});
  return static_cast<int>(share * (format.max_exponent + (share < 0 ? format.precision : 0)));
}

void aim_at_scales(Random& random, DType dtype, const Floats& arguments, const Floats& seeds) {
  const FloatFormat format = format_of(dtype);
  const auto scale = [&](double& x, int exponent) {
    const double scaled = std::ldexp(x, exponent);
    x = std::abs(scaled) <= format.max() ? scaled : format.max() * std::fmod(x, 1);
  };
  enum class Mode : uint8_t { together, one_operand, each_operand, one_component, each_component };
  const auto mode = random.pick({Mode::together, Mode::together, Mode::one_operand,
                                 Mode::each_operand, Mode::one_component, Mode::each_component});
  const int common = any_exponent(random, format);
  Operand* const chosen = random.pick(arguments);
  if (mode == Mode::one_component)
    scale((*chosen)[random.integer(0, std::ssize(*chosen) - 1)], common);
  for (Operand* operand : arguments) {
    const int own = mode == Mode::each_operand ? any_exponent(random, format) : common;
    if (mode == Mode::one_component || (mode == Mode::one_operand && operand != chosen)) continue;
    for (double& x : *operand)
      scale(x, mode == Mode::each_component ? any_exponent(random, format) : own);
  }
  // A seed can bring a gradient back into range.
  const int of_seeds = random.pick({0, 0, common, -common, any_exponent(random, format)});
  for (Operand* seed : seeds) {
    for (double& x : *seed) scale(x, of_seeds);
  }
}

/// No axis is the same as the one before.
void choose_axes(Random& random, const Call& call, std::vector<Operand>& operands) {
  int64_t axis = -1;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (call.overload->parameters[i].domain != Domain::axis) continue;
    if (axis < 0) axis = random.integer(0, 2);
    axis = (axis + random.integer(1, 2)) % 3;
    operands[i] = {static_cast<double>(axis)};
  }
}

std::vector<Operand> make_seeds(Random& random, const Call& call, Aim aim) {
  std::vector<Operand> seeds;
  // One entry alone has the tightest bound. Equal seeds of one result ask nothing of the others,
  // which need not be smooth where it is.
  enum class Mode : uint8_t { dense, one_hot, one_result };
  const auto mode = random.pick({Mode::dense, Mode::dense, Mode::one_hot,
                                 call.results.size() > 1 ? Mode::one_result : Mode::dense});
  const auto draw = [&] {
    return random.sign() * (aim == Aim::exact ? random.pick({1.0, 2.0, 3.0}) : random.real(0.5, 2));
  };
  for (const Type& type : call.results) {
    for (double& x : seeds.emplace_back(type.count())) x = mode == Mode::dense ? draw() : 0;
  }
  if (mode == Mode::one_result) std::ranges::fill(seeds[1], draw());
  Operand& hot = seeds[random.integer(0, std::ssize(seeds) - 1)];
  if (mode == Mode::one_hot) hot[random.integer(0, std::ssize(hot) - 1)] = draw();
  return seeds;
}

/// The arguments, and then the seeds.
std::vector<Operand> make_item(Random& random, const Call& call, Aim aim, int64_t index) {
  std::vector<Operand> operands;
  if (aim == Aim::degenerate || (aim == Aim::scales && random.one_in(6)))
    operands = degenerate_operands(random, call);
  for (size_t i = operands.size(); i < call.arguments.size(); ++i)
    operands.push_back(typical_operand(random, call, i));
  std::vector<Operand> seeds = make_seeds(random, call, aim);
  Floats floats;
  Floats float_seeds;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (call.arguments[i].kind != Kind::integer) floats.push_back(&operands[i]);
  }
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (call.dtype_of_result(i) == call.dtype) float_seeds.push_back(&seeds[i]);
  }

  if (aim == Aim::exact) {
    const double step = random.pick({1.0, 1.0, 0.5});
    const int64_t largest = random.pick({2, 8});
    for (Operand* operand : floats) {
      for (double& x : *operand) x = step * static_cast<double>(random.integer(-largest, largest));
    }
  }
  if (aim == Aim::scales) aim_at_scales(random, call.dtype, floats, float_seeds);
  if (aim == Aim::edges) {
    aim_at_edges(random, call.dtype, floats);
    if (!float_seeds.empty() && random.one_in(4)) aim_at_edges(random, call.dtype, float_seeds);
  }
  // Some items stay finite, to show that the others leave them alone.
  const bool spoilt = aim == Aim::non_finite && index % 5 != 0;
  for (int64_t n = spoilt ? random.pick({1, 1, 2}) : 0; n > 0; --n) {
    Operand& operand = *floats[(index + n) % floats.size()];
    operand[random.integer(0, std::ssize(operand) - 1)] =
        random.pick<double>({NAN, NAN, INFINITY, -INFINITY});
  }
  choose_axes(random, call, operands);
  operands.insert(operands.end(), seeds.begin(), seeds.end());
  return operands;
}

}  // namespace

void make_symmetric(Case& c, const Call& call) {
  for (const Parameter& parameter : call.overload->parameters) {
    if (parameter.domain != Domain::symmetric) continue;
    Tensor& matrices = c.inputs.at(parameter.name);
    const int64_t n = matrices.extent(1);
    for (int64_t at = 0; at < matrices.count(); ++at) {
      const int64_t above_diagonal = at % n - at / n % n;
      if (above_diagonal > 0) matrices.set(at, matrices.at(at + (n - 1) * above_diagonal));
    }
  }
}

Case case_of(const Call& call, const std::vector<Operand>& columns, int64_t items) {
  Case c = call.blank_case();
  const size_t count = call.arguments.size();
  for (size_t i = 0; i < count; ++i) {
    c.inputs[call.overload->parameters[i].name] =
        Tensor::of(call.dtype_of_argument(i), shape_of(call.arguments[i], items), columns[i]);
  }
  if (columns.size() > count) c.seeds.emplace();
  for (size_t i = 0; count + i < columns.size(); ++i) {
    if (columns[count + i].empty()) continue;
    (*c.seeds)[call.overload->results[i].name] =
        Tensor::of(call.dtype_of_result(i), shape_of(call.results[i], items), columns[count + i]);
  }
  return c;
}

Case make_case(Random& random, const Call& call, Aim aim, int64_t items) {
  std::vector<Operand> columns(call.arguments.size() + call.results.size());
  for (int64_t index = 0; index < items; ++index) {
    const std::vector<Operand> item = make_item(random, call, aim, index);
    for (size_t i = 0; i < item.size(); ++i)
      columns[i].insert(columns[i].end(), item[i].begin(), item[i].end());
  }
  if (!call.builtin->differentiable) columns.resize(call.arguments.size());
  Case c = case_of(call, columns, items);
  make_symmetric(c, call);
  return c;
}

}  // namespace adjudge::properties::math
