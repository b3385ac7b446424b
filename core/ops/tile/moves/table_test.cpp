#include "core/ops/tile/moves/table.hpp"

#include <gmock/gmock.h>

#include "testing/errors.hpp"

namespace adjudge::tile {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string error_of_move(Case c) {
  return testing::message_of([&] { validate(c); });
}

Tensor floats(const Shape& shape) { return Tensor::zeros(DType::f32, shape); }

TEST(TileMoves, MapIndicesAsStated) {
  Case c{.op = "tile.load_indexed",
         .params = {{"shape", std::string("2,3")}, {"axis", int64_t{1}}},
         .inputs = {{"a", floats({2, 4})},
                    {"offsets", Tensor::of(DType::i64, {1, 2}, {1, 1})},
                    {"indices", Tensor::of(DType::i64, {1, 3}, {2, -1, -2})}}};
  validate(c);
  std::vector<int64_t> read;
  for_each_pair(c, [&](int64_t /*part*/, int64_t whole) { read.push_back(whole); });
  EXPECT_THAT(read, ElementsAre(7, 4, -1, -1, -1, -1));
}

TEST(TileMoves, RefuseWhatHasNoResult) {
  const auto placed = [](const char* op, const Shape& a, const std::vector<double>& offsets) {
    return error_of_move({.op = op,
                          .inputs = {{"a", floats(a)},
                                     {"t", floats({2, 3})},
                                     {"offsets", Tensor::of(DType::i32, {2, 1}, offsets)}}});
  };
  EXPECT_THAT(placed("tile.store", {8}, {0, 2}), HasSubstr("writes a[2] twice"));
  EXPECT_THAT(placed("tile.atomic_add", {8}, {0, -1}), HasSubstr("offsets[1,0] is -1"));
  EXPECT_THAT(placed("tile.assign", {2, 4}, {0, 2}),
              HasSubstr("block 1 of tile.assign reaches [4]"));
  const auto viewed = [](const char* op, const std::string& shape) {
    return error_of_move(
        {.op = op, .params = {{"shape", shape}}, .inputs = {{"a", floats({1, 2, 3})}}});
  };
  EXPECT_THAT(viewed("tile.reshape", "5"), HasSubstr("does not apply to a tile of shape [2,3]"));
  EXPECT_THAT(viewed("tile.broadcast", "4,3"), HasSubstr("and the shape [4,3]"));
  EXPECT_THAT(viewed("tile.broadcast", "2x3"), HasSubstr("such as '8,4'"));
}

}  // namespace
}  // namespace adjudge::tile
