// Whole-file reads and writes, and where this installation keeps things.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace adjudge {

/// Throws InputError, naming the file, if it cannot be read or is longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, size_t limit = size_t{1} << 31);

/// Creates the folders above it. A reader sees the old content or all of the new, never a part.
/// Throws CannotRun, naming the file and the cause.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// The folder above the running program's, which holds bin/ and share/.
std::filesystem::path installation_root();

/// The value of an environment variable; empty if it is not set.
std::filesystem::path path_variable(const char* name);

/// $ADJUDGE_CACHE, or adjudge/ in the user's cache folder.
std::filesystem::path cache_folder();

}  // namespace adjudge
