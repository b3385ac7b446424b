// How findings and faults are worded and collected.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

struct Block;
struct Grid;
class Access;

/// Thrown to stop the kernel, as a GPU would.
struct Fault {
  std::string message;
};

enum class Defect : uint8_t { uninitialised, race, barrier };

class Findings {
 public:
  /// Whether a defect between these source lines has not been met before.
  bool is_new(Defect defect, uint64_t line, uint64_t other_line);
  void add(std::string message);
  /// Adds the fault that stopped the kernel, however many findings came before.
  void close(std::string message) { fault_ = std::move(message); }
  std::vector<std::string> lines() &&;

 private:
  std::set<std::tuple<Defect, uint64_t, uint64_t>> seen_;
  std::vector<std::string> lines_;
  size_t left_out_ = 0;
  std::string fault_;
};

/// "sample.cuh:41", or "PTX line 7" without line information.
std::string place_of(const Program& program, const Instruction& in);
/// "thread (1,0,0) of block (2,0,0)"
std::string thread_name(const Grid& grid, uint64_t block, uint32_t thread);
/// "'out' (1024 bytes)"
std::string object_name(const Grid& grid, const Access& access);
/// "read of 4 bytes"
std::string action_name(const Access& access);

/// "place: what, by thread and block", then `more`, then the calls that led there.
std::string diagnostic(const Warp& warp, const Instruction& in, int lane, std::string_view what,
                       std::string_view more = {});

/// Records a finding, once for each pair of source lines, and lets the kernel go on.
void report(Grid& grid, Defect defect, const Instruction& in, const Instruction& other,
            const std::function<std::string()>& message);

// The faults that stop a kernel, with checks on or off.

[[noreturn]] void fault(const Warp& warp, const Instruction& in, int lane, std::string_view what);
/// An address that is out of bounds, misaligned or read-only. `offset` is from its object's start.
[[noreturn]] void fault_access(const Warp& warp, const Access& access, int lane, uint64_t address,
                               int64_t offset);
[[noreturn]] void fault_runaway(const Warp& warp, const Instruction& in, int lane);
[[noreturn]] void fault_deadlock(Block& block);

}  // namespace adjudge::emulator
