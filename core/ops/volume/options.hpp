// What a case of the volume family asks for, as plain values. Each layer does its own arithmetic.
#pragma once

#include <memory>

#include "core/io/nanovdb/grid.hpp"
#include "core/model/case.hpp"

namespace adjudge::volume {

using nanovdb::Coord;
using nanovdb::Kind;
using nanovdb::ValueType;

enum class Job : uint8_t {
  sample,
  sample_grad,
  sample_index,
  sample_grad_index,
  lookup,
  lookup_index,
  store,
  index_to_world,
  index_to_world_dir,
  world_to_index,
  world_to_index_dir,
};
inline constexpr std::array<std::string_view, 11> kOpNames{"volume.sample",
                                                           "volume.sample_grad",
                                                           "volume.sample_index",
                                                           "volume.sample_grad_index",
                                                           "volume.lookup",
                                                           "volume.lookup_index",
                                                           "volume.store",
                                                           "volume.index_to_world",
                                                           "volume.index_to_world_dir",
                                                           "volume.world_to_index",
                                                           "volume.world_to_index_dir"};

/// One op in one configuration.
struct Options {
  Job job = Job::sample;
  ValueType type;  ///< What the kernel is asked for. For a transform, that of the points.
  bool linear = false;
  Kind kind = Kind::value;
  /// The host lets a wrong value type through, to judge the kernel's own check.
  bool unchecked = false;

  bool samples() const { return job <= Job::sample_grad_index; }
  bool has_jacobian() const { return job == Job::sample_grad || job == Job::sample_grad_index; }
  /// The values are in an array, and the grid only says where.
  bool reads_array() const { return job == Job::sample_index || job == Job::sample_grad_index; }
  bool uses_indices() const { return reads_array() || job == Job::lookup_index; }
  bool transforms() const { return job >= Job::index_to_world; }
  bool inverts() const { return job >= Job::world_to_index; }
  bool translates() const { return job == Job::index_to_world || job == Job::world_to_index; }
  /// The input with one row for each work item: "uvw", "at" or "points".
  const char* items() const;

  std::string op() const { return std::string(kOpNames.at(static_cast<size_t>(job))); }
  /// "f32x3.linear.on_index"
  std::string name() const;
  /// A case with these params and no inputs yet.
  Case blank_case() const;
};

/// Only the job, which can be known of a case that has not been validated.
Options job_of(std::string_view op);
Options options_of(const Case& c);

/// The grid of the param `file`, which is read once; null if the case lists its voxels instead.
std::shared_ptr<const nanovdb::Grid> file_grid(const Case& c);
/// The voxels and tiles that the inputs list.
nanovdb::Voxels listed_voxels(const Case& c);
nanovdb::Transform listed_transform(const Case& c);
/// The row of `values`, and the index, that the first voxel has.
int64_t first_index(const Case& c);
/// The type of the grid's values; none for an index grid.
std::optional<ValueType> held_type(const Case& c);
/// Whether the kernel is asked for a type that the grid does not hold.
bool asks_wrong_type(const Case& c);

/// The rows of an [n,3] or [n,4] tensor of i32, as voxels.
std::vector<Coord> coords_of(const Tensor& tensor);
/// The input that lists where `volume.store` reads `out`.
const char* read_back_input(const Case& c);
/// The work items to judge: the case's windows, or all.
std::vector<Range> judged_items(const Case& c);

}  // namespace adjudge::volume
