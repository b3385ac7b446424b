// report.html: the page of page/, with the report and the failing cases packed into it.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <new>
#include <optional>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "reports/account.hpp"
#include "reports/formats.hpp"
#include "reports/json.hpp"
#include "reports/summary.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPage =
#include "reports/page.inc"
    ;

// One fault can fail thousands of results. The page holds the inputs of the most telling.
constexpr size_t kCaseBytes = size_t{32} << 10;
constexpr size_t kAllCasesBytes = size_t{8} << 20;

std::string deflated(const std::string& text) {
  uLongf size = ::compressBound(text.size());
  std::string packed(size, '\0');
  if (::compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                  reinterpret_cast<const Bytef*>(text.data()), text.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view three = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < three.size(); ++i)
      bits |= uint32_t{static_cast<unsigned char>(three[i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= three.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// A merged report's paths come from a file, and the page gets published: it takes in nothing from
/// outside its folder.
std::optional<std::string> read_case(const fs::path& out, const fs::path& counterexample) {
  std::error_code error;
  const fs::path inside = fs::relative(out / counterexample, out, error);
  if (inside.empty() || *inside.begin() == ".." || !fs::is_regular_file(out / inside, error))
    return std::nullopt;
  try {
    return read_file(out / inside, kAllCasesBytes);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// The report, and its failures in the order to show them, with their commands and inputs.
std::string data_of(const Run& run, const fs::path& out) {
  std::vector<const Record*> ordered = telling_failures(run.records, run.records.size());
  for (const auto& group : excused_failures(run.records))
    ordered.insert(ordered.end(), group.second.begin(), group.second.end());
  Json failures = Json::list();
  Json cases = Json::list();
  for (const Record* record : ordered) {
    const auto index = record - run.records.data();
    failures.push(Json::object({{"index", index}, {"command", replay_command(*record, run, out)}}));
    if (cases.text().size() >= kAllCasesBytes) continue;
    const auto text = read_case(out, record->counterexample);
    if (!text) continue;
    const bool whole = text->size() <= kCaseBytes && text->find("\"file\":") == std::string::npos;
    cases.push(
        Json::object({{"index", index}, {"text", shortened(*text, kCaseBytes)}, {"whole", whole}}));
  }
  return Json::object({{"failures", failures}, {"cases", cases}}).add("report", run).text();
}

std::string facts_of(const Run& run) {
  const Description& implementation = run.implementation;
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty())
      text += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, markup_text(value));
  };
  add("Implementation", implementation.name);
  add("Device", implementation.device);
  add("Device in detail", implementation.device_detail);
  add("Compiler", implementation.compiler);
  add("Seed", std::to_string(run.seed));
  add("Tier", run.tier);
  add("Only", fmt::to_string(fmt::join(run.patterns, " ")));
  add("Flags", fmt::to_string(fmt::join(run.replay_flags, " ")));
  return text;
}

/// Only what keeps the run from passing starts unfolded.
std::string account_html(const Run& run) {
  const Account account(run);
  std::string text = fmt::format("<p>Judged {}.</p>", account.judged_text());
  for (const Account::State state : kAccountStates) {
    std::string items;
    for (const Account::Entry* entry : account.in(state)) {
      items += fmt::format("<li><code>{}</code><pre>{}</pre></li>", markup_text(entry->subject()),
                           markup_text(entry->reason()));
    }
    if (items.empty()) continue;
    text += fmt::format("<details{}><summary>{} {}</summary><ul>{}</ul></details>",
                        state == Account::State::not_judged ? " open" : "",
                        account.in(state).size(), name_of(state), items);
  }
  return text;
}

/// In one pass, so that a value may hold {{braces}} itself.
std::string filled(std::string_view page, const std::map<std::string_view, std::string>& values) {
  std::string text;
  for (size_t open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
    const size_t close = page.find("}}", open);
    text.append(page.substr(0, open)).append(values.at(page.substr(open + 2, close - open - 2)));
    page.remove_prefix(close + 2);
  }
  return text.append(page);
}

}  // namespace

std::string to_html(const Run& run, const fs::path& out) {
  const std::string title = fmt::format("{}: {} on {} (adjudge)", headline_of(run),
                                        run.implementation.name, run.implementation.device);
  return filled(kPage, {{"title", markup_text(title)},
                        {"outcome", outcome_of(run)},
                        {"headline", headline_of(run)},
                        {"tally", tally_of(run)},
                        {"caveat", caveat_of(run)},
                        {"facts", facts_of(run)},
                        {"account", account_html(run)},
                        {"data", base64(deflated(data_of(run, out)))}});
}

}  // namespace adjudge::reports
