#include "reference/volume/voxel_map.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <numeric>

namespace adjudge::reference::volume {

using adjudge::volume::Job;

Voxel cube_of(const Voxel& voxel, int64_t edge) {
  Voxel cube = voxel;
  for (int64_t& position : cube) position = position / edge - (position % edge < 0 ? 1 : 0);
  return cube;
}

VoxelMap::Lists::Lists(std::shared_ptr<const nanovdb::Voxels> listed)
    : voxels(std::move(listed)), sorted_rows(voxels->ijk.size()) {
  std::iota(sorted_rows.begin(), sorted_rows.end(), 0);
  std::ranges::sort(sorted_rows, {}, [&](int32_t row) -> auto& { return voxels->ijk[row]; });
  for (const nanovdb::Coord& coord : voxels->ijk)
    leaves.insert(leaves.end(), cube_of(widen(coord), 8));
  for (const nanovdb::Tile& tile : voxels->tiles)
    tile_rows.emplace(std::pair(tile.edge, cube_of(widen(tile.origin), tile.edge)),
                      tile_rows.size());
}

VoxelMap::VoxelMap(const Case& c)
    : options_(adjudge::volume::options_of(c)),
      file_(adjudge::volume::file_grid(c)),
      first_index_(adjudge::volume::first_index(c)),
      // A store's results are read with the grid's own type, if it has one.
      reads_zero_(options_.job == Job::store ? options_.kind != nanovdb::Kind::value
                                             : adjudge::volume::asks_wrong_type(c)) {
  if (file_) {
    static std::mutex mutex;
    static std::shared_ptr<const Lists> last;
    const std::scoped_lock lock(mutex);
    if (!last || last->voxels.get() != &file_->voxels)
      last = std::make_shared<Lists>(std::shared_ptr<const nanovdb::Voxels>(file_, &file_->voxels));
    lists_ = last;
  } else {
    lists_ = std::make_shared<Lists>(
        std::make_shared<nanovdb::Voxels>(adjudge::volume::listed_voxels(c)));
    if (options_.job == Job::lookup_index) number_voxels();
  }
  values_ = options_.reads_array() ? c.input("values") : lists_->voxels->values;
  background_ = options_.reads_array() ? c.input("background") : lists_->voxels->background;
}

VoxelMap::VoxelMap(nanovdb::Voxels listed)
    : lists_(std::make_shared<Lists>(std::make_shared<nanovdb::Voxels>(std::move(listed)))),
      values_(lists_->voxels->values),
      background_(lists_->voxels->background) {
  options_.kind = lists_->voxels->kind;
  number_voxels();
}

std::optional<int64_t> VoxelMap::row_of(const Voxel& voxel) const {
  const auto voxel_in = [&](int32_t row) { return widen(lists_->voxels->ijk[row]); };
  const auto found = std::ranges::lower_bound(lists_->sorted_rows, voxel, {}, voxel_in);
  if (found == lists_->sorted_rows.end() || voxel_in(*found) != voxel) return std::nullopt;
  return *found;
}

int64_t VoxelMap::place_of(const Voxel& voxel) const {
  if (reads_zero_) return kNowhere;
  if (const std::optional<int64_t> row = row_of(voxel))
    return file_ && options_.reads_array() ? file_->indices[*row] : first_index_ + *row;
  if (options_.reads_array()) return kBackground;
  for (const int64_t edge : nanovdb::kEdges) {
    const auto tile = lists_->tile_rows.find({edge, cube_of(voxel, edge)});
    if (tile != lists_->tile_rows.end()) return kBackground - 1 - tile->second;
  }
  return kBackground;
}

std::pair<const Tensor&, int64_t> VoxelMap::find(int64_t place, int channel) const {
  if (place == kBackground) return {background_, channel};
  if (place >= 0) return {values_, place * background_.count() + channel};
  return {lists_->voxels->tile_values, (kBackground - 1 - place) * background_.count() + channel};
}

double VoxelMap::at(int64_t place, int channel) const {
  if (place == kNowhere) return 0;
  const auto [tensor, scalar] = find(place, channel);
  return tensor.at(scalar);
}

Expectation VoxelMap::exactly(int64_t place, int channel) const {
  if (place == kNowhere || !is_integer(background_.dtype()))
    return Expectation::exactly(at(place, channel));
  const auto [tensor, scalar] = find(place, channel);
  return Expectation::integer(tensor.integer_at(scalar));
}

std::string VoxelMap::describe(const Voxel& voxel, int channel) const {
  static constexpr std::array kNotes{"", " (wrong type)", " (background)", " (tile)"};
  const int64_t place = place_of(voxel);
  return fmt::format("({}) = {:.7g}{}", fmt::join(voxel, ","), at(place, channel),
                     kNotes.at(std::clamp<int64_t>(-place, 0, 3)));
}

/// NanoVDB orders voxels by their cube of edge 4096, then 128, then 8, and last by themselves.
void VoxelMap::number_voxels() {
  const bool by_leaf = indexes_whole_leaves(options_.kind);
  std::set<std::array<Voxel, 4>> ordered;
  for (const nanovdb::Coord& coord : lists_->voxels->ijk) {
    const Voxel voxel = widen(coord);
    ordered.insert({cube_of(voxel, 4096), cube_of(voxel, 128), cube_of(voxel, 8),
                    cube_of(voxel, by_leaf ? 8 : 1)});
  }
  for (const auto& path : ordered) numbers_.emplace(path.back(), numbers_.size());
}

int64_t VoxelMap::index_count() const {
  return indexes_whole_leaves(options_.kind) ? 512 * std::ssize(lists_->leaves)
                                             : std::ssize(lists_->voxels->ijk);
}

int64_t VoxelMap::linear_index(const Voxel& voxel) const {
  if (file_) {
    const std::optional<int64_t> row = row_of(voxel);
    return row ? file_->indices[*row] : -1;
  }
  const int64_t edge = indexes_whole_leaves(options_.kind) ? 8 : 1;
  const Voxel cube = cube_of(voxel, edge);
  const auto found = numbers_.find(cube);
  if (found == numbers_.end()) return -1;
  int64_t index = found->second;
  for (int axis = 0; axis < 3; ++axis) index = index * edge + (voxel[axis] - cube[axis] * edge);
  return first_index_ + index;
}

}  // namespace adjudge::reference::volume
