// cvt to and from pairs of floats of 8 bits and fewer.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// The low byte of Instruction::mode. ue8m0 is a bare exponent, which scales blocks of the others.
enum class Tiny : uint8_t { e4m3, e5m2, e2m3, e3m2, e2m1, ue8m0 };
constexpr uint32_t kOfBfloats = 1 << 8, kRelu = 1 << 9, kRoundsUp = 1 << 10, kStaysFinite = 1 << 11;

Tiny tiny_of(Mode mode) { return Tiny(mode.bits & 0xFF); }
int stride_of(Mode mode) { return tiny_of(mode) == Tiny::e2m1 ? 4 : 8; }

/// A format with no infinity and no NaN.
struct FiniteFormat {
  int fraction_bits, bias;
  uint32_t sign;
};
FiniteFormat finite_format(Tiny tiny) {
  return tiny == Tiny::e2m3   ? FiniteFormat{3, 1, 0x20}
         : tiny == Tiny::e3m2 ? FiniteFormat{2, 3, 0x20}
                              : FiniteFormat{1, 1, 0x8};
}

float rectified(float value, Mode mode) {
  return (mode.bits & kRelu) != 0 && std::signbit(value) && !std::isnan(value) ? 0 : value;
}

uint32_t to_exponent(float value, Mode mode) {
  if (std::isnan(value)) return 0xFF;
  const auto size = std::bit_cast<uint32_t>(std::abs(value));
  // The least number, 2^-127, is subnormal as an f32.
  const bool rounds_up = (mode.bits & kRoundsUp) != 0 && size > 0x400000;
  return std::min((size + (rounds_up ? 0x7FFFFF : 0)) >> 23,
                  mode.bits & kStaysFinite ? 0xFEU : 0xFFU);
}

uint32_t to_tiny(float value, Mode mode) {
  const Tiny tiny = tiny_of(mode);
  if (tiny == Tiny::ue8m0) return to_exponent(value, mode);
  value = rectified(value, mode);
  if (tiny <= Tiny::e5m2) return to_fp8(value, tiny == Tiny::e5m2);
  const auto [fraction_bits, bias, sign] = finite_format(tiny);
  // It is rounded as a format with more room. A NaN becomes the largest number.
  const uint32_t size =
      std::min(narrow(std::abs(double{value}) / 2, {fraction_bits, bias + 1}), sign - 1);
  return size | (std::signbit(value) && !std::isnan(value) ? sign : 0);
}

float from_tiny(uint32_t bits, Tiny tiny) {
  if (tiny <= Tiny::e5m2) return from_fp8(bits, tiny == Tiny::e5m2);
  if (tiny == Tiny::ue8m0)
    return (bits & 0xFF) == 0xFF ? NAN : std::ldexp(1.0F, int(bits & 0xFF) - 127);
  const auto [fraction_bits, bias, sign] = finite_format(tiny);
  const float size =
      std::ldexp(from_half((bits & (sign - 1)) << (10 - fraction_bits)), kHalf.bias - bias);
  return (bits & sign) != 0 ? -size : size;
}

uint32_t floats_to_tiny(float high, float low, Mode mode) {
  return to_tiny(high, mode) << stride_of(mode) | to_tiny(low, mode);
}

uint32_t halves_to_tiny(uint32_t pair, Mode mode) {
  const bool bfloat = (mode.bits & kOfBfloats) != 0;
  return floats_to_tiny(from_small(pair >> 16, bfloat), from_small(pair, bfloat), mode);
}

uint32_t tiny_to_halves(uint32_t pair, Mode mode) {
  const auto widen = [&](uint32_t bits) {
    return narrow(rectified(from_tiny(bits, tiny_of(mode)), mode),
                  (mode.bits & kOfBfloats) != 0 ? kBfloat : kHalf);
  };
  return widen(pair >> stride_of(mode)) << 16 | widen(pair);
}

}  // namespace

bool decode_tiny_conversion(Decoder& d) {
  const int format = d.choose({"e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2", "e2m1x2", "ue8m0x2"});
  if (format < 0) return false;
  const auto tiny = Tiny(format);
  const Type packed = tiny == Tiny::e2m1 ? Type::b8 : Type::b16;
  const Type other = d.type({Type::f32, Type::f16x2, Type::bf16x2});
  uint32_t mode = format | (is_bfloat(other) ? kOfBfloats : 0) | (d.accept("relu") ? kRelu : 0);
  // A conversion to them saturates, or for ue8m0 names a direction.
  bool narrows = d.accept("satfinite");
  if (const int direction = tiny == Tiny::ue8m0 ? d.choose({"rz", "rp"}) : -1; direction >= 0) {
    mode |= (direction == 1 ? kRoundsUp : 0) | (std::exchange(narrows, true) ? kStaysFinite : 0);
  } else {
    d.require("rn");
  }
  if (!narrows) {
    if (other == Type::f32) d.fail("the emulator needs .satfinite");
    d.emit({.run = lanewise<tiny_to_halves>, .mode = mode}, {d.dest(0, other)},
           {d.source(d.term(1), packed, true)});
  } else {
    d.emit({.run = other == Type::f32 ? lanewise<floats_to_tiny> : lanewise<halves_to_tiny>,
            .mode = mode},
           {d.dest(d.term(0), packed, true)}, d.all_sources(other == Type::f32 ? 2 : 1, other));
  }
  return true;
}

}  // namespace adjudge::emulator
