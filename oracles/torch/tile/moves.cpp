#include "oracles/torch/tile/moves.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cummax.h>
#include <ATen/ops/cummin.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "core/model/error.hpp"
#include "core/ops/tile/moves/table.hpp"

namespace adjudge::oracles::torch::tile {
namespace {

using namespace adjudge::tile;

at::Tensor view_in_torch(const Case& c, const Geometry& geometry, const at::Tensor& a) {
  const int64_t last = std::ssize(geometry.whole);
  Shape whole = geometry.whole;
  whole.insert(whole.begin(), std::max<int64_t>(std::ssize(geometry.part) - last, 0), 1);
  switch (move_of(c.op).map) {
    case Map::broadcast:
      return a.reshape(geometry.batch_of(whole)).expand(geometry.batch_of(geometry.part));
    case Map::transpose:
      return a.transpose(1, 2);
    case Map::to_tile:
      return a.movedim(1, last);
    case Map::from_tile:
      return a.movedim(last, 1);
    case Map::convert:
      return a.to(c.params.text("dtype").starts_with("i") ? at::kLong : at::kDouble);
    default:
      return a.reshape(geometry.batch_of(geometry.part));
  }
}

/// For each scalar of the parts, its place in the flattened `a`, or the one past its end.
at::Tensor flat_indices(const Case& c, const Geometry& geometry) {
  const Move& move = move_of(c.op);
  const Shape parts = geometry.batch_of(geometry.part);
  // As [B,1,...,1], but for the axis `along` of the part.
  const auto spread = [&](const at::Tensor& table, int64_t along) {
    Shape shape(parts.size(), 1);
    shape[0] = table.size(0);
    shape[along + 1] = table.dim() > 1 ? table.size(1) : 1;
    return table.reshape(shape);
  };
  const auto count = [&](int64_t axis) {
    return spread(at::arange(parts[axis + 1]).unsqueeze(0), axis);
  };
  at::Tensor flat = spread(at::arange(geometry.batches) * (move.on_array ? 0 : 1), 0);
  at::Tensor inside = at::ones(parts, at::kBool);
  if (c.has_input("mask")) inside = inside & spread(to_torch(c.input("mask")).ne(0), 0);
  for (int64_t axis = 0; const int64_t extent : geometry.whole) {
    at::Tensor position = move.map == Map::points
                              ? spread(to_torch(c.input("indices")).select(2, axis), 0)
                          : move.map == Map::indexed && axis == geometry.axis
                              ? spread(to_torch(c.input("indices")), axis)
                              : count(axis);
    if (move.wraps()) position = position.remainder(extent);
    if (move.has_offsets())
      position = position + spread(to_torch(c.input("offsets")).select(1, axis), 0);
    inside = inside & position.ge(0) & position.lt(extent);
    flat = flat * extent + position;
    ++axis;
  }
  if (!geometry.element.empty()) flat = flat * parts.back() + count(std::ssize(geometry.part));
  return flat.where(inside, c.input("a").count()).flatten();
}

/// What updates find if they are made in turn.
at::Tensor found_in_turn(const Move& move, const at::Tensor& a, const at::Tensor& flat,
                         const at::Tensor& t) {
  if (t.numel() > 8192) throw Unsupported("LibTorch has no atomics, and this many take too long");
  at::Tensor start = a.index_select(0, flat);
  if (t.numel() == 0) return start;
  const at::Tensor earlier = flat.unsqueeze(1).eq(flat).tril(-1);
  const at::Tensor met = t.where(earlier, move.selects() ? start.unsqueeze(1) : t.new_zeros({1}));
  const at::Tensor found = !move.selects()                ? start + met.sum(1)
                           : move.action == Action::least ? met.amin(1)
                                                          : met.amax(1);
  return found.masked_fill(flat.eq(a.numel() - 1), 0);
}

void refuse_nan(const at::Tensor& tensor) {
  if (tensor.isnan().any().item<bool>()) throw Unsupported("in LibTorch, a NaN beats any number");
}

Tensors move_in_torch(const Case& c, Graph& graph) {
  const Move& move = move_of(c.op);
  const Geometry geometry = geometry_of(c);
  const at::Tensor given = graph.input("a");
  if (move.map >= Map::broadcast) return {{"out", view_in_torch(c, geometry, given)}};
  const Shape parts = geometry.batch_of(geometry.part);
  const at::Tensor a = at::cat({given.flatten(), given.new_zeros({1})});
  const at::Tensor flat = flat_indices(c, geometry);
  if (move.reads()) return {{"out", a.index_select(0, flat).reshape(parts)}};
  const at::Tensor t = graph.input("t").flatten() * (move.action == Action::subtract ? -1 : 1);
  if (move.selects()) refuse_nan(at::cat({a, t}));
  // LibTorch shares the seed among the winners by a product, which is NaN for the losers too.
  if (move.selects() && c.seed("out") != nullptr) refuse_nan(to_torch(*c.seed("out")) * 0);
  const at::Tensor out =
      move.action == Action::write ? a.index_copy(0, flat, t)
      : move.selects()
          ? a.scatter_reduce(0, flat, t, move.action == Action::least ? "amin" : "amax")
          : a.index_add(0, flat, t);
  Tensors outputs{{"out", out.narrow(0, 0, given.numel()).reshape(given.sizes())}};
  if (move.is_atomic())
    outputs["old"] = found_in_turn(move, a.detach(), flat, t.detach()).reshape(parts);
  return outputs;
}

Tensors elementwise_in_torch(const Case& c, Graph& graph) {
  const at::Tensor a = graph.input("a");
  if (function_of(c) == "square") return {{"out", a * a}};
  const at::Tensor b = graph.input("b");
  if (c.op == kDot) return {{"out", (a * b).flatten(1).sum(1)}};
  if (function_of(c) == "mul") return {{"out", a * b}};
  return {{"out", (graph.input("alpha").unsqueeze(1) * a.flatten(1)).reshape(a.sizes()) + b}};
}

Tensors ordering_in_torch(const Case& c, Graph& graph) {
  const at::Tensor a = graph.input("a");
  if (c.op == kScanInclusive) return {{"out", a.cumsum(1)}};
  if (c.op == kScanExclusive)
    return {{"out", at::cat({a.new_zeros({a.size(0), 1}), a.slice(1, 0, -1).cumsum(1)}, 1)}};
  if (c.op == kArgmin || c.op == kArgmax)
    return {{"out", c.op == kArgmin ? a.argmin(1) : a.argmax(1)}};
  if (c.op == kSort) {
    const auto [sorted, order] = a.sort(1);
    return {{"out", sorted}, {"moved", graph.input("values").gather(1, order)}};
  }
  refuse_nan(a);
  return {{"out", std::get<0>(c.op == kScanMin ? at::cummin(a, 1) : at::cummax(a, 1))}};
}

}  // namespace

void add_moves(Forwards& forwards) {
  for (const Move& move : kMoves) forwards.emplace(move.op, move_in_torch);
  for (const char* op : kElementwise) forwards.emplace(op, elementwise_in_torch);
  for (const char* op : kOrderings) forwards.emplace(op, ordering_in_torch);
}

}  // namespace adjudge::oracles::torch::tile
