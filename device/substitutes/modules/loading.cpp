// Code that a program loads itself: modules, libraries and links.
#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "device/substitutes/modules/lines.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {
namespace {

/// The compiler's options. Those that tune machine code have nothing to act on.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(unsigned count, const CUjit_option* options, void** values) {
    require(count == 0 || (options != nullptr && values != nullptr));
    for (unsigned i = 0; i < count; ++i) {
      require(options[i] >= 0 && options[i] < CU_JIT_NUM_OPTIONS);
      const bool on = values[i] != nullptr;
      if (options[i] == CU_JIT_GLOBAL_SYMBOL_COUNT && on) not_implemented("CU_JIT_GLOBAL_SYMBOL_*");
      if (options[i] == CU_JIT_OVERRIDE_DIRECTIVE_VALUES && on) {
        not_implemented("CU_JIT_OVERRIDE_DIRECTIVE_VALUES");
      }
      if (options[i] == CU_JIT_WALL_TIME) values[i] = nullptr;
      if (options[i] == CU_JIT_INFO_LOG_BUFFER) info_.text = static_cast<char*>(values[i]);
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) errors_.text = static_cast<char*>(values[i]);
      if (options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) info_.measure(values[i]);
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) errors_.measure(values[i]);
    }
    info_.write("");
    errors_.write("");
  }

  /// Turns what `read` finds wrong with an image into a refusal, and logs it.
  void logging(const std::function<void()>& read) const {
    try {
      read();
    } catch (const DamagedImage& error) {
      errors_.write(error.what());
      refuse(CUDA_ERROR_INVALID_IMAGE, fmt::format("the image is damaged: {}", error.what()));
    } catch (const ptx::Error& error) {
      errors_.write(error.what());
      refuse(CUDA_ERROR_INVALID_PTX, error.what());
    }
  }

 private:
  struct Log {
    void measure(void*& value) {
      length = &value;
      room = static_cast<unsigned>(reinterpret_cast<uintptr_t>(value));
    }
    void write(std::string_view message) const {
      if (text == nullptr || room == 0) return;
      const size_t copied = message.copy(text, room - 1);
      text[copied] = '\0';
      *length = std::bit_cast<void*>(copied);
    }

    char* text = nullptr;
    size_t room = 0;
    void** length = nullptr;
  };

  Log info_, errors_;
};

std::string contents_of_file(const char* path) {
  require(path != nullptr);
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(CUDA_ERROR_FILE_NOT_FOUND, fmt::format("{} cannot be opened", path));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

/// `source` is the start of an image, or all of one.
std::shared_ptr<const Code> code_from(const auto& source, const JitOptions& options) {
  std::shared_ptr<const Code> code;
  options.logging([&] {
    Image image;
    image.add(source);
    code = std::make_shared<Code>(std::move(image));
  });
  for (const std::string_view kernel : code->kernels()) {
    tell_kernel(kernel, [&] { return code.get(); });
  }
  return code;
}

struct LoadedLibrary : Library {
  explicit LoadedLibrary(std::shared_ptr<const Code> its_code) : held(std::move(its_code)) {}
  const std::shared_ptr<const Code>& code() override { return held; }

  std::shared_ptr<const Code> held;
};

struct Link : Object {
  void add(CUjitInputType type, std::string_view bytes, const char* name) {
    // The emulator has the device's runtime built in.
    if (type == CU_JIT_INPUT_LIBRARY && name && std::strstr(name, "cudadevrt")) return;
    require(type >= 0 && type < CU_JIT_NUM_INPUT_TYPES);
    if (type > CU_JIT_INPUT_FATBINARY) not_implemented("a link of host objects or of NVVM's IR");
    options.logging([&] { image.add(bytes); });
  }

  JitOptions options;
  Image image;
  std::string output;
};

void give_variable(CUdeviceptr* address, size_t* bytes, Module& module, const char* name,
                   bool managed = false) {
  require(name != nullptr && (address != nullptr || bytes != nullptr));
  const auto& symbol = module.code->symbol(name, ptx::Declaration::Kind::variable);
  require(symbol.managed || !managed, CUDA_ERROR_NOT_FOUND);
  const Variable variable = module.variable(symbol);
  if (address != nullptr) *address = variable.address;
  if (bytes != nullptr) *bytes = variable.bytes;
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return driver_call(__func__, [&] {
    require(module != nullptr && image != nullptr);
    *module = create<Module>(code_from(image, {count, options, values})).handle<CUmodule>();
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_call(__func__, [&] { cuModuleLoadDataEx(module, image, 0, nullptr, nullptr); });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return driver_call(__func__, [&] { cuModuleLoadData(module, image); });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return driver_call(__func__, [&] {
    require(module != nullptr);
    *module = create<Module>(code_from(contents_of_file(path), {})).handle<CUmodule>();
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return driver_call(__func__, [&] {
    require(object<Module>(handle).shared.expired(), CUDA_ERROR_NOT_PERMITTED);
    wait_for_device();
    destroy(object<Module>(handle));
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_call(__func__, Needs::device, [&] { give(mode, CU_MODULE_LAZY_LOADING); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return driver_call(__func__, Needs::device, [&] {
    require(name != nullptr);
    give(function, object<Module>(module).function(name).handle<CUfunction>());
  });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return driver_call(__func__, Needs::device,
                     [&] { give(count, object<Module>(module).code->kernels().size()); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned most, CUmodule handle) {
  return driver_call(__func__, Needs::device, [&] {
    auto& module = object<Module>(handle);
    const std::vector<std::string_view> names = module.code->kernels();
    for (size_t i = 0; i < std::min<size_t>(most, names.size()); ++i) {
      give(functions + i, module.function(names[i]).handle<CUfunction>());
    }
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return driver_call(__func__,
                     [&] { give_variable(address, bytes, object<Module>(module), name); });
}

// The library's own options are hints.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options,
                           void** values, unsigned count, CUlibraryOption* /*hints*/,
                           void** /*hint_values*/, unsigned /*hint_count*/) {
  return driver_call(__func__, Needs::device, [&] {
    require(library != nullptr && image != nullptr);
    const auto code = code_from(image, {count, options, values});
    *library = create_for_all_contexts<LoadedLibrary>(code).handle<CUlibrary>();
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* options,
                               void** values, unsigned count, CUlibraryOption* /*hints*/,
                               void** /*hint_values*/, unsigned /*hint_count*/) {
  return driver_call(__func__, Needs::device, [&] {
    require(library != nullptr);
    const auto code = code_from(contents_of_file(path), {count, options, values});
    *library = create_for_all_contexts<LoadedLibrary>(code).handle<CUlibrary>();
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return driver_call(__func__, Needs::device, [&] {
    object<LoadedLibrary>(library);
    if (current_context() != nullptr) wait_for_device();
    destroy(object<LoadedLibrary>(library));
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  return driver_call(__func__, Needs::device, [&] {
    require(name != nullptr);
    auto& library = object<Library>(handle);
    library.code()->symbol(name, adjudge::ptx::Declaration::Kind::kernel);
    give(kernel, library.kernel(name).handle<CUkernel>());
  });
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return driver_call(__func__, Needs::device,
                     [&] { give(count, object<Library>(library).code()->kernels().size()); });
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned most, CUlibrary handle) {
  return driver_call(__func__, Needs::device, [&] {
    auto& library = object<Library>(handle);
    const std::vector<std::string_view> names = library.code()->kernels();
    for (size_t i = 0; i < std::min<size_t>(most, names.size()); ++i) {
      give(kernels + i, library.kernel(names[i]).handle<CUkernel>());
    }
  });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_call(__func__,
                     [&] { give(module, object<Library>(library).module().handle<CUmodule>()); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                            const char* name) {
  return driver_call(
      __func__, [&] { give_variable(address, bytes, object<Library>(library).module(), name); });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                             const char* name) {
  return driver_call(__func__, [&] {
    give_variable(address, bytes, object<Library>(library).module(), name, true);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return driver_call(
      __func__, [&] { give(function, object<Kernel>(kernel).function().handle<CUfunction>()); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return driver_call(__func__, Needs::device,
                     [&] { give(library, object<Kernel>(kernel).library); });
}

CUresult cuLinkCreate(unsigned count, CUjit_option* options, void** values, CUlinkState* state) {
  return driver_call(__func__, [&] {
    require(state != nullptr);
    const JitOptions chosen(count, options, values);
    auto& link = create<Link>();
    link.options = chosen;
    *state = link.handle<CUlinkState>();
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t bytes,
                       const char* name, unsigned /*count*/, CUjit_option* /*options*/,
                       void** /*values*/) {
  return driver_call(__func__, Needs::device, [&] {
    require(data != nullptr);
    object<Link>(state).add(type, {static_cast<const char*>(data), bytes}, name);
  });
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path, unsigned /*count*/,
                       CUjit_option* /*options*/, void** /*values*/) {
  return driver_call(__func__, Needs::device,
                     [&] { object<Link>(state).add(type, contents_of_file(path), path); });
}

CUresult cuLinkComplete(CUlinkState state, void** image, size_t* bytes) {
  return driver_call(__func__, Needs::device, [&] {
    auto& link = object<Link>(state);
    link.options.logging([&] { const Code linked(link.image); });
    link.output = link.image.packed();
    give(image, link.output.data());
    if (bytes != nullptr) *bytes = link.output.size();
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return driver_call(__func__, Needs::device, [&] { destroy(object<Link>(state)); });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* options,
                                void** values, unsigned count, cudaLibraryOption* /*hints*/,
                                void** /*hint_values*/, unsigned /*hint_count*/) {
  return runtime_call(__func__, [&] {
    cuLibraryLoadData(library, image, reinterpret_cast<CUjit_option*>(options), values, count,
                      nullptr, nullptr, 0);
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                    cudaJitOption* options, void** values, unsigned count,
                                    cudaLibraryOption* /*hints*/, void** /*hint_values*/,
                                    unsigned /*hint_count*/) {
  return runtime_call(__func__, [&] {
    cuLibraryLoadFromFile(library, path, reinterpret_cast<CUjit_option*>(options), values, count,
                          nullptr, nullptr, 0);
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return runtime_call(__func__, [&] { cuLibraryUnload(library); });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return runtime_call(__func__, [&] { cuLibraryGetKernel(kernel, library, name); });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t library) {
  return runtime_call(__func__, [&] { cuLibraryGetKernelCount(count, library); });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned most,
                                        cudaLibrary_t library) {
  return runtime_call(__func__, [&] { cuLibraryEnumerateKernels(kernels, most, library); });
}

cudaError_t cudaLibraryGetGlobal(void** address, size_t* bytes, cudaLibrary_t library,
                                 const char* name) {
  return runtime_call(__func__, [&] {
    cuLibraryGetGlobal(reinterpret_cast<CUdeviceptr*>(address), bytes, library, name);
  });
}

cudaError_t cudaLibraryGetManaged(void** address, size_t* bytes, cudaLibrary_t library,
                                  const char* name) {
  return runtime_call(__func__, [&] {
    cuLibraryGetManaged(reinterpret_cast<CUdeviceptr*>(address), bytes, library, name);
  });
}
