#include "core/language/type.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/language/refusal.hpp"

namespace adjudge::language {
namespace {

constexpr int kMaxFields = 4096;
constexpr int kMaxFieldDepth = 64;

struct ScalarFacts {
  const char* name;
  const char* suffix;  ///< As in vec3f.
  DType dtype;
};

const ScalarFacts& facts_of(Scalar scalar) {
  static constexpr std::array<ScalarFacts, 16> kFacts{{{"bool", "", DType::u8},
                                                       {"int8", "b", DType::i8},
                                                       {"uint8", "ub", DType::u8},
                                                       {"int16", "s", DType::i16},
                                                       {"uint16", "us", DType::u16},
                                                       {"int32", "i", DType::i32},
                                                       {"uint32", "ui", DType::u32},
                                                       {"int64", "l", DType::i64},
                                                       {"uint64", "ul", DType::i64},
                                                       {"float16", "h", DType::f16},
                                                       {"bfloat16", "", DType::bf16},
                                                       {"float32", "f", DType::f32},
                                                       {"float64", "d", DType::f64},
                                                       {"Any", "", DType::f32},
                                                       {"Int", "", DType::i32},
                                                       {"Float", "", DType::f32}}};
  return kFacts.at(static_cast<size_t>(scalar));
}

Type number_for(const Type& annotation, DType dtype, const Shape& shape) {
  if (!annotation.is_generic()) return annotation;
  // The search starts past bool, and finds int64 before uint64.
  auto scalar = Scalar::i8;
  while (scalar < Scalar::f64 && dtype_of(scalar) != dtype)
    scalar = static_cast<Scalar>(static_cast<int>(scalar) + 1);
  Type type = shape.empty() ? Type::of(scalar)
              : shape.size() == 1
                  ? Type::vector(scalar, static_cast<int>(shape[0]))
                  : Type::matrix(scalar, static_cast<int>(shape[0]), static_cast<int>(shape[1]));
  if (annotation.is_number() && annotation.axes().size() == shape.size())
    type.kind = annotation.kind;
  return annotation.admits(type) ? type : example_of(annotation);
}

}  // namespace

bool is_signed(Scalar scalar) { return facts_of(scalar).name[0] == 'i'; }
DType dtype_of(Scalar scalar) { return facts_of(scalar).dtype; }
int size_of(Scalar scalar) { return static_cast<int>(size_of(dtype_of(scalar))); }

int64_t wrap(int64_t value, Scalar scalar) {
  if (scalar == Scalar::boolean) return value != 0 ? 1 : 0;
  const int unused = 64 - 8 * size_of(scalar);
  const uint64_t raised = static_cast<uint64_t>(value) << unused;
  return is_signed(scalar) ? static_cast<int64_t>(raised) >> unused
                           : static_cast<int64_t>(raised >> unused);
}

Type Type::array(const Type& element, int rank) {
  return {.kind = Kind::array, .rank = rank, .element = std::make_shared<Type>(element)};
}

Type Type::tile(const Type& element, const Shape& shape) {
  Type type{.kind = Kind::tile,
            .scalar = element.scalar,
            .rank = static_cast<int>(shape.size()),
            .element = std::make_shared<Type>(element)};
  for (int axis = 0; axis < type.rank; ++axis)
    type.extents.at(axis) = static_cast<int>(shape[axis]);
  return type;
}

Type Type::structure(std::string name, Fields fields) {
  Layout layout{std::move(name), std::move(fields)};
  for (const auto& [field, type] : layout.fields) {
    const Layout* inner = (type.element ? *type.element : type).layout.get();
    layout.fields_in_all += 1 + (inner != nullptr ? inner->fields_in_all : 0);
    layout.depth = std::max(layout.depth, 1 + (inner != nullptr ? inner->depth : 0));
    if (layout.fields_in_all > kMaxFields || layout.depth > kMaxFieldDepth)
      lack("a type of more than {} fields or {} levels is not supported", kMaxFields,
           kMaxFieldDepth);
  }
  return {.kind = Kind::structure, .layout = std::make_shared<Layout>(std::move(layout))};
}

Type Type::tuple(const std::vector<Type>& items, std::string name) {
  Fields fields;
  for (const Type& item : items) fields.emplace_back(std::to_string(fields.size()), item);
  Type type = structure(std::move(name), std::move(fields));
  type.kind = Kind::tuple;
  return type;
}

bool Type::is_generic() const {
  if (element && (rank == 0 || element->is_generic())) return true;
  if (is(Kind::tuple))
    return std::ranges::any_of(fields(), [](auto& field) { return field.second.is_generic(); });
  return is(Kind::any) || (is_number() && scalar >= Scalar::any) || count() == 0;
}

Shape Type::axes() const {
  const int count = is(Kind::tile) ? rank : is(Kind::matrix) ? 2 : is_composite() ? 1 : 0;
  return {extents.begin(), extents.begin() + count};
}

const Fields& Type::fields() const {
  static const Fields kNone;
  return layout ? layout->fields : kNone;
}

std::string Type::name() const {
  const ScalarFacts& facts = facts_of(scalar);
  const bool is_short = *facts.suffix != '\0' && rows() >= 2 && rows() <= 4;
  switch (kind) {
    case Kind::any:
    case Kind::scalar:
      return facts.name;
    case Kind::vector:
      return is_short ? fmt::format("vec{}{}", rows(), facts.suffix)
                      : fmt::format("vector(length={}, dtype={})", rows(), facts.name);
    case Kind::matrix:
      return is_short && is_float(scalar) && rows() == columns()
                 ? fmt::format("mat{0}{0}{1}", rows(), facts.suffix)
                 : fmt::format("matrix(shape=({}, {}), dtype={})", rows(), columns(), facts.name);
    case Kind::quaternion:
      return fmt::format("quat{}", facts.suffix);
    case Kind::transform:
      return fmt::format("transform{}", facts.suffix);
    case Kind::tile:
      return fmt::format("tile[{}, {}]", element->name(), fmt::join(axes(), ", "));
    case Kind::structure:
      return layout->name;
    case Kind::array:
      return fmt::format("array{}[{}]", rank < 2 ? "" : fmt::format("{}d", rank), element->name());
    case Kind::texture:
      return fmt::format("Texture{}D", rank);
    case Kind::tuple:
      break;
  }
  std::vector<std::string> items;
  for (const auto& field : fields()) items.push_back(field.second.name());
  return items.empty() ? "nothing" : fmt::format("{}[{}]", layout->name, fmt::join(items, ", "));
}

bool Type::admits(const Type& actual) const {
  if (is(Kind::any)) return true;
  if (kind != actual.kind || (rank != 0 && rank != actual.rank)) return false;
  if (is(Kind::structure)) return *this == actual;
  if (is(Kind::tuple)) {
    return std::ranges::equal(fields(), actual.fields(),
                              [](auto& a, auto& b) { return a.second.admits(b.second); });
  }
  if (element && !element->admits(*actual.element)) return false;
  if (is(Kind::tile) && rank == 0) return true;
  const auto fits = [](int wanted, int extent) { return wanted == 0 || wanted == extent; };
  return std::ranges::equal(extents, actual.extents, fits) &&
         (scalar == actual.scalar || scalar == Scalar::any ||
          (scalar == Scalar::any_integer && is_integer(actual.scalar)) ||
          (scalar == Scalar::any_float && is_float(actual.scalar)));
}

bool Type::operator==(const Type& other) const {
  return kind == other.kind && scalar == other.scalar && extents == other.extents &&
         rank == other.rank && (element == other.element || *element == *other.element) &&
         (layout == other.layout ||
          (layout->name == other.layout->name && fields() == other.fields()));
}

Type example_of(Type annotation) {
  if (annotation.is(Type::Kind::any)) return Type::of(Scalar::f32);
  if (annotation.is(Type::Kind::array))
    return Type::array(example_of(*annotation.element), std::max(annotation.rank, 1));
  if (annotation.is_number() && annotation.scalar >= Scalar::any)
    annotation.scalar = annotation.scalar == Scalar::any_integer ? Scalar::i32 : Scalar::f32;
  std::ranges::replace(annotation.extents, 0, 3);
  return annotation;
}

Type instance_for(const Type& annotation, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (!annotation.is(Type::Kind::array)) return number_for(annotation, tensor.dtype(), shape);
  const auto inner = static_cast<int>(annotation.element->axes().size());
  const int rank = annotation.rank > 0 ? annotation.rank : std::clamp(tensor.rank() - inner, 1, 4);
  const Shape trailing(shape.begin() + std::min(rank, tensor.rank()), shape.end());
  return Type::array(number_for(*annotation.element, tensor.dtype(), trailing), rank);
}

std::string mismatch_of(const std::string& name, const Type& type, const Tensor& tensor) {
  const Type& element = type.is(Type::Kind::array) ? *type.element : type;
  if (!element.is_number())
    return fmt::format("no input can stand for '{}', which is {}", name, type.name());
  const Shape trailing = element.axes();
  const DType dtype = dtype_of(element.scalar);
  if (tensor.dtype() == dtype && tensor.rank() == type.rank + std::ssize(trailing) &&
      std::equal(trailing.rbegin(), trailing.rend(), tensor.shape().rbegin()))
    return "";
  std::vector<std::string> wanted(type.rank, "any");
  for (const int64_t extent : trailing) wanted.push_back(std::to_string(extent));
  return fmt::format("input '{}' is {} {}, but {} must be {} [{}]", name, name_of(tensor.dtype()),
                     to_string(tensor.shape()), type.name(), name_of(dtype),
                     fmt::join(wanted, ","));
}

}  // namespace adjudge::language
