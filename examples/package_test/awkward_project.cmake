# Gives an example what real projects have: flags of their own, a core/ folder, a target with a
# common name, and a CUDA file that nvcc compiles against adjudge's kernels.
add_compile_options(-ffast-math)
add_link_options(-ffast-math)
file(WRITE "${PROJECT_SOURCE_DIR}/core/case.hpp" "#error this is the user's core/model/case.hpp\n")
include_directories(BEFORE "${PROJECT_SOURCE_DIR}")

file(WRITE "${PROJECT_BINARY_DIR}/sampler.cu" [[
#include <adjudge/kernels/texture/sample.cuh>
#include <adjudge/kernels/volume/sample.cuh>
using namespace adjudge::kernels;
__global__ void centre(float* out, texture::Image<const float> image, texture::Sampler sampler) {
  *out = texture::sample<1, true>(image, sampler, Vector<float, 2>{0.5F, 0.5F})[0];
}
]])
set(folders "$<TARGET_PROPERTY:adjudge::kernels,INTERFACE_INCLUDE_DIRECTORIES>")
add_custom_target(programs ALL
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++17 --ptx
          "-I$<JOIN:${folders},;-I>" sampler.cu
  COMMAND_EXPAND_LISTS VERBATIM)
