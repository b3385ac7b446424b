// A few specialisations, which the build compiles with nvcc for real architectures.
#include "pixels.cuh"
#include "split_sums.cuh"
#include "validate.cuh"

namespace adjudge::kernels::spectral {

using Narrow = Model<float, 3, false, false, false>;
using WideBins = Model<double, 3, true, false, true>;

template __global__ void forward<Narrow, 64>(Beam<float>, Rows<float>, int*);
template __global__ void pixel_adjoint<Narrow, 64>(Beam<float>, Rows<const float>,
                                                   PixelGradients<float>, int*);
template __global__ void partial_sums<Narrow, float>(Beam<float>, Rows<const float>,
                                                     SharedGradients<float>, Partials, int*);
template __global__ void pixel_adjoint<WideBins, 64>(Beam<double>, Rows<const double>,
                                                     PixelGradients<double>, int*);
template __global__ void partial_sums<WideBins, double>(Beam<double>, Rows<const double>,
                                                        SharedGradients<double>, Partials, int*);
template __global__ void add_partials<double>(Partials, SharedGradients<double>, int*);
template __global__ void validate<float>(Rows<const float>, long long, long long, Rule, int*);

}  // namespace adjudge::kernels::spectral
