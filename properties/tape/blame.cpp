#include "properties/tape/blame.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/model/error.hpp"
#include "properties/suites/program/explanation.hpp"
#include "properties/tape/drawing.hpp"
#include "properties/tape/shares.hpp"

namespace adjudge::properties::tape {
namespace {

constexpr size_t kMostNamed = 6;

std::string array_of(const std::string& element) { return element.substr(0, element.rfind('[')); }

class Blame {
 public:
  Blame(const Recording& recording, const Origin& origin, int jobs, Record& record)
      : steps_(recording.steps), state_(recording), origin_(origin), jobs_(jobs), record_(record) {}

  void run() {
    if (origin_.kind == Origin::Kind::leftover) return blame_leftover();
    while (state_.step_back() && state_.index() > origin_.step) continue;
    say("the gradient first goes wrong at " + text_of(origin_.step));
    element_ = element_in(state_.step(), origin_.address);
    switch (origin_.kind) {
      case Origin::Kind::no_buffer:
        blame_missing_buffer(array_of(element_));
        break;
      case Origin::Kind::no_adjoint:
        blame_missing_adjoint();
        break;
      case Origin::Kind::not_cleared:
        blame_uncleared();
        break;
      case Origin::Kind::func:
        blame_func();
        break;
      default:
        blame_share();
    }
    mark(origin_.step, TapeStep::State::wrong);
  }

 private:
  void say(std::string line) { record_.diagnostic.lines.push_back(std::move(line)); }
  void mark(size_t step, TapeStep::State state) {
    if (step < record_.tape.size()) record_.tape[step].state = state;
  }
  std::string text_of(size_t step) const {
    if (step >= record_.tape.size())
      return steps_[step].text() + ", between the tape and its backward pass";
    return fmt::format("step {} of {}, {}", step + 1, record_.tape.size(), steps_[step].text());
  }

  /// The last step before this one that may write the scalar.
  std::optional<size_t> writer_before(size_t step) const {
    const auto writes = [&](const View& view) {
      return view.may_write && scalar_at(view, origin_.address);
    };
    while (step-- > 0) {
      if (std::ranges::any_of(steps_[step].views, writes)) return step;
    }
    return std::nullopt;
  }

  void blame_leftover() {
    const size_t step = writer_before(origin_.step).value_or(0);
    say("the gradient first goes wrong at " + text_of(step));
    say(
        fmt::format("cause: the gradient of '{}' is still there from an earlier backward pass, and "
                    "acts as a seed; call tape.zero() between the two",
                    array_of(element_in(steps_[step], origin_.address))));
    mark(step, TapeStep::State::wrong);
  }

  void blame_missing_buffer(const std::string& array) {
    say(
        fmt::format("cause: its array '{}' has no requires_grad, so the gradient that passes "
                    "through it is lost",
                    array));
    if (const std::optional<size_t> writer = writer_before(origin_.step)) {
      say(fmt::format("it is written as '{}' by {}",
                      array_of(element_in(steps_[*writer], origin_.address)), text_of(*writer)));
      mark(*writer, TapeStep::State::cause);
    }
  }

  void blame_missing_adjoint() {
    const Step& step = state_.step();
    const auto lacks = [](const View& view) { return view.is_real() && view.gradient < 0; };
    const auto bare = std::ranges::find_if(step.views, lacks);
    if (step.is(Step::Kind::copy) && bare != step.views.end()) {
      say(fmt::format(
          "cause: its '{}' has no requires_grad, so Warp puts no adjoint of the copy on "
          "the tape",
          bare->name));
    } else if (step.on_tape) {
      say("cause: the kernel has enable_backward=False, and no tape.record_func makes up for it");
    } else {
      say("cause: it is not on the tape, and no tape.record_func makes up for it");
    }
    say(fmt::format("its share of d {} is lost", element_));
  }

  void blame_uncleared() {
    const Step& step = state_.step();
    const std::string array =
        element_.empty() ? "an array" : fmt::format("'{}'", array_of(element_));
    if (step.is_differentiated()) {
      say(fmt::format(
          "cause: {} has retain_grad, and is overwritten here, so its gradient stays and "
          "is counted for the old value too",
          array));
    } else {
      say(fmt::format(
          "cause: {} is overwritten here with no adjoint to clear its gradient, so that "
          "is counted for the old value too; use a buffer for each value",
          array));
    }
    if (const std::optional<size_t> writer = writer_before(origin_.step)) {
      say("the old value is from " + text_of(*writer));
      mark(*writer, TapeStep::State::cause);
    }
  }

  void blame_func() {
    size_t first = origin_.step;
    while (first > 0 && !steps_[first - 1].is_differentiated()) --first;
    std::vector<size_t> launches;
    for (size_t i = first; i < record_.tape.size() && !steps_[i].is_differentiated(); ++i) {
      if (steps_[i].is(Step::Kind::launch) && record_.tape[i].state != TapeStep::State::idle)
        launches.push_back(i);
    }
    const std::string where = element_.empty() ? "" : fmt::format(", in d {}", element_);
    if (launches.empty()) {
      return say(
          fmt::format("cause: a wrong custom gradient{}: Warp's own adjoints already give the "
                      "whole derivative of the launches around it",
                      where));
    }
    say(fmt::format(
        "cause: a wrong custom gradient{}: it is not the derivative of what it stands for", where));
    std::set<std::string> named;
    for (const size_t launch : launches) {
      mark(launch, TapeStep::State::cause);
      if (named.size() < kMostNamed && named.insert(steps_[launch].text()).second)
        say("it stands for " + text_of(launch));
    }
  }

  /// The true gradient at the origin, had the step run on these inputs.
  std::optional<reference::Expectation> share_on(const Memory& inputs) const {
    try {
      Derivative derivative(state_, inputs, jobs_);
      const Flows flows = derivative.of_gradients();
      const auto flow = flows.find(origin_.address);
      return gradient_after(
          flow == flows.end() ? Flow() : flow->second, *state_.dtype_at(origin_.address),
          state_.gradient_in(state_.before, origin_.address), state_.step().profile);
    } catch (const NoReference&) {
      return std::nullopt;
    }
  }

  void blame_share() {
    const Step& step = state_.step();
    Derivative derivative(state_, state_.forward, jobs_);
    const Flows flows = derivative.of_gradients();
    const reference::Expectation exact = *share_on(state_.forward);
    Comparison comparison;
    comparison.add(origin_.address, *state_.dtype_at(origin_.address),
                   state_.gradient_in(state_.after, origin_.address), exact, exact);
    const std::vector<std::string> how_far = comparison.judge().diagnostic.lines;
    say(fmt::format("after its adjoint, d {}: {}", element_.empty() ? "of another array" : element_,
                    how_far.empty() ? "" : how_far[0]));

    for (const View& view : step.views) {
      if (view.is_real() && view.gradient < 0 && state_.has_buffer(view.span()))
        return say(fmt::format(
            "cause: '{}' is a view with no requires_grad of an array that has it", view.name));
    }
    if (!step.backward->rebound.empty()) {
      return say(
          fmt::format("cause: the tape holds a struct or a list that was changed after the "
                      "launch, so its adjoint got another '{}'",
                      fmt::join(step.backward->rebound, "', '")));
    }
    if (!step.is(Step::Kind::launch))
      return say(
          "cause: Warp's adjoint of this copy replaces the gradient, and does not add to it");

    const std::map<const View*, Address> stale = stale_reads(flows);
    for (const auto& [view, address] : stale) {
      Memory inputs = state_.forward;
      inputs.take(state_.before, view->span());
      const std::optional<reference::Expectation> other = share_on(inputs);
      if (!other || !(std::abs(other->value - exact.value) <= exact.bound))
        return blame_overwrite(*view, address);
    }
    if (blame_kernel(stale.empty()) || stale.empty()) return;
    blame_overwrite(*stale.begin()->first, stale.begin()->second);
  }

  /// For each array, a scalar that the launch read, and that its adjoint finds changed.
  std::map<const View*, Address> stale_reads(const Flows& flows) const {
    const Step& step = state_.step();
    Memory left = state_.forward;
    left.apply(step.changes);
    std::map<const View*, Address> stale;
    for (const Address address : addresses_of(flows)) {
      const Flow& flow = flows.at(address);
      const Range span{address, address + static_cast<int64_t>(size_of(flow.view->dtype))};
      const Memory& seen = flow.writes() && !flow.overwrites ? left : state_.forward;
      if (!flow.read || !seen.differs(state_.before, span)) continue;
      stale.try_emplace(&*std::ranges::find(step.views, flow.view->name, &View::name), address);
    }
    return stale;
  }

  void blame_overwrite(const View& view, Address address) {
    const Range span{address, address + static_cast<int64_t>(size_of(view.dtype))};
    Memory later = state_.forward;
    size_t writer = origin_.step;
    for (; writer < steps_.size(); ++writer) {
      later.apply(steps_[writer].changes);
      if (later.differs(state_.forward, span)) break;
    }
    say(fmt::format("cause: its array '{}' is overwritten before the backward pass reads it",
                    view.name));
    if (writer == origin_.step) return say("the launch overwrites it itself, after reading it");
    if (writer == steps_.size()) return say("it is overwritten during the backward pass");
    const std::string as = array_of(element_in(steps_[writer], address));
    const bool is_launch = steps_[writer].is(Step::Kind::launch) && !as.empty();
    say(fmt::format("it is overwritten {}by {}", is_launch ? fmt::format("as '{}' ", as) : "",
                    text_of(writer)));
    mark(writer, TapeStep::State::cause);
  }

  /// Whether it has found a cause within the kernel.
  bool blame_kernel(bool is_last_resort) {
    const Step& step = state_.step();
    const Kernel& kernel = state_.recording.kernels[step.kernel];
    LaunchCase launch(state_.recording, step, state_.forward, step.block);
    launch.differentiate([](const View& view) { return view.gradient >= 0; });
    for (const Window& window : step.backward->windows)
      launch.value.launch.windows.push_back(window.tasks);
    Diagnostic explained{"d " + element_, {""}};
    program::explain_failure(launch.value, {.name = "warp"}, explained);
    std::erase_if(explained.lines, [&](const std::string& line) {
      return line.empty() || line.starts_with("inputs: ") || line.starts_with("kernel '") ||
             std::ranges::count(kernel.custom, line) > 0;
    });

    std::vector<std::string> causes;
    const auto names_loop = [](const std::string& line) {
      return line.find("replay this loop") != std::string::npos;
    };
    if (!kernel.custom.empty()) causes.emplace_back("a wrong custom gradient");
    if (std::ranges::any_of(explained.lines, names_loop)) causes.emplace_back("a dynamic loop");
    if (!kernel.no_adjoint.empty()) causes.emplace_back("a builtin with no adjoint");
    if (causes.empty() && !is_last_resort) return false;
    if (causes.empty()) causes.emplace_back("Warp's adjoint of this kernel is not its derivative");
    say(fmt::format("cause: {}", fmt::join(causes, ", or ")));
    for (const auto* lines : {&kernel.custom, &kernel.no_adjoint, &std::as_const(explained.lines)})
      std::ranges::copy(*lines, std::back_inserter(record_.diagnostic.lines));
    return true;
  }

  const std::vector<Step>& steps_;
  State state_;
  Origin origin_;
  int jobs_;
  Record& record_;
  std::string element_;  ///< The origin's scalar, as its step names it.
};

/// A scalar as the first launch that takes it has it, or else as any step does.
std::pair<std::string, size_t> first_use_of(const Recording& recording, Address address) {
  for (const bool of_launches : {true, false}) {
    for (size_t index = 0; const Step& step : recording.steps) {
      const std::string element =
          step.is(Step::Kind::launch) == of_launches ? element_in(step, address) : "";
      if (!element.empty()) return {element, index};
      ++index;
    }
  }
  return {};
}

}  // namespace

void blame(const State& end, const Deviations& wrong, int jobs, Record& record) {
  const Recording& recording = end.recording;
  const auto is_worse = [](const Deviations::value_type& a, const Deviations::value_type& b) {
    if (a.second.origin.step != b.second.origin.step)
      return a.second.origin.precedes(b.second.origin);
    return std::abs(a.second.value) > std::abs(b.second.value);
  };
  const auto& [address, deviation] = *std::ranges::min_element(wrong, is_worse);
  const auto [element, step] = first_use_of(recording, address);
  const double got = end.gradient_in(end.before, address);
  record.diagnostic = {
      "d " + element,
      {fmt::format("got {:.7g}   expected {}   (an argument of {})", got,
                   std::isfinite(got) ? fmt::format("{:.7g}", got + deviation.value) : "a number",
                   recording.steps[step].text())}};
  Blame(recording, deviation.origin, jobs, record).run();

  std::vector<std::string> names;
  for (auto next = wrong.begin(); next != wrong.end() && names.size() <= kMostNamed;) {
    const auto [other, user] = first_use_of(recording, next->first);
    const std::string name =
        fmt::format("'{}' of '{}'", array_of(other), recording.steps[user].name);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    const auto region = std::ranges::upper_bound(recording.regions, next->first);
    next = region == recording.regions.end() ? wrong.end() : wrong.lower_bound(*region);
  }
  if (names.size() > kMostNamed) names.back() = "more";
  record.diagnostic.lines.push_back(fmt::format("the tape at {} leaves these gradients wrong: {}",
                                                recording.place, fmt::join(names, ", ")));
}

std::string hint_for(const Recording& recording, const Step& step) {
  if (!step.is(Step::Kind::launch)) return "";
  std::string text;
  for (const std::string& line : recording.kernels[step.kernel].unspelled) text += "\n" + line;
  return text;
}

}  // namespace adjudge::properties::tape
