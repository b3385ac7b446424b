// The counts that a change may not raise.
#pragma once

#include <filesystem>
#include <map>

#include "bench/table.hpp"

namespace adjudge::bench {

class CountBaseline {
 public:
  /// Reads a file of `to_json`, or a bench.json. Throws InputError.
  static CountBaseline load(const std::filesystem::path& path);

  /// Throws InputError unless counts made with this seed and compiler can be held against it.
  void require_comparable(const Measured& measured) const;
  /// One line for each count that has risen. With `complete`, also for each that has vanished.
  std::vector<std::string> objections(const Figures& figures, bool complete) const;
  /// Takes these counts, and keeps any others.
  void update(const Measured& measured);
  std::string to_json() const;

 private:
  uint64_t seed_ = 0;
  std::string compiler_;
  std::map<std::string, double> counts_;
};

}  // namespace adjudge::bench
