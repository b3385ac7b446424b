#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

void Footprint::reads(uint64_t, uint64_t) {}
void Footprint::writes(uint64_t, uint64_t) {}
void Footprint::allocates(uint64_t, uint64_t) {}
void Footprint::frees(uint64_t, uint64_t) {}
void check_stream(CUstream) {}
bool is_capturing(CUstream) { return false; }
void refuse_during_capture() {}
void forget_memory(uint64_t, uint64_t) {}

void submit(CUstream, std::shared_ptr<const Work> work, Waiting waiting) {
  Footprint footprint;
  work->run(footprint);
  if (waiting == Waiting::for_it) wait_for_device();
}

void wait_for_device() {
  Context& context = *current_context();
  context.sticky_error_shows = context.sticky_error != CUDA_SUCCESS;
  require(!context.sticky_error_shows, context.sticky_error);
}

}  // namespace adjudge::substitutes

cudaError_t cudaDeviceSynchronize() {
  return adjudge::substitutes::runtime_call(__func__, adjudge::substitutes::wait_for_device);
}
