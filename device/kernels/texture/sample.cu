// A few specialisations for nvcc, which also show how to name them.
#include "entries.cuh"

namespace adjudge::kernels::texture {

using Floats = Image<const float>;
using Halves = Image<const Half>;
using Bytes = Image<const unsigned char>;

template __global__ void adjoint<2, 4, true, Floats, true>(Floats, Samples, Gradients);
template __global__ void forward<2, 1, true>(Floats, Samples, Rows<float>);
template __global__ void forward<1, 4, false>(Bytes, Samples, Rows<float>);
template __global__ void forward_filtered<3, 2>(TextureObject, Samples, Rows<float>);
template __global__ void adjoint<3, 4, true>(Halves, Samples, Gradients);
template __global__ void adjoint<2, 2, true>(TextureObject, Samples, Gradients);

}  // namespace adjudge::kernels::texture
