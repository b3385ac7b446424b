// One measured number, beside its peer's and its target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace adjudge::bench {

struct Figure {
  enum class Better : uint8_t { lower, higher };
  enum class Status : uint8_t { no_target, met, missed, not_measured };

  std::string id;
  std::string unit;
  double value = 0;
  Better better = Better::lower;
  /// A count, the same in every run with one compiler. Only these enter a baseline.
  bool repeatable = false;

  std::string peer;
  std::optional<double> peer_value;  ///< Absent if the peer could not run; `note` says why.
  /// The target, as the least `advantage`: 0.1 is "at most 10 times slower".
  std::optional<double> least_advantage;
  /// Or as the worst value allowed.
  std::optional<double> limit;
  /// The time that copying the work's inputs and results once would take.
  std::optional<double> floor;
  std::string note;

  /// How many times better than the peer.
  std::optional<double> advantage() const {
    if (!peer_value) return std::nullopt;
    return better == Better::higher ? value / *peer_value : *peer_value / value;
  }

  Status status() const {
    const auto verdict = [](bool holds) { return holds ? Status::met : Status::missed; };
    if (limit) return verdict(better == Better::higher ? value >= *limit : value <= *limit);
    if (!least_advantage) return Status::no_target;
    const std::optional<double> ratio = advantage();
    return ratio ? verdict(*ratio >= *least_advantage) : Status::not_measured;
  }
};

using Figures = std::vector<Figure>;

}  // namespace adjudge::bench
