// Keeps a launch whose blocks run side by side equal to one whose blocks run in turn.
//
// Running in turn is the definition. Side by side, the emulator only bets that nothing happens
// whose outcome depends on order: a finding, a fault, printing, or an atomic whose result is used.
// If it loses the bet it puts memory back and starts again.
#pragma once

#include <mutex>

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Thrown when the bet is lost.
struct OrderMatters {};

class Speculation {
 public:
  enum class Outcome : uint8_t { sound, try_again, run_in_turn };

  explicit Speculation(bool checks) : checks_(checks) {}
  Speculation(const Speculation&) = delete;
  Speculation& operator=(const Speculation&) = delete;
  ~Speculation();

  /// Records an access to global memory, and says whether the race checker must see it. Reads of
  /// buffers that nothing writes are kept from it, or the cores would queue for its records.
  bool note(const Access& access);
  /// Call it while no block runs.
  Outcome outcome();
  void roll_back();

 private:
  const bool checks_;
  std::mutex mutex_;
  std::vector<Buffer*> used_;
};

}  // namespace adjudge::emulator
