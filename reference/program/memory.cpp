#include "reference/program/memory.hpp"

#include <algorithm>

#include "reference/program/thread.hpp"

namespace adjudge::reference::program {
namespace {

/// Addresses start far from any number that a kernel counts to, and arrays lie far apart.
constexpr int64_t kFirstAddress = int64_t{0x5A3C} << 48;
constexpr int64_t kArraySpacing = int64_t{1} << 32;

Array dense_array(const Type& element, std::string name, int64_t offset, const Shape& shape) {
  if (std::ranges::min(shape) < 0) fault("an array cannot have the shape {}", to_string(shape));
  const Shape strides = row_major_strides(shape);
  Array array{element, std::move(name), offset};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    array.axes.push_back({shape[axis], strides[axis], -1});
  return array;
}

std::pair<std::string, int64_t> key_of(const Slot& slot, int i) {
  return {slot.array,
          slot.element * slot.width + (slot.components.empty() ? i : slot.components[i])};
}

}  // namespace

Array OwnMemory::allocate(const Type& element, const Shape& shape, bool is_zeroed) {
  allocations_.push_back({count_of(shape) * element.count(), is_zeroed});
  return dense_array(element, fmt::format("#{}", allocations_.size() - 1), 0, shape);
}

const OwnMemory::Allocation& OwnMemory::allocation_of(const std::string& array) const {
  return allocations_[std::stoul(array.substr(1))];
}

Data OwnMemory::load(const Slot& slot) const {
  if (!slot.type.is_number()) lack("{} within an array is not supported", slot.type.name());
  Data data = Data::zeros(slot.type);
  for (int i = 0; i < slot.type.count(); ++i) {
    if (const auto found = words_.find(key_of(slot, i)); found != words_.end()) {
      data.words[i] = found->second;
    } else if (!allocation_of(slot.array).is_zeroed) {
      fault("this reads an element of wp.empty that has not been written");
    }
  }
  return data;
}

void OwnMemory::store(const Slot& slot, const Data& data) {
  for (int i = 0; i < slot.type.count(); ++i) words_[key_of(slot, i)] = data.words[i];
}

int64_t OwnMemory::address_of(const Array& array, const Case& c) {
  if (std::ranges::count(array.axes, 0, &Array::Axis::extent) > 0) return 0;
  if (!array.element.is_number()) lack("the address of an array of structs is not supported");
  if (!holds(array.name) && !c.input(array.name).is_contiguous())
    throw Undetermined(fmt::format("the address of '{}' is taken, which is a view", array.name));
  const std::pair target(array.name, array.element.scalar);
  if (std::ranges::count(addressed_, target) == 0) addressed_.push_back(target);
  const int64_t number = std::ranges::find(addressed_, target) - addressed_.begin();
  return kFirstAddress + number * kArraySpacing +
         array.offset * array.element.count() * size_of(array.element.scalar);
}

bool OwnMemory::is_address(int64_t number) const {
  return number >= kFirstAddress && number < kFirstAddress + std::ssize(addressed_) * kArraySpacing;
}

Array OwnMemory::array_at(int64_t address, const Type& element, const Shape& shape,
                          const Case& c) const {
  if (!is_address(address)) lack("wp.array is supported only at an address from an array's ptr");
  const auto& [name, scalar] = addressed_[(address - kFirstAddress) / kArraySpacing];
  const int64_t bytes = (address - kFirstAddress) % kArraySpacing;
  const int64_t element_bytes = element.count() * size_of(scalar);
  if (!element.is_number() || element.scalar != scalar || bytes % element_bytes != 0) {
    lack("an array of {} at byte {} of one that holds {} is not supported", element.name(), bytes,
         Type::of(scalar).name());
  }
  Array array = dense_array(element, name, bytes / element_bytes, shape);
  const int64_t end = (array.offset + count_of(shape)) * element.count();
  if (end <= (holds(name) ? allocation_of(name).scalars : c.input(name).count())) return array;
  if (holds(name)) fault("this array reaches past the end of the one that it lies in");
  const int64_t row = c.input(name).count() / c.input(name).extent(0);
  fault({Need::Kind::extent, name, 0, (end - 1) / row},
        fmt::format("this array reaches past the end of '{}'", name));
}

}  // namespace adjudge::reference::program
