// The spectral ops as whole-array arithmetic, with a [K,P] intermediate and plain sums.
#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <torch/csrc/autograd/autograd.h>

#include <cfloat>

#include "core/ops/spectral/options.hpp"
#include "oracles/torch/oracle.hpp"

namespace adjudge::oracles::torch::spectral {
namespace {

namespace op = adjudge::spectral;

bool holds_anywhere(const at::Tensor& mask) { return mask.any().item<bool>(); }
at::Tensor status(int flags) { return at::full({1}, flags, at::kLong); }

/// Shaped to broadcast against [K,P].
at::Tensor by_energy(const at::Tensor& values) {
  return values.dim() == 1 ? values.unsqueeze(1) : values;
}

/// How far a factor can lower a product that is not zero.
at::Tensor lowering(const at::Tensor& factor) {
  const at::Tensor size = factor.detach().abs();
  return size.masked_fill(size.gt(0).logical_and(size.lt(1)).logical_not(), 1);
}

/// Autograd chooses the order of its products, so this flags any order that meets a subnormal.
bool loses_range(const Case& c, const Tensors& inputs, const at::Tensor& transmission) {
  const at::Tensor paths = lowering(inputs.at("paths")).unsqueeze(1);
  const at::Tensor coefficients = lowering(inputs.at("coefficients")).unsqueeze(2);
  const at::Tensor has_layer = inputs.at("paths").ne(0).unsqueeze(1).logical_and(
      inputs.at("coefficients").ne(0).unsqueeze(2));
  at::Tensor term = transmission.detach().nan_to_num(1).clamp_max(1) *
                    lowering(by_energy(inputs.at("weights"))) *
                    lowering(by_energy(inputs.at("response")));
  if (c.seed("out") != nullptr) term = term * lowering(to_torch(*c.seed("out")));
  const auto is_subnormal = [](const at::Tensor& values) {
    return holds_anywhere(values.lt(DBL_MIN));
  };
  const at::Tensor layers =
      inputs.at("paths").unsqueeze(1) * inputs.at("coefficients").unsqueeze(2);
  return holds_anywhere(layers.abs().lt(DBL_MIN).logical_and(has_layer)) || is_subnormal(term) ||
         (c.wants_gradient("paths") && is_subnormal(term * coefficients)) ||
         (c.wants_gradient("coefficients") && is_subnormal(term * paths));
}

/// The results that `status` speaks of. The gradients are taken once more afterwards.
std::vector<at::Tensor> results_of(const Case& c, const Tensors& inputs, const at::Tensor& out) {
  if (!c.seeds) return {out};
  std::vector<at::Tensor> wanted;
  for (const auto& entry : inputs) {
    if (entry.second.requires_grad()) wanted.push_back(entry.second);
  }
  if (wanted.empty()) return {};
  if (c.seed("out") == nullptr) return {out.new_zeros({1})};
  return ::torch::autograd::grad({out}, wanted, {to_torch(*c.seed("out"))}, true);
}

Tensors beam(const Case& c, Graph& graph) {
  const at::Tensor depth = graph.input("coefficients").t().matmul(graph.input("paths"));
  const at::Tensor transmission = depth.neg().exp();
  const at::Tensor terms =
      by_energy(graph.input("weights")) * by_energy(graph.input("response")) * transmission;
  const at::Tensor out = op::options_of(c).bins ? terms : terms.sum(0);

  const std::vector<at::Tensor> results = results_of(c, graph.leaves(), out);
  int flags = !results.empty() && loses_range(c, graph.leaves(), transmission) ? op::kRangeLost : 0;
  for (const at::Tensor& result : results)
    flags |= holds_anywhere(result.isfinite().logical_not()) ? op::kNotFinite : 0;
  return {{"out", out}, {"status", status(flags)}};
}

Tensors validate(const Case& c, Graph& graph) {
  const at::Tensor values = graph.input("values");
  const op::Rule rule = op::rule_of(c);
  at::Tensor valid = values.isfinite();
  if (rule != op::Rule::finite) valid = valid.logical_and(values.ge(0));
  if (rule == op::Rule::probability) valid = valid.logical_and(values.le(1));
  return {{"status", status(holds_anywhere(valid.logical_not()) ? op::kInvalid : 0)}};
}

}  // namespace

void add_forwards(Forwards& forwards) {
  forwards.emplace(op::kSignal, beam);
  forwards.emplace(op::kBinCounts, beam);
  forwards.emplace(op::kValidate, validate);
}

}  // namespace adjudge::oracles::torch::spectral
