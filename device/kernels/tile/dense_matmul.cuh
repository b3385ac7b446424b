// Batched products of contiguous, aligned matrices whose sizes are known at compile time. These are
// bound by memory, where a write costs by the lines that it touches.
#pragma once

#include "../common/warp.cuh"
#include "batch.cuh"
#include "tensor_core.cuh"

namespace adjudge::kernels::tile {
namespace detail {

/// Neighbouring elements that move as one word.
template <class T, int N>
struct alignas(N * sizeof(T)) Run : Vector<T, N> {};

/// A tile with no padding. If `Swizzled`, chunks trade places within their rows so that neither
/// eight in a line nor eight down a column share a bank; in f64, four pairs down a column.
template <class T, int Rows, int Columns, bool Swizzled = true>
class DenseTile {
 public:
  using Chunk = Run<T, kChunk<T>>;
  static constexpr unsigned kAcross = Columns / kChunk<T>;

  __device__ Chunk& at(unsigned row, unsigned chunk) {
    if constexpr (sizeof(T) == 8) return chunks_[row * kAcross + (chunk ^ row % 4 * 2)];
    // Of eight rows, this many would start in each bank.
    constexpr unsigned kSharing = !Swizzled ? 1 : kAcross % 8 == 0 ? 8 : kAcross % 4 == 0 ? 4 : 2;
    return chunks_[row * kAcross + (chunk ^ row % 8 / (8 / kSharing))];
  }

  __device__ T& element(unsigned row, unsigned column) {
    return at(row, column / kChunk<T>)[column % kChunk<T>];
  }

  template <int Threads>
  __device__ __forceinline__ void begin_load(const T* from) {
#pragma unroll
    for (unsigned first = 0; first < Rows * kAcross; first += Threads) {
      const unsigned chunk = first + threadIdx.x;
      if (first + Threads > Rows * kAcross && chunk >= Rows * kAcross) break;
      copy_chunk_async(&at(chunk / kAcross, chunk % kAcross),
                       from + threadIdx.x * kChunk<T> + first * kChunk<T>);
    }
  }

  template <int Threads>
  __device__ __forceinline__ void store(T* to) {
    static_assert(Rows * kAcross % Threads == 0);
#pragma unroll
    for (unsigned first = 0; first < Rows * kAcross; first += Threads) {
      const unsigned chunk = first + threadIdx.x;
      reinterpret_cast<uint4*>(to)[chunk] =
          reinterpret_cast<const uint4&>(at(chunk / kAcross, chunk % kAcross));
    }
  }

 private:
  Chunk chunks_[Rows * kAcross];
};

/// Each warp takes 16 rows. Calls visit(row, column, sums) for pairs of columns.
template <class T, int M, int N, int K, class Visit>
__device__ __forceinline__ void tensor_product(DenseTile<T, M, K>& a, DenseTile<T, K, N>& b,
                                               Visit visit) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned top = threadIdx.x / 32 * 16;
  Fragment left[K / 16];
#pragma unroll
  for (int k = 0; k < K; k += 16)
    left[k / 16] = load_matrices<false>(&a.at(top + lane % 16, k / 8 + lane / 16));
#pragma unroll
  for (int column = 0; column < N; column += 16) {
    float sums[2][4] = {};
#pragma unroll
    for (int k = 0; k < K; k += 16) {
      const Fragment right = load_matrices<true>(&b.at(k + lane % 16, column / 8 + lane / 16));
      mma<T>(sums[0], left[k / 16], right[0], right[1]);
      mma<T>(sums[1], left[k / 16], right[2], right[3]);
    }
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      visit(top + lane / 4 + i % 4 * 4, column + i / 4 * 8 + lane % 4 * 2,
            Vector<float, 2>{sums[i / 4][i % 4], sums[i / 4][i % 4 + 1]});
    }
  }
}

/// The same in f64.
template <int M, int N, int K, class Visit>
__device__ __forceinline__ void tensor_product(DenseTile<double, M, K>& a,
                                               DenseTile<double, K, N>& b, Visit visit) {
  const unsigned line = threadIdx.x % 32 / 4;
  const unsigned depth = threadIdx.x % 4;
  const unsigned row = threadIdx.x / 32 * 16 + line;
  Vector<double, 2> sums[2][N / 8] = {};
#pragma unroll
  for (int k = 0; k < K; k += 4) {
#pragma unroll
    for (int j = 0; j < N / 8; ++j) {
#pragma unroll
      for (int i = 0; i < 2; ++i)
        mma(sums[i][j], a.element(row + 8 * i, k + depth), b.element(k + depth, 8 * j + line));
    }
  }
#pragma unroll
  for (int i = 0; i < 2; ++i) {
#pragma unroll
    for (int j = 0; j < N / 8; ++j) visit(row + 8 * i, 8 * j + 2 * depth, sums[i][j]);
  }
}

/// Each thread takes every eighth row of four columns. Calls visit(row, column, sums) for each
/// chunk. Neighbouring lanes share rows of `a` and the others columns of `b`, so reads broadcast.
template <class T, int M, int N, int K, class Visit>
__device__ __forceinline__ void register_product(DenseTile<T, M, K>& a,
                                                 DenseTile<T, K, N, false>& b, Visit visit) {
  using Chunk = Run<T, kChunk<T>>;
  constexpr int kParts = 4 / kChunk<T>;
  const unsigned top = threadIdx.x / 2 % 8;
  const unsigned left = threadIdx.x / 16 * 2 + threadIdx.x % 2;  // In chunks.
  Vector<T, kChunk<T>> sums[M / 8][kParts] = {};
#pragma unroll 2
  for (unsigned k = 0; k < K; k += kChunk<T>) {
    Chunk lefts[M / 8];
#pragma unroll
    for (int i = 0; i < M / 8; ++i) lefts[i] = a.at(top + 8 * i, k / kChunk<T>);
#pragma unroll
    for (int step = 0; step < kChunk<T> * kParts; ++step) {
      const int depth = step / kParts, part = step % kParts;
      const Chunk right = b.at(k + depth, left + part * N / 4);
#pragma unroll
      for (int i = 0; i < M / 8; ++i) {
#pragma unroll
        for (int j = 0; j < kChunk<T>; ++j)
          sums[i][part][j] = fma(lefts[i][depth], right[j], sums[i][part][j]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < M / 8 * kParts; ++i)
    visit(top + i / kParts * 8, (left + i % kParts * N / 4) * kChunk<T>,
          sums[i / kParts][i % kParts]);
}

}  // namespace detail

template <class T, int M, int N>
inline constexpr int kDenseThreads = 2 * (sizeof(T) == 4 ? N : M);

/// out = alpha a b + beta c, for real T and sizes of 16, 32, 48 or 64. Launch it with
/// kDenseThreads threads, and dynamic shared memory for one matrix of `a` and one of `b`, and in 16
/// bits one of `out`.
template <class T, int M, int N, int K>
__global__ void __launch_bounds__(kDenseThreads<T, M, N>)
    dense_matmul(const DenseProduct<T, Accumulator<T>> product) {
  using Sum = Accumulator<T>;
  constexpr int kThreads = kDenseThreads<T, M, N>;
  constexpr int kRun = sizeof(T) == 4 ? 4 : 2;
  using Results = detail::Run<T, kRun>;
  extern __shared__ __align__(kChunkBytes) unsigned char tile_memory[];
  auto& a = *reinterpret_cast<detail::DenseTile<T, M, K>*>(tile_memory);
  auto& b = *reinterpret_cast<detail::DenseTile<T, K, N, sizeof(T) != 4>*>(tile_memory + sizeof a);
  auto& staged = *reinterpret_cast<detail::DenseTile<T, M, N>*>(tile_memory + sizeof a + sizeof b);
  const Sum alpha = product.alpha == nullptr ? 1 : *product.alpha;
  const Sum beta = product.c == nullptr ? 0 : product.beta == nullptr ? 1 : *product.beta;

  for_each_matrix(product.batches, [&](long long index) {
    a.template begin_load<kThreads>(product.a + index * (M * K));
    b.template begin_load<kThreads>(product.b + index * (K * N));
    finish_loads();
    const auto store = [&](unsigned row, unsigned column, Vector<Sum, kRun> sums) {
      const long long at = index * (M * N) + row * N + column;
#pragma unroll
      for (int j = 0; j < kRun; ++j) sums[j] *= alpha;
      if (beta != 0) {
        const Results old = *reinterpret_cast<const Results*>(product.c + at);
#pragma unroll
        for (int j = 0; j < kRun; ++j) sums[j] = fma(beta, convert<Sum>(old[j]), sums[j]);
      }
      Results results;
#pragma unroll
      for (int j = 0; j < kRun; ++j) results[j] = convert<T>(sums[j]);
      // As one word: NVRTC would store a struct's elements one by one.
      typename Word<sizeof results>::Type word;
      memcpy(&word, &results, sizeof results);
      if constexpr (kIs16Bit<T>) {
        reinterpret_cast<decltype(word)&>(staged.element(row, column)) = word;
      } else {
        __stwb(reinterpret_cast<decltype(word)*>(product.out + at), word);
      }
    };
    if constexpr (sizeof(T) == 4) {
      detail::register_product(a, b, store);
    } else {
      detail::tensor_product(a, b, store);
    }
    __syncthreads();
    if constexpr (kIs16Bit<T>) staged.template store<kThreads>(product.out + index * (M * N));
  });
}

}  // namespace adjudge::kernels::tile
