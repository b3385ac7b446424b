// Python's arithmetic.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "core/language/python.hpp"

namespace adjudge::language::python {
namespace {

constexpr Wide kLimit = Wide{1} << 64;
constexpr size_t kMaxItems = 1 << 16;
constexpr int kMaxItemDepth = 64;

Object checked(Wide value) {
  if (value <= -kLimit || value >= kLimit) lack("the integer does not fit in 64 bits");
  return Object::of_integer(value);
}

Wide product(Wide a, Wide b) {
  Wide result = 0;
  if (__builtin_mul_overflow(a, b, &result) || result > kLimit || result < -kLimit)
    lack("the integer does not fit in 64 bits");
  return result;
}

/// 2^64 itself may occur on the way, as in 2**64 - 1.
Wide power(Wide base, Wide exponent) {
  if (base >= -1 && base <= 1 && exponent > 2) exponent = 2 - exponent % 2;
  Wide result = 1;
  for (; exponent > 0; --exponent) result = product(result, base);
  return result;
}

bool is_typed_scalar(const Object& object) {
  return object.is(Kind::constant) && object.type.is(Type::Kind::scalar);
}

std::optional<Object> on_integers(const std::string& sign, Wide a, Wide b) {
  if (sign == "+") return checked(a + b);
  if (sign == "-") return checked(a - b);
  if (sign == "*") return Object::of_integer(product(a, b));
  if (sign == "&") return checked(a & b);
  if (sign == "|") return checked(a | b);
  if (sign == "^") return checked(a ^ b);
  if (sign == "**" && b >= 0) return Object::of_integer(power(a, b));
  if (sign == "<<" || sign == ">>") {
    if (b < 0) refuse("a shift by a negative count");
    return Object::of_integer(sign == "<<" ? product(a, power(2, b)) : a >> std::min<Wide>(b, 100));
  }
  if (sign != "//" && sign != "%") return std::nullopt;
  const Wide quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return checked(sign == "//" ? quotient : a - quotient * b);
}

Object on_reals(const std::string& sign, double a, double b) {
  if (sign == "+") return Object::of_real(a + b);
  if (sign == "-") return Object::of_real(a - b);
  if (sign == "*") return Object::of_real(a * b);
  if (sign == "/") return Object::of_real(a / b);
  if (sign == "**") return Object::of_real(std::pow(a, b));
  if (sign != "//" && sign != "%") refuse("'{}' does not take floats", sign);
  double rest = std::fmod(a, b);
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  return Object::of_real(sign == "%" ? rest : std::round((a - rest) / b));
}

size_t count_items(const Object& object, int depth) {
  size_t count = depth > kMaxItemDepth ? kMaxItems + 1 : 1;
  for (const Object& item : object.items) count += count_items(item, depth + 1);
  return count;
}

bool equal(const Object& left, const Object& right) {
  const auto is_number = [](const Object& x) { return x.is_literal() || is_typed_scalar(x); };
  for (const Object* side : {&left, &right}) {
    if (side->is(Kind::path)) lack("the value of {} is not known while compiling", describe(*side));
  }
  if (left.is(Kind::none) || right.is(Kind::none)) return left.kind == right.kind;
  if (left.is(Kind::value) || right.is(Kind::value))
    return equal(number_of(left), number_of(right));
  if (left.is(Kind::tuple) && right.is(Kind::tuple))
    return std::ranges::equal(left.items, right.items, equal);
  if (!is_number(left) || !is_number(right)) return left == right;
  return compare("<=", left, right) && compare(">=", left, right);
}

}  // namespace

const Object& number_of(const Object& object) {
  const bool holds_one = object.type.is(Type::Kind::scalar) && !object.items.empty();
  const Object& number = holds_one ? object.items[0] : object;
  if (number.is(Kind::path)) lack("the value of {} is not known while compiling", describe(number));
  if (!number.is_literal())
    refuse("{} is not a number that is known while compiling", describe(object));
  return number;
}

Wide whole_part(const Object& number) {
  const Object& x = number_of(number);
  if (!x.is(Kind::real)) return x.integer;
  if (!(std::abs(x.real) < 0x1p64)) refuse("{} does not fit in an integer", x.real);
  return static_cast<Wide>(x.real);
}

bool truth(const Object& object) {
  if (object.is(Kind::none)) return false;
  if (object.is(Kind::text)) return !object.text.empty();
  if (object.is(Kind::tuple) || object.is(Kind::dictionary)) return !object.items.empty();
  return object.is(Kind::type) || object.is(Kind::function) || object.is(Kind::host_class) ||
         number_of(object).number() != 0;
}

Object unary(const std::string& sign, const Object& operand) {
  if (sign == "not") return Object::of_bool(!truth(operand));
  if (sign == "~") return binary("^", operand, Object::of_integer(-1));
  return binary("*", operand, Object::of_integer(sign == "-" ? -1 : 1));
}

Object binary(const std::string& sign, const Object& left, const Object& right) {
  if (is_ndarray(left) || is_ndarray(right)) {
    if (sign == "@" || (left.is(Kind::tuple) && right.is(Kind::tuple) &&
                        count_items(left, 0) != count_items(right, 0)))
      lack("'{}' on these arrays cannot be evaluated while compiling", sign);
    Object result = is_ndarray(left) ? left : right;
    for (size_t i = 0; i < result.items.size(); ++i) {
      const auto item = [&](const Object& side) {
        if (side.is(Kind::tuple) && side.items.size() != result.items.size())
          lack("'{}' on these arrays cannot be evaluated while compiling", sign);
        return side.is(Kind::tuple) ? side.items[i] : side;
      };
      result.items[i] = binary(sign, item(left), item(right));
    }
    return result;
  }
  if (sign == "+" && left.is(Kind::text) && right.is(Kind::text)) {
    if (left.text.size() + right.text.size() > kMaxItems) lack("the string is too long");
    return Object::of_text(left.text + right.text);
  }
  if (sign == "*" && left.is(Kind::tuple)) {
    std::vector<Object> items;
    const Wide count = std::min<Wide>(whole_part(right), kMaxItems);
    for (Wide i = 0; i < count && items.size() <= kMaxItems; ++i)
      items.insert(items.end(), left.items.begin(), left.items.end());
    return tuple(std::move(items));
  }
  if (sign == "+" && left.is(Kind::tuple) && right.is(Kind::tuple)) {
    std::vector<Object> items = left.items;
    items.insert(items.end(), right.items.begin(), right.items.end());
    return tuple(std::move(items));
  }
  const Object& a = number_of(left);
  const Object& b = number_of(right);
  if ((sign == "/" || sign == "//" || sign == "%") && b.number() == 0) refuse("division by zero");
  std::optional<Object> result;
  if (!a.is(Kind::real) && !b.is(Kind::real)) result = on_integers(sign, a.integer, b.integer);
  if (!result) result = on_reals(sign, a.number(), b.number());
  const Object& typed = is_typed_scalar(left) ? left : right;
  // The remainder of Warp's integers is that of C, on the host too.
  if (is_typed_scalar(typed) && result->is(Kind::integer) && sign == "%")
    result->integer = a.integer % b.integer;
  return is_typed_scalar(typed) ? python::construct(typed.type, {{"", *result}}) : *result;
}

bool compare(const std::string& sign, const Object& left, const Object& right) {
  if (sign == "==" || sign == "is") return equal(left, right);
  if (sign == "!=" || sign == "is not") return !equal(left, right);
  if (sign == "in" || sign == "not in") {
    if (right.is(Kind::dictionary)) return compare(sign, left, *call_on_items("keys", {right}));
    if (!right.is(Kind::tuple)) lack("'in' takes a tuple or list, not {}", describe(right));
    return std::ranges::any_of(right.items, [&](const Object& x) { return equal(left, x); }) ==
           (sign == "in");
  }
  const Object& a = number_of(left);
  const Object& b = number_of(right);
  const std::partial_ordering order =
      a.is(Kind::real) || b.is(Kind::real) ? a.number() <=> b.number() : a.integer <=> b.integer;
  return (sign.size() == 2 && order == 0) || (sign[0] == '<' ? order < 0 : order > 0);
}

Object tuple(std::vector<Object> items) {
  Object result = Object::of_items(std::move(items));
  if (count_items(result, 0) > kMaxItems)
    lack("a tuple of more than {} items or {} levels is not supported", kMaxItems, kMaxItemDepth);
  return result;
}

Wide length_of_range(Wide start, Wide stop, Wide step) {
  if (step == 0) refuse("the step must not be 0");
  return std::max<Wide>((stop - start + step - (step > 0 ? 1 : -1)) / step, 0);
}

Object range(const std::vector<Object>& limits) {
  if (limits.empty() || limits.size() > 3) refuse("range() takes 1 to 3 arguments");
  std::array<Wide, 3> given{0, 0, 1};
  for (size_t i = 0; i < limits.size(); ++i) {
    if (folded(limits[i]).is(Kind::real)) refuse("an argument of range() must be an integer");
    given.at(limits.size() == 1 ? 1 : i) = whole_part(limits[i]);
  }
  const auto [start, stop, step] = given;
  // One item past the limit is enough to be refused.
  const Wide count = std::min<Wide>(length_of_range(start, stop, step), kMaxItems + 1);
  std::vector<Object> items;
  items.reserve(static_cast<size_t>(count));
  for (Wide i = 0; i < count; ++i) items.push_back(Object::of_integer(start + i * step));
  return tuple(std::move(items));
}

std::vector<size_t> positions_of(const Object& slice, size_t extent) {
  const Wide step = slice.items[2].is(Kind::none) ? 1 : whole_part(slice.items[2]);
  const Wide first = step > 0 ? 0 : -1;
  const Wide last = first + extent;
  const auto limit = [&](const Object& given, Wide open) {
    if (given.is(Kind::none)) return open;
    const Wide index = whole_part(given);
    return std::clamp<Wide>(index < 0 ? index + extent : index, first, last);
  };
  const Wide start = limit(slice.items[0], step > 0 ? first : last);
  std::vector<size_t> positions(
      length_of_range(start, limit(slice.items[1], step > 0 ? last : first), step));
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = start + i * step;
  return positions;
}

std::optional<Object> apply(const std::string& name, const std::vector<Object>& operands) {
  using Unary = double (*)(double);
  static const std::map<std::string, Unary> kUnary{
      {"sqrt", std::sqrt},
      {"cbrt", std::cbrt},
      {"exp", std::exp},
      {"log", std::log},
      {"log2", std::log2},
      {"log10", std::log10},
      {"sin", std::sin},
      {"cos", std::cos},
      {"tan", std::tan},
      {"asin", std::asin},
      {"acos", std::acos},
      {"atan", std::atan},
      {"sinh", std::sinh},
      {"cosh", std::cosh},
      {"tanh", std::tanh},
      {"asinh", std::asinh},
      {"acosh", std::acosh},
      {"atanh", std::atanh},
      {"expm1", std::expm1},
      {"log1p", std::log1p},
      {"erf", std::erf},
      {"erfc", std::erfc},
      {"fabs", std::fabs},
      {"floor", std::floor},
      {"ceil", std::ceil},
      {"trunc", std::trunc},
      {"rint", std::rint},
      {"radians", [](double x) { return x * (std::numbers::pi / 180); }},
      {"degrees", [](double x) { return x * (180 / std::numbers::pi); }}};
  if ((name == "min" || name == "max") && !operands.empty()) {
    const std::vector<Object>& all = operands.size() == 1 ? operands[0].items : operands;
    if (all.empty()) return std::nullopt;
    return *std::ranges::min_element(all, [&](const Object& a, const Object& b) {
      return compare(name == "min" ? "<" : ">", a, b);
    });
  }
  if (operands.size() == 1 && name == "abs")
    return unary(number_of(operands[0]).number() < 0 ? "-" : "+", operands[0]);
  if (name == "deg2rad" || name == "rad2deg")
    return python::apply(name == "deg2rad" ? "radians" : "degrees", operands);
  if (name.starts_with("arc")) return python::apply("a" + name.substr(3), operands);
  if (operands.size() == 1 && kUnary.contains(name))
    return Object::of_real(kUnary.at(name)(number_of(operands[0]).number()));
  if (operands.size() == 2 && name == "pow") return binary("**", operands[0], operands[1]);
  if (operands.size() == 2 && (name == "atan2" || name == "hypot")) {
    const double a = number_of(operands[0]).number();
    const double b = number_of(operands[1]).number();
    return Object::of_real(name == "atan2" ? std::atan2(a, b) : std::hypot(a, b));
  }
  return std::nullopt;
}

}  // namespace adjudge::language::python
