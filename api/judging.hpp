// What the two kinds of `check` share. It is not a public header.
#pragma once

#include <cfenv>

#include "api/check.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::api {

/// A program linked with -ffast-math flushes subnormals, which would break the reference and the
/// emulator. While this lives, its thread and the work that it hands out follow IEEE 754.
class IeeeArithmetic {
 public:
  IeeeArithmetic() {
    std::fegetenv(&users_);
    std::fesetenv(FE_DFL_ENV);
  }
  IeeeArithmetic(const IeeeArithmetic&) = delete;
  IeeeArithmetic& operator=(const IeeeArithmetic&) = delete;
  ~IeeeArithmetic() { std::fesetenv(&users_); }

 private:
  std::fenv_t users_{};
};

/// Runs `suites`, or the options' case files, which must be of the same ops and variants.
CheckResult judge_kernel(const CudaKernel& kernel, std::vector<properties::Property> suites,
                         const CheckOptions& options);

}  // namespace adjudge::api
