#include "properties/mutation/clean_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <ranges>
#include <tuple>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "device/runtime/ptx_entries.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/judge/plan.hpp"
#include "properties/judge/trial.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties::mutation {
namespace {

device::Interceptor tracing(CleanCase& clean) {
  return [&clean](device::Session& session, const Kernel& kernel, device::Launch launch) {
    launch.count = true;
    device::LaunchResult result = session.launch(*kernel.inner, launch);
    clean.launched.emplace(&kernel, launch.entry);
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

int64_t estimated_bytes(const Case& c, const reference::Expected& expected) {
  int64_t scalars = 0;
  for (const auto& [name, tensor] : c.inputs) scalars += tensor.count();
  for (const reference::ExpectedTensors* tensors : {&expected.outputs, &expected.grads}) {
    for (const auto& [name, tensor] : *tensors) scalars += tensor.scalar_count();
  }
  return scalars * int64_t{sizeof(reference::Expectation)} / 2;
}

std::vector<CleanCase> run_clean(const Subject& subject, const Task& task, uint64_t seed,
                                 std::atomic<int64_t>& room) {
  std::vector<CleanCase> cases;
  for (int number = 0; number < task.property->cases_in(subject.tier); ++number) {
    CleanCase clean{.key = {*task.property, task.direction, seed, number}};
    Intercepted intercepted(subject.harness, tracing(clean));
    const Expecter keeping = [&](const Case& c, const Profile& profile) {
      reference::Expected expected = reference::expect(c, profile);
      if (room > 0) {
        room -= estimated_bytes(c, expected);
        clean.kept = std::make_shared<KeptCase>(c, profile, expected);
      }
      return expected;
    };
    const Judgement judgement = try_case(intercepted, subject.harness.description().capabilities,
                                         generate_case(clean.key), {}, keeping);
    if (fails_gate(judgement.verdict)) {
      throw CannotRun(fmt::format(
          "the kernels fail before any is mutated, so a failure would say nothing\n  {}: {}\n"
          "  {} shows more",
          result_of(clean.key), describe(judgement.diagnostic),
          subject.is_users ? "`adjudge.check` with the same arguments"
                           : "`adjudge check` with the same patterns, seed and kernels"));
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

/// By family and entry.
std::vector<Target> targets_of(const Subject& subject,
                               const std::vector<std::vector<CleanCase>>& by_task) {
  std::map<std::pair<const Kernel*, std::string>, Target> found;
  for (const CleanCase& clean : std::views::join(by_task)) {
    const std::string& op = clean.key.property.op;
    for (const auto& launched : clean.launched) {
      const Target blank{launched.first, launched.second, op.substr(0, op.find('.'))};
      found.try_emplace(launched, blank).first->second.cases.push_back(&clean);
    }
  }
  std::vector<Target> targets;
  std::map<std::string, int> namesakes;
  for (auto& [launched, target] : found) {
    order_for_killing(target.cases);
    const std::vector<device::PtxEntry> entries = device::entries_of(*target.kernel->ptx);
    const auto entry = std::ranges::find(entries, target.symbol, &device::PtxEntry::name);
    target.entry = replace_all(device::instance_name(*entry), "adjudge::kernels::", "");
    if (subject.is_users) target.family = target.entry;
    ++namesakes[target.entry];
    targets.push_back(std::move(target));
  }
  std::ranges::sort(targets, {}, [](const Target& target) {
    return std::tie(target.family, target.entry, *target.kernel->ptx, target.symbol);
  });
  std::map<std::string, int> numbers;
  for (Target& target : targets) {
    if (subject.is_users && namesakes[target.entry] > 1)
      target.entry += fmt::format(" #{}", ++numbers[target.family]);
  }
  return targets;
}

}  // namespace

void Subject::for_each(size_t count, int jobs, const std::function<void(size_t)>& work) const {
  if (!is_users) return in_parallel(count, jobs, work);
  for (size_t index = 0; index < count; ++index) work(index);
}

bool CleanCase::reaches(const Kernel& kernel, uint32_t line) const {
  const std::vector<bool>& lines = reached.at(&kernel);
  return line < lines.size() && lines[line];
}

CleanPass run_clean_pass(const Subject& subject, uint64_t seed, int jobs,
                         const OnProgress& on_progress) {
  CleanPass found;
  std::atomic<int64_t> room = subject.kept_bytes;
  std::mutex progress;
  size_t done = 0;
  while (!found.properties.emplace_back(subject.next_properties()).empty()) {
    const std::vector<Task> tasks =
        plan(found.properties.back(), subject.harness.description().capabilities);
    const size_t first = found.by_task.size();
    found.by_task.resize(first + tasks.size());
    subject.for_each(tasks.size(), jobs, [&](size_t index) {
      found.by_task[first + index] = run_clean(subject, tasks[index], seed, room);
      const std::scoped_lock lock(progress);
      on_progress(++done, found.by_task.size());
    });
  }
  found.targets = targets_of(subject, found.by_task);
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
