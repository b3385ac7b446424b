#include "cli/serve/launcher.hpp"

#include <utility>

#include "device/emulator/emulator.hpp"
#include "device/emulator/tensor_map.hpp"
#include "device/ptx/dataflow.hpp"

namespace adjudge::cli {
namespace {

Message limits_of(const JsonNode& call, const Message& /*whole*/) {
  const device::DeviceInfo info = device_named(call.at("device").text())->info();
  return json_message({{"architecture", info.architecture},
                       {"max_shared_bytes", info.max_shared_bytes},
                       {"processors", info.processors}});
}

Message poison_of(const JsonNode& call, const Message& /*whole*/) {
  const Bytes element = poison(parse_dtype(call.at("dtype").text()));
  return json_message({}, {reinterpret_cast<const char*>(element.data()), element.size()});
}

Message atomics_of(const JsonNode& call, const Message& whole) {
  return json_message(
      {{"flushing_atomics", ptx::uses_flushing_atomics(whole.payload, call.at("entry").text())}});
}

Message tensor_map_of(const JsonNode& call, const Message& /*whole*/) {
  using emulator::TensorMap;
  const auto read = [&](const char* key, auto& numbers) {
    const JsonNode list = call.at(key);
    if (list.size() > numbers.size()) list.fail("has more axes than a tensor map");
    for (size_t axis = 0; axis < list.size(); ++axis) numbers[axis] = list[axis].unsigned_integer();
  };
  TensorMap map{.element = TensorMap::Element(call.at("element").integer()),
                .rank = static_cast<uint32_t>(call.at("sizes").size()),
                .address = call.at("address").unsigned_integer(),
                .swizzle = TensorMap::Swizzle(call.at("swizzle").integer()),
                .fills_with_nan = call.at("fills_with_nan").flag()};
  read("sizes", map.sizes);
  read("strides", map.strides);
  read("box", map.box);
  try {
    const emulator::TensorMapBytes bytes = encode(map);
    return json_message({{"address_at", offsetof(emulator::StoredTensorMap, address)}},
                        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const emulator::Error& error) {
    throw InputError(error.what());
  }
}

}  // namespace

std::shared_ptr<device::Device> device_named(const std::string& name) {
  if (name == "gpu") return device::open_gpu();
  if (name == "sm_80") return device::open_emulator(80);
  if (name == "sm_90") return device::open_emulator(90);
  throw InputError("unknown device '" + name + "'; expected sm_80, sm_90 or gpu");
}

KernelLauncher::KernelLauncher(Client& client) {
  client.on("limits", limits_of);
  client.on("poison", poison_of);
  client.on("atomics", atomics_of);
  client.on("tensor_map", tensor_map_of);
  for (const char* name : {"kernels", "kernel", "launch_on"}) {
    client.on(name, [this](const JsonNode& call, const Message& whole) {
      return answer(call, whole.payload);
    });
  }
}

KernelLauncher::Lent& KernelLauncher::lent(const std::string& name) {
  if (const auto known = devices_.find(name); known != devices_.end()) return known->second;
  device::Interceptor launch = [this, name](device::Session& session,
                                            const device::InterceptedModule& module,
                                            const device::Launch& request) {
    bool& spoiled = devices_.at(name).spoiled = true;
    device::LaunchResult result = interceptor ? interceptor(session, module, request)
                                              : session.launch(*module.inner, request);
    spoiled = result.stopped || !result.unfinished.empty();
    return result;
  };
  const auto open = device::lend(device::intercept(device_named(name), [=] { return launch; }));
  return devices_[name] = {open, open()};
}

Message KernelLauncher::answer(const JsonNode& call, std::string_view payload) {
  Lent& device = lent(call.at("device").text());
  // As on a GPU, variables last from launch to launch until a fault ends the context.
  if (std::exchange(device.spoiled, false)) device.session = device.open();
  return device.session(call, payload);
}

}  // namespace adjudge::cli
