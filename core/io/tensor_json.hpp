// One tensor of a case file: dense, a view, lazy, or in a file.
#pragma once

#include <filesystem>
#include <string>

#include "core/io/json.hpp"
#include "core/model/tensor.hpp"

namespace adjudge {

/// A "file" is relative to `folder`. Throws InputError.
Tensor tensor_from_json(const JsonNode& node, const std::filesystem::path& folder);

/// How many digits a float narrower than f64 gets.
enum class Digits : uint8_t {
  shortest,  ///< Enough to round back to it: 0.1. A NaN keeps its sign.
  exact      ///< Enough to give its value to a reader that keeps f64: 0.10000000149011612.
};

/// On one line, with its data inline.
std::string tensor_to_json(const Tensor& tensor, Digits digits);
/// Saves the data of a tensor that is not lazy as `npy`, and refers to that file by its name alone.
std::string tensor_to_json_and_npy(const Tensor& tensor, const std::filesystem::path& npy);

/// The shortest JSON that reads back as this f64 and not as an integer: 2.0, -0.0, 1e-30, "nan".
std::string number_text(double value);

}  // namespace adjudge
