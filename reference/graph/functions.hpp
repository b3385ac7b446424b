// The functions of the math library, on the elements of a tensor.
#pragma once

#include <stdexcept>

#include "reference/bounds/library.hpp"
#include "reference/graph/arithmetic.hpp"

namespace adjudge::reference::graph {

using adjudge::graph::Primitive;

/// The error that CUDA documents, in ULP.
struct Documented {
  int f32;
  int f64;

  Documented(int in_f32, int in_f64) : f32(in_f32), f64(in_f64) {}
  Documented(const traced::Function& function) : f32(function.ulp_f32), f64(function.ulp_f64) {}

  template <class T>
  T relative(const Arithmetic<T>& arithmetic) const {
    return arithmetic.library(arithmetic.is_double() ? f64 : f32);
  }
};

/// Also as the reciprocal of a root.
inline const Documented kRsqrt{3, 2};

template <class T>
class Function {
 public:
  using Ball = Near<T>;

  Function(const Arithmetic<T>& arithmetic, Primitive op)
      : arithmetic_(arithmetic),
        op_(op),
        row_(row_of(op)),
        relative_(row_.ulp.relative(arithmetic)) {
    const bool fast = arithmetic.profile().fast_math;
    if (row_.by_exp2 || (fast && is_periodic())) argument_ = 2 * arithmetic.u();
    // The usual polynomial for erf has that error too, and it is for f32 alone.
    if (fast || (op == Primitive::erf && !arithmetic.is_double()))
      absolute_ = row_.fast_error * arithmetic.u();
  }

  Ball operator()(Ball x) const {
    const T value = row_.exact(x.value);
    if (x.is_open() || std::isnan(value)) return Ball::open(value);
    // C fixes such values as exp(0), log(0) and tanh(inf).
    const bool is_special = x.value == 0 || x.value == 1 || std::isinf(x.value);
    if (x.error == 0 && is_special && value == std::trunc(value) &&
        (absolute_ == 0 || std::isinf(value)))
      return {value, 0};
    const T radius = std::isinf(x.value) ? 0 : x.error + argument_ * x.greatest();
    const T growth = op_ == Primitive::tan ? 1 + value * value : 1;
    return arithmetic_.rounded(value, moved(x.value, radius, value) + absolute_ * growth,
                               relative_);
  }

 private:
  struct Entry {
    T (*exact)(T);
    Documented ulp;
    bool by_exp2 = false;  ///< Its argument may be multiplied by log2(e) first.
    /// With fast math: the absolute error, in u, of its instruction or its formula in exp and log.
    double fast_error = 0;
  };

  static Entry row_of(Primitive op) {
    using enum Primitive;
    using namespace traced;
    constexpr double kTanhApprox = 0x1p13;  // tanh.approx is within 2^-11.
    switch (op) {
      case sqrt:
        return {[](T x) { return std::sqrt(x); }, {1, 0}};
      case rsqrt:
        return {[](T x) { return 1 / std::sqrt(x); }, kRsqrt};
      case exp:
        return {[](T x) { return std::exp(x); }, kExp, true};
      case expm1:
        return {[](T x) { return std::expm1(x); }, kExp, true, 8};
      case log:
        return {[](T x) { return std::log(x); }, kLog, false, 8};
      case log1p:
        return {[](T x) { return std::log1p(x); }, kLog, false, 9};
      case sin:
        return {[](T x) { return std::sin(x); }, kSin, false, 16};
      case cos:
        return {[](T x) { return std::cos(x); }, kCos, false, 16};
      case tan:
        return {[](T x) { return std::tan(x); }, kTan, false, 32};
      case asin:
        return {[](T x) { return std::asin(x); }, kAsin};
      case acos:
        return {[](T x) { return std::acos(x); }, kAcos};
      case atan:
        return {[](T x) { return std::atan(x); }, kAtan};
      case sinh:
        return {[](T x) { return std::sinh(x); }, kSinh, true, 8};
      case cosh:
        return {[](T x) { return std::cosh(x); }, kCosh, true};
      case tanh:
        return {[](T x) { return std::tanh(x); }, kTanh, true, kTanhApprox};
      case erf:
        return {[](T x) { return std::erf(x); }, kErf, false, 8};
      case erfc:
        return {[](T x) { return std::erfc(x); }, kErfc, false, 8};
      case sigmoid:  // An exp, a sum and a quotient.
        return {[](T x) { return 1 / (1 + std::exp(-x)); }, {5, 4}, true, kTanhApprox / 2};
      case softplus:  // An exp and a log1p.
        return {[](T x) { return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); },
                {4, 3},
                true,
                9};
      default:
        throw std::logic_error("not a function of one number");
    }
  }

  bool is_periodic() const { return op_ >= Primitive::sin && op_ <= Primitive::tan; }

  /// How far the function moves within `radius` of `x`. All but sin and cos move most at an end.
  T moved(T x, T radius, T value) const {
    if (radius == 0) return 0;
    if (op_ == Primitive::tan && std::abs(std::cos(x)) <= radius) return INFINITY;
    const T below = std::abs(row_.exact(x - radius) - value);
    const T above = std::abs(row_.exact(x + radius) - value);
    if (std::isnan(below + above)) return INFINITY;
    const T most = std::max(below, above);
    return is_periodic() && op_ != Primitive::tan ? std::min<T>(2, most + radius * radius / 2)
                                                  : most;
  }

  const Arithmetic<T>& arithmetic_;
  Primitive op_;
  Entry row_;
  T relative_;
  T argument_ = 0;
  T absolute_ = 0;
};

/// Also as exp(y log x), since Triton has no pow.
template <class T>
Near<T> power(const Arithmetic<T>& arithmetic, Near<T> x, Near<T> y) {
  const T value = std::pow(x.value, y.value);
  const T size = std::abs(x.value);
  if (x.is_open() || y.is_open() || std::isnan(value)) return Near<T>::open(value);
  if ((x.is_nothing() && y.value > y.error) || (y.is_nothing() && size > x.error))
    return {value, 0};
  const bool is_whole = y.error == 0 && y.value == std::trunc(y.value);
  if (size <= x.error || (x.value < 0 && !is_whole)) {
    if (!is_whole || y.value <= 0) return Near<T>::open(value);
    return arithmetic.rounded(value, 2 * std::pow(x.greatest(), y.value), arithmetic.library(4));
  }
  const T log_size = std::abs(std::log(size));
  const T log_moved = x.error / (size - x.error) + arithmetic.library(1) * log_size +
                      (arithmetic.profile().fast_math ? 8 * arithmetic.u() : 0);
  const T exponent_moved = y.greatest() * log_moved + y.error * log_size;
  return arithmetic.rounded(value, std::abs(value) * std::expm1(exponent_moved),
                            arithmetic.library(4));
}

template <class T>
Near<T> angle(const Arithmetic<T>& arithmetic, Near<T> y, Near<T> x) {
  const T value = std::atan2(y.value, x.value);
  const T radius = std::hypot(x.value, y.value);
  const T nearest = radius - x.error - y.error;
  const bool on_the_cut = x.value < 0 && std::abs(y.value) <= y.error;
  if (!(nearest > 0) || on_the_cut) return Near<T>::open(value);
  const T moved = (std::abs(x.value) * y.error + std::abs(y.value) * x.error) / radius / nearest;
  return arithmetic.rounded(value, moved, Documented(3, 2).relative(arithmetic));
}

}  // namespace adjudge::reference::graph
