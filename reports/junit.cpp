// junit.xml: a suite for the gate as a whole, then one for each op.
#include <fmt/format.h>

#include <map>

#include "reports/formats.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

std::string attribute(std::string_view name, std::string_view value) {
  return fmt::format(" {}=\"{}\"", name, replace_all(markup_text(value), "\n", "&#10;"));
}

/// Why a test did not pass.
struct Remark {
  std::string_view element;  ///< "failure", "error" or "skipped"; empty for a pass.
  std::string_view type;
  std::string message;
  std::string body;
};

struct Suite {
  std::string content;
  int64_t tests = 0;
  std::map<std::string_view, int64_t> remarks;

  void add(std::string_view classname, std::string_view name, const Remark& remark) {
    ++tests;
    ++remarks[remark.element];
    content += "    <testcase" + attribute("classname", classname) + attribute("name", name);
    if (remark.element.empty()) {
      content += "/>\n";
      return;
    }
    content += fmt::format(">\n      <{0}{1}{2}>{3}</{0}>\n    </testcase>\n", remark.element,
                           remark.element == "skipped" ? "" : attribute("type", remark.type),
                           attribute("message", remark.message), markup_text(remark.body));
  }

  std::string counts() {
    return fmt::format(R"( tests="{}" failures="{}" errors="{}")", tests, remarks["failure"],
                       remarks["error"]);
  }
};

Remark remark_on(const Record& record, const Report& report) {
  if (record.verdict == Verdict::pass) return {};
  const std::string_view verdict = name_of(record.verdict);
  if (is_excused(record))
    return {"skipped", verdict, "excused: " + record.excuse, diagnostic_of(record, report)};
  const Diagnostic& diagnostic = record.diagnostic;
  std::string message(diagnostic.where.empty() ? verdict : diagnostic.where);
  if (!diagnostic.lines.empty()) message += ": " + diagnostic.lines.front();
  if (!record.fails_gate()) return {"skipped", verdict, message};
  return {record.verdict == Verdict::crash ? "error" : "failure", verdict, message,
          diagnostic_of(record, report)};
}

std::string properties_of(const Report& report) {
  const Run& run = report.run;
  const Description& implementation = run.implementation;
  std::string text = "    <properties>\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    text +=
        fmt::format("      <property{}{}/>\n", attribute("name", name), attribute("value", value));
  };
  add("outcome", report.outcome);
  add("implementation", implementation.name);
  add("device", implementation.device);
  add("device_detail", implementation.device_detail);
  add("architecture", implementation.architecture);
  add("compiler", implementation.compiler);
  add("seed", std::to_string(run.seed));
  add("tier", run.tier);
  add("shard", fmt::format("{}/{}", run.shard, run.shards));
  add("judged", report.account.judged_text);
  for (const auto& [state, entries] : report.account.entries) {
    for (const Account::Entry& entry : entries)
      add(name_of(state), entry.subject() + ": " + entry.reason());
  }
  for (const std::string& assumption : implementation.assumptions) add("assumption", assumption);
  return text + "    </properties>\n";
}

/// Viewers show little but test cases, so what is wrong with the run as a whole has to be one.
Suite gate_suite(const Report& report) {
  const Run& run = report.run;
  Suite suite{.content = properties_of(report)};
  Remark remark;
  if (run.is_cut_short()) {
    remark = {"error", "incomplete", report.caveat};
  } else if (run.outcome() == Run::Outcome::nothing_passed) {
    remark = {"error", "nothing-passed", "Nothing passed, so nothing is shown to be right."};
  } else if (run.shards > 1) {
    remark = {"skipped", "shard", report.caveat};
  }
  suite.add("adjudge.gate",
            fmt::format("the run of {} on {} is complete", run.implementation.name,
                        run.implementation.device),
            remark);
  for (const Account::Entry& entry : report.account.open())
    suite.add("adjudge.gate", "not judged: " + entry.subject(),
              {"error", "not-judged", entry.why, entry.why});
  for (const Objection& objection : run.objections) {
    suite.add("adjudge.gate", objection.kind + " " + objection.id,
              {"failure", objection.kind, objection.message, objection.message});
  }
  return suite;
}

}  // namespace

std::string to_junit(const Report& report) {
  const Run& run = report.run;
  std::map<std::string, Suite> ops;
  for (const Record& record : run.records) {
    ops[record.op].add(record.op, fmt::format("{} {}", record.id, name_of(record.direction)),
                       remark_on(record, report));
  }
  Suite all;
  const auto include = [&](const std::string& name, Suite suite) {
    // The schema of Jenkins' xUnit plugin has `skipped` for a suite, and not for the whole.
    const std::string counts = suite.counts();
    all.content +=
        fmt::format("  <testsuite{}{} skipped=\"{}\">\n{}  </testsuite>\n", attribute("name", name),
                    counts, suite.remarks["skipped"], suite.content);
    all.tests += suite.tests;
    for (const auto& [element, count] : suite.remarks) all.remarks[element] += count;
  };
  include("gate", gate_suite(report));
  for (auto& [op, suite] : ops) include(op, std::move(suite));
  const std::string name = fmt::format("adjudge {}: {} on {}", report.headline,
                                       run.implementation.name, run.implementation.device);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{}{}>\n{}</testsuites>\n",
      attribute("name", name), all.counts(), all.content);
}

}  // namespace adjudge::reports
