// A grid's transform between index space and world space, and its adjoint.
#pragma once

#include "../common/numbers.cuh"
#include "pnanovdb.cuh"

namespace adjudge::kernels::volume {

/// From index space to world space, or with `Inverse`, back. The grid holds it in f32 and in f64.
template <class T, bool Inverse>
class Transform {
  using Point = Vector<T, 3>;

 public:
  __device__ explicit Transform(Grid grid) {
    const pnanovdb_buf_t buffer = buffer_of(grid);
    const pnanovdb_map_handle_t map = pnanovdb_grid_get_map(buffer, header());
#pragma unroll
    for (int i = 0; i < 9; ++i) {
      if constexpr (sizeof(T) == sizeof(float)) {
        matrix_[i / 3][i % 3] = Inverse ? pnanovdb_map_get_invmatf(buffer, map, i)
                                        : pnanovdb_map_get_matf(buffer, map, i);
        if (i < 3) translation_[i] = pnanovdb_map_get_vecf(buffer, map, i);
      } else {
        matrix_[i / 3][i % 3] = Inverse ? pnanovdb_map_get_invmatd(buffer, map, i)
                                        : pnanovdb_map_get_matd(buffer, map, i);
        if (i < 3) translation_[i] = pnanovdb_map_get_vecd(buffer, map, i);
      }
    }
  }

  __device__ Point direction(const Point& from) const {
    Point to;
#pragma unroll
    for (int row = 0; row < 3; ++row) to[row] = dot(matrix_[row], from);
    return to;
  }

  __device__ Point point(const Point& from) const {
    if constexpr (Inverse) {
      return direction(
          {from[0] - translation_[0], from[1] - translation_[1], from[2] - translation_[2]});
    } else {
      const Point to = direction(from);
      return {to[0] + translation_[0], to[1] + translation_[1], to[2] + translation_[2]};
    }
  }

  /// The adjoint of both: the transposed matrix times the seed.
  __device__ Point gradient(const Point& seed) const {
    Point result;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
      result[axis] = dot({matrix_[0][axis], matrix_[1][axis], matrix_[2][axis]}, seed);
    return result;
  }

 private:
  __device__ static T dot(const Point& a, const Point& b) {
    return fma(a[2], b[2], fma(a[1], b[1], a[0] * b[0]));
  }

  Point matrix_[3];
  Point translation_;
};

}  // namespace adjudge::kernels::volume
