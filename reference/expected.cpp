#include "reference/expected.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "core/model/error.hpp"

namespace adjudge::reference {
namespace {

/// 7 GiB of expectations.
constexpr int64_t kMaxJudgedScalars = int64_t{1} << 27;

}  // namespace

Expectation Expectation::integer(int64_t value) {
  // The low bits go to the residual, so that both parts are exact.
  const int64_t low_bits = std::abs(static_cast<double>(value)) < 0x1p53 ? 0 : value % 2048;
  return {.value = static_cast<double>(value - low_bits),
          .residual = static_cast<double>(low_bits)};
}

bool Expectation::is_vacuous() const {
  if (kind == Kind::non_finite) return false;
  return kind != Kind::bounded || bound + (high - low) > std::abs(value);
}

ExpectedTensor::ExpectedTensor(TensorType type) : ExpectedTensor(std::move(type), false) {}

ExpectedTensor::ExpectedTensor(TensorType type, bool sparse)
    : type_(std::move(type)), sparse_(sparse) {
  if (sparse) return;
  if (scalar_count() > kMaxJudgedScalars) {
    throw InputError(
        fmt::format("a result of shape {} is too large to judge in full: the limit is 2^27 numbers",
                    to_string(type_.shape)));
  }
  dense_.resize(scalar_count());
}

ExpectedTensor ExpectedTensor::sparse(TensorType type, std::optional<Expectation> rest) {
  ExpectedTensor tensor(std::move(type), true);
  tensor.rest_ = rest;
  return tensor;
}

ExpectedTensor ExpectedTensor::computed(TensorType type, std::function<Expectation(int64_t)> at) {
  ExpectedTensor tensor(std::move(type), true);
  tensor.sparse_ = false;
  tensor.computed_ = std::move(at);
  return tensor;
}

void ExpectedTensor::list_computed() const {
  if (!computed_) return;
  dense_.reserve(scalar_count());
  read([&](int64_t, const Expectation& expectation) { dense_.push_back(expectation); });
  computed_ = nullptr;
}

int64_t ExpectedTensor::scalar_count() const {
  return count_of(type_.shape) * (is_complex(type_.dtype) ? 2 : 1);
}

Expectation& ExpectedTensor::operator[](int64_t scalar) {
  list_computed();
  if (!sparse_) return dense_.at(scalar);
  return listed_.try_emplace(scalar, rest_.value_or(Expectation{})).first->second;
}

const Expectation* ExpectedTensor::find(int64_t scalar) const {
  list_computed();
  if (!sparse_) return &dense_.at(scalar);
  if (const auto found = listed_.find(scalar); found != listed_.end()) return &found->second;
  return rest_ ? &*rest_ : nullptr;
}

void ExpectedTensor::for_each(const std::function<void(int64_t, Expectation&)>& visit) {
  list_computed();
  read([&](int64_t scalar, const Expectation& held) {
    visit(scalar, const_cast<Expectation&>(held));
  });
}

void ExpectedTensor::read(const std::function<void(int64_t, const Expectation&)>& visit) const {
  const int64_t dense = sparse_ ? 0 : scalar_count();
  for (int64_t scalar = 0; scalar < dense; ++scalar) {
    if (computed_) {
      visit(scalar, computed_(scalar));
    } else {
      visit(scalar, dense_[scalar]);
    }
  }
  for (const auto& [scalar, expectation] : listed_) visit(scalar, expectation);
}

Tensor ExpectedTensor::values() {
  const bool integers = is_integer(type_.dtype);
  DType dtype = is_complex(type_.dtype) ? DType::cf64 : DType::f64;
  if (integers) dtype = type_.dtype;
  const double fill = rest_ ? rest_->value : NAN;
  Tensor tensor =
      sparse_ ? Tensor::lazy(dtype, type_.shape, fill, fill) : Tensor::zeros(dtype, type_.shape);
  read([&](int64_t scalar, const Expectation& expected) {
    if (integers && std::isfinite(expected.value)) {
      tensor.set_integer(
          scalar, static_cast<int64_t>(expected.value) + static_cast<int64_t>(expected.residual));
    } else {
      tensor.set(scalar, expected.value + 0.0);  // -0 equals +0, and prints as it.
    }
  });
  return tensor;
}

ExpectedTensor* Expected::tensor_of(const Element& element) {
  ExpectedTensors& tensors = element.gradient ? grads : outputs;
  const auto found = tensors.find(element.tensor);
  return found == tensors.end() ? nullptr : &found->second;
}

}  // namespace adjudge::reference
