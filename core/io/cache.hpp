// Keeping the cache of compiled code within its size. docs/devices.md has the rule.
#pragma once

#include <filesystem>

namespace adjudge {

/// $ADJUDGE_CACHE, or adjudge/ in the user's cache folder.
std::filesystem::path cache_folder();

/// Marks an entry as used now, so that it is among the last to go.
void touch_cache_entry(const std::filesystem::path& entry);

/// Removes the entries that have gone unused the longest, until the cache is within its limit.
/// Throws InputError if $ADJUDGE_CACHE_MIB is no number.
void trim_cache();

/// Tells of a new entry. Now and then it trims the cache.
void note_cache_growth(size_t bytes);

}  // namespace adjudge
