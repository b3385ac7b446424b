#include "device/substitutes/memory/ranges.hpp"

#include <fmt/format.h>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"

namespace adjudge::substitutes {
namespace {

std::string doing_text(Doing doing, uint64_t bytes) {
  return fmt::format("{} {} byte{}", doing == Doing::reads ? "reads" : "writes", bytes,
                     bytes == 1 ? "" : "s");
}

bool report_bounds(const Caller& caller, const std::string& what) {
  report(caller.finding("out-of-bounds", "out of bounds", what));
  return false;
}

/// The end of the mappings that follow one another from this one on.
uint64_t end_of_mappings(const Allocation& first, uint64_t needed) {
  uint64_t end = first.base + first.bytes;
  while (end < needed) {
    const Allocation* const next = allocation_at(end);
    if (!next || next->buffer == 0) break;
    end += next->bytes;
  }
  return end;
}

}  // namespace

Where where_is(uint64_t address) {
  if (emulator::window_of(address) >= emulator::kFirstBufferWindow) return Where::device;
  const Allocation* const found = allocation_at(address);
  return !found ? Where::pageable : found->is_managed() ? Where::managed : Where::pinned;
}

Finding Caller::finding(const std::string& kind, const std::string& title,
                        const std::string& what) const {
  const std::string place = site.text();
  return {
      .kind = kind, .place = place, .text = fmt::format("{}: {}: {} {}", place, title, name, what)};
}

uint64_t Rows::span(const Shape& shape) const {
  const auto part = [](uint64_t count, uint64_t step) {
    return std::min<__uint128_t>(__uint128_t{count - 1} * step, UINT64_MAX);
  };
  return std::min<__uint128_t>(
      part(shape.height, pitch) + part(shape.depth, slice_pitch) + shape.width, UINT64_MAX);
}

bool check_range(const Caller& caller, Doing doing, uint64_t address, uint64_t bytes,
                 Moment moment) {
  const Allocation* const own = allocation_at(address);
  std::optional<emulator::BufferFacts> facts = machine().find(address);
  if (own && own->kind == MemoryKind::registered) facts = {own->base, own->bytes, own->label};
  if (own && own->kind == MemoryKind::graph && moment == Moment::call) facts->freed_by = {};
  const bool pageable = where_is(address) == Where::pageable;
  if (!facts) {
    if (pageable && address >= 4096 && !caller.is_kernel) return true;
    return report_bounds(caller, fmt::format("{} at address {:#x}, where nothing is allocated",
                                             doing_text(doing, bytes), address));
  }
  const uint64_t offset = address - facts->address;
  // The buffer of registered memory may start a little before it.
  if (pageable && facts->freed_by.empty() && offset < facts->bytes) return true;
  const auto what = [&] {
    return fmt::format("{} at offset {} of '{}' ({} bytes)", doing_text(doing, bytes),
                       int64_t(offset), facts->label, facts->bytes);
  };
  if (!facts->freed_by.empty()) {
    report(caller.finding("use-after-free", "use after free",
                          fmt::format("{}; it was freed by {}", what(), facts->freed_by)));
    return false;
  }
  if (facts->on_heap && !caller.is_kernel) {
    return report_bounds(caller, what() + "; only kernels can use the heap");
  }
  const uint64_t size = own && own->kind == MemoryKind::mapping && own->buffer != 0
                            ? end_of_mappings(*own, address + bytes) - own->base
                            : facts->bytes;
  if (offset > size || bytes > size - offset) return report_bounds(caller, what());
  if (doing == Doing::writes && own && own->read_only) {
    report(caller.finding("fault", "forbidden", what() + ", which is read-only"));
    return false;
  }
  return true;
}

bool check_device_range(const Caller& caller, Doing doing, uint64_t address, uint64_t bytes,
                        Moment moment) {
  if (!check_range(caller, doing, address, bytes, moment)) return false;
  if (where_is(address) != Where::pageable) return true;
  return report_bounds(caller, doing_text(doing, bytes) +
                                   " in the host's pageable memory, which the device cannot reach");
}

uint64_t first_piece(uint64_t address, uint64_t bytes) {
  if (where_is(address) == Where::pageable) return bytes;
  const emulator::BufferFacts facts = *machine().find(address);
  return std::min(bytes, facts.address + facts.bytes - address);
}

}  // namespace adjudge::substitutes
