// Collects the footprint of a run of a launch, as a bit for each byte. Cores share it.
#pragma once

#include <map>
#include <mutex>

#include "device/emulator/execute/access.hpp"
#include "device/emulator/touch.hpp"

namespace adjudge::emulator {

struct Grid;

class Touches {
 public:
  explicit Touches(const Grid& grid);
  ~Touches();

  /// An access to a buffer.
  void note(Warp& warp, const Access& access);
  void note_system_fence() { fences_system_ = true; }
  /// Whether the run has polled memory that the host can write.
  bool polls_host() const { return polls_host_; }
  void append_to(std::vector<Touch>& all) const;

 private:
  struct Marks;
  /// Source line, way, and buffer. A buffer of the heap may be gone by the end.
  using Key = std::tuple<uint64_t, uint32_t, uint64_t, Buffer*>;

  Marks& marks_for(const Access& access);

  const Grid& grid_;
  const uint64_t serial_;
  std::atomic<bool> fences_system_ = false;
  bool polls_host_ = false;
  std::mutex mutex_;
  std::map<Key, std::unique_ptr<Marks>> marks_;
};

}  // namespace adjudge::emulator
