// The two ways to get from a voxel to its value: in the grid itself, or through an index.
//
// A field finds the `Block` of 8^3 voxels around a voxel by walking the tree, then the voxel's
// `Slot` in it, and reads that. Voxels that share a block share one walk.
#pragma once

#include "../common/rows.cuh"
#include "pnanovdb.cuh"

namespace adjudge::kernels::volume {

using Coord = pnanovdb_coord_t;

class Tree {
 public:
  __device__ explicit Tree(Grid grid)
      : buffer_(buffer_of(grid)),
        type_(pnanovdb_grid_get_grid_type(buffer_, header())),
        root_(pnanovdb_tree_get_root(buffer_, pnanovdb_grid_get_tree(buffer_, header()))) {}

  /// It remembers the nodes above the last voxel, so that a neighbour's walk starts low down.
  __device__ pnanovdb_readaccessor_t accessor() const {
    pnanovdb_readaccessor_t cache;
    pnanovdb_readaccessor_init(&cache, root_);
    return cache;
  }

 protected:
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

  __device__ Block outside() const {
    const unsigned offset = PNANOVDB_GRID_TYPE_GET(kType, root_off_background);
    return {at(pnanovdb_address_offset(root_.address, offset)), 0};
  }

  /// The grid must be readable.
  __device__ Block find(pnanovdb_readaccessor_t& cache, const Coord& voxel) const {
    const Coord first{voxel.x & ~7, voxel.y & ~7, voxel.z & ~7};
    pnanovdb_uint32_t level;
    const pnanovdb_address_t address =
        pnanovdb_readaccessor_get_value_address_and_level(kType, buffer_, &cache, &first, &level);
    return {at(address), level == 0 ? C : 0U};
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
    pnanovdb_readaccessor_t cache = accessor();
    const Block block = find(cache, voxel);
    if (block.step != 0) store_row(Rows<T>{slot(block, voxel), 0, 1, true}, 0, value);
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

  __device__ Block find(pnanovdb_readaccessor_t& cache, const Coord& voxel) const {
    pnanovdb_uint32_t level;
    pnanovdb_readaccessor_get_value_address_and_level(type_, buffer_, &cache, &voxel, &level);
    if (level != 0) return outside();
    return {cache.leaf, stores_indices() ? stored_first(cache.leaf) : counted_first(cache.leaf)};
  }

  __device__ int index(const Block& block, const Coord& voxel) const {
    if (block.first == kNone) return kNone;
    const unsigned offset = pnanovdb_leaf_coord_to_offset(&voxel);
    if (type_ != PNANOVDB_GRID_TYPE_ONINDEX && type_ != PNANOVDB_GRID_TYPE_ONINDEXMASK)
      return block.first + offset;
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
    pnanovdb_readaccessor_t cache = accessor();
    return index(find(cache, voxel), voxel);
  }

 private:
  static constexpr unsigned kFirstIndex = PNANOVDB_LEAF_BASE_SIZE;
  static constexpr unsigned kRanks = kFirstIndex + 8;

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
  pnanovdb_readaccessor_t cache = field.accessor();
  return field.read(field.slot(field.find(cache, voxel), voxel));
}

}  // namespace adjudge::kernels::volume
