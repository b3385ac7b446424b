#include "properties/calibration/calibration.hpp"

#include <gtest/gtest.h>

#include "device/runtime/compiler.hpp"
#include "testing/scratch.hpp"

namespace adjudge::properties::calibration {
namespace {

TEST(Probes, PtxasTakesThoseOfHopper) {
  const testing::Scratch scratch;
  const auto file = scratch.write("probes.ptx", probes_ptx(90));
  const Finished assembled = run_to_end({device::toolkit_program("ptxas"), "-O0", "-arch=sm_90a",
                                         file, "-o", scratch.path() / "probes.cubin"});
  EXPECT_EQ(assembled.status, 0) << assembled.err;
}

}  // namespace
}  // namespace adjudge::properties::calibration
