// Sampling a field, and its adjoint, as device functions that any kernel can call.
// Weights have the precision of the values.
#pragma once

#include "../common/warp.cuh"
#include "cell.cuh"

namespace adjudge::kernels::volume {

/// By component, then axis.
template <class Field>
using JacobianOf = Vector<Vector<typename Field::Scalar, 3>, Field::kChannels>;

/// The gradients of a sample's results.
template <class Field>
struct Seeds {
  ValueOf<Field> value;
  bool has_jacobian;
  JacobianOf<Field> jacobian;
};

/// A cell and its values.
template <class Field, bool Linear>
class Sample {
  using T = typename Field::Scalar;
  static constexpr int kChannels = Field::kChannels;

 public:
  __device__ Sample(const Field& field, const Cell<Field, Linear>& cell) : cell_(cell) {
    cell.read(field, corners_);
  }

  __device__ ValueOf<Field> value() const {
    ValueOf<Field> value;
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel)
      value[channel] = cell_.blend(corners_, channel);
    return value;
  }

  /// `closest` is flat, so its Jacobian is 0.
  __device__ JacobianOf<Field> jacobian() const {
    JacobianOf<Field> jacobian{};
#pragma unroll
    for (int i = 0; Linear && i < 3 * kChannels; ++i)
      jacobian[i / 3][i % 3] = cell_.blend(corners_, i / 3, 1 << i % 3);
    return jacobian;
  }

  /// The transposed Jacobian times the value's seed, plus the second derivatives times the
  /// Jacobian's. A blend is linear along each axis, so only the mixed ones are not 0.
  __device__ Vector<float, 3> position_gradient(const Seeds<Field>& seeds) const {
    const JacobianOf<Field> slopes = jacobian();
    T sums[3] = {};
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel) {
#pragma unroll
      for (int axis = 0; axis < 3; ++axis)
        sums[axis] = fma(slopes[channel][axis], seeds.value[channel], sums[axis]);
    }
    if (Linear && seeds.has_jacobian) {
#pragma unroll
      for (int i = 0; i < 9 * kChannels; ++i) {
        const int channel = i / 9, axis = i / 3 % 3, other = i % 3;
        if (other == axis) continue;
        const T mixed = cell_.blend(corners_, channel, 1 << axis | 1 << other);
        sums[axis] = fma(mixed, seeds.jacobian[channel][other], sums[axis]);
      }
    }
    return {static_cast<float>(sums[0]), static_cast<float>(sums[1]), static_cast<float>(sums[2])};
  }

 private:
  Cell<Field, Linear> cell_;
  typename Cell<Field, Linear>::Values corners_;
};

template <bool Linear, class Field>
__device__ inline ValueOf<Field> sample(const Field& field, const Vector<float, 3>& uvw) {
  return Sample<Field, Linear>(field, {field, uvw}).value();
}

template <int C, class T>
__device__ inline void add_atomically(const Rows<T>& rows, long long row, const T* values) {
#pragma unroll
  for (int channel = 0; channel < C; ++channel)
    atomicAdd(rows.data + row * rows.row_stride + channel * rows.column_stride, values[channel]);
}

/// Adds a sample's seeds to the gradients of an indexed array and its background, either of which
/// may be absent. All of `lanes` must call it together.
template <class T, int C, bool Linear>
__device__ inline void add_array_gradient(const Rows<T>& values, const Rows<T>& background,
                                          const Cell<IndexedField<T, C>, Linear>& cell,
                                          const Seeds<IndexedField<T, C>>& seeds, unsigned lanes) {
  constexpr int kCorners = Linear ? 8 : 1;
  T shares[kCorners * C];
#pragma unroll
  for (int i = 0; i < kCorners * C; ++i) shares[i] = cell.weight(i / C) * seeds.value[i % C];
  if (Linear && seeds.has_jacobian) {
#pragma unroll
    for (int i = 0; i < kCorners * C; ++i) {
#pragma unroll
      for (int axis = 0; axis < 3; ++axis)
        shares[i] = fma(cell.weight(i / C, 1 << axis), seeds.jacobian[i % C][axis], shares[i]);
    }
  }

  T rest[C] = {};
  bool has_rest = false;
  if (gather_if_crowded(lanes, cell.peers(lanes), shares)) {
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner) {
      if (cell.slots[corner] == Indices::kNone) {
        has_rest = true;
#pragma unroll
        for (int channel = 0; channel < C; ++channel) rest[channel] += shares[corner * C + channel];
      } else if (values.data != nullptr) {
        add_atomically<C>(values, cell.slots[corner], &shares[corner * C]);
      }
    }
  }
  if (background.data == nullptr) return;
  // Every warp adds to this one row, so each does so once.
  const unsigned adding = __ballot_sync(lanes, has_rest);
  if (has_rest && gather_among_peers(adding, adding, rest)) add_atomically<C>(background, 0, rest);
}

}  // namespace adjudge::kernels::volume
