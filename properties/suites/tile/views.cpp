// The layouts in memory that tile kernels treat differently.
#include <array>

#include "properties/suites/tile/suites.hpp"

namespace adjudge::properties::tile {

Tensor padded_view(const Tensor& tensor) {
  const int64_t pitch = tensor.extent(2) / 8 * 8 + 8;
  return tensor.with_layout({pitch * (tensor.extent(1) + 1), pitch, 1}, 8);
}

Case misaligned(Case c, int64_t number) {
  // In elements: between columns, past whole chunks between rows, before the first, and past whole
  // chunks between matrices.
  constexpr std::array<std::array<int64_t, 4>, kAlignments> kLayouts{{{1, 0, 0, 0},
                                                                      {2, 0, 0, 0},
                                                                      {1, 1, 0, 0},
                                                                      {1, 2, 0, 0},
                                                                      {1, 0, 1, 0},
                                                                      {1, 0, 2, 0},
                                                                      {1, 0, 0, 1},
                                                                      {1, 0, 4, 0}}};
  const auto [step, slack, offset, gap] = kLayouts.at(number % kAlignments);
  for (TensorMap* tensors : {&c.inputs, &*c.seeds}) {
    for (auto& [name, tensor] : *tensors) {
      if (tensor.rank() < 2) continue;
      const int64_t pitch = step * tensor.shape().back() / 8 * 8 + 8 + slack;
      const int64_t height = tensor.extent(1) / 8 * 8 + 8;
      if (tensor.rank() == 2) {
        tensor = tensor.with_layout({pitch, step}, offset);
      } else if (number % kAlignments == kAlignments - 1) {
        tensor = tensor.with_layout({height * tensor.extent(2), 1, height}, 0);
      } else {
        tensor = tensor.with_layout({height * pitch + gap, pitch, step}, offset);
      }
    }
  }
  return c;
}

Tensor transposed_view(const Tensor& tensor) {
  return tensor.with_layout({tensor.extent(1) * tensor.extent(2), 1, tensor.extent(1)}, 0);
}

void use_a_as_b(Case& c, bool transposed) {
  const Tensor& a = c.input("a");
  const int64_t m = a.extent(1);
  const int64_t k = a.extent(2);
  c.inputs["b"] =
      transposed ? Tensor::view(a.dtype(), {a.extent(0), k, m}, {m * k, 1, k}, 0, a.storage()) : a;
}

}  // namespace adjudge::properties::tile
