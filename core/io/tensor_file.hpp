// Tensors from the files that users have: .npy, .npz and .safetensors. docs/cases.md has the rules.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/tensor.hpp"

namespace adjudge {

/// A row-major tensor of the file's own dtype. The content tells the format, not the name. `member`
/// chooses among the tensors of an archive, and may be empty if there is only one. Throws
/// InputError, naming the file and the cause.
Tensor load_tensor(const std::filesystem::path& path, const std::string& member = "");

}  // namespace adjudge
