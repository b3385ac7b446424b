// What one thread does to the arrays and their gradients, on every path that rounding can send it,
// and in several orders where that of some items is open.
#pragma once

#include "reference/program/tally.hpp"
#include "reference/program/thread.hpp"

namespace adjudge::reference::program {

/// On one scalar.
struct Effect {
  Scalar scalar;
  Accesses lines;  ///< Those that it makes on every path.
  bool read = false;
  bool may_store = false;
  bool must_store = false;
  std::string_view update;  ///< The builtin of its atomic updates, if it has any.
  bool mixed = false;       ///< It is written in several ways, so no other thread's writes commute.

  Expectation alone;               ///< The scalar afterwards, if no other thread writes it.
  int64_t integer = 0;             ///< The same for an integer, on the first path.
  Sum<DoubleDouble> added;         ///< For updates that add floats.
  std::optional<int64_t> operand;  ///< For updates of an integer, if every path gives the same.

  Sum<DoubleDouble> gradient;
  Sum<DoubleDouble> gradient_by_any_convention;

  syntax::Line overwritten_on_line;
  // As in Cell.
  Race race;
  bool is_contested = false;

  bool writes() const { return may_store || !update.empty(); }
};
using Effects = std::map<Address, Effect>;

/// Throws a Fault if the thread makes a mistake on every path, or Undetermined.
/// With a `lane`, it is that one thread of a block.
Effects effects_of(const Launch& launch, const Shape& coordinates, std::optional<int> lane = {});

/// Those of all threads together, whose addresses point into `c`. They hold only if `found` is not
/// undetermined, or if order decides: the threads have then run in turn. Throws a Fault.
Effects effects_of_launch(const Case& c, const Profile& profile, const Demands& demands,
                          Rehearsal& found);

/// The scalar before the launch.
Expectation initial_value(const Tensor& array, int64_t scalar);
/// The seed of a scalar; 0 if it has none.
double seed_at(const Case& c, const Address& address);

}  // namespace adjudge::reference::program
