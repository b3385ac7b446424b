// Kernels over arrays of samples, voxels or points. Any one-dimensional launch shape works.
// They are specialised on the value type and the mode. The Jacobian, the kind of index grid, the
// wanted gradients and strides are uniform arguments.
#pragma once

#include "sample.cuh"
#include "transform.cuh"

namespace adjudge::kernels::volume {

template <class T>
__device__ inline Rows<T> components_of(const Jacobians<T>& jacobians, long long row) {
  return {jacobians.data + row * jacobians.row_stride, jacobians.component_stride,
          jacobians.axis_stride, false};
}

__device__ inline Coord load_voxel(const Rows<const int>& voxels, long long row) {
  const Vector<int, 3> voxel = load_row<3>(voxels, row);
  return {voxel[0], voxel[1], voxel[2]};
}

template <class Field, bool Linear, class T = typename Field::Scalar>
__global__ void forward(const typename Field::Source source, const Samples samples,
                        const Rows<T> out, const Jacobians<T> jacobians) {
  const Field field(source);
  for_each_item(samples.count, [&](long long row) {
    const Sample<Field, Linear> sample(field, {field, load_row<3>(samples.uvw, row)});
    store_row(out, row, sample.value());
    if (jacobians.data == nullptr) return;
    const JacobianOf<Field> jacobian = sample.jacobian();
#pragma unroll
    for (int channel = 0; channel < Field::kChannels; ++channel)
      store_row(components_of(jacobians, row), channel, jacobian[channel]);
  });
}

template <class Field, bool Linear, class T = typename Field::Scalar>
__global__ void adjoint(const typename Field::Source source, const Samples samples,
                        const Gradients<T> gradients) {
  const Field field(source);
  for_each_item_in_step(samples.count, [&](long long row, [[maybe_unused]] unsigned lanes) {
    const Cell<Field, Linear> cell(field, load_row<3>(samples.uvw, row));
    Seeds<Field> seeds{load_row<Field::kChannels>(gradients.seeds, row),
                       gradients.jacobian_seeds.data != nullptr};
#pragma unroll
    for (int channel = 0; seeds.has_jacobian && channel < Field::kChannels; ++channel)
      seeds.jacobian[channel] = load_row<3>(components_of(gradients.jacobian_seeds, row), channel);
    // `closest` has nothing to add to the gradient of uvw.
    if (Linear && gradients.uvw.data != nullptr)
      add_to_row(gradients.uvw, row, Sample<Field, Linear>(field, cell).position_gradient(seeds));
    if constexpr (Field::kIndexed) {
      if (gradients.values.data != nullptr || gradients.background.data != nullptr)
        add_array_gradient(gradients.values, gradients.background, cell, seeds, lanes);
    }
  });
}

template <class T, int C>
__global__ void lookup_values(const Grid grid, const Rows<const int> voxels, long long count,
                              const Rows<T> out) {
  const ValueField<T, C> field(grid);
  for_each_item(
      count, [&](long long row) { store_row(out, row, lookup(field, load_voxel(voxels, row))); });
}

/// A template, so that only a program that names it compiles it.
template <class Index = int>
__global__ void lookup_indices(const Grid grid, const Rows<const int> voxels, long long count,
                               Index* out) {
  const Indices indices(grid);
  for_each_item(count, [&](long long row) { out[row] = indices.index(load_voxel(voxels, row)); });
}

/// The voxels must differ.
template <class T, int C>
__global__ void store_values(const Grid grid, const Rows<const int> voxels, long long count,
                             const Rows<const T> values) {
  const ValueField<T, C> field(grid);
  for_each_item(count, [&](long long row) {
    field.store(load_voxel(voxels, row), load_row<C>(values, row));
  });
}

/// Adds each seed to its voxel's place in `gradients`, which has the grid's size.
template <class T, int C>
__global__ void lookup_adjoint(const Grid grid, const Grid gradients, const Rows<const int> voxels,
                               long long count, const Rows<const T> seeds) {
  const ValueField<T, C> field(grid);
  for_each_item(count, [&](long long row) {
    T* const gradient = field.gradient_in(gradients, load_voxel(voxels, row));
    if (gradient == nullptr) return;
    const Vector<T, C> seed = load_row<C>(seeds, row);
#pragma unroll
    for (int channel = 0; channel < C; ++channel) atomicAdd(gradient + channel, seed[channel]);
  });
}

/// Adds what the later lookups have left there to the gradient of the stored values.
template <class T, int C>
__global__ void store_adjoint(const Grid grid, const Grid gradients, const Rows<const int> voxels,
                              long long count, const Rows<T> by_values) {
  const ValueField<T, C> field(grid);
  for_each_item(count, [&](long long row) {
    if (const T* gradient = field.gradient_in(gradients, load_voxel(voxels, row)))
      add_to_row(by_values, row, load_vector<C>(gradient, 1, true));
  });
}

template <class T, bool Inverse>
__global__ void transform_forward(const Grid grid, const Rows<const T> points, long long count,
                                  const Rows<T> out, bool translate) {
  const Transform<T, Inverse> transform(grid);
  for_each_item(count, [&](long long row) {
    const Vector<T, 3> from = load_row<3>(points, row);
    store_row(out, row, translate ? transform.point(from) : transform.direction(from));
  });
}

template <class T, bool Inverse>
__global__ void transform_adjoint(const Grid grid, const Rows<const T> seeds, long long count,
                                  const Rows<T> gradient) {
  const Transform<T, Inverse> transform(grid);
  for_each_item(count, [&](long long row) {
    add_to_row(gradient, row, transform.gradient(load_row<3>(seeds, row)));
  });
}

}  // namespace adjudge::kernels::volume
