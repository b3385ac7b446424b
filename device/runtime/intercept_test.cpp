#include "device/runtime/intercept.hpp"

#include <gtest/gtest.h>

namespace adjudge::device {

// Mutation knows a kernel by its module's address, even after a launcher has let go of it.
TEST(Intercepting, KeepsOneModuleForEachText) {
  const auto device = intercept(open_emulator(), [] { return Interceptor{}; });
  const std::weak_ptr first = device->load(".version 9.0 .entry a() {}");
  EXPECT_EQ(device->load(".version 9.0 .entry a() {}"), first.lock());
  EXPECT_NE(device->load(".version 9.0 .entry b() {}"), first.lock());
}

}  // namespace adjudge::device
