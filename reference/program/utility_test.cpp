// Random states, starred arguments, bits, and arrays that a kernel makes.
#include <gmock/gmock.h>

#include "reference/program/kernel_test.hpp"

namespace adjudge::reference::program {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Draws, AdvanceAVariableButNoCopyOfIt) {
  const Kernel kernel{.body = R"(
    state = wp.rand_init(1)
    saved = state
    box = Box(state)
    y[0] = wp.randf(state)
    y[1] = wp.randf(saved)
    y[2] = wp.randf(box.state) + wp.randf(box.state)
    y[3] = drawn(state)
    y[4] = wp.randf(state)
    y[5] = wp.length(wp.vec2(*wp.sample_unit_ring(state))))",
                      .outputs = 6,
                      .before =
                          "@wp.struct\nclass Box:\n    state: wp.uint32\n"
                          "@wp.func\ndef drawn(s: wp.uint32):\n    return wp.randf(s)"};
  const Numbers y = kernel.y();
  EXPECT_THAT(y, ElementsAre(y[0], y[0], 2 * y[0], y[4], ::testing::Ne(y[0]), 1));
}

TEST(Casts, TakeOnlyBitsThatAreKnown) {
  EXPECT_THAT(Kernel{"\n    y[0] = wp.cast(wp.cast(x[0], int) + (1 << 23), float)"}.y(),
              ElementsAre(4));
  EXPECT_THAT(Kernel{"\n    y[0] = float(wp.cast(x[0] / x[1], int))"}.forward().why_open,
              HasSubstr("a float that was rounded"));
  EXPECT_THAT(Kernel{"\n    y[0] = float(wp.cast(x[0], wp.int64))"}.error(), HasSubstr("4 bytes"));
}

TEST(Gradients, AreTakenWithinAKernel) {
  const Kernel kernel{.body = R"(
    by_a, by_v, by_n = wp.grad(energy)(x[0], wp.vec2(x[1], x[2]), 5)
    slope = wp.grad(wp.sqrt)
    y[0] = by_a + float(by_n)
    y[1] = by_v.y
    y[2] = slope(x[2]))",
                      .outputs = 3,
                      .before =
                          "@wp.func\ndef energy(a: float, v: wp.vec2, n: int):\n"
                          "    return a * wp.length_sq(v) * float(n)"};
  EXPECT_THAT(kernel.y(), ElementsAre(125, 80, 0.25));
  EXPECT_EQ(kernel.backward().grads.at("x")[0].kind, Expectation::Kind::open);
}

TEST(OwnArrays, AreEachThreadsAndPassGradientsOn) {
  const Kernel kernel{.body = R"(
    i = wp.tid()
    own = wp.zeros(shape=(3,), dtype=wp.vec2)
    own[1].y += x[i]
    own[2] += wp.vec2(x[2])
    tail = wp.array(ptr=own.ptr + wp.uint64(12), shape=(2,), dtype=float)
    y[i] = tail[0] * tail[1] + own[0].x)",
                      .outputs = 2,
                      .threads = 2};
  EXPECT_THAT(kernel.y(), ElementsAre(8, 12));
  EXPECT_THAT(kernel.gradient(), ElementsAre(4, 4, 5));
  EXPECT_THAT(kernel.forward().findings, ::testing::IsEmpty());
}

TEST(OwnArrays, NameWhatIsWrongOrCannotBeKnown) {
  const auto error = [](const std::string& line) { return Kernel{"\n    " + line}.error(); };
  EXPECT_THAT(error("y[0] = wp.empty(2, float)[1]"), HasSubstr("has not been written"));
  EXPECT_THAT(error("y[0] = wp.zeros(2, float)[2]"), HasSubstr("out of range for 2 elements"));
  EXPECT_THAT(error("y[0] = wp.array(x.ptr, (4,), float)[0]"), HasSubstr("past the end of 'x'"));
  EXPECT_THAT(error("wp.array(x.ptr, (1,), int)"), HasSubstr("is not supported"));
  EXPECT_THAT(error("wp.array(wp.uint64(64), (1,), int)"), HasSubstr("from an array's ptr"));
}

}  // namespace
}  // namespace adjudge::reference::program
