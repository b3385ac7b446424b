#include "properties/mutation/clean_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "device/runtime/ptx_entries.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/judge/plan.hpp"
#include "properties/judge/trial.hpp"

namespace adjudge::properties::mutation {
namespace {

device::Interceptor tracing(CleanCase& clean) {
  return [&clean](device::Session& session, const Kernel& kernel, device::Launch launch) {
    launch.count = true;
    device::LaunchResult result = session.launch(*kernel.inner, launch);
    std::vector<bool>& reached = clean.reached[&kernel];
    for (const uint32_t line : result.lines) {
      if (line >= reached.size()) reached.resize(result.lines.back() + 1);
      reached[line] = true;
    }
    clean.instructions += result.counts.instructions;
    clean.busiest_block = std::max(clean.busiest_block, result.counts.busiest_block);
    return result;
  };
}

std::vector<CleanCase> run_clean(const Harness& harness, const Task& task, uint64_t seed) {
  std::vector<CleanCase> cases;
  for (int number = 0; number < task.property->cases_in(Tier::quick); ++number) {
    CleanCase clean{.key = {*task.property, task.direction, seed, number}};
    Intercepted intercepted(harness, tracing(clean));
    const Judgement judgement =
        try_case(intercepted, harness.description().capabilities, generate_case(clean.key));
    if (fails_gate(judgement.verdict)) {
      throw CannotRun(fmt::format(
          "the kernels fail before any is mutated, so a failure would say nothing\n  {}: {}\n"
          "  `adjudge check` with the same patterns, seed and kernels shows more",
          result_of(clean.key), describe(judgement.diagnostic)));
    }
    clean.verdict = judgement.verdict;
    clean.digests = intercepted.digests();
    cases.push_back(std::move(clean));
  }
  return cases;
}

/// Cases of one kind tend to miss the same faults, so the kinds take turns, the cheapest first.
void order_for_killing(std::vector<const CleanCase*>& cases) {
  std::ranges::stable_sort(cases, {}, [](const CleanCase* c) { return c->instructions; });
  std::map<std::string_view, int> seen;
  std::map<const CleanCase*, int> round;
  for (const CleanCase* c : cases) round[c] = seen[c->key.property.name]++;
  std::ranges::stable_sort(cases, {}, [&](const CleanCase* c) { return round.at(c); });
}

}  // namespace

bool CleanCase::reaches(const Kernel& kernel, uint32_t line) const {
  const std::vector<bool>& lines = reached.at(&kernel);
  return line < lines.size() && lines[line];
}

CleanPass run_clean_pass(const Harness& harness, const std::vector<Property>& properties,
                         uint64_t seed, int jobs, const OnProgress& on_progress) {
  const std::vector<Task> tasks = plan(properties, harness.description().capabilities);
  CleanPass found;
  found.by_task.resize(tasks.size());
  std::mutex progress;
  size_t done = 0;
  in_parallel(tasks.size(), jobs, [&](size_t index) {
    found.by_task[index] = run_clean(harness, tasks[index], seed);
    const std::scoped_lock lock(progress);
    on_progress(++done, tasks.size());
  });

  std::map<const Kernel*, Target> targets;
  for (const std::vector<CleanCase>& cases : found.by_task) {
    for (const CleanCase& clean : cases) {
      const std::string& op = clean.key.property.op;
      for (const auto& [kernel, lines] : clean.reached) {
        const Target blank{kernel, op.substr(0, op.find('.'))};
        targets.try_emplace(kernel, blank).first->second.cases.push_back(&clean);
      }
    }
  }
  for (auto& [kernel, target] : targets) {
    order_for_killing(target.cases);
    target.entry = replace_all(device::instance_name(device::entries_of(*kernel->ptx).at(0)),
                               "adjudge::kernels::", "");
    found.targets.push_back(std::move(target));
  }
  std::ranges::sort(found.targets, {},
                    [](const Target& target) { return std::tie(target.family, target.entry); });
  return found;
}

std::string result_of(const CaseKey& key) {
  return fmt::format("{}, {}", key.property.id(), name_of(key.direction));
}

std::string describe(const Diagnostic& diagnostic) {
  const std::string first = diagnostic.lines.empty() ? "" : diagnostic.lines.front();
  return diagnostic.where.empty() ? first : diagnostic.where + ": " + first;
}

}  // namespace adjudge::properties::mutation
