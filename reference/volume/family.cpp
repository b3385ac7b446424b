// The ops that do no arithmetic, and the list of all.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/bounds/sum.hpp"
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

const Tensor& voxels_read_into(const Case& c, const std::string& output) {
  return c.input(output == "out" ? adjudge::volume::read_back_input(c) : "probes");
}

/// A stored value gets the seed of each row that reads it. `stored` has each voxel's row.
Expected store_adjoint(const Case& c, const Profile& profile,
                       const std::map<Voxel, int64_t>& stored) {
  const Tensor& fresh = c.input("new_values");
  if (is_integer(fresh.dtype())) return {};
  const int64_t channels = fresh.extent(1);
  std::map<int64_t, Sum<Real>> sums;
  for (const auto& [name, seed] : *c.seeds) {
    for (int64_t i = 0; i < seed.count() && !stored.empty(); ++i) {
      const auto found = stored.find(voxel_in(voxels_read_into(c, name), i / channels));
      if (found == stored.end()) continue;
      Sum<Real>& sum = sums[found->second * channels + i % channels];
      if (const double share = seed.at(i); !std::isfinite(share)) {
        sum.add_non_finite(share, true);
      } else if (share != 0) {
        sum.add({.value = share, .lowest_bit = lowest_bit(share), .extent = std::abs(share)});
      }
    }
  }
  Expected expected;
  expected.grads.emplace("new_values", TensorType{fresh.dtype(), fresh.shape()});
  const Rounding rounding(profile, fresh.dtype(), fresh.dtype());
  for (const auto& [scalar, sum] : sums)
    sum.finish(rounding, expected, {true, "new_values", scalar});
  return expected;
}

Expected store(const Case& c, const Profile& profile) {
  const VoxelMap map(c);
  const Tensor& fresh = c.input("new_values");
  std::map<Voxel, int64_t> stored;
  for (int64_t row = 0, count = adjudge::volume::asks_wrong_type(c) ? 0 : fresh.extent(0);
       row < count; ++row) {
    if (const Voxel voxel = voxel_in(c.input("at"), row); map.is_in_leaf(voxel))
      stored[voxel] = row;
  }
  if (c.direction() == Direction::adjoint) return store_adjoint(c, profile, stored);
  Expected expected;
  for (const auto& [name, type] : signature_of(c).outputs) {
    const Tensor& voxels = voxels_read_into(c, name);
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
