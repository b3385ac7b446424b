#include "core/io/tensor_json.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "core/io/npy.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class TensorJson : public ::testing::Test {
 protected:
  Tensor read(const std::string& text) const {
    return tensor_from_json(JsonNode::parse(text), scratch_.path());
  }
  std::string refusal(const std::string& text) const {
    return testing::message_of([&] { read(text); });
  }

  testing::Scratch scratch_;
};

TEST_F(TensorJson, RoundsFloatsToTheDtype) {
  EXPECT_THAT(read(R"({"dtype": "f16", "shape": [3], "data": [2049, 0.1, 65519]})").scalars(),
              ElementsAre(2048, 0.0999755859375, 65504));
}

TEST_F(TensorJson, ReadsNestedLists) {
  const Tensor matrix = Tensor::of(DType::i8, {2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(read(R"({"dtype": "i8", "data": [[1, 2, 3], [4, 5, 6]]})") == matrix);
  EXPECT_TRUE(read(R"({"dtype": "i8", "shape": [2, 3], "data": [[1, 2, 3], [4, 5, 6]]})") ==
              matrix);
  EXPECT_TRUE(read(R"({"dtype": "i8", "shape": [], "data": 3})") == Tensor::of(DType::i8, {}, {3}));
  EXPECT_TRUE(read(R"({"dtype": "cf32", "data": [[1, 2], [3, 4]]})") ==
              Tensor::of(DType::cf32, {2}, {1, 2, 3, 4}));
}

TEST_F(TensorJson, ReadsViewsAndLazyTensors) {
  EXPECT_THAT(
      read(
          R"({"dtype": "u8", "shape": [2, 2], "strides": [-2, 0], "offset": 2, "data": [1, 2, 3]})")
          .scalars(),
      ElementsAre(3, 3, 1, 1));
  const Tensor lazy = read(R"({"dtype": "f32", "shape": [4000000000, 2], "fill": 1.5,
      "patches": [{"at": [3999999999, 0], "data": [7, 8]}, {"at": 1, "data": [9]}]})");
  EXPECT_EQ(tensor_to_json(lazy, Digits::exact).line(),
            R"({"dtype": "f32", "shape": [4000000000, 2], "fill": 1.5, "patches": )"
            R"([{"at": 1, "data": [9.0]}, {"at": 7999999998, "data": [7.0, 8.0]}]})");
}

TEST_F(TensorJson, ConvertsAndReshapesFiles) {
  save_npy(Tensor::of(DType::f64, {4}, {0.1, 2, 3, 300}), scratch_.path() / "x.npy");
  save_npy(Tensor::of(DType::i64, {2}, {-1, 300}), scratch_.path() / "n.npy");
  EXPECT_TRUE(read(R"({"file": "x.npy", "dtype": "f32", "shape": [2, 2]})") ==
              Tensor::of(DType::f32, {2, 2}, {0.1, 2, 3, 300}));
  EXPECT_TRUE(read(R"({"file": "n.npy", "dtype": "i32"})") ==
              Tensor::of(DType::i32, {2}, {-1, 300}));
  EXPECT_THAT(refusal(R"({"file": "x.npy", "dtype": "i32"})"),
              HasSubstr("x.npy: element [0] is 0.1"));
  EXPECT_THAT(refusal(R"({"file": "n.npy", "dtype": "i8"})"),
              HasSubstr("300, which i8 cannot hold"));
  EXPECT_THAT(refusal(R"({"file": "x.npy", "shape": [3]})"),
              HasSubstr("[4], which cannot become [3]"));
  EXPECT_THAT(refusal(R"({"file": "none.npy"})"), HasSubstr("none.npy: No such file"));
}

TEST_F(TensorJson, KeepsEveryBit) {
  Tensor big = Tensor::zeros(DType::i64, {3});
  big.set_integer(0, INT64_MIN);
  big.set_integer(1, INT64_MAX);
  big.set_integer(2, 9007199254740993);
  // The shortest digits of this float round to its neighbour when read by way of f64.
  const double twice_rounded = 7.038531e-26F;
  const std::vector<double> values{-0.0, 0.1, twice_rounded, 0x1p-149, 0x1p-1074, 1e300, 1e22, NAN};
  Tensor lazy = Tensor::lazy(DType::cf64, {5}, 1, -0.0);
  lazy.set(3, 4);
  std::vector<Tensor> tensors{big, lazy, Tensor::zeros(DType::u8, {0, 3}),
                              Tensor::of(DType::cf16, {2, 2}, values),
                              Tensor::of(DType::i16, {2, 2}, {1, 2, 3, 4}).with_layout({1, 3}, 2)};
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    tensors.push_back(Tensor::of(dtype, {8}, values));
  }
  for (const Tensor& tensor : tensors) {
    const std::string text = tensor_to_json(tensor, Digits::shortest).line();
    EXPECT_TRUE(read(text) == tensor) << text;
    EXPECT_TRUE(read(tensor_to_json(tensor, Digits::exact).line()) == tensor) << text;
    if (tensor.is_lazy()) continue;
    EXPECT_TRUE(read(tensor_to_json_and_npy(tensor, scratch_.path() / "t.npy").line()) == tensor)
        << text;
  }
}

TEST_F(TensorJson, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> tensors[] = {
      {R"([1, 2])", "expected an object, found a list"},
      {R"({"dtype": "f32", "shape": [1]})", "needs 'data', 'file' or 'fill'"},
      {R"({"dtype": "f32", "size": [1], "data": [1]})", "unknown key 'size'"},
      {R"({"file": "x.npy", "data": [1]})", "unknown key 'data'"},
      {R"({"dtype": "float", "data": [1]})", "dtype: unknown dtype 'float'"},
      {R"({"dtype": "u8", "data": [1, 256]})", "data[1]: expected an integer from 0 to 255"},
      {R"({"dtype": "i32", "data": [1.5]})", "data[0]: expected an integer, found 1.5"},
      {R"({"dtype": "f32", "data": [null]})", "found null"},
      {R"({"dtype": "f32", "data": [[1, 2], [3]]})", "data[1]: has 1 items"},
      {R"({"dtype": "cf32", "data": [1, 2, 3]})", "pairs"},
      {R"({"dtype": "f32", "shape": [3], "data": [1, 2]})", "needs 3 numbers, but has 2"},
      {R"({"dtype": "f32", "shape": [2, 3], "data": [[1, 2], [3, 4], [5, 6]]})", "nested as [3,2]"},
      {R"({"dtype": "f32", "shape": [1000000000000], "data": [1]})", "needs 1000000000000 numbers"},
      {R"({"dtype": "f32", "shape": [1000000000], "strides": [0], "data": [1]})", "2^24"},
      {R"({"dtype": "f32", "shape": [2], "strides": [2], "data": [1, 2]})", "needs 3 elements"},
      {R"({"dtype": "f32", "shape": [2], "fill": 0, "patches": [{"at": 1, "data": [1, 2]}]})",
       "past the end"},
      {R"({"dtype": "f32", "shape": [2], "fill": 0, "patches": [{"at": [2], "data": [1]}]})",
       "patches[0].at[0]: expected an integer from 0 to 1"}};
  for (const auto& [text, cause] : tensors) EXPECT_THAT(refusal(text), HasSubstr(cause));
}

}  // namespace
}  // namespace adjudge
