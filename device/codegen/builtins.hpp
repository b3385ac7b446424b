// The code for the primitives of core/language/builtins.hpp, and for their adjoints.
#pragma once

#include "device/codegen/builder.hpp"

namespace adjudge::codegen {

struct Call {
  Builder& builder;
  const Node& node;
  const std::vector<Operand>& operands;
  int block_size = 1;
  std::shared_ptr<const Function> callee;  ///< Of a map or a reduction: its function of elements.

  /// One instruction with the call's operands and results.
  Operand emit(Op op, Rule rule) const {
    return builder.emit(op, std::move(rule), operands, node.type);
  }
};

Operand lower_primitive(const Call& call);
/// Each of these gives nothing if the primitive is not one of its own.
std::optional<Operand> lower_utility(const Call& call);
std::optional<Operand> lower_math(const Call& call);
std::optional<Operand> lower_tile(const Call& call);
std::optional<Operand> lower_factors(const Call& call);
std::optional<Operand> lower_tile_reduction(const Call& call);
std::optional<Operand> lower_sampling(const Call& call);
std::optional<Operand> lower_geometry(const Call& call);

/// An operator of which at least one operand is a tile.
Operand tile_arithmetic(Builder& builder, const std::string& name, const Type& result,
                        const std::vector<Operand>& operands);
Operand convert(Builder& builder, const Operand& value, Scalar to);
/// One of < <= == != > >=.
Operand compare(Builder& builder, const std::string& sign, Operand left, Operand right);
/// An atomic on a place, which is the first operand. Nothing if the library has none for its type.
std::optional<Operand> atomic(Builder& builder, const std::string& operation,
                              const std::vector<Operand>& operands);

}  // namespace adjudge::codegen
