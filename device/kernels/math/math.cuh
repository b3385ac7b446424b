// Every math builtin, under Warp's names, for the device and the host.
//
//   out = NAME(args...)               adj_NAME(args..., adj_args&..., seed)
//   NAME(args..., results&...)        adj_NAME(args..., adj_args&..., seeds...)
//
// An adjoint adds to `adj_args`, which may alias each other. An integer argument has none.
// NVRTC needs --device-as-default-execution-space, or it takes generic lambdas for host code.
#pragma once

#include "euler.cuh"
#include "factors.cuh"
#include "functions.cuh"
#include "spatial.cuh"
