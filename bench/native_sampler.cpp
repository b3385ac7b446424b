#include "bench/native_sampler.hpp"

#include <algorithm>
#include <cmath>

namespace adjudge::bench {
namespace {

using std::floor;
using std::fma;
using std::max;
using std::min;

#define FUNCTION inline
#define GLOBAL
#include "bench/peers/bilinear.h"

}  // namespace

void sample_natively(const float* texels, int side, const float* coords, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = bilinear(texels, side, side, coords[2 * i], coords[2 * i + 1]);
}

}  // namespace adjudge::bench
