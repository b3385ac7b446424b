// The memory of `adjudge launch`: arguments and variables to the device, and outputs back.
#pragma once

#include <functional>

#include "cli/launch_arguments.hpp"

namespace adjudge::cli {

/// For the pointer at an offset in a parameter, which bytes of what it points to are not padding.
/// Empty if that is not known.
using MemberBytes = std::function<std::vector<bool>(size_t parameter, size_t offset)>;

class LaunchMemory {
 public:
  explicit LaunchMemory(device::Session& session) : session_(session) {}

  /// Allocates the buffers, and gives the bytes of each parameter.
  std::vector<Bytes> pass(const std::vector<KernelArgument>& arguments,
                          const device::PtxEntry& entry);
  /// Throws InputError for a variable that the module lacks, or that is too small.
  void set(const std::vector<Symbol>& symbols, const device::Module& module);

  /// Adds a finding for each buffer that would be saved with elements that hold no value.
  void find_unwritten(const MemberBytes& member_bytes, device::LaunchResult& result) const;
  void save() const;

 private:
  struct Output {
    const KernelArgument* argument = nullptr;
    device::Address address = 0;
    std::optional<size_t> parameter;  ///< That which points to it, and where in that.
    size_t offset = 0;
  };

  Bytes bytes_of(const KernelArgument& argument, std::optional<size_t> parameter, size_t offset);

  device::Session& session_;
  std::vector<Output> outputs_;
};

}  // namespace adjudge::cli
