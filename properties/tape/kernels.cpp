#include "properties/tape/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/model/error.hpp"
#include "core/ops/program/options.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/program/coverage.hpp"
#include "properties/tape/blame.hpp"
#include "reference/program/effects.hpp"

namespace adjudge::properties::tape {
namespace {

/// A window is one block of the emulator's. Where there are tiles, it is a few.
constexpr int64_t kWindowThreads = 256;
constexpr int64_t kWindowBlocks = 4;
constexpr int64_t kWindows = 8;

/// Gives a large launch windows that are spread evenly over it. False if it needs none.
bool sample_threads(LaunchCase& launch) {
  const int64_t width = launch.value.params.has("tile_block") ? kWindowBlocks : kWindowThreads;
  if (launch.tasks <= 2 * kWindows * width) return false;
  const int64_t last = (launch.tasks - 1) / width;
  for (int64_t i = 0; i < kWindows; ++i) {
    const int64_t begin = last * i / (kWindows - 1) * width;
    launch.value.launch.windows.push_back({begin, std::min(begin + width, launch.tasks)});
  }
  return true;
}

/// Why the reference cannot follow the launch; empty if it can, or if the kernel is at fault.
std::string obstacle_in(const LaunchCase& launch) {
  const Case forward = launch.value.forward();
  reference::program::Rehearsal found;
  try {
    std::map<Address, std::pair<const View*, bool>> touched;
    for (const auto& [address, effect] :
         reference::program::effects_of_launch(forward, {}, {}, found)) {
      const auto array = launch.arrays.find(address.array);
      if (array == launch.arrays.end()) continue;
      const View& view = array->second;
      const auto [first, is_new] =
          touched.try_emplace(view.address_of(address.scalar), &view, effect.writes());
      const auto [other, writes] = first->second;
      if (other != &view && (writes || effect.writes())) return overlap_of(*other, view);
    }
  } catch (const reference::program::Fault& mistake) {
    const bool strays =
        mistake.need && mistake.need->kind == reference::program::Need::Kind::extent;
    if (!strays) return program::cause_in(mistake.what());
  } catch (const InputError& mistake) {
    return program::cause_in(mistake.what());
  }
  return "";
}

}  // namespace

void ScriptKernels::add_launch(const Recording& alone) {
  const Step& step = alone.steps.at(0);
  Samples& kernel = kernels_[step.number];
  kernel.name = step.name;
  kernel.has_backward = alone.kernels.at(step.kernel).has_backward;
  kernel.has_gradients = step.has_gradients;
  try {
    kernel.forward.push_back(
        {{alone, step, Memory(alone), step.asked_block}, hint_for(alone, step)});
  } catch (const InputError& mistake) {
    kernel.problems.push_back(program::cause_in(mistake.what()));
  }
}

void ScriptKernels::add_tape(const Recording& tape) {
  State state(tape);
  while (state.step_back()) {
    const Step& step = state.step();
    const auto is_seed = [&](const View& view) {
      return view.may_write && view.gradient >= 0 && state.is_seeded(view);
    };
    if (!step.is(Step::Kind::launch) || !step.is_differentiated() ||
        std::ranges::none_of(step.views, is_seed))
      continue;
    // The first, and the last whose number is a power of two.
    Samples& kernel = kernels_[step.number];
    if (!std::has_single_bit(static_cast<uint64_t>(++kernel.seeded))) continue;
    try {
      LaunchCase launch(tape, step, state.forward, step.asked_block);
      launch.differentiate([](const View& view) { return view.gradient >= 0; });
      for (const auto& [name, view] : launch.arrays) {
        if (is_seed(view))
          (*launch.value.seeds)[name] = state.before.gather(view, view.gradient - view.address);
      }
      if (kernel.adjoint.size() == 2) kernel.adjoint.pop_back();
      kernel.adjoint.push_back({std::move(launch), hint_for(tape, step)});
    } catch (const InputError& mistake) {
      kernel.problems.push_back(program::cause_in(mistake.what()));
    }
  }
}

void ScriptKernels::add_count(int64_t number, int64_t launches, bool on_tape) {
  if (!kernels_.contains(number)) return;
  kernels_[number].launches = launches;
  kernels_[number].on_tape = on_tape;
}

Property ScriptKernels::property_of(std::vector<Sample> samples, std::vector<Gap> gaps) {
  const auto add_gap = [&](Gap gap) {
    if (std::ranges::count(gaps, gap.what, &Gap::what) == 0) gaps.push_back(std::move(gap));
  };
  std::vector<Case> cases;
  for (auto& [launch, hint] : samples) {
    const bool is_sampled = sample_threads(launch);
    if (const std::string obstacle = obstacle_in(launch); !obstacle.empty()) {
      add_gap({"", obstacle + hint});
      continue;
    }
    launch.keep_strides();
    if (std::ranges::count(cases, launch.value) == 0) cases.push_back(launch.value);
    if (!is_sampled) continue;
    const Range first = launch.value.launch.windows[0];
    add_gap(
        {"large launches",
         fmt::format("each is judged on {} windows that are spread evenly over it: here {} tasks "
                     "each, of {}",
                     kWindows, first.end, launch.tasks),
         true});
  }
  return {.op = std::string(adjudge::program::kRun),
          .suite = "script",
          .cases = static_cast<int>(cases.size()),
          .generate = [cases](Draw& draw) { return cases.at(draw.number() % cases.size()); },
          .fixed = true,
          .has_source = true,
          .gaps = [gaps](const std::vector<Case>&, Direction) { return gaps; }};
}

Property ScriptKernels::adjoint_of(const Samples& kernel, bool has_tapes) {
  if (!kernel.adjoint.empty()) return property_of(kernel.adjoint, {});
  if (!kernel.has_backward) return property_of({}, {{"", "it has enable_backward=False", true}});
  if (has_tapes || kernel.forward.empty())
    return property_of({}, {{"", "no gradient reaches it on a tape that is judged", true}});
  // No backward pass has given it seeds.
  Sample sample = kernel.forward.back();
  const auto has_gradient = [&](const View& view) {
    return std::ranges::count(kernel.has_gradients, view.name) > 0;
  };
  sample.launch.differentiate(has_gradient);
  Random random(1);
  for (const auto& [name, view] : sample.launch.arrays) {
    if (view.may_write && view.is_real() && has_gradient(view))
      (*sample.launch.value.seeds)[name] =
          make_tensor(random, view.dtype, view.shape, Style::uniform);
  }
  if (sample.launch.value.seeds->empty())
    return property_of({}, {{"", "none of its outputs has requires_grad", true}});
  return property_of({sample}, {});
}

std::vector<Property> ScriptKernels::properties(
    const std::string& name, bool has_tapes,
    const std::function<bool(const std::string& id)>& is_wanted) const {
  std::vector<Property> all;
  std::map<std::string, int> namesakes;
  for (const auto& [number, kernel] : kernels_) {
    if (kernel.name.empty()) continue;
    const int namesake = ++namesakes[kernel.name];
    const std::string variant =
        namesake == 1 ? kernel.name : fmt::format("{}.{}", kernel.name, namesake);
    if (!is_wanted(fmt::format("{}/{}/script/{}", adjudge::program::kRun, variant, name))) continue;
    const auto add = [&](Property property, Direction direction) {
      property.variant = variant;
      property.name = name;
      property.forward = direction == Direction::forward;
      property.adjoint = !property.forward;
      all.push_back(std::move(property));
    };
    std::vector<Gap> gaps;
    if (!kernel.problems.empty()) gaps.push_back({"", kernel.problems[0]});
    if (kernel.launches > std::ssize(kernel.forward)) {
      gaps.push_back({"other launches",
                      "a kernel is judged on its first launch, and on its last two whose number is "
                      "a power of two",
                      true});
    }
    add(property_of(kernel.forward, gaps), Direction::forward);
    if (kernel.on_tape || !kernel.adjoint.empty())
      add(adjoint_of(kernel, has_tapes), Direction::adjoint);
  }
  return all;
}

}  // namespace adjudge::properties::tape
