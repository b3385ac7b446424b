#include "device/substitutes/streams/host_races.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "device/emulator/host_memory.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/guards.hpp"

namespace adjudge::substitutes {
namespace {

struct Edge {
  Interval bytes;
  std::vector<std::byte> copy;
};

struct HostMemory {
  std::set<uint64_t> changed;  ///< Buffers whose pages may need other protections.
  std::map<uint64_t, std::array<Edge, 2>> edges;
};

uint64_t page_below(uint64_t address) { return address / kPageBytes * kPageBytes; }
uint64_t page_above(uint64_t address) { return page_below(address + kPageBytes - 1); }

/// The pages that hold nothing else.
Interval own_pages(const Allocation& allocation) {
  const uint64_t end = allocation.base + allocation.bytes;
  if (allocation.kind != MemoryKind::registered) return {allocation.base, page_above(end)};
  const uint64_t first = std::min(page_above(allocation.base), end);
  return {first, std::max(first, page_below(end))};
}

/// Of a part of one page. Empty if the program has unmapped it.
std::vector<std::byte> contents_of(Interval bytes) {
  if (bytes.begin == bytes.end || !emulator::is_mapped_by_the_host(bytes.begin)) return {};
  return {pointer_to(bytes.begin), pointer_to(bytes.end)};
}

/// The host may well use the same bytes, with volatile accesses or atomics.
bool excludes_host(const Record& record) { return !(record.touch.strong && record.touch.system); }

const Record* rival_of_host(const InFlight& buffer, const ByteSet& bytes, bool writes) {
  const auto found = std::find_if(buffer.records.rbegin(), buffer.records.rend(), [&](auto& each) {
    return (writes || each.touch.writes) && excludes_host(each) &&
           first_common(each.touch.bytes, bytes);
  });
  return found == buffer.records.rend() ? nullptr : &*found;
}

void report_host_race(const InFlight& buffer, const Record& rival, const ByteSet& bytes,
                      const std::string& place, const std::string& access) {
  const Interval common = *first_common(rival.touch.bytes, bytes);
  report({.kernel = rival.touch.kernel,
          .kind = "race",
          .place = place,
          .text = fmt::format("{}: race: {} races with {}, at byte {} of '{}'; the host has not "
                              "waited for it, so first synchronise its stream, a later event or "
                              "the device",
                              place, access, rival.text(), common.begin - buffer.extent.begin,
                              buffer.label)});
}

}  // namespace

void watch(const InFlight& buffer, Record& record) {
  const Allocation* const allocation = allocation_at(buffer.extent.begin);
  // Its pages may be read-only for the host too.
  if (allocation == nullptr || allocation->read_only || !excludes_host(record)) return;
  const Interval own = own_pages(*allocation);
  const bool partly = may_guard_parts_of_pages();
  for (const auto& [begin, end] : record.touch.bytes) {
    const Interval pages{
        std::max(own.begin, partly ? page_below(begin) : page_above(begin)),
        std::min(own.end, partly || end == buffer.extent.end ? page_above(end) : page_below(end))};
    if (std::max(begin, own.begin) < pages.begin || std::min(end, own.end) > pages.end) {
      decline("races with the host",
              "pages that are only partly in flight are not watched, unless the program itself "
              "links CUDA and no sanitizer");
    }
    if (pages.begin >= pages.end) continue;
    if (record.pages.empty() || record.pages.back().end < pages.begin)
      record.pages.push_back(pages);
    record.pages.back().end = pages.end;
  }
  review(buffer);
  if (allocation->kind == MemoryKind::registered) {
    the<HostMemory>().edges.try_emplace(
        buffer.extent.begin,
        std::array<Edge, 2>{{{{buffer.extent.begin, own.begin}}, {{own.end, buffer.extent.end}}}});
  }
}

void review(const InFlight& buffer) { the<HostMemory>().changed.insert(buffer.extent.begin); }

void stop_watching(uint64_t buffer) {
  the<HostMemory>().edges.erase(buffer);
  guard(buffer, {}, {});
}

void check_unguarded_bytes() {
  const uint64_t reused = take_reused_address();
  for (const auto& [address, edges] : the<HostMemory>().edges) {
    const InFlight& buffer = in_flight().at(address);
    const auto blame = [&](const ByteSet& bytes, const char* what) {
      if (const Record* const rival = rival_of_host(buffer, bytes, true)) {
        report_host_race(
            buffer, *rival, bytes, rival->place(),
            fmt::format("{} by the host, some time before {},", what, call_site().text()));
      }
    };
    if (!emulator::is_mapped_by_the_host(address) ||
        (reused >= address && reused < buffer.extent.end)) {
      blame({buffer.extent}, "the freeing of registered memory");
      continue;
    }
    for (const auto& [bytes, copy] : edges) {
      const std::vector<std::byte> now = contents_of(bytes);
      if (now == copy || now.size() != copy.size()) continue;
      ByteSet changed;
      for (uint64_t i = 0; i < copy.size(); ++i) {
        if (now[i] != copy[i]) changed.push_back({bytes.begin + i, bytes.begin + i + 1});
      }
      blame(changed, "a write");
    }
  }
}

void copy_unguarded_bytes() {
  for (auto& [address, edges] : the<HostMemory>().edges) {
    for (auto& [bytes, copy] : edges) copy = contents_of(bytes);
  }
}

void guard_host_memory() {
  std::set<uint64_t> changed = std::exchange(the<HostMemory>().changed, {});
  changed.merge(take_opened_buffers());
  for (const uint64_t address : changed) {
    const auto found = in_flight().find(address);
    if (found == in_flight().end()) {
      stop_watching(address);
      continue;
    }
    ByteSet read;
    ByteSet written;
    for (const Record& each : found->second.records)
      unite(each.touch.writes ? written : read, each.pages);
    guard(address, std::move(read), std::move(written));
  }
}

bool check_host_access(Interval bytes, bool writes, const std::function<Site()>& site) {
  const std::map<uint64_t, InFlight>& all = in_flight();
  const auto next = all.upper_bound(bytes.begin);
  if (next == all.begin()) return false;
  const InFlight& buffer = std::prev(next)->second;
  const Record* const rival = rival_of_host(buffer, {bytes}, writes);
  if (rival == nullptr) return false;
  const std::string place = site().text();
  report_host_race(buffer, *rival, {bytes}, rival->place() + "," + place,
                   fmt::format("the host's {} at {}", writes ? "write" : "read", place));
  return true;
}

}  // namespace adjudge::substitutes
