#include "reports/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

/// "k.cu:7-9, 15, util.cuh:3". A range passes over lines that have no code.
std::string lines_not_reached(const std::vector<CoveredLine>& lines) {
  std::string text;
  const std::string* named = nullptr;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end = std::find_if(first, lines.end(), [&](const CoveredLine& each) {
      return each.reached != first->reached || each.file != first->file;
    });
    if (!first->reached) {
      if (named != nullptr) text += ", ";
      if (named == nullptr || *named != first->file)
        text += std::filesystem::path(first->file).filename().string() + ":";
      named = &first->file;
      text += std::to_string(first->line);
      if (end - first > 1) text += fmt::format("-{}", end[-1].line);
    }
    first = end;
  }
  return text;
}

}  // namespace

Table kernel_table(const Run& run) {
  Table table{"nffn", {"Kernel", "Launches", "Lines reached", "Not reached"}};
  for (const KernelUse& kernel : run.kernels) {
    const auto reached = std::ranges::count(kernel.lines, true, &CoveredLine::reached);
    table.rows.push_back(
        {kernel.name, std::to_string(kernel.launches),
         kernel.lines.empty() ? "-" : fmt::format("{} of {}", reached, kernel.lines.size()),
         lines_not_reached(kernel.lines)});
  }
  std::ranges::stable_partition(table.rows, [](const Table::Row& row) { return row[1] != "0"; });
  return table;
}

std::string to_lcov(const Run& run) {
  std::map<std::string, std::map<int64_t, int>> counts;
  for (const KernelUse& kernel : run.kernels) {
    for (const auto& [file, line, reached] : kernel.lines) counts[file][line] += reached ? 1 : 0;
  }
  std::string text = "TN:adjudge\n";
  for (const auto& [file, lines] : counts) {
    text += "SF:" + one_line(file) + "\n";
    int reached = 0;
    for (const auto& [line, count] : lines) {
      text += fmt::format("DA:{},{}\n", line, count);
      reached += count > 0 ? 1 : 0;
    }
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", lines.size(), reached);
  }
  return text;
}

}  // namespace adjudge::reports
