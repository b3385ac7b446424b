// The types, constants and functions that host code takes from Python, Warp and NumPy.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <numbers>

#include "core/language/geometry.hpp"
#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/model/dtype.hpp"

namespace adjudge::language::python {
namespace {

constexpr int64_t kMaxElements = 1 << 16;

using Names = std::map<std::string, Object>;

void add_types(Names& names) {
  const auto add = [&](const std::string& name, const Type& type) {
    names["warp." + name] = Object::of_type(type);
  };
  for (auto i = static_cast<int>(Scalar::boolean); i <= static_cast<int>(Scalar::f64); ++i) {
    const auto scalar = static_cast<Scalar>(i);
    const std::string own = Type::of(scalar).name();
    add(own, Type::of(scalar));
    names["numpy." + own] = names["warp." + own];
    if (scalar == Scalar::boolean || scalar == Scalar::bf16) continue;
    std::vector<Type> composites;
    for (int n = 2; n <= 4; ++n) {
      composites.push_back(Type::vector(scalar, n));
      if (is_float(scalar)) composites.push_back(Type::matrix(scalar, n, n));
    }
    if (is_float(scalar))
      composites.insert(composites.end(), {Type::quaternion(scalar), Type::transform(scalar)});
    for (const Type& type : composites) {
      const std::string name = type.name();
      add(name, type);
      if (scalar == Scalar::f32) add(name.substr(0, name.size() - 1), type);
    }
  }
  for (const auto& [suffix, scalar] : std::map<std::string, Scalar>{
           {"", Scalar::f32}, {"h", Scalar::f16}, {"f", Scalar::f32}, {"d", Scalar::f64}}) {
    add("spatial_vector" + suffix, Type::vector(scalar, 6));
    add("spatial_matrix" + suffix, Type::matrix(scalar, 6, 6));
  }
  for (int rank = 1; rank <= 3; ++rank)
    add(fmt::format("Texture{}D", rank), {.kind = Type::Kind::texture, .rank = rank});
  for (const auto& [name, type] : geometry_types()) add(name, type);
  add("handle", Type::of(Scalar::u64));
  add("Scalar", Type::of(Scalar::any));
  add("Int", Type::of(Scalar::any_integer));
  add("Float", Type::of(Scalar::any_float));
  names["typing.Any"] = Object::of_type({});
  names["builtins.bool"] = names["warp.bool"];
  names["builtins.int"] = names["warp.int"] = names["warp.int32"];
  names["builtins.float"] = names["warp.float"] = names["warp.float32"];
  // Calling one of these on the host gives a plain Python number.
  for (const char* name :
       {"builtins.bool", "builtins.int", "builtins.float", "numpy.float32", "numpy.float64"})
    names[name].text = name;
}

const Names& known_names() {
  static const Names kNames = [] {
    namespace numbers = std::numbers;
    Names names;
    add_types(names);
    for (const auto& [name, value] : std::map<std::string, double>{{"pi", numbers::pi},
                                                                   {"e", numbers::e},
                                                                   {"tau", 2 * numbers::pi},
                                                                   {"half_pi", numbers::pi / 2},
                                                                   {"phi", numbers::phi},
                                                                   {"ln2", numbers::ln2},
                                                                   {"ln10", numbers::ln10},
                                                                   {"log2e", numbers::log2e},
                                                                   {"log10e", numbers::log10e},
                                                                   {"inf", INFINITY},
                                                                   {"nan", NAN}}) {
      std::string upper = name;
      std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
      for (const std::string& path :
           {"warp." + name, "warp." + upper, "math." + name, "numpy." + name})
        names[path] = Object::of_real(value);
    }
    names["typing.TYPE_CHECKING"] = Object::of_bool(false);
    names["warp.Volume.CLOSEST"] = Object::of_integer(0);
    names["warp.Volume.LINEAR"] = Object::of_integer(1);
    return names;
  }();
  return kNames;
}

Type type_argument(const Object& object) {
  if (object.is(Kind::none)) return {};
  return type_named_by(object);
}

/// 1 to 4 for warp.array1d and so on, 1 for warp.array, and 0 for any other path.
int array_rank(const std::string& path) {
  for (int rank = 1; rank <= 4; ++rank) {
    if (path == fmt::format("warp.array{}d", rank)) return rank;
  }
  return path == "warp.array" ? 1 : 0;
}

Object array_type(const Object& dtype, const Object& ndim, int rank) {
  const bool is_any = ndim.is(Kind::type);
  const Wide given = ndim.is(Kind::none) ? rank : is_any ? 0 : whole_part(ndim);
  if ((given < 1 && !is_any) || given > 4) refuse("an array has 1 to 4 dimensions");
  const Type element = type_argument(dtype);
  if (!element.is_number() && !element.is(Type::Kind::any) && !element.is(Type::Kind::structure))
    lack("an array of {} is not supported", element.name());
  return Object::of_type(Type::array(element, static_cast<int>(given)));
}

std::optional<Object> make_type(const std::string& path, const Arguments& arguments) {
  if (const int rank = array_rank(path)) {
    const Binding given("data? dtype? ndim?", arguments);
    if (!given || given.has("data")) return std::nullopt;
    return array_type(given["dtype"], given["ndim"], rank);
  }
  if (const Binding given("dtype shape", arguments); given && path == "warp.fixedarray")
    return array_type(given["dtype"], {}, static_cast<int>(extents_of(given["shape"]).size()));
  // Older releases wrote 0 for any extent.
  const auto extent = [](const Object& given) {
    return given == Object::of_integer(0) ? 0 : static_cast<int>(extents_of(given).at(0));
  };
  if (const Binding given("length dtype", arguments); given && path == "warp.vector")
    return Object::of_type(Type::vector(scalar_of(given["dtype"]), extent(given["length"])));
  if (const Binding given("shape dtype", arguments); given && path == "warp.matrix") {
    const std::vector<Object>& shape = given["shape"].items;
    if (shape.size() != 2) refuse("a matrix has two extents");
    if (extent(shape[0]) > 0 && extent(shape[1]) > 0) extents_of(given["shape"]);
    return Object::of_type(
        Type::matrix(scalar_of(given["dtype"]), extent(shape[0]), extent(shape[1])));
  }
  if (const Binding given("dtype shape? storage?", arguments); given && path == "warp.tile") {
    const bool has_shape = given.has("shape") && given["shape"] != Object::of_type({});
    return Object::of_type(Type::tile(type_argument(given["dtype"]),
                                      has_shape ? extents_of(given["shape"]) : Shape{}));
  }
  if (const Binding given("dtype capacity", arguments); given && path == "warp.tile_stack")
    return Object::of_type(stack_type(type_argument(given["dtype"]), given["capacity"]));
  const Binding given("dtype", arguments);
  if (given && path == "warp.quaternion")
    return Object::of_type(Type::quaternion(scalar_of(given["dtype"])));
  if (given && path == "warp.transformation")
    return Object::of_type(Type::transform(scalar_of(given["dtype"])));
  return std::nullopt;
}

Object converted(Scalar scalar, const Object& number) {
  if (scalar == Scalar::boolean) return Object::of_bool(truth(number));
  if (is_integer(scalar)) {
    const int64_t held = wrap(static_cast<int64_t>(whole_part(number)), scalar);
    return Object::of_integer(is_signed(scalar) ? Wide{held} : Wide{static_cast<uint64_t>(held)});
  }
  const double value = number_of(number).number();
  return Object::of_real(scalar == Scalar::f64 ? value : format_of(dtype_of(scalar)).round(value));
}

void flatten(const Object& object, std::vector<Object>& numbers) {
  if (!object.is(Kind::tuple) && !object.is(Kind::constant)) numbers.push_back(object);
  for (const Object& item : object.items) flatten(item, numbers);
}

Object parsed_float(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') refuse("the string is not a number");
  return Object::of_real(value);
}

}  // namespace

Shape extents_of(const Object& given) {
  const Object shape = folded(given);
  if (shape.has_value()) refuse("a shape must be a constant");
  Shape extents;
  Wide count = 1;
  for (const Object& item : shape.is(Kind::tuple) ? shape.items : std::vector{shape}) {
    const bool is_any = item == Object::of_type({});
    if (item.is(Kind::real)) refuse("an extent must be an integer");
    const Wide extent = is_any ? 1 : whole_part(item);
    if (extent < 1 || extent > kMaxElements / count)
      refuse("a shape must have 1 to {} elements", kMaxElements);
    count *= extent;
    extents.push_back(is_any ? 0 : static_cast<int>(extent));
  }
  if (extents.empty() || extents.size() > 4) refuse("a shape has 1 to 4 extents");
  return extents;
}

const Type& type_named_by(const Object& object) {
  if (object.is(Kind::path) || object.is(Kind::host_class))
    lack("{} is not a supported type", describe(object));
  if (!object.is(Kind::type)) refuse("{} is not a type", describe(object));
  return object.type;
}

Scalar scalar_of(const Object& dtype) {
  const Type type = type_argument(dtype);
  if (!type.is(Type::Kind::scalar) && !type.is(Type::Kind::any))
    refuse("dtype must be a scalar type, not {}", type.name());
  return type.scalar;
}

std::optional<Object> builtin(const std::string& name) {
  static const auto kNames = words_of(
      "bool int float abs min max pow round len range reversed type tuple list str print sum "
      "dict enumerate zip isinstance divmod any all sorted getattr staticmethod classmethod "
      "property object set frozenset");
  if (name == "__name__") return Object::of_text("module");  // As when the file is imported.
  if (std::ranges::count(kNames, name) == 0) return std::nullopt;
  return resolve("builtins." + name);
}

Object resolve(const std::string& path) {
  for (const std::string_view inner :
       {"warp._src.", "warp.types.", "warp.constants.", "warp.math.", "warp.context."}) {
    if (path.starts_with(inner)) return resolve("warp." + path.substr(inner.size()));
  }
  // A kernel indexes these as it does any array.
  if (path.starts_with("warp.indexedarray")) return resolve("warp." + path.substr(12));
  if (path == "warp.vec") return Object::of_path("warp.vector");
  if (path == "warp.mat") return Object::of_path("warp.matrix");
  const auto known = known_names().find(path);
  return known != known_names().end() ? known->second : Object::of_path(path);
}

Object attribute(const Object& base, const std::string& name) {
  if (base.is(Kind::path)) return resolve(base.text + "." + name);
  if (name == "value" && (base.is_literal() || base.is(Kind::text)))  // Of an enum's member.
    return base.is(Kind::integer) ? Object::of_integer(base.integer) : base;
  if (base.is(Kind::dictionary) && base.text == "attributes")
    return python::subscript(base, {Object::of_text(name)});
  const Type type = base.is(Kind::type) ? base.type : type_of(base);
  if (name == "dtype" || name == "_wp_scalar_type_") {
    if (type.element || type.is_number())
      return Object::of_type(type.element ? *type.element : Type::of(type.scalar));
  }
  if (name == "ndim" && type.is(Type::Kind::array)) return Object::of_integer(type.rank);
  if ((name == "_length_" && type.is_number()) || (name == "length" && type.is_composite()))
    return Object::of_integer(type.count());
  if ((name == "shape" || name == "_shape_") && !type.axes().empty()) {
    Object shape = Object::of_items({});
    for (const int64_t extent : type.axes()) shape.items.push_back(Object::of_integer(extent));
    return shape;
  }
  if (base.has_value() || base.is_literal() || base.is(Kind::none))
    refuse("{} has no attribute '{}'", describe(base), name);
  lack("the attribute '{}' of {} is not known while compiling", name, describe(base));
}

Object subscript(const Object& base, const std::vector<Object>& indices) {
  if (indices.empty()) refuse("a subscript needs an index");
  // As in wp.HashGridQuery[wp.float64].
  if (base.is(Kind::type) && is_iterator(base.type)) return base;
  if (base.is(Kind::path)) {
    const std::vector<Object> rest(indices.begin() + 1, indices.end());
    const Object shape = rest.size() == 1 ? rest[0] : Object::of_items(rest);
    if (const int rank = array_rank(base.text); rank > 0 && indices.size() <= 2)
      return array_type(indices[0], indices.size() == 2 ? indices[1] : Object{}, rank);
    if (base.text == "typing.Literal") return indices[0];
    if (base.text == "builtins.tuple" || base.text == "typing.Tuple") {
      std::vector<Type> items;
      std::ranges::transform(indices, std::back_inserter(items), type_named_by);
      return Object::of_type(Type::tuple(items));
    }
    if (base.text.ends_with(".Callable")) return base;
    static const std::map<std::string, std::pair<const char*, const char*>> kMakers{
        {"warp.tile", {"warp.tile", "shape"}},
        {"warp.tile_stack", {"warp.tile_stack", "capacity"}},
        {"warp.Vector", {"warp.vector", "length"}},
        {"warp.Matrix", {"warp.matrix", "shape"}},
        {"warp.Quaternion", {"warp.quaternion", ""}},
        {"warp.Transformation", {"warp.transformation", ""}}};
    if (const auto maker = kMakers.find(base.text); maker != kMakers.end()) {
      Arguments arguments{{"dtype", indices[0]}};
      if (!rest.empty()) arguments.push_back({maker->second.second, shape});
      if (auto type = make_type(maker->second.first, arguments)) return *type;
    }
  }
  if (base.is(Kind::dictionary) && indices.size() == 1) {
    for (size_t end = base.items.size(); end > 0; end -= 2) {
      if (compare("==", base.items[end - 2], indices[0])) return base.items[end - 1];
    }
    refuse("the dictionary has no such key");
  }
  if (base.is(Kind::tuple) && indices.size() == 1 && indices[0].is(Kind::slice)) {
    Object part = Object::of_items({});
    for (const size_t at : positions_of(indices[0], base.items.size()))
      part.items.push_back(base.items[at]);
    return part;
  }
  const bool is_row = base.is(Kind::constant) && base.type.axes().size() == 1;
  if ((!base.is(Kind::tuple) && !is_row) || indices.size() != 1)
    lack("a subscript of {} is not supported", describe(base));
  const auto size = static_cast<Wide>(base.items.size());
  const Wide index = whole_part(indices[0]);
  if (index < -size || index >= size) refuse("index {} is out of range for {} items", index, size);
  const Object& item = base.items[static_cast<size_t>(index < 0 ? index + size : index)];
  return is_row ? python::construct(Type::of(base.type.scalar), {{"", item}}) : item;
}

std::optional<Object> call(const std::string& path, const Arguments& arguments) {
  if (auto type = make_type(path, arguments)) return type;
  std::vector<Object> operands;
  for (const Argument& argument : arguments) operands.push_back(argument.object);
  const std::string library = path.substr(0, path.find('.'));
  const std::string name = path.substr(path.find('.') + 1);
  if (path == "builtins.dict") {
    Object entries{.kind = Kind::dictionary};
    for (const auto& [keyword, object] : arguments) {
      if (keyword.empty()) return std::nullopt;
      entries.items.insert(entries.items.end(), {Object::of_text(keyword), object});
    }
    return entries;
  }
  if (path == "builtins.range") return range(operands);
  if (auto result = library == "numpy"      ? call_numpy(name, arguments)
                    : library == "builtins" ? call_on_items(name, operands)
                                            : std::nullopt)
    return result;
  if (path == "dataclasses.field") {
    const auto fallback = std::ranges::find(arguments, "default", &Argument::keyword);
    if (fallback != arguments.end()) return fallback->object;
  }
  if (operands.size() == 1) {
    const Object& only = operands[0];
    if (path == "builtins.reversed") {
      if (!only.is(Kind::tuple)) lack("{} cannot be reversed while compiling", describe(only));
      return Object::of_items({only.items.rbegin(), only.items.rend()});
    }
    if ((path == "builtins.tuple" || path == "builtins.list") && only.is(Kind::tuple))
      return Object::of_items(only.items, only.text);
    if (path == "warp.constant" || path == "warp.static") return only;
    if (path == "builtins.type" && !type_of(only).is(Type::Kind::any))
      return Object::of_type(type_of(only));
    if (name == "len" && only.is(Kind::tuple)) return Object::of_integer(only.items.size());
    if (name == "len" && only.type.is(Type::Kind::tuple))
      return Object::of_integer(only.type.fields().size());
    if (name == "len" && !only.type.axes().empty()) return Object::of_integer(only.type.rows());
    if (path == "builtins.round")
      return Object::of_integer(whole_part(*python::apply("rint", operands)));
    if (path == "math.floor" || path == "math.ceil" || path == "math.trunc")
      return Object::of_integer(whole_part(*python::apply(name, operands)));
    if (path == "builtins.float" && only.is(Kind::text)) return parsed_float(only.text);
    if (path == "builtins.int") return Object::of_integer(whole_part(only));
    if (path == "builtins.bool") return Object::of_bool(truth(only));
    if (path == "numpy.float32") return converted(Scalar::f32, only);
    if (path == "numpy.float64" || path == "builtins.float") return converted(Scalar::f64, only);
  }
  if (library != "builtins" && library != "math" && library != "numpy") return std::nullopt;
  return python::apply(name, operands);
}

Object construct(const Type& type, const Arguments& arguments) {
  std::vector<Object> numbers;
  for (const Argument& argument : arguments) flatten(argument.object, numbers);
  // On the host, a transform's rotation starts as the identity.
  if (type.is(Type::Kind::transform) && (numbers.empty() || numbers.size() == 3)) {
    numbers.resize(6, Object::of_integer(0));
    numbers.push_back(Object::of_integer(1));
  }
  if (numbers.size() <= 1)
    numbers.assign(type.count(), numbers.empty() ? Object::of_integer(0) : Object(numbers[0]));
  if (std::cmp_not_equal(numbers.size(), type.count()))
    refuse("{} has {} components, and {} are given", type.name(), type.count(), numbers.size());
  for (Object& number : numbers) number = converted(type.scalar, number);
  return {.kind = Kind::constant, .type = type, .items = numbers};
}

}  // namespace adjudge::language::python
