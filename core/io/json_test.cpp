#include "core/io/json.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "core/io/profile_json.hpp"
#include "testing/errors.hpp"

namespace adjudge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += {static_cast<char>(big_endian ? unit >> 8 : unit),
              static_cast<char>(big_endian ? unit : unit >> 8)};
  }
  return bytes;
}

TEST(Json, ReadsWhatWindowsSaves) {
  const std::u16string wide = u"\ufeff[\r\n\"a\u00e9\u20ac\U0001d465\"]\r\n";
  for (const std::string& text :
       {std::string("\ufeff[\r\n\"a\u00e9\u20ac\U0001d465\"]\r\n"), utf16(wide, false),
        utf16(wide, true), utf16(wide.substr(1), false)}) {
    EXPECT_THAT(JsonNode::parse(text).texts(), ElementsAre("a\u00e9\u20ac\U0001d465"));
  }
}

TEST(Json, ReadsPythonsBareWordsButNotInStrings) {
  const JsonNode list = JsonNode::parse(R"([NaN, Infinity, -Infinity, "\" NaN", -0])");
  EXPECT_TRUE(std::isnan(list[0].number()));
  EXPECT_EQ(list[1].number(), INFINITY);
  EXPECT_EQ(list[2].number(), -INFINITY);
  EXPECT_EQ(list[3].text(), "\" NaN");
  EXPECT_TRUE(std::signbit(list[4].number()));
  EXPECT_EQ(list[4].integer(), 0);
}

TEST(Json, SaysWhereTheTextIsWrong) {
  const std::pair<std::string, const char*> texts[] = {
      {" \n", "empty"},
      {"{\n \"a\": [NaN, NaN,]}", "line 2, column 17: not valid JSON"},
      {"{\"a\": [1, 2", "truncated"},
      {"{} // note", "no comments"},
      {"[1e999]", "overflow"},
      {std::string("{}\0x", 4), "zero byte"},
      {R"({"a": [{"b": 1, "b": 2}]})", "a[0]: the key 'b' is repeated"},
      {std::string(1000000, '['), "the limit is 64 levels"}};
  for (const auto& text : texts) {
    EXPECT_THAT(message_of([&] { JsonNode::parse(text.first); }), HasSubstr(text.second));
  }
}

TEST(Json, IntegersAreExactOrRefused) {
  const JsonNode list = JsonNode::parse("[9007199254740993, 3.0, 9223372036854775808, 1e18, 0.5]");
  EXPECT_EQ(list[0].integer(), 9007199254740993);
  EXPECT_EQ(list[1].integer(), 3);
  EXPECT_EQ(list[2].unsigned_integer(), uint64_t{1} << 63);
  for (size_t i = 2; i < 5; ++i) EXPECT_THROW(list[i].integer(), InputError) << i;
}

TEST(ProfileJson, KeepsEveryField) {
  const Profile unusual{DType::f64, DType::f16, true, true, 2.5, true, DType::f32,
                        5,          true,       8,    true, 11,  24};
  EXPECT_EQ(profile_from_json(JsonNode::parse(profile_to_json(unusual))), unusual);
  EXPECT_EQ(profile_to_json({}), "{}");
  EXPECT_EQ(profile_to_json({.weight_bits = 8}), R"({"weight_bits": 8})");
}

TEST(ProfileJson, RefusesUnknownKeysAndBadValues) {
  const auto refusal = [](const char* text) {
    return message_of([&] { profile_from_json(JsonNode::parse(text)); });
  };
  EXPECT_THAT(refusal(R"({"ulp": 1})"), HasSubstr("unknown key 'ulp'"));
  EXPECT_THAT(refusal(R"({"library_ulp": "inf"})"), HasSubstr("library_ulp: must be finite"));
  EXPECT_THAT(refusal(R"({"weights": "f8"})"), HasSubstr("weights: unknown dtype"));
}

}  // namespace
}  // namespace adjudge
