// Warp's geometry builtins under their own names, for CUDA and for a plain C++17 compiler.
//
// A Mesh stands where Warp takes an id. An adjoint adds to its `adj_` arguments, and atomically to
// the mesh's `adj_points` or `adj_velocities`. NVRTC needs --device-as-default-execution-space.
#pragma once

#include "pairs.cuh"
#include "signs.cuh"
