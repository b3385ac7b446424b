#include "reports/publish.hpp"

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "reports/formats.hpp"
#include "reports/json.hpp"

namespace adjudge::reports {

void write_reports(const Run& run, const OutputFolder& out) {
  std::vector<std::filesystem::path> written;
  const auto write = [&](std::string_view name, const std::string& text) {
    write_file_atomically(out / name, text);
    written.push_back(out / name);
  };
  try {
    write("report.html", to_html(run, out.path()));
    write("results.csv", to_csv(run));
    write("summary.md", to_markdown(run, out.path()));
    write("junit.xml", to_junit(run, out.path()));
    write("report.json", to_json(run));
  } catch (const CannotRun&) {
    std::error_code ignored;
    for (const std::filesystem::path& file : written) std::filesystem::remove(file, ignored);
    throw;
  }
}

}  // namespace adjudge::reports
