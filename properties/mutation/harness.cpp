#include "properties/mutation/harness.hpp"

#include <utility>

#include "core/io/hash.hpp"
#include "device/launch/cuda_implementation.hpp"

namespace adjudge::properties::mutation {
namespace {

/// A launcher opens its session on the thread that runs the case, and takes this with it.
thread_local device::Interceptor next_interceptor;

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

class KernelsHarness final : public Harness {
 public:
  explicit KernelsHarness(const std::filesystem::path& kernels)
      : cuda_(device::open_cuda(device::intercept(emulator_, [] { return next_interceptor; }),
                                kernels)) {}

  const Description& description() const override { return description_; }
  std::shared_ptr<const device::Module> load(const std::string& ptx) const override {
    return emulator_->load(ptx);
  }
  Outputs run(const Case& c, const device::Interceptor& interceptor) const override {
    next_interceptor = interceptor;
    return cuda_->run(c);
  }

 private:
  std::shared_ptr<device::Device> emulator_ = device::open_emulator();
  std::unique_ptr<Implementation> cuda_;
  Description description_ = cuda_->describe();
};

}  // namespace

std::unique_ptr<Harness> open_kernels(const std::filesystem::path& kernels) {
  return std::make_unique<KernelsHarness>(kernels);
}

Outputs Intercepted::run(const Case& c) {
  if (put_back_) return *std::exchange(put_back_, std::nullopt);
  Outputs got = harness_.run(c, interceptor_);
  digests_.push_back(digest_of(got));
  return got;
}

}  // namespace adjudge::properties::mutation
