#include "reports/baseline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/model/pattern.hpp"

namespace adjudge::reports {
namespace {

// Reordering a sum moves each error at random and keeps their size. These limits lie between that
// and a doubling. They judge a change of accuracy only: right and wrong are settled by the bounds.
constexpr double kMeanGrowth = 1.4;
constexpr double kStandardErrors = 4;
constexpr double kWorstGrowth = 3;

constexpr const char* kKnownGap = "the baseline has it too";

bool ran_through(Verdict verdict) { return verdict <= Verdict::unconstrained; }

/// How `now` is worse than `before` on the same elements, or empty.
std::string worsening(const Accuracy& before, const Accuracy& now, bool by_worst) {
  const double noise = std::sqrt(before.ratio_square_sum + now.ratio_square_sum);
  if (now.ratio_sum > kMeanGrowth * before.ratio_sum &&
      now.ratio_sum - before.ratio_sum > kStandardErrors * noise) {
    return before.ratio_sum == 0 ? "was exact and no longer is"
                                 : fmt::format("has {:.2f} times the mean error that it had",
                                               now.ratio_sum / before.ratio_sum);
  }
  if (by_worst && now.max_ratio > kWorstGrowth * before.max_ratio) {
    return fmt::format("has a worst error of {:.3g} of its bound, up from {:.3g}", now.max_ratio,
                       before.max_ratio);
  }
  return "";
}

/// Errors before and now, for each tensor of each variant, and for each of its results alone.
class ErrorLedger {
 public:
  void add(const Record& record, const Accuracies& before) {
    for (const auto& [tensor, now] : record.tensors) {
      const Accuracy then = before.contains(tensor) ? before.at(tensor) : Accuracy{};
      Entry& entry = entries_[{variant_of(record.id),
                               fmt::format("{}, {}", name_of(record.direction), tensor)}];
      entry.before.merge(then);
      entry.now.merge(now);
      // One result has too few elements for its worst error to say much.
      if (const std::string how = worsening(then, now, false); !how.empty() && entry.first.empty())
        entry.first = how + ", in " + record.id;
    }
  }

  void object(Run& run) const {
    for (const auto& [key, entry] : entries_) {
      std::string how = worsening(entry.before, entry.now, true);
      if (how.empty()) how = entry.first;
      if (!how.empty())
        run.objections.push_back({"less-accurate", key.first, key.second + " " + how});
    }
  }

 private:
  struct Entry {
    Accuracy before;
    Accuracy now;
    std::string first;
  };
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

/// A result that does not fail can still show less than it did.
std::string weakening(const Baseline::Result& before, const Record& now) {
  if (now.verdict >= Verdict::waived || before.verdict >= Verdict::unsupported) return "";
  for (const Gap& gap : now.gaps) {
    if (gap.declined && !gap.what.empty() && !before.declined.contains(gap.what) &&
        total_of(now.tensors).elements < before.elements)
      return fmt::format("judged {}, which is now declined", gap.what);
  }
  if (now.verdict > before.verdict)
    return fmt::format("was {} and is now {}", name_of(before.verdict), name_of(now.verdict));
  if (now.cases < before.cases)
    return fmt::format("ran {} cases and now runs {}", before.cases, now.cases);
  return "";
}

/// Excuses a failure that the baseline has too, unless it has become another or a much worse one.
void weigh_failure(const Baseline::Result& before, Record& now,
                   std::vector<Objection>& objections) {
  const std::vector<std::string>& lines = now.diagnostic.lines;
  if (before.verdict == Verdict::convention && !lines.empty() &&
      lines.front().ends_with(kOtherTieBreak)) {
    now.excuse = "it has another tie-break in the baseline too";
    return;
  }
  if (now.verdict != before.verdict) return;
  const std::string how = before.failure.empty() ? "" : worsening(before.failure, failure_in(now));
  if (how.empty()) {
    now.excuse = "it fails in the baseline too";
  } else {
    objections.push_back(
        {"worse", now.id,
         fmt::format("{} fails in the baseline too, but {}", name_of(now.direction), how)});
  }
}

}  // namespace

std::set<ResultKey> keys_of(const Run& run) {
  std::set<ResultKey> keys;
  for (const Record& record : run.records) keys.emplace(record.id, record.direction);
  return keys;
}

Baseline baseline_of(const Run& run) {
  Baseline baseline{run.implementation.name, run.implementation.device, run.seed, run.tier};
  baseline.architecture = run.implementation.architecture;
  for (const Record& record : run.records) {
    if (record.excuse == kExpectedByTest) continue;
    Baseline::Result result{record.verdict, record.cases, total_of(record.tensors).elements};
    // On a GPU, atomics land in another order every time.
    if (ran_through(record.verdict) && (record.deterministic || baseline.device != "gpu")) {
      result.errors = record.tensors;
      std::erase_if(*result.errors, [](const auto& entry) { return entry.second.max_ratio == 0; });
    }
    if (fails_gate(record.verdict)) result.failure = failure_in(record);
    for (const Gap& gap : record.gaps) {
      if (gap.declined && !gap.what.empty()) result.declined.insert(gap.what);
      if (gap.is_open() || gap.excuse == kKnownGap) result.gaps.insert(gap.what);
    }
    result.source = run.source;
    baseline.results.emplace(ResultKey{record.id, record.direction}, std::move(result));
  }
  return baseline;
}

void migrate(Baseline& baseline, const Run& run) {
  const auto is_users = [](const std::string& pattern) {
    return pattern.starts_with("program.run/");
  };
  if (baseline.lists_gaps || baseline.implementation != "cuda" ||
      run.implementation.name != "warp-cuda" || run.patterns.empty() ||
      !std::ranges::all_of(run.patterns, is_users))
    return;
  baseline.implementation = run.implementation.name;
  for (auto& [key, result] : baseline.results) {
    // Warp may break ties in its own way.
    result = {.verdict = result.verdict == Verdict::pass ? Verdict::convention : result.verdict,
              .cases = 0,
              .elements = result.elements};
  }
}

std::string unlike(const Baseline& baseline, const Run& run) {
  std::vector<std::string> differences;
  const auto differ = [&](std::string_view what, const auto& then, const auto& now) {
    if (then != now) differences.push_back(fmt::format("{} {}, not {}", what, then, now));
  };
  differ("implementation", baseline.implementation, run.implementation.name);
  differ("device", baseline.device, run.implementation.device);
  if (!baseline.architecture.empty() && !run.implementation.architecture.empty())
    differ("architecture", baseline.architecture, run.implementation.architecture);
  differ("seed", baseline.seed, run.seed);
  differ("tier", baseline.tier, run.tier);
  return fmt::format("{}", fmt::join(differences, "; "));
}

bool in_scope(const Run& run, const std::string& id) {
  const auto selects = [&](const std::string& pattern) { return matches(pattern, id); };
  const auto leaves_out = [&](const std::string& pattern) {
    return pattern.starts_with('!') && selects(pattern.substr(1));
  };
  return run.patterns.empty() || (std::ranges::any_of(run.patterns, selects) &&
                                  std::ranges::none_of(run.patterns, leaves_out));
}

bool answers_for(const Run& run, const ResultKey& key, const Baseline::Result& result) {
  return in_scope(run, key.first) || (!run.source.empty() && run.source == result.source);
}

int compare(const Baseline& baseline, const std::set<ResultKey>& planned, Run& run) {
  // The first shard speaks for all of them. An unfinished run cannot tell what has vanished.
  const bool knows_plan = run.shard == 1 && !run.is_cut_short();
  for (const auto& [key, result] : baseline.results) {
    if (knows_plan && !planned.contains(key) && answers_for(run, key, result)) {
      run.objections.push_back({"vanished", key.first,
                                fmt::format("{} was {} in the baseline, and no longer runs",
                                            name_of(key.second), name_of(result.verdict))});
    }
  }
  ErrorLedger ledger;
  int not_compared = 0;
  for (Record& record : run.records) {
    const auto found = baseline.results.find({record.id, record.direction});
    if (found == baseline.results.end()) continue;
    const Baseline::Result& before = found->second;
    if (fails_gate(record.verdict)) weigh_failure(before, record, run.objections);
    for (Gap& gap : record.gaps) {
      if (gap.is_open() && (!baseline.lists_gaps || before.gaps.contains(gap.what)))
        gap.excuse = kKnownGap;
    }
    if (const std::string how = weakening(before, record); !how.empty()) {
      run.objections.push_back(
          {"weaker", record.id, fmt::format("{} {}", name_of(record.direction), how)});
    }
    if (!before.errors || !ran_through(record.verdict)) continue;
    const bool same_cases = before.elements == total_of(record.tensors).elements;
    if (same_cases) ledger.add(record, *before.errors);
    if (!same_cases || std::isinf(total_of(*before.errors).max_ratio)) ++not_compared;
  }
  ledger.object(run);
  return not_compared;
}

void excuse_known(const Baseline& baseline, Run& run) {
  Baseline known{.lists_gaps = baseline.lists_gaps};
  for (const ResultKey& key : keys_of(run)) {
    if (const auto found = baseline.results.find(key); found != baseline.results.end())
      known.results.insert(*found);
  }
  compare(known, keys_of(run), run);
  run.objections.clear();
}

}  // namespace adjudge::reports
