// What compiled code tells the runtime before main: its fat binaries, kernels and variables.
#include <fmt/format.h>

#include <list>
#include <unordered_map>

#include "device/substitutes/launches/launch.hpp"
#include "device/substitutes/modules/lines.hpp"
#include "device/substitutes/modules/symbols.hpp"

namespace adjudge::substitutes {
namespace {

/// Only pointers into the program, until something in it is used.
struct FatBinary {
  struct Name {
    enum class Kind : uint8_t { kernel, variable, managed };

    const void* on_host;  ///< For a managed variable, where the host keeps its address.
    const char* on_device;
    Kind kind;
    FatBinary* binary;
  };

  Library& library();
  /// Throws DamagedImage and ptx::Error.
  const std::shared_ptr<const Code>& code() {
    if (!opened) {
      Image image;
      image.add(wrapper);
      opened = std::make_shared<Code>(std::move(image));
    }
    return opened;
  }

  const void* wrapper = nullptr;
  std::list<Name> names;
  std::shared_ptr<const Code> opened;
  CUlibrary handle = nullptr;
};

struct Registered {
  /// A template's kernel may be in several fat binaries.
  std::unordered_multimap<const void*, const FatBinary::Name*> by_host_address;
};

class RegisteredLibrary : public Library {
 public:
  explicit RegisteredLibrary(FatBinary& binary) : binary_(binary) {}

  const std::shared_ptr<const Code>& code() override try {
    return binary_.code();
  } catch (const std::runtime_error& error) {
    stop("a fat binary", fmt::format("the fat binary that the program uses at {} is damaged: {}",
                                     call_site().text(), error.what()));
  }

 private:
  void on_load(Module& module) override {
    for (const FatBinary::Name& name : binary_.names) {
      if (name.kind != FatBinary::Name::Kind::managed) continue;
      *static_cast<uint64_t*>(const_cast<void*>(name.on_host)) =
          module.address_of(code()->symbol(name.on_device, ptx::Declaration::Kind::variable));
    }
  }

  FatBinary& binary_;
};

Library& FatBinary::library() {
  if (!handle) handle = create_for_all_contexts<RegisteredLibrary>(*this).handle<CUlibrary>();
  return object<Library>(handle);
}

FatBinary& binary_of(void** handle) { return *reinterpret_cast<FatBinary*>(handle); }

void add_name(void** handle, const void* on_host, const char* on_device,
              FatBinary::Name::Kind kind) {
  locked([&] {
    FatBinary& binary = binary_of(handle);
    the<Registered>().by_host_address.emplace(
        on_host, &binary.names.emplace_back(on_host, on_device, kind, &binary));
  });
}

const FatBinary::Name* registered_name(const void* on_host) {
  const auto& all = the<Registered>().by_host_address;
  const auto found = all.find(on_host);
  return found == all.end() ? nullptr : found->second;
}

Kernel* registered_kernel(const void* host_function) {
  const FatBinary::Name* const name = registered_name(host_function);
  if (!name || name->kind != FatBinary::Name::Kind::kernel) return nullptr;
  return &name->binary->library().kernel(name->on_device);
}

/// Host code names a managed variable by the address of its memory.
const FatBinary::Name* managed_name(const void* memory) {
  for (const auto& [on_host, name] : the<Registered>().by_host_address) {
    const bool managed = name->kind == FatBinary::Name::Kind::managed;
    if (managed && memory && *static_cast<void* const*>(on_host) == memory) return name;
  }
  return nullptr;
}

void tell_kernels(FatBinary& binary) {
  bool damaged = false;
  const auto code = [&]() -> const Code* {
    try {
      return damaged ? nullptr : binary.code().get();
    } catch (const std::runtime_error&) {
      damaged = true;
      return nullptr;
    }
  };
  for (const FatBinary::Name& name : binary.names) {
    if (name.kind == FatBinary::Name::Kind::kernel) tell_kernel(name.on_device, code);
  }
}

}  // namespace

CUfunction function_of(const void* host_function) {
  const Object* named = registered_kernel(host_function);
  if (named == nullptr) named = find_object(host_function);
  if (const auto* kernel = dynamic_cast<const Kernel*>(named)) named = &kernel->function();
  require(dynamic_cast<const Function*>(named) != nullptr, cudaErrorInvalidDeviceFunction);
  return named->handle<CUfunction>();
}

const void* host_function_of(CUfunction function) {
  const std::string& wanted = object<Function>(function).name;
  for (const auto& [on_host, name] : the<Registered>().by_host_address) {
    const bool may_be = name->kind == FatBinary::Name::Kind::kernel && name->on_device == wanted;
    if (may_be && function_of(on_host) == function) return on_host;
  }
  return function;
}

Variable variable_of(const void* symbol) {
  const FatBinary::Name* name = registered_name(symbol);
  if (name == nullptr) name = managed_name(symbol);
  if (name == nullptr) throw Refusal{cudaErrorInvalidSymbol};
  Module& module = name->binary->library().module();
  return module.variable(module.code->symbol(name->on_device, ptx::Declaration::Kind::variable,
                                             cudaErrorInvalidSymbol));
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

// NOLINTBEGIN(bugprone-reserved-identifier): the compilers call these.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(new FatBinary{.wrapper = wrapper});
}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

void __cudaRegisterFunction(void** handle, const char* on_host, char* /*function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  add_name(handle, on_host, name, FatBinary::Name::Kind::kernel);
}

void __cudaRegisterVar(void** handle, char* on_host, char* /*address*/, const char* name,
                       int /*external*/, size_t /*bytes*/, int /*constant*/, int /*global*/) {
  add_name(handle, on_host, name, FatBinary::Name::Kind::variable);
}

void __cudaRegisterManagedVar(void** handle, void** on_host, char* /*address*/, const char* name,
                              int /*external*/, size_t /*bytes*/, int /*constant*/,
                              int /*global*/) {
  add_name(handle, static_cast<void*>(on_host), name, FatBinary::Name::Kind::managed);
}

/// Before the host first uses a managed variable.
char __cudaInitModule(void** handle) {
  const auto load = [&] { binary_of(handle).library().module(); };
  return runtime_call("the first use of a __managed__ variable", load) == cudaSuccess ? 1 : 0;
}

void __cudaUnregisterFatBinary(void** handle) {
  const std::unique_ptr<FatBinary> binary(&binary_of(handle));
  locked([&] {
    tell_kernels(*binary);
    if (binary->handle) destroy(binary->library());
    auto& all = the<Registered>().by_host_address;
    for (const FatBinary::Name& name : binary->names) {
      auto entry = all.equal_range(name.on_host).first;
      while (entry->second != &name) ++entry;
      all.erase(entry);
    }
  });
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  return cudaGetKernel(kernel, host_function);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  return runtime_call(__func__, Needs::nothing, [&] {
    const Kernel* found = registered_kernel(host_function);
    if (!found) found = &object<Kernel>(host_function, cudaErrorInvalidDeviceFunction);
    give(kernel, found->handle<cudaKernel_t>());
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* host_function) {
  return runtime_call(__func__, [&] { give(function, function_of(host_function)); });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return runtime_call(__func__,
                      [&] { give(address, std::bit_cast<void*>(variable_of(symbol).address)); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return runtime_call(__func__, [&] { give(bytes, variable_of(symbol).bytes); });
}
