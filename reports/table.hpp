// A table, for a terminal or in Markdown.
#pragma once

#include <string>
#include <vector>

namespace adjudge::reports {

struct Table {
  using Row = std::vector<std::string>;
  std::string kinds;  ///< A letter for each column: 'n' for a name, 'f' for a figure.
  Row head;
  std::vector<Row> rows;
};

std::string aligned(Table table);
/// The head with its rule, and then each row. Names are in code spans.
std::vector<std::string> markdown_lines(const Table& table);

}  // namespace adjudge::reports
