// One string names, selects, replays and waives a result: op/variant/suite/name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace adjudge {

/// Whether the glob `pattern` matches `id`, or a prefix of it that ends at a '.' or a '/'.
/// `*` also matches those two.
bool matches(const std::string& pattern, const std::string& id);

/// The op/variant part of an id.
std::string variant_of(const std::string& id);

/// The same in every run and on every machine. It seeds cases and names files.
uint64_t stable_hash(std::string_view text);

}  // namespace adjudge
