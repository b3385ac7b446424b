// What was asked for is judged, or the run says that it was not.
#include <gmock/gmock.h>

#include "testing/gate.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using Account = UsersFolder;

/// The sum is 1, and its bound far more. The gradient is exact.
constexpr const char* kCancelling = "[[1e30, 1.5, -1e30, -0.5]]";

TEST_F(Account, AVacuousOutputBesideAPassIsNotJudgedInEveryFormat) {
  EXPECT_THAT(
      check({"--case", sum_case(kCancelling, kSeedOfOne)}),
      Exits(3, Prints("Judged 1 result of 1 op", "NOT JUDGED out in tile.sum/f32/case/case forward",
                      "NOT JUDGED: 1 passed, 0 failed, 1 not judged")));
  EXPECT_EQ(report().at("outcome").text(), "not-judged");
  EXPECT_EQ(report().at("account").at("not_judged")[0].at("what").text(), "out");
  for (const char* file : {"out/summary.md", "out/junit.xml", "out/results.csv", "out/report.html"})
    EXPECT_THAT(text_of(file), HasSubstr("any result would pass")) << file;
  EXPECT_THAT(text_of("out/junit.xml"), HasSubstr(R"(<error type="not-judged")"));
  EXPECT_THAT(adjudge({"report", "out", "--out", "again"}), Exits(3));
  EXPECT_EQ(text_of("again/report.json"), text_of("out/report.json"));
}

TEST_F(Account, StructuralZerosDoNotHideAVacuousGradient) {
  // Far beyond what f32 can factor, while the gradient's upper triangle is exactly zero.
  scratch_.write("c.json", R"({"op": "tile.cholesky",
    "inputs": {"a": {"dtype": "f32", "data": [[[1.1, 1.1], [1.1, 1.1000002]]]}},
    "seeds": {"l": {"dtype": "f32", "data": [[[0.3, 0], [0.7, 0.9]]]}}})");
  EXPECT_THAT(check({"--case", "c.json"}), Exits(3, Prints("NOT JUDGED d a in")));
}

TEST_F(Account, AGradientThatDoesNotExistIsListedAndIsNoGap) {
  scratch_.write("c.json", R"({"op": "tile.matmul", "seeds": {}, "inputs": {
    "a": {"dtype": "f32", "data": [[2]]}, "b": {"dtype": "f32", "data": [[3]]},
    "c": {"dtype": "f32", "data": [["nan"]]}, "beta": {"dtype": "f32", "data": [0]}}})");
  EXPECT_THAT(check({"--case", "c.json"}), Exits(0, Prints("DECLINED d beta")));
}

TEST_F(Account, AGradientThatWindowsLeaveOutIsNotJudged) {
  scratch_.write("c.json",
                 R"({"op": "tile.matmul", "launch": {"windows": [[0, 1]]}, "wants": ["a", "alpha"],
    "inputs": {"a": {"dtype": "f32", "data": [[[2]], [[3]]]}, "b": {"dtype": "f32", "data": [[[2]], [[3]]]},
               "alpha": {"dtype": "f32", "data": [2]}},
    "seeds": {"out": {"dtype": "f32", "data": [[[1]], [[1]]]}}})");
  EXPECT_THAT(check({"--case", "c.json"}), Prints("NOT JUDGED d alpha"));
  replace_in("c.json", R"("a", "alpha")", R"("a")");
  EXPECT_THAT(check({"--case", "c.json"}), Exits(0));
}

TEST_F(Account, AGapIsAcceptedByAWaiverOrBaselineThatNamesIt) {
  const std::string file = sum_case(kCancelling, kSeedOfOne);
  const Finished waived =
      check({"--case", file, "--waivers", waiver("tile.sum", R"("saying": "not judged")")});
  EXPECT_THAT(waived, Exits(0, Prints("EXCUSED out in", "we know")));
  EXPECT_THAT(check({"--case", file, "--waivers", waiver("tile.sum", R"("saying": "data race")")}),
              Exits(3));
  // It does not stretch to a failure.
  EXPECT_THAT(check({"--case", file, "--impl", python_sum("out", "2 * grad"), "--waivers",
                     waiver("tile.sum", R"("saying": "not judged")")}),
              Exits(1));

  ASSERT_THAT(update_baseline({"--case", file}), Exits(0));
  EXPECT_THAT(against_baseline({"--case", file}), Exits(0));
  replace_in("base.json", R"("gaps":["out"])", R"("gaps":["other"])");
  EXPECT_THAT(against_baseline({"--case", file}), Exits(3));
}

TEST_F(Account, ASweepOfVacuousResultsMeasuresNothing) {
  EXPECT_THAT(adjudge({"accuracy", "--case", sum_case(kCancelling)}),
              Exits(3, Prints("NOT MEASURED")));
}

TEST_F(Account, AnEmptyCaseJudgesNothing) {
  scratch_.write(
      "empty.json",
      R"({"op": "tile.sum", "inputs": {"a": {"dtype": "f32", "shape": [0, 3], "data": []}}})");
  EXPECT_THAT(check({"--case", "empty.json", "--case", sum_case()}),
              Exits(3, Prints("no elements")));
}

TEST_F(Account, ZeroSeedsAreJoinedByDrawnOnes) {
  for (const char* seeds :
       {R"("seeds": {})", R"("seeds": {"out": {"dtype": "f32", "data": [0]}})"}) {
    const std::string file = sum_case("[[1, 2, 3]]", seeds);
    EXPECT_THAT(check({"--case", file, "--impl", python_sum()}), Exits(0));
    EXPECT_THAT(check({"--case", file, "--impl", python_sum("out", "7 * grad")}), Exits(1))
        << seeds;
  }
}

TEST_F(Account, WhatACaseExpectsIsHeldAgainstTheReference) {
  const auto expecting = [&](const std::string& results) {
    return check({"--case", sum_case("[[0.1, 0.2, 0.4]]",
                                     std::string(kSeedOfOne) + R"(, "expect": )" + results)});
  };
  EXPECT_THAT(expecting(R"({"outputs": {"out": {"dtype": "f16", "data": [0.7]}},
                          "grads": {"a": {"dtype": "f64", "data": [[1, 1, 1]]}}})"),
              Exits(0));
  for (const auto& [results, cause] :
       {std::pair{R"({"outputs": {"out": {"dtype": "f32", "data": [0.7001]}}})", "at out[0]"},
        {R"({"grads": {"a": {"dtype": "f32", "data": [[1, 0, 1]]}}})", "at d a[0,1]"},
        {R"({"outputs": {"sum": {"dtype": "f32", "data": [0.7]}}})", "names 'sum'"}}) {
    EXPECT_THAT(expecting(results), Exits(2, Complains(cause)));
  }
}

TEST_F(Account, ADeclinedGradientIsListedAndIsNoPass) {
  const std::string file = sum_case("[[1, 2, 3]]", kSeedOfOne);
  ASSERT_THAT(update_baseline({"--case", file, "--impl", python_sum()}), Exits(0));
  const std::string declining = python_sum("out", "NotImplemented");
  EXPECT_THAT(
      check({"--case", file, "--impl", declining}),
      Exits(0, Prints("DECLINED d a in tile.sum/f32/case/case adjoint", "PASSED: 1 passed")));
  EXPECT_THAT(against_baseline({"--case", file, "--impl", declining}), Exits(1));
}

TEST_F(Account, OneDeclinedGradientOfTwoIsListedAndWeakerThanABaselineWithBoth) {
  scratch_.write("t.py", read_file(source_root() / "examples/python/texture_numpy.py"));
  const Words command{"*/1d.f32x1.linear.border/boundary", "--impl", "python:t.py"};
  ASSERT_THAT(update_baseline(command), Exits(0));
  replace_in("t.py", R"("texels": d_texels})", R"("texels": NotImplemented})");
  EXPECT_THAT(against_baseline(command), Prints("judged d texels, which is now declined"));
  ASSERT_THAT(update_baseline(command), Exits(0));
  EXPECT_THAT(against_baseline(command), Exits(0, Prints("DECLINED d texels in")));
}

TEST_F(Account, AnotherTieBreakFailsOurOwnKernelsAlone) {
  scratch_.write("tie.json",
                 R"({"op": "tile.max", "inputs": {"a": {"dtype": "f32", "data": [[5, 1, 5]]}}, )" +
                     std::string(kSeedOfOne) + "}");
  scratch_.write("last.py",
                 "OPS = ['tile.max']\ndef run(op, params, inputs, seeds):\n"
                 "    return {'out': [5]}, {'a': [[0, 0, 1]]}\n");
  EXPECT_THAT(check({"--case", "tie.json", "--impl", "python:last.py"}),
              Exits(0, Prints("another tie-break")));

  const std::string kernels =
      changed_kernels(scratch_, {{"tile/reduce.cuh", "b.index < a.index", "b.index > a.index"}});
  EXPECT_THAT(check({"--case", "tie.json", "--kernels", kernels}),
              Exits(1, Prints("another tie-break", "adjudge check --case")));
  // A stored baseline has accepted it.
  scratch_.write("old.json",
                 R"({"schema":1,"implementation":"cuda","device":"emulator","seed":1,"tier":"quick",
                                 "baseline":{"tile.max/f32":[["case/tie","adjoint","convention",1,3,{}]]}})");
  EXPECT_THAT(check({"--case", "tie.json", "--kernels", kernels, "--baseline", "old.json"}),
              Exits(0));
}

TEST_F(Account, APatternThatMatchesNothingIsAnErrorBesideOneThatDoes) {
  const std::vector<Words> commands{
      {"check", "--case", sum_case(), "tile.sum", "tile.max"},
      {"check", "tile.sum/f32/boundary", "tile.sum/f32/laws/views", "--impl", python_sum()},
      {"accuracy", "tile.sum/f32/random", "tile.sum/f32/boundary"}};
  for (const Words& command : commands) {
    EXPECT_THAT(adjudge(command), Exits(3, Complains("does not match"))) << command[0];
  }
}

TEST_F(Account, AnEmptyValueIsAnErrorInEveryCommand) {
  const std::vector<Words> commands{{"check", "--kernels", ""},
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
  for (const Words& command : commands)
    EXPECT_THAT(adjudge(command), Exits(2, Complains("empty"))) << command[0] << " " << command[1];
}

TEST_F(Account, AGpuDoesNotTurnTheCheckersOff) {
  const Variable driver("ADJUDGE_CUDA_DRIVER", stand_in_driver());
  const std::string kernels = changed_kernels(scratch_, {storing_sums_by(kRacingStore)});
  EXPECT_THAT(adjudge({"check", "--case", sum_case(), "--kernels", kernels}),
              Exits(1, Prints("data race")));
  EXPECT_EQ(report().at("device").text(), "gpu");
  const Finished unchecked =
      adjudge({"check", "--case", "case.json", "--kernels", kernels, "--checks", "none"});
  EXPECT_THAT(unchecked, Exits(0));
  EXPECT_THAT(unchecked.out, Not(HasSubstr("with the checkers")));
}

}  // namespace
}  // namespace adjudge::testing
