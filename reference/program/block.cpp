// The part of a Thread that concerns the block for which it stands.
#include <algorithm>

#include "reference/program/thread.hpp"

namespace adjudge::reference::program {

int Launch::lanes_at(const Shape& coordinates) const {
  if (!options.is_plain_launch) return options.tile_block;
  int64_t left = 1;
  for (size_t axis = 0; axis < coordinates.size(); ++axis)
    left = left * options.dim[axis] - coordinates[axis];
  return left > 0 && left < options.tile_block ? static_cast<int>(left) : options.tile_block;
}

Shape Thread::task() const {
  Shape task = coordinates_;
  if (!launch_.options.is_plain_launch) {
    task.push_back(lane.value_or(0));
    return task;
  }
  task.back() += lane.value_or(0);
  for (size_t axis = task.size() - 1; axis > 0; --axis) {
    const int64_t extent = std::max(launch_.options.dim[axis], coordinates_[axis] + 1);
    task[axis - 1] += task[axis] / extent;
    task[axis] %= extent;
  }
  return task;
}

void Thread::Visitors::add(int lane) {
  first = first.value_or(lane);
  are_several = are_several || first != lane;
}

bool Thread::Visitors::meet(const Visitors& others) const {
  return first && others.first && (are_several || others.are_several || first != others.first);
}

Thread::Visits* Thread::visits_to(const Address& address) {
  return lane && launch_.kernel->is_cooperative ? &visits_[address] : nullptr;
}

void Thread::barrier() {
  for (const auto& [address, visits] : visits_) {
    Cell& cell = cells_.at(address);
    const auto note = [&](bool races, const Race& race) {
      if (races && !cell.race.writing) cell.race = race;
    };
    const Accesses& lines = cell.lines;
    note(visits.storers.meet(visits.loaders), {lines.store, lines.load, "reads"});
    note(visits.updaters.meet(visits.loaders), {lines.atomic, lines.load, "reads"});
    note(visits.storers.meet(visits.updaters), {lines.store, lines.atomic, "updates"});
    note(visits.stores_differ, {lines.store, lines.store, "writes"});
    const bool compete = visits.updaters.are_several;
    cell.is_contested |= compete && visits.returns;
    cell.is_open |= visits.stores_differ || (compete && !visits.updates_commute);
  }
  visits_.clear();
  tile_writers_.clear();
}

bool Thread::gather(const std::vector<int>& lanes) {
  if (!std::ranges::all_of(lanes, [&](int each) { return holds(each); })) return false;
  if (std::ssize(lanes) == launch_.options.tile_block) return true;
  gone_.assign(launch_.options.tile_block, true);
  for (const int each : lanes) gone_[each] = false;
  return true;
}

bool Thread::is_sole_writer(const Value* element, int component) {
  return !lane || tile_writers_.try_emplace({element, component}, *lane).first->second == *lane;
}

}  // namespace adjudge::reference::program
