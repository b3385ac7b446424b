#include "device/emulator/execute/heap.hpp"

#include <ranges>

namespace adjudge::emulator {
namespace {

uint64_t heap_bytes(const Window& window) {
  return window.buffer ? round_up(std::max<uint64_t>(window.bytes, 1), 16) : 0;
}

}  // namespace

Heap::~Heap() {
  for (const Change& change : changes_) {
    if (change.before.buffer) memory_.close_window(change.number);
  }
  for (const uint64_t number : windows_) {
    if (!memory_.window(number)) memory_.close_window(number);
  }
}

void Heap::set(uint64_t number, const Window& to) {
  Window& window = memory_.any_window(number);
  memory_.heap_used += heap_bytes(to) - heap_bytes(window);
  window = to;
}

uint64_t Heap::allocate(uint64_t bytes, std::string label) {
  if (bytes > kMaxBufferBytes || memory_.heap_used + bytes > memory_.heap_limit) return 0;
  if (taken_ == windows_.size()) windows_.push_back(memory_.open_window());
  const uint64_t number = windows_[taken_++];
  auto buffer = std::make_shared<Buffer>(std::move(label), bytes, std::span<const std::byte>{});
  buffer->address = window_base(number);
  buffer->watched = true;  // Or the launch would start again for each block that it reads first.
  changes_.push_back({number, {}, {buffer, buffer->address, bytes, nullptr, nullptr, true}});
  set(number, changes_.back().after);
  return buffer->address;
}

void Heap::free(uint64_t number, std::string by) {
  Change change{number, memory_.any_window(number), memory_.any_window(number)};
  memory_.free(change.after, std::move(by));
  set(number, change.after);
  changes_.push_back(std::move(change));
}

void Heap::roll_back() {
  for (const Change& change : std::views::reverse(changes_)) set(change.number, change.before);
  changes_.clear();
  taken_ = 0;
}

void Heap::restore(const std::vector<Change>& changes) {
  roll_back();
  changes_ = changes;
  for (const Change& change : changes_) set(change.number, change.after);
}

}  // namespace adjudge::emulator
