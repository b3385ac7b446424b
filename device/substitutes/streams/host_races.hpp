// Races between the host and work that it has not waited for, in memory that both can reach.
#pragma once

#include "device/substitutes/streams/history.hpp"

namespace adjudge::substitutes {

/// For a record that is about to be kept.
void watch(const InFlight& buffer, Record& record);
/// It has lost some records.
void review(const InFlight& buffer);
void stop_watching(uint64_t buffer);

/// Registered memory may share its first and last page with anything, so those are never protected.
/// Instead this finds the host's writes to them, by a copy. It comes before any work runs.
void check_unguarded_bytes();
/// After work has run, takes that copy.
void copy_unguarded_bytes();
/// Before the lock is given up, protects the pages that are in flight.
void guard_host_memory();

/// The host uses these bytes at `site`. Reports a race, and says whether there was one.
bool check_host_access(Interval bytes, bool writes, const std::function<Site()>& site);

}  // namespace adjudge::substitutes
