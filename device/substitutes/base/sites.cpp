// Call sites, as the frames of a stack. Turning those into lines is left to `adjudge run`.
#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {
namespace {

/// Enough to get past a library such as Thrust, when nothing is inlined.
constexpr int kMostFrames = 48;

struct KnownSites {
  std::mutex mutex;
  std::map<std::pair<std::vector<const void*>, std::string>, Site> by_frames;
};

const link_map* library_at(const void* address) {
  Dl_info info{};
  void* library = nullptr;
  return ::dladdr1(address, &info, &library, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(library)
                                                                   : nullptr;
}

/// Its key comes from files and offsets, so every process of a program gives a site the same.
Site announce(std::span<const void* const> frames, const std::string& python_line) {
  static const link_map* const ours = library_at(&kMostFrames);
  std::vector<std::string> fields(1);
  std::string all = python_line;
  for (const void* frame : frames) {
    const link_map* library = library_at(frame);
    if (library == nullptr || library == ours) continue;
    std::error_code ignored;
    const char* const name = *library->l_name != '\0' ? library->l_name : "/proc/self/exe";
    fields.push_back(std::filesystem::canonical(name, ignored));
    fields.push_back(fmt::format("{:x}", reinterpret_cast<uintptr_t>(frame) - library->l_addr));
    all += fields.end()[-2] + fields.back();
  }
  fields.push_back(python_line);
  const Site site{std::hash<std::string>{}(all)};
  fields[0] = fmt::format("{:x}", site.key);
  tell(Topic::site, fields);
  return site;
}

}  // namespace

std::string Site::text() const { return fmt::format("{}{:x}{}", kStartOfSite, key, kEndOfSite); }

Site site_of(const void* instruction, const std::string& python_line) {
  std::array<void*, kMostFrames> stack{};
  const auto end = stack.begin() + ::backtrace(stack.data(), kMostFrames);
  std::vector<const void*> frames;
  // A sanitizer that stands in front of backtrace adds a frame of its own.
  auto caller = std::find(stack.begin(), end, __builtin_return_address(0));
  if (instruction != nullptr) {
    frames.push_back(instruction);
    caller = std::find(caller, end, instruction);
    if (caller != end) ++caller;
  }
  // A return address belongs to what follows the call.
  for (; caller != end; ++caller) frames.push_back(static_cast<const char*>(*caller) - 1);
  KnownSites& known = the<KnownSites>();
  const std::scoped_lock lock(known.mutex);
  const auto [entry, is_new] = known.by_frames.try_emplace({std::move(frames), python_line});
  if (is_new) entry->second = announce(entry->first.first, python_line);
  return entry->second;
}

}  // namespace adjudge::substitutes
