#include "cli/run/call_sites.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <utility>

#include "core/io/text.hpp"
#include "device/ptx/syntax.hpp"

namespace adjudge::cli {
namespace {

/// A function on the stack, or one that was inlined into it.
struct Caller {
  std::string function;  ///< Less its arguments of either kind.
  std::string source;    ///< Empty without debug information.
  std::string place;
};

std::string base_name(const std::string& path) { return std::filesystem::path(path).filename(); }

Caller caller_in(std::string function, const char* source, int64_t line) {
  if (source == nullptr) source = "";
  function.resize(std::min(function.size(), function.find_first_of("<(")));
  return {std::move(function), source, fmt::format("{}:{}", base_name(source), line)};
}

Dwarf_Word number_in(Dwarf_Die& scope, unsigned attribute) {
  Dwarf_Attribute storage;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&scope, attribute, &storage), &value);
  return value;
}

/// Innermost first. Each inlined function holds the line of its caller.
std::vector<Caller> inlined_callers(Dwfl_Module* module, uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = dwfl_module_addrdie(module, address, &bias);
  int line = 0;
  const char* source =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  Dwarf_Files* files = nullptr;
  if (unit == nullptr || source == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0)
    return {};
  Dwarf_Die* lexical = nullptr;
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes(unit, address - bias, &lexical) > 0
                        ? dwarf_getscopes_die(lexical, &scopes)
                        : 0;
  std::vector<Caller> callers;
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    const int tag = dwarf_tag(&scope);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) continue;
    const char* const name = dwarf_diename(&scope);
    callers.push_back(caller_in(name ? name : "", source, line));
    if (tag == DW_TAG_subprogram) break;
    source = dwarf_filesrc(files, number_in(scope, DW_AT_call_file), nullptr, nullptr);
    line = static_cast<int>(number_in(scope, DW_AT_call_line));
  }
  std::free(lexical);
  std::free(scopes);
  if (callers.empty()) callers.push_back(caller_in("", source, line));
  return callers;
}

Caller symbol_at(Dwfl_Module* module, const StackFrame& frame) {
  GElf_Off offset = 0;
  GElf_Sym symbol;
  const char* const name =
      dwfl_module_addrinfo(module, frame.address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (name == nullptr)
    return {.place = fmt::format("{}+{:#x}", base_name(frame.file), frame.address)};
  std::string function =
      caller_in(replace_all(ptx::demangled(name), "(anonymous namespace)::", ""), "", 0).function;
  function.erase(0, function.rfind(' ') + 1);
  return {.function = function, .place = fmt::format("{}+{:#x}", function, offset)};
}

bool is_stub(const Caller& caller) {
  return caller.function.find("__device_stub_") != std::string::npos;
}

/// nvcc gives each kernel a host function of its name, which calls a stub that holds that name too.
bool is_host_side_of_kernel(const Caller& caller, const Caller& stub) {
  const std::string name = caller.function.substr(caller.function.rfind(':') + 1);
  return stub.function.find(fmt::format("{}{}", name.size(), name)) != std::string::npos;
}

bool is_binding(const StackFrame& frame) {
  const std::string name = base_name(frame.file);
  return frame.file.find("/cuda/bindings/") != std::string::npos || name.starts_with("libffi") ||
         name.starts_with("python") || name.starts_with("libpython") || name.starts_with("_ctypes");
}

bool is_of_a_library(const Caller& caller) {
  if (!caller.source.empty()) {
    return ptx::is_of_toolkit(caller.source) || caller.source.ends_with(".stub.c") ||
           caller.source.find("/include/c++/") != std::string::npos ||
           caller.source.find("/sanitizer_common/") != std::string::npos ||
           caller.source.starts_with("/usr/include/");
  }
  return std::ranges::any_of(
      std::initializer_list<const char*>{"cudaMalloc", "cudaLaunch", "cudaMemcpy", "cudaEvent",
                                         "__", "thrust::", "cub::", "cuda::", "std::"},
      [&](const char* start) { return caller.function.starts_with(start); });
}

}  // namespace

Dwfl& CallSites::opened(const std::string& file) {
  // It looks on this machine alone, which the usual callback does not.
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_build_id_find_debuginfo};
  std::shared_ptr<Dwfl>& session = files_[file];
  if (!session) {
    session.reset(dwfl_begin(&kCallbacks), dwfl_end);
    dwfl_report_elf(session.get(), file.c_str(), file.c_str(), -1, 0, true);
    dwfl_report_end(session.get(), nullptr, nullptr);
  }
  return *session;
}

std::string CallSites::name(const Stack& stack) {
  std::string innermost;
  Caller stub;
  for (const StackFrame& frame : stack.frames) {
    if (base_name(frame.file).starts_with("libc.so")) continue;
    Dwfl_Module* const module = dwfl_addrmodule(&opened(frame.file), frame.address);
    std::vector<Caller> callers = inlined_callers(module, frame.address);
    if (callers.empty()) callers.push_back(symbol_at(module, frame));
    for (const Caller& caller : callers) {
      if (innermost.empty()) innermost = caller.place;
      if (is_stub(caller) && !is_stub(stub)) stub = caller;
      if (is_stub(caller) || is_of_a_library(caller)) continue;
      if (is_host_side_of_kernel(caller, std::exchange(stub, {}))) continue;
      // An extension's own CUDA code says more than the Python that called it, and a binding less.
      if (!stack.python_line.empty() && (caller.source.empty() || is_binding(frame)))
        return stack.python_line;
      lacked_lines_ = lacked_lines_ || caller.source.empty();
      return caller.place;
    }
  }
  return innermost.empty() ? "an unknown place" : innermost;
}

}  // namespace adjudge::cli
