#include "reference/program/names.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

namespace numbers = std::numbers;

constexpr int64_t kMaxExtent = 256;

std::optional<double> constant_named(std::string name) {
  static const std::map<std::string, double> constants{{"pi", numbers::pi},
                                                       {"half_pi", numbers::pi / 2},
                                                       {"tau", 2 * numbers::pi},
                                                       {"e", numbers::e},
                                                       {"phi", numbers::phi},
                                                       {"ln2", numbers::ln2},
                                                       {"ln10", numbers::ln10},
                                                       {"log2e", numbers::log2e},
                                                       {"log10e", numbers::log10e},
                                                       {"inf", INFINITY},
                                                       {"nan", NAN}};
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto found = constants.find(name);
  return found == constants.end() ? std::nullopt : std::optional(found->second);
}

/// `Any` is 0.
int extent_of(const Value& value) {
  if (value.is<Type>()) return 0;
  const int64_t extent = integer_of(value, "a size");
  if (extent < 0 || extent > kMaxExtent) lack("a size of {} is not supported", extent);
  return static_cast<int>(extent);
}

Scalar scalar_of(const Value& value) {
  const Type type = type_named_by(value, "'dtype'");
  if (type.kind > Kind::scalar) fault("'dtype' is {}, which is no scalar", type.name());
  return type.scalar;
}

Type array_type(const Type& plain, const Value* element, const Value* rank) {
  const Type type =
      Type::array(element != nullptr ? type_named_by(*element, "'dtype'") : Type(),
                  rank != nullptr && !rank->is<std::monostate>() ? extent_of(*rank) : plain.rank);
  if (type.rank > 4) fault("an array has 1 to 4 dimensions");
  if (type.element->kind == Kind::array) fault("an array cannot hold arrays");
  return type;
}

std::optional<double> library_function(std::string_view name, const std::vector<Literal>& x) {
  using Function = double (*)(double);
  static const std::map<std::string_view, Function> functions{
      {"sqrt", std::sqrt}, {"sin", std::sin},   {"cos", std::cos},    {"tan", std::tan},
      {"exp", std::exp},   {"log", std::log},   {"log2", std::log2},  {"log10", std::log10},
      {"atan", std::atan}, {"acos", std::acos}, {"asin", std::asin},  {"tanh", std::tanh},
      {"fabs", std::fabs}, {"ceil", std::ceil}, {"floor", std::floor}};
  if (x.size() == 2 && name == "pow") return std::pow(x[0].number(), x[1].number());
  if (x.size() != 1) return std::nullopt;
  if (name == "radians" || name == "deg2rad") return x[0].number() * (numbers::pi / 180);
  if (name == "degrees" || name == "rad2deg") return x[0].number() * (180 / numbers::pi);
  const auto found = functions.find(name);
  return found == functions.end() ? std::nullopt : std::optional(found->second(x[0].number()));
}

Literal whole(double value) {
  return {.integer = Literal::of(value).as(Scalar::i64).words[0].integer};
}

std::optional<Value> call_on_python_numbers(const std::string& path,
                                            const std::vector<Literal>& x) {
  const std::string name = path.substr(path.find('.') + 1);
  if (!path.starts_with("builtins.")) {
    const std::optional<double> result = library_function(name, x);
    if (!result) return std::nullopt;
    return path == "math.floor" || path == "math.ceil" ? whole(*result) : Literal::of(*result);
  }
  if (name == "min") return std::ranges::min(x, {}, &Literal::number);
  if (name == "max") return std::ranges::max(x, {}, &Literal::number);
  if (name == "pow" && x.size() == 2) return python_operator("**", x[0], x[1]);
  if (x.size() != 1) return std::nullopt;
  if (name == "abs") return x[0].number() < 0 ? python_operator("-", {}, x[0]) : x[0];
  if (name == "float") return Literal::of(x[0].number());
  if (name == "int") return x[0].is_real ? whole(x[0].real) : x[0];
  if (name == "round") return x[0].is_real ? whole(std::nearbyint(x[0].real)) : x[0];
  return std::nullopt;
}

Progression range_of(Call& call) {
  const Call::Bound given = call.bind({"start", "end", "step"}, 1);
  const auto at = [&](size_t i, int64_t fallback) {
    return given[i] == nullptr ? fallback : integer_of(given[i]->value, "a range's limit");
  };
  if (given[1] == nullptr) return Progression::between(0, at(0, 0), 1);
  return Progression::between(at(0, 0), at(1, 0), at(2, 1));
}

int64_t length_of(const Value& value) {
  if (const auto* tuple = value.as<Tuple>()) return std::ssize(tuple->items);
  if (const auto* array = value.as<Array>()) return array->axes.at(0).extent;
  const Type type = data_of(value, "the argument of len").type;
  if (type.kind == Kind::scalar) fault("{} has no length", type.name());
  return type.rows;
}

}  // namespace

Value value_of_path(const std::string& path) {
  const size_t dot = path.rfind('.');
  const std::string module = path.substr(0, dot);
  const std::string name = path.substr(dot + 1);
  if (path == "typing.Any") return Type();
  if (path == "warp.Volume.CLOSEST") return Literal{.integer = 0};
  if (path == "warp.Volume.LINEAR") return Literal{.integer = 1};
  if (path == "warp.types" || path == "warp._src") return Symbol{"warp"};
  if (module == "warp.types" || module == "warp._src.types") return value_of_path("warp." + name);
  if (module == "warp" || module == "numpy") {
    if (const std::optional<Type> type = warp_type(name);
        type && (module == "warp" || type->is_numeric())) {
      return *type;
    }
  }
  if (module == "warp" || module == "numpy" || module == "math") {
    if (const std::optional<double> constant = constant_named(name)) return Literal::of(*constant);
  }
  return Symbol{path};
}

std::optional<Value> predefined(const std::string& name) {
  static const std::vector<std::string_view> python{"float", "int",   "range", "reversed", "len",
                                                    "type",  "min",   "max",   "abs",      "pow",
                                                    "round", "print", "tuple", "list"};
  if (std::ranges::count(python, name) > 0) return Symbol{"builtins." + name};
  if (name == "bool") return Type::of(Scalar::boolean);
  if (is_math_builtin(name)) return Symbol{"warp." + name};
  return std::nullopt;
}

Value member_of(const Value& owner, const std::string& name) {
  if (const auto* symbol = owner.as<Symbol>()) return value_of_path(symbol->path + "." + name);
  if (const auto* space = owner.as<Namespace>()) {
    const auto found = space->scope->names.find(name);
    if (found == space->scope->names.end()) fault("this class has no member '{}'", name);
    if (const auto* unknown = found->second.as<Unknown>()) throw unknown->why;
    return thawed(found->second);
  }
  if (owner.is<Literal>() && name == "value") return owner;
  const auto* type = owner.as<Type>();
  if (type != nullptr && (name == "dtype" || name == "_wp_scalar_type_")) {
    return type->kind == Kind::array ? *type->element : Type::of(type->scalar);
  }
  if (type != nullptr && name == "_length_") return Literal{.integer = type->count()};
  fault("{} has no attribute '{}' that a kernel can use", describe(owner), name);
}

Value parameterised(const Value& generic, const std::vector<Value>& arguments) {
  const size_t count = arguments.size();
  if (const auto* type = generic.as<Type>(); type != nullptr && type->kind == Kind::array) {
    return array_type(*type, arguments.data(), count > 1 ? &arguments[1] : nullptr);
  }
  const std::string path = generic.is<Symbol>() ? generic.as<Symbol>()->path : "";
  if (path == "typing.Literal" && count == 1) return arguments[0];
  if (path == "warp.tile") return Type{.kind = Kind::tile, .rows = 0, .columns = 0};
  if (path == "warp.Vector" && count == 2) {
    return Type::vector(scalar_of(arguments[0]), extent_of(arguments[1]));
  }
  if (path == "warp.Matrix" && count == 3) {
    return Type::matrix(scalar_of(arguments[0]), extent_of(arguments[1]), extent_of(arguments[2]));
  }
  if (path == "warp.Quaternion") return Type::quaternion(scalar_of(arguments[0]));
  if (path == "warp.Transformation") return Type::transform(scalar_of(arguments[0]));
  lack("a subscript of {} is not supported", describe(generic));
}

std::optional<Value> call_type_maker(const Value& maker, Call& call) {
  if (const auto* type = maker.as<Type>(); type != nullptr && type->kind == Kind::array) {
    const std::optional<Value> element = call.take("dtype");
    const std::optional<Value> rank = call.take("ndim");
    if (!call.arguments.empty()) fault("an array that host code makes is not a kernel's argument");
    return array_type(*type, element ? &*element : nullptr, rank ? &*rank : nullptr);
  }
  if (call.name == "warp.vector" || call.name == "warp.vec") {
    const Call::Bound given = call.bind({"length", "dtype"}, 2);
    return Type::vector(scalar_of(given[1]->value), extent_of(given[0]->value));
  }
  if (call.name == "warp.matrix" || call.name == "warp.mat") {
    const Call::Bound given = call.bind({"shape", "dtype"}, 2);
    const auto* shape = given[0]->value.as<Tuple>();
    if (shape == nullptr || shape->items.size() != 2) call.no_overload();
    return Type::matrix(scalar_of(given[1]->value), extent_of(shape->items[0]),
                        extent_of(shape->items[1]));
  }
  if (call.name == "warp.quaternion" || call.name == "warp.transformation") {
    const Scalar scalar = scalar_of(call.bind({"dtype"}, 1)[0]->value);
    return call.name == "warp.quaternion" ? Type::quaternion(scalar) : Type::transform(scalar);
  }
  if (call.name == "warp.tile") return parameterised(maker, {});
  return std::nullopt;
}

std::optional<Value> call_python(Call& call) {
  const std::string& path = call.name;
  if (path == "builtins.range") return range_of(call);
  if (path == "builtins.len" || path == "warp.len") {
    return Literal{.integer = length_of(call.bind({"a"}, 1)[0]->value)};
  }
  if (path == "builtins.type" || path == "builtins.reversed") {
    const Value& value = call.bind({"a"}, 1)[0]->value;
    const auto* range = value.as<Progression>();
    if (path == "builtins.type" && type_of(value)) return *type_of(value);
    if (path == "builtins.type" || range == nullptr) call.no_overload();
    return Progression{range->at(range->count - 1), -range->step, range->count};
  }
  if (call.thread != nullptr || call.arguments.empty()) return std::nullopt;
  if (path == "warp.constant") return call.arguments[0].value;
  if (!path.starts_with("builtins.") && !path.starts_with("math.") && !path.starts_with("numpy.")) {
    return std::nullopt;
  }
  std::vector<Literal> numbers;
  for (const Argument& argument : call.arguments) {
    if (!argument.value.is<Literal>()) return std::nullopt;
    numbers.push_back(*argument.value.as<Literal>());
  }
  return call_on_python_numbers(path, numbers);
}

}  // namespace adjudge::reference::program
