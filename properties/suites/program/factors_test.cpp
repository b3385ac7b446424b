// Factorisations inside programs: the inputs that are made for them, and how sharp their bounds
// are.
#include <gmock/gmock.h>

#include "properties/suites/program/case_maker.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties::program {
namespace {

/// The largest bound of `x` on generated inputs, as a share of its largest value.
double relative_bound_of_x(const std::string& body, Reals reals) {
  const Given given{case_of_kernel(
      "import warp as wp\nM = wp.array2d(dtype=float)\n@wp.kernel\ndef k(a: M, b: M, x: M):" + body,
      "k.py", "k")};
  const Case c = fit(given, reference::program::Program::of(given.partial.params)->leaves(), {1},
                     {.reals = reals}, 1, kFewSteps)
                     .launch;
  double bound = 0;
  double size = 0;
  reference::expect(c).outputs.at("x").read([&](int64_t, const reference::Expectation& e) {
    bound = e.kind == reference::Expectation::Kind::bounded ? std::max(bound, e.bound) : INFINITY;
    size = std::max(size, std::abs(e.value));
  });
  return bound / size;
}

TEST(ProgramFactors, AFlatMatrixOf48RowsIsSolvedToFourDigits) {
  EXPECT_LT(relative_bound_of_x(R"(
    root = wp.tile_reshape(wp.tile_load(a, shape=(1, 48 * 48)), (48, 48))
    wp.tile_cholesky_inplace(root, fill_mode="upper", zero_opposite=False)
    wp.tile_store(x, wp.tile_cholesky_solve(root, wp.tile_load(b, shape=(48, 1)), fill_mode="upper"))
)",
                                Reals::either_sign),
            1e-4);
}

TEST(ProgramFactors, EachBlockOfABlockedFactorIsMadeDefinite) {
  EXPECT_LT(relative_bound_of_x(R"(
    first = wp.tile_cholesky(wp.tile_load(a, shape=(16, 16)))
    beside = wp.tile_lower_solve(first, wp.tile_load(a, shape=(16, 16), offset=(0, 16)))
    second = wp.tile_load(a, shape=(16, 16), offset=(16, 16))
    wp.tile_matmul(wp.tile_transpose(beside), beside, second, alpha=-1.0)
    wp.tile_store(x, wp.tile_cholesky(second))
)",
                                Reals::positive),
            1e-5);
}

}  // namespace
}  // namespace adjudge::properties::program
