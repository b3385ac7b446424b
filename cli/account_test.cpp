// What was asked for is judged, or the run says that it was not.
#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Account = UsersFolder;

/// The sum is 1, and its bound far more. The gradient is exact.
constexpr const char* kCancelling = "[[1e30, 1.5, -1e30, -0.5]]";

TEST_F(Account, AVacuousOutputBesideAPassIsNotJudgedInEveryFormat) {
  const Finished run = check({"--case", sum_case(kCancelling, kSeedOfOne)});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, AllOf(HasSubstr("Judged 1 result of 1 op"),
                             HasSubstr("NOT JUDGED out in tile.sum/f32/case/case forward"),
                             HasSubstr("NOT JUDGED: 1 passed, 0 failed, 1 not judged")));
  EXPECT_EQ(report().at("outcome").text(), "not-judged");
  EXPECT_EQ(report().at("account").at("not_judged")[0].at("what").text(), "out");
  for (const char* file : {"out/summary.md", "out/junit.xml", "out/results.csv", "out/report.html"})
    EXPECT_THAT(text_of(file), HasSubstr("any result would pass")) << file;
  EXPECT_THAT(text_of("out/junit.xml"), HasSubstr(R"(<error type="not-judged")"));
  EXPECT_EQ(adjudge({"report", "out", "--out", "again"}).status, 3);
  EXPECT_EQ(text_of("again/report.json"), text_of("out/report.json"));
}

TEST_F(Account, StructuralZerosDoNotHideAVacuousGradient) {
  // Far beyond what f32 can factor, while the gradient's upper triangle is exactly zero.
  scratch_.write("c.json", R"({"op": "tile.cholesky",
    "inputs": {"a": {"dtype": "f32", "data": [[[1.1, 1.1], [1.1, 1.1000002]]]}},
    "seeds": {"l": {"dtype": "f32", "data": [[[0.3, 0], [0.7, 0.9]]]}}})");
  const Finished run = check({"--case", "c.json"});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, HasSubstr("NOT JUDGED d a in"));
}

TEST_F(Account, AGradientThatDoesNotExistIsListedAndIsNoGap) {
  scratch_.write("c.json", R"({"op": "tile.matmul", "seeds": {}, "inputs": {
    "a": {"dtype": "f32", "data": [[2]]}, "b": {"dtype": "f32", "data": [[3]]},
    "c": {"dtype": "f32", "data": [["nan"]]}, "beta": {"dtype": "f32", "data": [0]}}})");
  const Finished run = check({"--case", "c.json"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("DECLINED d beta"));
}

TEST_F(Account, AGradientThatWindowsLeaveOutIsNotJudged) {
  scratch_.write("c.json",
                 R"({"op": "tile.matmul", "launch": {"windows": [[0, 1]]}, "wants": ["a", "alpha"],
    "inputs": {"a": {"dtype": "f32", "data": [[[2]], [[3]]]}, "b": {"dtype": "f32", "data": [[[2]], [[3]]]},
               "alpha": {"dtype": "f32", "data": [2]}},
    "seeds": {"out": {"dtype": "f32", "data": [[[1]], [[1]]]}}})");
  EXPECT_THAT(check({"--case", "c.json"}).out, HasSubstr("NOT JUDGED d alpha"));
  replace_in("c.json", R"("a", "alpha")", R"("a")");
  EXPECT_EQ(check({"--case", "c.json"}).status, 0);
}

TEST_F(Account, AGapIsAcceptedByAWaiverOrBaselineThatNamesIt) {
  const std::string file = sum_case(kCancelling, kSeedOfOne);
  const Finished waived =
      check({"--case", file, "--waivers", waiver("tile.sum", R"("saying": "not judged")")});
  EXPECT_EQ(waived.status, 0);
  EXPECT_THAT(waived.out, AllOf(HasSubstr("EXCUSED out in"), HasSubstr("we know")));
  EXPECT_EQ(
      check({"--case", file, "--waivers", waiver("tile.sum", R"("saying": "data race")")}).status,
      3);
  // It does not stretch to a failure.
  EXPECT_EQ(check({"--case", file, "--impl", python_sum("out", "2 * grad"), "--waivers",
                   waiver("tile.sum", R"("saying": "not judged")")})
                .status,
            1);

  ASSERT_EQ(check({"--case", file, "--baseline", "base.json", "--update-baseline"}).status, 0);
  EXPECT_EQ(check({"--case", file, "--baseline", "base.json"}).status, 0);
  replace_in("base.json", R"("gaps":["out"])", R"("gaps":["other"])");
  EXPECT_EQ(check({"--case", file, "--baseline", "base.json"}).status, 3);
}

TEST_F(Account, ASweepOfVacuousResultsMeasuresNothing) {
  const Finished run = adjudge({"accuracy", "--case", sum_case(kCancelling)});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, HasSubstr("NOT MEASURED"));
}

TEST_F(Account, AnEmptyCaseJudgesNothing) {
  scratch_.write(
      "empty.json",
      R"({"op": "tile.sum", "inputs": {"a": {"dtype": "f32", "shape": [0, 3], "data": []}}})");
  const Finished run = check({"--case", "empty.json", "--case", sum_case()});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, HasSubstr("no elements"));
}

TEST_F(Account, ZeroSeedsAreJoinedByDrawnOnes) {
  for (const char* seeds :
       {R"("seeds": {})", R"("seeds": {"out": {"dtype": "f32", "data": [0]}})"}) {
    const std::string file = sum_case("[[1, 2, 3]]", seeds);
    EXPECT_EQ(check({"--case", file, "--impl", python_sum()}).status, 0);
    EXPECT_EQ(check({"--case", file, "--impl", python_sum("out", "7 * grad")}).status, 1) << seeds;
  }
}

TEST_F(Account, WhatACaseExpectsIsHeldAgainstTheReference) {
  const auto expecting = [&](const std::string& results) {
    return check({"--case", sum_case("[[0.1, 0.2, 0.4]]",
                                     std::string(kSeedOfOne) + R"(, "expect": )" + results)});
  };
  EXPECT_EQ(expecting(R"({"outputs": {"out": {"dtype": "f16", "data": [0.7]}},
                          "grads": {"a": {"dtype": "f64", "data": [[1, 1, 1]]}}})")
                .status,
            0);
  for (const auto& [results, cause] :
       {std::pair{R"({"outputs": {"out": {"dtype": "f32", "data": [0.7001]}}})", "at out[0]"},
        {R"({"grads": {"a": {"dtype": "f32", "data": [[1, 0, 1]]}}})", "at d a[0,1]"},
        {R"({"outputs": {"sum": {"dtype": "f32", "data": [0.7]}}})", "names 'sum'"}}) {
    const Finished run = expecting(results);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST_F(Account, ADeclinedGradientIsListedAndIsNoPass) {
  const std::string file = sum_case("[[1, 2, 3]]", kSeedOfOne);
  ASSERT_EQ(check({"--case", file, "--impl", python_sum(), "--baseline", "base.json",
                   "--update-baseline"})
                .status,
            0);
  const std::string declining = python_sum("out", "NotImplemented");
  const Finished run = check({"--case", file, "--impl", declining});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, AllOf(HasSubstr("DECLINED tile.sum/f32/case/case adjoint"),
                             HasSubstr("PASSED: 1 passed")));
  EXPECT_EQ(check({"--case", file, "--impl", declining, "--baseline", "base.json"}).status, 1);
}

TEST_F(Account, OneDeclinedGradientOfTwoIsListedAndWeakerThanABaselineWithBoth) {
  scratch_.write("t.py", read_file(source_root() / "examples/python/texture_numpy.py"));
  const std::vector<std::string> command{"*/1d.f32x1.linear.border/boundary", "--impl",
                                         "python:t.py", "--baseline", "base.json"};
  std::vector<std::string> updating = command;
  updating.emplace_back("--update-baseline");
  ASSERT_EQ(check(updating).status, 0);
  replace_in("t.py", R"("texels": d_texels})", R"("texels": NotImplemented})");
  EXPECT_THAT(check(command).out, HasSubstr("judged d texels, which is now declined"));
  ASSERT_EQ(check(updating).status, 0);
  const Finished run = check(command);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("DECLINED d texels in"));
}

TEST_F(Account, AnotherTieBreakFailsOurOwnKernelsAlone) {
  scratch_.write("tie.json",
                 R"({"op": "tile.max", "inputs": {"a": {"dtype": "f32", "data": [[5, 1, 5]]}}, )" +
                     std::string(kSeedOfOne) + "}");
  const Finished theirs =
      check({"--case", "tie.json", "--impl",
             "python:" + scratch_
                             .write("last.py",
                                    "OPS = ['tile.max']\ndef run(op, params, inputs, seeds):\n    "
                                    "return {'out': [5]}, {'a': [[0, 0, 1]]}\n")
                             .string()});
  EXPECT_EQ(theirs.status, 0);
  EXPECT_THAT(theirs.out, HasSubstr("another tie-break"));

  const std::string kernels =
      changed_kernels(scratch_, {{"tile/reduce.cuh", "b.index < a.index", "b.index > a.index"}});
  const Finished ours = check({"--case", "tie.json", "--kernels", kernels});
  EXPECT_EQ(ours.status, 1);
  EXPECT_THAT(ours.out, AllOf(HasSubstr("another tie-break"), HasSubstr("adjudge check --case")));
  // A stored baseline has accepted it.
  scratch_.write("old.json",
                 R"({"schema":1,"implementation":"cuda","device":"emulator","seed":1,"tier":"quick",
                                 "baseline":{"tile.max/f32":[["case/tie","adjoint","convention",1,3,{}]]}})");
  EXPECT_EQ(check({"--case", "tie.json", "--kernels", kernels, "--baseline", "old.json"}).status,
            0);
}

TEST_F(Account, APatternThatMatchesNothingIsAnErrorBesideOneThatDoes) {
  const std::vector<std::vector<std::string>> commands{
      {"check", "--case", sum_case(), "tile.sum", "tile.max"},
      {"check", "tile.sum/f32/boundary", "tile.sum/f32/laws/views", "--impl", python_sum()},
      {"accuracy", "tile.sum/f32/random", "tile.sum/f32/boundary"}};
  for (const std::vector<std::string>& command : commands) {
    const Finished run = adjudge(command);
    EXPECT_EQ(run.status, 3) << command[0];
    EXPECT_THAT(run.err, HasSubstr("does not match"));
  }
}

TEST_F(Account, AnEmptyValueIsAnErrorInEveryCommand) {
  const std::vector<std::vector<std::string>> commands{{"check", "--kernels", ""},
                                                       {"check", "--kernel", ""},
                                                       {"check", "--case", ""},
                                                       {"check", "--waivers", ""},
                                                       {"check", ""},
                                                       {"check", "--kernels=", "tile.sum"},
                                                       {"accuracy", "--python", ""},
                                                       {"mutate", "--kernels", ""},
                                                       {"bench", "--baseline", ""},
                                                       {"calibrate", "--replay", ""},
                                                       {"compile", "k.py", "-o", ""},
                                                       {"list", ""}};
  for (const std::vector<std::string>& command : commands) {
    const Finished run = adjudge(command);
    EXPECT_EQ(run.status, 2) << command[0] << " " << command[1];
    EXPECT_THAT(run.err, HasSubstr("empty")) << command[0] << " " << command[1];
  }
}

TEST_F(Account, AGpuDoesNotTurnTheCheckersOff) {
  const Variable driver("ADJUDGE_CUDA_DRIVER", installation_root() / "tests/libstand_in_driver.so");
  const std::string kernels = changed_kernels(scratch_, {storing_sums_by(kRacingStore)});
  const std::vector<std::string> command{"check", "--case", sum_case(), "--kernels", kernels};
  const Finished run = adjudge(command);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("data race"));
  EXPECT_EQ(report().at("device").text(), "gpu");
  const Finished unchecked =
      adjudge({"check", "--case", "case.json", "--kernels", kernels, "--checks", "none"});
  EXPECT_EQ(unchecked.status, 0);
  EXPECT_THAT(unchecked.out, Not(HasSubstr("with the checkers")));
}

}  // namespace
}  // namespace adjudge::testing
