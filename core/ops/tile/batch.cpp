#include "core/ops/tile/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"

namespace adjudge::tile {
namespace {

/// The reference visits every element of the batches that it judges, even those of a lazy tensor.
constexpr int64_t kMaxJudgedElements = int64_t{1} << 26;
constexpr int64_t kMaxJudgedMatrices = int64_t{1} << 20;

}  // namespace

void check_batch(const Case& c, const std::vector<Shape>& shapes) {
  const int64_t batches = shapes.front().front();
  int64_t judged = 0;
  for (const Range& window : judged_batches(c)) {
    if (window.end > batches) {
      throw InputError(fmt::format("launch.windows reach {}, but the batch has {} matrices",
                                   window.end, batches));
    }
    judged += window.end - window.begin;
  }
  if (judged > kMaxJudgedMatrices) {
    throw InputError(
        fmt::format("{} has {} matrices to judge, and the limit is 2^20: launch.windows picks from "
                    "a long batch",
                    c.op, judged));
  }
  for (Shape shape : shapes) {
    shape.front() = judged;
    for (int64_t& extent : shape) extent = std::max<int64_t>(extent, 1);
    if (count_of(shape) <= kMaxJudgedElements) continue;
    throw InputError(
        fmt::format("{} has a tensor of shape {} to judge, and the limit is 2^26 elements: a tile "
                    "must fit in shared memory, and launch.windows picks from a long batch",
                    c.op, to_string(shape)));
  }
}

void add_batch_axis(Case& c, int batched_rank) {
  const bool unbatched = c.input(matrix_name(c.op)).rank() == batched_rank - 1;
  for (TensorMap* tensors : {&c.inputs, c.seeds ? &*c.seeds : nullptr, &c.initial_grads}) {
    if (tensors == nullptr) continue;
    for (auto& [name, tensor] : *tensors) {
      if (is_scalar(name) ? tensor.rank() > 0 : !unbatched) continue;
      if (tensor.count() > kMaxJudgedElements) continue;
      Shape shape = tensor.shape();
      shape.insert(shape.begin(), 1);
      tensor = Tensor::from_bytes(tensor.dtype(), shape, tensor.contiguous().storage());
    }
  }
}

std::string dtype_name(const Case& c) {
  return std::string(name_of(c.input(matrix_name(c.op)).dtype()));
}

}  // namespace adjudge::tile
