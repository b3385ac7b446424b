// Indexing and rearranging a formula's tensors.
#include "api/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

/// A tensor whose element at each position is that of `x` at the position's product with `strides`.
Numbers strided_copy(const Numbers& x, const Shape& shape, const Shape& strides) {
  const Numbers copy(x.name(), shape);
  for (int64_t index = 0; index < copy.count(); ++index) {
    int64_t from = 0;
    int64_t rest = index;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      from += rest % shape[axis] * strides[axis];
    copy[index] = x[from];
  }
  return copy;
}

}  // namespace

Numbers::Numbers(std::string name, Shape shape)
    : name_(std::move(name)),
      shape_(std::move(shape)),
      elements_(std::make_shared<std::vector<Number>>(count_of(shape_))) {}

int Numbers::extent(int axis) const {
  if (axis < 0 || axis >= std::ssize(shape_))
    throw InputError(fmt::format("{} {} has no axis {}", name_, to_string(shape_), axis));
  return static_cast<int>(shape_[axis]);
}

Number& Numbers::operator[](int64_t index) const {
  if (index < 0 || index >= count())
    throw InputError(fmt::format("{} {} has no element {}", name_, to_string(shape_), index));
  return (*elements_)[index];
}

Number& Numbers::at(std::span<const int64_t> position) const {
  const auto is_inside = [](int64_t index, int64_t extent) { return index >= 0 && index < extent; };
  if (!std::ranges::equal(position, shape_, is_inside)) {
    throw InputError(fmt::format("{} {} has no element {}", name_, to_string(shape_),
                                 to_string(Shape(position.begin(), position.end()))));
  }
  int64_t index = 0;
  for (size_t axis = 0; axis < position.size(); ++axis)
    index = index * shape_[axis] + position[axis];
  return (*elements_)[index];
}

Numbers Numbers::reshaped(Shape shape) const {
  if (count_of(shape) != count()) {
    throw InputError(
        fmt::format("{} {} cannot be reshaped to {}", name_, to_string(shape_), to_string(shape)));
  }
  Numbers result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Numbers Numbers::transposed(int first, int second) const {
  const auto rank = static_cast<int>(shape_.size());
  for (int* axis : {&first, &second}) {
    if (*axis < 0 && *axis >= -rank) *axis += rank;
    extent(*axis);
  }
  Shape shape = shape_;
  Shape strides = row_major_strides(shape_);
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  return strided_copy(*this, shape, strides);
}

Numbers Numbers::broadcast(const Shape& shape) const {
  const auto fits = [](int64_t own, int64_t wanted) { return own == wanted || own == 1; };
  if (shape.size() < shape_.size() ||
      !std::equal(shape_.rbegin(), shape_.rend(), shape.rbegin(), fits)) {
    throw InputError(
        fmt::format("{} {} cannot be broadcast to {}", name_, to_string(shape_), to_string(shape)));
  }
  Shape strides = row_major_strides(shape_);
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), shape.size() - shape_.size(), 0);
  return strided_copy(*this, shape, strides);
}

Numbers Numbers::converted(DType dtype) const {
  const Numbers result(name_, shape_);
  std::ranges::transform(elements(), result.elements().begin(),
                         [&](Number x) { return convert(x, dtype); });
  return result;
}

}  // namespace adjudge
