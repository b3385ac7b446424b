#include <gmock/gmock.h>

#include <algorithm>

#include "core/io/files.hpp"
#include "core/io/nanovdb/file.hpp"
#include "core/io/nanovdb/layout.hpp"
#include "core/io/nanovdb/samples_test.hpp"
#include "core/io/npy.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::nanovdb {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

std::string_view text_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Bytes small_buffer(const std::string& name = "", Kind kind = Kind::value) {
  return build_grid(sample_voxels(kind, {}), {.name = name}).buffer;
}

Bytes joined(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(NanoVdb, ParsesWhatItBuilds) {
  for (const Voxels& voxels : sample_of_each_type({{INT32_MIN, -1, INT32_MAX}})) {
    const Grid built = build_grid(voxels);
    const Grid parsed = parse_grid(built.buffer);
    EXPECT_EQ(parsed.voxels.kind, voxels.kind);
    EXPECT_EQ(parsed.index_count, indexes_whole_leaves(voxels.kind) ? 5 * 512 : 7);
    EXPECT_EQ(parsed.index_count, built.index_count);
    EXPECT_EQ(parsed.voxels.tiles, voxels.tiles);
    for (int64_t row = 0; row < std::ssize(voxels.ijk); ++row) {
      const auto found =
          std::ranges::find(parsed.voxels.ijk, voxels.ijk[row]) - parsed.voxels.ijk.begin();
      EXPECT_EQ(parsed.indices.at(found), built.indices[row]);
      if (voxels.kind == Kind::value) {
        EXPECT_EQ(parsed.voxels.values.take(0, {found}), voxels.values.take(0, {row}));
      }
    }
    if (voxels.kind != Kind::value) continue;
    EXPECT_EQ(parsed.voxels.background, voxels.background);
    EXPECT_EQ(parsed.voxels.tile_values, voxels.tile_values);
  }
}

TEST(NanoVdb, NumbersVoxelsInTheTreesOrder) {
  EXPECT_THAT(build_grid(sample_voxels(Kind::on_index, {}, {{-1, 0, 0}})).indices,
              ElementsAre(0, 3, 5, 1, 2, 6, 4));
  EXPECT_THAT(build_grid(sample_voxels(Kind::index, {}), {.first_index = 10}).indices,
              ElementsAre(10 + 511, 10 + 1024 + 63, 10, 10 + 202, 10 + 1536 + 174, 10 + 512 + 193));
}

TEST(NanoVdb, SizeFollowsTheLeavesAndNotTheBox) {
  const auto size_with = [](const Coord& far) {
    return build_grid(sample_voxels(Kind::value, {}, {far})).buffer.size();
  };
  EXPECT_EQ(size_with({2000000000, -2000000000, 2000000000}), size_with({4096, 0, 0}));
}

TEST(NanoVdb, RefusesToBuildWhatIsNoGrid) {
  const auto with_tile = [](const Tile& tile) {
    Voxels voxels = sample_voxels(Kind::value, {});
    voxels.tiles.push_back(tile);
    return message_of([&] { check_buildable(voxels); });
  };
  EXPECT_THAT(with_tile({{64, 0, 0}, 16}), HasSubstr("edge of 8, 128 or 4096"));
  EXPECT_THAT(with_tile({{68, 0, 0}, 8}), HasSubstr("multiple of its edge"));
  for (const Tile& tile : {Tile{{0, 0, 0}, 8}, Tile{{16, 8, 0}, 8}, Tile{{0, 128, 256}, 8}})
    EXPECT_THAT(with_tile(tile), HasSubstr("overlaps"));
  EXPECT_THAT(message_of([] { check_buildable(sample_voxels(Kind::value, {}, {{7, 7, 7}})); }),
              HasSubstr("rows 0 and 1 of 'ijk' are both voxel (7,7,7)"));
  std::vector<Coord> scattered(9000);
  for (int i = 0; i < 9000; ++i) scattered[i] = {4096 * i, -1, 0};
  EXPECT_THAT(message_of([&] { check_buildable(sample_voxels(Kind::value, {}, scattered)); }),
              HasSubstr("the limit is 2048 MiB"));
  EXPECT_THAT(message_of([] { Transform::of({1, 2, 3, 2, 4, 6, 0, 0, 1}, {}); }),
              HasSubstr("singular"));
}

TEST(NanoVdb, NamesWhatIsCorruptInABuffer) {
  const Bytes good = small_buffer("", Kind::on_index);
  const size_t entry = at::kHeadersEnd + 96;
  const size_t lower_slots = nodes_start(good, 1) + 1088;
  const size_t leaf = nodes_start(good, 0);
  const auto with = [&](size_t offset, auto value) {
    Bytes bad = good;
    put(bad, offset, value);
    return message_of([&] { parse_grid(bad); });
  };
  EXPECT_THAT(with(0, 1), HasSubstr("signature"));
  EXPECT_THAT(with(at::kVersion, 33U << 21), HasSubstr("version 33.0; only major version 32"));
  EXPECT_THAT(with(at::kGridSize, 800), HasSubstr("its header says 800 bytes"));
  EXPECT_THAT(with(at::kType, 15), HasSubstr("its type is Fp16"));
  EXPECT_THAT(with(at::kMapF32, 2.0F), HasSubstr("copies of its transform disagree"));
  EXPECT_THAT(with(at::kTree + 24, int64_t{-800}), HasSubstr("do not fit"));
  EXPECT_THAT(with(at::kTree + 24, 72), HasSubstr("not aligned"));
  EXPECT_THAT(with(at::kTree, 64), HasSubstr("overlaps"));
  EXPECT_THAT(with(at::kNodeCounts, 1 << 30), HasSubstr("leaf array"));
  EXPECT_THAT(with(entry, uint64_t{1} << 20), HasSubstr("bad or repeated key"));
  EXPECT_THAT(with(entry + at::kEntryChild, 0), HasSubstr("nothing points to upper node 0"));
  EXPECT_THAT(with(lower_slots, 32), HasSubstr("does not point to one"));
  EXPECT_THAT(with(lower_slots + 8, get<uint64_t>(good, lower_slots)), HasSubstr("two parents"));
  EXPECT_THAT(with(leaf, 64), HasSubstr("says that it is at (64,0,0)"));
  EXPECT_THAT(with(leaf + at::kLeafRanks, 0), HasSubstr("do not match its mask"));
  EXPECT_THAT(with(leaf + at::kLeafFirstIndex, INT32_MAX), HasSubstr("outside 1 to 2^31 - 1"));
}

TEST(NanoVdb, FindsTheVoxelOfAByte) {
  const Grid grid = build_grid(sample_voxels(Kind::value, {}));
  const size_t second_leaf = nodes_start(grid.buffer, 0) + 2144;
  EXPECT_EQ(voxel_at_byte(grid, second_leaf + 96 + 4 * 66 + 3), (Coord{1, 0, 10}));
  EXPECT_FALSE(voxel_at_byte(grid, second_leaf + 95));
  EXPECT_FALSE(voxel_at_byte(grid, 2000));
}

TEST(NvdbFile, ReadsEachCodecAndChoosesByNameOrNumber) {
  const std::vector<Bytes> buffers{small_buffer("density"), small_buffer("cells", Kind::on_index)};
  std::vector<Bytes> files{
      joined(buffers[0], buffers[1]),
      joined(file_bytes({buffers[0]}, Codec::zip), file_bytes({buffers[1]}, Codec::blosc))};
  for (const Codec codec : {Codec::none, Codec::zip, Codec::blosc})
    files.push_back(file_bytes(buffers, codec));
  // A batch under one record.
  files.push_back(file_bytes({joined(buffers[0], buffers[1])}, Codec::zip));
  for (Bytes& file : files) {
    for (const bool old_signature : {false, true}) {
      if (old_signature) put(file, 0, kOldMagic);
      EXPECT_EQ(parse_file(file).voxels.values, parse_grid(buffers[0]).voxels.values);
      EXPECT_EQ(parse_file(file, 1).name, "cells");
      EXPECT_EQ(parse_file(file, "cells").voxels.kind, Kind::on_index);
    }
    EXPECT_THAT(message_of([&] { parse_file(file, "heat"); }),
                HasSubstr(R"(no grid "heat"; it holds: 0 "density", 1 "cells")"));
    for (const size_t size : {size_t{12}, size_t{100}, file.size() / 3, file.size() - 1})
      EXPECT_THAT(message_of([&] { parse_file(std::span(file).first(size)); }),
                  HasSubstr("truncated"));
  }
}

TEST(NvdbFile, NamesWhatIsCorrupt) {
  const auto with = [](Codec codec, size_t offset, auto value) {
    Bytes bad = file_bytes({small_buffer()}, codec);
    put(bad, offset, value);
    return message_of([&] { parse_file(bad); });
  };
  constexpr size_t kChunk = 16 + 176 + 1 + 8;
  EXPECT_THAT(with(Codec::none, 0, 7), HasSubstr("not a NanoVDB file"));
  EXPECT_THAT(with(Codec::none, 0, 0x56444220), HasSubstr("OpenVDB"));
  EXPECT_THAT(with(Codec::none, 8, 29U << 21), HasSubstr("version 29.0"));
  EXPECT_THAT(with(Codec::none, 14, uint16_t{3}), HasSubstr("codec 3"));
  EXPECT_THAT(with(Codec::zip, kChunk + 100, -1), HasSubstr("ZIP data"));
  EXPECT_THAT(with(Codec::zip, 16, uint64_t{1} << 40), HasSubstr("cannot unpack to its"));
  EXPECT_THAT(with(Codec::blosc, kChunk + 12, 5), HasSubstr("BLOSC chunk has a bad header"));
  EXPECT_THAT(with(Codec::blosc, kChunk + 16, -1), HasSubstr("BLOSC data"));
}

TEST(NvdbFile, IsReadOnceUntilItChanges) {
  const testing::Scratch scratch;
  const auto path = scratch.write("a.nvdb", text_of(small_buffer()));
  const auto first = load_grid(path);
  EXPECT_EQ(load_grid(path), first);
  scratch.write("a.nvdb", "NanoVDB2");
  EXPECT_THAT(message_of([&] { load_grid(path); }), HasSubstr("a.nvdb: the file is truncated"));
  EXPECT_THAT(message_of([&] { load_grid(scratch.path() / "b.nvdb"); }),
              HasSubstr("b.nvdb: No such file"));
}

TEST(NvdbFile, ReadsPublicGrids) {
  const auto cubic = testing::public_file("data/test_grid.nvdb");
  if (!cubic) GTEST_SKIP() << "no public test data";
  const Voxels& voxels = load_grid(*cubic)->voxels;
  int inside = 0;
  for (int64_t row = 0; row < std::ssize(voxels.ijk); ++row) {
    const auto [i, j, k] = voxels.ijk[row];
    if (std::max({std::abs(i), std::abs(j), std::abs(k)}) > 10) continue;
    ++inside;
    ASSERT_EQ(voxels.values.at(row), i * j * k);
  }
  EXPECT_EQ(inside, 21 * 21 * 21);
  EXPECT_THAT(load_grid(cubic->parent_path() / "torus.nvdb", "surface")->transform.translation,
              ElementsAre(1, 2, 3));
  EXPECT_EQ(load_grid(cubic->parent_path() / "batch.nvdb")->index_count, 14 * 512);
  EXPECT_EQ(load_grid(cubic->parent_path() / "batch.nvdb", 3)->index_count, 12 * 512);
}

// The sums are worked out here from NanoVDB's definition, with Python's zlib.
TEST(NanoVdb, RefusesAWrongChecksumOfEitherVersion) {
  const testing::Scratch scratch;
  for (const char* patch : {"0", "1"}) {
    const std::filesystem::path file = scratch.write("grid", text_of(small_buffer()));
    const testing::Finished summed = testing::run_program({ADJUDGE_PYTHON, "-c", R"(
import struct, sys, zlib
grid, patch = bytearray(open(sys.argv[1], 'rb').read()), int(sys.argv[2])
struct.pack_into('<I', grid, 16, 32 << 21 | 6 << 10 | patch)
leaves, lowers, uppers, _ = (672 + x for x in struct.unpack_from('<4Q', grid, 672))
if patch:
    cuts = list(range(736, len(grid) - 4095, 4096))
else:
    cuts = [*range(uppers, lowers, 270400), *range(lowers, leaves, 33856), *range(leaves, len(grid), 2144)]
parts = [zlib.crc32(grid[a:b]) for a, b in zip(cuts, cuts[1:] + [len(grid)])]
struct.pack_into('<II', grid, 8, zlib.crc32(grid[16:cuts[0]]), zlib.crc32(struct.pack(f'<{len(parts)}I', *parts)))
open(sys.argv[1], 'wb').write(grid))",
                                                           file, patch});
    ASSERT_EQ(summed.status, 0) << summed.err;
    const std::string good = read_file(file);
    const auto parse = [](const std::string& text) {
      return parse_file(std::as_bytes(std::span(text)), int64_t{0});
    };
    EXPECT_EQ(parse(good).index_count, parse_grid(small_buffer()).index_count);
    for (const size_t place : {at::kName, good.size() - 1}) {
      std::string damaged = good;
      damaged[place] ^= 1;
      EXPECT_THAT(message_of([&] { parse(damaged); }), HasSubstr("checksum is wrong")) << patch;
    }
  }
}

TEST(NanoVdb, WarpFindsTheSameVoxels) {
  if (testing::run_program(
          {ADJUDGE_PYTHON, "-c", "import importlib.util as u; assert u.find_spec('warp')"})
          .status != 0)
    GTEST_SKIP() << "Warp is not installed";
  const testing::Scratch scratch;
  const Transform transform = Transform::of({0, -2, 0, 1, 0, 0.5, 0, 0, 4}, {10, 20, 30});
  int number = 0;
  for (const Voxels& voxels :
       sample_of_each_type({{-1, 5, -4097}, {5, -1, 70000}, {-1, 5, -4098}})) {
    const Grid grid = build_grid(voxels, {.name = "built", .transform = transform});
    const std::string name =
        voxels.kind == Kind::value ? voxels.type().name() : std::string(kind_name(voxels.kind));
    scratch.write(name + ".nvdb",
                  text_of(file_bytes({grid.buffer}, ++number % 2 == 0 ? Codec::none : Codec::zip)));
    std::vector<double> rows;
    for (size_t row = 0; row < voxels.ijk.size(); ++row) {
      rows.insert(rows.end(), voxels.ijk[row].begin(), voxels.ijk[row].end());
      rows.push_back(grid.indices[row]);
    }
    save_npy(Tensor::of(DType::i32, {std::ssize(voxels.ijk), 4}, rows),
             scratch.path() / (name + ".voxels.npy"));
    if (voxels.kind != Kind::value) continue;
    rows.clear();
    for (const Tile& tile : voxels.tiles) {
      for (const int32_t position : tile.origin) rows.push_back(position + tile.edge - 1);
    }
    save_npy(Tensor::of(DType::i32, {3, 3}, rows), scratch.path() / (name + ".tiles.npy"));
    save_npy(voxels.values, scratch.path() / (name + ".values.npy"));
    save_npy(voxels.tile_values, scratch.path() / (name + ".tile_values.npy"));
    save_npy(voxels.background, scratch.path() / (name + ".background.npy"));
  }
  const testing::Finished warp =
      testing::run_program({ADJUDGE_PYTHON, ADJUDGE_WARP_TEST, scratch.path()});
  EXPECT_EQ(warp.status, 0) << warp.err;
  EXPECT_THAT(warp.out, HasSubstr("13 grids agree"));
}

}  // namespace
}  // namespace adjudge::nanovdb
