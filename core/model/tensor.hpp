// An array of numbers: dense, a strided view of a buffer, or lazy (one fill value and patches).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/model/dtype.hpp"

namespace adjudge {

using Shape = std::vector<int64_t>;
using Bytes = std::vector<std::byte>;

/// The product of the extents. Throws InputError if one is negative or the product passes 2^40.
int64_t count_of(const Shape& shape);
Shape row_major_strides(const Shape& shape);
/// "[4,2]"
std::string to_string(const Shape& shape);
/// The position in `shape` of a flat row-major index.
Shape unravel(int64_t index, const Shape& shape);

/// A value type: copies share storage until one of them is written.
///
/// Element indices are flat and row-major whatever the layout. Scalar indices are the same, but
/// count a complex element as two.
class Tensor {
 public:
  /// The elements of a lazy tensor that may differ from its fill, by element index.
  using Patches = std::map<int64_t, Bytes>;

  /// An empty f32 vector.
  Tensor();
  static Tensor zeros(DType dtype, Shape shape);
  /// Rounds `scalars`, in row-major order, to the dtype.
  static Tensor of(DType dtype, Shape shape, const std::vector<double>& scalars);
  static Tensor from_bytes(DType dtype, Shape shape, Bytes row_major);
  /// A view of `storage`. Strides and offset count elements; strides may be zero or negative.
  /// Throws InputError if the view leaves the storage.
  static Tensor view(DType dtype, Shape shape, Shape strides, int64_t offset, Bytes storage);
  /// Never materialised, so it serves sizes past 2 GiB. Writing to it adds a patch.
  static Tensor lazy(DType dtype, Shape shape, double fill = 0, double imaginary_fill = 0);
  static Tensor lazy_from_bytes(DType dtype, Shape shape, Bytes fill);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t extent(int axis) const { return shape_.at(axis); }
  int64_t count() const { return count_; }
  int64_t scalar_count() const { return is_complex(dtype_) ? 2 * count_ : count_; }

  double at(int64_t scalar) const;
  /// Exact for i64, where `at` rounds.
  int64_t integer_at(int64_t scalar) const;
  void set(int64_t scalar, double value);
  void set_integer(int64_t scalar, int64_t value);
  /// Every scalar, in row-major order.
  std::vector<double> scalars() const;
  std::span<const std::byte> element_bytes(int64_t element) const;
  void set_element_bytes(int64_t element, std::span<const std::byte> bytes);

  const Shape& strides() const { return strides_; }
  int64_t offset() const { return offset_; }
  /// Whether the storage is exactly the elements in row-major order. True of lazy tensors.
  bool is_contiguous() const { return contiguous_; }
  /// Where an element lies in the storage, in elements.
  int64_t storage_index(int64_t element) const;
  /// The whole buffer behind a dense tensor or view. For a lazy tensor, its one fill element.
  const Bytes& storage() const { return storage_->bytes; }

  bool is_lazy() const { return lazy_; }
  /// Empty unless lazy. Each patch holds one element.
  const Patches& patches() const { return storage_->patches; }
  /// A lazy tensor's fill: part 0 is real, part 1 imaginary.
  double fill(int part = 0) const;

  /// The same elements, dense and row-major. This materialises a lazy tensor.
  Tensor contiguous() const;
  /// The same elements rounded to another dtype, both real or both complex. Lazy stays lazy.
  Tensor cast(DType dtype) const;
  /// `cast`, for a user's data. Throws InputError, naming an element that the dtype cannot hold.
  Tensor convert(DType dtype) const;
  /// The same elements laid out as a view, in the least storage that holds it. The gaps are poison.
  Tensor with_layout(Shape strides, int64_t offset) const;
  /// A contiguous copy of the given positions along one axis.
  Tensor take(int axis, const std::vector<int64_t>& positions) const;

  /// Bit for bit the same type, shape, layout and storage.
  bool operator==(const Tensor& other) const;

 private:
  struct Storage {
    Bytes bytes;
    Patches patches;
  };

  Tensor(DType dtype, Shape shape, Bytes bytes, bool lazy);
  const std::byte* scalar_address(int64_t scalar) const;
  std::byte* writable_element(int64_t element);
  std::byte* writable_scalar(int64_t scalar);

  DType dtype_;
  Shape shape_;
  Shape strides_;
  int64_t count_;
  int64_t offset_ = 0;
  bool contiguous_ = true;
  bool lazy_;
  std::shared_ptr<Storage> storage_;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

/// One element that no correct kernel produces: for floats, a NaN with a payload of our own.
Bytes poison(DType dtype);

}  // namespace adjudge
