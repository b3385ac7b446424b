#include "device/emulator/execute/journal.hpp"

#include "device/emulator/checks/moments.hpp"

namespace adjudge::emulator {

struct BufferUse {
  enum : uint8_t { kRead = 1, kUncheckedRead = 2, kWritten = 4, kReduced = 8 };

  explicit BufferUse(Buffer& of)
      : buffer(of),
        saved(of.size / (64 * Buffer::kPageBytes) + 1),
        stored(of.is_borrowed() ? of.size / Buffer::kPageBytes + 1 : 0),
        history((of.size >> HistoryPage::kBits) + 1) {}

  Buffer& buffer;
  std::shared_ptr<Buffer> kept;
  std::atomic<uint8_t> ways = 0;
  PageTable<std::atomic<uint64_t>> saved;  ///< A bit for each page.
  PageTable<std::shared_ptr<Journal::Stored>> stored;
  PageTable<HistoryPage> history;
};

namespace {

Journal::Copy copy_page(Buffer& buffer, uint64_t offset) {
  const Region region = buffer.region(offset, false);
  const uint64_t at = offset - region.origin;
  const uint64_t end = std::min(at + Buffer::kPageBytes, region.size);
  Journal::Copy copy{&buffer, offset, {region.data + at, region.data + end}};
  if (region.unwritten) copy.unwritten.assign(region.unwritten + at, region.unwritten + end);
  return copy;
}

}  // namespace

Journal::Pause::Pause(Journal& journal) : journal_(journal) {
  for (const auto& use : journal.uses_) {
    use->kept = use->buffer.shared_from_this();
    use->buffer.use = nullptr;
  }
}

Journal::Pause::~Pause() {
  for (const auto& use : journal_.uses_) use->buffer.use = use.get();
}

Journal::Journal(Terms terms) : terms_(terms) {}

Journal::~Journal() {
  for (const auto& use : uses_) use->buffer.use = nullptr;
}

BufferUse& Journal::use_of(Buffer& buffer) {
  if (BufferUse* use = buffer.use.load(std::memory_order_acquire)) return *use;
  const std::lock_guard lock(mutex_);
  if (!buffer.use) buffer.use = uses_.emplace_back(std::make_unique<BufferUse>(buffer)).get();
  return *buffer.use;
}

void Journal::save(BufferUse& use, const Access& access) {
  for (Mask left = access.lanes; left != 0;) {
    const uint32_t near = access.offsets[first_of(left)] / Buffer::kPageBytes;
    const uint64_t page = access.offset_of(first_of(left)) / Buffer::kPageBytes;
    left &=
        ~lanes_where([&](int lane) { return access.offsets[lane] / Buffer::kPageBytes == near; });
    std::atomic<uint64_t>& saved = use.saved[page / 64];
    const uint64_t bit = uint64_t{1} << page % 64;
    if ((saved.load(std::memory_order_acquire) & bit) != 0) continue;
    const std::lock_guard lock(mutex_);
    if ((saved & bit) != 0) continue;
    before_.push_back(copy_page(use.buffer, page * Buffer::kPageBytes));
    if (use.buffer.is_borrowed())
      before_.back().stored = use.stored[page] = std::make_shared<Stored>();
    saved |= bit;
  }
  for_each_bit(use.buffer.is_borrowed() ? access.lanes : 0, [&](int lane) {
    const uint64_t offset = access.offset_of(lane);
    Stored& stored = *use.stored[offset / Buffer::kPageBytes];
    for (uint32_t i = 0; i < access.size; ++i)
      stored[(offset + i) % Buffer::kPageBytes].store(true, std::memory_order_relaxed);
  });
}

void Journal::note(Access& access) {
  Buffer& buffer = *access.buffer;
  const Instruction& in = access.instruction;
  const bool strong = (in.mode & kStrong) != 0;
  const bool deferred = terms_.parallel && strong;
  if (deferred && (access.use != Use::atomic || in.dests > 0)) throw OrderMatters{};
  BufferUse& use = use_of(buffer);
  const uint8_t before = use.ways.load(std::memory_order_relaxed);
  const bool checked = strong || buffer.watched || terms_.checks_all_reads ||
                       (!terms_.parallel && (before & BufferUse::kWritten) != 0);
  const uint8_t way = deferred          ? BufferUse::kReduced
                      : access.writes() ? BufferUse::kWritten
                      : checked         ? BufferUse::kRead
                                        : BufferUse::kUncheckedRead;
  if ((before & way) == 0) {
    use.ways |= way;
    if (!terms_.parallel && has_missed_reads(use)) throw ReadsMatter{};
  }
  if (access.writes()) save(use, access);
  if (terms_.checks && !deferred && way != BufferUse::kUncheckedRead) access.history = &use.history;
}

bool Journal::has_missed_reads(BufferUse& use) const {
  constexpr uint8_t kBoth = BufferUse::kUncheckedRead | BufferUse::kWritten;
  if (!terms_.checks || (use.ways & kBoth) != kBoth) return false;
  return use.buffer.watched = true;
}

void Journal::settle() const {
  bool missed = false;
  for (const auto& use : uses_) {
    const uint8_t ways = use->ways;
    // Its reductions were deferred, so other accesses may have missed them.
    if ((ways & BufferUse::kReduced) != 0 && ways != BufferUse::kReduced) throw OrderMatters{};
    missed |= has_missed_reads(*use);
  }
  if (missed) throw ReadsMatter{};
}

void Journal::check_all_reads() {
  if (std::exchange(terms_.checks_all_reads, true)) return;
  bool missed = false;
  for (const auto& use : uses_) {
    if ((use->ways & BufferUse::kUncheckedRead) != 0) missed = use->buffer.watched = true;
  }
  if (missed) throw ReadsMatter{};
}

void Journal::move_histories_to(Past& past) {
  for (const auto& use : uses_) {
    past.buffers.emplace(use->buffer.address,
                         Past::Buffer{use->buffer.size, std::move(use->history)});
  }
}

std::vector<Journal::Copy> Journal::written() const {
  std::vector<Copy> copies;
  copies.reserve(before_.size());
  for (const Copy& old : before_)
    copies.emplace_back(copy_page(*old.buffer, old.offset)).stored = old.stored;
  return copies;
}

void Journal::restore(const std::vector<Copy>& copies) {
  for (const auto& [buffer, offset, data, unwritten, stored] : copies) {
    const Region region = buffer->region(offset, true);
    const auto put_back = [&](size_t begin, size_t count) {
      const uint64_t at = offset - region.origin + begin;
      std::copy_n(&data[begin], count, region.data + at);
      if (region.unwritten && unwritten.empty()) {
        std::fill_n(region.unwritten + at, count, 0);
      } else if (region.unwritten) {
        std::copy_n(&unwritten[begin], count, region.unwritten + at);
      }
    };
    if (!stored) put_back(0, data.size());
    for (size_t i = 0; stored && i < data.size(); ++i) {
      if ((*stored)[i]) put_back(i, 1);
    }
  }
}

}  // namespace adjudge::emulator
