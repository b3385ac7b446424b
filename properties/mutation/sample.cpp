#include "properties/mutation/sample.hpp"

#include <algorithm>
#include <set>

#include "core/model/pattern.hpp"

namespace adjudge::properties::mutation {
namespace {

/// A family's mutants with the lowest tickets. A ticket depends only on the seed and the mutant, so
/// a change to one kernel leaves most of a sample as it was.
using Lottery = std::set<std::pair<uint64_t, Pick>>;

std::vector<Pick> draw_in_turn(std::map<std::string, Lottery>& families, uint64_t size) {
  std::vector<Pick> sample;
  while (sample.size() < size && !families.empty()) {
    std::erase_if(families, [](const auto& family) { return family.second.empty(); });
    for (auto& [name, lottery] : families) {
      if (sample.size() < size) sample.push_back(lottery.extract(lottery.begin()).value().second);
    }
  }
  std::ranges::sort(sample);
  return sample;
}

void note(const Flow& flow, const std::vector<uint32_t>& nodes, std::vector<std::string>& texts) {
  for (const uint32_t node : nodes) {
    std::string text = to_text(flow.statement(node), true);
    if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
  }
}

}  // namespace

MutantRecord record_of(const Target& target, const std::vector<SourceLine>& lines, const Flow& flow,
                       uint32_t statement, const Mutation& mutation) {
  const Statement& instruction = flow.statement(statement);
  MutantRecord record{.family = target.family,
                      .entry = target.kernel->entry,
                      .source = lines.empty() ? SourceLine{} : lines.front(),
                      .ptx_line = instruction.line,
                      .kind = std::string(mutation.kind),
                      .mutation = mutation.summary(instruction),
                      .before = to_text(instruction) + ";",
                      .after = mutation.code()};
  for (const std::string_view name : flow.node(statement).reads)
    note(flow, flow.writers(name), record.reads);
  for (const std::string_view name : flow.node(statement).writes)
    note(flow, flow.readers(statement, name), record.feeds);
  return record;
}

Census take_census(const std::vector<Target>& targets, Sources& sources, uint64_t seed,
                   uint64_t size, const std::vector<Reason>* reasons) {
  Census census;
  std::map<std::string, Lottery> families;
  std::map<SourceLine, bool> ran;
  for (uint32_t t = 0; t < targets.size(); ++t) {
    const Target& target = targets[t];
    const Listing listing(target.kernel->ptx);
    Random tickets(Random(seed).bits() ^ stable_hash(target.kernel->entry));
    const auto enter = [&](const std::string& share, const Pick& pick) {
      Lottery& lottery = families[share];
      lottery.emplace(tickets.bits(), pick);
      if (lottery.size() > size) lottery.erase(std::prev(lottery.end()));
    };
    for (uint32_t f = 0; f < listing.functions().size(); ++f) {
      const std::vector<Statement>& body = listing.functions()[f].body;
      std::optional<Flow> flow;
      if (reasons != nullptr) flow.emplace(listing.functions()[f]);
      for (uint32_t s = 0; s < body.size(); ++s) {
        if (body[s].kind != Statement::Kind::instruction) continue;
        const bool reached = std::ranges::any_of(target.cases, [&](const CleanCase* clean) {
          return clean->reaches(*target.kernel, body[s].line);
        });
        const std::vector<SourceLine> lines = sources.lines_of(listing, body[s]);
        for (const SourceLine& line : lines) ran[line] |= reached;
        const std::vector<Mutation> mutations = mutations_of(body[s]);
        census.population += std::ssize(mutations);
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
  census.sample = draw_in_turn(families, size);
  census.lines = std::ssize(ran);
  for (const auto& [line, reached] : ran) {
    if (!reached) census.lines_not_run.push_back(line);
  }
  return census;
}

}  // namespace adjudge::properties::mutation
