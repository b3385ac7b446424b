#include "cli/counterexamples.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/case_file.hpp"
#include "core/io/files.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "properties/judge/runner.hpp"
#include "properties/tape/recording.hpp"
#include "reports/publish.hpp"

namespace adjudge::cli {

namespace fs = std::filesystem;

void gather_counterexamples(Run& run, const fs::path& folder, const fs::path& out) {
  if (is_same_file(folder, out)) return;
  properties::tape::register_op();
  for (Record& record : run.records) {
    if (record.counterexample.empty()) continue;
    const fs::path relative = fs::path(record.counterexample).lexically_normal();
    if (relative.is_absolute() || *relative.begin() == "..") {
      throw InputError(fmt::format("{}: the counterexample {} lies outside the report's folder",
                                   folder.string(), record.counterexample));
    }
    try {
      const Case c = load_case(folder / relative).value;
      if (fs::exists(out / relative) ||
          std::ranges::count(reports::kRunFiles, relative.native(), &OutputFile::name) > 0) {
        record.counterexample = properties::save_counterexample(c, record, out);
      } else {
        save_case(c, out / relative);
      }
    } catch (const InputError& error) {
      fmt::print(stderr, "adjudge: {}; keep each shard's cases/ folder with its report\n",
                 error.what());
      continue;
    }
    const fs::path script = fs::path(relative).replace_extension(".py");
    const fs::path moved = fs::path(record.counterexample).replace_extension(".py");
    if (!fs::exists(folder / script)) continue;
    fs::copy_file(folder / script, out / moved, fs::copy_options::skip_existing);
    for (std::string& line : record.diagnostic.lines)
      line = replace_all(line, script.native(), moved.native());
  }
}

}  // namespace adjudge::cli
