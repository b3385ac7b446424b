// Where one coordinate lands on one axis, and where rounding could put it instead.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>

#include "core/model/profile.hpp"
#include "core/ops/texture/options.hpp"
#include "reference/bounds/double_double.hpp"

namespace adjudge::reference::texture {

using adjudge::texture::Address;
using adjudge::texture::Options;

/// The index that `border` gives outside the texture.
inline constexpr int64_t kBorder = -1;

/// The texel that an address mode gives for an index.
int64_t resolve(Address mode, int64_t index, int64_t size);

struct Cell {
  std::array<int64_t, 2> texels;  ///< Resolved. `closest` has one texel, twice.
  /// The upper texel's weight, at this cell's point nearest the coordinate. It is exact.
  DoubleDouble fraction;
  bool convention = false;  ///< Only another tie-break gets here.
  /// Where both texels are the edge, clamping the coordinate instead of the index gives the same
  /// blend, but reads the edge's inner neighbour with weight 0. Otherwise this is the upper texel.
  int64_t bystander = kBorder;
};

struct AxisReach {
  enum class Kind : uint8_t {
    near,      ///< In one of `cells`.
    anywhere,  ///< The error is a cell or more.
    open,      ///< Not finite, or it may overflow on the way.
  };
  Kind kind = Kind::near;
  /// The cell of the exact position comes first.
  boost::container::static_vector<Cell, 3> cells;
  double error = 0;      ///< How far the computed position may be from the exact one, in texels.
  bool exact = false;    ///< Every allowed evaluation gets the fraction exactly.
  bool outside = false;  ///< Surely beyond a border, so the sample is 0.
};

AxisReach locate(double coordinate, int64_t size, Address mode, const Options& options,
                 const Profile& profile);

}  // namespace adjudge::reference::texture
