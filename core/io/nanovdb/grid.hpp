// NanoVDB grids: a buffer for kernels, and the same voxels as a plain list for everyone else.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/tensor.hpp"

namespace adjudge::nanovdb {

using Coord = std::array<int32_t, 3>;
/// "(1,2,3)"
std::string coord_text(const Coord& coord);

/// A value grid stores values. The others store indices into an array: `index` for all 512 voxels
/// of a leaf, `on_index` for the active ones. The mask types carry one more bit a voxel.
enum class Kind : uint8_t { value, index, on_index, index_mask, on_index_mask };
inline constexpr std::array<std::string_view, 5> kKindNames{"value", "index", "on_index",
                                                            "index_mask", "on_index_mask"};
inline std::string_view kind_name(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }
inline bool indexes_whole_leaves(Kind kind) {
  return kind != Kind::on_index && kind != Kind::on_index_mask;
}

struct ValueType {
  DType dtype = DType::f32;
  int channels = 1;

  /// "f32x3"
  std::string name() const;
  bool operator==(const ValueType&) const = default;
};
inline constexpr std::array<ValueType, 9> kValueTypes{{{DType::f32, 1},
                                                       {DType::f32, 3},
                                                       {DType::f32, 4},
                                                       {DType::f64, 1},
                                                       {DType::f64, 3},
                                                       {DType::f64, 4},
                                                       {DType::i32, 1},
                                                       {DType::u32, 1},
                                                       {DType::i64, 1}}};

/// The sides of a leaf, a lower node and an upper node, in voxels. A tile has one of these too.
inline constexpr std::array<int32_t, 3> kEdges{8, 128, 4096};

/// A cube of one value, in place of a node.
struct Tile {
  Coord origin;
  int32_t edge;
  bool operator==(const Tile&) const = default;
};

/// Row-major.
using Matrix = std::array<double, 9>;

/// world = matrix * index + translation
struct Transform {
  Matrix matrix{1, 0, 0, 0, 1, 0, 0, 0, 1};
  Matrix inverse = matrix;
  std::array<double, 3> translation{};

  /// Throws InputError unless all is finite and the matrix has an inverse.
  static Transform of(const Matrix& matrix, const std::array<double, 3>& translation);
};

/// What a grid holds. Only a value grid has values, a background and tiles.
struct Voxels {
  Kind kind = Kind::value;
  std::vector<Coord> ijk;
  Tensor values;      ///< [m,C]
  Tensor background;  ///< [C]
  std::vector<Tile> tiles;
  Tensor tile_values;  ///< [t,C]

  ValueType type() const { return {background.dtype(), static_cast<int>(background.count())}; }
};

struct Grid {
  std::string name;
  Bytes buffer;
  Voxels voxels;
  std::vector<int32_t> indices;  ///< The linear index, from 0, of each of `voxels.ijk`.
  int64_t index_count = 0;       ///< One past the largest index, listed or not.
  Transform transform;
  Transform transform_f32;  ///< The buffer holds the transform twice.
};

/// The largest buffer, and the most voxels that a parsed grid may list.
inline constexpr size_t kMaxGridBytes = size_t{1} << 31;
inline constexpr int64_t kMaxVoxels = int64_t{1} << 26;

struct BuildOptions {
  std::string name;
  Transform transform;
  int64_t first_index = 0;  ///< Where an index grid starts to number its voxels.
};

/// Lays the nodes out in NanoVDB's own order. The listed voxels are active, and the rest of their
/// leaves hold the background. Throws what `check_buildable` throws.
Grid build_grid(Voxels voxels, const BuildOptions& options = {});
/// Throws InputError for a repeated voxel, a misplaced tile, or a grid that would be too large.
void check_buildable(const Voxels& voxels, int64_t first_index = 0);
/// Whether a built grid keeps voxel `a` before `b`.
bool is_kept_before(const Coord& a, const Coord& b);

/// Checks every size and offset that a kernel would follow, and throws InputError at the first that
/// is wrong. Lists each voxel that has an index, and each tile that is not the background.
Grid parse_grid(Bytes buffer);

/// Where each listed voxel's value lies in a value grid's buffer, in bytes.
std::vector<int64_t> value_offsets(const Grid& grid);
/// The voxel of a leaf whose value includes this byte of a value grid's buffer, if there is one.
std::optional<Coord> voxel_at_byte(const Grid& grid, size_t byte);

}  // namespace adjudge::nanovdb
