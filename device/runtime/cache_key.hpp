// What compiled PTX depends on, as a hash.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "device/runtime/compiler.hpp"

namespace adjudge::device {

/// XXH3-128, as 32 hexadecimal digits.
std::string hash_of(std::string_view bytes);

/// Covers the source and every header in its `include_dirs` that it may reach, but not where those
/// folders are. Empty if the headers cannot be told without compiling, as with `#include MACRO`.
std::optional<std::string> cache_key(const Source& source, std::string_view compiler_identity);

}  // namespace adjudge::device
