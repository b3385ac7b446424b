// The stand-in's modules and launches.
#include <cstdio>

#include "core/model/error.hpp"
#include "device/runtime/ptx_entries.hpp"
#include "device/runtime/stand_in/state.hpp"

namespace adjudge::device::stand_in {
namespace {

struct Function : Object {
  std::shared_ptr<const Module> code;
  PtxEntry entry;
  /// The emulator does not tell a kernel's static shared memory, so every kernel claims this much.
  int static_shared_bytes = 1024;
  int dynamic_shared_limit = 48 * 1024 - static_shared_bytes;
};

struct LoadedModule : Object {
  std::map<std::string, CUfunction> functions;
};

void write_log(std::span<const CUjit_option> options, void** values, const char* message) {
  char* buffer = nullptr;
  size_t size = 0;
  for (size_t i = 0; i < options.size(); ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) buffer = static_cast<char*>(values[i]);
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      size = reinterpret_cast<size_t>(values[i]);
  }
  if (buffer != nullptr) std::snprintf(buffer, size, "%s", message);
}

}  // namespace
}  // namespace adjudge::device::stand_in

using namespace adjudge;
using namespace adjudge::device::stand_in;

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return call_in_context([&](State& state) {
    const std::string ptx = static_cast<const char*>(image);
    std::shared_ptr<const device::Module> code;
    try {
      code = state.emulator->load(ptx);
    } catch (const InputError& error) {
      write_log({options, count}, values, error.what());
      throw Refusal{CUDA_ERROR_INVALID_PTX};
    }
    const auto module = std::make_shared<LoadedModule>();
    for (const device::PtxEntry& entry : device::entries_of(ptx)) {
      const auto function = std::make_shared<Function>();
      function->code = code;
      function->entry = entry;
      module->functions[entry.name] = state.add<CUfunction>(function);
    }
    *handle = state.add<CUmodule>(module);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call_in_context([&](State& state) {
    for (const auto& named : state.get<LoadedModule>(module).functions)
      state.objects.erase(named.second);
    state.objects.erase(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call_in_context([&](State& state) {
    const auto& functions = state.get<LoadedModule>(module).functions;
    require(functions.contains(name), CUDA_ERROR_NOT_FOUND);
    *function = functions.at(name);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return call_in_context([&](State& state) {
    require(attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    *value = state.get<Function>(function).static_shared_bytes;
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return call_in_context([&](State& state) {
    auto& function = state.get<Function>(handle);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    require(value >= 0 && value <= kSharedBytesOptIn - function.static_shared_bytes);
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return call_in_context([&](State& state) {
    const auto& function = state.get<Function>(handle);
    require(extra == nullptr && (arguments != nullptr || function.entry.parameters.empty()));
    require(shared_bytes <= static_cast<unsigned>(function.dynamic_shared_limit));
    device::Launch launch{.entry = function.entry.name,
                          .grid = {grid_x, grid_y, grid_z},
                          .block = {block_x, block_y, block_z},
                          .shared_bytes = shared_bytes,
                          .checks = false};
    for (const device::PtxParameter& parameter : function.entry.parameters) {
      const auto* bytes = static_cast<const std::byte*>(*arguments++);
      launch.arguments.emplace_back(bytes, bytes + parameter.bytes);
    }
    // A bad shape is refused now, and a fault shows only later. Running no block tells them apart.
    device::Launch rehearsal = launch;
    rehearsal.blocks = {{0, 0}};
    state.memory->launch(*function.code, rehearsal);
    state.get<Stream>(stream).pending.emplace_back([&state, launch, code = function.code] {
      if (!state.memory->launch(*code, launch).findings.empty())
        state.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      require(state.fault == CUDA_SUCCESS, state.fault);
    });
  });
}
