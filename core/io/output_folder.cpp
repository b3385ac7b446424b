#include "core/io/output_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <cerrno>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

bool was_written_here(const std::filesystem::path& path, const OutputFile& file) {
  constexpr size_t kStartBytes = 4096;
  // An empty file holds nothing to lose, and a full disk leaves one.
  if (std::filesystem::is_regular_file(path) && std::filesystem::is_empty(path)) return true;
  return ::fnmatch(fmt::format("{}*", file.start).c_str(), start_of_file(path, kStartBytes).c_str(),
                   0) == 0;
}

}  // namespace

OutputFolder::OutputFolder(std::filesystem::path path, std::span<const OutputFile> files,
                           const std::vector<std::filesystem::path>& sources, bool keep_old)
    : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw InputError(fmt::format("--out {}: {}", path_.string(), error.message()));

  // The lock ends with the process, however that ends. A file system without locks goes unguarded.
  lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw CannotRun(
        fmt::format("another run is writing to {}; wait for it, or give this one its own --out",
                    path_.string()));
  }
  for (const OutputFile& file : files) require_apart(path_ / file.name, sources);
  std::vector<std::string> foreign;
  for (const OutputFile& file : files) {
    const fs::path old = path_ / file.name;
    if (!fs::exists(old)) continue;
    if (!was_written_here(old, file)) {
      foreign.push_back(old);
    } else if (!keep_old && !fs::remove(old, error)) {
      throw CannotRun(fmt::format("cannot remove {}: {}", old.string(), error.message()));
    }
  }
  if (foreign.empty()) return;
  throw InputError(fmt::format(
      "this run would replace {}, which adjudge did not write; move that, or choose another --out",
      fmt::join(foreign, " and ")));
}

}  // namespace adjudge
