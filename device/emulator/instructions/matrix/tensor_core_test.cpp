#include "device/emulator/instructions/matrix/tensor_core.hpp"

#include <random>

#include "device/emulator/instructions/matrix/elements_test.hpp"

namespace adjudge::emulator {
namespace {

TEST(TensorCore, GivesTheSameBitsQuicklyAsExactly) {
  using enum Element;
  const MatrixProduct products[] = {{f16, f16, f32, f32, 4, 8, 24},
                                    {bf16, bf16, f32, f32, 4, 8, 24},
                                    {tf32, tf32, f32, f32, 4, 4, 24},
                                    {f16, f16, f32, f32, 8, 16, 25},
                                    {f16, f16, f16, f16, 8, 16, 25},
                                    {bf16, bf16, f32, f32, 8, 16, 25},
                                    {e4m3, e5m2, f32, f32, 8, 32, 13, MatrixProduct::cuts},
                                    {e4m3, e4m3, f16, f16, 8, 32, 13, MatrixProduct::cuts}};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const MatrixProduct& product : products) {
    int compared = 0;
    for (int trial = 0; trial < 1500; ++trial) {
      // The elements of a matrix differ in their low bits, and mostly in their signs.
      const auto draw = [&](int bits, auto& words) {
        const uint32_t common = trial % 50 == 0 ? ~0U >> 2 >> (32 - bits) : random();
        const uint32_t free = (1U << (trial % 50 == 0 ? 1 : bits - 1 - random() % 6)) - 1;
        const uint32_t sign = trial % 5 == 0 ? 0 : 1U << (bits - 1);
        for (uint32_t& word : words) {
          for (int at = 0; at < 32; at += bits) {
            const uint32_t element = (common ^ (random() & (free | sign))) << (32 - bits);
            word |= trial % 3 == 0 && random() % 8 == 0 ? 0 : element >> at;
          }
        }
      };
      PackedLines a{}, b{};
      for (auto [lines, element] : {std::pair(&a, product.a), {&b, product.b}}) {
        std::array<uint32_t, 64> words{};
        draw(bits_in(element), words);
        *lines = std::bit_cast<PackedLines>(words);
      }
      UnpackedLines rows, columns;
      unpack_a(product, a, rows);
      unpack_b(product, b, columns);
      TileSums quick{};
      // The second pass has sums to add to.
      for (int pass = 0; pass < 2; ++pass) {
        TileSums exact = quick;
        add_step_exactly(product, 0, rows, columns, exact);
        if (!add_step_quickly(product, 0, rows, columns, quick)) break;
        ++compared;
        ASSERT_EQ(std::memcmp(&quick, &exact, sizeof quick), 0)
            << &product - products << " " << trial;
        std::ranges::rotate(quick.bits, quick.bits + 11);
      }
    }
    EXPECT_GT(compared, 500) << &product - products;
  }
}

}  // namespace
}  // namespace adjudge::emulator
