// Which results a run is to make, and which shard makes each.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// One record's worth of work.
struct Task {
  const Property* property;
  Direction direction;
  std::string id;
};

/// Both directions of each property that applies to an implementation, by id and then direction.
std::vector<Task> plan(const std::vector<Property>& properties, const Capabilities& capabilities);

/// The share of shard number `shard`, which counts from 1.
std::vector<Task> shard_of(const std::vector<Task>& tasks, size_t shard, size_t shards);

/// Tells whether two shards split the same plan.
std::string fingerprint(const std::vector<Task>& tasks);

}  // namespace adjudge::properties
