// Counts the memory traffic of a kernel.
#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

constexpr uint32_t kSectorBytes = 32;
constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;

/// Calls `visit` once for each piece of memory, of `bytes`, in which some of the lanes start.
template <class Visit>
void for_each_piece(const Access& access, Mask lanes, uint32_t bytes, Visit visit) {
  while (lanes != 0) {
    const uint32_t piece = access.offsets[first_of(lanes)] / bytes;
    lanes &= ~lanes_where([&](int lane) { return access.offsets[lane] - piece * bytes < bytes; });
    visit(piece);
  }
}

/// Shared memory serves 128 bytes a pass: a warp of words, half a warp of 8-byte values, or a
/// quarter of 16-byte ones. Within that, each further word from the busiest bank takes another
/// pass.
uint64_t bank_conflicts(const Access& access) {
  const uint32_t bytes = std::max(access.size, kBankBytes);
  const uint32_t lanes_a_pass = kBanks * kBankBytes / bytes;
  uint64_t conflicts = 0;
  for (uint32_t first = 0; first < kLanes; first += lanes_a_pass) {
    std::array<uint32_t, kBanks> demand{};
    for_each_piece(access, access.lanes & kAllLanes >> (kLanes - lanes_a_pass) << first, bytes,
                   [&](uint32_t piece) { ++demand[piece % lanes_a_pass]; });
    conflicts += std::max(std::ranges::max(demand), 1U) - 1;
  }
  return conflicts;
}

}  // namespace

void count_access(const Access& access, Counts& counts) {
  if (access.space == Space::shared) counts.bank_conflicts += bank_conflicts(access);
  if (access.space != Space::global) return;
  for_each_piece(access, access.lanes, kSectorBytes, [&](uint32_t /*piece*/) { ++counts.sectors; });
}

}  // namespace adjudge::emulator
