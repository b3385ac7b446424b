#include "device/runtime/nvrtc/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "core/model/error.hpp"

namespace adjudge::device {

SharedLibrary::SharedLibrary(const std::string& name, std::string problem)
    : handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)), problem_(std::move(problem)) {
  if (handle_ == nullptr) throw CannotRun(problem_ + " (" + ::dlerror() + ")");
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = ::dlsym(handle_, symbol);
  if (address == nullptr)
    throw CannotRun(problem_ + " (" + path().string() + " lacks " + symbol + ")");
  return address;
}

std::filesystem::path SharedLibrary::path() const {
  link_map* map = nullptr;
  ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_name;
}

}  // namespace adjudge::device
