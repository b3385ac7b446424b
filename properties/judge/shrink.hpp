// Makes a failing case small by editing it, whether it was generated, named or a user's own.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::properties {

/// An extent that several tensors share, such as the number of samples.
struct SharedAxis {
  using Members =
      std::vector<std::pair<std::string, int>>;  ///< A name and an axis. Absent ones are skipped.
  Members inputs;                                ///< Their initial gradients go with them.
  Members outputs;                               ///< Their seeds.
  /// Optional: called after a cut to `kept`, out of `extent`, to move whatever points into this
  /// axis.
  std::function<void(Case&, Range kept, int64_t extent)> adjust;
};

/// A family's knowledge of its cases: the axes that can be cut, the most rewarding first.
using Shrinker = std::function<std::vector<SharedAxis>(const Case&)>;

/// What shrinking may spend. It is counted in work and never in time, so that runs repeat.
class Budget {
 public:
  /// The work of a trial is this, and one for each scalar of its inputs and results.
  static constexpr int64_t kSmallTrial = 256;

  bool remains() const { return left_ > 0; }
  void grant(int64_t work) { left_ += work; }
  void spend(int64_t work) { left_ -= work; }

 private:
  int64_t left_ = 0;
};

using StillFails = std::function<bool(const Case&)>;

/// Drops launch options, prior gradients and strides, for as long as the case stays valid, keeps
/// its variant and `still_fails`, which spends the budget. With a `shrinker` it also cuts axes and
/// simplifies numbers.
Case shrink_case(Case c, const Shrinker& shrinker, const StillFails& still_fails,
                 const Budget& budget);

}  // namespace adjudge::properties
