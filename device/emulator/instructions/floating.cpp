// Floating-point arithmetic that IEEE 754 defines, in f16, bf16, f32 and f64.
#include <cfenv>

#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

constexpr auto kFused = [](auto a, auto b, auto c) { return std::fma(a, b, c); };
constexpr auto kSaturate = []<class T>(T a) { return a > 0 ? std::min(a, T{1}) : 0; };

// With .ftz, a product is flushed even if rounding it as a subnormal would have made it normal.

float flushing_product(float a, float b) {
  return std::abs(a * 0x1p24F * b) < 0x1p-102F ? a * b * 0 : a * b;
}

uint32_t flushing_half_products(uint32_t a, uint32_t b) {
  const auto one = [](uint32_t x, uint32_t y) {
    const float exact = from_half(x) * from_half(y);
    return narrow(std::abs(exact) < 0x1.ffep-15F ? exact * 0 : exact, kHalf);
  };
  return one(a >> 16, b >> 16) << 16 | one(a, b);
}

template <bool kIsBfloat, bool kIsPair>
uint32_t half_fused(uint32_t a, uint32_t b, uint32_t c) {
  const uint32_t high = kIsPair ? small_fma(a >> 16, b >> 16, c >> 16, kIsBfloat) : 0;
  return high << 16 | small_fma(a, b, c, kIsBfloat);
}

template <uint32_t (*kEach)(uint32_t)>
uint32_t both_halves(uint32_t pair) {
  return kEach(pair >> 16) << 16 | kEach(pair & 0xFFFF);
}

uint32_t flush_float(uint32_t bits) { return (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits; }
uint64_t flush_floats(uint64_t pair) {
  return uint64_t{flush_float(pair >> 32)} << 32 | flush_float(pair);
}
uint32_t flush_half(uint32_t bits) {
  return (bits & kHalf.infinity()) == 0 ? bits & kSmallSign : bits;
}
uint32_t flush_bfloat(uint32_t bits) { return flush_float(bits << 16) >> 16; }
uint32_t saturate_half(uint32_t bits) {
  return bits > kHalf.infinity() ? 0 : std::min(bits, kHalf.one());
}

template <bool kIsBfloat>
uint32_t rectify(uint32_t bits) {
  return std::isnan(from_small(bits, kIsBfloat)) ? kSmallNan : (bits & kSmallSign) != 0 ? 0 : bits;
}

constexpr uint32_t kGreater = 1, kKeepsNan = 2, kXorSign = 4;

/// A NaN loses, unless the mode keeps it, and -0 is below +0.
template <class T>
T extreme(T a, T b, Mode mode) {
  const T sign = std::copysign(T{1}, a) * std::copysign(T{1}, b);
  const T x = mode.bits & kXorSign ? std::abs(a) : a;
  const T y = mode.bits & kXorSign ? std::abs(b) : b;
  const bool below = (x < y) | ((x == y) & (std::copysign(T{1}, x) < 0));
  T chosen = below != bool(mode.bits & kGreater) ? x : y;
  chosen = std::isnan(x) ? (mode.bits & kKeepsNan ? x : y) : chosen;
  chosen = std::isnan(y) ? (mode.bits & kKeepsNan ? y : x) : chosen;
  return mode.bits & kXorSign ? chosen * sign : chosen;
}

/// The handler is called through a pointer, so the compiler cannot move its arithmetic out.
template <int kDirection>
void rounded(Warp& warp, const Instruction& in, Mask lanes) {
  std::fesetround(kDirection);
  in.inner(warp, in, lanes);
  std::fesetround(FE_TONEAREST);
}

Handler fma_handler(Type type) {
  if (!is_half(type)) return for_float(type, generic<kFused>);
  if (is_pair(type))
    return is_bfloat(type) ? lanewise<half_fused<true, true>> : lanewise<half_fused<false, true>>;
  return is_bfloat(type) ? lanewise<half_fused<true, false>> : lanewise<half_fused<false, false>>;
}

bool is_sum(const Decoder& d) {
  return d.opcode() == "add" || d.opcode() == "sub" || d.opcode() == "fma";
}

/// b64 stands for .f32x2.
uint64_t sign_bits(Type type) {
  if (type == Type::b64) return 0x8000000080000000;
  return is_half(type) ? kSmallSign * 0x10001U : uint64_t{1} << (8 * size_of(type) - 1);
}

Operand negated(Decoder& d, const Operand& value, Type type) {
  return d.compute(logic_handler(2, value.width), value.width,
                   {value, d.constant(sign_bits(type), value.width)}, Flow::moves);
}

void emit_fma(const FloatForm& form, const Operand& a, const Operand& b, const Operand& c) {
  form.emit(fma_handler(form.type), {a, b, c}, 0, is_half(form.type) ? 24 : 1);
}

/// Fuses an addition with the multiplication that made one of its operands, if there is one.
bool fuse_sum(const FloatForm& form, bool subtracts) {
  Decoder& d = form.d;
  for (const size_t side : {1, 2}) {
    const Product* found = d.fusion->product_in(d.source(side, form.stored()), form.stored());
    if (!found) continue;
    const Product made = *found;
    const Operand other = form.source(3 - side);
    emit_fma(form, subtracts && side == 2 ? negated(d, made.a, form.stored()) : made.a, made.b,
             subtracts && side == 1 ? negated(d, other, form.stored()) : other);
    return true;
  }
  return false;
}

}  // namespace

Handler flush_handler(Type type) {
  if (!is_half(type)) return lanewise<flush_float>;
  return is_bfloat(type) ? lanewise<both_halves<flush_bfloat>> : lanewise<both_halves<flush_half>>;
}

Handler saturate_handler(Type type) {
  if (is_half(type)) return lanewise<both_halves<saturate_half>>;
  return for_float(type, generic<kSaturate>);
}

Handler rectify_handler(Type type) {
  return is_bfloat(type) ? lanewise<both_halves<rectify<true>>>
                         : lanewise<both_halves<rectify<false>>>;
}

void set_rounding(Instruction& in, Rounding rounding) {
  if (rounding == Rounding::nearest) return;
  in.inner = in.run;
  in.run = rounding == Rounding::zero   ? rounded<FE_TOWARDZERO>
           : rounding == Rounding::down ? rounded<FE_DOWNWARD>
                                        : rounded<FE_UPWARD>;
  in.work += 8;
}

bool has_float_type(const Decoder& d) {
  return std::ranges::count(d.statement().modifiers, "f32x2") != 0 || is_float(d.peek_type());
}

FloatForm::FloatForm(Decoder& decoder)
    : d(decoder),
      doubled((is_sum(d) || d.opcode() == "mul") && d.accept("f32x2")),
      type(doubled
               ? Type::f32
               : d.type({Type::f16, Type::f16x2, Type::bf16, Type::bf16x2, Type::f32, Type::f64})),
      flushes(type != Type::f64 && d.accept("ftz")),
      saturates(type != Type::f64 && !is_bfloat(type) && !doubled && d.accept("sat")) {
  const int mode = is_half(type) ? d.choose({"rn"}) : d.choose({"rn", "rz", "rm", "rp"});
  if (mode >= 0) rounding = Rounding(mode);
  const int half = stored() == Type::f32 && is_sum(d) ? d.choose({"f16", "bf16"}) : -1;
  if (half >= 0) first_sources = half == 0 ? Type::f16 : Type::bf16;
}

Operand FloatForm::source(size_t i) const {
  if (first_sources && i + 1 < d.operand_count())
    return half_to_float(d, d.source(i, *first_sources), *first_sources, 0);
  const Operand value = d.source(i, stored());
  return flushes ? d.compute(doubled ? lanewise<flush_floats> : flush_handler(type), value.width,
                             {value}, Flow::moves)
                 : value;
}

void FloatForm::emit(Handler run, const Decoder::Operands& sources, uint32_t mode,
                     uint16_t work) const {
  const auto emit_into = [&](const Operand& dest, const Decoder::Operands& values) {
    const Flow flow = is_pair(type) ? Flow::element : Flow::mixes;
    Instruction& in = d.emit({.run = run, .work = work, .type = type, .mode = mode, .flow = flow},
                             {dest}, values);
    set_rounding(in, rounding.value_or(Rounding::nearest));
    if (flushes) d.emit(flush_handler(type), {dest}, {dest}, Flow::moves);
    if (saturates) d.emit(saturate_handler(type), {dest}, {dest});
  };
  if (!doubled) return emit_into(d.dest(0, type), sources);
  Decoder::Operands results;
  for (const int shift : {0, 32}) {
    Decoder::Operands parts;
    for (const Operand& pair : sources)
      emit_extract(d, parts.emplace_back(d.temporary(Width::word)), pair, shift, 32);
    emit_into(results.emplace_back(d.temporary(Width::word)), parts);
  }
  emit_pack(d, d.dest(0, stored()), results[0], results[1], 32);
}

void FloatForm::emit_by_halves(Handler run_f32, size_t arity, uint32_t mode) const {
  Decoder::Operands results;
  for (int part = 0; part < (is_pair(type) ? 2 : 1); ++part) {
    Decoder::Operands sources;
    for (size_t i = 1; i <= arity; ++i) sources.push_back(half_to_float(d, source(i), type, part));
    results.push_back(d.compute({.run = run_f32, .mode = mode}, Width::word, sources));
  }
  const Operand dest = d.dest(0, type);
  floats_to_halves(d, dest, results, type);
  if (flushes) d.emit(flush_handler(type), {dest}, {dest}, Flow::moves);
}

void decode_float_add(Decoder& d) {
  const FloatForm form(d);
  const bool subtracts = d.opcode() == "sub";
  if (d.fusion && !form.rounding && !form.first_sources && fuse_sum(form, subtracts)) return;
  if (is_half(form.type)) {
    const uint32_t one = format_of(form.type).one() | (subtracts ? kSmallSign : 0);
    return emit_fma(form, form.source(2), d.constant(one * 0x10001U), form.source(1));
  }
  form.emit(subtracts ? for_float(form.type, generic<std::minus{}>)
                      : for_float(form.type, generic<std::plus{}>),
            {form.source(1), form.source(2)});
}

void decode_float_mul(Decoder& d) {
  const FloatForm form(d);
  Product made{d.dest(0, form.stored()), form.source(1), form.source(2), form.stored()};
  const bool fusable =
      d.fusion && !form.rounding && !form.saturates && d.fusion->only_sums_use(d.statement());
  for (Operand* factor : {&made.a, &made.b}) {
    // The factors must outlast the multiplication, and whatever reuses their registers.
    if (!fusable || factor->constant) continue;
    *factor = copy_of(d, *factor);
  }
  if (form.flushes && !is_bfloat(form.type)) {
    form.emit(is_half(form.type) ? lanewise<flushing_half_products> : lanewise<flushing_product>,
              {made.a, made.b}, 0, is_half(form.type) ? 24 : 1);
  } else if (is_half(form.type)) {
    emit_fma(form, made.a, made.b, d.constant(sign_bits(form.type)));
  } else {
    form.emit(for_float(form.type, generic<std::multiplies{}>), {made.a, made.b});
  }
  if (fusable) d.fusion->remember(made);
}

void decode_float_fma(Decoder& d) {
  FloatForm form(d);
  // Programs still embed PTX for sm_1x, whose mad.f32 names no rounding and flushes subnormals.
  if (!form.rounding && d.linker.architecture < 20 && form.type == Type::f32) {
    form.flushes = true;
  } else if (!form.rounding) {
    d.fail("a rounding modifier is missing");
  }
  emit_fma(form, form.source(1), form.source(2), form.source(3));
  if (is_half(form.type) && d.accept("relu")) {
    const Operand dest = d.dest(0, form.type);
    d.emit(rectify_handler(form.type), {dest}, {dest});
  }
}

void decode_float_extreme(Decoder& d) {
  const FloatForm form(d);
  uint32_t mode = (d.opcode() == "max" ? kGreater : 0) | (d.accept("NaN") ? kKeepsNan : 0);
  if (form.type == Type::f32 && d.operand_count() == 4) {
    const Handler run = lanewise<extreme<float>>;
    Decoder::Operands values{form.source(1), form.source(2), form.source(3)};
    if (d.accept("abs")) {
      for (Operand& value : values)
        value =
            d.compute(logic_handler(0, Width::word), Width::word, {value, d.constant(INT32_MAX)});
    }
    return form.emit(
        run,
        {d.compute({.run = run, .mode = mode}, Width::word, {values[0], values[1]}), values[2]},
        mode);
  }
  if (d.accept("xorsign")) {
    d.require("abs");
    mode |= kXorSign;
  }
  if (is_half(form.type)) return form.emit_by_halves(lanewise<extreme<float>>, 2, mode);
  form.emit(for_float(form.type, []<class T>(T) { return lanewise<extreme<T>>; }),
            {form.source(1), form.source(2)}, mode);
}

void decode_float_sign(Decoder& d) {
  const FloatForm form(d);
  const Width width = width_of(form.type);
  const bool negates = d.opcode() == "neg";
  const uint64_t sign = sign_bits(form.type);
  form.emit(logic_handler(negates ? 2 : 0, width),
            {form.source(1), d.constant(negates ? sign : ~sign, width)});
}

}  // namespace adjudge::emulator
