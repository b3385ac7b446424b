// What compiled PTX depends on, as a hash.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "device/runtime/compiler.hpp"

namespace adjudge::device {

/// Without a byte order mark, which NVRTC refuses, and with LF for each CR that ends a line alone.
std::string as_plain_text(std::string_view saved);

/// What one reading of the source, and of every header in its `include_dirs` that it may reach,
/// shows.
struct Dependencies {
  /// Covers their content, but not where the folders are. Empty if the headers cannot be told
  /// without compiling, as with `#include MACRO`.
  std::optional<std::string> key;
  /// NVRTC reads a header from disk as it is, so one that is no plain text is handed over in
  /// memory. Each name for it leads to its full path, so that `#pragma once` and its own includes
  /// still work.
  std::map<std::string, std::string> mended_headers;
};

Dependencies dependencies_of(const Source& source, std::string_view compiler_identity);

}  // namespace adjudge::device
