#include "reference/spectral/flags.hpp"

#include <cmath>

#include "core/ops/spectral/options.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::kNotFinite;
using adjudge::spectral::kRangeLost;

bool is_finite(const Tensor& tensor) {
  for (int64_t scalar = 0; scalar < tensor.count(); ++scalar) {
    if (!std::isfinite(tensor.at(scalar))) return false;
  }
  return true;
}

}  // namespace

void expect_status(const Flags& flags, const std::vector<Element>& at_risk, Expected& expected) {
  ExpectedTensor status({DType::i32, {1}});
  status[0] = Expectation::exactly(flags.stated);
  expected.outputs.emplace("status", std::move(status));

  const auto expectation = [&](const Element& element) -> Expectation& {
    return (*expected.tensor_of(element))[element.scalar];
  };
  Choice choice{.elements = {{false, "status", 0}}};
  for (const Element& element : at_risk) {
    if ((flags.must & kRangeLost) != 0) {
      expectation(element) = Expectation::open(expectation(element).value);
    } else {
      choice.elements.push_back(element);
    }
  }
  for (int other = flags.must; other <= flags.may; ++other) {
    const bool allowed = (other & flags.must) == flags.must && (other | flags.may) == flags.may;
    if (!allowed || other == flags.stated) continue;
    Choice::Answer answer{.values = {Expectation::exactly(other)}};
    for (size_t i = 1; i < choice.elements.size(); ++i) {
      const Expectation& kept = expectation(choice.elements[i]);
      answer.values.push_back((other & kRangeLost) != 0 ? Expectation::open(kept.value) : kept);
    }
    choice.answers.push_back(std::move(answer));
  }
  if (!choice.answers.empty()) expected.choices.push_back(std::move(choice));
}

void tie_status_to_results(const Flags& flags, Expected& expected) {
  if ((flags.may & ~flags.must & kNotFinite) == 0) return;
  std::vector<Element> results;
  for (const auto& entry : expected.outputs) results.push_back({false, entry.first});
  for (const auto& entry : expected.grads) results.push_back({true, entry.first});
  expected.residuals = [results](const Outputs& got) {
    bool finite = true;
    for (const Element& result : results)
      finite = finite && is_finite((result.gradient ? got.grads : got.outputs).at(result.tensor));
    const int64_t flag = got.outputs.at("status").integer_at(0) & kNotFinite;
    return std::vector<Residual>{{.name = "flag 2 of status",
                                  .position = {0},
                                  .got = static_cast<double>(flag),
                                  .expected = Expectation::exactly(finite ? 0 : kNotFinite)}};
  };
}

}  // namespace adjudge::reference::spectral
