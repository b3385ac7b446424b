// The reference's number type. Slow to compile: include it only where the formulas are.
#pragma once

#include <boost/multiprecision/mpfr.hpp>
#include <cmath>
#include <limits>

#include "reference/expected.hpp"

namespace adjudge::reference {

using Real = boost::multiprecision::number<
    boost::multiprecision::mpfr_float_backend<77, boost::multiprecision::allocate_stack>,
    boost::multiprecision::et_off>;
static_assert(std::numeric_limits<Real>::digits >= 256);

inline double to_double(const Real& value) { return value.convert_to<double>(); }

/// `value` to 106 bits, with a bound of 0. Arithmetic::store gives it its bound.
inline Expectation exact(const Real& value) {
  const double leading = to_double(value);
  return {.value = leading, .residual = std::isfinite(leading) ? to_double(value - leading) : 0};
}

}  // namespace adjudge::reference
