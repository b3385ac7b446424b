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

/// The headers in its `include_dirs` that the source may reach, by the name that includes each.
std::map<std::string, std::filesystem::path> headers_of(const Source& source);

/// Covers the source and every header in its `include_dirs` that it may reach, but not where those
/// folders are. Empty if the headers cannot be told without compiling, as with `#include MACRO`.
std::optional<std::string> cache_key(const Source& source, std::string_view compiler_identity);

}  // namespace adjudge::device
