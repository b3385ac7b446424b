// A specialisation for nvcc, which also shows how to name one.
#define ADJUDGE_CALL curlnoise
#include "entries.cuh"

namespace adjudge::kernels::random {

using Point = Input<1, Vec<float, 3>>;
using Lacunarity = Input<3, float>;
using Gain = Input<4, float>;

template __global__ void apply_curlnoise<
    Vec<float, 3>, false, List<Input<0, unsigned>, Point, Input<2, unsigned>, Lacunarity, Gain>,
    List<Point, Lacunarity, Gain>>(Arguments);

/// The same functions run on the host.
float host_draw(unsigned& state) { return randn(state) * noise(7, 0.5F); }

}  // namespace adjudge::kernels::random
