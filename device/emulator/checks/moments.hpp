// Keeps the race checker's history beyond a launch, to hold a child kernel against its parent.
#pragma once

#include "device/emulator/checks/history.hpp"
#include "device/emulator/execute/page_table.hpp"

namespace adjudge::emulator {

/// It is filled in when its run ends.
struct Past {
  struct Buffer {
    uint64_t bytes = 0;
    PageTable<HistoryPage> history;
  };

  std::optional<Timeline> timeline;
  std::map<uint64_t, Buffer> buffers;  ///< By address.
};

}  // namespace adjudge::emulator
