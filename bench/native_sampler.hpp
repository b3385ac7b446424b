// The plain sampler as scalar C++, built for the same processor as the emulator.
#pragma once

#include <span>

namespace adjudge::bench {

/// `coords` holds u and v for each of `out`.
void sample_natively(const float* texels, int side, const float* coords, std::span<float> out);

}  // namespace adjudge::bench
