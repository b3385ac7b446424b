#include "reports/json.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "testing/errors.hpp"

namespace adjudge::reports {
namespace {

using ::testing::HasSubstr;

Record full_record() {
  Accuracy accuracy{.elements = 9,
                    .vacuous = 2,
                    .max_ulp = INFINITY,
                    .max_ratio = 0.1 + 0.2,
                    .ratio_sum = 5e-324,
                    .ratio_square_sum = 1.2345678901234567e19,
                    .ulps = {3, 0, 4},
                    .why_vacuous = "it may overflow"};
  accuracy.ratios.back() = 9;
  accuracy.plots[{{.name = "K"}}][{7, 0}] = {3, 0.25, INFINITY};
  accuracy.plots[{{"u", {"in", "out"}}, {.name = "K"}}][{1, 2}] = {6, 0, 12};
  return {.id = "op/\"v\"/suite/\n",
          .op = "op",
          .direction = Direction::adjoint,
          .verdict = Verdict::crash,
          .cases = 3,
          .tensors = {{"d x", accuracy}, {"out", {}}},
          .diagnostic = {"d x[0]", {"one", "two"}},
          .counterexample = "cases/a.json",
          .deterministic = true,
          .excuse = "known",
          .sharpness = {{"d x", {1.2e-7, INFINITY, 7}}}};
}

std::string refusal_of(const std::string& text) {
  return testing::message_of<InputError>([&] { run_from_json(JsonNode::parse(text)); });
}

TEST(ReportJson, ARecordIsOneLineAndLosesNothing) {
  const std::string line = to_json(full_record());
  EXPECT_EQ(line.find('\n'), std::string::npos);
  EXPECT_EQ(record_from_json(JsonNode::parse(line)), full_record());
}

TEST(ReportJson, ARunLosesNothing) {
  const adjudge::Run run{
      .implementation = {"cuda", "gpu", "H100", "NVRTC", {"a", "b"}, {true, true}},
      .seed = UINT64_MAX,
      .tier = "full",
      .patterns = {"op"},
      .replay_flags = {"--device", "gpu"},
      .shard = 2,
      .shards = 3,
      .selection = "abc",
      .planned = 5,
      .waivers = {{"p", "i", "d", "r"}},
      .records = {full_record(), {.id = "other"}},
      .objections = {{"kind", "id", "message"}}};
  const adjudge::Run back = run_from_json(JsonNode::parse(json_of(Report(run)).text()));
  EXPECT_EQ(json_of(Report(back)).text(), json_of(Report(run)).text());
  EXPECT_EQ(back.records, run.records);
  EXPECT_EQ(back.waivers, run.waivers);
  EXPECT_EQ(back.objections, run.objections);
  EXPECT_EQ(std::tie(back.seed, back.shard, back.shards, back.planned, back.replay_flags),
            std::tie(run.seed, run.shard, run.shards, run.planned, run.replay_flags));
}

TEST(ReportJson, ReadsAMinimalReportAndIgnoresUnknownFields) {
  const adjudge::Run run = run_from_json(JsonNode::parse(R"({"schema": 1, "device": "cpu",
    "implementation": "x", "seed": 1, "later": [], "results": [{"id": "a", "op": "a", "more": 1,
    "direction": "forward", "verdict": "pass", "elements": 4, "max_ulp": 2}]})"));
  EXPECT_EQ(run.outcome(), adjudge::Run::Outcome::passed);
  EXPECT_EQ(total_of(run.records.at(0).tensors).max_ulp, 2);
}

TEST(ReportJson, SaysWhyItRefusesAFile) {
  EXPECT_THAT(refusal_of("[1]"), HasSubstr("not a report"));
  EXPECT_THAT(refusal_of(R"({"schema": 1, "op": "texture.sample"})"), HasSubstr("not a report"));
  EXPECT_THAT(refusal_of(R"({"schema": 2})"), HasSubstr("schema 2"));
  EXPECT_THAT(refusal_of(R"({"schema": 1, "device": "cpu", "implementation": "x", "seed": 1,
    "results": [{"id": "a", "op": "a", "direction": "forward", "verdict": "fine"}]})"),
              HasSubstr("results[0].verdict"));
}

}  // namespace
}  // namespace adjudge::reports
