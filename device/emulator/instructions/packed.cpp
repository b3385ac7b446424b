// Integer arithmetic on the bytes or halves of a word: the video instructions, and cvt.pack.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

// clang-format off
enum class Video : uint32_t { add, sub, absdiff, min, max, avrg, shl, shr, eq, ne, lt, le, gt, ge };
// clang-format on

/// What Instruction::mode holds.
struct Packed {
  enum Then : uint8_t { merge, add, min, max };

  Video operation : 4;
  uint32_t then : 2 = merge;  ///< What becomes of the third operand.
  uint32_t a_signed : 1 = 0;
  uint32_t b_signed : 1 = 0;
  uint32_t result_signed : 1 = 0;
  uint32_t saturates : 1 = 0;
  uint32_t rectifies : 1 = 0;
  uint32_t wraps : 1 = 0;  ///< A shift's count.
  uint32_t bits : 6 = 32;  ///< Of a part of the result.
  uint32_t parts : 4 = 1;  ///< Those that it has, as a mask.
  uint32_t unused : 10 = 0;
};

int64_t saturated(__int128_t value, uint32_t bits, bool is_signed) {
  const int64_t least = is_signed ? -(int64_t{1} << (bits - 1)) : 0;
  return int64_t(std::clamp<__int128_t>(value, least, least + (int64_t{1} << bits) - 1));
}

int64_t operate(const Packed& how, int64_t x, int64_t y) {
  const int64_t count = how.wraps ? y & 31 : std::clamp<int64_t>(y, 0, 32);
  // The result of a shift has 34 bits.
  const int64_t results[] = {x + y,
                             x - y,
                             std::abs(x - y),
                             std::min(x, y),
                             std::max(x, y),
                             (x + y + (x + y >= 0 ? 1 : 0)) >> 1,
                             int64_t(uint64_t(x) << count << 30) >> 30,
                             x >> count,
                             x == y,
                             x != y,
                             (x < y),
                             x <= y,
                             (x > y),
                             x >= y};
  const int64_t result = results[size_t(how.operation)];
  if (how.rectifies) return std::max<int64_t>(result, 0);
  return how.saturates ? saturated(result, how.bits, how.result_signed) : result;
}

/// Gives `c` one part of the result.
uint32_t finish(const Packed& how, int64_t result, uint32_t shift, uint32_t c) {
  const int64_t third = part_of(c, 0, 32, how.result_signed);
  if (how.then == Packed::add) return c + uint32_t(result);
  if (how.then == Packed::min) return uint32_t(std::min(result, third));
  if (how.then == Packed::max) return uint32_t(std::max(result, third));
  const uint32_t place = UINT32_MAX >> (32 - how.bits) << shift;
  return (c & ~place) | (uint32_t(result) << shift & place);
}

uint32_t combine_parts(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const auto how = std::bit_cast<Packed>(mode.bits);
  for_each_bit(how.parts, [&](int part) {
    const uint32_t shift = part * how.bits;
    c = finish(how,
               operate(how, part_of(a, shift, how.bits, how.a_signed),
                       part_of(b, shift, how.bits, how.b_signed)),
               shift, c);
  });
  return c;
}

uint32_t combine_scalars(int64_t a, int64_t b, uint32_t c, Mode mode) {
  const auto how = std::bit_cast<Packed>(mode.bits);
  return finish(how, operate(how, a, b), first_of(how.parts) * how.bits, c);
}

/// The mode holds the part's shift, its bits and whether it is signed, a byte each.
int64_t select_part(uint32_t word, Mode mode) {
  return part_of(word, mode.bits & 0xFF, mode.bits >> 8 & 0xFF, mode.bits >> 16 != 0);
}

// The mode of vmad. Its low byte is the shift.
constexpr uint32_t kNegatesProduct = 1 << 8, kNegatesAddend = 1 << 9, kPlusOne = 1 << 10,
                   kSignedResult = 1 << 11, kSaturatesResult = 1 << 12;

uint32_t multiply_parts(int64_t a, int64_t b, uint32_t c, Mode mode) {
  const auto is = [&](uint32_t bit) { return (mode.bits & bit) != 0; };
  const __int128_t product = __int128_t{a} * b;
  const int64_t addend = part_of(is(kNegatesAddend) ? ~c : c, 0, 32, is(kSignedResult));
  const __int128_t sum =
      ((is(kNegatesProduct) ? -product : product) + addend + is(kNegatesAddend | kPlusOne)) >>
      (mode.bits & 0xFF);
  return uint32_t(is(kSaturatesResult) ? saturated(sum, 32, is(kSignedResult)) : sum);
}

/// The mode is twice the bits of a part, plus 1 if it is signed.
uint32_t pack_saturated(int32_t a, int32_t b, uint32_t c, Mode mode) {
  const uint32_t bits = mode.bits / 2;
  const auto part = [&](int32_t value) {
    return uint64_t(saturated(value, bits, mode.bits % 2 != 0)) & ((1U << bits) - 1);
  };
  return uint32_t((uint64_t{c} << bits | part(a)) << bits | part(b));
}

/// An operand such as -r.b31.
struct Selected {
  Selected(Decoder& d, size_t i) : whole(d.term(i)), minus(std::exchange(whole.minus, false)) {
    const size_t dot = whole.name.rfind('.');
    if (dot == std::string_view::npos || whole.name.size() < dot + 3) return;
    bits = whole.name[dot + 1] == 'b' ? 8 : whole.name[dot + 1] == 'h' ? 16 : 0;
    digits = whole.name.substr(dot + 2);
    whole.name = whole.name.substr(0, dot);
    if (bits == 0) d.fail("a selector starts with .b or .h");
  }

  /// Digit `i`, counted from the right.
  uint32_t digit(const Decoder& d, size_t i, uint32_t beyond) const {
    const auto value = uint32_t(digits[digits.size() - 1 - i] - '0');
    if (value >= beyond) d.fail("a selector names a part that does not exist");
    return value;
  }

  ptx::Term whole;
  bool minus;
  uint32_t bits = 32;
  std::string_view digits;
};

Operand scalar_source(Decoder& d, const Selected& source, bool is_signed) {
  if (source.digits.size() > 1) d.fail("a selector names one part here");
  const uint32_t part = source.digits.empty() ? 0 : source.digit(d, 0, 32 / source.bits);
  const uint32_t mode = part * source.bits | source.bits << 8 | uint32_t{is_signed} << 16;
  return d.compute({.run = lanewise<select_part>, .mode = mode, .flow = Flow::moves}, Width::wide,
                   {d.source(source.whole, Type::b32)});
}

Operand vector_source(Decoder& d, size_t i, uint32_t bits) {
  const Selected source(d, i);
  if (source.digits.empty()) return d.source(source.whole, Type::b32);
  if (source.bits != bits || source.digits.size() != 32 / bits) d.fail("a selector does not fit");
  uint32_t picks = 0;
  for (uint32_t byte = 0, size = bits / 8; byte < 4; ++byte) {
    picks |= (source.digit(d, byte / size, 64 / bits) * size + byte % size) << 4 * byte;
  }
  return d.compute(permute_handler(), Width::word,
                   {d.source(Selected(d, 1).whole, Type::b32),
                    d.source(Selected(d, 2).whole, Type::b32), d.constant(picks)},
                   Flow::moves);
}

Instruction packed_step(Handler run, auto how) {
  return {.run = run, .work = 64, .mode = std::bit_cast<uint32_t>(how)};
}

template <Video kOperation>
void decode_video(Decoder& d) {
  Packed how{kOperation};
  if (kOperation == Video::eq) {
    how.operation = Video(int(Video::eq) + d.require({"eq", "ne", "lt", "le", "gt", "ge"}));
  } else {
    how.result_signed = takes_signed(d);
    how.saturates = d.accept("sat");
  }
  how.a_signed = takes_signed(d);
  how.b_signed = takes_signed(d);
  if (kOperation == Video::shl || kOperation == Video::shr)
    how.wraps = d.require({"clamp", "wrap"});
  const bool scalar = !d.opcode().ends_with('2') && !d.opcode().ends_with('4');
  how.then = 1 + (scalar ? d.choose({"add", "min", "max"}) : d.choose({"add"}));

  const Selected result(d, 0);
  how.bits = scalar ? result.bits : d.opcode().ends_with('2') ? 16 : 8;
  if (!result.digits.empty() && result.bits != how.bits) d.fail("a selector does not fit");
  how.parts = result.digits.empty() ? (1 << 32 / how.bits) - 1 : 0;
  for (size_t i = 0; i < result.digits.size(); ++i)
    how.parts |= 1 << result.digit(d, i, 32 / how.bits);
  const bool has_third = !scalar || how.then != Packed::merge || how.bits != 32;
  const Operand third = has_third ? d.source(3, Type::b32) : d.constant(0);
  const Operand dest = d.dest(result.whole, Type::b32);
  if (scalar) {
    d.emit(packed_step(lanewise<combine_scalars>, how), {dest},
           {scalar_source(d, {d, 1}, how.a_signed), scalar_source(d, {d, 2}, how.b_signed), third});
  } else {
    d.emit(packed_step(lanewise<combine_parts>, how), {dest},
           {vector_source(d, 1, how.bits), vector_source(d, 2, how.bits), third});
  }
}

void decode_vmad(Decoder& d) {
  takes_signed(d);
  const bool a_signed = takes_signed(d);
  const bool b_signed = takes_signed(d);
  const Selected a(d, 1), b(d, 2), c(d, 3);
  uint32_t mode = std::array{0, 7, 15}[1 + d.choose({"shr7", "shr15"})];
  mode |= (a.minus != b.minus ? kNegatesProduct : 0) | (c.minus ? kNegatesAddend : 0);
  if (a_signed || b_signed || mode > 0xFF) mode |= kSignedResult;
  mode |= (d.accept("po") ? kPlusOne : 0) | (d.accept("sat") ? kSaturatesResult : 0);
  d.emit(
      packed_step(lanewise<multiply_parts>, mode), {d.dest(0, Type::b32)},
      {scalar_source(d, a, a_signed), scalar_source(d, b, b_signed), d.source(c.whole, Type::b32)});
}

}  // namespace

bool decode_integer_pair(Decoder& d) {
  const int type =
      d.opcode() == "add" || d.opcode().starts_with('m') ? d.choose({"u16x2", "s16x2"}) : -1;
  if (type < 0) return false;
  Packed how{d.opcode() == "add" ? Video::add : d.opcode() == "min" ? Video::min : Video::max};
  how.a_signed = how.b_signed = type;
  how.rectifies = type == 1 && how.operation != Video::add && d.accept("relu");
  how.bits = 16;
  how.parts = 3;
  d.emit(packed_step(lanewise<combine_parts>, how), {d.dest(0, Type::b32)},
         {d.source(1, Type::b32), d.source(2, Type::b32), d.constant(0)});
  return true;
}

void decode_packing(Decoder& d) {
  d.require("sat");
  const int type = d.require({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const uint32_t bits = 2 << type / 2;
  d.type({Type::s32});
  const Operand rest = bits == 16 ? d.constant(0) : d.source(3, d.type({Type::b32}));
  d.emit(lanewise<pack_saturated>, {d.dest(0, Type::b32)},
         {d.source(1, Type::s32), d.source(2, Type::s32), rest})
      .mode = 2 * bits + type % 2;
}

Opcodes video_opcodes() {
  return {{"vadd vadd2 vadd4", decode_video<Video::add>},
          {"vsub vsub2 vsub4", decode_video<Video::sub>},
          {"vabsdiff vabsdiff2 vabsdiff4", decode_video<Video::absdiff>},
          {"vmin vmin2 vmin4", decode_video<Video::min>},
          {"vmax vmax2 vmax4", decode_video<Video::max>},
          {"vset vset2 vset4", decode_video<Video::eq>},
          {"vavrg2 vavrg4", decode_video<Video::avrg>},
          {"vshl", decode_video<Video::shl>},
          {"vshr", decode_video<Video::shr>},
          {"vmad", decode_vmad}};
}

}  // namespace adjudge::emulator
