#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/volume/options.hpp"

namespace adjudge::volume {
namespace {

/// The most voxels that a case may list, and the most work items that it may have judged.
constexpr int64_t kMaxRows = int64_t{1} << 24;
constexpr int64_t kMaxWindowRows = int64_t{1} << 20;

void check_coords(const Case& c, const char* input, const char* form, int64_t columns = 3) {
  require_dtype(c, input, {DType::i32});
  require_shape(c, input, {-1, columns}, form);
  if (c.input(input).extent(0) > kMaxRows)
    throw InputError(
        fmt::format("input '{}' has {} rows; the limit is 2^24", input, c.input(input).extent(0)));
}

/// `rows` is -1 for any number.
void check_values(const Case& c, const char* input, int64_t rows, const char* form) {
  require_shape(c, input, {rows, -1}, form);
  const Tensor& values = c.input(input);
  const auto fits = [&](ValueType type) {
    return type.dtype == values.dtype() && type.channels == values.extent(1);
  };
  if (std::ranges::any_of(nanovdb::kValueTypes, fits)) return;
  throw InputError(
      fmt::format("input '{}' is {} {}, but must be f32 or f64 with C of 1, 3 or 4, or i32, u32 or "
                  "i64 with C of 1",
                  input, name_of(values.dtype()), to_string(values.shape())));
}

void check_values_and_background(const Case& c, int64_t rows, const char* form) {
  check_values(c, "values", rows, form);
  require_dtype(c, "background", {c.input("values").dtype()});
  require_shape(c, "background", {c.input("values").extent(1)}, "[C]");
}

void check_file_case(const Case& c, const Options& job, const nanovdb::Grid& grid) {
  std::vector<const char*> excluded{"tiles", "tile_values", "matrix", "translation"};
  if (job.job != Job::store) excluded.push_back("ijk");
  if (!job.reads_array()) excluded.insert(excluded.end(), {"values", "background"});
  for (const char* input : excluded) {
    if (c.has_input(input))
      throw InputError(
          fmt::format("the param 'file' gives the grid, so the input '{}' has no place", input));
  }
  if (c.params.has("first_index")) throw InputError("a grid from a file takes no 'first_index'");
  const std::string_view kind = kind_name(grid.voxels.kind);
  if (c.params.has("grid_type") && c.params.text("grid_type") != kind) {
    throw InputError(fmt::format("param 'grid_type' is '{}', but the grid in {} is '{}'",
                                 c.params.text("grid_type"), c.params.text("file"), kind));
  }
  if (c.has_input("ijk")) check_coords(c, "ijk", "[m,3]");
  if (!job.reads_array()) return;
  check_values_and_background(c, -1, "[m,C]");
  if (c.input("values").extent(0) < grid.index_count) {
    throw InputError(fmt::format("input 'values' has {} rows, but the grid in {} has {} indices",
                                 c.input("values").extent(0), c.params.text("file"),
                                 grid.index_count));
  }
}

void check_listed_case(const Case& c, const Options& job) {
  if (c.params.has("grid")) throw InputError("param 'grid' needs the param 'file'");
  const char* needed = job.transforms() ? "matrix" : "ijk";
  if (!c.has_input(needed))
    throw InputError(fmt::format("{} needs the param 'file' or the input '{}'", c.op, needed));
  if (job.transforms()) {
    require_dtype(c, "matrix", {DType::f64});
    require_shape(c, "matrix", {3, 3}, "[3,3]");
    if (!c.has_input("translation")) return;
    require_dtype(c, "translation", {DType::f64});
    return require_shape(c, "translation", {3}, "[3]");
  }
  check_coords(c, "ijk", "[m,3]");
  const bool holds_values = !job.uses_indices() || c.params.text("grid_type") == "value";
  const int64_t first = first_index(c);
  if (first < 0 || first > INT32_MAX || (first > 0 && holds_values))
    throw InputError("param 'first_index' must be from 0 to 2^31 - 1, and 0 for a value grid");
  const bool tiled = c.has_input("tiles") || c.has_input("tile_values");
  if (job.job != Job::lookup_index || tiled || c.has_input("values"))
    check_values_and_background(c, first + c.input("ijk").extent(0),
                                first > 0 ? "[first_index+m,C]" : "[m,C]");
  if (!tiled) return;
  if (!holds_values) throw InputError("only a value grid has 'tiles'");
  check_coords(c, "tiles", "[t,4]", 4);
  require_dtype(c, "tile_values", {c.input("values").dtype()});
  require_shape(c, "tile_values", {c.input("tiles").extent(0), c.input("values").extent(1)},
                "[t,C]");
}

void check_items(const Case& c, const Options& job) {
  if (job.samples())
    require_dtype(c, "uvw", {DType::f32});
  else if (job.transforms())
    require_dtype(c, "points", {DType::f32, DType::f64});
  else
    require_dtype(c, "at", {DType::i32});
  require_shape(c, job.items(), {-1, 3}, "[n,3]");
  const int64_t count = c.input(job.items()).extent(0);
  int64_t judged = 0;
  for (const Range& window : judged_items(c)) {
    if (window.end > count)
      throw InputError(
          fmt::format("launch.windows passes the {} rows of '{}'", count, job.items()));
    judged += window.end - window.begin;
  }
  if (judged > kMaxRows) {
    throw InputError(
        fmt::format("{} rows of '{}' are to be judged; the limit is 2^24, so choose some "
                    "with launch.windows",
                    judged, job.items()));
  }
  if (job.job == Job::store) check_values(c, "new_values", count, "[n,C]");
  if (c.has_input("probes")) check_coords(c, "probes", "[p,3]");
  if (c.launch.windows.empty()) return;
  if (job.job == Job::store) throw InputError("volume.store takes no launch.windows");
  if (judged > kMaxWindowRows) throw InputError("launch.windows may hold at most 2^20 rows");
  // A block of a limited grid strides over the whole array.
  if (count > kMaxRows && c.launch.grid > 0)
    throw InputError("with more than 2^24 rows, launch.grid must be left to the launcher");
  if (job.reads_array() && (c.wants_gradient("values") || c.wants_gradient("background")))
    throw InputError(
        "with launch.windows, 'wants' may list only 'uvw': every sample adds to the others");
}

/// Every check that needs no pass over the data.
void check_types(const Case& c) {
  const Options job = job_of(c.op);
  const auto grid = file_grid(c);
  grid ? check_file_case(c, job, *grid) : check_listed_case(c, job);
  check_items(c, job);
}

void check_asked_type(const Case& c, const Options& options) {
  if (!options.unchecked && asks_wrong_type(c)) {
    if (options.kind != Kind::value) {
      throw InputError(fmt::format(
          "the grid is of type '{}' and holds no values; the ops that end in _index read it",
          kind_name(options.kind)));
    }
    throw InputError(fmt::format("{} is asked for {}, but the grid holds {}", c.op,
                                 options.type.name(), held_type(c)->name()));
  }
  if (options.linear && is_integer(options.type.dtype))
    throw InputError(fmt::format("mode 'linear' is not for integers, and the values are {}",
                                 options.type.name()));
}

Signature signature(const Case& c) {
  check_types(c);
  const Options options = options_of(c);
  check_asked_type(c, options);
  const auto [dtype, channels] = options.type;
  const Tensor& items = c.input(options.items());
  const int64_t count = items.extent(0);
  if (options.job == Job::lookup_index) return {.outputs = {{"out", {DType::i32, {count}}}}};
  if (options.job == Job::store) {
    // What is read back has the grid's own type.
    const ValueType held = held_type(c).value_or(options.type);
    Signature signature;
    signature.outputs["out"] = {held.dtype, {c.input(read_back_input(c)).extent(0), held.channels}};
    if (c.has_input("probes"))
      signature.outputs["probed"] = {held.dtype, {c.input("probes").extent(0), held.channels}};
    if (!is_integer(dtype)) signature.grads["new_values"] = {dtype, c.input("new_values").shape()};
    return signature;
  }
  Signature signature{.outputs = {{"out", {dtype, {count, channels}}}}};
  if (options.has_jacobian()) signature.outputs["grad"] = {dtype, {count, channels, 3}};
  if (options.job != Job::lookup) signature.grads[options.items()] = {items.dtype(), items.shape()};
  if (options.reads_array() && !is_integer(dtype)) {
    for (const char* input : {"values", "background"})
      signature.grads[input] = {dtype, c.input(input).shape()};
  }
  return signature;
}

/// Scalar values often come without their axis of length 1.
void add_channel_axes(Case& c) {
  for (const auto& [input, rank] :
       {std::pair{"values", 2}, {"new_values", 2}, {"tile_values", 2}, {"background", 1}}) {
    if (!c.has_input(input)) continue;
    Tensor& tensor = c.inputs.at(input);
    if (tensor.rank() != rank - 1 || tensor.is_lazy()) continue;
    Shape shape = tensor.shape();
    shape.push_back(1);
    tensor = Tensor::from_bytes(tensor.dtype(), shape, tensor.contiguous().storage());
  }
}

/// Also makes the checks that cost too much to repeat for each signature.
void normalize(Case& c) {
  const Options job = job_of(c.op);
  const bool listed = !c.params.has("file");
  if (listed && job.uses_indices() && !c.params.has("grid_type"))
    c.params.set("grid_type", std::string(kind_name(Kind::on_index)));
  add_channel_axes(c);
  check_types(c);
  if (listed) {
    listed_transform(c);
    nanovdb::check_buildable(listed_voxels(c), first_index(c));
  }
  if (job.job != Job::store) return;
  std::vector<Coord> targets = coords_of(c.input("at"));
  std::ranges::sort(targets);
  if (const auto twice = std::ranges::adjacent_find(targets); twice != targets.end())
    throw InputError(fmt::format("input 'at' lists voxel {} twice: the stores would race",
                                 nanovdb::coord_text(*twice)));
}

std::vector<ParamSpec> params_of(const Options& job) {
  std::vector<ParamSpec> params{{.name = "file", .optional = true, .is_path = true},
                                {.name = "grid", .optional = true}};
  if (job.samples()) params.push_back({.name = "mode", .choices = {"closest", "linear"}});
  if (job.uses_indices()) {
    params.push_back({.name = "grid_type",
                      .choices = {nanovdb::kKindNames.begin(), nanovdb::kKindNames.end()},
                      .optional = true});
    params.push_back({.name = "first_index", .optional = true});
  } else if (!job.transforms()) {
    params.push_back({.name = "grid_type", .choices = {"value"}, .optional = true});
    if (job.job == Job::store) return params;
    ParamSpec& asked = params.emplace_back(ParamSpec{.name = "value_type", .optional = true});
    for (const ValueType type : nanovdb::kValueTypes) asked.choices.push_back(type.name());
  }
  return params;
}

std::vector<TensorSpec> inputs_of(const Options& job) {
  if (job.transforms()) {
    return {{"points", "[n,3] f32 or f64", true},
            {"matrix", "[3,3] f64, unless `file` gives the grid", false, true},
            {"translation", "[3] f64; 0 if absent", false, true}};
  }
  const bool array = job.reads_array();
  std::vector<TensorSpec> inputs{
      job.samples() ? TensorSpec{"uvw", "[n,3] f32, in index space", true}
                    : TensorSpec{"at", "[n,3] i32"},
      {"ijk", "[m,3] i32: the active voxels, unless `file` gives the grid", false, true},
      {"values", "[m,C]: f32 or f64 with C of 1, 3 or 4, or i32, u32 or i64", array, !array},
      {"background", "[C]", array, !array},
      {"tiles", "[t,4] i32: each constant tile's origin, and its edge of 8, 128 or 4096", false,
       true},
      {"tile_values", "[t,C]", false, true}};
  if (job.job == Job::store) {
    inputs.push_back({"new_values", "[n,C]", true});
    inputs.push_back({"probes", "[p,3] i32: more voxels to read afterwards", false, true});
  }
  return inputs;
}

std::vector<TensorSpec> outputs_of(const Options& job) {
  if (job.transforms()) return {{"out", "[n,3]", true}};
  if (job.job == Job::lookup_index) return {{"out", "[n] i32: the linear index, or -1"}};
  if (job.job == Job::store) {
    return {{"out", "[m,C]: the values at `ijk` afterwards", true},
            {"probed", "[p,C]: the values at `probes` afterwards", true, true}};
  }
  std::vector<TensorSpec> outputs{{"out", "[n,C]", job.samples()}};
  if (job.has_jacobian())
    outputs.push_back({"grad", "[n,C,3]: the Jacobian, by component and axis", true});
  return outputs;
}

constexpr std::array<std::string_view, kOpNames.size()> kSummaries{
    "Samples a NanoVDB grid",
    "Samples a grid and its Jacobian",
    "Samples an array that a grid indexes",
    "Samples an array that a grid indexes, and its Jacobian",
    "Reads voxels",
    "Gives the linear indices of voxels",
    "Writes voxels of allocated leaves",
    "Takes points from index space to world space",
    "Takes directions from index space to world space",
    "Takes points from world space to index space",
    "Takes directions from world space to index space"};

}  // namespace

void add_ops(std::vector<Op>& ops) {
  for (const std::string_view name : kOpNames) {
    const Options job = job_of(name);
    Op op{.name = job.op(),
          .summary = std::string(kSummaries.at(static_cast<size_t>(job.job))),
          .params = params_of(job),
          .inputs = inputs_of(job),
          .outputs = outputs_of(job),
          .normalize = normalize,
          .signature = signature,
          .variant_name = [](const Case& c) { return options_of(c).name(); }};
    if (!job.uses_indices() && !job.transforms()) op.kernel_variants = {"checked", "unchecked"};
    ops.push_back(std::move(op));
  }
}

}  // namespace adjudge::volume
