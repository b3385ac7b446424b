#include "core/io/hash.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <map>
#include <mutex>
#include <tuple>

#include "core/io/files.hpp"

namespace adjudge {

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of_file(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  static std::mutex mutex;
  static std::map<std::tuple<fs::path, uintmax_t, fs::file_time_type>, std::string> known;
  std::error_code left_to_the_read;
  const std::scoped_lock lock(mutex);
  std::string& hash = known[{path, fs::file_size(path, left_to_the_read),
                             fs::last_write_time(path, left_to_the_read)}];
  if (hash.empty()) hash = hash_of(read_file(path));
  return hash;
}

}  // namespace adjudge
