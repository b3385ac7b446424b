#include "core/model/tensor.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

using ::testing::ElementsAre;

Tensor two_by_three() { return Tensor::of(DType::f32, {2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Tensor, ACopyIsIndependent) {
  const Tensor original = two_by_three();
  Tensor copy = original;
  copy.set(4, 50);
  EXPECT_EQ(original.at(4), 5);
  EXPECT_EQ(copy.at(4), 50);
}

TEST(Tensor, AViewKeepsRowMajorIndices) {
  const Tensor view = two_by_three().with_layout({-1, 3}, 2);
  EXPECT_FALSE(view.is_contiguous());
  EXPECT_THAT(view.scalars(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(view.storage_index(5), 7);
  EXPECT_TRUE(std::ranges::equal(std::span(view.storage()).first(4), poison(DType::f32)));
  EXPECT_EQ(view.contiguous(), two_by_three());
}

TEST(Tensor, AViewMayNotLeaveItsStorage) {
  const Bytes storage = two_by_three().storage();
  EXPECT_THROW(Tensor::view(DType::f32, {2, 3}, {3, 1}, 1, storage), InputError);
  EXPECT_THROW(Tensor::view(DType::f32, {2, 3}, {-3, 1}, 0, storage), InputError);
  EXPECT_THROW(Tensor::view(DType::f32, {3, 3}, {INT64_MAX, 1}, 0, storage), InputError);
}

TEST(Tensor, ALazyTensorHoldsOnlyItsPatches) {
  Tensor tensor = Tensor::lazy(DType::cf32, {1 << 20, 1 << 14}, 7, -1);
  const int64_t last = tensor.scalar_count() - 1;
  tensor.set(last, 3);
  EXPECT_EQ(tensor.patches().size(), 1U);
  EXPECT_EQ(tensor.at(1), -1);
  const Tensor wide = tensor.cast(DType::cf64);
  EXPECT_TRUE(wide.is_lazy());
  EXPECT_EQ(wide.at(last - 1), 7);
  EXPECT_EQ(wide.at(last), 3);
}

TEST(Tensor, TakesPositionsAlongAnAxis) {
  EXPECT_THAT(two_by_three().take(1, {2, 0}).scalars(), ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(two_by_three().take(0, {1}).scalars(), ElementsAre(4, 5, 6));
}

TEST(Tensor, KeepsEveryBitOfAnI64) {
  Tensor tensor = Tensor::zeros(DType::i64, {1});
  tensor.set_integer(0, INT64_MAX - 1);
  EXPECT_EQ(tensor.integer_at(0), INT64_MAX - 1);
}

TEST(Tensor, RefusesShapesThatOverflow) {
  EXPECT_THROW(count_of({int64_t{1} << 32, int64_t{1} << 32}), InputError);
  EXPECT_THROW(count_of({-1}), InputError);
  EXPECT_EQ(count_of({0, 5}), 0);
}

}  // namespace
}  // namespace adjudge
