#include "device/launch/memory_turns.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/io/cache.hpp"
#include "core/model/error.hpp"
#include "core/process/descriptor.hpp"

namespace adjudge::device {
namespace {

/// It ends with its process, even one that crashes. Without a writable cache it holds nothing.
Descriptor take_turn(int kind) {
  std::error_code ignored;
  std::filesystem::create_directories(cache_folder(), ignored);
  Descriptor file(open((cache_folder() / "gpu.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  while (flock(file.get(), kind) != 0 && errno == EINTR) continue;
  return file;
}

}  // namespace

Outputs with_turns(bool large, const std::function<Outputs()>& attempt) {
  try {
    if (!large) return attempt();
    const Descriptor shared = take_turn(LOCK_SH);
    return attempt();
  } catch (const OutOfMemory&) {
    const Descriptor alone = take_turn(LOCK_EX);
    return attempt();
  }
}

}  // namespace adjudge::device
