// Nothing of the user's is lost, and what is saved replays.
#include <gmock/gmock.h>

#include "core/io/nanovdb/file.hpp"
#include "core/io/output_folder.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

class Outputs : public UsersFolder {
 protected:
  std::string saved_case(const std::string& out = "out") const {
    return out + "/" + report(out).at("results")[0].at("counterexample").text();
  }
};

TEST_F(Outputs, EachCommandReplacesItsOwnFilesAndNoOthers) {
  const std::vector<std::pair<Words, Words>> commands{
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
    for (int run = 0; run < 2; ++run) ASSERT_THAT(adjudge(command), Exits(0)) << command[0];
    for (const std::string& file : files) {
      scratch_.write("out/" + file, "{\"mine\": 1}\n");
      EXPECT_THAT(adjudge(command), Exits(2, Complains(file + ", which adjudge did not write")))
          << file;
      EXPECT_EQ(text_of("out/" + file), "{\"mine\": 1}\n");
      std::filesystem::remove(path("out/" + file));
    }
  }
}

TEST_F(Outputs, CompileDoesNotWriteOverItsSource) {
  const std::string source =
      "import warp as wp\n@wp.kernel\ndef k(y: wp.array(dtype=float)):\n    y[0] = 1.0\n";
  scratch_.write("k.py", source);
  EXPECT_THAT(adjudge({"compile", "k.py", "-o", "./k.py"}), Exits(2));
  EXPECT_EQ(text_of("k.py"), source);
}

TEST_F(Outputs, OneRunAtATimeHoldsAFolder) {
  ASSERT_THAT(check({"--case", sum_case()}), Exits(0));
  {
    const OutputFolder held(path("out"), {});
    EXPECT_THAT(check({"--case", "case.json"}), Exits(3, Complains("another run")));
    EXPECT_TRUE(exists("out/report.json"));
  }
  EXPECT_THAT(adjudge({"report", "out"}), Exits(0));
}

TEST_F(Outputs, AnEditedCounterexampleSurvivesTheNextRun) {
  const Words command{"--case", sum_case(), "--impl", python_sum("out + 1")};
  ASSERT_THAT(check(command), Exits(1));
  const std::string first = saved_case();
  ASSERT_THAT(check(command), Exits(1));
  EXPECT_EQ(saved_case(), first);
  const std::string edited = text_of(sum_case("[[4, 5]]", "", first));
  ASSERT_THAT(check(command), Exits(1));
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
  ASSERT_THAT(check({"--case", "data/v.json", "--impl", "python:m.py"}), Exits(1));
  std::filesystem::remove_all(path("data"));
  std::filesystem::rename(path("out"), path("moved"));
  EXPECT_THAT(adjudge({"report", "moved", "--out", "merged"}), Exits(1));
  std::filesystem::remove_all(path("moved"));
  EXPECT_THAT(check({"--case", saved_case("merged"), "--impl", "python:m.py"}), Exits(1));
  EXPECT_THAT(check({"--case", saved_case("merged")}), Exits(0));
}

TEST_F(Outputs, AFaultThatNeedsTheSignOfANanReplays) {
  const std::string blind = python_sum("np.where(np.signbit(a) & np.isnan(a), 0, a).sum(axis=1)");
  ASSERT_THAT(check({"--case", sum_case(R"([[1, "nan"]])"), "--impl", blind}), Exits(0));
  ASSERT_THAT(check({"--case", sum_case(R"([[1, "-nan"]])"), "--impl", blind, "--out", "first"}),
              Exits(1));
  EXPECT_THAT(check({"--case", saved_case("first"), "--impl", blind}), Exits(1));
}

TEST_F(Outputs, AFullDiskOnStandardOutputIsExitThree) {
  for (const char* command : {"list --ids", "list", "--help", "eval case.json"}) {
    sum_case();
    EXPECT_THAT(shell(std::string("exec \"$0\" >/dev/full ") + command), Exits(3)) << command;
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
    EXPECT_THAT(run, Exits(refused ? 2 : 0));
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
