#include "reports/publish.hpp"

#include <gmock/gmock.h>

#include "core/model/error.hpp"
#include "reports/formats.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"
#include "testing/scratch.hpp"

namespace adjudge::reports {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

adjudge::Run passing_run() { return {.records = {{.id = "good", .verdict = Verdict::pass}}}; }

TEST(Publish, WritesFiveFilesAndRemovesOnlyThose) {
  const testing::Scratch out;
  out.write("mine.txt", "");
  write_reports(passing_run(), OutputFolder(out.path(), kRunFiles));
  EXPECT_EQ(std::distance(fs::directory_iterator(out.path()), {}), 6);
  const Journal journal(out.path(), passing_run());
  const OutputFolder again(out.path(), kRunFiles);
  EXPECT_EQ(std::distance(fs::directory_iterator(out.path()), {}), 1);
}

TEST(Publish, LeavesNoReportWhenItCannotWrite) {
  const testing::Scratch out;
  const OutputFolder folder(out.path(), kRunFiles);
  out.write("junit.xml/in-the-way", "");
  EXPECT_THROW(write_reports(passing_run(), folder), CannotRun);
  EXPECT_EQ(std::distance(fs::directory_iterator(out.path()), {}), 1);
}

TEST(Publish, ThePageTakesInNoFileFromOutsideItsFolder) {
  const testing::Scratch scratch;
  const fs::path out = scratch.write("out/case.json", "inside").parent_path();
  const auto reads = [&](const std::string& counterexample) {
    const adjudge::Run run{
        .records = {{.verdict = Verdict::fail, .counterexample = counterexample}}};
    scratch.write("other.json", "before");
    scratch.write("out/case.json", "before");
    const std::string page = to_html(Report(run, out), {});
    scratch.write("other.json", "after");
    scratch.write("out/case.json", "after");
    return page != to_html(Report(run, out), {});
  };
  EXPECT_TRUE(reads("case.json"));
  EXPECT_FALSE(reads("../other.json"));
  EXPECT_FALSE(reads(scratch.path() / "other.json"));
}

TEST(Terminal, EndsWithTheOutcome) {
  adjudge::Run run = passing_run();
  run.records.push_back({.id = "old", .verdict = Verdict::fail, .excuse = "a known fault"});
  EXPECT_THAT(
      summary_of(Report(run)),
      AllOf(HasSubstr("a known fault"), EndsWith("\nPASSED: 1 passed, 0 failed, 1 excused\n")));
  run.shards = 2;
  EXPECT_THAT(summary_of(Report(run)), HasSubstr("\nSHARD 1/2 PASSED: "));
  run.planned = 5;
  EXPECT_THAT(summary_of(Report(run)), AllOf(HasSubstr("INCOMPLETE"), EndsWith("3 never ran\n")));
  run.objections = {{"vanished", "gone", "it ran before"}};
  EXPECT_THAT(summary_of(Report(run)), AllOf(HasSubstr("VANISHED gone"), HasSubstr("FAILED: ")));
}

TEST(Sharpness, OfAnOpIsItsBestAndTheMedianByElements) {
  adjudge::Run run;
  for (const Sharpness one : {Sharpness{1e-7, 2e-7, 10}, {1e-4, 3e-3, 50}, {2, INFINITY, 30}})
    run.records.push_back({.op = "op", .verdict = Verdict::pass, .sharpness = {{"y", one}}});
  EXPECT_THAT(summary_of(Report(run)), HasSubstr("  y 1e-07 / 0.003\n"));
  EXPECT_THAT(to_markdown(Report(run)), HasSubstr("`op` forward: `y 1e-07 / 0.003`"));
}

TEST(Text, ShowsControlCharactersAndStrayBytesAsEscapes) {
  EXPECT_EQ(printable("é€😀\n"), "é€😀\n");
  EXPECT_EQ(printable("\x1b[2J\xc2\x9b"), R"(\x1b[2J\xc2\x9b)");
  EXPECT_EQ(printable("\xff \xc0\x80 \xed\xa0\x80 \xe2\x82"),
            R"(\xff \xc0\x80 \xed\xa0\x80 \xe2\x82)");
  EXPECT_EQ(shortened("aé", 2), "a...");
}

}  // namespace
}  // namespace adjudge::reports
