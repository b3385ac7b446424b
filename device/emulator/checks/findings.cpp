// How findings are worded and collected.
#include "device/emulator/checks/findings.hpp"

#include <fmt/format.h>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/speculation.hpp"

namespace adjudge::emulator {
namespace {

constexpr size_t kMaxFindings = 20;
constexpr size_t kMaxCallers = 4;

std::string place_of(const ptx::SourceMap& sources, uint32_t location) {
  const auto& [file, line, inlined_at] = sources.locations[location];
  const auto name = sources.files.find(file);
  return fmt::format("{}:{}", name == sources.files.end() ? "unknown file" : name->second, line);
}

uint64_t line_key(const Program& program, const Instruction& in) {
  const auto& [file, line, inlined_at] = program.sources.locations[in.location];
  return in.location == 0 ? in.line : (uint64_t{file} + 1) << 32 | line;
}

/// The calls that led to an instruction, innermost first. A long chain loses its middle.
std::string callers(const Program& program, const Instruction* in, const Frame* frame) {
  std::vector<std::string> places;
  for (;; in = frame->call, frame = frame->caller) {
    const auto& locations = program.sources.locations;
    for (uint32_t at = locations[in->location].inlined_at; at != 0; at = locations[at].inlined_at) {
      places.push_back(place_of(program.sources, at));
    }
    if (!frame || !frame->caller) break;
    places.push_back(place_of(program, *frame->call));
  }
  if (places.size() > kMaxCallers) {
    places.erase(places.begin() + kMaxCallers - 1, places.end() - 1);
    places[kMaxCallers - 2] = "...";
  }
  std::string text;
  for (const std::string& place : places) text += (text.empty() ? "; called from " : ", ") + place;
  return text;
}

}  // namespace

bool Findings::is_new(Defect defect, uint64_t line, uint64_t other_line) {
  return seen_.emplace(defect, std::min(line, other_line), std::max(line, other_line)).second;
}

void Findings::add(std::string message) {
  if (lines_.size() < kMaxFindings) return lines_.push_back(std::move(message));
  ++left_out_;
}

std::vector<std::string> Findings::lines() && {
  if (left_out_ > 0) lines_.push_back(fmt::format("{} more findings are left out", left_out_));
  if (!fault_.empty()) lines_.push_back(std::move(fault_));
  return std::move(lines_);
}

std::string place_of(const Program& program, const Instruction& in) {
  if (in.location == 0) return fmt::format("PTX line {}", in.line);
  return place_of(program.sources, in.location);
}

std::string thread_name(const Grid& grid, uint64_t block, uint32_t thread) {
  const Extent t = coordinates(thread, grid.launch.block);
  const Extent b = coordinates(block, grid.launch.grid);
  return fmt::format("thread ({},{},{}) of block ({},{},{})", t[0], t[1], t[2], b[0], b[1], b[2]);
}

std::string object_name(const Grid& grid, const Access& access) {
  std::string name = "the kernel's parameters";
  if (access.buffer) {
    name = "'" + access.buffer->label + "'";
  } else if (access.space == Space::local) {
    name = access.object % 2 == 0 ? "local memory" : "a call's parameters";
  } else if (access.space == Space::shared) {
    name = access.object == kDynamicSharedSlot
               ? "dynamic shared memory"
               : "shared '" + grid.program.shared[access.object].name + "'";
  }
  return fmt::format("{} ({} bytes)", name, access.object_bytes);
}

std::string action_name(const Access& access) {
  constexpr std::string_view kUses[] = {"read", "write", "atomic update", "asynchronous read",
                                        "asynchronous write"};
  return fmt::format("{} of {} byte{}", kUses[size_t(access.use)], access.size,
                     access.size == 1 ? "" : "s");
}

std::string diagnostic(const Warp& warp, const Instruction& in, int lane, std::string_view what,
                       std::string_view more) {
  const Grid& grid = *warp.block->grid;
  return fmt::format("{}: {}, by {}{}{}", place_of(grid.program, in), what,
                     thread_name(grid, warp.block->linear_index, warp.index * kLanes + lane), more,
                     callers(grid.program, &in, warp.frame));
}

void report(Grid& grid, Defect defect, const Instruction& in, const Instruction& other,
            const std::function<std::string()>& message) {
  if (grid.speculation) throw OrderMatters{};
  if (grid.findings.is_new(defect, line_key(grid.program, in), line_key(grid.program, other))) {
    grid.findings.add(message());
  }
}

}  // namespace adjudge::emulator
