// The math builtins in LibTorch: the operator that a row names, or else a few of them together.
// It has no quaternions.
#include <ATen/TensorOperators.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/linalg_cross.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/linalg_eigvalsh.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/linalg_svd.h>
#include <ATen/ops/linalg_svdvals.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>

#include <ranges>

#include "core/model/error.hpp"
#include "core/ops/math/call.hpp"
#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::math {
namespace {

using adjudge::math::Call;
using adjudge::math::Kind;
using T = const at::Tensor&;
/// Each is [n,R,C], so that scalars and vectors broadcast.
using Arguments = std::vector<at::Tensor>;
using X = const Arguments&;
using Function = std::function<at::Tensor(X)>;

/// Calls the overload for tensors, with the defaults of its other parameters.
at::Tensor call_operator(const std::string& name, const Arguments& arguments) {
  for (const char* overload : {"Tensor_Tensor", "Tensor", ""}) {
    const auto found = c10::Dispatcher::singleton().findSchema({"aten::" + name, overload});
    if (!found) continue;
    c10::Stack stack(arguments.begin(), arguments.end());
    for (const c10::Argument& each : found->schema().arguments() | std::views::drop(stack.size()))
      stack.push_back(each.default_value().value());
    found->callBoxed(stack);
    return stack.front().toTensor();
  }
  throw CannotRun("LibTorch has no operator " + name);
}

/// By minors: LibTorch's own pivots, which no bound on single entries holds for.
at::Tensor determinant(T a);

at::Tensor cofactor(T a, int64_t row, int64_t column) {
  const int64_t n = a.size(1);
  if (n == 1) return a.new_ones({a.size(0)});
  const at::Tensor minor = a.roll({-row, -column}, {1, 2}).narrow(1, 1, n - 1).narrow(2, 1, n - 1);
  // Rolling an odd number of rows is an even permutation.
  return determinant(minor) * (n % 2 == 0 && (row + column) % 2 == 1 ? -1 : 1);
}

at::Tensor determinant(T a) {
  std::vector<at::Tensor> terms(a.size(1));
  for (int64_t j = 0; j < a.size(1); ++j)
    terms[j] = a.select(1, 0).select(1, j) * cofactor(a, 0, j);
  return at::stack(terms).sum(0);
}

at::Tensor inverse_by_minors(T a) {
  const int64_t n = a.size(1);
  std::vector<at::Tensor> entries(n * n);
  for (int64_t i = 0; i < n * n; ++i) entries[i] = cofactor(a, i % n, i / n);
  const at::Tensor scale = determinant(a).unsqueeze(1);
  return (at::stack(entries, 1) / scale).masked_fill(scale.eq(0), 0);
}

/// The same values with gaps between them, which keeps LibTorch off its vector code. There sinh and
/// cosh overflow early, and fmod gives NaN where the quotient nears overflow.
at::Tensor spaced(T x) { return at::stack({x, x.detach()}, -1).select(-1, 0); }

/// For asin and acos. LibTorch's clamp would pass on their infinite slopes at the very ends.
at::Tensor within_one(T x) { return x.detach().clamp(-1, 1).where(x.abs().ge(1), x); }

/// LibTorch's starts from `b` wherever |t| >= 1/2, which for a negative t is the far end. It then
/// scales b - a by 1 - t, which rounds from 2^53 on, where b t may be exact.
at::Tensor blend(T a, T b, T t) {
  return (a * (1 - t) + b * t).where(t.lt(0).logical_or(t.gt(0x1p53)), a.lerp(b, t));
}

Tensors apply(const Function& function, const Case& c, Graph& graph) {
  const Call call = adjudge::math::call_of(c);
  const int64_t count = adjudge::math::count_of(c);
  Arguments arguments;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    arguments.push_back(graph.input(call.overload->parameters[i].name)
                            .view({count, call.arguments[i].rows, call.arguments[i].columns}));
  }
  return {{"out", function(arguments).reshape(shape_of(call.results.front(), count))}};
}

Tensors mul(const Case& c, Graph& graph) {
  const Call call = adjudge::math::call_of(c);
  const Kind left = call.arguments[0].kind;
  const bool scales = left == Kind::scalar || call.arguments[1].kind == Kind::scalar;
  if (!scales && left != Kind::vector && left != Kind::matrix)
    throw Unsupported("LibTorch has no product of quaternions or transforms");
  return apply(
      [=](X x) {
        return scales ? x[0] * x[1] : (left == Kind::vector ? x[0].mT() : x[0]).bmm(x[1]);
      },
      c, graph);
}

template <bool kLeast>
at::Tensor extreme(X x) {
  const auto choose = [](T a, T b) { return kLeast ? a.fmin(b) : a.fmax(b); };
  if (x.size() == 2) return choose(x[1], x[0]);
  at::Tensor chosen = x[0].select(1, 0);
  for (int64_t i = 1; i < x[0].size(1); ++i) chosen = choose(chosen, x[0].select(1, i));
  return chosen;
}

Tensors factorise(const Case& c, Graph& graph) {
  // LibTorch refuses a whole batch for one NaN.
  const at::Tensor a = graph.input("A").nan_to_num(0, 0, 0);
  // The gradient of vectors is NaN at a repeated value, even where they have no seed.
  const auto where_seeded = [&](std::initializer_list<const char*> outputs) {
    at::Tensor seeded = a.new_zeros({a.size(0)}, at::kBool);
    for (const char* name : outputs) {
      if (const Tensor* seed = c.seed(name)) seeded |= to_torch(*seed).ne(0).flatten(1).any(1);
    }
    return a.where(seeded.view({a.size(0), 1, 1}), a.detach());
  };
  if (c.op == "math.qr3") {
    if (c.seeds && a.size(0) > 0) {
      const at::Tensor values = at::linalg_svdvals(a.detach());
      if ((values.select(1, 2) * 256 < values.select(1, 1)).any().item<bool>())
        throw Unsupported("LibTorch's gradient of QR divides by the last pivot, here near zero");
    }
    const auto [q, r] = at::linalg_qr(where_seeded({"Q", "R"}));
    return {{"Q", q}, {"R", r.triu()}};
  }
  if (c.op == "math.eig3")
    return {{"Q", std::get<1>(at::linalg_eigh(where_seeded({"Q"})))},
            {"d", at::linalg_eigvalsh(a)}};
  const auto [u, sigma, vh] = at::linalg_svd(where_seeded({"U", "V"}), false);
  return {{"U", u}, {"sigma", at::linalg_svdvals(a)}, {"V", vh.mT()}};
}

}  // namespace

void add_forwards(Forwards& forwards) {
  std::map<std::string, Function> functions{
      {"isfinite", [](X x) { return x[0].isfinite().flatten(1).all(1); }},
      {"isnan", [](X x) { return x[0].isnan().flatten(1).any(1); }},
      {"isinf", [](X x) { return x[0].isinf().flatten(1).any(1); }},
      {"asin", [](X x) { return within_one(x[0]).asin(); }},
      {"acos", [](X x) { return within_one(x[0]).acos(); }},
      {"sinh", [](X x) { return spaced(x[0]).sinh(); }},
      {"cosh", [](X x) { return spaced(x[0]).cosh(); }},
      {"mod", [](X x) { return spaced(x[0]).fmod(x[1]); }},
      {"floordiv", [](X x) { return (x[0] / x[1]).floor(); }},
      {"min", extreme<true>},
      {"max", extreme<false>},
      {"clamp", [](X x) { return x[2].fmin(x[0].fmax(x[1])); }},
      {"where", [](X x) { return x[1].where(x[0].ne(0), x[2]); }},
      {"lerp", [](X x) { return blend(x[0], x[1], x[2]); }},
      {"length", [](X x) { return at::linalg_vector_norm(x[0], 2, {1}); }},
      {"length_sq", [](X x) { return x[0].square().sum({1, 2}); }},
      {"norm_l1", [](X x) { return at::linalg_vector_norm(x[0], 1, {1}); }},
      {"norm_l2", [](X x) { return at::linalg_vector_norm(x[0], 2, {1}); }},
      {"dot", [](X x) { return x[0].mT().bmm(x[1]); }},
      {"spatial_dot", [](X x) { return x[0].mT().bmm(x[1]); }},
      {"ddot", [](X x) { return (x[0] * x[1]).sum({1, 2}); }},
      {"cross", [](X x) { return at::linalg_cross(x[0], x[1], 1); }},
      {"outer", [](X x) { return x[0].bmm(x[1].mT()); }},
      {"trace", [](X x) { return x[0].diagonal(0, 1, 2).sum(1); }},
      {"diag", [](X x) { return x[0].squeeze(2).diag_embed(); }},
      {"get_diag", [](X x) { return x[0].diagonal(0, 1, 2); }},
      {"determinant", [](X x) { return determinant(x[0]); }},
      {"inverse", [](X x) { return inverse_by_minors(x[0]); }},
  };
  for (const adjudge::math::Builtin& builtin : adjudge::math::builtins()) {
    if (!builtin.torch.empty())
      functions[builtin.name] = std::bind_front(call_operator, builtin.torch);
  }
  for (const auto& [name, function] : functions)
    forwards.emplace("math." + name, std::bind_front(apply, function));
  forwards.emplace("math.mul", mul);
  for (const char* op : {"math.svd2", "math.svd3", "math.qr3", "math.eig3"})
    forwards.emplace(op, factorise);
}

}  // namespace adjudge::oracles::torch::math
