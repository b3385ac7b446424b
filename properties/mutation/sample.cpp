#include "properties/mutation/sample.hpp"

#include <algorithm>
#include <set>

#include "core/model/pattern.hpp"
#include "device/ptx/parser.hpp"

namespace adjudge::properties::mutation {
namespace {

/// A family's mutants with the lowest random keys. A key depends only on the seed and the mutant,
/// so a change to one kernel leaves most of a sample as it was.
using Reservoir = std::set<std::pair<uint64_t, MutantId>>;

std::vector<MutantId> draw_in_turn(std::map<std::string, Reservoir>& families, uint64_t size) {
  std::vector<MutantId> sample;
  while (sample.size() < size && !families.empty()) {
    std::erase_if(families, [](const auto& family) { return family.second.empty(); });
    for (auto& [name, reservoir] : families) {
      if (sample.size() < size)
        sample.push_back(reservoir.extract(reservoir.begin()).value().second);
    }
  }
  std::ranges::sort(sample);
  return sample;
}

void note(const Dataflow& flow, const std::vector<int>& nodes, std::vector<std::string>& texts) {
  for (const int node : nodes) {
    std::string text = to_text(flow.statement(node), true);
    if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
  }
}

}  // namespace

MutantRecord record_of(const Target& target, const std::vector<SourceLine>& lines,
                       const Dataflow& flow, int statement, const Mutation& mutation) {
  const Statement& instruction = flow.statement(statement);
  MutantRecord record{.family = target.family,
                      .entry = target.entry,
                      .source = lines.empty() ? SourceLine{} : lines.front(),
                      .ptx_line = instruction.line,
                      .kind = std::string(mutation.kind),
                      .mutation = mutation.summary(instruction),
                      .before = to_text(instruction) + ";",
                      .after = mutation.code()};
  for (const std::string_view name : flow.reads(statement))
    note(flow, flow.writers(name), record.reads);
  for (const std::string_view name : flow.writes(statement))
    note(flow, flow.readers(statement, name), record.feeds);
  return record;
}

Sample draw_sample(const std::vector<Target>& targets, Sources& sources, uint64_t seed,
                   uint64_t size, const std::vector<Reason>* reasons) {
  Sample sample;
  std::map<std::string, Reservoir> families;
  std::map<SourceLine, bool> ran;
  for (uint32_t t = 0; t < targets.size(); ++t) {
    const Target& target = targets[t];
    const ptx::Unit unit = ptx::parse(*target.kernel->ptx);
    const std::set<std::string_view> used = ptx::names_reached(unit, target.symbol);
    Random keys(Random(seed).bits() ^ stable_hash(target.entry));
    const auto enter = [&](const std::string& share, const MutantId& id) {
      Reservoir& reservoir = families[share];
      reservoir.emplace(keys.bits(), id);
      if (reservoir.size() > size) reservoir.erase(std::prev(reservoir.end()));
    };
    for (uint32_t f = 0; f < unit.functions.size(); ++f) {
      if (!used.contains(unit.functions[f].name)) continue;
      const std::vector<Statement>& body = unit.functions[f].body;
      std::optional<Dataflow> flow;
      if (reasons != nullptr) flow.emplace(unit.functions[f]);
      for (int s = 0; s < std::ssize(body); ++s) {
        if (body[s].kind != Statement::Kind::instruction) continue;
        const bool reached = std::ranges::any_of(target.cases, [&](const CleanCase* clean) {
          return clean->reaches(*target.kernel, body[s].line);
        });
        const std::vector<SourceLine> lines = sources.lines_of(unit.sources, body[s]);
        for (const SourceLine& line : lines) ran[line] |= reached;
        const std::vector<Mutation> mutations = mutations_of(body[s]);
        sample.population += std::ssize(mutations);
        for (uint32_t m = 0; m < mutations.size(); ++m) {
          if (reasons == nullptr) {
            enter(target.family, {t, f, s, m});
            continue;
          }
          const MutantRecord record = record_of(target, lines, *flow, s, mutations[m]);
          const auto covers = [&](const Reason& reason) { return reason.covers(record); };
          if (const auto found = std::ranges::find_if(*reasons, covers); found != reasons->end())
            enter(found->text, {t, f, s, m});
        }
      }
    }
  }
  sample.mutants = draw_in_turn(families, size);
  sample.lines = std::ssize(ran);
  for (const auto& [line, reached] : ran) {
    if (!reached) sample.lines_not_run.push_back(line);
  }
  return sample;
}

}  // namespace adjudge::properties::mutation
