// The product of matrices that one warp holds in its registers.
#include "device/emulator/instructions/matrix/fragments.hpp"

namespace adjudge::emulator {
namespace {

/// No shape of a warp has more tiles of sums.
constexpr int kMaxWarpTiles = 4;

/// Instruction::mode of a product, whose sources are A, B and C.
struct Tiling {
  uint8_t down, across;
  uint16_t deep;  ///< In registers.
};

void multiply_tiles(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto product = std::bit_cast<MatrixProduct>(in.immediate);
  const auto [down, across, deep] = std::bit_cast<Tiling>(in.mode);
  const Operand* a = &in.source(0);
  const Operand* b = a + down * deep;
  const Operand* c = b + across * deep;
  PackedLines packed;
  UnpackedLines rows[kMaxWarpTiles], columns;
  TileSums sums[kMaxWarpTiles];
  for (int i = 0; i < down; ++i) {
    read_lines(warp, a + i, down, product.depth_words, packed);
    unpack_a(product, packed, rows[i]);
  }
  for (int j = 0; j < across; ++j) {
    read_lines(warp, b + j * deep, 1, product.depth_words, packed);
    unpack_b(product, packed, columns);
    for (int i = 0; i < down; ++i) {
      read_sums(warp, c, product.c, j * down + i, sums[j * down + i]);
      add_products(product, rows[i], columns, sums[j * down + i]);
    }
  }
  for (int tile = 0; tile < down * across; ++tile)
    write_sums(warp, &in.dest(0), product.d, tile, sums[tile]);
}

/// A chain of fused multiply-adds. B has 8 columns.
void multiply_doubles(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  const auto [down, across, deep] = std::bit_cast<Tiling>(in.mode);
  double sums[kMaxWarpTiles][kLanes];
  for (int r = 0; r < in.dests; ++r) {
    std::copy_n(warp.as<const double>(in.source((down + across) * deep + r)), kLanes, sums[r]);
    for (int k = 0; k < 4 * deep; ++k) {
      const auto* a = warp.as<const double>(in.source(k / 4 * down + r / 2)) + k % 4;
      const auto* b = warp.as<const double>(in.source(down * deep + k / 4)) + k % 4;
      for (int lane = 0; lane < kLanes; ++lane) {
        sums[r][lane] = std::fma(a[lane / 4 * 4], b[(lane % 4 * 2 + r % 2) * 4], sums[r][lane]);
      }
    }
  }
  for (int r = 0; r < in.dests; ++r)
    std::ranges::transform(sums[r], warp.as<double>(in.dest(r)), canonical<double>);
}

/// Hopper's adder keeps one more bit than Ampere's, and takes twice the products at a time.
void choose_adder(const Decoder& d, MatrixProduct& product) {
  const bool hopper = d.architecture() >= 90 || is_fp8(product.a);
  product.kept_bits = hopper ? 25 : 24;
  // ptxas makes wmma's TF32 of the instruction that is 4 deep.
  const bool doubled = hopper && !(product.a == Element::tf32 && d.opcode() == "wmma");
  product.step = std::min((product.a == Element::tf32 ? 4 : 8) << doubled, product.depth());
  if (!is_fp8(product.a)) return;
  product.flags |= MatrixProduct::widens;
  product.step = product.depth() / 2;
}

bool is_mma_shape(const MatrixShape& shape, Element factors) {
  const int bits = shape.k * bits_in(factors);
  if (shape.n != 8) return false;
  if (factors == Element::f64)
    return (shape.m == 8 && shape.k == 4) ||
           (shape.m == 16 && std::has_single_bit(unsigned(bits)) && shape.k >= 4 && shape.k <= 16);
  return shape.m == 8 ? is_integer(factors) && bits == 128
                      : shape.m == 16 && (bits == 128 || bits == 256);
}

}  // namespace

void emit_multiply(Decoder& d, const MatrixShape& shape, MatrixProduct product) {
  check_elements(d, product);
  Decoder::Operands sources;
  const auto take = [&](size_t operand, int elements, Element element) {
    const int count = registers_for(elements, element);
    // wmma gives f16 factors 8 registers, some of them repeats.
    const bool repeats = d.opcode() == "wmma" && element == Element::f16 && operand < 3;
    const auto all = d.sources(operand, repeats ? 8 : count, register_type(element));
    sources.insert(sources.end(), all.begin(), all.begin() + count);
  };
  take(1, shape.m * shape.k, product.a);
  take(2, shape.n * shape.k, product.b);
  take(3, shape.m * shape.n, product.c);
  const Decoder::Operands dests =
      d.dests(0, registers_for(shape.m * shape.n, product.d), register_type(product.d));
  const bool doubles = product.a == Element::f64;
  if (doubles) emit_for_warp(d, need_whole_warp);
  Instruction& in =
      emit_for_warp(d, doubles ? multiply_doubles : multiply_tiles, dests, sources, Flow::element);
  in.type = sum_type(product.d);
  in.work = 1024;
  in.mode =
      std::bit_cast<uint32_t>(Tiling{uint8_t(shape.m / kTileLines), uint8_t(shape.n / kTileLines),
                                     uint16_t(registers_for(kTileLines * shape.k, product.a))});
  if (doubles) return set_rounding(in, Rounding(std::max(0, d.choose({"rn", "rz", "rm", "rp"}))));
  product.depth_words = shape.k * bits_in(product.a) / 32;
  product.flags = take_integer_flags(d, product.a);
  if (!is_integer(product.a)) choose_adder(d, product);
  in.immediate = std::bit_cast<int64_t>(product);
}

void decode_mma(Decoder& d) {
  require_dense(d);
  require_aligned(d);
  const bool a_by_rows = d.require({"row", "col"}) == 0;
  const bool b_by_rows = d.require({"row", "col"}) == 0;
  const MatrixShape shape = take_shape(d);
  const Element result = take_element(d);
  const MatrixProduct product{take_element(d), take_element(d), take_element(d), result};
  if (shape == MatrixShape{8, 8, 4} && product.a == Element::f16)
    return decode_quad_pair_mma(d, a_by_rows, b_by_rows, product);
  if (!a_by_rows || b_by_rows) d.fail("the layouts must be .row.col");
  if (!is_mma_shape(shape, product.a))
    d.fail("the emulator does not know this shape for this type");
  emit_multiply(d, shape, product);
}

}  // namespace adjudge::emulator
