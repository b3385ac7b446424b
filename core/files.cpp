#include "core/files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/descriptor.hpp"
#include "core/error.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string read_file(const fs::path& path, size_t limit) {
  const auto failure = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}", path.string(), cause));
  };
  const std::string too_large =
      fmt::format("the file is too large: the limit is {} MiB", limit >> 20);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) throw failure(last_error());
  if (static_cast<size_t>(status.st_size) > limit) throw failure(too_large);

  // Reads to the end, not to st_size, so that pipes work.
  std::string content;
  content.reserve(status.st_size);
  std::array<char, 1 << 16> chunk{};
  for (ssize_t got = -1; got != 0;) {
    got = ::read(file.get(), chunk.data(), chunk.size());
    if (got < 0 && errno != EINTR) throw failure(last_error());
    if (got > 0) content.append(chunk.data(), got);
    if (content.size() > limit) throw failure(too_large);
  }
  return content;
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  static std::atomic<unsigned> serial;
  const fs::path partial = fmt::format("{}.{}-{}.partial", path.string(), ::getpid(), serial++);
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) throw CannotRun(fmt::format("cannot write {}: {}", path.string(), error.message()));

  const Descriptor file(::open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0 || !write_all(file.get(), content) ||
      ::rename(partial.c_str(), path.c_str()) != 0) {
    const std::string cause = last_error();
    ::unlink(partial.c_str());
    throw CannotRun(fmt::format("cannot write {}: {}", path.string(), cause));
  }
}

fs::path installation_root() {
  static const fs::path root = [] {
    Dl_info info{};
    link_map* object = nullptr;
    ::dladdr1(&root, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    // The loader gives a name to each library, but none to the program.
    const bool in_library = object != nullptr && object->l_name[0] != '\0';
    const fs::path file =
        in_library ? fs::canonical(object->l_name) : fs::read_symlink("/proc/self/exe");
    return file.parent_path().parent_path();
  }();
  return root;
}

fs::path path_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path cache_folder() {
  if (fs::path chosen = path_variable("ADJUDGE_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path base = path_variable("XDG_CACHE_HOME"); !base.empty()) return base / "adjudge";
  if (const fs::path home = path_variable("HOME"); !home.empty())
    return home / ".cache" / "adjudge";
  return fs::temp_directory_path() / fmt::format("adjudge-{}", ::getuid());
}

}  // namespace adjudge
