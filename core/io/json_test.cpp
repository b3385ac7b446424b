#include "core/io/json.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <map>
#include <random>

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

TEST(Json, NumbersComeBackAsTheyWere) {
  std::vector<double> numbers{0.0, -0.0, 5e-324, 0x1p53, 0x1p63, -0x1p64, INFINITY, -INFINITY};
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats.
  while (numbers.size() < 2000) {
    if (const auto any = std::bit_cast<double>(random()); !std::isnan(any)) numbers.push_back(any);
  }
  for (const double number : numbers) {
    for (const Json& json : {Json(number), Json::real(number)}) {
      EXPECT_EQ(std::bit_cast<uint64_t>(JsonNode::parse(json.text()).number()),
                std::bit_cast<uint64_t>(number));
    }
  }
  EXPECT_EQ(Json::list({INT64_MIN, UINT64_MAX, NAN, Json::real(2.0), Json::real(0.1F)}).text(),
            R"([-9223372036854775808,18446744073709551615,"nan",2.0,0.1])");
}

TEST(Json, TextStaysTextInEveryLayout) {
  const std::string text = "\\\" ,:{[\n]}\x7f\u00e9\\";
  const Json json = Json::object({{text, Json::list({Json::list({text})})}});
  for (const std::string& written : {json.text(), json.line(), json.document()})
    EXPECT_EQ(JsonNode::parse(written).at(text)[0][0].text(), text);
  EXPECT_EQ(Json("a\xff").text(), "\"a\ufffd\"");
}

TEST(Json, ADocumentHasOneRecordALine) {
  const Json record = Json::object({{"a", Json::list({Json::list({1}), 2})}});
  const Json json = Json::object({{"none", Json::list()},
                                  {"few", Json::list({1, true})},
                                  {"named", Json::object({{"x", record}})},
                                  {"listed", Json::list({record, Json()})}});
  EXPECT_EQ(json.document({.spaced = true}), R"({
 "none": [],
 "few": [1, true],
 "named": {
  "x": {"a": [[1], 2]}
 },
 "listed": [
  {"a": [[1], 2]},
  null
 ]
}
)");
}

struct Shelf {
  std::string name;
  int depth = 0;
  std::map<std::string, std::vector<Shelf>> below;
  bool operator==(const Shelf&) const = default;
};

void json_fields(JsonFields& field, Shelf& shelf) {
  field.required("name", shelf.name);
  field.always("depth", shelf.depth, Within{0, 9});
  field.optional("below", shelf.below);
  field.refuse_others();
}

TEST(Json, OneListOfFieldsWritesAndReads) {
  const Shelf shelf{"top", 3, {{"left", {{.name = "low"}}}}};
  EXPECT_EQ(Json(shelf).text(),
            R"({"name":"top","depth":3,"below":{"left":[{"name":"low","depth":0}]}})");
  EXPECT_EQ(JsonNode::parse(Json(shelf).text()).as<Shelf>(), shelf);
  const std::pair<const char*, const char*> faults[] = {
      {R"({"depth": 1})", "the key 'name' is missing"},
      {R"({"nmae": ""})", "unknown key 'nmae'; expected one of: name, depth, below"},
      {R"({"name": "", "below": {"x": [{"name": "", "depth": 10}]}})",
       "below.x[0].depth: expected an integer from 0 to 9, found 10"}};
  for (const auto& fault : faults)
    EXPECT_EQ(message_of([&] { JsonNode::parse(fault.first).as<Shelf>(); }), fault.second);
}

TEST(ProfileJson, KeepsEveryField) {
  const Profile unusual{DType::f64, DType::f16, true, 7, true, true, 2.5, true,
                        DType::f32, 5,          true, 8, true, 11,   24,  true};
  EXPECT_EQ(JsonNode::parse(Json(unusual).text()).as<Profile>(), unusual);
  EXPECT_EQ(Json(Profile()).line(), "{}");
  EXPECT_EQ(Json(Profile{.weight_bits = 8}).line(), R"({"weight_bits": 8})");
}

TEST(ProfileJson, RefusesUnknownKeysAndBadValues) {
  const auto refusal = [](const char* text) {
    return message_of([&] { JsonNode::parse(text).as<Profile>(); });
  };
  EXPECT_THAT(refusal(R"({"ulp": 1})"), HasSubstr("unknown key 'ulp'"));
  EXPECT_THAT(refusal(R"({"library_ulp": "inf"})"), HasSubstr("library_ulp: must be finite"));
  EXPECT_THAT(refusal(R"({"weights": "f8"})"), HasSubstr("weights: unknown dtype"));
}

}  // namespace
}  // namespace adjudge
