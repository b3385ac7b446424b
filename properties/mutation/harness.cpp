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

}  // namespace

Harness::Harness(const std::filesystem::path& kernels)
    : emulator_(device::open_emulator()),
      cuda_(device::open_cuda(device::intercept(emulator_, [] { return next_interceptor; }),
                              kernels)),
      description_(cuda_->describe()) {}

std::shared_ptr<const device::Module> Harness::load(const std::string& ptx) const {
  return emulator_->load(ptx);
}

Outputs Harness::run(const Case& c, const device::Interceptor& interceptor) const {
  next_interceptor = interceptor;
  return cuda_->run(c);
}

Outputs Intercepted::run(const Case& c) {
  if (put_back_) return *std::exchange(put_back_, std::nullopt);
  Outputs got = harness_.run(c, interceptor_);
  digests_.push_back(digest_of(got));
  return got;
}

}  // namespace adjudge::properties::mutation
