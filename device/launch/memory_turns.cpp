#include "device/launch/memory_turns.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "core/io/cache.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge::device {
namespace {

/// It ends with its process, even one that crashes. Without a writable cache it holds nothing.
class Turn {
 public:
  explicit Turn(int kind) {
    std::error_code ignored;
    std::filesystem::create_directories(cache_folder(), ignored);
    file_ = open((cache_folder() / "gpu.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (file_ >= 0 && flock(file_, kind) != 0 && errno == EINTR) continue;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (file_ >= 0) close(file_);
  }

 private:
  int file_;
};

}  // namespace

Outputs with_turns(bool large, const std::function<Outputs()>& attempt) {
  try {
    if (!large) return attempt();
    const Turn shared(LOCK_SH);
    return attempt();
  } catch (const OutOfMemory&) {
    const Turn alone(LOCK_EX);
    return attempt();
  }
}

}  // namespace adjudge::device
