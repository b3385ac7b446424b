#include "core/case_file.hpp"

#include <fmt/format.h>

#include "core/case_json.hpp"
#include "core/files.hpp"
#include "core/op.hpp"
#include "core/tensor_json.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;

/// A saved tensor with more scalars than this goes to a .npy file.
constexpr size_t kMaxInlineScalars = 1024;

void check_schema(const JsonNode& root) {
  const std::optional<JsonNode> schema = root.find("schema");
  if (!schema || schema->integer(1) <= kCaseSchema) return;
  root.fail(fmt::format("it has schema {}, from a newer adjudge; this one reads schema {}",
                        schema->integer(), kCaseSchema));
}

/// Makes the params that name files absolute, so that they mean the same from any folder.
void anchor_paths(Case& c, const fs::path& folder) {
  for (const ParamSpec& spec : find_op(c.op).params) {
    if (!spec.is_path || !c.params.has(spec.name)) continue;
    const std::string& given = c.params.text(spec.name);
    if (given.empty()) throw InputError(fmt::format("param '{}' must name a file", spec.name));
    c.params.set(spec.name, fs::absolute(folder / given).string());
  }
}

}  // namespace

CaseFile load_case(const fs::path& path, const std::function<void(Case&)>& complete) {
  const JsonNode root = JsonNode::load(path);
  check_schema(root);
  const fs::path folder = path.parent_path();
  const TensorReader read = [&](const JsonNode& node) { return tensor_from_json(node, folder); };
  CaseFile file{.value = case_from_json(root, read)};
  if (const std::optional<JsonNode> expect = root.find("expect")) {
    expect->allow_keys({"outputs", "grads"});
    file.expected_outputs = tensors_from_json(*expect, "outputs", read);
    file.expected_grads = tensors_from_json(*expect, "grads", read);
  }
  if (!complete) root.at("op");  // For its error.
  root.blame([&] {
    if (complete) complete(file.value);
    anchor_paths(file.value, folder);
    validate(file.value);
  });
  return file;
}

void save_case(const Case& c, const fs::path& path) {
  Case anchored = c;
  anchor_paths(anchored, {});
  const TensorWriter write = [&](const std::string& place, const Tensor& tensor) {
    if (tensor.storage().size() <= kMaxInlineScalars * size_of(scalar_type(tensor.dtype()))) {
      return tensor_to_json(tensor, Digits::shortest);
    }
    return tensor_to_json_and_npy(tensor, fs::path(path).replace_extension(place + ".npy"));
  };
  write_file_atomically(path, case_to_json(anchored, write));
}

std::string results_as_json(const TensorMap& outputs, const TensorMap& grads) {
  const TensorWriter write = [](const std::string&, const Tensor& tensor) {
    return tensor_to_json(tensor.is_lazy() ? tensor : tensor.contiguous(), Digits::exact);
  };
  return fmt::format("{{\n {},\n {}\n}}\n", tensors_to_json("outputs", outputs, write),
                     tensors_to_json("grads", grads, write));
}

}  // namespace adjudge
