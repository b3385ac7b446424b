// What a name, a subscript or an attribute designates, so that it can be read or assigned to.
#pragma once

#include "reference/program/thread.hpp"

namespace adjudge::reference::program {

/// A value between a subscript's brackets, or a slice.
struct Index {
  Value value;
  bool is_slice = false;
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

class Place {
 public:
  static Place variable(Value& value, Thread* thread) { return {&value, nullptr, thread}; }
  static Place temporary(Value value, Thread* thread);

  Value read() const;
  void write(const Value& value) const;
  Place attribute(const std::string& name) const;
  Place subscript(const std::vector<Index>& indices) const;
  /// Null unless this is a whole element of an array.
  const Slot* element() const;

 private:
  Place(Value* value, std::shared_ptr<Value> owner, Thread* thread)
      : value_(value), owner_(std::move(owner)), thread_(thread) {}

  /// Null unless this is a struct or numeric.
  const Type* type() const;
  Place field(const std::string& name) const;
  Place components(const Type& part, std::vector<int> chosen) const;
  Place component_named(const std::string& name) const;
  Place components_at(const std::vector<Index>& indices) const;
  Place within(const Array& array, const std::vector<Index>& indices) const;

  Value* value_;                  ///< Null for a place in an array.
  std::shared_ptr<Value> owner_;  ///< Of a temporary.
  Thread* thread_;
  /// For a place in an array. Of a value, only the type and the components, if some are chosen.
  Slot slot_;
};

}  // namespace adjudge::reference::program
