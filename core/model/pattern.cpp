#include "core/model/pattern.hpp"

#include <fnmatch.h>

namespace adjudge {

bool matches(const std::string& pattern, const std::string& id) {
  const auto glob = [&](const std::string& whole) {
    return ::fnmatch(whole.c_str(), id.c_str(), 0) == 0;
  };
  if (pattern.ends_with('.') || pattern.ends_with('/')) return glob(pattern + "*");
  return pattern == id || glob(pattern) || glob(pattern + "[./]*");
}

std::string variant_of(const std::string& id) {
  return id.substr(0, id.find('/', id.find('/') + 1));
}

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash ^ (hash >> 32);
}

}  // namespace adjudge
