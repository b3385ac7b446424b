#include "properties/tape/flows.hpp"

#include <fmt/format.h>

#include "core/model/error.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/suites/program/coverage.hpp"
#include "reference/program/effects.hpp"

namespace adjudge::properties::tape {
namespace {

using reference::Expectation;
using reference::program::Effects;

/// A larger launch is followed in parts, which bounds the memory and lets all cores work.
constexpr int64_t kTasksAtOnce = 1024;
constexpr int64_t kPartsAtOnce = 16;

/// `is_part` says that other threads ran before these.
Effects effects_of_part(const Case& c, const Profile& profile, const TensorMap& errors,
                        bool is_part) {
  reference::program::Rehearsal found;
  Effects effects;
  try {
    effects = reference::program::effects_of_launch(c, profile, {.seed_errors = &errors}, found);
  } catch (const InputError& mistake) {
    throw NoReference(program::cause_in(mistake.what()));
  }
  const auto takes_slot = [](const Effects::value_type& entry) {
    const auto& effect = entry.second;
    return effect.read && !effect.update.empty() && !language::is_float(effect.scalar);
  };
  if (is_part && (found.order_decides || std::ranges::any_of(effects, takes_slot)))
    throw NeedsAllThreads("its threads take their turns at a counter");
  if (!found.race.empty()) throw NoReference(found.race);
  // Warp's CPU runs the threads in turn, as the reference then has.
  if (!found.undetermined.empty() && !found.order_decides) throw NoReference(found.undetermined);
  return effects;
}

void add_effects(const LaunchCase& launch, const Effects& effects, Flows& flows) {
  for (const auto& [address, effect] : effects) {
    const auto array = launch.arrays.find(address.array);
    if (array == launch.arrays.end()) continue;
    const View& view = array->second;
    Flow& flow = flows[view.address_of(address.scalar)];
    if (flow.view != nullptr && flow.view != &view && (flow.writes() || effect.writes()))
      throw NoReference(overlap_of(*flow.view, view));
    if (effect.writes() && !view.may_write)
      throw NoReference(fmt::format("it writes '{}' in a way that was not foreseen", view.name));
    if (flow.view == nullptr) flow.view = &view;
    flow.read = flow.read || effect.read;
    flow.may_store = flow.may_store || effect.may_store;
    flow.must_store = flow.must_store || effect.must_store;
    flow.accumulates = flow.accumulates || !effect.update.empty();
    flow.overwrites = flow.overwrites || static_cast<bool>(effect.overwritten_on_line);
    flow.shares.add(effect.gradient);
    flow.shares_by_any_convention.add(effect.gradient_by_any_convention);
  }
}

}  // namespace

std::string overlap_of(const View& one, const View& other) {
  return fmt::format(
      "'{}' and '{}' are different views of one array, and it writes through one what it touches "
      "through the other",
      one.name, other.name);
}

Derivative::Derivative(const State& state, const Memory& inputs, int jobs)
    : state_(state), jobs_(jobs) {
  const Step& step = state.step();
  if (step.is(Step::Kind::native)) throw NoReference(step.problem);
  if (!step.is(Step::Kind::launch)) return;
  try {
    launch_.emplace(state.recording, step, inputs, step.block);
  } catch (const InputError& mistake) {
    throw NoReference(program::cause_in(mistake.what()));
  }
  launch_->differentiate([](const View&) { return true; });
}

Flows Derivative::of_gradients(std::optional<Range> window) {
  if (!launch_) {
    return of_host_step(
        [&](Address address) { return Seed{state_.gradient_in(state_.before, address)}; });
  }
  TensorMap& seeds = launch_->value.seeds.emplace();
  for (const auto& [name, view] : launch_->arrays) {
    if (!view.is_real() || !view.may_write) continue;
    const Range span = view.span();
    const int64_t shift = state_.shift_at(span.begin);
    if (shift != 0 && shift == state_.shift_at(span.end - 1)) {
      seeds[name] = state_.before.gather(view, shift);
      continue;
    }
    // Parts of an array may have buffers through views of their own.
    Tensor& seed = seeds[name] = Tensor::lazy(DType::f64, view.shape);
    for (int64_t scalar = state_.is_seeded(view) ? seed.count() : 0; scalar-- > 0;)
      seed.set(scalar, state_.gradient_in(state_.before, view.address_of(scalar)));
  }
  return of_launch({}, window);
}

Flows Derivative::of(const Seeds& seeds) {
  if (!launch_) {
    return of_host_step([&](Address address) {
      const auto found = seeds.find(address);
      return found == seeds.end() ? Seed() : found->second;
    });
  }
  TensorMap& values = launch_->value.seeds.emplace();
  TensorMap errors;
  for (const auto& [name, view] : launch_->arrays) {
    if (!view.is_real() || !view.may_write) continue;
    Tensor& value = values[name] = Tensor::zeros(DType::f64, view.shape);
    Tensor& error = errors[name] = Tensor::zeros(DType::f64, view.shape);
    for_each_in(view, seeds, [&](int64_t scalar, const Seeds::value_type& seed) {
      value.set(scalar, seed.second.value);
      error.set(scalar, seed.second.error);
    });
  }
  return of_launch(errors, std::nullopt);
}

Flows Derivative::of_launch(const TensorMap& errors, std::optional<Range> window) const {
  const Profile& profile = state_.step().profile;
  const Range all = window.value_or(Range{0, launch_->tasks});
  Flows flows;
  if (window || all.end > kTasksAtOnce) {
    try {
      for (int64_t first = all.begin; first < all.end; first += kPartsAtOnce * kTasksAtOnce) {
        const int64_t count = std::min(kPartsAtOnce, (all.end - first - 1) / kTasksAtOnce + 1);
        std::vector<Case> parts(count, launch_->value);
        std::vector<Effects> effects(count);
        in_parallel(count, jobs_, [&](size_t part) {
          const int64_t begin = first + static_cast<int64_t>(part) * kTasksAtOnce;
          parts[part].launch.windows = {{begin, std::min(begin + kTasksAtOnce, all.end)}};
          effects[part] = effects_of_part(parts[part], profile, errors, true);
        });
        for (const Effects& each : effects) add_effects(*launch_, each, flows);
      }
      return flows;
    } catch (const NeedsAllThreads&) {
      if (window) throw;
      flows.clear();
    }
  }
  add_effects(*launch_, effects_of_part(launch_->value, profile, errors, false), flows);
  return flows;
}

Flows Derivative::of_host_step(const std::function<Seed(Address)>& seed_at) const {
  const Step& step = state_.step();
  Flows flows;
  for (const Address address : state_.set_by_host)
    flows[address] = {.may_store = true, .must_store = true};
  const size_t count = step.is(Step::Kind::copy) ? step.views.size() / 2 : step.views.size();
  for (size_t i = 0; i < count; ++i) {
    const View& view = step.views[i];
    for (int64_t scalar = 0, last = view.is_real() ? view.count() : 0; scalar < last; ++scalar) {
      const Address address = view.address_of(scalar);
      Flow& to = flows[address];
      to.view = &view;
      to.may_store = to.must_store = true;
      if (!step.is(Step::Kind::copy) || !step.views[count + i].is_real()) continue;
      Flow& from = flows[step.views[count + i].address_of(scalar)];
      if (from.view == nullptr) from.view = &step.views[count + i];
      from.read = true;
      const auto [value, error] = seed_at(address);
      from.shares.add_stored({.value = value, .bound = error});
      from.shares_by_any_convention = from.shares;
    }
  }
  return flows;
}

Expectation gradient_after(const Flow& flow, DType dtype, double start, const Profile& profile,
                           bool by_any_convention) {
  const reference::Rounding rounding(profile, dtype, dtype);
  const auto& shares = by_any_convention ? flow.shares_by_any_convention : flow.shares;
  const auto from = [&](double seed) {
    return reference::program::total_of(shares, rounding, seed);
  };
  if (flow.may_store == flow.must_store) return from(flow.must_store ? 0 : start);
  return reference::program::hull(from(start), from(0));
}

}  // namespace adjudge::properties::tape
