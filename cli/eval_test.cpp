#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/io/case_file.hpp"
#include "core/io/json.hpp"
#include "core/ops/op.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

constexpr const char* kRampCase =
    R"({"op": "texture.sample", "params": {"filter": "linear", "address": ["border"]},
  "inputs": {"texels": {"dtype": "f32", "shape": [4, 1], "data": [10, 20, 30, 40]},
             "coords": {"dtype": "f32", "shape": [2, 1], "data": [0.25, 3.75]}})";
constexpr const char* kSeeds =
    R"(, "seeds": {"out": {"dtype": "f32", "shape": [2, 1], "data": [1, 2]}})";

std::vector<double> numbers(const JsonNode& tensor) {
  return tensor.at("data").as<std::vector<double>>();
}

class Eval : public UsersFolder, public ::testing::WithParamInterface<std::string> {
 protected:
  JsonNode eval(const fs::path& file) const {
    const Finished finished = adjudge({"eval", file, "--impl", GetParam(), "--device", "emulator"});
    EXPECT_THAT(finished, Exits(0));
    return JsonNode::parse(finished.out);
  }
  /// `more` is further members of the case.
  JsonNode eval_ramp(const std::string& more) const {
    return eval(scratch_.write("ramp.json", kRampCase + more + "}"));
  }
};

TEST_P(Eval, GivesOutputsAndEveryGradient) {
  const JsonNode printed = eval_ramp(kSeeds);
  EXPECT_THAT(numbers(printed.at("outputs").at("out")), ElementsAre(7.5, 30));
  EXPECT_THAT(numbers(printed.at("grads").at("coords")), ElementsAre(10, -80));
  EXPECT_THAT(numbers(printed.at("grads").at("texels")), ElementsAre(0.75, 0, 0, 1.5));
  EXPECT_EQ(printed.at("outputs").at("out").at("dtype").text(),
            GetParam() == "cuda" ? "f32" : "f64");
}

TEST_P(Eval, GivesNoGradientWithoutSeeds) {
  EXPECT_TRUE(eval_ramp("").at("grads").members().empty());
}

TEST_P(Eval, AddsTheWantedGradientToItsPrior) {
  const std::string rest =
      R"(, "wants": ["coords"], "initial_grads": {"coords": {"dtype": "f32", "shape": [2, 1], "data": [5, 6]}})";
  const JsonNode grads = eval_ramp(kSeeds + rest).at("grads");
  EXPECT_THAT(numbers(grads.at("coords")), ElementsAre(15, -74));
  EXPECT_FALSE(grads.find("texels"));
}

TEST_P(Eval, JoinsTheFlagsOfBothDirections) {
  // The output overflows f32, and no gradient does.
  const fs::path file = scratch_.write("bright.json", R"({"op": "spectral.signal",
    "inputs": {"paths": {"dtype": "f32", "shape": [1, 1], "data": [0]},
               "coefficients": {"dtype": "f32", "shape": [1, 1], "data": [1]},
               "weights": {"dtype": "f32", "shape": [1], "data": [1e30]},
               "response": {"dtype": "f32", "shape": [1], "data": [1e30]}},
    "seeds": {"out": {"dtype": "f32", "shape": [1], "data": [1e-30]}}})");
  EXPECT_THAT(numbers(eval(file).at("outputs").at("status")), ElementsAre(2));
}

TEST_P(Eval, GivesThePublishedAnswers) {
  const auto folder = public_file("cases");
  if (!folder) GTEST_SKIP() << "no public test data";
  // The answers are printed in f64. This test compares against them; the gate has the true bounds.
  const double relative = GetParam() == "cuda" ? 2e-6 : 1e-14;
  int compared = 0;
  for (const auto& entry : fs::directory_iterator(*folder)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".json" ||
        std::ranges::count(all_ops(), JsonNode::load(file).at("op").text(), &Op::name) == 0)
      continue;
    const CaseFile known = load_case(file);
    const JsonNode printed = eval(file);
    for (const auto& [part, tensors] :
         {std::pair{"outputs", known.expected_outputs}, {"grads", known.expected_grads}}) {
      for (const auto& [name, tensor] : tensors) {
        const std::vector<double> got = numbers(printed.at(part).at(name));
        ASSERT_EQ(std::ssize(got), tensor.scalar_count()) << file << " " << name;
        for (int64_t i = 0; i < tensor.scalar_count(); ++i, ++compared) {
          EXPECT_NEAR(got[i], tensor.at(i), relative * std::max(1.0, std::abs(tensor.at(i))))
              << file << " " << name << " " << i;
        }
      }
    }
  }
  EXPECT_GT(compared, 0);
}

INSTANTIATE_TEST_SUITE_P(By, Eval, ::testing::Values("reference", "cuda"),
                         [](const auto& info) { return info.param; });

TEST(EvalErrors, NameTheFileAndTheCause) {
  const Scratch scratch;
  std::string text = std::string(kRampCase) + "}";
  const Finished finished = run_adjudge(
      {"eval", scratch.write("bad.json", text.replace(text.find("border"), 6, "zeros"))});
  EXPECT_THAT(finished, Exits(2, Complains("bad.json", "'zeros'", "wrap, clamp, mirror, border")));
  EXPECT_EQ(finished.out, "");
}

}  // namespace
}  // namespace adjudge::testing
