// How work reaches a stream, or the graph that the stream is capturing.
#pragma once

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {

/// The memory that one piece of work touches, for the checks between streams and with the host.
class Footprint {
 public:
  /// Addresses as a kernel sees them. The program's pageable memory may be given too.
  void reads(uint64_t address, uint64_t bytes);
  void writes(uint64_t address, uint64_t bytes);
};

/// A launch, a copy, a fill, a host function. It owns all that it needs, since a graph runs it
/// later and many times.
struct Work {
  virtual ~Work() = default;
  /// Under the lock.
  virtual void run(Footprint& footprint) const = 0;
  /// For findings: "the kernel saxpy", "cudaMemcpyAsync".
  virtual std::string name() const = 0;
  virtual CUgraphNodeType node_type() const = 0;

  Site site = call_site();
};

enum class Waiting : uint8_t {
  none,
  for_it,  ///< The call returns when the work, and so all before it in its stream, is done.
};

/// `stream` is as the program gave it, so it may be 0, the legacy or the per-thread stream.
void submit(CUstream stream, std::shared_ptr<const Work> work, Waiting waiting = Waiting::none);
/// What cudaDeviceSynchronize does, and cudaFree. Throws the sticky error of a kernel.
void wait_for_device();

}  // namespace adjudge::substitutes
