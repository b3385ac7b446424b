// Stores to a volume, and volumes whose voxels index an array.
#include <cmath>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

/// No evaluation of a blend, or of its derivatives, rounds more often than this.
constexpr int kIndexedRoundings = 16;

const std::string& volume_of(const Call& call) {
  const auto* volume = call.arguments[0].as<Resource>();
  if (volume == nullptr) fault("a volume must be an argument whose voxels the case lists");
  return volume->name;
}

Launch::Voxel voxel_of(const Call& call) {
  return {call.arguments[1].integer(), call.arguments[2].integer(), call.arguments[3].integer()};
}

/// -1 outside the grid's leaves. A case's volume has a value for each voxel of those, and NanoVDB
/// orders them by their cubes of edge 4096, 128 and 8.
int64_t linear_index(const Launch& launch, const std::string& volume, const Launch::Voxel& voxel) {
  const auto path_to = [](const Launch::Voxel& at) {
    std::array<int64_t, 9> path{};
    for (size_t i = 0; i < path.size(); ++i) path[i] = at[i % 3] >> std::array{12, 7, 3}[i / 3];
    return path;
  };
  auto& leaves = launch.voxels[volume].leaves;
  if (leaves.empty()) {
    for (const auto& listed : launch.volumes.at(volume)) leaves.insert(path_to(listed.first));
  }
  const auto leaf = leaves.find(path_to(voxel));
  if (leaf == leaves.end()) return -1;
  return 512 * std::distance(leaves.begin(), leaf) + 64 * (voxel[0] & 7) + 8 * (voxel[1] & 7) +
         (voxel[2] & 7);
}

/// Only a later lookup by the same thread shows what was stored.
void note_access(const Call& call, bool stores) {
  Launch::Voxels& use = call.thread.launch().voxels[volume_of(call)];
  const bool samples = call.name == "volume_sample";
  use.is_sampled = use.is_sampled || samples;
  use.is_changed = use.is_changed || stores;
  bool is_contested = use.is_sampled && use.is_changed;
  if (!samples) {
    auto& [readers, writers] = use.threads[voxel_of(call)];
    Shape thread = call.thread.coordinates();
    thread.push_back(call.thread.lane.value_or(0));
    (stores ? writers : readers).insert(std::move(thread));
    is_contested = is_contested || (!readers.empty() && !writers.empty() &&
                                    (readers.size() > 1 || readers != writers));
  }
  if (is_contested)
    throw Undetermined(fmt::format("'{}' is read while threads store to it", volume_of(call)));
}

Value store_voxel(const Call& call) {
  const std::string& volume = volume_of(call);
  const Case& given = call.thread.launch().given;
  Data value = call.data(4);
  if (given.input(volume + ".background").count() != value.type.count() ||
      given.input(volume + ".values").dtype() != dtype_of(value.type.scalar)) {
    fault({.kind = Need::Kind::volume, .name = volume, .type = value.type},
          fmt::format("the volume '{}' does not hold {}", volume, value.type.name()));
  }
  if (linear_index(call.thread.launch(), volume, voxel_of(call)) < 0) return Record();
  note_access(call, true);
  // No gradient passes through a volume.
  for (Word& word : value.words) {
    if (is_float(value.type.scalar) && word.real.is_finite()) {
      const double rounding = word.real.error() == 0 ? 0 : 0x1p-53 * std::abs(word.real.value());
      word.real = uncertain(word.real.value(), word.real.dtype(), word.real.error() + rounding);
    }
  }
  call.thread.stored_voxels[{volume, voxel_of(call)}] = std::move(value);
  return Record();
}

/// The blend of a cell's corners, or its slope along one axis. Lerps and weights round differently,
/// so each corner, and its share of a gradient, is taken to be off by what either may lose.
Number blend_corners(std::vector<Number> corners, const std::vector<Number>& fractions,
                     int slope_axis) {
  const DType dtype = corners[0].dtype();
  const double roundings = kIndexedRoundings * fractions[0].unit_roundoff();
  double magnitude = 0;
  for (const Number corner : corners) magnitude += std::abs(corner.value());
  for (Number& corner : corners)
    corner = corner * uncertain(1, dtype, roundings) + uncertain(0, dtype, roundings * magnitude);
  for (int axis = 0; axis < 3; ++axis) {
    for (size_t i = 0; 2 * i < corners.size(); ++i) {
      const Number rise = corners[2 * i + 1] - corners[2 * i];
      corners[i] = axis == slope_axis ? rise : corners[2 * i] + fractions[axis] * rise;
    }
    corners.resize(corners.size() / 2);
  }
  return corners[0];
}

Value sample_indexed(const Call& call) {
  const Launch& launch = call.thread.launch();
  const Data& background = call.data(4);
  const Scalar scalar = background.type.scalar;
  const bool linear = is_float(scalar) && call.arguments[2].integer() != 0;
  Launch::Voxel lowest{};
  std::vector<Number> fractions;
  for (size_t axis = 0; axis < 3; ++axis) {
    const Number x = call.data(1).words[axis].real;
    lowest[axis] = floor_to_integer(linear ? x : round(x));
    if (linear) {
      fractions.push_back(convert(x, launch.profile.weights.value_or(dtype_of(scalar))) -
                          static_cast<double>(lowest[axis]));
    }
  }
  std::vector<Value> corners;
  for (int corner = 0; corner < (linear ? 8 : 1); ++corner) {
    const int64_t index = linear_index(
        launch, volume_of(call),
        {lowest[0] + (corner & 1), lowest[1] + (corner >> 1 & 1), lowest[2] + (corner >> 2)});
    corners.push_back(index < 0 ? background
                                : call.thread.load(element_of(call.array(3), {index})));
  }
  const bool with_jacobian = call.node.type.is(Kind::tuple);
  Data value = corners[0].data();
  Data jacobian = with_jacobian ? Data::zeros(call.node.type.fields()[1].second) : Data();
  for (size_t channel = 0; linear && channel < value.words.size(); ++channel) {
    std::vector<Number> own;
    own.reserve(corners.size());
    for (const Value& corner : corners) own.push_back(corner.data().words[channel].real);
    value.words[channel].real = blend_corners(own, fractions, -1);
    for (int axis = 0; with_jacobian && axis < 3; ++axis)
      jacobian.words[3 * channel + axis].real = blend_corners(own, fractions, axis);
  }
  return with_jacobian ? Value(Record{{value, jacobian}}) : Value(value);
}

}  // namespace

std::optional<Value> call_voxels(const Call& call) {
  const Launch& launch = call.thread.launch();
  if (call.name == "volume_store") return store_voxel(call);
  if (call.name == "volume_sample_index") return sample_indexed(call);
  if (call.name == "volume_lookup_index")
    return Data::integer(linear_index(launch, volume_of(call), voxel_of(call)));
  if ((call.name != "volume_lookup" && call.name != "volume_sample") ||
      !launch.kernel->primitives.contains("volume_store"))
    return std::nullopt;
  note_access(call, false);
  if (call.name == "volume_sample") return std::nullopt;
  const auto stored = call.thread.stored_voxels.find({volume_of(call), voxel_of(call)});
  if (stored == call.thread.stored_voxels.end() || stored->second.type != call.node.type)
    return std::nullopt;
  return stored->second;
}

}  // namespace adjudge::reference::program
