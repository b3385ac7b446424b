#include "properties/suites/volume/generators.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/suites/data.hpp"

namespace adjudge::properties::volume {
namespace {

/// Gives a sample's distance from the anchor, along one axis.
using Placement = std::function<double(Random&, int axis)>;

struct Recipe {
  Coord anchor;  ///< Voxels cluster around the corner between this voxel and those below it.
  int64_t items;
  Style values;
  Style seeds;
  int64_t density = 2;  ///< Of the cluster, in quarters.
  int64_t tiles = 0;
  bool strays = true;  ///< More voxels, all over the cluster's leaves and nodes.
  std::vector<nanovdb::Tile> fixed_tiles;
};

int32_t clamped(double position) {
  return static_cast<int32_t>(
      std::clamp<double>(std::isnan(position) ? 0 : position, INT32_MIN, INT32_MAX));
}

template <class T>
void shuffle(Random& random, std::vector<T>& items) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i)
    std::swap(items[i], items[random.integer(0, i)]);
}

bool covers(const nanovdb::Tile& tile, const Coord& voxel) {
  return std::ranges::equal(
      tile.origin, voxel, [&](int32_t origin, int32_t at) { return (at & -tile.edge) == origin; });
}

/// Tiles next to the anchor. None takes the place of the anchor's own leaf.
std::vector<nanovdb::Tile> make_tiles(Random& random, const Recipe& recipe) {
  std::vector<nanovdb::Tile> tiles = recipe.fixed_tiles;
  for (int64_t attempt = 0; attempt < 6 * recipe.tiles && std::ssize(tiles) < recipe.tiles;
       ++attempt) {
    nanovdb::Tile tile{.edge = random.pick(nanovdb::kEdges)};
    for (int axis = 0; axis < 3; ++axis)
      tile.origin[axis] = clamped(1.0 * recipe.anchor[axis] - random.pick({0, 2})) & -tile.edge;
    const auto overlaps = [&](const nanovdb::Tile& other) {
      return covers(tile, other.origin) || covers(other, tile.origin);
    };
    if (!covers(tile, recipe.anchor) && std::ranges::none_of(tiles, overlaps))
      tiles.push_back(tile);
  }
  return tiles;
}

std::vector<Coord> make_voxels(Random& random, const Recipe& recipe) {
  std::set<Coord> voxels{recipe.anchor};
  for (int i = 0; i < 64; ++i) {
    const Coord voxel{clamped(recipe.anchor[0] - 2.0 + (i & 3)),
                      clamped(recipe.anchor[1] - 2.0 + (i >> 2 & 3)),
                      clamped(recipe.anchor[2] - 2.0 + (i >> 4))};
    if (random.integer(1, 4) <= recipe.density) voxels.insert(voxel);
  }
  const std::vector<Coord> cluster(voxels.begin(), voxels.end());
  // Enough of them, at times, that the counts of active voxels in a leaf need all their bits.
  for (int64_t i = recipe.strays ? random.pick({3, 12, 12, 12, 12, 700}) : 0; i > 0; --i) {
    Coord voxel = i > 12 ? recipe.anchor : random.pick(cluster);
    const int32_t edge = i > 2 ? 8 : random.pick({128, 128, 4096});
    for (int32_t& position : voxel) position ^= static_cast<int32_t>(random.integer(0, edge - 1));
    voxels.insert(voxel);
  }
  return {voxels.begin(), voxels.end()};
}

/// Gives the listed voxels.
std::vector<Coord> add_grid(Case& c, const Options& options, Random& random, const Recipe& recipe) {
  const auto [dtype, channels] = options.type;
  std::vector<Coord> voxels = make_voxels(random, recipe);
  const auto tiles =
      options.kind == Kind::value ? make_tiles(random, recipe) : std::vector<nanovdb::Tile>();
  std::vector<double> tile_rows;
  for (const nanovdb::Tile& tile : tiles) {
    std::erase_if(voxels, [&](const Coord& voxel) { return covers(tile, voxel); });
    tile_rows.insert(tile_rows.end(), tile.origin.begin(), tile.origin.end());
    tile_rows.push_back(tile.edge);
  }
  // In the grid's own order, an array needs no table of rows.
  random.one_in(3) ? void(std::ranges::sort(voxels, nanovdb::is_kept_before))
                   : shuffle(random, voxels);
  const int64_t first = options.kind != Kind::value && random.one_in(4) ? random.integer(1, 5) : 0;
  if (first > 0) c.params.set("first_index", first);
  c.inputs["ijk"] = tensor_of(voxels);
  c.inputs["values"] =
      make_tensor(random, dtype, {first + std::ssize(voxels), channels}, recipe.values);
  c.inputs["background"] = make_tensor(random, dtype, {channels}, recipe.values);
  if (!tiles.empty()) {
    c.inputs["tiles"] = Tensor::of(DType::i32, {std::ssize(tiles), 4}, tile_rows);
    c.inputs["tile_values"] =
        make_tensor(random, dtype, {std::ssize(tiles), channels}, recipe.values);
  }
  return voxels;
}

void add_seeds(Case& c, const Options& options, Random& random, int64_t samples, Style style) {
  const auto [dtype, channels] = options.type;
  c.seeds = {{"out", make_tensor(random, dtype, {samples, channels}, style)}};
  if (!options.has_jacobian()) return;
  (*c.seeds)["grad"] = make_tensor(random, dtype, {samples, channels, 3}, style);
  if (random.one_in(5)) c.seeds->erase(random.pick({"out", "out", "grad"}));
}

/// With `roam`, some items go to any listed voxel instead of the anchor.
Case build(const Options& options, Random& random, const Recipe& recipe, const Placement& place,
           bool roam = false) {
  Case c = options.blank_case();
  const std::vector<Coord> voxels = add_grid(c, options, random, recipe);
  std::vector<double> positions;
  std::vector<Coord> at;
  for (int64_t item = 0; item < recipe.items; ++item) {
    const bool roams = roam && random.one_in(3);
    Coord voxel = roams ? random.pick(voxels) : recipe.anchor;
    for (int axis = 0; axis < 3; ++axis) {
      positions.push_back(voxel[axis] + (roams ? random.real(-0.6, 0.6) : place(random, axis)));
      voxel[axis] = clamped(std::round(positions.back()));
    }
    if (options.job != Job::store || std::ranges::count(at, voxel) == 0) at.push_back(voxel);
  }
  if (options.samples()) {
    c.inputs["uvw"] = Tensor::of(DType::f32, {recipe.items, 3}, positions);
    add_seeds(c, options, random, recipe.items, recipe.seeds);
    return c;
  }
  c.inputs["at"] = tensor_of(at);
  if (options.job == Job::store) {
    c.inputs["new_values"] = make_tensor(random, options.type.dtype,
                                         {std::ssize(at), options.type.channels}, recipe.seeds);
    c.inputs["probes"] = c.inputs["at"];
    // From a copy of the stream, so that the forward cases are those that baselines hold.
    Random apart = random;
    const auto like = [&](const char* input) {
      return make_tensor(apart, options.type.dtype, c.input(input).shape(), recipe.seeds);
    };
    c.seeds = {{"out", like("values")}, {"probed", like("new_values")}};
  }
  return c;
}

/// A multiple of `edge`, but not of the next larger one, or with an edge of 1, inside a leaf.
int32_t border(Random& random, int32_t edge) {
  const auto multiple = static_cast<int32_t>(random.integer(-20, 20));
  if (edge == 1) return 8 * multiple + static_cast<int32_t>(random.integer(2, 6));
  if (edge == 4096) return edge * random.pick({0, 0, multiple});
  return edge * (multiple % 16 == 0 ? multiple + 1 : multiple);
}

/// Each border of the root doubles the upper nodes, of 260 KiB or more each, so those are rare.
Coord draw_anchor(Draw& draw, Random& random) {
  Coord anchor{};
  for (int32_t& position : anchor)
    position = border(random, draw.pick({1, 1, 8, 8, 8, 8, 128, 128, 4096}));
  return anchor;
}

Recipe draw_recipe(Draw& draw, Random& random, Style values, Style seeds) {
  // Either side of a warp, and sometimes past a block.
  const int64_t items = draw.one_in(24) ? 260 : draw.pick({1, 7, 12, 20, 31, 32, 33, 40});
  return {draw_anchor(draw, random), items, values, seeds, draw.pick({4, 3, 2, 1}),
          draw.pick({0, 1, 3})};
}

/// Mostly in the cell on the corner, else in the cluster or just outside it.
double around(Random& random, int /*axis*/) {
  return random.pick(
      {random.real(-1, 0), random.real(-1, 0), random.real(-2, 1), random.real(-3.5, 2.5)});
}

double on_quarters(Random& random, int /*axis*/) {
  return static_cast<double>(random.integer(-10, 6)) / 4;
}

using Square = std::array<double, 9>;

Square product(const Square& a, const Square& b) {
  Square result{};
  for (int i = 0; i < 27; ++i) result[i / 3] += a[i / 9 * 3 + i % 3] * b[i % 3 * 3 + i / 3 % 3];
  return result;
}

/// Scales each axis, then shears, then turns about each axis.
Square compose(const std::function<double()>& scale, const std::function<double()>& shear,
               const std::function<std::pair<double, double>()>& turn) {
  Square matrix = product({1, shear(), shear(), 0, 1, shear(), 0, 0, 1},
                          {scale(), 0, 0, 0, scale(), 0, 0, 0, scale()});
  for (int axis = 0; axis < 3; ++axis) {
    const auto [cosine, sine] = turn();
    const int a = (axis + 1) % 3, b = (axis + 2) % 3;
    Square rotation{};
    rotation[4 * axis] = 1;
    rotation[4 * a] = rotation[4 * b] = cosine;
    rotation[3 * b + a] = sine;
    rotation[3 * a + b] = -sine;
    matrix = product(rotation, matrix);
  }
  return matrix;
}

Case transform_case(const Options& options, Random& random, const Square& matrix, Style translation,
                    int64_t count, Style points, Style seeds) {
  Case c = options.blank_case();
  c.inputs = {{"matrix", Tensor::of(DType::f64, {3, 3}, {matrix.begin(), matrix.end()})},
              {"translation", make_tensor(random, DType::f64, {3}, translation)},
              {"points", make_tensor(random, options.type.dtype, {count, 3}, points)}};
  c.seeds = {{"out", make_tensor(random, options.type.dtype, {count, 3}, seeds)}};
  return c;
}

Square draw_matrix(Draw& draw, Random& random) {
  const double anisotropy = draw.pick({1.0, 4.0, 1000.0});
  const double shear = draw.pick({0.0, 1.0, 3.0});
  const double size = draw.pick({1.0, 0.1, 1e-4, 250.0});
  return compose([&] { return random.sign() * size * std::pow(anisotropy, random.real(0, 1)); },
                 [&] { return shear * random.real(-1, 1); },
                 [&] {
                   const double angle = random.one_in(4) ? 0 : random.real(-3.2, 3.2);
                   return std::pair(std::cos(angle), std::sin(angle));
                 });
}

}  // namespace

Tensor tensor_of(const std::vector<Coord>& voxels) {
  std::vector<double> flat;
  for (const Coord& voxel : voxels) flat.insert(flat.end(), voxel.begin(), voxel.end());
  return Tensor::of(DType::i32, {std::ssize(voxels), 3}, flat);
}

Case typical(const Options& options, Draw& draw, Random& random) {
  const Style values = draw.pick(kOrdinaryStyles);
  const Style seeds = draw.pick(kOrdinaryStyles);
  return build(options, random, draw_recipe(draw, random, values, seeds), around, true);
}

Case dyadic(const Options& options, Draw& draw, Random& random) {
  Recipe recipe = draw_recipe(draw, random, Style::small_integers, Style::small_integers);
  recipe.items = std::min<int64_t>(recipe.items, 12);
  return build(options, random, recipe, on_quarters);
}

Case junction(const Options& options, Draw& draw, Random& random) {
  const int32_t edge = nanovdb::kEdges.at(draw.number() % 3);
  const Recipe recipe{{border(random, edge), border(random, edge), border(random, edge)},
                      32,
                      Style::uniform,
                      Style::uniform,
                      draw.pick({3, 1}),
                      draw.pick({0, 2, 4})};
  return build(options, random, recipe, around, true);
}

Case tour(const Options& options, Draw& /*draw*/, Random& random) {
  const Recipe recipe{{border(random, 8), border(random, 8), border(random, 128)},
                      32,
                      Style::uniform,
                      Style::uniform,
                      3,
                      1};
  return build(options, random, recipe, around, true);
}

Case levels(const Options& options, Draw& draw, Random& random) {
  Recipe recipe{{}, 32, Style::uniform, Style::uniform, 4, 0, false};
  const auto edge_on = [&](int axis) { return nanovdb::kEdges.at((axis + draw.number()) % 3); };
  for (int axis = 0; axis < 3; ++axis) recipe.anchor[axis] = border(random, edge_on(axis));
  for (int below = 0; below < 3; ++below) {
    nanovdb::Tile& tile = recipe.fixed_tiles.emplace_back();
    tile.edge = edge_on(below);
    for (int axis = 0; axis < 3; ++axis)
      tile.origin[axis] = (recipe.anchor[axis] - (axis == below ? 1 : 0)) & -tile.edge;
  }
  return build(options, random, recipe, around);
}

Case far(const Options& options, Draw& draw, Random& random) {
  Recipe recipe{{4, 4, 4}, 24, Style::uniform, Style::uniform, 4};
  const auto moving = static_cast<int>(draw.number() % 3);
  // Floats have fractions below 2^23, and are all integers to 2^24. The ends come up in turn.
  recipe.anchor[moving] = draw.number() % 2 == 0 ? INT32_MIN
                          : draw.number() < 6
                              ? INT32_MAX
                              : draw.pick({1 << 22, -(1 << 23), 1 << 24, INT32_MAX - 127});
  return build(options, random, recipe, [&](Random& stream, int axis) {
    if (axis != moving || stream.one_in(2)) return around(stream, axis);
    // A cast that saturates or wraps would land these in the cluster.
    return stream.sign() * stream.pick({128.0, 256.0, 0x1p32, 0x1p32, 1e10, 3e38});
  });
}

Case scales(const Options& options, Draw& draw, Random& random) {
  const Style values = draw.pick({Style::scaled, Style::scaled, Style::extremes});
  const Style seeds = draw.pick({Style::uniform, Style::scaled, Style::extremes});
  return build(options, random, {draw_anchor(draw, random), 12, values, seeds}, around);
}

Case non_finite(const Options& options, Draw& draw, Random& random) {
  const int64_t where = draw.number() % 3;
  const Recipe recipe{draw_anchor(draw, random), 20,
                      where == 0 ? Style::non_finite : Style::uniform,
                      where == 1 ? Style::non_finite : Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int axis) {
    return where == 2 && stream.one_in(8) ? stream.pick<double>({NAN, INFINITY, -INFINITY})
                                          : around(stream, axis);
  });
}

Case edges(const Options& options, Draw& draw, Random& random) {
  Recipe recipe{draw_anchor(draw, random), 20, Style::uniform, Style::uniform, 3};
  // Just below 0, a fraction rounds up to 1.
  recipe.anchor.at(draw.number() % 3) = 0;
  int64_t placed = 0;
  return build(options, random, recipe, [&](Random& stream, int axis) {
    // The floats next to a half are where adding a half and rounding down goes wrong.
    if (const int64_t item = placed++ / 3; item < 4) {
      return axis == draw.number() % 3 ? nudge(DType::f32, 0.5, -1) * (item % 2 == 0 ? 1 : -1)
                                       : stream.real(-0.4, 0.4);
    }
    if (stream.one_in(3)) return around(stream, axis);
    const double position = recipe.anchor[axis] + static_cast<double>(stream.integer(-3, 2)) / 2;
    return nudge(DType::f32, position, stream.pick({0, 1, -1})) - recipe.anchor[axis];
  });
}

Case spikes(const Options& options, Draw& draw, Random& random) {
  // Small coordinates leave the fractions their bits.
  const Recipe recipe{{1, 1, 1}, 48, Style::positive, Style::positive, 0, 0, false};
  Case c = build(options, random, recipe, [](Random& stream, int) {
    return stream.real(-1, 1) * stream.pick({0.05, 0.25});
  });
  Tensor& background = c.inputs.at("background");
  background = Tensor::zeros(background.dtype(), background.shape());
  if (c.seeds->size() > 1) c.seeds->erase(draw.number() % 2 == 0 ? "out" : "grad");
  Tensor& seeds = c.seeds->begin()->second;
  const int64_t width = seeds.count() / recipe.items;
  for (int64_t i = 0; i < seeds.count(); ++i) {
    if (i % width != i / width % width) seeds.set(i, 0);
  }
  return c;
}

Case crowded(const Options& options, Draw& draw, Random& random) {
  const Recipe recipe{draw_anchor(draw, random), draw.pick({3, 32, 70}), Style::uniform,
                      draw.pick({Style::positive, Style::uniform}), 3};
  // The cells differ along one axis alone, so that lanes must compare all three.
  return build(options, random, recipe, [&](Random& stream, int axis) {
    const double cell = axis == draw.number() % 3 ? stream.pick({-1, -1, 0, 2}) : -1;
    return cell + stream.real(0.05, 0.45);
  });
}

Case no_voxels(const Options& options, Draw& /*draw*/, Random& random) {
  Case c = build(options, random, {{0, 0, 0}, 8, Style::small_integers, Style::small_integers},
                 on_quarters);
  c.params = options.blank_case().params;
  c.inputs["ijk"] = tensor_of({});
  if (options.job == Job::store) c.seeds->erase("out");
  c.inputs["values"] = Tensor::zeros(options.type.dtype, {0, options.type.channels});
  return c;
}

Case wrong_type(const Options& options, Draw& draw, Random& random) {
  Options held = options;
  while (held.type == options.type) held.type = random.pick(nanovdb::kValueTypes);
  Case c =
      build(held, random, {draw_anchor(draw, random), 8, Style::positive, Style::positive}, around);
  if (options.samples()) add_seeds(c, options, random, 8, Style::positive);
  if (options.job == Job::store) {
    c.inputs["new_values"] =
        make_tensor(random, options.type.dtype, {c.input("at").extent(0), options.type.channels},
                    Style::positive);
  } else {
    c.params.set("value_type", options.type.name());
  }
  return c;
}

Case typical_transform(const Options& options, Draw& draw, Random& random) {
  const Square matrix = draw_matrix(draw, random);
  const Style translation = draw.pick({Style::uniform, Style::sparse, Style::nearly_constant});
  const int64_t count = draw.one_in(12) ? 260 : draw.pick({1, 7, 33});
  const Style points = draw.pick(kOrdinaryStyles);
  return transform_case(options, random, matrix, translation, count, points,
                        draw.pick(kOrdinaryStyles));
}

Case dyadic_transform(const Options& options, Draw& /*draw*/, Random& random) {
  const Square matrix =
      compose([&] { return random.pick({1.0, -1.0, 0.5, 2.0}); },
              [&] { return random.pick({0.0, 1.0, -2.0, 0.5}); },
              [&] { return random.pick<std::pair<double, double>>({{1, 0}, {0, 1}, {0, -1}}); });
  return transform_case(options, random, matrix, Style::small_integers, 8, Style::small_integers,
                        Style::small_integers);
}

Case extreme_transform(const Options& options, Draw& draw, Random& random) {
  const Style style =
      std::array{Style::scaled, Style::extremes, Style::non_finite}.at(draw.number() % 3);
  return transform_case(options, random, draw_matrix(draw, random), Style::sparse, 12, style,
                        style);
}

}  // namespace adjudge::properties::volume
