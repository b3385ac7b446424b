#include "device/launch/memory_turns.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <latch>

#include "core/model/error.hpp"
#include "testing/scratch.hpp"

namespace adjudge::device {
namespace {

class MemoryTurns : public ::testing::Test {
  testing::Scratch scratch_;
  testing::Variable cache_{"ADJUDGE_CACHE", scratch_.path()};
};

TEST_F(MemoryTurns, ACaseThatWasCrowdedOutRunsWhenTheOthersHaveEnded) {
  std::atomic<bool> full = false;
  std::latch filled(1), refused(1);
  [[maybe_unused]] auto other = std::async(std::launch::async, [&] {
    return with_turns(true, [&] {
      full = true;
      filled.count_down();
      refused.wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      full = false;
      return Outputs{};
    });
  });
  filled.wait();
  int attempts = 0;
  EXPECT_NO_THROW(with_turns(true, [&] {
    const bool crowded = full;
    if (++attempts == 1) refused.count_down();
    if (crowded) throw OutOfMemory("crowded");
    return Outputs{};
  }));
  EXPECT_EQ(attempts, 2);
}

TEST_F(MemoryTurns, ACaseThatDoesNotFitAloneIsUnsupported) {
  EXPECT_THROW(with_turns(true, []() -> Outputs { throw OutOfMemory("too large"); }), Unsupported);
}

}  // namespace
}  // namespace adjudge::device
