// An excuse covers what it was written for, and no more.
#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

class Excuses : public UsersFolder {
 protected:
  Finished judge(const std::string& out, const std::string& grad, const Words& more = {}) const {
    return check(joined(
        more, {"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--impl", python_sum(out, grad)}));
  }
};

TEST_F(Excuses, ARunCannotOverwriteItsOwnBaseline) {
  ASSERT_THAT(judge("out", "grad"), Exits(0));
  const std::string before = text_of("out/report.json");
  EXPECT_THAT(judge("-out", "grad", {"--baseline", "./out/report.json"}),
              Exits(2, Complains("which this command reads")));
  EXPECT_EQ(text_of("out/report.json"), before);
  EXPECT_THAT(
      judge("out", "grad", {"--baseline", "new/report.json", "--update-baseline", "--out", "new"}),
      Exits(2));
}

TEST_F(Excuses, AKnownFailureMayNotGetMuchWorse) {
  ASSERT_THAT(judge("out * 1.001", "grad",
                    {"--baseline", "base.json", "--update-baseline", "--out", "first"}),
              Exits(0));
  for (const char* baseline : {"base.json", "first/report.json"}) {
    EXPECT_THAT(judge("out * 1.002", "grad", {"--baseline", baseline}), Exits(0));
    for (const char* worse : {"out * 1.1", "out * np.nan"}) {
      EXPECT_THAT(judge(worse, "grad", {"--baseline", baseline}),
                  Exits(1, Prints("forward fails in the baseline too, but out is off by")))
          << worse;
    }
  }
}

TEST_F(Excuses, AKnownFindingDoesNotCoverAnotherKind) {
  const auto with = [&](const std::string& fault) {
    std::filesystem::remove_all(path("kernels"));
    return Words{"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--kernels",
                 changed_kernels(scratch_, {storing_sums_by(fault)})};
  };
  ASSERT_THAT(update_baseline(with(kRacingStore)), Exits(0));
  EXPECT_THAT(against_baseline(with("\n\n" + std::string(kRacingStore))), Exits(0));
  const Finished run = against_baseline(
      with("if (threadIdx.x == 0) Global<T>::of(to, index + 1000).set(0, 0, result);"));
  EXPECT_THAT(run, Exits(1, Prints("is a new kind of finding")));
}

TEST_F(Excuses, ReportJudgesAfreshByWhatItIsGiven) {
  ASSERT_THAT(judge("out", "grad", {"--baseline", "strict.json", "--update-baseline"}), Exits(0));
  scratch_.write("none.json", "[]");
  ASSERT_THAT(judge("1 // 0 if not seeds else out", "grad",
                    {"--waivers", waiver("tile.sum"), "--out", "waived"}),
              Exits(0));
  EXPECT_THAT(adjudge({"report", "waived"}), Exits(0));
  EXPECT_THAT(adjudge({"report", "waived", "--baseline", "strict.json"}), Exits(1));
  EXPECT_THAT(adjudge({"report", "waived", "--waivers", "none.json"}), Exits(1));
  EXPECT_EQ(report().at("results")[0].at("verdict").text(), "crash");

  ASSERT_THAT(
      judge("-out", "grad", {"--baseline", "lax.json", "--update-baseline", "--out", "known"}),
      Exits(0));
  EXPECT_THAT(adjudge({"report", "known", "--baseline", "lax.json"}), Exits(0));
  EXPECT_THAT(adjudge({"report", "known", "--baseline", "strict.json"}), Exits(1));
}

TEST_F(Excuses, OnlyARunOfAllItsResultsMakesAWaiverStale) {
  const std::string named = "tile.sum/f32/boundary";
  EXPECT_THAT(check({named, "--waivers", waiver("tile.sum")}), Exits(0));
  EXPECT_THAT(check({"--case", sum_case(), "--waivers", waiver("*/case")}), Exits(0));
  EXPECT_THAT(check({named, "--waivers", waiver(named)}), Exits(1));
  EXPECT_THAT(check({named, "--waivers", waiver("*.sum/f32/boundary/ties")}), Exits(1));
}

TEST_F(Excuses, ShardsMergeOnlyIfTheyJudgedTheSameContent) {
  const auto shard = [&](const std::string& number, const Words& more) {
    ASSERT_THAT(
        check(joined({"--shard", number + "/2", "--out", number, "--case", "case.json"}, more)),
        Exits(0));
  };
  const auto merged = [&] { return adjudge({"report", "1", "2"}); };
  sum_case("[[1, 2, 3]]", kSeedOfOne);
  const std::string copy = changed_kernels(scratch_, {});
  shard("1", {});
  shard("2", {"--kernels", copy});
  EXPECT_THAT(merged(), Exits(0));

  scratch_.write("kernels/tile/reduce.cuh", text_of("kernels/tile/reduce.cuh") + "// changed\n");
  shard("2", {"--kernels", copy});
  EXPECT_THAT(merged(), Complains("judged different code"));
  EXPECT_FALSE(exists("out/report.json"));

  sum_case("[[1, 2, 4]]", kSeedOfOne);
  shard("2", {});
  EXPECT_THAT(merged(), Exits(2));
}

TEST_F(Excuses, ARunThatCannotStartLeavesNoOldReport) {
  const std::vector<Words> mistakes{{"--case", "missing.json"}, {"no.such.op"},
                                    {"--kernels", "missing"},   {"--tier", "fast"},
                                    {"--kernels", ""},          {"--no-such-flag"}};
  for (const Words& mistake : mistakes) {
    ASSERT_THAT(check({"--case", sum_case(), "--out", "shard"}), Exits(0));
    EXPECT_GE(check(joined(mistake, {"--out", "shard"})).status, 2);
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
  EXPECT_THAT(against("1"), Exits(0, Prints("not compared")));
  EXPECT_THAT(against("2"), Prints("has a worst error"));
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
  EXPECT_THAT(check({"--case", sum_case("[[1, 2, 3]]", kSeedOfOne), "--impl", python_sum("-out"),
                     "--baseline", old("python", "cpu", "tile.sum/f32", rows)}),
              Exits(0));
  // A vacuous result.
  EXPECT_THAT(
      check(
          {"--case", sum_case("[[1e30, 1.5, -1e30]]", kSeedOfOne), "--baseline",
           old("cuda", "emulator", "tile.sum/f32",
               R"(["case/case","forward","unconstrained",1,1,null],["case/case","adjoint","pass",1,3,{}])")}),
      Exits(0));
  // A kernel that was judged as our compiler made it.
  scratch_.write("k.py",
                 "import warp as wp\n@wp.kernel\ndef k(x: wp.array(dtype=float), y: "
                 "wp.array(dtype=float)):\n    y[wp.tid()] = wp.exp(x[wp.tid()])\n");
  const std::string typical =
      R"(["random/typical","forward","pass",8,50,{}],["random/typical","adjoint","pass",8,100,{}])";
  const Finished run =
      check({"--kernel", "k.py", "--baseline", old("cuda", "emulator", "program.run/k", typical)});
  EXPECT_THAT(run, Exits(0));
  EXPECT_EQ(report().at("implementation").text(), "warp-cuda");
}

TEST_F(Excuses, AKernelThatLeavesItsFileHasVanished) {
  const auto kernel = [](const std::string& name) {
    return "import warp as wp\n@wp.kernel\ndef " + name +
           "(x: wp.array(dtype=float), y: wp.array(dtype=float)):\n    y[wp.tid()] = x[wp.tid()]\n";
  };
  const auto gate = [&](const std::string& file, const Words& more = {}) {
    return against_baseline(joined(more, {"--kernel", file, "--impl", "cuda"}));
  };
  scratch_.write("a.py", kernel("first") + kernel("second"));
  scratch_.write("b.py", kernel("other"));
  for (const char* file : {"a.py", "b.py"})
    ASSERT_THAT(gate(file, {"--update-baseline"}), Exits(0));
  EXPECT_THAT(gate("a.py"), Exits(0));
  scratch_.write("a.py", kernel("first"));
  EXPECT_THAT(gate("a.py"), Prints("VANISHED program.run/second"));
  EXPECT_THAT(gate("a.py", {"first"}), Exits(0));
  ASSERT_THAT(gate("a.py", {"--update-baseline"}), Exits(0));
  EXPECT_THAT(gate("a.py"), Exits(0));
  EXPECT_THAT(text_of("base.json"), HasSubstr("program.run/other"));
}

}  // namespace
}  // namespace adjudge::testing
