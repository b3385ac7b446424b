#include "reports/publish.hpp"

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "reports/formats.hpp"
#include "reports/json.hpp"
#include "reports/kernels.hpp"

namespace adjudge::reports {

Report write_reports(const Run& run, const OutputFolder& out) {
  Report report(run, out.path());
  const Json json = json_of(report);
  std::vector<std::filesystem::path> written;
  const auto write = [&](std::string_view name, const std::string& text) {
    write_file_atomically(out / name, text);
    written.push_back(out / name);
  };
  try {
    write("report.html", to_html(report, json));
    write("results.csv", to_csv(report));
    write("summary.md", to_markdown(report));
    write("junit.xml", to_junit(report));
    if (!run.kernels.empty()) write("kernels.lcov", to_lcov(run));
    write("report.json", json.document());
  } catch (const CannotRun&) {
    std::error_code ignored;
    for (const std::filesystem::path& file : written) std::filesystem::remove(file, ignored);
    throw;
  }
  return report;
}

}  // namespace adjudge::reports
