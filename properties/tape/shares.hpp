// Holds what Warp's adjoint of one step did to the gradients against its true derivative.
#pragma once

#include "properties/judge/judge.hpp"
#include "properties/tape/flows.hpp"

namespace adjudge::properties::tape {

/// Scalars from anywhere in memory, for the judge.
class Comparison {
 public:
  void add(Address address, DType dtype, double got, const reference::Expectation& stated,
           const reference::Expectation& by_any_convention);
  /// Calls visit(address, got, expected, fails) for each.
  using Visit = std::function<void(Address, double, const reference::Expectation&, bool)>;
  Judgement judge(const Visit& visit = {}) const;

 private:
  struct Scalar {
    Address address;
    double got;
    reference::Expectation stated;
    std::optional<reference::Expectation> by_convention;
  };
  std::map<DType, std::vector<Scalar>> scalars_;
};

/// Every gradient that has a buffer, and that `flows` or these changes touch.
Comparison compare_shares(const State& state, const Flows& flows, const Changes& changes);

/// In rising order.
std::vector<Address> addresses_of(const Flows& flows);

}  // namespace adjudge::properties::tape
