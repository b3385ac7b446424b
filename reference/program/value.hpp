// What an expression evaluates to.
#pragma once

#include <variant>

#include "reference/bounds/number.hpp"
#include "reference/program/fault.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

using traced::Number;

struct Value;

/// A number of this type, known only to within `error`.
inline Number uncertain(double value, DType dtype, double error) {
  return convert(traced::about(value, error), dtype);
}

/// One scalar. Its type says which member counts.
struct Word {
  Number real;
  int64_t integer = 0;
};

/// A scalar, vector, matrix, quaternion or transform, row by row.
struct Data {
  Type type;
  std::vector<Word> words;
  /// The literal that a float32 came from, whose other digits a cast to float64 may recover.
  std::optional<double> literal;
  Margin margin;  ///< Of a bool.

  static Data zeros(const Type& type);
  static Data integer(int64_t value, Scalar scalar = Scalar::i32);
  static Data truth(bool value, Margin margin = {});
};

/// A struct or a tuple.
struct Record {
  std::vector<Value> fields;
};

/// An array argument, or a view of one. Offsets and strides count its elements.
struct Array {
  struct Axis {
    int64_t extent;
    int64_t stride;
    int original;  ///< Which of the argument's axes this is; -1 if the kernel chose its extent.
  };
  Type element;
  std::string name;
  int64_t offset = 0;
  std::vector<Axis> axes;
};

/// A tile, or a view of one. Copies of it share the elements, each a Data or a Record.
struct Tile {
  Type type;
  std::shared_ptr<std::vector<Value>> storage;
  int64_t offset = 0;
  Shape strides;

  /// A new tile of these elements, row by row.
  static Tile of(const Type& type, std::vector<Value> elements);
  Tile copy() const;
  /// By its indices, or counted row by row. It is not set if nothing was ever stored there.
  Value& at(const Shape& indices) const;
  Value& at(int64_t index) const;
  /// These give what is not set as `garbage` does.
  Value read(int64_t index) const;
  std::vector<Value> elements() const;
};

/// An argument that is a texture.
struct Resource {
  std::string name;
};

struct Value : std::variant<std::monostate, Data, Record, Tile, Array, Resource> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  template <class T>
  T* as() {
    return std::get_if<T>(this);
  }
  bool is_set() const { return index() != 0; }

  /// Of a value whose type is a number.
  const Data& data() const;
  /// Of a value whose type is an integer or a bool.
  int64_t integer() const { return data().words[0].integer; }
};

struct Progression {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;

  /// Python's range(start, stop, step).
  static Progression between(int64_t start, int64_t stop, int64_t step);
  /// The trips of a `for` loop, from the value of its range.
  static Progression of(const language::Statement& loop, const Value& range);
  int64_t at(int64_t index) const { return start + index * step; }
  bool operator==(const Progression&) const = default;
};

/// What a struct's field holds until it is set.
Value zero_of(const Type& type);
/// What a tile's element holds until it is set: any floats. Throws Undetermined for other types.
Value garbage(const Type& type);
/// Whether two of one type have the same exact values, and refer to the same memory.
bool is_same(const Value& a, const Value& b);

}  // namespace adjudge::reference::program
