// How a run of a launch uses global memory, and the means to take the run back.
//
// Running serially, with every access checked, is the definition. Two speculations make it faster.
// Reads of a buffer are kept from the race checker until the launch is seen to write it too. And
// blocks run in parallel while nothing depends on their order: a finding, printing, or an atomic's
// result. When a speculation fails, memory is rolled back and the launch starts again.
#pragma once

#include <mutex>

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

struct Past;

/// Thrown when blocks must run serially.
struct OrderMatters {};
/// Thrown when a buffer is written whose reads went unchecked.
struct ReadsMatter {};

class Journal {
 public:
  struct Terms {
    bool checks = false;
    bool parallel = false;
    bool checks_all_reads = false;
  };
  using Stored = std::array<std::atomic<bool>, Buffer::kPageBytes>;
  /// A page as it was at some moment.
  struct Copy {
    Buffer* buffer = nullptr;
    uint64_t offset = 0;
    std::vector<std::byte> data;
    std::vector<uint8_t> unwritten;
    /// In borrowed memory, the bytes that the run wrote. Other threads may be using the rest.
    std::shared_ptr<Stored> stored;
  };

  /// While it lasts, other launches may use the same buffers, and the host may free them.
  class Pause {
   public:
    explicit Pause(Journal& journal);
    Pause(const Pause&) = delete;
    ~Pause();

   private:
    Journal& journal_;
  };

  explicit Journal(Terms terms);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Records an access before it is made, and gives it a history if the race checker must see it.
  void note(Access& access);
  /// In parallel, while no block runs: throws if a speculation has failed.
  void settle() const;
  /// In a serial run: throws if reads have gone unchecked, and checks all from now on.
  void check_all_reads();
  /// When the run has ended.
  void move_histories_to(Past& past);
  /// The pages that the run wrote, as they are now.
  std::vector<Copy> written() const;
  void roll_back() const { restore(before_); }
  static void restore(const std::vector<Copy>& copies);

 private:
  BufferUse& use_of(Buffer& buffer);
  /// If it has, its reads are checked from now on.
  bool has_missed_reads(BufferUse& use) const;
  void save(BufferUse& use, const Access& access);

  Terms terms_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<BufferUse>> uses_;
  std::vector<Copy> before_;
};

}  // namespace adjudge::emulator
