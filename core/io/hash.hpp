// Telling things apart by their content.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace adjudge {

/// XXH3-128, as 32 hexadecimal digits.
std::string hash_of(std::string_view bytes);

/// Of a file's content. It is read again only once its size or time has changed. Throws InputError.
std::string hash_of_file(const std::filesystem::path& path);

}  // namespace adjudge
