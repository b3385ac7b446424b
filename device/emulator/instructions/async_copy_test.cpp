#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {
namespace {

using testing::HasSubstr;

TEST(AsyncCopy, LandsAtTheWaitThatCoversItsGroup) {
  Rig rig{1};
  rig.launch.checks = false;
  const Words got = rig.clean(R"(cp.async.ca.shared.global [smem], [data], 4; cp.async.commit_group;
      cp.async.ca.shared.global [smem+4], [data+4], 4; cp.async.commit_group;
      cp.async.ca.shared.global [smem+8], [data+8], 4;
      cp.async.wait_group 1; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+16], {r0, r1, r2, 0};
      cp.async.wait_group 0; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+32], {r0, r1, r2, 0};
      cp.async.wait_all; ld.shared.v4.b32 {r0, r1, r2, r3}, [smem]; st.v4.b32 [data+48], {r0, r1, r2, 0};)",
                              words(16, [](uint32_t i) { return i + 1; }));
  EXPECT_EQ(Words(got.begin() + 4, got.end()), (Words{1, ~0U, ~0U, 0, 1, 2, ~0U, 0, 1, 2, 3, 0}));
}

TEST(AsyncCopy, FillsWhatItDoesNotReadWithZeros) {
  const std::string finish =
      "cp.async.wait_all; ld.shared.v2.b32 {r0, r1}, [smem]; st.v2.b32 [data], {r0, r1};";
  const Words data{0x11111111, 0x22222222};
  EXPECT_EQ(Rig{}.clean("cp.async.cg.shared.global [smem], [data], 16, 6;" + finish, data),
            (Words{0x11111111, 0x2222}));
  EXPECT_EQ(Rig{}.clean("cp.async.cg.shared.global [smem], [data+4096], 16, 0;" + finish, data),
            (Words{0, 0}));
  EXPECT_THAT(Rig{}.finding("cp.async.cg.shared.global [smem], [data], 16, 9;", data),
              HasSubstr("out-of-bounds"));
  EXPECT_THAT(Rig{}.finding("cp.async.ca.shared.global [smem], [data+4], 8, 4;", data),
              HasSubstr("misaligned"));
}

}  // namespace
}  // namespace adjudge::emulator
