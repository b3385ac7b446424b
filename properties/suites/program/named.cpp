#include "properties/suites/program/named.hpp"

#include "core/ops/program/options.hpp"
#include "properties/suites/program/case_maker.hpp"

namespace adjudge::properties::program {
namespace {

struct Named {
  const char* name;
  const char* body;
  const char* parameters = "x: Floats, y: Floats";
  const char* before = "";
  std::map<std::string, Interval> ranges;
};

constexpr const char* kGrid = "x: wp.array2d(dtype=float), y: Floats";
constexpr const char* kVectors = "x: Floats, y: wp.array(dtype=wp.vec3)";

std::vector<Named> loops() {
  return {{"row_product", R"(
    i = wp.tid()
    product = float(1.0)
    for k in range(x.shape[1]):
        product *= x[i, k]
    y[i] = product)",
           kGrid},
          {"sum_then_scale", R"(
    i = wp.tid()
    factor = x[i, 0]
    total = float(0.0)
    for k in range(x.shape[1]):
        total += x[i, k]
    y[i] = total * factor)",
           kGrid},
          // More trips than a reverse pass can keep states for.
          {"long_recurrence",
           R"(
    i = wp.tid()
    state = x[i]
    for k in range(trips):
        state = state * 0.96875 + 0.0625 * wp.sin(state + x[k % 3])
    y[i] = state)",
           "x: Floats, trips: int, y: Floats",
           "",
           {{"trips", {33, 90}}}},
          {"search", R"(
    i = wp.tid()
    left = x[i] * x[i] + 3.0
    k = int(0)
    while True:
        k += 1
        if k % 3 == 0:
            continue
        left = left * 0.5 + 0.125 * wp.cos(x[k])
        if left < 0.7 or k > 6:
            break
    y[i] = left * float(k))"},
          {"swap_in_loop", R"(
    i = wp.tid()
    a = x[i, 0]
    b = x[i, 1]
    for k in range(x.shape[1]):
        for j in range(k):
            a, b = b, a * x[i, j] + b
    y[i] = a - 2.0 * b)",
           kGrid}};
}

std::vector<Named> memory() {
  return {{"component_store", "\n    i = wp.tid()\n    y[i].y = 2.0 * x[i]", kVectors},
          {"component_add", "\n    i = wp.tid()\n    y[i].z += 2.0 * x[i]", kVectors},
          {"component_overwritten", R"(
    i = wp.tid()
    v1 = wp.vec3(x[i])
    v1[1] = 0.5
    y[i] = v1 * x[i])",
           kVectors},
          {"add_in_place", R"(
    i = wp.tid()
    y[i] += x[i]
    y[i] += x[i + 1] * x[i]
    y[i] -= x[0])"},
          {"store_twice", R"(
    i = wp.tid()
    y[i] = x[i] * x[i]
    y[i] = 3.0 * x[i + 1])"},
          {"store_then_load", R"(
    i = wp.tid()
    y[2 * i] = x[i] * x[i]
    y[2 * i + 1] = y[2 * i] * x[i])"},
          {"chosen_element", "\n    i = wp.tid()\n    y[i] = x[i] if i % 2 == flag else x[i + 1]",
           "x: Floats, flag: int, y: Floats"},
          {"early_return", R"(
    i = wp.tid()
    if i < 32 and i % 4 != 1:
        return
    y[i] = x[i] * x[i])"},
          {"slices", R"(
    i = wp.tid()
    column = x[:, 1]
    backward = x[i, ::-1]
    y[i] = column[i] * backward[0] + float(backward.shape[0]))",
           kGrid},
          {"array_of_structs", R"(
    i = wp.tid()
    body = x[i]
    body.velocity = body.velocity / (1.0 + body.mass * body.mass)
    y[i] = body)",
           "x: wp.array(dtype=Body), y: wp.array(dtype=Body)",
           "@wp.struct\nclass Body:\n    mass: float\n    kind: wp.int8\n    velocity: wp.vec3\n"}};
}

std::vector<Named> language() {
  return {{"overloads", "\n    i = wp.tid()\n    y[i] = first(x, i) + 8.0 * first(wide, i)",
           "x: Floats, wide: wp.array(dtype=wp.float64), y: Floats", R"(@wp.func
def first(a: Floats, i: int):
    return float(a[i]) * 2.0
@wp.func
def first(a: wp.array(dtype=wp.float64), i: int):
    return float(a[i]) * 3.0
)"},
          {"overloads_by_rank", "\n    i = wp.tid()\n    y[i] = fetch(x, 1) + 8.0 * fetch(x[i], 0)",
           kGrid, R"(@wp.func
def fetch(a: wp.array(dtype=float), k: int):
    return a[k] * 2.0
@wp.func
def fetch(a: wp.array2d(dtype=float), k: int):
    return a[0, k] * 3.0
)"},
          {"integers",
           R"(
    i = wp.tid()
    a = x[i]
    y[i, 0] = a // 4 + 100 * (a % 4)
    y[i, 1] = (a << 3) ^ (a >> 1) | (~a & 5)
    y[i, 2] = int(wp.uint8(a) + wp.uint8(200))
    y[i, 3] = int(wp.int64(a) * wp.int64(3000000000) // wp.int64(1000000))
    y[i, 4] = int(float(a) * 0.25) + wp.clamp(a, -3, 2) * wp.sign(a))",
           "x: wp.array(dtype=int), y: wp.array2d(dtype=int)",
           "",
           {{"x", {-9, 9}}}},
          {"precisions", R"(
    i = wp.tid()
    narrow = half[i] * wp.float16(x[i])
    y[i] = wp.sqrt(x[i] * x[i] + wp.float64(1.0)) * wp.float64(narrow))",
           "x: wp.array(dtype=wp.float64), half: wp.array(dtype=wp.float16), "
           "y: wp.array(dtype=wp.float64)"},
          {"guarded_index", R"(
    i = wp.tid()
    if i > 0 and x[i - 1] > 0.5 or i + 1 < len(x) and x[i + 1] < 0.5:
        y[i] = x[i] * x[i]
    else:
        y[i] = -x[i])"}};
}

std::vector<Named> builtins() {
  return {{"textured",
           "\n    i = wp.tid()\n    y[i] = wp.texture_sample(image, x[i] * 0.75, dtype=float)",
           "image: wp.Texture2D, x: wp.array(dtype=wp.vec2), y: Floats"},
          {"voxels", R"(
    i = wp.tid()
    y[i] = wp.volume_sample_f(grid, wp.volume_world_to_index(grid, x[i]), wp.Volume.LINEAR))",
           "grid: wp.uint64, x: wp.array(dtype=wp.vec3), y: Floats"},
          {"tile_views", R"(
    i = wp.tid()
    t = wp.tile_load(x, shape=(4, 3), offset=(4 * i, 0))
    picked = t[wp.tile_arange(3, 0, -1, dtype=int), :] * wp.tile_transpose(t[1:])
    bent = wp.tile_map(wp.sin, picked) + wp.tile_broadcast(wp.tile_sum(t, axis=0), (3, 3))
    wp.tile_store(y, wp.tile_reshape(bent, (9,)), offset=9 * i))",
           kGrid},
          {"tiled", R"(
    i = wp.tid()
    left = wp.tile_load(a, shape=(4, 3), offset=(4 * i, 0))
    right = wp.tile_load(b, shape=(3, 5))
    product = wp.tile_zeros(shape=(4, 5), dtype=float)
    wp.tile_matmul(left, right, product)
    wp.tile_store(y, wp.tile_sum(product), offset=(i,)))",
           "a: wp.array2d(dtype=float), b: wp.array2d(dtype=float), y: Floats"}};
}

std::vector<Named> utilities() {
  return {{"draws", R"(
    i = wp.tid()
    state = wp.rand_init(seed, i)
    saved = state
    y[i, 0] = x[i] * wp.randf(state) + wp.randn(state) + shifted(state, wp.randf(state, -1.0, 2.0))
    y[i, 1] = float(wp.poisson(state, 3.0) + wp.poisson(state, 25.0)) + wp.randf(saved)
    y[i, 2 + wp.randi(state, 0, 2)] += x[wp.sample_cdf(state, x)] * wp.randf(states[i])
    y[i, 4] = wp.dot(wp.vec3(*wp.sample_unit_disk(state), x[i]), wp.sample_unit_sphere(state))
    y[i, 5] = float(wp.randu(states[i]) >> wp.uint32(8)) - float(state >> wp.uint32(8)))",
           "seed: int, states: wp.array(dtype=wp.uint32), x: Floats, y: wp.array2d(dtype=float)",
           R"(@wp.func
def shifted(state: wp.uint32, by: float):
    return wp.randf(state) + by
)"},
          {"noisy", R"(
    i = wp.tid()
    state = wp.rand_init(7)
    flow = wp.curlnoise(state, wp.vec2(x[i], 0.3), octaves=wp.uint32(2), gain=0.75)
    y[i] = wp.noise(state, flow) + wp.pnoise(state, 4.0 * x[i] * x[i], 3))"},
          {"random_tiles", R"(
    i = wp.tid()
    state = wp.rand_init(3, i)
    drawn = wp.tile_randf(70, state, -1.0, 2.0)
    drawn += wp.tile_randf(shape=70, rng=state, storage="shared")
    wp.tile_store(y[i], drawn + wp.tile_load(x, shape=70))
    wp.tile_store(n[i], wp.tile_randi(5, state, -3, 9) + wp.tile_randi(5, state)))",
           "x: Floats, y: wp.array2d(dtype=float), n: wp.array2d(dtype=int)"},
          {"state_moves_on", R"(
    i = wp.tid()
    state = wp.rand_init(7, i)
    smooth = wp.noise(state, x[i])
    y[i] = smooth + wp.randf(state))"},
          {"bits_and_slices", R"(
    i = wp.tid()
    bits = wp.cast(x[i], wp.uint32)
    count = wp.bit_count(bits) + wp.bit_count(wp.int8(-i)) + wp.lower_bound(x, 1, 4, x[i])
    m = wp.mat33(*x[0:9])
    column = m[::-1, i % 3]
    y[i] = wp.determinant(m[1:, ::2]) * column[0] + wp.value(wp.length_sq(column[::2]))
    y[i] += float(count + int(wp.unot(i))) + wp.cast(bits >> wp.uint32(1), float))"}};
}

std::vector<Named> factors_and_levels() {
  constexpr const char* kSystems =
      "a: wp.array2d(dtype=float), b: Floats, y: wp.array2d(dtype=float), z: Floats";
  return {{"factored", R"(
    i = wp.tid()
    matrix = wp.tile_load(a, shape=(4, 4), offset=(4 * i, 0))
    wp.tile_store(y, wp.tile_cholesky(matrix, fill_mode="upper"), offset=(4 * i, 0))
    rest = wp.tile_load(b, shape=4, offset=4 * i)
    wp.tile_store(z, wp.tile_lower_solve(wp.tile_cholesky(matrix), rest), offset=4 * i)
    other = wp.tile_load(a, shape=(4, 4), offset=(4 * i, 4))
    packed, swaps, info = wp.tile_lu(other)
    wp.tile_store(y, packed, offset=(4 * i, 4))
    symmetric, pairs, zero = wp.tile_ldlt(other, fill_mode="upper")
    wp.tile_store(y, symmetric, offset=(4 * i, 8))
    wp.tile_store(pivots, swaps, offset=8 * i)
    wp.tile_store(pivots, pairs, offset=8 * i + 4))",
           "a: wp.array2d(dtype=float), b: Floats, y: wp.array2d(dtype=float), z: Floats, "
           "pivots: wp.array(dtype=int)"},
          {"transposed_factor", R"(
    i = wp.tid()
    root = wp.tile_cholesky(wp.tile_load(a, shape=(2, 2), offset=(2 * i, 0)), fill_mode="upper")
    rest = wp.tile_load(b, shape=2, offset=2 * i)
    wp.tile_store(z, wp.tile_lower_solve(wp.tile_transpose(root), rest), offset=2 * i))",
           kSystems},
          {"solved_in_place", R"(
    i = wp.tid()
    matrix = wp.tile_load(a, shape=(5, 5), offset=(5 * i, 0), storage="shared")
    wp.tile_cholesky_inplace(matrix, fill_mode="upper", zero_opposite=False)
    wp.tile_store(y, matrix, offset=(5 * i, 0))
    rest = wp.tile_load(b, shape=5, offset=5 * i, storage="shared")
    wp.tile_cholesky_solve_inplace(matrix, rest, fill_mode="upper")
    wp.tile_upper_solve_inplace(matrix, rest)
    wp.tile_store(z, rest, offset=5 * i))",
           kSystems},
          {"spectra", R"(
    i = wp.tid()
    rows = wp.tile_load(x, shape=(2, 32), offset=(2 * i, 0))
    wp.tile_fft(rows)
    more = rows + wp.tile_load(x, shape=(2, 32), offset=(2 * i, 0))
    wp.tile_ifft(more)
    wp.tile_store(y, more, offset=(2 * i, 0)))",
           "x: wp.array2d(dtype=wp.vec2), y: wp.array2d(dtype=wp.vec2)"},
          {"levels_and_voxels", R"(
    i = wp.tid()
    y[i] = wp.texture_sample(image, x[i], dtype=float, lod=1.5 * x[i][0])
    wp.volume_store_v(grid, i, 0, 1, wp.vec3(x[i][0], x[i][1], float(wp.volume_voxel_count(grid)))))",
           "image: wp.Texture2D, grid: wp.uint64, x: wp.array(dtype=wp.vec2), y: Floats"}};
}

std::vector<Named> geometry() {
  return {
      {"closest_points", R"(
    i = wp.tid()
    if meshes[i] != wp.uint64(0):
        y[i] = offset(meshes[i], x[i])
    inside, face, u, v = float(0.0), int(0), float(0.0), float(0.0)
    if wp.mesh_query_point_sign_winding_number(meshes[0], x[i], 0.5, inside, face, u, v):
        z[i] = wp.mesh_eval_velocity(meshes[0], face, u, v) * inside)",
       "meshes: wp.array(dtype=wp.uint64), x: Points, y: Points, z: Points", R"(
Points = wp.array(dtype=wp.vec3)
@wp.func
def offset(mesh: wp.uint64, p: wp.vec3):
    hit = wp.mesh_query_point_sign_normal(mesh, p, 10.0)
    return (p - wp.mesh_eval_position(mesh, hit.face, hit.u, hit.v)) * hit.sign
)"},
      {"ray_hits", R"(
    i = wp.tid()
    root = wp.mesh_get_group_root(mesh, i % 4)
    hit = wp.mesh_query_ray(mesh, x[i], d[i], 100.0)
    if hit.result:
        y[i] = wp.mesh_eval_face_normal(mesh, hit.face) * hit.t + wp.mesh_get_point(mesh, 3 * hit.face)
    n[i] = wp.mesh_query_ray_count_intersections(mesh, x[i], -d[i], root))",
       "mesh: wp.uint64, x: Points, d: Points, y: Points, n: wp.array(dtype=int)",
       "Points = wp.array(dtype=wp.vec3)\n"},
      {"overlaps", R"(
    i = wp.tid()
    item = int(0)
    query = wp.bvh_query_aabb(tree, x[i] - wp.vec3(0.25), x[i], roots[i])
    while wp.bvh_query_next(query, item):
        y[i] += w[item] * x[i][0]
    along = wp.bvh_query_capsule(tree, x[i], wp.vec3(0.6, -0.8, 0.0), 0.125)
    while wp.bvh_query_next(along, item, 0.25):
        n[i] += 1 << item
    for face in wp.mesh_query_sphere(mesh, x[i], 0.4):
        n[i] += 1024 * wp.mesh_get(mesh).indices[3 * face])",
       "tree: wp.uint64, roots: wp.array(dtype=int), mesh: wp.uint64, "
       "x: wp.array(dtype=wp.vec3), w: Floats, y: Floats, n: wp.array(dtype=int)"},
      {"neighbours", R"(
    i = wp.hash_grid_point_id(grid, wp.tid())
    force = wp.vec3()
    for j in wp.hash_grid_query(grid, x[i], radius):
        gap = wp.length(x[i] - x[j])
        if j != i and gap < radius:
            force += (x[i] - x[j]) * (radius - gap)
    y[i] = force)",
       "grid: wp.uint64, x: wp.array(dtype=wp.vec3), radius: float, y: wp.array(dtype=wp.vec3)"}};
}

Case case_of(const Named& named) {
  const std::string source = std::string("import warp as wp\nFloats = wp.array(dtype=float)\n") +
                             named.before + "@wp.kernel\ndef " + named.name + "(" +
                             named.parameters + "):" + named.body + "\n";
  return case_of_kernel(source, "named.py", named.name);
}

/// Only the tasks around numbers 2^31 and 2^32 run.
Case past_32_bits() {
  Case c = case_of({"far_tasks", R"(
    i, j = wp.tid()
    if i % 32768 == 0 and j < 2:
        y[i // 16384 + j] = x[j] * float(i + j))"});
  set_dim(c, {65537, 65536});
  c.inputs = {{"x", Tensor::of(DType::f32, {2}, {3, 5})}, {"y", Tensor::zeros(DType::f32, {6})}};
  c.seeds = {{"y", Tensor::of(DType::f32, {6}, {0, 0, 1, 2, 3, 4})}};
  for (const int64_t task : {int64_t{1} << 31, int64_t{1} << 32}) {
    c.launch.windows.push_back({task - 2, task + 2});
  }
  return c;
}

}  // namespace

void add_named_programs(Catalogue& catalogue) {
  for (const auto group :
       {loops, memory, language, builtins, factors_and_levels, utilities, geometry}) {
    for (const Named& named : group()) {
      const auto generate = [named](Draw& draw) {
        const CaseMaker maker({.partial = case_of(named), .ranges = named.ranges});
        return draw.number() % 5 == 4 ? maker.awkward(draw) : maker.typical(draw);
      };
      catalogue.add({.op = std::string(adjudge::program::kRun),
                     .variant = named.name,
                     .suite = "boundary",
                     .name = "named",
                     .cases = 5,
                     .generate = generate,
                     .adjoint = std::string_view(named.name) != "integers",
                     .has_source = true});
    }
  }
  catalogue.add_boundary("past-32-bits", past_32_bits());
  catalogue.properties.back().needs.launch = true;
  catalogue.properties.back().has_source = true;
}

}  // namespace adjudge::properties::program
