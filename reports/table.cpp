#include "reports/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/text.hpp"

namespace adjudge::reports {

std::string aligned(Table table) {
  table.rows.insert(table.rows.begin(), table.head);
  for (size_t i = 0; i < table.head.size(); ++i) {
    size_t width = 0;
    for (Table::Row& row : table.rows) width = std::max(width, (row[i] = one_line(row[i])).size());
    for (Table::Row& row : table.rows)
      row[i].insert(table.kinds[i] == 'n' ? row[i].size() : 0, width - row[i].size(), ' ');
  }
  std::string text;
  for (const Table::Row& row : table.rows) {
    const std::string line = fmt::to_string(fmt::join(row, "  "));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::vector<std::string> markdown_lines(const Table& table) {
  std::vector<std::string> lines{fmt::format("| {} |\n|", fmt::join(table.head, " | "))};
  for (size_t i = 0; i < table.head.size(); ++i)
    lines[0] += table.kinds[i] == 'n' ? "---|" : "--:|";
  lines[0] += "\n";
  for (Table::Row row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (table.kinds[i] == 'n') row[i] = markdown_code(row[i], true);
    }
    lines.push_back(fmt::format("| {} |\n", fmt::join(row, " | ")));
  }
  return lines;
}

}  // namespace adjudge::reports
