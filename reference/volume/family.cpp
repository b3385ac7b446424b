// The ops that do no arithmetic, and the list of all.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/reference.hpp"
#include "reference/volume/volume.hpp"

namespace adjudge::reference::volume {
namespace {

using adjudge::volume::Job;
using adjudge::volume::judged_items;

Voxel voxel_in(const Tensor& voxels, int64_t row) {
  return {voxels.integer_at(3 * row), voxels.integer_at(3 * row + 1),
          voxels.integer_at(3 * row + 2)};
}

/// A profile may still round or flush a value that is only moved.
Expectation moved(const Expectation& value, DType dtype, const Profile& profile) {
  if (is_integer(dtype)) return value;
  const Rounding rounding(profile, dtype, dtype);
  return interpolation::stored(interpolation::copied(value.value, rounding), rounding);
}

Expected look_up(const Case& c, const Profile& profile) {
  Expected expected;
  if (c.direction() == Direction::adjoint) return expected;
  const VoxelMap map(c);
  const TensorType type = signature_of(c).outputs.at("out");
  const bool indices = adjudge::volume::job_of(c.op).job == Job::lookup_index;
  const int channels = indices ? 1 : static_cast<int>(type.shape[1]);
  ExpectedTensor& out =
      expected.outputs.emplace("out", interpolation::per_item(c, type)).first->second;
  for (const Range& rows : judged_items(c)) {
    for (int64_t i = rows.begin * channels; i < rows.end * channels; ++i) {
      const Voxel voxel = voxel_in(c.input("at"), i / channels);
      out[i] = indices ? Expectation::integer(map.linear_index(voxel))
                       : moved(map.exactly(map.place_of(voxel), i % channels), type.dtype, profile);
    }
  }
  expected.explain = [=, at = c.input("at")](const Element& element) {
    const Voxel voxel = voxel_in(at, element.scalar / channels);
    if (!indices) return "reads " + map.describe(voxel, element.scalar % channels);
    return fmt::format("voxel ({}) is {} a leaf", fmt::join(voxel, ","),
                       map.is_in_leaf(voxel) ? "in" : "not in");
  };
  return expected;
}

Expected store(const Case& c, const Profile& profile) {
  Expected expected;
  if (c.direction() == Direction::adjoint) return expected;
  const VoxelMap map(c);
  const Tensor& fresh = c.input("new_values");
  std::map<Voxel, int64_t> stored;
  for (int64_t row = 0, count = adjudge::volume::asks_wrong_type(c) ? 0 : fresh.extent(0);
       row < count; ++row) {
    if (const Voxel voxel = voxel_in(c.input("at"), row); map.is_in_leaf(voxel))
      stored[voxel] = row;
  }
  for (const auto& [name, type] : signature_of(c).outputs) {
    const Tensor& voxels = c.input(name == "out" ? adjudge::volume::read_back_input(c) : "probes");
    const int64_t channels = type.shape[1];
    ExpectedTensor& result = expected.outputs.emplace(name, type).first->second;
    for (int64_t i = 0; i < result.scalar_count(); ++i) {
      const Voxel voxel = voxel_in(voxels, i / channels);
      Expectation value = map.exactly(map.place_of(voxel), i % channels);
      if (const auto found = stored.find(voxel); found != stored.end()) {
        const int64_t scalar = found->second * channels + i % channels;
        value = is_integer(type.dtype) ? Expectation::integer(fresh.integer_at(scalar))
                                       : Expectation::exactly(fresh.at(scalar));
      }
      result[i] = moved(value, type.dtype, profile);
    }
  }
  return expected;
}

}  // namespace

void add_references(References& references) {
  for (const std::string_view op : adjudge::volume::kOpNames) {
    const Options job = adjudge::volume::job_of(op);
    Reference& reference = references[job.op()] = look_up;
    if (job.samples()) reference = expect_samples;
    if (job.transforms()) reference = expect_transform;
    if (job.job == Job::store) reference = store;
  }
}

}  // namespace adjudge::reference::volume
