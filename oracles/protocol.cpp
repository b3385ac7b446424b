#include "oracles/protocol.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/io/case_json.hpp"
#include "core/io/description_json.hpp"
#include "core/io/profile_json.hpp"
#include "core/io/tensor_json.hpp"

namespace adjudge {

void json_fields(JsonFields& field, Outputs& result, const TensorCodec& codec) {
  // This stops compiling when the struct gains a field.
  auto& [outputs, grads, profile, deterministic, findings, inputs_after, seeds_after,
         declined_grads] = result;
  field.always("outputs", outputs, codec, "outputs");
  field.always("grads", grads, codec, "grads");
  field.always("inputs_after", inputs_after, codec, "inputs_after");
  field.always("seeds_after", seeds_after, codec, "seeds_after");
  field.always("profile", profile);
  field.always("deterministic", deterministic);
  field.always("findings", findings);
  field.always("declined_grads", declined_grads);
  field.refuse_others();
}

}  // namespace adjudge

namespace adjudge::oracles {
namespace {

/// Appends to the payload, aligned for any element, and gives "[begin, length]".
Json put(std::span<const std::byte> bytes, std::string& payload) {
  payload.resize((payload.size() + 15) / 16 * 16);
  const size_t begin = payload.size();
  payload.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Json::list({begin, bytes.size()});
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

Json encode_tensor(const Tensor& tensor, std::string& payload) {
  Json json = layout_to_json(tensor);
  json.add(tensor.is_lazy() ? "fill" : "data", put(tensor.storage(), payload));
  if (!tensor.is_lazy()) return json;

  std::vector<int64_t> indices;
  Bytes elements;
  for (const auto& [index, element] : tensor.patches()) {
    indices.push_back(index);
    elements.insert(elements.end(), element.begin(), element.end());
  }
  json.add("patch_indices", put(std::as_bytes(std::span(indices)), payload));
  return json.add("patch_data", put(elements, payload));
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
  const auto dtype = node.at("dtype").as<DType>();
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

template <class Body>
Message encode(std::string_view key, const Body& body) {
  Message message;
  message.header = Json::object({{key, Json::of(body, writing_to(message))}}).text();
  return message;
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

TensorCodec writing_to(Message& message) {
  return {.write = [&message](const std::string&, const Tensor& tensor) {
    return encode_tensor(tensor, message.payload);
  }};
}

TensorCodec reading_from(const Message& message) {
  return {[&message](const JsonNode& node) { return decode_tensor(node, message.payload); }};
}

Message encode_describe_request() { return json_message({{"describe", Json::object()}}); }

Message encode_run_request(const Case& c) { return encode("run", c); }

std::optional<Case> decode_request(const Message& message) {
  const JsonNode root = JsonNode::parse(message.header);
  if (root.find("describe")) return std::nullopt;
  return root.at("run").as<Case>(reading_from(message));
}

Message encode_reply(const Description& description) {
  return json_message({{"description", description}});
}

Message encode_reply(const Outputs& outputs) { return encode("result", outputs); }

Message encode_reply(const std::exception& error) {
  const char* kind = "crash";
  if (dynamic_cast<const InputError*>(&error) != nullptr) kind = "input";
  if (dynamic_cast<const CannotRun*>(&error) != nullptr) kind = "cannot_run";
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) kind = "unsupported";
  if (dynamic_cast<const CannotJudge*>(&error) != nullptr) kind = "cannot_judge";
  return json_message({{"error", Json::object({{"kind", kind}, {"message", error.what()}})}});
}

Reply decode_reply(const Message& message) {
  const JsonNode root = JsonNode::parse(message.header);
  if (root.find("call")) return {.call = root, .call_payload = message.payload};
  if (const auto error = root.find("error")) {
    if (error->at("kind").text() == "exception") return {.exception = error->at("message").text()};
    return {.error = decode_error(*error)};
  }
  if (const auto node = root.find("description")) return {.description = node->as<Description>()};
  return {.outputs = root.at("result").as<Outputs>(reading_from(message))};
}

}  // namespace adjudge::oracles
