#include <fmt/format.h>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "reference/reference.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/factors/ops.hpp"
#include "reference/tile/moves/references.hpp"

namespace adjudge::reference::tile {

using namespace adjudge::tile;

void require_affordable(const Case& c, double multiply_adds) {
  double total = 0;
  for (const Range& window : judged_batches(c)) {
    total += static_cast<double>(window.end - window.begin) * multiply_adds;
  }
  if (total <= 0x1p29) return;
  throw InputError(
      fmt::format("this {} takes {:.2g} multiply-adds, and the reference's limit is 2^29: a tile "
                  "must fit in shared memory, and launch.windows picks from a long batch",
                  c.op, total));
}

void for_each_matrix(const Case& c, const std::function<void(int64_t)>& visit) {
  for (const Range& window : judged_batches(c)) {
    for (int64_t index = window.begin; index < window.end; ++index) visit(index);
  }
}

Matrix<double> matrix_of(const Tensor& tensor, int64_t index, int part) {
  const int64_t rows = tensor.rank() > 1 ? tensor.extent(1) : 1;
  const int64_t columns = tensor.rank() > 2 ? tensor.extent(2) : 1;
  const int parts = is_complex(tensor.dtype()) ? 2 : 1;
  return tabulate(rows, columns, [&](int64_t i, int64_t j) {
    return part < parts ? tensor.at(((index * rows + i) * columns + j) * parts + part) : 0;
  });
}

Matrix<Ball> balls_of(const Tensor& tensor, int64_t index, const Rounding& rounding, int part) {
  const auto min_normal = static_cast<float>(format_of(tensor.dtype()).min_normal());
  return each(matrix_of(tensor, index, part), [&](double x) {
    Ball ball = Real(x);
    if (!rounding.holds(ball.size, ball.sum.lowest_bit)) ball = rounding.convert(ball);
    ball.min_normal = min_normal;
    return ball;
  });
}

Tensor seed_of(const Case& c, const std::string& output) {
  if (const Tensor* given = c.seed(output)) return *given;
  const TensorType type = signature_of(c).outputs.at(output);
  return Tensor::lazy(type.dtype, type.shape);
}

Expected blank_expectation(const Case& c) {
  const Signature signature = signature_of(c);
  const bool forward = c.direction() == Direction::forward;
  Expected expected;
  for (const auto& [name, type] : forward ? signature.outputs : signature.grads) {
    if (!forward && !c.wants_gradient(name)) continue;
    (forward ? expected.outputs : expected.grads)
        .emplace(name, c.launch.windows.empty() ? ExpectedTensor(type)
                                                : ExpectedTensor::sparse(type, std::nullopt));
  }
  return expected;
}

void add_references(References& references) {
  references.emplace(kMatmul, expect_matmul);
  add_factor_references(references);
  for (const char* op : {kCholesky, kLowerSolve, kUpperSolve, kCholeskySolve, kBlockCholesky}) {
    references.emplace(op, expect_system);
  }
  for (const char* op : kReductions) references.emplace(op, expect_reduction);
  add_moves(references);
}

}  // namespace adjudge::reference::tile
