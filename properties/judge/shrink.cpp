#include "properties/judge/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties {
namespace {

using Edit = std::function<void(Case&)>;

/// Beyond this, numbers are only cleared in halves, not simplified one by one.
constexpr int64_t kFewScalars = 64;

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
    drop_options();
    if (!shrinker_) return case_;
    want_one_gradient();
    // One kind of edit opens the way for another, so go round until none helps.
    for (bool progress = true; progress && budget_.remains();) {
      const Case before = case_;
      cut_axes();
      for (size_t i = 0; i < tensors_of(case_).size(); ++i) {
        if (!tensor(i).is_lazy()) simplify(i, {0, tensor(i).scalar_count()});
      }
      progress = !(case_ == before);
    }
    drop_options();
    return case_;
  }

 private:
  const Tensor& tensor(size_t index) { return *tensors_of(case_)[index]; }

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
    std::vector<Edit> edits{[](Case& c) { c.launch.fuse = false; },
                            [](Case& c) { c.launch.schedule = 0; },
                            [](Case& c) { c.wants.reset(); }};
    // Windows tie a huge case to its launch shape: without it far more blocks could run.
    if (case_.launch.windows.empty())
      edits.emplace_back([](Case& c) { c.launch.grid = c.launch.block = 0; });
    for (size_t i = 0; i < tensors_of(case_).size(); ++i) {
      if (!tensor(i).is_contiguous())
        edits.emplace_back([this, i](Case& c) { *tensors_of(c)[i] = tensor(i).contiguous(); });
    }
    edits.emplace_back([](Case& c) { c.initial_grads.clear(); });
    // Most faults need none of them, and then one trial does.
    const auto all = [&](Case& c) { std::ranges::for_each(edits, [&](Edit& edit) { edit(c); }); };
    if (attempt(all)) return;
    for (const Edit& edit : edits) attempt(edit);
  }

  /// A fault may spoil several gradients. An edit after which another is the worst would be
  /// refused.
  void want_one_gradient() {
    if (!case_.seeds) return;
    const TensorTypes gradients = signature_of(case_).grads;
    for (const auto& gradient : gradients) {
      if (gradients.size() > 1 &&
          attempt([&](Case& c) { c.wants.emplace().insert(gradient.first); }))
        return;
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
    if (!case_.launch.windows.empty()) return;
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

  void simplify(size_t index, Range scalars) {
    const int64_t length = scalars.end - scalars.begin;
    if (length == 1) {
      for (const double value : simpler_than(tensor(index).at(scalars.begin))) {
        if (attempt([&](Case& c) { tensors_of(c)[index]->set(scalars.begin, value); })) return;
      }
      return;
    }
    const Tensor& before = tensor(index);
    const bool all_zero = std::ranges::all_of(std::views::iota(scalars.begin, scalars.end),
                                              [&](int64_t i) { return before.at(i) == 0; });
    const auto clear = [&](Case& c) {
      Tensor& cleared = *tensors_of(c)[index];
      for (int64_t i = scalars.begin; i < scalars.end; ++i) cleared.set(i, 0);
    };
    if (all_zero || !budget_.remains() || attempt(clear) ||
        length * kFewScalars < tensor(index).scalar_count())
      return;
    simplify(index, {scalars.begin, scalars.begin + length / 2});
    simplify(index, {scalars.begin + length / 2, scalars.end});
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
