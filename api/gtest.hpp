// `check` as a GoogleTest assertion: EXPECT_TRUE(adjudge::conforms(kernel, op)).
#pragma once

#include <gtest/gtest.h>

#include "api/op.hpp"

namespace adjudge {

/// `op` is a pattern or a UserOp. Each test saves its failures in a folder of its own. Errors pass
/// through as exceptions, so a kernel that does not compile cannot satisfy an EXPECT_FALSE.
template <class PatternOrOp>
::testing::AssertionResult conforms(const CudaKernel& kernel, const PatternOrOp& op,
                                    CheckOptions options = {}) {
  if (const auto* test = ::testing::UnitTest::GetInstance()->current_test_info())
    options.out /= std::string(test->test_suite_name()) + "." + test->name();
  const CheckResult result = check(kernel, op, options);
  return ::testing::AssertionResult(result.ok()) << "\n" << result.summary;
}

}  // namespace adjudge
