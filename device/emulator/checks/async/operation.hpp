// An asynchronous operation that a thread or a warpgroup starts: a bulk copy, st.async, or wgmma.
//
// Its accesses are made, and checked, when it is issued. They must follow all earlier ones that
// they clash with. And from then on it owns their bytes: whoever else touches those must know the
// event that marks its completion. So it does not matter when it would really have run.
#pragma once

#include "device/emulator/checks/happens_before.hpp"

namespace adjudge::emulator {

struct AsyncOperation {
  enum class Kind : uint8_t {
    bulk,
    store,       ///< st.async and red.async, which are in the generic proxy.
    product,     ///< wgmma
    tensor_map,  ///< The read of one. It owns nothing.
  };

  Kind kind = Kind::bulk;
  int lane = 0;  ///< Of the thread that starts it.
  Event done;
  uint64_t map_address = 0;

  // For the race checker.
  std::vector<Viewpoint> views;  ///< Of that thread, or of each warp.
  /// Earlier accesses that it has looked at.
  struct Verdict {
    Stamp stamp;  ///< Of lane 0.
    Mask unordered = 0;
    Mask unknown = 0;  ///< To all of `views`.
    Mask unfenced = 0;
  };
  std::array<Verdict, 64> verdicts;
};

}  // namespace adjudge::emulator
