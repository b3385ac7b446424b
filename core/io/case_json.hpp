// A case as a JSON object, apart from how its tensors are stored. Case files and the worker
// protocol share it.
#pragma once

#include <functional>
#include <string>

#include "core/io/json.hpp"
#include "core/model/case.hpp"

namespace adjudge {

/// How tensors are stored. One that only reads or only writes leaves the other half empty.
struct TensorCodec {
  std::function<Tensor(const JsonNode&)> read;
  /// `place` is the tensor's path in the document, such as "inputs.texels".
  std::function<Json(const std::string& place, const Tensor&)> write;
};

/// `group` is the key that they are under.
Json write_json(const TensorMap& tensors, const TensorCodec& codec, std::string_view group);
void read_json(const JsonNode& node, TensorMap& tensors, const TensorCodec& codec,
               std::string_view group = {});

/// Reading does not validate the case, and leaves the key "expect" to the caller.
void json_fields(JsonFields& field, Case& c, const TensorCodec& codec);

Json write_json(const Params& params);
void read_json(const JsonNode& node, Params& params);
Json param_to_json(const Params::Value& value);

}  // namespace adjudge
