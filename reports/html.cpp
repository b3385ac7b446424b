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
#include "reports/formats.hpp"
#include "reports/kernels.hpp"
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
std::string data_of(const Report& report, const Json& json) {
  const Run& run = report.run;
  std::vector<const Record*> ordered;
  for (const Record& record : run.records) {
    if (is_excused(record)) ordered.push_back(&record);
  }
  std::ranges::stable_sort(ordered, {}, &Record::excuse);
  ordered.insert(ordered.begin(), report.failures.begin(), report.failures.end());
  Json failures = Json::list();
  Json cases = Json::list();
  for (const Record* record : ordered) {
    const auto index = record - run.records.data();
    failures.push(Json::object({{"index", index}, {"command", report.replay_of(*record)}}));
    if (cases.text().size() >= kAllCasesBytes) continue;
    const auto text = read_case(report.out, record->counterexample);
    if (!text) continue;
    const bool whole = text->size() <= kCaseBytes && text->find("\"file\":") == std::string::npos;
    cases.push(
        Json::object({{"index", index}, {"text", shortened(*text, kCaseBytes)}, {"whole", whole}}));
  }
  return Json::object({{"failures", failures}, {"cases", cases}}).add("report", json).text();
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
  add("Architecture", implementation.architecture);
  add("Compiler", implementation.compiler);
  add("Seed", std::to_string(run.seed));
  add("Tier", run.tier);
  add("Only", fmt::to_string(fmt::join(run.patterns, " ")));
  add("Flags", fmt::to_string(fmt::join(run.replay_flags, " ")));
  return text;
}

/// Only what keeps the run from passing starts unfolded.
std::string account_html(const Account& account) {
  std::string text = fmt::format("<p>Judged {}.</p>", account.judged_text);
  for (const auto& [state, entries] : account.entries) {
    if (entries.empty()) continue;
    text += fmt::format("<details{}><summary>{} {}</summary><ul>",
                        state == Account::State::not_judged ? " open" : "", entries.size(),
                        name_of(state));
    for (const Account::Entry& entry : entries) {
      text += fmt::format("<li><code>{}</code><pre>{}</pre></li>", markup_text(entry.subject()),
                          markup_text(entry.reason()));
    }
    text += "</ul></details>";
  }
  return text;
}

std::string kernels_html(const Run& run) {
  if (run.kernels.empty()) return "";
  const auto row_html = [](const Table::Row& row, std::string_view tag) {
    std::string cells;
    for (const std::string& cell : row)
      cells += fmt::format("<{0}>{1}</{0}>", tag, markup_text(cell));
    return "<tr>" + cells + "</tr>";
  };
  const Table table = kernel_table(run);
  std::string rows = row_html(table.head, "th");
  for (const Table::Row& row : table.rows) rows += row_html(row, "td");
  return R"(<section id="kernels" class="card"><h2>Kernels</h2><table>)" + rows +
         "</table></section>";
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

std::string to_html(const Report& report, const Json& json) {
  const Run& run = report.run;
  const std::string title = fmt::format("{}: {} on {} (adjudge)", report.headline,
                                        run.implementation.name, run.implementation.device);
  return filled(kPage, {{"title", markup_text(title)},
                        {"outcome", report.outcome},
                        {"headline", report.headline},
                        {"tally", report.tally},
                        {"caveat", report.caveat},
                        {"facts", facts_of(run)},
                        {"account", account_html(report.account)},
                        {"kernels", kernels_html(run)},
                        {"data", base64(deflated(data_of(report, json)))}});
}

}  // namespace adjudge::reports
