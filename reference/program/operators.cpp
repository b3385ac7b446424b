#include "reference/program/operators.hpp"

#include <algorithm>
#include <cmath>

#include "reference/bounds/formulas.hpp"
#include "reference/bounds/primitive.hpp"

namespace adjudge::reference::program {
namespace {

/// The most integers that rounding may leave to choose from.
constexpr double kMaxCandidates = 8;

bool less(int64_t a, int64_t b, Scalar scalar) {
  return is_signed(scalar) ? a < b : static_cast<uint64_t>(a) < static_cast<uint64_t>(b);
}

int64_t divide(int64_t a, int64_t b, Scalar scalar, bool remainder) {
  if (b == 0) fault("an integer is divided by zero");
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (!is_signed(scalar)) return static_cast<int64_t>(remainder ? x % y : x / y);
  if (b == -1) return remainder ? 0 : static_cast<int64_t>(-x);
  return remainder ? a % b : a / b;
}

int64_t shift(int64_t a, int64_t by, Scalar scalar, bool left) {
  if (by < 0 || by >= std::max(8 * size_of(scalar), 32)) {
    fault("a shift of {} by {} bits is undefined", Type::of(scalar).name(), by);
  }
  const auto bits = static_cast<uint64_t>(a);
  if (left) return static_cast<int64_t>(bits << by);
  return is_signed(scalar) ? a >> by : static_cast<int64_t>(bits >> by);
}

/// Before wrapping. Unsigned arithmetic cannot overflow, and has the same low bits.
std::optional<int64_t> on_two(std::string_view name, int64_t a, int64_t b, Scalar scalar) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (name == "add") return x + y;
  if (name == "sub") return x - y;
  if (name == "mul" || name == "cw_mul") return x * y;
  if (name == "div" || name == "div_approx" || name == "cw_div") return divide(a, b, scalar, false);
  if (name == "floordiv") {
    const bool went_up =
        less(a, 0, scalar) != less(b, 0, scalar) && divide(a, b, scalar, true) != 0;
    return divide(a, b, scalar, false) -
           (went_up && !traced::declared_profile().truncating_floordiv ? 1 : 0);
  }
  if (name == "mod") return divide(a, b, scalar, true);
  if (name == "bit_and") return x & y;
  if (name == "bit_or") return x | y;
  if (name == "bit_xor") return x ^ y;
  if (name == "lshift" || name == "rshift") return shift(a, b, scalar, name == "lshift");
  if (name == "min") return less(a, b, scalar) ? a : b;
  if (name == "max") return less(a, b, scalar) ? b : a;
  return std::nullopt;
}

std::optional<int64_t> on_one(std::string_view name, int64_t a, Scalar scalar) {
  const bool negative = less(a, 0, scalar);
  if (name == "pos" || (name == "abs" && !negative)) return a;
  if (name == "neg" || name == "abs") return -static_cast<uint64_t>(a);
  if (name == "invert") return ~a;
  if (name == "sign") return negative ? -1 : 1;
  if (name == "step") return negative ? 1 : 0;
  if (name == "nonzero") return a != 0 ? 1 : 0;
  return std::nullopt;
}

Data reduce(std::string_view name, const Data& data) {
  const Scalar scalar = data.type.scalar;
  int64_t result = data.words[0].integer;
  for (size_t i = 1; i < data.words.size(); ++i) {
    result = *on_two(name, result, data.words[i].integer, scalar);
  }
  return Data::integer(result, scalar);
}

std::optional<Data> componentwise(std::string_view name, const Data& a, const Data& b) {
  const bool scales = name == "mul" || name.starts_with("div");
  const bool a_single = a.type.kind == Kind::scalar;
  const bool b_single = b.type.kind == Kind::scalar;
  if (a.type.scalar != b.type.scalar || (scales ? !a_single && !b_single : a.type != b.type)) {
    return std::nullopt;
  }
  Data result = a_single ? b : a;
  for (size_t i = 0; i < result.words.size(); ++i) {
    const std::optional<int64_t> each = on_two(name, a.words[a_single ? 0 : i].integer,
                                               b.words[b_single ? 0 : i].integer, a.type.scalar);
    if (!each) return std::nullopt;
    result.words[i].integer = wrap(*each, a.type.scalar);
  }
  return result;
}

Word integer_to_float(int64_t value, Scalar from, Scalar to) {
  const double near = is_signed(from) ? static_cast<double>(value)
                                      : static_cast<double>(static_cast<uint64_t>(value));
  if (std::abs(near) <= 0x1p53 || to == Scalar::f64) return {traced::constant(near, dtype_of(to))};
  // Rounding twice may miss the float that rounding once gives.
  const FloatFormat format = format_of(dtype_of(to));
  return {uncertain(format.round(near), dtype_of(to), format.ulp(near))};
}

Word float_to_integer(Number x, Scalar to) {
  if (to == Scalar::boolean) return {.integer = x != 0.0 ? 1 : 0};
  const bool near_zero = std::abs(x.value()) + x.error() < 1;
  const int64_t whole = near_zero ? 0 : x.value() < 0 ? -floor_to_integer(-x) : floor_to_integer(x);
  if (wrap(whole, to) != whole || (whole < 0 && !is_signed(to))) {
    throw Undetermined(fmt::format("{} does not fit {}", x.value(), Type::of(to).name()));
  }
  return {.integer = whole};
}

template <class T>
bool holds(std::string_view symbol, const T& a, const T& b) {
  if (symbol == "<") return a < b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">") return a > b;
  if (symbol == ">=") return a >= b;
  return symbol == "==" ? a == b : a != b;
}

/// The type in which C compares these two.
Scalar common_scalar(Scalar a, Scalar b) { return std::max({a, b, Scalar::i32}); }

}  // namespace

std::optional<Data> call_on_integers(std::string_view name, const std::vector<Data>& arguments) {
  const Data& first = arguments.at(0);
  const bool vector = first.type.kind == Kind::vector;
  if (name == "clamp" && arguments.size() == 3) {
    const std::optional<Data> raised = componentwise("max", arguments[1], first);
    return raised ? componentwise("min", *raised, arguments[2]) : raised;
  }
  if (vector && ((name == "dot" && arguments.size() == 2) ||
                 (name == "length_sq" && arguments.size() == 1))) {
    const std::optional<Data> products = componentwise("cw_mul", first, arguments.back());
    return products ? reduce("add", *products) : products;
  }
  if (arguments.size() == 2) return componentwise(name, first, arguments[1]);
  if (arguments.size() != 1) return std::nullopt;
  if (vector && (name == "min" || name == "max")) return reduce(name, first);
  Data result = first;
  for (Word& word : result.words) {
    const std::optional<int64_t> each = on_one(name, word.integer, first.type.scalar);
    if (!each) return std::nullopt;
    word.integer = wrap(*each, first.type.scalar);
  }
  return result;
}

Data cast(const Data& data, Scalar scalar) {
  const Scalar from = data.type.scalar;
  if (from == scalar) return data;
  Data result{data.type, data.words};
  result.type.scalar = scalar;
  for (Word& word : result.words) {
    if (!is_float(from)) {
      word = is_float(scalar) ? integer_to_float(word.integer, from, scalar)
                              : Word{.integer = wrap(word.integer, scalar)};
    } else if (!is_float(scalar)) {
      word = float_to_integer(word.real, scalar);
    } else if (data.literal && scalar == Scalar::f64 && std::isfinite(word.real.value())) {
      const double lost = std::abs(*data.literal - word.real.value());
      word.real = uncertain(*data.literal, DType::f64, lost);
    } else {
      word.real = traced::convert(word.real, dtype_of(scalar));
    }
  }
  return result;
}

int64_t floor_to_integer(Number x) {
  if (!(std::abs(x.value()) < 0x1p63) || 2 * x.error() > kMaxCandidates) {
    throw Undetermined(fmt::format("{} +- {:.3g} is turned into an integer", x.value(), x.error()));
  }
  return std::abs(x.value()) >= 0x1p53 ? static_cast<int64_t>(x.value())
                                       : traced::floor_by_branches(x);
}

bool truth_of(const Value& value) {
  if (const auto* array = value.as<Array>()) {
    // An empty array has no memory, which is how Warp passes None.
    return std::ranges::count(array->axes, 0, &Array::Axis::extent) == 0;
  }
  return cast(value.data(), Scalar::boolean).words[0].integer != 0;
}

bool compare(std::string_view symbol, const Data& left, const Data& right) {
  Data a = left;
  Data b = right;
  const Scalar scalar = common_scalar(a.type.scalar, b.type.scalar);
  a.literal = b.literal = std::nullopt;
  a = cast(a, scalar);
  b = cast(b, scalar);
  const auto at = [&](std::string_view test, size_t i) {
    const Word x = a.words[i];
    const Word y = b.words[i];
    if (is_float(scalar)) return holds(test, x.real, y.real);
    return is_signed(scalar) ? holds(test, x.integer, y.integer)
                             : holds<uint64_t>(test, x.integer, y.integer);
  };
  if (a.type.is(Kind::scalar)) return at(symbol, 0);
  size_t same = 0;
  while (same < a.words.size() && at("==", same)) ++same;
  return (same == a.words.size()) == (symbol == "==");
}

}  // namespace adjudge::reference::program
