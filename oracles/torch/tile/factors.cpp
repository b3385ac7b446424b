#include "oracles/torch/tile/factors.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/fft_fft.h>
#include <ATen/ops/fft_ifft.h>
#include <ATen/ops/linalg_ldl_factor_ex.h>
#include <ATen/ops/linalg_lu_factor_ex.h>
#include <ATen/ops/linalg_solve_ex.h>
#include <ATen/ops/stack.h>

#include "core/model/error.hpp"
#include "core/ops/tile/factors.hpp"

namespace adjudge::oracles::torch::tile {
namespace {

using namespace adjudge::tile;

at::Tensor some_input(Graph& graph) {
  at::Tensor a = graph.input("a");
  if (a.numel() == 0) throw Unsupported("LibTorch does not take an empty tensor here");
  return a;
}

Tensors lu_by_lapack(const Case& /*c*/, Graph& graph) {
  const auto [factors, pivots, info] = at::linalg_lu_factor_ex(some_input(graph));
  return {{"factors", factors}, {"pivots", pivots.to(at::kLong) - 1}, {"info", info.to(at::kLong)}};
}

/// LAPACK's factors have no derivative in LibTorch, so this eliminates with LAPACK's pivots.
at::Tensor eliminated(at::Tensor a, const at::Tensor& pivots) {
  const int64_t n = a.size(0);
  for (int64_t k = 0; k < n;) {
    const auto code = pivots[k].item<int64_t>();
    const int64_t end = k + (code < 0 ? 2 : 1);
    const int64_t other = code < 0 ? -code - 1 : code;
    const at::Tensor order = at::arange(n);
    order[end - 1] = other;
    order[other] = end - 1;
    a = a.index_select(0, order).index_select(1, order);
    const at::Tensor block = a.slice(0, k, end).slice(1, k, end).clone();
    const at::Tensor beside = a.slice(0, k, end).slice(1, end).clone();
    if (end < n && block.ne(0).any().item<bool>()) {
      const at::Tensor l = std::get<0>(at::linalg_solve_ex(block, beside)).mT();
      a.slice(0, end).slice(1, end).sub_(l.mm(beside));
      a.slice(0, end).slice(1, k, end).copy_(l);
    }
    k = end;
  }
  return a.tril();
}

Tensors ldlt_by_lapack(const Case& /*c*/, Graph& graph) {
  const at::Tensor lower = some_input(graph).tril();
  const at::Tensor a = lower + lower.tril(-1).mT();
  if (!a.isfinite().all().item<bool>()) throw Unsupported("LAPACK has no pivots for a NaN");
  const auto [packed, from_one, info] = at::linalg_ldl_factor_ex(a.detach());
  const at::Tensor pivots = from_one.to(at::kLong) - from_one.gt(0).to(at::kLong);
  std::vector<at::Tensor> factors;
  factors.reserve(a.size(0));
  for (int64_t index = 0; index < a.size(0); ++index)
    factors.push_back(eliminated(a[index], pivots[index]));
  return {{"factors", at::stack(factors)}, {"pivots", pivots}, {"info", info.to(at::kLong)}};
}

}  // namespace

void add_factor_forwards(Forwards& forwards) {
  forwards.emplace(kLu, lu_by_lapack);
  forwards.emplace(kLdlt, ldlt_by_lapack);
  forwards.emplace(kFft, [](const Case&, Graph& graph) {
    return Tensors{{"out", at::fft_fft(some_input(graph))}};
  });
  // The norm "forward" leaves the inverse unscaled.
  forwards.emplace(kIfft, [](const Case&, Graph& graph) {
    return Tensors{{"out", at::fft_ifft(some_input(graph), std::nullopt, -1, "forward")}};
  });
}

}  // namespace adjudge::oracles::torch::tile
