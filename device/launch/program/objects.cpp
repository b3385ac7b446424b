#include "device/launch/program/objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/io/text.hpp"
#include "core/ops/program/options.hpp"
#include "core/ops/volume/options.hpp"
#include "device/kernels/program/objects.hpp"
#include "device/launch/mesh/tree.hpp"

namespace adjudge::device::program {
namespace {

using adjudge::program::Object;
namespace shared = kernels::program;

/// Builds one object.
class ObjectBuilder {
 public:
  ObjectBuilder(const Object& object, Staging& staging)
      : object_(object), staging_(staging), case_(staging.the_case()) {
    if (!case_.has_input(object.part("groups"))) return;
    for (const double group : part("groups").scalars()) groups_.push_back(static_cast<int>(group));
  }

  nanovdb::Grid volume;      ///< Once it is built.
  std::map<int, int> roots;  ///< By group, once a tree is built.

  const void* build(const StagedObjects::StageArray& stage) {
    switch (object_.kind) {
      case Object::Kind::mesh:
        return upload(std::vector{build_mesh(stage)});
      case Object::Kind::bvh:
        return upload(std::vector{build_bvh()});
      case Object::Kind::grid:
        return upload(std::vector{build_grid()});
      case Object::Kind::volume:
        break;
    }
    volume =
        blaming(fmt::format("in the inputs '{}.*'", object_.name), [&] { return build_volume(); });
    return upload(volume.buffer);
  }

 private:
  const Tensor& part(std::string_view name) const { return case_.input(object_.part(name)); }

  const void* upload_bytes(std::span<const std::byte> bytes, const std::string& label) const {
    if (bytes.empty()) return nullptr;
    const Address address = staging_.session().allocate(bytes.size(), label);
    staging_.session().write(address, bytes);
    return std::bit_cast<const void*>(address);
  }

  template <class T>
  const T* upload(const std::vector<T>& items) const {
    return static_cast<const T*>(upload_bytes(std::as_bytes(std::span(items)), object_.name));
  }

  /// Without groups, all items are in group 0.
  shared::BvhObject with_roots(kernels::mesh::Bvh bvh) {
    if (groups_.empty() && bvh.nodes != nullptr) roots = {{0, 0}};
    std::vector<shared::GroupRoot> table;
    table.reserve(roots.size());
    for (const auto& [group, node] : roots) table.push_back({group, node});
    return {bvh, upload(table), static_cast<int>(table.size())};
  }

  shared::MeshObject build_mesh(const StagedObjects::StageArray& stage) {
    using language::Scalar, language::Type;
    const Type vector = Type::vector(Scalar::f32, 3);
    shared::MeshObject built{.points = stage(object_.points, vector),
                             .indices = stage(object_.part("indices"), Type::of(Scalar::i32))};
    if (case_.has_input(object_.part("velocities")))
      built.velocities = stage(object_.part("velocities"), vector);
    built.mesh = {.points = reinterpret_cast<float*>(built.points.data),
                  .velocities = reinterpret_cast<float*>(built.velocities.data),
                  .indices = reinterpret_cast<int*>(built.indices.data),
                  .adj_points = reinterpret_cast<float*>(built.points.gradient),
                  .adj_velocities = reinterpret_cast<float*>(built.velocities.gradient)};
    roots = mesh::prepare_queries(
        built.mesh, part("points").scalars(), part("indices").scalars(),
        [&](auto bytes, const std::string& label) { return upload_bytes(bytes, label); }, groups_);
    built.tree = with_roots(built.mesh.bvh);
    return built;
  }

  shared::BvhObject build_bvh() {
    const std::vector<double> lowers = part("lowers").scalars();
    const std::vector<double> uppers = part("uppers").scalars();
    std::vector<mesh::Box> boxes(lowers.size() / 3);
    for (size_t i = 0; i < lowers.size(); ++i) {
      boxes[i / 3].lower.at(i % 3) = static_cast<float>(lowers[i]);
      boxes[i / 3].upper.at(i % 3) = static_cast<float>(uppers[i]);
    }
    const mesh::Tree tree = mesh::build_tree(boxes, groups_);
    roots = tree.group_roots;
    return with_roots({upload(tree.nodes)});
  }

  shared::GridObject build_grid() const {
    const Tensor& points = case_.input(object_.points);
    const FloatFormat format = format_of(points.dtype());
    shared::GridObject grid{.cells_in_unit =
                                format.round(1 / format.round(part("cell_width").at(0)))};
    std::vector<int> cells(points.extent(0));
    int cell_count = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int dim = grid.dims[axis] = static_cast<int>(part("dims").integer_at(axis));
      for (int64_t i = 0; i < points.extent(0); ++i) {
        const double scaled = format.round(points.at(3 * i + axis) * grid.cells_in_unit);
        const int cell =
            std::isnan(scaled)
                ? 0
                : static_cast<int>(std::floor(std::clamp(scaled, -0x1p31, 0x1p31 - 2)));
        cells[i] += cell_count * ((cell % dim + dim) % dim);
      }
      cell_count *= dim;
    }
    std::vector<int> starts(cell_count + 1);
    for (const int cell : cells) ++starts[cell + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int> order(cells.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) {
      return std::pair(cells[i], groups_.empty() ? 0 : static_cast<uint32_t>(groups_[i]));
    });
    std::vector<int> groups(groups_.size());
    for (size_t i = 0; i < groups.size(); ++i) groups[i] = groups_[order[i]];
    grid.points = upload(order);
    grid.groups = upload(groups);
    grid.starts = upload(starts);
    return grid;
  }

  /// From the inputs of a volume case. Without values it numbers its active voxels.
  nanovdb::Grid build_volume() const {
    Case voxels{
        .op = case_.has_input(object_.part("values")) ? "volume.lookup" : "volume.lookup_index",
        .inputs = {{"at", Tensor::zeros(DType::i32, {0, 3})}}};
    const auto take = [&](Case& to, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        if (case_.has_input(object_.part(name))) to.inputs[name] = part(name);
      }
    };
    take(voxels, {"ijk", "values", "background"});
    Case grid = voxels;
    take(grid, {"matrix", "translation"});
    if (grid.has_input("translation"))
      grid.inputs.try_emplace("matrix",
                              Tensor::of(DType::f64, {3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}));
    validate(voxels);
    if (grid.has_input("matrix")) require_shape(grid, "matrix", {3, 3}, "[3,3]");
    if (grid.has_input("translation")) require_shape(grid, "translation", {3}, "[3]");
    return nanovdb::build_grid(adjudge::volume::listed_voxels(voxels),
                               {.transform = adjudge::volume::listed_transform(grid)});
  }

  const Object& object_;
  Staging& staging_;
  const Case& case_;
  std::vector<int> groups_;
};

}  // namespace

StagedObjects::StagedObjects(const adjudge::program::Objects& objects, Staging& staging,
                             const StageArray& stage) {
  for (const Object& object : objects.all) {
    ObjectBuilder builder(object, staging);
    ids_[objects.id_of(object.name)] = std::bit_cast<int64_t>(builder.build(stage));
    if (const std::string values = object.part("values");
        object.kind == Object::Kind::volume &&
        adjudge::program::options_of(staging.the_case()).is_output(values))
      stored_[values] = {address_of(objects.id_of(object.name)),
                         nanovdb::value_offsets(builder.volume)};
    for (const auto& [input, tree] : objects.roots) {
      if (tree != object.name) continue;
      by_input_[input] = {builder.roots.begin(), builder.roots.end()};
      by_input_[input][-1] = -1;
    }
  }
  for (const std::string& input : objects.ids) by_input_[input] = ids_;
}

std::optional<Tensor> StagedObjects::on_device(const std::string& name, const Tensor& input) const {
  const auto numbering = by_input_.find(name);
  if (numbering == by_input_.end()) return std::nullopt;
  Tensor numbers = input.contiguous();
  for (int64_t i = 0; i < numbers.count(); ++i)
    numbers.set_integer(i, numbering->second.at(numbers.integer_at(i)));
  return numbers;
}

void StagedObjects::read_volumes(Staging& staging, Outputs& outputs) const {
  for (const auto& [name, grid] : stored_) {
    const Tensor& before = staging.the_case().input(name);
    Bytes bytes(before.count() * size_of(before.dtype()));
    const size_t width = bytes.size() / std::max<size_t>(grid.offsets.size(), 1);
    for (size_t row = 0; row < grid.offsets.size(); ++row)
      staging.session().read(grid.address + grid.offsets[row],
                             std::span(bytes).subspan(row * width, width));
    outputs.outputs[name] = Tensor::from_bytes(before.dtype(), before.shape(), std::move(bytes));
  }
}

void StagedObjects::restore(Outputs& outputs) const {
  for (auto& [name, tensor] : outputs.outputs) {
    const auto own = by_input_.find(name);
    if (own == by_input_.end() && (tensor.dtype() != DType::i64 || ids_.size() == 1)) continue;
    Numbering back;
    for (const auto& [number, staged] : own != by_input_.end() ? own->second : ids_)
      back[staged] = number;
    for (int64_t i = 0; i < tensor.count(); ++i) {
      if (const auto found = back.find(tensor.integer_at(i)); found != back.end())
        tensor.set_integer(i, found->second);
    }
  }
}

}  // namespace adjudge::device::program
