#include "device/substitutes/modules/variables.hpp"

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"

namespace adjudge::substitutes {
namespace {

Allocation& allocate_variable(const ptx::Library::Symbol& symbol, uint64_t bytes) {
  const std::string name = ptx::variable_name(symbol.written_name);
  if (symbol.managed) return allocate(MemoryKind::managed_variable, bytes, name);
  const uint64_t base =
      machine().allocate_variable(bytes, name, symbol.space == ptx::Space::constant);
  Allocation& made = enter_allocation(MemoryKind::variable, base, bytes);
  made.buffer = base;
  made.label = name;
  return made;
}

}  // namespace

Variables::~Variables() {
  for (const auto& [symbol, placed] : placed_) {
    if (Object* const allocation = find_object(placed.allocation)) destroy(*allocation);
  }
}

Variable Variables::of(const ptx::Library& code, const ptx::Library::Symbol& symbol,
                       const ptx::Library::Addresses& address_of) {
  if (const auto known = placed_.find(&symbol); known != placed_.end()) return known->second;
  const ptx::Variable declared = code.variable(symbol);
  Allocation& made = allocate_variable(symbol, declared.bytes);
  if (symbol.managed) made.context = nullptr;
  // It has its address before its value, which may lead back to it.
  Placed& placed = placed_[&symbol] = {{made.base, made.bytes}, made.handle<const void*>()};
  std::vector<std::byte> initial =
      ptx::initial_bytes(declared, [&](std::string_view name) -> std::optional<uint64_t> {
        const ptx::Library::Symbol* const named = code.find(name);
        if (!named || named->space == ptx::Space::shared) return std::nullopt;
        if (named->kind == ptx::Declaration::Kind::variable && !named->defined) return std::nullopt;
        return address_of(*named);
      });
  machine().write(placed.address, initial);
  if (symbol.managed) placed.initial = std::move(initial);
  return placed;
}

void Variables::restore_managed() {
  for (const auto& [symbol, placed] : placed_) {
    if (!symbol->managed) continue;
    machine().fill(placed.address, placed.bytes, std::array<std::byte, 1>{});
    machine().write(placed.address, placed.initial);
  }
}

}  // namespace adjudge::substitutes
