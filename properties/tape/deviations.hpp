// Where the true gradient is not what Warp holds, by how much, and since which step.
#pragma once

#include <cmath>

#include "properties/tape/flows.hpp"

namespace adjudge::properties::tape {

/// The step at which a deviation came about.
struct Origin {
  enum class Kind : uint8_t {
    wrong_share,  ///< Warp's adjoint ran, and gave something else.
    no_buffer,    ///< An array has no requires_grad.
    no_adjoint,   ///< Warp ran none for the step.
    not_cleared,  ///< The step replaced a value, and its gradient stayed.
    func,
    leftover,  ///< An earlier backward pass left it. It counts as the last step's.
  };
  Kind kind = Kind::wrong_share;
  size_t step = 0;
  Address address = 0;  ///< Of the scalar.

  /// Whether the backward pass comes to it before the other.
  bool precedes(const Origin& other) const { return step > other.step; }
};

struct Deviation {
  double value = 0;  ///< The true gradient, less Warp's.
  double error = 0;  ///< How far from that value rounding may take a right result.
  Origin origin;
  bool has_flowed = false;  ///< It is more than a gradient that was not cleared.
  bool is_read = false;     ///< A step has read the value that it belongs to.

  /// A function need not use the formulas of the reverse pass, so it may round more.
  static constexpr double kOtherFormulas = 8;
  double bound() const {
    return origin.kind == Origin::Kind::func ? kOtherFormulas * error : error;
  }
  bool is_certain() const { return std::abs(value) > bound(); }
  /// Whether it makes wrong a gradient that someone may read, if it lasts to the end.
  bool matters() const {
    return is_certain() && (has_flowed || (is_read && origin.kind != Origin::Kind::leftover));
  }

  void add(double more, double more_error, const Origin& from) {
    // A function is to blame for what it and the steps that it stands for leave between them.
    const bool stands_for =
        from.kind == Origin::Kind::func && origin.kind == Origin::Kind::no_adjoint;
    const bool is_settled = !is_certain() && origin.kind != Origin::Kind::func;
    const bool is_new = std::abs(more) > more_error;
    if (is_new && (is_settled || stands_for || from.precedes(origin) ||
                   (!is_certain() && from.kind == Origin::Kind::wrong_share)))
      origin = from;
    has_flowed = has_flowed || is_new;
    value += more;
    error += more_error;
  }
};
using Deviations = std::map<Address, Deviation>;

}  // namespace adjudge::properties::tape
