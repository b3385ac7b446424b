// Decodes a whole module: its variables, its functions, and what each kernel can reach.
#include <algorithm>
#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/decode/decoder.hpp"
#include "device/emulator/memory_order.hpp"

namespace adjudge::emulator {
namespace {

constexpr std::string_view kSharedMemoryOfTriton = "global_smem";

/// The race checker has 22 bits for an instruction.
constexpr size_t kMaxSteps = size_t{1} << 22;

void declare_functions(const ptx::Unit& unit, Linker& linker) {
  Program& program = linker.program;
  for (const ptx::Function& source : unit.functions) {
    const uint32_t next = program.functions.size();
    const uint64_t address =
        source.address != 0 ? source.address : window_base(kFunctionWindow) + next;
    const auto [found, is_new] = linker.globals.try_emplace(
        source.name, Symbol{.kind = Symbol::Kind::function, .address = address, .index = next});
    if (is_new) program.functions.push_back({std::string(source.name), source.entry});
    if (is_new) program.function_at[address] = next;
    if (source.address_is_taken) linker.note_use(found->second, linker.initialisers);
    std::vector<uint32_t>& sizes = linker.parameter_sizes[source.name] = {};
    for (const ptx::Variable& parameter : source.parameters) sizes.push_back(parameter.bytes);
    if (!source.defined) continue;
    Function& function = program.functions[found->second.index];
    if (function.size != 0) reject(source.line, "'" + function.name + "' is defined twice");
    function.size = 1;  // Until it is decoded.
    function.entry = source.entry;
    if (source.entry) program.entries[function.name] = found->second.index;
  }
}

void append(const Draft& draft, Function& function, Program& program) {
  function.first = program.code.size();
  function.size = draft.steps.size();
  for (const auto& [in, operands] : draft.steps) {
    function.loops |= in.control == Control::branch && in.immediate <= 0;
    const bool strong_read = in.flow == Flow::memory && in.dests > 0 && (in.mode & kStrong) != 0;
    function.has_strong_read |= strong_read;
    function.blocks_may_synchronise |= strong_read && in.space != Space::shared;
    function.uses_block_scope |= in.flow == Flow::memory && (in.mode & kBlockScope) != 0;
    function.calls_pointers |= in.control == Control::call && in.sources > 0;
    program.code.push_back(in);
    program.operands.insert(program.operands.end(), operands.begin(), operands.end());
  }
}

void decode_function(const ptx::Function& source, Linker& linker) {
  Function& function = linker.program.functions[linker.globals.at(source.name).index];
  function.refusal = source.error;
  Draft draft;
  try {
    if (source.error.empty()) {
      draft = Decoder(linker, source, function).decode();
      order_for_convergence(draft);
      classify_reads(draft);
      classify_stores(draft, linker.globals.contains(kSharedMemoryOfTriton));
      watch_wgmma_registers(draft, linker.program);
      allocate_registers(draft, function);
    }
  } catch (const Error& error) {
    function.refusal = error.what();
  }
  if (!function.refusal.empty()) draft = {.steps = {{{.control = Control::ret}}}};
  append(draft, function, linker.program);
  if (linker.program.code.size() > kMaxSteps) {
    throw BeyondLimits("the module has more than 4 million instructions");
  }
}

/// Gives a kernel the facts of all functions that it can reach.
void gather_callees(Function& entry, const Linker& linker) {
  const std::vector<Function>& functions = linker.program.functions;
  std::vector<bool> seen(functions.size());
  std::vector<uint32_t> slots = entry.shared_slots;
  std::vector<const Function*> pending{&entry};
  bool follows_pointers = false;
  while (!pending.empty()) {
    const Function* caller = pending.back();
    pending.pop_back();
    if (caller->calls_pointers && !std::exchange(follows_pointers, true)) {
      pending.push_back(&linker.initialisers);
    }
    for (const uint32_t index : caller->functions_named) {
      const Function& callee = functions[index];
      if (seen[index] || callee.entry) continue;
      seen[index] = true;
      slots.insert(slots.end(), callee.shared_slots.begin(), callee.shared_slots.end());
      entry.uses_block_scope |= callee.uses_block_scope;
      entry.uses_async_proxy |= callee.uses_async_proxy;
      entry.has_strong_read |= callee.has_strong_read;
      entry.blocks_may_synchronise |= callee.blocks_may_synchronise;
      if (entry.refusal.empty()) entry.refusal = callee.refusal;
      pending.push_back(&callee);
    }
  }
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());
  entry.shared_slots = std::move(slots);
}

}  // namespace

Symbol Linker::place(const ptx::Variable& variable) {
  Symbol symbol{.space = variable.space, .type = variable.type};
  if (variable.address != 0) {
    symbol.loaded = true;
    symbol.address = variable.address;
    return symbol;
  }
  Variable placed{ptx::variable_name(variable.name), variable.space, variable.bytes,
                  variable.alignment};
  if (variable.space != Space::shared) {
    symbol.external = variable.external;
    symbol.index = program.variables.size();
    symbol.address = window_base(kFirstVariableWindow + symbol.index);
    program.variables.push_back(std::move(placed));
    return symbol;
  }
  symbol.index = variable.external ? kDynamicSharedSlot : program.shared.size();
  if (symbol.index >= kSlots - 1) reject(variable.line, "the module has too many shared variables");
  symbol.address = slot_base(symbol.index);
  symbol.skewed =
      program.knows_clusters || (!variable.external && variable.alignment < kMaxAccessBytes);
  if (variable.external) {
    // All such arrays are the same memory, which has a name only if they agree on one.
    Variable& dynamic = program.shared[kDynamicSharedSlot];
    dynamic.name =
        !std::exchange(dynamic.used, true) || dynamic.name == placed.name ? placed.name : "";
    dynamic.alignment = std::max(dynamic.alignment, variable.alignment);
  } else {
    program.shared.push_back(std::move(placed));
  }
  return symbol;
}

uint64_t Linker::grid_workspace() {
  if (!program.grid_workspace) {
    program.grid_workspace = program.variables.size();
    program.variables.push_back(
        {"the grid's barrier", Space::global, kGridWorkspaceBytes, 8, true});
  }
  return window_base(kFirstVariableWindow + *program.grid_workspace);
}

void Linker::initialise(const ptx::Variable& variable, const Symbol& symbol) {
  if (variable.initial.empty()) return;
  program.variables[symbol.index].initial =
      ptx::initial_bytes(variable, [&](std::string_view name) -> std::optional<uint64_t> {
        const auto found = globals.find(name);
        if (found == globals.end()) return std::nullopt;
        note_use(found->second, initialisers);
        return found->second.address;
      });
}

void Linker::note_use(const Symbol& symbol, Function& user) {
  if (symbol.loaded) return;
  if (symbol.external) {
    throw Error("'" + program.variables[symbol.index].name + "' is defined in another module");
  }
  if (symbol.kind == Symbol::Kind::function) {
    user.functions_named.push_back(symbol.index);
  } else if (symbol.space == Space::shared) {
    if (symbol.index != kDynamicSharedSlot) user.shared_slots.push_back(symbol.index);
  } else if (symbol.space == Space::global || symbol.space == Space::constant) {
    program.variables[symbol.index].used = true;
  }
}

Operand Linker::constant(uint64_t bits, Width width) {
  if (width != Width::wide) bits = uint32_t(bits);
  const auto [found, is_new] = constants_[size_t(width)].try_emplace(bits);
  if (!is_new) return found->second;
  const size_t first = program.constants.size();
  program.constants.resize(first + (bytes_of(width) + sizeof(CacheLine) - 1) / sizeof(CacheLine));
  auto* lanes = reinterpret_cast<std::byte*>(&program.constants[first]);
  const uint32_t size = width == Width::wide ? 8 : 4;
  for (uint32_t at = 0; at < bytes_of(width); at += size) std::memcpy(lanes + at, &bits, size);
  return found->second = {uint32_t(first * sizeof(CacheLine)), 0, true, width};
}

Program decode(const ptx::Unit& unit, bool fuse) {
  Program program;
  program.sources = unit.sources;
  program.knows_clusters = unit.architecture >= 90;
  program.shared.resize(kReservedSharedSlot + 1);
  program.shared.back() = {"", Space::shared, kReservedSharedBytes, kMaxAccessBytes};
  Linker linker(program, fuse, unit.architecture);
  declare_functions(unit, linker);
  for (const ptx::Variable& variable : unit.variables) {
    if (!linker.globals.emplace(variable.name, linker.place(variable)).second) {
      reject(variable.line, "'" + std::string(variable.name) + "' is declared twice");
    }
  }
  for (const ptx::Variable& variable : unit.variables) {
    linker.initialise(variable, linker.globals.at(variable.name));
  }
  for (const ptx::Function& source : unit.functions) {
    if (source.defined) decode_function(source, linker);
  }
  const Operand* operands = program.operands.data();
  for (Instruction& in : program.code) {
    in.operands = operands;
    operands += in.dests + in.sources;
  }
  for (const auto& [name, index] : program.entries) {
    gather_callees(program.functions[index], linker);
  }
  return program;
}

}  // namespace adjudge::emulator
