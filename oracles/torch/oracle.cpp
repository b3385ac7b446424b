#include "oracles/torch/oracle.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <cstring>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "oracles/torch/implementation.hpp"

namespace adjudge::oracles::torch {

#define ADJUDGE_FAMILY(family)           \
  namespace family {                     \
  void add_forwards(Forwards& forwards); \
  }
#include "oracles/torch/families.inc"
#undef ADJUDGE_FAMILY

namespace {

constexpr int64_t kLargestLazy = int64_t{1} << 24;

DType wide_type(DType dtype) {
  if (is_integer(dtype)) return DType::i64;
  return is_complex(dtype) ? DType::cf64 : DType::f64;
}

at::ScalarType torch_type(DType wide) {
  if (wide == DType::i64) return at::kLong;
  return wide == DType::cf64 ? at::kComplexDouble : at::kDouble;
}

Tensor from_torch(const at::Tensor& value, DType like) {
  const DType dtype = wide_type(like);
  const at::Tensor dense =
      value.detach().resolve_conj().resolve_neg().to(torch_type(dtype)).contiguous();
  const auto* bytes = static_cast<const std::byte*>(dense.const_data_ptr());
  return Tensor::from_bytes(dtype, dense.sizes().vec(), Bytes(bytes, bytes + dense.nbytes()));
}

TensorMap gradients(const Case& c, const Signature& signature, const Graph& graph,
                    const Tensors& outputs) {
  std::vector<at::Tensor> roots;
  std::vector<at::Tensor> seeds;
  for (const auto& [name, output] : outputs) {
    if (!output.requires_grad() || c.seed(name) == nullptr) continue;
    roots.push_back(output);
    seeds.push_back(to_torch(*c.seed(name)));
  }
  if (!roots.empty()) ::torch::autograd::backward(roots, seeds);

  TensorMap grads;
  for (const auto& [name, type] : signature.grads) {
    if (!c.wants_gradient(name)) continue;
    const auto leaf = graph.leaves().find(name);
    const bool reached = leaf != graph.leaves().end() && leaf->second.grad().defined();
    at::Tensor gradient =
        reached ? leaf->second.grad() : at::zeros(type.shape, torch_type(wide_type(type.dtype)));
    if (c.initial_grads.contains(name)) gradient = gradient.add(to_torch(c.initial_grads.at(name)));
    grads[name] = from_torch(gradient, type.dtype);
  }
  return grads;
}

class TorchImplementation final : public Implementation {
 public:
  TorchImplementation() {
    // The runner starts one worker for each job.
    at::set_num_threads(1);
#define ADJUDGE_FAMILY(family) family::add_forwards(forwards_);
#include "oracles/torch/families.inc"
#undef ADJUDGE_FAMILY
  }

  Description describe() override {
    return {.name = "torch",
            .device = "cpu",
            .device_detail = "the CPU, LibTorch " TORCH_VERSION " in float64"};
  }

  Outputs run(const Case& c) override {
    const auto forward = forwards_.find(c.op);
    if (forward == forwards_.end()) throw Unsupported(fmt::format("LibTorch has no {}", c.op));
    const Signature signature = signature_of(c);
    Graph graph(c);
    const Tensors outputs = forward->second(c, graph);
    Outputs results{.profile = graph.profile};
    for (const auto& [name, output] : outputs)
      results.outputs[name] = from_torch(output, signature.outputs.at(name).dtype);
    if (c.seeds) results.grads = gradients(c, signature, graph, outputs);
    return results;
  }

 private:
  Forwards forwards_;
};

}  // namespace

at::Tensor to_torch(const Tensor& tensor) {
  if (tensor.is_lazy() && tensor.count() > kLargestLazy)
    throw Unsupported("LibTorch would have to materialise a huge lazy tensor");
  const Tensor wide = tensor.cast(wide_type(tensor.dtype())).contiguous();
  at::Tensor result = at::empty(wide.shape(), torch_type(wide.dtype()));
  if (wide.count() > 0)
    std::memcpy(result.mutable_data_ptr(), wide.storage().data(), wide.storage().size());
  return result;
}

at::Tensor Graph::leaf(const std::string& name, const at::Tensor& value) {
  const bool wanted =
      case_.wants_gradient(name) && (value.is_floating_point() || value.is_complex());
  return leaves_.try_emplace(name, value.detach().set_requires_grad(wanted)).first->second;
}

std::unique_ptr<Implementation> open_here() { return std::make_unique<TorchImplementation>(); }

}  // namespace adjudge::oracles::torch
