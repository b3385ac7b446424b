// The types of the kernel language, as the interpreter sees them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/tensor.hpp"

namespace adjudge::reference::program {

/// The last three stand only in annotations.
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
  any_float,
  any_integer
};

bool is_float(Scalar scalar);
bool is_signed(Scalar integer);
int bits_of(Scalar integer);
/// Of the tensors that hold it: a bool is a u8, and a uint64 has the bits of an i64.
DType dtype_of(Scalar scalar);
/// `value` as an integer of this type holds it.
int64_t wrap(int64_t value, Scalar integer);

struct Layout;

/// In an annotation, an extent or a rank of 0 is any.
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
    array,
    texture
  };

  Kind kind = Kind::any;
  Scalar scalar = Scalar::any;
  int rows = 1;
  int columns = 1;
  int rank = 0;                          ///< Of an array, a texture or a tile.
  std::shared_ptr<const Type> element;   ///< Of an array.
  std::shared_ptr<const Layout> layout;  ///< Of a struct.

  static Type of(Scalar scalar) { return {Kind::scalar, scalar}; }
  static Type vector(Scalar scalar, int length) { return {Kind::vector, scalar, length}; }
  static Type matrix(Scalar scalar, int rows, int columns) {
    return {Kind::matrix, scalar, rows, columns};
  }
  static Type quaternion(Scalar scalar) { return {Kind::quaternion, scalar, 4}; }
  static Type transform(Scalar scalar) { return {Kind::transform, scalar, 7}; }
  static Type array(const Type& element, int rank);

  /// Whether a value is a fixed number of scalars.
  bool is_numeric() const { return kind >= Kind::scalar && kind <= Kind::tile; }
  int count() const { return rows * columns; }
  /// The trailing axes that a value takes in a tensor.
  Shape axes() const;
  /// As Warp spells it: "vec3f", "array(ndim=2, dtype=int32)".
  std::string name() const;
  /// Whether a value of the type `actual` may be passed for this annotation.
  bool admits(const Type& actual) const;
  bool is_generic() const;
  bool operator==(const Type& other) const { return admits(other) && other.admits(*this); }
};

using Kind = Type::Kind;

struct Layout {
  std::string name;
  std::vector<std::pair<std::string, Type>> fields;
};

/// The type that `wp.NAME` is, such as "float32", "mat33d" or "array2d".
std::optional<Type> warp_type(std::string_view name);

}  // namespace adjudge::reference::program
