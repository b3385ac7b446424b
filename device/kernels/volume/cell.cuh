// The voxels that one sample reads. Bit k of a corner's number is its side on axis k.
#pragma once

#include "field.cuh"

namespace adjudge::kernels::volume {

/// `closest` is a cell of one corner, of weight 1.
template <class Field, bool Linear>
class Cell {
  using T = typename Field::Scalar;

 public:
  static constexpr int kCorners = Linear ? 8 : 1;
  using Values = ValueOf<Field>[kCorners];

  typename Field::Slot slots[kCorners];

  __device__ Cell(const Field& field, const Vector<float, 3>& uvw) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      lowest_[axis] = Linear ? floorf(uvw[axis]) : roundf(uvw[axis]);
      if constexpr (Linear) fractions_[axis] = T(uvw[axis]) - T(lowest_[axis]);
    }
    typename Field::Block blocks[kCorners];
#pragma unroll
    for (auto& block : blocks) block = field.outside();
    if (field.readable() && in_index_space()) find_blocks(field, blocks);
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner)
      slots[corner] = field.slot(blocks[corner], voxel(corner));
  }

  __device__ void read(const Field& field, Values& values) const {
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner)
      values[corner] = field.readable() ? field.read(slots[corner]) : ValueOf<Field>{};
  }

  /// One channel's blend, differentiated once along each axis in the bit set `axes`.
  __device__ T blend(const Values& values, int channel, int axes = 0) const {
    T folded[kCorners];
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner) folded[corner] = values[corner][channel];
    if constexpr (Linear) {
#pragma unroll
      for (int axis = 2; axis >= 0; --axis) {
#pragma unroll
        for (int corner = 0; corner < 1 << axis; ++corner) {
          const T rise = folded[corner | 1 << axis] - folded[corner];
          folded[corner] =
              (axes >> axis & 1) != 0 ? rise : fma(fractions_[axis], rise, folded[corner]);
        }
      }
    }
    return folded[0];
  }

  /// A corner's weight, differentiated in the same way.
  __device__ T weight(int corner, int axes = 0) const {
    T product = 1;
    if constexpr (Linear) {
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) {
        const bool upper = (corner >> axis & 1) != 0;
        if ((axes >> axis & 1) != 0) {
          product = upper ? product : -product;
        } else {
          product *= upper ? fractions_[axis] : 1 - fractions_[axis];
        }
      }
    }
    return product;
  }

  /// Those of `lanes` that are in this cell. All of them must call it together.
  __device__ unsigned peers(unsigned lanes) const {
    return __match_any_sync(lanes, lowest_[0]) & __match_any_sync(lanes, lowest_[1]) &
           __match_any_sync(lanes, lowest_[2]);
  }

 private:
  /// Beyond it there is only background. The last float below 2^31 leaves room for the upper
  /// corner.
  __device__ bool in_index_space() const {
    return fminf(fminf(lowest_[0], lowest_[1]), lowest_[2]) >= -0x1p31F &&
           fmaxf(fmaxf(lowest_[0], lowest_[1]), lowest_[2]) < 0x1p31F;
  }

  __device__ Coord voxel(int corner) const {
    // Unsigned, because a conversion from beyond the index space saturates.
    const auto along = [&](int axis) {
      return static_cast<int>(__float2int_rz(lowest_[axis]) + (corner >> axis & 1U));
    };
    return {along(0), along(1), along(2)};
  }

  /// Walks the tree once for each block that the cell touches: once in all for two cells in three.
  __device__ void find_blocks(const Field& field, typename Field::Block (&blocks)[kCorners]) const {
    const Coord low = voxel(0);
    const int crossings =
        Linear ? ((low.x & 7) == 7) | ((low.y & 7) == 7) << 1 | ((low.z & 7) == 7) << 2 : 0;
    const bool spans_regions =
        Linear && (((low.x & 127) == 127) | ((low.y & 127) == 127) | ((low.z & 127) == 127));
    Cube region;
    int side = 0;
#pragma unroll 1
    do {
      if (side == 0 || spans_regions) region = field.region(voxel(side));
      const typename Field::Block block = field.find(region, voxel(side));
#pragma unroll
      for (int corner = 0; corner < kCorners; ++corner) {
        if ((corner & crossings) == side) blocks[corner] = block;
      }
      side = (side - crossings) & crossings;  // The next subset of the crossings.
    } while (side != 0);
  }

  float lowest_[3];
  T fractions_[3];
};

}  // namespace adjudge::kernels::volume
