#include "device/emulator/instructions/matrix/elements_test.hpp"

namespace adjudge::emulator {
namespace {

TEST(Ldmatrix, GivesFourThreadsEachRow) {
  for (const int count : {1, 2, 4}) {
    for (const bool transposed : {false, true}) {
      // Thread i points to row 31 - i of the tile, whose element j holds 8 * row + j. Threads that
      // give no row point out of bounds.
      const Words got = Rig{32}.clean(
          ".reg .b32 x<4>; mad.wide.u32 mine, tid, 16, data; ld.v4.b32 {x0, x1, x2, x3}, [mine]; "
          "mad.lo.u32 slot, "
          "tid, 16, smem;"
          "st.shared.v4.b32 [slot], {x0, x1, x2, x3}; bar.warp.sync -1; mad.lo.s32 slot, tid, -16, "
          "smem;"
          "setp.ge.u32 p0, tid, " +
              std::to_string(8 * count) +
              "; @p0 mov.u32 slot, 3;"
              "ldmatrix.sync.aligned.m8n8.x" +
              std::to_string(count) + (transposed ? ".trans" : "") + ".shared.b16 " +
              registers("x", count) + ", [slot+496]; st.v4.b32 [mine], {x0, x1, x2, x3};",
          words(128, [](uint32_t i) { return (2 * i + 1) << 16 | 2 * i; }));
      for (uint32_t at = 0; at < 32U * count; ++at) {
        const uint32_t lane = at % 32, matrix = at / 32;
        const auto element = [&](uint32_t row, uint32_t column) {
          if (transposed) std::swap(row, column);
          return 8 * (31 - (8 * matrix + row)) + column;
        };
        ASSERT_EQ(got[4 * lane + matrix],
                  element(lane / 4, lane % 4 * 2 + 1) << 16 | element(lane / 4, lane % 4 * 2))
            << count << transposed << " lane " << lane;
      }
    }
  }
}

TEST(Stmatrix, UndoesLdmatrix) {
  const Words data = words(128, [](uint32_t i) { return i * 2654435761U; });
  for (const int count : {1, 2, 4}) {
    for (const char* transposed : {"", ".trans"}) {
      const std::string body = fmt::format(
          "mad.wide.u32 mine, tid, 16, data; {} mad.lo.u32 slot, tid, 16, smem;"
          "setp.lt.u32 p0, tid, {}; @!p0 mov.u32 slot, 3;"
          "stmatrix.sync.aligned.m8n8.x{}{}.shared.b16 [slot], {}; bar.warp.sync -1; .reg .b32 "
          "y<4>;"
          "ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, [slot]; {}",
          load_registers("x", 4, 0), 8 * count, count, transposed, registers("x", count), count,
          transposed, registers("y", count), store_registers("y", count, 0));
      EXPECT_EQ(Rig{32}.clean(body, data), data) << count << transposed;
    }
  }
}

TEST(Stmatrix, TransposesBytes) {
  // Byte e of thread t holds 4 t + e. Thread 0 has two columns of rows 0 and 8.
  const Words got = Rig{32}.clean(
      "ld.b32 r0, [mine]; mad.lo.u32 r1, tid, 16, smem;"
      "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [r1], {r0}; bar.warp.sync -1;"
      "ld.shared.b32 r0, [slot]; st.b32 [mine], r0;",
      words(32, [](uint32_t t) { return 0x03020100 + 0x04040404 * t; }));
  EXPECT_EQ(Words(got.begin(), got.begin() + 9),
            (Words{0x30201000, 0x70605040, 0x32221202, 0x72625242, 0x31211101, 0x71615141,
                   0x33231303, 0x73635343, 0x34241404}));
}

TEST(Ldmatrix, TransposesBytes) {
  // The byte in row r and column c holds 16 r + c.
  const Words got = Rig{32}.clean(
      "mad.wide.u32 mine, tid, 8, data; ld.v2.b32 {r0, r1}, [mine]; mad.lo.u32 r2, tid, 8, smem;"
      "st.shared.v2.b32 [r2], {r0, r1}; bar.warp.sync -1; mad.lo.u32 r2, tid, 16, smem;"
      "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {r0, r1}, [r2]; st.v2.b32 [mine], {r0, r1};",
      words(64, [](uint32_t i) { return 0x03020100 + 0x04040404 * i; }));
  EXPECT_EQ(Words(got.begin() + 8, got.begin() + 12),
            (Words{0x31211101, 0x39291909, 0x71615141, 0x79695949}));
}

}  // namespace
}  // namespace adjudge::emulator
