#include "core/io/case_file.hpp"

#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "core/io/npy.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kFullCase = R"({
 "schema": 1,
 "op": "texture.sample",
 "variant": "hardware",
 "params": {"address": ["border"], "filter": "linear", "normalized": false},
 "inputs": {
  "coords": {"dtype": "f32", "shape": [1, 1], "strides": [1, 1], "offset": 1, "data": ["nan", 0.1]},
  "texels": {"dtype": "u8", "shape": [2, 1], "data": [10, 20]}
 },
 "seeds": {},
 "wants": ["texels"],
 "initial_grads": {
  "texels": {"dtype": "f32", "shape": [2, 1], "fill": -0.0, "patches": [{"at": 1, "data": [2.0]}]}
 },
 "launch": {"block": 96, "grid": 2, "schedule": 18446744073709551615, "fuse": true}
}
)";

std::string changed(const std::string& from, const std::string& to) {
  return std::string(kFullCase).replace(kFullCase.find(from), from.size(), to);
}

class CaseFiles : public ::testing::Test {
 protected:
  CaseFile load(const std::string& text) const {
    return load_case(scratch_.write("case.json", text));
  }

  testing::Scratch scratch_;
};

TEST_F(CaseFiles, SavesWhatItLoaded) {
  const Case c = load(kFullCase).value;
  EXPECT_EQ(c.direction(), Direction::adjoint);
  EXPECT_EQ(c.input("coords").at(0), 0.1F);
  EXPECT_EQ(c.launch, (LaunchOptions{96, 2, UINT64_MAX, true}));
  save_case(c, scratch_.path() / "again.json");
  EXPECT_EQ(read_file(scratch_.path() / "again.json"), kFullCase);
}

TEST_F(CaseFiles, LargeTensorsMoveWithTheCase) {
  Case c = load(kFullCase).value.forward();
  c.inputs["coords"] =
      Tensor::of(DType::f32, {2000, 1}, std::vector(2000, 0.3)).with_layout({2, 1}, 3);
  save_case(c, scratch_.path() / "here/texture.sample-3f9a.json");
  fs::rename(scratch_.path() / "here", scratch_.path() / "there");
  EXPECT_TRUE(fs::exists(scratch_.path() / "there/texture.sample-3f9a.inputs.coords.npy"));
  EXPECT_TRUE(load_case(scratch_.path() / "there/texture.sample-3f9a.json").value == c);
}

TEST_F(CaseFiles, ReadsExpectations) {
  const CaseFile file = load(changed(
      R"("schema": 1)", R"("expect": {"grads": {"texels": {"dtype": "f64", "data": [3]}}})"));
  EXPECT_TRUE(file.expected_outputs.empty());
  EXPECT_THAT(file.expected_grads.at("texels").scalars(), ElementsAre(3));
}

TEST_F(CaseFiles, NamesTheFileThePlaceAndTheCause) {
  const std::pair<std::string, const char*> files[] = {
      {changed(R"("schema": 1)", R"("schema": 2, "new": 0)"), "case.json: it has schema 2"},
      {changed("seeds", "seed"), "case.json: unknown key 'seed'"},
      {changed("\"fuse\"", "\"grid\""), "case.json: launch: the key 'grid' is repeated"},
      {changed("20]", "-1]"),
       "case.json: inputs.texels.data[1]: expected an integer from 0 to 255"},
      {changed("linear", "cubic"), "case.json: param 'filter' is 'cubic'"},
      {changed("texture.sample", "nothing"), "case.json: unknown op 'nothing'"},
      {changed(R"("fuse": true)", R"("windows": [1, 2])"), "launch.windows[0]: a window is"},
      {kFullCase.substr(0, 60), "case.json: line 4, column 20: truncated"}};
  for (const auto& file : files) {
    EXPECT_THAT(testing::message_of([&] { load(file.first); }), HasSubstr(file.second));
  }
}

TEST(ResultsAsJson, PrintsExactValuesInRowMajorOrder) {
  const Tensor view = Tensor::of(DType::f32, {2}, {0.1, 2}).with_layout({-2}, 2);
  EXPECT_EQ(results_as_json({{"out", view}}, {{"x", Tensor::lazy(DType::i32, {9}, 1)}}), R"({
 "outputs": {
  "out": {"dtype": "f32", "shape": [2], "data": [0.10000000149011612, 2.0]}
 },
 "grads": {
  "x": {"dtype": "i32", "shape": [9], "fill": 1, "patches": []}
 }
}
)");
}

TEST(CaseFile, RefusesAFiniteNumberBeyondItsType) {
  const testing::Scratch scratch;
  save_npy(Tensor::of(DType::f64, {1, 2}, {1, 1e39}), scratch.path() / "wide.npy");
  const auto load = [&](const std::string& tensor, const std::string& more = "") {
    return load_case(scratch.write("c.json", R"({"op": "tile.sum", "inputs": {"a": )" + tensor +
                                                 "}" + more + "}"))
        .value;
  };
  EXPECT_THAT(load(R"({"dtype": "f16", "data": [[65519, "inf", 1e-30]]})").input("a").scalars(),
              ElementsAre(65504, INFINITY, 0));
  for (const char* tensor : {R"({"dtype": "f16", "data": [[65520]]})",
                             R"({"dtype": "f32", "shape": [1, 1], "fill": -1e39})",
                             R"({"dtype": "f32", "file": "wide.npy"})"})
    EXPECT_THAT(testing::message_of([&] { load(tensor); }), HasSubstr("cannot hold: its largest"))
        << tensor;
  EXPECT_THAT(testing::message_of([&] {
                load(R"({"dtype": "f16", "data": [[1]]})",
                     R"(, "seeds": {"out": {"dtype": "f64", "data": [1e39]}})");
              }),
              HasSubstr("the seed of 'out': element [0] is 1e+39, which f"));
}

}  // namespace
}  // namespace adjudge
