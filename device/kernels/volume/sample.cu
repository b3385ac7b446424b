// A few specialisations for nvcc, which also show how to name them.
#include "entries.cuh"

namespace adjudge::kernels::volume {

using Voxels = Rows<const int>;

template __global__ void forward<ValueField<float, 1>, true>(Grid, Samples, Rows<float>,
                                                             Jacobians<float>);
template __global__ void adjoint<IndexedField<float, 3>, true>(IndexedArray<float>, Samples,
                                                               Gradients<float>);
template __global__ void lookup_indices(Grid, Voxels, long long, int*);
template __global__ void store_values<float, 4>(Grid, Voxels, long long, Rows<const float>);
template __global__ void transform_adjoint<double, true>(Grid, Rows<const double>, long long,
                                                         Rows<double>);

}  // namespace adjudge::kernels::volume
