// A launch that has been accepted, and what comes of running it.
#pragma once

#include "device/substitutes/modules/modules.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

struct KernelRun : Work {
  void run(Footprint& footprint) const override;
  std::string name() const override;
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_KERNEL; }
  void describe(CUgraphNodeParams& node) const override;
  std::span<const CUlaunchAttribute> attributes() const override { return asked_attributes; }

  std::vector<CUlaunchAttribute> asked_attributes;
  /// Without the work that it starts. Gives its calls of the device runtime, if it made any.
  std::shared_ptr<emulator::DeviceRuntime> run_alone(Footprint& footprint,
                                                     emulator::MakeRuntime make_runtime) const;
  /// "launched at main.cu:12"
  std::string origin() const;

  std::shared_ptr<Function> function;
  std::string parents_line;  ///< Where a kernel launched it; empty if the host did.
  CUcontext context = nullptr;
  emulator::Launch shape;
  std::vector<std::vector<std::byte>> arguments;
  std::vector<void*> argument_pointers;
};

/// As make_launch, for a caller that has more to set.
std::shared_ptr<KernelRun> make_kernel_run(const CUDA_KERNEL_NODE_PARAMS& launch,
                                           std::span<const CUlaunchAttribute> attributes = {});

inline uint64_t volume_of(const emulator::Extent& shape) {
  return uint64_t{shape[0]} * shape[1] * shape[2];
}

}  // namespace adjudge::substitutes
