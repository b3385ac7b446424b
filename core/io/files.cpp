#include "core/io/files.hpp"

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
#include <fstream>
#include <system_error>

#include "core/model/error.hpp"
#include "core/process/descriptor.hpp"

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
  const auto failure = [&](const std::string& cause) {
    return CannotRun(fmt::format("cannot write {}: {}", path.string(), cause));
  };
  std::error_code error;
  if (fs::is_other(path, error)) {
    const Descriptor device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (device.get() < 0 || !write_all(device.get(), content)) throw failure(last_error());
    return;
  }
  const fs::path target = fs::is_symlink(path, error) ? fs::weakly_canonical(path) : path;
  error.clear();
  if (target.has_parent_path()) fs::create_directories(target.parent_path(), error);
  if (error) throw failure(error.message());

  static std::atomic<unsigned> serial;
  const fs::path partial = fmt::format("{}.{}-{}.partial", target.string(), ::getpid(), serial++);
  const Descriptor file(::open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0 || !write_all(file.get(), content) ||
      ::rename(partial.c_str(), target.c_str()) != 0) {
    const std::string cause = last_error();
    ::unlink(partial.c_str());
    throw failure(cause);
  }
}

std::string start_of_file(const fs::path& path, size_t bytes) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return "";
  std::string start(bytes, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  return start;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (fs::exists(one, error)) return fs::equivalent(one, other, error);
  return fs::weakly_canonical(fs::absolute(one)) ==
         fs::weakly_canonical(fs::absolute(other), error);
}

void require_apart(const fs::path& output, const std::vector<fs::path>& sources) {
  for (const fs::path& source : sources) {
    if (source.empty() || !is_same_file(output, source)) continue;
    throw InputError(
        fmt::format("writing {} would replace {}, which this command reads; choose another name "
                    "for one of them",
                    output.string(), source.string()));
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

}  // namespace adjudge
