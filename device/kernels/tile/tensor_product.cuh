// One warp's 16 x 16 patch of a product on tensor cores: f16, bf16, or f32 rounded to TF32.
#pragma once

#include "tensor_core.cuh"
#include "tile.cuh"

namespace adjudge::kernels::tile::detail {

template <class T>
class TensorPatch {
 public:
  static constexpr int kRows = 16;
  static constexpr int kColumns = 16;

  /// The patch at (row, column) of left * right^T. Both tiles have K along their rows.
  template <bool /*ConjugateLeft*/, bool /*ConjugateRight*/>
  __device__ __forceinline__ void multiply(const Tile<T>& left, const Tile<T>& right, int row,
                                           int column) {
#pragma unroll 1
    for (int k = 0; k < left.columns; k += kDepth) {
      const Fragment a = fragment_of(left.view(row, k, left.rows - row, left.columns - k));
      const Fragment b = fragment_of(right.view(column, k, right.rows - column, left.columns - k));
      mma<T>(sums_[0], a, b[0], b[2]);
      mma<T>(sums_[1], a, b[1], b[3]);
    }
  }

  /// Calls visit(row, column, value), counting from the patch's corner.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        visit(group() + 8 * (i / 2), 8 * half + 2 * member() + i % 2, sums_[half][i]);
      }
    }
  }

 private:
  static constexpr int kDepth = 2 * kChunk<T>;

  __device__ static int lane() { return static_cast<int>(threadIdx.x % 32); }
  __device__ static int group() { return lane() / 4; }
  __device__ static int member() { return lane() % 4; }

  __device__ static T element_or_zero(const Tile<T>& tile, int row, int k) {
    return row < tile.rows && k < tile.columns ? tile(row, k) : T{};
  }

  /// Of the corner of `tile`, filled up with zeros.
  __device__ __forceinline__ static Fragment fragment_of(const Tile<T>& tile) {
    if constexpr (kIs16Bit<T>) {
      if (tile.rows >= 16 && tile.columns >= kDepth) {
        // Each lane names one row of one of the four 8 x 8 matrices.
        const int line = lane() % 8;
        const int row = lane() & 8;
        const int k = lane() / 16 * 8;
        if (tile.has_chunked_rows()) return load_matrices<false>(&tile(row + line, k));
        if (tile.transposed().has_chunked_rows()) return load_matrices<true>(&tile(row, k + line));
      }
      return gather_pairs(tile);
    } else {
      return gather_tf32(tile);
    }
  }

  /// For edges and for views that `ldmatrix` cannot read.
  __device__ static Fragment gather_pairs(const Tile<T>& tile) {
    Fragment f;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = group() + 8 * (i % 2);
      const int k = 2 * member() + 8 * (i / 2);
      f[i] = element_or_zero(tile, row, k).bits |
             static_cast<unsigned>(element_or_zero(tile, row, k + 1).bits) << 16;
    }
    return f;
  }

  /// Any order of K will do if both operands share it. A lane takes two neighbours, where `mma`
  /// speaks of k and k + 4, since every other line of a transposed tile starts 8 banks further on.
  /// Along a contiguous K, half of the lanes read their two in the other order to spread the banks.
  __device__ static Fragment gather_tf32(const Tile<T>& tile) {
    const int swap = tile.column_stride == 1 ? member() / 2 : 0;
    Fragment f;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const unsigned first = to_tf32(element_or_zero(tile, group() + 8 * i, 2 * member() + swap));
      const unsigned second =
          to_tf32(element_or_zero(tile, group() + 8 * i, 2 * member() + 1 - swap));
      f[i] = swap == 1 ? second : first;
      f[i + 2] = swap == 1 ? first : second;
    }
    return f;
  }

  __device__ static unsigned to_tf32(float value) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
  }

  float sums_[2][4] = {};
};

}  // namespace adjudge::kernels::tile::detail
