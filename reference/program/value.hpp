// What an expression evaluates to.
#pragma once

#include <map>
#include <variant>

#include "core/language/syntax/tree.hpp"
#include "reference/bounds/number.hpp"
#include "reference/program/fault.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

using traced::Number;

struct Value;
struct Scope;

/// A number of this type, known only to within `error`.
inline Number uncertain(double value, DType dtype, double error) {
  return convert(traced::about(value, error), dtype);
}

/// One scalar. Its type says which member counts.
struct Word {
  Number real;
  int64_t integer = 0;
};

/// A scalar, vector, matrix, quaternion, transform or tile, row by row.
struct Data {
  Type type;
  std::vector<Word> words;
  /// The literal that a float32 came from, whose other digits a cast to float64 may recover.
  std::optional<double> literal;
  Margin margin;  ///< Of a bool.

  static Data zeros(const Type& type);
  static Data integer(int64_t value, Scalar scalar = Scalar::i32);
  static Data truth(bool value, Margin margin = {});
  static Data real(Number value, Scalar scalar) { return {Type::of(scalar), {{value}}}; }
};

/// A Python int or float. In a kernel it becomes an int32 or a float32, unless it is given a type.
struct Literal {
  bool is_real = false;
  int64_t integer = 0;
  double real = 0;

  static Literal of(double real) { return {.is_real = true, .real = real}; }
  double number() const { return is_real ? real : static_cast<double>(integer); }
  Data as(Scalar scalar) const;
};

/// Floating-point data that host code made. Numbers live only as long as their tape.
struct Constant {
  Type type;
  std::vector<std::pair<double, double>> values_and_errors;
};

struct Record {
  Type type;
  std::vector<Value> fields;
};

/// An array argument, or a view of one. Offsets and strides count its elements.
struct Array {
  struct Axis {
    int64_t extent;
    int64_t stride;
    int original;  ///< Which of the argument's axes this is.
  };
  Type element;
  std::string name;
  int64_t offset = 0;
  std::vector<Axis> axes;
};

/// An argument that is a texture, or a volume's uint64.
struct Resource {
  Type type;
  std::string name;
};

struct Tuple {
  std::vector<Value> items;
};

struct Progression {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;

  /// Python's range(start, stop, step).
  static Progression between(int64_t start, int64_t stop, int64_t step);
  int64_t at(int64_t index) const { return start + index * step; }
};

/// One `def`, and what its annotations and defaults meant where it stood.
struct Overload {
  const syntax::Statement* definition;
  const Scope* closure;
  std::vector<Value> annotations;
  std::vector<Value> fallbacks;
};

struct Function {
  enum class Kind : uint8_t { host, device, kernel };
  Kind kind;
  std::vector<std::shared_ptr<const Overload>> overloads;
};

/// Something from another module, by its path: "warp.sin".
struct Symbol {
  std::string path;
};

/// A class that is not a struct, such as an enumeration.
struct Namespace {
  const Scope* scope;
};

/// What host code computes in ways that are not followed. Using it is this fault.
struct Unknown {
  Fault why;
};

struct Value : std::variant<std::monostate, Data, Literal, Constant, Record, Array, Resource, Tuple,
                            Progression, std::string, Type, Function, Symbol, Namespace, Unknown> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  template <class T>
  T* as() {
    return std::get_if<T>(this);
  }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(*this);
  }
};

struct Scope {
  const Scope* parent = nullptr;
  bool in_kernel = false;
  std::map<std::string, Value, std::less<>> names;
  std::vector<std::string> star_imports;
};

/// Of anything that a kernel can hold in a variable.
std::optional<Type> type_of(const Value& value);
/// For messages: its type, or what else it is.
std::string describe(const Value& value);

/// Throws a Fault if it comes from a module that is not followed.
void require_known(const Value& value);

/// These throw a Fault that says what was expected. `what` is the value's role.
Data data_of(const Value& value, std::string_view what);
int64_t integer_of(const Value& value, std::string_view what);
Type type_named_by(const Value& value, std::string_view what);
/// An integer or a tuple of them.
Shape extents_of(const Value& value, std::string_view what);

/// Values and types are copied and walked whole, so one that nests or doubles without end must be
/// stopped where it is made. These throw a Fault.
void require_modest(const Tuple& tuple);
void require_modest(const Type& type);

/// What a struct's field holds until it is set.
Value zero_of(const Type& type);

/// Between Data, on the current tape, and Constant.
Value frozen(Value value);
Value thawed(Value value);

}  // namespace adjudge::reference::program
