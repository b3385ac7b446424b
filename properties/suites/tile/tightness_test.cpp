#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

std::map<std::string, double> worst_ratios(const Gate& gate) {
  EXPECT_EQ(gate.finished().status, 0) << gate.finished().out << gate.finished().err;
  std::map<std::string, double> worst;
  for (const JsonNode& result : gate.results("pass")) {
    for (const auto& [name, accuracy] : result.at("tensors").members()) {
      worst[name] = std::max(worst[name], accuracy.at("max_ratio").number());
    }
  }
  return worst;
}

// A bound that no right kernel comes near would hide a wrong one.
TEST(TileBounds, AreWithinAFactorOf32OfTheWorstError) {
  for (const std::string variant :
       {"matmul/f32", "matmul/f32.tf32", "matmul/f16", "matmul/cf32", "cholesky/f32",
        "lower_solve/f32", "cholesky_solve/f64", "block_cholesky/f32"}) {
    const auto worst = worst_ratios(Gate({"tile." + variant + "/random"}));
    EXPECT_GE(worst.size(), 3) << variant;
    for (const auto& [name, ratio] : worst) {
      if (name.starts_with("no answer")) continue;
      EXPECT_GE(ratio, 1.0 / 32) << variant << " " << name;
    }
  }
}

TEST(BlockCholesky, Solves256RowsWithinTheBackwardError) {
  auto worst = worst_ratios(Gate({"tile.block_cholesky/f32/boundary/256-rows"}));
  for (const char* residual : {"(l l^T - a)", "(a x - b)"}) {
    EXPECT_GT(worst[residual], 0) << residual;
    EXPECT_LE(worst[residual], 1) << residual;
  }
}

}  // namespace
}  // namespace adjudge::testing
