// Division, roots and the special function unit.
//
// A GPU's approximations are not published, only their bounds. These err on purpose, within those
// bounds, so that a kernel cannot pass here by leaning on accuracy that a GPU does not promise.
#include <numbers>

#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

constexpr uint16_t kSlowWork = 128;

constexpr auto kReciprocal = [](auto a) { return 1 / a; };
constexpr auto kRoot = [](auto a) { return std::sqrt(a); };

template <class T>
T with_sign_of(T sign, T magnitude) {
  constexpr T kSign = T{1} << (8 * sizeof(T) - 1);
  return (sign & kSign) | (magnitude & ~kSign);
}

/// An absolute error: only multiples of `step` come out.
double in_steps(double value, double step) { return std::nearbyint(value / step) * step; }

float approx_reciprocal(float a) { return truncated(1 / double{a}); }
float approx_root(float a) { return truncated(std::sqrt(double{a})); }
float approx_inverse_root(float a) { return truncated(1 / std::sqrt(double{a})); }
float approx_exp2(float a) { return truncated(std::exp2(double{a})); }
float approx_log2(float a) { return truncated(in_steps(std::log2(double{a}), 0x1p-23)); }

/// The unit takes its angle in turns, as an f32, so the error grows with the argument.
double approx_angle(float a) {
  const double turns = float(a / (2 * std::numbers::pi));
  return (turns - std::nearbyint(turns)) * 2 * std::numbers::pi;
}
float approx_sin(float a) { return float(in_steps(std::sin(approx_angle(a)), 0x1p-22)); }
float approx_cos(float a) { return float(in_steps(std::cos(approx_angle(a)), 0x1p-22)); }

float exact_tanh(float a) { return float(std::tanh(double{a})); }
float approx_tanh(float a) {
  if (!std::isnormal(a)) return exact_tanh(a);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(exact_tanh(a)) & ~0x7FFU);  // 2^-12
}

float full_quotient(float a, float b) {
  const auto inverse = std::bit_cast<uint64_t>(1 / double{b});
  constexpr uint64_t kDropped = (uint64_t{1} << 29) - 1;  // Keeps 24 bits, at any exponent.
  if (std::isnan(b)) return b;
  return float(a * std::bit_cast<double>((inverse + kDropped / 2) & ~kDropped));
}

/// Beyond 2^126 the reciprocal flushes, as documented.
float approx_quotient(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : full_quotient(a, b);
}

/// The f64 approximations see and give only the upper word, and flush subnormals.
double upper_word(double a) {
  if (std::isnan(a)) return a;
  const uint64_t kept = std::abs(a) < 0x1p-1022 ? uint64_t{1} << 63 : ~uint64_t{UINT32_MAX};
  return std::bit_cast<double>(std::bit_cast<uint64_t>(a) & kept);
}
double inverse_root(double a) { return 1 / std::sqrt(a); }
double upper_reciprocal(double a) { return upper_word(1 / upper_word(a)); }
double upper_inverse_root(double a) { return upper_word(inverse_root(upper_word(a))); }

template <class T>
bool is_of_class(T a, Mode which) {
  // For this instruction zero is normal.
  const bool subnormal = a != 0 && std::abs(a) < std::numeric_limits<T>::min();
  const bool classes[] = {std::isfinite(a),
                          std::isinf(a),
                          !std::isnan(a),
                          std::isnan(a),
                          std::isfinite(a) && !subnormal,
                          subnormal};
  return classes[which.bits];
}

/// Emits an operation that is either correctly rounded or, in f32, marked .approx.
void emit_exact_or_approx(const FloatForm& form, Handler exact, Handler approx,
                          const Decoder::Operands& sources) {
  if (is_half(form.type)) form.d.fail("the type must be .f32 or .f64");
  if (form.rounding) return form.emit(exact, sources, 0, 8);
  if (form.type == Type::f64) form.d.fail("a rounding modifier is missing");
  form.d.require("approx");
  form.emit(approx, sources, 0, 8);
}

void decode_rcp(Decoder& d) {
  const FloatForm form(d);
  if (form.type == Type::f64 && d.accept("approx")) {
    d.require("ftz");
    return form.emit(lanewise<upper_reciprocal>, {form.source(1)}, 0, 8);
  }
  emit_exact_or_approx(form, for_float(form.type, generic<kReciprocal>),
                       lanewise<approx_reciprocal>, {form.source(1)});
}

void decode_sqrt(Decoder& d) {
  const FloatForm form(d);
  emit_exact_or_approx(form, for_float(form.type, generic<kRoot>), lanewise<approx_root>,
                       {form.source(1)});
}

template <Handler kFloat, Handler kHalves = kFloat>
void decode_special(Decoder& d) {
  d.require("approx");
  const FloatForm form(d);
  if (form.rounding) d.fail("an approximation takes no rounding modifier");
  if (form.type == Type::f32) return form.emit(kFloat, {form.source(1)}, 0, kSlowWork);
  if (form.type == Type::f64 && d.opcode() == "rsqrt") {
    return form.emit(d.accept("ftz") ? lanewise<upper_inverse_root> : lanewise<inverse_root>,
                     {form.source(1)}, 0, 16);
  }
  const bool has_halves = d.opcode() == "ex2" || d.opcode() == "tanh";
  if (!is_half(form.type) || !has_halves) d.fail("this type is not supported here");
  form.emit_by_halves(kHalves, 1);
}

void decode_copysign(Decoder& d) {
  const Type type = d.type({Type::f32, Type::f64});
  d.simple(for_width(width_of(type), []<class T>(T) { return lanewise<with_sign_of<T>>; }), type,
           2);
}

void decode_testp(Decoder& d) {
  const int which =
      d.require({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = d.type({Type::f32, Type::f64});
  d.emit(for_float(type, []<class T>(T) { return lanewise<is_of_class<T>>; }),
         {d.dest(0, Type::pred)}, {d.source(1, type)})
      .mode = which;
}

}  // namespace

void decode_float_div(Decoder& d) {
  const FloatForm form(d);
  const Decoder::Operands sources{form.source(1), form.source(2)};
  if (form.type == Type::f32 && d.accept("full")) {
    return form.emit(lanewise<full_quotient>, sources, 0, 8);
  }
  emit_exact_or_approx(form, for_float(form.type, generic<std::divides{}>),
                       lanewise<approx_quotient>, sources);
}

Opcodes float_function_opcodes() {
  return {{"rcp", decode_rcp},
          {"sqrt", decode_sqrt},
          {"rsqrt", decode_special<lanewise<approx_inverse_root>>},
          {"ex2", decode_special<lanewise<approx_exp2>>},
          {"lg2", decode_special<lanewise<approx_log2>>},
          {"sin", decode_special<lanewise<approx_sin>>},
          {"cos", decode_special<lanewise<approx_cos>>},
          {"tanh", decode_special<lanewise<approx_tanh>, lanewise<exact_tanh>>},
          {"copysign", decode_copysign},
          {"testp", decode_testp}};
}

}  // namespace adjudge::emulator
