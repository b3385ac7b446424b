// The volume builtins. A volume's id is the address of its NanoVDB buffer.
#pragma once

#ifndef __CUDACC__
#include "host_cuda.hpp"
#endif

#include "../volume/sample.cuh"
#include "../volume/transform.cuh"
#include "array.cuh"

namespace adjudge::kernels::program {

using VolumeId = unsigned long long;
using Point = Vec<float, 3>;
inline constexpr int kLinear = 1;

ADJUDGE_TASK volume::Grid grid_of(VolumeId id) { return {reinterpret_cast<unsigned*>(id)}; }

template <class Value>
using Values = volume::ValueField<ScalarOf<Value>, kComponents<Value>>;

template <class Value>
ADJUDGE_TASK Values<Value> values_of(VolumeId id) {
  return Values<Value>(grid_of(id));
}

/// A grid's indices into an array.
template <class Value>
class Indexed : public volume::Indices {
 public:
  using Scalar = ScalarOf<Value>;
  using Slot = int;
  static constexpr int kChannels = kComponents<Value>;

  ADJUDGE_TASK Indexed(VolumeId id, const Array<Value, 1>& values, const Value& background)
      : Indices(grid_of(id)), values_(values), background_(background) {}

  ADJUDGE_TASK bool readable() const { return true; }
  ADJUDGE_TASK Slot slot(const Block& block, const volume::Coord& voxel) const {
    return index(block, voxel);
  }
  ADJUDGE_TASK Vector<Scalar, kChannels> read(Slot slot) const {
    return same_bits<Vector<Scalar, kChannels>>(slot == kNone ? background_
                                                              : load(at(values_, slot)));
  }

 private:
  const Array<Value, 1>& values_;
  Value background_;
};

template <bool Linear, class Field>
ADJUDGE_TASK volume::Sample<Field, Linear> sample_at(const Field& field, const Point& uvw) {
  return {field, {field, same_bits<Vector<float, 3>>(uvw)}};
}

template <class Value, class Field>
ADJUDGE_TASK Value volume_closest(const Field& field, const Point& uvw) {
  return same_bits<Value>(sample_at<false>(field, uvw).value());
}

template <class Value, class Field>
ADJUDGE_TASK Value volume_sample(const Field& field, const Point& uvw, int mode) {
  if (mode != kLinear) return volume_closest<Value>(field, uvw);
  return same_bits<Value>(sample_at<true>(field, uvw).value());
}

/// The Jacobian's rows are the value's components.
template <class Field, class Value, class Jacobian>
ADJUDGE_TASK void volume_sample_grad(const Field& field, const Point& uvw, int mode, Value& value,
                                     Jacobian& jacobian) {
  if (mode != kLinear) {
    value = volume_closest<Value>(field, uvw);
    jacobian = {};
    return;
  }
  const auto sample = sample_at<true>(field, uvw);
  value = same_bits<Value>(sample.value());
  jacobian = same_bits<Jacobian>(sample.jacobian());
}

/// With or without the Jacobian's seed.
template <class Field, class Value, class... Jacobian>
ADJUDGE_TASK void adj_volume_sample(const Field& field, const Point& uvw, int mode, Point& adj_uvw,
                                    const Value& seed, const Jacobian&... jacobian_seed) {
  if (mode != kLinear) return;
  volume::Seeds<Field> seeds{same_bits<volume::ValueOf<Field>>(seed), sizeof...(Jacobian) > 0, {}};
  ((seeds.jacobian = same_bits<volume::JacobianOf<Field>>(jacobian_seed)), ...);
  adj_uvw += same_bits<Point>(sample_at<true>(field, uvw).position_gradient(seeds));
}

template <bool Linear, class Value, class... Jacobian>
ADJUDGE_TASK void share_seeds(VolumeId id, const Array<Value, 1>& values, const Point& uvw,
                              Value& adj_background, const Value& seed,
                              const Jacobian&... jacobian_seed) {
  const volume::Cell<Indexed<Value>, Linear> cell({id, values, {}},
                                                  same_bits<Vector<float, 3>>(uvw));
  for (int corner = 0; corner < cell.kCorners; ++corner) {
    Value share;
    for (int i = 0; i < kComponents<Value>; ++i) {
      component(share, i) = cell.weight(corner) * component(seed, i);
      for (int axis = 0; Linear && axis < 3; ++axis)
        ((component(share, i) += cell.weight(corner, 1 << axis) * jacobian_seed[3 * i + axis]),
         ...);
    }
    if (cell.slots[corner] == volume::Indices::kNone) {
      adj_background += share;
    } else {
      adj_load(at(values, cell.slots[corner]), share);
    }
  }
}

/// The gradients of an indexed array and its background.
template <class Value, class... Jacobian>
ADJUDGE_TASK void adj_volume_values(VolumeId id, const Array<Value, 1>& values, const Point& uvw,
                                    int mode, Value& adj_background, const Value& seed,
                                    const Jacobian&... jacobian_seed) {
  if (mode == kLinear) {
    share_seeds<true>(id, values, uvw, adj_background, seed, jacobian_seed...);
  } else {
    share_seeds<false>(id, values, uvw, adj_background, seed);
  }
}

/// A plain load: the read-only cache may miss what this thread has just stored.
template <class Value>
ADJUDGE_TASK Value volume_lookup(VolumeId id, int i, int j, int k) {
  const Values<Value> field = values_of<Value>(id);
  volume::ValueOf<Values<Value>> value{};
  if (field.readable()) {
    const volume::Coord voxel{i, j, k};
    const auto* slot = field.slot(field.find(field.region(voxel), voxel), voxel);
    for (int channel = 0; channel < kComponents<Value>; ++channel) value[channel] = slot[channel];
  }
  return same_bits<Value>(value);
}

ADJUDGE_TASK int volume_lookup_index(VolumeId id, int i, int j, int k) {
  return volume::Indices(grid_of(id)).index({i, j, k});
}

ADJUDGE_TASK int volume_voxel_count(VolumeId id) { return volume::Indices(grid_of(id)).count(); }

template <class Value>
ADJUDGE_TASK void volume_store(VolumeId id, int i, int j, int k, const Value& value) {
  values_of<Value>(id).store({i, j, k}, same_bits<volume::ValueOf<Values<Value>>>(value));
}

template <bool Inverse, bool Translates, class T>
ADJUDGE_TASK Vec<T, 3> volume_transform(VolumeId id, const Vec<T, 3>& from) {
  const volume::Transform<T, Inverse> transform(grid_of(id));
  const auto point = same_bits<Vector<T, 3>>(from);
  return same_bits<Vec<T, 3>>(Translates ? transform.point(point) : transform.direction(point));
}

template <bool Inverse, class T>
ADJUDGE_TASK void adj_volume_transform(VolumeId id, Vec<T, 3>& adj_from, const Vec<T, 3>& seed) {
  const volume::Transform<T, Inverse> transform(grid_of(id));
  adj_from += same_bits<Vec<T, 3>>(transform.gradient(same_bits<Vector<T, 3>>(seed)));
}

}  // namespace adjudge::kernels::program
