// .nvdb files, and raw grid buffers. docs/nanovdb.md says which ones are read.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <variant>

#include "core/io/nanovdb/grid.hpp"

namespace adjudge::nanovdb {

/// A grid of a file, by its number, from 0, or by its name.
using Selector = std::variant<int64_t, std::string>;

/// Checks the whole file's framing, and parses the one grid. What is unpacked may take up to
/// `limit` bytes. Throws InputError.
Grid parse_file(std::span<const std::byte> file, const Selector& selector = 0,
                size_t limit = kMaxGridBytes);

/// The last few grids are kept for as long as their files stay the same. Thread-safe.
/// Throws InputError, naming the file and the cause.
std::shared_ptr<const Grid> load_grid(const std::filesystem::path& path,
                                      const Selector& selector = 0);

enum class Codec : uint8_t { none, zip, blosc };

/// A .nvdb file that holds these grids' buffers.
Bytes file_bytes(const std::vector<Bytes>& buffers, Codec codec);

}  // namespace adjudge::nanovdb
