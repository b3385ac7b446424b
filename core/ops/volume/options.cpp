#include "core/ops/volume/options.hpp"

#include <algorithm>

#include "core/io/nanovdb/file.hpp"
#include "core/model/error.hpp"

namespace adjudge::volume {
namespace {

ValueType type_of_rows(const Tensor& rows) {
  return {rows.dtype(), static_cast<int>(rows.shape().back())};
}

Kind kind_of(const Case& c) {
  if (const auto grid = file_grid(c)) return grid->voxels.kind;
  if (!c.params.has("grid_type")) return Kind::value;
  const auto& names = nanovdb::kKindNames;
  return static_cast<Kind>(std::ranges::find(names, c.params.text("grid_type")) - names.begin());
}

ValueType asked_type(const Case& c, const Options& options) {
  if (options.transforms()) return {c.input("points").dtype(), 3};
  if (options.reads_array()) return type_of_rows(c.input("values"));
  if (options.job == Job::store) return type_of_rows(c.input("new_values"));
  for (const ValueType type : nanovdb::kValueTypes) {
    if (c.params.has("value_type") && c.params.text("value_type") == type.name()) return type;
  }
  return held_type(c).value_or(ValueType());
}

}  // namespace

const char* Options::items() const {
  if (samples()) return "uvw";
  return transforms() ? "points" : "at";
}

std::string Options::name() const {
  if (transforms()) return std::string(name_of(type.dtype));
  if (job == Job::lookup_index) return std::string(kind_name(kind));
  std::string text = type.name();
  if (samples()) text += linear ? ".linear" : ".closest";
  if (reads_array()) text.append(".").append(kind_name(kind));
  return unchecked ? text + ".unchecked" : text;
}

Case Options::blank_case() const {
  Case c{.op = op(), .variant = unchecked ? "unchecked" : ""};
  if (samples()) c.params.set("mode", std::string(linear ? "linear" : "closest"));
  if (uses_indices()) c.params.set("grid_type", std::string(kind_name(kind)));
  return c;
}

Options job_of(std::string_view op) {
  return {.job = static_cast<Job>(std::ranges::find(kOpNames, op) - kOpNames.begin())};
}

Options options_of(const Case& c) {
  Options options = job_of(c.op);
  options.type = asked_type(c, options);
  options.linear = options.samples() && c.params.text("mode") == "linear";
  options.kind = kind_of(c);
  options.unchecked = c.variant == "unchecked";
  return options;
}

std::shared_ptr<const nanovdb::Grid> file_grid(const Case& c) {
  if (!c.params.has("file")) return nullptr;
  nanovdb::Selector selector = 0;
  if (c.params.has("grid")) {
    const Params::Value& grid = c.params.all().at("grid");
    if (const auto* name = std::get_if<std::string>(&grid)) {
      selector = *name;
    } else if (const auto* number = std::get_if<int64_t>(&grid)) {
      selector = *number;
    } else {
      throw InputError("param 'grid' must be a name or a whole number");
    }
  }
  return nanovdb::load_grid(c.params.text("file"), selector);
}

nanovdb::Voxels listed_voxels(const Case& c) {
  nanovdb::Voxels voxels{.kind = kind_of(c)};
  if (c.has_input("ijk")) voxels.ijk = coords_of(c.input("ijk"));
  // An op that wants only indices or the transform may leave the values out.
  const bool given = c.has_input("values");
  voxels.values = given ? c.input("values") : Tensor::lazy(DType::f32, {std::ssize(voxels.ijk), 1});
  voxels.background = given ? c.input("background") : Tensor::zeros(DType::f32, {1});
  if (c.has_input("tiles")) {
    const Tensor& tiles = c.input("tiles");
    for (const Coord& origin : coords_of(tiles)) {
      const int64_t edge = tiles.integer_at(4 * std::ssize(voxels.tiles) + 3);
      voxels.tiles.push_back({origin, static_cast<int32_t>(edge)});
    }
    voxels.tile_values = c.input("tile_values");
  }
  return voxels;
}

nanovdb::Transform listed_transform(const Case& c) {
  if (!c.has_input("matrix")) return {};
  nanovdb::Matrix matrix{};
  std::array<double, 3> translation{};
  std::ranges::copy(c.input("matrix").scalars(), matrix.begin());
  if (c.has_input("translation"))
    std::ranges::copy(c.input("translation").scalars(), translation.begin());
  return nanovdb::Transform::of(matrix, translation);
}

int64_t first_index(const Case& c) {
  return c.params.has("first_index") ? c.params.integer("first_index") : 0;
}

std::optional<ValueType> held_type(const Case& c) {
  if (kind_of(c) != Kind::value) return std::nullopt;
  if (const auto grid = file_grid(c)) return grid->voxels.type();
  return c.has_input("values") ? type_of_rows(c.input("values")) : ValueType();
}

bool asks_wrong_type(const Case& c) {
  const Options options = options_of(c);
  return !options.uses_indices() && !options.transforms() && held_type(c) != options.type;
}

std::vector<Coord> coords_of(const Tensor& tensor) {
  std::vector<Coord> coords(tensor.extent(0));
  for (int64_t row = 0; row < tensor.extent(0); ++row) {
    for (int axis = 0; axis < 3; ++axis)
      coords[row][axis] = static_cast<int32_t>(tensor.integer_at(row * tensor.extent(1) + axis));
  }
  return coords;
}

const char* read_back_input(const Case& c) { return c.has_input("ijk") ? "ijk" : "at"; }

std::vector<Range> judged_items(const Case& c) {
  if (!c.launch.windows.empty()) return c.launch.windows;
  return {{0, c.input(job_of(c.op).items()).extent(0)}};
}

}  // namespace adjudge::volume
