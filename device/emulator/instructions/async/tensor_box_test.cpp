#include "device/emulator/instructions/async/rig_test.hpp"
#include "device/emulator/tensor_map.hpp"

namespace adjudge::emulator {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using enum TensorMap::Element;

constexpr uint32_t kTensorWords = 4096;

/// The tensor's word `i` holds i + 1. The buffer `data` holds its map, and then the tile.
struct TensorRig : HopperRig {
  TensorRig() : HopperRig(32) {
    const Words values = words(kTensorWords, [](uint32_t i) { return i + 1; });
    machine.write(tensor, std::as_bytes(std::span(values)));
  }

  Words with_map(TensorMap map) const {
    map.address = tensor;
    Words data(32 + 2048);
    std::memcpy(data.data(), encode(map).data(), kTensorMapBytes);
    return data;
  }

  static std::string loading(const std::string& form, const std::string& at, uint32_t count,
                             const std::string& offsets = "") {
    return set_up("full", 1) +
           fmt::format(
               "bar.sync 0; prefetch.tensormap [data]; @first mbarrier.arrive.expect_tx.shared.b64 "
               "_, [full], {2};"
               "@first "
               "cp.async.bulk.tensor.{0}.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[big], [data, {{{1}}}], [full]{3};{4} @first "
               "cp.async.bulk.global.shared::cta.bulk_group "
               "[data+128], [big], {2}; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
               form, at, 4 * count, offsets, wait_on("full"));
  }

  Words tile(const TensorMap& map, const std::string& kernel, uint32_t count) {
    const Words data = clean(whole(kernel), with_map(map));
    return {data.begin() + 32, data.begin() + 32 + count};
  }
  Words load(const TensorMap& map, const std::string& at, uint32_t count) {
    return tile(map, loading(fmt::format("{}d", map.rank), at, count), count);
  }

  uint64_t tensor = machine.allocate(4 * kTensorWords, "tensor");
};

TensorMap matrix(uint32_t columns, uint32_t rows) {
  return {.element = f32, .rank = 2, .sizes = {62, 64}, .strides = {256}, .box = {columns, rows}};
}

TEST(TensorCopy, SwizzlesAsThePtxIsaDrawsIt) {
  // The pieces of 16 bytes in each line of 128.
  const std::string_view lines[] = {"01234567", "10325476", "23016745", "32107654",
                                    "45670123", "54761032", "67452301", "76543210"};
  for (const uint32_t swizzle : {0, 1, 2, 3}) {
    const uint32_t columns = 4 << swizzle;
    TensorMap map = matrix(columns, 512 / columns / 2);
    map.swizzle = TensorMap::Swizzle(swizzle);
    EXPECT_EQ(TensorRig().load(map, "4, 0", 256), words(256, [&](uint32_t i) {
                const uint32_t piece = lines[i / 32 % (1 << swizzle)][i / 4 % 8] - '0';
                const uint32_t plain = i / 32 * 32 + piece * 4 + i % 4;
                return plain / columns * 64 + plain % columns + 5;
              }));
  }
}

TEST(TensorCopy, FillsWhatLiesOutside) {
  TensorRig rig;
  TensorMap map = matrix(8, 2);
  EXPECT_EQ(rig.load(map, "-4, -1", 16), (Words{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}));
  map.box[0] = 4;
  map.fills_with_nan = true;
  constexpr uint32_t kNan = 0x7FF77FF7;
  EXPECT_EQ(rig.load(map, "60, 63", 8), (Words{4093, 4094, kNan, kNan, kNan, kNan, kNan, kNan}));
}

TEST(TensorCopy, StepsThroughOneToFiveAxes) {
  TensorRig rig;
  EXPECT_EQ(rig.load({.element = u8, .sizes = {100}, .box = {16}}, "32", 4),
            (Words{9, 10, 11, 12}));
  const Words tile = rig.load({.element = u64,
                               .rank = 5,
                               .sizes = {2, 4, 4, 4, 4},
                               .strides = {16, 64, 256, 1024},
                               .box = {2, 3, 1, 2, 4},
                               .element_strides = {1, 2, 1, 1, 3}},
                              "0, 1, 2, 1, 0", 32);
  EXPECT_EQ(tile, words(32, [](uint32_t i) {
              return 1 + i % 4 + 4 * (1 + i / 4 % 2 * 2) + 32 + 64 * (1 + i / 8 % 2) +
                     256 * 3 * (i / 16);
            }));
}

TEST(TensorCopy, GathersPixelsForIm2col) {
  // Two images of 3 by 2 pixels, for a filter of 3 by 1 with a padding of 1 across.
  const TensorMap map{.element = u32,
                      .rank = 4,
                      .sizes = {4, 3, 2, 2},
                      .strides = {16, 48, 96},
                      .box = {4},
                      .im2col = {{.lower = {-1, 0}, .upper = {-1, 0}, .pixels = 6}}};
  TensorRig rig;
  const Words tile = rig.tile(map, rig.loading("4d.im2col", "0, 0, 1, 0", 24, ", {2, 0}"), 24);
  EXPECT_EQ(words(6, [&](uint32_t i) { return tile[4 * i]; }), (Words{21, 0, 29, 33, 0, 41}));
}

TEST(TensorCopy, StoresAndReducesOnlyInside) {
  TensorRig rig;
  const auto send = [&](const std::string& copy) {
    rig.clean(rig.whole("st.shared.u32 [own], 9000; fence.proxy.async; bar.sync 0; @first " + copy +
                        ".bulk_group [data, {60, 63}], [big]; cp.async.bulk.commit_group; "
                        "cp.async.bulk.wait_group.read 0;"),
              rig.with_map(
                  {.element = u32, .rank = 2, .sizes = {62, 64}, .strides = {256}, .box = {4, 2}}));
    Words last(5);
    rig.machine.read(rig.tensor + 4 * (kTensorWords - 5), std::as_writable_bytes(std::span(last)));
    return last;
  };
  EXPECT_EQ(send("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.tile"),
            (Words{4092, 13093, 13094, 4095, 4096}));
  EXPECT_EQ(send("cp.async.bulk.tensor.2d.global.shared::cta"),
            (Words{4092, 9000, 9000, 4095, 4096}));
}

TEST(TensorCopy, FaultsOnWhatAGpuDoesNotTake) {
  TensorRig rig;
  const Words data = rig.with_map(matrix(4, 2));
  const std::string kernel = rig.loading("2d", "0, 0", 8);
  rig.wrong(without(kernel, "[big]", "[big+16]"), "aligned to 128 bytes", data);
  rig.wrong(rig.loading("2d", "1, 0", 8), "a box must start at a multiple of 16 bytes", data);
  rig.wrong(rig.loading("1d", "0", 8), "a 1D tiled copy with a 2D tiled tensor map", data);
  rig.wrong(kernel, "a tensor map that is not valid");
  TensorMap large = matrix(4, 2);
  large.sizes[1] = 65;
  rig.wrong(rig.loading("2d", "0, 63", 8),
            "out-of-bounds asynchronous read at offset 16384 of 'tensor'", rig.with_map(large));
}

TEST(TensorMap, IsMadeOnTheDeviceAndFenced) {
  TensorRig rig;
  std::string make = "st.shared.u32 [slot], 0; bar.warp.sync -1;";
  for (const auto& [field, value] : std::initializer_list<std::pair<std::string, std::string>>{
           {"global_address.b64", std::to_string(rig.tensor)},
           {"rank.b32", "1"},
           {"elemtype.b32", "7"},
           {"global_dim.b32", "0, 64"},
           {"global_dim.b32", "1, 64"},
           {"global_stride.b64", "0, 256"},
           {"box_dim.b32", "0, 4"},
           {"box_dim.b32", "1, 2"},
           {"element_stride.b32", "0, 1"},
           {"element_stride.b32", "1, 1"}}) {
    make +=
        fmt::format("@first tensormap.replace.tile.shared::cta.b1024.{} [smem], {};", field, value);
  }
  const std::string acquire = "fence.proxy.tensormap::generic.acquire.gpu [data], 128;";
  const std::string use = acquire + rig.loading("2d", "0, 1", 8);
  const std::string kernel = make +
                             "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic."
                             "release.gpu.sync.aligned [data], [smem], 128;" +
                             use;
  EXPECT_EQ(rig.right(kernel)[32 + 4], 129);
  rig.wrong(without(kernel, acquire), "needs fence.proxy.tensormap::generic.release");

  const std::string release = "fence.proxy.tensormap::generic.release.gpu;";
  const std::string in_place =
      "@first tensormap.replace.tile.global_stride.global.b1024.b64 [data], 0, 512;" + release +
      use;
  const Words data = rig.with_map(matrix(4, 2));
  EXPECT_EQ(rig.right(in_place, data)[32], 129);
  rig.wrong(without(in_place, release), "missing proxy fence", data);
}

TEST(TensorMap, NamesTheRuleThatItBreaks) {
  const auto expect_refused = [](const std::function<void(TensorMap&)>& change,
                                 const std::string& words) {
    TensorMap map = matrix(16, 8);
    change(map);
    EXPECT_THAT([&] { encode(map); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  expect_refused([](TensorMap& map) { map.address = 8; }, "address must be a multiple of 16");
  expect_refused([](TensorMap& map) { map.strides[0] = 248; }, "the stride of axis 1, 248,");
  expect_refused([](TensorMap& map) { map.box[1] = 257; }, "the box of axis 1 is 257");
  expect_refused([](TensorMap& map) { map.box[0] = 3; },
                 "a row of the box must be a multiple of 16");
  expect_refused([](TensorMap& map) { map.swizzle = TensorMap::Swizzle::bytes32; },
                 "more than its swizzle's 32");
}

}  // namespace
}  // namespace adjudge::emulator
