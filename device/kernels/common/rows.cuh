// Reading, writing and adding to one row of a Rows, as one vector access where the layout allows.
#pragma once

#include "numbers.cuh"
#include "rows.hpp"

namespace adjudge::kernels {

template <int N, class T>
__device__ inline Vector<T, N> load_row(const Rows<const T>& rows, long long row) {
  return load_vector<N>(rows.data + row * rows.row_stride, rows.column_stride, rows.packed);
}

template <int N, class T>
__device__ inline void store_row(const Rows<T>& rows, long long row, const Vector<T, N>& values) {
  T* to = rows.data + row * rows.row_stride;
  if constexpr (kFitsOneWord<T, N>) {
    if (rows.packed) {
      typename Word<sizeof values>::Type word;
      memcpy(&word, &values, sizeof values);
      *reinterpret_cast<decltype(word)*>(to) = word;
      return;
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) to[i * rows.column_stride] = values[i];
}

/// Not atomic: the row must belong to this thread.
template <int N, class T>
__device__ inline void add_to_row(const Rows<T>& rows, long long row, Vector<T, N> values) {
  const T* from = rows.data + row * rows.row_stride;
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] += from[i * rows.column_stride];
  store_row(rows, row, values);
}

/// If `Dense`, restates the layout of contiguous and aligned rows as constants, which fold away.
template <bool Dense, int N, class T>
__device__ inline Rows<T> dense_if(const Rows<T>& rows) {
  return Dense ? Rows<T>{rows.data, N, 1, true} : rows;
}

/// Reads the rows of a grid-stride loop one turn early, so that what depends on a row need not wait
/// for two trips to memory.
template <int N, class T>
class RowsAhead {
 public:
  __device__ RowsAhead(const Rows<const T>& rows, long long count) : rows_(rows), count_(count) {
    read(static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x);
  }

  __device__ Vector<T, N> take(long long row) {
    const Vector<T, N> taken = next_;
    read(row + static_cast<long long>(gridDim.x) * blockDim.x);
    return taken;
  }

 private:
  __device__ void read(long long row) {
    if (row < count_) next_ = load_row<N>(rows_, row);
  }

  Rows<const T> rows_;
  long long count_;
  Vector<T, N> next_;
};

}  // namespace adjudge::kernels
