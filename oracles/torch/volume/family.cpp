// The volume ops on dense grids. Every derivative comes from autograd: the Jacobian, and through
// it the second derivatives.
#include <ATen/TensorOperators.h>
#include <ATen/ops/_unique.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/linalg_inv.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/model/error.hpp"
#include "core/ops/volume/options.hpp"
#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::volume {
namespace {

using namespace adjudge::volume;

constexpr int64_t kLargestDense = int64_t{1} << 26;

at::Tensor coords_tensor(const std::vector<Coord>& coords) {
  std::vector<int64_t> flat;
  for (const Coord& coord : coords) flat.insert(flat.end(), coord.begin(), coord.end());
  return at::tensor(flat, at::kLong).view({std::ssize(coords), 3});
}

/// A dense grid of row numbers, with -1 where there is none. Planes without a voxel are left out,
/// so that far voxels cost nothing.
class DenseRows {
 public:
  DenseRows(const at::Tensor& voxels, const at::Tensor& rows) {
    Shape shape;
    for (int axis = 0; axis < 3; ++axis) {
      // The last plane lies beyond any voxel, and stays empty.
      const at::Tensor beyond = at::full({1}, INT64_MAX, at::kLong);
      planes_[axis] = std::get<0>(at::_unique(at::cat({voxels.select(1, axis), beyond})));
      shape.push_back(planes_[axis].size(0));
    }
    if (1.0 * shape[0] * shape[1] * shape[2] > kLargestDense)
      throw Unsupported("the dense grid would be too large");
    dense_ =
        at::full({shape[0] * shape[1] * shape[2]}, -1, at::kLong).index_copy(0, flat(voxels), rows);
  }
  explicit DenseRows(const at::Tensor& voxels)
      : DenseRows(voxels, at::arange(voxels.size(0), at::kLong)) {}

  at::Tensor at(const at::Tensor& voxels) const { return dense_.index_select(0, flat(voxels)); }

 private:
  at::Tensor flat(const at::Tensor& voxels) const {
    at::Tensor index = at::zeros({voxels.size(0)}, at::kLong);
    for (int axis = 0; axis < 3; ++axis) {
      const at::Tensor& planes = planes_[axis];
      const at::Tensor position = voxels.select(1, axis).contiguous();
      const at::Tensor plane = at::searchsorted(planes, position);
      index = index * planes.size(0) +
              plane.masked_fill(planes.index_select(0, plane) != position, planes.size(0) - 1);
    }
    return index;
  }

  std::array<at::Tensor, 3> planes_;
  at::Tensor dense_;
};

at::Tensor cubes_of(const at::Tensor& voxels, int64_t edge) { return voxels.div(edge, "floor"); }

/// A case's grid, as rows of one table: the background, the tiles, and then the values.
class Field {
 public:
  Field(const Case& c, Graph& graph) {
    const Options options = options_of(c);
    if (asks_wrong_type(c)) throw Unsupported("LibTorch's grids have no value type to check");
    const auto file = file_grid(c);
    const nanovdb::Voxels listed = file ? nanovdb::Voxels() : listed_voxels(c);
    const nanovdb::Voxels& voxels = file ? file->voxels : listed;
    const bool array = options.reads_array();
    std::vector<at::Tensor> parts{
        (array ? graph.input("background") : to_torch(voxels.background)).unsqueeze(0)};
    for (const int32_t edge : nanovdb::kEdges) {
      std::vector<Coord> origins;
      std::vector<int64_t> rows;
      for (size_t tile = 0; !array && tile < voxels.tiles.size(); ++tile) {
        if (voxels.tiles[tile].edge != edge) continue;
        origins.push_back(voxels.tiles[tile].origin);
        rows.push_back(1 + static_cast<int64_t>(tile));
      }
      if (!rows.empty())
        layers_.emplace_back(
            edge, DenseRows(cubes_of(coords_tensor(origins), edge), at::tensor(rows, at::kLong)));
    }
    if (!layers_.empty()) parts.push_back(to_torch(voxels.tile_values));
    const int64_t first = 1 + (layers_.empty() ? 0 : std::ssize(voxels.tiles)) + first_index(c);
    parts.push_back(array ? graph.input("values") : to_torch(voxels.values));
    table_ = at::cat(parts);
    voxels_ = coords_tensor(voxels.ijk);
    const at::Tensor rows = file && array ? at::tensor(file->indices, at::kLong)
                                          : at::arange(voxels_.size(0), at::kLong);
    layers_.emplace_back(1, DenseRows(voxels_, rows + first));
  }

  /// [n,C]
  at::Tensor at(const at::Tensor& voxels) const {
    at::Tensor rows = at::zeros({voxels.size(0)}, at::kLong);
    for (const auto& [edge, layer] : layers_) rows = rows.maximum(layer.at(cubes_of(voxels, edge)));
    return table_.index_select(0, rows);
  }
  at::Tensor is_in_leaf(const at::Tensor& voxels) const {
    return DenseRows(cubes_of(voxels_, 8)).at(cubes_of(voxels, 8)) >= 0;
  }

 private:
  at::Tensor table_;
  at::Tensor voxels_;
  std::vector<std::pair<int64_t, DenseRows>> layers_;  ///< By the edge of their cubes.
};

Tensors sample(const Case& c, Graph& graph) {
  const Options options = options_of(c);
  const Field field(c, graph);
  at::Tensor uvw = graph.input("uvw");
  if (!uvw.requires_grad()) uvw = uvw.detach().requires_grad_();
  // Far beyond the grid, but within what an integer can hold.
  const at::Tensor near = uvw.detach().nan_to_num(0, 0, 0).clamp(-0x1p40, 0x1p40);
  if (!options.linear) {
    const at::Tensor out = field.at((near.sign() * (near.abs() + 0.5).floor()).to(at::kLong));
    if (!options.has_jacobian()) return {{"out", out}};
    return {{"out", out}, {"grad", at::zeros({out.size(0), out.size(1), 3}, at::kDouble)}};
  }
  const at::Tensor fractions = uvw - uvw.detach().floor();
  std::vector<at::Tensor> weights;
  std::vector<at::Tensor> corners;
  for (int64_t corner = 0; corner < 8; ++corner) {
    const at::Tensor side = at::tensor({corner / 4, corner / 2 % 2, corner % 2}, at::kLong);
    const at::Tensor factors = at::where(side == 1, fractions, 1 - fractions);
    weights.push_back(factors.select(1, 0) * factors.select(1, 1) * factors.select(1, 2));
    corners.push_back(field.at(near.floor().to(at::kLong) + side));
  }
  // One component at a time, so that a NaN in one stays out of the others' derivatives.
  std::vector<at::Tensor> components;
  std::vector<at::Tensor> jacobian;
  for (const at::Tensor& values : at::stack(corners).unbind(2)) {
    components.push_back((at::stack(weights) * values).sum(0));
    if (options.has_jacobian())
      jacobian.push_back(
          ::torch::autograd::grad({components.back().sum()}, {uvw}, {}, true, true)[0]);
  }
  Tensors results{{"out", at::stack(components, 1)}};
  if (options.has_jacobian()) results["grad"] = at::stack(jacobian, 1);
  return results;
}

Tensors look_up(const Case& c, Graph& graph) {
  return {{"out", Field(c, graph).at(graph.input("at"))}};
}

Tensors store(const Case& c, Graph& graph) {
  const Field field(c, graph);
  const DenseRows targets(graph.input("at"));
  const at::Tensor fresh = graph.input("new_values");
  const at::Tensor padded = at::cat({fresh.new_zeros({1, fresh.size(1)}), fresh});
  const auto afterwards = [&](const char* input) {
    const at::Tensor voxels = graph.input(input);
    const at::Tensor rows = targets.at(voxels);
    return at::where((rows >= 0).logical_and(field.is_in_leaf(voxels)).unsqueeze(1),
                     padded.index_select(0, rows + 1), field.at(voxels));
  };
  Tensors results{{"out", afterwards(read_back_input(c))}};
  if (c.has_input("probes")) results["probed"] = afterwards("probes");
  return results;
}

Tensors transform(const Case& c, Graph& graph) {
  const Options options = options_of(c);
  const auto file = file_grid(c);
  const nanovdb::Transform map = file ? file->transform : listed_transform(c);
  const auto numbers = [](const auto& array) {
    return at::tensor(at::ArrayRef<double>(array), at::kDouble);
  };
  const at::Tensor matrix = numbers(map.matrix).view({3, 3});
  const at::Tensor shift = numbers(map.translation) * (options.translates() ? 1 : 0);
  const at::Tensor points = graph.input("points");
  if (!options.inverts()) return {{"out", points.matmul(matrix.t()) + shift}};
  const at::Tensor inverse = file ? numbers(map.inverse).view({3, 3}) : at::linalg_inv(matrix);
  return {{"out", (points - shift).matmul(inverse.t())}};
}

}  // namespace

/// `lookup_index` is left out: a dense grid has no order of leaves.
void add_forwards(Forwards& forwards) {
  for (const std::string_view op : kOpNames) {
    const Options job = job_of(op);
    if (job.samples()) forwards.emplace(op, sample);
    if (job.transforms()) forwards.emplace(op, transform);
    if (job.job == Job::lookup) forwards.emplace(op, look_up);
    if (job.job == Job::store) forwards.emplace(op, store);
  }
}

}  // namespace adjudge::oracles::torch::volume
