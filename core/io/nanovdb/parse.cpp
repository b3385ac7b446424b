// Checks a NanoVDB buffer from outside, and lists what it holds.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/io/nanovdb/layout.hpp"
#include "core/model/error.hpp"

namespace adjudge::nanovdb {
namespace {

constexpr std::array<std::string_view, 3> kNodeNames{"leaf", "lower node", "upper node"};

template <class... Arguments>
[[noreturn]] void corrupt(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw InputError("the grid is corrupt: " +
                   fmt::format(cause, std::forward<Arguments>(arguments)...));
}

const Layout& check_headers(const Bytes& buffer) {
  if (buffer.size() < at::kHeadersEnd)
    corrupt("it has {} bytes, but its headers need {}", buffer.size(), at::kHeadersEnd);
  const auto magic = get<uint64_t>(buffer, 0);
  if (magic != kGridMagic && magic != kOldMagic) corrupt("it lacks NanoVDB's signature");
  check_version(get<uint32_t>(buffer, at::kVersion));
  if (const auto size = get<uint64_t>(buffer, at::kGridSize); size != buffer.size())
    corrupt("its header says {} bytes, but it has {}", size, buffer.size());
  return layout_of(get<uint32_t>(buffer, at::kType));
}

/// A grid holds its matrix and the inverse, each in f32 and f64. Some writers invert in f32.
void check_transform(const Grid& grid) {
  const auto close = [](double a, double b, double size) {
    return std::isfinite(size) && std::abs(a - b) <= 0x1p-10 * size;
  };
  const auto agree = [&](const auto& wide, const auto& narrow) {
    double size = 0;
    for (const double number : wide) size += std::abs(number);
    return std::ranges::equal(wide, narrow, [&](double a, double b) {
      return std::isfinite(a) && (format_of(DType::f32).round(a) == b || close(a, b, size));
    });
  };
  const Transform& wide = grid.transform;
  const Transform& narrow = grid.transform_f32;
  if (!agree(wide.matrix, narrow.matrix) || !agree(wide.inverse, narrow.inverse) ||
      !agree(wide.translation, narrow.translation)) {
    corrupt("the f32 and f64 copies of its transform disagree, or are not finite");
  }
  for (int i = 0; i < 9; ++i) {
    double product = 0;
    double size = 1;
    for (int k = 0; k < 3; ++k) {
      const double term = wide.matrix[i / 3 * 3 + k] * wide.inverse[3 * k + i % 3];
      product += term;
      size += std::abs(term);
    }
    if (!close(product, i % 4 == 0 ? 1 : 0, size))
      corrupt("its inverse transform does not undo its transform");
  }
}

class Parser {
 public:
  explicit Parser(Grid& grid)
      : grid_(grid), buffer_(grid.buffer), layout_(check_headers(grid.buffer)) {}

  void parse() {
    grid_.name = name_in_header(buffer_);
    grid_.transform = transform_at<double>(buffer_, at::kMapF64);
    grid_.transform_f32 = transform_at<float>(buffer_, at::kMapF32);
    check_transform(grid_);
    grid_.voxels.kind = layout_.kind;
    find_sections();
    walk_root();
    for (int level = 2; level >= 0; --level) {
      const auto& origins = origins_[level];
      if (const auto lost = std::ranges::find(origins, std::optional<Coord>());
          lost != origins.end())
        corrupt("nothing points to {} {}", kNodeNames[level], lost - origins.begin());
      for (size_t number = 0; number < origins.size(); ++number) {
        const size_t node = starts_[level] + number * layout_.node_size(level);
        level > 0 ? walk_node(level, node, *origins[number])
                  : list_leaf(node, *origins[number], number);
      }
    }
    if (layout_.kind != Kind::value) return;
    Voxels& voxels = grid_.voxels;
    const auto [dtype, channels] = layout_.type;
    Bytes background;
    append(background, root_ + layout_.background, 1);
    voxels.background = Tensor::from_bytes(dtype, {channels}, std::move(background));
    voxels.values =
        Tensor::from_bytes(dtype, {std::ssize(voxels.ijk), channels}, std::move(values_));
    voxels.tile_values =
        Tensor::from_bytes(dtype, {std::ssize(voxels.tiles), channels}, std::move(tile_values_));
  }

 private:
  /// The root and the nodes of each level must be aligned, inside the buffer and apart.
  void find_sections() {
    std::vector<std::pair<uint64_t, uint64_t>> sections;
    const auto claim = [&](std::string_view what, uint64_t start, uint64_t size) {
      if (start < at::kHeadersEnd || start > buffer_.size() || size > buffer_.size() - start)
        corrupt("{} bytes for the {} at offset {} do not fit in its {}", size, what, start,
                buffer_.size());
      if (start % kAlignment != 0) corrupt("the {} at offset {} is not aligned to 32", what, start);
      for (const auto& [begin, end] : sections) {
        if (start < end && begin < start + size) corrupt("the {} overlaps other nodes", what);
      }
      sections.emplace_back(start, start + size);
    };
    root_ = nodes_start(buffer_, kRootLevel);
    claim("root", root_, layout_.root_size);
    entries_ = get<uint32_t>(buffer_, root_ + at::kRootEntryCount);
    claim("root's table", root_ + layout_.root_size, entries_ * layout_.entry_size);
    for (int level = 0; level < kRootLevel; ++level) {
      const auto count = get<uint32_t>(buffer_, at::kNodeCounts + 4 * level);
      starts_[level] = nodes_start(buffer_, level);
      if (count > 0)
        claim(fmt::format("{} array", kNodeNames[level]), starts_[level],
              count * layout_.node_size(level));
      origins_[level].resize(count);
    }
    if (indexes_whole_leaves(layout_.kind)) {
      const size_t count = origins_[0].size() * kLeafVoxels;
      check_count(count);
      grid_.voxels.ijk.reserve(count);
      grid_.indices.reserve(count);
      if (layout_.kind == Kind::value) values_.reserve(count * layout_.value_size());
    }
  }

  static void check_count(size_t listed) {
    if (listed > kMaxVoxels)
      throw InputError("the grid is too large: the limit is 2^26 voxels or tiles");
  }

  /// Follows a child's offset. Each node has one parent, so the walk is linear in the buffer.
  void adopt(int level, uint64_t address, const Coord& origin) {
    const uint64_t offset = address - starts_[level];
    const uint64_t number = offset / layout_.node_size(level);
    if (offset % layout_.node_size(level) != 0 || number >= origins_[level].size())
      corrupt("the offset of the {} at {} does not point to one", kNodeNames[level],
              coord_text(origin));
    if (origins_[level][number]) corrupt("{} {} has two parents", kNodeNames[level], number);
    origins_[level][number] = origin;
  }

  void append(Bytes& to, size_t address, size_t values) const {
    const auto bytes = buffer_.subspan(address, values * layout_.value_size());
    to.insert(to.end(), bytes.begin(), bytes.end());
  }

  bool is_listed_tile(size_t value) const {
    return layout_.kind == Kind::value &&
           std::memcmp(&buffer_[value], &buffer_[root_ + layout_.background],
                       layout_.value_size()) != 0;
  }

  void list_tile(size_t value, const Tile& tile) {
    grid_.voxels.tiles.push_back(tile);
    check_count(grid_.voxels.tiles.size());
    append(tile_values_, value, 1);
  }

  void walk_root() {
    std::set<uint64_t> keys;
    for (size_t number = 0; number < entries_; ++number) {
      const size_t entry = root_ + layout_.root_size + number * layout_.entry_size;
      const auto key = get<uint64_t>(buffer_, entry);
      const auto part = [&](int shift) { return static_cast<int32_t>(key >> shift << 12); };
      const Coord origin{part(42), part(21), part(0)};
      if (key_of(origin) != key || !keys.insert(key).second)
        corrupt("entry {} of the root has a bad or repeated key", number);
      if (const auto child = get<uint64_t>(buffer_, entry + at::kEntryChild); child != 0) {
        adopt(2, root_ + child, origin);
      } else if (is_listed_tile(entry + layout_.entry_value)) {
        list_tile(entry + layout_.entry_value, {origin, kEdges[2]});
      }
    }
  }

  void walk_node(int level, size_t node, const Coord& origin) {
    const size_t mask = node + layout_.child_mask(level);
    const size_t step = layout_.slot_size(level);
    size_t address = node + layout_.tables[level];
    for (int slot = 0; slot < kSlots[level]; ++slot, address += step) {
      if (get_bit(buffer_, mask, slot)) {
        adopt(level - 1, node + get<uint64_t>(buffer_, address), slot_origin(origin, level, slot));
      } else if (is_listed_tile(address)) {
        list_tile(address, {slot_origin(origin, level, slot), kEdges[level - 1]});
      }
    }
  }

  void list_leaf(size_t leaf, const Coord& origin, size_t number) {
    if (const Coord claimed = node_origin(get<Coord>(buffer_, leaf), 0); claimed != origin)
      corrupt("the leaf at {} says that it is at {}", coord_text(origin), coord_text(claimed));
    const bool whole = indexes_whole_leaves(layout_.kind);
    if (!whole && get<uint64_t>(buffer_, leaf + at::kLeafRanks) != ranks_of(buffer_, leaf))
      corrupt("the counts of the leaf at {} do not match its mask", coord_text(origin));
    // The buffer counts from 1, with 0 for none.
    uint64_t stored = 1 + number * kLeafVoxels;
    if (layout_.kind == Kind::value) {
      append(values_, leaf + layout_.tables[0], kLeafVoxels);
    } else {
      stored = get<uint64_t>(buffer_, leaf + at::kLeafFirstIndex);
    }
    for (int slot = 0; slot < kLeafVoxels; ++slot) {
      if (!whole && !get_bit(buffer_, leaf + at::kLeafActive, slot)) continue;
      if (stored == 0 || stored > INT32_MAX)
        corrupt("the leaf at {} has the index {}, outside 1 to 2^31 - 1", coord_text(origin),
                stored);
      grid_.voxels.ijk.push_back(slot_origin(origin, 0, slot));
      grid_.indices.push_back(static_cast<int32_t>(stored - 1));
      grid_.index_count = std::max(grid_.index_count, static_cast<int64_t>(stored++));
    }
    check_count(grid_.indices.size());
  }

  Grid& grid_;
  std::span<const std::byte> buffer_;
  const Layout& layout_;
  size_t root_ = 0;
  size_t entries_ = 0;
  std::array<uint64_t, 3> starts_{};
  /// By level and number: where a parent has put each node.
  std::array<std::vector<std::optional<Coord>>, 3> origins_;
  Bytes values_;
  Bytes tile_values_;
};

}  // namespace

Grid parse_grid(Bytes buffer) {
  Grid grid{.buffer = std::move(buffer)};
  Parser(grid).parse();
  return grid;
}

std::vector<int64_t> value_offsets(const Grid& grid) {
  constexpr size_t kVoxels = 512;
  const Layout& layout = layout_of(get<uint32_t>(grid.buffer, at::kType));
  const size_t first = nodes_start(grid.buffer, 0) + layout.tables[0];
  std::vector<int64_t> offsets;
  offsets.reserve(grid.indices.size());
  for (const size_t index : grid.indices) {
    offsets.push_back(static_cast<int64_t>(first + index / kVoxels * layout.node_size(0) +
                                           index % kVoxels * layout.value_size()));
  }
  return offsets;
}

std::optional<Coord> voxel_at_byte(const Grid& grid, size_t byte) {
  const Layout& layout = layout_of(get<uint32_t>(grid.buffer, at::kType));
  const size_t offset = byte - nodes_start(grid.buffer, 0);
  const size_t within = offset % layout.node_size(0);
  if (offset / layout.node_size(0) >= get<uint32_t>(grid.buffer, at::kNodeCounts) ||
      within < layout.tables[0]) {
    return std::nullopt;
  }
  return slot_origin(node_origin(get<Coord>(grid.buffer, byte - within), 0), 0,
                     static_cast<int>((within - layout.tables[0]) / layout.value_size()));
}

}  // namespace adjudge::nanovdb
