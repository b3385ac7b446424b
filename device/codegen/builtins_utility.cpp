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

Operand lower_random_tile(const Call& call) {
  const random::Overload& overload = random::overloads()[call.node.index];
  call.builder.function().block_size = call.block_size;
  call.builder.include("program/random.cuh");
  Rule rule{fmt::format(
      "tile_random<{}>($0, [&](unsigned& state) {{ return random::{}(state{}); }})",
      spelling_of(call.node.type), overload.name, call.operands.size() > 1 ? ", $1, $2" : "")};
  if (overload.is_differentiable()) rule.adjoint = {"adj_tile_randf($0, $d1, $d2, $g0)"};
  return call.emit(Op::compute, rule);
}

}  // namespace

std::optional<Operand> lower_utility(const Call& call) {
  const std::string& name = call.node.text;
  if (name == "random") return lower_random(call);
  if (name == "tile_random") return lower_random_tile(call);
  // A reverse pass would need the values that such an array has held.
  if (name == "zeros" || name == "empty" || name == "array" || name == "pointer")
    lack("{} is not supported", name == "pointer" ? "an array's ptr" : "wp." + name);
  if (name == "bit_count") return call.emit(Op::compute, {"bit_count($0)"});
  if (name == "reinterpret")
    return call.emit(Op::compute, {fmt::format("same_bits<{}>($0)", spelling_of(call.node.type))});
  if (name != "lower_bound") return std::nullopt;
  call.builder.include("random/draws.cuh");
  return call.emit(
      Op::load, {"random::lower_bound($1, $2, [&](int bin) { return load(at($0, bin)) < $3; })"});
}

}  // namespace adjudge::codegen
