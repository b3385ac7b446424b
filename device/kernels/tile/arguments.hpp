// What the tile kernels take. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels::tile {

/// The type of a real element, or of each part of a complex one.
enum class Format : unsigned char { f16, bf16, f32, f64 };

/// A batch of matrices in global memory. Strides count elements, and may be zero or negative.
struct Batch {
  void* data;  ///< Null for an input that is absent, or a gradient that is not wanted.
  long long batch_stride;
  long long row_stride;
  long long column_stride;
  Format format;  ///< Read only by the kernels for mixed types.
};

/// Where a tile lies in a block's dynamic shared memory.
struct Slot {
  int offset;  ///< In bytes.
  int rows;
  int columns;
  int pitch;  ///< Elements from one row to the next.
};

/// out = alpha a b + beta c. Without `c`, beta is 0. `out` may be `c`.
struct Product {
  long long batches;
  Batch a, b, c, alpha, beta;
  Slot a_slot, b_slot, out_slot;
  int slice;  ///< The products accumulate in place over slices of K that are this long.
};

/// The same on contiguous batches that are aligned to 16 bytes. A null alpha or beta is 1.
template <class T, class Scalar>
struct DenseProduct {
  long long batches;
  const T *a, *b, *c;
  const Scalar *alpha, *beta;
  T* out;
};

struct ProductGradients {
  Batch seed, a, b, c, alpha, beta;
};

/// A square matrix, of which one triangle is read, and right-hand sides.
struct System {
  long long batches;
  Batch matrix, b;
  Slot matrix_slot;
  Slot slots[3];  ///< Working tiles, as many as the kernel says.
};

struct SystemGradients {
  Batch seed, matrix, b;
};

/// Of tile.block_cholesky, for the matrices from `first` on.
struct BlockGradients {
  long long first;
  Batch factor_seed;
  SystemGradients of_solution;
  void* scratch;  ///< For each block of the grid, n (3 n + 2 columns) elements.
};

/// Each matrix of `from` and `to` is one column. An adjoint goes from the seed to the gradient.
struct Transform {
  long long batches;
  Batch from, to;
  Slot slots[2];  ///< Each is one row.
  int sign;       ///< Of the forward transform's exponent.
};

enum class Solve : unsigned char { lower, upper, cholesky };

/// Each matrix of `a` is one row.
struct Reduction {
  long long batches;
  Batch a;
  Slot slot;
};

enum class Reduce : unsigned char { sum, min, max };

}  // namespace adjudge::kernels::tile
