#include "reports/progress.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace adjudge::reports {
namespace {

TEST(Heartbeat, GivesTheLatestFiguresInALog) {
  ::testing::internal::CaptureStderr();
  {
    Progress progress;
    progress.update({.verdict = Verdict::fail}, 3, 8);
    const Heartbeat heartbeat(std::chrono::milliseconds(1));
    // The captured stream is a file, which grows with the first line.
    while (::lseek(STDERR_FILENO, 0, SEEK_CUR) == 0) std::this_thread::yield();
  }
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::ContainsRegex("^adjudge: working for [0-9]+ s, 3/8, 1 failed\n"));
}

}  // namespace
}  // namespace adjudge::reports
