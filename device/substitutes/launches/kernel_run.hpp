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
  std::shared_ptr<Function> function;
  CUcontext context = nullptr;
  emulator::Launch shape;
  std::vector<std::vector<std::byte>> arguments;
  std::vector<void*> argument_pointers;
};

inline uint64_t volume_of(const emulator::Extent& shape) {
  return uint64_t{shape[0]} * shape[1] * shape[2];
}

}  // namespace adjudge::substitutes
