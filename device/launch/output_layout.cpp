#include "device/launch/output_layout.hpp"

#include <algorithm>
#include <numeric>

namespace adjudge::device {

Buffer output_like(Staging& staging, const std::string& name, const std::string& model) {
  // The most elements in one vector access.
  constexpr int64_t kAlignment = 8;
  const Tensor& like = staging.the_case().input(model);
  if (like.is_contiguous() || like.rank() == 0) return staging.output(name);
  const TensorType type = signature_of(staging.the_case()).outputs.at(name);
  const int64_t count = count_of(type.shape);
  if (count == 0) return staging.output(name);

  const auto wanted = [&](int axis) {
    return std::abs(like.strides()[std::min<int>(axis, like.rank() - 1)]);
  };
  std::vector<int> innermost_first(type.shape.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  std::ranges::stable_sort(innermost_first, {}, wanted);
  Shape strides(type.shape.size());
  int64_t least = 1;
  for (const int axis : innermost_first) {
    strides[axis] = least + ((wanted(axis) - least) & (kAlignment - 1));
    least = strides[axis] * type.shape[axis];
  }
  const Tensor poisoned = Tensor::lazy_from_bytes(type.dtype, type.shape, poison(type.dtype));
  return staging.output(name, poisoned.with_layout(strides, like.offset() % kAlignment));
}

Buffer in_windows(Staging& staging, const Buffer& result, int axis) {
  const std::vector<Range>& windows = staging.the_case().launch.windows;
  if (windows.empty() || result.address == 0) return result;
  const int64_t width = count_of({result.shape.begin() + axis + 1, result.shape.end()});
  const int64_t count = count_of(result.shape);
  std::vector<Range> elements;
  for (int64_t first = 0; first < count; first += result.shape[axis] * width) {
    for (const Range& window : windows)
      elements.push_back({first + window.begin * width, first + window.end * width});
  }
  staging.read_back_only(result, std::move(elements));
  return result;
}

}  // namespace adjudge::device
