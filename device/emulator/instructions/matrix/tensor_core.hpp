// The arithmetic of a tensor core, on tiles of 8 x 8 sums. Every shape is made of those.
#pragma once

#include <cstdint>

namespace adjudge::emulator {

enum class Element : uint8_t { f16, bf16, tf32, e4m3, e5m2, f32, f64, s32, s8, u8, s4, u4, b1 };

constexpr int bits_in(Element element) {
  constexpr int kBits[] = {16, 16, 32, 8, 8, 32, 64, 32, 8, 8, 4, 4, 1};
  return kBits[int(element)];
}
constexpr bool is_integer(Element element) { return element >= Element::s32; }
constexpr bool is_fp8(Element element) {
  return element == Element::e4m3 || element == Element::e5m2;
}

/// D = A B + C. It fits Instruction::immediate.
struct MatrixProduct {
  enum Flag : uint8_t {
    saturates = 1,
    xors = 2,  ///< Single bits are counted where they differ, not where both are set.
    negates = 4,
    /// fp8 as ptxas builds it for `mma`: f16 products summed from zero, with C added last.
    widens = 8,
    cuts = 16,  ///< An f32 result has no more fraction bits than the aligned terms.
  };

  Element a, b, c, d;
  uint8_t depth_words = 0;  ///< The 32-bit words in a row of A.
  uint8_t step = 0;         ///< The products that pass through the adder at a time,
  uint8_t kept_bits = 0;    ///< and the fraction bits that they keep there.
  uint8_t flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  int depth() const { return depth_words * 32 / bits_in(a); }
};

/// The lines of a factor that one tile needs: rows of A, or columns of B.
constexpr int kTileLines = 8;
constexpr int kMaxDepthWords = 8;

/// As registers and shared memory hold them, by word and line.
struct alignas(32) PackedLines {
  uint32_t words[kMaxDepthWords][kTileLines];
};

/// By depth and line.
struct alignas(32) UnpackedLines {
  float values[32][kTileLines];
  int16_t exponents[16][kTileLines][2];  ///< Two depths share a word.
  int32_t integers[64][kTileLines];      ///< Single bits stay packed.
};

/// Row by row: the bits of an s32, or those of an f32, which also stands for an f16.
struct alignas(32) TileSums {
  uint32_t bits[kTileLines * kTileLines];
};

void unpack_a(const MatrixProduct& product, const PackedLines& from, UnpackedLines& into);
void unpack_b(const MatrixProduct& product, const PackedLines& from, UnpackedLines& into);

void add_products(const MatrixProduct& product, const UnpackedLines& a, const UnpackedLines& b,
                  TileSums& sums);

// One pass through the adder: `product.step` products from `first` on, and the running sums.

/// The definition.
void add_step_exactly(const MatrixProduct& product, int first, const UnpackedLines& a,
                      const UnpackedLines& b, TileSums& sums);
/// The same bits from 32-bit arithmetic, which is several times as fast. It changes nothing and
/// gives false if something is not finite, or is near an end of its range.
bool add_step_quickly(const MatrixProduct& product, int first, const UnpackedLines& a,
                      const UnpackedLines& b, TileSums& sums);

}  // namespace adjudge::emulator
