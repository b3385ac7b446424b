#include "reports/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/model/error.hpp"
#include "reports/json.hpp"

namespace adjudge::reports {

Journal::Journal(const std::filesystem::path& out, const Run& header)
    : path_(out / kJournalName), file_(path_) {
  std::string line = json_of(Report(header)).document();
  std::erase(line, '\n');
  write_line(line);
}

void Journal::append(const Record& record) { write_line(to_json(record)); }

void Journal::write_line(const std::string& line) {
  if (file_ << line << '\n' << std::flush) return;
  throw CannotRun(
      fmt::format("cannot write {}: {}", path_.string(), std::generic_category().message(errno)));
}

void Journal::remove() {
  file_.close();
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

Run load_run(const std::filesystem::path& path) {
  if (path.extension() != ".jsonl") return run_from_json(JsonNode::load(path));
  const std::string text = read_file(path);
  std::optional<Run> run;
  int line = 1;
  try {
    // A last line without its newline was cut short, and is left out.
    for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1, ++line) {
      const JsonNode node = JsonNode::parse(text.substr(start, end - start));
      if (run) {
        run->records.push_back(record_from_json(node));
      } else {
        run = run_from_json(node);
      }
    }
    if (!run) throw InputError("the run had not begun");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", path.string(), line, error.what()));
  }
  // Even with every record, the baseline has not had its say.
  run->planned = std::max(run->planned, run->records.size() + 1);
  return *run;
}

}  // namespace adjudge::reports
