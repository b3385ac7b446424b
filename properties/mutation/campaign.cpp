#include "properties/mutation/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <tuple>
#include <utility>

#include "core/model/error.hpp"
#include "device/ptx/parser.hpp"
#include "properties/mutation/mutant_runner.hpp"
#include "properties/mutation/proof.hpp"
#include "properties/mutation/reasons.hpp"
#include "properties/mutation/sample.hpp"

namespace adjudge::properties::mutation {
namespace {

/// Mutants of one kernel share its syntax tree and its cases. Larger batches would share out badly.
constexpr size_t kBatch = 32;

std::vector<std::span<const MutantId>> batches_of(std::span<const MutantId> sample) {
  std::vector<std::span<const MutantId>> batches;
  while (!sample.empty()) {
    size_t size = 1;
    while (size < std::min(kBatch, sample.size()) && sample[size].target == sample[0].target)
      ++size;
    batches.push_back(sample.first(size));
    sample = sample.subspan(size);
  }
  return batches;
}

struct BatchResult {
  std::vector<MutantRecord> mutants;
  std::vector<std::string> refuted;
};

BatchResult run_batch(const Harness& harness, const Target& target, std::span<const MutantId> batch,
                      Sources sources, bool test_proofs) {
  const ptx::Unit unit = ptx::parse(*target.kernel->ptx);
  MutantRunner runner(harness, target);
  std::map<uint32_t, Dataflow> flows;
  BatchResult found;
  for (const MutantId& id : batch) {
    const ptx::Function& function = unit.functions[id.function];
    const Statement& instruction = function.body[id.statement];
    const Mutation mutation = mutations_of(instruction)[id.mutation];
    const Dataflow& flow = flows.try_emplace(id.function, function).first->second;
    MutantRecord& record = found.mutants.emplace_back(record_of(
        target, sources.lines_of(unit.sources, instruction), flow, id.statement, mutation));
    const std::optional<std::string> proof = prove(flow, id.statement, mutation);
    runner.run(ptx::replace(*target.kernel->ptx, instruction, record.after), record,
               proof && !test_proofs);
    if (record.fate == Fate::survived && record.how != "unreached" &&
        only_reorders_a_sum(flow, id.statement, mutation)) {
      record.fate = Fate::within_bounds;
      record.detail = "it adds the same lanes in another order";
    }
    if (record.fate == Fate::unloadable || !proof) continue;
    if (record.fate == Fate::killed) {
      found.refuted.push_back(
          fmt::format("PTX line {} of {}: `{}` was killed, against the proof: {}", record.ptx_line,
                      record.entry, record.mutation, *proof));
      continue;
    }
    record.fate = Fate::equivalent;
    record.how = "proved";
    record.detail = *proof;
  }
  return found;
}

}  // namespace

MutationRun run(const Campaign& campaign) {
  std::vector<Property> properties = select(campaign.patterns, Tier::quick);
  // Code that is generated for a test is no kernel that anybody uses, so it has to be asked for.
  if (campaign.patterns.empty()) std::erase_if(properties, std::mem_fn(&Property::has_source));
  const std::unique_ptr<Harness> harness = open_kernels(campaign.kernels);
  return run(campaign, {*harness, [&] { return std::exchange(properties, {}); }});
}

MutationRun run(const Campaign& campaign, const Subject& subject) {
  const Harness& harness = subject.harness;
  const std::vector<Reason> reasons =
      subject.is_users ? std::vector<Reason>() : load_reasons(campaign.kernels);
  const CleanPass clean =
      run_clean_pass(subject, campaign.seed, campaign.jobs, campaign.on_progress);
  Sources sources = subject.is_users ? Sources() : Sources(campaign.kernels);
  const Sample sample = draw_sample(clean.targets, sources, campaign.seed, campaign.sample,
                                    campaign.labelled ? &reasons : nullptr);
  if (sample.population == 0) throw CannotRun("no selected case launches a kernel to mutate");
  if (sample.mutants.empty()) throw CannotRun("no reason covers a mutant of the selected kernels");

  const std::vector<std::span<const MutantId>> batches = batches_of(sample.mutants);
  std::vector<BatchResult> findings(batches.size());
  std::mutex progress;
  size_t done = 0;
  subject.for_each(batches.size(), campaign.jobs, [&](size_t index) {
    const std::span<const MutantId> batch = batches[index];
    findings[index] =
        run_batch(harness, clean.targets[batch[0].target], batch, sources, campaign.test_proofs);
    const std::scoped_lock lock(progress);
    campaign.on_progress(done += batch.size(), sample.mutants.size());
  });

  MutationRun run{.implementation = harness.description(),
                  .seed = campaign.seed,
                  .patterns = campaign.patterns,
                  .entries = std::ssize(clean.targets),
                  .population = sample.population,
                  .lines = sample.lines,
                  .lines_not_run = sample.lines_not_run};
  for (const std::vector<CleanCase>& cases : clean.by_task) run.cases += std::ssize(cases);
  for (BatchResult& found : findings) {
    std::ranges::move(found.mutants, std::back_inserter(run.mutants));
    std::ranges::move(found.refuted, std::back_inserter(run.refuted_reasons));
  }
  std::ranges::stable_sort(run.mutants, {}, [](const MutantRecord& mutant) {
    return std::tie(mutant.family, mutant.source);
  });
  std::ranges::move(apply_reasons(reasons, run.mutants), std::back_inserter(run.refuted_reasons));
  return run;
}

}  // namespace adjudge::properties::mutation
