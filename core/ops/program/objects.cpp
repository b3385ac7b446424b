#include "core/ops/program/objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"

namespace adjudge::program {
namespace {

constexpr std::array<std::string_view, 4> kObjectKinds{"mesh", "bvh", "grid", "volume"};
/// By Object::Kind, each between spaces.
constexpr std::array<std::string_view, 3> kObjectParts{" points indices velocities groups ",
                                                       " lowers uppers groups ",
                                                       " points cell_width dims groups "};
/// Tables of cells are dense, in Warp as here.
constexpr double kMostCells = 0x1p28;

Object parse_object(const std::string& word) {
  const size_t equals = word.find('=');
  const std::vector<std::string> words = adjudge::split(word.substr(equals + 1), ",");
  const auto* kind = std::ranges::find(kObjectKinds, words.empty() ? "" : words[0]);
  if (equals == 0 || equals == std::string::npos || kind == kObjectKinds.end() ||
      words.size() > (*kind == "grid" ? 2U : 1U)) {
    throw InputError(
        fmt::format("'objects' has '{}'; expected NAME=mesh, NAME=bvh, NAME=volume, NAME=grid or "
                    "NAME=grid,INPUT",
                    word));
  }
  Object object{word.substr(0, equals), static_cast<Object::Kind>(kind - kObjectKinds.begin())};
  object.points = words.size() == 2 ? words[1] : object.part("points");
  return object;
}

/// Gives its rows.
int64_t require_vectors(const Case& c, const std::string& name, int64_t rows = -1) {
  require_dtype(c, name, {DType::f32});
  require_shape(c, name, {rows, 3}, rows < 0 ? "[n,3]" : fmt::format("[{},3]", rows));
  return c.input(name).extent(0);
}

/// Gives its faces.
int64_t check_mesh(const Case& c, const Object& mesh) {
  const int64_t points = require_vectors(c, mesh.points);
  if (c.has_input(mesh.part("velocities"))) require_vectors(c, mesh.part("velocities"), points);
  const std::string name = mesh.part("indices");
  for (const std::string& part : {mesh.points, mesh.part("velocities"), name}) {
    if (c.has_input(part) && !c.input(part).is_contiguous())
      throw InputError(fmt::format("'{}' must be contiguous", part));
  }
  require_dtype(c, name, {DType::i32});
  require_shape(c, name, {-1}, "[3m]");
  const Tensor& indices = c.input(name);
  if (indices.count() % 3 != 0)
    throw InputError(fmt::format("'{}' must have three indices for each face", name));
  for (const double index : indices.scalars()) {
    if (index < 0 || index >= static_cast<double>(points))
      throw InputError(fmt::format("'{}' has {}, but the mesh has {} points", name, index, points));
  }
  return indices.count() / 3;
}

/// Gives its points.
int64_t check_grid(const Case& c, const Object& grid) {
  require_dtype(c, grid.points, {DType::f16, DType::f32, DType::f64});
  require_shape(c, grid.points, {-1, 3}, "[n,3]");
  require_shape(c, grid.part("cell_width"), {}, "[]");
  require_dtype(c, grid.part("dims"), {DType::i32});
  require_shape(c, grid.part("dims"), {3}, "[3]");
  const double width = c.input(grid.part("cell_width")).at(0);
  if (!(width > 0 && std::isfinite(width)))
    throw InputError(fmt::format("'{}' must be above 0", grid.part("cell_width")));
  const std::vector<double> dims = c.input(grid.part("dims")).scalars();
  if (std::ranges::min(dims) < 1 || dims[0] * dims[1] * dims[2] > kMostCells)
    throw InputError(fmt::format("'{}' must give 1 to 2^28 cells", grid.part("dims")));
  return c.input(grid.points).extent(0);
}

void check_object(const Case& c, const Object& object) {
  if (object.kind == Object::Kind::volume) return;
  const int64_t items =
      object.kind == Object::Kind::mesh ? check_mesh(c, object)
      : object.kind == Object::Kind::grid
          ? check_grid(c, object)
          : require_vectors(c, object.part("uppers"), require_vectors(c, object.part("lowers")));
  if (!c.has_input(object.part("groups"))) return;
  require_dtype(c, object.part("groups"), {DType::i32});
  require_shape(c, object.part("groups"), {items}, fmt::format("[{}]", items));
}

void check_roots(const Case& c, const std::string& input, const Object& tree) {
  require_dtype(c, input, {DType::i32});
  const std::string name = tree.part("groups");
  std::vector<double> groups = c.has_input(name) ? c.input(name).scalars() : std::vector{0.0};
  std::ranges::sort(groups);
  for (const double group : c.input(input).scalars()) {
    if (group != -1 && (group < 0 || !std::ranges::binary_search(groups, group)))
      throw InputError(
          fmt::format("'{}' has {}, which is no group of '{}'", input, group, tree.name));
  }
}

}  // namespace

std::string_view name_of(Object::Kind kind) { return kObjectKinds.at(static_cast<size_t>(kind)); }

int64_t Objects::id_of(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Object::name);
  return found == all.end() ? 0 : found - all.begin() + 1;
}

bool Objects::owns(std::string_view input) const {
  const size_t dot = input.rfind('.');
  const int64_t id = dot == std::string_view::npos ? 0 : id_of(input.substr(0, dot));
  if (id == 0) return false;
  const Object::Kind kind = all[id - 1].kind;
  return kind == Object::Kind::volume ||
         kObjectParts.at(static_cast<size_t>(kind))
                 .find(fmt::format(" {} ", input.substr(dot + 1))) != std::string_view::npos;
}

Objects objects_of(const Case& c) {
  const auto words = [&](std::string_view param) {
    return c.params.has(param) ? c.params.words(param) : Params::Words();
  };
  Objects objects{.ids = words("ids"), .roots = settings_of(c.params, "roots")};
  for (const std::string& word : words("objects")) {
    Object object = parse_object(word);
    if (objects.id_of(object.name) != 0)
      throw InputError(fmt::format("'objects' has '{}' twice", object.name));
    objects.all.push_back(std::move(object));
  }
  // A volume need not be listed.
  for (const auto& input : c.inputs) {
    if (!input.first.ends_with(".ijk")) continue;
    const Object volume{input.first.substr(0, input.first.rfind('.')), Object::Kind::volume};
    if (objects.id_of(volume.name) == 0 && c.has_input(volume.part("background")))
      objects.all.push_back(volume);
  }
  return objects;
}

void check_objects(const Case& c, const Objects& objects) {
  for (const Object& object : objects.all) check_object(c, object);
  for (const std::string& name : objects.ids) {
    require_dtype(c, name, {DType::i64});
    for (const double id : c.input(name).scalars()) {
      if (id < 0 || id > static_cast<double>(objects.all.size()))
        throw InputError(fmt::format("'{}' has the id {}, but the case has {} objects", name, id,
                                     objects.all.size()));
    }
  }
  for (const auto& [input, name] : objects.roots) {
    const int64_t id = objects.id_of(name);
    if (id == 0 || objects.all[id - 1].kind > Object::Kind::bvh)
      throw InputError(fmt::format("'roots' names '{}', which is no mesh and no BVH", name));
    check_roots(c, input, objects.all[id - 1]);
  }
}

}  // namespace adjudge::program
