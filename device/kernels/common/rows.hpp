// A strided [n,N] array as a kernel argument. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels {

template <class T>
struct Rows {
  T* data;                  ///< Null for a gradient that is not wanted.
  long long row_stride;     ///< In elements.
  long long column_stride;  ///< In elements.
  bool packed;              ///< Each row is contiguous and aligned to its whole size.
};

}  // namespace adjudge::kernels
