// Cases and tensors as JSON. docs/cases.md gives the format and its limits.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/case.hpp"

namespace adjudge {

struct CaseFile {
  Case value;  ///< Validated.
  /// The optional `expect`, for tests.
  TensorMap expected_outputs;
  TensorMap expected_grads;
};

/// Throws InputError, naming the file, the place in it and the cause.
/// `complete` may first fill in what the file leaves out, even its op.
CaseFile load_case(const std::filesystem::path& path,
                   const std::function<void(Case&)>& complete = {});

/// Writes a file that `load_case` reads back to an equal case, wherever the file is moved. Large
/// tensors go to .npy files beside it. Throws CannotRun.
void save_case(const Case& c, const std::filesystem::path& path);

/// {"outputs":{NAME:tensor},"grads":{INPUT:tensor}}, laid out for people, with a final newline.
std::string results_as_json(const TensorMap& outputs, const TensorMap& grads);

/// A number, or "nan", "inf" or "-inf".
nlohmann::ordered_json number_to_json(double value);

}  // namespace adjudge
