#include "core/process/process.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "testing/errors.hpp"

namespace adjudge {
namespace {

TEST(Process, GivesWhatWasPrintedAndHowItEnded) {
  const Finished exited = run_to_end({"sh", "-c", "cat; echo one; echo two >&2; exit 7"});
  EXPECT_EQ(std::tuple(exited.status, exited.signal, exited.out, exited.err),
            std::tuple(7, 0, "one\n", "two\n"));
  const Finished killed = run_to_end({"sh", "-c", "kill -TERM $$"});
  EXPECT_EQ(std::pair(killed.status, killed.signal), std::pair(128 + SIGTERM, SIGTERM));
  EXPECT_THAT(testing::message_of<CannotRun>([] { run_to_end({"/no/such/program"}); }),
              ::testing::HasSubstr("cannot start /no/such/program: No such file"));
}

}  // namespace
}  // namespace adjudge
