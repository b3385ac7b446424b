// One warp's patch of a product, by fused multiply-adds on a 4 x 4 block of registers a lane.
#pragma once

#include "tile.cuh"

namespace adjudge::kernels::tile::detail {

/// Lanes form 8 rows of 4, and the elements of a lane lie 8 rows and 4 columns apart. One load then
/// touches at most 8 neighbouring rows or columns, which is free of conflicts in either
/// orientation.
template <class T>
class RegisterPatch {
 public:
  static constexpr int kRows = 32;
  static constexpr int kColumns = 16;

  /// The patch at (row, column) of left * right^T. Both tiles have K along their rows.
  template <bool ConjugateLeft, bool ConjugateRight>
  __device__ __forceinline__ void multiply(const Tile<T>& left, const Tile<T>& right, int row,
                                           int column) {
    const Strips lefts(left, row + lane_row(), 8);
    const Strips rights(right, column + lane_column(), 4);
    int k = 0;
#pragma unroll 1
    for (; k + kChunk<T> <= left.columns; k += kChunk<T>) {
      step<kChunk<T>, ConjugateLeft, ConjugateRight>(lefts, rights, k);
    }
#pragma unroll 1
    for (; kChunk<T> > 1 && k < left.columns; ++k)
      step<1, ConjugateLeft, ConjugateRight>(lefts, rights, k);
  }

  /// Calls visit(row, column, value), counting from the patch's corner.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) visit(lane_row() + 8 * i, lane_column() + 4 * j, sums_[i][j]);
    }
  }

 private:
  __device__ static int lane_row() { return static_cast<int>(threadIdx.x % 32 / 4); }
  __device__ static int lane_column() { return static_cast<int>(threadIdx.x % 4); }

  /// The four rows of an operand that a lane reads. Beyond the edge it reads the last one again.
  struct Strips {
    const T* rows[4];
    int stride;
    bool chunked;

    __device__ Strips(const Tile<T>& tile, int first, int spacing)
        : stride(tile.column_stride), chunked(tile.has_chunked_rows()) {
#pragma unroll
      for (int i = 0; i < 4; ++i) rows[i] = &tile(min(first + spacing * i, tile.rows - 1), 0);
    }

    template <int Depth>
    __device__ __forceinline__ void read(int k, T (&values)[4][Depth]) const {
      if constexpr (Depth > 1) {
        if (chunked) {
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            const uint4 chunk = *reinterpret_cast<const uint4*>(rows[i] + k);
            memcpy(values[i], &chunk, sizeof chunk);
          }
          return;
        }
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int d = 0; d < Depth; ++d) values[i][d] = rows[i][(k + d) * stride];
      }
    }
  };

  template <int Depth, bool ConjugateLeft, bool ConjugateRight>
  __device__ __forceinline__ void step(const Strips& lefts, const Strips& rights, int k) {
    T a[4][Depth];
    T b[4][Depth];
    lefts.read(k, a);
    rights.read(k, b);
#pragma unroll
    for (int d = 0; d < Depth; ++d) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          sums_[i][j] = multiply_add(ConjugateLeft ? conjugate(a[i][d]) : a[i][d],
                                     ConjugateRight ? conjugate(b[j][d]) : b[j][d], sums_[i][j]);
        }
      }
    }
  }

  T sums_[4][4] = {};
};

}  // namespace adjudge::kernels::tile::detail
