// Nothing of the user's is lost, and what is saved replays.
#include <gmock/gmock.h>

#include "core/io/nanovdb/file.hpp"
#include "core/io/output_folder.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::HasSubstr;

class Outputs : public UsersFolder {
 protected:
  std::string saved_case(const std::string& out = "out") const {
    return out + "/" + report(out).at("results")[0].at("counterexample").text();
  }
};

TEST_F(Outputs, EachCommandReplacesItsOwnFilesAndNoOthers) {
  const std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> commands{
      {{"check", "--device", "emulator", "--case", sum_case()},
       {"report.json", "report.html", "junit.xml", "summary.md", "results.csv",
        "unfinished.jsonl"}},
      {{"accuracy", "--device", "emulator", "--case", "case.json"},
       {"accuracy.json", "accuracy.md"}},
      {{"mutate", "tile.sum/f32/boundary/ties", "--sample", "1", "--require", "0"},
       {"mutation.json"}},
      {{"bench", "tile.matmul/f32.16/counts"}, {"bench.json", "bench.md"}},
      {{"calibrate", "--replay", source_root() / "ci/hardware/h200.json"}, {"calibration.json"}}};
  for (const auto& [command, files] : commands) {
    for (int run = 0; run < 2; ++run) ASSERT_EQ(adjudge(command).status, 0) << command[0];
    for (const std::string& file : files) {
      scratch_.write("out/" + file, "{\"mine\": 1}\n");
      const Finished refused = adjudge(command);
      EXPECT_EQ(refused.status, 2) << file;
      EXPECT_THAT(refused.err, HasSubstr(file + ", which adjudge did not write"));
      EXPECT_EQ(text_of("out/" + file), "{\"mine\": 1}\n");
      std::filesystem::remove(scratch_.path() / "out" / file);
    }
  }
}

TEST_F(Outputs, CompileDoesNotWriteOverItsSource) {
  const std::string source =
      "import warp as wp\n@wp.kernel\ndef k(y: wp.array(dtype=float)):\n    y[0] = 1.0\n";
  scratch_.write("k.py", source);
  EXPECT_EQ(adjudge({"compile", "k.py", "-o", "./k.py"}).status, 2);
  EXPECT_EQ(text_of("k.py"), source);
}

TEST_F(Outputs, OneRunAtATimeHoldsAFolder) {
  ASSERT_EQ(check({"--case", sum_case()}).status, 0);
  {
    const OutputFolder held(scratch_.path() / "out", {});
    const Finished second = check({"--case", "case.json"});
    EXPECT_EQ(second.status, 3);
    EXPECT_THAT(second.err, HasSubstr("another run"));
    EXPECT_TRUE(exists("out/report.json"));
  }
  EXPECT_EQ(adjudge({"report", "out"}).status, 0);
}

TEST_F(Outputs, AnEditedCounterexampleSurvivesTheNextRun) {
  const std::vector<std::string> command{"--case", sum_case(), "--impl", python_sum("out + 1")};
  ASSERT_EQ(check(command).status, 1);
  const std::string first = saved_case();
  ASSERT_EQ(check(command).status, 1);
  EXPECT_EQ(saved_case(), first);
  const std::string edited = text_of(sum_case("[[4, 5]]", "", first));
  ASSERT_EQ(check(command).status, 1);
  EXPECT_NE(saved_case(), first);
  EXPECT_EQ(text_of(first), edited);
}

TEST_F(Outputs, AFailureOnAGridReplaysFromAMovedFolderWithoutTheGrid) {
  const nanovdb::Grid grid = nanovdb::build_grid({.background = Tensor::of(DType::f32, {1}, {2})});
  const Bytes file = nanovdb::file_bytes({grid.buffer}, nanovdb::Codec::zip);
  scratch_.write("data/g.nvdb", {reinterpret_cast<const char*>(file.data()), file.size()});
  scratch_.write("data/v.json",
                 R"({"op": "volume.sample", "params": {"file": "g.nvdb", "mode": "linear"},
                                    "inputs": {"uvw": {"dtype": "f32", "data": [[1.5, 2.5, 3.5]]}}})");
  scratch_.write("m.py",
                 "OPS = ['volume.sample']\ndef run(op, params, inputs, seeds):\n    return {'out': "
                 "[[7.0]] * len(inputs['uvw'])}, {}\n");
  ASSERT_EQ(check({"--case", "data/v.json", "--impl", "python:m.py"}).status, 1);
  std::filesystem::remove_all(scratch_.path() / "data");
  std::filesystem::rename(scratch_.path() / "out", scratch_.path() / "moved");
  EXPECT_EQ(adjudge({"report", "moved", "--out", "merged"}).status, 1);
  std::filesystem::remove_all(scratch_.path() / "moved");
  EXPECT_EQ(check({"--case", saved_case("merged"), "--impl", "python:m.py"}).status, 1);
  EXPECT_EQ(check({"--case", saved_case("merged")}).status, 0);
}

TEST_F(Outputs, AFaultThatNeedsTheSignOfANanReplays) {
  const std::string blind = python_sum("np.where(np.signbit(a) & np.isnan(a), 0, a).sum(axis=1)");
  ASSERT_EQ(check({"--case", sum_case(R"([[1, "nan"]])"), "--impl", blind}).status, 0);
  ASSERT_EQ(
      check({"--case", sum_case(R"([[1, "-nan"]])"), "--impl", blind, "--out", "first"}).status, 1);
  EXPECT_EQ(check({"--case", saved_case("first"), "--impl", blind}).status, 1);
}

TEST_F(Outputs, AFullDiskOnStandardOutputIsExitThree) {
  for (const char* command : {"list --ids", "list", "--help", "eval case.json"}) {
    sum_case();
    const Finished run =
        run_program({"bash", "-c", std::string("exec \"$0\" >/dev/full ") + command,
                     installation_root() / "bin/adjudge"},
                    scratch_.path());
    EXPECT_EQ(run.status, 3) << command << run.err;
  }
}

// Only a user's Warp kernel, which runs as Warp compiles it, may not share a run with another op.
TEST_F(Outputs, ACaseSaysWhetherItsKernelIsTheUsersWhateverItsFileIsCalled) {
  const auto is_users = [&](const std::string& kernel, const std::string& origin) {
    const std::string source = "import warp as wp\n@wp.kernel\ndef " + kernel +
                               "(y: wp.array(dtype=float)):\n    y[0] = 2.0\n";
    scratch_.write("random.py", source);
    const std::string from =
        origin == "file" ? R"("file": "random.py")"
                         : R"("name": "random.py", "source": )" + Json(source).text() + origin;
    scratch_.write("kernel.json", R"({"op": "program.run", "params": {"dim": 1, "kernel": ")" +
                                      kernel + "\", " + from +
                                      R"(}, "inputs": {"y": {"dtype": "f32", "data": [1]}}})");
    const Finished run = check({"--case", "kernel.json", "--case", sum_case()});
    const bool refused = run.err.find("mix Warp kernels") != std::string::npos;
    EXPECT_EQ(run.status, refused ? 2 : 0) << run.err;
    return refused;
  };
  EXPECT_TRUE(is_users("loops", "file"));
  EXPECT_TRUE(is_users("loops", R"(, "built_in": false)"));
  EXPECT_FALSE(is_users("mine", R"(, "built_in": true)"));
  // As earlier releases saved them, with no mark.
  EXPECT_FALSE(is_users("loops", ""));
  EXPECT_TRUE(is_users("mine", ""));
}

}  // namespace
}  // namespace adjudge::testing
