// What the work that the host has not waited for does to memory, and the races in it.
#pragma once

#include <list>
#include <map>

#include "device/substitutes/streams/byte_set.hpp"
#include "device/substitutes/streams/tasks.hpp"

namespace adjudge::substitutes {

/// One piece of work that has run.
struct Origin {
  std::string name;
  Site site;
  Queue queue;
  Clock clock;
};

enum class Lifetime : uint8_t { within, begins, ends };

struct Record {
  std::shared_ptr<const Origin> origin;
  Stamp stamp;
  emulator::Touch touch;
  Lifetime lifetime = Lifetime::within;
  ByteSet pages;  ///< Those on which the host's accesses are to be caught.

  /// "the write at k.cu:3 by the kernel f (launched at main.cu:9 in the default stream)"
  std::string text() const;
  std::string place() const { return touch.place.empty() ? origin->site.text() : touch.place; }
};

/// Of one buffer.
struct InFlight {
  Interval extent;
  std::string label;
  bool is_on_host = false;
  std::list<Record> records;  ///< Oldest first.

  /// "bytes 0 to 1023 of 'cudaMalloc at main.cu:4'"
  std::string text(Interval bytes) const;
};

/// By the buffer's address.
std::map<uint64_t, InFlight>& in_flight();

/// Reports the races of work that has just run, and adds it to its task's clock.
void record(Task& task, const Work& work, Footprint footprint);
/// The host has waited for all that the clock covers.
void host_has_seen(const Clock& clock);

}  // namespace adjudge::substitutes
