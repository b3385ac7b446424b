// Every answer here is worked out by hand.
#include "reference/program/launch.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "reference/program/kernel_test.hpp"

namespace adjudge::reference::program {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Programs, DifferentiateAProductOverADynamicLoop) {
  const Kernel kernel{R"(
    p = float(1.0)
    for j in range(x.shape[0]):
        p *= x[j]
    y[0] = p)"};
  EXPECT_THAT(kernel.y(), ElementsAre(24));
  EXPECT_THAT(kernel.gradient(), ElementsAre(12, 8, 6));
  EXPECT_EQ(kernel.backward().grads.at("x")[0].bound, 0);
}

TEST(Programs, FollowBreakContinueAndReturn) {
  const Kernel kernel{.body = R"(
    i = wp.tid()
    if i == 1:
        return
    s = float(0.0)
    j = int(-1)
    while True:
        j += 1
        if j == 1:
            continue
        if j > 3:
            break
        s = s * 2.0 + x[j]
    y[i] = s if i == 0 else -x[4])",
                      .x = {1, 10, 100, 1000, 5},
                      .outputs = 3,
                      .threads = 3};
  EXPECT_THAT(kernel.y(), ElementsAre(1204, 0, -5));
  EXPECT_THAT(kernel.gradient(), ElementsAre(4, 0, 2, 1, -1));
  // Only what is never stored to keeps its seed.
  EXPECT_THAT(kernel.gradient("y"), ElementsAre(0, 1, 0));
}

TEST(Programs, AccumulateInPlaceAcrossThreads) {
  const Kernel kernel{.body = R"(
    i = wp.tid()
    y[0] += x[i] * x[i]
    wp.atomic_sub(y, 1, x[i])
    wp.atomic_max(y, 2, x[i]))",
                      .outputs = 3,
                      .threads = 3};
  EXPECT_THAT(kernel.y(), ElementsAre(29, -9, 4));
  EXPECT_THAT(kernel.gradient("x", {1, 10, 0}), ElementsAre(-6, -4, -2));
  EXPECT_THAT(kernel.gradient("y", {1, 10, 0}), ElementsAre(1, 10, 0));
}

TEST(Programs, AssignComponents) {
  const Kernel kernel{.body = R"(
    v = wp.vec3(x[0])
    w = v
    v.y = x[1] * v[0]
    m = wp.mat22(1.0, 2.0, 3.0, 4.0)
    m[1, 0] = x[2]
    y[0].y = v.y + w.y
    y[0][2] = wp.determinant(m))",
                      .parameters = "x: wp.array(dtype=float), y: wp.array(dtype=wp.vec3)",
                      .others = {{"y", floats({7, 7, 7}, {1, 3})}}};
  EXPECT_THAT(kernel.y(), ElementsAre(7, 8, -4));
  EXPECT_THAT(kernel.gradient(), ElementsAre(4, 2, -2));
}

TEST(Programs, BindCallsAsPythonDoesAndChooseOverloads) {
  const Kernel kernel{.body = R"(
    y[0] = mix(x[0], c=x[1])
    y[1] = mix(c=1.0, b=x[2], a=0.0)
    y[2] = first(x) + first(wide)
    y[3] = parts(x[0])
    y[4], y[5] = parts(x[0]))",
                      .outputs = 6,
                      .before = R"(
@wp.func
def mix(a: float, b: float = 5.0, c: float = 7.0):
    return 100.0 * a + 10.0 * b + c
@wp.func
def first(a: wp.array(dtype=float)):
    return float(a[0])
@wp.func
def first(a: wp.array(dtype=wp.float64)):
    return 10.0 * float(a[0])
@wp.func
def parts(a: float):
    return -a
@wp.func
def parts(a: float):
    return a, a * a)",
                      .parameters =
                          "x: wp.array[float], y: 'wp.array(dtype=float)', wide: "
                          "wp.array(dtype=wp.float64)",
                      .others = {{"wide", Tensor::of(DType::f64, {1}, {9})}}};
  EXPECT_THAT(kernel.y(), ElementsAre(253, 41, 92, -2, 2, 4));
}

TEST(Programs, CopyStructsAndSeeThroughViews) {
  const Kernel kernel{.body = R"(
    a = Pair(second=x[1, 0])
    b = a
    b.second = 1.0
    row = x[-1]
    column = x[::-1, 1]
    y[0] = a.first + a.second * row[1] + b.second * column[1])",
                      .before = "@wp.struct\nclass Pair:\n    first: float\n    second: float",
                      .parameters = "x: wp.array2d(dtype=float), y: wp.array(dtype=float)",
                      .others = {{"x", floats({1, 2, 3, 4}, {2, 2})}}};
  EXPECT_THAT(kernel.y(), ElementsAre(14));
  EXPECT_THAT(kernel.gradient(), ElementsAre(0, 1, 4, 3));
}

TEST(Programs, KeepCIntegersInKernelsAndPythonsInHostCode) {
  const Kernel kernel{.body = R"(
    n = int(x[0]) - 9
    y[0] = float(n // 2)
    y[1] = float(n % 4)
    y[2] = float(HALF)
    y[3] = float(wp.static(-7 % 4))
    y[4] = float(wp.uint8(n) + wp.uint8(10))
    y[5] = float(n / 2))",
                      .outputs = 6,
                      .before = "HALF = wp.constant(-7 // 2)\nhost = open('nowhere').read()"};
  EXPECT_THAT(kernel.y(), ElementsAre(-4, -3, -4, 1, 3, -3));
  Expected older = expect_launch(kernel.launch(), {.truncating_floordiv = true});
  EXPECT_EQ(older.outputs.at("y")[0].value, -3);
}

TEST(Programs, RunAFactoryWithBoundArguments) {
  Kernel kernel{.body = " pass",
                .before = R"(
def make(power, dtype=float):
    @wp.kernel
    def inner(x: wp.array(dtype=dtype), y: wp.array(dtype=dtype)):
        p = dtype(1)
        for j in range(wp.static(power)):
            p = p * x[0]
        y[0] = p
    return inner)",
                .params = {{"kernel", std::string("make.inner")}}};
  EXPECT_THAT(kernel.error(), HasSubstr("--bind power=VALUE"));
  kernel.params.set("bind", Params::Words{"power=2 + 3"});
  EXPECT_THAT(kernel.y(), ElementsAre(32));
  EXPECT_THAT(kernel.gradient(), ElementsAre(80, 0, 0));
}

TEST(Programs, NumberThreadsRowByRow) {
  const Kernel kernel{.body = "\n    i, j = wp.tid()\n    y[i * 3 + j] = float(10 * i + j)",
                      .outputs = 6,
                      .params = {{"dim", std::string("2,3")}}};
  EXPECT_THAT(kernel.y(), ElementsAre(0, 1, 2, 10, 11, 12));
}

TEST(Programs, MultiplyTilesThatHangOverTheEnd) {
  const Kernel kernel{.body = R"(
    a = wp.tile_load(x, shape=(2, 3))
    wp.tile_store(y, wp.tile_sum(wp.tile_matmul(a, wp.tile_transpose(a)))))",
                      .parameters = "x: wp.array2d(dtype=float), y: wp.array(dtype=float)",
                      .others = {{"x", floats({1, 2, 3, 4}, {2, 2})}},
                      .params = {{"tile_block", int64_t{32}}}};
  EXPECT_THAT(kernel.y(), ElementsAre(4 * 4 + 6 * 6));
  EXPECT_THAT(kernel.gradient(), ElementsAre(8, 12, 8, 12));
}

TEST(Programs, TellTheThreadsOfABlockApart) {
  const Kernel kernel{.body = R"(
    i, lane = wp.tid()
    total = float(0.0)
    for j in range(2):
        total += sum_of(x[lane] * x[lane])
    t = wp.tile(wp.vec2(x[lane], total))
    if lane == 2:
        return
    y[lane] = wp.tile_extract(t, 0, lane + 1) + t[1, 0])",
                      .outputs = 2,
                      .before = R"(
@wp.func
def sum_of(a: float):
    t = wp.tile(a)
    return wp.tile_sum(t)[0] + wp.untile(t) - a)",
                      .params = {{"tile_block", int64_t{3}}}};
  EXPECT_THAT(kernel.y(), ElementsAre(61, 62));
  EXPECT_THAT(kernel.gradient(), ElementsAre(16, 25, 33));
  Kernel parted = kernel;
  parted.body.replace(parted.body.find("range(2)"), 8, "range(lane)");
  EXPECT_THAT(rehearse(parted.launch()).undetermined, HasSubstr("part ways"));
}

TEST(Programs, StoreVoxelsAndIndexArraysByThem) {
  Kernel kernel{.body = R"(
    wp.volume_store_f(v, 1, 0, 0, x[0])
    wp.volume_store_f(v, 99, 0, 0, x[0])
    y[0] = wp.volume_lookup_f(v, 1, 0, 0) + wp.volume_lookup_f(v, 99, 0, 0)
    y[1] = float(wp.volume_lookup_index(v, 1, 2, 3))
    y[2] = wp.volume_sample_index(v, wp.vec3(-8.0, 0.0, -0.25), wp.Volume.LINEAR, x, x[1]))",
                .outputs = 3,
                .parameters = "v: wp.uint64, x: wp.array[float], y: wp.array[float]",
                .others = {{"v.ijk", Tensor::of(DType::i32, {2, 3}, {0, 0, 0, -1, 0, 0})},
                           {"v.values", floats({5, 6})},
                           {"v.background", floats({10})}}};
  kernel.x.resize(512);
  EXPECT_THAT(kernel.y(), ElementsAre(12, 512 + 64 + 16 + 3, 0.75 * 2 + 0.25 * 3));
  EXPECT_EQ(kernel.gradient()[0], 0.75);
  EXPECT_EQ(kernel.gradient()[1], 0.25);
  kernel.threads = 2;
  EXPECT_THAT(rehearse(kernel.launch()).undetermined, HasSubstr("read while threads store"));
}

TEST(Programs, EvaluateKeywordArgumentsAsTheyAreWritten) {
  const Kernel kernel{.body = " y[0] = f(b=wp.atomic_add(x, 0, 1.0), a=wp.atomic_add(x, 0, 1.0))",
                      .before = "@wp.func\ndef f(a: float, b: float):\n    return 10.0 * a + b"};
  EXPECT_THAT(kernel.y(), ElementsAre(32));
}

TEST(Programs, SampleATexture) {
  const Kernel kernel{
      .body = " y[0] = wp.texture_sample(t, x[0], dtype=float)",
      .x = {0.25},
      .parameters = "t: wp.Texture1D, x: wp.array(dtype=float), y: wp.array(dtype=float)",
      .others = {{"t", floats({10, 20, 30, 40}, {4, 1})}},
      .params = {{"samplers", Params::Words{"t=linear,border"}}}};
  EXPECT_THAT(kernel.y(), ElementsAre(7.5));
  EXPECT_THAT(kernel.gradient(), ElementsAre(10));
}

TEST(Programs, BoundRoundingTightly) {
  const Kernel kernel{.body = " y[0] = wp.exp(x[0]) * x[1]", .x = {0.5, 3}};
  const Expectation y = kernel.forward().outputs.at("y")[0];
  EXPECT_THAT(y.value, DoubleNear(3 * std::exp(0.5), 1e-14));
  EXPECT_THAT(y.bound / y.value, AllOf(::testing::Gt(0x1p-24), ::testing::Lt(0x1p-21)));
}

TEST(Programs, AllowBothSidesOnlyOfABranchThatRoundingCanFlip) {
  const auto y_for = [](double limit) {
    return Kernel{.body = " y[0] = 1.0 if x[0] / 3.0 * 3.0 < x[1] else 2.0", .x = {1, limit}}
        .forward()
        .outputs.at("y")[0];
  };
  EXPECT_EQ(y_for(1).value + y_for(1).low, 1);
  EXPECT_EQ(y_for(1).value + y_for(1).high, 2);
  EXPECT_EQ(y_for(1.001).value, 1);
  EXPECT_EQ(y_for(1.001).high, 0);
}

TEST(Programs, LeaveOpenWhatARaceDecides) {
  const Kernel kernel{.body = " y[0] = y[0] + x[wp.tid()]", .threads = 3};
  EXPECT_EQ(kernel.forward().outputs.at("y")[0].kind, Expectation::Kind::open);
  EXPECT_THAT(rehearse(kernel.launch()).race, HasSubstr("data race: one thread writes y[0] here"));
}

TEST(Programs, FindOnlyTheRacesThatCanChangeAResult) {
  const auto findings = [](const std::string& body) {
    return Kernel{.body = "\n    i = wp.tid()\n    " + body,
                  .outputs = 3,
                  .threads = 3,
                  .parameters = "x: wp.array[float], y: wp.array[float], n: wp.array[int]",
                  .others = {{"n", Tensor::zeros(DType::i32, {1})}}}
        .forward()
        .findings;
  };
  EXPECT_THAT(findings("y[0] = x[i]"), ElementsAre(HasSubstr("program.py:6: data race")));
  EXPECT_THAT(findings("y[0] += 1.0\n    x[i] = y[0]"),
              ElementsAre(HasSubstr("reads it on line 7")));
  EXPECT_THAT(findings("y[wp.atomic_add(n, 0, 1) // 2] = x[i]"), ElementsAre(HasSubstr("y[0]")));
  for (const char* right : {"y[0] = x[0]", "y[0] += x[i]", "y[wp.atomic_add(n, 0, 1)] = x[i]",
                            "x[i] = wp.atomic_exch(y, 0, float(i))"}) {
    EXPECT_THAT(findings(right), ElementsAre()) << right;
  }
}

TEST(Programs, RefuseWhatIsNotKnownWhileCompiling) {
  for (const char* value : {"x[0]", "x[0:2][0]", "first(x)", "wp.atomic_add(y, 0, 1.0)"}) {
    const Kernel kernel{.body = std::string(" y[0] = wp.static(") + value + ")",
                        .before = "def first(a): return a[0]"};
    EXPECT_THAT(kernel.error(), HasSubstr("error: in '")) << value;
  }
}

TEST(Programs, RefuseValuesThatGrowWithoutEnd) {
  Kernel tuples{.body = " y[0] = float(len(a))", .before = "a = (1, 2)"};
  Kernel structs{.body = " y[0] = S().a", .before = "S = float"};
  for (int i = 0; i < 80; ++i) {
    tuples.before += "\na = (a, a)";
    structs.before += "\n@wp.struct\nclass S:\n    a: S\n    b: S";
  }
  EXPECT_THAT(tuples.error(), HasSubstr("a tuple of more than"));
  EXPECT_THAT(structs.error(), HasSubstr("a type of more than"));
}

TEST(Programs, GiveTheTrueGradientDespiteAnOverwrite) {
  const Kernel kernel{"\n    y[0] = x[0] * x[0]\n    x[0] = 5.0"};
  EXPECT_THAT(kernel.gradient(), ElementsAre(4, 0, 0));
  EXPECT_THAT(rehearse(kernel.launch()).overwrite, HasSubstr("program.py:6 writes 'x'"));
}

TEST(Programs, TellMistakesAsACompilerDoes) {
  EXPECT_THAT(Kernel{"\n    y[0] = x[3]"}.error(),
              AllOf(HasSubstr("program.py:5:12: error: in 'k': the index 3 is out of range"),
                    HasSubstr("y[0] = x[3]")));
  EXPECT_THAT(Kernel{" y[0] = wp.dot(x[0], 1)"}.error(),
              HasSubstr("no overload of 'wp.dot' takes (float32, int32)"));
  EXPECT_THAT(Kernel{" v = wp.vec3f(1.0, length=4)"}.error(),
              HasSubstr("contradicts the type vec3f"));
  EXPECT_THAT(Kernel{" y[0] = wp.dense_subs(x[0])"}.error(),
              HasSubstr("wp.dense_subs is not supported"));
  const Kernel endless{"\n    while True:\n        pass"};
  EXPECT_THAT(testing::message_of([&] { rehearse(endless.launch(), {.most_steps = 1000}); }),
              HasSubstr("does a loop never end?"));
  const Kernel recursive{.body = " y[0] = f(x[0])",
                         .before = "@wp.func\ndef f(a: float):\n    return f(a)"};
  EXPECT_THAT(recursive.error(), HasSubstr("'f' calls itself"));
  EXPECT_THAT((Kernel{.body = " pass", .threads = (int64_t{1} << 31) + 1}.error()),
              HasSubstr("an extent may be at most 2^31"));
}

}  // namespace
}  // namespace adjudge::reference::program
