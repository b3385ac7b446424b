// Finished records on disk while a run goes on, so that they survive Ctrl-C, a kill or a full disk.
#pragma once

#include <filesystem>
#include <fstream>

#include "core/model/record.hpp"

namespace adjudge::reports {

inline constexpr const char* kJournalName = "unfinished.jsonl";

/// The run's header on the first line, then one record a line. Throws CannotRun if it cannot write.
class Journal {
 public:
  Journal(const std::filesystem::path& out, const Run& header);

  const std::filesystem::path& path() const { return path_; }
  void append(const Record& record);
  /// For when the reports have taken its place.
  void remove();

 private:
  void write_line(const std::string& line);

  std::filesystem::path path_;
  std::ofstream file_;
};

/// Reads a report.json, or a journal, whose run is then always incomplete. Throws InputError.
Run load_run(const std::filesystem::path& path);

}  // namespace adjudge::reports
