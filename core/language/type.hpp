// The types of the kernel language.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/model/tensor.hpp"

namespace adjudge::language {

/// The last three occur only in annotations.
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
  bf16,
  f32,
  f64,
  any,
  any_integer,
  any_float,
};

inline bool is_integer(Scalar scalar) { return scalar >= Scalar::i8 && scalar <= Scalar::u64; }
inline bool is_float(Scalar scalar) { return scalar >= Scalar::f16 && scalar <= Scalar::f64; }
bool is_signed(Scalar scalar);
/// Of the tensors that hold it: a bool is a u8, and a uint64 has the bits of an i64.
DType dtype_of(Scalar scalar);
/// In bytes.
int size_of(Scalar scalar);
/// `value` as an integer or a bool of this type holds it.
int64_t wrap(int64_t value, Scalar scalar);

struct Layout;
struct Type;
using Fields = std::vector<std::pair<std::string, Type>>;

/// Cheap to copy. In an annotation, an extent or a rank of 0 is any.
struct Type {
  enum class Kind : uint8_t {
    any,
    scalar,
    vector,
    matrix,
    quaternion,
    transform,
    tile,
    structure,
    tuple,
    array,
    texture,
  };

  Kind kind = Kind::any;
  Scalar scalar = Scalar::any;             ///< Of a number, or of a tile's elements.
  std::array<int, 4> extents{1, 1, 1, 1};  ///< Of a number or a tile.
  int rank = 0;                            ///< Of an array, a texture or a tile.
  std::shared_ptr<const Type> element;     ///< Of an array or a tile.
  std::shared_ptr<const Layout> layout;    ///< Of a struct or a tuple.

  static Type of(Scalar scalar) { return {Kind::scalar, scalar}; }
  static Type vector(Scalar scalar, int length) {
    return {Kind::vector, scalar, {length, 1, 1, 1}};
  }
  static Type matrix(Scalar scalar, int rows, int columns) {
    return {Kind::matrix, scalar, {rows, columns, 1, 1}};
  }
  static Type quaternion(Scalar scalar) { return {Kind::quaternion, scalar, {4, 1, 1, 1}}; }
  static Type transform(Scalar scalar) { return {Kind::transform, scalar, {7, 1, 1, 1}}; }
  static Type array(const Type& element, int rank);
  static Type tile(const Type& element, const Shape& shape);
  /// These refuse a type that is too large to copy and walk.
  static Type structure(std::string name, Fields fields);
  static Type tuple(const std::vector<Type>& items, std::string name = "tuple");
  /// What a function without a result gives: the empty tuple.
  static Type nothing() { return tuple({}); }

  bool is(Kind other) const { return kind == other; }
  /// A scalar, vector, matrix, quaternion or transform.
  bool is_number() const { return kind >= Kind::scalar && kind <= Kind::transform; }
  bool is_composite() const { return is_number() && kind != Kind::scalar; }
  bool is_index() const { return kind == Kind::scalar && is_integer(scalar); }
  /// Whether a value of this type has an adjoint. An array has none: it points to its gradient.
  bool is_differentiable() const { return is_float(scalar); }
  bool is_generic() const;

  int rows() const { return extents[0]; }
  int columns() const { return extents[1]; }
  /// The components of a number, or the elements of a tile.
  int count() const { return extents[0] * extents[1] * extents[2] * extents[3]; }
  /// The extents that it has: none for a scalar.
  Shape axes() const;
  /// Empty unless it is a struct or a tuple.
  const Fields& fields() const;
  Type with_scalar(Scalar other) const { return {kind, other, extents}; }

  /// As a user would write it: "vec3f", "array2d[float32]".
  std::string name() const;
  /// Whether a value of the type `actual` may be passed for this annotation.
  bool admits(const Type& actual) const;
  bool operator==(const Type& other) const;
};

struct Layout {
  std::string name;
  Fields fields;
  int fields_in_all = 0;  ///< With those of its fields.
  int depth = 1;
};

/// One type that an annotation stands for, with float32 and extents of 3 where it leaves them open.
Type example_of(Type annotation);
/// What a generic annotation comes to for the tensor that is passed.
Type instance_for(const Type& annotation, const Tensor& tensor);
/// Empty if a case may give this tensor for the number or array `name`; otherwise why not.
std::string mismatch_of(const std::string& name, const Type& type, const Tensor& tensor);

}  // namespace adjudge::language
