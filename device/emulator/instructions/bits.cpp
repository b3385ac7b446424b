// Logic, shifts and bit fields.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <class T>
T shift_left(T a, uint32_t n) {
  return n < kBits<T> ? a << n : 0;
}
template <class T>
uint32_t count_ones(T a) {
  return std::popcount(a);
}
template <class T>
uint32_t leading_zeros(T a) {
  return std::countl_zero(a);
}

template <auto kOperation>
void combine_predicates(Warp& warp, const Instruction& in, Mask lanes) {
  set_predicate(warp, in.dest(0),
                kOperation(*warp.as<Mask>(in.source(0)), *warp.as<Mask>(in.source(1))), lanes);
}

void invert_predicate(Warp& warp, const Instruction& in, Mask lanes) {
  set_predicate(warp, in.dest(0), ~*warp.as<Mask>(in.source(0)), lanes);
}

template <class T>
T shift_right(T a, uint32_t n) {
  const T shifted = a >> std::min(n, kBits<T> - 1);
  return std::is_signed_v<T> || n < kBits<T> ? shifted : 0;
}

constexpr uint32_t kLeft = 1, kClamps = 2;

uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t count, Mode mode) {
  const uint32_t n = mode.bits & kClamps ? std::min(count, 32U) : count & 31;
  return uint32_t((uint64_t{high} << 32 | low) >> (mode.bits & kLeft ? 32 - n : n));
}

uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, Mode table) {
  const auto row = [&](int i) { return -(table.bits >> i & 1); };
  const auto by_c = [&](int i) { return (c & row(i + 1)) | (~c & row(i)); };
  const auto by_b = [&](int i) { return (b & by_c(i + 2)) | (~b & by_c(i)); };
  return (a & by_b(4)) | (~a & by_b(0));
}

uint32_t permute(uint32_t a, uint32_t b, uint32_t selectors) {
  const auto byte = [&](int i) {
    const uint32_t selector = selectors >> 4 * i;
    const uint32_t value = ((selector & 4) != 0 ? b : a) >> 8 * (selector & 3) & 0xFF;
    return ((selector & 8) != 0 ? (value >> 7) * 0xFF : value) << 8 * i;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

/// The selectors of .f4e, .b4e, .rc8, .ecl, .ecr and .rc16, for each value of c's low bits.
uint32_t permute_in_mode(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  constexpr uint64_t kSelectors[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                     0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                     0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  return permute(a, b, uint32_t(kSelectors[mode.bits] >> 16 * (c & 3)));
}

template <class T>
T low_ones(uint32_t count) {
  return T(shift_left<std::make_unsigned_t<T>>(1, count) - 1);
}

/// A position or a length. The code that ptxas gives for 64 bits does not wrap it at 256.
template <class T>
uint32_t field_measure(uint32_t given) {
  return sizeof(T) == 8 ? std::min(given, 0xFFU) : given & 0xFF;
}

template <class T>
T extract_field(T a, uint32_t position, uint32_t length) {
  position = field_measure<T>(position);
  length = field_measure<T>(length);
  const T field = shift_right(a, position) & low_ones<T>(length);
  const bool negative =
      std::is_signed_v<T> && length > 0 && (shift_right(a, position + length - 1) & 1) != 0;
  return negative ? field | ~low_ones<T>(length) : field;
}

template <class T>
T insert_field(T field, T into, uint32_t position, uint32_t length) {
  position = field_measure<T>(position);
  const T place = shift_left(low_ones<T>(field_measure<T>(length)), position);
  return (into & ~place) | (shift_left(field, position) & place);
}

template <class T>
uint32_t find_top_bit(T a, Mode as_shift) {
  const std::make_unsigned_t<T> bits = a < T{} ? ~a : a;
  const uint32_t zeros = std::countl_zero(bits);
  return bits == 0 ? UINT32_MAX : as_shift.bits ? zeros : kBits<T> - 1 - zeros;
}

template <class T>
T reverse(T a) {
  T mask = ~T{};
  for (uint32_t step = kBits<T> / 2; step > 0; step /= 2) {
    mask ^= mask << step;
    a = (a >> step & mask) | (a << step & ~mask);
  }
  return a;
}

uint32_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : UINT32_MAX;
  const int direction = offset > 0 ? 1 : -1;
  for (uint32_t bit = base; bit < 32; bit += direction) {
    if ((mask >> bit & 1) != 0) offset -= direction;
    if (offset == 0) return bit;
  }
  return UINT32_MAX;
}

uint32_t bit_mask(uint32_t position, uint32_t length, Mode clamps) {
  const uint32_t keep = clamps.bits ? UINT32_MAX : 31;
  return shift_left(low_ones<uint32_t>(length & keep), position & keep);
}

template <class T>
T extend_low_bits(T a, uint32_t count, Mode clamps) {
  return extract_field(a, 0, clamps.bits ? std::min(count, 32U) : count & 31);
}

Type bit_type(Decoder& d) { return d.type({Type::b32, Type::b64}); }

template <auto kOperation>
Handler logic_of(Width width) {
  if (width == Width::predicate) return combine_predicates<kOperation>;
  return for_width(width, generic<kOperation>);
}

template <int kOperation>
void decode_logic(Decoder& d) {
  const Type type = d.type({Type::pred, Type::b16, Type::b32, Type::b64});
  // Two unknown bits might cancel in a probe of xor.
  d.simple(logic_handler(kOperation, width_of(type)), type, 2,
           kOperation == 2 ? Flow::mixes : Flow::moves);
}

void decode_not(Decoder& d) {
  const Type type = d.type({Type::pred, Type::b16, Type::b32, Type::b64});
  d.simple(not_handler(width_of(type)), type, 1, Flow::moves);
}

void decode_cnot(Decoder& d) {
  const Type type = d.type({Type::b16, Type::b32, Type::b64});
  d.simple(for_integer(type, generic<std::logical_not{}>), type, 1);
}

void decode_shift(Decoder& d) {
  const Type type = d.type();
  if (is_float(type) || size_of(type) < 2) d.fail("the type must be an integer of 16 bits or more");
  const Handler run =
      d.opcode() == "shl"
          ? for_width(width_of(type), []<class T>(T) { return lanewise<shift_left<T>>; })
          : for_integer(type, []<class T>(T) { return lanewise<shift_right<T>>; });
  d.emit(run, {d.dest(0, type)}, {d.source(1, type), d.source(2, Type::u32)}, Flow::moves);
}

void decode_shf(Decoder& d) {
  const uint32_t left = kLeft * d.require({"r", "l"});
  const uint32_t clamps = kClamps * d.require({"wrap", "clamp"});
  d.simple(lanewise<funnel_shift>, d.type({Type::b32}), 3, Flow::moves).mode = left | clamps;
}

void decode_lop3(Decoder& d) {
  const uint32_t table = d.integer(4);
  const Type type = d.type({Type::b32});
  const int logic = d.choose({"and", "or"});
  if (logic < 0) {
    d.simple(lanewise<look_up>, type, 3, Flow::moves).mode = table;
    return;
  }
  const ptx::Term& results = d.term(0);
  if (results.kind != ptx::Term::Kind::pair) d.fail("expected d|p");
  const Operand value = d.dest(results.parts[0], type);
  d.emit(lanewise<look_up>, {value}, d.all_sources(3, type), Flow::moves).mode = table;
  const Operand nonzero = d.compute(not_handler(Width::predicate), Width::predicate,
                                    {emit_equal(d, value, d.constant(0))}, Flow::moves);
  d.emit(logic_handler(logic, Width::predicate), {d.dest(results.parts[1], Type::pred)},
         {nonzero, d.source(5, Type::pred)}, Flow::moves);
}

void decode_prmt(Decoder& d) {
  const int mode = d.choose({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  const Handler run = mode < 0 ? lanewise<permute> : lanewise<permute_in_mode>;
  d.simple(run, d.type({Type::b32}), 3, Flow::moves).mode = mode;
}

void decode_bfe(Decoder& d) {
  const Type type = d.type({Type::u32, Type::u64, Type::s32, Type::s64});
  d.emit(for_long_integer(type, []<class T>(T) { return lanewise<extract_field<T>>; }),
         {d.dest(0, type)}, {d.source(1, type), d.source(2, Type::u32), d.source(3, Type::u32)},
         Flow::moves);
}

void decode_bfi(Decoder& d) {
  const Type type = bit_type(d);
  d.emit(for_width(width_of(type), []<class T>(T) { return lanewise<insert_field<T>>; }),
         {d.dest(0, type)},
         {d.source(1, type), d.source(2, type), d.source(3, Type::u32), d.source(4, Type::u32)},
         Flow::moves);
}

void decode_bfind(Decoder& d) {
  const bool as_shift = d.accept("shiftamt");
  const Type type = d.type({Type::u32, Type::u64, Type::s32, Type::s64});
  d.emit(for_long_integer(type, []<class T>(T) { return lanewise<find_top_bit<T>>; }),
         {d.dest(0, Type::u32)}, {d.source(1, type)})
      .mode = as_shift;
}

void decode_count(Decoder& d) {
  const Type type = bit_type(d);
  const auto pick = [&]<class T>(T) {
    return d.opcode() == "popc" ? lanewise<count_ones<T>> : lanewise<leading_zeros<T>>;
  };
  d.emit(for_width(width_of(type), pick), {d.dest(0, Type::u32)}, {d.source(1, type)});
}

void decode_brev(Decoder& d) {
  const Type type = bit_type(d);
  d.simple(for_width(width_of(type), []<class T>(T) { return lanewise<reverse<T>>; }), type, 1,
           Flow::moves);
}

void decode_fns(Decoder& d) { d.simple(lanewise<find_nth_set>, d.type({Type::b32}), 3).work = 64; }

void decode_bmsk(Decoder& d) {
  const int clamps = d.require({"wrap", "clamp"});
  d.simple(lanewise<bit_mask>, d.type({Type::b32}), 2).mode = clamps;
}

void decode_szext(Decoder& d) {
  const int clamps = d.require({"wrap", "clamp"});
  const Handler run =
      takes_signed(d) ? lanewise<extend_low_bits<int32_t>> : lanewise<extend_low_bits<uint32_t>>;
  d.simple(run, Type::b32, 2, Flow::moves).mode = clamps;
}

}  // namespace

Handler logic_handler(int operation, Width width) {
  return std::array{logic_of<std::bit_and{}>, logic_of<std::bit_or{}>,
                    logic_of<std::bit_xor{}>}[operation](width);
}

Handler permute_handler() { return lanewise<permute>; }

Handler not_handler(Width width) {
  if (width == Width::predicate) return invert_predicate;
  return for_width(width, generic<std::bit_not{}>);
}

Opcodes bit_opcodes() {
  return {{"and", decode_logic<0>},   {"or", decode_logic<1>}, {"xor", decode_logic<2>},
          {"not", decode_not},        {"cnot", decode_cnot},   {"shl shr", decode_shift},
          {"shf", decode_shf},        {"lop3", decode_lop3},   {"prmt", decode_prmt},
          {"bfe", decode_bfe},        {"bfi", decode_bfi},     {"bfind", decode_bfind},
          {"popc clz", decode_count}, {"brev", decode_brev},   {"fns", decode_fns},
          {"bmsk", decode_bmsk},      {"szext", decode_szext}};
}

}  // namespace adjudge::emulator
