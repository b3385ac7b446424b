// Global memory: buffers, the variables of modules, and textures.
#pragma once

#include <deque>
#include <set>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/buffer.hpp"
#include "device/emulator/execute/textures.hpp"
#include "device/emulator/program.hpp"

namespace adjudge::emulator {

/// What an address names: a buffer, or what is remembered of one that was freed.
struct Window {
  std::shared_ptr<Buffer> buffer;  ///< Null once it is freed.
  uint64_t address = 0;            ///< Outside the window, for a buffer that the caller placed.
  uint64_t bytes = 0;
  const std::string* label = nullptr;  ///< These two are set when it is freed.
  const std::string* freed_by = nullptr;
  bool on_heap = false;
};

class Memory {
 public:
  using Variables = std::vector<std::shared_ptr<Buffer>>;  ///< Null for those that nothing names.

  /// The number of a window that holds nothing.
  uint64_t open_window();
  /// Puts a buffer in a window of its own, and gives its address.
  uint64_t add(std::shared_ptr<Buffer> buffer);
  /// Puts a buffer at `address`. Addresses up to `margin` before and after it are taken for its
  /// own.
  void place(std::shared_ptr<Buffer> buffer, uint64_t address, uint64_t margin);
  void free(Window& window, std::string by);
  /// The window will be given out again, after many others.
  void close_window(uint64_t number);
  void clear();

  /// The number of the window that `address` names, which is not its own if a buffer is placed
  /// there.
  uint64_t number_of(uint64_t address) const {
    return placed_.empty() ? window_of(address) : placed_number(address);
  }
  /// Null if it is no buffer's, or a variable's.
  Window* window(uint64_t number) {
    const uint64_t index = number - kFirstBufferWindow;
    return index < windows_.size() && windows_[index].address != 0 ? &windows_[index] : nullptr;
  }
  Window& any_window(uint64_t number) { return windows_[number - kFirstBufferWindow]; }
  /// The buffer or variable that a window holds, or null.
  Buffer* buffer_in(uint64_t number) const {
    const uint64_t index = number - kFirstBufferWindow;
    if (index < windows_.size()) return windows_[index].buffer.get();
    const uint64_t exported = number - kFirstExportWindow;
    return exported < exported_.size() ? exported_[exported].get() : nullptr;
  }
  Buffer* buffer_at(uint64_t address) const { return buffer_in(number_of(address)); }
  /// Before a launch whose stores go unrecorded.
  void forget_unwritten();

  /// This memory's own copy of a module's variables, which lasts from launch to launch.
  Variables& variables_of(const Program& program, bool even_unnamed = false);
  /// An address for a variable that no other module's has, so that it serves wherever a buffer's
  /// does.
  uint64_t host_address(const std::shared_ptr<Buffer>& variable);

  Textures textures;
  uint64_t heap_limit = uint64_t{8} << 20;
  uint64_t heap_used = 0;

 private:
  struct Placed {
    uint64_t end = 0;
    uint64_t number = 0;
  };
  uint64_t placed_number(uint64_t address) const;

  std::vector<Window> windows_;
  std::deque<uint32_t> quarantine_;    ///< The closed windows, oldest first.
  std::map<uint64_t, Placed> placed_;  ///< By the start of the margin.
  std::set<std::string> texts_;        ///< Those of freed buffers, which have few between them.
  std::map<uint64_t, Variables> variables_;
  std::vector<std::shared_ptr<Buffer>> exported_;
};

}  // namespace adjudge::emulator
