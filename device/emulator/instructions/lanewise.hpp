// Makes a handler from a function of one lane's values.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "device/emulator/execute/warp.hpp"
#include "device/emulator/instructions/instructions.hpp"

namespace adjudge::emulator {

/// As a last parameter, it receives Instruction::mode.
struct Mode {
  uint32_t bits;
};

template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;

template <class T>
struct Lanes {
  Lanes(const Warp& warp, const Instruction& in, int i)
      : values(warp.as<const Stored<T>>(in.source(i))) {}
  T operator[](int lane) const { return T(values[lane]); }
  const Stored<T>* values;
};

template <>
struct Lanes<bool> {
  Lanes(const Warp& warp, const Instruction& in, int i) : bits(*warp.as<Mask>(in.source(i))) {}
  bool operator[](int lane) const { return has(bits, lane); }
  Mask bits;
};

template <>
struct Lanes<Mode> {
  Lanes(const Warp& /*warp*/, const Instruction& in, int /*i*/) : mode{in.mode} {}
  Mode operator[](int /*lane*/) const { return mode; }
  Mode mode;
};

inline void set_predicate(const Warp& warp, const Operand& dest, Mask value, Mask lanes) {
  Mask& bits = *warp.as<Mask>(dest);
  bits = (bits & ~lanes) | (value & lanes);
}

template <auto kFunction, class Signature, class Indices>
struct Lanewise;

template <auto kFunction, class R, class... Args, size_t... kIndex>
struct Lanewise<kFunction, R (*)(Args...), std::index_sequence<kIndex...>> {
  [[gnu::always_inline]] static void apply(Warp& warp, const Operand& dest, Mask lanes,
                                           Lanes<Args>... sources) {
    if constexpr (std::is_same_v<R, bool>) {
      const Mask value = lanes_where([&](int lane) { return kFunction(sources[lane]...); });
      set_predicate(warp, dest, value, lanes);
    } else {
      auto* out = warp.start<Stored<R>>(dest, lanes);
      // A destination is either the very register of a source, or apart from it.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC ivdep
#endif
      for (int lane = 0; lane < kLanes; ++lane) out[lane] = canonical(kFunction(sources[lane]...));
      warp.finish(dest, lanes);
    }
  }
  [[gnu::flatten]] static void run(Warp& warp, const Instruction& in, Mask lanes) {
    apply(warp, in.dest(0), lanes, Lanes<Args>(warp, in, kIndex)...);
  }
};

template <class R, class... Args>
std::index_sequence_for<Args...> parameter_indices(R (*)(Args...));

/// The handler that applies a function to all 32 lanes, active or not, so the function must accept
/// any values. Its parameter types say how the sources are read; bool stands for a predicate.
template <auto kFunction>
constexpr Handler lanewise =
    Lanewise<kFunction, decltype(kFunction), decltype(parameter_indices(kFunction))>::run;

/// What `pick` gives for a value of the C++ type that matches a 32- or 64-bit integer type.
template <class Pick>
auto for_long_integer(Type type, Pick pick) {
  if (size_of(type) == 8) return is_signed(type) ? pick(int64_t{}) : pick(uint64_t{});
  return is_signed(type) ? pick(int32_t{}) : pick(uint32_t{});
}

/// The same with 16 bits too.
template <class Pick>
auto for_integer(Type type, Pick pick) {
  if (size_of(type) >= 4) return for_long_integer(type, pick);
  return is_signed(type) ? pick(int16_t{}) : pick(uint16_t{});
}

/// The same where only the register's width matters.
template <class Pick>
auto for_width(Width width, Pick pick) {
  return width == Width::wide ? pick(uint64_t{}) : pick(uint32_t{});
}

template <class Pick>
auto for_float(Type type, Pick pick) {
  return type == Type::f64 ? pick(double{}) : pick(float{});
}

template <auto kOperation, class T, class... Others>
struct InType {
  static T apply(T a, Others... others) { return T(kOperation(a, others...)); }
  static constexpr Handler handler() {
    if constexpr (std::is_invocable_v<decltype(kOperation), T, Others...>) {
      return lanewise<apply>;
    } else {
      return InType<kOperation, T, T, Others...>::handler();
    }
  }
};

/// For the functions above: it picks the handler of a generic operation, such as std::plus, whose
/// sources and result have one type. As in `for_float(type, generic<std::plus{}>)`.
template <auto kOperation>
constexpr auto generic = []<class T>(T) { return InType<kOperation, T>::handler(); };

inline constexpr auto kMinimum = [](auto a, auto b) { return std::min(a, b); };
inline constexpr auto kMaximum = [](auto a, auto b) { return std::max(a, b); };

}  // namespace adjudge::emulator
