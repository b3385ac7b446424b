// The command itself. What the substitute does and checks is in the scenarios of
// device/substitutes.
#include "core/io/text.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// It ends in the host's compiler.
Words nvcc_command() {
  return split(read_file(installation_root() / "share/adjudge/nvcc-command"), "\n");
}

class RunCommand : public UsersFolder {
 protected:
  Finished run(const Words& arguments) const { return adjudge(joined({"run"}, arguments)); }
  /// Builds the example as ./sum.
  void build(const Words& flags) const {
    ASSERT_THAT(run_program(joined(joined(nvcc_command(), flags), {example_, "-o", "sum"}),
                            scratch_.path()),
                Exits(0));
  }

  const std::string example_ = source_root() / "examples/ctest/sum.cu";
};

TEST_F(RunCommand, BuildsASourceAndReportsItsRaceAtBothLines) {
  const Finished raced = run({"--out", "out", example_, "--", "hasty"});
  EXPECT_THAT(raced, Exits(1, Complains("FAIL run/sum/race/sum.cu:7,sum.cu:11", "sum.cu:20")));
  EXPECT_EQ(raced.out, "sum 128\n");
  const JsonNode kernel = report().at("kernels")[0];
  EXPECT_EQ(kernel.at("name").text(), "sum");
  EXPECT_EQ(kernel.at("launches").as<int64_t>(), 1);
  EXPECT_THAT(text_of("out/kernels.lcov"),
              AllOf(HasSubstr("SF:" + example_ + "\n"), HasSubstr("DA:12,1\n")));
  EXPECT_THAT(text_of("out/summary.md"), HasSubstr("| `sum` | 1 | 7 of 7 |"));
  EXPECT_EQ(report().at("replay_flags").as<Words>(),
            (Words{"--arch", "sm_80", example_, "--", "hasty"}));
  EXPECT_THAT(adjudge({"report", "out", "--out", "again"}), Exits(1));
  EXPECT_EQ(text_of("again/kernels.lcov"), text_of("out/kernels.lcov"));
}

TEST_F(RunCommand, GatesABuiltProgramAndItsChildren) {
  // Its own search path leads to NVIDIA's runtime.
  const std::filesystem::path nvcc = nvcc_command()[0];
  build({"-cudart=shared", "-lineinfo",
         "-Xlinker=--disable-new-dtags,-rpath," + (nvcc.parent_path() / "../lib").string()});
  EXPECT_THAT(run({"./sum"}), Exits(0, Complains("PASSED", "1 launch of 1 kernel")));
  EXPECT_THAT(run({"--", "./sum", "--out="}), Exits(1, Complains("main+0x", "build with -g")));
  EXPECT_THAT(run({"--waivers", waiver("run/sum/race"), "--", "./sum", "hasty"}),
              Exits(0, Complains("waived (we know)")));
  EXPECT_THAT(run({"--waivers", waiver("run/sum/race"), "./sum"}), Exits(0));

  const Finished many = run({"--", "sh", "-c", "./sum 1; ./sum 1; ./sum"});
  EXPECT_THAT(many, Exits(1, Complains("1 failure in 3 launches")));
  EXPECT_THAT(run({"--out", "out", "--", "sh", "-c", "./sum 1; kill -9 $$"}),
              Exits(1, Complains("data race", "signal 9")));
  EXPECT_THAT(text_of("out/junit.xml"), HasSubstr("data race"));
  EXPECT_THAT(run({"--out", "out", "--", "sh", "-c", "./sum; kill $PPID; exec sleep 100"}),
              Exits(3, Complains("interrupted")));
  EXPECT_EQ(report().at("outcome").text(), "not-judged");

  EXPECT_THAT(run({"--suite", "--", "sh", "-c", "./sum; exit 77"}), Exits(77));
  EXPECT_THAT(run({"--suite", "--", "sh", "-c", "./sum 1; exit 77"}), Exits(1));
}

TEST_F(RunCommand, FollowsCudaThatOnlyALibraryLinks) {
  build({"-cudart=shared", "-lineinfo", "-g", "-shared", "-Xcompiler=-fPIC"});
  // The library has `main` too.
  const std::string compiler = nvcc_command().back();
  ASSERT_THAT(run_program({compiler, "./sum", "-Wl,--allow-shlib-undefined", "-o", "user"},
                          scratch_.path()),
              Exits(0));
  EXPECT_THAT(run({"./user"}), Exits(0, Prints("sum 128")));
  EXPECT_THAT(run({"./user", "hasty"}), Exits(1, Complains("data race", "sum.cu:20")));
}

TEST_F(RunCommand, SaysHowToRebuild) {
  build({});
  EXPECT_THAT(run({"./sum"}), Exits(3, Complains("sum links", "-cudart shared",
                                                 "CMAKE_CUDA_RUNTIME_LIBRARY Shared")));
  build({"-cudart=shared", "-gencode", "arch=compute_80,code=sm_80"});
  EXPECT_THAT(run({"./sum"}), Exits(3, Complains("PTX", "CMAKE_CUDA_ARCHITECTURES")));
}

TEST_F(RunCommand, AProgramWithNoKernelIsNotJudged) {
  const Finished copied = shell("echo hello | \"$0\" run cat");
  EXPECT_THAT(copied, Exits(3, Complains("launched no kernel")));
  EXPECT_EQ(copied.out, "hello\n");
  EXPECT_THAT(run({"--suite", "--out", "reports/%n", "true"}), Exits(0));
  EXPECT_TRUE(exists("reports/true/report.json"));
  EXPECT_THAT(run({"false"}), Exits(1, Complains("exits with status 1")));
}

TEST_F(RunCommand, BadInputNamesItsCause) {
  EXPECT_THAT(run({}), Exits(2, Complains("name a program")));
  EXPECT_THAT(run({"./absent"}), Exits(3, Complains("cannot start ./absent")));
  EXPECT_THAT(run({"absent.cu"}), Exits(2, Complains("absent.cu")));
  EXPECT_THAT(run({"-DX", "true"}), Exits(2, Complains("for building")));
  scratch_.write("bad.cu", "int main() { return missing; }");
  EXPECT_THAT(run({"bad.cu"}), Exits(2, Complains("bad.cu(1)", "missing")));
}

/// Our own back end for a GPU is a program on the driver API like any other.
TEST_F(RunCommand, TheDriverBackEndNeitherRacesNorLeaks) {
  const Finished checked =
      run({"--", installation_root() / "bin/adjudge", "check", "--device", "gpu", "--checks",
           "none", "tile.sum/f32/boundary", "*/2d.f32x1.linear.border.hardware/boundary"});
  EXPECT_THAT(checked, Exits(0, Not(Complains("note:"))));
}

}  // namespace
}  // namespace adjudge::testing
