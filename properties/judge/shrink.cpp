#include "properties/judge/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties {
namespace {

using Edit = std::function<void(Case&)>;

/// Beyond this, numbers are only cleared in halves, not simplified one by one.
constexpr int64_t kFewScalars = 64;

/// Each tensor of a case, as a way to reach it in any copy.
std::vector<std::function<Tensor&(Case&)>> tensors_of(const Case& c) {
  std::vector<std::function<Tensor&(Case&)>> tensors;
  tensors.reserve(c.inputs.size());
  for (const auto& entry : c.inputs)
    tensors.emplace_back([name = entry.first](Case& in) -> Tensor& { return in.inputs.at(name); });
  for (const auto& entry : c.seeds.value_or(TensorMap{})) {
    tensors.emplace_back([name = entry.first](Case& in) -> Tensor& { return in.seeds->at(name); });
  }
  for (const auto& entry : c.initial_grads) {
    tensors.emplace_back(
        [name = entry.first](Case& in) -> Tensor& { return in.initial_grads.at(name); });
  }
  return tensors;
}

void cut(TensorMap& tensors, const SharedAxis::Members& members, Range kept) {
  std::vector<int64_t> positions(kept.end - kept.begin);
  std::iota(positions.begin(), positions.end(), kept.begin);
  for (const auto& [name, axis] : members) {
    if (const auto found = tensors.find(name); found != tensors.end())
      found->second = found->second.take(axis, positions);
  }
}

/// The parts of an extent worth trying, the smallest first.
std::vector<Range> parts_of(int64_t extent) {
  std::vector<Range> parts;
  for (int64_t i = 0; extent > 2 && extent <= 8 && i < extent; ++i) parts.push_back({i, i + 1});
  parts.insert(parts.end(), {{0, extent / 2}, {extent / 2, extent}});
  if (extent > 3)
    parts.insert(
        parts.end(),
        {{extent / 4, extent - extent / 4}, {0, extent - extent / 4}, {extent / 4, extent}});
  if (extent > 2) parts.insert(parts.end(), {{0, extent - 1}, {1, extent}});
  return parts;
}

/// Simpler numbers than `value`, the simplest first.
std::vector<double> simpler_than(double value) {
  if (value == 0) return {};
  if (value == 1) return {0};
  std::vector<double> candidates{0, 1};
  if (!std::isfinite(value)) return candidates;
  for (const int bits : {1, 3, 6, 12}) {
    const double step = std::ldexp(1.0, std::ilogb(value) + 1 - bits);
    const double rounded = step == 0 ? value : std::round(value / step) * step;
    if (rounded == value) break;
    if (rounded != candidates.back()) candidates.push_back(rounded);
  }
  return candidates;
}

class Shrinking {
 public:
  Shrinking(Case c, const Shrinker& shrinker, const StillFails& still_fails, const Budget& budget)
      : case_(std::move(c)),
        op_(find_op(case_.op)),
        variant_(op_.variant_name(case_)),
        shrinker_(shrinker),
        still_fails_(still_fails),
        budget_(budget) {}

  Case run() {
    // One kind of edit opens the way for another, so go round until none helps.
    for (bool progress = true; progress && budget_.remains();) {
      const Case before = case_;
      drop_options();
      cut_axes();
      for (const auto& tensor : tensors_of(case_)) {
        if (!tensor(case_).is_lazy()) simplify(tensor, {0, tensor(case_).scalar_count()});
      }
      progress = !(case_ == before);
    }
    return case_;
  }

 private:
  bool attempt(const Edit& edit) {
    if (!budget_.remains()) return false;
    Case candidate = case_;
    try {
      edit(candidate);
      validate(candidate);
    } catch (const InputError&) {
      return false;
    }
    if (candidate == case_ || op_.variant_name(candidate) != variant_ || !still_fails_(candidate))
      return false;
    case_ = std::move(candidate);
    return true;
  }

  void drop_options() {
    attempt([](Case& c) { c.launch.fuse = false; });
    attempt([](Case& c) { c.launch.schedule = 0; });
    // Windows tie a huge case to its launch shape: without it far more blocks could run.
    if (case_.launch.windows.empty())
      attempt([](Case& c) {
        c.launch.block = 0;
        c.launch.grid = 0;
      });
    attempt([](Case& c) { c.initial_grads.clear(); });
    attempt([](Case& c) { c.wants.reset(); });
    for (const auto& tensor : tensors_of(case_)) {
      if (!tensor(case_).is_contiguous())
        attempt([&](Case& c) { tensor(c) = tensor(c).contiguous(); });
    }
  }

  /// 0 if the axis cannot be cut, as that of a lazy tensor cannot.
  int64_t extent_of(const SharedAxis& axis) {
    int64_t extent = 0;
    const auto lazy = [](const TensorMap& tensors, const std::string& name) {
      return tensors.contains(name) && tensors.at(name).is_lazy();
    };
    for (const auto& [name, position] : axis.inputs) {
      if (lazy(case_.inputs, name) || lazy(case_.initial_grads, name)) return 0;
      if (case_.has_input(name)) extent = case_.input(name).extent(position);
    }
    for (const auto& member : axis.outputs) {
      if (case_.seeds && lazy(*case_.seeds, member.first)) return 0;
    }
    return extent;
  }

  void cut_axes() {
    if (!shrinker_ || !case_.launch.windows.empty()) return;
    for (const SharedAxis& axis : shrinker_(case_)) {
      for (int64_t extent = extent_of(axis); extent > 1; extent = extent_of(axis)) {
        const auto keep = [&](Range kept) {
          return attempt([&](Case& c) {
            cut(c.inputs, axis.inputs, kept);
            cut(c.initial_grads, axis.inputs, kept);
            if (c.seeds) cut(*c.seeds, axis.outputs, kept);
            if (axis.adjust) axis.adjust(c, kept, extent);
          });
        };
        if (std::ranges::none_of(parts_of(extent), keep)) break;
      }
    }
  }

  void simplify(const std::function<Tensor&(Case&)>& tensor, Range scalars) {
    const int64_t length = scalars.end - scalars.begin;
    if (length == 1) {
      for (const double value : simpler_than(tensor(case_).at(scalars.begin))) {
        if (attempt([&](Case& c) { tensor(c).set(scalars.begin, value); })) return;
      }
      return;
    }
    bool all_zero = true;
    for (int64_t i = scalars.begin; all_zero && i < scalars.end; ++i)
      all_zero = tensor(case_).at(i) == 0;
    const auto clear = [&](Case& c) {
      Tensor& cleared = tensor(c);
      for (int64_t i = scalars.begin; i < scalars.end; ++i) cleared.set(i, 0);
    };
    if (all_zero || !budget_.remains() || attempt(clear) ||
        length * kFewScalars < tensor(case_).scalar_count())
      return;
    simplify(tensor, {scalars.begin, scalars.begin + length / 2});
    simplify(tensor, {scalars.begin + length / 2, scalars.end});
  }

  Case case_;
  const Op& op_;
  std::string variant_;
  const Shrinker& shrinker_;
  const StillFails& still_fails_;
  const Budget& budget_;
};

}  // namespace

Case shrink_case(Case c, const Shrinker& shrinker, const StillFails& still_fails,
                 const Budget& budget) {
  return Shrinking(std::move(c), shrinker, still_fails, budget).run();
}

}  // namespace adjudge::properties
