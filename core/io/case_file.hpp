// Cases and tensors as JSON. docs/cases.md gives the format and its limits.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "core/model/case.hpp"

namespace adjudge {

struct CaseFile {
  Case value;  ///< Validated.
  /// The optional `expect`.
  TensorMap expected_outputs;
  TensorMap expected_grads;
};

/// Throws InputError, naming the file, the place in it and the cause.
/// `complete` may first fill in what the file leaves out, even its op.
CaseFile load_case(const std::filesystem::path& path,
                   const std::function<void(Case&)>& complete = {});

/// Writes a file that `load_case` reads back to the same case, wherever its folder is moved. Large
/// tensors, and copies of the files that params name, go beside it. Throws CannotRun.
void save_case(const Case& c, const std::filesystem::path& path);
/// Saves it under cases/ in `out`, under a name made from its content and `label`, so that it never
/// replaces another case or an edited one. Returns that file, relative to `out`.
std::filesystem::path save_case_in(const std::filesystem::path& out, const Case& c,
                                   std::string_view label);

/// By content: the same wherever the files that it names lie.
std::string hash_of_case(const Case& c);

/// {"outputs":{NAME:tensor},"grads":{INPUT:tensor}}, laid out for people, with a final newline.
std::string results_as_json(const TensorMap& outputs, const TensorMap& grads);

}  // namespace adjudge
