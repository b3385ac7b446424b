#include "oracles/protocol.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "core/io/case_json.hpp"
#include "core/io/profile_json.hpp"

namespace adjudge::oracles {
namespace {

/// Appends to the payload, aligned for any element, and gives "[begin, length]".
std::string put(std::span<const std::byte> bytes, std::string& payload) {
  payload.resize((payload.size() + 15) / 16 * 16);
  const size_t begin = payload.size();
  payload.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return fmt::format("[{}, {}]", begin, bytes.size());
}

/// The bytes that "[begin, length]" names, which must be whole items.
std::span<const std::byte> get(const JsonNode& node, const std::string& payload,
                               size_t item_bytes) {
  const auto size = static_cast<int64_t>(payload.size());
  const int64_t begin = node[0].integer(0, size);
  const int64_t length = node[1].integer(0, size - begin);
  if (length % item_bytes != 0) node.fail(fmt::format("not a multiple of {} bytes", item_bytes));
  return std::as_bytes(std::span(payload)).subspan(begin, length);
}

std::string encode_tensor(const Tensor& tensor, std::string& payload) {
  std::string text = fmt::format(R"({{"dtype": "{}", "shape": {}, )", name_of(tensor.dtype()),
                                 to_string(tensor.shape()));
  if (!tensor.is_contiguous()) {
    text += fmt::format(R"("strides": {}, "offset": {}, )", to_string(tensor.strides()),
                        tensor.offset());
  }
  if (!tensor.is_lazy()) return text + R"("data": )" + put(tensor.storage(), payload) + "}";

  std::vector<int64_t> indices;
  Bytes elements;
  for (const auto& [index, element] : tensor.patches()) {
    indices.push_back(index);
    elements.insert(elements.end(), element.begin(), element.end());
  }
  text += R"("fill": )" + put(tensor.storage(), payload);
  text += R"(, "patch_indices": )" + put(std::as_bytes(std::span(indices)), payload);
  return text + R"(, "patch_data": )" + put(elements, payload) + "}";
}

void decode_patches(const JsonNode& node, const std::string& payload, Tensor& tensor) {
  const size_t width = size_of(tensor.dtype());
  const auto indices = get(node.at("patch_indices"), payload, sizeof(int64_t));
  const auto elements = get(node.at("patch_data"), payload, width);
  if (indices.size() / sizeof(int64_t) != elements.size() / width)
    node.fail("each patch needs one index");
  for (size_t i = 0; i < elements.size() / width; ++i) {
    int64_t index = 0;
    std::memcpy(&index, &indices[i * sizeof index], sizeof index);
    if (index < 0 || index >= tensor.count()) node.fail("a patch lies outside the tensor");
    tensor.set_element_bytes(index, elements.subspan(i * width, width));
  }
}

Tensor decode_tensor(const JsonNode& node, const std::string& payload) {
  const DType dtype = parse_dtype(node.at("dtype").text());
  const Shape shape = node.at("shape").integers();
  const bool lazy = node.find("fill").has_value();
  const auto held = get(node.at(lazy ? "fill" : "data"), payload, size_of(dtype));
  Bytes storage(held.begin(), held.end());
  if (lazy) {
    Tensor tensor = Tensor::lazy_from_bytes(dtype, shape, std::move(storage));
    decode_patches(node, payload, tensor);
    return tensor;
  }
  if (!node.find("strides")) return Tensor::from_bytes(dtype, shape, std::move(storage));
  return Tensor::view(dtype, shape, node.at("strides").integers(), node.at("offset").integer(),
                      std::move(storage));
}

TensorWriter writer_to(Message& message) {
  return [&](const std::string&, const Tensor& tensor) {
    return encode_tensor(tensor, message.payload);
  };
}

TensorReader reader_from(const Message& message) {
  return [&](const JsonNode& node) { return decode_tensor(node, message.payload); };
}

constexpr std::array<std::pair<const char*, TensorMap Outputs::*>, 4> kTensorGroups{
    {{"outputs", &Outputs::outputs},
     {"grads", &Outputs::grads},
     {"inputs_after", &Outputs::inputs_after},
     {"seeds_after", &Outputs::seeds_after}}};

Outputs decode_outputs(const JsonNode& node, const TensorReader& read) {
  node.allow_keys({"outputs", "grads", "inputs_after", "seeds_after", "profile", "deterministic",
                   "findings", "declined_grads"});
  Outputs outputs;
  for (const auto& [key, group] : kTensorGroups)
    outputs.*group = tensors_from_json(node, key, read);
  if (const auto profile = node.find("profile")) outputs.profile = profile_from_json(*profile);
  if (const auto promise = node.find("deterministic")) outputs.deterministic = promise->flag();
  if (const auto findings = node.find("findings")) outputs.findings = findings->texts();
  if (const auto names = node.find("declined_grads")) outputs.declined_grads = names->texts();
  return outputs;
}

Description decode_description(const JsonNode& node) {
  const JsonNode capabilities = node.at("capabilities");
  return {node.at("name").text(),
          node.at("device").text(),
          node.at("device_detail").text(),
          node.at("compiler").text(),
          node.at("assumptions").texts(),
          {capabilities.at("buffers").flag(), capabilities.at("launch").flag(),
           capabilities.find("stated_ties") && capabilities.at("stated_ties").flag()},
          node.find("version") ? node.at("version").text() : "",
          node.find("code") ? node.at("code").text() : ""};
}

std::exception_ptr decode_error(const JsonNode& node) {
  const std::string kind = node.at("kind").text();
  const std::string message = node.at("message").text();
  if (kind == "input") return std::make_exception_ptr(InputError(message));
  if (kind == "cannot_run") return std::make_exception_ptr(CannotRun(message));
  if (kind == "unsupported") return std::make_exception_ptr(Unsupported(message));
  if (kind == "cannot_judge") return std::make_exception_ptr(CannotJudge(message));
  if (kind == "crash") return std::make_exception_ptr(Crash(message));
  node.fail(fmt::format("unknown kind '{}'", kind));
}

}  // namespace

Message encode_describe_request() { return {R"({"describe": {}})", ""}; }

Message encode_run_request(const Case& c) {
  Message message;
  message.header = fmt::format(R"({{"run": {}}})", case_to_json(c, writer_to(message)));
  return message;
}

std::optional<Case> decode_request(const Message& message) {
  const JsonNode root = JsonNode::parse(message.header);
  if (root.find("describe")) return std::nullopt;
  return case_from_json(root.at("run"), reader_from(message));
}

Message encode_reply(const Description& description) {
  // The bindings here and below stop compiling when a struct gains a field.
  const auto& [name, device, device_detail, compiler, assumptions, capabilities, version, code] =
      description;
  const auto& [buffers, launch, stated_ties] = capabilities;
  return {
      fmt::format(
          R"({{"description": {{"name": {}, "device": {}, "device_detail": {}, "compiler": {}, )"
          R"("assumptions": {}, "capabilities": {{"buffers": {}, "launch": {}, )"
          R"("stated_ties": {}}}, "version": {}, "code": {}}}}})",
          json_quote(name), json_quote(device), json_quote(device_detail), json_quote(compiler),
          json_quote_all(assumptions), buffers, launch, stated_ties, json_quote(version),
          json_quote(code)),
      ""};
}

Message encode_reply(const Outputs& outputs) {
  [[maybe_unused]] const auto& [values, grads, profile, deterministic, findings, inputs_after,
                                seeds_after, declined_grads] = outputs;
  Message message;
  std::string tensors;
  for (const auto& [key, group] : kTensorGroups) {
    tensors += tensors_to_json(key, outputs.*group, writer_to(message)) + ", ";
  }
  message.header = fmt::format(
      R"({{"result": {{{}"profile": {}, "deterministic": {}, "findings": {}, "declined_grads": {}}}}})",
      tensors, profile_to_json(profile), deterministic, json_quote_all(findings),
      json_quote_all(declined_grads));
  return message;
}

Message encode_reply(const std::exception& error) {
  const char* kind = "crash";
  if (dynamic_cast<const InputError*>(&error) != nullptr) kind = "input";
  if (dynamic_cast<const CannotRun*>(&error) != nullptr) kind = "cannot_run";
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) kind = "unsupported";
  if (dynamic_cast<const CannotJudge*>(&error) != nullptr) kind = "cannot_judge";
  return {fmt::format(R"({{"error": {{"kind": "{}", "message": {}}}}})", kind,
                      json_quote(error.what())),
          ""};
}

Reply decode_reply(const Message& message) {
  const JsonNode root = JsonNode::parse(message.header);
  if (root.find("call")) return {.call = root, .call_payload = message.payload};
  if (const auto error = root.find("error")) {
    if (error->at("kind").text() == "exception") return {.exception = error->at("message").text()};
    return {.error = decode_error(*error)};
  }
  if (const auto node = root.find("description")) return {.description = decode_description(*node)};
  return {.outputs = decode_outputs(root.at("result"), reader_from(message))};
}

}  // namespace adjudge::oracles
