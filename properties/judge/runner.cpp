#include "properties/judge/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/io/case_file.hpp"
#include "core/model/error.hpp"
#include "core/process/child_process.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/judge/trial.hpp"
#include "properties/judge/vacuity.hpp"
#include "properties/suites/case_files.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties {
namespace {

/// How much one verdict says about a record, which takes that of its most telling case.
int64_t weight_of(Verdict verdict) {
  static constexpr std::array kRising{Verdict::unsupported, Verdict::unconstrained, Verdict::pass,
                                      Verdict::convention};
  return std::ranges::find(kRising, verdict) - kRising.begin();
}

bool timed_out(const Judgement& judgement) {
  return judgement.verdict == Verdict::crash &&
         judgement.diagnostic.lines.at(0).find(kTimedOut) != std::string::npos;
}

/// What one trial takes from the shrinking budget.
int64_t work_of(const Case& c, const Judgement& judgement) {
  // One hang is enough: each costs the whole time limit. Another crash may restart a worker.
  if (timed_out(judgement)) return int64_t{1} << 60;
  int64_t work = (judgement.verdict == Verdict::crash ? 30 : 1) * Budget::kSmallTrial;
  for (const auto& [name, input] : c.inputs)
    work += input.is_lazy() ? 16 * Budget::kSmallTrial : input.scalar_count();
  return work + total_of(judgement.tensors).elements;
}

/// What a record needs of its cases beyond their totals.
class Digest {
 public:
  void add(const Case& c, const Judgement& judgement) {
    for (const auto& [name, sharpness] : judgement.sharpness) parts_[name].push_back(sharpness);
    for (const auto& [name, accuracy] : judgement.tensors) {
      if (!accuracy.is_wholly_vacuous()) continue;
      // Zeros that are vacuous say least of the cause.
      const auto known = vacuous_.find(name);
      if (known == vacuous_.end() || known->second.evidence < accuracy.evidence)
        vacuous_[name] = {c, judgement.profile, accuracy.evidence};
    }
  }

  /// Gives a record that has not failed its sharpness, and the cause of what is vacuous.
  void complete(Record& record) const {
    for (const auto& [name, parts] : parts_) {
      const Sharpness all = pooled(parts);
      record.sharpness[name] = {rounded_up(all.best), rounded_up(all.typical), all.elements};
    }
    std::vector<std::string>& lines = record.diagnostic.lines;
    for (const auto& [name, example] : vacuous_) {
      Accuracy& accuracy = record.tensors.at(name);
      if (!accuracy.is_wholly_vacuous()) continue;
      accuracy.why_vacuous = why_vacuous(example.value, example.profile, name);
      if (record.verdict == Verdict::unconstrained && !accuracy.why_vacuous.empty())
        lines.insert(lines.end() - 1, fmt::format("{}: {}", name, accuracy.why_vacuous));
    }
  }

 private:
  struct Example {
    Case value;
    Profile profile;
    Evidence evidence;
  };
  std::map<std::string, std::vector<Sharpness>> parts_;
  std::map<std::string, Example> vacuous_;
};

/// Many cases leave the same thing out, in words that differ by a size.
void add_gap(Record& record, const Gap& gap) {
  const auto is_like = [&](const Gap& known) {
    return known.what == gap.what && known.declined == gap.declined;
  };
  if (std::ranges::none_of(record.gaps, is_like)) record.gaps.push_back(gap);
}

class Runner {
 public:
  Runner(Implementation& implementation, const RunOptions& options)
      : implementation_(implementation),
        capabilities_(implementation.describe().capabilities),
        options_(options) {}

  Record run(const Task& task) const {
    const Property& property = *task.property;
    Record record{.id = task.id, .op = property.op, .direction = task.direction};
    // A fixed case repeats only to be launched another way.
    int cases = property.cases_in(options_.tier);
    if (property.fixed && !capabilities_.launch) cases = std::min(cases, 1);
    if (task.direction == Direction::adjoint) cases += property.more_adjoint_cases;
    std::vector<Case> judged;
    Digest digest;
    std::pair<int, Judgement> telling;
    for (int number = 0; number < cases && !fails_gate(record.verdict); ++number) {
      const Case c = generate_case({property, task.direction, options_.seed, number});
      const Judgement judgement = attempt(property, c);
      if (judgement.verdict != Verdict::unsupported) {
        if (property.gaps) judged.push_back(c);
        record.deterministic =
            judgement.deterministic && (record.cases == 0 || record.deterministic);
        ++record.cases;
      }
      for (const auto& [name, accuracy] : judgement.tensors) record.tensors[name].merge(accuracy);
      for (const Gap& gap : judgement.gaps) add_gap(record, gap);
      digest.add(c, judgement);
      if (number == 0 || weight_of(judgement.verdict) > weight_of(record.verdict)) {
        record.verdict = judgement.verdict;
        record.diagnostic = judgement.diagnostic;
        telling = {number, judgement};
      }
    }
    // A broken tie rule fails only now, so that it hides no worse fault in a later case.
    if (record.verdict == Verdict::convention && capabilities_.stated_ties)
      record.verdict = Verdict::fail;
    if (!fails_gate(record.verdict)) {
      digest.complete(record);
    } else if (!options_.out.empty()) {
      tell(options_.on_failure, record);
      shrink_and_save({property, task.direction, options_.seed, telling.first}, telling.second,
                      record);
    }

    if (property.suite == "case" && cases > 0)
      note_omissions(generate_case({property, task.direction, options_.seed, 0}), record);
    // The verdict says this much.
    if (record.verdict == Verdict::unsupported)
      std::erase_if(record.gaps, [](const Gap& gap) { return gap.declined && gap.what.empty(); });
    if (property.gaps && !fails_gate(record.verdict))
      std::ranges::move(property.gaps(judged, task.direction), std::back_inserter(record.gaps));
    return record;
  }

  /// Calls a listener, if there is one, while no other is being called.
  void tell(const std::function<void(const Record&)>& listener, const Record& record) const {
    const std::scoped_lock lock(listening_);
    if (listener) listener(record);
  }

 private:
  Judgement attempt(const Property& property, const Case& c) const {
    try {
      return try_case(implementation_, capabilities_, c);
    } catch (const InputError& refusal) {
      if (!property.has_source) throw;
      return {.verdict = Verdict::crash, .diagnostic = {"", {refusal.what()}}};
    }
  }

  /// Edits a failing case until it is small. One that is not fair is left as it is.
  static Case edit_down(const Property& property, Case c, const StillFails& still_fails,
                        Budget& budget) {
    const auto is_fair = catalogue().is_fair.find(c.op);
    const auto is_allowed = [&](const Case& candidate) {
      if (property.in_domain && !property.in_domain(candidate)) return false;
      if (is_fair == catalogue().is_fair.end()) return true;
      budget.spend(Budget::kSmallTrial);
      return is_fair->second(candidate);
    };
    if (!is_allowed(c)) return c;
    const StillFails fails_fairly = [&](const Case& candidate) {
      try {
        return is_allowed(candidate) && still_fails(candidate);
      } catch (const InputError&) {
        return false;
      }
    };
    if (property.reduce) c = property.reduce(std::move(c), fails_fairly, budget);
    const auto shrinker = catalogue().shrinkers.find(c.op);
    return shrink_case(std::move(c),
                       shrinker == catalogue().shrinkers.end() ? Shrinker() : shrinker->second,
                       fails_fairly, budget);
  }

  void shrink_and_save(const CaseKey& key, const Judgement& first, Record& record) const {
    Budget budget;
    const StillFails still_fails = [&](const Case& candidate) {
      const Judgement judgement = attempt(key.property, candidate);
      budget.spend(work_of(candidate, judgement));
      if (!is_same_fault(first, judgement)) return false;
      // It becomes the new smallest case.
      record.diagnostic = judgement.diagnostic;
      return true;
    };
    const Case original = generate_case(key);
    Case smallest = original;
    if (!timed_out(first) && (!options_.shrinks || options_.shrinks(record))) {
      // Each stage gets many trials of a small case, or a few of a large one.
      const int64_t work = work_of(smallest, first);
      const bool editable = catalogue().shrinkers.contains(record.op);
      budget.grant(250 * Budget::kSmallTrial + 8 * work);
      if (!key.property.reduce)
        smallest = shrink_choices(key, editable ? 0 : 3, still_fails, budget);
      budget.grant(2750 * Budget::kSmallTrial + 16 * work);
      smallest = edit_down(key.property, std::move(smallest), still_fails, budget);
      if (options_.explain) options_.explain(original, smallest, record.diagnostic);
    }
    if (catalogue().explainers.contains(record.op))
      catalogue().explainers.at(record.op)(smallest, implementation_.describe(), record.diagnostic);
    record.counterexample = save_counterexample(smallest, record, options_.out);
  }

  Implementation& implementation_;
  Capabilities capabilities_;
  const RunOptions& options_;
  mutable std::mutex listening_;
};

}  // namespace

std::string save_counterexample(const Case& c, const Record& record,
                                const std::filesystem::path& out) {
  return save_case_in(out, c, fmt::format("{} {}", record.id, name_of(record.direction)));
}

Record run(Implementation& implementation, const Task& task, const RunOptions& options) {
  return Runner(implementation, options).run(task);
}

std::vector<Record> run(Implementation& implementation, const std::vector<Task>& tasks,
                        const RunOptions& options) {
  const Runner runner(implementation, options);
  std::vector<Record> records(tasks.size());
  size_t done = 0;
  const auto count = [&](const Record& record) {
    if (options.on_record) options.on_record(record, ++done, tasks.size());
  };
  in_parallel(tasks.size(), options.jobs,
              [&](size_t index) { runner.tell(count, records[index] = runner.run(tasks[index])); });
  return records;
}

std::vector<Record> run(Implementation& implementation, const std::vector<Property>& properties,
                        const RunOptions& options) {
  return run(implementation, plan(properties, implementation.describe().capabilities), options);
}

}  // namespace adjudge::properties
