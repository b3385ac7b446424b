// A few specialisations for nvcc, which also show how to name them.
// clang-format off
#define ADJUDGE_CALLS \
  ADJUDGE_BUILTIN(quat_rotate) ADJUDGE_BUILTIN(neg) ADJUDGE_BUILTIN(normalize) ADJUDGE_BUILTIN(inverse)
// clang-format on
#include "entries.cuh"

namespace adjudge::kernels::math {

using Rotated = List<Slot<0, Quat<float>>, Slot<1, Vec<float, 3>>>;
using Point = List<Slot<0, Vec<float, 3>>>;
using Doubles = List<Slot<0, Vec<double, 3>>>;
using Halves = List<Slot<0, Mat<Float16, 2, 2>>>;

template __global__ void apply<Rotated, Rotated, Point, List<calls::quat_rotate>>(Arguments);
template __global__ void apply<Doubles, Doubles, Doubles, List<calls::neg, calls::normalize>>(
    Arguments);
template __global__ void apply<Halves, Halves, Halves, List<calls::inverse>>(Arguments);

/// The same functions run on the host.
float host_length(Vec<float, 3> v) { return length(v); }

}  // namespace adjudge::kernels::math
