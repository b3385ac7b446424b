// Keeps a launch whose blocks run side by side equal to one whose blocks run in turn.
#include "device/emulator/execute/speculation.hpp"

namespace adjudge::emulator {
namespace {

// Bits of Buffer::uses.
constexpr uint8_t kRead = 1;
constexpr uint8_t kWritten = 2;
constexpr uint8_t kReduced = 4;

}  // namespace

Speculation::~Speculation() {
  for (Buffer* buffer : used_) {
    buffer->uses = 0;
    buffer->drop_saved();
  }
}

bool Speculation::note(const Access& access) {
  Buffer& buffer = *access.buffer;
  const Instruction& in = access.instruction;
  if ((in.mode & kStrong) != 0 && (access.use != Use::atomic || in.dests > 0)) throw OrderMatters{};
  const uint8_t use = access.use == Use::atomic ? kReduced : access.writes() ? kWritten : kRead;
  if ((buffer.uses.load(std::memory_order_acquire) & use) == 0) {
    const std::lock_guard lock(mutex_);
    if (buffer.uses == 0) used_.push_back(&buffer);
    if (use != kRead && (buffer.uses & ~kRead) == 0) buffer.save();
    buffer.uses |= use;
  }
  return use == kWritten || (use == kRead && buffer.watched);
}

Speculation::Outcome Speculation::outcome() {
  Outcome outcome = Outcome::sound;
  for (Buffer* buffer : used_) {
    const uint8_t uses = buffer->uses;
    // Its reductions were put off, so other accesses may have missed them.
    if ((uses & kReduced) != 0 && uses != kReduced) return Outcome::run_in_turn;
    if (checks_ && uses == (kRead | kWritten) && !std::exchange(buffer->watched, true)) {
      outcome = Outcome::try_again;
    }
  }
  return outcome;
}

void Speculation::roll_back() {
  for (Buffer* buffer : used_) buffer->restore();
}

}  // namespace adjudge::emulator
