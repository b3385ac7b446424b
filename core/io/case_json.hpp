// A case as a JSON object, apart from how its tensors are stored. Case files and the worker
// protocol share it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/io/json.hpp"
#include "core/model/case.hpp"

namespace adjudge {

using TensorReader = std::function<Tensor(const JsonNode&)>;
/// Gives a tensor's JSON. `place` is its path in the document, such as "inputs.texels".
using TensorWriter = std::function<std::string(const std::string& place, const Tensor&)>;

/// Not validated. The keys "schema" and "expect" are left to the caller.
Case case_from_json(const JsonNode& node, const TensorReader& read);
/// One tensor a line, and no key for what has its default.
std::string case_to_json(const Case& c, const TensorWriter& write);

/// The tensors of the object under `key`; none if it is absent.
TensorMap tensors_from_json(const JsonNode& parent, std::string_view key, const TensorReader& read);
/// `"key": {NAME: tensor, ...}`, as a member of a top-level object.
std::string tensors_to_json(const std::string& key, const TensorMap& tensors,
                            const TensorWriter& write);

/// Case files of a later schema are refused.
inline constexpr int kCaseSchema = 1;

}  // namespace adjudge
