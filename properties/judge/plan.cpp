#include "properties/judge/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties {

std::vector<Task> plan(const std::vector<Property>& properties, const Capabilities& capabilities) {
  std::vector<Task> tasks;
  for (const Property& property : properties) {
    if ((property.needs.buffers && !capabilities.buffers) ||
        (property.needs.launch && !capabilities.launch))
      continue;
    if (property.forward) tasks.push_back({&property, Direction::forward, property.id()});
    if (property.adjoint && find_op(property.op).has_adjoint())
      tasks.push_back({&property, Direction::adjoint, property.id()});
  }
  std::ranges::sort(tasks, {}, [](const Task& task) { return std::tie(task.id, task.direction); });
  return tasks;
}

std::vector<Task> shard_of(const std::vector<Task>& tasks, size_t shard, size_t shards) {
  // Dealing out whole variants spares each shard most compiles, and lets it compare accuracy with a
  // baseline just as one run would. With too few variants to share evenly, results are dealt
  // singly.
  std::vector<size_t> variant(tasks.size());
  for (size_t i = 1; i < tasks.size(); ++i)
    variant[i] = variant[i - 1] + (variant_of(tasks[i].id) == variant_of(tasks[i - 1].id) ? 0 : 1);
  const bool by_variant = !tasks.empty() && (variant.back() + 1) / 4 >= shards;
  std::vector<Task> share;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if ((by_variant ? variant[i] : i) % shards == shard - 1) share.push_back(tasks[i]);
  }
  return share;
}

std::string fingerprint(const std::vector<Task>& tasks) {
  uint64_t hash = 0;
  for (const Task& task : tasks)
    hash = Random(hash ^ stable_hash(task.id) ^ static_cast<uint64_t>(task.direction)).bits();
  return fmt::format("{:016x}", hash);
}

}  // namespace adjudge::properties
