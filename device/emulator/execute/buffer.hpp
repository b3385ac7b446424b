// The bytes of one allocation, and the marks on those that hold no value.
#pragma once

#include <atomic>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {

/// Bytes that lie together in the host's memory.
struct Region {
  std::byte* data = nullptr;
  uint8_t* unwritten = nullptr;  ///< The bits that hold no value; null if all do.
  uint64_t origin = 0;           ///< The offset of `data` in its object.
  uint64_t size = 0;
};

struct BufferUse;

/// A page is given its first contents when it is first used, so only those pages cost anything.
/// Cores may share a buffer.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  static constexpr uint32_t kPageBytes = 4096;

  /// With no pattern it is uninitialised.
  Buffer(std::string name, uint64_t bytes, std::span<const std::byte> pattern);
  Buffer(std::string name, uint64_t bytes, const Borrowed& memory);

  /// The region that holds `offset`. It may be written only if it was asked for `to_write`.
  Region region(uint64_t offset, bool to_write) {
    return is_prepared() ? flat(offset) : page(offset, to_write);
  }
  /// A larger region than that, if `shows_blank` is false. Its bytes must be prepared before use.
  Region flat(uint64_t offset) const {
    const uint64_t origin = offset & -kLargestRegion;
    return {data_ + origin, unwritten_ ? unwritten_ + origin : nullptr, origin,
            std::min(size - origin, kLargestRegion)};
  }
  /// Whether a read is given a page that stands for all those not yet written.
  bool shows_blank(uint64_t offset) const { return blank_ && !has_page(offset / kPageBytes); }
  bool is_prepared() const { return pages_left_.load(std::memory_order_acquire) == 0; }
  void prepare(uint64_t offset) {
    if (!has_page(offset / kPageBytes)) make_page(offset / kPageBytes);
  }

  void write(uint64_t offset, std::span<const std::byte> bytes);
  void fill(uint64_t offset, uint64_t bytes, std::span<const std::byte> pattern);
  /// With the marks.
  void copy(uint64_t offset, Buffer& from, uint64_t from_offset, uint64_t bytes);
  void read(uint64_t offset, std::span<std::byte> bytes);
  std::vector<Interval> touched();
  /// Takes its contents along into memory that is all zeros, and has notes.
  void move_to(const Borrowed& memory);

  bool is_borrowed() const { return !own_data_; }
  /// False if every byte counts as written.
  bool has_marks() const { return unwritten_ != nullptr; }
  /// From now on every byte counts as written.
  void forget_unwritten();
  /// For each byte, the bits that hold no value.
  void read_unwritten(uint64_t offset, std::span<uint8_t> marks);
  /// Does nothing to memory that the host writes unseen, where a mark would go stale.
  void mark_unwritten(uint64_t offset, std::span<const uint8_t> marks);
  void note_store(uint32_t bytes) {
    if ((store_sizes.load(std::memory_order_relaxed) & bytes) != bytes) store_sizes |= bytes;
  }

  const std::string label;
  const uint64_t size;
  uint64_t address = 0;  ///< As the host sees it; 0 for a variable that it has not asked for.
  bool constant = false;
  bool is_variable = false;
  std::atomic<uint32_t> store_sizes = 0;  ///< See BufferFacts.

  // For Journal.
  std::atomic<BufferUse*> use = nullptr;
  bool watched = false;  ///< A launch has both read and written it.

 private:
  /// Offsets into a region have 32 bits.
  static constexpr uint64_t kLargestRegion = uint64_t{1} << 31;

  struct Release {
    uint64_t bytes;
    void operator()(void* memory) const;
  };
  using Storage = std::unique_ptr<void, Release>;
  /// A bit for each of 64 pages.
  struct PageBits {
    std::atomic<uint64_t> claimed;
    std::atomic<uint64_t> made;
  };
  friend size_t notes_bytes(size_t bytes);

  static Storage reserve(uint64_t bytes, bool zeroed);
  static uint64_t page_bits_bytes(uint64_t bytes);
  bool has_page(uint64_t number) const {
    return !pages_ ||
           (pages_[number / 64].made.load(std::memory_order_acquire) >> number % 64 & 1) != 0;
  }
  void start(std::span<const std::byte> pattern);
  void borrow(const Borrowed& memory);
  void make_page(uint64_t number);
  void make_blank(std::byte* data, uint8_t* unwritten, uint64_t bytes) const;
  void begin_overwriting(uint64_t bytes);
  Region page(uint64_t offset, bool to_write);
  void for_each_part(uint64_t offset, uint64_t bytes, bool to_write, auto visit);

  std::byte* data_ = nullptr;
  uint8_t* unwritten_ = nullptr;
  PageBits* pages_ = nullptr;  ///< Null if all are made.
  std::atomic<uint64_t> pages_left_ = 0;
  std::array<std::byte, 16> pattern_{};
  Storage own_data_;  ///< Null if it is borrowed.
  Storage own_marks_;
  Storage own_pages_;
  Storage blank_;  ///< Of a large buffer: a page's data, and then its marks.
  bool initialised_ = false;
};

}  // namespace adjudge::emulator
