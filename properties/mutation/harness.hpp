// An implementation on the emulator, with its launches intercepted.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/implementation.hpp"
#include "device/runtime/intercept.hpp"

namespace adjudge::properties::mutation {

/// A module as it was compiled.
using Kernel = device::InterceptedModule;

/// Any implementation whose launches can be intercepted.
class Harness {
 public:
  virtual ~Harness() = default;
  virtual const Description& description() const = 0;
  /// Throws InputError if it is not valid PTX.
  virtual std::shared_ptr<const device::Module> load(const std::string& ptx) const = 0;
  /// As Implementation::run, but `interceptor` makes every launch.
  virtual Outputs run(const Case& c, const device::Interceptor& interceptor) const = 0;
};

/// That of a folder such as device/kernels. It is thread-safe.
std::unique_ptr<Harness> open_kernels(const std::filesystem::path& kernels);

/// A harness with one interceptor, as the gate sees it.
class Intercepted final : public Implementation {
 public:
  Intercepted(const Harness& harness, device::Interceptor interceptor)
      : harness_(harness), interceptor_(std::move(interceptor)) {}

  Description describe() override { return harness_.description(); }
  Outputs run(const Case& c) override;
  /// The next run gives these instead, so that the gate does not make it again.
  void put_back(Outputs outputs) { put_back_ = std::move(outputs); }
  /// A hash of all that each run so far gave back.
  const std::vector<std::string>& digests() const { return digests_; }

 private:
  const Harness& harness_;
  device::Interceptor interceptor_;
  std::optional<Outputs> put_back_;
  std::vector<std::string> digests_;
};

}  // namespace adjudge::properties::mutation
