// NumPy's .npy files. docs/cases.md says which ones are read.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/model/tensor.hpp"

namespace adjudge {

/// The most axes that a tensor from a file may have.
inline constexpr size_t kMaxRank = 32;

/// A row-major tensor from the bytes of a file. Throws InputError, and allocates in proportion to
/// `bytes` whatever the header claims.
Tensor parse_npy(std::string_view bytes);
/// Whether a file that starts with these bytes is one.
bool is_npy(std::string_view bytes);

/// The dtype that a tensor has in a file. NumPy lacks bf16 and cf16, so they widen, exactly.
DType npy_dtype(DType dtype);
std::string npy_bytes(const Tensor& tensor);
/// Throws CannotRun.
void save_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace adjudge
