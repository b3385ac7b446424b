// Stream-ordered memory. Every allocation has addresses of its own, so a pool only keeps accounts.
#pragma once

#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

struct Pool : Object {
  std::string leak() const override { return is_default ? "" : "a memory pool"; }

  CUmemPoolProps properties{};
  bool is_default = false;
  bool is_imported = false;
  uint64_t used = 0;
  uint64_t most_used = 0;
  uint64_t reserved = 0;
  uint64_t most_reserved = 0;
  uint64_t release_threshold = 0;
  int reuse[3] = {1, 1, 1};  ///< The attributes, in their order.
};

/// For pooled memory and a graph's. The latter is freed until its work runs, which it can do again.
std::shared_ptr<const Work> make_allocating(Allocation& made);
std::shared_ptr<const Work> make_freeing(Allocation& doomed);

/// Refuses any other place than the device.
void require_on_device(const CUmemLocation& location);

}  // namespace adjudge::substitutes
