// The tile ops through baddbmm, linalg and the reductions.
#include <ATen/TensorOperators.h>
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/cholesky_solve.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linalg_solve_triangular.h>

#include <cmath>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "oracles/torch/oracle.hpp"
#include "oracles/torch/tile/factors.hpp"
#include "oracles/torch/tile/moves.hpp"

namespace adjudge::oracles::torch::tile {
namespace {

using namespace adjudge::tile;

/// baddbmm takes alpha and beta as constants, so it serves where neither needs a gradient.
Tensors matmul(const Case& c, Graph& graph) {
  if (product_types(c).tf32) throw Unsupported("LibTorch has no TF32 on the CPU");
  const at::Tensor a = graph.input("a");
  const at::Tensor b = graph.input("b");
  const at::Tensor alpha = c.has_input("alpha") ? graph.input("alpha") : a.new_ones({1});
  if (!c.has_input("c")) return {{"out", alpha * at::bmm(a, b)}};
  const at::Tensor old = graph.input("c");
  const at::Tensor beta = c.has_input("beta") ? graph.input("beta") : a.new_ones({1});
  if (c.direction() == Direction::forward) {
    return {{"out", at::baddbmm(old, a, b, beta.item(), alpha.item())}};
  }
  // At beta 0, c gets no gradient even from a seed that is not finite.
  const bool overwrites = beta.eq(0).item<bool>();
  return {{"out", alpha * at::bmm(a, b) + beta * (overwrites ? old.detach() : old)}};
}

/// LibTorch reports a failed factorisation in `info`, which becomes NaN here.
at::Tensor factor(Graph& graph) {
  const at::Tensor a = graph.input("a");
  const auto [l, info] = at::linalg_cholesky_ex(a.tril() + a.tril(-1).mT());
  return l.tril().masked_fill(info.ne(0).view({a.size(0), 1, 1}), NAN);
}

template <class Solve>
at::Tensor solve_for(Graph& graph, const Solve& solve) {
  const at::Tensor b = graph.input("b");
  return b.dim() == 3 ? solve(b) : solve(b.unsqueeze(2)).squeeze(2);
}

Tensors triangular_solve(const Case& c, Graph& graph) {
  const bool upper = c.op == kUpperSolve;
  const at::Tensor t = upper ? graph.input("u").triu() : graph.input("l").tril();
  return {{"x", solve_for(graph, [&](const at::Tensor& b) {
             return c.op == kCholeskySolve ? at::cholesky_solve(b, t)
                                           : at::linalg_solve_triangular(t, b, upper);
           })}};
}

Tensors block_cholesky(const Case& /*c*/, Graph& graph) {
  const at::Tensor l = factor(graph);
  return {{"l", l},
          {"x", solve_for(graph, [&](const at::Tensor& b) { return at::cholesky_solve(b, l); })}};
}

/// LibTorch's min and max give NaN for a NaN, so the winner is picked among the numbers.
Tensors extreme(const Case& c, Graph& graph) {
  const at::Tensor a = graph.input("a");
  if (a.size(1) == 0) throw Unsupported("LibTorch has no least or greatest of no elements");
  const bool least = c.op == kMin;
  const at::Tensor numbers =
      a.is_floating_point() ? a.detach().masked_fill(a.isnan(), least ? INFINITY : -INFINITY) : a;
  const at::Tensor best = least ? numbers.amin(1, true) : numbers.amax(1, true);
  return {{"out", a.gather(1, a.eq(best).to(at::kByte).argmax(1, true)).squeeze(1)}};
}

}  // namespace

void add_forwards(Forwards& forwards) {
  forwards.emplace(kMatmul, matmul);
  add_factor_forwards(forwards);
  forwards.emplace(kCholesky,
                   [](const Case&, Graph& graph) { return Tensors{{"l", factor(graph)}}; });
  for (const char* op : kSolves) forwards.emplace(op, triangular_solve);
  forwards.emplace(kBlockCholesky, block_cholesky);
  forwards.emplace(
      kSum, [](const Case&, Graph& graph) { return Tensors{{"out", graph.input("a").sum(1)}}; });
  forwards.emplace(kMin, extreme);
  forwards.emplace(kMax, extreme);
  add_moves(forwards);
}

}  // namespace adjudge::oracles::torch::tile
