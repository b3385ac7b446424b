#include "properties/suites/program/climb.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "reference/program/fault.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Fault;
using reference::program::kTaken;
using reference::program::Margin;
using reference::program::Trace;
using reference::program::Turn;

constexpr int kMaxProbes = 4000;
constexpr int kMaxSweeps = 12;
constexpr size_t kMaxKnobs = 160;
/// What a probe costs besides its steps, and the most steps that it may take.
constexpr int64_t kProbeCost = 40;
constexpr int64_t kMaxProbeSteps = 100'000;
constexpr double kMaxExtent = 4096;
constexpr Margin kNotReached{INT32_MAX, 0};

/// One number that may be changed.
struct Knob {
  enum class Kind : uint8_t {
    input,
    extent,      ///< Of the array `name`.
    coordinate,  ///< Of the thread.
    /// The same, in a launch that grows with it, as do the extents and counts that equal its own.
    coordinate_and_launch,
  };
  Kind kind;
  std::string name;
  int64_t index = 0;  ///< The scalar, or the axis.
  bool is_whole = true;
  Interval limits;
};

Interval limits_of(Scalar scalar) {
  if (scalar == Scalar::boolean) return {0, 1};
  if (scalar == Scalar::f16) return {-0x1p15, 0x1p15};
  if (is_float(scalar)) return {-0x1p100, 0x1p100};
  const double size = std::ldexp(1, std::min(8 * size_of(scalar), 53));
  return is_signed(scalar) ? Interval{-size / 2, size / 2 - 1} : Interval{0, size - 1};
}

class Climber {
 public:
  Climber(const Climbing& how, const Turn& turn, Foothold start, int64_t& budget)
      : how_(how), turn_(turn), best_(std::move(start)), budget_(budget) {}

  std::optional<Foothold> run() {
    if (how_.beside) {
      Trace other;
      Foothold theirs{best_.launch, *how_.beside};
      follow(theirs, other);
      kept_.insert(other.reads.begin(), other.reads.end());
    }
    attempt(best_);
    for (int sweep = 0; sweep < kMaxSweeps && margin_ != kNotReached && goes_on(); ++sweep) {
      const Margin before = margin_;
      const auto has_stalled = [&] {
        return margin_.level == before.level && margin_.distance > before.distance / 2;
      };
      bool has_cleared = false;
      for (const Knob& knob : relevant_knobs()) {
        slide(knob);
        // So near a root and still not there, it must be one that only exact numbers hit.
        if (margin_.level == before.level && margin_.distance < before.distance * 0x1p-12 &&
            !std::exchange(has_cleared, true))
          clear_arguments();
      }
      if (has_stalled() || sweep >= kMaxSweeps / 2) scale_together();
      if (has_stalled() && !has_cleared) clear_arguments();
      if (has_stalled() || sweep >= kMaxSweeps / 2) try_special_values();
      if (margin_ == before) break;
    }
    return margin_ == kTaken ? std::optional(std::move(best_)) : std::nullopt;
  }

 private:
  bool goes_on() const { return margin_ != kTaken && probes_ < kMaxProbes && budget_ > 0; }

  /// Arrays grow as far as the thread needs on its way. What it meets after that does not matter.
  void follow(Foothold& at, Trace& trace) {
    ++probes_;
    for (bool may_grow = true;; may_grow = false) {
      try {
        reference::program::rehearse(
            at.launch, {.most_steps = kMaxProbeSteps, .trace = &trace, .only_thread = at.thread});
        may_grow = false;
      } catch (const Fault& mistake) {
        may_grow = may_grow && mistake.need && !trace.turns.contains(turn_);
      }
      budget_ -= trace.steps + kProbeCost;
      if (!may_grow) return;
      try {
        budget_ -= 4 * (trace.steps + kProbeCost);
        at.launch = refit(how_.given, how_.leaves, at.launch, how_.recipe,
                          {.most_steps = kMaxProbeSteps, .only_thread = at.thread})
                        .launch;
      } catch (const Fault&) {
        return;
      }
      trace = {};
    }
  }

  Margin measure(Foothold& at) {
    Trace trace;
    follow(at, trace);
    return trace.turns.contains(turn_) ? trace.turns.at(turn_).margin : kNotReached;
  }

  /// Keeps it if it comes nearer.
  Margin attempt(Foothold at) {
    Trace trace;
    follow(at, trace);
    const auto found = trace.turns.find(turn_);
    if (found == trace.turns.end()) return kNotReached;
    if (found->second.margin < margin_) {
      margin_ = found->second.margin;
      best_ = std::move(at);
      reads_ = std::move(trace.reads);
      reads_.resize(found->second.reads);
    }
    return found->second.margin;
  }

  std::optional<Knob> knob_of(const Leaf& leaf, int64_t scalar) const {
    const Type element = element_of(leaf);
    const bool is_real = is_float(element.scalar);
    if (how_.given.partial.has_input(leaf.name) || !best_.launch.has_input(leaf.name) ||
        !element.is_number() || kept_.contains({leaf.name, scalar}) ||
        (how_.beside && (!is_real || leaf.type.kind != Type::Kind::array)))
      return std::nullopt;
    return Knob{Knob::Kind::input, leaf.name, scalar, !is_real,
                range_of(how_.given, leaf).value_or(limits_of(element.scalar))};
  }

  /// What the thread read last is the likeliest to matter.
  std::vector<Knob> knobs() const {
    std::vector<Knob> all;
    for (const auto& [name, scalar] : reads_ | std::views::reverse) {
      const auto leaf = std::ranges::find(how_.leaves, name, &Leaf::name);
      const std::optional<Knob> knob = knob_of(*leaf, scalar);
      if (knob && all.size() < kMaxKnobs) all.push_back(*knob);
    }
    for (const Leaf& leaf : how_.leaves) {
      for (int i = 0; leaf.type.kind != Type::Kind::array && i < element_of(leaf).count(); ++i) {
        if (const std::optional<Knob> knob = knob_of(leaf, i)) all.push_back(*knob);
      }
    }
    if (how_.beside) return all;
    const Shape dim = dim_of(best_.launch);
    for (const auto kind : {Knob::Kind::coordinate, Knob::Kind::coordinate_and_launch}) {
      for (int axis = 0; axis < std::ssize(dim); ++axis) {
        const int64_t most = how_.may_move_thread ? kMostThreads : dim[axis];
        if (how_.may_move_thread || kind == Knob::Kind::coordinate)
          all.push_back({kind, "", axis, true, {0, static_cast<double>(most - 1)}});
      }
    }
    for (const Leaf& leaf : how_.leaves) {
      if (leaf.type.kind != Type::Kind::array || fixed_extents(how_.given, leaf)) continue;
      for (int axis = 0; axis < leaf.type.rank; ++axis)
        all.push_back({Knob::Kind::extent, leaf.name, axis, true, {0, kMaxExtent}});
    }
    return all;
  }

  double value_of(const Knob& knob) const {
    if (knob.kind > Knob::Kind::extent) return static_cast<double>(best_.thread[knob.index]);
    const Tensor& tensor = best_.launch.input(knob.name);
    if (knob.kind == Knob::Kind::extent) return static_cast<double>(tensor.shape()[knob.index]);
    return knob.index < tensor.count() ? tensor.at(knob.index) : 0;
  }

  void set(Foothold& at, const Knob& knob, double value) const {
    const bool unlimited = !knob.is_whole && knob.limits.high >= 0x1p15 && knob.limits.low < 0;
    if (!std::isfinite(value) && !unlimited) return;
    if (std::isfinite(value)) value = std::clamp(value, knob.limits.low, knob.limits.high);
    if (knob.kind == Knob::Kind::input) {
      Tensor& tensor = at.launch.inputs.at(knob.name);
      if (knob.index < tensor.count())
        tensor.set(knob.index, knob.is_whole ? std::round(value) : value);
      return;
    }
    const auto whole = static_cast<int64_t>(std::llround(value));
    const auto axis = static_cast<int>(knob.index);
    if (knob.kind == Knob::Kind::extent) {
      resize(at.launch, how_.leaves, knob.name, axis, whole, how_.given, how_.recipe);
      return;
    }
    at.thread[axis] = whole;
    if (knob.kind == Knob::Kind::coordinate_and_launch && whole >= dim_of(at.launch)[axis])
      widen(at.launch, how_.leaves, axis, whole + 1, how_.given, how_.recipe);
  }

  Margin attempt(const Knob& knob, double value) {
    if (!goes_on()) return kNotReached;
    Foothold at = best_;
    set(at, knob, value);
    return attempt(std::move(at));
  }

  /// Follows the slope that a step from `from` has shown. A little beyond the root is tried first,
  /// so that rounding does not decide the turn.
  void extrapolate(const Knob& knob, double from, Margin before) {
    for (int round = 0; round < 12 && goes_on() && before.level == margin_.level; ++round) {
      const double here = value_of(knob);
      const Margin now = margin_;
      const double to_root = (here - from) * now.distance / (before.distance - now.distance);
      for (const double share : {1.25, 1.0 + 0x1p-7, 1.0, 0.5, 0.125}) {
        if (std::isfinite(to_root) && attempt(knob, here + share * to_root) < now) break;
      }
      if (margin_ == now || margin_.distance > now.distance * 0.95) return;
      from = here;
      before = now;
    }
  }

  void slide(const Knob& knob) {
    const double start = value_of(knob);
    if (!std::isfinite(start)) return;
    double step = knob.is_whole ? 1 : std::max(std::abs(start), start == 0 ? 1 : 0.0) / 64;
    const Margin before = margin_;
    for (int flat = 0, steep = 0; flat < 2 && steep < 4 && goes_on();) {
      bool changes = false;
      for (const double sign : {1, -1}) {
        const Margin found = attempt(knob, start + sign * step);
        if (found < before) return extrapolate(knob, start, before);
        changes = changes || found != before;
      }
      if (changes ? flat > 0 || knob.is_whole : steep > 0) return;
      ++(changes ? steep : flat);
      step *= changes ? 1.0 / 16 : 64;
    }
  }

  /// The floats of each argument.
  std::map<std::string, std::vector<Knob>> float_groups() const {
    std::map<std::string, std::vector<Knob>> groups;
    for (const Knob& knob : knobs()) {
      if (!knob.is_whole) groups[knob.name].push_back(knob);
    }
    return groups;
  }

  /// Less the floats of each argument on which the distance does not depend at all.
  std::vector<Knob> relevant_knobs() {
    std::vector<Knob> all = knobs();
    for (const auto& [name, group] : float_groups()) {
      if (group.size() < 2 || !goes_on()) continue;
      Foothold at = best_;
      Random random(probes_);
      for (const Knob& knob : group) set(at, knob, value_of(knob) + random.real(-0.5, 0.5));
      if (const Margin before = margin_; attempt(std::move(at)) == before)
        std::erase_if(all, [&](const Knob& knob) { return !knob.is_whole && knob.name == name; });
    }
    return all;
  }

  /// A sum of products is exactly 0 only once each has a factor of 0, and no slope leads there. So
  /// this clears one argument after another, and then restores those that it can.
  void clear_arguments() {
    const Foothold start = best_;
    const int level = margin_.level;
    Foothold cleared = start;
    std::vector<std::string> names;
    for (const auto& [name, group] : float_groups()) {
      if (!goes_on()) break;
      Foothold at = cleared;
      for (const Knob& knob : group) set(at, knob, 0);
      if (measure(at).level > level) continue;
      cleared = std::move(at);
      names.push_back(name);
    }
    if (!goes_on() || measure(cleared) != kTaken) return;
    for (const std::string& name : names) {
      Foothold at = cleared;
      const Tensor& old = start.launch.input(name);
      if (old.shape() == at.launch.input(name).shape()) at.launch.inputs[name] = old;
      if (measure(at) == kTaken) cleared = std::move(at);
    }
    attempt(std::move(cleared));
  }

  /// All floats at once, and then those of each argument: it shrinks a distance or an area.
  void scale_together() {
    std::map<std::string, std::vector<Knob>> groups = float_groups();
    std::ranges::copy_if(knobs(), std::back_inserter(groups[""]),
                         [](const Knob& knob) { return !knob.is_whole; });
    for (const auto& [name, group] : groups) {
      for (const double factor : {1.0 / 16, 16.0, -1.0, 0.0}) {
        for (int round = 0; round < 12 && goes_on(); ++round) {
          Foothold at = best_;
          for (const Knob& knob : group) set(at, knob, factor * value_of(knob));
          const Margin before = margin_;
          if (attempt(std::move(at)) >= before || margin_.distance > before.distance / 2) break;
        }
      }
    }
  }

  void try_special_values() {
    constexpr size_t kMaxCopies = 12;
    const std::vector<Knob> all = knobs();
    for (const Knob& knob : all) {
      std::vector<double> values{0, 1, -1};
      for (const Knob& other : all) {
        const bool alike = knob.kind == Knob::Kind::input && other.is_whole == knob.is_whole;
        if (alike && values.size() < 3 + kMaxCopies) values.push_back(value_of(other));
      }
      try_values(knob, values);
    }
    for (const Knob& knob : all) {
      std::vector<double> values;
      for (const double literal : how_.literals) {
        values.push_back(literal);
        values.push_back(knob.is_whole ? literal + 1 : -literal);
      }
      for (int bit = 1; knob.is_whole && bit < 8; ++bit) values.push_back(1 << bit);
      if (!knob.is_whole) values.insert(values.end(), {INFINITY, NAN});
      try_values(knob, values);
    }
  }

  void try_values(const Knob& knob, const std::vector<double>& values) {
    std::set<double> tried{value_of(knob)};
    for (const double value : values) {
      const double taken = knob.is_whole ? std::round(value) : value;
      if (!std::isfinite(taken)
              ? margin_.distance >= 0.5
              : taken >= knob.limits.low && taken <= knob.limits.high && tried.insert(taken).second)
        attempt(knob, taken);
    }
  }

  const Climbing& how_;
  Turn turn_;
  Foothold best_;
  Margin margin_ = kNotReached;
  std::vector<std::pair<std::string, int64_t>> reads_;
  std::set<std::pair<std::string, int64_t>> kept_;
  int probes_ = 0;
  int64_t& budget_;
};

}  // namespace

std::optional<Foothold> climb(const Climbing& how, const Turn& turn, Foothold start,
                              int64_t& budget) {
  return Climber(how, turn, std::move(start), budget).run();
}

}  // namespace adjudge::properties::program
