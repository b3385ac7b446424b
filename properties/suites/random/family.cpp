// The suites of random numbers and noise.
#include <algorithm>
#include <cmath>

#include "core/ops/random/builtins.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/laws.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::random {
namespace {

using adjudge::random::Overload;
using adjudge::random::Parameter;

enum class Aim : uint8_t { typical, edges };

/// The state whose next draw is `bits`. Each step of the hash can be undone.
uint32_t state_before(uint32_t bits) {
  const auto inverse = [](uint32_t odd) {
    uint32_t result = odd;
    for (int step = 0; step < 4; ++step) result *= 2 - odd * result;
    return result;
  };
  const uint32_t shifted = (bits ^ (bits >> 22)) * inverse(277'803'737);
  uint32_t stepped = shifted;
  for (int step = 0; step < 8; ++step) stepped = shifted ^ (stepped >> ((shifted >> 28) + 4));
  return (stepped - 2'891'336'453U) * inverse(747'796'405);
}

/// One of its first three draws is at or near an end of [0, 1), or a quarter of it.
uint32_t edge_state(Random& random) {
  const int64_t off = random.one_in(2) ? 0 : random.integer(-2, 1) << random.integer(8, 26);
  auto state = static_cast<uint32_t>((random.integer(0, 3) << 30) + off + random.integer(-1, 0));
  for (int64_t draws = random.pick({1, 1, 2, 3}); draws > 0; --draws) state = state_before(state);
  return state;
}

/// Near a plane, a noise's bound is tightest, and one corner makes nearly all of it.
double coordinate(Random& random, Aim aim) {
  if (aim == Aim::typical) return random.real(-8, 8);
  const auto plane = static_cast<double>(random.integer(-3, 3));
  switch (random.integer(0, 7)) {
    case 0:
      return plane;
    case 1:
      return nudge(DType::f32, plane, static_cast<int>(random.integer(-2, 2)));
    case 2:
      return random.sign() * std::exp2(random.real(3, 22));
    case 3:
      return plane - random.real(0, 0.25);
    case 4:
    case 5:
      return plane + static_cast<double>(random.integer(1, 7)) / 8;  // Its weights are exact.
    default:
      return plane + random.real(0, 0.5);
  }
}

double integer_for(Random& random, const Parameter& parameter, Aim aim) {
  const IntegerRange range = range_of(parameter.dtype);
  const bool is_edge = aim == Aim::edges;
  const std::string& name = parameter.name;
  if (name == "state" && is_edge) return edge_state(random);
  int64_t value = random.integer(range.min, range.max);
  if (name == "octaves") {
    value = is_edge ? random.pick({0, 1, 1, 2}) : random.pick({1, 2, 3});
  } else if (name.starts_with('p')) {
    value = is_edge && random.one_in(3) ? random.pick<int64_t>({1, 1 << 20, range.max})
                                        : random.integer(2, 6);
  } else if (is_edge) {
    value = random.pick({range.min, range.min + 1, range.max - 1, range.max, int64_t{0}});
  } else if (name != "state" && random.one_in(2)) {
    value = random.integer(std::max<int64_t>(range.min, -100), 100);
  }
  return static_cast<double>(value);
}

double real_for(Random& random, const Parameter& parameter, Aim aim) {
  const bool is_edge = aim == Aim::edges;
  const std::string& name = parameter.name;
  if (name.starts_with('x')) return coordinate(random, aim);
  if (name == "lacunarity") return is_edge ? random.pick({2.0, 1.0, 0.5, -2.0}) : random.real(1, 3);
  if (name == "gain") return is_edge ? random.pick({0.5, 0.0, 1.0, -2.0}) : random.real(0.25, 1);
  if (name == "lam" && !is_edge) return random.one_in(4) ? random.real(0, 10) : random.real(10, 40);
  if (name == "lam") {
    return random.one_in(3) ? std::exp2(random.real(-10, 22))
                            : random.pick({0.0, 1e-30, nudge(DType::f32, 10, -1), 10.0, 10.0});
  }
  return is_edge ? random.pick({0.0, 1.0, -1.0, 1e30, 1e-30}) : random.real(-4, 4);
}

/// Rising to 1, with empty bins. At the edges its entries are what draws may equal.
Tensor distribution(Random& random, Aim aim) {
  std::vector<double> cdf(random.integer(aim == Aim::edges ? 1 : 5, 40));
  for (double& entry : cdf)
    entry = aim == Aim::edges ? static_cast<double>(random.integer(0, 4)) / 4 : random.real(0, 1);
  std::ranges::sort(cdf);
  cdf.back() = 1;
  return Tensor::of(DType::f32, {std::ssize(cdf)}, cdf);
}

/// Makes each integer range hold something.
void order_ranges(Case& c) {
  if (!c.has_input("low") || !is_integer(c.input("low").dtype())) return;
  Tensor& lows = c.inputs.at("low");
  Tensor& highs = c.inputs.at("high");
  const int64_t greatest = range_of(lows.dtype()).max;
  for (int64_t i = 0; i < lows.count(); ++i) {
    const int64_t low = std::min({lows.integer_at(i), highs.integer_at(i), greatest - 1});
    highs.set_integer(i, std::max({lows.integer_at(i), highs.integer_at(i), low + 1}));
    lows.set_integer(i, low);
  }
}

Case make_case(Random& random, const Overload& overload, Aim aim, int64_t items) {
  Case c{.op = overload.op()};
  for (const Parameter& parameter : overload.parameters) {
    std::vector<double> values(items * parameter.count());
    for (double& value : values)
      value = (parameter.is_real() ? real_for : integer_for)(random, parameter, aim);
    c.inputs[parameter.name] =
        parameter.is_table ? distribution(random, aim)
                           : Tensor::of(parameter.dtype, parameter.shape_for(items), values);
  }
  order_ranges(c);
  if (overload.is_differentiable()) {
    const Style style =
        aim == Aim::edges && overload.result.length > 0 ? Style::one_hot : Style::uniform;
    c.seeds = {{"out", make_tensor(random, DType::f32, overload.result.shape_for(items), style)}};
  }
  return c;
}

/// The reference's work grows with the corners of a cell. Most of Poisson's paths are rare.
int64_t items_of(const Overload& overload) {
  if (overload.name == "poisson") return 1500;
  if (overload.name == "curlnoise") return overload.dimensions() == 2 ? 48 : 32;
  return overload.dimensions() > 2 ? 64 : 150;
}

/// Item i has the i-th of `values` in each component of its second argument.
Case with_values(const Overload& overload, const std::vector<double>& values) {
  Random random(1);
  Case c = make_case(random, overload, Aim::typical, std::ssize(values));
  Tensor& second = c.inputs.at(overload.parameters[1].name);
  for (int64_t i = 0; i < second.count(); ++i)
    second.set(i, values[i / overload.parameters[1].count()]);
  return c;
}

void add_boundary(Catalogue& catalogue, const Overload& overload) {
  const auto add = [&](const char* name, Case c) {
    catalogue.add_boundary(name, std::move(c));
    catalogue.properties.back().adjoint = overload.is_differentiable();
  };
  if (overload.advances) {
    // The least and the greatest draw, first and second.
    Random random(1);
    Case c = make_case(random, overload, Aim::typical, 4);
    for (int64_t i = 0; const uint32_t bits : {0U, UINT32_MAX}) {
      c.inputs.at("state").set_integer(i++, state_before(bits));
      c.inputs.at("state").set_integer(i++, state_before(state_before(bits)));
    }
    add("extreme-draws", c);
  }
  if (overload.name == "poisson") add("change-of-method", with_values(overload, {0, 9.999, 10}));
  // In f32, the offset of -1e-10 from its cell's corner is 1.
  if (overload.dimensions() > 0) add("about-zero", with_values(overload, {-1, -1e-10, 0, 0.375}));
  if (overload.dimensions() > 0 && overload.name != "curlnoise")
    add("far-cells", with_values(overload, {-2147483520, -4194303.5, 4194303.5, 2147483520}));
}

std::vector<SharedAxis> items_axis(const Case& c) {
  SharedAxis axis{.outputs = {{"out", 0}, {"next", 0}}};
  for (const Parameter& parameter : adjudge::random::overload_of(c).parameters) {
    if (!parameter.is_table) axis.inputs.emplace_back(parameter.name, 0);
  }
  return {axis};
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  for (const Overload& overload : adjudge::random::overloads()) {
    const VariantSuites<const Overload*> suites{catalogue,
                                                &overload,
                                                {.op = overload.op(),
                                                 .variant = overload.variant,
                                                 .adjoint = overload.is_differentiable()}};
    const auto aimed = [](Aim aim, int64_t items) {
      return [=](const Overload* called, Draw& /*draw*/, Random& random) {
        return make_case(random, *called, aim, items);
      };
    };
    const int64_t cases = overload.name == "sample_cdf" ? 4 : 1;
    suites.add("random", "typical", cases, aimed(Aim::typical, items_of(overload)));
    suites.add("random", "edges", cases, aimed(Aim::edges, items_of(overload)));
    if (overload.name == "curlnoise") {
      // An implementation that gives the octaves' controls no gradient is still judged on the
      // point's.
      suites
          .add("random", "point-alone", 2,
               [](const Overload* called, Draw& draw, Random& random) {
                 const Aim aim = draw.number() % 2 == 0 ? Aim::edges : Aim::typical;
                 Case c = make_case(random, *called, aim, items_of(*called) / 2);
                 c.wants = {{called->parameters[1].name}};
                 return c;
               })
          .forward = false;
    }
    // Two blocks of 3 threads go round their loop even over 7 items.
    catalogue.add(laws_at_once(suites.cases_of(aimed(Aim::typical, 7)), 3));
    // All builtins have one entry point, so two of them serve for the laws in full.
    if ((overload.name == "randf" && overload.is_differentiable()) || overload.name == "sample_cdf")
      catalogue.add_laws(suites.cases_of(aimed(Aim::typical, 70)));
    add_boundary(catalogue, overload);
    catalogue.shrinkers[overload.op()] = items_axis;
  }
}

}  // namespace adjudge::properties::random
