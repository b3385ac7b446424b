#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "testing/gate.hpp"
#include "testing/user.hpp"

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

class Mutate : public UsersFolder {
 protected:
  Finished mutate(const Words& arguments) const { return adjudge(joined({"mutate"}, arguments)); }
  JsonNode report() const { return json_of("out/mutation.json"); }
  int64_t figure(const char* name) const { return report().at(name).integer(); }
  std::set<std::string> values(const char* list, const char* key) const {
    std::set<std::string> found;
    for (const JsonNode& item : report().at(list).items()) found.insert(item.at(key).text());
    return found;
  }

  /// A copy of the kernels with one more reason.
  fs::path with_reason(const std::string& reason) {
    const fs::path kernels = changed_kernels(scratch_, {});
    scratch_.write("kernels/mine/equivalents.json", R"({"reasons": [)" + reason + "]}");
    return kernels;
  }
};

TEST_F(Mutate, KillsWithTheJudgeAndTheCheckers) {
  EXPECT_THAT(mutate({kMutatedRamp, "--sample", "200", "--require", "50"}), Exits(0));
  EXPECT_EQ(figure("total"), 200);
  EXPECT_EQ(figure("killed") + figure("survived") + figure("equivalent"), 200);
  EXPECT_EQ(report().at("families").at("texture").at("killed").integer(), figure("killed"));
  EXPECT_THAT(values("kills", "how"), IsSupersetOf({"judge", "checker"}));
  EXPECT_THAT(values("equivalents", "reason"), Not(Contains("")));
  EXPECT_THAT(report().at("unloadable").items(), IsEmpty());
}

TEST_F(Mutate, AWeakGateLeavesSurvivorsAndLinesThatNeverRan) {
  const Finished finished = mutate({kWeakGate, "--sample", "100"});
  EXPECT_THAT(finished, Exits(1));
  EXPECT_LT(report().at("kill_rate").number(), 0.6);
  EXPECT_THAT(values("survivors", "how"), IsSupersetOf({"unreached", "same-bits"}));
  EXPECT_THAT(values("lines_not_run", "source"), Contains("const int remainder = index % period;"));
  EXPECT_THAT(finished, Prints("SURVIVED texture/address.cuh:", "NOT RUN texture/address.cuh:"));
}

TEST_F(Mutate, TheSeedChoosesTheSampleAndTheJobsChangeNothing) {
  const auto run = [&](const char* seed, const char* jobs) {
    mutate({kMutatedRamp, "--sample", "40", "--seed", seed, "--jobs", jobs});
    return text_of("out/mutation.json");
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
  EXPECT_THAT(mutate({kWeakGate, "--sample", "50", "--kernels", kernels, "--require", "0"}),
              Exits(1, Prints("against the reason: All is well.")));
  EXPECT_THAT(values("equivalents", "reason"), Not(Contains("All is well.")));
}

TEST_F(Mutate, LabelledDrawsWhatEachReasonCoversByItsNeighbours) {
  const fs::path kernels = with_reason(R"({"file": "*", "entry": ["none", "*::forward<*"],
      "sources": ["*"], "mutations": ["sub.f32 *"], "reads": ["cvt.rmi.*"], "feeds": ["cvt.sat.*"],
      "reason": "No fraction matters."})");
  EXPECT_THAT(mutate({kMutatedRamp, "--labelled", "--sample", "30", "--kernels", kernels}),
              Exits(1, Prints("against the reason: No fraction matters.")));
  EXPECT_THAT(values("kills", "source"), ::testing::ElementsAre(HasSubstr("fraction =")));
  EXPECT_GT(figure("equivalent"), 10);
}

TEST_F(Mutate, RefusesKernelsThatAlreadyFail) {
  const fs::path kernels = changed_kernels(scratch_, {{"texture/address.cuh", "-0.5F", "-0.25F"}});
  ASSERT_THAT(mutate({kMutatedRamp, "--sample", "1", "--require", "0"}), Exits(0));
  EXPECT_THAT(mutate({kMutatedRamp, "--kernels", kernels}),
              Exits(3, Complains("fail before any is mutated")));
  EXPECT_FALSE(exists("out/mutation.json"));
}

TEST_F(Mutate, RefusesBadInput) {
  EXPECT_THAT(mutate({"--sample", "0"}), Exits(2));
  EXPECT_THAT(mutate({"--require", "101"}), Exits(2));
  EXPECT_THAT(mutate({"--kernels", "no-such-folder"}), Exits(2));
  EXPECT_THAT(mutate({"no-such-op"}), Exits(3));
  EXPECT_THAT(mutate({"--kernels", with_reason(R"({"file": "*"})")}),
              Exits(2, Complains("equivalents.json")));
}

}  // namespace
}  // namespace adjudge::testing
