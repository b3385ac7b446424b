// Whole-file reads and writes, and where this installation keeps things.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace adjudge {

/// Throws InputError, naming the file, if it cannot be read or is longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, size_t limit = size_t{1} << 31);

/// Creates the folders above it. A reader sees the old content or all of the new, never a part.
/// A link is written through, and a device or pipe as it is. Throws CannotRun, naming the file and
/// the cause.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// Its first bytes; empty if it is no regular file, or cannot be read.
std::string start_of_file(const std::filesystem::path& path, size_t bytes);

/// Whether two paths lead to one file, which need not exist yet.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);
/// Throws InputError if writing `output` would replace one of the `sources`.
void require_apart(const std::filesystem::path& output,
                   const std::vector<std::filesystem::path>& sources);

/// The folder above the running program's, which holds bin/ and share/.
std::filesystem::path installation_root();

/// The value of an environment variable; empty if it is not set.
std::filesystem::path path_variable(const char* name);

}  // namespace adjudge
