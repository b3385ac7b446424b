// Changes the inputs of one thread until it takes a given turn. This is the alternating variable
// method on the branch distance, with secant steps, and with special values where those stall.
#pragma once

#include "properties/suites/program/fitting.hpp"

namespace adjudge::properties::program {

/// One thread on some inputs. It may lie outside their launch.
struct Foothold {
  Case launch;
  Shape thread;
};

struct Climbing {
  const Given& given;
  const std::vector<Leaf>& leaves;
  Recipe recipe;  ///< For the elements that an array gains.
  std::vector<double> literals;
  bool may_move_thread = true;
  /// Only the floats of arrays may change, and of those not what another thread has read.
  std::optional<Shape> beside;
};

/// Empty if it finds no way. It takes the interpreter's steps from `budget`.
std::optional<Foothold> climb(const Climbing& how, const reference::program::Turn& turn,
                              Foothold start, int64_t& budget);

}  // namespace adjudge::properties::program
