// Integer arithmetic on the bytes or halves of a word, as CUDA's SIMD intrinsics use it.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// What Instruction::mode holds.
struct Packed {
  enum class Operation : uint8_t { add, min, max, distance };
  enum class Finish : uint8_t { wrap, saturate, rectify, accumulate };

  Operation operation;
  uint8_t bits;
  bool is_signed;
  Finish finish = Finish::wrap;
};

uint32_t combine_parts(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const auto how = std::bit_cast<Packed>(mode.bits);
  const int ones = (1 << how.bits) - 1;
  const int least = how.is_signed ? ~(ones >> 1) : 0;
  uint32_t packed = 0;
  for (int shift = 0; shift < 32; shift += how.bits) {
    const int x = int(((a >> shift) - least) & ones) + least;
    const int y = int(((b >> shift) - least) & ones) + least;
    int part =
        std::array{x + y, std::min(x, y), std::max(x, y), std::abs(x - y)}[size_t(how.operation)];
    if (how.finish == Packed::Finish::saturate) part = std::min(part, least + ones);
    if (how.finish == Packed::Finish::rectify) part = std::max(part, 0);
    packed |= uint32_t(part & ones) << shift;
    c += part;
  }
  return how.finish == Packed::Finish::accumulate ? c : packed;
}

void emit_packed(Decoder& d, const Packed& how, const Operand& sum) {
  Instruction& in = d.emit(lanewise<combine_parts>, {d.dest(0, Type::b32)},
                           {d.source(1, Type::b32), d.source(2, Type::b32), sum});
  in.mode = std::bit_cast<uint32_t>(how);
  in.work = 64;
}

void decode_vabsdiff(Decoder& d) {
  const Type result = d.type({Type::u32, Type::s32});
  const Type type = d.type({Type::u32, Type::s32});
  d.type({type});
  Packed how{Packed::Operation::distance, uint8_t(d.opcode().ends_with('4') ? 8 : 16),
             is_signed(type)};
  if (d.accept("add")) {
    how.finish = Packed::Finish::accumulate;
  } else if (result == type && d.accept("sat")) {
    how.finish = Packed::Finish::saturate;
  }
  emit_packed(d, how, d.source(3, Type::b32));
}

}  // namespace

bool decode_integer_pair(Decoder& d) {
  const int type =
      d.opcode() == "add" || d.opcode().starts_with('m') ? d.choose({"u16x2", "s16x2"}) : -1;
  if (type < 0) return false;
  using enum Packed::Operation;
  Packed how{d.opcode() == "add" ? add : d.opcode() == "min" ? min : max, 16, type == 1};
  if (how.is_signed && how.operation != add && d.accept("relu"))
    how.finish = Packed::Finish::rectify;
  emit_packed(d, how, d.constant(0));
  return true;
}

void add_packed(Opcodes& table) {
  table.insert({{"vabsdiff2", decode_vabsdiff}, {"vabsdiff4", decode_vabsdiff}});
}

}  // namespace adjudge::emulator
