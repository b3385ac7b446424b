// A grid as a plain sparse map from a voxel to what it holds. It has no tree and reads no buffer.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "core/ops/volume/options.hpp"
#include "reference/interpolation/stencil.hpp"

namespace adjudge::reference::volume {

using adjudge::volume::Options;
using interpolation::kBackground;
using interpolation::kNowhere;
/// Wider than a grid's coordinates, so that a sample may lie beyond them.
using Voxel = interpolation::Index;

inline Voxel widen(const nanovdb::Coord& coord) { return {coord[0], coord[1], coord[2]}; }
/// Which cube of this edge a voxel is in.
Voxel cube_of(const Voxel& voxel, int64_t edge);

class VoxelMap {
 public:
  explicit VoxelMap(const Case& c);
  explicit VoxelMap(nanovdb::Voxels listed);

  /// The voxel's row in the case's or the file's list.
  std::optional<int64_t> row_of(const Voxel& voxel) const;
  /// Where the op reads a voxel: in the array for an index op, and otherwise in the grid. The
  /// places of tiles count down from the background's.
  int64_t place_of(const Voxel& voxel) const;
  /// The tensor, and the scalar in it.
  std::pair<const Tensor&, int64_t> find(int64_t place, int channel) const;
  double at(int64_t place, int channel) const;
  /// The same, but exact for every integer.
  Expectation exactly(int64_t place, int channel) const;
  /// For a diagnostic: "(1,2,3) = 0.5 (background)"
  std::string describe(const Voxel& voxel, int channel) const;

  /// Whether one of the voxels in the same 8^3 cube is listed.
  bool is_in_leaf(const Voxel& voxel) const { return lists_->leaves.contains(cube_of(voxel, 8)); }
  /// How many voxels have a linear index.
  int64_t index_count() const;
  /// -1 for none.
  int64_t linear_index(const Voxel& voxel) const;

 private:
  /// The list, made searchable. That of a file is kept from one case to the next.
  struct Lists {
    explicit Lists(std::shared_ptr<const nanovdb::Voxels> listed);

    std::shared_ptr<const nanovdb::Voxels> voxels;
    std::vector<int32_t> sorted_rows;
    std::map<std::pair<int64_t, Voxel>, int64_t> tile_rows;  ///< By edge and cube.
    std::set<Voxel> leaves;
  };

  void number_voxels();

  Options options_;
  std::shared_ptr<const nanovdb::Grid> file_;
  std::shared_ptr<const Lists> lists_;
  Tensor values_;
  Tensor background_;
  int64_t first_index_ = 0;
  bool reads_zero_ = false;
  /// For a listed grid's `lookup_index`: the number of each leaf, or of each active voxel.
  std::map<Voxel, int64_t> numbers_;
};

}  // namespace adjudge::reference::volume
