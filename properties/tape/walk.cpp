// The true gradient is kept as what Warp holds plus a deviation. Each step's adjoint is judged on
// the seeds that Warp gave it, so no error adds up along the tape. What it gets wrong or leaves out
// becomes a deviation, and the true derivatives of the earlier steps carry that on.
#include "properties/tape/walk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "properties/tape/activity.hpp"
#include "properties/tape/blame.hpp"
#include "properties/tape/drawing.hpp"
#include "properties/tape/shares.hpp"

namespace adjudge::properties::tape {
namespace {

using Mark = TapeStep::State;
using reference::Expectation;

/// Larger launches are followed in full only where a sample will not do, and up to this many
/// threads in all.
constexpr int64_t kSmallLaunch = 4096;
constexpr int64_t kMostThreads = int64_t{1} << 22;
/// Once a deviation is certain, it needs only to be followed. Its error is cut to this part of it,
/// or over many steps that would outgrow it and hide it.
constexpr double kCertainError = 0x1p-10;

double spread_of(const Expectation& e) {
  const bool is_known = e.kind == Expectation::Kind::bounded || e.kind == Expectation::Kind::loose;
  return is_known && std::isfinite(e.value) ? e.bound + e.high - e.low : INFINITY;
}

class Walk {
 public:
  Walk(const Recording& recording, int jobs)
      : recording_(recording),
        jobs_(jobs),
        state_(recording),
        activity_(state_),
        record_{.op = std::string(kOp),
                .direction = Direction::adjoint,
                .verdict = Verdict::pass,
                .cases = 1,
                .tape = drawing_of(recording)} {}

  Record run() {
    if (!state_.conflict.empty()) {
      record_.verdict = Verdict::unsupported;
      record_.gaps = {
          {"the tape", fmt::format("'{}' shares its memory or its gradient with another "
                                   "array, but not both",
                                   state_.conflict)}};
      return record_;
    }
    note_leftovers();
    while (state_.step_back()) {
      if (state_.step().is_differentiated()) end_stretch();
      state_.step().is(Step::Kind::func) ? follow_func() : follow_step();
    }
    end_stretch();
    conclude();
    return std::move(record_);
  }

 private:
  /// The steps between two for which Warp has adjoints of its own. A func stands for such steps.
  struct Stretch {
    std::optional<size_t> func;
    std::vector<Address> touched;
    bool has_steps = false;         ///< A gradient passes through a launch or a copy of it.
    bool has_known_outputs = true;  ///< Launches have computed all that seeds its funcs.
    bool reaches_host = false;      ///< A gradient reaches what the host has computed.
    bool has_gap = false;
  };

  Origin here(Origin::Kind kind, Address address) const { return {kind, state_.index(), address}; }
  double held(Address address) const { return state_.gradient_in(state_.before, address); }
  Mark& mark() { return record_.tape[state_.index()].state; }

  void note_gap(const Step& step, const std::string& why, bool declined = false) {
    const std::string what =
        step.is(Step::Kind::launch) ? fmt::format("'{}'", step.name) : step.name;
    const auto is_same = [&](const Gap& gap) {
      return gap.what == what && gap.declined == declined;
    };
    if (std::ranges::none_of(record_.gaps, is_same))
      record_.gaps.push_back({what, fmt::format("{}: {}", step.text(), why), declined});
  }

  void note_leftovers() {
    for (const View& view : recording_.leftovers) {
      for (int64_t scalar = state_.is_seeded(view) ? view.count() : 0; scalar-- > 0;) {
        const Address address = view.address_of(scalar);
        if (!state_.dtype_at(address) || held(address) == 0 || !std::isfinite(held(address)))
          continue;
        deviations_[address] = {
            -held(address), 0, {Origin::Kind::leftover, recording_.end, address}};
      }
    }
  }

  /// A deviation that is not finite has no size, so any number serves to follow it.
  void add(Address address, double value, double error, const Origin& origin) {
    if (value == 0 && !deviations_.contains(address)) return;
    if (state_.shift_at(address) == 0 && !activity_.is_active(address, state_.index())) return;
    if (!state_.step().is_differentiated()) stretch_.touched.push_back(address);
    Deviation& deviation = deviations_.try_emplace(address, 0, 0, origin).first->second;
    std::isfinite(value) ? deviation.add(value, error, origin) : deviation.add(1, 0, origin);
  }

  void follow_func() {
    const Step& step = state_.step();
    stretch_.func = state_.index();
    if (!step.backward) return;
    const std::vector<Address> changed = state_.changed_gradients(step.backward->changes);
    bool has_outputs = false;
    for (const View& view : step.views) {
      if (!state_.is_seeded(view) || view.gradient < 0) continue;
      const Range data = view.span();
      const int64_t shift = view.gradient - view.address;
      const Range span{data.begin + shift, data.end + shift};
      if (state_.before.differs(state_.after, span) && !state_.after.is_zero(span)) continue;
      has_outputs = true;
      stretch_.has_known_outputs &= activity_.is_computed(view.address, state_.index());
    }
    stretch_.has_known_outputs &= has_outputs || changed.empty();
    if (has_outputs || !changed.empty()) mark() = Mark::right;
    for (const Address address : changed) {
      const double got = state_.gradient_in(state_.after, address);
      const double rounding = std::isfinite(got) ? ulp_of(*state_.dtype_at(address), got) : 0;
      add(address, held(address) - got, held(address) == 0 ? 0 : rounding,
          here(Origin::Kind::func, address));
    }
  }

  /// By now the funcs have made up for the other steps, if they are right.
  void end_stretch() {
    Stretch stretch = std::exchange(stretch_, {});
    if (!stretch.func) return;
    std::ranges::sort(stretch.touched);
    stretch.touched.erase(std::ranges::unique(stretch.touched).begin(), stretch.touched.end());
    const Step& func = recording_.steps[*stretch.func];
    const bool is_blind = stretch.has_gap || stretch.reaches_host ||
                          (!stretch.has_steps && !stretch.has_known_outputs);
    Comparison comparison;
    for (const Address address : stretch.touched) {
      const auto found = deviations_.find(address);
      if (found == deviations_.end()) continue;
      const Deviation& deviation = found->second;
      if (is_blind && deviation.matters()) {
        record_.tape[*stretch.func].state = Mark::not_judged;
        note_gap(func, stretch.has_gap ? "not all of the steps that it stands for can be followed"
                                       : "it stands for something else than launches, such as "
                                         "NumPy, whose derivative is not known");
        deviations_.erase(found);
      } else if (!deviation.is_certain() && state_.shift_at(address) != 0) {
        const Expectation exact{.value = held(address) + deviation.value,
                                .bound = deviation.bound()};
        comparison.add(address, *state_.dtype_at(address), held(address), exact, exact);
      }
    }
    count(comparison.judge(), func.name);
  }

  void count(const Judgement& judgement, const std::string& name) {
    if (fails_gate(judgement.verdict)) return;
    for (const auto& entry : judgement.tensors) record_.tensors["d " + name].merge(entry.second);
    for (const auto& entry : judgement.sharpness) sharpness_.push_back(entry.second);
    if (judgement.verdict != Verdict::convention || record_.verdict != Verdict::pass) return;
    record_.verdict = Verdict::convention;
    record_.diagnostic = {"", {judgement.diagnostic.lines.at(0), "at " + state_.step().text()}};
  }

  /// Calls visit(entry) for each deviation in what the step may write.
  template <class Visit>
  void for_each_deviating_output(const Visit& visit) {
    for (const View& view : state_.step().views) {
      if (view.may_write && view.is_real())
        for_each_in(view, deviations_,
                    [&](int64_t, Deviations::value_type& entry) { visit(entry); });
    }
    for (const Address address : state_.set_by_host) {
      if (const auto found = deviations_.find(address); found != deviations_.end()) visit(*found);
    }
  }

  bool has_deviating_output() {
    bool found = false;
    for_each_deviating_output([&](const auto& entry) { found = found || entry.second.value != 0; });
    return found;
  }

  void follow_step() {
    const Step& step = state_.step();
    const auto is_seed = [&](const View& view) { return view.may_write && state_.is_seeded(view); };
    const auto is_held = [&](Address address) { return held(address) != 0; };
    const bool is_seeded =
        std::ranges::any_of(step.views, is_seed) ||
        std::ranges::any_of(state_.set_by_host, is_held) ||
        (step.backward && !state_.changed_gradients(step.backward->changes).empty());
    if (!is_seeded && !has_deviating_output()) return;
    try {
      Derivative derivative(state_, state_.forward, jobs_);
      if (!is_seeded || !passes_on_windows(derivative)) follow_in_full(derivative, is_seeded);
    } catch (const NoReference& cause) {
      give_up(cause.what());
    }
  }

  /// Whatever Warp has made of the step is taken as true from here on.
  void give_up(const std::string& why) {
    const Step& step = state_.step();
    std::vector<Address> lost;
    for_each_deviating_output([&](const auto& entry) { lost.push_back(entry.first); });
    for (const Address address : lost) deviations_.erase(address);
    if (!activity_.has_active_input(state_.index())) return;
    mark() = Mark::not_judged;
    stretch_.has_gap = stretch_.has_gap || !step.is_differentiated();
    note_gap(step, why + hint_for(recording_, step));
  }

  /// Whether a sample of a large launch is right, and nothing calls for the rest.
  bool passes_on_windows(Derivative& derivative) {
    const Step& step = state_.step();
    if (!step.is_differentiated() || step.backward->windows.empty()) return false;
    const auto is_overwritten = [&](const View& view) {
      return !view.is_constant && state_.forward.differs(state_.before, view.span());
    };
    const auto is_suspect = [&](const View& view) {
      const bool lacks_buffer =
          view.is_real() && view.gradient < 0 && activity_.is_active(view.address, state_.index());
      return lacks_buffer || (!view.may_write && is_overwritten(view));
    };
    if (std::ranges::any_of(step.views, is_suspect) || has_deviating_output()) return false;

    const Changes& whole = step.backward->changes;
    for (const Change& change : whole)
      state_.after.take(state_.before, {change.address, change.address + change.size});
    bool passes = true;
    int64_t sampled = 0;
    for (const Window& window : step.backward->windows) {
      const Bytes before = state_.before.apply(window.before);
      const Bytes after = state_.after.apply(window.after);
      try {
        const Flows flows = derivative.of_gradients(window.tasks);
        const Judgement judgement = compare_shares(state_, flows, window.after).judge();
        const auto is_stale = [](const auto& entry) { return entry.second.overwrites; };
        passes = passes && !fails_gate(judgement.verdict) && std::ranges::none_of(flows, is_stale);
        count(judgement, step.name);
      } catch (const NoReference&) {
        passes = false;
      }
      state_.after.undo(window.after, after);
      state_.before.undo(window.before, before);
      sampled += window.tasks.end - window.tasks.begin;
    }
    state_.after.apply(whole);
    if (!passes) return false;
    mark() = Mark::sampled;
    if (std::ranges::count(record_.gaps, "large launches", &Gap::what) == 0) {
      record_.gaps.push_back(
          {"large launches",
           fmt::format("each is judged on its first tasks, its last, and some where its seeds are "
                       "not zero: {} of {} in {}",
                       sampled, derivative.tasks(), step.text()),
           true});
    }
    return true;
  }

  void follow_in_full(Derivative& derivative, bool is_seeded) {
    const Step& step = state_.step();
    const bool is_large = derivative.tasks() > kSmallLaunch;
    if (is_large) threads_ += derivative.tasks();
    if (is_large && threads_ > kMostThreads) {
      throw NoReference(fmt::format(
          "a sample will not do here, and large launches are followed for at most {} threads in "
          "all; run the script at a smaller size",
          kMostThreads));
    }
    const Flows own = is_seeded ? derivative.of_gradients() : Flows();
    // The earliest origin goes alone, so that only what it reaches is laid at its door.
    std::vector<std::pair<Origin, Flows>> carried;
    for (const auto& [origin, seeds] : take_seeds(is_seeded ? &own : nullptr))
      carried.emplace_back(origin, derivative.of(seeds));
    if (!is_seeded && carried.empty()) return;

    mark() = Mark::right;
    const Flows& accesses = is_seeded ? own : carried[0].second;
    for (const auto& [address, flow] : accesses) note_access(address, flow);
    for (const auto& [origin, flows] : carried) {
      for (const auto& [address, flow] : flows) add_share(address, flow, origin);
    }
    if (!step.is_differentiated()) {
      for (const auto& [address, flow] : own)
        add_share(address, flow, here(Origin::Kind::no_adjoint, address));
      return;
    }
    for (const auto& [address, flow] : own) {
      if (state_.shift_at(address) == 0)
        add_share(address, flow, here(Origin::Kind::no_buffer, address));
    }
    if (is_seeded) judge_own_shares(own);
  }

  /// The deviations in the step's outputs, in one or two groups. `accesses` may narrow them.
  std::vector<std::pair<Origin, Seeds>> take_seeds(const Flows* accesses) {
    // Until a func and its steps have all been followed, their deviations may yet cancel.
    const bool may_cancel = activity_.is_near_func(state_.index());
    std::vector<std::pair<Address, Deviation>> all;
    std::vector<Address> settled;
    for_each_deviating_output([&](const Deviations::value_type& entry) {
      if (accesses != nullptr &&
          !(accesses->contains(entry.first) && accesses->at(entry.first).writes()))
        return;
      if (may_cancel || entry.second.is_certain()) return all.push_back(entry);
      note_if_open(entry.second);
      settled.push_back(entry.first);
    });
    for (const Address address : settled) deviations_.erase(address);
    std::ranges::stable_sort(all, [](const auto& a, const auto& b) {
      return a.second.is_certain() != b.second.is_certain()
                 ? a.second.is_certain()
                 : a.second.origin.precedes(b.second.origin);
    });
    std::vector<std::pair<Origin, Seeds>> groups;
    for (const auto& [address, deviation] : all) {
      if (groups.empty() || (groups.size() == 1 && deviation.origin.step != groups[0].first.step))
        groups.emplace_back(deviation.origin, Seeds());
      const double most = may_cancel ? INFINITY : kCertainError * std::abs(deviation.value);
      groups.back().second[address] = {deviation.value, std::min(deviation.error, most)};
    }
    return groups;
  }

  void note_if_open(const Deviation& deviation) {
    if (std::isfinite(deviation.error) || deviation.origin.step >= recording_.end) return;
    note_gap(recording_.steps[deviation.origin.step],
             "Warp's gradient departs from the true one here, but the reference leaves open by "
             "how much");
  }

  /// A store ends the life of a value, so its true gradient is zero from there on.
  void note_access(Address address, const Flow& flow) {
    const Step& step = state_.step();
    if (!state_.dtype_at(address)) return;
    const auto found = deviations_.find(address);
    Deviation* deviation = found == deviations_.end() ? nullptr : &found->second;
    if (flow.writes() && held(address) + (deviation != nullptr ? deviation->value : 0) != 0) {
      const bool is_hosts = step.is(Step::Kind::host) || step.from_host;
      stretch_.reaches_host = stretch_.reaches_host || is_hosts;
      stretch_.has_steps |= !is_hosts && !step.is_differentiated() && !step.is(Step::Kind::fill);
    }
    const bool is_funcs = deviation != nullptr && deviation->origin.kind == Origin::Kind::func;
    if (flow.must_store) {
      // A script may set its parameters within the tape, and still read their gradients.
      superseded_.erase(address);
      if (deviation != nullptr && deviation->has_flowed && !is_funcs && !step.is_differentiated() &&
          !activity_.has_active_input(state_.index()))
        superseded_[address] = *deviation;
      if (deviation != nullptr) deviations_.erase(found);
      deviation = nullptr;
      const bool stays = !step.is_differentiated() || flow.view->retains;
      if (stays && held(address) != 0 && std::isfinite(held(address))) {
        deviation =
            &(deviations_[address] = {-held(address), 0, here(Origin::Kind::not_cleared, address)});
      }
    } else if (deviation != nullptr && flow.may_store) {
      deviation->error += std::abs(deviation->value);
    } else if (is_funcs && flow.accumulates && !flow.read) {
      deviation->has_flowed = false;  // A func may clear the gradient of a sum.
    }
    if (deviation != nullptr && flow.read && (!flow.must_store || flow.overwrites))
      deviation->is_read = true;
  }

  /// A share that Warp has not added.
  void add_share(Address address, const Flow& flow, const Origin& origin) {
    const std::optional<DType> dtype = state_.dtype_at(address);
    if (!dtype || flow.shares.is_nothing()) return;
    const Profile& profile = state_.step().profile;
    const Flow alone{.shares = flow.shares,
                     .shares_by_any_convention = flow.shares_by_any_convention};
    const auto found = deviations_.find(address);
    const double total = held(address) + (found == deviations_.end() ? 0 : found->second.value);
    const Expectation share = gradient_after(alone, *dtype, 0, profile);
    const Expectation sum =
        gradient_after(alone, *dtype, std::isfinite(total) ? total : 0, profile, true);
    const double error = spread_of(sum);
    add(address, std::isfinite(share.value) ? share.value : 1, error, origin);
    if (origin.step != state_.index() && std::abs(share.value) > error &&
        !activity_.is_near_func(state_.index()))
      carriers_.insert(state_.index());
  }

  void judge_own_shares(const Flows& flows) {
    const Step& step = state_.step();
    const auto visit = [&](Address address, double got, const Expectation& expected, bool fails) {
      const double spread = spread_of(expected);
      const Origin origin = here(Origin::Kind::wrong_share, address);
      // The judge has found it beyond the bound, so the error must leave it certain.
      if (fails) return add(address, expected.value - got, expected.bound, origin);
      if (std::isfinite(spread)) add(address, 0, spread, origin);
    };
    const Judgement judgement = compare_shares(state_, flows, step.backward->changes).judge(visit);
    if (fails_gate(judgement.verdict)) carriers_.insert(state_.index());
    count(judgement, step.name);
  }

  void conclude() {
    deviations_.merge(superseded_);
    for (const auto& [address, deviation] : superseded_) {
      if (!deviations_.at(address).matters()) deviations_[address] = deviation;
    }
    std::erase_if(deviations_, [&](const Deviations::value_type& entry) {
      if (state_.shift_at(entry.first) == 0) return true;
      note_if_open(entry.second);
      return !entry.second.matters();
    });
    if (!deviations_.empty()) {
      record_.verdict = Verdict::fail;
      for (const size_t step : carriers_) record_.tape[step].state = Mark::spoiled;
      return blame(state_, deviations_, jobs_, record_);
    }
    if (!sharpness_.empty()) {
      const Sharpness all = pooled(sharpness_);
      record_.sharpness["shares"] = {rounded_up(all.best), rounded_up(all.typical), all.elements};
    }
    if (total_of(record_.tensors).evidence == Evidence::judged) return;
    record_.verdict = Verdict::unconstrained;
    record_.diagnostic = {"", {"no gradient other than zero is judged"}};
    if (std::ranges::none_of(record_.gaps, &Gap::is_open)) {
      record_.gaps.push_back(
          {std::string(kBlankTape),
           fmt::format(
               "on the tape at {}, no gradient reaches an array that has requires_grad; give "
               "backward() a loss that depends on one",
               recording_.place)});
    }
  }

  const Recording& recording_;
  int jobs_;
  State state_;
  Activity activity_;
  Record record_;
  Deviations deviations_;
  /// Those of values that a constant has replaced, which Warp's buffers keep to the end.
  Deviations superseded_;
  Stretch stretch_;
  std::set<size_t> carriers_;  ///< The steps that add to a deviation.
  std::vector<Sharpness> sharpness_;
  int64_t threads_ = 0;
};

}  // namespace

Record judge_tape(const Recording& recording, int jobs) { return Walk(recording, jobs).run(); }

}  // namespace adjudge::properties::tape
