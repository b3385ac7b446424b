#include "bench/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/ops/op.hpp"
#include "core/ops/random/builtins.hpp"
#include "core/ops/tile/moves/table.hpp"

namespace adjudge::bench {
namespace {

using properties::Random;

/// Uniform in [low, high). A large tensor repeats a stretch of prime length, which is much faster.
Tensor noise(Random& random, DType dtype, const Shape& shape, double low = -1, double high = 1) {
  constexpr int64_t kStretch = 65521;
  Tensor stretch = Tensor::zeros(dtype, {std::min(count_of(shape), kStretch)});
  for (int64_t i = 0; i < stretch.scalar_count(); ++i) stretch.set(i, random.real(low, high));
  const Bytes& pattern = stretch.storage();
  Bytes bytes(count_of(shape) * size_of(dtype));
  for (size_t at = 0; at < bytes.size(); at += pattern.size())
    std::copy_n(pattern.begin(), std::min(pattern.size(), bytes.size() - at), &bytes[at]);
  return Tensor::from_bytes(dtype, shape, std::move(bytes));
}

/// The side of the least cube, in powers of two, that has this many cells.
int64_t side_for(int64_t cells, int dims) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(cells - 1)));
  return int64_t{1} << (bits + dims - 1) / dims;
}

/// Points in [0, extent) on each axis. Coherent ones are a lattice turned by 10 degrees, as when
/// an image is warped; the others are scattered.
Tensor points(Random& random, int dims, int64_t count, bool coherent, double extent) {
  constexpr double kCos = 0.984807753;
  constexpr double kSin = 0.173648178;
  constexpr double kFit = 1 / (kCos + kSin);
  const int64_t side = side_for(count, dims);
  std::vector<float> values;
  values.reserve(count * dims);
  for (int64_t point = 0; point < count; ++point) {
    std::array<double, 3> at{};
    for (int64_t axis = 0, rest = point; axis < dims; ++axis, rest /= side) {
      at[axis] = coherent
                     ? (static_cast<double>(rest % side) + 0.3) / static_cast<double>(side) - 0.5
                     : random.real(-0.5, 0.5);
    }
    if (coherent)
      at = {kFit * (kCos * at[0] - kSin * at[1]), kFit * (kSin * at[0] + kCos * at[1]), at[2]};
    for (int axis = 0; axis < dims; ++axis)
      values.push_back(static_cast<float>((at[axis] + 0.5) * extent));
  }
  const auto bytes = std::as_bytes(std::span(values));
  return Tensor::from_bytes(DType::f32, {count, dims}, {bytes.begin(), bytes.end()});
}

/// Validates the case, and seeds each of its outputs that takes a seed.
Case seeded(Random& random, Case c) {
  const Signature signature = validate(c);
  c.seeds.emplace();
  for (const TensorSpec& output : find_op(c.op).outputs) {
    if (!output.differentiable) continue;
    const TensorType& type = signature.outputs.at(output.name);
    (*c.seeds)[output.name] = noise(random, type.dtype, type.shape);
  }
  return c;
}

/// A full cube of voxels, with 16 samples for each.
Case volume_case(Random& random, const std::string& op, int channels, int64_t samples,
                 bool coherent) {
  const int64_t side = std::max<int64_t>(side_for(samples / 16, 3), 32);
  const int64_t voxels = side * side * side;
  Tensor ijk = Tensor::zeros(DType::i32, {voxels, 3});
  for (int64_t voxel = 0; voxel < voxels; ++voxel) {
    for (int64_t axis = 0, rest = voxel; axis < 3; ++axis, rest /= side)
      ijk.set_integer(3 * voxel + axis, rest % side);
  }
  return seeded(
      random,
      {.op = op,
       .params = {{"mode", std::string("linear")}},
       .inputs = {{"ijk", ijk},
                  {"values", noise(random, DType::f32, {voxels, channels})},
                  {"background", noise(random, DType::f32, {channels})},
                  {"uvw", points(random, 3, samples, coherent, static_cast<double>(side))}}});
}

Case matmul_case(Random& random, DType dtype, int64_t size, int64_t batches) {
  Case c{.op = "tile.matmul",
         .inputs = {{"a", noise(random, dtype, {batches, size, size})},
                    {"b", noise(random, dtype, {batches, size, size})}}};
  validate(c);
  return c;
}

Case mipmap_case(Random& random, int64_t samples) {
  Case c = texture_case(random, 2, 4, samples, true).forward();
  c.op = "texture.sample_lod";
  c.variant = "hardware";
  c.params = {{"filter", std::string("linear")},
              {"mip_filter", std::string("linear")},
              {"address", c.params.words("address")}};
  c.inputs["lod"] = noise(random, DType::f32, {samples}, 0, 2);
  return seeded(random, c);
}

/// Each item is one matrix, or one row, of this shape.
void add_tile_work(std::vector<Workload>& all, const std::string& op, DType dtype,
                   const Shape& one) {
  constexpr int64_t kBytes = 1 << 26;
  all.push_back({.id = fmt::format("{}/{}.{}", op, name_of(dtype), one.back()),
                 .item = one.size() == 1 ? "row" : "matrix",
                 .make =
                     [=](Random& random, int64_t items) {
                       Shape shape = one;
                       shape.insert(shape.begin(), items);
                       return seeded(random,
                                     {.op = op, .inputs = {{"a", noise(random, dtype, shape)}}});
                     },
                 .counted_items = 2,
                 .timed_items = kBytes / (count_of(one) * static_cast<int64_t>(size_of(dtype))),
                 .counted_against_warp = true,
                 .timed_against_warp = true});
}

const char* pattern_name(bool coherent) { return coherent ? "coherent" : "scattered"; }

void add_samplers(std::vector<Workload>& all, bool coherent) {
  constexpr int64_t kCounted = 4096;
  for (const auto& [dims, channels] : {std::pair{2, 1}, {2, 4}, {3, 1}}) {
    all.push_back(
        {.id = fmt::format("texture.sample/{}d.f32x{}.{}", dims, channels, pattern_name(coherent)),
         .item = "sample",
         .make =
             [=](Random& random, int64_t items) {
               return texture_case(random, dims, channels, items, coherent);
             },
         .counted_items = kCounted,
         .timed_items = 1 << (channels == 1 ? 24 : 22),
         .least_advantage = 2});
    // Warp samples through the texture unit, so this variant does the same work.
    Workload unit = all.back();
    unit.id += ".hardware";
    unit.make = [precise = unit.make](Random& random, int64_t items) {
      Case c = precise(random, items);
      c.variant = "hardware";
      return c;
    };
    unit.counted_against_warp = true;
    unit.timed_items = 0;
    all.push_back(unit);
  }
  for (const auto& [op, channels] : {std::pair{"volume.sample", 1}, {"volume.sample_grad", 3}}) {
    all.push_back(
        {.id = fmt::format("{}/f32x{}.{}", op, channels, pattern_name(coherent)),
         .item = "sample",
         .make = [=](Random& random,
                     int64_t items) { return volume_case(random, op, channels, items, coherent); },
         .counted_items = kCounted,
         .timed_items = 1 << 22,
         .counted_against_warp = true,
         .timed_against_warp = true});
  }
}

/// Tiles of 32 x 32 or rows of 1,024, and 256 points in each. Those of an array lie end to end.
Case move_case(Random& random, const std::string& op, int64_t tiles) {
  constexpr int64_t kSide = 32;
  constexpr int64_t kPoints = 256;
  const auto table = [](const Shape& shape, const std::function<int64_t(int64_t)>& entry) {
    Tensor numbers = Tensor::zeros(DType::i32, shape);
    for (int64_t at = 0; at < numbers.count(); ++at) numbers.set_integer(at, entry(at));
    return numbers;
  };
  const auto data = [&](const Shape& shape) { return noise(random, DType::f32, shape); };
  Case c{.op = op, .inputs = {{"a", data({tiles, kSide, kSide})}}};
  if (std::ranges::count(tile::kOrderings, op) > 0) {
    c.inputs["a"] = data({tiles, kSide * kSide});
    if (op == tile::kSort) c.inputs["values"] = data({tiles, kSide * kSide});
    validate(c);
    return c;
  }
  if (std::ranges::count(tile::kElementwise, op) > 0) {
    c.inputs["b"] = data({tiles, kSide, kSide});
    if (op == tile::kAxpy) c.inputs["alpha"] = data({tiles});
    if (op == tile::kMap) c.params.set("function", std::string("mul"));
    return seeded(random, c);
  }
  const tile::Move& move = tile::move_of(op);
  const int64_t apart = move.on_array ? kSide : 0;
  const int64_t side = op == "tile.assign" ? kSide / 2 : kSide;
  if (move.on_array) c.inputs["a"] = data({tiles * kSide, kSide});
  if (move.map == tile::Map::broadcast) c.inputs["a"] = data({tiles, kSide});
  if (move.map == tile::Map::squeeze) c.inputs["a"] = data({tiles, kSide, 1, kSide});
  if (move.map == tile::Map::to_tile) c.inputs["a"] = data({tiles, kPoints, 3});
  if (move.map == tile::Map::from_tile) c.inputs["a"] = data({tiles, 3, kPoints});
  if (move.map == tile::Map::convert) c.params.set("dtype", std::string("f16"));
  if (move.has_shape())
    c.params.set("shape", std::string(move.map == tile::Map::reshape ? "16,64" : "32,32"));
  if (move.has_offsets())
    c.inputs["offsets"] =
        table({tiles, 2}, [&](int64_t at) { return at % 2 == 0 ? at / 2 * apart : 0; });
  if (move.map == tile::Map::indexed)
    c.inputs["indices"] = table({tiles, kSide}, [](int64_t at) { return at * 13 % kSide; });
  if (move.map == tile::Map::points) {
    c.inputs["indices"] = table({tiles, kPoints, 2}, [&](int64_t at) {
      const int64_t element = at / 2 * 77 % (kSide * kSide);
      return at % 2 == 0 ? at / 2 / kPoints * apart + element / kSide : element % kSide;
    });
  }
  if (!move.reads())
    c.inputs["t"] =
        data(move.map == tile::Map::points ? Shape{tiles, kPoints} : Shape{tiles, side, side});
  c = seeded(random, c);
  // An array is updated in place, and so is its gradient.
  if (move.on_array && !move.reads()) c.wants = {{"t"}};
  return c;
}

void add_moves(std::vector<Workload>& all) {
  std::vector<std::string> ops(tile::kOrderings.begin(), tile::kOrderings.end());
  ops.insert(ops.end(), tile::kElementwise.begin(), tile::kElementwise.end());
  for (const tile::Move& move : tile::kMoves) ops.emplace_back(move.op);
  for (const std::string& op : ops) {
    all.push_back(
        {.id = op + "/f32",
         .item = "tile",
         .make = [=](Random& random, int64_t items) { return move_case(random, op, items); },
         .counted_items = 2,
         .timed_items = 1 << 14,
         .counted_against_warp = true,
         .timed_against_warp = true});
  }
}

/// Periods are 16, and a curl has two octaves. Only a point wants a gradient, as in Warp.
Case random_case(Random& random, const random::Overload& overload, int64_t items) {
  const std::map<std::string, std::pair<double, double>> ranges{
      {"state", {0, 0x1p32}}, {"octaves", {2, 2}}, {"gain", {0.5, 0.5}}, {"lacunarity", {2, 2}}};
  Case c{.op = overload.op()};
  for (const random::Parameter& parameter : overload.parameters) {
    const auto [low, high] = ranges.contains(parameter.name)
                                 ? ranges.at(parameter.name)
                                 : std::pair(parameter.is_real() ? 0.0 : 16.0, 16.0);
    c.inputs[parameter.name] =
        noise(random, parameter.dtype, parameter.shape_for(items), low, high);
  }
  if (overload.dimensions() == 0) {
    validate(c);
    return c;
  }
  c = seeded(random, c);
  c.wants = {{overload.parameters[1].name}};
  return c;
}

void add_random(std::vector<Workload>& all) {
  for (const char* id : {"randf/unit", "randn/f32", "poisson/f32", "sample_unit_sphere/f32",
                         "noise/1d", "noise/3d", "pnoise/2d", "curlnoise/2d", "curlnoise/4d"}) {
    const random::Overload& overload = *std::ranges::find(
        random::overloads(), id, [](const auto& each) { return each.name + "/" + each.variant; });
    all.push_back(
        {.id = std::string(random::kPrefix) + id,
         .item = "sample",
         .make = [&overload](Random& stream,
                             int64_t items) { return random_case(stream, overload, items); },
         .counted_items = overload.name == "curlnoise" ? 32 : 256,
         .timed_items = 1 << 23,
         .counted_against_warp = true,
         .timed_against_warp = true});
  }
}

std::vector<Workload> all_workloads() {
  std::vector<Workload> all;
  add_random(all);
  add_samplers(all, true);
  add_samplers(all, false);
  add_mesh_workloads(all);
  add_moves(all);
  for (const DType dtype : {DType::f16, DType::f32, DType::f64}) {
    for (const int64_t size : {16, 32, 48, 64}) {
      constexpr int64_t kOperandBytes = 1 << 26;
      all.push_back(
          {.id = fmt::format("tile.matmul/{}.{}", name_of(dtype), size),
           .item = "product",
           .make = [=](Random& random,
                       int64_t items) { return matmul_case(random, dtype, size, items); },
           .counted_items = 8,
           .timed_items = kOperandBytes / (size * size * static_cast<int64_t>(size_of(dtype)))});
    }
  }
  for (const char* op : {"tile.lu", "tile.ldlt"}) add_tile_work(all, op, DType::f32, {32, 32});
  all.push_back({.id = "texture.sample_lod/2d.f32x4.hardware",
                 .item = "sample",
                 .make = mipmap_case,
                 .counted_items = 1024,
                 .timed_items = 1 << 22,
                 .counted_against_warp = true,
                 .timed_against_warp = true});
  add_tile_work(all, "tile.fft", DType::cf32, {512});
  for (const DType paths : {DType::f32, DType::f64}) {
    all.push_back(
        {.id = fmt::format("spectral.signal/{}", paths == DType::f32 ? "narrow" : "wide"),
         .item = "pixel",
         .make = [=](Random& random, int64_t items) { return spectral_case(random, paths, items); },
         .counted_items = 2048,
         .timed_items = 1 << 20,
         .least_advantage = 5});
  }
  std::ranges::stable_sort(all, {}, &Workload::id);
  return all;
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = all_workloads();
  return all;
}

Case texture_case(Random& random, int dims, int channels, int64_t samples, bool coherent) {
  // An image is warped to its own size. Scattered look-ups outnumber the texels, as in rendering.
  Shape shape(dims, side_for(coherent ? samples : samples / 16, dims));
  shape.push_back(channels);
  return seeded(random, {.op = "texture.sample",
                         .params = {{"filter", std::string("linear")},
                                    {"address", Params::Words(dims, "border")},
                                    {"normalized", true}},
                         .inputs = {{"texels", noise(random, DType::f32, shape)},
                                    {"coords", points(random, dims, samples, coherent, 1)}}});
}

Case spectral_case(Random& random, DType paths, int64_t pixels) {
  constexpr int64_t kMaterials = 3;
  constexpr int64_t kEnergies = 64;
  return seeded(
      random,
      {.op = "spectral.signal",
       .inputs = {{"paths", noise(random, paths, {kMaterials, pixels}, 0, 4)},
                  {"coefficients", noise(random, DType::f32, {kMaterials, kEnergies}, 0.1, 1)},
                  {"weights", noise(random, DType::f32, {kEnergies}, 0.1, 1)},
                  {"response", noise(random, DType::f32, {kEnergies}, 0.1, 1)}}});
}

}  // namespace adjudge::bench
