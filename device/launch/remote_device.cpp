#include "device/launch/remote_device.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "core/io/hash.hpp"
#include "core/io/tensor_json.hpp"
#include "core/model/error.hpp"
#include "device/launch/borrowed_memory.hpp"
#include "device/ptx/dataflow.hpp"
#include "device/runtime/cache_key.hpp"
#include "device/runtime/user_kernel.hpp"

namespace adjudge::device {
namespace {

std::span<const std::byte> bytes_of(std::string_view payload) {
  return std::as_bytes(std::span(payload));
}

class Modules {
 public:
  explicit Modules(std::shared_ptr<Device> device) : device_(std::move(device)) {}

  Device& device() const { return *device_; }

  /// A module's number stays the same for a worker that replaces a dead one.
  size_t add(const std::string& ptx, const std::string& name) {
    const std::string key = hash_of(ptx);
    const std::lock_guard lock(mutex_);
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    try {
      loaded_.push_back(device_->load(ptx));
    } catch (const InputError& error) {
      // A compiler's PTX is valid, so the source is not to blame.
      throw CannotJudge(fmt::format("cannot load the PTX of {}: {}", name, error.what()));
    }
    return numbers_[key] = loaded_.size() - 1;
  }

  std::shared_ptr<const Module> at(const JsonNode& number) {
    const std::lock_guard lock(mutex_);
    return loaded_[number.integer(0, std::ssize(loaded_) - 1)];
  }

 private:
  std::shared_ptr<Device> device_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Module>> loaded_;
  std::map<std::string, size_t> numbers_;
};

TextureDescription texture_of(const JsonNode& call) {
  TextureDescription description{.dtype = call.at("dtype").as<DType>(),
                                 .channels = static_cast<int>(call.at("channels").integer(1, 4)),
                                 .dims = static_cast<int>(call.at("size").size()),
                                 .linear = call.at("linear").flag(),
                                 .normalized = call.at("normalized").flag()};
  for (int axis = 0; axis < description.dims; ++axis) {
    description.size.at(axis) = call.at("size")[axis].integer(1);
    description.address.at(axis) = static_cast<TextureDescription::Mode>(
        call.at("address")[axis].choice({"wrap", "clamp", "mirror", "border"}));
  }
  if (call.find("levels")) {
    description.levels = static_cast<int>(call.at("levels").integer(1, 16));
    description.blends_levels = call.at("blends_levels").flag();
  }
  return description;
}

/// A number, or a list of three.
Dim3 extents_of(const JsonNode& node) {
  const auto extent = [](const JsonNode& one) { return uint32_t(one.integer(1, INT32_MAX)); };
  if (!node.is_list()) return {extent(node)};
  return {extent(node[0]), extent(node[1]), extent(node[2])};
}

/// Takes the arguments off the front of the payload.
Launch launch_of(const JsonNode& call, std::string_view& payload) {
  Launch launch{.entry = call.at("entry").text(),
                .grid = extents_of(call.at("grid")),
                .block = extents_of(call.at("block")),
                .shared_bytes = call.at("shared_bytes").unsigned_integer(),
                .schedule = call.at("schedule").unsigned_integer(),
                .fuse = call.at("fuse").flag()};
  for (const JsonNode& range : call.at("blocks").items())
    launch.blocks.push_back({range[0].integer(0), range[1].integer(0)});
  for (const JsonNode& size : call.at("argument_bytes").items()) {
    const auto argument = bytes_of(payload).first(size.integer(0, std::ssize(payload)));
    launch.arguments.emplace_back(argument.begin(), argument.end());
    payload.remove_prefix(argument.size());
  }
  return launch;
}

Source source_of(const JsonNode& call, std::string_view text, int architecture) {
  return {.name = call.at("name").text(),
          .text = as_plain_text(text),
          .include_dirs = call.at("include_dirs").as<std::vector<std::filesystem::path>>(),
          .options = call.at("options").texts(),
          .architecture = architecture};
}

Message describe(const DeviceInfo& info) {
  return json_message(
      {{"kind", info.kind},
       {"detail", info.detail},
       {"architecture", info.architecture},
       {"max_shared_bytes", info.max_shared_bytes},
       {"assumptions", info.assumptions},
       {"compiler", fmt::format("{} for compute_{}", compiler_version(), info.architecture)}});
}

Json parameter_json(const PtxParameter& parameter) {
  Json buffers;
  if (const std::optional<DType> pointee = pointee_of(parameter)) {
    buffers = Json::list();
    for (int dtype = 0; dtype <= int(DType::f8e5m2); ++dtype) {
      if (holds(DType(dtype), *pointee)) buffers.push(DType(dtype));
    }
  }
  return Json::object({{"type", parameter.type},
                       {"bytes", parameter.bytes},
                       {"cpp_type", parameter.cpp_type},
                       {"scalar", scalar_of(parameter)},
                       {"points_to", buffers}});
}

Message load_kernel(Modules& modules, const Source& source, const std::string& name) {
  const auto [ptx, entry, compiled_from] = find_kernel(source, name);
  return json_message({{"module", modules.add(ptx, source.name)},
                       {"entry", entry.name},
                       {"signature", entry.signature},
                       {"parameters", Json::list_of(entry.parameters, parameter_json)},
                       {"flushing_atomics", ptx::uses_flushing_atomics(ptx, entry.name)}});
}

Message list_kernels(const Source& source) {
  const std::string ptx = is_ptx(source) ? source.text : compile(source).ptx;
  return json_message({{"kernels", Json::list_of(entries_of(ptx), instance_name)}});
}

Message launch_on_buffers(Session& session, const Module& module, const JsonNode& call,
                          std::string_view payload) {
  Launch launch = launch_of(call, payload);
  launch.prints = false;
  BorrowedMemory memory(session, call, payload);
  memory.link(call.at("pointers"), launch.arguments);
  const LaunchResult result = session.launch(module, launch);
  std::string changed;
  const Json changes = memory.changes(changed);
  return json_message(
      {{"findings", result.findings},
       {"fault", result.stopped && !result.keys.empty() ? result.keys.back().kind : ""},
       {"printed", result.printed},
       {"addresses", memory.addresses()},
       {"changes", changes}},
      std::move(changed));
}

Message answer(Modules& modules, Session& session, const JsonNode& call, std::string_view payload) {
  const std::string what = call.at("call").text();
  if (what == "device") return describe(modules.device().info());
  const auto source = [&] {
    return source_of(call, payload, modules.device().info().architecture);
  };
  if (what == "compile")
    return json_message({{"module", modules.add(compile(source()).ptx, call.at("name").text())}});
  if (what == "kernels") return list_kernels(source());
  if (what == "kernel") return load_kernel(modules, source(), call.at("entry").text());
  if (what == "launch_on")
    return launch_on_buffers(session, *modules.at(call.at("module")), call, payload);
  if (what == "upload") {
    const Address address = session.allocate(payload.size(), call.at("label").text());
    session.write(address, bytes_of(payload));
    return json_message({{"address", address}});
  }
  if (what == "read") {
    Message bytes = json_message({}, std::string(call.at("bytes").unsigned_integer(), '\0'));
    session.read(call.at("address").unsigned_integer(),
                 std::as_writable_bytes(std::span(bytes.payload)));
    return bytes;
  }
  if (what == "texture")
    return json_message({{"handle", session.create_texture(texture_of(call), bytes_of(payload))}});
  if (what != "launch") call.at("call").fail("unknown call");
  const LaunchResult result =
      session.launch(*modules.at(call.at("module")), launch_of(call, payload));
  return json_message({{"findings", result.findings}});
}

}  // namespace

std::function<RemoteSession()> lend(std::shared_ptr<Device> device) {
  return [modules = std::make_shared<Modules>(std::move(device))]() -> RemoteSession {
    return [modules, session = std::shared_ptr(modules->device().open_session())](
               const JsonNode& call, std::string_view payload) {
      return answer(*modules, *session, call, payload);
    };
  };
}

}  // namespace adjudge::device
