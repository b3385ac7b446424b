#include "properties/mutation/reasons.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <set>

#include "core/io/json.hpp"

namespace adjudge::properties::mutation {
namespace {

namespace fs = std::filesystem;

/// Source and PTX are full of brackets and question marks, which stand for themselves here.
bool fits(const std::string& pattern, const std::string& text) {
  std::string glob;
  for (const char letter : pattern) glob.append(letter == '*' ? "" : "\\").push_back(letter);
  return ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

bool fits_any(const std::vector<std::string>& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const std::string& one) { return fits(one, text); });
}

/// Whether any or all of the texts fit, if there are patterns.
bool allows(const std::vector<std::string>& patterns, const std::vector<std::string>& texts,
            auto quantifier) {
  return patterns.empty() || quantifier(texts, std::bind_front(fits_any, std::cref(patterns)));
}

std::vector<std::string> one_or_more(const JsonNode& node) {
  return node.is_text() ? std::vector{node.text()} : node.texts();
}

Reason reason_from(const JsonNode& node) {
  node.allow_keys({"file", "sources", "mutations", "entry", "reads", "feeds", "feeds_only",
                   "other_bits", "reason"});
  Reason reason{.files = one_or_more(node.at("file")),
                .sources = node.at("sources").texts(),
                .mutations = node.at("mutations").texts(),
                .text = node.at("reason").text()};
  if (reason.text.empty()) node.at("reason").fail("must say why");
  if (const auto entry = node.find("entry")) reason.entries = one_or_more(*entry);
  if (const auto reads = node.find("reads")) reason.reads = reads->texts();
  if (const auto feeds = node.find("feeds")) reason.feeds = feeds->texts();
  if (const auto only = node.find("feeds_only")) reason.feeds_only = only->texts();
  if (const auto other = node.find("other_bits"); other && other->flag())
    reason.fate = Fate::within_bounds;
  return reason;
}

}  // namespace

bool Reason::covers(const MutantRecord& mutant) const {
  return fits_any(files, mutant.source.file) && fits_any(sources, mutant.source.text) &&
         fits_any(mutations, mutant.mutation) && fits_any(entries, mutant.entry) &&
         allows(reads, mutant.reads, std::ranges::any_of) &&
         allows(feeds, mutant.feeds, std::ranges::any_of) &&
         allows(feeds_only, mutant.feeds, std::ranges::all_of);
}

std::vector<Reason> load_reasons(const fs::path& kernels) {
  std::vector<Reason> reasons;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(kernels), {})) {
    const fs::path path = folder / "equivalents.json";
    if (!fs::is_regular_file(path)) continue;
    const JsonNode document = JsonNode::load(path);
    document.allow_keys({"note", "reasons"});
    for (const JsonNode& node : document.at("reasons").items())
      reasons.push_back(reason_from(node));
  }
  return reasons;
}

std::vector<std::string> apply_reasons(const std::vector<Reason>& reasons,
                                       std::vector<MutantRecord>& mutants) {
  std::vector<std::string> refuted;
  for (const Reason& reason : reasons) {
    const auto refutes = [&](const MutantRecord& mutant) {
      return reason.covers(mutant) &&
             (mutant.fate == Fate::killed ||
              (mutant.how == "other-bits" && reason.fate == Fate::equivalent));
    };
    if (const auto witness = std::ranges::find_if(mutants, refutes); witness != mutants.end()) {
      refuted.push_back(fmt::format(
          "{}:{}: `{}` in {} {}, against the reason: {}", witness->source.file,
          witness->source.line, witness->mutation, witness->entry,
          witness->fate == Fate::killed ? "was killed" : "gave other bits", reason.text));
      continue;
    }
    for (MutantRecord& mutant : mutants) {
      if (mutant.fate != Fate::survived || !reason.covers(mutant)) continue;
      mutant.fate = reason.fate;
      mutant.how = "labelled";
      mutant.detail = reason.text;
    }
  }
  return refuted;
}

}  // namespace adjudge::properties::mutation
