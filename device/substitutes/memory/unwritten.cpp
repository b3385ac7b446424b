// Unwritten bytes that a copy brings to the host.
//
// What the host does with them cannot be seen. So they are a finding, unless they lie as right
// programs leave them.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <numeric>
#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/ranges.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Interval;

/// Of a member of a struct.
constexpr uint64_t kMostAligned = 16;
constexpr uint64_t kMostAlignedRow = 512;
/// Of a list's element, and of a copy that may bring a list's length.
constexpr uint64_t kSmallBytes = 64;
constexpr uint64_t kMostBytesOfCounts = uint64_t{256} << 10;

uint64_t length_of(Interval bytes) { return bytes.end - bytes.begin; }
uint64_t alignment_of(uint64_t offset) { return offset & -offset; }

/// Whether it is shorter than the alignment at which it ends, as what only fills up is.
bool fills_up(Interval hole, uint64_t most_aligned) {
  return length_of(hole) < std::min(alignment_of(hole.end), most_aligned);
}

/// The runs of unwritten bytes in a copy's source, as offsets into its buffer.
class Holes {
 public:
  using Test = std::function<bool(Interval)>;

  Holes(const Rows& from, const Shape& shape)
      : buffer(*machine().find(from.address)),
        copied{from.address - buffer.address,
               from.address - buffer.address + first_piece(from.address, from.span(shape))},
        from_(from),
        shape_(shape) {
    if (!buffer.has_marks) return;
    scan([&](Interval hole) {
      if (earliest.size() < 64) earliest.push_back(hole);
      if (!first_long && !fills_up(hole, kMostAligned)) first_long = hole;
      ++count;
      bytes += length_of(hole);
      return true;
    });
  }

  bool all(const Test& test) const { return std::ranges::all_of(earliest, test) && scan(test); }
  /// The bytes of one number, as far as the stores tell.
  uint64_t element() const { return std::clamp<uint64_t>(alignment_of(buffer.store_sizes), 1, 8); }

  const emulator::BufferFacts buffer;
  const Interval copied;
  std::vector<Interval> earliest;
  std::optional<Interval> first_long;  ///< Too long for a struct's padding.
  uint64_t count = 0;
  uint64_t bytes = 0;

 private:
  bool scan(const Test& test) const {
    for (uint64_t z = 0; z < shape_.depth; ++z) {
      for (uint64_t y = 0; y < shape_.height; ++y) {
        const uint64_t begin = from_.row(y, z) - buffer.address;
        if (begin >= copied.end) return true;
        if (!scan_without_gaps({begin, std::min(begin + shape_.width, copied.end)}, test))
          return false;
      }
    }
    return true;
  }

  /// Leaves out the gaps of a pitched allocation.
  bool scan_without_gaps(Interval part, const Test& test) const {
    const Allocation* const own = allocation_at(buffer.address);
    if (!own || own->pitch == own->row_bytes) return scan_part(part, test);
    for (uint64_t row = part.begin / own->pitch * own->pitch; row < part.end; row += own->pitch) {
      const Interval data{std::max(row, part.begin), std::min(row + own->row_bytes, part.end)};
      if (data.begin < data.end && !scan_part(data, test)) return false;
    }
    return true;
  }

  /// A byte with any written bit is a bit field's, and counts as written.
  bool scan_part(Interval part, const Test& test) const {
    std::vector<uint8_t> marks(std::min<uint64_t>(length_of(part), 1 << 16));
    std::optional<uint64_t> open;
    for (uint64_t at = part.begin; at < part.end; at += marks.size()) {
      marks.resize(std::min<uint64_t>(marks.size(), part.end - at));
      machine().read_unwritten(buffer.address + at, marks);
      const uint8_t* const end = marks.data() + marks.size();
      for (const uint8_t* next = marks.data(); next != end;) {
        if (!open) {
          next = static_cast<const uint8_t*>(std::memchr(next, 0xFF, end - next));
          if (next == nullptr) break;
          open = at + (next - marks.data());
        }
        while (next != end && *next == 0xFF) ++next;
        if (next != end && !test({*std::exchange(open, {}), at + (next - marks.data())}))
          return false;
      }
    }
    return !open || test({*open, part.end});
  }

  const Rows from_;
  const Shape shape_;
};

/// An array of numbers is written in stores of one size, so a short hole in it is a missed element.
bool has_structs(const Holes& holes) { return std::popcount(holes.buffer.store_sizes) > 1; }

bool are_padding(const Holes& holes) {
  if (holes.first_long) return false;
  const uint64_t copied = length_of(holes.copied);
  const auto is_fourth_of_float4 = [](Interval hole) {
    return length_of(hole) == 4 && hole.end % 16 == 0;
  };
  if (holes.count * 16 == copied && holes.all(is_fourth_of_float4)) return true;
  // Vectors, and then a loop for the rest that stops short.
  const bool lacks_tail = holes.earliest[0].end == holes.copied.end && copied > 256 &&
                          (holes.buffer.store_sizes & 16) != 0;
  return has_structs(holes) && !lacks_tail;
}

/// Rows that the program has itself made longer. One element is more likely a bound that is off.
bool are_ends_of_rows(const Holes& holes) {
  const Interval first = holes.earliest[0];
  const uint64_t pitch = first.end - holes.copied.begin;
  return holes.count > 1 && holes.count * pitch == length_of(holes.copied) &&
         length_of(first) > holes.element() && 2 * length_of(first) < pitch &&
         fills_up({pitch - length_of(first), pitch}, kMostAlignedRow) &&
         holes.all([&](Interval hole) {
           return length_of(hole) == length_of(first) && (hole.end - first.end) % pitch == 0;
         });
}

/// The order of square matrices in which much of one side of the diagonal, and nothing else, is
/// unwritten. So it is after a causal mask, or for a symmetric result.
std::optional<uint64_t> order_of_triangles(const Holes& holes) {
  const uint64_t copied = length_of(holes.copied);
  if (holes.count < 4 || holes.bytes < copied / 8) return std::nullopt;
  for (const uint64_t element : {4, 2, 8, 16, 1}) {
    for (uint64_t order = 8; order * order * element <= copied; ++order) {
      const uint64_t pitch = order * element;
      if (copied % (order * pitch) != 0) continue;
      for (const bool upper : {true, false}) {
        const auto is_on_that_side = [&](Interval hole) {
          const uint64_t begin = (hole.begin - holes.copied.begin) % pitch;
          const uint64_t end = begin + length_of(hole);
          const uint64_t diagonal = (hole.begin - holes.copied.begin) / pitch % order * element;
          return upper ? begin >= diagonal + element && end <= pitch : end <= diagonal;
        };
        if (holes.all(is_on_that_side)) return order;
      }
    }
  }
  return std::nullopt;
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

/// The numbers that the program has just fetched, or has in small buffers beside this one.
std::vector<uint32_t> numbers_at_hand(uint64_t buffer) {
  std::vector<uint32_t> numbers;
  const auto add = [&](const std::vector<uint32_t>& words) {
    numbers.insert(numbers.end(), words.begin(), words.end());
  };
  std::ranges::for_each(the<SmallCopies>().words, add);
  const auto consider = [&](const Allocation& other) {
    if (other.bytes > kMostBytesOfCounts || other.base == buffer || !other.freed_by.empty() ||
        other.is_on_host()) {
      return;
    }
    const std::vector<uint32_t> words = words_at(other.base, other.bytes);
    if (other.bytes <= kMostAligned) add(words);
    // Each thread may count its own results.
    const uint64_t sum = std::accumulate(words.begin(), words.end(), uint64_t{0});
    if (sum <= UINT32_MAX) numbers.push_back(uint32_t(sum));
  };
  auto before = allocations().lower_bound(buffer);
  auto after = before;
  for (int i = 0; i < 32; ++i) {
    if (before != allocations().begin()) consider(*(--before)->second);
    if (after != allocations().end()) consider(*(after++)->second);
  }
  return numbers;
}

/// A number at hand that counts the elements before `hole`, which runs to the end of the copy.
std::optional<uint32_t> length_of_list(const Holes& holes, Interval hole) {
  if (hole.end != holes.copied.end) return std::nullopt;
  for (const uint32_t number : numbers_at_hand(holes.buffer.address)) {
    if (number == 0 || hole.begin < number) continue;
    // The last element's padding is part of the hole.
    const uint64_t element = (hole.begin + (has_structs(holes) ? number - 1 : 0)) / number;
    if (element <= kSmallBytes && element % holes.element() == 0 &&
        holes.buffer.bytes % element == 0 &&
        element * number - hole.begin < (has_structs(holes) ? kMostAligned : 1)) {
      return number;
    }
  }
  return std::nullopt;
}

/// What the holes are taken for, or nothing.
std::string excuse_for(const Holes& holes, Interval first) {
  if (const auto length = length_of_list(holes, first))
    return fmt::format("the spare end of a list, because the program has a count of {}", *length);
  if (const auto order = order_of_triangles(holes))
    return fmt::format("the unused triangles of {0} x {0} matrices", *order);
  return are_ends_of_rows(holes) ? "the padding at the ends of rows" : "";
}

}  // namespace

void check_written(const Caller& caller, const Rows& from, const Shape& shape) {
  const Holes holes(from, shape);
  if (holes.count == 0 && length_of(holes.copied) <= kSmallBytes) {
    auto& latest = the<SmallCopies>().words;
    latest.push_back(words_at(from.address, length_of(holes.copied)));
    if (latest.size() > 4) latest.pop_front();
  }
  if (holes.count == 0 || are_padding(holes)) return;
  const Interval first =
      holes.first_long && has_structs(holes) ? *holes.first_long : holes.earliest[0];
  const std::string what = fmt::format(
      "brings {} unwritten byte{} to the host, the first at offset {} of '{}' ({} bytes)",
      holes.bytes, holes.bytes == 1 ? "" : "s", first.begin, holes.buffer.label,
      holes.buffer.bytes);
  const std::string excuse = excuse_for(holes, first);
  (excuse.empty() ? report : note)(
      caller.finding("uninitialised", "uninitialised",
                     what + (excuse.empty() ? "; write them first, or copy only what was written"
                                            : "; they are taken for " + excuse)));
}

}  // namespace adjudge::substitutes
