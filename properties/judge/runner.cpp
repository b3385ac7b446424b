#include "properties/judge/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/io/case_file.hpp"
#include "core/model/error.hpp"
#include "core/process/child_process.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/judge/trial.hpp"
#include "properties/suites/case_files.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties {
namespace {

/// How much one verdict says about a record, which takes that of its most telling case.
int weight_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::unsupported:
      return 0;
    case Verdict::unconstrained:
      return 1;
    case Verdict::pass:
      return 2;
    case Verdict::convention:
      return 3;
    default:
      return 4;
  }
}

bool timed_out(Verdict verdict, const Diagnostic& diagnostic) {
  return verdict == Verdict::crash && diagnostic.lines.at(0).find(kTimedOut) != std::string::npos;
}

/// The end of the first line: a compiler's message without its place.
std::string_view cause_of(const Diagnostic& diagnostic) {
  const std::string_view all = diagnostic.lines.at(0);
  const std::string_view line = all.substr(0, all.find('\n'));
  return line.substr(line.rfind(':') + 1);
}

/// What one trial takes from the shrinking budget.
int64_t cost_of(const Case& c, const Judgement& judgement) {
  // A crash may restart a worker.
  constexpr int64_t kCrashCost = 30;
  if (timed_out(judgement.verdict, judgement.diagnostic)) return INT32_MAX;
  int64_t scalars = 0;
  for (const auto& input : c.inputs)
    scalars += input.second.is_lazy() ? 1 << 16 : input.second.scalar_count();
  return judgement.verdict == Verdict::crash ? kCrashCost : 1 + scalars / 4096;
}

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
    int telling = 0;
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
      if (number == 0 || weight_of(judgement.verdict) > weight_of(record.verdict)) {
        record.verdict = judgement.verdict;
        record.diagnostic = judgement.diagnostic;
        telling = number;
      }
    }
    // A broken tie rule fails only now, so that it hides no worse fault in a later case.
    const bool breaks_ties = record.verdict == Verdict::convention && capabilities_.stated_ties;
    if ((fails_gate(record.verdict) || breaks_ties) && !options_.out.empty())
      shrink_and_save({property, task.direction, options_.seed, telling}, record);
    if (breaks_ties) record.verdict = Verdict::fail;

    if (property.suite == "case" && cases > 0)
      note_omissions(generate_case({property, task.direction, options_.seed, 0}), record);
    // The verdict says this much.
    if (record.verdict == Verdict::unsupported)
      std::erase_if(record.gaps, [](const Gap& gap) { return gap.declined && gap.what.empty(); });
    if (property.gaps && !fails_gate(record.verdict))
      std::ranges::move(property.gaps(judged, task.direction), std::back_inserter(record.gaps));
    return record;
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
  Case edit_down(const Property& property, Case c, const StillFails& still_fails,
                 Budget& budget) const {
    const auto is_fair = catalogue().is_fair.find(c.op);
    const bool guarded = is_fair != catalogue().is_fair.end();
    if (guarded && !is_fair->second(c)) return c;
    const StillFails fails_fairly = [&](const Case& candidate) {
      if (!guarded) return still_fails(candidate);
      budget.spend(1);
      try {
        return is_fair->second(candidate) && still_fails(candidate);
      } catch (const InputError&) {
        return false;
      }
    };
    if (property.reduce) c = property.reduce(std::move(c), fails_fairly, budget);
    const auto shrinker = catalogue().shrinkers.find(c.op);
    return shrink_case(
        std::move(c),
        shrinker == catalogue().shrinkers.end() ? options_.shrinker : shrinker->second,
        fails_fairly, budget);
  }

  void shrink_and_save(const CaseKey& key, Record& record) const {
    Budget budget;
    budget.grant(3000);
    // Every trial of a hang would wait out the limit.
    if (timed_out(record.verdict, record.diagnostic)) budget.spend(INT32_MAX);
    const StillFails still_fails = [&](const Case& candidate) {
      const Judgement judgement = attempt(key.property, candidate);
      budget.spend(cost_of(candidate, judgement));
      // An edit of source text can easily bring in an error of its own.
      if (key.property.reduce && judgement.verdict == Verdict::crash &&
          cause_of(judgement.diagnostic) != cause_of(record.diagnostic)) {
        return false;
      }
      // Each success becomes the new smallest case, so the last one's diagnostic is the one to
      // keep.
      if (judgement.verdict == record.verdict) record.diagnostic = judgement.diagnostic;
      return judgement.verdict == record.verdict;
    };
    const Case chosen =
        key.property.reduce ? generate_case(key) : shrink_choices(key, still_fails, budget);
    const Case smallest = edit_down(key.property, chosen, still_fails, budget);
    if (catalogue().explainers.contains(record.op))
      catalogue().explainers.at(record.op)(smallest, implementation_.describe(), record.diagnostic);
    record.counterexample = save_counterexample(smallest, record, options_.out);
  }

  Implementation& implementation_;
  Capabilities capabilities_;
  const RunOptions& options_;
};

}  // namespace

std::string save_counterexample(const Case& c, const Record& record,
                                const std::filesystem::path& out) {
  return save_case_in(out, c, fmt::format("{} {}", record.id, name_of(record.direction)));
}

std::vector<Record> run(Implementation& implementation, const std::vector<Task>& tasks,
                        const RunOptions& options) {
  const Runner runner(implementation, options);
  std::vector<Record> records(tasks.size());
  size_t done = 0;
  std::mutex progress;
  in_parallel(tasks.size(), options.jobs, [&](size_t index) {
    const Record& record = records[index] = runner.run(tasks[index]);
    const std::scoped_lock lock(progress);
    if (options.on_record) options.on_record(record, ++done, tasks.size());
  });
  return records;
}

std::vector<Record> run(Implementation& implementation, const std::vector<Property>& properties,
                        const RunOptions& options) {
  return run(implementation, plan(properties, implementation.describe().capabilities), options);
}

}  // namespace adjudge::properties
