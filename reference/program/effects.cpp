#include "reference/program/effects.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "reference/program/program.hpp"

namespace adjudge::reference::program {
namespace {

/// The most ways through one thread that are followed.
constexpr size_t kMaxPaths = 256;

Effect untouched(const Launch& launch, const Address& address, Scalar scalar) {
  return {.scalar = scalar,
          .alone = initial_value(launch.given.input(address.array), address.scalar)};
}

void record_integer(Effect& effect, const Cell& cell, int64_t initial) {
  Word word = cell.stored.value_or(Word{.integer = wrap(initial, cell.scalar)});
  for (const Word& operand : cell.operands) {
    word = combine(cell.update, word, operand, cell.scalar);
    effect.operand =
        effect.operand
            ? combine(cell.update, {.integer = *effect.operand}, operand, cell.scalar).integer
            : operand.integer;
  }
  effect.integer = word.integer;
  effect.alone = Expectation::integer(word.integer);
}

void record_float(Effect& effect, const Cell& cell, const traced::Tape& tape,
                  const Profile& profile) {
  const DType dtype = dtype_of(cell.scalar);
  if (effect.update == "add") {
    for (const Word& operand : cell.operands)
      effect.added.add_stored(tape.expect(operand.real, dtype));
    effect.alone = total_of(effect.added, {profile, dtype, dtype}, effect.alone.value);
    return;
  }
  Word word = cell.stored.value_or(Word{traced::constant(effect.alone.value, dtype)});
  for (const Word& operand : cell.operands) word = combine(cell.update, word, operand, cell.scalar);
  effect.alone = tape.expect(word.real, dtype);
  const double flushed = 2 * cell.atomics * Rounding({}, dtype, dtype).atomic().atomic_flush();
  const bool tiny = effect.alone.value != 0 && std::abs(effect.alone.value) < 0x1p24 * flushed;
  if (effect.alone.bound > 0 || tiny) effect.alone.bound += flushed;
}

double seed_error_at(const Launch& launch, const Address& address) {
  const TensorMap* errors = launch.demands.seed_errors;
  if (errors == nullptr) return 0;
  const auto found = errors->find(address.array);
  return found == errors->end() ? 0 : found->second.at(address.scalar);
}

/// Seeds what the thread wrote. False if its gradients depend on what other threads do.
bool sow(const Thread& thread, traced::Tape& tape) {
  bool determined = !thread.gradients_open;
  for (const auto& [address, cell] : thread.cells()) {
    if (!is_float(cell.scalar)) continue;
    const double seed = seed_at(thread.launch().given, address);
    const bool picks = !cell.operands.empty() && cell.update != "add";
    if (thread.launch().contested.contains(address) || (picks && seed != 0)) determined = false;
    const double error = seed_error_at(thread.launch(), address);
    if (cell.stored) tape.seed(cell.stored->real, seed, error);
    for (const Word& operand : cell.operands) tape.seed(operand.real, seed, error);
  }
  return determined;
}

void record_gradients(Effects& effects, const Thread& thread, traced::Tape& tape) {
  const bool determined = sow(thread, tape);
  for (const traced::Ties ties : {traced::Ties::stated, traced::Ties::any}) {
    if (ties == traced::Ties::stated || tape.met_tie()) tape.backward(ties);
    for (const auto& [address, cell] : thread.cells()) {
      Effect& effect = effects.at(address);
      Sum<DoubleDouble>& sum =
          ties == traced::Ties::stated ? effect.gradient : effect.gradient_by_any_convention;
      for (const Number load : cell.loads) sum.add_stored(tape.gradient(load));
      if (!determined) sum.add_stored(Expectation::open(0));
    }
  }
}

Effects effects_on_path(const Thread& thread, traced::Tape& tape) {
  const Launch& launch = thread.launch();
  Effects effects;
  for (const auto& [address, cell] : thread.cells()) {
    Effect effect = untouched(launch, address, cell.scalar);
    effect.lines = cell.lines;
    effect.read = cell.read;
    effect.may_store = effect.must_store = cell.stored.has_value();
    if (!cell.operands.empty()) effect.update = cell.update;
    effect.overwritten_on_line = cell.overwritten_on_line;
    if (effect.writes() && is_float(cell.scalar)) {
      record_float(effect, cell, tape, launch.profile);
    } else if (effect.writes()) {
      record_integer(effect, cell, launch.integer_at(address));
      if (effect.integer >= kRootOfGroup &&
          launch.kernel->primitives.contains("bvh_get_group_root"))
        effect.alone = {.high = INT32_MAX, .kind = Expectation::Kind::loose};
    }
    effect.race = cell.race;
    effect.is_contested = cell.is_contested;
    if (cell.is_open) effect.alone = Expectation::open(effect.alone.value);
    effects.emplace_hint(effects.end(), address, effect);
  }
  if (launch.given.seeds) record_gradients(effects, thread, tape);
  return effects;
}

void allow(Effect& effect, const Effect& other) {
  for (const auto way : {&Accesses::load, &Accesses::store, &Accesses::atomic})
    effect.lines.*way = std::min(effect.lines.*way, other.lines.*way);
  if (!other.race.writing) effect.race = {};
  effect.is_contested = effect.is_contested || other.is_contested;
  effect.read = effect.read || other.read;
  effect.may_store = effect.may_store || other.may_store;
  effect.must_store = effect.must_store && other.must_store;
  if (effect.update.empty()) effect.update = other.update;
  effect.mixed = effect.mixed || (!other.update.empty() && other.update != effect.update) ||
                 (effect.may_store && !effect.update.empty());
  effect.alone = hull(effect.alone, other.alone);
  effect.added.allow(other.added);
  if (effect.operand != other.operand) effect.operand.reset();
  effect.gradient.allow(other.gradient);
  effect.gradient_by_any_convention.allow(other.gradient_by_any_convention);
  effect.overwritten_on_line = std::max(effect.overwritten_on_line, other.overwritten_on_line);
}

void allow(Effects& effects, const Effects& others, const Launch& launch) {
  for (const auto& [address, other] : others) {
    effects.try_emplace(address, untouched(launch, address, other.scalar));
  }
  for (auto& [address, effect] : effects) {
    const auto other = others.find(address);
    allow(effect,
          other != others.end() ? other->second : untouched(launch, address, effect.scalar));
  }
}

/// Sets `met_open_order` if another order could give other effects.
Effects effects_in(Order order, const Launch& launch, const Shape& coordinates,
                   std::optional<int> lane, bool& met_open_order) {
  std::optional<Effects> effects;
  std::optional<Fault> first_fault;
  std::vector<std::vector<int>> paths{{}};
  for (size_t next = 0; next < paths.size(); ++next) {
    traced::Tape tape(launch.profile, paths[next]);
    Thread thread(launch, coordinates, tape, next > 0 || order != Order::rising);
    thread.order = order;
    thread.lane = lane;
    if (launch.kernel->is_cooperative) tape.repeat_branches();
    try {
      run_kernel(thread);
      Effects found = effects_on_path(thread, tape);
      if (effects) allow(*effects, found, launch);
      if (!effects) effects = std::move(found);
    } catch (const Fault& mistake) {
      if (mistake.is_lack || (launch.demands.every_path && mistake.need)) throw;
      // A right kernel does not go this way, whatever the exact values say.
      if (!first_fault) first_fault = mistake;
    }
    met_open_order = met_open_order || thread.met_open_order;
    std::ranges::move(tape.later_paths(kMaxPaths), std::back_inserter(paths));
    if (paths.size() <= kMaxPaths) continue;
    if (!effects) throw *first_fault;
    throw Undetermined(fmt::format("rounding can send a thread more than {} ways", kMaxPaths));
  }
  if (!effects) throw *first_fault;
  return std::move(*effects);
}

bool differ(const Expectation& a, const Expectation& b) {
  if (!std::isfinite(a.value) || !std::isfinite(b.value))
    return a.value != b.value && !(std::isnan(a.value) && std::isnan(b.value));
  return std::abs((a.value - b.value) + (a.residual - b.residual)) > std::max(a.bound, b.bound);
}

bool differ(const Sum<DoubleDouble>& a, const Sum<DoubleDouble>& b, Scalar scalar) {
  if (a.is_nothing() && b.is_nothing()) return false;
  const Rounding rounding({}, dtype_of(scalar), dtype_of(scalar));
  return differ(a.expectation(rounding), b.expectation(rounding));
}

/// Takes on the effects of another order. Unlike rounding, orders are only sampled, so where two
/// disagree, all that the same lines do to that array is open.
void allow_order(Effects& effects, Effects others, const Launch& launch, Order order) {
  for (const auto& [address, other] : others)
    effects.try_emplace(address, untouched(launch, address, other.scalar));
  const auto writer = [](const Address& address, const Effect& effect) {
    return std::tuple(address.array, effect.lines.store, effect.lines.atomic);
  };
  std::set<decltype(writer({}, {}))> open_writers;
  std::set<std::string_view> open_gradients;
  for (const auto& [address, effect] : effects) {
    const Effect& other =
        others.try_emplace(address, untouched(launch, address, effect.scalar)).first->second;
    const bool values = differ(effect.alone, other.alone);
    const bool gradients = differ(effect.gradient, other.gradient, effect.scalar);
    // Yet another order could then reach an element that none of these did.
    if (order != Order::sparing &&
        ((values && effect.writes() != other.writes()) || (gradients && effect.read != other.read)))
      throw Undetermined(fmt::format(
          "an order that is left open decides which elements of '{}' count", address.array));
    if (values) open_writers.insert({writer(address, effect), writer(address, other)});
    if (gradients) open_gradients.insert(address.array);
  }
  for (auto& [address, effect] : effects) {
    const Effect& other = others.at(address);
    const bool is_open = (effect.writes() && open_writers.contains(writer(address, effect))) ||
                         (other.writes() && open_writers.contains(writer(address, other)));
    allow(effect, other);
    if (is_open) {
      effect.alone = Expectation::open(effect.alone.value);
      effect.added.add_stored(Expectation::open(0));
      effect.operand.reset();
    }
    if (!open_gradients.contains(address.array)) continue;
    effect.gradient.add_stored(Expectation::open(0));
    effect.gradient_by_any_convention.add_stored(Expectation::open(0));
  }
}

}  // namespace

Expectation initial_value(const Tensor& array, int64_t scalar) {
  return is_integer(array.dtype()) ? Expectation::integer(array.integer_at(scalar))
                                   : Expectation::exactly(array.at(scalar));
}

double seed_at(const Case& c, const Address& address) {
  const Tensor* seed = c.seed(address.array);
  return seed == nullptr ? 0 : seed->at(address.scalar);
}

Effects effects_of(const Launch& launch, const Shape& coordinates, std::optional<int> lane) {
  bool met_open_order = false;
  Effects effects = effects_in(Order::rising, launch, coordinates, lane, met_open_order);
  for (const Order order : {Order::falling, Order::shuffled, Order::sparing}) {
    if (!met_open_order) break;
    allow_order(effects, effects_in(order, launch, coordinates, lane, met_open_order), launch,
                order);
  }
  return effects;
}

}  // namespace adjudge::reference::program
