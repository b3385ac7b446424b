// Every answer here is worked out by hand.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reference/program/kernel_test.hpp"

namespace adjudge::reference::program {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Kernel in_block(std::string body, Numbers x, int64_t outputs, int64_t block = 4) {
  return {.body = std::move(body),
          .x = std::move(x),
          .outputs = outputs,
          .params = {{"tile_block", block}}};
}

Expectation y_at(const Kernel& kernel, int64_t index) {
  return *kernel.forward().outputs.at("y").find(index);
}

bool is_open(const Expectation& expectation) { return expectation.kind == Expectation::Kind::open; }

TEST(Tiles, ViewsShareTheirElementsAndNamesDoNot) {
  Kernel kernel = in_block(R"(
    t = wp.tile_load(x, 6)
    old = t
    grid = wp.tile_reshape(t, (2, -1))
    twice(wp.tile_squeeze(wp.tile_view(wp.tile_transpose(grid), (0, 1), (3, 1))))
    t[1:] = t[:-1]
    grid[0][2] = old[-1] * old[0]
    wp.tile_store(y, t[::-1]))",
                           {1, 2, 3, 4, 5, 6}, 6);
  kernel.before = "@wp.func\ndef twice(t: wp.tile[float, 3]):\n    t += t";
  EXPECT_THAT(kernel.y(), ElementsAre(10, 8, 3, 6, 1, 1));
  EXPECT_THAT(kernel.gradient(), ElementsAre(8, 0, 1, 2, 2, 1));
}

TEST(Tiles, MapAndReduceAlongAnAxis) {
  Kernel kernel = in_block(R"(
    t = wp.tile_load(x, 4)
    cube = wp.tile_broadcast(wp.tile_reshape(t, (2, 1, 2)), (2, 3, 2))
    rows = wp.tile_sum(wp.tile_map(line, cube, x[0], 1.0), axis=1)
    wp.tile_store(y, wp.tile_reduce(wp.mul, rows, axis=0))
    wp.tile_store(y, wp.tile_dot(t, wp.tile_astype(wp.tile_arange(1, 8, 2, dtype=int), float)), 2))",
                           {2, 3, 4, 5}, 3);
  kernel.before = "@wp.func\ndef line(a: float, b: float, c: float):\n    return a * b + c";
  EXPECT_THAT(kernel.y(), ElementsAre(15 * 27, 21 * 33, 66));
  EXPECT_THAT(kernel.gradient("x", {1, 0, 1}), ElementsAre(12 * 27 + 15 * 12 + 1, 3, 90 + 5, 7));
}

TEST(Tiles, HoldVectorsAndStructs) {
  Kernel kernel = in_block(R"(
    i, lane = wp.tid()
    v = wp.tile(wp.vec2(x[lane], 1.0), preserve_type=True) * 2.0
    v[lane, 1] = float(lane)
    best = wp.tile_reduce(larger, wp.tile(Pick(x[lane], lane)))[0]
    if lane == 0:
        y[0] = best.value * float(best.lane)
    s = wp.tile_sum(v)
    if lane < 2:
        y[1 + lane] = s[0][lane])",
                           {1, 2, 9, 4}, 3);
  kernel.before = R"(
@wp.struct
class Pick:
    value: float
    lane: int
@wp.func
def larger(a: Pick, b: Pick):
    return a if a.value > b.value else b)";
  EXPECT_THAT(kernel.y(), ElementsAre(18, 32, 6));
  EXPECT_THAT(kernel.gradient(), ElementsAre(2, 2, 4, 2));
  kernel.x[0] = 9;
  EXPECT_TRUE(is_open(y_at(kernel, 0)));
  EXPECT_FALSE(is_open(y_at(kernel, 1)));
}

TEST(Tiles, ScanSortAndGather) {
  const Kernel kernel = in_block(R"(
    keys = wp.tile_load(x, 3)
    places = wp.tile_arange(3, dtype=int)
    wp.tile_sort(keys, places)
    wp.tile_store(y, wp.tile_scan_exclusive(keys))
    wp.tile_store_indexed(y, places, wp.tile_scan_max_inclusive(keys[places]), offset=(3,)))",
                                 {5, 2, 3}, 6);
  EXPECT_THAT(kernel.y(), ElementsAre(0, 2, 5, 5, 3, 5));
  EXPECT_THAT(kernel.gradient(), ElementsAre(2, 2, 2));
}

TEST(Tiles, AScanAllowsEveryOrder) {
  const Kernel kernel = in_block(R"(
    wp.tile_store(y, wp.tile_scan_inclusive(wp.tile_load(x, 3))))",
                                 {0x1p24, -0x1p24, 0.75}, 3);
  EXPECT_EQ(y_at(kernel, 1).bound, 0);
  // The last two terms first would give 1.
  EXPECT_GE(y_at(kernel, 2).bound, 0.25);
  EXPECT_LT(y_at(kernel, 2).bound, 5);
}

TEST(Tiles, ATieGivesAnyOfItsPlaces) {
  const Kernel kernel = in_block(R"(
    t = wp.tile_load(x, 4)
    y[0] = float(wp.tile_argmin(t)[0])
    y[1] = x[wp.tile_argmin(t)[0]] + float(wp.tile_argmax(t)[0]))",
                                 {7, 1, 1, 8}, 2);
  const Expectation place = y_at(kernel, 0);
  EXPECT_EQ(place.value + place.low, 1);
  EXPECT_EQ(place.value + place.high, 2);
  EXPECT_EQ(y_at(kernel, 1).value, 4);
  EXPECT_EQ(y_at(kernel, 1).low, y_at(kernel, 1).high);
}

TEST(Tiles, ScatterAndStacks) {
  const Kernel kernel = in_block(R"(
    i, lane = wp.tid()
    bins = wp.tile_zeros(2)
    stack = wp.tile_stack(8, float)
    wp.tile_scatter_add(bins, lane % 2, x[lane], lane > 0)
    wp.tile_stack_push(stack, x[lane], lane != 1)
    bins[0] += float(wp.tile_stack_count(stack))
    value, slot = wp.tile_stack_pop(stack)
    wp.tile_store(y, bins)
    wp.tile_store(y, wp.tile_sum(wp.tile(value * value)), 2)
    y[3 + lane] = value)",
                                 {1, 2, 3, 4}, 7);
  const Numbers y = kernel.y();
  EXPECT_THAT(Numbers(y.begin(), y.begin() + 3), ElementsAre(3 + 4 * 3, 6, 26));
  EXPECT_FALSE(is_open(y_at(kernel, 2)));
  EXPECT_TRUE(is_open(y_at(kernel, 3)));
}

TEST(Tiles, APlainLaunchMayEndWithinABlock) {
  Kernel kernel = in_block(R"(
    i = wp.tid()
    if x[i] < 0.0:
        return
    wp.tile_atomic_add(y, wp.tile_min(wp.tile(x[i] * x[i])), i // wp.block_dim()))",
                           {2, -1, 3, 4, 6, 5}, 2);
  kernel.threads = 6;
  kernel.params.set("plain_launch", true);
  EXPECT_THAT(kernel.y(), ElementsAre(4, 25));
  EXPECT_THAT(kernel.gradient(), ElementsAre(4, 0, 0, 0, 0, 10));
}

TEST(Tiles, ThreadsOfABlockRaceOnlyBetweenBarriers) {
  const std::string start =
      "\n    i, lane = wp.tid()\n    t = wp.tile(x[lane])\n    y[lane] = x[lane]";
  const std::string end = "\n    y[4 + lane] = y[3 - lane]";
  const Kernel ordered = in_block(start + "\n    s = wp.tile_sum(t)" + end, {1, 2, 3, 4}, 8);
  EXPECT_THAT(ordered.y(), ElementsAre(1, 2, 3, 4, 4, 3, 2, 1));
  EXPECT_EQ(rehearse(ordered.launch()).race, "");
  EXPECT_THAT(rehearse(in_block(start + end, ordered.x, 8).launch()).race, HasSubstr("data race"));
}

TEST(Tiles, AnAtomicsResultIsOpenOnlyWhereThreadsCompete) {
  Kernel kernel = in_block(R"(
    i, lane = wp.tid()
    old = float(0.0)
    if lane >= 3:
        old = wp.atomic_add(x, 0, 1.0)
    wp.tile_store(y, wp.tile_atomic_add(x, wp.tile_from_thread(2, old, 3), 1) * 2.0)
    y[2 + lane] = wp.tile_from_thread(1, old, 3)[0])",
                           {5, 6, 7}, 6);
  EXPECT_THAT(kernel.y(), ElementsAre(12, 14, 5, 5, 5, 5));
  EXPECT_FALSE(is_open(y_at(kernel, 2)));
  kernel.body.replace(kernel.body.find(">= 3"), 4, ">= 2");
  EXPECT_TRUE(is_open(y_at(kernel, 2)));
}

TEST(Tiles, ThreadsThatComputeTheSameRoundTheSame) {
  const Kernel kernel = in_block(R"(
    i, lane = wp.tid()
    t = wp.tile(x[0])
    if x[0] / 3.0 * 3.0 < x[0]:
        t = wp.tile(x[0] + 1.0)
    wp.tile_store(y, wp.tile_sum(t)))",
                                 {1}, 1, 32);
  const Expectation sum = y_at(kernel, 0);
  EXPECT_EQ(sum.value + sum.low, 32);
  EXPECT_EQ(sum.value + sum.high, 64);
}

TEST(Tiles, WhatWasNeverStoredIsOpenUnlessItIsNotRead) {
  const Kernel kernel = in_block(R"(
    a = wp.tile_reshape(wp.tile_load(x, 1), (1, 1))
    t = wp.tile_empty((2, 1))
    wp.tile_matmul(a, a, t[:1], beta=0.0)
    wp.tile_store(y, wp.tile_squeeze(t)))",
                                 {3}, 2);
  EXPECT_EQ(y_at(kernel, 0).value, 9);
  EXPECT_FALSE(is_open(y_at(kernel, 0)));
  EXPECT_TRUE(is_open(y_at(kernel, 1)));
}

TEST(Tiles, ANarrowOperandsGradientIsAProductInItsOwnType) {
  const Kernel kernel = in_block(R"(
    a = wp.tile_reshape(wp.tile_load(x, 1), (1, 1))
    out = wp.tile_zeros((1, 1), wp.float64)
    wp.tile_matmul(a, wp.tile_ones((1, 1), wp.float64) / wp.float64(3.0), out)
    wp.tile_store(y, wp.tile_astype(out[0] / wp.float64(7.0), float)))",
                                 {1}, 1);
  const Expectation slope = *kernel.backward().grads.at("x").find(0);
  // Both factors and their product are rounded.
  EXPECT_GT(slope.bound, 1.5 * 0x1p-24 / 21);
  EXPECT_LT(slope.bound, 6 * 0x1p-24 / 21);
}

TEST(Tiles, MistakesAreNamed) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"wp.tile_load(x, 4, bounds_check=False)", "out of range"},
      {"wp.tile_load(x, 2, -1)", "starts at -1"},
      {"wp.tile_view(t, (3,), (2,))", "is not within"},
      {"wp.tile_reshape(t[::2], (2, 1))", "cannot be reshaped"},
      {"wp.tile_broadcast(t, (4, 2))", "cannot be broadcast"},
      {"wp.tile_sum(t, axis=1)", "from 0 to 0"},
      {"wp.tile_map(wp.add, t, t[1:])", "differ in shape"},
      {"wp.tile_scatter_masked(t, 4, 1.0, True)", "out of range"}};
  for (const auto& [line, words] : mistakes) {
    EXPECT_THAT(
        in_block(fmt::format("\n    t = wp.tile_ones(4)\n    {}", line), {1, 2, 3}, 1).error(),
        HasSubstr(words));
  }
}

}  // namespace
}  // namespace adjudge::reference::program
