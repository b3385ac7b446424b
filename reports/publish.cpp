#include "reports/publish.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/files.hpp"
#include "reports/formats.hpp"
#include "reports/json.hpp"

namespace adjudge::reports {

void write_reports(const Run& run, const std::filesystem::path& out) {
  remove_reports(out);
  try {
    write_file_atomically(out / "report.html", to_html(run, out));
    write_file_atomically(out / "results.csv", to_csv(run));
    write_file_atomically(out / "summary.md", to_markdown(run, out));
    write_file_atomically(out / "junit.xml", to_junit(run, out));
    write_file_atomically(out / "report.json", to_json(run));
  } catch (const CannotRun&) {
    remove_reports(out);
    throw;
  }
}

void remove_reports(const std::filesystem::path& out) {
  for (const char* name :
       {"report.json", "junit.xml", "summary.md", "results.csv", "report.html"}) {
    std::error_code error;
    std::filesystem::remove(out / name, error);
    if (error)
      throw CannotRun(fmt::format("cannot remove {}: {}", (out / name).string(), error.message()));
  }
}

}  // namespace adjudge::reports
