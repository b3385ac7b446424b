#include "device/substitutes/streams/byte_set.hpp"

#include <algorithm>

namespace adjudge::substitutes {
namespace {

void join_neighbours(ByteSet& sorted, size_t from) {
  if (sorted.empty()) return;
  size_t last = from;
  for (size_t next = from + 1; next < sorted.size(); ++next) {
    if (sorted[next].begin > sorted[last].end) sorted[++last] = sorted[next];
    sorted[last].end = std::max(sorted[last].end, sorted[next].end);
  }
  sorted.resize(last + 1);
}

}  // namespace

void normalise(ByteSet& intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::begin))
    std::ranges::sort(intervals, {}, &Interval::begin);
  join_neighbours(intervals, 0);
}

void unite(ByteSet& set, const ByteSet& more) {
  if (more.empty()) return;
  const auto untouched =
      std::ranges::lower_bound(set, more[0].begin, {}, &Interval::end) - set.begin();
  const auto old = std::ssize(set);
  set.insert(set.end(), more.begin(), more.end());
  std::ranges::inplace_merge(set.begin() + untouched, set.begin() + old, set.end(), {},
                             &Interval::begin);
  join_neighbours(set, untouched);
}

std::optional<Interval> first_common(std::span<const Interval> one,
                                     std::span<const Interval> other) {
  // Each side skips, by a search, all that ends before the other's next interval.
  for (auto a = one.begin(), b = other.begin(); a != one.end() && b != other.end();) {
    if (a->end <= b->begin) {
      a = std::ranges::upper_bound(a + 1, one.end(), b->begin, {}, &Interval::end);
    } else if (b->end <= a->begin) {
      b = std::ranges::upper_bound(b + 1, other.end(), a->begin, {}, &Interval::end);
    } else {
      return Interval{std::max(a->begin, b->begin), std::min(a->end, b->end)};
    }
  }
  return std::nullopt;
}

}  // namespace adjudge::substitutes
