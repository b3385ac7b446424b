#include "core/model/dtype.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

double stored(DType dtype, double value) {
  std::array<std::byte, 8> bytes{};
  store_scalar(dtype, bytes.data(), value);
  return load_scalar(dtype, bytes.data());
}

TEST(DType, NamesRoundTrip) {
  for (const char* name : {"u8", "i64", "bf16", "cf64"})
    EXPECT_EQ(name_of(parse_dtype(name)), name);
  EXPECT_THROW(parse_dtype("float32"), InputError);
}

TEST(DType, EveryHalfSurvivesARoundTrip) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (uint32_t bits = 0; bits < 65536; ++bits) {
      const auto bytes = std::bit_cast<std::array<std::byte, 2>>(static_cast<uint16_t>(bits));
      std::array<std::byte, 2> again{};
      const double value = load_scalar(dtype, bytes.data());
      store_scalar(dtype, again.data(), value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(load_scalar(dtype, again.data())) : again == bytes)
          << bits;
    }
  }
}

TEST(DType, FloatsRoundOnceToNearestEven) {
  EXPECT_EQ(stored(DType::f16, 2049), 2048);
  EXPECT_EQ(stored(DType::f16, 2051), 2052);
  EXPECT_EQ(stored(DType::f16, 2049 + 0x1p-30), 2050);  // Through f32 it would become a tie.
  EXPECT_EQ(stored(DType::f16, 65519), 65504);
  EXPECT_EQ(stored(DType::f16, 65520), INFINITY);
  EXPECT_EQ(stored(DType::f16, 0x1p-25), 0);
  EXPECT_EQ(stored(DType::f16, 0x1.8p-25), 0x1p-24);
  EXPECT_EQ(stored(DType::bf16, 257), 256);
}

TEST(DType, IntegersSaturate) {
  EXPECT_EQ(stored(DType::u8, 300), 255);
  EXPECT_EQ(stored(DType::i8, -300), -128);
  EXPECT_EQ(stored(DType::i16, NAN), 0);
}

TEST(FloatFormat, AgreesWithTheHostsFloat) {
  const FloatFormat format = format_of(DType::f32);
  EXPECT_EQ(format.max(), FLT_MAX);
  EXPECT_EQ(format.min_subnormal(), FLT_TRUE_MIN);
  for (const float value : {0.0F, 1.0F, -1.0F, 0.3F, FLT_MIN, -FLT_TRUE_MIN, FLT_MAX}) {
    EXPECT_EQ(format.next(value, 1), std::nextafter(value, INFINITY)) << value;
    EXPECT_EQ(format.next(value, -1), std::nextafter(value, -INFINITY)) << value;
  }
}

}  // namespace
}  // namespace adjudge
