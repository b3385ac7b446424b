// What the host can do with a machine's memory.
#include <fmt/format.h>

#include <bit>

#include "device/emulator/execute/memory.hpp"

namespace adjudge::emulator {
namespace {

/// The buffer that holds all of a range of addresses, and the range's offset in it.
std::pair<Buffer*, uint64_t> host_range(Memory& memory, uint64_t address, size_t bytes) {
  Buffer* buffer = memory.buffer_at(address);
  if (!buffer) throw Error(fmt::format("address {:#x} is in no buffer", address));
  const uint64_t offset = address - buffer->address;
  if (offset > buffer->size || bytes > buffer->size - offset) {
    throw Error(fmt::format("{} bytes at offset {} do not fit in '{}' ({} bytes)", bytes,
                            int64_t(offset), buffer->label, buffer->size));
  }
  return {buffer, offset};
}

Window& window_at(Memory& memory, uint64_t address) {
  Window* window = memory.window(memory.number_of(address));
  if (!window || window->address != address) {
    throw Error(fmt::format("no buffer starts at address {:#x}", address));
  }
  return *window;
}

std::shared_ptr<Buffer> new_buffer(std::string label, uint64_t bytes,
                                   std::span<const std::byte> pattern) {
  if (bytes > kMaxBufferBytes) {
    throw BeyondLimits("'" + label + "' has " + std::to_string(bytes) +
                       " bytes, and a buffer may have at most 256 GiB");
  }
  return std::make_shared<Buffer>(std::move(label), bytes, pattern);
}

}  // namespace

uint64_t Machine::allocate(size_t bytes, std::string label) {
  return memory_->add(new_buffer(std::move(label), bytes, {}));
}

uint64_t Machine::allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                                  std::string label) {
  if (!std::has_single_bit(pattern.size()) || pattern.size() > 16) {
    throw Error("the pattern of '" + label + "' must have 1, 2, 4, 8 or 16 bytes");
  }
  return memory_->add(new_buffer(std::move(label), bytes, pattern));
}

uint64_t Machine::allocate_variable(size_t bytes, std::string name, bool constant) {
  std::shared_ptr<Buffer> buffer = new_buffer(std::move(name), bytes, std::array<std::byte, 1>{});
  buffer->constant = constant;
  buffer->is_variable = true;
  return memory_->add(std::move(buffer));
}

uint64_t Machine::adopt(uint64_t address, size_t bytes, const Borrowed& memory, std::string label,
                        size_t margin) {
  auto buffer = std::make_shared<Buffer>(std::move(label), bytes, memory);
  if (address == 0) return memory_->add(std::move(buffer));
  memory_->place(std::move(buffer), address, margin);
  return address;
}

void Machine::move(uint64_t buffer, const Borrowed& to) {
  host_range(*memory_, buffer, 0).first->move_to(to);
}

void Machine::free(uint64_t buffer, std::string by) {
  Window& window = window_at(*memory_, buffer);
  if (window.buffer) memory_->free(window, std::move(by));
}

void Machine::renew(uint64_t buffer) {
  Window& window = window_at(*memory_, buffer);
  window = {new_buffer(window.buffer ? window.buffer->label : *window.label, window.bytes, {}),
            buffer, window.bytes};
  window.buffer->address = buffer;
}

void Machine::release(uint64_t buffer) {
  window_at(*memory_, buffer);
  memory_->close_window(memory_->number_of(buffer));
}

void Machine::free_buffers() { memory_->clear(); }

std::optional<BufferFacts> Machine::find(uint64_t address) {
  const uint64_t number = memory_->number_of(address);
  const Window* window = memory_->window(number);
  const bool on_heap = window && window->on_heap;
  if (const Buffer* buffer = memory_->buffer_in(number)) {
    return BufferFacts{buffer->address, buffer->size,        buffer->label,      {},
                       on_heap,         buffer->has_marks(), buffer->store_sizes};
  }
  if (!window) return std::nullopt;
  return BufferFacts{window->address, window->bytes, *window->label, *window->freed_by, on_heap};
}

void Machine::limit_heap(size_t bytes) { memory_->heap_limit = bytes; }

void Machine::write(uint64_t to, std::span<const std::byte> bytes) {
  const auto [buffer, offset] = host_range(*memory_, to, bytes.size());
  buffer->write(offset, bytes);
}

void Machine::fill(uint64_t to, size_t bytes, std::span<const std::byte> pattern) {
  const auto [buffer, offset] = host_range(*memory_, to, bytes);
  buffer->fill(offset, bytes, pattern);
}

void Machine::copy(uint64_t to, uint64_t from, size_t bytes) {
  const auto [target, offset] = host_range(*memory_, to, bytes);
  const auto [source, source_offset] = host_range(*memory_, from, bytes);
  target->copy(offset, *source, source_offset, bytes);
}

void Machine::read(uint64_t from, std::span<std::byte> bytes) {
  const auto [buffer, offset] = host_range(*memory_, from, bytes.size());
  buffer->read(offset, bytes);
}

std::vector<Interval> Machine::touched(uint64_t buffer) {
  return host_range(*memory_, buffer, 0).first->touched();
}

void Machine::read_unwritten(uint64_t from, std::span<uint8_t> marks) {
  const auto [buffer, offset] = host_range(*memory_, from, marks.size());
  buffer->read_unwritten(offset, marks);
}

void Machine::mark_unwritten(uint64_t from, std::span<const uint8_t> marks) {
  const auto [buffer, offset] = host_range(*memory_, from, marks.size());
  buffer->mark_unwritten(offset, marks);
}

std::vector<ModuleVariable> Machine::variables(const Module& module) {
  const Program& program = module.program(false);
  const Memory::Variables& buffers = memory_->variables_of(program, true);
  std::vector<ModuleVariable> all;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (i == program.grid_workspace) continue;
    all.push_back({program.variables[i].name, memory_->host_address(buffers[i]), buffers[i]->size});
  }
  return all;
}

}  // namespace adjudge::emulator
