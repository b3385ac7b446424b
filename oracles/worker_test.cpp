#include "oracles/worker.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "core/io/files.hpp"
#include "oracles/patience.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::oracles {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

std::string program() { return installation_root() / "tests/unruly_worker"; }

/// Waits for a process to end. A zombie has: in a container nobody may be there to reap it.
bool ends(const std::string& pid) {
  for (int tries = 0; tries < 2000; ++tries, std::this_thread::sleep_for(10ms)) {
    std::string status;
    std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
    if (status.empty() || status.find(") Z") != std::string::npos) return true;
  }
  return false;
}

bool both_end(const std::filesystem::path& pids) {
  const std::string text = read_file(pids);
  return ends(text.substr(0, text.find(' '))) && ends(text.substr(text.find(' ') + 1));
}

class Worker : public ::testing::Test {
 protected:
  std::string pid() { return worker_->run({.op = "echo"}).findings.at(0); }
  template <class Error = Crash>
  std::string failure(const std::string& op, const Params& params = {}) {
    return message_of<Error>([&] { worker_->run({.op = op, .params = params}); });
  }

  std::unique_ptr<Implementation> worker_ = open_worker({{program()}});
  testing::Scratch scratch_;
  std::filesystem::path pids_ = scratch_.path() / "pids";
};

TEST_F(Worker, DescribesItself) {
  const Description description = worker_->describe();
  EXPECT_THAT((std::vector{description.name, description.device, description.device_detail,
                           description.compiler}),
              ElementsAre("unruly", "cpu", "a \"test\"", "none"));
  EXPECT_THAT(description.assumptions, ElementsAre("a", "b"));
  EXPECT_TRUE(description.capabilities.buffers && !description.capabilities.launch);
}

TEST_F(Worker, AnswersManyThreadsWhateverItPrints) {
  std::vector<std::future<bool>> echoed;
  echoed.reserve(4);
  for (int i = 0; i < 4; ++i) {
    echoed.push_back(std::async(std::launch::async, [this, i] {
      const Case c{.op = "print",
                   .inputs = {{"x", Tensor::from_bytes(DType::u8, {3 << 20},
                                                       Bytes(3 << 20, std::byte(i)))}}};
      return worker_->run(c).outputs == c.inputs;
    }));
  }
  for (auto& each : echoed) EXPECT_TRUE(each.get());
  EXPECT_EQ(pid(), pid());  // The workers outlive the threads that started them.
}

TEST_F(Worker, ErrorsKeepTheirKind) {
  EXPECT_EQ(failure<InputError>("input"), "bad input");
  EXPECT_EQ(failure<CannotRun>("cannot run"), "no GPU");
  EXPECT_EQ(failure("throw"), "index 7");
  const std::string before = pid();
  EXPECT_EQ(failure<Unsupported>("unsupported"), "not this");
  EXPECT_EQ(failure<CannotJudge>("cannot judge"), "beyond us");
  EXPECT_EQ(pid(), before);
  EXPECT_EQ(failure("crash"), "context lost");
  EXPECT_NE(pid(), before);
}

TEST_F(Worker, ADeathCostsOneCase) {
  EXPECT_EQ(failure("die"),
            "unruly_worker died of signal 15 (Terminated); it last printed:\n\nlast words");
  EXPECT_THAT(failure("exit"), HasSubstr("exited with status 0"));
  EXPECT_THAT(failure("fork and die", {{"pids", pids_.string()}}), HasSubstr("signal 15"));
  EXPECT_TRUE(both_end(pids_));
  EXPECT_NO_THROW(pid());
}

TEST_F(Worker, ADeathBetweenCasesCostsNone) {
  const std::string before = pid();
  ::kill(std::stoi(before), SIGKILL);
  ASSERT_TRUE(ends(before));
  EXPECT_NE(pid(), before);
}

TEST_F(Worker, AHangTimesOut) {
  worker_ = open_worker({{program()}, 200ms});
  EXPECT_THAT(failure("hang"), HasSubstr("timed out after 0.2 s"));
}

TEST_F(Worker, ACompileIsNoPartOfACasesTime) {
  worker_ = open_worker({{program()}, 500ms});
  EXPECT_NO_THROW(worker_->run({.op = "compile"}));
  EXPECT_THAT(failure("compile and hang"), HasSubstr("timed out after 0.5 s"));
}

TEST(Patience, WearsThinAfterAHang) {
  const Case forward{.op = "a"};
  const Case adjoint{.op = "a", .seeds = TensorMap{}};
  Patience patience(60s, true);
  patience.answered(forward, 1ms);
  EXPECT_EQ(patience.limit_for(forward), 60s);
  patience.hung(adjoint);
  EXPECT_EQ(patience.limit_for(forward), 2s);
  EXPECT_EQ(patience.limit_for(adjoint), 5s);
  patience.answered(forward, 900ms);
  EXPECT_EQ(patience.limit_for(forward), 9s);
  patience.answered(forward, 8s);
  EXPECT_EQ(patience.limit_for(forward), 60s);
}

TEST(Patience, EndsOnlyForWhatNeverAnswers) {
  const Case sometimes{.op = "a"};
  const Case never{.op = "b"};
  Patience thin(60s, true);
  Patience fixed(60s, false);
  thin.answered(sometimes, 1ms);
  for (int i = 0; i < 20; ++i) {
    EXPECT_NO_THROW(thin.limit_for(never));
    thin.hung(sometimes);
    thin.hung(never);
    fixed.hung(never);
  }
  EXPECT_THAT(message_of<Crash>([&] { thin.limit_for(never); }), HasSubstr("not run"));
  EXPECT_EQ(thin.limit_for(sometimes), 2s);
  EXPECT_EQ(fixed.limit_for(never), 60s);
}

TEST_F(Worker, GarbageIsACrash) {
  EXPECT_THAT(failure("garbage"), HasSubstr("not a reply"));
  for (
      const std::string tensor :
      {"{", R"({"dtype": "u8", "shape": [9], "data": [0, 9]})",
       R"({"dtype": "u8", "shape": [9], "data": [0, 8]})",
       R"({"dtype": "u8", "shape": [9], "fill": [0, 1], "patch_indices": [0, 8], "patch_data": [0, 1]})"}) {
    EXPECT_THAT(failure("reply", {{"header", R"({"result": {"outputs": {"x": )" + tensor + "}}}"}}),
                HasSubstr("malformed reply"));
  }
  EXPECT_NO_THROW(pid());
}

TEST_F(Worker, EndsWithItsPool) {
  const std::string before = pid();
  worker_.reset();
  EXPECT_TRUE(ends(before));
}

TEST_F(Worker, LeavesNoOrphansWhenItsParentIsKilled) {
  const char* script =
      R"("$0" parent "$1" & until [ -e "$1" ] || ! kill -0 $!; do sleep 0.01; done; kill -KILL $!)";
  ASSERT_EQ(testing::run_program({"sh", "-c", script, program(), pids_}).status, 0);
  EXPECT_TRUE(both_end(pids_));
}

TEST(WorkerStart, FailureStopsTheRun) {
  EXPECT_THAT(message_of<CannotRun>([] { open_worker({{program() + "-missing"}}); }),
              HasSubstr("No such file"));
  EXPECT_THAT(message_of<CannotRun>([] { open_worker({{program(), "exit"}}); }),
              AllOf(HasSubstr("failed to start"), HasSubstr("status 7"), HasSubstr("a banner")));
  EXPECT_EQ(message_of([] { open_worker({{program(), "refuse"}}); }), "no such file");
  EXPECT_THAT(testing::run_program({program()}).err, HasSubstr("a helper of adjudge"));
}

}  // namespace
}  // namespace adjudge::oracles
