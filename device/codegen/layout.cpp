#include "device/codegen/layout.hpp"

#include <fmt/ranges.h>

#include "device/kernels/program/arguments.hpp"
#include "device/kernels/program/texture.hpp"

namespace adjudge::codegen {

std::string spelling_of(const Type& type) {
  static constexpr std::array kScalars{"bool",
                                       "signed char",
                                       "unsigned char",
                                       "short",
                                       "unsigned short",
                                       "int",
                                       "unsigned",
                                       "long long",
                                       "unsigned long long",
                                       "Float16",
                                       "",
                                       "float",
                                       "double"};
  const char* scalar = type.is_number() ? kScalars.at(static_cast<size_t>(type.scalar)) : "";
  switch (type.kind) {
    case Type::Kind::vector:
      return fmt::format("Vec<{}, {}>", scalar, type.rows());
    case Type::Kind::matrix:
      return fmt::format("Mat<{}, {}, {}>", scalar, type.rows(), type.columns());
    case Type::Kind::quaternion:
      return fmt::format("Quat<{}>", scalar);
    case Type::Kind::transform:
      return fmt::format("Transform<{}>", scalar);
    case Type::Kind::array:
      return fmt::format("Array<{}, {}>", spelling_of(*type.element), type.rank);
    case Type::Kind::tile:
      return fmt::format("Tile<{}, kBlock, {}>", spelling_of(*type.element),
                         fmt::join(type.axes(), ", "));
    case Type::Kind::texture:
      return "Texture";
    default:
      return scalar;
  }
}

bool is_aggregate(const Type& type) {
  return (type.element ? *type.element : type).layout != nullptr;
}

language::Fields fields_of(const Type& aggregate) {
  if (!aggregate.element) return aggregate.fields();
  language::Fields fields = aggregate.element->fields();
  for (auto& [name, type] : fields) {
    type = aggregate.is(Type::Kind::tile) ? Type::tile(type, aggregate.axes())
                                          : Type::array(type, aggregate.rank);
  }
  return fields;
}

int bytes_of(const Type& type) {
  if (type.is(Type::Kind::array)) return sizeof(kernels::program::Layout);
  if (type.is(Type::Kind::texture)) return sizeof(kernels::program::Texture);
  return type.count() * (type.element ? bytes_of(*type.element) : size_of(type.scalar));
}

int alignment_of(const Type& type) {
  return type.is_number() ? size_of(type.scalar) : static_cast<int>(alignof(void*));
}

}  // namespace adjudge::codegen
