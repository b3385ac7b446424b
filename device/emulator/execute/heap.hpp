// What a launch does to the heap of malloc and free, and the means to take that back.
#pragma once

#include "device/emulator/execute/memory.hpp"

namespace adjudge::emulator {

/// Each block of the heap is a buffer, so it has exact bounds. Those that are freed are kept until
/// the launch ends, since the journal and the checkers refer to them.
class Heap {
 public:
  struct Change {
    uint64_t number = 0;
    Window before;
    Window after;
  };

  explicit Heap(Memory& memory) : memory_(memory) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  /// 0 if the heap is full.
  uint64_t allocate(uint64_t bytes, std::string label);
  void free(uint64_t number, std::string by);

  const std::vector<Change>& changes() const { return changes_; }
  void roll_back();
  void restore(const std::vector<Change>& changes);

 private:
  void set(uint64_t number, const Window& to);

  Memory& memory_;
  std::vector<Change> changes_;
  /// Every run takes the same windows in turn, so a run that is repeated has the same addresses.
  std::vector<uint64_t> windows_;
  size_t taken_ = 0;
};

}  // namespace adjudge::emulator
