#include "device/substitutes/nested/parameters.hpp"

#include <set>
#include <utility>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{64} << 10;
constexpr uint64_t kParameterAlignment = 64;

/// They are never freed, because the journal of a run that is taken back still names them.
struct ParameterChunks {
  std::set<uint64_t> windows;
  std::vector<uint64_t> spare;
};

}  // namespace

ParameterBuffers::~ParameterBuffers() {
  std::vector<uint64_t>& spare = the<ParameterChunks>().spare;
  spare.insert(spare.end(), chunks_.begin(), chunks_.end());
}

uint64_t ParameterBuffers::take(uint64_t bytes) {
  if (bytes > kChunkBytes) return 0;
  bytes = emulator::round_up(std::max<uint64_t>(bytes, 1), kParameterAlignment);
  if (chunks_.empty() || used_ + bytes > kChunkBytes) {
    auto& [windows, spare] = the<ParameterChunks>();
    if (spare.empty()) {
      spare.push_back(machine().allocate_filled(kChunkBytes, std::array<std::byte, 1>{},
                                                "the parameters of a launch"));
      windows.insert(emulator::window_of(spare.back()));
    }
    chunks_.push_back(spare.back());
    spare.pop_back();
    used_ = 0;
  }
  return chunks_.back() + std::exchange(used_, used_ + bytes);
}

bool ParameterBuffers::holds(uint64_t address) {
  return the<ParameterChunks>().windows.contains(emulator::window_of(address));
}

}  // namespace adjudge::substitutes
