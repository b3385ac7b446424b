// Records what is done with Numbers, and turns that into values and gradients with their bounds.
#pragma once

#include <memory>
#include <vector>

#include "core/model/profile.hpp"
#include "reference/bounds/number.hpp"
#include "reference/bounds/rounding.hpp"
#include "reference/expected.hpp"

namespace adjudge::reference::traced {

/// Which slopes a reverse pass takes exactly on a kink or tie.
enum class Ties : uint8_t {
  stated,
  any,  ///< Every subgradient lies within the bounds.
};

/// It is this thread's current tape until it is destroyed. Tapes may nest.
class Tape {
 public:
  /// A branch is uncertain where rounding could flip its comparison. `flips` lists those, counted
  /// from 0, at which to go the other way.
  explicit Tape(const Profile& profile = {}, std::vector<int> flips = {},
                Author author = Author::adjudge);
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// A number that has a gradient. `value` must be one of `dtype`. An 8-bit float becomes an f32.
  Number input(double value, DType dtype);
  /// From now on, comparisons of the same values with the same errors count as one, and go the same
  /// way. They come from threads that compute the same, and such threads do not part ways.
  void repeat_branches();
  /// How many comparisons so far could have gone either way.
  int uncertain_branches() const;
  /// The flips of the paths that leave this one after its own last flip. Running those in turn, and
  /// theirs, takes every path once. It gives at most `limit`.
  std::vector<std::vector<int>> later_paths(size_t limit) const;
  /// How many Numbers it holds.
  size_t size() const;

  /// What may be stored for `x`, in its own type or in the given one.
  Expectation expect(Number x) const { return expect(x, x.dtype()); }
  Expectation expect(Number x, DType stored) const;

  /// Adds to the seed of `x`.
  void seed(Number x, double gradient);
  /// The same, for a seed that is known only to within `error`.
  void seed(Number x, double gradient, double error);
  /// Runs the reverse pass from the seeds. It may be run again.
  void backward(Ties ties = Ties::stated);
  /// Whether that pass went through a kink or tie, so that `Ties::any` allows more.
  bool met_tie() const;
  /// What may be added to the gradient buffer of `x`.
  Expectation gradient(Number x) const { return gradient(x, x.dtype()); }
  Expectation gradient(Number x, DType stored) const;

 private:
  std::unique_ptr<struct Recording> recording_;
  Recording* outer_;
};

}  // namespace adjudge::reference::traced
