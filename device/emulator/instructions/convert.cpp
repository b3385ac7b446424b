// cvt. Each conversion is a short chain of simple stages, which keeps the handlers few.
#include <limits>

#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

template <class To, class From>
To cast(From a) {
  return To(a);
}

constexpr auto kToNearest = [](auto a) { return std::nearbyint(a); };
constexpr auto kToZero = [](auto a) { return std::trunc(a); };
constexpr auto kDownward = [](auto a) { return std::floor(a); };
constexpr auto kUpward = [](auto a) { return std::ceil(a); };

/// Rounds once in any direction, which the compiler's sequences for unsigned integers may not.
template <class To, class From>
To cast_exactly(From a) {
  volatile long double exact = a;
  return To(exact);
}

/// A double that rounds to a 16-bit format just as the integer would.
template <class T>
double to_odd_double(T a) {
  return add_to_odd(double(a >> 32) * 0x1p32, double(uint32_t(a)));
}

/// From a float that is already whole. It saturates, and NaN gives what the PTX ISA says.
template <class To, class From>
To to_integer(From a) {
  constexpr To kMin = std::numeric_limits<To>::min();
  constexpr To kMax = std::numeric_limits<To>::max();
  constexpr From kBeyond = From((kMax >> 1) + 1) * 2;
  constexpr To kFromNan =
      sizeof(To) == 8 || sizeof(From) == 8 ? To(~(~uint64_t{} >> 1) >> (64 - 8 * sizeof(To))) : 0;
  const auto whole = To(((a > From(kMin)) & (a < kBeyond)) ? a : 0);
  return std::isnan(a) ? kFromNan : a >= kBeyond ? kMax : a <= From(kMin) ? kMin : whole;
}

/// Clamps to the integer type that the mode holds.
template <class T>
uint64_t clamp_to(T a, Mode mode) {
  const bool has_sign = is_signed(Type(mode.bits));
  const uint64_t most = UINT64_MAX >> (64 - 8 * size_of(Type(mode.bits)) + has_sign);
  if (a >= T{}) return std::min<uint64_t>(a, most);
  return has_sign ? std::max<int64_t>(a, int64_t(~most)) : 0;
}

/// From a double that is already whole, to the 8- or 16-bit type that the mode holds.
uint32_t to_short_integer(double a, Mode mode) {
  const Type type = Type(mode.bits);
  const uint32_t top = 1U << (8 * size_of(type) - 1);
  if (std::isnan(a)) return is_signed(type) ? -top : top;
  return uint32_t(clamp_to(to_integer<int32_t>(a), mode));
}

template <bool kIsBfloat>
float widen_half(uint32_t bits, Mode shift) {
  return from_small(bits >> shift.bits, kIsBfloat);
}

template <class T, bool kIsBfloat>
uint32_t to_half(T a, Mode rounding) {
  return narrow(a, kIsBfloat ? kBfloat : kHalf, Rounding(rounding.bits));
}

// The same for the common case, in integers, which vectorise.

uint32_t nearest_bfloat(uint32_t bits) {
  const uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return int32_t(bits & INT32_MAX) > 0x7F800000 ? kSmallNan : rounded;
}

/// The mode holds the format's infinity.
uint32_t keep_finite(uint32_t bits, Mode infinity) {
  return bits - ((bits & 0x7FFF) == infinity.bits);
}

constexpr uint32_t kTiesAway = 0, kTiesEven = 1, kDirectionBits = 3, kFinite = 4, kRectifies = 8;

uint32_t to_tf32(uint32_t bits, Mode mode) {
  constexpr uint32_t kUnit = 1 << 13, kInfinity = 0x7F800000;
  if ((bits & INT32_MAX) > kInfinity) return INT32_MAX & -kUnit;
  const uint32_t direction = mode.bits & kDirectionBits;
  if (direction == kTiesAway) bits += kUnit / 2;
  if (direction == kTiesEven) bits += kUnit / 2 - 1 + (bits / kUnit & 1);
  bits &= -kUnit;
  if ((mode.bits & kFinite) != 0 && (bits & INT32_MAX) == kInfinity) bits -= kUnit;
  return (mode.bits & kRectifies) != 0 && int32_t(bits) < 0 ? 0 : bits;
}

Handler widen_half_handler(Type type) {
  return is_bfloat(type) ? lanewise<widen_half<true>> : lanewise<widen_half<false>>;
}

Handler to_half_handler(Type to, Type from, Rounding direction) {
  if (from == Type::f32 && direction == Rounding::nearest)
    return is_bfloat(to) ? lanewise<nearest_bfloat> : lanewise<nearest_half>;
  return for_float(from, [to]<class T>(T) {
    return is_bfloat(to) ? lanewise<to_half<T, true>> : lanewise<to_half<T, false>>;
  });
}

class Conversion {
 public:
  Conversion(Decoder& d, Type to, Type from) : d_(d), to_(to), from_(from) {
    flushes_ = (from == Type::f32 || to == Type::f32) && d.accept("ftz");
    saturates_ = !is_bfloat(to) && d.accept("sat");
    if (flushes_ && from == Type::f32) add(flush_handler(from), Width::word);
    if (is_half(from)) {
      add(widen_half_handler(from), Width::word);
      from_ = Type::f32;
    }
    if (!is_float(from)) {
      is_float(to) ? integer_to_float() : integer_to_integer();
    } else {
      is_float(to) ? float_to_float(from) : float_to_integer();
    }
    if (flushes_ && to == Type::f32) add(flush_handler(to), Width::word);
    if (saturates_ && is_float(to)) add(saturate_handler(to), width_of(to));
    if (stages_.empty()) add(copy_handler(width_of(to)), width_of(to));
  }

  void emit(const Operand& dest, Operand value) const {
    const Flow flow = is_float(to_) || is_float(from_) || saturates_ ? Flow::mixes : Flow::moves;
    for (size_t done = 0; const auto& [step, width] : stages_) {
      const Operand result = ++done == stages_.size() ? dest : d_.temporary(width);
      d_.emit(step, {result}, {value}).flow = flow;
      value = result;
    }
  }

 private:
  void add(Handler run, Width width, uint32_t mode = 0, Rounding rounding = Rounding::nearest) {
    set_rounding(stages_.emplace_back(Instruction{.run = run, .mode = mode}, width).first,
                 rounding);
  }
  Rounding rounding() { return Rounding(d_.require({"rn", "rz", "rm", "rp"})); }

  /// Makes a word's upper bits follow from its 8- or 16-bit value.
  void extend(Type type) {
    if (size_of(type) == 1) {
      add(is_signed(type) ? lanewise<cast<int32_t, int8_t>> : lanewise<cast<int32_t, uint8_t>>,
          Width::word);
    } else if (size_of(type) == 2) {
      add(is_signed(type) ? lanewise<cast<int32_t, int16_t>> : lanewise<cast<int32_t, uint16_t>>,
          Width::word);
    }
  }

  void integer_to_integer() {
    if (saturates_ || size_of(to_) > size_of(from_)) extend(from_);
    Width width = width_of(from_);
    if (saturates_) {
      width = Width::wide;
      add(for_long_integer(from_, []<class T>(T) { return lanewise<clamp_to<T>>; }), width,
          uint32_t(to_));
    }
    if (width != width_of(to_)) {
      add(width == Width::wide ? narrow_handler() : widen_handler(is_signed(from_)), width_of(to_));
    }
    extend(to_);
  }

  void integer_to_float() {
    extend(from_);
    if (is_half(to_)) {
      if (size_of(from_) < 8) add(widen_handler(is_signed(from_)), Width::wide);
      add(is_signed(from_) ? lanewise<to_odd_double<int64_t>> : lanewise<to_odd_double<uint64_t>>,
          Width::wide);
      return round_to_half(Type::f64, rounding());
    }
    const Rounding direction = rounding();
    const Handler run = for_long_integer(from_, [&]<class From>(From) {
      return for_float(to_, [&]<class To>(To) {
        return direction == Rounding::nearest ? lanewise<cast<To, From>>
                                              : lanewise<cast_exactly<To, From>>;
      });
    });
    add(run, width_of(to_), 0, direction);
  }

  void round_to_whole(int direction) {
    const Handler runs[] = {
        for_float(from_, generic<kToNearest>), for_float(from_, generic<kToZero>),
        for_float(from_, generic<kDownward>), for_float(from_, generic<kUpward>)};
    add(runs[direction], width_of(from_));
  }

  void float_to_integer() {
    round_to_whole(d_.require({"rni", "rzi", "rmi", "rpi"}));
    if (size_of(to_) < 4 && from_ == Type::f64) {
      return add(lanewise<to_short_integer>, Width::word, uint32_t(to_));
    }
    const Type whole = size_of(to_) < 4 ? Type::s32 : to_;
    const Handler run = for_long_integer(whole, [&]<class To>(To) {
      return for_float(from_, []<class From>(From) { return lanewise<to_integer<To, From>>; });
    });
    add(run, width_of(whole));
    if (whole == to_) return;
    add(lanewise<clamp_to<int32_t>>, Width::wide, uint32_t(to_));
    add(narrow_handler(), Width::word);
  }

  void round_to_half(Type from, Rounding direction) {
    add(to_half_handler(to_, from, direction), Width::word, uint32_t(direction));
    if (d_.accept("relu")) add(rectify_handler(to_), Width::word);
    if (d_.accept("satfinite")) add(lanewise<keep_finite>, Width::word, format_of(to_).infinity());
  }

  void float_to_float(Type original) {
    const int whole = original == to_ ? d_.choose({"rni", "rzi", "rmi", "rpi"}) : -1;
    if (whole >= 0) round_to_whole(whole);
    if (is_half(original) && is_half(to_)) {
      round_to_half(from_, Rounding(std::max(0, d_.choose({"rn", "rz", "rm", "rp"}))));
    } else if (is_half(to_)) {
      round_to_half(from_, rounding());
    } else if (to_ == Type::f64 && from_ == Type::f32) {
      add(lanewise<cast<double, float>>, Width::wide);
    } else if (to_ == Type::f32 && from_ == Type::f64) {
      add(lanewise<cast<float, double>>, Width::word, 0, rounding());
    }
  }

  Decoder& d_;
  Type to_, from_;
  bool flushes_, saturates_;
  std::vector<std::pair<Instruction, Width>> stages_;  ///< Each with the width of its result.
};

/// cvt.rs adds random bits to those that it cuts off. The mode is where they start.
template <bool kIsBfloat>
uint32_t to_half_by_chance(float value, uint32_t random, Mode shift) {
  constexpr SmallFormat kFormat = kIsBfloat ? kBfloat : kHalf;
  constexpr int kCutBits = 23 - kFormat.fraction_bits;
  const int exponent =
      std::max(int(std::bit_cast<uint32_t>(value) >> 23 & 0xFF) - 127, 1 - kFormat.bias);
  const double extra = std::ldexp(random >> shift.bits & ((1 << kCutBits) - 1), exponent - 23);
  const double sum = value + std::copysign(extra, value);
  return narrow(
      sum, kFormat,
      std::abs(sum) >= std::ldexp(2.0, kFormat.bias) ? Rounding::nearest : Rounding::zero);
}

void decode_stochastic(Decoder& d, Type to) {
  const bool rectifies = d.accept("relu"), stays_finite = d.accept("satfinite");
  Decoder::Operands halves;
  for (const uint32_t part : {0, 1}) {
    const Handler run =
        is_bfloat(to) ? lanewise<to_half_by_chance<true>> : lanewise<to_half_by_chance<false>>;
    Operand half = d.compute({.run = run, .work = 24, .mode = 16 * part}, Width::word,
                             {d.source(2 - part, Type::f32), d.source(3, Type::b32)});
    if (rectifies) half = d.compute(rectify_handler(to), Width::word, {half});
    if (stays_finite)
      half = d.compute({.run = lanewise<keep_finite>, .mode = format_of(to).infinity()},
                       Width::word, {half});
    halves.push_back(half);
  }
  emit_pack(d, d.dest(0, to), halves[0], halves[1], 16);
}

void decode_cvt(Decoder& d) {
  if (decode_tiny_conversion(d)) return;
  if (d.accept("pack")) return decode_packing(d);
  const Type to = d.type();
  const Type from = d.type();
  if (to == Type::tf32 && from == Type::f32) {
    uint32_t mode = d.require({"rna", "rn", "rz"});
    mode |= (d.accept("satfinite") ? kFinite : 0) | (d.accept("relu") ? kRectifies : 0);
    d.emit(lanewise<to_tf32>, {d.dest(0, Type::b32)}, {d.source(1, from)}).mode = mode;
  } else if (is_pair(to) && from == Type::f32) {
    if (d.accept("rs")) return decode_stochastic(d, to);
    const Conversion each(d, is_bfloat(to) ? Type::bf16 : Type::f16, from);
    const Operand high = d.temporary(Width::word);
    const Operand low = d.temporary(Width::word);
    each.emit(high, d.source(1, from));
    each.emit(low, d.source(2, from));
    emit_pack(d, d.dest(0, to), low, high, 16);
  } else {
    for (const Type type : {to, from}) {
      if (type < Type::u8 || is_pair(type) || type == Type::tf32)
        d.fail("these types do not convert");
    }
    Conversion(d, to, from).emit(d.dest(d.term(0), to, true), d.source(d.term(1), from, true));
  }
}

}  // namespace

Handler widen_handler(bool is_signed) {
  return is_signed ? lanewise<cast<int64_t, int32_t>> : lanewise<cast<uint64_t, uint32_t>>;
}

Handler narrow_handler() { return lanewise<cast<uint32_t, uint64_t>>; }

Operand half_to_float(Decoder& d, const Operand& value, Type type, int part) {
  return d.compute({.run = widen_half_handler(type), .mode = 16U * part, .flow = Flow::element},
                   Width::word, {value});
}

void floats_to_halves(Decoder& d, const Operand& dest, const Decoder::Operands& values, Type type) {
  const Handler run = to_half_handler(type, Type::f32, Rounding::nearest);
  if (values.size() == 1) {
    d.emit(run, {dest}, values);
  } else {
    emit_pack(d, dest, d.compute(run, Width::word, {values[0]}),
              d.compute(run, Width::word, {values[1]}), 16);
  }
}

Opcodes conversion_opcodes() { return {{"cvt", decode_cvt}}; }

}  // namespace adjudge::emulator
