#include "device/emulator/checks/touches.hpp"

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

/// The way of a touch is these bits of the instruction's mode, and one for a write.
constexpr uint32_t kWayBits = kStrong | kVolatile | kBlockScope | kSystemScope | kPoll;
constexpr uint32_t kWayWrites = 1;

uint64_t next_touches_serial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

struct Touches::Marks {
  static constexpr uint64_t kPageWords = 64;
  struct Page {
    std::array<std::atomic<uint64_t>, kPageWords> words{};
    std::atomic<bool> is_listed = false;
  };

  Marks(const Access& access, std::mutex& its_mutex)
      : instruction(access.instruction),
        pages(access.buffer->size / (64 * kPageWords) + 1),
        mutex(its_mutex) {}

  Page& page(uint64_t number) {
    Page& found = pages[number];
    if (!found.is_listed.load(std::memory_order_relaxed) && !found.is_listed.exchange(true)) {
      const std::lock_guard lock(mutex);
      listed.push_back(number);
    }
    return found;
  }

  /// Sets bits. Those that follow each other mostly share a page, and often a word.
  class Pen {
   public:
    Pen(Marks& marks, bool shared) : marks_(marks), shared_(shared) {}

    void mark(uint64_t begin, uint64_t bytes) {
      while (bytes != 0) {
        const uint64_t count = std::min(bytes, 64 - begin % 64);
        set(begin / 64, ~uint64_t{0} >> (64 - count) << begin % 64);
        begin += count;
        bytes -= count;
      }
    }

    void set(uint64_t index, uint64_t bits) {
      if (index / kPageWords != number_) page_ = &marks_.page(number_ = index / kPageWords);
      std::atomic<uint64_t>& word = page_->words[index % kPageWords];
      const uint64_t before = word.load(std::memory_order_relaxed);
      if ((before & bits) == bits) return;
      if (shared_) {
        word.fetch_or(bits, std::memory_order_relaxed);
      } else {
        word.store(before | bits, std::memory_order_relaxed);
      }
    }

   private:
    Marks& marks_;
    bool shared_;
    uint64_t number_ = UINT64_MAX;
    Page* page_ = nullptr;
  };

  void note_value(Warp& warp, const Access& access) {
    const Instruction& in = access.instruction;
    if (access.use != Use::write || in.sources != 2 ||
        (in.mode & (kVariesByThread | kVariesByBlock)) != 0) {
      varies = true;
      return;
    }
    const Operand& stored = in.source(1);
    const auto value = [&](int lane) -> uint64_t {
      return stored.width == Width::wide ? warp.as<uint64_t>(stored)[lane]
                                         : warp.as<uint32_t>(stored)[lane];
    };
    std::call_once(first_store, [&] { constant = value(first_of(access.lanes)); });
    if ((access.lanes & lanes_where([&](int lane) { return value(lane) != constant; })) != 0)
      varies = true;
  }

  std::vector<Interval> intervals(uint64_t address) {
    std::vector<Interval> all;
    std::ranges::sort(listed);
    for (const uint64_t number : listed) {
      uint64_t at = address + number * 64 * kPageWords;
      for (const std::atomic<uint64_t>& word : pages[number].words) {
        for (uint64_t bits = word.load(std::memory_order_relaxed); bits != 0;) {
          const int first = std::countr_zero(bits);
          const uint64_t end = at + first + std::countr_one(bits >> first);
          if (all.empty() || all.back().end != at + first) all.push_back({at + first});
          all.back().end = end;
          bits &= bits + (bits & -bits);
        }
        at += 64;
      }
    }
    return all;
  }

  const Instruction& instruction;
  PageTable<Page> pages;
  std::mutex& mutex;
  std::vector<uint64_t> listed;
  std::once_flag first_store;
  uint64_t constant = 0;
  std::atomic<bool> varies = false;
};

Touches::Touches(const Grid& grid) : grid_(grid), serial_(next_touches_serial()) {}
Touches::~Touches() = default;

Touches::Marks& Touches::marks_for(const Access& access) {
  struct Recent {
    uint64_t serial = 0;
    const Instruction* instruction = nullptr;
    uint64_t object = 0;
    Marks* marks = nullptr;
  };
  static thread_local std::vector<Recent> recents(2048);
  const Instruction& in = access.instruction;
  const uint64_t object = 2 * access.object + uint64_t{access.writes()};
  Recent& recent = recents[(&in - grid_.program.code.data() + 67 * object) % 2048];
  if (recent.serial != serial_ || recent.instruction != &in || recent.object != object) {
    const uint32_t way = (in.mode & kWayBits) | (access.writes() ? kWayWrites : 0);
    const std::lock_guard lock(mutex_);
    auto& marks = marks_[{line_key(grid_.program, in), way, access.buffer->address, access.buffer}];
    if (!marks) marks = std::make_unique<Marks>(access, mutex_);
    polls_host_ |= (way & kPoll) != 0 && (way & (kVolatile | kSystemScope)) != 0 &&
                   access.buffer->is_borrowed();
    recent = {serial_, &in, object, marks.get()};
  }
  return *recent.marks;
}

void Touches::note(Warp& warp, const Access& access) {
  Marks& marks = marks_for(access);
  if (access.writes() && !marks.varies.load(std::memory_order_relaxed))
    marks.note_value(warp, access);
  Marks::Pen pen(marks, grid_.parallel);
  const uint32_t size = access.size;
  const uint32_t* const offsets = access.offsets;
  // A lane whose bytes are those of the lane before, or follow them, adds to that one's run.
  alignas(64) uint32_t steps[kLanes];
  steps[0] = 0;
  for (int lane = 1; lane < kLanes; ++lane) steps[lane] = offsets[lane] - offsets[lane - 1];
  const Mask joined =
      access.lanes << 1 & access.lanes & lanes_where([&](int lane) { return steps[lane] <= size; });
  for_each_bit(access.lanes & ~joined, [&](int first) {
    const int last = first + std::countr_one(joined >> first >> 1);
    pen.mark(access.region.origin + offsets[first], offsets[last] - offsets[first] + size);
  });
}

void Touches::append_to(std::vector<Touch>& all) const {
  const std::optional<uint32_t> workspace = grid_.program.grid_workspace;
  for (const auto& [key, marks] : marks_) {
    auto [line, way, address, buffer] = key;
    // On a GPU each launch has its own.
    if (workspace && buffer == grid_.variables[*workspace].get()) continue;
    if (address == 0) {
      address = grid_.memory.host_address(
          *std::ranges::find(grid_.variables, buffer, &std::shared_ptr<Buffer>::get));
    }
    const bool writes = (way & kWayWrites) != 0;
    all.push_back({.kernel = grid_.entry.name,
                   .place = place_of(grid_.program, marks->instruction),
                   .writes = writes,
                   .strong = (way & (kStrong | kBlockScope)) == kStrong,
                   .polls = (way & (kPoll | kBlockScope)) == kPoll,
                   .system = (way & (kVolatile | kSystemScope)) != 0 || (writes && fences_system_),
                   .bytes = marks->intervals(address)});
    if (writes && !marks->varies) all.back().constant = marks->constant;
  }
}

}  // namespace adjudge::emulator
