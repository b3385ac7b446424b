#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "core/io/files.hpp"
#include "testing/gate.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

const std::string kMutatedRamp = "texture.sample/1d.f32x1.linear.border/";
/// Zero seeds hide nearly every fault of the adjoint, and no sample is on a repeating axis.
const std::string kWeakGate = kMutatedRamp + "laws/zero-seed";

class Mutate : public ::testing::Test {
 protected:
  Finished mutate(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"mutate", "--out", out_.path()});
    return run_adjudge(arguments);
  }
  fs::path path() const { return out_.path() / "mutation.json"; }
  JsonNode report() const { return JsonNode::load(path()); }
  int64_t figure(const char* name) const { return report().at(name).integer(); }
  std::set<std::string> values(const char* list, const char* key) const {
    std::set<std::string> found;
    for (const JsonNode& item : report().at(list).items()) found.insert(item.at(key).text());
    return found;
  }

  /// A copy of the kernels with one more reason.
  fs::path with_reason(const std::string& reason) {
    const fs::path kernels = changed_kernels(copy_, {});
    write_file_atomically(kernels / "mine" / "equivalents.json",
                          R"({"reasons": [)" + reason + "]}");
    return kernels;
  }

  Scratch out_;
  Scratch copy_;
};

TEST_F(Mutate, KillsWithTheJudgeAndTheCheckers) {
  const Finished finished = mutate({kMutatedRamp, "--sample", "200", "--require", "50"});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_EQ(figure("total"), 200);
  EXPECT_EQ(figure("killed") + figure("survived") + figure("equivalent"), 200);
  EXPECT_EQ(report().at("families").at("texture").at("killed").integer(), figure("killed"));
  EXPECT_THAT(values("kills", "how"), IsSupersetOf({"judge", "checker"}));
  EXPECT_THAT(values("equivalents", "reason"), Not(Contains("")));
  EXPECT_THAT(report().at("unloadable").items(), IsEmpty());
}

TEST_F(Mutate, AWeakGateLeavesSurvivorsAndLinesThatNeverRan) {
  const Finished finished = mutate({kWeakGate, "--sample", "100"});
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_LT(report().at("kill_rate").number(), 0.6);
  EXPECT_THAT(values("survivors", "how"), IsSupersetOf({"unreached", "same-bits"}));
  EXPECT_THAT(values("lines_not_run", "source"), Contains("const int remainder = index % period;"));
  EXPECT_THAT(finished.out, HasSubstr("SURVIVED texture/address.cuh:"));
  EXPECT_THAT(finished.out, HasSubstr("NOT RUN texture/address.cuh:"));
}

TEST_F(Mutate, TheSeedChoosesTheSampleAndTheJobsChangeNothing) {
  const auto run = [&](const char* seed, const char* jobs) {
    mutate({kMutatedRamp, "--sample", "40", "--seed", seed, "--jobs", jobs});
    return read_file(path());
  };
  const std::string first = run("1", "1");
  const std::set<std::string> drawn = values("kills", "after");
  EXPECT_EQ(run("1", "3"), first);
  run("2", "1");
  EXPECT_NE(values("kills", "after"), drawn);
}

TEST_F(Mutate, FamiliesShareTheSample) {
  mutate({kWeakGate, "spectral.validate", "--sample", "20"});
  EXPECT_EQ(report().at("families").at("texture").at("total").integer(), 10);
  EXPECT_EQ(report().at("families").at("spectral").at("total").integer(), 10);
}

TEST_F(Mutate, AStatedReasonExcusesSurvivors) {
  const fs::path kernels = with_reason(R"({"file": "texture/*", "sources": ["*index % period;"],
      "mutations": ["rem.s32 *"], "reason": "Taken on trust."})");
  mutate({kWeakGate, "--sample", "9999", "--kernels", kernels});
  EXPECT_EQ(figure("total"), figure("population"));
  EXPECT_THAT(values("equivalents", "reason"), Contains("Taken on trust."));
}

TEST_F(Mutate, AMutantWithinBoundsIsStillASurvivor) {
  const fs::path kernels = with_reason(R"({"file": "texture/*", "sources": ["*index % period;"],
      "mutations": ["rem.s32 *"], "other_bits": true, "reason": "As good."})");
  mutate({kWeakGate, "--labelled", "--sample", "60", "--kernels", kernels});
  EXPECT_GT(figure("within_bounds"), 0);
  EXPECT_GE(figure("survived"), figure("within_bounds"));
  EXPECT_THAT(values("equivalents", "reason"), Not(Contains("As good.")));
}

TEST_F(Mutate, AReasonThatAKillRefutesExcusesNothing) {
  const fs::path kernels = with_reason(
      R"({"file": "*", "sources": ["*"], "mutations": ["*"], "reason": "All is well."})");
  const Finished finished =
      mutate({kWeakGate, "--sample", "50", "--kernels", kernels, "--require", "0"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr("against the reason: All is well."));
  EXPECT_THAT(values("equivalents", "reason"), Not(Contains("All is well.")));
}

TEST_F(Mutate, LabelledDrawsWhatEachReasonCoversByItsNeighbours) {
  const fs::path kernels = with_reason(R"({"file": "*", "entry": ["none", "*::forward<*"],
      "sources": ["*"], "mutations": ["sub.f32 *"], "reads": ["cvt.rmi.*"], "feeds": ["cvt.sat.*"],
      "reason": "No fraction matters."})");
  const Finished finished =
      mutate({kMutatedRamp, "--labelled", "--sample", "30", "--kernels", kernels});
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("against the reason: No fraction matters."));
  EXPECT_THAT(values("kills", "source"), ::testing::ElementsAre(HasSubstr("fraction =")));
  EXPECT_GT(figure("equivalent"), 10);
}

TEST_F(Mutate, RefusesKernelsThatAlreadyFail) {
  const fs::path kernels = changed_kernels(copy_, {{"texture/address.cuh", "-0.5F", "-0.25F"}});
  ASSERT_EQ(mutate({kMutatedRamp, "--sample", "1", "--require", "0"}).status, 0);
  const Finished finished = mutate({kMutatedRamp, "--kernels", kernels});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("fail before any is mutated"));
  EXPECT_FALSE(fs::exists(path()));
}

TEST_F(Mutate, RefusesBadInput) {
  EXPECT_EQ(mutate({"--sample", "0"}).status, 2);
  EXPECT_EQ(mutate({"--require", "101"}).status, 2);
  EXPECT_EQ(mutate({"--kernels", "no-such-folder"}).status, 2);
  EXPECT_EQ(mutate({"no-such-op"}).status, 3);
  const Finished finished = mutate({"--kernels", with_reason(R"({"file": "*"})")});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("equivalents.json"));
}

}  // namespace
}  // namespace adjudge::testing
