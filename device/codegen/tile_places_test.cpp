// Tiles are memory in Warp and values here, so changes in place are held against the reference.
#include <gmock/gmock.h>

#include "device/codegen/compiler.hpp"
#include "testing/errors.hpp"
#include "testing/gate.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kTileKernels = R"(import warp as wp
Floats = wp.array(dtype=float)
Grid = wp.array2d(dtype=float)

@wp.struct
class Body:
    mass: float
    at: wp.vec2
    fixed: bool

@wp.func
def heavier(a: Body, b: Body):
    if a.mass > b.mass:
        return a
    return b

@wp.func
def blend(x: float, y: float, s: float):
    return wp.sin(x) * s + y

@wp.func
def product(x: float, y: float):
    return x * y

@wp.func
def corner(t: wp.tile(dtype=float, shape=(3,)), i: int):
    return t[i] * t[0]

@wp.func
def bump(t: wp.tile(dtype=float, shape=(3,)), i: int, x: float):
    if i >= 3:
        return x
    t[i] += x
    return t[i] * x

@wp.kernel
def views(x: Grid, y: Grid):
    i, lane = wp.tid()
    t = wp.tile_load(x, shape=(4, 6), offset=(4 * i, 0))
    flipped = wp.tile_transpose(t)
    part = flipped[::-2, 1:3]
    part += t[1:, :2] * t[:3, 4:]
    t[1:] = t[:-1]
    for k in range(i % 2 + 2):
        row = t[k]
        wp.tile_axpy(x[0, k], row * t[3], row)
    wp.tile_assign(t, wp.tile_broadcast(t[2, 3:], (2, 3)), offset=(i % 2, 1))
    order = wp.tile_arange(3, -3, -1, dtype=int)
    square = wp.tile_diag_add(wp.tile_reshape(t, (6, 4))[:4], wp.tile_squeeze(flipped[5:]))
    wp.tile_store(y, t[:, order] + wp.tile_broadcast(wp.tile_sum(square, axis=0)[1:2], (4, 6)), (4 * i, 0))

@wp.kernel
def orders(x: Grid, y: Grid):
    i, lane = wp.tid()
    t = wp.tile_load(x[i], shape=7)
    mixed = wp.tile_map(blend, t, t[::-1], x[i, 0])
    wp.tile_store(y[i], wp.tile_scan_inclusive(t) * wp.tile_scan_exclusive(mixed))
    wp.tile_store(y[i], wp.tile_scan_max_inclusive(t) - wp.tile_scan_min_inclusive(t), 7)
    pairs = wp.tile_reshape(t[:6], (2, 3))
    wp.tile_store(y[i], wp.tile_reduce(wp.min, pairs, axis=0), 14)
    wp.tile_store(y[i], wp.tile_reduce(product, pairs, axis=1), 17)
    wp.tile_store(y[i], wp.tile_dot(t, mixed) * wp.tile_astype(wp.tile_argmax(t), float), 19)
    wp.tile_sort(t, mixed)
    rows = wp.tile_arange(8, -2, -3, dtype=int)
    wp.tile_store_indexed(y[i], rows, wp.tile_load_indexed(x[i], rows, 4) + mixed[:4] * t[3:], 21)
    wp.tile_atomic_add_indexed(y[i], rows / 4, t[:4], 30)

@wp.kernel
def in_step(x: Grid, y: Grid):
    i, lane = wp.tid()
    t = wp.tile_load(x[i], shape=9, storage="shared")
    sums = wp.tile_zeros((2, 3), float, storage="shared")
    for k in range(lane, 9, wp.block_dim()):
        if k == 4:
            continue
        if k > 7:
            break
        t[k] = t[k] * x[i, 8 - k]
    if lane % 2 == 0:
        own = t[lane]
        if lane < 3:
            sums[0, lane] = own
    else:
        sums[1, 1] += t[lane]
    gain = bump(sums[0], lane, x[i, lane])
    wp.tile_scatter_add(t, lane // 2, gain, lane != 1)
    wp.tile_scatter_masked(t, 8 - lane, gain * gain, lane < 2)
    wp.tile_store(y[i], t * wp.tile_from_thread(9, gain, 2))
    if lane < 2:
        y[i, 9 + lane] = corner(sums[lane], 2 - lane) + sums[lane][1]

@wp.kernel
def structs(x: Grid, y: Grid):
    i, lane = wp.tid()
    bodies = wp.tile(Body(x[i, lane], wp.vec2(x[i, lane + 1], 1.0), lane == 0))
    if lane < 2:
        bodies[0].at[lane] = x[i, 7 + lane]
    stack = wp.tile_stack(4, float)
    for k in range(2):
        wp.tile_stack_push(stack, x[i, k + lane] * bodies[1].mass, lane < 2 - k)
    count = wp.tile_stack_count(stack)
    value, slot = wp.tile_stack_pop(stack)
    popped = wp.tile_sum(wp.tile(wp.where(slot >= 0, value * value, 0.0)))[0]
    heaviest = wp.tile_reduce(heavier, bodies)[0]
    total = wp.tile_sum(bodies + bodies)[0]
    if lane == 0:
        y[i, 0] = popped * float(count + wp.tile_stack_count(stack))
        y[i, 1] = heaviest.mass + wp.dot(total.at, total.at)
)";

TEST(TilePlaces, AgreeWithTheReference) {
  const testing::Scratch scratch;
  const std::filesystem::path file = scratch.write("tiles.py", kTileKernels);
  const testing::Gate gate({"--kernel", file, "--dim", "2", "--tile-block", "5", "--impl", "cuda"});
  EXPECT_EQ(gate.finished().status, 0) << gate.finished().out << gate.finished().err;
  EXPECT_EQ(gate.results("pass").size(), gate.results().size());
}

TEST(TilePlaces, RefuseAChangeThatCannotBeFollowed) {
  const auto refusal_after = [](const std::string& lines) {
    const std::string source = R"(import warp as wp
@wp.kernel
def k(x: wp.array[float]):
    a = wp.tile_load(x, 4)
    b = wp.tile_load(x, 4, 4)
    v = a[:2]
    )" + lines + "\n    wp.tile_store(x, v)\n";
    return testing::message_of([&] { Compiler(source, "a.py", {}).compile("k"); });
  };
  EXPECT_THAT(refusal_after("if x[0] > 0.0: v = b[2:]\n    a += b"),
              ::testing::HasSubstr("'v' may or may not be a view"));
  EXPECT_THAT(refusal_after("a = a * b\n    a += b"),
              ::testing::HasSubstr("whose name has gone to another"));
  EXPECT_EQ(refusal_after("w = wp.tile_broadcast(b, (4,))\n    b = a * b\n    wp.tile_store(x, w)"),
            "(nothing was thrown)");
}

}  // namespace
}  // namespace adjudge::codegen
