#include "core/io/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <mutex>
#include <optional>
#include <vector>

#include "core/io/files.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;

struct CacheEntry {
  fs::path path;
  uint64_t bytes = 0;
  time_t used = 0;
  bool may_be_open = false;  ///< Another run could still need it to be there.
};

uint64_t cache_limit() {
  const std::string text = path_variable("ADJUDGE_CACHE_MIB");
  const auto mebibytes = number_from<uint32_t>(text.empty() ? "2048" : text);
  if (!mebibytes)
    throw InputError(fmt::format("ADJUDGE_CACHE_MIB is '{}'; expected a whole number", text));
  return uint64_t{*mebibytes} << 20;
}

/// $ADJUDGE_CACHE may name a folder that holds a user's files too. Ours are named by hashes.
bool is_named_by_hash(const fs::path& path, std::string_view prefix, size_t digits) {
  const std::string name = path.stem();
  return name.size() == prefix.size() + digits && name.starts_with(prefix) &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
}

/// Empty if the folder is not there, as when another run has just removed it.
std::vector<fs::path> children_of(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator child(folder, error), end; !error && child != end;
       child.increment(error))
    children.push_back(child->path());
  return children;
}

void add_size(const fs::path& path, CacheEntry& entry) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return;
  entry.bytes += status.st_size;
  entry.used = std::max(entry.used, status.st_mtime);
  if (S_ISDIR(status.st_mode)) {
    for (const fs::path& child : children_of(path)) add_size(child, entry);
  } else {
    entry.used = std::max(entry.used, status.st_atime);
  }
}

std::vector<CacheEntry> cache_entries() {
  constexpr time_t kLongestUse = 3600;
  std::vector<CacheEntry> entries;
  const auto add = [&](const fs::path& path, bool is_read_at_once) {
    CacheEntry& entry = entries.emplace_back(path);
    add_size(path, entry);
    entry.may_be_open = !is_read_at_once && entry.used > std::time(nullptr) - kLongestUse;
  };
  for (const fs::path& ptx : children_of(cache_folder() / "ptx")) {
    if (is_named_by_hash(ptx, "", 32)) add(ptx, true);
  }
  for (const fs::path& source : children_of(cache_folder() / "warp/sources")) {
    if (is_named_by_hash(source, "adjudge_", 12)) add(source, false);
  }
  // Under each state of Warp's code lies a folder for its version, with one for each module.
  for (const fs::path& state : children_of(cache_folder() / "warp")) {
    if (!is_named_by_hash(state, "", 16)) continue;
    for (const fs::path& child : children_of(state)) {
      if (std::isdigit(child.filename().c_str()[0]) == 0) {
        add(child, false);
        continue;
      }
      for (const fs::path& module : children_of(child)) add(module, false);
    }
  }
  return entries;
}

}  // namespace

fs::path cache_folder() {
  if (fs::path chosen = path_variable("ADJUDGE_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path base = path_variable("XDG_CACHE_HOME"); !base.empty()) return base / "adjudge";
  if (const fs::path home = path_variable("HOME"); !home.empty())
    return home / ".cache" / "adjudge";
  return fs::temp_directory_path() / fmt::format("adjudge-{}", ::getuid());
}

void touch_cache_entry(const fs::path& entry) {
  // A read alone leaves the time of access as it is on most mounts.
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  ::utimensat(AT_FDCWD, entry.c_str(), times.data(), 0);
}

void trim_cache() {
  const uint64_t limit = cache_limit();
  std::vector<CacheEntry> entries = cache_entries();
  std::ranges::sort(entries, std::greater(), &CacheEntry::used);
  uint64_t kept = 0;
  for (const CacheEntry& entry : entries) {
    kept += entry.bytes;
    std::error_code read_only;
    if (kept > limit && !entry.may_be_open) fs::remove_all(entry.path, read_only);
  }
}

void note_cache_growth(size_t bytes) {
  static std::mutex mutex;
  static std::optional<uint64_t> since_trim;
  const std::scoped_lock lock(mutex);
  if (since_trim) *since_trim += bytes;
  // Many short runs add up too, so each trims at its first entry.
  if (since_trim && *since_trim < cache_limit() / 16) return;
  since_trim = 0;
  trim_cache();
}

}  // namespace adjudge
