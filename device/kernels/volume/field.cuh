// The two ways to get from a voxel to its value: in the grid itself, or through an index.
//
// A field walks the tree to the region of 128^3 voxels around a voxel, finds the `Block` of 8^3 in
// that, then the voxel's `Slot`, and reads that. Voxels share the steps that they have in common.
#pragma once

#include "../common/rows.cuh"
#include "pnanovdb.cuh"

namespace adjudge::kernels::volume {

using Coord = pnanovdb_coord_t;

/// What a grid holds for a cube of voxels: a node of the tree, or one value for them all.
struct Cube {
  pnanovdb_address_t address;
  bool is_node;
};

class Tree {
 public:
  __device__ explicit Tree(Grid grid)
      : buffer_(buffer_of(grid)),
        type_(pnanovdb_grid_get_grid_type(buffer_, header())),
        root_(pnanovdb_tree_get_root(buffer_, pnanovdb_grid_get_tree(buffer_, header()))) {}

 protected:
  /// The cube of 128^3 voxels around a voxel. `type` is the grid's, and may be a constant.
  __device__ Cube region_of(pnanovdb_grid_type_t type, const Coord& voxel) const {
    const pnanovdb_root_tile_handle_t tile = pnanovdb_root_find_tile(type, buffer_, root_, &voxel);
    if (pnanovdb_address_is_null(tile.address)) return {background(type), false};
    if (pnanovdb_root_tile_get_child(buffer_, tile) == 0) {
      const unsigned offset = PNANOVDB_GRID_TYPE_GET(type, root_tile_off_value);
      return {pnanovdb_address_offset(tile.address, offset), false};
    }
    const pnanovdb_upper_handle_t upper = pnanovdb_root_get_child(type, buffer_, root_, tile);
    const unsigned entry = pnanovdb_upper_coord_to_offset(&voxel);
    if (!pnanovdb_upper_get_child_mask(buffer_, upper, entry))
      return {pnanovdb_upper_get_table_address(type, buffer_, upper, entry), false};
    return {pnanovdb_upper_get_child(type, buffer_, upper, entry).address, true};
  }

  /// The cube of 8^3 voxels around a voxel of `region`.
  __device__ Cube block_of(pnanovdb_grid_type_t type, Cube region, const Coord& voxel) const {
    if (!region.is_node) return region;
    const pnanovdb_lower_handle_t lower{region.address};
    const unsigned entry = pnanovdb_lower_coord_to_offset(&voxel);
    if (!pnanovdb_lower_get_child_mask(buffer_, lower, entry))
      return {pnanovdb_lower_get_table_address(type, buffer_, lower, entry), false};
    return {pnanovdb_lower_get_child(type, buffer_, lower, entry).address, true};
  }

  __device__ pnanovdb_address_t background(pnanovdb_grid_type_t type) const {
    return pnanovdb_address_offset(root_.address,
                                   PNANOVDB_GRID_TYPE_GET(type, root_off_background));
  }

  pnanovdb_buf_t buffer_;
  pnanovdb_grid_type_t type_;
  pnanovdb_root_handle_t root_;
};

// clang-format off
template <class T, int C> inline constexpr unsigned kGridType = PNANOVDB_GRID_TYPE_UNKNOWN;
template <> inline constexpr unsigned kGridType<int, 1> = PNANOVDB_GRID_TYPE_INT32;
template <> inline constexpr unsigned kGridType<unsigned, 1> = PNANOVDB_GRID_TYPE_UINT32;
template <> inline constexpr unsigned kGridType<long long, 1> = PNANOVDB_GRID_TYPE_INT64;
template <> inline constexpr unsigned kGridType<float, 1> = PNANOVDB_GRID_TYPE_FLOAT;
template <> inline constexpr unsigned kGridType<float, 3> = PNANOVDB_GRID_TYPE_VEC3F;
template <> inline constexpr unsigned kGridType<float, 4> = PNANOVDB_GRID_TYPE_VEC4F;
template <> inline constexpr unsigned kGridType<double, 1> = PNANOVDB_GRID_TYPE_DOUBLE;
template <> inline constexpr unsigned kGridType<double, 3> = PNANOVDB_GRID_TYPE_VEC3D;
template <> inline constexpr unsigned kGridType<double, 4> = PNANOVDB_GRID_TYPE_VEC4D;
// clang-format on

/// The values of a value grid. On a grid of another type it reads 0 and stores nothing.
/// Reads go through the read-only cache, so one kernel must not both store to a grid and read it.
template <class T, int C>
class ValueField : public Tree {
  static constexpr unsigned kType = kGridType<T, C>;
  static_assert(kType != PNANOVDB_GRID_TYPE_UNKNOWN, "NanoVDB has no grid of this type");

 public:
  using Source = Grid;
  using Scalar = T;
  static constexpr int kChannels = C;
  static constexpr bool kIndexed = false;

  struct Block {
    T* first;
    unsigned step;  ///< Scalars from one voxel to the next; 0 in a tile and in the background.
  };
  using Slot = T*;

  using Tree::Tree;

  __device__ bool readable() const { return type_ == kType; }

  __device__ Block outside() const { return {at(background(kType)), 0}; }

  /// The grid must be readable.
  __device__ Cube region(const Coord& voxel) const { return region_of(kType, voxel); }

  __device__ Block find(Cube region, const Coord& voxel) const {
    const Cube block = block_of(kType, region, voxel);
    if (!block.is_node) return {at(block.address), 0};
    return {at(pnanovdb_leaf_get_table_address(kType, buffer_, {block.address}, 0)), C};
  }

  __device__ Slot slot(const Block& block, const Coord& voxel) const {
    return block.first + block.step * pnanovdb_leaf_coord_to_offset(&voxel);
  }

  __device__ Vector<T, C> read(Slot slot) const {
    // Values in the root are not aligned as vectors.
    return load_vector<C>(slot, 1, reinterpret_cast<uint64_t>(slot) % (C * sizeof(T)) == 0);
  }

  /// Changes only a voxel of a leaf: a tile or the background stands for many.
  __device__ void store(const Coord& voxel, const Vector<T, C>& value) const {
    if (!readable()) return;
    const Block block = find(region(voxel), voxel);
    if (block.step != 0) store_row(Rows<T>{slot(block, voxel), 0, 1, true}, 0, value);
  }

  /// Where a voxel that can be stored to has its gradient, in memory that is laid out like this
  /// grid's. It is null for any other. The grid must be readable.
  __device__ T* gradient_in(Grid gradients, const Coord& voxel) const {
    const Block block = find(region(voxel), voxel);
    if (block.step == 0) return nullptr;
    return reinterpret_cast<T*>(gradients.words) + (slot(block, voxel) - at({0}));
  }

 private:
  __device__ T* at(pnanovdb_address_t address) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(buffer_.data) + address.byte_offset);
  }
};

/// The linear indices of a grid of any type. They count from 0.
class Indices : public Tree {
 public:
  static constexpr int kNone = -1;

  struct Block {
    pnanovdb_leaf_handle_t leaf;
    int first;  ///< The index of the leaf's first voxel that has one; kNone outside the leaves.
  };

  using Tree::Tree;

  __device__ Block outside() const { return {{pnanovdb_address_null()}, kNone}; }

  __device__ Cube region(const Coord& voxel) const { return region_of(type_, voxel); }

  __device__ Block find(Cube region, const Coord& voxel) const {
    const Cube block = block_of(type_, region, voxel);
    if (!block.is_node) return outside();
    const pnanovdb_leaf_handle_t leaf{block.address};
    return {leaf, stores_indices() ? stored_first(leaf) : counted_first(leaf)};
  }

  __device__ int index(const Block& block, const Coord& voxel) const {
    if (block.first == kNone) return kNone;
    const unsigned offset = pnanovdb_leaf_coord_to_offset(&voxel);
    if (!counts_active()) return block.first + offset;
    // Only active voxels count. The leaf has their number before each word of its mask but the
    // first.
    const unsigned word = offset / 64;
    const uint64_t bit = uint64_t{1} << offset % 64;
    const uint64_t mask = read_leaf(block.leaf, PNANOVDB_LEAF_OFF_VALUE_MASK + 8 * word);
    if ((mask & bit) == 0) return kNone;
    const int before = word == 0 ? 0 : read_leaf(block.leaf, kRanks) >> 9 * (word - 1) & 511;
    return block.first + before + __popcll(mask & (bit - 1));
  }

  __device__ int index(const Coord& voxel) const {
    return index(find(region(voxel), voxel), voxel);
  }

  /// How many voxels have an index.
  __device__ int count() const {
    const pnanovdb_tree_handle_t tree = pnanovdb_grid_get_tree(buffer_, header());
    if (counts_active()) return static_cast<int>(pnanovdb_tree_get_voxel_count(buffer_, tree));
    return pnanovdb_tree_get_node_count_leaf(buffer_, tree) * PNANOVDB_LEAF_TABLE_COUNT;
  }

 private:
  static constexpr unsigned kFirstIndex = PNANOVDB_LEAF_BASE_SIZE;
  static constexpr unsigned kRanks = kFirstIndex + 8;

  __device__ bool counts_active() const {
    return type_ == PNANOVDB_GRID_TYPE_ONINDEX || type_ == PNANOVDB_GRID_TYPE_ONINDEXMASK;
  }

  __device__ bool stores_indices() const {
    return type_ >= PNANOVDB_GRID_TYPE_INDEX && type_ <= PNANOVDB_GRID_TYPE_ONINDEXMASK;
  }

  __device__ uint64_t read_leaf(pnanovdb_leaf_handle_t leaf, unsigned offset) const {
    return pnanovdb_read_uint64(buffer_, pnanovdb_address_offset(leaf.address, offset));
  }

  /// The buffer counts from 1.
  __device__ int stored_first(pnanovdb_leaf_handle_t leaf) const {
    return static_cast<int>(read_leaf(leaf, kFirstIndex)) - 1;
  }

  /// In a value grid, 512 times the leaf's number. Nodes are multiples of 32 bytes, which keeps the
  /// division in 32 bits.
  __device__ int counted_first(pnanovdb_leaf_handle_t leaf) const {
    const pnanovdb_tree_handle_t tree = pnanovdb_grid_get_tree(buffer_, header());
    const uint64_t leaves =
        tree.address.byte_offset + pnanovdb_tree_get_node_offset_leaf(buffer_, tree);
    const auto distance = static_cast<unsigned>((leaf.address.byte_offset - leaves) / 32);
    return distance / (PNANOVDB_GRID_TYPE_GET(type_, leaf_size) / 32) * PNANOVDB_LEAF_TABLE_COUNT;
  }
};

/// The values of an IndexedArray.
template <class T, int C>
class IndexedField : public Indices {
 public:
  using Source = IndexedArray<T>;
  using Scalar = T;
  static constexpr int kChannels = C;
  static constexpr bool kIndexed = true;

  using Slot = int;  ///< A row of the values, or kNone for the background.

  __device__ explicit IndexedField(const Source& array)
      : Indices(array.grid),
        rows_(array.rows),
        values_(array.values),
        background_(load_row<C>(array.background, 0)) {}

  __device__ bool readable() const { return true; }

  __device__ Slot slot(const Block& block, const Coord& voxel) const {
    const int linear = index(block, voxel);
    return rows_ == nullptr || linear == kNone ? linear : __ldg(rows_ + linear);
  }

  __device__ Vector<T, C> read(Slot slot) const {
    return slot == kNone ? background_ : load_row<C>(values_, slot);
  }

 private:
  const int* rows_;
  Rows<const T> values_;
  Vector<T, C> background_;
};

template <class Field>
using ValueOf = Vector<typename Field::Scalar, Field::kChannels>;

template <class Field>
__device__ inline ValueOf<Field> lookup(const Field& field, const Coord& voxel) {
  if (!field.readable()) return {};
  return field.read(field.slot(field.find(field.region(voxel), voxel), voxel));
}

}  // namespace adjudge::kernels::volume
