// The CUDA implementation on the emulator, with a device between them that watches each launch and
// can run other PTX in a kernel's place.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/implementation.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::properties::mutation {

/// One entry point as it was compiled. It lives as long as its Harness.
struct Kernel : device::Module {
  std::string ptx;
  std::string entry;  ///< Its C++ name, without parameters.
  std::shared_ptr<const device::Module> loaded;
};

/// What the launches of one case did.
struct Trace {
  std::map<const Kernel*, std::vector<bool>> reached;  ///< By PTX line.
  uint64_t instructions = 0;
  uint64_t busiest_block = 0;
};

/// Either watches, or swaps.
struct Probe {
  Trace* trace = nullptr;
  const Kernel* original = nullptr;
  const device::Module* mutant = nullptr;
  uint64_t budget = 0;  ///< Of a block; 0 leaves it to the launcher.
};

/// Thread-safe.
class Harness {
 public:
  explicit Harness(const std::filesystem::path& kernels);

  const Description& description() const { return description_; }
  /// Throws InputError if it is not valid PTX.
  std::shared_ptr<const device::Module> load(const std::string& ptx) const;
  Outputs run(const Case& c, const Probe& probe) const;

 private:
  std::shared_ptr<device::Device> emulator_;
  std::unique_ptr<Implementation> cuda_;
  Description description_;
};

/// A harness under one probe, as the gate sees it.
class Probed final : public Implementation {
 public:
  Probed(const Harness& harness, const Probe& probe) : harness_(harness), probe_(probe) {}

  Description describe() override { return harness_.description(); }
  Outputs run(const Case& c) override;
  /// The next run gives these instead, so that the gate does not make it again.
  void put_back(Outputs outputs) { put_back_ = std::move(outputs); }
  /// A hash of all that each run so far gave back.
  const std::vector<std::string>& digests() const { return digests_; }

 private:
  const Harness& harness_;
  Probe probe_;
  std::optional<Outputs> put_back_;
  std::vector<std::string> digests_;
};

}  // namespace adjudge::properties::mutation
