#include "properties/mutation/sample.hpp"

#include <algorithm>
#include <set>

#include "core/pattern.hpp"
#include "properties/mutation/operators.hpp"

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

}  // namespace

Census take_census(const std::vector<Target>& targets, Sources& sources, uint64_t seed,
                   uint64_t size) {
  Census census;
  std::map<std::string, Lottery> families;
  std::map<SourceLine, bool> ran;
  for (uint32_t t = 0; t < targets.size(); ++t) {
    const Target& target = targets[t];
    const Listing listing(target.kernel->ptx);
    Lottery& lottery = families[target.family];
    Random tickets(Random(seed).bits() ^ stable_hash(target.kernel->entry));
    for (uint32_t f = 0; f < listing.functions().size(); ++f) {
      const std::vector<Statement>& body = listing.functions()[f].body;
      for (uint32_t s = 0; s < body.size(); ++s) {
        if (body[s].kind != Statement::Kind::instruction) continue;
        const bool reached = std::ranges::any_of(target.cases, [&](const CleanCase* clean) {
          return clean->reaches(*target.kernel, body[s].line);
        });
        for (SourceLine& line : sources.lines_of(listing, body[s])) ran[std::move(line)] |= reached;
        const size_t count = mutations_of(body[s]).size();
        census.population += count;
        for (uint32_t m = 0; m < count; ++m) {
          lottery.emplace(tickets.bits(), Pick{t, f, s, m});
          if (lottery.size() > size) lottery.erase(std::prev(lottery.end()));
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
