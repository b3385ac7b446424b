#include "properties/judge/precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include "core/io/profile_json.hpp"
#include "properties/judge/judge.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties {
namespace {

using Declarations = std::vector<std::string>;

/// A loss of precision uses at least this much of its bound somewhere. An error that is far smaller
/// has another cause, which the declaration would only hide.
constexpr double kLeastPlausibleRatio = 1.0 / 32;
/// The bound for fp8 has each product lose all that a whole step can, where a step takes 32.
constexpr double kLeastPlausibleRatioOfFp8 = kLeastPlausibleRatio / 32;
constexpr const char* kFp8 = R"("fp8")";
/// In f32, errors of so few bounds or ULP in every case are too small to come from wrong logic.
constexpr double kGreatestSlightError = 16;

bool has_input_of(const Case& c, DType dtype) {
  return std::ranges::any_of(c.inputs,
                             [&](const auto& input) { return input.second.dtype() == dtype; });
}

/// From the mildest up.
std::vector<Declarations> candidate_declarations(const Case& c, const std::set<DType>& narrow) {
  const std::string fast = R"("fast_math")";
  const std::string scaled = R"("scaled_operands")";
  const std::string tf32 = R"("tf32")";
  std::vector<Declarations> all{{R"("flush_to_zero")"},
                                {fast},
                                {R"({"library_ulp": 4})"},
                                {R"({"library_ulp": 16})"},
                                {R"({"library_ulp": 64})"}};
  // Operands of 16 bits lose nothing to these.
  if (has_input_of(c, DType::f32)) {
    all.insert(all.end(), {{R"({"truncation_bits": 24})"}, {tf32}, {tf32, scaled}, {tf32, fast}});
    if (narrow.contains(DType::bf16)) all.push_back({R"({"operand_bits": 8})"});
  }
  if (narrow.contains(DType::f8e4m3) || narrow.contains(DType::f8e5m2)) all.push_back({kFp8});
  all.push_back({scaled});
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    if (!narrow.contains(dtype)) continue;
    const std::string intermediates = fmt::format(R"({{"intermediates": "{}"}})", name_of(dtype));
    const std::string accumulator = fmt::format(R"({{"accumulator": "{}"}})", name_of(dtype));
    if (c.seeds) all.push_back({fmt::format(R"({{"saved": "{}"}})", name_of(dtype))});
    all.insert(all.end(), {{intermediates}, {intermediates, fast}, {accumulator}});
  }
  return all;
}

Judgement judge_under(const Witness& witness, const Profile& profile, const Observer& observer) {
  return judge(reference::expect(witness.value, profile), witness.got, true, observer,
               &witness.value);
}

/// The worst ratio of an element that the wider profile still constrains. Empty if one fails.
std::optional<double> ratio_under(const Declarations& declarations,
                                  const std::vector<Witness>& witnesses) {
  double worst = 0;
  const auto observe = [&](const Observation& seen) {
    if (!seen.expected.is_vacuous()) worst = std::max(worst, seen.error.ratio);
  };
  for (const Witness& witness : witnesses) {
    Profile profile = witness.got.profile;
    for (const std::string& each : declarations) declare(profile, JsonNode::parse(each));
    if (profile == witness.got.profile ||
        fails_gate(judge_under(witness, profile, observe).verdict))
      return std::nullopt;
  }
  return worst;
}

/// Whether an element is off by half of the greatest in its tensor, which no rounding explains.
bool is_far_off(const Witness& witness) {
  std::map<std::string, std::pair<double, double>> greatest;
  judge_under(witness, witness.got.profile, [&](const Observation& seen) {
    if (seen.expected.kind != reference::Expectation::Kind::bounded) return;
    auto& [value, error] = greatest[label_of(seen.element)];
    value = std::max(value, std::abs(seen.expected.value));
    if (seen.error.ratio > 1) error = std::max(error, std::abs(seen.got - seen.expected.value));
  });
  return std::ranges::any_of(std::views::values(greatest), [](const auto& each) {
    return each.second > each.first / 2 && each.first > 0;
  });
}

bool has_slight_errors(const Witness& witness) {
  double worst = 0;
  judge_under(witness, witness.got.profile, [&](const Observation& seen) {
    const double ulps = seen.expected.is_vacuous() ? INFINITY : std::abs(seen.error.ulps);
    worst = std::max(worst, std::min(seen.error.ratio, ulps));
  });
  return worst <= kGreatestSlightError;
}

/// Rounding scatters, so errors that are all the same share of their values come from a factor.
double common_factor(const std::vector<Witness>& witnesses) {
  constexpr size_t kFewestErrors = 16;
  constexpr size_t kFewestWitnesses = 3;
  /// Each as a share of its value.
  struct Wrong {
    double error;
    double bound;
  };
  std::vector<Wrong> all;
  std::vector<double> quartiles;
  for (const Witness& witness : witnesses) {
    std::vector<double> errors;
    judge_under(witness, witness.got.profile, [&](const Observation& seen) {
      const double error = seen.got / seen.expected.value - 1;
      if (seen.error.ratio <= 1 || !std::isfinite(error)) return;
      errors.push_back(error);
      all.push_back({error, seen.expected.bound / std::abs(seen.expected.value)});
    });
    if (errors.size() < kFewestErrors) continue;
    std::ranges::sort(errors);
    quartiles.insert(quartiles.end(), {errors[errors.size() / 4], errors[3 * errors.size() / 4]});
  }
  if (quartiles.size() < 2 * kFewestWitnesses) return 1;
  std::ranges::nth_element(all, all.begin() + std::ssize(all) / 2, {}, &Wrong::error);
  const double typical = all[all.size() / 2].error;
  // Truncation is biased too, but it leaves more scatter than the bounds account for.
  const auto fitting = std::ranges::count_if(all, [&](const Wrong& each) {
    return std::abs(each.error - typical) <= 2 * each.bound + std::abs(typical) / 32;
  });
  const auto [least, most] = std::ranges::minmax(quartiles);
  const bool alike = most - least < std::abs(typical) / 2 && 10 * fitting >= 9 * std::ssize(all);
  return alike ? 1 + typical : 1;
}

}  // namespace

void declare(Profile& profile, const JsonNode& declaration) {
  if (declaration.is_list()) {
    for (const JsonNode& item : declaration.items()) declare(profile, item);
  } else if (!declaration.is_text()) {
    declaration.read(profile);
    for (const std::optional<DType>& dtype :
         {profile.accumulator, profile.results, profile.intermediates, profile.saved}) {
      if (dtype && (is_integer(*dtype) || is_complex(*dtype)))
        declaration.fail(fmt::format("{} is no float type", name_of(*dtype)));
    }
  } else if (declaration.text() == "tf32") {
    profile.operand_bits = 11;
    profile.truncation_bits = 24;
  } else if (declaration.text() == "fp8") {
    profile.truncation_bits = 13;
  } else {
    try {
      JsonNode::parse(Json::object({{declaration.text(), true}}).text()).read(profile);
    } catch (const InputError&) {
      declaration.fail(fmt::format(
          "unknown word '{}'; expected tf32, fp8, or a flag such as fast_math, scaled_operands or "
          R"(flush_to_zero. Other fields take a value, as in {{"intermediates": "bf16"}})",
          declaration.text()));
    }
  }
}

bool has_wrong_values(const Witness& witness) {
  return witness.got.findings.empty() &&
         judge_under(witness, witness.got.profile, {}).miss != Miss::none;
}

Diagnosis diagnose(std::vector<Witness> witnesses,
                   const std::function<std::vector<Witness>()>& more, std::set<DType> narrow) {
  // No loss of precision excuses a NaN, or an element that was never written.
  const auto is_beyond_rounding = [](const Witness& witness) {
    return judge_under(witness, witness.got.profile, {}).miss < Miss::slight;
  };
  if (std::ranges::all_of(witnesses, is_beyond_rounding) ||
      std::ranges::all_of(witnesses, is_far_off))
    return {};
  if (!has_input_of(witnesses[0].value, DType::f64)) narrow.erase(DType::f32);
  std::vector<Declarations> candidates = candidate_declarations(witnesses[0].value, narrow);
  candidates.erase(candidates.begin(), std::ranges::find_if(candidates, [&](const auto& candidate) {
                     return ratio_under(candidate, witnesses).has_value();
                   }));
  const auto is_slight = [&] {
    return narrow.empty() && std::ranges::all_of(witnesses, has_slight_errors);
  };
  if (candidates.empty() && !is_slight()) return {};

  std::ranges::move(more(), std::back_inserter(witnesses));
  if (const double factor = common_factor(witnesses); factor != 1) return {.factor = factor};
  for (const Declarations& candidate : candidates) {
    const double least = candidate[0] == kFp8 ? kLeastPlausibleRatioOfFp8 : kLeastPlausibleRatio;
    if (ratio_under(candidate, witnesses) >= least) return {candidate};
  }
  return {.is_slight = is_slight()};
}

}  // namespace adjudge::properties
