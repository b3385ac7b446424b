// Small grids of every type, for the tests and the fuzzer.
#pragma once

#include "core/io/nanovdb/grid.hpp"

namespace adjudge::nanovdb {

/// Distinct numbers, from `first` up. An i64 needs all its bits.
inline Tensor counting(DType dtype, const Shape& shape, int64_t first) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (dtype == DType::i64) {
      tensor.set_integer(i, INT64_MAX - first - i);
    } else {
      tensor.set(i, static_cast<double>(first + i));
    }
  }
  return tensor;
}

/// Voxels in two lower nodes of one upper node, out of order, and in a value grid a tile of each
/// size.
inline Voxels sample_voxels(Kind kind, ValueType type, std::vector<Coord> more = {}) {
  more.insert(more.end(), {{7, 7, 7}, {8, 7, 7}, {0, 0, 0}, {3, 1, 2}, {130, 5, 6}, {3, 0, 9}});
  Voxels voxels{.kind = kind,
                .ijk = more,
                .values = counting(type.dtype, {std::ssize(more), type.channels}, 1000),
                .background = counting(type.dtype, {type.channels}, 10)};
  if (kind != Kind::value) return voxels;
  voxels.tiles = {{{-8192, 0, 4096}, 4096}, {{0, 128, 256}, 128}, {{16, 8, 0}, 8}};
  voxels.tile_values = counting(type.dtype, {3, type.channels}, 100);
  return voxels;
}

/// Each value type, and then each kind of index grid.
inline std::vector<Voxels> sample_of_each_type(const std::vector<Coord>& more = {}) {
  std::vector<Voxels> all;
  all.reserve(kValueTypes.size() + kKindNames.size());
  for (const ValueType type : kValueTypes) all.push_back(sample_voxels(Kind::value, type, more));
  for (const Kind kind : {Kind::index, Kind::on_index, Kind::index_mask, Kind::on_index_mask})
    all.push_back(sample_voxels(kind, {}, more));
  return all;
}

}  // namespace adjudge::nanovdb
