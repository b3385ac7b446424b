#include "reference/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/model/error.hpp"
#include "core/model/registry.hpp"
#include "reference/bounds/double_double.hpp"
#include "reference/bounds/rounding.hpp"

namespace adjudge::reference {

#define ADJUDGE_FAMILY(family)                 \
  namespace family {                           \
  void add_references(References& references); \
  }
#include "reference/families.inc"
#undef ADJUDGE_FAMILY

namespace {

const Reference& reference_of(const std::string& op) {
  static const References references = [] {
    References all;
#define ADJUDGE_FAMILY(family) family::add_references(all);
#include "reference/families.inc"
#undef ADJUDGE_FAMILY
    return all;
  }();
  if (const Reference* users = Registry<Reference>::find(op)) return *users;
  const auto found = references.find(op);
  if (found == references.end()) throw CannotRun(fmt::format("{} has no reference", op));
  return found->second;
}

/// Each addition to the buffer rounds a sum that now includes `prior`.
void add_prior(Expectation& e, double prior, const Rounding& atomic) {
  if (prior == 0) return;
  const double shares = std::max(e.magnitude, std::abs(e.value)) + (e.high - e.low) + e.bound;
  const double total = std::abs(prior) + shares;
  const double sum = e.value + prior;
  if (e.kind == Expectation::Kind::open || e.kind == Expectation::Kind::non_finite ||
      !std::isfinite(e.value)) {
    e.value = sum;
  } else if (!std::isfinite(prior)) {
    e = Expectation::exactly(prior);
  } else if (total * (1 + atomic.gamma(e.additions)) > atomic.working().max()) {
    e = Expectation::open(sum);
  } else {
    e.residual += DoubleDouble::sum(e.value, prior).low;
    e.value = sum;
    // Adding zeros changes nothing, except that an atomic flushes a subnormal.
    if (shares > 0) e.bound += atomic.gamma(e.additions) * total;
    if (shares > 0 || std::abs(prior) < atomic.working().min_normal())
      e.bound += e.additions * atomic.atomic_flush();
  }
}

void add_priors(ExpectedTensor& gradient, const Tensor& prior, const Rounding& atomic) {
  // A sparse expectation has to list every scalar where the prior may differ from its fill.
  if (gradient.rest()) {
    const int parts = is_complex(prior.dtype()) ? 2 : 1;
    const bool uniform = prior.is_lazy() && (parts == 1 || prior.fill(0) == prior.fill(1));
    for (int64_t scalar = 0; !uniform && scalar < prior.scalar_count(); ++scalar) gradient[scalar];
    for (const auto& patch : prior.patches()) {
      for (int part = 0; part < parts; ++part) gradient[patch.first * parts + part];
    }
    if (uniform) add_prior(*gradient.rest(), prior.fill(), atomic);
  }
  gradient.for_each(
      [&](int64_t scalar, Expectation& e) { add_prior(e, prior.at(scalar), atomic); });
}

/// A zero seed adds exactly nothing where derivatives are finite, whatever the family's bound says.
void tighten_for_zero_seeds(Expected& expected) {
  for (auto& entry : expected.grads) {
    entry.second.for_each([](int64_t, Expectation& e) {
      if (e.kind == Expectation::Kind::bounded && e.value == 0) e = {};
    });
  }
}

/// Takes on what the case says of gradient buffers.
Expected for_buffers(Expected expected, const Case& c, const Profile& profile) {
  if (expected.given) {
    expected.given = [given = std::move(expected.given), c, profile](const Outputs& got) {
      return for_buffers(given(got), c, profile);
    };
  }
  std::erase_if(expected.grads, [&](const auto& entry) { return !c.wants_gradient(entry.first); });
  if (c.has_zero_seeds()) tighten_for_zero_seeds(expected);
  for (const auto& [name, prior] : c.initial_grads) {
    if (!expected.grads.contains(name)) continue;
    const DType buffer = profile.results.value_or(prior.dtype());
    const Rounding atomic = Rounding({}, buffer, buffer).atomic();
    add_priors(expected.grads.at(name), prior, atomic);
    for (Choice& choice : expected.choices) {
      for (size_t i = 0; i < choice.elements.size(); ++i) {
        const Element& element = choice.elements[i];
        if (!element.gradient || element.tensor != name) continue;
        for (Choice::Answer& answer : choice.answers)
          add_prior(answer.values[i], prior.at(element.scalar), atomic);
      }
    }
  }
  return expected;
}

}  // namespace

Expected expect(const Case& c, const Profile& profile) {
  return for_buffers(reference_of(c.op)(c, profile), c, profile);
}

}  // namespace adjudge::reference
