// Global memory: buffers, the variables of modules, and textures.
#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>

#include "device/emulator/execute/textures.hpp"
#include "device/emulator/program.hpp"

namespace adjudge::emulator {

/// Bytes that lie together in the host's memory.
struct Region {
  std::byte* data = nullptr;
  uint8_t* unwritten = nullptr;  ///< The bits that hold no value; null if all do.
  uint64_t origin = 0;           ///< The offset of `data` in its object.
  uint64_t size = 0;
};

struct BufferUse;

/// One allocation. A large one is held as pages, which exist only once they are written.
class Buffer {
 public:
  static constexpr uint32_t kPageBytes = 4096;

  /// With no pattern it is uninitialised.
  Buffer(std::string name, uint64_t bytes, std::span<const std::byte> pattern);

  /// The region that holds `offset`. It may be written only if it was asked for `to_write`.
  Region region(uint64_t offset, bool to_write) {
    return paged() ? page(offset, to_write) : whole_.region(0, size);
  }
  void write(uint64_t offset, std::span<const std::byte> bytes);
  void read(uint64_t offset, std::span<std::byte> bytes);
  std::vector<Interval> touched();
  bool paged() const { return paged_; }

  /// Fills what no write has filled, which is put off because most buffers are written whole.
  void prepare();
  /// From now on every byte counts as written.
  void forget_unwritten();
  /// For each byte, the bits that hold no value.
  void read_unwritten(uint64_t offset, std::span<uint8_t> marks);
  /// The bytes lie in one page.
  void mark_unwritten(uint64_t offset, std::span<const uint8_t> marks);

  const std::string label;
  const uint64_t size;
  bool constant = false;

  // For Journal.
  std::atomic<BufferUse*> use = nullptr;
  bool watched = false;  ///< A launch has both read and written it.

 private:
  struct Storage {
    std::unique_ptr<std::byte[]> data;
    std::unique_ptr<uint8_t[]> unwritten;
    Region region(uint64_t origin, uint64_t bytes) const {
      return {data.get(), unwritten.get(), origin, bytes};
    }
  };

  Storage blank(uint64_t bytes) const;
  Region page(uint64_t offset, bool to_write);
  void for_each_part(uint64_t offset, uint64_t bytes, bool to_write, auto visit);

  std::array<std::byte, 16> pattern_{};
  bool initialised_;
  bool paged_;
  Storage whole_;  ///< If paged, the page that stands for all those not yet written.
  std::unordered_map<uint64_t, Storage> pages_;
};

class Memory {
 public:
  using Variables = std::vector<std::unique_ptr<Buffer>>;  ///< Null for those that nothing names.

  uint64_t add(std::string label, uint64_t bytes, std::span<const std::byte> pattern);
  /// The buffer whose window holds `address`, or null.
  Buffer* buffer_at(uint64_t address);
  /// This memory's own copy of a module's variables, which lasts from launch to launch.
  Variables& variables_of(const Program& program, bool even_unnamed = false);
  /// An address for a variable that no other module's has, so that it serves wherever a buffer's
  /// does.
  uint64_t host_address(Buffer& variable);

  std::deque<Buffer> buffers;
  Textures textures;

 private:
  std::map<uint64_t, Variables> variables_;
  std::vector<Buffer*> exported_;
};

}  // namespace adjudge::emulator
