// What a math kernel is launched with. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels::math {

/// An array of scalars, vectors or matrices. Strides count scalars.
struct Operand {
  void* data;  ///< Null for a gradient that is not wanted.
  long long stride;
  long long row_stride;
  long long column_stride;
};

struct Arguments {
  static constexpr int kMost = 4;

  Operand inputs[kMost];
  Operand gradients[kMost];  ///< By the place of their input.
  Operand seeds[kMost];
  void* outputs[kMost];  ///< Contiguous.
  long long count;
  int builtin;  ///< Its place in the kernel's list.
  bool adjoint;
};

}  // namespace adjudge::kernels::math
