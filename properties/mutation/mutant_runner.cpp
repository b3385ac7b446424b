#include "properties/mutation/mutant_runner.hpp"

#include "core/model/error.hpp"
#include "properties/judge/trial.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties::mutation {
namespace {

/// A mutant's block may do this many times the work of the case's busiest clean block, and more.
constexpr uint64_t kBudgetFactor = 32;
constexpr uint64_t kBudgetMargin = uint64_t{1} << 18;

}  // namespace

void MutantRunner::try_one(const CleanCase& clean, const device::Module& mutant,
                           MutantRecord& record) {
  const auto kill = [&](const char* how, std::string detail) {
    record.fate = Fate::killed;
    record.how = how;
    record.detail = std::move(detail);
    record.killer = result_of(clean.key);
  };
  if (!clean.kept && !cases_.contains(&clean)) cases_.emplace(&clean, generate_case(clean.key));
  const Case& c = clean.kept ? clean.kept->c : cases_.at(&clean);
  const Expecter recalling = [&](const Case& same, const Profile& profile) {
    return clean.kept && clean.kept->profile == profile ? clean.kept->expected
                                                        : reference::expect(same, profile);
  };
  Intercepted intercepted(
      harness_, [&](device::Session& session, const Kernel& kernel, device::Launch launch) {
        const uint64_t budget = kBudgetFactor * clean.busiest_block + kBudgetMargin;
        if (launch.budget == 0 || budget < launch.budget) launch.budget = budget;
        return session.launch(&kernel == target_.kernel ? mutant : *kernel.inner, launch);
      });
  try {
    Outputs got = intercepted.run(c);
    if (!got.findings.empty()) {
      const std::string& finding = got.findings.front();
      return kill(finding.find("runaway") == std::string::npos ? "checker" : "runaway", finding);
    }
    // The same bits get the same verdict, unless a law goes on to make another run.
    if (intercepted.digests() == clean.digests) return;
    intercepted.put_back(std::move(got));
    const Judgement judgement =
        try_case(intercepted, harness_.description().capabilities, c, {}, recalling);
    if (intercepted.digests() != clean.digests) record.how = "other-bits";
    if (fails_gate(judgement.verdict)) return kill("judge", describe(judgement.diagnostic));
    if (judgement.verdict == Verdict::convention && clean.verdict != Verdict::convention)
      kill("convention", describe(judgement.diagnostic));
  } catch (const Unsupported&) {
    // The gate lets an implementation decline a case.
    if (clean.verdict != Verdict::unsupported) record.how = "other-bits";
  } catch (const Crash& error) {
    kill("crash", error.what());
  } catch (const InputError& error) {
    kill("crash", error.what());
  }
}

void MutantRunner::run(const std::string& ptx, MutantRecord& record, bool load_only) {
  std::shared_ptr<const device::Module> mutant;
  try {
    mutant = harness_.load(ptx);
  } catch (const InputError& error) {
    record.fate = Fate::unloadable;
    record.detail = error.what();
    return;
  }
  if (load_only) return;
  record.how = "unreached";
  for (const CleanCase* clean : target_.cases) {
    if (!clean->reaches(*target_.kernel, record.ptx_line)) continue;
    if (record.cases++ == 0) record.how = "same-bits";
    try_one(*clean, *mutant, record);
    if (record.fate == Fate::killed) return;
  }
}

}  // namespace adjudge::properties::mutation
