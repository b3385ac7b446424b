// What generated kernels take. Plain data, shared by host and device.
#pragma once

namespace adjudge::kernels::program {

inline constexpr int kMaxRank = 4;

/// The tasks of a launch, numbered in row-major order.
struct Tasks {
  long long count;
  long long strides[kMaxRank];  ///< The tasks that one step along each axis passes.
  unsigned extents[kMaxRank];   ///< 1 beyond the launch's own axes.
};

/// An array of any type and rank, with its gradient. Strides count bytes. The components of one
/// element are contiguous.
struct Layout {
  char* data;
  char* gradient;  ///< Null if there is none.
  long long strides[kMaxRank];
  long long gradient_strides[kMaxRank];
  int shape[kMaxRank];
};

template <class T, int Rank>
struct Array : Layout {};

}  // namespace adjudge::kernels::program
