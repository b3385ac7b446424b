#include "properties/mutation/harness.hpp"

#include <algorithm>
#include <utility>

#include "core/io/hash.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/runtime/forwarding_session.hpp"
#include "device/runtime/ptx_entries.hpp"

namespace adjudge::properties::mutation {
namespace {

/// A launcher opens its session on the thread that runs the case, and takes this probe with it.
thread_local Probe next_probe;

class ProbedSession final : public device::ForwardingSession {
 public:
  using ForwardingSession::ForwardingSession;

  device::LaunchResult launch(const device::Module& module, const device::Launch& asked) override {
    const auto& kernel = dynamic_cast<const Kernel&>(module);
    device::Launch launch = asked;
    launch.count = probe_.trace != nullptr;
    if (probe_.budget != 0 && (launch.budget == 0 || probe_.budget < launch.budget))
      launch.budget = probe_.budget;
    device::LaunchResult result =
        inner().launch(&kernel == probe_.original ? *probe_.mutant : *kernel.loaded, launch);
    if (Trace* trace = probe_.trace) {
      std::vector<bool>& reached = trace->reached[&kernel];
      for (const uint32_t line : result.lines) {
        if (line >= reached.size()) reached.resize(result.lines.back() + 1);
        reached[line] = true;
      }
      trace->instructions += result.counts.instructions;
      trace->busiest_block = std::max(trace->busiest_block, result.counts.busiest_block);
    }
    return result;
  }

 private:
  Probe probe_ = next_probe;
};

class ProbedDevice final : public device::Device {
 public:
  explicit ProbedDevice(std::shared_ptr<Device> inner) : inner_(std::move(inner)) {}

  device::DeviceInfo info() const override { return inner_->info(); }
  std::shared_ptr<const device::Module> load(const std::string& ptx) override {
    auto kernel = std::make_shared<Kernel>();
    kernel->loaded = inner_->load(ptx);
    kernel->ptx = ptx;
    kernel->entry = device::instance_name(device::entries_of(ptx).at(0));
    constexpr std::string_view kScope = "adjudge::kernels::";
    for (size_t at = 0; (at = kernel->entry.find(kScope)) != std::string::npos;)
      kernel->entry.erase(at, kScope.size());
    return kernel;
  }
  std::unique_ptr<device::Session> open_session() override {
    return std::make_unique<ProbedSession>(inner_->open_session());
  }

 private:
  std::shared_ptr<Device> inner_;
};

std::string_view view_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string digest_of(const Outputs& got) {
  std::string all = std::to_string(got.findings.size());
  for (const TensorMap* tensors : {&got.outputs, &got.grads, &got.inputs_after, &got.seeds_after}) {
    for (const auto& [name, tensor] : *tensors) {
      all.append(name).append(hash_of(view_of(tensor.storage())));
      for (const auto& [element, bytes] : tensor.patches())
        all.append(std::to_string(element)).append(":").append(view_of(bytes));
    }
  }
  return hash_of(all);
}

}  // namespace

Harness::Harness(const std::filesystem::path& kernels)
    : emulator_(device::open_emulator()),
      cuda_(device::open_cuda(std::make_shared<ProbedDevice>(emulator_), kernels)),
      description_(cuda_->describe()) {}

std::shared_ptr<const device::Module> Harness::load(const std::string& ptx) const {
  return emulator_->load(ptx);
}

Outputs Harness::run(const Case& c, const Probe& probe) const {
  next_probe = probe;
  return cuda_->run(c);
}

Outputs Probed::run(const Case& c) {
  if (put_back_) return *std::exchange(put_back_, std::nullopt);
  Outputs got = harness_.run(c, probe_);
  digests_.push_back(digest_of(got));
  return got;
}

}  // namespace adjudge::properties::mutation
