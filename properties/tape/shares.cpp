#include "properties/tape/shares.hpp"

#include <algorithm>

namespace adjudge::properties::tape {

using reference::Expectation;

void Comparison::add(Address address, DType dtype, double got, const Expectation& stated,
                     const Expectation& by_any_convention) {
  const bool differs =
      by_any_convention.kind != stated.kind || by_any_convention.bound > stated.bound;
  scalars_[dtype].push_back(
      {address, got, stated, differs ? std::optional(by_any_convention) : std::nullopt});
}

Judgement Comparison::judge(const Visit& visit) const {
  reference::Expected expected;
  Outputs got;
  for (const auto& [dtype, scalars] : scalars_) {
    const std::string name(name_of(dtype));
    const TensorType type{dtype, {std::ssize(scalars)}};
    reference::ExpectedTensor& wanted = expected.grads.emplace(name, type).first->second;
    Tensor& numbers = got.grads[name] = Tensor::zeros(dtype, type.shape);
    for (int64_t i = 0; const Scalar& scalar : scalars) {
      wanted[i] = scalar.stated;
      numbers.set(i, scalar.got);
      if (scalar.by_convention)
        expected.choices.push_back({{{true, name, i}}, {{true, {*scalar.by_convention}}}});
      ++i;
    }
  }
  const Observer observer = [&](const Observation& seen) {
    const Scalar& scalar = scalars_.at(seen.type.dtype)[seen.element.scalar];
    visit(scalar.address, scalar.got, seen.expected, seen.error.ratio > 1);
  };
  return properties::judge(std::move(expected), got, false, visit ? observer : Observer());
}

std::vector<Address> addresses_of(const Flows& flows) {
  std::vector<Address> addresses;
  addresses.reserve(flows.size());
  for (const auto& entry : flows) addresses.push_back(entry.first);
  std::ranges::sort(addresses);
  return addresses;
}

Comparison compare_shares(const State& state, const Flows& flows, const Changes& changes) {
  const Profile& profile = state.step().profile;
  Comparison comparison;
  for (const Address address : addresses_of(flows)) {
    const Flow& flow = flows.at(address);
    const std::optional<DType> dtype = state.dtype_at(address);
    if (!dtype || state.shift_at(address) == 0) continue;
    // With retain_grad, a store leaves the gradient on purpose.
    std::optional<Flow> kept;
    if (flow.view != nullptr && flow.view->retains) {
      kept = flow;
      kept->may_store = kept->must_store = false;
    }
    const double start = state.gradient_in(state.before, address);
    comparison.add(address, *dtype, state.gradient_in(state.after, address),
                   gradient_after(kept ? *kept : flow, *dtype, start, profile),
                   gradient_after(kept ? *kept : flow, *dtype, start, profile, true));
  }
  for (const Address address : state.changed_gradients(changes)) {
    if (flows.contains(address)) continue;
    const Expectation same = Expectation::exactly(state.gradient_in(state.before, address));
    comparison.add(address, *state.dtype_at(address), state.gradient_in(state.after, address), same,
                   same);
  }
  return comparison;
}

}  // namespace adjudge::properties::tape
