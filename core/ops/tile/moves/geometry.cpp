// The shapes and the index maps of the moves.
#include <fmt/format.h>

#include <algorithm>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/ops/tile/moves/table.hpp"

namespace adjudge::tile {
namespace {

constexpr int kMaxTileRank = 4;

/// The extents of an input, less the batch axis if it has one, and less those of an element.
Shape extents_of(const Case& c, const std::string& name, bool batched, const Geometry& geometry) {
  const Shape& shape = c.input(name).shape();
  const auto rank = std::ssize(shape) - (batched ? 1 : 0) - std::ssize(geometry.element);
  if (rank < 1 || rank > kMaxTileRank) {
    throw InputError(fmt::format("input '{}' has shape {}, but must have {}1 to 4 axes{}", name,
                                 to_string(shape), batched ? "a batch axis and then " : "",
                                 geometry.element.empty() ? "" : ", and then the components"));
  }
  const auto first = shape.begin() + (batched ? 1 : 0);
  return {first, first + rank};
}

Shape shape_param(const Case& c) {
  const std::string& text = c.params.text("shape");
  Shape shape;
  for (const std::string& word : split(text, ", "))
    shape.push_back(number_from<int>(word).value_or(0));
  if (shape.empty() || shape.size() > kMaxTileRank || std::ranges::min(shape) < 1) {
    throw InputError(fmt::format(
        "param 'shape' is '{}', but must be 1 to 4 positive extents, such as '8,4'", text));
  }
  return shape;
}

int axis_param(const Case& c, int64_t rank) {
  const int64_t axis = c.params.integer("axis");
  if (axis < -rank || axis >= rank)
    throw InputError(fmt::format("param 'axis' is {}, but the tile has {} axes", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// The shape of a view or a conversion of a tile.
Shape view_of(const Case& c, Map map, const Geometry& geometry) {
  const Shape& whole = geometry.whole;
  Shape part = move_of(c.op).has_shape() ? shape_param(c) : whole;
  bool fits = true;
  if (map == Map::broadcast) {
    fits = whole.size() <= part.size() &&
           std::equal(whole.rbegin(), whole.rend(), part.rbegin(),
                      [](int64_t from, int64_t to) { return from == 1 || from == to; });
  } else if (map == Map::reshape) {
    fits = count_of(part) == count_of(whole);
  } else if (map == Map::squeeze && c.params.has("axis")) {
    const int axis = axis_param(c, std::ssize(whole));
    fits = whole[axis] == 1;
    part.erase(part.begin() + axis);
  } else if (map == Map::squeeze) {
    std::erase(part, 1);
  } else if (map != Map::convert) {
    const size_t most = geometry.element.empty() ? 3 : 1;
    fits = map == Map::transpose ? whole.size() == 2 : whole.size() <= most;
    std::ranges::rotate(part, map == Map::from_tile ? part.end() - 1 : part.begin() + 1);
  }
  if (fits && !part.empty()) return part;
  throw InputError(
      fmt::format("{} does not apply to a tile of shape {}{}", c.op, to_string(whole),
                  c.params.has("shape") ? fmt::format(" and the shape {}", to_string(part)) : ""));
}

/// Turns a position in the part into one in the whole, for the maps that need no data.
Shape position_in_view(Map map, const Geometry& geometry, int64_t element) {
  if (map == Map::reshape || map == Map::squeeze) return unravel(element, geometry.whole);
  Shape at = unravel(element, geometry.part);
  if (map == Map::broadcast) {
    at.erase(at.begin(), at.end() - std::ssize(geometry.whole));
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] %= geometry.whole[axis];
  } else if (map != Map::convert) {
    std::ranges::rotate(at, map == Map::from_tile ? at.begin() + 1 : at.end() - 1);
  }
  return at;
}

class IndexMap {
 public:
  IndexMap(const Case& c, const Geometry& geometry)
      : case_(c), move_(move_of(c.op)), geometry_(geometry), rank_(std::ssize(geometry.whole)) {}

  /// The element of the whole, or -1.
  int64_t at(int64_t batch, int64_t element) const {
    if (case_.has_input("mask") &&
        case_.input("mask").integer_at(batch * geometry_.part[0] + element) == 0)
      return -1;
    const Shape position = position_of(batch, element);
    int64_t flat = 0;
    for (int64_t axis = 0; axis < rank_; ++axis) {
      const int64_t extent = geometry_.whole[axis];
      const int64_t index = position[axis] + (move_.wraps() && position[axis] < 0 ? extent : 0);
      if (index < 0 || index >= extent) {
        if (move_.on_array && move_.map != Map::points) return -1;
        throw InputError(fmt::format("block {} of {} reaches {}, beyond the shape {} of 'a'", batch,
                                     case_.op, to_string(position), to_string(geometry_.whole)));
      }
      flat = flat * extent + index;
    }
    return flat;
  }

 private:
  Shape position_of(int64_t batch, int64_t element) const {
    if (move_.map >= Map::broadcast) return position_in_view(move_.map, geometry_, element);
    Shape at = unravel(element, geometry_.part);
    if (move_.map == Map::points) {
      at.resize(rank_);
      for (int64_t axis = 0; axis < rank_; ++axis)
        at[axis] = index((batch * geometry_.part[0] + element) * rank_ + axis);
    } else if (move_.map == Map::indexed) {
      at[geometry_.axis] = index(batch * geometry_.part[geometry_.axis] + at[geometry_.axis]);
    }
    for (int64_t axis = 0; move_.has_offsets() && axis < rank_; ++axis) {
      const int64_t offset = case_.input("offsets").integer_at(batch * rank_ + axis);
      if (offset < 0)
        throw InputError(fmt::format("offsets[{},{}] is {}, below 0", batch, axis, offset));
      at[axis] += offset;
    }
    return at;
  }

  int64_t index(int64_t at) const { return case_.input("indices").integer_at(at); }

  const Case& case_;
  const Move& move_;
  const Geometry& geometry_;
  int64_t rank_;
};

}  // namespace

Shape Geometry::scalars_of(Shape shape) const {
  shape.insert(shape.end(), element.begin(), element.end());
  return shape;
}

Shape Geometry::batch_of(const Shape& shape) const {
  Shape all = scalars_of(shape);
  all.insert(all.begin(), batches);
  return all;
}

Geometry geometry_of(const Case& c) {
  const Move& move = move_of(c.op);
  const Tensor& a = c.input("a");
  Geometry geometry;
  if (move.map != Map::convert && c.params.flag("vectors") && a.rank() > 0)
    geometry.element = {a.shape().back()};
  geometry.whole = extents_of(c, "a", !move.on_array, geometry);
  const int64_t rank = std::ssize(geometry.whole);
  geometry.batches = move.on_array ? -1 : a.extent(0);
  if (move.has_offsets()) {
    require_shape(c, "offsets", {geometry.batches, rank}, "[B,R] for R axes of 'a'");
    geometry.batches = c.input("offsets").extent(0);
  }
  if (move.map == Map::points) {
    require_shape(c, "indices", {geometry.batches, -1, rank}, "[B,P,R] for R axes of 'a'");
    geometry.batches = c.input("indices").extent(0);
    geometry.part = {c.input("indices").extent(1)};
    if (c.has_input("mask"))
      require_shape(c, "mask", {geometry.batches, geometry.part[0]}, "[B,P]");
  } else if (move.map >= Map::broadcast) {
    geometry.part = view_of(c, move.map, geometry);
  } else {
    geometry.part = !move.reads()      ? extents_of(c, "t", true, geometry)
                    : move.has_shape() ? shape_param(c)
                                       : geometry.whole;
    if (std::ssize(geometry.part) != rank) {
      throw InputError(fmt::format("a tile of shape {} does not fit the {} axes of 'a'",
                                   to_string(geometry.part), rank));
    }
  }
  if (move.map == Map::indexed) {
    geometry.axis = axis_param(c, rank);
    int64_t& extent = geometry.part[geometry.axis];
    require_shape(c, "indices", {geometry.batches, move.on_array ? extent : -1},
                  "[B,N] for N slices");
    extent = c.input("indices").extent(1);
  }
  if (!move.reads()) require_shape(c, "t", geometry.batch_of(geometry.part), "[B,...]");
  return geometry;
}

void for_each_pair(const Case& c, const std::function<void(int64_t, int64_t)>& visit) {
  const Geometry geometry = geometry_of(c);
  const IndexMap map(c, geometry);
  const int64_t elements = count_of(geometry.part);
  const int64_t components = count_of(geometry.element);
  const int64_t a_block = move_of(c.op).on_array ? 0 : count_of(geometry.whole);
  for (int64_t batch = 0, scalar = 0; batch < geometry.batches; ++batch) {
    for (int64_t element = 0; element < elements; ++element) {
      const int64_t at = map.at(batch, element);
      for (int64_t i = 0; i < components; ++i)
        visit(scalar++, at < 0 ? -1 : (batch * a_block + at) * components + i);
    }
  }
}

}  // namespace adjudge::tile
