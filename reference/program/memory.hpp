// What one thread has beside the launch's arrays: arrays of its own, from wp.zeros and wp.empty,
// and the addresses that it has taken.
#pragma once

#include <map>

#include "core/model/case.hpp"
#include "reference/program/value.hpp"

namespace adjudge::reference::program {

struct Slot;

class OwnMemory {
 public:
  static bool holds(std::string_view array) { return array.starts_with('#'); }

  Array allocate(const Type& element, const Shape& shape, bool is_zeroed);
  /// Of a slot of numbers in such an array.
  Data load(const Slot& slot) const;
  void store(const Slot& slot, const Data& data);

  /// A made-up address, or 0 for an empty array. Only differences within one array mean anything.
  int64_t address_of(const Array& array, const Case& c);
  bool is_address(int64_t number) const;
  /// The elements must lie within one array, and have its type of scalar.
  Array array_at(int64_t address, const Type& element, const Shape& shape, const Case& c) const;

 private:
  struct Allocation {
    int64_t scalars;
    bool is_zeroed;
  };

  const Allocation& allocation_of(const std::string& array) const;

  std::vector<Allocation> allocations_;  ///< That of "#3" and of its fields is number 3.
  std::map<std::pair<std::string, int64_t>, Word> words_;
  std::vector<std::pair<std::string, Scalar>> addressed_;
};

}  // namespace adjudge::reference::program
