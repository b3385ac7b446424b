// What the spectral kernels take. Plain data, shared by host and device.
// Rows are materials or energies, and columns are pixels, so that a warp's reads coalesce.
#pragma once

#include "../common/rows.hpp"

namespace adjudge::kernels::spectral {

/// The flags of `status`. Kernels only ever set them, so clear it first.
inline constexpr int kInvalid = 1;
inline constexpr int kNotFinite = 2;
inline constexpr int kRangeLost = 4;

/// The lanes of one group of a split sum, and the most threads in a block of any kernel here.
inline constexpr int kLanes = 256;

/// The energies that a block of a split sum takes together. They share its reads of the pixels, and
/// each needs registers for all its sums.
inline constexpr int kBlockEnergies = 2;

enum class Rule : unsigned char { finite, nonnegative, probability };

template <class Path>
struct Beam {
  Rows<const Path> paths;          ///< [M,P]
  Rows<const float> coefficients;  ///< [M,K]
  Rows<const float> weights;       ///< [K,P], or [K,1] if shared.
  Rows<const float> response;      ///< The same.
  long long pixels;
};

/// The gradients that have a pixel axis. Those of shared inputs are ignored.
template <class Path>
struct PixelGradients {
  Rows<Path> paths;
  Rows<float> weights;
  Rows<float> response;
};

/// The gradients that are sums over pixels. Those of per-pixel inputs must be null.
template <class T>
struct SharedGradients {
  Rows<T> coefficients;
  Rows<T> weights;
  Rows<T> response;
};

/// The scratch of the split sums. Each group has a row for each material, then one for the
/// weights and one for the response.
struct Partials {
  double* data;  ///< [groups, materials + 2, energies]
  int groups;    ///< At least 1.
  int materials;
  int energies;
};

}  // namespace adjudge::kernels::spectral
