#include "properties/mutation/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <tuple>

#include "core/model/error.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/mutation/hunt.hpp"
#include "properties/mutation/proof.hpp"
#include "properties/mutation/reasons.hpp"
#include "properties/mutation/sample.hpp"

namespace adjudge::properties::mutation {
namespace {

/// Mutants of one kernel share its listing and its cases. Larger batches would share out badly.
constexpr size_t kBatch = 32;

std::vector<std::span<const Pick>> batches_of(std::span<const Pick> sample) {
  std::vector<std::span<const Pick>> batches;
  while (!sample.empty()) {
    size_t size = 1;
    while (size < std::min(kBatch, sample.size()) && sample[size].target == sample[0].target)
      ++size;
    batches.push_back(sample.first(size));
    sample = sample.subspan(size);
  }
  return batches;
}

struct Findings {
  std::vector<MutantRecord> mutants;
  std::vector<std::string> refuted;
};

Findings run_batch(const Bench& bench, const Target& target, std::span<const Pick> picks,
                   Sources sources) {
  const Listing listing(target.kernel->ptx);
  Hunter hunter(bench, target);
  std::map<uint32_t, Prover> provers;
  Findings found;
  for (const Pick& pick : picks) {
    const ptx::Function& function = listing.functions()[pick.function];
    const Statement& instruction = function.body[pick.statement];
    const Mutation mutation = mutations_of(instruction)[pick.mutation];
    const Prover& prover = provers.try_emplace(pick.function, function).first->second;
    MutantRecord& record = found.mutants.emplace_back(record_of(
        target, sources.lines_of(listing, instruction), prover.flow(), pick.statement, mutation));
    hunter.hunt(listing.with(instruction, record.after), record);
    if (record.fate == Fate::unloadable) continue;

    // Proved mutants run like the rest, which keeps the proofs under test.
    const std::optional<std::string> proof = prover.prove(pick.statement, mutation);
    if (!proof) continue;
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
  const Bench bench(campaign.kernels);
  const std::vector<Reason> reasons = load_reasons(campaign.kernels);
  const Survey clean =
      survey(bench, properties, campaign.seed, campaign.jobs, campaign.on_progress);
  Sources sources(campaign.kernels);
  const Census census = take_census(clean.targets, sources, campaign.seed, campaign.sample,
                                    campaign.labelled ? &reasons : nullptr);
  if (census.population == 0) throw CannotRun("no selected case launches a kernel to mutate");
  if (census.sample.empty()) throw CannotRun("no reason covers a mutant of the selected kernels");

  const std::vector<std::span<const Pick>> batches = batches_of(census.sample);
  std::vector<Findings> findings(batches.size());
  std::mutex progress;
  size_t done = 0;
  in_parallel(batches.size(), campaign.jobs, [&](size_t index) {
    const std::span<const Pick> picks = batches[index];
    findings[index] = run_batch(bench, clean.targets[picks[0].target], picks, sources);
    const std::scoped_lock lock(progress);
    campaign.on_progress(done += picks.size(), census.sample.size());
  });

  MutationRun run{.implementation = bench.description(),
                  .seed = campaign.seed,
                  .patterns = campaign.patterns,
                  .entries = std::ssize(clean.targets),
                  .population = census.population,
                  .lines = census.lines,
                  .lines_not_run = census.lines_not_run};
  for (const std::vector<CleanCase>& cases : clean.by_task) run.cases += std::ssize(cases);
  for (Findings& found : findings) {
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
