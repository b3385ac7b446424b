#include "device/substitutes/streams/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/guards.hpp"
#include "device/substitutes/streams/host_races.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Touch;

/// For one line, call site and chain. Beyond it the oldest two become one, at the older's time,
/// which can hide a race but makes none up.
constexpr size_t kMostRecordsAlike = 32;

/// Null for pageable memory, and for what has been freed.
InFlight* buffer_holding(uint64_t address) {
  std::map<uint64_t, InFlight>& all = in_flight();
  const auto next = all.upper_bound(address);
  if (next != all.begin() && address < std::prev(next)->second.extent.end)
    return &std::prev(next)->second;
  const std::optional<emulator::BufferFacts> facts = machine().find(address);
  if (!facts || !facts->freed_by.empty() || address - facts->address >= facts->bytes)
    return nullptr;
  const Allocation* const allocation = allocation_at(address);
  return &(all[facts->address] = {.extent = {facts->address, facts->address + facts->bytes},
                                  .label = std::string(facts->label),
                                  .is_on_host = allocation && allocation->is_on_host()});
}

using Pieces = std::vector<std::pair<InFlight*, Record>>;

/// Rows may come in any order, and from any buffers.
void add_rows(Pieces& pieces, ByteSet rows, const Record& kind) {
  normalise(rows);
  InFlight* last = nullptr;
  for (Interval row : rows) {
    while (row.begin < row.end) {
      InFlight* const buffer = buffer_holding(row.begin);
      if (buffer == nullptr) break;
      if (std::exchange(last, buffer) != buffer) pieces.emplace_back(buffer, kind);
      const uint64_t end = std::min(row.end, buffer->extent.end);
      pieces.back().second.touch.bytes.push_back({std::exchange(row.begin, end), end});
    }
  }
}

Pieces pieces_of(Footprint& footprint) {
  Pieces pieces;
  add_rows(pieces, std::move(footprint.read), {});
  add_rows(pieces, std::move(footprint.written), {.touch = {.writes = true}});
  add_rows(pieces, std::move(footprint.allocated),
           {.touch = {.writes = true}, .lifetime = Lifetime::begins});
  add_rows(pieces, footprint.freed, {.touch = {.writes = true}, .lifetime = Lifetime::ends});
  for (Touch& touch : footprint.touches) {
    if (InFlight* const buffer = buffer_holding(touch.bytes.front().begin))
      pieces.push_back({buffer, {.touch = std::move(touch)}});
  }
  return pieces;
}

/// Work that waits for a flag comes after those that set it. A loop of atomics may as well be an
/// update, so it does not wait for a plain write.
void acquire(Clock& clock, const InFlight& buffer, const Touch& poll) {
  for (const Record& old : buffer.records) {
    if (old.touch.writes && old.lifetime == Lifetime::within &&
        (old.touch.strong || !poll.writes) && first_common(old.touch.bytes, poll.bytes)) {
      clock.join(old.origin->clock);
    }
  }
}

std::string remedy(const Record& first, const Record& second) {
  if (first.origin->queue.is_graph && first.origin->queue.site == second.origin->queue.site)
    return "no path of edges leads from one node to the other, so add one";
  return "nothing orders them, so put both in one stream, or record an event after one and have "
         "the "
         "other's stream wait for it";
}

void report_race(const InFlight& buffer, const Record& old, const Record& now, Interval bytes) {
  const std::string place =
      old.place() == now.place() ? now.place() : old.place() + "," + now.place();
  const char* const what = old.lifetime == Lifetime::begins ? "may come before"
                           : now.lifetime == Lifetime::ends ? "may come before the end of"
                                                            : "races with";
  Finding finding{.kernel = now.touch.kernel.empty() ? old.touch.kernel : now.touch.kernel,
                  .kind = "race",
                  .place = place,
                  .text = fmt::format("{}: race: {} {} {}, on {}; ", place, now.text(), what,
                                      old.text(), buffer.text(bytes))};
  if (now.touch.constant && now.touch.constant == old.touch.constant) {
    finding.text += "harmless here, because both store the same constant";
    return note(finding);
  }
  finding.text += remedy(old, now);
  report(finding);
}

void check(const InFlight& buffer, const Record& now) {
  for (const Record& old : buffer.records) {
    if (now.origin->clock.covers(old.stamp) || !(old.touch.writes || now.touch.writes) ||
        (old.touch.strong && now.touch.strong)) {
      continue;
    }
    if (const auto bytes = first_common(old.touch.bytes, now.touch.bytes))
      report_race(buffer, old, now, *bytes);
  }
}

bool are_alike(const Record& a, const Record& b) {
  const auto way = [](const Record& of) {
    return std::tie(of.lifetime, of.touch.writes, of.touch.strong, of.touch.system, of.touch.place,
                    of.origin->name);
  };
  return a.origin->site == b.origin->site && way(a) == way(b);
}

void keep(InFlight& buffer, Record now) {
  std::vector<std::list<Record>::iterator> on_its_chain;
  for (auto old = buffer.records.begin(); old != buffer.records.end();) {
    // Whatever races with an earlier record of the same bytes races with this one too.
    if (!now.origin->clock.covers(old->stamp) || !are_alike(*old, now)) {
      ++old;
    } else if (old->touch.bytes == now.touch.bytes) {
      old = buffer.records.erase(old);
    } else {
      if (old->stamp.chain == now.stamp.chain) on_its_chain.push_back(old);
      ++old;
    }
  }
  if (on_its_chain.size() >= kMostRecordsAlike) {
    Record& oldest = *on_its_chain[0];
    const Record& next = *on_its_chain[1];
    unite(oldest.touch.bytes, next.touch.bytes);
    unite(oldest.pages, next.pages);
    if (oldest.touch.constant != next.touch.constant) oldest.touch.constant.reset();
    oldest.origin = next.origin;  // A poll of any of its bytes must acquire enough.
    buffer.records.erase(on_its_chain[1]);
  }
  if (buffer.is_on_host) watch(buffer, now);
  buffer.records.push_back(std::move(now));
}

}  // namespace

void Footprint::reads(uint64_t address, uint64_t bytes) {
  read.push_back({address, address + bytes});
}
void Footprint::writes(uint64_t address, uint64_t bytes) {
  written.push_back({address, address + bytes});
}
void Footprint::allocates(uint64_t address, uint64_t bytes) {
  allocated.push_back({address, address + bytes});
}
void Footprint::frees(uint64_t address, uint64_t bytes) {
  freed.push_back({address, address + bytes});
}

std::string Record::text() const {
  const char* const action = lifetime == Lifetime::begins ? "allocation"
                             : lifetime == Lifetime::ends ? "freeing"
                             : touch.writes               ? "write"
                                                          : "read";
  const bool is_kernel = !touch.place.empty();
  return fmt::format("the {}{} by {} ({} at {}, in {})", action,
                     is_kernel ? " at " + touch.place : "", origin->name,
                     origin->queue.is_graph ? "added"
                     : is_kernel            ? "launched"
                                            : "called",
                     origin->site.text(), origin->queue.text());
}

std::string InFlight::text(Interval bytes) const {
  return fmt::format("bytes {} to {} of '{}'", bytes.begin - extent.begin,
                     bytes.end - 1 - extent.begin, label);
}

std::map<uint64_t, InFlight>& in_flight() { return the<std::map<uint64_t, InFlight>>(); }

void record(Task& task, const Work& work, Footprint footprint) {
  Pieces pieces = pieces_of(footprint);
  if (pieces.empty()) return;
  for (const auto& [buffer, each] : pieces) {
    if (each.touch.polls) acquire(task.clock, *buffer, each.touch);
  }
  const Stamp stamp = task.clock.tick();
  const auto origin =
      std::make_shared<const Origin>(work.name(), work.site, task.queue, task.clock);
  bool tells_host = false;
  for (auto& [buffer, each] : pieces) {
    each.origin = origin;
    each.stamp = stamp;
    check(*buffer, each);
    tells_host |= buffer->is_on_host && each.touch.writes && each.touch.system;
    // Anyone may set a flag that is only polled.
    if (!each.touch.polls || each.touch.writes) keep(*buffer, std::move(each));
  }
  for (const Interval& freed : footprint.freed) forget_memory(freed.begin, freed.end - freed.begin);
  // The host may poll that flag, and then rely on all that came before.
  if (tells_host) host_has_seen(task.clock);
}

void host_has_seen(const Clock& clock) {
  if (host_clock().covers(clock)) return;
  check_unguarded_bytes();
  host_clock().join(clock);
  std::erase_if(in_flight(), [](auto& entry) {
    InFlight& buffer = entry.second;
    const size_t retired = std::erase_if(
        buffer.records, [](const Record& each) { return host_clock().covers(each.stamp); });
    if (retired > 0 && buffer.is_on_host) review(buffer);
    if (buffer.records.empty() && buffer.is_on_host) stop_watching(entry.first);
    return buffer.records.empty();
  });
  guard_host_memory();
}

void forget_memory(uint64_t address, uint64_t bytes) {
  std::map<uint64_t, InFlight>& all = in_flight();
  all.erase(all.lower_bound(address), all.lower_bound(address + bytes));
  stop_watching(address);
  forget_host_memory(address);
}

}  // namespace adjudge::substitutes
