// Integer arithmetic, carry chains included.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

template <class T>
using Unsigned = std::make_unsigned_t<T>;
template <class T>
using Doubled = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                       std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>>;

constexpr auto kMultiplyAdd = [](auto a, auto b, auto c) { return a * b + c; };

template <class T>
Doubled<T> multiply_wide(T a, T b) {
  return Doubled<T>(a) * b;
}
template <class T>
T multiply_high(T a, T b) {
  return T(multiply_wide(a, b) >> 8 * sizeof(T));
}
template <class T>
T absolute(T a) {
  return a < T{} ? T(-Unsigned<T>(a)) : a;
}

template <class T>
T distance_add(T a, T b, T c) {
  return T(Unsigned<T>(c) + Unsigned<T>(std::max(a, b)) - Unsigned<T>(std::min(a, b)));
}

// PTX leaves division by zero open. A GPU gives all ones, and does not trap.
template <class T>
T divide(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return T(-Unsigned<T>(a));
  return b == 0 ? T(-1) : T(a / b);
}

template <class T>
T remainder(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return 0;
  return b == 0 ? T(-1) : T(a % b);
}

int32_t add_saturated(int32_t a, int32_t b, Mode subtracts) {
  return int32_t(
      std::clamp<int64_t>(subtracts.bits ? int64_t{a} - b : int64_t{a} + b, INT32_MIN, INT32_MAX));
}

/// The mode is how far to shift the 48-bit product.
template <class T>
uint32_t multiply_24(uint32_t a, uint32_t b, Mode shift) {
  return uint32_t(int64_t{T(a << 8) >> 8} * (T(b << 8) >> 8) >> shift.bits);
}

constexpr uint32_t kSignedA = 1, kSignedB = 2, kHalves = 4, kHighBytes = 8;

uint32_t dot_product(uint32_t a, uint32_t b, uint32_t c, Mode mode) {
  const int bits = mode.bits & kHalves ? 16 : 8;
  for (int i = 0; i < 32 / bits; ++i) {
    c += part_of(a, i * bits, bits, mode.bits & kSignedA) *
         part_of(b, 8 * (mode.bits & kHighBytes ? i + 2 : i), 8, mode.bits & kSignedB);
  }
  return c;
}

/// d, carry = a + b + carry. With a mode of 1 it adds ~b, so as on a GPU a subtraction sets the
/// flag where it does not borrow.
template <class T>
void add_with_carry(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> a(warp, in, 0), b(warp, in, 1);
  const Lanes<uint32_t> carry(warp, in, 2);
  const T flip = -T(in.mode);
  T sums[kLanes];
  uint32_t carries[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const T partial = a[lane] + (b[lane] ^ flip);
    sums[lane] = partial + (carry[lane] & 1);
    carries[lane] = uint32_t(partial < a[lane] || sums[lane] < partial);
  }
  warp.set(in.dest(0), sums, lanes);
  if (in.dests == 2) warp.set(in.dest(1), carries, lanes);
}

Type integer_type(Decoder& d) {
  return d.type({Type::u16, Type::u32, Type::u64, Type::s16, Type::s32, Type::s64});
}

/// Ends add, sub and mad in all their forms: plain, saturating, or with the carry flag.
void emit_sum(Decoder& d, Type type, const Operand& a, const Operand& b, bool subtracts) {
  const Operand dest = d.dest(0, type);
  const bool reads_carry = d.opcode().ends_with('c');
  const bool writes_carry = d.accept("cc");
  if (reads_carry || writes_carry) {
    if (size_of(type) < 4) d.fail("the carry flag needs a 32- or 64-bit type");
    Decoder::Operands dests{dest};
    if (writes_carry) dests.push_back(d.carry());
    d.emit(dest.width == Width::wide ? add_with_carry<uint64_t> : add_with_carry<uint32_t>, dests,
           {a, b, reads_carry ? d.carry() : d.constant(subtracts)})
        .mode = subtracts;
  } else if (type == Type::s32 && d.accept("sat")) {
    d.emit(lanewise<add_saturated>, {dest}, {a, b}).mode = subtracts;
  } else if (subtracts) {
    d.emit(for_width(dest.width, generic<std::minus{}>), {dest}, {a, b});
  } else {
    d.emit(add_handler(dest.width), {dest}, {a, b});
  }
}

void decode_add(Decoder& d) {
  if (decode_integer_pair(d)) return;
  if (has_float_type(d) && !d.opcode().ends_with('c')) return decode_float_add(d);
  const Type type = integer_type(d);
  emit_sum(d, type, d.source(1, type), d.source(2, type), d.opcode().starts_with("sub"));
}

struct Multiplication {
  Handler run;
  Type operands;
  Type result;
  bool low = false;
  uint32_t mode = 0;
};

Multiplication multiplication(Decoder& d) {
  if (d.opcode().ends_with("24")) {
    const Type type = d.type({Type::u32, Type::s32});
    return {is_signed(type) ? lanewise<multiply_24<int32_t>> : lanewise<multiply_24<uint32_t>>,
            type, type, false, 16U * d.require({"lo", "hi"})};
  }
  const Type type = integer_type(d);
  const int part = d.require({"lo", "hi", "wide"});
  if (part == 0) {
    return {for_width(width_of(type), generic<std::multiplies{}>), type, type, true};
  }
  if (part == 1) {
    return {for_integer(type, []<class T>(T) { return lanewise<multiply_high<T>>; }), type, type};
  }
  if (size_of(type) == 8) d.fail(".wide needs a 16- or 32-bit type");
  const Handler run = for_integer(type, []<class T>(T) {
    return lanewise<multiply_wide<std::conditional_t<sizeof(T) == 8, int32_t, T>>>;
  });
  return {run, type, size_of(type) == 4 ? Type::u64 : Type::u32};
}

void decode_mul(Decoder& d) {
  if (has_float_type(d) && d.opcode() == "mul") return decode_float_mul(d);
  const Multiplication how = multiplication(d);
  d.emit(how.run, {d.dest(0, how.result)}, d.all_sources(2, how.operands)).mode = how.mode;
}

void decode_mad(Decoder& d) {
  if (is_float(d.peek_type()) && d.opcode() == "mad") return decode_float_fma(d);
  const Multiplication how = multiplication(d);
  const Width width = width_of(how.result);
  if (how.low && d.opcode() == "mad" && !d.has_modifiers()) {
    d.simple(for_width(width, generic<kMultiplyAdd>), how.result, 3);
    return;
  }
  const Operand product =
      d.compute({.run = how.run, .mode = how.mode}, width, d.all_sources(2, how.operands));
  emit_sum(d, how.result, product, d.source(3, how.result), false);
}

void decode_div(Decoder& d) {
  if (is_float(d.peek_type()) && d.opcode() == "div") return decode_float_div(d);
  const Type type = integer_type(d);
  const auto pick = [&]<class T>(T) {
    return d.opcode() == "div" ? lanewise<divide<T>> : lanewise<remainder<T>>;
  };
  d.simple(for_integer(type, pick), type, 2).work = 24;
}

void decode_extreme(Decoder& d) {
  if (decode_integer_pair(d)) return;
  if (is_float(d.peek_type())) return decode_float_extreme(d);
  const Type type = integer_type(d);
  d.simple(d.opcode() == "min" ? for_integer(type, generic<kMinimum>)
                               : for_integer(type, generic<kMaximum>),
           type, 2);
  if (type == Type::s32 && d.accept("relu")) {
    d.emit(for_integer(type, generic<kMaximum>), {d.dest(0, type)},
           {d.dest(0, type), d.constant(0)});
  }
}

void decode_sign(Decoder& d) {
  if (is_float(d.peek_type())) return decode_float_sign(d);
  const Type type = d.type({Type::s16, Type::s32, Type::s64});
  d.simple(
      d.opcode() == "neg"
          ? for_width(width_of(type), generic<std::negate{}>)
          : for_integer(type, []<class T>(T) { return lanewise<absolute<std::make_signed_t<T>>>; }),
      type, 1);
}

void decode_sad(Decoder& d) {
  const Type type = integer_type(d);
  d.simple(for_integer(type, []<class T>(T) { return lanewise<distance_add<T>>; }), type, 3);
}

void decode_dot(Decoder& d) {
  uint32_t mode = d.opcode() == "dp2a" ? kHalves | kHighBytes * d.require({"lo", "hi"}) : 0;
  mode |= takes_signed(d) ? kSignedA : 0;
  mode |= takes_signed(d) ? kSignedB : 0;
  d.simple(lanewise<dot_product>, Type::b32, 3).mode = mode;
}

}  // namespace

Handler add_handler(Width width) { return for_width(width, generic<std::plus{}>); }

Opcodes arithmetic_opcodes() {
  return {{"add addc sub subc", decode_add},
          {"mul mul24", decode_mul},
          {"mad madc mad24", decode_mad},
          {"div rem", decode_div},
          {"min max", decode_extreme},
          {"abs neg", decode_sign},
          {"sad", decode_sad},
          {"dp4a dp2a", decode_dot},
          {"fma", decode_float_fma}};
}

}  // namespace adjudge::emulator
