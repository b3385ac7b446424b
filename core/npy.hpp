// NumPy's .npy files. docs/cases.md says which ones are read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/tensor.hpp"

namespace adjudge {

/// The most axes that a tensor from a file may have.
inline constexpr size_t kMaxRank = 32;

/// A row-major tensor from the bytes of a file. bool becomes u8, and uint64 becomes i64 if it fits.
/// Throws InputError, and allocates in proportion to `bytes` whatever the header claims.
Tensor parse_npy(std::string_view bytes);
/// With a `dtype`, converts: a float type rounds, and an integer type must hold every value.
/// Throws InputError, naming the file and the cause.
Tensor load_npy(const std::filesystem::path& path, std::optional<DType> dtype = std::nullopt);

/// The dtype that a tensor has in a file. NumPy lacks bf16 and cf16, so they widen, exactly.
DType npy_dtype(DType dtype);
std::string npy_bytes(const Tensor& tensor);
/// Throws CannotRun.
void save_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace adjudge
