// NanoVDB's portable header, set up for device code.
#pragma once

#ifdef __CUDACC_RTC__
// NVRTC has no <stdint.h>. These are the types that it gives on 64-bit Linux.
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
#endif

#define PNANOVDB_C
#include <nanovdb/PNanoVDB.h>

#include "arguments.hpp"

namespace adjudge::kernels::volume {

/// A grid starts at the first byte of its buffer.
__device__ inline pnanovdb_grid_handle_t header() { return {pnanovdb_address_null()}; }
__device__ inline pnanovdb_buf_t buffer_of(Grid grid) { return pnanovdb_make_buf(grid.words, 0); }

}  // namespace adjudge::kernels::volume
