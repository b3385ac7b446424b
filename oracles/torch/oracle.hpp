// LibTorch as a second opinion: float64 throughout, with gradients from autograd.
// Each `oracles/torch/NAME/family.cpp` adds the forward computations of its ops.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <string>

#include "core/model/implementation.hpp"

namespace adjudge::oracles::torch {

using Tensors = std::map<std::string, at::Tensor, std::less<>>;

/// As float64, complex128 or int64. Throws Unsupported for a lazy tensor too large to materialise.
at::Tensor to_torch(const Tensor& tensor);

/// The inputs of one case, as the leaves of an autograd graph.
class Graph {
 public:
  explicit Graph(const Case& c) : case_(c) {}

  at::Tensor input(const std::string& name) { return leaf(name, to_torch(case_.input(name))); }
  /// For an input whose gradient is taken after some decoding: makes `value` stand for it.
  at::Tensor leaf(const std::string& name, const at::Tensor& value);
  const Tensors& leaves() const { return leaves_; }

  /// What the oracle declares. A family adds what is particular to its ops.
  Profile profile{.accumulator = DType::f64, .results = DType::f64, .weights = DType::f64};

 private:
  const Case& case_;
  Tensors leaves_;
};

/// Gives the outputs by name.
using Forward = std::function<Tensors(const Case&, Graph&)>;
using Forwards = std::map<std::string, Forward, std::less<>>;

}  // namespace adjudge::oracles::torch
