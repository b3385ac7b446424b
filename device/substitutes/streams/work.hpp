// How work reaches a stream, or the graph that the stream is capturing.
#pragma once

#include <span>

#include "device/emulator/touch.hpp"
#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {

/// The memory that one piece of work touches, for the checks between streams and with the host.
struct Footprint {
  /// Addresses as a kernel sees them. The program's pageable memory may be given too.
  void reads(uint64_t address, uint64_t bytes);
  void writes(uint64_t address, uint64_t bytes);
  /// The two ends of the life of stream-ordered memory.
  void allocates(uint64_t address, uint64_t bytes);
  void frees(uint64_t address, uint64_t bytes);

  /// For work that cannot go on until the host or other work changes memory. It gives up the lock,
  /// and is false if the change will never come. Where it is empty, the work must throw
  /// emulator::MustWait, having changed nothing. It is then run again on a thread of its own.
  emulator::WaitUntil wait_until;

  std::vector<emulator::Touch> touches;
  std::vector<emulator::Interval> read;
  std::vector<emulator::Interval> written;
  std::vector<emulator::Interval> allocated;
  std::vector<emulator::Interval> freed;
};

/// A launch, a copy, a fill, a host function. It owns all that it needs, since a graph runs it
/// later and many times.
struct Work {
  virtual ~Work() = default;
  /// Under the lock, but perhaps after its call has returned, and on another thread.
  virtual void run(Footprint& footprint) const = 0;
  /// For findings: "the kernel saxpy", "cudaMemcpyAsync".
  virtual std::string name() const = 0;
  virtual CUgraphNodeType node_type() const = 0;
  /// Fills in the member for its type of node. What that points to lasts as long as the work.
  virtual void describe(CUgraphNodeParams& /*node*/) const {
    not_implemented("the parameters of a graph's node for " + name());
  }

  /// Those with which a kernel was launched.
  virtual std::span<const CUlaunchAttribute> attributes() const { return {}; }

  Site site = call_site();
};

enum class Waiting : uint8_t {
  none,
  until_it_has_run,  ///< It may use the caller's memory, but the program must still wait for it.
  for_it,  ///< The call returns when the work, and so all before it in its stream, is done.
};

/// `stream` is as the program gave it, so it may be 0, the legacy or the per-thread stream.
void submit(CUstream stream, std::shared_ptr<const Work> work, Waiting waiting = Waiting::none);
/// What cudaDeviceSynchronize does, and cudaFree. Throws the sticky error of a kernel.
void wait_for_device();
/// Otherwise all work runs within the call that submits it.
bool has_unfinished_tasks();
/// Refuses a handle that names no stream.
void check_stream(CUstream stream);
bool is_capturing(CUstream stream);
/// For a call such as cudaMalloc, which a capture forbids unless its mode is relaxed.
void refuse_during_capture();
/// For memory that both the host and the device can reach.
void share_with_host(uint64_t address, uint64_t bytes);
/// Before an allocation's memory is unmapped, unregistered or given out again.
void forget_memory(uint64_t address, uint64_t bytes);

}  // namespace adjudge::substitutes
