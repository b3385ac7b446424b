// The true derivative of one step, scalar by scalar, for any seeds.
#pragma once

#include <unordered_map>

#include "properties/tape/launch_case.hpp"
#include "reference/bounds/sum.hpp"

namespace adjudge::properties::tape {

/// What a step does with one scalar of memory.
struct Flow {
  const View* view = nullptr;  ///< The first through which it does so; null for the host.
  bool read = false;
  bool may_store = false;
  bool must_store = false;
  bool accumulates = false;
  bool overwrites = false;  ///< A thread writes it after reading it.
  reference::Sum<reference::DoubleDouble> shares;
  reference::Sum<reference::DoubleDouble> shares_by_any_convention;

  bool writes() const { return may_store || accumulates; }
};
using Flows = std::unordered_map<Address, Flow>;

/// A gradient that is known to within `error`.
struct Seed {
  double value = 0;
  double error = 0;
};
using Seeds = std::map<Address, Seed>;

/// The reference cannot follow a step.
struct NoReference : std::runtime_error {
  using std::runtime_error::runtime_error;
};
/// Only all of a launch's threads together show what they do.
struct NeedsAllThreads : NoReference {
  using NoReference::NoReference;
};

/// Its functions throw NoReference.
class Derivative {
 public:
  /// Of the state's present step, which is no func, as if it had run on `inputs`.
  Derivative(const State& state, const Memory& inputs, int jobs);

  /// The seeds are the gradients that Warp holds.
  Flows of_gradients(std::optional<Range> window = {});
  Flows of(const Seeds& seeds);
  /// As windows count them; 0 unless it is a launch.
  int64_t tasks() const { return launch_ ? launch_->tasks : 0; }

 private:
  Flows of_launch(const TensorMap& errors, std::optional<Range> window) const;
  Flows of_host_step(const std::function<Seed(Address)>& seed_at) const;

  const State& state_;
  int jobs_;
  std::optional<LaunchCase> launch_;
};

/// Why the reference cannot follow a launch in which these two meet.
std::string overlap_of(const View& one, const View& other);

/// What a gradient that was `start` should be after the step's adjoint.
reference::Expectation gradient_after(const Flow& flow, DType dtype, double start,
                                      const Profile& profile, bool by_any_convention = false);

/// Calls visit(scalar, entry) for the entries of a map by address that lie in a view.
template <class Map, class Visit>
void for_each_in(const View& view, Map& map, const Visit& visit) {
  const Range span = view.span();
  auto entry = map.lower_bound(span.begin);
  if (entry == map.end() || entry->first >= span.end) return;
  if (view.is_dense()) {
    const auto size = static_cast<int64_t>(size_of(view.dtype));
    for (; entry != map.end() && entry->first < span.end; ++entry)
      visit((entry->first - span.begin) / size, *entry);
    return;
  }
  for (int64_t scalar = 0, count = view.count(); scalar < count; ++scalar) {
    if (entry = map.find(view.address_of(scalar)); entry != map.end()) visit(scalar, *entry);
  }
}

}  // namespace adjudge::properties::tape
