// Calls that kernels make to CUDA's device runtime, such as a launch. Whoever launches the kernel
// answers them.
#pragma once

#include <optional>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

/// An access of a kernel to global memory that does not come before a call of one of its threads.
struct LateAccess {
  enum class By : uint8_t { the_thread, its_block, another_block };

  std::string place;
  uint64_t address = 0;
  bool writes = false;
  By by = By::the_thread;
};

/// Which accesses to look for.
struct Sought {
  bool reads = false;
  bool weak = true;
  bool strong = true;
};

/// What a thread came after at a call. Work that it starts there comes after that alone.
class Moment {
 public:
  virtual ~Moment() = default;
  /// Once the launch has ended. The bytes lie in one buffer.
  virtual std::optional<LateAccess> find_late(Interval bytes, Sought sought) const = 0;
};

/// One thread's call.
class RuntimeCall {
 public:
  RuntimeCall(Warp& warp, const Instruction& in, int lane) : warp_(warp), in_(in), lane_(lane) {}

  /// As the PTX has it: "__cudaCDP2LaunchDeviceV2".
  const std::string& name() const;
  /// A struct counts as its parts: of 8 bytes if they divide it, and otherwise of 4.
  uint64_t argument(int i) const;
  uint64_t block() const;
  uint32_t thread() const;  ///< In its block.
  std::string place() const;

  /// Null if the address is not a kernel's.
  const Function* kernel_at(uint64_t address) const;
  /// Through the checkers, at generic addresses. `bytes` is a multiple of 4.
  void read(uint64_t from, void* to, size_t bytes) const;
  void write(uint64_t to, const void* from, size_t bytes) const;

  /// As malloc and free.
  uint64_t allocate(uint64_t bytes) const;
  void free(uint64_t address) const;
  /// Null with checks off.
  std::shared_ptr<const Moment> moment() const;

  /// Stops the kernel with a finding.
  [[noreturn]] void fault(std::string_view what) const;
  /// Stops it as not judged.
  [[noreturn]] void give_up(std::string_view why) const;

 private:
  Warp& warp_;
  const Instruction& in_;
  int lane_;
};

/// The emulator may run a launch several times, and take all but one back. So each run gets a
/// DeviceRuntime of its own, which only records what is asked of it. Result has the one that
/// counts.
class DeviceRuntime {
 public:
  virtual ~DeviceRuntime() = default;
  /// Gives the function's result.
  virtual uint64_t answer(const RuntimeCall& call) = 0;
};

}  // namespace adjudge::emulator
