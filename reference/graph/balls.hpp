// A tensor of exact values, each with a bound on its error.
#pragma once

#include <sys/mman.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <memory>
#include <new>

#include "core/model/tensor.hpp"

namespace adjudge::reference::graph {

/// Invariant: every allowed evaluation lies within `error` of `value`. An infinite value is exact.
/// T is double, or long double where that would have too few bits.
template <class T>
struct Near {
  T value;
  T error;

  static Near open(T value = NAN) { return {value, INFINITY}; }
  bool is_open() const { return !(error < INFINITY); }
  /// Zero in any evaluation.
  bool is_nothing() const { return value == 0 && error == 0; }
  T greatest() const { return std::abs(value) + error; }
  Near operator-() const { return {-value, error}; }
};

/// The value of `first`, with an error that also holds for `second`, another way to compute it.
template <class T>
Near<T> either(Near<T> first, Near<T> second) {
  return {first.value, std::max(first.error, second.error)};
}

/// Calls `visit(i)` for each i below `count`, on every core. Each is about `cost` steps of work.
template <class Visit>
void for_each_index(int64_t count, int64_t cost, const Visit& visit) {
  const int64_t grain = std::max<int64_t>(1, (1 << 15) / std::max<int64_t>(cost, 1));
  const std::function<void(const tbb::blocked_range<int64_t>&)> run = [&](const auto& range) {
    for (int64_t i = range.begin(); i < range.end(); ++i) visit(i);
  };
  if (count <= grain) return run({0, count});
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, grain), run);
}

template <class T>
struct Row {
  Near<T>* first;
  int64_t stride;
  int64_t size;

  Near<T>& operator[](int64_t i) const { return first[i * stride]; }
};

/// Copies and views share their elements, which are written only while a tensor is being made.
template <class T>
class Balls {
 public:
  Balls() = default;
  /// Contiguous, and not yet written.
  explicit Balls(Shape shape) : shape_(std::move(shape)), strides_(row_major_strides(shape_)) {
    // Faults of small pages would take longer than the arithmetic.
    constexpr size_t kHugePage = 2 << 20;
    const size_t bytes = (count() + 1) * sizeof(Near<T>);
    void* memory = nullptr;
    if (posix_memalign(&memory, bytes > kHugePage ? kHugePage : sizeof(Near<T>), bytes) != 0)
      throw std::bad_alloc();
    if (bytes > kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    first_.reset(static_cast<Near<T>*>(memory), std::free);
  }
  static Balls filled(const Shape& shape, Near<T> element) {
    const Balls one{Shape()};
    one[0] = element;
    return one.restrided(shape, Shape(shape.size()));
  }

  const Shape& shape() const { return shape_; }
  int64_t count() const { return count_of(shape_); }
  int64_t width() const { return shape_.empty() ? 1 : shape_.back(); }
  int64_t rows() const { return shape_.empty() ? 1 : count_of({shape_.begin(), shape_.end() - 1}); }
  /// This shape, with another last extent.
  Shape with_width(int64_t width) const {
    Shape shape = shape_;
    shape.back() = width;
    return shape;
  }

  /// Of a contiguous tensor.
  Near<T>& operator[](int64_t element) const { return first_.get()[element]; }
  Row<T> row(int64_t number) const {
    return {first_.get() + start_of(number, 1), shape_.empty() ? 0 : strides_.back(), width()};
  }

  /// `strides` and `offset` count row-major elements.
  Balls view(Shape shape, Shape strides, int64_t offset) const {
    return contiguous().restrided(std::move(shape), std::move(strides), offset);
  }
  /// One of the matrices in the last two axes.
  Balls matrix(int64_t number) const {
    return restrided({shape_.end() - 2, shape_.end()}, {strides_.end() - 2, strides_.end()},
                     start_of(number, 2));
  }
  /// Of a matrix: `count` rows from `first` on.
  Balls band(int64_t first, int64_t count) const {
    return restrided({count, shape_[1]}, strides_, first * strides_[0]);
  }
  /// Of a tensor whose rows are one number: each repeated `width` times.
  Balls widened(int64_t width) const {
    Balls result = restrided(with_width(width), strides_);
    result.strides_.back() = 0;
    return result;
  }
  Balls transposed() const {
    Balls result = *this;
    std::swap(result.shape_.end()[-1], result.shape_.end()[-2]);
    std::swap(result.strides_.end()[-1], result.strides_.end()[-2]);
    return result;
  }

  bool is_contiguous() const {
    const Shape dense = row_major_strides(shape_);
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (shape_[axis] > 1 && strides_[axis] != dense[axis]) return false;
    }
    return true;
  }
  bool is_shared() const { return first_.use_count() > 1; }
  Balls contiguous() const { return is_contiguous() ? *this : copy(); }
  /// Contiguous, and with elements of its own.
  Balls copy() const {
    Balls result(shape_);
    result.assign(*this);
    result.is_narrow = is_narrow;
    return result;
  }
  void assign(const Balls& source) const {
    // A few rows side by side, so that those of a transposed view share their cache lines.
    constexpr int64_t kRows = 8;
    const int64_t all = rows();
    for_each_index((all + kRows - 1) / kRows, kRows * width(), [&](int64_t group) {
      const int64_t count = std::min(kRows, all - group * kRows);
      Row<T> from[kRows];
      Row<T> to[kRows];
      for (int64_t i = 0; i < count; ++i) {
        from[i] = source.row(group * kRows + i);
        to[i] = row(group * kRows + i);
      }
      const int64_t size = width();
      for (int64_t begin = 0; begin < size; begin += kRows) {
        for (int64_t i = 0; i < count; ++i) {
          for (int64_t j = begin; j < std::min(begin + kRows, size); ++j) to[i][j] = from[i][j];
        }
      }
    });
  }

  /// Every evaluation holds it in the graph's 16-bit type already, or need not round it to that.
  bool is_narrow = false;

 private:
  Balls restrided(Shape shape, Shape strides, int64_t offset = 0) const {
    Balls result;
    result.first_ = {first_, first_.get() + offset};
    result.shape_ = std::move(shape);
    result.strides_ = std::move(strides);
    result.is_narrow = is_narrow;
    return result;
  }

  /// Where a block of the last `axes` axes begins.
  int64_t start_of(int64_t number, int axes) const {
    int64_t start = 0;
    for (int64_t axis = std::ssize(shape_) - axes - 1; axis >= 0 && number > 0; --axis) {
      start += number % shape_[axis] * strides_[axis];
      number /= shape_[axis];
    }
    return start;
  }

  Shape shape_;
  Shape strides_;
  std::shared_ptr<Near<T>> first_;
};

/// Writes `rule` of the elements at each position to a contiguous `result`, which may be an
/// operand. All have one shape.
template <class Rule, class T, class... Operands>
Balls<T> map_to(Balls<T> result, const Rule& rule, const Operands&... operands) {
  result.is_narrow = false;
  for_each_index(result.rows(), result.width(), [&](int64_t number) {
    const Row<T> out = result.row(number);
    [&](const auto... rows) {
      for (int64_t i = 0; i < out.size; ++i) out.first[i] = rule(rows[i]...);
    }(operands.row(number)...);
  });
  return result;
}

template <class Rule, class T, class... Others>
Balls<T> map(const Rule& rule, const Balls<T>& first, const Others&... others) {
  return map_to(Balls<T>(first.shape()), rule, first, others...);
}

/// A tensor with rows of `width`, which `rule(row of x, row of the result, its number)` writes.
template <class T, class Rule>
Balls<T> map_rows(const Balls<T>& x, int64_t width, const Rule& rule) {
  const Balls<T> dense = x.rows() > 0 && x.row(0).stride > 1 ? x.contiguous() : x;
  const Balls<T> result(x.with_width(width));
  for_each_index(x.rows(), x.width(),
                 [&](int64_t number) { rule(dense.row(number), result.row(number), number); });
  return result;
}

}  // namespace adjudge::reference::graph
