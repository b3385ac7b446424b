// What a kernel of random numbers or noise is launched with. Plain data, shared by host and device.
#pragma once

#include "../common/rows.hpp"

namespace adjudge::kernels::random {

struct Arguments {
  static constexpr int kMost = 6;

  Rows<void> inputs[kMost];
  Rows<void> gradients[kMost];  ///< By the place of their input.
  Rows<void> seed;
  void* out;       ///< Contiguous.
  unsigned* next;  ///< The states afterwards.
  long long count;
  int bins;  ///< Of a table.
  bool adjoint;
};

}  // namespace adjudge::kernels::random
