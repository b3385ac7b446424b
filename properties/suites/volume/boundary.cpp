// The named, fixed cases of the volume family.
#include <cmath>

#include "core/ops/op.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/volume/generators.hpp"

namespace adjudge::properties::volume {
namespace {

using Numbers = std::vector<double>;
using enum Job;

/// Distinct, positive and not linear in the index, so that no wrong one can pass for the right one.
Tensor uneven(DType dtype, const Shape& shape, int64_t salt = 0) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i)
    tensor.set(i, static_cast<double>(1 + (i * i * 7 + i * 29 + salt) % 31));
  return tensor;
}

/// The voxels from `low` to `high` on every axis, the highest first.
std::vector<Coord> cube(int32_t low, int32_t high) {
  std::vector<Coord> voxels;
  const int32_t side = high - low + 1;
  voxels.reserve(side * side * side);
  for (int32_t i = 0; i < side * side * side; ++i)
    voxels.push_back({high - i % side, high - i / side % side, high - i / side / side});
  return voxels;
}

/// Every point whose coordinates are `centre` plus one of `offsets`.
Numbers lattice(double centre, const Numbers& offsets) {
  Numbers points;
  for (const double x : offsets) {
    for (const double y : offsets) {
      for (const double z : offsets)
        points.insert(points.end(), {centre + x, centre + y, centre + z});
    }
  }
  return points;
}

/// The ops on voxels take the floor of each point.
Case on_voxels(const Options& options, const std::vector<Coord>& voxels, Numbers points) {
  const auto [dtype, channels] = options.type;
  const int64_t count = std::ssize(points) / 3;
  Case c = options.blank_case();
  c.inputs = {{"ijk", tensor_of(voxels)},
              {"values", uneven(dtype, {std::ssize(voxels), channels})},
              {"background", Tensor::of(dtype, {channels}, Numbers(channels, 40))}};
  if (options.samples()) {
    c.inputs["uvw"] = Tensor::of(DType::f32, {count, 3}, points);
    c.seeds = {{"out", uneven(dtype, {count, channels}, 3)}};
    if (options.has_jacobian()) (*c.seeds)["grad"] = uneven(dtype, {count, channels, 3}, 5);
    return c;
  }
  for (double& position : points) position = std::floor(position);
  c.inputs["at"] = Tensor::of(DType::i32, {count, 3}, points);
  if (options.job == store) {
    c.inputs["new_values"] = uneven(dtype, {count, channels}, 11);
    c.inputs["probes"] = c.inputs["at"];
    c.seeds = {{"probed", uneven(dtype, {count, channels}, 3)}};
  }
  return c;
}

/// Around the origin: a leaf, a tile of each size, and the background.
Case with_tiles(const Options& options) {
  Case c = on_voxels(options, cube(0, 1), lattice(0, {-1.75, -0.25, 0.25}));
  c.inputs["tiles"] =
      Tensor::of(DType::i32, {3, 4}, {-8, 0, 0, 8, 0, -128, 0, 128, 0, 0, -4096, 4096});
  c.inputs["tile_values"] = uneven(options.type.dtype, {3, options.type.channels}, 17);
  return c;
}

void add_topologies(Catalogue& catalogue, const Options& options) {
  const auto across = [&](const char* name, int32_t border) {
    catalogue.add_boundary(
        name, on_voxels(options, cube(border - 1, border), lattice(border, {-1.25, -0.75, 0.25})));
  };
  across("leaf-border", 8);
  across("node-border", 128);
  across("negative-border", -128);
  across("far-border", (1 << 20) + 8);
  // Eight upper nodes are large, so scalars stand for the rest.
  if (options.type.channels == 1) across("root-border", 0);
  catalogue.add_boundary("background-blend",
                         on_voxels(options, {{7, 7, 7}}, lattice(7, {-0.75, 0.25, 1.5})));
  catalogue.add_boundary("empty-grid", on_voxels(options, {}, lattice(0, {-0.25, 5000.5})));
  catalogue.add_boundary("no-items", on_voxels(options, cube(1, 2), {}));
  if (options.kind == Kind::value) catalogue.add_boundary("constant-tiles", with_tiles(options));
  catalogue.add_boundary(
      "index-space-ends",
      on_voxels(options, {{INT32_MIN, 1, 1}, {INT32_MAX, 1, 1}, {INT32_MAX - 127, 1, 1}},
                {-0x1p31, 1.25, 1.25, 0x1p31, 1.25, 1.25, 0x1p31 - 128, 1.25, 1.25}));
}

void add_closest(Catalogue& catalogue, const Options& options) {
  Numbers points;
  for (int axis = 0; axis < 3; ++axis) {
    for (const double tie : {-2.5, -1.5, -0.5, 0.5, 1.5, 2.5}) {
      for (const int steps : {0, -1, 1}) {
        Numbers point{1, 1, 1};
        point[axis] = nudge(DType::f32, tie, steps);
        points.insert(points.end(), point.begin(), point.end());
      }
    }
  }
  std::vector<Coord> cross{{1, 1, 1}};
  for (const int32_t i : {-3, -2, -1, 0, 2, 3})
    cross.insert(cross.end(), {{i, 1, 1}, {1, i, 1}, {1, 1, i}});
  catalogue.add_boundary("ties", on_voxels(options, cross, points));
  catalogue.add_boundary("closest-zero-grad",
                         on_voxels(options, cube(1, 3), lattice(2, {-0.75, 0.25})));
}

void add_scatter(Catalogue& catalogue, const Options& options) {
  Numbers points;
  for (int i = 0; i < 300; ++i)
    points.insert(points.end(), {3.25, 3.25, 3 + (i % 2) * 0.25 - 0.125});
  catalogue.add_boundary("one-voxel", on_voxels(options, {{3, 3, 3}}, points));
  for (const std::string wanted : {"uvw", "values", "background"}) {
    Case c = on_voxels(options, cube(7, 8), lattice(8, {-1.75, -0.75, 0.25}));
    c.wants = {wanted};
    catalogue.add_boundary("only-" + wanted, c);
  }
}

/// A field that is linear with a matrix that is not symmetric, and then i*j*k with a seed on
/// `grad`.
void add_derivatives(Catalogue& catalogue) {
  const std::vector<Coord> voxels = cube(1, 2);
  Case linear = on_voxels({sample, {DType::f32, 3}, true}, voxels, {1.25, 1.5, 1.75});
  Case cubic = on_voxels({sample_grad, {DType::f32, 1}, true}, voxels, {1.25, 1.5, 1.75});
  for (int row = 0; row < 8; ++row) {
    const auto [i, j, k] = voxels[row];
    for (int c = 0; c < 3; ++c)
      linear.inputs["values"].set(3 * row + c, i + 2 * j + 3 * k + 3 * c * (i + j + k));
    cubic.inputs["values"].set(row, i * j * k);
  }
  linear.seeds = {{"out", Tensor::of(DType::f32, {1, 3}, {1, 0, 0})}};
  cubic.seeds->erase("out");
  catalogue.add_boundary("jacobian-transpose", linear);
  catalogue.add_boundary("mixed-derivatives", cubic);
}

Case on_points(const Options& options, const Numbers& matrix) {
  Case c = options.blank_case();
  const DType dtype = options.type.dtype;
  c.inputs = {{"points", uneven(dtype, {4, 3})},
              {"matrix", Tensor::of(DType::f64, {3, 3}, matrix)},
              {"translation", Tensor::of(DType::f64, {3}, {10, -20, 30})}};
  c.seeds = {{"out", Tensor::of(dtype, {4, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 2, 3})}};
  return c;
}

const Numbers kShear{1, 2, 0, 0, 1, -1, 0, 0, 1};

void add_transforms(Catalogue& catalogue, const Options& options) {
  const double cosine = std::sqrt(3) / 2;
  catalogue.add_boundary("quarter-turn", on_points(options, {0, -1, 0, 1, 0, 0, 0, 0, 1}));
  catalogue.add_boundary("rotated", on_points(options, {cosine, 0, 0.5, 0, 1, 0, -0.5, 0, cosine}));
  catalogue.add_boundary("sheared", on_points(options, kShear));
  catalogue.add_boundary("anisotropic", on_points(options, {0.001, 0, 0, 0, -0.25, 0, 0, 0, 300}));
}

/// A lazy tensor whose last rows are these.
Tensor at_the_end(const Tensor& rows, int64_t count) {
  Shape shape = rows.shape();
  shape[0] = count;
  Tensor lazy = Tensor::lazy(rows.dtype(), shape);
  for (int64_t i = 0; i < rows.count(); ++i) lazy.set(lazy.count() - rows.count() + i, rows.at(i));
  return lazy;
}

/// Moves a case's items to the end of arrays of more than 2^31 elements, and judges only those.
Case with_far_items(Case c, int64_t count) {
  Tensor& items = c.inputs.at(adjudge::volume::job_of(c.op).items());
  c.launch.windows = {{count - items.extent(0), count}};
  items = at_the_end(items, count);
  if (!c.seeds) return c;
  for (auto& seed : *c.seeds) seed.second = at_the_end(seed.second, count);
  if (adjudge::volume::job_of(c.op).reads_array()) c.wants = {"uvw"};
  return c;
}

void add_far_indices(Catalogue& catalogue) {
  const Numbers points = lattice(8, {-0.75, 0.25});
  constexpr int64_t kItems = (int64_t{1} << 31) / 3 + 1000;
  for (const Options& options :
       {Options{sample_grad, {DType::f32, 1}, true},
        Options{sample_index, {DType::f32, 3}, true, Kind::on_index},
        Options{lookup, {DType::f32, 3}}, Options{lookup_index, {}, false, Kind::on_index}}) {
    catalogue.add_boundary("far-items",
                           with_far_items(on_voxels(options, cube(7, 8), points), kItems));
  }
  for (const Job job : {index_to_world, world_to_index_dir})
    catalogue.add_boundary("far-items",
                           with_far_items(on_points({job, {DType::f32, 3}}, kShear), kItems));

  for (const Kind kind : {Kind::on_index, Kind::index}) {
    constexpr int64_t kFirst = (int64_t{1} << 29) + 1000;
    Case c = on_voxels({sample_index, {DType::f32, 4}, true, kind}, cube(7, 8), points);
    c.params.set("first_index", kFirst);
    c.inputs["values"] = at_the_end(c.input("values"), kFirst + 8);
    catalogue.add_boundary("far-values", c);

    c = on_voxels({lookup_index, {}, false, kind}, cube(7, 8), points);
    c.params.set("first_index", int64_t{INT32_MAX} - (kind == Kind::index ? 8 * 512 : 8));
    c.inputs.erase("values");
    c.inputs.erase("background");
    catalogue.add_boundary("last-index", c);
  }
}

}  // namespace

void add_boundary_cases(Catalogue& catalogue) {
  const ValueType scalar{DType::f32, 1};
  const ValueType vector{DType::f64, 3};
  for (const Options& options :
       {Options{sample, scalar, true}, Options{sample, {DType::i32, 1}},
        Options{sample_grad, vector, true}, Options{sample_index, scalar, false, Kind::index},
        Options{sample_index, scalar, true, Kind::value},
        Options{sample_grad_index, scalar, true, Kind::on_index}, Options{lookup, scalar},
        Options{store, scalar}, Options{lookup_index, scalar, false, Kind::value},
        Options{lookup_index, scalar, false, Kind::on_index}}) {
    add_topologies(catalogue, options);
  }
  for (const Options& options : {Options{sample, scalar}, Options{sample_grad, {DType::f32, 3}},
                                 Options{sample_grad_index, scalar, false, Kind::on_index}}) {
    add_closest(catalogue, options);
  }
  for (const bool linear : {false, true})
    add_scatter(catalogue, {sample_index, scalar, linear, Kind::on_index});
  add_derivatives(catalogue);
  // An inactive voxel of the leaf, and then the rest of its lower node, its upper node and the
  // root.
  catalogue.add_boundary(
      "outside-leaves",
      on_voxels({store, vector}, cube(1, 2), {1, 1, 1, 5, 5, 5, 9, 1, 1, 1, 200, 1, 1, 1, -1}));
  for (const Job job : {index_to_world, index_to_world_dir, world_to_index, world_to_index_dir}) {
    for (const DType dtype : {DType::f32, DType::f64}) add_transforms(catalogue, {job, {dtype, 3}});
  }
  add_far_indices(catalogue);
}

}  // namespace adjudge::properties::volume
