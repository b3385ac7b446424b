#include "reference/bounds/double_double.hpp"

#include <mpfr.h>

#include <array>
#include <cstdint>

namespace adjudge::reference {
namespace {

/// exp(x) = 2^(n / kSteps) exp(r), with |r| at most ln 2 / 512.
constexpr int kSteps = 256;

struct Tables {
  DoubleDouble step;                                ///< ln 2 / kSteps
  std::array<DoubleDouble, kSteps> powers;          ///< 2^(i / kSteps)
  std::array<DoubleDouble, 10> inverse_factorials;  ///< 1 / i!

  Tables() {
    MPFR_DECL_INIT(value, 256);
    const auto split = [&] {
      const double high = mpfr_get_d(value, MPFR_RNDN);
      mpfr_sub_d(value, value, high, MPFR_RNDN);
      return DoubleDouble{high, mpfr_get_d(value, MPFR_RNDN)};
    };
    mpfr_const_log2(value, MPFR_RNDN);
    step = split() * (1.0 / kSteps);
    for (int i = 0; i < kSteps; ++i) {
      mpfr_set_d(value, static_cast<double>(i) / kSteps, MPFR_RNDN);
      mpfr_exp2(value, value, MPFR_RNDN);
      powers[i] = split();
    }
    for (size_t i = 0; i < inverse_factorials.size(); ++i) {
      mpfr_fac_ui(value, i, MPFR_RNDN);
      mpfr_ui_div(value, 1, value, MPFR_RNDN);
      inverse_factorials[i] = split();
    }
  }
};

}  // namespace

// The reduction is off by at most 2^-102.5 |x|, which is nearly all of the error: the series stops
// at 2^-117, its terms from r^5 on are below 2^-54, and its other steps lose 2^-100 together.
DoubleDouble exp(const DoubleDouble& x) {
  static const Tables tables;
  const int64_t n = std::llrint(x.high / tables.step.high);
  const DoubleDouble r = x + tables.step * static_cast<double>(-n);

  double tail = 0;
  for (int i = 9; i >= 5; --i) tail = tail * r.high + tables.inverse_factorials[i].high;
  DoubleDouble series{tail};
  for (int i = 4; i >= 0; --i) series = series * r + tables.inverse_factorials[i];

  const int64_t fraction = n & (kSteps - 1);
  const DoubleDouble unscaled = series * tables.powers[fraction];
  const double scale = std::ldexp(1.0, static_cast<int>((n - fraction) / kSteps));
  return {unscaled.high * scale, unscaled.low * scale};
}

}  // namespace adjudge::reference
