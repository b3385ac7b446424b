#include "device/emulator/checks/happens_before.hpp"

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

void operator|=(Scoped<VectorClock>& into, const Scoped<VectorClock>& from) {
  into.block |= from.block;
  into.cluster |= from.cluster;
  into.device |= from.device;
}

}  // namespace

Mask Viewpoint::unordered(uint32_t of, Stamp earlier, Mask lanes, bool was_read) const {
  if (earlier.time == Stamp::kInFlight) return lanes;
  if (of == block && earlier.time < block_barrier) return 0;
  if (of == block && earlier.warp() == thread / kLanes) {
    if (earlier.time < warp_barrier || (was_read && earlier.time < warp_meeting)) return 0;
    if (was_read && earlier.time < lanes_meeting) lanes &= ~lanes_met;
    lanes &= ~kLaneBit[thread % kLanes];
  }
  if (was_read && finished) lanes &= ~finished.knows(of, earlier.warp(), earlier.time, true);
  return lanes & ~known.knows(of, earlier.warp(), earlier.time, was_read);
}

void HappensBefore::Knowledge::operator|=(const Knowledge& other) {
  known |= other.known;
  finished |= other.finished;
  polled |= other.polled;
  seen |= other.seen;
  fenced |= other.fenced;
}

void HappensBefore::begin_block(Timeline& timeline, uint64_t linear_index, uint32_t warps,
                                bool has_strong_read, uint32_t rank, uint32_t cluster_blocks) {
  timeline_ = &timeline;
  block_ = timeline.begin_block(linear_index);
  cluster_ = block_ - rank;
  cluster_blocks_ = cluster_blocks;
  block_barrier_ = timeline.now();
  has_strong_read_ = has_strong_read;
  if (!plain_) {
    warps_.clear();
    rounds_.clear();
    own_releases_.clear();
    own_reads_.clear();
  }
  plain_ = true;
  fenced_ = false;
  warps_.resize(warps);
  for (WarpState& warp : warps_) {
    warp.barrier = warp.last_release = warp.meeting = 0;
    warp.lane_barriers.clear();
    warp.lane_meetings.clear();
    warp.groups.resize(1);
  }
}

void HappensBefore::end_block() {
  if (!fenced_) timeline_->life(block_).alike_until = Stamp::kInFlight;
  timeline_->end_block();
}

Reach HappensBefore::reach_of(uint32_t mode) const {
  if ((mode & kBlockScope) == 0) return Reach::device;
  return (mode & kClusterScope) != 0 && cluster_blocks_ > 1 ? Reach::cluster : Reach::block;
}

bool HappensBefore::is_morally_strong(const Released& released, uint32_t mode) const {
  const Reach needed = released.writer == block_        ? Reach::block
                       : is_in_cluster(released.writer) ? Reach::cluster
                                                        : Reach::device;
  return std::min(released.scope, reach_of(mode)) >= needed;
}

template <class T>
void HappensBefore::set_up_to(Scoped<T>& all, const T& value, uint32_t mode) const {
  all.block = value;
  if (reach_of(mode) >= Reach::cluster && cluster_blocks_ > 1) all.cluster = value;
  if (reach_of(mode) == Reach::device) all.device = value;
}

void HappensBefore::acquire(VectorClock& known, const Scoped<VectorClock>& releases,
                            uint32_t mode) const {
  known |= releases.block;
  if (reach_of(mode) >= Reach::cluster) known |= releases.cluster;
  if (reach_of(mode) == Reach::device) known |= releases.device;
}

const HappensBefore::Group& HappensBefore::group_of(uint32_t thread) const {
  return *std::ranges::find_if(warps_[thread / kLanes].groups, [&](const Group& group) {
    return has(group.lanes, int(thread % kLanes));
  });
}

template <class Change>
void HappensBefore::update(uint32_t warp, Mask lanes, Change change) {
  plain_ = false;
  std::vector<Group>& groups = warps_[warp].groups;
  for (size_t i = 0, count = groups.size(); i < count; ++i) {
    if ((groups[i].lanes & lanes) == 0) continue;
    if ((groups[i].lanes & ~lanes) != 0) {
      groups.push_back(groups[i]);
      groups.back().lanes &= ~lanes;
      groups[i].lanes &= lanes;
    }
    change(groups[i]);
  }
}

Viewpoint HappensBefore::viewpoint(uint32_t thread, bool strong) const {
  const WarpState& warp = warps_[thread / kLanes];
  const Knowledge& knowledge = group_of(thread).knowledge;
  Viewpoint view{block_, thread, block_barrier_, warp.barrier, warp.meeting};
  if (!warp.lane_meetings.empty()) {
    std::tie(view.lanes_meeting, view.lanes_met) = warp.lane_meetings[thread % kLanes];
  }
  view.known = knowledge.known;
  view.finished = knowledge.finished;
  if (strong) view.known |= knowledge.polled;
  return view;
}

VectorClock HappensBefore::awaiting_fence(uint32_t thread) const {
  VectorClock all;
  acquire(all, group_of(thread).knowledge.seen, 0);
  return all;
}

VectorClock HappensBefore::released_by(const Fence& fence, uint32_t warp, Mask lanes) const {
  VectorClock all = fence.known;
  if (fence.time != 0) all |= VectorClock::of_lanes(block_, warp, lanes, fence.time);
  return all;
}

void HappensBefore::gather(uint32_t warp, Mask lanes, Knowledge& into) const {
  for (const Group& group : warps_[warp].groups) {
    if ((group.lanes & lanes) == 0) continue;
    into |= group.knowledge;
    into.fenced.block |= released_by(group.sequential_fence.block, warp, group.lanes & lanes);
    into.fenced.cluster |= released_by(group.sequential_fence.cluster, warp, group.lanes & lanes);
    into.fenced.device |= released_by(group.sequential_fence.device, warp, group.lanes & lanes);
  }
}

/// `knowledge` holds all that was gathered from these lanes.
void HappensBefore::spread(uint32_t warp, Mask lanes, const Knowledge& knowledge,
                           bool with_fences) {
  update(warp, lanes, [&](Group& group) {
    group.knowledge = knowledge;
    if (with_fences) group.sequential_fence = {};
  });
  std::vector<Group>& groups = warps_[warp].groups;
  for (Group* first = nullptr; Group& group : groups) {
    if ((group.lanes & lanes) == 0) continue;
    if (!first) {
      first = &group;
    } else if (group.own_seen == first->own_seen && group.fence == first->fence &&
               group.sequential_fence == first->sequential_fence) {
      first->lanes |= std::exchange(group.lanes, 0);
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
}

void HappensBefore::on_lane_barrier(uint32_t warp, const Mask* members, Mask lanes, Mask gone) {
  const uint32_t time = warps_[warp].last_release = timeline_->tick();
  while (lanes != 0) {
    // A lane that has exited counts as having arrived.
    const Mask group = members[first_of(lanes)] & (lanes | gone);
    lanes &= ~group;
    if (group == kAllLanes) warps_[warp].barrier = time;
    if (group == kAllLanes && plain_) return;
    Knowledge all;
    gather(warp, group, all);
    if (group != kAllLanes) {
      all.known |= VectorClock::of_lanes(block_, warp, group, time);
      warps_[warp].lane_barriers.resize(kLanes);
      for_each_bit(group, [&](int lane) { warps_[warp].lane_barriers[lane] = {time, group}; });
    }
    spread(warp, group, all);
  }
}

void HappensBefore::on_meeting(uint32_t warp, const Mask* members, Mask lanes, bool whole_warp) {
  WarpState& state = warps_[warp];
  const uint32_t time = timeline_->tick();
  // In cooperative groups' wide tiles one lane acquires, and tells the others by a shuffle.
  for (Mask left = state.groups.size() > 1 ? lanes : 0; left != 0;) {
    const Mask met = members[first_of(left)] & lanes;
    left &= ~met;
    Knowledge all;
    for (const Group& group : state.groups) {
      if ((group.lanes & met) != 0) all |= group.knowledge;
    }
    spread(warp, met, all, false);
  }
  if (whole_warp) {
    state.meeting = time;
    return;
  }
  state.lane_meetings.resize(kLanes);
  for_each_bit(lanes, [&](int lane) { state.lane_meetings[lane] = {time, members[lane] & lanes}; });
}

int HappensBefore::on_arrive(uint32_t warp, int id) {
  plain_ = false;
  rounds_.resize(kBarriers);
  Round& round = rounds_[id];
  Knowledge own;
  gather(warp, kAllLanes, own);
  const auto overtaken = std::ranges::find_if(round.last_arrivals, [&](Stamp other) {
    return other.time >= block_barrier_ && other.warp() != warp &&
           own.known.knows(block_, other.warp(), other.time) == 0;
  });
  round.arrivals.push_back(Stamp::of(timeline_->stamp(), 0, warp * kLanes));
  warps_[warp].last_release = timeline_->tick();
  own.known |= VectorClock::of_lanes(block_, warp, kAllLanes, timeline_->now());
  round.knowledge |= own;
  return overtaken == round.last_arrivals.end() ? -1 : int(overtaken->warp());
}

void HappensBefore::on_release(int id, Mask waiting, bool whole_block) {
  for_each_bit(whole_block ? 0 : waiting, [&](int warp) {
    // It expected the whole block, but another warp only arrived.
    if (rounds_.empty() || std::ranges::count(rounds_[id].arrivals, warp, &Stamp::warp) == 0) {
      on_arrive(warp, id);
    }
  });
  Knowledge all;
  if (!rounds_.empty()) {
    Round& round = rounds_[id];
    all = std::exchange(round.knowledge, {});
    round.last_arrivals = std::exchange(round.arrivals, {});
  }
  if (whole_block) {
    block_barrier_ = timeline_->tick();
    if (!fenced_) timeline_->life(block_).alike_until = block_barrier_;
    if (plain_) return;
    // A warp that has exited counts as having arrived.
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
      const std::vector<Group>& groups = warps_[warp].groups;
      const bool repeats = warp > 0 && groups.size() == 1 &&
                           groups[0].sequential_fence.block.time == 0 &&
                           groups[0].knowledge == warps_[warp - 1].groups.back().knowledge;
      if (!repeats) gather(warp, kAllLanes, all);
    }
  }
  for_each_bit(waiting, [&](int warp) { spread(warp, kAllLanes, all); });
}

HappensBefore::Fence HappensBefore::fence_now(uint32_t warp, Mask lanes, const Group& group) {
  fenced_ = true;
  WarpState& state = warps_[warp];
  state.last_release = timeline_->tick();
  VectorClock own = VectorClock::of_block(block_, block_barrier_);
  if (state.barrier > block_barrier_) {
    own |= VectorClock::of_lanes(block_, warp, kAllLanes, state.barrier);
  }
  // One lane may release the buffer that its warp has reduced.
  if (state.meeting > std::max(state.barrier, block_barrier_)) {
    own |= VectorClock::of_loads(block_, warp, kAllLanes, state.meeting);
  }
  for (Mask left = state.lane_meetings.empty() ? 0 : lanes; left != 0; left &= left - 1) {
    const auto [time, met] = state.lane_meetings[first_of(left)];
    if (time > block_barrier_) own |= VectorClock::of_loads(block_, warp, met, time);
  }
  return {own |= group.knowledge.known, state.last_release};
}

void HappensBefore::on_fence(uint32_t warp, Mask lanes, uint32_t mode) {
  if (!has_strong_read_) return;
  update(warp, lanes, [&](Group& group) {
    // Two fence.sc are ordered as whatever lies between them, so another thread may hold the flag.
    const bool sequential = (mode & kSequential) != 0;
    if ((mode & kAcquire) != 0) {
      acquire(group.knowledge.known, sequential ? group.knowledge.seen : group.own_seen, mode);
    }
    if ((mode & kRelease) == 0) return;
    const Fence fence = fence_now(warp, group.lanes, group);
    set_up_to(group.fence, fence, mode);
    if (sequential) set_up_to(group.sequential_fence, fence, mode);
  });
}

bool HappensBefore::is_involved(uint32_t mode) const {
  return has_strong_read_ && (fenced_ || (mode & kRelease) != 0 || !own_reads_.empty());
}

void HappensBefore::observe(const Released& released, uint32_t mode,
                            Scoped<VectorClock>& found) const {
  if (!is_morally_strong(released, mode)) return;
  found.device |= released.to_device;
  const auto own = released.to_block.find(block_);
  if (own != released.to_block.end()) found.block |= own->second;
  const auto near = released.to_cluster.find(cluster_);
  if (near != released.to_cluster.end()) found.cluster |= near->second;
}

void HappensBefore::on_strong_read(uint32_t warp, Mask lanes, uint64_t address, uint32_t mode,
                                   Scoped<VectorClock> found) {
  if ((mode & kAcquire) != 0 && !own_reads_.empty()) {
    for_each_bit(lanes, [&](int lane) {
      const auto earlier = own_reads_.find({warp * kLanes + lane, address});
      if (earlier == own_reads_.end()) return;
      update(warp, kLaneBit[lane],
             [&](Group& group) { acquire(group.knowledge.known, earlier->second, mode); });
    });
  }
  if (found == Scoped<VectorClock>{}) return;
  // The last block of NVIDIA's reduction has no fence after it draws its ticket.
  const bool acquires = (mode & (kAcquire | kTicket)) != 0;
  update(warp, lanes, [&](Group& group) {
    if (acquires) acquire(group.knowledge.known, found, mode);
    if (acquires && (mode & kBlockScope) == 0) return;
    group.own_seen |= found;
    group.knowledge.seen |= found;
    if ((mode & kCompareSwap) == 0) acquire(group.knowledge.polled, found, 0);
  });
  if (acquires && (mode & kBlockScope) == 0) return;
  for_each_bit(lanes, [&](int lane) { own_reads_[{warp * kLanes + lane, address}] |= found; });
}

Scoped<VectorClock> HappensBefore::on_strong_write(uint32_t thread, uint64_t address,
                                                   uint32_t mode) {
  const uint32_t warp = thread / kLanes;
  const Mask lane = kLaneBit[thread % kLanes];
  const Group& group = group_of(thread);
  Scoped<VectorClock> released = group.knowledge.fenced;
  const VectorClock to_block = released_by(group.fence.block, warp, lane);
  released |=
      {to_block, released_by(group.fence.cluster, warp, lane),
       group.fence.device == group.fence.block ? to_block
                                               : released_by(group.fence.device, warp, lane)};
  if ((mode & kRelease) != 0) {
    plain_ = false;
    set_up_to(own_releases_[{thread, address}],
              released_by(fence_now(warp, lane, group), warp, lane), mode);
  }
  const auto own = own_releases_.find({thread, address});
  if (own != own_releases_.end()) released |= own->second;
  return released;
}

Handover HappensBefore::arrive(uint32_t warp, Mask lanes, uint32_t mode, bool remote) {
  Handover all;
  for (const Group& group : warps_[warp].groups) {
    const Mask own = group.lanes & lanes;
    if (own == 0) continue;
    all.ordered |= group.knowledge.known.events();
    all.finished |= group.knowledge.finished;
    const bool reaches = !remote || cluster_blocks_ == 1;
    if ((mode & kRelease) != 0) {
      (reaches || reach_of(mode) >= Reach::cluster ? all.ordered : all.finished) |=
          released_by(fence_now(warp, own, group), warp, own);
    }
    (reaches ? all.ordered : all.finished) |= released_by(group.fence.block, warp, own);
    all.ordered |= released_by(group.fence.cluster, warp, own);
    all.ordered |= reaches ? group.knowledge.fenced.block : group.knowledge.fenced.cluster;
  }
  return all;
}

Handover HappensBefore::finish(uint32_t warp, Mask lanes) {
  Handover all = arrive(warp, lanes, kRelease, false);
  all.finished |= all.ordered;
  all.ordered = all.ordered.events();
  return all;
}

void HappensBefore::wait(uint32_t warp, Mask lanes, uint32_t mode, const Handover& handover) {
  update(warp, lanes, [&](Group& group) {
    group.knowledge.finished |= handover.finished;
    if ((mode & kAcquire) != 0) {
      group.knowledge.known |= handover.ordered;
      return;
    }
    group.knowledge.known |= handover.ordered.events();
    group.own_seen.block |= handover.ordered;
    group.knowledge.seen.block |= handover.ordered;
  });
}

void HappensBefore::learn(uint32_t warp, Mask lanes, const Event& event) {
  const VectorClock news = VectorClock::of(event);
  update(warp, lanes, [&](Group& group) { group.knowledge.known |= news; });
}

void HappensBefore::on_event_fence(uint32_t warp, Mask lanes, Event::Kind kind, uint64_t address) {
  timeline_->stamp();
  const VectorClock covered = arrive(warp, lanes, kRelease, false).ordered;
  const Event fence{kind, block_, warp, lanes, timeline_->now()};
  if (kind != Event::init_fence) timeline_->proxy_fences.add(fence, covered, address);
  learn(warp, lanes, fence);
}

Mask HappensBefore::lanes_that_know(uint32_t warp, const Event& event) const {
  Mask lanes = 0;
  for (const Group& group : warps_[warp].groups) {
    if (group.knowledge.known.knows(event)) lanes |= group.lanes;
  }
  return lanes;
}

int HappensBefore::find_lane(uint32_t warp, Mask lanes,
                             const std::function<bool(const Viewpoint&)>& passes) const {
  for (const Group& group : warps_[warp].groups) {
    const Mask own = group.lanes & lanes;
    if (own == 0) continue;
    for (const int lane : {first_of(own), int(std::bit_width(own)) - 1}) {
      if (!passes(viewpoint(warp * kLanes + lane, false))) return lane;
    }
  }
  return -1;
}

Viewpoint HappensBefore::viewpoint_of_warp(uint32_t warp) const {
  Viewpoint view{block_, warp * kLanes, block_barrier_, timeline_->now() + 1};
  for (const Group& group : warps_[warp].groups) {
    view.known |= group.knowledge.known;
    view.finished |= group.knowledge.finished;
  }
  return view;
}

}  // namespace adjudge::emulator
