// How long to wait for a worker's answer.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "core/model/case.hpp"

namespace adjudge::oracles {

/// What hangs in one case often hangs in thousands, and a run cannot wait out the limit for each.
/// The gate has failed with the first hang, so a shorter wait after it changes no exit status.
class Patience {
 public:
  using Duration = std::chrono::milliseconds;

  /// Without `wears_thin`, every case gets `limit`.
  Patience(Duration limit, bool wears_thin) : limit_(limit), wears_thin_(wears_thin) {}

  /// Throws Crash if cases like this one have only ever hung.
  Duration limit_for(const Case& c);
  void answered(const Case& c, Duration taken);
  void hung(const Case& c);

 private:
  struct History {
    bool answered = false;
    int hangs = 0;
  };

  History& history_of(const Case& c) { return histories_[{c.op, c.seeds.has_value()}]; }

  const Duration limit_;
  const bool wears_thin_;
  std::mutex mutex_;
  std::map<std::pair<std::string, bool>, History> histories_;
  Duration slowest_{0};
  bool has_hung_ = false;
};

}  // namespace adjudge::oracles
