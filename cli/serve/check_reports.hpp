// The reports of an output folder that several checks share.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/record.hpp"

namespace adjudge::cli {

struct Sharing {
  std::string name;  ///< The check's, with which each of its variants starts.
  /// If an earlier check had that name, it is dropped. Otherwise this one gets a number.
  bool replaces = false;
  double since = 0;  ///< In Unix time. A report from before then is of another session.
};

/// Writes the reports of this run and the earlier ones of the session. It waits for any other check
/// that is doing so. Throws InputError or CannotRun.
void add_to_reports(Run run, const std::filesystem::path& out, const Sharing& sharing);

}  // namespace adjudge::cli
