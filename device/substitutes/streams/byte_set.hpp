// Sets of addresses, as intervals that are sorted and apart.
#pragma once

#include <optional>
#include <span>

#include "device/emulator/emulator.hpp"

namespace adjudge::substitutes {

using emulator::Interval;
using ByteSet = std::vector<Interval>;

/// Makes a set of any intervals.
void normalise(ByteSet& intervals);
/// Takes time for `more`, and for what lies above its start.
void unite(ByteSet& set, const ByteSet& more);
/// The lowest run of bytes that is in both.
std::optional<Interval> first_common(std::span<const Interval> one,
                                     std::span<const Interval> other);
inline std::optional<Interval> first_common(std::span<const Interval> set, const Interval& bytes) {
  return first_common(set, std::span(&bytes, 1));
}

}  // namespace adjudge::substitutes
