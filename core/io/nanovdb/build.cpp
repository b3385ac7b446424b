// Makes a NanoVDB buffer from a list of voxels.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "core/io/nanovdb/layout.hpp"
#include "core/model/error.hpp"

namespace adjudge::nanovdb {
namespace {

constexpr uint32_t kHasBoxes = 2;
constexpr uint32_t kBreadthFirst = 32;
constexpr uint32_t kIndexGridClass = 8;

/// Sorts by the upper node's origin, and then by slot on the way down.
auto path_of(const Coord& voxel) {
  return std::tuple(node_origin(voxel, 2), node_origin(voxel, 1), node_origin(voxel, 0), voxel);
}

struct TreeOrder {
  bool operator()(const Coord& a, const Coord& b) const { return is_kept_before(a, b); }
};

/// The level of the node that a tile stands in for.
int level_of(const Tile& tile) {
  return static_cast<int>(std::ranges::find(kEdges, tile.edge) - kEdges.begin());
}

struct Box {
  Coord min{INT32_MAX, INT32_MAX, INT32_MAX};
  Coord max{INT32_MIN, INT32_MIN, INT32_MIN};

  void add(const Coord& origin, int32_t edge) {
    for (int axis = 0; axis < 3; ++axis) {
      min[axis] = std::min(min[axis], origin[axis]);
      max[axis] = std::max(max[axis], origin[axis] + (edge - 1));
    }
  }
};

struct Node {
  size_t address = 0;
  Box box;
};

/// Which nodes there are, and where each goes.
struct Plan {
  const Layout& layout;
  std::vector<int32_t> rows;  ///< Of the voxels, in the grid's order.
  std::array<std::map<Coord, Node, TreeOrder>, 3> nodes;
  std::map<Coord, size_t> root_entries;
  std::array<size_t, 3> starts{};
  Box box;
  size_t size = 0;

  Plan(const Voxels& voxels, int64_t first_index) : layout(layout_of(voxels.kind, voxels.type())) {
    add_voxels(voxels.ijk);
    add_tiles(voxels.tiles);
    size = at::kHeadersEnd + layout.root_size;
    for (auto& entry : root_entries) entry.second = std::exchange(size, size + layout.entry_size);
    for (int level = 2; level >= 0; --level) {
      starts[level] = size;
      for (auto& node : nodes[level])
        node.second.address = std::exchange(size, size + layout.node_size(level));
    }
    if (size > kMaxGridBytes) {
      throw InputError(fmt::format(
          "the grid would take {} MiB, with {} upper nodes of 4096^3 voxels; the limit is {} MiB",
          size >> 20, nodes[2].size(), kMaxGridBytes >> 20));
    }
    if (first_index + index_count() > INT32_MAX)
      throw InputError("the grid's indices would pass 2^31 - 1");
  }

  int64_t index_count() const {
    return indexes_whole_leaves(layout.kind) ? std::ssize(nodes[0]) * kLeafVoxels
                                             : std::ssize(rows);
  }

 private:
  void add_ancestors(const Coord& origin, int32_t edge, int first_level) {
    for (int level = first_level; level < kRootLevel; ++level)
      nodes[level][node_origin(origin, level)].box.add(origin, edge);
    root_entries[node_origin(origin, 2)];
    box.add(origin, edge);
  }

  void add_voxels(const std::vector<Coord>& ijk) {
    rows.resize(ijk.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, TreeOrder(), [&](int32_t row) -> auto& { return ijk[row]; });
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i > 0 && ijk[rows[i - 1]] == ijk[rows[i]]) {
        throw InputError(fmt::format("rows {} and {} of 'ijk' are both voxel {}", rows[i - 1],
                                     rows[i], coord_text(ijk[rows[i]])));
      }
      add_ancestors(ijk[rows[i]], 1, 0);
    }
  }

  void add_tiles(const std::vector<Tile>& tiles) {
    const auto refuse = [](const Tile& tile, std::string_view cause) {
      throw InputError(
          fmt::format("the tile at {} with edge {} {}", coord_text(tile.origin), tile.edge, cause));
    };
    for (const Tile& tile : tiles) {
      if (level_of(tile) == kRootLevel) refuse(tile, "must have an edge of 8, 128 or 4096");
      if (node_origin(tile.origin, level_of(tile)) != tile.origin)
        refuse(tile, "must start on a multiple of its edge");
      add_ancestors(tile.origin, tile.edge, level_of(tile) + 1);
    }
    std::set<std::pair<Coord, int32_t>> seen;
    for (const Tile& tile : tiles) {
      if (nodes[level_of(tile)].contains(tile.origin) ||
          !seen.emplace(tile.origin, tile.edge).second)
        refuse(tile, "overlaps a voxel or another tile");
    }
  }
};

class Writer {
 public:
  Writer(const Plan& plan, Grid& grid)
      : plan_(plan), layout_(plan.layout), grid_(grid), buffer_(grid.buffer) {}

  void write(int64_t first_index) {
    write_headers(first_index);
    write_transform<float>(at::kMapF32);
    write_transform<double>(at::kMapF64);
    write_extent();
    write_root();
    for (int level = 2; level >= 0; --level) {
      for (const auto& [origin, node] : plan_.nodes[level]) write_node(level, origin, node);
    }
    for (size_t row = 0; row < grid_.voxels.tiles.size(); ++row) write_tile(row);
    write_voxels(first_index);
  }

 private:
  bool holds_values() const { return layout_.kind == Kind::value; }

  void set_bit(size_t mask, int bit) { buffer_[mask + bit / 8] |= std::byte{1} << (bit % 8); }

  void put_value(size_t address, const Tensor& values, int64_t row) {
    for (int channel = 0; holds_values() && channel < layout_.type.channels; ++channel) {
      const auto bytes = values.element_bytes(row * layout_.type.channels + channel);
      std::ranges::copy(bytes, &buffer_[address + channel * bytes.size()]);
    }
  }

  void write_headers(int64_t first_index) {
    put(buffer_, 0, kGridMagic);
    put(buffer_, at::kChecksum, UINT64_MAX);  // Which means none.
    put(buffer_, at::kVersion, kWrittenVersion);
    put(buffer_, at::kFlags, kHasBoxes | kBreadthFirst);
    put<uint32_t>(buffer_, at::kGridCount, 1);
    put<uint64_t>(buffer_, at::kGridSize, plan_.size);
    std::memcpy(&buffer_[at::kName], grid_.name.data(), std::min<size_t>(grid_.name.size(), 255));
    put<uint32_t>(buffer_, at::kClass, holds_values() ? 0 : kIndexGridClass);
    put(buffer_, at::kType, layout_.code);
    put<uint64_t>(buffer_, at::kBlindData, plan_.size);
    if (!holds_values()) put(buffer_, at::kValueCount, 1 + first_index + plan_.index_count());
    for (int level = 0; level < kRootLevel; ++level) {
      put<uint64_t>(buffer_, at::kTree + 8 * level, plan_.starts[level] - at::kTree);
      put<uint32_t>(buffer_, at::kNodeCounts + 4 * level, plan_.nodes[level].size());
    }
    put<uint64_t>(buffer_, at::kTree + 8 * kRootLevel, at::kHeadersEnd - at::kTree);
    put<uint64_t>(buffer_, at::kVoxelCount, plan_.rows.size());
  }

  template <class T>
  void write_transform(size_t address) {
    const auto append = [&](const auto& numbers) {
      for (const double number : numbers)
        put(buffer_, std::exchange(address, address + sizeof(T)), static_cast<T>(number));
    };
    append(grid_.transform.matrix);
    append(grid_.transform.inverse);
    append(grid_.transform.translation);
    append(std::array{1.0});  // The taper of a frustum, which nothing uses.
  }

  /// A voxel's size, and the box around all of them, in world space.
  void write_extent() {
    const Matrix& matrix = grid_.transform.matrix;
    for (int row = 0; row < 3; ++row) {
      double low = grid_.transform.translation[row];
      double high = low;
      for (int axis = 0; axis < 3 && !plan_.root_entries.empty(); ++axis) {
        const double from = matrix[3 * row + axis] * plan_.box.min[axis];
        const double to = matrix[3 * row + axis] * (plan_.box.max[axis] + 1.0);
        low += std::min(from, to);
        high += std::max(from, to);
      }
      put(buffer_, at::kWorldBox + 8 * row, low);
      put(buffer_, at::kWorldBox + 24 + 8 * row, high);
      put(buffer_, at::kVoxelSize + 8 * row,
          std::hypot(matrix[row], matrix[3 + row], matrix[6 + row]));
    }
  }

  void write_root() {
    put(buffer_, at::kHeadersEnd, plan_.box);
    put<uint32_t>(buffer_, at::kHeadersEnd + at::kRootEntryCount, plan_.root_entries.size());
    put_value(at::kHeadersEnd + layout_.background, grid_.voxels.background, 0);
    for (const auto& [origin, entry] : plan_.root_entries) put(buffer_, entry, key_of(origin));
  }

  /// Fills a node with the background, and links it to its parent, which has been written.
  void write_node(int level, const Coord& origin, const Node& node) {
    if (level > 0) {
      put(buffer_, node.address, node.box);
    } else {
      put(buffer_, node.address, node.box.min);
      for (int axis = 0; axis < 3; ++axis)
        put<uint8_t>(buffer_, node.address + at::kLeafSpan + axis,
                     node.box.max[axis] - node.box.min[axis]);
      put<uint8_t>(buffer_, node.address + at::kLeafSpan + 3, kHasBoxes);
    }
    if (holds_values()) {
      const size_t table = node.address + layout_.tables[level];
      put_value(table, grid_.voxels.background, 0);
      for (int filled = 1; filled < kSlots[level]; filled *= 2) {
        const size_t bytes = filled * layout_.slot_size(level);
        std::memcpy(&buffer_[table + bytes], &buffer_[table], bytes);
      }
    }
    if (level == 2) {
      put<uint64_t>(buffer_, plan_.root_entries.at(origin) + at::kEntryChild,
                    node.address - at::kHeadersEnd);
      return;
    }
    const size_t parent = address_of(origin, level + 1);
    const int slot = slot_of(origin, level + 1);
    set_bit(parent + layout_.child_mask(level + 1), slot);
    put<uint64_t>(buffer_, parent + layout_.slot(level + 1, slot), node.address - parent);
  }

  size_t address_of(const Coord& voxel, int level) const {
    return plan_.nodes[level].at(node_origin(voxel, level)).address;
  }

  void write_tile(int64_t row) {
    const Tile& tile = grid_.voxels.tiles[row];
    const int level = level_of(tile) + 1;
    const size_t count = at::kTileCounts + 4 * level_of(tile);
    put(buffer_, count, get<uint32_t>(buffer_, count) + 1);
    put(buffer_, at::kVoxelCount,
        get<uint64_t>(buffer_, at::kVoxelCount) + uint64_t{1} * tile.edge * tile.edge * tile.edge);
    if (level == kRootLevel) {
      const size_t entry = plan_.root_entries.at(tile.origin);
      put<uint32_t>(buffer_, entry + at::kEntryActive, 1);
      put_value(entry + layout_.entry_value, grid_.voxels.tile_values, row);
      return;
    }
    const size_t parent = address_of(tile.origin, level);
    const int slot = slot_of(tile.origin, level);
    set_bit(parent + at::kNodeActive, slot);
    put_value(parent + layout_.slot(level, slot), grid_.voxels.tile_values, row);
  }

  void write_voxels(int64_t first_index) {
    const bool whole_leaves = indexes_whole_leaves(layout_.kind);
    grid_.indices.resize(plan_.rows.size());
    int64_t next = first_index;
    auto row = plan_.rows.begin();
    for (const auto& [origin, leaf] : plan_.nodes[0]) {
      // The buffer counts from 1.
      if (!holds_values()) put(buffer_, leaf.address + at::kLeafFirstIndex, next + 1);
      for (; row != plan_.rows.end() && node_origin(grid_.voxels.ijk[*row], 0) == origin; ++row) {
        const int slot = slot_of(grid_.voxels.ijk[*row], 0);
        set_bit(leaf.address + at::kLeafActive, slot);
        if (layout_.kind == Kind::index_mask || layout_.kind == Kind::on_index_mask)
          set_bit(leaf.address + at::kLeafExtraMask, slot);
        put_value(leaf.address + layout_.slot(0, slot), grid_.voxels.values, *row);
        grid_.indices[*row] = static_cast<int32_t>(whole_leaves ? next + slot : next++);
      }
      if (whole_leaves) next += kLeafVoxels;
      if (!holds_values())
        put(buffer_, leaf.address + at::kLeafRanks, ranks_of(buffer_, leaf.address));
    }
    grid_.index_count = next;
  }

  const Plan& plan_;
  const Layout& layout_;
  Grid& grid_;
  std::span<std::byte> buffer_;
};

}  // namespace

Transform Transform::of(const Matrix& matrix, const std::array<double, 3>& translation) {
  // The wider exponent keeps the determinant of any f64 matrix in range.
  const auto cofactor = [&](int row, int column) {
    const auto entry = [&](int down, int right) -> long double {
      return matrix[(row + down) % 3 * 3 + (column + right) % 3];
    };
    return entry(1, 1) * entry(2, 2) - entry(1, 2) * entry(2, 1);
  };
  const long double determinant =
      matrix[0] * cofactor(0, 0) + matrix[1] * cofactor(0, 1) + matrix[2] * cofactor(0, 2);
  const auto finite = [](double number) { return std::isfinite(number); };
  if (!std::ranges::all_of(matrix, finite) || !std::ranges::all_of(translation, finite))
    throw InputError("a grid's matrix and translation must be finite");
  Transform transform{.matrix = matrix, .translation = translation};
  for (int i = 0; i < 9; ++i)
    transform.inverse[i] = static_cast<double>(cofactor(i % 3, i / 3) / determinant);
  if (!std::ranges::all_of(transform.inverse, finite))
    throw InputError("the matrix is singular, but a grid's transform must have an inverse");
  return transform;
}

bool is_kept_before(const Coord& a, const Coord& b) { return path_of(a) < path_of(b); }

void check_buildable(const Voxels& voxels, int64_t first_index) {
  const Plan plan(voxels, first_index);
}

Grid build_grid(Voxels voxels, const BuildOptions& options) {
  const Plan plan(voxels, options.first_index);
  Grid grid{.name = options.name,
            .buffer = Bytes(plan.size),
            .voxels = std::move(voxels),
            .transform = options.transform};
  Writer(plan, grid).write(options.first_index);
  grid.transform_f32 = transform_at<float>(grid.buffer, at::kMapF32);
  return grid;
}

}  // namespace adjudge::nanovdb
