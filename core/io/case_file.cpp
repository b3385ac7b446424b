#include "core/io/case_file.hpp"

#include <fmt/format.h>

#include "core/io/case_json.hpp"
#include "core/io/files.hpp"
#include "core/io/hash.hpp"
#include "core/io/tensor_json.hpp"
#include "core/ops/op.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;

/// Larger ones go to a .npy file.
bool is_saved_inline(const Tensor& tensor) {
  constexpr size_t kMaxInlineScalars = 1024;
  return tensor.storage().size() <= kMaxInlineScalars * size_of(scalar_type(tensor.dtype()));
}

/// Passes each param that names a file through `change`.
template <class Change>
Case with_paths(Case c, const Change& change) {
  for (const ParamSpec& spec : find_op(c.op).params) {
    if (!spec.is_path || !c.params.has(spec.name)) continue;
    const std::string& given = c.params.text(spec.name);
    if (given.empty()) throw InputError(fmt::format("param '{}' must name a file", spec.name));
    c.params.set(spec.name, std::string(change(fs::path(given))));
  }
  return c;
}

/// The copy is named by its content, so that all the cases of a folder share one.
std::string copy_into(const fs::path& folder, const fs::path& file) {
  const std::string hash = hash_of_file(file);
  const fs::path copy = folder / (hash + file.extension().string());
  if (!fs::exists(copy) || hash_of_file(copy) != hash) write_file_atomically(copy, read_file(file));
  return copy.filename();
}

}  // namespace

CaseFile load_case(const fs::path& path, const std::function<void(Case&)>& complete) {
  const JsonNode root = JsonNode::load(path);
  const fs::path folder = path.parent_path();
  const TensorCodec codec{[&](const JsonNode& node) { return tensor_from_json(node, folder); }};
  CaseFile file{.value = root.as<Case>(codec)};
  if (const std::optional<JsonNode> expect = root.find("expect")) {
    expect->allow_keys({"outputs", "grads"});
    if (const auto outputs = expect->find("outputs")) outputs->read(file.expected_outputs, codec);
    if (const auto grads = expect->find("grads")) grads->read(file.expected_grads, codec);
  }
  if (!complete) root.at("op");  // For its error.
  root.blame([&] {
    if (complete) complete(file.value);
    file.value = with_paths(std::move(file.value),
                            [&](const fs::path& given) { return fs::absolute(folder / given); });
    validate(file.value);
  });
  return file;
}

void save_case(const Case& c, const fs::path& path) {
  const Case portable =
      with_paths(c, [&](const fs::path& file) { return copy_into(path.parent_path(), file); });
  const auto write = [&](const std::string& place, const Tensor& tensor) {
    if (is_saved_inline(tensor)) return tensor_to_json(tensor, Digits::shortest);
    return tensor_to_json_and_npy(tensor, fs::path(path).replace_extension(place + ".npy"));
  };
  write_file_atomically(path,
                        Json::of(portable, TensorCodec{.write = write}).document({.spaced = true}));
}

std::string hash_of_case(const Case& c) {
  const auto write = [](const std::string&, const Tensor& tensor) {
    // Inline data lose a NaN's payload, so the hash leaves it out too.
    if (is_saved_inline(tensor)) return tensor_to_json(tensor, Digits::shortest);
    const Bytes& bytes = tensor.storage();
    return layout_to_json(tensor).add(
        "hash", hash_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  };
  return hash_of(Json::of(with_paths(c, hash_of_file), TensorCodec{.write = write}).text());
}

fs::path save_case_in(const fs::path& out, const Case& c, std::string_view label) {
  const std::string hash = hash_of_case(c);
  const auto is_same = [&](const fs::path& file) {
    try {
      return hash_of_case(load_case(file).value) == hash;
    } catch (const InputError&) {
      return false;
    }
  };
  for (int attempt = 0;; ++attempt) {
    const std::string name = hash_of(fmt::format("{} {} {}", label, hash, attempt));
    fs::path file = fmt::format("cases/{}-{:.10}.json", c.op, name);
    if (!fs::exists(out / file))
      save_case(c, out / file);
    else if (!is_same(out / file))
      continue;
    return file;
  }
}

std::string results_as_json(const TensorMap& outputs, const TensorMap& grads) {
  const auto write = [](const std::string&, const Tensor& tensor) {
    return tensor_to_json(tensor.is_lazy() ? tensor : tensor.contiguous(), Digits::exact);
  };
  const TensorCodec codec{.write = write};
  Json results = Json::object();
  results.add("outputs", Json::of(outputs, codec, "outputs"));
  return results.add("grads", Json::of(grads, codec, "grads")).document({.spaced = true});
}

}  // namespace adjudge
