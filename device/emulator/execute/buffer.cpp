#include "device/emulator/execute/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>

#include "device/emulator/addresses.hpp"

namespace adjudge::emulator {
namespace {

/// Below this, malloc reuses memory that is already paged in, which is faster.
constexpr uint64_t kLargeBuffer = uint64_t{32} << 20;

/// `pattern` is as it lies at `to`, and its size is a power of two.
void repeat(std::byte* to, uint64_t bytes, std::span<const std::byte> pattern) {
  uint64_t done = std::min<uint64_t>(bytes, pattern.size());
  std::copy_n(pattern.data(), done, to);
  for (; done < bytes; done *= 2) std::memcpy(to + done, to, std::min(done, bytes - done));
}

bool is_clear(std::span<const uint8_t> marks) {
  uint8_t any = 0;
  for (const uint8_t mark : marks) any |= mark;
  return any == 0;
}

}  // namespace

size_t notes_bytes(size_t bytes) { return Buffer::page_bits_bytes(bytes) + bytes; }

uint64_t Buffer::page_bits_bytes(uint64_t bytes) {
  return (bytes / (uint64_t{64} * kPageBytes) + 1) * sizeof(PageBits);
}

Buffer::Storage Buffer::reserve(uint64_t bytes, bool zeroed) {
  void* memory = nullptr;
  if (bytes < kLargeBuffer) {
    memory = zeroed ? std::calloc(bytes + 1, 1) : std::malloc(bytes + 1);
  } else {
    memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    ::madvise(memory, bytes, MADV_NOHUGEPAGE);  // Or one byte would cost 2 MiB.
  }
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, {bytes}};
}

void Buffer::Release::operator()(void* memory) const {
  if (bytes < kLargeBuffer) return std::free(memory);
  ::munmap(memory, bytes);
}

Buffer::Buffer(std::string name, uint64_t bytes, std::span<const std::byte> pattern)
    : label(std::move(name)), size(bytes) {
  start(pattern);
}

Buffer::Buffer(std::string name, uint64_t bytes, const Borrowed& memory)
    : label(std::move(name)), size(bytes) {
  pattern_.fill(std::byte{kUnwritten});
  borrow(memory);
}

void Buffer::start(std::span<const std::byte> pattern) {
  initialised_ = !pattern.empty();
  pattern_.fill(std::byte{kUnwritten});
  if (initialised_) repeat(pattern_.data(), pattern_.size(), pattern);
  own_data_ = reserve(size, false);
  own_marks_ = initialised_ ? nullptr : reserve(size, false);
  own_pages_ = reserve(page_bits_bytes(size), true);
  data_ = static_cast<std::byte*>(own_data_.get());
  unwritten_ = static_cast<uint8_t*>(own_marks_.get());
  pages_ = static_cast<PageBits*>(own_pages_.get());
  pages_left_ = round_up(size, kPageBytes) / kPageBytes;
  if (size < kLargeBuffer) return;
  blank_ = reserve(uint64_t{2} * kPageBytes, true);
  make_blank(static_cast<std::byte*>(blank_.get()),
             static_cast<uint8_t*>(blank_.get()) + kPageBytes, kPageBytes);
}

void Buffer::borrow(const Borrowed& memory) {
  data_ = memory.data;
  constant = memory.read_only;
  initialised_ = memory.notes == nullptr;
  if (initialised_) return;
  pages_ = reinterpret_cast<PageBits*>(memory.notes);
  unwritten_ = reinterpret_cast<uint8_t*>(memory.notes) + page_bits_bytes(size);
  pages_left_ = UINT64_MAX;  // Others make pages too, so they cannot be counted.
}

void Buffer::move_to(const Borrowed& memory) {
  Buffer moved(label, size, memory);
  for (uint64_t at = 0; at < size; at += kPageBytes) {
    if (initialised_ || has_page(at / kPageBytes)) {
      moved.copy(at, *this, at, std::min<uint64_t>(kPageBytes, size - at));
    }
  }
  pattern_ = moved.pattern_;
  for (Storage* own : {&own_data_, &own_marks_, &own_pages_, &blank_}) own->reset();
  borrow(memory);
}

void Buffer::make_blank(std::byte* data, uint8_t* unwritten, uint64_t bytes) const {
  repeat(data, bytes, pattern_);
  if (!initialised_) std::memset(unwritten, 0xFF, bytes);
}

void Buffer::make_page(uint64_t number) {
  PageBits& bits = pages_[number / 64];
  const uint64_t bit = uint64_t{1} << number % 64;
  if ((bits.claimed.fetch_or(bit) & bit) != 0) {
    while (!has_page(number)) std::this_thread::yield();
    return;
  }
  const uint64_t origin = number * kPageBytes;
  make_blank(data_ + origin, initialised_ ? nullptr : unwritten_ + origin,
             std::min<uint64_t>(kPageBytes, size - origin));
  bits.made |= bit;
  --pages_left_;
}

Region Buffer::page(uint64_t offset, bool to_write) {
  const uint64_t origin = offset / kPageBytes * kPageBytes;
  const uint64_t bytes = std::min<uint64_t>(kPageBytes, size - origin);
  if (!to_write && shows_blank(offset)) {
    return {static_cast<std::byte*>(blank_.get()),
            initialised_ ? nullptr : static_cast<uint8_t*>(blank_.get()) + kPageBytes, origin,
            bytes};
  }
  prepare(offset);
  return {data_ + origin, unwritten_ ? unwritten_ + origin : nullptr, origin, bytes};
}

/// Calls `visit(data, unwritten, done, count)` for each part of a range that lies in one region.
void Buffer::for_each_part(uint64_t offset, uint64_t bytes, bool to_write, auto visit) {
  for (uint64_t done = 0; done < bytes;) {
    const Region held = region(offset + done, to_write);
    const uint64_t at = offset + done - held.origin;
    const uint64_t count = std::min(bytes - done, held.size - at);
    visit(held.data + at, held.unwritten ? held.unwritten + at : nullptr, done, count);
    done += count;
  }
}

/// Most buffers are written whole, and then need neither first contents nor marks.
void Buffer::begin_overwriting(uint64_t bytes) {
  if (bytes < kMaxAccessBytes) note_store(bytes & -bytes);
  if (bytes != size || !own_data_) return;
  forget_unwritten();
  pages_ = nullptr;
  pages_left_ = 0;
}

void Buffer::write(uint64_t offset, std::span<const std::byte> bytes) {
  begin_overwriting(bytes.size());
  for_each_part(offset, bytes.size(), true, [&](auto data, auto unwritten, auto done, auto count) {
    std::memmove(data, &bytes[done], count);
    if (unwritten) std::memset(unwritten, 0, count);
  });
}

void Buffer::fill(uint64_t offset, uint64_t bytes, std::span<const std::byte> pattern) {
  if (bytes == size && blank_) return start(pattern);
  begin_overwriting(bytes);
  for_each_part(offset, bytes, true, [&](auto data, auto unwritten, auto, auto count) {
    repeat(data, count, pattern);
    if (unwritten) std::memset(unwritten, 0, count);
  });
}

void Buffer::copy(uint64_t offset, Buffer& from, uint64_t from_offset, uint64_t bytes) {
  if (&from == this && offset == from_offset) return;
  begin_overwriting(bytes);
  note_store(from.store_sizes);
  std::array<uint8_t, kPageBytes> marks{};
  for (uint64_t done = 0; done < bytes; done += kPageBytes) {
    const uint64_t count = std::min<uint64_t>(kPageBytes, bytes - done);
    from.read_unwritten(from_offset + done, {marks.data(), count});
    for_each_part(offset + done, count, true, [&](auto data, auto, auto part, auto part_bytes) {
      from.read(from_offset + done + part, {data, part_bytes});
    });
    mark_unwritten(offset + done, {marks.data(), count});
  }
}

void Buffer::read(uint64_t offset, std::span<std::byte> bytes) {
  for_each_part(offset, bytes.size(), false, [&](auto data, auto, auto done, auto count) {
    std::memmove(&bytes[done], data, count);
  });
}

std::vector<Interval> Buffer::touched() {
  std::array<std::byte, kPageBytes> untouched{};
  repeat(untouched.data(), kPageBytes, pattern_);
  std::vector<Interval> ranges;
  for (uint64_t first = 0; first * kPageBytes < size; first += 64) {
    for (uint64_t made = pages_ ? pages_[first / 64].made.load() : UINT64_MAX; made != 0;
         made &= made - 1) {
      const uint64_t origin = (first + std::countr_zero(made)) * kPageBytes;
      const uint64_t end = std::min(origin + kPageBytes, size);
      if (origin >= end || std::memcmp(data_ + origin, untouched.data(), end - origin) == 0)
        continue;
      if (ranges.empty() || ranges.back().end != origin) ranges.push_back({origin, end});
      ranges.back().end = end;
    }
  }
  return ranges;
}

void Buffer::forget_unwritten() {
  initialised_ = true;
  unwritten_ = nullptr;
  own_marks_.reset();
}

void Buffer::read_unwritten(uint64_t offset, std::span<uint8_t> marks) {
  std::ranges::fill(marks, 0);
  if (!has_marks()) return;
  for_each_part(offset, marks.size(), false, [&](auto, auto unwritten, auto done, auto count) {
    if (unwritten) std::memcpy(&marks[done], unwritten, count);
  });
}

void Buffer::mark_unwritten(uint64_t offset, std::span<const uint8_t> marks) {
  if (!has_marks()) {
    if (!own_data_ || is_clear(marks)) return;
    own_marks_ = reserve(size, true);
    unwritten_ = static_cast<uint8_t*>(own_marks_.get());
  }
  for_each_part(offset, marks.size(), true, [&](auto, auto unwritten, auto done, auto count) {
    std::memcpy(unwritten, &marks[done], count);
  });
}

}  // namespace adjudge::emulator
