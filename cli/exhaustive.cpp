#include "cli/exhaustive.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "cli/gatekeeping.hpp"
#include "cli/selection.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/suites/math/exhaustive.hpp"
#include "reports/journal.hpp"
#include "reports/merge.hpp"
#include "reports/progress.hpp"
#include "reports/publish.hpp"
#include "reports/terminal.hpp"

namespace adjudge::cli {
namespace {

using properties::math::Binade;
using properties::math::BinadeResult;

void print_largest_errors(const std::vector<BinadeResult>& results) {
  std::map<std::string, std::pair<Accuracy, float>> by_op;
  for (const BinadeResult& result : results) {
    auto& [total, worst_input] = by_op[result.record.op];
    const Accuracy accuracy = total_of(result.record.tensors);
    if (accuracy.max_ulp > total.max_ulp) worst_input = result.worst_input;
    total.merge(accuracy);
  }
  for (const auto& [op, found] : by_op) {
    const auto& [total, worst_input] = found;
    if (total.elements == 0) continue;
    const int64_t off = total.elements - total.vacuous - total.ulps[0] - total.ulps[1];
    fmt::print("{}: {} inputs, {} not correctly rounded; the largest error is {:.4g} ULP{}\n", op,
               total.elements, off, total.max_ulp,
               total.max_ulp == 0 ? "" : fmt::format(", at {0} ({0:a})", worst_input));
  }
}

}  // namespace

ExitStatus try_every_input(const Setup& setup, const std::vector<std::string>& patterns,
                           const std::string& shard, int jobs, const std::filesystem::path& out) {
  const OutputFolder folder(out, reports::kRunFiles);
  if (patterns.empty()) throw InputError("--exhaustive needs a builtin, such as math.sin");
  Run run{.tier = "exhaustive", .patterns = patterns, .replay_flags = setup.flags()};
  parse_shard(shard, run);
  const std::vector<Binade> all = properties::math::select_binades(patterns);
  std::vector<Binade> share;
  std::string ids;
  for (size_t i = 0; i < all.size(); ++i) {
    ids += all[i].id;
    if (i % run.shards == run.shard - 1) share.push_back(all[i]);
  }
  run.selection = fmt::format("{:016x}", stable_hash(ids));
  run.planned = share.size();
  const std::unique_ptr<Implementation> implementation = setup.open();
  run.implementation = implementation->describe();

  reports::Journal journal(out, run);
  std::vector<BinadeResult> results(share.size());
  {
    reports::Progress progress;
    std::mutex finishing;
    properties::in_parallel(share.size(), jobs, [&](size_t index) {
      results[index] = try_binade(*implementation, share[index], out);
      const std::scoped_lock lock(finishing);
      const Record& record = run.records.emplace_back(results[index].record);
      journal.append(record);
      progress.update(record, run.records.size(), share.size());
    });
  }
  reports::sort_run(run);
  const reports::Report report = reports::write_reports(run, folder);
  journal.remove();
  print_largest_errors(results);
  fmt::print("\n{}", reports::summary_of(report, reports::wants_colour()));
  return exit_status(run);
}

}  // namespace adjudge::cli
