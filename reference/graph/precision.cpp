#include "reference/graph/precision.hpp"

#include <algorithm>
#include <vector>

namespace adjudge::reference::graph {

Precision::Precision(const adjudge::graph::Graph& graph, const Profile& declared)
    : profile(declared) {
  // The fewest fraction bits that a tensor core keeps of its addends, those of the A100.
  constexpr int kTensorCoreBits = 24;
  std::vector<DType> types;
  for (const auto& node : graph.nodes) {
    // A table that the reference closes over says nothing of the kernel's arithmetic.
    const bool is_table = node.captured && node.dtype == DType::f32;
    if (node.op == adjudge::graph::Primitive::input && !is_integer(node.dtype) && !is_table)
      types.push_back(node.dtype);
  }
  for (const auto& [name, number] : graph.outputs) {
    if (!is_integer(graph.nodes[number].dtype)) types.push_back(graph.nodes[number].dtype);
  }
  if (!types.empty() && std::ranges::count(types, DType::f64) == std::ssize(types))
    type = DType::f64;

  // A reference that casts the operands of a product says that the kernel may.
  for (const auto& node : graph.nodes) {
    if (node.op < adjudge::graph::Primitive::matmul) continue;
    for (const int operand : node.of) types.push_back(graph.nodes[operand].dtype);
  }
  for (const DType each : types) {
    if (size_of(each) > 2 || is_integer(each)) continue;
    const FloatFormat format = format_of(each);
    operand_min_normal = std::max(operand_min_normal, format.min_normal());
    if (profile.truncation_bits == 0) profile.truncation_bits = kTensorCoreBits;
    if (size_of(each) < 2) continue;
    // Where f16 meets bf16, either may be the one that rounds.
    const FloatFormat other = narrow.value_or(format);
    narrow = {std::min(format.precision, other.precision),
              std::max(format.min_exponent, other.min_exponent),
              std::max(format.max_exponent, other.max_exponent)};
  }
  if (!profile.saved)
    saved = narrow;
  else if (size_of(*profile.saved) < size_of(type))
    saved = format_of(*profile.saved);
}

}  // namespace adjudge::reference::graph
