#include "properties/judge/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/io/case_file.hpp"
#include "core/io/profile_json.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"
#include "properties/judge/error_distribution.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/judge/trial.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties {
namespace {

/// Variants are summed up in batches, so that memory does not grow with their number.
constexpr size_t kBatch = 64;

using Variant = std::vector<const Property*>;

/// Errors are comparable only within one type and one precision profile.
struct RowKey {
  std::string op;
  std::string result;
  size_t implementation;
  std::string dtype;
  std::string profile;
  auto operator<=>(const RowKey&) const = default;
};

struct Measurement {
  ErrorDistribution errors;
  WorstInput worst;

  void merge(const Measurement& other) {
    if (other.errors.largest() > errors.largest()) worst = other.worst;
    errors.merge(other.errors);
  }
};

SweepRow row_of(const RowKey& key, const std::string& variant, const Measurement& measurement) {
  SweepRow row{.op = key.op,
               .variant = variant,
               .result = key.result,
               .implementation = key.implementation,
               .dtype = key.dtype,
               .profile = key.profile,
               .worst = measurement.worst};
  measurement.errors.summarise(row);
  return row;
}

WorstInput worst_input_of(const Observation& seen, const std::string& id, const std::string& file) {
  const reference::Expectation& expected = seen.expected;
  return {
      .id = id,
      .where = place_of(seen.element, seen.type),
      .got = seen.got,
      .expected = expected.value,
      .bound_ulp = expected.bound == 0 ? 0 : expected.bound / ulp_of(seen.dtype, expected.value),
      .file = file};
}

/// All the cases of one variant.
class VariantSweep {
 public:
  VariantSweep(const std::vector<Implementation*>& implementations, const Sweep& whole)
      : implementations_(implementations), whole_(whole), entrants_(implementations.size()) {}

  void run(const Variant& variant, const SweepOptions& options) {
    const int64_t cases = variant.front()->fixed ? std::ssize(variant) : options.cases;
    for (int64_t turn = 0; turn < cases; ++turn) {
      const Property& property = *variant[turn % variant.size()];
      const int64_t number = turn / std::ssize(variant);
      const bool adjoint = property.adjoint && find_op(property.op).has_adjoint();
      const Case c = generate_case(
          {property, adjoint ? Direction::adjoint : Direction::forward, options.seed, number});
      const uint64_t hash =
          stable_hash(fmt::format("{} {} {}", property.id(), number, options.seed));
      const std::string file = fmt::format("worst/{}-{:012x}.json", property.op, hash >> 16);
      for (size_t entrant = 0; entrant < entrants_.size(); ++entrant) {
        if (property.forward) run_case(entrant, property, c.forward(), file);
        if (adjoint) run_case(entrant, property, c, file);
      }
      cases_.emplace(file, c);
      std::erase_if(cases_, [&](const auto& entry) { return !is_cited(entry.first); });
    }
    for (const auto& [file, c] : cases_) save_case(c, options.out / file);
    cases_.clear();
  }

  const std::map<RowKey, Measurement>& measurements() const { return measurements_; }
  const SweepEntrant& entrant(size_t index) const { return entrants_[index]; }

 private:
  bool is_cited(const std::string& file) const {
    return std::ranges::count(entrants_, file, &SweepEntrant::first_failure_file) > 0 ||
           std::ranges::any_of(measurements_,
                               [&](const auto& entry) { return entry.second.worst.file == file; });
  }

  void run_case(size_t index, const Property& property, const Case& c, const std::string& file) {
    const std::string id = property.id();
    const uint64_t source = stable_hash(file);
    const TensorType* tensor = nullptr;
    Measurement* measurement = nullptr;
    const auto observe = [&](const Observation& seen) {
      if (std::exchange(tensor, &seen.type) != &seen.type) {
        // The depth of a sum follows the case, and would give each one a row of its own.
        Profile precision = seen.profile;
        precision.summation_depth = 0;
        measurement = &measurements_[{c.op, label_of(seen.element), index,
                                      std::string(name_of(seen.dtype)), Json(precision).line()}];
      }
      if (measurement->errors.add(seen, source))
        measurement->worst = worst_input_of(seen, id, file);
    };
    SweepEntrant& entrant = entrants_[index];
    const Capabilities& has = whole_.entrants[index].description.capabilities;
    const Judgement judgement = try_case(*implementations_[index], has, c, observe);
    if (judgement.verdict == Verdict::unsupported) {
      const auto gap = std::ranges::find_if(judgement.gaps, &Gap::is_open);
      if (entrant.not_judged.empty() && gap != judgement.gaps.end()) entrant.not_judged = gap->why;
      ++entrant.unsupported;
      return;
    }
    ++entrant.runs;
    const bool breaks_ties = judgement.verdict == Verdict::convention && has.stated_ties;
    if (!(fails_gate(judgement.verdict) || breaks_ties) || entrant.failed++ > 0) return;
    const auto& [where, lines] = judgement.diagnostic;
    entrant.first_failure = fmt::format(
        "{}, {}: {}", id, where.empty() ? name_of(judgement.verdict) : where, lines.front());
    entrant.first_failure_file = file;
  }

  const std::vector<Implementation*>& implementations_;
  const Sweep& whole_;
  std::vector<SweepEntrant> entrants_;
  std::map<RowKey, Measurement> measurements_;
  std::map<std::string, Case> cases_;  ///< Those that something cites, by file.
};

void add_counts(SweepEntrant& total, const SweepEntrant& part) {
  if (total.failed == 0) {
    total.first_failure = part.first_failure;
    total.first_failure_file = part.first_failure_file;
  }
  if (total.not_judged.empty()) total.not_judged = part.not_judged;
  total.runs += part.runs;
  total.unsupported += part.unsupported;
  total.failed += part.failed;
}

std::vector<Variant> variants_of(const std::vector<Property>& properties) {
  std::map<std::pair<std::string, std::string>, Variant> groups;
  for (const Property& property : properties)
    groups[{property.op, property.variant}].push_back(&property);
  std::vector<Variant> variants;
  variants.reserve(groups.size());
  for (auto& group : groups) variants.push_back(std::move(group.second));
  return variants;
}

}  // namespace

std::vector<Property> sweep_properties(std::vector<Property> selected, bool typical) {
  constexpr std::string_view kTypical = "typical";
  std::erase_if(selected,
                [](const Property& each) { return each.suite != "random" || each.fixed; });
  std::set<std::pair<std::string, std::string>> have_typical;
  for (const Property& each : selected) {
    if (typical && each.name == kTypical) have_typical.emplace(each.op, each.variant);
  }
  std::erase_if(selected, [&](const Property& each) {
    return each.name != kTypical && have_typical.contains({each.op, each.variant});
  });
  return selected;
}

Sweep sweep(const std::vector<Implementation*>& implementations,
            const std::vector<Property>& properties, const SweepOptions& options) {
  Sweep whole{.seed = options.seed, .cases = options.cases};
  for (Implementation* implementation : implementations)
    whole.entrants.push_back({.description = implementation->describe()});
  const std::vector<Variant> variants = variants_of(properties);
  std::map<RowKey, Measurement> by_op;
  for (size_t first = 0; first < variants.size(); first += kBatch) {
    std::vector<VariantSweep> batch(std::min(kBatch, variants.size() - first),
                                    VariantSweep(implementations, whole));
    in_parallel(batch.size(), options.jobs,
                [&](size_t i) { batch[i].run(variants[first + i], options); });
    for (size_t i = 0; i < batch.size(); ++i) {
      for (const auto& [key, measurement] : batch[i].measurements()) {
        whole.by_variant.push_back(row_of(key, variants[first + i].front()->variant, measurement));
        by_op[key].merge(measurement);
      }
      for (size_t index = 0; index < whole.entrants.size(); ++index)
        add_counts(whole.entrants[index], batch[i].entrant(index));
    }
  }
  for (const auto& [key, measurement] : by_op) whole.by_op.push_back(row_of(key, "", measurement));
  return whole;
}

}  // namespace adjudge::properties
