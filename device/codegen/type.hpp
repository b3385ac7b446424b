// The types of the kernel language.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace adjudge::codegen {

/// The last three occur only in the annotations of generic functions.
enum class Scalar : uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  f32,
  f64,
  any,
  any_integer,
  any_float,
};

bool is_integer(Scalar scalar);
bool is_signed(Scalar scalar);
bool is_float(Scalar scalar);
int size_of(Scalar scalar);
/// "float32"
std::string name_of(Scalar scalar);

struct Type {
  enum class Kind : uint8_t {
    any,
    scalar,
    vector,
    matrix,
    quaternion,
    transform,
    array,  ///< Of rank 0, it is the address of one element.
    tile,
    texture,
    structure,
  };

  Kind kind = Kind::any;
  Scalar scalar = Scalar::any;
  /// Of a tile, or of a number's components. In an annotation, 0 matches any extent.
  std::vector<int> shape;
  int rank = 0;  ///< Of an array or a texture.
  /// The element of an array or tile, or the fields of a struct.
  std::vector<Type> members;
  std::vector<std::string> fields;
  std::string name;  ///< Of a struct.

  static Type of(Scalar scalar) { return {Kind::scalar, scalar}; }
  static Type vector(Scalar scalar, int length) { return {Kind::vector, scalar, {length}}; }
  static Type matrix(Scalar scalar, int rows, int columns) {
    return {Kind::matrix, scalar, {rows, columns}};
  }
  static Type quaternion(Scalar scalar) { return {Kind::quaternion, scalar, {4}}; }
  static Type transform(Scalar scalar) { return {Kind::transform, scalar, {7}}; }
  static Type array(const Type& element, int rank);
  static Type tile(const Type& element, std::vector<int> shape);

  bool is(Kind other) const { return kind == other; }
  /// A scalar, or a fixed number of them.
  bool is_number() const { return kind >= Kind::scalar && kind <= Kind::transform; }
  bool is_composite() const { return is_number() && kind != Kind::scalar; }
  bool is_index() const { return kind == Kind::scalar && is_integer(scalar); }
  /// Whether a value of this type has an adjoint. An array has none: it points to its gradient.
  bool is_differentiable() const;
  bool is_generic() const;
  /// A struct, or an array of them. The compiler takes either apart, into one value a field.
  bool is_aggregate() const;
  const Type& element() const { return members.front(); }
  /// The product of `shape`.
  int count() const;
  bool operator==(const Type&) const = default;
};

using TypeGuess = std::function<Type(const std::string& parameter, const Type& annotation)>;

/// Whether `type` is one that the annotation `pattern` stands for.
bool matches(const Type& pattern, const Type& type);

/// One type that an annotation stands for, with float32 and extents of 3 where it leaves them open.
Type example_of(Type annotation);

/// As a user would write it: "vec3f", "array2d[float32]".
std::string name_of(const Type& type);
/// As the generated code does: "Vec<float, 3>". Aggregates have no spelling.
std::string spelling_of(const Type& type);

/// Of an aggregate, the name and type of each field. Those of an array of structs are arrays.
std::vector<std::pair<std::string, Type>> fields_of(const Type& aggregate);

/// In bytes, of any type but an aggregate.
int size_of(const Type& type);
int alignment_of(const Type& type);

}  // namespace adjudge::codegen
