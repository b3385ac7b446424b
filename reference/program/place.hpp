// What a variable, a subscript or a field designates, so that it can be read or assigned to.
#pragma once

#include <span>

#include "reference/program/thread.hpp"

namespace adjudge::reference::program {

class Place {
 public:
  static Place variable(Value& value, Thread& thread) { return {&value, nullptr, thread}; }
  static Place temporary(Value value, Thread& thread);

  Value read() const;
  void write(const Value& value, bool is_atomic = false) const;
  Place field(size_t index) const;
  /// An index is an integer, or a Record of a slice's three parts.
  Place subscript(const Type& whole, std::span<const Value> indices, const Type& part) const;
  /// Null unless this is a whole element of an array.
  const Slot* element() const;

 private:
  Place(Value* value, std::shared_ptr<Value> owner, Thread& thread)
      : value_(value), owner_(std::move(owner)), thread_(&thread) {}

  Place within(const Array& array, std::span<const Value> indices) const;
  Place within(const Tile& tile, std::span<const Value> indices, const Type& part) const;
  /// An element of a tile that is not set gets parts that can be.
  void fill_in() const;

  Value* value_;                  ///< Null for a place in an array.
  std::shared_ptr<Value> owner_;  ///< Of a temporary.
  Thread* thread_;
  /// For a place in an array. Of a value, only the type and the components, if some are chosen.
  Slot slot_;
  bool in_tile_ = false;
};

}  // namespace adjudge::reference::program
