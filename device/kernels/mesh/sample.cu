// A few specialisations for nvcc, which also show how to name them.
#include "entries.cuh"

namespace adjudge::kernels::mesh {

template __global__ void apply<ops::query_point_sign_winding_number>(
    const __grid_constant__ Arguments);
template __global__ void apply<ops::adj_query_ray>(const __grid_constant__ Arguments);

}  // namespace adjudge::kernels::mesh
