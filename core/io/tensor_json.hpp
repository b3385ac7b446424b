// One tensor of a case file: dense, a view, lazy, or in a file.
#pragma once

#include <filesystem>

#include "core/io/json.hpp"
#include "core/model/tensor.hpp"

namespace adjudge {

/// By its name.
void read_json(const JsonNode& node, DType& dtype);

/// A "file" is relative to `folder`. Throws InputError.
Tensor tensor_from_json(const JsonNode& node, const std::filesystem::path& folder);

/// How many digits a float narrower than f64 gets.
enum class Digits : uint8_t {
  shortest,  ///< Enough to round back to it: 0.1. A NaN keeps its sign.
  exact      ///< Enough to give its value to a reader that keeps f64: 0.10000000149011612.
};

/// Its dtype and shape, and its strides and offset if it is a view. The caller adds the data.
Json layout_to_json(const Tensor& tensor);
/// With its data inline.
Json tensor_to_json(const Tensor& tensor, Digits digits);
/// Saves the data of a tensor that is not lazy as `npy`, and refers to that file by its name alone.
Json tensor_to_json_and_npy(const Tensor& tensor, const std::filesystem::path& npy);

}  // namespace adjudge
