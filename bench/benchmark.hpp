// What `adjudge bench` can measure.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>

#include "bench/peers.hpp"
#include "core/model/implementation.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::bench {

/// The work gave wrong results, so its speed means nothing.
struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Opener = std::function<std::unique_ptr<Implementation>(std::shared_ptr<device::Device>)>;

struct Setting {
  uint64_t seed = 0;
  std::filesystem::path kernels;
  std::filesystem::path scratch;  ///< An empty folder.
  PythonPeers* python = nullptr;
  Opener open_warp;  ///< Warp's generated CUDA on a device. It may throw CannotRun.
  std::shared_ptr<device::Device> gpu;  ///< Null without one.
};

struct Benchmark {
  std::string id;
  std::function<Figures()> measure;
  bool needs_gpu = false;
  bool slow = false;  ///< Takes minutes, so it runs only when a pattern names it.
};
using Benchmarks = std::vector<Benchmark>;

// `setting` must outlive what these add.

/// The emulator, on one core.
void add_emulation(Benchmarks& benchmarks, const Setting& setting);
/// The judge and the references, on one core.
void add_judging(Benchmarks& benchmarks, const Setting& setting);
/// The reference of tensor functions, on one core.
void add_tensor_functions(Benchmarks& benchmarks, const Setting& setting);
/// Whole runs of `adjudge check`.
void add_commands(Benchmarks& benchmarks, const Setting& setting);
/// Each workload's registers and spills, and the emulator's counts.
void add_counts(Benchmarks& benchmarks, const Setting& setting);
/// Each workload's time on the GPU.
void add_timings(Benchmarks& benchmarks, const Setting& setting);

}  // namespace adjudge::bench
