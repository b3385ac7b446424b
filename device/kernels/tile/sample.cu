// A few entry points, for nvcc to compile for each architecture.
#include "dense_matmul.cuh"
#include "elementwise.cuh"
#include "factor_entries.cuh"
#include "matmul_entries.cuh"
#include "move_entries.cuh"
#include "order_entries.cuh"
#include "reduce_entries.cuh"
#include "solve_entries.cuh"

namespace adjudge::kernels::tile {

template __global__ void matmul_forward<Half, Half, Half, Precision::full>(Product, Batch);
template __global__ void matmul_forward<float, float, float, Precision::tf32>(Product, Batch);
template __global__ void matmul_backward<BFloat16, BFloat16, BFloat16, Precision::full>(
    Product, ProductGradients);
template __global__ void matmul_forward<Complex<float>, Any, Any, Precision::full>(Product, Batch);
template __global__ void update_array<Half, Map::indexed, Action::add>(Move, Half*, Operand,
                                                                       Operand);
template __global__ void read_tile_backward<float, Map::points>(Move, Staged, Operand, Operand);
template __global__ void map_backward<double, Madd, false>(long long, Extents, Elementwise, Operand,
                                                           Elementwise);
template __global__ void sort_rows<float, int>(long long, Extents, Operand, Operand, Operand,
                                               Operand, int);
template __global__ void dense_matmul<Half, 32, 16, 48>(DenseProduct<Half, float>);
template __global__ void dense_matmul<double, 64, 64, 64>(DenseProduct<double, double>);
template __global__ void pivoted_backward<float, true>(System, SystemGradients);
template __global__ void fft_forward<float>(Transform);
template __global__ void cholesky_forward<double>(System, Batch);
template __global__ void reduce_forward<float, Reduce::min>(Reduction, Batch);

}  // namespace adjudge::kernels::tile
