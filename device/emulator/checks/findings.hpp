// How findings and faults are worded and collected.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

struct Block;
struct Grid;
struct Path;
class Access;

/// Thrown to stop the kernel, as a GPU would.
struct Fault {
  Finding finding;
};

/// Thrown when the emulator gives up on a kernel that may be right.
struct Unfinished {
  std::string why;
};

enum class Defect : uint8_t {
  race,
  uninitialised,
  barrier,
  mask,
  bounds,
  alignment,
  deadlock,
  runaway,
  use_after_free,
  double_free,
  invalid_free,
  fault
};

enum class Weight : uint8_t {
  failure,
  unless_dropped,  ///< A race of a load, which is a note if the value is never used.
  note,
};

class Findings {
 public:
  /// A defect, and the two source lines between which it lies.
  using Key = std::tuple<Defect, uint64_t, uint64_t>;

  bool is_new(const Key& key, Weight weight) const { return !seen_.contains({key, weight}); }
  void add(const Key& key, Weight weight, Finding finding);
  /// Adds the fault that stopped the kernel, however many findings came before.
  void close(Finding fault) { fault_ = std::move(fault); }
  /// Adds those of another run that are new, each with `remark` at its end.
  void merge(Findings other, std::string_view remark = {});
  void excuse_dropped_loads();

  bool has(Weight weight) const;
  bool has_fault() const { return fault_.has_value(); }
  void list(Result& into) &&;

 private:
  struct Entry {
    Key key;
    Weight weight;
    Finding finding;
  };

  std::set<std::pair<Key, Weight>> seen_;
  std::vector<Entry> entries_;
  std::optional<Finding> fault_;
};

/// "sample.cuh:41", or "PTX line 7" without line information. Inside the toolkit's own headers, as
/// for an atomicAdd, it is the line that called them.
std::string place_of(const Program& program, const Instruction& in);
/// The same for all instructions of one place.
uint64_t line_key(const Program& program, const Instruction& in);
/// " (called from k.cu:7)", or nothing.
std::string inlined_from(const Program& program, const Instruction& in);
/// "shared 's'"
std::string shared_name(const Grid& grid, uint64_t slot);
/// "block (2,0,0)"
std::string block_name(const Grid& grid, uint64_t block);
/// "thread (1,0,0) of block (2,0,0)"
std::string thread_name(const Grid& grid, uint64_t block, uint32_t thread);
/// "read of 4 bytes"
std::string action_name(const Access& access);
/// "offset 8 of 'out' (1024 bytes)", and in a variable also ", which is s[2]".
std::string location_name(const Grid& grid, const Access& access, int64_t offset);
/// The two together.
std::string access_name(const Grid& grid, const Access& access, int lane);

/// "place: what, by thread and block", then `more`, then the calls that led there.
std::string diagnostic(const Warp& warp, const Instruction& in, int lane, std::string_view what,
                       std::string_view more = {});

Finding make_finding(const Program& program, Defect defect, const Instruction& in,
                     const Instruction& other, std::string text);
/// Records a finding, once for each pair of source lines, and lets the kernel go on.
void report(Block& block, Defect defect, Weight weight, const Instruction& in,
            const Instruction& other, const std::function<std::string()>& message);

// The faults that stop a kernel, with checks on or off.

[[noreturn]] void fault(const Warp& warp, const Instruction& in, int lane, std::string_view what,
                        Defect defect = Defect::fault, std::string_view more = {});
/// An address that is out of bounds, misaligned or read-only. `offset` is from its object's start.
[[noreturn]] void fault_access(const Warp& warp, const Access& access, int lane, uint64_t address,
                               int64_t offset);
/// All threads of a block wait at barriers and *.sync instructions.
[[noreturn]] void fault_deadlock(Block& block);
/// "at barrier 1, which has 2 of 3 warps"
std::string wait_name(Warp& warp, const Path& path);
/// A block goes round for ever, and so do `others`, while some have yet to start.
[[noreturn]] void fault_endless_wait(Block& block, uint64_t others, uint64_t unstarted);
/// A fault if the launch says that so much work is one, and otherwise Unfinished.
[[noreturn]] void out_of_budget(const Warp& warp, const Instruction& in, int lane);
[[noreturn]] void out_of_budget(Block& block);

}  // namespace adjudge::emulator
