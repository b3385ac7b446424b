#include "properties/suites/graph/layouts.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace adjudge::properties {
namespace {

Tensor broadcast_view(const Tensor& tensor, Random& random) {
  const int64_t chosen = random.integer(0, tensor.rank());
  Tensor kept = tensor;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (axis == chosen || chosen == tensor.rank()) kept = kept.take(axis, {0});
  }
  Shape strides = row_major_strides(kept.shape());
  for (int axis = 0; axis < tensor.rank(); ++axis) strides[axis] *= kept.extent(axis) > 1 ? 1 : 0;
  return Tensor::view(tensor.dtype(), tensor.shape(), strides, 0, kept.storage());
}

}  // namespace

std::string_view name_of(Layout layout) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"padded", "transposed", "stepped", "broadcast"});
  return kNames.at(static_cast<size_t>(layout));
}

Tensor laid_out(const Tensor& tensor, Layout layout, Random& random) {
  if (tensor.count() == 0 || tensor.rank() == 0) return tensor;
  if (layout == Layout::broadcast) return broadcast_view(tensor, random);
  std::vector<int> innermost_first(tensor.rank());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  if (layout == Layout::transposed && tensor.rank() > 1) {
    const int64_t outer = random.integer(1, tensor.rank() - 1);
    std::swap(innermost_first[outer - 1], innermost_first[outer]);
  }
  Shape strides(tensor.rank());
  int64_t pitch = layout == Layout::stepped ? random.pick({2, 3}) : 1;
  for (const int axis : innermost_first) {
    strides[axis] = pitch;
    pitch *= tensor.extent(axis);
    if (layout == Layout::padded) pitch += 16 * random.integer(1, 2);
  }
  return tensor.with_layout(strides, layout == Layout::stepped  ? 1
                                     : layout == Layout::padded ? 16
                                                                : 0);
}

}  // namespace adjudge::properties
