// Unwritten bytes that a copy brings to the host.
//
// What the host does with them cannot be seen, so they are a finding, but for three harmless kinds:
// a pitch's gaps, a struct's padding, and the spare end of a list whose length the program has.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/ranges.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Interval;

constexpr uint64_t kMostAligned = 16;
/// Of a list's element, and of a copy or a buffer that may hold a list's length.
constexpr uint64_t kSmallBytes = 64;

/// Runs of unwritten bytes, as offsets into their buffer.
struct Holes {
  void add(Interval hole) {
    const uint64_t length = hole.end - hole.begin;
    const bool fits = length < std::min(hole.end & -hole.end, kMostAligned);
    Kind& kind = fits ? short_ones : long_ones;
    if (kind.count++ == 0) kind.first = hole;
    bytes += length;
    fourth_words += length == 4 && hole.end % kMostAligned == 0;
  }

  struct Kind {
    uint64_t count = 0;
    Interval first;
  };
  Kind short_ones;  ///< Shorter than the alignment at which they end, as padding is.
  Kind long_ones;
  uint64_t bytes = 0;
  uint64_t fourth_words = 0;
};

void find_holes(uint64_t base, Interval part, Holes& holes) {
  std::vector<uint8_t> marks(std::min<uint64_t>(part.end - part.begin, 1 << 16));
  std::optional<uint64_t> open;
  for (uint64_t at = part.begin; at < part.end; at += marks.size()) {
    marks.resize(std::min<uint64_t>(marks.size(), part.end - at));
    machine().read_unwritten(base + at, marks);
    // A byte with any written bit is a bit field's.
    const uint8_t* const end = marks.data() + marks.size();
    for (const uint8_t* next = marks.data(); next != end;) {
      if (!open) {
        next = static_cast<const uint8_t*>(std::memchr(next, 0xFF, end - next));
        if (next == nullptr) break;
        open = at + (next - marks.data());
      }
      while (next != end && *next == 0xFF) ++next;
      if (next != end) holes.add({*std::exchange(open, {}), at + (next - marks.data())});
    }
  }
  if (open) holes.add({*open, part.end});
}

/// Leaves out the gaps of a pitched allocation.
void find_holes_in_rows(uint64_t base, Interval part, Holes& holes) {
  const Allocation* const own = allocation_at(base);
  if (!own || own->pitch == own->row_bytes) return find_holes(base, part, holes);
  for (uint64_t row = part.begin / own->pitch * own->pitch; row < part.end; row += own->pitch) {
    const Interval data{std::max(row, part.begin), std::min(row + own->row_bytes, part.end)};
    if (data.begin < data.end) find_holes(base, data, holes);
  }
}

/// An array of numbers is written in stores of one size, so a short hole in it is a missed element.
bool are_padding(const Holes& holes, uint32_t store_sizes, Interval copied) {
  const uint64_t bytes = copied.end - copied.begin;
  const auto& [count, first] = holes.short_ones;
  if (count == 0) return true;
  // Three of a float4's four.
  if (holes.fourth_words == count && count * kMostAligned == bytes) return true;
  if (std::popcount(store_sizes) < 2) return false;
  // Vectors, and then a loop for the rest that stops short.
  return count > 1 || first.end != copied.end || bytes <= 256 || (store_sizes & 16) == 0;
}

/// The latest small copies to the host.
struct SmallCopies {
  std::deque<std::vector<uint32_t>> words;
};

std::vector<uint32_t> words_at(uint64_t address, uint64_t bytes) {
  std::vector<uint32_t> words(bytes / 4);
  machine().read(address, std::as_writable_bytes(std::span(words)));
  return words;
}

/// A number that the program has fetched, or has in a small buffer, and that counts the elements of
/// the `written` bytes.
std::optional<uint32_t> length_of_list(const emulator::BufferFacts& list, uint64_t written) {
  std::vector<uint32_t> numbers;
  const auto add = [&](const std::vector<uint32_t>& words) {
    numbers.insert(numbers.end(), words.begin(), words.end());
  };
  std::ranges::for_each(the<SmallCopies>().words, add);
  const auto consider = [&](const std::pair<const uint64_t, Allocation*>& entry) {
    const Allocation& other = *entry.second;
    if (other.bytes <= kMostAligned && other.base != list.address && other.freed_by.empty() &&
        !other.is_on_host()) {
      add(words_at(other.base, other.bytes));
    }
  };
  // Only those that were made at about the same time, since there may be millions.
  auto before = allocations().lower_bound(list.address);
  auto after = before;
  for (int i = 0; i < 32; ++i) {
    if (before != allocations().begin()) consider(*--before);
    if (after != allocations().end()) consider(*after++);
  }
  const uint64_t least = std::max<uint32_t>(list.store_sizes & -list.store_sizes, 1);
  for (const uint32_t number : numbers) {
    if (number == 0 || written % number != 0) continue;
    const uint64_t element = written / number;
    if (element != 0 && element <= kSmallBytes && element % least == 0 && list.bytes % element == 0)
      return number;
  }
  return std::nullopt;
}

}  // namespace

void check_written(const Caller& caller, const Rows& from, const Shape& shape) {
  const emulator::BufferFacts facts = *machine().find(from.address);
  const uint64_t span = first_piece(from.address, from.span(shape));
  const Interval copied{from.address - facts.address, from.address - facts.address + span};
  if (span <= kSmallBytes) {
    auto& latest = the<SmallCopies>().words;
    latest.push_back(words_at(from.address, span));
    if (latest.size() > 4) latest.pop_front();
  }
  if (!facts.has_marks) return;
  Holes holes;
  for (uint64_t z = 0; z < shape.depth; ++z) {
    for (uint64_t y = 0; y < shape.height; ++y) {
      const uint64_t begin = from.row(y, z) - facts.address;
      if (begin >= copied.end) break;
      find_holes_in_rows(facts.address, {begin, std::min(begin + shape.width, copied.end)}, holes);
    }
  }
  const bool padded = are_padding(holes, facts.store_sizes, copied);
  if (padded && holes.long_ones.count == 0) return;

  const bool starts_short = !padded && (holes.long_ones.count == 0 ||
                                        holes.short_ones.first.begin < holes.long_ones.first.begin);
  const Interval first = (starts_short ? holes.short_ones : holes.long_ones).first;
  const std::string what = fmt::format(
      "brings {} unwritten byte{} to the host, the first at offset {} of '{}' ({} bytes)",
      holes.bytes, holes.bytes == 1 ? "" : "s", first.begin, facts.label, facts.bytes);
  const auto length = first.end == copied.end ? length_of_list(facts, first.begin) : std::nullopt;
  if (length) {
    return note(caller.finding(
        "uninitialised", "uninitialised",
        fmt::format("{}; taken for the spare end of a list, because the program has a count of {}",
                    what, *length)));
  }
  report(caller.finding("uninitialised", "uninitialised",
                        what + "; write them first, or copy only what was written"));
}

}  // namespace adjudge::substitutes
