// Device memory that other processes can open.
#pragma once

#include "device/emulator/emulator.hpp"
#include "device/substitutes/memory/allocations.hpp"

namespace adjudge::substitutes {

/// A file in memory that holds a buffer, and its marks.
class SharedPages {
 public:
  explicit SharedPages(uint64_t bytes);
  /// Refuses a descriptor of any other file. It stays the caller's.
  explicit SharedPages(int descriptor);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

  uint64_t bytes() const { return bytes_; }
  emulator::Borrowed memory() const;
  int descriptor() const { return descriptor_; }
  /// One for the program to pass on, and close.
  int duplicate_descriptor() const;
  /// A process may have far more allocations than descriptors.
  void close_descriptor();

 private:
  void map();

  uint64_t bytes_ = 0;
  int descriptor_ = -1;
  std::byte* start_ = nullptr;
};

/// What the 64 bytes of an IPC handle hold.
struct Ticket {
  uint64_t process = 0;
  uint64_t descriptor = 0;
  uint64_t inode = 0;  ///< Tells a descriptor that has been given out again.
  uint64_t unused[5] = {};
};
Ticket export_allocation(Allocation& allocation);
Allocation& import_allocation(const Ticket& ticket, MemoryKind kind);

}  // namespace adjudge::substitutes
