#include "core/model/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 40;

/// The least and greatest storage index of a non-empty view.
std::pair<int64_t, int64_t> reach_of(const Shape& shape, const Shape& strides, int64_t offset) {
  if (strides.size() != shape.size()) {
    throw InputError(
        fmt::format("strides {} do not match shape {}", to_string(strides), to_string(shape)));
  }
  std::pair reach{offset, offset};
  bool too_far = offset < 0 || offset > kMaxElements;
  for (size_t axis = 0; axis < shape.size() && !too_far; ++axis) {
    int64_t span = 0;
    too_far = __builtin_mul_overflow(std::max<int64_t>(shape[axis] - 1, 0), strides[axis], &span) ||
              span > kMaxElements || span < -kMaxElements;
    if (!too_far) (span < 0 ? reach.first : reach.second) += span;
  }
  if (too_far || reach.first < 0) {
    throw InputError(
        fmt::format("strides {} at offset {} reach outside the data", to_string(strides), offset));
  }
  return reach;
}

void convert_element(DType from, const std::byte* source, DType to, std::byte* target) {
  for (size_t part = 0; part < (is_complex(to) ? 2 : 1); ++part) {
    store_scalar(to, target + part * size_of(scalar_type(to)),
                 load_scalar(from, source + part * size_of(scalar_type(from))));
  }
}

}  // namespace

int64_t count_of(const Shape& shape) {
  // Zero extents are passed over, so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0)
      throw InputError(fmt::format("shape {} has a negative extent", to_string(shape)));
    if (extent > 0 && (__builtin_mul_overflow(count, extent, &count) || count > kMaxElements)) {
      throw InputError(
          fmt::format("shape {} is too large: the limit is 2^40 elements", to_string(shape)));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
  }
  return strides;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

Shape unravel(int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

Bytes poison(DType dtype) {
  uint64_t bits = 0xa5a5a5a5a5a5a5a5;
  switch (scalar_type(dtype)) {
    case DType::f8e4m3:
    case DType::f8e5m2:
      bits = 0xff;
      break;
    case DType::f16:
      bits = 0x7ea5;
      break;
    case DType::bf16:
      bits = 0x7fe5;
      break;
    case DType::f32:
      bits = 0x7fe5a5a5;
      break;
    case DType::f64:
      bits = 0x7ffda5a57fe5a5a5;
      break;
    default:
      break;
  }
  Bytes element(size_of(dtype));
  const size_t part = size_of(scalar_type(dtype));
  for (size_t at = 0; at < element.size(); at += part) std::memcpy(&element[at], &bits, part);
  return element;
}

Tensor::Tensor() : Tensor(DType::f32, {0}, {}, false) {}

Tensor::Tensor(DType dtype, Shape shape, Bytes bytes, bool lazy)
    : dtype_(dtype),
      shape_(std::move(shape)),
      count_(count_of(shape_)),
      lazy_(lazy),
      storage_(std::make_shared<Storage>(Storage{std::move(bytes), {}})) {
  strides_ = row_major_strides(shape_);
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Bytes bytes(count_of(shape) * size_of(dtype));
  return {dtype, std::move(shape), std::move(bytes), false};
}

Tensor Tensor::of(DType dtype, Shape shape, const std::vector<double>& scalars) {
  const size_t width = size_of(scalar_type(dtype));
  Bytes bytes(scalars.size() * width);
  for (size_t i = 0; i < scalars.size(); ++i) store_scalar(dtype, &bytes[i * width], scalars[i]);
  return from_bytes(dtype, std::move(shape), std::move(bytes));
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, Bytes row_major) {
  const size_t width = size_of(scalar_type(dtype));
  const size_t needed = count_of(shape) * size_of(dtype);
  if (row_major.size() != needed) {
    throw InputError(fmt::format("{} of shape {} needs {} numbers, but has {}", name_of(dtype),
                                 to_string(shape), needed / width, row_major.size() / width));
  }
  return {dtype, std::move(shape), std::move(row_major), false};
}

Tensor Tensor::view(DType dtype, Shape shape, Shape strides, int64_t offset, Bytes storage) {
  const auto held = static_cast<int64_t>(storage.size() / size_of(dtype));
  Tensor tensor(dtype, std::move(shape), std::move(storage), false);
  const int64_t last = reach_of(tensor.shape_, strides, offset).second;
  if (tensor.count_ > 0 && last >= held) {
    throw InputError(
        fmt::format("shape {} with strides {} at offset {} needs {} elements of data, but has {}",
                    to_string(tensor.shape_), to_string(strides), offset, last + 1, held));
  }
  tensor.contiguous_ = strides == tensor.strides_ && offset == 0 && held == tensor.count_;
  tensor.strides_ = std::move(strides);
  tensor.offset_ = offset;
  return tensor;
}

Tensor Tensor::lazy(DType dtype, Shape shape, double fill, double imaginary_fill) {
  Bytes element(size_of(dtype));
  store_scalar(dtype, element.data(), fill);
  if (is_complex(dtype)) store_scalar(dtype, &element[element.size() / 2], imaginary_fill);
  return lazy_from_bytes(dtype, std::move(shape), std::move(element));
}

Tensor Tensor::lazy_from_bytes(DType dtype, Shape shape, Bytes fill) {
  if (fill.size() != size_of(dtype)) throw InputError("a lazy tensor's fill must be one element");
  return {dtype, std::move(shape), std::move(fill), true};
}

int64_t Tensor::storage_index(int64_t element) const {
  if (contiguous_) return element;
  int64_t index = offset_;
  for (size_t axis = shape_.size(); axis-- > 0; element /= shape_[axis]) {
    index += element % shape_[axis] * strides_[axis];
  }
  return index;
}

std::span<const std::byte> Tensor::element_bytes(int64_t element) const {
  if (element < 0 || element >= count_) {
    throw std::out_of_range(fmt::format("element {} of shape {}", element, to_string(shape_)));
  }
  if (lazy_) {
    const auto patch = storage_->patches.find(element);
    return patch == storage_->patches.end() ? storage_->bytes : patch->second;
  }
  const size_t width = size_of(dtype_);
  return {&storage_->bytes[storage_index(element) * width], width};
}

const std::byte* Tensor::scalar_address(int64_t scalar) const {
  if (!is_complex(dtype_)) return element_bytes(scalar).data();
  return element_bytes(scalar / 2).data() + scalar % 2 * size_of(scalar_type(dtype_));
}

std::byte* Tensor::writable_element(int64_t element) {
  if (storage_.use_count() > 1) storage_ = std::make_shared<Storage>(*storage_);
  const std::byte* current = element_bytes(element).data();
  if (lazy_) return storage_->patches.try_emplace(element, storage_->bytes).first->second.data();
  return storage_->bytes.data() + (current - storage_->bytes.data());
}

std::byte* Tensor::writable_scalar(int64_t scalar) {
  if (!is_complex(dtype_)) return writable_element(scalar);
  return writable_element(scalar / 2) + scalar % 2 * size_of(scalar_type(dtype_));
}

double Tensor::at(int64_t scalar) const { return load_scalar(dtype_, scalar_address(scalar)); }

int64_t Tensor::integer_at(int64_t scalar) const {
  if (dtype_ != DType::i64 && dtype_ != DType::u64) return static_cast<int64_t>(at(scalar));
  int64_t value = 0;
  std::memcpy(&value, scalar_address(scalar), sizeof value);
  return value;
}

void Tensor::set(int64_t scalar, double value) {
  store_scalar(dtype_, writable_scalar(scalar), value);
}

void Tensor::set_integer(int64_t scalar, int64_t value) {
  if (dtype_ != DType::i64 && dtype_ != DType::u64) return set(scalar, static_cast<double>(value));
  std::memcpy(writable_scalar(scalar), &value, sizeof value);
}

void Tensor::set_element_bytes(int64_t element, std::span<const std::byte> bytes) {
  if (bytes.size() != size_of(dtype_))
    throw std::logic_error("set_element_bytes takes one element");
  std::memmove(writable_element(element), bytes.data(), bytes.size());
}

std::vector<double> Tensor::scalars() const {
  std::vector<double> values(scalar_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = at(static_cast<int64_t>(i));
  return values;
}

double Tensor::fill(int part) const {
  return load_scalar(dtype_, &storage_->bytes.at(part * size_of(scalar_type(dtype_))));
}

Tensor Tensor::contiguous() const {
  return contiguous_ && !lazy_ ? *this : with_layout(row_major_strides(shape_), 0);
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (is_complex(dtype) != is_complex(dtype_)) {
    throw InputError(fmt::format("cannot convert {} to {}", name_of(dtype_), name_of(dtype)));
  }
  Tensor result = lazy_ ? lazy(dtype, shape_) : zeros(dtype, shape_);
  const auto convert = [&](int64_t element) {
    convert_element(dtype_, element_bytes(element).data(), dtype, result.writable_element(element));
  };
  if (lazy_) {
    convert_element(dtype_, storage().data(), dtype, result.storage_->bytes.data());
    for (const auto& patch : patches()) convert(patch.first);
  } else {
    for (int64_t element = 0; element < count_; ++element) convert(element);
  }
  return result;
}

Tensor Tensor::convert(DType dtype) const {
  if (dtype == dtype_ || is_complex(dtype) != is_complex(dtype_)) return cast(dtype);
  // Between these the bits stay, where a detour through f64 would round.
  const bool both_wide =
      is_integer(dtype) && is_integer(dtype_) && size_of(dtype) == 8 && size_of(dtype_) == 8;
  const auto check = [&](const std::byte* bytes, int64_t element) {
    if (both_wide && bytes[7] < std::byte{0x80}) return;
    for (size_t at = 0; at < size_of(dtype_); at += size_of(scalar_type(dtype_))) {
      const std::string cause = misfit(dtype, load_scalar(dtype_, bytes + at));
      if (cause.empty()) continue;
      throw InputError(fmt::format(
          "{} is {}", element < 0 ? "the fill" : "element " + to_string(unravel(element, shape_)),
          cause));
    }
  };
  if (lazy_) check(storage().data(), -1);
  for (const auto& [element, bytes] : patches()) check(bytes.data(), element);
  for (int64_t element = 0; !lazy_ && element < count_; ++element)
    check(element_bytes(element).data(), element);
  if (!both_wide) return cast(dtype);
  Tensor result = *this;
  result.dtype_ = dtype;
  return result;
}

Tensor Tensor::with_layout(Shape strides, int64_t offset) const {
  const int64_t held = count_ == 0 ? offset : reach_of(shape_, strides, offset).second + 1;
  const Bytes gap = poison(dtype_);
  Bytes storage(held * gap.size());
  for (size_t at = 0; at < storage.size(); at += gap.size()) std::ranges::copy(gap, &storage[at]);
  Tensor result = view(dtype_, shape_, std::move(strides), offset, std::move(storage));
  for (int64_t element = 0; element < count_; ++element) {
    result.set_element_bytes(element, element_bytes(element));
  }
  return result;
}

Tensor Tensor::take(int axis, const std::vector<int64_t>& positions) const {
  Shape shape = shape_;
  const auto kept = static_cast<int64_t>(positions.size());
  shape.at(axis) = kept;
  Tensor result = zeros(dtype_, shape);
  const int64_t inner = row_major_strides(shape_)[axis];
  for (int64_t element = 0; element < result.count_; ++element) {
    const int64_t outer = element / inner / kept;
    const int64_t source =
        (outer * shape_[axis] + positions[element / inner % kept]) * inner + element % inner;
    result.set_element_bytes(element, element_bytes(source));
  }
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ && strides_ == other.strides_ &&
         offset_ == other.offset_ && lazy_ == other.lazy_ && storage() == other.storage() &&
         patches() == other.patches();
}

}  // namespace adjudge
