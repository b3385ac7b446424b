#include "device/substitutes/modules/modules.hpp"

#include <fmt/format.h>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/findings.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/modules/lines.hpp"

namespace adjudge::substitutes {
namespace {

using Symbol = ptx::Library::Symbol;

/// No two functions of the process have the same, so a pointer into another module is a fault.
uint64_t new_function_address() {
  static uint64_t last = emulator::window_base(emulator::kFunctionWindow);
  return last += 16;
}

/// A refusal names only a line of the PTX.
std::string with_source_line(const std::string& refusal, const ptx::Unit& unit,
                             const emulator::Program& program) {
  if (refusal.empty()) return {};
  for (const ptx::Function& function : unit.functions) {
    if (program.functions[program.function_at.at(function.address)].refusal != refusal) continue;
    for (const ptx::Statement& at : function.body) {
      if (at.location == 0 || !refusal.starts_with(fmt::format("PTX line {}:", at.line))) continue;
      return emulator::place_of(program, {.location = at.location}) + ": " + refusal;
    }
  }
  return refusal;
}

void destroy_if_there(const void* handle) {
  if (Object* const found = find_object(handle)) destroy(*found);
}

}  // namespace

const Symbol& Code::symbol(std::string_view name, Symbol::Kind kind, int otherwise) const {
  const Symbol* const found = ptx.find(name);
  if (found && found->kind == kind && found->defined && found->space != ptx::Space::shared) {
    return *found;
  }
  require(!lack.empty(), otherwise);
  const bool is_kernel = kind == Symbol::Kind::kernel;
  const std::string what =
      is_kernel ? ptx::kernel_name(std::string(name)) : ptx::variable_name(name);
  stop(what, fmt::format("the {} {}, which the program uses at {}, {}",
                         is_kernel ? "kernel" : "variable", what, call_site().text(), lack));
}

std::vector<std::string_view> Code::kernels() const {
  std::vector<std::string_view> names;
  for (const Symbol& each : ptx.symbols()) {
    if (each.kind == Symbol::Kind::kernel && each.defined) names.push_back(each.name);
  }
  return names;
}

uint64_t Code::constant_bytes() const {
  if (constant_bytes_) return *constant_bytes_;
  uint64_t bytes = 0;
  for (const Symbol& each : ptx.symbols()) {
    if (each.space == ptx::Space::constant) bytes += ptx.variable(each).bytes;
  }
  return constant_bytes_.emplace(bytes);
}

DecodedKernel::DecodedKernel(const ptx::Unit& unit, std::string_view name)
    : module(unit),
      program(module.program(false)),
      entry(program.functions[program.entries.find(name)->second]),
      target(unit.architecture),
      refusal(with_source_line(entry.refusal, unit, program)),
      coverage(program.code.size()) {}

DecodedKernel& Function::decoded() {
  if (decoded_kernel) return *decoded_kernel;
  auto& owner = object<Module>(module);
  const std::string what = brief_name(name);
  try {
    const ptx::Unit unit =
        owner.code->ptx.unit_of(*owner.code->ptx.find(name),
                                [&](const Symbol& symbol) { return owner.address_of(symbol); });
    if (unit.architecture > architecture()) {
      stop(what, fmt::format("the kernel {} {}", what, lack_of_ptx(unit.architecture)));
    }
    decoded_kernel.emplace(unit, name);
    tell_lines(name, unit);
  } catch (const ptx::Error& error) {
    stop(what, fmt::format("the kernel {} cannot be loaded: {}", what, error.what()));
  }
  return *decoded_kernel;
}

Module::~Module() {
  for (const auto& [name, handle] : functions_) destroy_if_there(handle);
  // They keep their addresses, because the host's code asks for those only once.
  if (const auto managed = shared.lock(); managed && --managed->modules == 0) {
    managed->restore_managed();
  }
}

Function& Module::function(std::string_view name) {
  const auto known = functions_.find(name);
  if (known != functions_.end()) return object<Function>(known->second);
  code->symbol(name, Symbol::Kind::kernel);
  auto& made = create<Function>();
  made.context = context;
  made.name = name;
  made.module = handle<CUmodule>();
  functions_.emplace(name, made.handle<CUfunction>());
  return made;
}

Variable Module::variable(const Symbol& symbol) {
  const std::shared_ptr<Variables> managed = symbol.managed ? shared.lock() : nullptr;
  return (managed ? *managed : variables_).of(code->ptx, symbol, [&](const Symbol& named) {
    return address_of(named);
  });
}

uint64_t Module::address_of(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::variable) return variable(symbol).address;
  uint64_t& address = function_addresses_[&symbol];
  if (address == 0) address = new_function_address();
  return address;
}

Function& Kernel::function() const {
  Function& found = object<Library>(library).module().function(name);
  found.kernels_settings = settings;
  return found;
}

Library::~Library() {
  managed_.reset();
  for (const auto& [name, handle] : kernels_) destroy_if_there(handle);
  for (const auto& [owner, handle] : modules_) destroy_if_there(handle);
}

Module& Library::module() {
  const Context* const current = current_context();
  if (current == nullptr) throw Refusal{CUDA_ERROR_INVALID_CONTEXT};
  if (const auto known = modules_.find(current->number); known != modules_.end()) {
    if (Object* const loaded = find_object(known->second)) return static_cast<Module&>(*loaded);
  }
  std::erase_if(modules_, [](const auto& each) { return find_object(each.second) == nullptr; });
  auto& made = create<Module>(code());
  made.shared = managed_;
  ++managed_->modules;
  modules_[current->number] = made.handle<CUmodule>();
  on_load(made);
  return made;
}

Kernel& Library::kernel(std::string_view name) {
  const auto known = kernels_.find(name);
  if (known != kernels_.end()) return object<Kernel>(known->second);
  auto& made = create_for_all_contexts<Kernel>();
  made.name = name;
  made.library = handle<CUlibrary>();
  kernels_.emplace(name, made.handle<CUkernel>());
  return made;
}

std::string brief_name(const std::string& kernel) {
  constexpr size_t kLongest = 100;
  const std::string whole = ptx::kernel_name(kernel);
  const bool is_brief = whole.size() <= kLongest || !whole.ends_with('>');
  return is_brief ? whole : ptx::without_last(whole, '<', '>') + "<...>";
}

Function& function_named_by(CUfunction handle) {
  if (const auto* kernel = dynamic_cast<Kernel*>(find_object(handle))) return kernel->function();
  return object<Function>(handle);
}

void refuse(int error, const std::string& why) {
  const char* name = cudaGetErrorName(static_cast<cudaError_t>(error));
  if (!is_runtime_call()) cuGetErrorName(static_cast<CUresult>(error), &name);
  const std::string place = call_site().text();
  note({.kind = "error",
        .place = place,
        .text = fmt::format("{}: error: {} returns {}: {}", place, call_name(), name, why)});
  throw Refusal{error};
}

}  // namespace adjudge::substitutes
