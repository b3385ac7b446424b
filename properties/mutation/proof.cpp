#include "properties/mutation/proof.hpp"

#include <algorithm>

namespace adjudge::properties::mutation {

std::optional<std::string> Prover::prove(uint32_t index, const Mutation& /*mutation*/) const {
  if (!flow_.understood() || !is_pure(flow_.statement(index))) return std::nullopt;
  const auto dead = [&](std::string_view name) { return flow_.readers(index, name).empty(); };
  if (std::ranges::all_of(flow_.node(index).writes, dead)) return "nothing reads its result";
  return std::nullopt;
}

}  // namespace adjudge::properties::mutation
