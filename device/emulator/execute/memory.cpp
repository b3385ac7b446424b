#include "device/emulator/execute/memory.hpp"

#include <algorithm>

namespace adjudge::emulator {
namespace {

/// A stale pointer is known for what it is until this many other buffers have been freed.
constexpr size_t kQuarantine = size_t{1} << 16;

}  // namespace

uint64_t Memory::open_window() {
  const bool full = kFirstBufferWindow + windows_.size() == kFirstExportWindow;
  if (quarantine_.size() <= (full ? 0 : kQuarantine)) {
    if (full) throw BeyondLimits("more than three million buffers are allocated at once");
    windows_.emplace_back();
    return kFirstBufferWindow + windows_.size() - 1;
  }
  const uint64_t number = quarantine_.front();
  quarantine_.pop_front();
  any_window(number) = {};
  return number;
}

uint64_t Memory::add(std::shared_ptr<Buffer> buffer) {
  const uint64_t number = open_window();
  buffer->address = window_base(number);
  any_window(number) = {nullptr, buffer->address, buffer->size};
  any_window(number).buffer = std::move(buffer);
  return window_base(number);
}

void Memory::place(std::shared_ptr<Buffer> buffer, uint64_t address, uint64_t margin) {
  const uint64_t number = open_window();
  buffer->address = address;
  placed_[address - margin] = {address + buffer->size + margin, number};
  any_window(number) = {nullptr, address, buffer->size};
  any_window(number).buffer = std::move(buffer);
}

uint64_t Memory::placed_number(uint64_t address) const {
  const uint64_t own = window_of(address);
  if (const Buffer* buffer = buffer_in(own); buffer && buffer->size != 0) return own;
  const auto next = placed_.upper_bound(address);
  if (next == placed_.begin()) return own;
  const Placed& placed = std::prev(next)->second;
  return address < placed.end ? placed.number : own;
}

void Memory::free(Window& window, std::string by) {
  window.label = &*texts_.insert(window.buffer->label).first;
  window.freed_by = &*texts_.insert(std::move(by)).first;
  window.buffer.reset();
}

void Memory::close_window(uint64_t number) {
  Window& closed = any_window(number);
  closed.buffer.reset();
  if (closed.address != 0 && window_of(closed.address) != number) {
    const auto next = placed_.upper_bound(closed.address);
    if (next != placed_.begin() && std::prev(next)->second.number == number) {
      placed_.erase(std::prev(next));
    }
  }
  if (!closed.freed_by) closed = {};
  quarantine_.push_back(number);
}

void Memory::clear() {
  windows_.clear();
  quarantine_.clear();
  placed_.clear();
  heap_used = 0;
}

void Memory::forget_unwritten() {
  for (const Window& window : windows_) {
    if (window.buffer) window.buffer->forget_unwritten();
  }
}

uint64_t Memory::host_address(const std::shared_ptr<Buffer>& variable) {
  if (variable->address == 0) {
    variable->address = window_base(kFirstExportWindow + exported_.size());
    exported_.push_back(variable);
  }
  return variable->address;
}

Memory::Variables& Memory::variables_of(const Program& program, bool even_unnamed) {
  // Programs with none share one entry, since a process may load any number of them.
  Variables& variables = variables_[program.variables.empty() ? 0 : program.module];
  if (!variables.empty() && !even_unnamed) return variables;
  variables.resize(program.variables.size());
  constexpr std::byte kZero[1] = {};
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = program.variables[i];
    std::shared_ptr<Buffer>& buffer = variables[i];
    if (buffer || !(variable.used || even_unnamed)) continue;
    buffer = std::make_shared<Buffer>(variable.name, variable.bytes, kZero);
    buffer->is_variable = true;
    buffer->constant = variable.space == Space::constant;
    buffer->write(0, variable.initial);
  }
  return variables;
}

}  // namespace adjudge::emulator
