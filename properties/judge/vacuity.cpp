#include "properties/judge/vacuity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/io/profile_json.hpp"
#include "core/model/error.hpp"
#include "properties/judge/judge.hpp"
#include "properties/suites/generate.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties {
namespace {

/// Counts of one result's vacuous elements.
struct Census {
  int64_t vacuous = 0;
  int64_t open = 0;
  int64_t undefined = 0;
  int64_t too_large = 0;
  int64_t too_small = 0;
  std::string why_open;

  bool is_most(int64_t count) const { return 2 * count > vacuous; }
};

Census census_of(const Case& c, const Profile& profile, const std::string& result) {
  reference::Expected expected = reference::expect(c, profile);
  Census census{.why_open = expected.why_open};
  for (const bool gradient : {false, true}) {
    for (auto& [name, tensor] : gradient ? expected.grads : expected.outputs) {
      if (label_of({gradient, name}) != result) continue;
      const DType dtype = tensor.type().dtype;
      const FloatFormat format = format_of(is_integer(dtype) ? DType::f64 : dtype);
      const auto count = [&](int64_t, const reference::Expectation& e) {
        if (!e.is_vacuous()) return;
        ++census.vacuous;
        census.open += e.kind == reference::Expectation::Kind::open ? 1 : 0;
        census.undefined += std::isnan(e.value) ? 1 : 0;
        census.too_large += std::abs(e.value) > format.max() ? 1 : 0;
        // A value too small for a double reads as 0, but one that cancels has a larger bound.
        census.too_small +=
            (e.value != 0 ? std::abs(e.value) : e.bound) < format.min_normal() ? 1 : 0;
      };
      tensor.for_each(count);
      if (tensor.rest()) count(0, *tensor.rest());
    }
  }
  return census;
}

/// The case with `change` applied to the scalars of each of its float tensors.
Case with_scalars(Case c, const std::function<void(std::vector<double>&, FloatFormat)>& change) {
  for (Tensor* tensor : tensors_of(c)) {
    if (tensor->is_lazy() || is_integer(tensor->dtype())) continue;
    std::vector<double> scalars = tensor->scalars();
    change(scalars, format_of(tensor->dtype()));
    if (scalars != tensor->scalars())
      *tensor = Tensor::of(tensor->dtype(), tensor->shape(), scalars);
  }
  return c;
}

void make_finite(std::vector<double>& scalars, FloatFormat /*format*/) {
  std::ranges::replace_if(scalars, [](double x) { return !std::isfinite(x); }, 1);
}

/// Scales a tensor to about 1 if it lies far toward one end of its format's range.
void moderate(std::vector<double>& scalars, FloatFormat format, int end) {
  double largest = 0;
  for (const double x : scalars) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  if (largest == 0 || end * std::ilogb(largest) < format.max_exponent / 4) return;
  for (double& x : scalars) x = std::ldexp(x, -std::ilogb(largest));
}

std::optional<DType> narrow_input_of(const Case& c) {
  for (const auto& [name, tensor] : c.inputs) {
    if (!is_integer(tensor.dtype()) && size_of(scalar_type(tensor.dtype())) < size_of(DType::f32))
      return scalar_type(tensor.dtype());
  }
  return std::nullopt;
}

}  // namespace

std::string why_vacuous(const Case& c, const Profile& profile, const std::string& result) {
  const Census census = census_of(c, profile, result);
  if (census.vacuous == 0) return "";
  const auto cures = [&](const Case& changed, const Profile& claimed) {
    if (changed == c && claimed == profile) return false;
    try {
      return 2 * census_of(changed, claimed, result).vacuous < census.vacuous;
    } catch (const InputError&) {
      return false;
    } catch (const Unsupported&) {
      return false;
    }
  };
  if (cures(with_scalars(c, make_finite), profile))
    return "an input or seed is not finite; use finite ones";

  const std::optional<DType> narrow = narrow_input_of(c);
  Profile wider = profile;
  wider.accumulator = profile.accumulator.value_or(DType::f32);
  if (narrow && cures(c, wider)) {
    return fmt::format("sums are taken in {} by default; declare `accumulator` if yours are wider",
                       name_of(*narrow));
  }
  // Nobody declares atomics: they are found in the kernel.
  Profile plain{.flushing_atomics = profile.flushing_atomics};
  const bool declares = profile != plain;
  if (narrow) plain.accumulator = DType::f32;
  if (declares && cures(c, plain)) {
    return fmt::format(
        "the declared precision, {}, is too low for these inputs; declare a higher one if the "
        "kernel has it, or use smaller inputs",
        Json(profile).line());
  }

  const bool open = census.is_most(census.open);
  if (open && !census.why_open.empty()) return census.why_open + "; use other inputs, or fewer";
  Profile unlimited = profile;
  unlimited.whole_range = true;
  const auto in_range = [&](std::vector<double>& scalars, FloatFormat format) {
    moderate(scalars, format, open ? 1 : -1);
  };
  if (census.is_most(open ? census.too_large : census.too_small) ||
      cures(with_scalars(c, in_range), unlimited)) {
    return open ? "it or an intermediate may overflow; use smaller inputs"
                : "it or an intermediate underflows; use inputs that keep it in range";
  }
  if (census.is_most(census.undefined))
    return "the op does not define it for these inputs; use inputs inside its domain";
  return open ? "the inputs are so ill-conditioned that rounding may reach a pole, a jump or the "
                "edge of a domain; use inputs further from those"
              : "cancellation or ill-conditioning lets rounding errors exceed it; use smaller or "
                "better conditioned inputs";
}

}  // namespace adjudge::properties
