#include "reference/program/type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace adjudge::reference::program {
namespace {

struct ScalarFacts {
  std::string_view name;
  std::string_view suffix;  ///< As in vec3ub.
  DType dtype;
};
constexpr std::array<ScalarFacts, 15> kScalars{{{"bool", "", DType::u8},
                                                {"int8", "b", DType::i8},
                                                {"uint8", "ub", DType::u8},
                                                {"int16", "s", DType::i16},
                                                {"uint16", "us", DType::u16},
                                                {"int32", "i", DType::i32},
                                                {"uint32", "ui", DType::u32},
                                                {"int64", "l", DType::i64},
                                                {"uint64", "ul", DType::i64},
                                                {"float16", "h", DType::f16},
                                                {"float32", "f", DType::f32},
                                                {"float64", "d", DType::f64},
                                                {"Scalar", "", DType::f32},
                                                {"Float", "", DType::f32},
                                                {"Int", "", DType::i32}}};

const ScalarFacts& facts_of(Scalar scalar) { return kScalars.at(static_cast<size_t>(scalar)); }

bool scalar_admits(Scalar wanted, Scalar actual) {
  if (wanted == actual || wanted == Scalar::any) return true;
  if (wanted == Scalar::any_float) return is_float(actual);
  return wanted == Scalar::any_integer && actual >= Scalar::i8 && actual <= Scalar::u64;
}

using Types = std::map<std::string, Type, std::less<>>;

void add_composites(Types& types, Scalar scalar, std::string_view suffix) {
  for (const int n : {2, 3, 4}) types[fmt::format("vec{}{}", n, suffix)] = Type::vector(scalar, n);
  if (!is_float(scalar)) return;
  for (const int n : {2, 3, 4}) {
    types[fmt::format("mat{0}{0}{1}", n, suffix)] = Type::matrix(scalar, n, n);
  }
  types[fmt::format("quat{}", suffix)] = Type::quaternion(scalar);
  types[fmt::format("transform{}", suffix)] = Type::transform(scalar);
  types[fmt::format("spatial_vector{}", suffix)] = Type::vector(scalar, 6);
  types[fmt::format("spatial_matrix{}", suffix)] = Type::matrix(scalar, 6, 6);
}

Types named_types() {
  Types types;
  for (size_t i = 0; i < kScalars.size(); ++i) {
    const auto scalar = static_cast<Scalar>(i);
    types[std::string(kScalars[i].name)] = Type::of(scalar);
    if (!kScalars[i].suffix.empty()) add_composites(types, scalar, kScalars[i].suffix);
  }
  add_composites(types, Scalar::f32, "");
  types["array"] = Type::array({}, 1);
  for (const int rank : {1, 2, 3, 4}) types[fmt::format("array{}d", rank)] = Type::array({}, rank);
  for (const int rank : {1, 2, 3}) {
    types[fmt::format("Texture{}D", rank)] = {.kind = Kind::texture, .rank = rank};
  }
  return types;
}

}  // namespace

bool is_float(Scalar scalar) { return scalar >= Scalar::f16 && scalar <= Scalar::f64; }

bool is_signed(Scalar integer) { return facts_of(integer).name.starts_with("int"); }

int bits_of(Scalar integer) { return static_cast<int>(8 * size_of(dtype_of(integer))); }

DType dtype_of(Scalar scalar) { return facts_of(scalar).dtype; }

int64_t wrap(int64_t value, Scalar integer) {
  if (integer == Scalar::boolean) return value != 0 ? 1 : 0;
  const int unused = 64 - bits_of(integer);
  const uint64_t raised = static_cast<uint64_t>(value) << unused;
  return is_signed(integer) ? static_cast<int64_t>(raised) >> unused
                            : static_cast<int64_t>(raised >> unused);
}

Type Type::array(const Type& element, int rank) {
  return {.kind = Kind::array, .rank = rank, .element = std::make_shared<Type>(element)};
}

Shape Type::axes() const {
  if (kind == Kind::matrix || (kind == Kind::tile && rank == 2)) return {rows, columns};
  return is_numeric() && kind != Kind::scalar ? Shape{rows} : Shape{};
}

std::string Type::name() const {
  const ScalarFacts& facts = facts_of(scalar);
  const bool brief = !facts.suffix.empty() && rows >= 2 && rows <= 4;
  switch (kind) {
    case Kind::any:
      return "Any";
    case Kind::scalar:
      return std::string(facts.name);
    case Kind::vector:
      return brief ? fmt::format("vec{}{}", rows, facts.suffix)
                   : fmt::format("vector(length={}, dtype={})", rows, facts.name);
    case Kind::matrix:
      return brief && rows == columns
                 ? fmt::format("mat{}{}{}", rows, columns, facts.suffix)
                 : fmt::format("matrix(shape=({}, {}), dtype={})", rows, columns, facts.name);
    case Kind::quaternion:
      return fmt::format("quat{}", facts.suffix);
    case Kind::transform:
      return fmt::format("transform{}", facts.suffix);
    case Kind::tile:
      return fmt::format("tile(shape={}, dtype={})", to_string(axes()), facts.name);
    case Kind::structure:
      return layout->name;
    case Kind::array:
      return fmt::format("array(ndim={}, dtype={})", rank, element->name());
    default:
      return fmt::format("Texture{}D", rank);
  }
}

bool Type::admits(const Type& actual) const {
  if (kind == Kind::any) return true;
  if (kind != actual.kind || (rank != 0 && rank != actual.rank)) return false;
  if (kind == Kind::array) return element->admits(*actual.element);
  if (kind == Kind::structure) {
    return layout == actual.layout ||
           (layout->name == actual.layout->name && layout->fields == actual.layout->fields);
  }
  return scalar_admits(scalar, actual.scalar) && (rows == 0 || rows == actual.rows) &&
         (columns == 0 || columns == actual.columns);
}

bool Type::is_generic() const {
  if (kind == Kind::array) return rank == 0 || element->is_generic();
  return kind == Kind::any || (is_numeric() && (scalar >= Scalar::any || count() == 0));
}

std::optional<Type> warp_type(std::string_view name) {
  static const Types types = named_types();
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace adjudge::reference::program
