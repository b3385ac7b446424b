#include "device/emulator/execute/memory.hpp"

#include <algorithm>
#include <cstring>

#include "device/emulator/addresses.hpp"

namespace adjudge::emulator {
namespace {

/// Paged buffers are slower, so only those that are likely to stay mostly untouched are paged.
constexpr uint64_t kLargestWholeFilled = uint64_t{32} << 20;
constexpr uint64_t kLargestWhole = uint64_t{1} << 30;

}  // namespace

Buffer::Buffer(std::string name, uint64_t bytes, std::span<const std::byte> pattern)
    : label(std::move(name)),
      size(bytes),
      initialised_(!pattern.empty()),
      paged_(bytes > (initialised_ ? kLargestWholeFilled : kLargestWhole)) {
  for (size_t i = 0; i < pattern_.size(); ++i) {
    pattern_[i] = initialised_ ? pattern[i % pattern.size()] : std::byte{kUnwritten};
  }
}

Buffer::Storage Buffer::blank(uint64_t bytes) const {
  Storage storage{std::make_unique_for_overwrite<std::byte[]>(bytes + pattern_.size()), nullptr};
  for (uint64_t at = 0; at < bytes; at += pattern_.size()) {
    std::memcpy(&storage.data[at], pattern_.data(), pattern_.size());
  }
  if (!initialised_) {
    storage.unwritten = std::make_unique_for_overwrite<uint8_t[]>(bytes);
    std::memset(storage.unwritten.get(), 0xFF, bytes);
  }
  return storage;
}

void Buffer::prepare() {
  if (!whole_.data) whole_ = blank(paged_ ? kPageBytes : size);
}

Region Buffer::page(uint64_t offset, bool to_write) {
  const uint64_t origin = offset / kPageBytes * kPageBytes;
  auto found = pages_.find(origin);
  if (found == pages_.end() && to_write) found = pages_.emplace(origin, blank(kPageBytes)).first;
  const Storage& storage = found == pages_.end() ? whole_ : found->second;
  return storage.region(origin, std::min<uint64_t>(kPageBytes, size - origin));
}

/// Calls `visit(data, unwritten, done, count)` for each part of a range that lies in one region.
void Buffer::for_each_part(uint64_t offset, uint64_t bytes, bool to_write, auto visit) {
  prepare();
  for (uint64_t done = 0; done < bytes;) {
    const Region held = region(offset + done, to_write);
    const uint64_t at = offset + done - held.origin;
    const uint64_t count = std::min(bytes - done, held.size - at);
    visit(held.data + at, held.unwritten ? held.unwritten + at : nullptr, done, count);
    done += count;
  }
}

void Buffer::write(uint64_t offset, std::span<const std::byte> bytes) {
  if (!paged_ && bytes.size() == size) {
    if (!whole_.data) whole_.data = std::make_unique_for_overwrite<std::byte[]>(size);
    whole_.unwritten.reset();
  }
  for_each_part(offset, bytes.size(), true, [&](auto data, auto unwritten, auto done, auto count) {
    std::memcpy(data, &bytes[done], count);
    if (unwritten) std::memset(unwritten, 0, count);
  });
}

void Buffer::read(uint64_t offset, std::span<std::byte> bytes) {
  for_each_part(offset, bytes.size(), false, [&](auto data, auto, auto done, auto count) {
    std::memcpy(&bytes[done], data, count);
  });
}

std::vector<Interval> Buffer::touched() {
  prepare();
  std::vector<uint64_t> origins;
  origins.reserve(pages_.size());
  for (const auto& [origin, storage] : pages_) origins.push_back(origin);
  for (uint64_t origin = 0; !paged_ && origin < size; origin += kPageBytes)
    origins.push_back(origin);
  std::ranges::sort(origins);
  const Storage untouched = blank(std::min<uint64_t>(size, kPageBytes));
  std::vector<Interval> ranges;
  for (const uint64_t origin : origins) {
    const uint64_t end = std::min(origin + kPageBytes, size);
    const Region held = region(origin, false);
    const std::byte* bytes = held.data + (origin - held.origin);
    if (std::memcmp(bytes, untouched.data.get(), end - origin) == 0) continue;
    if (ranges.empty() || ranges.back().end != origin) ranges.push_back({origin, end});
    ranges.back().end = end;
  }
  return ranges;
}

void Buffer::forget_unwritten() {
  initialised_ = true;
  whole_.unwritten.reset();
  for (auto& [origin, storage] : pages_) storage.unwritten.reset();
}

void Buffer::read_unwritten(uint64_t offset, std::span<uint8_t> marks) {
  std::ranges::fill(marks, 0);
  for_each_part(offset, marks.size(), false, [&](auto, auto unwritten, auto done, auto count) {
    if (unwritten) std::memcpy(&marks[done], unwritten, count);
  });
}

void Buffer::mark_unwritten(uint64_t offset, std::span<const uint8_t> marks) {
  const Region to = region(offset, true);
  Storage& storage = paged_ ? pages_.at(to.origin) : whole_;
  if (!storage.unwritten) storage.unwritten = std::make_unique<uint8_t[]>(to.size);
  std::ranges::copy(marks, &storage.unwritten[offset - to.origin]);
}

uint64_t Memory::add(std::string label, uint64_t bytes, std::span<const std::byte> pattern) {
  if (bytes > kMaxBufferBytes) {
    throw BeyondLimits("'" + label + "' has " + std::to_string(bytes) +
                       " bytes, and a buffer may have at most 256 GiB");
  }
  const uint64_t window = kFirstBufferWindow + buffers.size();
  if (window == kFirstExportWindow) throw BeyondLimits("too many buffers");
  buffers.emplace_back(std::move(label), bytes, pattern);
  return window_base(window);
}

Buffer* Memory::buffer_at(uint64_t address) {
  const uint64_t index = window_of(address) - kFirstBufferWindow;
  if (index < buffers.size()) return &buffers[index];
  const uint64_t exported = window_of(address) - kFirstExportWindow;
  return exported < exported_.size() ? exported_[exported] : nullptr;
}

uint64_t Memory::host_address(Buffer& variable) {
  const size_t index = std::ranges::find(exported_, &variable) - exported_.begin();
  if (index == exported_.size()) exported_.push_back(&variable);
  return window_base(kFirstExportWindow + index);
}

Memory::Variables& Memory::variables_of(const Program& program, bool even_unnamed) {
  Variables& variables = variables_[program.module];
  if (!variables.empty() && !even_unnamed) return variables;
  variables.resize(program.variables.size());
  constexpr std::byte kZero[1] = {};
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = program.variables[i];
    std::unique_ptr<Buffer>& buffer = variables[i];
    if (buffer || !(variable.used || even_unnamed)) continue;
    buffer = std::make_unique<Buffer>(variable.name, variable.bytes, kZero);
    buffer->constant = variable.space == Space::constant;
    buffer->write(0, variable.initial);
  }
  return variables;
}

}  // namespace adjudge::emulator
