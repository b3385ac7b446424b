#include "properties/suites/pairwise.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "properties/suites/draw.hpp"

namespace adjudge::properties {

std::vector<size_t> cover_pairs(const std::vector<std::vector<int>>& rows) {
  if (rows.empty()) return {};
  const size_t factors = rows.front().size();
  size_t levels = 0;
  for (const auto& row : rows) levels = std::max<size_t>(levels, std::ranges::max(row) + 1);
  std::vector<char> covered(factors * factors * levels * levels);
  const auto new_pairs = [&](size_t index, bool cover) {
    int count = 0;
    for (size_t a = 0; a < factors; ++a) {
      for (size_t b = a; b < factors; ++b) {
        char& seen =
            covered[((a * factors + b) * levels + rows[index][a]) * levels + rows[index][b]];
        count += seen == 0 ? 1 : 0;
        if (cover) seen = 1;
      }
    }
    return count;
  };

  // Greedy. A row's gain only falls, so an old gain is an upper bound and most need no recount.
  // A fixed shuffle breaks ties, or the first levels would be chosen again and again.
  std::priority_queue<std::tuple<int, uint64_t, size_t>> queue;
  Random shuffle(1);
  for (size_t index = 0; index < rows.size(); ++index)
    queue.emplace(new_pairs(index, false), shuffle.bits(), index);
  std::vector<size_t> chosen;
  while (!queue.empty()) {
    const auto [old_gain, tie_break, index] = queue.top();
    queue.pop();
    const int gain = new_pairs(index, false);
    if (gain == old_gain) {
      new_pairs(index, true);
      chosen.push_back(index);
    } else if (gain > 0) {
      queue.emplace(gain, tie_break, index);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace adjudge::properties
