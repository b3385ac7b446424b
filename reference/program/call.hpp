// A call of a primitive. core/language/builtins.hpp lists them, with their operands, whose types
// have been checked.
#pragma once

#include "reference/program/thread.hpp"

namespace adjudge::reference::program {

struct Call {
  const std::string& name;
  const language::Node& node;  ///< Its type is that of the result.
  const std::vector<Value>& arguments;
  Thread& thread;
  bool is_used = true;  ///< Otherwise its result is dropped.

  const Data& data(size_t argument) const { return arguments[argument].data(); }
  const Array& array(size_t argument) const { return *arguments[argument].as<Array>(); }
  const Tile& tile(size_t argument) const { return *arguments[argument].as<Tile>(); }
};

Value call_primitive(const Call& call);
/// An atomic, whose first argument is left out for the element that it works on.
Value call_atomic(const Call& call, const Slot& element);
Value call_gradient(const Call& call);
/// A math builtin or a bitwise one, on numbers.
Value call_math(const std::string& name, const std::vector<Value>& arguments, const Type& result);
/// What a wp.func_native does is not known, so it leaves the launch open.
Value call_native(const Call& call);

/// What the id in the first argument stands for. Throws a Fault unless it is of this kind.
const Object& object_of(const Call& call, Object::Kind kind);

/// Each of these is empty if the primitive is not one of its own.
std::optional<Value> call_utility(const Call& call);
std::optional<Value> call_sampling(const Call& call);
std::optional<Value> call_geometry(const Call& call);

}  // namespace adjudge::reference::program
