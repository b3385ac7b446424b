// The names and types of the tile ops as plain values. Each layer does its own arithmetic with
// them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::tile {

inline constexpr const char* kMatmul = "tile.matmul";
inline constexpr const char* kCholesky = "tile.cholesky";
inline constexpr const char* kLowerSolve = "tile.lower_solve";
inline constexpr const char* kUpperSolve = "tile.upper_solve";
inline constexpr const char* kCholeskySolve = "tile.cholesky_solve";
inline constexpr const char* kBlockCholesky = "tile.block_cholesky";
inline constexpr const char* kSum = "tile.sum";
inline constexpr const char* kMin = "tile.min";
inline constexpr const char* kMax = "tile.max";

inline constexpr std::array kSolves{kLowerSolve, kUpperSolve, kCholeskySolve};
inline constexpr std::array kReductions{kSum, kMin, kMax};

inline constexpr std::array kRealTypes{DType::f16, DType::bf16, DType::f32, DType::f64};
inline constexpr std::array kComplexTypes{DType::cf16, DType::cf32, DType::cf64};
inline constexpr std::array kSolveTypes{DType::f32, DType::f64};
inline constexpr std::array kReductionTypes{DType::f16, DType::bf16, DType::f32,
                                            DType::f64, DType::i32,  DType::i64};

/// f32 for a 16-bit float, cf32 for cf16, and any other type itself.
DType widened(DType dtype);
/// The narrowest float type that holds both, which are both real or both complex.
DType promoted(DType first, DType second);

/// One configuration of tile.matmul.
struct ProductTypes {
  DType a = DType::f32;
  DType b = DType::f32;
  DType out = DType::f32;
  bool tf32 = false;

  /// Of alpha and beta.
  DType scalar() const { return widened(out); }
  DType accumulator() const { return widened(promoted(promoted(a, b), out)); }
  /// "f32", "f32.tf32", "f16xf32-f64"
  std::string name() const;
};

ProductTypes product_types(const Case& c);

/// The input that has the batch and the matrix: "a", "l" or "u".
std::string matrix_name(std::string_view op);
/// How many right-hand sides `b` holds, as [B,N,R] or as [B,N].
inline int64_t right_hand_sides(const Tensor& b) { return b.rank() == 3 ? b.extent(2) : 1; }
/// The parts of the batch that are run and judged: the case's windows, or all of it.
std::vector<Range> judged_batches(const Case& c);

}  // namespace adjudge::tile
