// How the lanes of a warp share a matrix, and what all matrix instructions have in common.
//
// A register holds a tile of 8 lines: rows, but columns of B. Lane / 4 picks the line, and lane % 4
// picks a word along it. A tile of sums has two of them in each lane.
#pragma once

#include "device/emulator/instructions/lanewise.hpp"
#include "device/emulator/instructions/matrix/tensor_core.hpp"

namespace adjudge::emulator {

/// D = A B + C, with A of m x k and B of k x n.
struct MatrixShape {
  int m = 0, n = 0, k = 0;
  bool operator==(const MatrixShape&) const = default;
};

/// Takes a modifier such as .m16n8k16.
MatrixShape take_shape(Decoder& d);
Element take_element(Decoder& d);
/// Takes .sync and .aligned.
void require_aligned(Decoder& d);
/// Takes .satfinite, or the operation on single bits, and gives its flag.
uint8_t take_integer_flags(Decoder& d, Element factors);
/// Refuses the sparse forms, and those that scale blocks.
void require_dense(Decoder& d);
/// Refuses factors that do not go together, or with these sums.
void check_elements(Decoder& d, const MatrixProduct& product);

/// The type of a register of such elements, and the one by which an undefined value spreads.
Type register_type(Element element);
Type sum_type(Element element);
/// How many registers of each lane hold `elements` of a warp.
inline int registers_for(int elements, Element element) {
  return elements * bits_in(element) / kLanes / (element == Element::f64 ? 64 : 32);
}

/// Emits a step that waits for the whole warp.
Instruction& emit_for_warp(Decoder& d, Handler run, const Decoder::Operands& dests = {},
                           Decoder::Operands sources = {}, Flow flow = Flow::moves);
void need_whole_warp(Warp& warp, const Instruction& in, Mask lanes);

/// The registers that follow each other along the lines lie `stride` apart.
void read_lines(const Warp& warp, const Operand* registers, int stride, int words,
                PackedLines& into);
/// `tile` counts down the rows first.
void read_sums(const Warp& warp, const Operand* registers, Element element, int tile,
               TileSums& into);
void write_sums(const Warp& warp, const Operand* registers, Element element, int tile,
                const TileSums& from);

/// `mma` and `wmma.mma`, whose operands are D, A, B and C. The product needs only its elements.
void emit_multiply(Decoder& d, const MatrixShape& shape, MatrixProduct product);

void decode_mma(Decoder& d);
/// mma.m8n8k4 of f16, which is four products side by side.
void decode_quad_pair_mma(Decoder& d, bool a_by_rows, bool b_by_rows, const MatrixProduct& product);
void decode_wmma(Decoder& d);
void decode_wgmma(Decoder& d);
void decode_ldmatrix(Decoder& d);
void decode_stmatrix(Decoder& d);
void decode_movmatrix(Decoder& d);

}  // namespace adjudge::emulator
