// The emulator's public face: load PTX, give it memory, launch it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/emulator/texture_format.hpp"
#include "device/ptx/syntax.hpp"

namespace adjudge::emulator {

using ptx::Error;  // Also for a launch, or a use of memory by the host, that is at fault.
using ptx::Extent;

/// The request is well formed, but beyond what the modelled GPU holds.
struct BeyondLimits : Error {
  using Error::Error;
};

/// The limits of a modelled GPU. Tensor cores round as the PTX's `.target` says.
struct Architecture {
  uint32_t processors = 0;
  size_t shared_bytes = 0;  ///< The most that one block can opt in to.
};

/// An A100 below 90, and otherwise an H100.
const Architecture& architecture_of(int number);

/// From `begin` up to, but not including, `end`.
struct Interval {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool operator==(const Interval&) const = default;
};

class DeviceRuntime;
using MakeRuntime = std::function<std::shared_ptr<DeviceRuntime>()>;

/// Which instructions have run, over any number of launches of one program.
struct Coverage {
  explicit Coverage(size_t instructions) : reached(instructions) {}

  std::vector<std::atomic<bool>> reached;  ///< By index into Program::code.
  std::atomic<bool> has_grown = false;     ///< For its owner to clear.
};

struct Touch;

/// Lets others use the machine until a condition holds. False if it never will.
using WaitUntil = std::function<bool(const std::function<bool()>&)>;
/// Thrown by a launch that has been taken back, because it needs Launch::wait_until.
struct MustWait {};

/// An H100's limit. CUDA allows more than 8 only to a kernel that opts in.
constexpr uint32_t kMaxClusterBlocks = 16;

struct Launch {
  std::string_view entry;
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  Extent cluster{};  ///< In blocks. With zeros, it is what the kernel declares, if anything.
  size_t shared_bytes = 0;
  std::span<const std::vector<std::byte>> arguments;
  /// Without one, a kernel that calls the device runtime is not judged. See device_runtime.hpp.
  MakeRuntime make_runtime;

  int architecture = 80;
  bool checks = true;
  bool fuse = false;
  bool count = false;
  uint64_t schedule = 0;         ///< Seeds the order of blocks, warps and atomics; 0 is in order.
  std::vector<Interval> blocks;  ///< The linear block indices to run; empty for all.
  /// The work after which a block is given up. An arithmetic instruction of a warp is 1.
  uint64_t budget = uint64_t{1} << 29;
  bool budget_is_enough = false;  ///< For any right kernel, so one that needs more is a runaway.
  bool cooperative = true;        ///< Otherwise grid.sync() traps.
  /// The blocks that the race checker follows, sorted; empty for all. The others still run. It
  /// must follow all if Function::blocks_may_synchronise.
  std::vector<uint64_t> followed_blocks;
  size_t most_printed = size_t{1} << 20;  ///< A GPU's buffer for printing is finite too.
  Coverage* coverage = nullptr;
  /// Told how many blocks have started, on the launching thread. It may go back to 0.
  std::function<void(uint64_t)> progress;
  /// Its uses of global memory are added to this.
  std::vector<Touch>* touches = nullptr;
  /// Otherwise the host or another launch may yet write what it polls, so that is no deadlock.
  bool runs_alone = true;
  /// With it the launch runs once, and serially, since others see what it does on the way.
  WaitUntil wait_until;
  /// Clocks race ahead in a loop that does nothing but wait for time to pass.
  bool skips_delays = false;
};

struct Counts {
  uint64_t instructions = 0;
  uint64_t sectors = 0;
  uint64_t bank_conflicts = 0;
  uint64_t busiest_block = 0;  ///< The most of Launch::budget that any block used.
};

struct Finding {
  std::string kind;   ///< "race", "uninitialised", "out-of-bounds" and so on.
  std::string place;  ///< "k.cu:3", or for two lines "k.cu:3,k.cu:7".
  std::string text;
  bool operator==(const Finding&) const = default;
};

struct Result {
  std::vector<Finding> findings;  ///< A fault that stopped the kernel comes last.
  std::vector<Finding> notes;     ///< What breaks a rule, but cannot have changed a result.
  bool stopped = false;           ///< By a fault.
  std::string unfinished;         ///< Why the emulator gave up, if it did.
  std::shared_ptr<DeviceRuntime> runtime;  ///< Null if the kernel did not call it.
  Counts counts;
  std::string printed;          ///< What the kernel gave to printf.
  std::string assertions;       ///< What CUDA prints of the assertions that stopped it.
  std::vector<uint32_t> lines;  ///< With Launch::count: the PTX lines that a warp reached, sorted.
};

struct ModuleVariable {
  std::string name;  ///< As C++ spells it.
  uint64_t address = 0;
  uint64_t bytes = 0;
};

/// Memory of the caller's own for a buffer to lie in. Its address is a multiple of 16.
struct Borrowed {
  std::byte* data = nullptr;
  /// Where the emulator keeps which bytes are unwritten: `notes_bytes` that start as zeros, and
  /// that other buffers and processes may share. Without it, all bytes count as written.
  std::byte* notes = nullptr;
  bool read_only = false;
};
size_t notes_bytes(size_t bytes);

struct BufferFacts {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string_view label;
  std::string_view freed_by;  ///< Empty until it is freed.
  bool on_heap = false;       ///< A kernel allocated it.
  bool has_marks = false;     ///< If not, every byte counts as written.
  /// The sizes of the stores made while it had marks, joined by or. Structs take more than one.
  uint32_t store_sizes = 0;
};
/// Stands among those for a store that copied a struct's padding.
constexpr uint32_t kCopiedPadding = 3;

struct Program;
class Memory;

/// Decoded PTX. Any number of threads may launch it at once.
class Module {
 public:
  /// Throws Error, naming the line, for PTX that is malformed or that the emulator does not know.
  /// If that leaves some kernels whole, it is launching one of the others that throws.
  explicit Module(std::string ptx);
  /// A kernel that the emulator refuses throws only when it is launched. The code is never fused.
  explicit Module(const ptx::Unit& unit);
  ~Module();

  /// The code as written, or with the multiplications and additions fused that ptxas may fuse.
  const Program& program(bool fused) const;

 private:
  struct Decoded;
  std::unique_ptr<Decoded> decoded_;
};

/// The host's cores, over which the blocks of a large launch are spread.
struct Cores {
  size_t (*count)();
  void (*for_each)(uint64_t tasks, const std::function<void(uint64_t)>& run);
};
/// Those of TBB's arena, which the rest of adjudge uses too.
Cores shared_pool();

/// One address space and the launches in it, for one thread at a time.
class Machine {
 public:
  Machine() : Machine(shared_pool()) {}
  explicit Machine(Cores cores);
  ~Machine();

  uint64_t allocate(size_t bytes, std::string label);
  /// Memory that repeats `pattern`. A large buffer costs only the pages that are written.
  uint64_t allocate_filled(size_t bytes, std::span<const std::byte> pattern, std::string label);
  /// Zeros, for a variable that a loader places.
  uint64_t allocate_variable(size_t bytes, std::string name, bool constant);
  /// A buffer in borrowed memory, at `address`, or with 0 at a new one, which it gives. The address
  /// is the host's, or is near a buffer of no bytes. An access that misses by up to `margin` is
  /// blamed on this buffer.
  uint64_t adopt(uint64_t address, size_t bytes, const Borrowed& memory, std::string label,
                 size_t margin = 0);
  /// Moves a buffer's contents to memory that is all zeros, and has notes.
  void move(uint64_t buffer, const Borrowed& to);
  /// Using it is a finding from now on, which says that it was freed `by` this.
  void free(uint64_t buffer, std::string by);
  /// Makes a buffer that `allocate` gave unwritten again, even if it was freed.
  void renew(uint64_t buffer);
  /// Gives up an address: an adopted one at once, and any other after 65,536 more.
  void release(uint64_t buffer);
  /// Their addresses will be given out again.
  void free_buffers();
  /// The buffer or variable to which an address belongs, even if it is out of its bounds.
  std::optional<BufferFacts> find(uint64_t address);
  /// The bytes that kernels can hold from malloc.
  void limit_heap(size_t bytes);
  void write(uint64_t to, std::span<const std::byte> bytes);
  /// The pattern has 1, 2 or 4 bytes, and `to` is a multiple of that.
  void fill(uint64_t to, size_t bytes, std::span<const std::byte> pattern);
  /// What is unwritten stays so.
  void copy(uint64_t to, uint64_t from, size_t bytes);
  void read(uint64_t from, std::span<std::byte> bytes);
  /// Sorted byte ranges of a filled buffer, outside which it still holds its pattern.
  std::vector<Interval> touched(uint64_t buffer);
  /// For each byte, the bits that hold no value. Only launches with checks on keep track.
  void read_unwritten(uint64_t from, std::span<uint8_t> marks);
  void mark_unwritten(uint64_t from, std::span<const uint8_t> marks);
  /// The .global and .const variables of a module, which last from launch to launch.
  std::vector<ModuleVariable> variables(const Module& module);
  /// A texture with its own copy of the texels.
  uint64_t create_texture(const TextureFormat& format, std::span<const std::byte> texels);
  /// A texture or a surface that shows memory as it is at each access.
  uint64_t bind_texture(const TextureFormat& format, TextureMemory memory);
  void destroy_texture(uint64_t handle);

  Result launch(const Module& module, const Launch& launch);

 private:
  Cores cores_;
  std::unique_ptr<Memory> memory_;
};

/// What the results assume of the hardware.
std::vector<std::string> assumptions();

}  // namespace adjudge::emulator
