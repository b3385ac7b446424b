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

/// Seeds what the thread wrote. False if its gradients depend on what other threads do.
bool sow(const Thread& thread, traced::Tape& tape) {
  bool determined = !thread.gradients_open;
  for (const auto& [address, cell] : thread.cells()) {
    if (!is_float(cell.scalar)) continue;
    const double seed = seed_at(thread.launch().given, address);
    const bool picks = !cell.operands.empty() && cell.update != "add";
    if (thread.launch().contested.contains(address) || (picks && seed != 0)) determined = false;
    if (cell.stored) tape.seed(cell.stored->real, seed);
    for (const Word& operand : cell.operands) tape.seed(operand.real, seed);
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
    }
    effects.emplace_hint(effects.end(), address, effect);
  }
  if (launch.given.seeds) record_gradients(effects, thread, tape);
  return effects;
}

void allow(Effect& effect, const Effect& other) {
  for (const auto way : {&Accesses::load, &Accesses::store, &Accesses::atomic})
    effect.lines.*way = std::min(effect.lines.*way, other.lines.*way);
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

}  // namespace

Expectation initial_value(const Tensor& array, int64_t scalar) {
  return is_integer(array.dtype()) ? Expectation::integer(array.integer_at(scalar))
                                   : Expectation::exactly(array.at(scalar));
}

double seed_at(const Case& c, const Address& address) {
  const Tensor* seed = c.seed(address.array);
  return seed == nullptr ? 0 : seed->at(address.scalar);
}

Effects effects_of(const Launch& launch, const Shape& coordinates) {
  std::optional<Effects> effects;
  std::optional<Fault> first_fault;
  std::vector<std::vector<int>> paths{{}};
  for (size_t next = 0; next < paths.size(); ++next) {
    traced::Tape tape(launch.profile, paths[next]);
    Thread thread(launch, coordinates, tape, next > 0);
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
    std::ranges::move(tape.later_paths(kMaxPaths), std::back_inserter(paths));
    if (paths.size() <= kMaxPaths) continue;
    if (!effects) throw *first_fault;
    throw Undetermined(fmt::format("rounding can send a thread more than {} ways", kMaxPaths));
  }
  if (!effects) throw *first_fault;
  return std::move(*effects);
}

}  // namespace adjudge::reference::program
