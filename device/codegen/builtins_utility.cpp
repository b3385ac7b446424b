// The primitives of random numbers, searches and bits.
#include <fmt/ranges.h>

#include "core/ops/random/builtins.hpp"
#include "device/codegen/builtins.hpp"

namespace adjudge::codegen {
namespace {

Operand lower_random(const Call& call) {
  const random::Overload& overload = random::overloads()[call.node.index];
  call.builder.include(overload.header());
  std::string rest;
  std::string adjoints;
  for (size_t i = 1; i < call.operands.size(); ++i) {
    rest += fmt::format(", ${}", i);
    if (overload.has_gradient(overload.parameters[i])) adjoints += fmt::format(", $d{}", i);
  }
  Rule rule{.forward = overload.advances
                           ? fmt::format("$r1 = $0, $r0 = random::{}($r1{})", overload.name, rest)
                           : fmt::format("random::{}($0{})", overload.name, rest)};
  if (overload.is_differentiable()) {
    rule.adjoint = {fmt::format("random::adj_{}($0{}{}, $g0)", overload.name, rest, adjoints)};
    rule.guarded = true;
  }
  return call.emit(Op::compute, rule);
}

}  // namespace

std::optional<Operand> lower_utility(const Call& call) {
  const std::string& name = call.node.text;
  if (name == "random") return lower_random(call);
  if (name == "bit_count") return call.emit(Op::compute, {"bit_count($0)"});
  if (name == "reinterpret")
    return call.emit(Op::compute, {fmt::format("same_bits<{}>($0)", spelling_of(call.node.type))});
  if (name != "lower_bound") return std::nullopt;
  call.builder.include("random/draws.cuh");
  return call.emit(
      Op::load, {"random::lower_bound($1, $2, [&](int bin) { return load(at($0, bin)) < $3; })"});
}

}  // namespace adjudge::codegen
