#include "properties/suites/math/extremes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/ops/op.hpp"
#include "properties/suites/data.hpp"
#include "reference/math/definitions.hpp"

namespace adjudge::properties::math {
namespace {

/// The arguments and seeds that have the call's own type.
std::vector<Tensor*> float_tensors(Case& c, const Call& call) {
  std::vector<Tensor*> tensors;
  for (TensorMap* map : {&c.inputs, c.seeds ? &*c.seeds : nullptr}) {
    if (map == nullptr) continue;
    for (auto& [name, tensor] : *map) {
      if (tensor.dtype() == call.dtype) tensors.push_back(&tensor);
    }
  }
  return tensors;
}

/// A forward one has no seeds, so that none is chosen as the operand to change.
Case typical_case(Random& random, const Call& call, Direction direction, int64_t items) {
  Case c = make_case(random, call, Aim::typical, items);
  if (direction == Direction::forward) c.seeds.reset();
  return c;
}

int64_t components_of(const Tensor& tensor) { return tensor.count() / tensor.extent(0); }

void scale_item(Tensor& tensor, int64_t item, int exponent) {
  const int64_t width = components_of(tensor);
  for (int64_t at = item * width; at < (item + 1) * width; ++at)
    tensor.set(at, std::ldexp(tensor.at(at), exponent));
}

/// A square of this size is in range, but only just.
int far_exponent(DType dtype) { return format_of(dtype).max_exponent * 9 / 20 - 4; }

/// The nearest to a whole number of quarter turns, of some angles of one size.
double hard_angle(Random& random, const FloatFormat& format) {
  constexpr int kTries = 24;
  constexpr double kQuarter = std::numbers::pi / 2;
  const int binades = std::min(random.pick({17, 32, format.max_exponent}), format.max_exponent - 2);
  const double size = std::exp2(random.real(1, binades));
  double best = 1;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double angle = format.round(std::rint(size * random.real(0.5, 1)) * kQuarter);
    if (std::abs(std::sin(2 * angle)) < std::abs(std::sin(2 * best))) best = angle;
  }
  return random.sign() * best;
}

/// The types of the operands and, for an adjoint, the seeds that have the call's own dtype.
std::vector<Type> float_types(const Call& call, Direction direction) {
  std::vector<Type> types;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (call.dtype_of_argument(i) == call.dtype) types.push_back(call.arguments[i]);
  }
  for (size_t i = 0; direction == Direction::adjoint && i < call.results.size(); ++i) {
    if (call.dtype_of_result(i) == call.dtype) types.push_back(call.results[i]);
  }
  return types;
}

}  // namespace

Case lone_extremes(Random& random, const Call& call) {
  enum class Form : uint8_t { least_alone, tiny_so_far, huge_alone, huge_so_far };
  constexpr std::array kForms{Form::least_alone, Form::tiny_so_far, Form::huge_alone,
                              Form::huge_so_far};
  // Far enough from 1 to magnify what was lost, or to undo an overflow, and still ordinary.
  constexpr int kLever = 5;
  const FloatFormat format = format_of(call.dtype);
  Case c = make_case(random, call, Aim::typical, 1);
  int64_t items = 0;
  for (const Tensor* tensor : float_tensors(c, call)) items += std::ssize(kForms) * tensor->count();
  c = make_case(random, call, Aim::typical, items);

  const std::vector<Tensor*> tensors = float_tensors(c, call);
  int64_t item = 0;
  const auto plant = [&](Tensor& chosen, int64_t last, Form form) {
    const bool huge = form == Form::huge_alone || form == Form::huge_so_far;
    const bool alone = form == Form::least_alone || form == Form::huge_alone;
    for (Tensor* other : tensors)
      scale_item(*other, item, huge ? random.pick({-kLever, -kLever, 0, kLever}) : kLever);
    const int64_t width = components_of(chosen);
    for (int64_t i = 0; i < width; ++i) {
      const double size = huge ? format.max() * random.real(0.5, 1)
                               : format.min_subnormal() * (alone ? 1 : random.real(1, 9));
      chosen.set(item * width + i, i == last || (i < last && !alone) ? random.sign() * size : 0);
    }
    ++item;
  };
  for (Tensor* chosen : tensors) {
    for (int64_t last = 0; last < components_of(*chosen); ++last) {
      for (const Form form : kForms) plant(*chosen, last, form);
    }
  }
  return c;
}

int float_components(const Call& call, Direction direction) {
  int count = 0;
  for (const Type& type : float_types(call, direction)) count += type.count();
  return count;
}

Case one_far_component(Random& random, const Call& call, Direction direction, int64_t component) {
  // A few results may all be rounded well by chance, so they get more tries.
  const int components = float_components(call, direction);
  const int64_t items = std::max(call.results.front().count() == 1 ? 16 : 8, 96 / components);
  Case c = typical_case(random, call, direction, items);
  const std::vector<Tensor*> tensors = float_tensors(c, call);
  auto chosen = tensors.begin();
  for (component %= components; component >= components_of(**chosen); ++chosen)
    component -= components_of(**chosen);

  for (int64_t item = 0; item < items; ++item) {
    const bool huge = item % 2 == 0;
    // Zeros keep a huge term from swamping the others.
    const bool sparse = huge && random.one_in(2);
    for (Tensor* tensor : tensors) {
      const int64_t width = components_of(*tensor);
      // A large scalar may be many turns of an angle.
      if (width == 1) scale_item(*tensor, item, random.pick({0, 0, 4, 9}));
      for (int64_t at = item * width; at < (item + 1) * width; ++at) {
        if (tensor->at(at) == 0) tensor->set(at, random.real(-2, 2));
        if (sparse && width > 1 && random.one_in(3)) tensor->set(at, 0);
      }
    }
    // A guard's own limit is a power of two.
    const double fraction = item % 8 == 6 ? 1 : random.real(1, 2);
    const int exponent = far_exponent(call.dtype) - (item % 4 == 2 ? 3 : 0);
    // A guard that forgets the sign still sees a positive number.
    const double size = std::ldexp(fraction, huge ? exponent : -exponent);
    (*chosen)->set(item * components_of(**chosen) + component, item % 8 < 2 ? size : -size);
  }
  return c;
}

Case lone_outliers(Random& random, const Call& call) {
  constexpr int64_t kTries = 8;
  const FloatFormat format = format_of(call.dtype);
  const int lever = format.max_exponent / 13;
  Case c =
      make_case(random, call, Aim::typical, kTries * float_components(call, Direction::adjoint));
  const std::vector<Tensor*> tensors = float_tensors(c, call);
  int64_t item = 0;
  for (Tensor* chosen : tensors) {
    const int64_t width = components_of(*chosen);
    for (int64_t turn = 0; turn < kTries * width; ++turn, ++item) {
      for (Tensor* other : tensors) scale_item(*other, item, random.pick({-lever, 0, lever}));
      for (int64_t i = 0; turn / 2 % 2 == 0 && i < width; ++i) chosen->set(item * width + i, 0);
      const double share = random.one_in(2) ? random.real(0.94, 1) : random.real(0.3, 1);
      const double size = turn % 2 == 0 ? std::pow(format.max() / 2, share)
                                        : std::pow(format.min_subnormal(), share);
      chosen->set(item * width + turn / kTries, random.one_in(4) ? size : -size);
    }
  }
  return c;
}

int float_operands(const Call& call, Direction direction) {
  return static_cast<int>(float_types(call, direction).size());
}

Case one_faint_operand(Random& random, const Call& call, Direction direction, int64_t operand) {
  const int64_t items = call.results.front().count() > 7 ? 24 : 40;
  Case c = typical_case(random, call, direction, items);
  const std::vector<Tensor*> tensors = float_tensors(c, call);
  Tensor& chosen = *tensors.at(operand % tensors.size());
  const int least = std::ilogb(format_of(call.dtype).min_normal());
  for (int64_t at = 0; at < chosen.count(); ++at) {
    const int64_t turn = at / components_of(chosen) % 4;
    // A result may have the operand's square in it, or a product of its rows.
    if (turn == 1 && chosen.rank() == 3 && at % components_of(chosen) >= chosen.extent(2)) continue;
    const int exponent = turn == 3 ? least / 2 : least;
    chosen.set(at, std::ldexp(random.sign() * random.real(0.25, 1), exponent));
  }
  return c;
}

Case one_vast_operand(Random& random, const Call& call, Direction direction, int64_t operand) {
  constexpr int64_t kItems = 48;
  Case c = typical_case(random, call, direction, kItems);
  const std::vector<Tensor*> tensors = float_tensors(c, call);
  Tensor& chosen = *tensors.at(operand % tensors.size());
  const FloatFormat format = format_of(call.dtype);
  for (int64_t at = 0; at < chosen.count(); ++at) {
    // A gradient may divide by the operand's square.
    const bool squared = direction == Direction::adjoint && at / components_of(chosen) % 2 == 1;
    const double size = squared ? std::sqrt(format.max()) : format.max();
    chosen.set(at, random.sign() * random.real(0.25, 1) * size);
  }
  return c;
}

Case far_operands(Random& random, const Call& call) {
  constexpr int64_t kItems = 48;
  const int far = far_exponent(call.dtype);
  Case c = make_case(random, call, Aim::typical, kItems);
  for (Tensor* tensor : float_tensors(c, call)) {
    const int64_t width = components_of(*tensor);
    const int64_t row = tensor->rank() == 3 ? tensor->extent(2) : 3;
    for (int64_t item = 0; item < kItems; ++item) {
      // Rows, the halves of a spatial vector and the parts of a transform may differ in scale.
      const bool by_row = width > 4 || tensor->rank() == 3 ? random.one_in(2) : false;
      int exponent = 0;
      for (int64_t i = 0; i < width; ++i) {
        if (i == 0 || (by_row && i % row == 0 && i + 1 < width))
          exponent = random.pick({far, -far});
        tensor->set(item * width + i, std::ldexp(random.sign() * random.real(0.25, 2), exponent));
      }
    }
  }
  return c;
}

Case size_ladder(Random& random, const Call& call) {
  constexpr int64_t kRungs = 480;
  const FloatFormat format = format_of(call.dtype);
  const double log_max = std::log(format.max());
  Case c = make_case(random, call, Aim::typical, kRungs);
  for (auto& [name, tensor] : c.inputs) {
    if (tensor.dtype() != call.dtype) continue;
    const bool leads = name == call.overload->parameters.front().name;
    for (int64_t rung = 0; rung < kRungs; ++rung) {
      if (!leads && random.one_in(2)) continue;
      const double share =
          leads ? (static_cast<double>(rung) + random.real(0, 1)) / kRungs : random.real(0, 1);
      // An exponential leaves the range at log_max, and no seed helps beyond twice that.
      const std::array sizes{std::exp2(12 * share - 7), 1 - std::exp2(-share * format.precision),
                             log_max * (0.4 + 2 * share), std::sqrt(log_max * (0.5 + 2 * share)),
                             std::exp2(share * format.max_exponent)};
      tensor.set(rung, random.sign() * sizes.at(rung % sizes.size()));
    }
  }
  if (!c.seeds) return c;
  for (auto& [name, seed] : *c.seeds) {
    const FloatFormat own = format_of(seed.dtype());
    for (int64_t rung = 0; rung < kRungs; ++rung)
      scale_item(seed, rung, random.pick({0, 0, own.max_exponent - 2, own.min_exponent - 3}));
  }
  return c;
}

int64_t angles_of(const Call& call) {
  return std::ranges::count(call.overload->parameters, Domain::angle, &Parameter::domain);
}

Case quarter_turns(Random& random, const Call& call) {
  constexpr int64_t kItems = 128;
  Case c = make_case(random, call, Aim::typical, kItems);
  // A quaternion takes half of each angle.
  const double factor = call.results.front().kind == Kind::quaternion ? 2 : 1;
  const std::vector<Parameter>& parameters = call.overload->parameters;
  for (auto& [name, tensor] : c.inputs) {
    if (std::ranges::find(parameters, name, &Parameter::name)->domain != Domain::angle) continue;
    // Zeros keep other angles from swamping a sine that nearly vanishes.
    const bool has_peers = tensor.rank() > 1 || angles_of(call) > 1;
    for (int64_t at = 0; at < tensor.count(); ++at) {
      const bool rests = has_peers && random.one_in(2);
      tensor.set(at, rests ? 0 : factor * hard_angle(random, format_of(call.dtype)));
    }
  }
  return c;
}

Case large_priors(Random& random, const Call& call) {
  constexpr int64_t kItems = 96;
  Case c = make_case(random, call, Aim::typical, kItems);
  if (!c.seeds) return c;
  for (const auto& [name, type] : validate(c).grads) {
    Tensor& prior = c.initial_grads[name] =
        make_tensor(random, type.dtype, type.shape, Style::positive);
    for (int64_t item = 0; item < kItems; ++item) scale_item(prior, item, 5);
  }
  return c;
}

Case steep_powers(Random& random, const Call& call) {
  constexpr int64_t kItems = 128;
  const double log_max = std::log(format_of(call.dtype).max());
  Case c = make_case(random, call, Aim::typical, kItems);
  Tensor& bases = c.inputs.at(call.overload->parameters[0].name);
  Tensor& exponents = c.inputs.at(call.overload->parameters[1].name);
  for (int64_t at = 0; at < kItems; ++at) {
    // A series for the logarithm is at its worst half a binade from 1.
    bases.set(at, std::exp2(random.sign() * random.real(at % 2 == 0 ? 0.45 : 0.01, 0.55)));
    exponents.set(at, random.sign() * random.real(0.7, 0.95) * log_max / std::log(bases.at(at)));
  }
  return c;
}

Case near_multiples(Random& random, const Call& call) {
  constexpr int64_t kItems = 96;
  const FloatFormat format = format_of(call.dtype);
  Case c = make_case(random, call, Aim::typical, kItems);
  Tensor& dividends = c.inputs.at(call.overload->parameters[0].name);
  Tensor& divisors = c.inputs.at(call.overload->parameters[1].name);
  for (int64_t at = 0; at < dividends.count(); ++at) {
    divisors.set(at,
                 std::ldexp(divisors.at(at), random.one_in(3) ? format.min_exponent * 2 / 3 : 0));
    const double whole =
        std::floor(std::exp2(random.real(0, random.pick({2, 4, format.precision}))));
    const double multiple =
        nudge(call.dtype, random.sign() * whole * divisors.at(at), random.pick({0, 0, 1, -1}));
    if (std::isfinite(multiple)) dividends.set(at, multiple);
  }
  return c;
}

bool has_hard_roundings(const Call& call) {
  const reference::math::Screen& screen = reference::math::definition_of(call.builtin->name).screen;
  return call.dtype == DType::f16 && screen.estimate != nullptr && screen.limit > 0;
}

Case hard_roundings(Random& /*random*/, const Call& call) {
  constexpr double kNear = 0x1p-18;
  const FloatFormat format = format_of(call.dtype);
  const auto estimate = reference::math::definition_of(call.builtin->name).screen.estimate;
  const Parameter& parameter = call.overload->parameters.front();
  std::vector<double> inputs;
  double size = 0;
  while (size < format.max()) {
    size = format.next(size, 1);
    for (const double x : {size, -size}) {
      if (parameter.domain == Domain::interval && (x < parameter.low || x > parameter.high))
        continue;
      const double y = estimate(x);
      if (std::isfinite(y) && format.round(y * (1 - kNear)) != format.round(y * (1 + kNear)))
        inputs.push_back(x);
    }
  }
  Case c = call.blank_case();
  c.inputs[parameter.name] = Tensor::of(call.dtype, {std::ssize(inputs)}, inputs);
  return c;
}

}  // namespace adjudge::properties::math
