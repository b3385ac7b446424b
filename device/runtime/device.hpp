// Where PTX runs: the emulator or a GPU. Nothing above this interface can tell which.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/model/case.hpp"
#include "core/model/error.hpp"
#include "core/model/tensor.hpp"

namespace adjudge::device {

using Address = uint64_t;
using TextureHandle = uint64_t;

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

struct TextureDescription {
  enum class Mode : uint8_t { wrap, clamp, mirror, border };

  DType dtype = DType::f32;  ///< u8, i8, u16 and i16 are read as normalized floats; or f16 or f32.
  int channels = 1;
  int dims = 2;
  std::array<int64_t, 3> size{1, 1, 1};  ///< Width, height, depth.
  std::array<Mode, 3> address{Mode::clamp, Mode::clamp, Mode::clamp};
  bool linear = false;
  bool normalized = false;
  /// Each level's texels follow those of the one before, and each axis is half as long.
  int levels = 1;
  bool blends_levels = false;

  int64_t extent(int axis, int level) const {
    return axis < dims ? std::max<int64_t>(size.at(axis) >> level, 1) : 1;
  }
  size_t bytes_of_level(int level) const {
    return extent(0, level) * extent(1, level) * extent(2, level) * channels * size_of(dtype);
  }
};

/// The bytes of one kernel parameter.
template <class T>
Bytes argument(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  Bytes bytes(sizeof value);
  std::memcpy(bytes.data(), static_cast<const void*>(&value), sizeof value);
  return bytes;
}

struct Launch {
  std::string entry;
  Dim3 grid;
  Dim3 block;
  size_t shared_bytes = 0;  ///< Dynamic shared memory.
  std::vector<Bytes> arguments;

  // The rest steers the emulator. A GPU ignores it, and runs every block.
  bool checks = true;
  uint64_t schedule =
      0;  ///< Seeds the order of warps, blocks and float atomics; 0 is the natural order.
  bool fuse = false;          ///< Fuse the mul and add pairs that ptxas may fuse.
  std::vector<Range> blocks;  ///< The linear block indices to run; empty for all.
  bool count = false;         ///< Fill in LaunchResult::counts and lines.
  /// More work than any right block needs, so that one which goes beyond is a runaway; 0 if
  /// unknown.
  uint64_t budget = 0;
  /// With no budget: the work after which a block is given up unjudged; 0 for the emulator's own.
  uint64_t work_limit = 0;
  bool prints = true;  ///< If not, what the kernel prints goes to LaunchResult::printed.

  /// On a GPU: launch many times over, and fill in LaunchResult::seconds. What the kernel adds to
  /// then holds no result.
  bool timed = false;
};

/// What the emulator counted. Instructions are warp-wide, and a sector is 32 bytes of global
/// memory.
struct Counts {
  uint64_t instructions = 0;
  uint64_t sectors = 0;
  uint64_t bank_conflicts = 0;
  uint64_t busiest_block = 0;  ///< The most of Launch::budget that any block used.
};

/// What a finding is, for waivers.
struct FindingKey {
  std::string kind;   ///< "race", "uninitialised", "out-of-bounds" and so on.
  std::string place;  ///< "k.cu:3", or for two lines "k.cu:3,k.cu:7".
};

struct LaunchResult {
  /// What the checkers found, or the fault that stopped the kernel. One diagnostic each:
  /// "sample.cuh:41: out-of-bounds read of 4 bytes, ...". The same at any thread count.
  std::vector<std::string> findings;
  Counts counts;
  std::vector<uint32_t> lines;  ///< The PTX lines that a warp reached, sorted.
  double seconds = 0;           ///< Of one launch: the median of several rounds, after a warm-up.

  // Only the emulator has these.
  std::vector<FindingKey> keys;    ///< One for each finding.
  std::vector<std::string> notes;  ///< What breaks a rule, but cannot have changed a result.
  bool stopped = false;            ///< The last finding is a fault.
  std::string unfinished;          ///< Why it gave up, if it did so after a finding.
  std::string printed;
};

/// The emulator gave up on a kernel that may be right.
struct Unfinished : CannotJudge {
  using CannotJudge::CannotJudge;
};

/// A __device__ or __constant__ variable.
struct Variable {
  std::string name;  ///< As C++ spells it.
  Address address = 0;
  size_t bytes = 0;
};

/// Loaded PTX. It belongs to the Device that loaded it, and any of its sessions may launch it.
class Module {
 public:
  virtual ~Module() = default;
};

/// The memory and launches of one case, used by one thread. Ending it frees everything.
class Session {
 public:
  virtual ~Session() = default;

  /// Uninitialised memory, aligned to 256 bytes. Findings call it by `label`. 0 bytes is allowed.
  virtual Address allocate(size_t bytes, const std::string& label) = 0;
  /// Memory that repeats `pattern`, of 1, 2, 4, 8 or 16 bytes. The emulator backs only the pages in
  /// use, so the size may be far beyond this machine's memory.
  virtual Address allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                                  const std::string& label) = 0;
  /// Frees all that was allocated. The variables of modules keep their values.
  virtual void free_buffers() = 0;
  virtual void write(Address to, std::span<const std::byte> bytes) = 0;
  virtual void read(Address from, std::span<std::byte> bytes) = 0;
  /// Sorted byte ranges, from the start of an `allocate_filled` buffer, outside which it still
  /// holds its pattern. They start on multiples of 16. A GPU gives the whole buffer.
  virtual std::vector<Range> touched(Address buffer) = 0;
  /// Copies row-major texels into a texture. Throws Unsupported beyond a GPU's size limits.
  virtual TextureHandle create_texture(const TextureDescription& description,
                                       std::span<const std::byte> texels) = 0;

  /// For each byte, the bits that hold no value. A GPU cannot tell, and gives zeros.
  virtual void read_unwritten(Address /*from*/, std::span<uint8_t> marks) {
    std::ranges::fill(marks, 0);
  }
  /// The reverse: those bits hold no value from now on. A GPU ignores it.
  virtual void mark_unwritten(Address /*from*/, std::span<const uint8_t> /*marks*/) {}
  /// Those of a module, as this session's launches see them.
  virtual std::vector<Variable> variables(const Module& /*module*/) {
    throw CannotJudge("only the emulator gives access to a module's variables");
  }

  /// Runs a kernel to its end. Throws InputError for an unknown entry, arguments that do not fit
  /// its parameters, or a shape that no GPU would launch, and Crash if a GPU's context is lost.
  /// The emulator throws Unfinished if it gives up on a kernel in which it has found nothing.
  virtual LaunchResult launch(const Module& module, const Launch& launch) = 0;
};

struct DeviceInfo {
  std::string kind;                      ///< "emulator" or "gpu"
  std::string detail;                    ///< For people: "NVIDIA H100 (sm_90), driver 13.0".
  int architecture = 80;                 ///< Compile for compute_NN.
  size_t max_shared_bytes = 0;           ///< The most that one block can opt in to.
  std::vector<std::string> assumptions;  ///< What the results assume of the hardware.
  int processors = 0;                    ///< Those of the GPU that the emulator models.
};

/// Many threads may use one device at once, each through its own session.
class Device {
 public:
  virtual ~Device() = default;
  virtual DeviceInfo info() const = 0;
  /// Throws InputError, naming the line, for PTX that is malformed or has an unknown instruction.
  /// The emulator puts that off until a launch, if it leaves some of the kernels whole.
  virtual std::shared_ptr<const Module> load(const std::string& ptx) = 0;
  virtual std::unique_ptr<Session> open_session() = 0;
};

/// Models the architecture that ADJUDGE_EMULATE names, sm_80 or sm_90, and sm_80 without it.
std::shared_ptr<Device> open_emulator();
std::shared_ptr<Device> open_emulator(int architecture);
/// Loads the CUDA driver. Throws CannotRun, with the cause, if there is no usable GPU.
std::shared_ptr<Device> open_gpu();

}  // namespace adjudge::device
