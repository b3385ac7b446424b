// Proves that a block can get nowhere by itself.
//
// It has then come back to an earlier state, and left all memory as it was. It will go round for
// ever, unless another block changes something that it reads on the way.
#pragma once

#include <map>
#include <optional>

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

class WaitDetector {
 public:
  struct Poll {
    Access access;
    uint32_t warp = 0;
  };

  void reset();
  /// Call it between rounds of the warps. True if the block is going round for ever.
  bool sample(Block& block);

  /// While it watches, it must be shown each access before that is made.
  bool is_watching() const { return watching_; }
  void note(const Warp& warp, const Access& access);
  /// A loop that reads a clock may be waiting for the time to pass.
  void note_clock() { read_clock_ = true; }

  /// Whether any memory that the block touched on its way round is now different.
  bool memory_changed() const;
  /// A read on the way round: a strong one, if there was any.
  const std::optional<Poll>& poll() const { return poll_; }

 private:
  struct Seen {
    const std::byte* shared = nullptr;
    std::array<std::byte, 16> bytes{};
  };

  uint64_t fingerprint(const Warp& warp);
  const std::vector<Operand>& registers_that_matter(const Program& program, const Frame& frame,
                                                    const Instruction* at);

  // Brent's search for a cycle.
  uint64_t kept_ = 0;
  uint64_t samples_ = 0;
  uint64_t span_ = 0;
  bool ruled_out_ = false;

  bool watching_ = false;
  bool read_clock_ = false;
  std::array<uint64_t, kLanes> fingerprints_{};
  std::map<std::tuple<Buffer*, uint64_t, uint32_t>, Seen> seen_;  ///< By place and size.
  std::optional<Poll> poll_;
  std::map<const Instruction*, std::vector<Operand>> registers_;
};

}  // namespace adjudge::emulator
