#include "oracles/protocol.hpp"

#include <gmock/gmock.h>

namespace adjudge::oracles {
namespace {

TensorMap every_form() {
  Tensor lazy = Tensor::lazy_from_bytes(DType::cf32, {int64_t{1} << 35, 2}, poison(DType::cf32));
  lazy.set(int64_t{1} << 36, -0.0);
  lazy.set(1, 5);
  return {{"dense", Tensor::of(DType::u8, {3}, {1, 2, 3})},
          {"empty", Tensor::zeros(DType::bf16, {0, 2})},
          {"scalar", Tensor::of(DType::f64, {}, {0.1})},
          {"view", Tensor::of(DType::f16, {2, 2}, {1, 2, 3, 4}).with_layout({-1, 3}, 2)},
          {"lazy", lazy}};
}

TEST(Protocol, CarriesEveryPartOfACase) {
  const Case c{"some.op",
               "variant",
               {{"flag", true},
                {"count", INT64_MIN},
                {"real", 2.0},
                {"text", std::string("\"\n")},
                {"words", Params::Words{"a"}}},
               every_form(),
               TensorMap{{"out", Tensor::lazy(DType::f32, {2}, 1)}},
               {{"dense", "view"}},
               {{"dense", Tensor::zeros(DType::f32, {3})}},
               {64, 5, UINT64_MAX, true, {{1, 2}, {int64_t{1} << 33, int64_t{1} << 34}}}};
  EXPECT_TRUE(decode_request(encode_run_request(c)) == c);
  EXPECT_TRUE(decode_request(encode_run_request(c.forward())) == c.forward());
  Case nothing_wanted = c.forward();
  nothing_wanted.seeds.emplace();
  nothing_wanted.wants.emplace();
  EXPECT_TRUE(decode_request(encode_run_request(nothing_wanted)) == nothing_wanted);
}

TEST(Protocol, CarriesEveryPartOfTheOutputs) {
  const Outputs sent{every_form(),
                     {{"a", Tensor()}},
                     {.library_ulp = 0.51, .weight_bits = 8},
                     true,
                     {"one", "two\nlines"},
                     {{"b", Tensor()}},
                     {{"c", Tensor()}}};
  const Outputs got = decode_reply(encode_reply(sent)).outputs.value();
  EXPECT_TRUE(got.outputs == sent.outputs && got.grads == sent.grads);
  EXPECT_TRUE(got.inputs_after == sent.inputs_after && got.seeds_after == sent.seeds_after);
  EXPECT_EQ(got.profile, sent.profile);
  EXPECT_TRUE(got.deterministic);
  EXPECT_EQ(got.findings, sent.findings);
}

}  // namespace
}  // namespace adjudge::oracles
