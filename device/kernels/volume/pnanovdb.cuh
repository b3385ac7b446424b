// NanoVDB's portable header, set up for device code.
#pragma once

#ifdef __CUDACC_RTC__
// NVRTC has no <stdint.h>. These are the types that it gives on 64-bit Linux.
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
#else
#include <stdint.h>
#endif

// The header's own buffer rounds each offset down to a word. Offsets in a grid are aligned already,
// so this one saves that work, and a wrong offset faults instead of reading a neighbour.
#ifndef NANOVDB_PNANOVDB_H_HAS_BEEN_INCLUDED
#define PNANOVDB_BUF_CUSTOM
#define PNANOVDB_GRID_TYPE_GET(type, name) pnanovdb_grid_type_constants[type].name
using pnanovdb_grid_type_t = uint32_t;

struct pnanovdb_buf_t {
  uint32_t* data;

  template <class T>
  __host__ __device__ T& at(uint64_t offset) const {
    return *reinterpret_cast<T*>(reinterpret_cast<char*>(data) + offset);
  }
};

__host__ __device__ inline uint32_t pnanovdb_buf_read_uint32(pnanovdb_buf_t buffer,
                                                             uint64_t offset) {
  return buffer.at<uint32_t>(offset);
}
__host__ __device__ inline uint64_t pnanovdb_buf_read_uint64(pnanovdb_buf_t buffer,
                                                             uint64_t offset) {
  return buffer.at<uint64_t>(offset);
}
__host__ __device__ inline void pnanovdb_buf_write_uint32(pnanovdb_buf_t buffer, uint64_t offset,
                                                          uint32_t value) {
  buffer.at<uint32_t>(offset) = value;
}
__host__ __device__ inline void pnanovdb_buf_write_uint64(pnanovdb_buf_t buffer, uint64_t offset,
                                                          uint64_t value) {
  buffer.at<uint64_t>(offset) = value;
}
#endif

#define PNANOVDB_C
#include <nanovdb/PNanoVDB.h>

#include "arguments.hpp"

namespace adjudge::kernels::volume {

/// A grid starts at the first byte of its buffer.
__device__ inline pnanovdb_grid_handle_t header() { return {pnanovdb_address_null()}; }
__device__ inline pnanovdb_buf_t buffer_of(Grid grid) { return {grid.words}; }

}  // namespace adjudge::kernels::volume
