// A matrix in shared memory, and views of it.
//
// Every thread of a one-dimensional block calls a tile function, with the same arguments. Unless
// it says otherwise, the function ends with a barrier: its results can then be read, and its
// operands overwritten.
#pragma once

#include "../common/scalars.cuh"

namespace adjudge::kernels::tile {

/// What one vector access, one asynchronous copy and one row of `ldmatrix` move.
inline constexpr int kChunkBytes = 16;
template <class T>
inline constexpr int kChunk = kChunkBytes / sizeof(T);

template <class T>
struct Tile {
  T* data;
  int rows;
  int columns;
  int row_stride;
  int column_stride;

  __device__ T& operator()(int row, int column) const {
    return data[row * row_stride + column * column_stride];
  }
  __device__ Tile view(int row, int column, int height, int width) const {
    return {&(*this)(row, column), height, width, row_stride, column_stride};
  }
  __device__ Tile transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  /// Both axes backward, which makes an upper triangle a lower one.
  __device__ Tile reversed() const {
    return {&(*this)(rows - 1, columns - 1), rows, columns, -row_stride, -column_stride};
  }
  /// Whether each row is contiguous and starts on a chunk.
  __device__ bool has_chunked_rows() const {
    return column_stride == 1 && row_stride % kChunk<T> == 0 &&
           reinterpret_cast<unsigned long long>(data) % kChunkBytes == 0;
  }

  // What an adjoint asks of a gradient, which may be a Tile or a Global.
  __device__ bool exists() const { return data != nullptr; }
  template <class Value>
  __device__ void add(int row, int column, Value value) const {
    (*this)(row, column) = convert<T>(convert<Value>((*this)(row, column)) + value);
  }
};

/// Storage for a tile of a size known at compile time: declare it `__shared__`. Rows lie an odd
/// number of chunks apart, so that any eight in a row start in different banks.
template <class T, int Rows, int Columns>
struct Storage {
  static constexpr int kPitch = ((Columns + kChunk<T> - 1) / kChunk<T> | 1) * kChunk<T>;
  alignas(kChunkBytes) T elements[Rows * kPitch];

  __device__ Tile<T> tile() { return {elements, Rows, Columns, kPitch, 1}; }
};

/// Calls body(row, column) once for each element, neighbours in a row on neighbouring threads.
/// It has no barrier.
template <class Body>
__device__ __forceinline__ void for_each_element(int rows, int columns, Body body) {
  if (columns == 0) return;
  const unsigned width = columns;
  const int row_step = blockDim.x / width;
  const int column_step = blockDim.x % width;
  int column = threadIdx.x % width;
#pragma unroll 1
  for (int row = threadIdx.x / width; row < rows; row += row_step) {
    body(row, column);
    column += column_step;
    if (column >= columns) {
      column -= columns;
      ++row;
    }
  }
}

/// Calls body(index) on one thread for each index from `first` up to `end`. It has no barrier.
template <class Body>
__device__ __forceinline__ void for_each_line(int first, int end, Body body) {
#pragma unroll 1
  for (int index = first + static_cast<int>(threadIdx.x); index < end; index += blockDim.x)
    body(index);
}

/// Whether the byte at `address` belongs to an element of `tile`, a view of some allocated tile.
template <class T>
__device__ inline bool covers(Tile<T> tile, const void* address) {
  if (tile.rows == 0 || tile.columns == 0) return false;
  if (abs(tile.row_stride) < abs(tile.column_stride)) tile = tile.transposed();
  const T& lowest =
      tile(tile.row_stride < 0 ? tile.rows - 1 : 0, tile.column_stride < 0 ? tile.columns - 1 : 0);
  const long long bytes =
      static_cast<const char*>(address) - reinterpret_cast<const char*>(&lowest);
  if (bytes < 0) return false;
  const int offset = static_cast<int>(bytes / sizeof(T));
  const int pitch = max(abs(tile.row_stride), 1);
  const int step = max(abs(tile.column_stride), 1);
  const int rest = offset - min(offset / pitch, tile.rows - 1) * pitch;
  return rest % step == 0 && rest / step < tile.columns;
}

/// Stops the kernel if an element of `out` is also one of `operand`. Disjoint views of one tile
/// pass. It has no barrier.
template <class Out, class T>
__device__ inline void refuse_overlap(const Tile<Out>& out, const Tile<T>& operand) {
  for_each_element(out.rows, out.columns, [&](int row, int column) {
    if (covers(operand, &out(row, column))) __trap();  // The output overlaps an operand.
  });
}

}  // namespace adjudge::kernels::tile
