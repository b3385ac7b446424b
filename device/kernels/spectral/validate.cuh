// Checks an input on the device, so that it need not be copied back.
#pragma once

#include "../common/warp.cuh"
#include "arithmetic.cuh"

namespace adjudge::kernels::spectral {

template <class T>
__device__ inline bool obeys(Rule rule, T value) {
  if (rule == Rule::probability) return value >= 0 && value <= 1;
  return isfinite(value) && (rule == Rule::finite || value >= 0);
}

/// Threads spread over the columns, so pass contiguous values as one row.
template <class T>
__global__ void __launch_bounds__(kLanes) validate(const Rows<const T> values, long long rows,
                                                   long long columns, Rule rule, int* status) {
  int flags = 0;
  for_each_item(columns, [&](long long column) {
#pragma unroll 1
    for (long long row = 0; row < rows; ++row) {
      const T value = __ldg(values.data + row * values.row_stride + column * values.column_stride);
      if (!obeys(rule, value)) flags = kInvalid;
    }
  });
  raise_flags(status, flags);
}

}  // namespace adjudge::kernels::spectral
