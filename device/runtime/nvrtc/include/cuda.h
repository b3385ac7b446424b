// What kernels use of <cuda.h>. The toolkit's own declares host functions, which NVRTC refuses.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)

using CUdeviceptr = unsigned long long;
using CUsurfObject = unsigned long long;
using CUtexObject = unsigned long long;
