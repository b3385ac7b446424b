// PTX that the driver has compiled for the GPU.
#pragma once

#include <memory>

#include "device/runtime/device.hpp"
#include "device/runtime/gpu/context.hpp"
#include "device/runtime/ptx_entries.hpp"

namespace adjudge::device::gpu {

class GpuModule : public Module {
 public:
  /// Throws InputError with the driver's log.
  GpuModule(std::shared_ptr<const Context> context, const std::string& ptx);
  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;
  ~GpuModule() override;

  /// Checks a launch and puts it on the stream, without waiting for it.
  void enqueue(const Launch& launch, CUstream stream) const;

 private:
  void check_arguments(const Launch& launch) const;
  void allow_shared_memory(CUfunction function, const Launch& launch) const;

  std::shared_ptr<const Context> context_;
  std::vector<PtxEntry> entries_;
  CUmodule module_ = nullptr;
};

}  // namespace adjudge::device::gpu
