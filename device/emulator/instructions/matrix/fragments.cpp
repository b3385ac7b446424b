#include "device/emulator/instructions/matrix/fragments.hpp"

#include <charconv>

#include "device/emulator/checks/findings.hpp"

namespace adjudge::emulator {
namespace {

void refuse_fifth_generation(Decoder& d) {
  d.fail("the emulator does not run tcgen05, the tensor cores of sm_100");
}

}  // namespace

MatrixShape take_shape(Decoder& d) {
  for (const std::string_view modifier : d.statement().modifiers) {
    MatrixShape shape;
    const char* at = modifier.data();
    const char* const end = at + modifier.size();
    const auto size = [&](char axis, int& value) {
      if (at == end || *at != axis) return false;
      at = std::from_chars(at + 1, end, value).ptr;
      return value > 0 && value <= 256;
    };
    if (size('m', shape.m) && size('n', shape.n) && size('k', shape.k) && at == end) {
      d.accept(modifier);
      return shape;
    }
  }
  d.fail("a shape is missing, or the emulator does not know it");
}

Element take_element(Decoder& d) {
  return Element(d.require(
      {"f16", "bf16", "tf32", "e4m3", "e5m2", "f32", "f64", "s32", "s8", "u8", "s4", "u4", "b1"}));
}

void require_aligned(Decoder& d) {
  d.require("sync");
  d.require("aligned");
}

uint8_t take_integer_flags(Decoder& d, Element factors) {
  if (factors != Element::b1)
    return is_integer(factors) && d.accept("satfinite") ? MatrixProduct::saturates : 0;
  d.require("popc");
  return d.require({"and", "xor"}) == 1 ? MatrixProduct::xors : 0;
}

void require_dense(Decoder& d) {
  if (d.choose({"sp", "sp::ordered_metadata"}) >= 0)
    d.fail("the emulator does not run sparse matrix products");
  for (const std::string_view modifier : d.statement().modifiers) {
    if (modifier.starts_with("kind::"))
      d.fail("the emulator does not run the 4- and 6-bit floats and scaled blocks of sm_120");
  }
}

void check_elements(Decoder& d, const MatrixProduct& product) {
  using enum Element;
  const Element a = product.a, b = product.b;
  const bool alike = a == b || (is_fp8(a) && is_fp8(b)) ||
                     (is_integer(a) && is_integer(b) && bits_in(a) == bits_in(b));
  if (!alike || a == f32 || a == s32) d.fail("the factors cannot have these types");
  for (const Element sum : {product.c, product.d}) {
    const bool fits = is_integer(a) ? sum == s32
                      : a == f64    ? sum == f64
                                    : sum == f32 || (sum == f16 && (a == f16 || is_fp8(a)));
    if (!fits) d.fail("the accumulator's type does not suit the factors");
  }
}

Type register_type(Element element) {
  return element == Element::f64 ? Type::f64 : element == Element::f32 ? Type::f32 : Type::b32;
}

Type sum_type(Element element) {
  return element == Element::f16   ? Type::f16
         : element == Element::s32 ? Type::s32
                                   : register_type(element);
}

Instruction& emit_for_warp(Decoder& d, Handler run, const Decoder::Operands& dests,
                           Decoder::Operands sources, Flow flow) {
  sources.push_back(d.constant(kAllLanes));
  return d.emit({.run = run, .control = Control::collective, .flow = flow}, dests, sources);
}

void need_whole_warp(Warp& warp, const Instruction& in, Mask lanes) {
  if (lanes == kAllLanes) return;
  fault(warp, in, first_of(lanes), "a matrix instruction needs all 32 threads of its warp");
}

void read_lines(const Warp& warp, const Operand* registers, int stride, int words,
                PackedLines& into) {
  for (int first = 0; first < words; first += 4, registers += stride) {
    using Row = uint32_t __attribute__((vector_size(4 * kTileLines)));
    const Row* from = warp.as<const Row>(*registers);
    Row* to = reinterpret_cast<Row*>(into.words[first]);
    // Twice over, this parts the words at even places from those at odd ones.
    const auto even = [](Row a, Row b) {
      return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
    };
    const auto odd = [](Row a, Row b) {
      return __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
    };
    const Row parted[] = {even(from[0], from[1]), even(from[2], from[3]), odd(from[0], from[1]),
                          odd(from[2], from[3])};
    to[0] = even(parted[0], parted[1]);
    to[1] = even(parted[2], parted[3]);
    to[2] = odd(parted[0], parted[1]);
    to[3] = odd(parted[2], parted[3]);
  }
}

void read_sums(const Warp& warp, const Operand* registers, Element element, int tile,
               TileSums& into) {
  uint32_t* __restrict to = into.bits;
  if (element == Element::f16) {
    const auto* halves = warp.as<const uint16_t>(registers[tile]);
    for (int at = 0; at < 2 * kLanes; ++at) to[at] = std::bit_cast<uint32_t>(from_half(halves[at]));
    return;
  }
  const auto* __restrict even = warp.as<const uint32_t>(registers[2 * tile]);
  const auto* __restrict odd = warp.as<const uint32_t>(registers[2 * tile + 1]);
  for (int lane = 0; lane < kLanes; ++lane) {
    to[2 * lane] = even[lane];
    to[2 * lane + 1] = odd[lane];
  }
}

void write_sums(const Warp& warp, const Operand* registers, Element element, int tile,
                const TileSums& from) {
  if (element == Element::f16) {
    auto* __restrict halves = warp.as<uint16_t>(registers[tile]);
    for (int at = 0; at < 2 * kLanes; ++at) halves[at] = nearest_half(from.bits[at]);
    return;
  }
  auto* __restrict even = warp.as<uint32_t>(registers[2 * tile]);
  for (int lane = 0; lane < kLanes; ++lane) even[lane] = from.bits[2 * lane];
  auto* __restrict odd = warp.as<uint32_t>(registers[2 * tile + 1]);
  for (int lane = 0; lane < kLanes; ++lane) odd[lane] = from.bits[2 * lane + 1];
}

Opcodes matrix_opcodes() {
  return {{"mma", decode_mma},
          {"wmma", decode_wmma},
          {"wgmma", decode_wgmma},
          {"ldmatrix", decode_ldmatrix},
          {"stmatrix", decode_stmatrix},
          {"movmatrix", decode_movmatrix},
          {"tcgen05", refuse_fifth_generation}};
}

}  // namespace adjudge::emulator
