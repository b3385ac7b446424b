// CUDA's device runtime: what one run of a kernel asks for, to be done once the kernel has ended.
#pragma once

#include <map>

#include "device/emulator/device_runtime.hpp"
#include "device/substitutes/launches/kernel_run.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/nested/parameters.hpp"

namespace adjudge::substitutes {

/// For each stream of a kernel, how many of its children come before some point.
using StreamClock = std::map<uint64_t, uint32_t>;

/// A launch, a copy or a fill that a kernel has started.
struct Child {
  bool follows(const Child& earlier) const {
    const auto known = clock.find(earlier.stream);
    return known != clock.end() && known->second >= earlier.clock.at(earlier.stream);
  }

  std::shared_ptr<const Work> work;
  std::string name;  ///< "the kernel f (launched at k.cu:9)"
  std::string place;
  uint64_t stream = 0;
  StreamClock clock;
  std::shared_ptr<const emulator::Moment> moment;
};

class KernelCalls : public emulator::DeviceRuntime {
 public:
  /// `depth` counts the kernels that wait for this one to end.
  KernelCalls(const KernelRun& kernel, size_t depth) : kernel_(kernel), depth_(depth) {}
  uint64_t answer(const emulator::RuntimeCall& call) override;

  std::vector<Child> children;  ///< In an order that their streams allow.
  std::vector<Child> tail;      ///< Each starts when all else has ended.
  std::vector<std::pair<uint64_t, uint32_t>> conditions;
  std::map<std::string, std::string> errors;  ///< By place, the first that a call returned.

 private:
  using Call = const emulator::RuntimeCall&;
  struct Configuration {
    uint64_t kernel = 0;  ///< Its address.
    CUDA_KERNEL_NODE_PARAMS launch{};
  };

  /// Each says whether it has the function, and throws a Refusal for an error.
  bool answer_launch(std::string_view name, Call call, uint64_t& result);
  bool answer_stream(std::string_view name, Call call);
  bool answer_memory(std::string_view name, Call call);
  bool answer_query(std::string_view name, Call call) const;

  Function& kernel_at(Call call, uint64_t address) const;
  Configuration configuration(Call call, int first_of_shape) const;
  void launch(Call call, Configuration configuration, uint64_t buffer, uint64_t stream);
  void copy(Call call, const cudaMemcpy3DParms& asked, uint64_t stream);
  void fill(Call call, const cudaPitchedPtr& to, int value, cudaExtent extent, uint64_t stream);
  Caller caller_of(Call call) const;
  /// The number of the stream that a handle names for this thread.
  uint64_t stream_of(Call call, uint64_t handle);
  StreamClock& event_of(Call call, uint64_t handle);
  void add(Call call, std::shared_ptr<const Work> work, std::string name, uint64_t stream);

  const KernelRun& kernel_;
  const size_t depth_;
  ParameterBuffers buffers_;
  std::map<uint64_t, Configuration> configured_;  ///< By parameter buffer.
  std::map<uint64_t, StreamClock> streams_, events_;
  std::map<std::pair<uint64_t, uint32_t>, int> last_errors_;  ///< By block and thread.
};

}  // namespace adjudge::substitutes
