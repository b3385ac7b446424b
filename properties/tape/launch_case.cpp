#include "properties/tape/launch_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/nanovdb/grid.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"

namespace adjudge::properties::tape {
namespace {

constexpr std::string_view kGridSuffix = ".nanovdb";

/// A case lists a volume's voxels, where Warp has a buffer. That includes those of its tiles.
void add_volume(Case& c, const std::string& name, const Tensor& buffer) {
  constexpr int64_t kMostTileVoxels = int64_t{1} << 21;
  const nanovdb::Grid grid = nanovdb::parse_grid(buffer.storage());
  const nanovdb::Voxels& voxels = grid.voxels;
  if (voxels.kind != nanovdb::Kind::value)
    throw InputError("one of its volumes is an index grid, which a case cannot hold");
  std::vector<double> ijk;
  for (const nanovdb::Coord& each : voxels.ijk) ijk.insert(ijk.end(), each.begin(), each.end());
  Bytes values = voxels.values.contiguous().storage();
  const int channels = voxels.type().channels;
  for (int64_t tile = 0, listed = 0; tile < std::ssize(voxels.tiles); ++tile) {
    const auto [origin, edge] = voxels.tiles[tile];
    const Shape cube{edge, edge, edge};
    listed += count_of(cube);
    if (listed > kMostTileVoxels)
      throw InputError("the tiles of one of its volumes hold more than 2^21 voxels");
    const Bytes value = voxels.tile_values.take(0, {tile}).storage();
    for (int64_t voxel = 0; voxel < count_of(cube); ++voxel) {
      const Shape within = unravel(voxel, cube);
      for (size_t axis = 0; axis < 3; ++axis)
        ijk.push_back(static_cast<double>(origin[axis] + within[axis]));
      values.insert(values.end(), value.begin(), value.end());
    }
  }
  const int64_t count = std::ssize(ijk) / 3;
  const auto& [matrix, inverse, translation] = grid.transform;
  c.inputs[name + ".ijk"] = Tensor::of(DType::i32, {count, 3}, ijk);
  c.inputs[name + ".values"] =
      Tensor::from_bytes(voxels.type().dtype, {count, channels}, std::move(values));
  c.inputs[name + ".background"] = voxels.background;
  c.inputs[name + ".matrix"] = Tensor::of(DType::f64, {3, 3}, {matrix.begin(), matrix.end()});
  c.inputs[name + ".translation"] =
      Tensor::of(DType::f64, {3}, {translation.begin(), translation.end()});
}

bool stores_voxels(const Params& params) {
  const auto stores = [](const std::string& text) {
    return text.find("wp.volume_store") != std::string::npos;
  };
  return stores(params.text("source")) ||
         (params.has("modules") && std::ranges::any_of(params.words("modules"), stores));
}

/// The first view that is this one under another name, where one of them may be written.
const View& first_alias_of(const View& view, const std::vector<View>& views) {
  const auto is_same = [&](const View& other) {
    return other.address == view.address && other.rank == view.rank && !other.is_constant &&
           other.dtype == view.dtype && other.shape == view.shape && other.strides == view.strides;
  };
  const auto is_written = [&](const View& other) { return other.may_write && is_same(other); };
  const bool matters = view.count() > 0 && std::ranges::any_of(views, is_written);
  return matters ? *std::ranges::find_if(views, is_same) : view;
}

}  // namespace

LaunchCase::LaunchCase(const Recording& recording, const Step& step, const Memory& memory,
                       int64_t block)
    : value{.op = std::string(adjudge::program::kRun),
            .params = recording.kernels[step.kernel].params},
      tasks(count_of(step.dim)) {
  Params& params = value.params;
  for (const auto& [name, setting] : step.params.all()) params.set(name, setting);
  Params::Words dim;
  for (const int64_t extent : step.dim) dim.push_back(std::to_string(extent));
  params.set("dim", dim);
  params.set("built_in", false);
  if (block > 0) params.set("tile_block", block);
  if (block > 0 && !step.tiled) {
    params.set("plain_launch", true);
    tasks = (tasks + block - 1) / block;
  }

  std::set<std::string> aliases;
  std::set<std::string> outputs;
  for (const View& view : step.views) {
    if (view.name.ends_with(kGridSuffix) && view.rank == 0 && !view.is_constant) {
      const std::string name = view.name.substr(0, view.name.size() - kGridSuffix.size());
      add_volume(value, name, memory.gather(view));
      if (stores_voxels(params)) outputs.insert(name + ".values");
      continue;
    }
    value.inputs[view.name] = memory.gather(view);
    if (view.rank == 0) continue;
    const View& first = view.is_constant ? view : first_alias_of(view, step.views);
    if (&first != &view) aliases.insert(fmt::format("{}={}", view.array, first.array));
    if (view.may_write) outputs.insert(first.name);
    if (view.is_constant) continue;
    View& array = arrays.try_emplace(first.name, first).first->second;
    array.may_write = array.may_write || view.may_write;
    array.retains = array.retains || view.retains;
    array.gradient = std::max(array.gradient, view.gradient);
  }
  if (!aliases.empty()) params.set("aliases", Params::Words(aliases.begin(), aliases.end()));
  params.set("outputs", Params::Words(outputs.begin(), outputs.end()));
  params.set("differentiable", Params::Words());
  validate(value);
}

void LaunchCase::differentiate(const std::function<bool(const View&)>& has_gradient) {
  Params::Words names;
  for (const auto& [name, view] : arrays) {
    if (view.is_real() && has_gradient(view)) names.push_back(name);
  }
  value.params.set("differentiable", names);
  value.seeds.emplace();
}

void LaunchCase::keep_strides() {
  for (const auto& [name, view] : arrays) {
    const auto size = static_cast<int64_t>(size_of(view.dtype));
    const auto is_odd = [&](int64_t stride) { return stride % size != 0; };
    if (view.is_dense() || view.count() == 0 || view.array != name ||
        std::ranges::any_of(view.strides, is_odd))
      continue;
    Shape strides = view.strides;
    for (int64_t& stride : strides) stride /= size;
    Tensor& input = value.inputs.at(name);
    input = input.with_layout(strides, (view.address - view.span().begin) / size);
  }
}

}  // namespace adjudge::properties::tape
