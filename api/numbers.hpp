// A tensor in a formula, and the primitives on whole tensors. See docs/library.md.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/tensor.hpp"
#include "reference/bounds/number.hpp"

namespace adjudge {

using reference::traced::Number;

struct Attention;

/// A tensor of Numbers. Copies share their elements. An index out of range throws InputError, and
/// so do shapes that do not fit.
class Numbers {
 public:
  /// Exact zeros.
  Numbers(std::string name, Shape shape);

  const std::string& name() const { return name_; }
  const Shape& shape() const { return shape_; }
  int extent(int axis) const;
  int count() const { return static_cast<int>(elements_->size()); }
  /// By flat, row-major index.
  Number& operator[](int64_t index) const;
  template <class... Indices>
  Number& operator()(Indices... indices) const {
    return at(std::array<int64_t, sizeof...(Indices)>{static_cast<int64_t>(indices)...});
  }
  std::span<Number> elements() const { return *elements_; }

  /// The same elements in the same order, and shared with this.
  Numbers reshaped(Shape shape) const;
  /// A copy with two axes swapped. Negative axes count from the end.
  Numbers transposed(int first = -2, int second = -1) const;
  /// A copy that repeats each axis of extent 1, and adds leading axes, as NumPy does.
  Numbers broadcast(const Shape& shape) const;
  /// Each element, rounded to another type.
  Numbers converted(DType dtype) const;

  // The primitives. A bound holds for each standard stable way to compute one and its adjoint. They
  // compute in f32, or in f64 if all operands are, and their results have that type.

  // Of each row, which is a run of the last axis. These drop that axis.

  Numbers sum() const;
  Numbers mean() const;
  /// The mean squared deviation, in two passes or by Welford's method.
  Numbers variance() const;
  Numbers logsumexp() const;
  /// The loss of each row of scores against an integer input with one class a row. It is 0 where
  /// that class is `ignore_index`.
  Numbers cross_entropy(const Numbers& targets, int64_t ignore_index = -100) const;

  // These keep the shape.

  Numbers softmax() const;
  Numbers log_softmax() const;
  /// (x - mean) / sqrt(variance + eps)
  Numbers normalize(double eps) const;
  /// `normalize`, times `weight`, plus `bias`. Both are broadcast.
  Numbers layer_norm(double eps, const Numbers& weight,
                     const std::optional<Numbers>& bias = {}) const;
  /// x / sqrt(mean(x^2) + eps), times `weight`.
  Numbers rms_norm(double eps, const std::optional<Numbers>& weight = {}) const;

  /// [..., m, k] times [..., k, n]. The leading axes are broadcast.
  Numbers matmul(const Numbers& other) const;
  /// softmax(scale q k^T + bias) v, for these queries [..., heads, m, d], `keys` [..., n, d] and
  /// `values` [..., n, e]. Those may have fewer heads, each for a group of adjacent query heads.
  Numbers attention(const Numbers& keys, const Numbers& values, const Attention& options) const;
  Numbers attention(const Numbers& keys, const Numbers& values) const;

 private:
  Number& at(std::span<const int64_t> position) const;

  std::string name_;
  Shape shape_;
  std::shared_ptr<std::vector<Number>> elements_;
};

struct Attention {
  std::optional<double> scale;  ///< 1 / sqrt(d) by default.
  bool causal = false;          ///< Query i sees the keys up to i.
  /// Broadcast to [..., m, n]. A score is masked by -inf, and a row with no other gives zeros.
  std::optional<Numbers> bias;
};

}  // namespace adjudge
