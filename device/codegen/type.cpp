#include "device/codegen/type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "device/kernels/program/arguments.hpp"
#include "device/kernels/program/texture.hpp"

namespace adjudge::codegen {
namespace {

struct ScalarFacts {
  const char* name;
  const char* suffix;  ///< As in vec3f.
  const char* spelling;
  int size;
};

const ScalarFacts& facts_of(Scalar scalar) {
  static constexpr std::array<ScalarFacts, 15> kFacts{{{"bool", nullptr, "bool", 1},
                                                       {"int8", "b", "signed char", 1},
                                                       {"uint8", "ub", "unsigned char", 1},
                                                       {"int16", "s", "short", 2},
                                                       {"uint16", "us", "unsigned short", 2},
                                                       {"int32", "i", "int", 4},
                                                       {"uint32", "ui", "unsigned", 4},
                                                       {"int64", "l", "long long", 8},
                                                       {"uint64", "ul", "unsigned long long", 8},
                                                       {"float16", "h", "Float16", 2},
                                                       {"float32", "f", "float", 4},
                                                       {"float64", "d", "double", 8},
                                                       {"Any", nullptr, "", 1},
                                                       {"Int", nullptr, "", 1},
                                                       {"Float", nullptr, "", 1}}};
  return kFacts.at(static_cast<size_t>(scalar));
}

bool admits(Scalar pattern, Scalar scalar) {
  return pattern == scalar || pattern == Scalar::any ||
         (pattern == Scalar::any_integer && is_integer(scalar)) ||
         (pattern == Scalar::any_float && is_float(scalar));
}

std::string composite_name(const Type& type) {
  const char* suffix = facts_of(type.scalar).suffix;
  const auto is_short = [](int extent) { return extent >= 2 && extent <= 4; };
  const std::string scalar = name_of(type.scalar);
  if (type.is(Type::Kind::vector)) {
    return suffix != nullptr && is_short(type.shape[0])
               ? fmt::format("vec{}{}", type.shape[0], suffix)
               : fmt::format("vector(length={}, dtype={})", type.shape[0], scalar);
  }
  if (type.is(Type::Kind::matrix)) {
    return is_float(type.scalar) && is_short(type.shape[0]) && type.shape[0] == type.shape[1]
               ? fmt::format("mat{0}{0}{1}", type.shape[0], suffix)
               : fmt::format("matrix(shape=({}), dtype={})", fmt::join(type.shape, ", "), scalar);
  }
  return fmt::format("{}{}", type.is(Type::Kind::quaternion) ? "quat" : "transform",
                     suffix != nullptr ? suffix : "");
}

}  // namespace

bool is_integer(Scalar scalar) { return scalar >= Scalar::i8 && scalar <= Scalar::u64; }
bool is_float(Scalar scalar) { return scalar >= Scalar::f16 && scalar <= Scalar::f64; }
bool is_signed(Scalar scalar) {
  return scalar == Scalar::i8 || scalar == Scalar::i16 || scalar == Scalar::i32 ||
         scalar == Scalar::i64;
}
int size_of(Scalar scalar) { return facts_of(scalar).size; }
std::string name_of(Scalar scalar) { return facts_of(scalar).name; }

Type Type::array(const Type& element, int rank) {
  return {.kind = Type::Kind::array, .rank = rank, .members = {element}};
}

Type Type::tile(const Type& element, std::vector<int> shape) {
  return {.kind = Type::Kind::tile, .shape = std::move(shape), .members = {element}};
}

bool Type::is_differentiable() const {
  return is(Type::Kind::tile) ? element().is_differentiable() : is_number() && is_float(scalar);
}

bool Type::is_generic() const {
  return is(Type::Kind::any) || (is_number() && scalar >= Scalar::any) ||
         (is(Type::Kind::tile) && shape.empty()) || std::ranges::count(shape, 0) > 0 ||
         std::ranges::any_of(members, &Type::is_generic);
}

bool Type::is_aggregate() const {
  return is(Type::Kind::structure) ||
         (is(Type::Kind::array) && element().is(Type::Kind::structure));
}

int Type::count() const {
  return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies());
}

bool matches(const Type& pattern, const Type& type) {
  if (pattern.is(Type::Kind::any)) return true;
  if (pattern.kind != type.kind || pattern.rank != type.rank) return false;
  if (type.is(Type::Kind::structure)) return pattern == type;
  const auto fits = [](int wanted, int extent) { return wanted == 0 || wanted == extent; };
  if (!pattern.shape.empty() && !std::ranges::equal(pattern.shape, type.shape, fits)) return false;
  return type.members.empty() ? admits(pattern.scalar, type.scalar)
                              : matches(pattern.element(), type.element());
}

Type example_of(Type annotation) {
  if (annotation.is(Type::Kind::any)) return Type::of(Scalar::f32);
  if (annotation.is_number() && annotation.scalar >= Scalar::any)
    annotation.scalar = annotation.scalar == Scalar::any_integer ? Scalar::i32 : Scalar::f32;
  std::ranges::replace(annotation.shape, 0, 3);
  for (Type& member : annotation.members) member = example_of(member);
  return annotation;
}

std::string name_of(const Type& type) {
  switch (type.kind) {
    case Type::Kind::any:
    case Type::Kind::scalar:
      return name_of(type.scalar);
    case Type::Kind::array:
      return fmt::format("array{}[{}]", type.rank == 1 ? "" : fmt::format("{}d", type.rank),
                         name_of(type.element()));
    case Type::Kind::tile:
      return fmt::format("tile[{}, {}]", name_of(type.element()), fmt::join(type.shape, ", "));
    case Type::Kind::texture:
      return fmt::format("Texture{}D", type.rank);
    case Type::Kind::structure:
      return type.name;
    default:
      return composite_name(type);
  }
}

std::string spelling_of(const Type& type) {
  const char* scalar = facts_of(type.scalar).spelling;
  switch (type.kind) {
    case Type::Kind::vector:
      return fmt::format("Vec<{}, {}>", scalar, type.shape[0]);
    case Type::Kind::matrix:
      return fmt::format("Mat<{}, {}>", scalar, fmt::join(type.shape, ", "));
    case Type::Kind::quaternion:
      return fmt::format("Quat<{}>", scalar);
    case Type::Kind::transform:
      return fmt::format("Transform<{}>", scalar);
    case Type::Kind::array:
      return fmt::format("Array<{}, {}>", spelling_of(type.element()), type.rank);
    case Type::Kind::tile:
      return fmt::format("Tile<{}, kBlock, {}>", spelling_of(type.element()),
                         fmt::join(type.shape, ", "));
    case Type::Kind::texture:
      return "Texture";
    default:
      return scalar;
  }
}

std::vector<std::pair<std::string, Type>> fields_of(const Type& aggregate) {
  const bool is_array = aggregate.is(Type::Kind::array);
  const Type& record = is_array ? aggregate.element() : aggregate;
  std::vector<std::pair<std::string, Type>> fields;
  for (size_t i = 0; i < record.members.size(); ++i) {
    const Type& member = record.members[i];
    fields.emplace_back(record.fields[i], is_array ? Type::array(member, aggregate.rank) : member);
  }
  return fields;
}

int size_of(const Type& type) {
  if (type.is(Type::Kind::array)) return sizeof(kernels::program::Layout);
  if (type.is(Type::Kind::texture)) return sizeof(kernels::program::Texture);
  return type.count() *
         (type.is(Type::Kind::tile) ? size_of(type.element()) : size_of(type.scalar));
}

int alignment_of(const Type& type) {
  return type.is_number() ? size_of(type.scalar) : static_cast<int>(alignof(void*));
}

}  // namespace adjudge::codegen
