// The pivoted factorisations and the Fourier transforms.
#pragma once

#include <array>
#include <vector>

namespace adjudge {
struct Op;
}

namespace adjudge::tile {

inline constexpr const char* kLu = "tile.lu";
inline constexpr const char* kLdlt = "tile.ldlt";
inline constexpr const char* kFft = "tile.fft";
inline constexpr const char* kIfft = "tile.ifft";

inline constexpr std::array kPivoted{kLu, kLdlt};
inline constexpr std::array kTransforms{kFft, kIfft};

void add_factor_ops(std::vector<Op>& ops);

}  // namespace adjudge::tile
