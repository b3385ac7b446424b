// An excuse covers what it was written for, and no more.
#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

class Excuses : public UsersFolder {
 protected:
  Finished judge(const std::string& out, const std::string& grad,
                 std::vector<std::string> more = {}) const {
    more.insert(more.end(),
                {"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--impl", python_sum(out, grad)});
    return check(more);
  }
};

TEST_F(Excuses, ARunCannotOverwriteItsOwnBaseline) {
  ASSERT_EQ(judge("out", "grad").status, 0);
  const std::string before = text_of("out/report.json");
  const Finished run = judge("-out", "grad", {"--baseline", "./out/report.json"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("which this command reads"));
  EXPECT_EQ(text_of("out/report.json"), before);
  EXPECT_EQ(
      judge("out", "grad", {"--baseline", "new/report.json", "--update-baseline", "--out", "new"})
          .status,
      2);
}

TEST_F(Excuses, AKnownFailureMayNotGetMuchWorse) {
  ASSERT_EQ(judge("out * 1.001", "grad",
                  {"--baseline", "base.json", "--update-baseline", "--out", "first"})
                .status,
            0);
  for (const char* baseline : {"base.json", "first/report.json"}) {
    EXPECT_EQ(judge("out * 1.002", "grad", {"--baseline", baseline}).status, 0);
    for (const char* worse : {"out * 1.1", "out * np.nan"}) {
      const Finished run = judge(worse, "grad", {"--baseline", baseline});
      EXPECT_EQ(run.status, 1) << worse;
      EXPECT_THAT(run.out, HasSubstr("forward fails in the baseline too, but out is off by"));
    }
  }
}

TEST_F(Excuses, AKnownFindingDoesNotCoverAnotherKind) {
  const auto with = [&](const std::string& fault, std::vector<std::string> more) {
    const Scratch copy;
    more.insert(more.end(),
                {"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--baseline", "base.json",
                 "--kernels", changed_kernels(copy, {storing_sums_by(fault)})});
    return check(more);
  };
  ASSERT_EQ(with(kRacingStore, {"--update-baseline"}).status, 0);
  EXPECT_EQ(with("\n\n" + std::string(kRacingStore), {}).status, 0);
  const Finished run =
      with("if (threadIdx.x == 0) Global<T>::of(to, index + 1000).set(0, 0, result);", {});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("is a new kind of finding"));
}

TEST_F(Excuses, ReportJudgesAfreshByWhatItIsGiven) {
  ASSERT_EQ(judge("out", "grad", {"--baseline", "strict.json", "--update-baseline"}).status, 0);
  scratch_.write("none.json", "[]");
  ASSERT_EQ(judge("1 // 0 if not seeds else out", "grad",
                  {"--waivers", waiver("tile.sum"), "--out", "waived"})
                .status,
            0);
  EXPECT_EQ(adjudge({"report", "waived"}).status, 0);
  EXPECT_EQ(adjudge({"report", "waived", "--baseline", "strict.json"}).status, 1);
  EXPECT_EQ(adjudge({"report", "waived", "--waivers", "none.json"}).status, 1);
  EXPECT_EQ(report().at("results")[0].at("verdict").text(), "crash");

  ASSERT_EQ(judge("-out", "grad", {"--baseline", "lax.json", "--update-baseline", "--out", "known"})
                .status,
            0);
  EXPECT_EQ(adjudge({"report", "known", "--baseline", "lax.json"}).status, 0);
  EXPECT_EQ(adjudge({"report", "known", "--baseline", "strict.json"}).status, 1);
}

TEST_F(Excuses, OnlyARunOfAllItsResultsMakesAWaiverStale) {
  const std::string named = "tile.sum/f32/boundary";
  EXPECT_EQ(check({named, "--waivers", waiver("tile.sum")}).status, 0);
  EXPECT_EQ(check({"--case", sum_case(), "--waivers", waiver("*/case")}).status, 0);
  EXPECT_EQ(check({named, "--waivers", waiver(named)}).status, 1);
  EXPECT_EQ(check({named, "--waivers", waiver("*.sum/f32/boundary/ties")}).status, 1);
}

TEST_F(Excuses, ShardsMergeOnlyIfTheyJudgedTheSameContent) {
  const auto shard = [&](const char* number, const std::vector<std::string>& more) {
    std::vector<std::string> arguments{
        "--shard", std::string(number) + "/2", "--out", number, "--case", "case.json"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    ASSERT_EQ(check(arguments).status, 0);
  };
  const auto merged = [&] { return adjudge({"report", "1", "2"}); };
  sum_case("[[1, 2, 3]]", kSeedOfOne);
  const std::string copy = changed_kernels(scratch_, {});
  shard("1", {});
  shard("2", {"--kernels", copy});
  EXPECT_EQ(merged().status, 0);

  scratch_.write("kernels/tile/reduce.cuh", text_of("kernels/tile/reduce.cuh") + "// changed\n");
  shard("2", {"--kernels", copy});
  EXPECT_THAT(merged().err, HasSubstr("judged different code"));
  EXPECT_FALSE(exists("out/report.json"));

  sum_case("[[1, 2, 4]]", kSeedOfOne);
  shard("2", {});
  EXPECT_EQ(merged().status, 2);
}

TEST_F(Excuses, ARunThatCannotStartLeavesNoOldReport) {
  const std::vector<std::vector<std::string>> mistakes{
      {"--case", "missing.json"}, {"no.such.op"},    {"--kernels", "missing"},
      {"--tier", "fast"},         {"--kernels", ""}, {"--no-such-flag"}};
  for (std::vector<std::string> mistake : mistakes) {
    ASSERT_EQ(check({"--case", sum_case(), "--out", "shard"}).status, 0);
    mistake.insert(mistake.end(), {"--out", "shard"});
    EXPECT_GE(check(mistake).status, 2);
    EXPECT_FALSE(exists("shard/report.json")) << mistake[0];
  }
}

TEST_F(Excuses, ATighterBoundDoesNotFailABaselineOfSchemaOne) {
  const auto against = [&](const std::string& schema) {
    scratch_.write("old.json", R"({"schema":)" + schema + R"(,"implementation":"cuda",
        "device":"emulator","seed":1,"tier":"quick","baseline":{"tile.sum/f32":[
        ["case/case","forward","pass",1,1,{"out":[1e-6,1e-6,1e-12]}]]}})");
    return check({"--case", sum_case("[[0.1, 0.7, 1.3]]", kSeedOfOne), "--baseline", "old.json"});
  };
  const Finished old = against("1");
  EXPECT_EQ(old.status, 0) << old.out;
  EXPECT_THAT(old.out, HasSubstr("not compared"));
  EXPECT_THAT(against("2").out, HasSubstr("has a worst error"));
}

TEST_F(Excuses, ABaselineOfSchemaOneStillPassesWhatItPassed) {
  const auto old = [&](const std::string& implementation, const std::string& device,
                       const std::string& variant, const std::string& rows) {
    scratch_.write("old.json", R"({"schema":1,"implementation":")" + implementation +
                                   R"(","device":")" + device +
                                   R"(","seed":1,"tier":"quick","baseline":{")" + variant +
                                   R"(":[)" + rows + "]}}");
    return "old.json";
  };
  // A failure of unknown size.
  const std::string rows =
      R"(["case/case","forward","fail",1,1,null],["case/case","adjoint","pass",1,3,{}])";
  EXPECT_EQ(check({"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--impl", python_sum("-out"),
                   "--baseline", old("python", "cpu", "tile.sum/f32", rows)})
                .status,
            0);
  // A vacuous result.
  EXPECT_EQ(
      check(
          {"--case", sum_case("[[1e30, 1.5, -1e30]]", kSeedOfOne), "--baseline",
           old("cuda", "emulator", "tile.sum/f32",
               R"(["case/case","forward","unconstrained",1,1,null],["case/case","adjoint","pass",1,3,{}])")})
          .status,
      0);
  // A kernel that was judged as our compiler made it.
  scratch_.write("k.py",
                 "import warp as wp\n@wp.kernel\ndef k(x: wp.array(dtype=float), y: "
                 "wp.array(dtype=float)):\n    y[wp.tid()] = wp.exp(x[wp.tid()])\n");
  const std::string typical =
      R"(["random/typical","forward","pass",8,50,{}],["random/typical","adjoint","pass",8,100,{}])";
  const Finished run =
      check({"--kernel", "k.py", "--baseline", old("cuda", "emulator", "program.run/k", typical)});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_EQ(report().at("implementation").text(), "warp-cuda");
}

TEST_F(Excuses, AKernelThatLeavesItsFileHasVanished) {
  const auto kernel = [](const std::string& name) {
    return "import warp as wp\n@wp.kernel\ndef " + name +
           "(x: wp.array(dtype=float), y: wp.array(dtype=float)):\n    y[wp.tid()] = x[wp.tid()]\n";
  };
  const auto gate = [&](const std::string& file, std::vector<std::string> more = {}) {
    more.insert(more.end(), {"--kernel", file, "--impl", "cuda", "--baseline", "base.json"});
    return check(more);
  };
  scratch_.write("a.py", kernel("first") + kernel("second"));
  scratch_.write("b.py", kernel("other"));
  for (const char* file : {"a.py", "b.py"}) ASSERT_EQ(gate(file, {"--update-baseline"}).status, 0);
  EXPECT_EQ(gate("a.py").status, 0);
  scratch_.write("a.py", kernel("first"));
  EXPECT_THAT(gate("a.py").out, HasSubstr("VANISHED program.run/second"));
  EXPECT_EQ(gate("a.py", {"first"}).status, 0);
  ASSERT_EQ(gate("a.py", {"--update-baseline"}).status, 0);
  EXPECT_EQ(gate("a.py").status, 0);
  EXPECT_THAT(text_of("base.json"), HasSubstr("program.run/other"));
}

}  // namespace
}  // namespace adjudge::testing
