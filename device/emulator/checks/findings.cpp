#include "device/emulator/checks/findings.hpp"

#include <fmt/format.h>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

constexpr size_t kMaxFindings = 20;
constexpr size_t kMaxCallers = 4;

std::string place_of(const ptx::SourceMap& sources, uint32_t location) {
  const ptx::SourceMap::Location& at = sources.locations[location];
  const auto found = sources.paths.find(at.file);
  const std::string path = found == sources.paths.end() ? "unknown file" : found->second;
  return fmt::format("{}:{}", path.substr(path.find_last_of("/\\") + 1), at.line);
}

/// The innermost location that is not in a header of the toolkit, if there is one.
uint32_t own_location(const ptx::SourceMap& sources, uint32_t location) {
  for (uint32_t at = location; at != 0; at = sources.locations[at].inlined_at) {
    if (!sources.toolkit_files.contains(sources.locations[at].file)) return at;
  }
  return location;
}

/// The calls that led to an instruction, innermost first. A long chain loses its middle.
std::string callers(const Program& program, const Instruction* in, const Frame* frame) {
  std::vector<std::string> places;
  for (;; in = frame->call, frame = frame->caller) {
    const auto& locations = program.sources.locations;
    for (uint32_t at = locations[own_location(program.sources, in->location)].inlined_at; at != 0;
         at = locations[at].inlined_at) {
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
  for (const std::string& place : places) text += (text.empty() ? "called from " : ", ") + place;
  return text;
}

std::string object_name(const Grid& grid, const Access& access) {
  if (access.buffer) return "'" + access.buffer->label + "'";
  if (access.space == Space::param) return "the kernel's parameters";
  if (access.space == Space::local) {
    if (access.object >= kFirstStackSlot) return "memory from alloca";
    return access.object % 2 == 0 ? "local memory" : "a call's parameters";
  }
  const std::string name = shared_name(grid, access.object);
  return access.neighbour ? name + " of " + block_name(grid, access.neighbour->linear_index) : name;
}

}  // namespace

uint64_t line_key(const Program& program, const Instruction& in) {
  const auto& at = program.sources.locations[own_location(program.sources, in.location)];
  return in.location == 0 ? in.line : (uint64_t{at.file} + 1) << 32 | at.line;
}

void Findings::add(const Key& key, Weight weight, Finding finding) {
  if (seen_.emplace(key, weight).second) entries_.push_back({key, weight, std::move(finding)});
}

void Findings::merge(Findings other, std::string_view remark) {
  for (auto& [key, weight, finding] : other.entries_) {
    if (weight != Weight::note) finding.text += remark;
    add(key, weight, std::move(finding));
  }
  if (!other.fault_ || fault_) return;
  fault_ = std::move(other.fault_);
  fault_->text += remark;
}

void Findings::excuse_dropped_loads() {
  seen_.clear();
  for (auto& [key, weight, finding] : std::exchange(entries_, {})) {
    if (weight == Weight::unless_dropped) {
      weight = Weight::note;
      finding.text += "; harmless here, because the value that is read is never used";
    }
    add(key, weight, std::move(finding));
  }
}

bool Findings::has(Weight weight) const {
  return std::ranges::count(entries_, weight, &Entry::weight) > 0;
}

void Findings::list(Result& into) && {
  std::set<Key> listed;
  for (const bool notes : {false, true}) {
    std::vector<Finding>& all = notes ? into.notes : into.findings;
    for (auto& [key, weight, finding] : entries_) {
      if ((weight == Weight::note) == notes && listed.insert(key).second) {
        all.push_back(std::move(finding));
      }
    }
    if (all.size() <= kMaxFindings) continue;
    all[kMaxFindings] = {.kind = "more",
                         .text = fmt::format("{} more {} are left out", all.size() - kMaxFindings,
                                             notes ? "notes" : "findings")};
    all.resize(kMaxFindings + 1);
  }
  into.stopped = has_fault();
  if (fault_) into.findings.push_back(std::move(*fault_));
}

std::string place_of(const Program& program, const Instruction& in) {
  if (in.location == 0) return fmt::format("PTX line {}", in.line);
  return place_of(program.sources, own_location(program.sources, in.location));
}

std::string inlined_from(const Program& program, const Instruction& in) {
  const std::string calls = callers(program, &in, nullptr);
  return calls.empty() ? calls : " (" + calls + ")";
}

std::string shared_name(const Grid& grid, uint64_t slot) {
  if (slot == kDynamicSharedSlot) return "dynamic shared memory";
  if (slot == kReservedSharedSlot) return "reserved shared memory";
  return "shared '" + grid.program.shared[slot].name + "'";
}

std::string block_name(const Grid& grid, uint64_t block) {
  const Extent b = coordinates(block, grid.launch.grid);
  return fmt::format("block ({},{},{})", b[0], b[1], b[2]);
}

std::string thread_name(const Grid& grid, uint64_t block, uint32_t thread) {
  const Extent t = coordinates(thread, grid.launch.block);
  return fmt::format("thread ({},{},{}) of {}", t[0], t[1], t[2], block_name(grid, block));
}

std::string action_name(const Access& access) {
  constexpr std::string_view kUses[] = {"read",
                                        "write",
                                        "atomic update",
                                        "asynchronous read",
                                        "asynchronous write",
                                        "asynchronous read",
                                        "asynchronous write",
                                        "asynchronous reduction",
                                        "mbarrier operation"};
  // The size is only that of a piece.
  if (access.operation) return std::string(kUses[size_t(access.use)]);
  return fmt::format("{} of {} byte{}", kUses[size_t(access.use)], access.size,
                     access.size == 1 ? "" : "s");
}

std::string location_name(const Grid& grid, const Access& access, int64_t offset) {
  std::string variable;
  if (access.space == Space::shared) variable = grid.program.shared[access.object].name;
  if (access.buffer && access.buffer->is_variable) variable = access.buffer->label;
  // PTX keeps no types of arrays, so the index counts elements as this access sees them.
  const auto element = int64_t{size_of(access.instruction.type)};
  const bool indexed = !variable.empty() && !access.operation && offset % element == 0 &&
                       (offset != 0 || access.object_bytes > uint64_t(element));
  return fmt::format("offset {} of {} ({} bytes){}", offset, object_name(grid, access),
                     access.object_bytes,
                     indexed ? fmt::format(", which is {}[{}]", variable, offset / element) : "");
}

std::string access_name(const Grid& grid, const Access& access, int lane) {
  return action_name(access) + " at " +
         location_name(grid, access, int64_t(access.offset_of(lane)));
}

std::string diagnostic(const Warp& warp, const Instruction& in, int lane, std::string_view what,
                       std::string_view more) {
  const Grid& grid = *warp.block->grid;
  const std::string calls = callers(grid.program, &in, warp.frame);
  return fmt::format("{}: {}, by {}{}{}{}", place_of(grid.program, in), what,
                     thread_name(grid, warp.block->linear_index, warp.index * kLanes + lane), more,
                     calls.empty() ? "" : "; ", calls);
}

Finding make_finding(const Program& program, Defect defect, const Instruction& in,
                     const Instruction& other, std::string text) {
  constexpr std::string_view kKinds[] = {
      "race",     "uninitialised", "barrier",        "mask",        "out-of-bounds", "misaligned",
      "deadlock", "runaway",       "use-after-free", "double-free", "invalid-free",  "fault"};
  const uint64_t line = line_key(program, in);
  const uint64_t other_line = line_key(program, other);
  // In the source's order, because which came first depends on the schedule.
  std::string place = place_of(program, line <= other_line ? in : other);
  if (line != other_line) place += "," + place_of(program, line < other_line ? other : in);
  return {std::string(kKinds[size_t(defect)]), std::move(place), std::move(text)};
}

void report(Block& block, Defect defect, Weight weight, const Instruction& in,
            const Instruction& other, const std::function<std::string()>& message) {
  const Grid& grid = *block.grid;
  if (grid.parallel && weight != Weight::note) throw OrderMatters{};
  const uint64_t line = line_key(grid.program, in);
  const uint64_t other_line = line_key(grid.program, other);
  const Findings::Key key{defect, std::min(line, other_line), std::max(line, other_line)};
  Findings& findings = block.outcome->findings;
  if (!findings.is_new(key, weight)) return;
  findings.add(key, weight, make_finding(grid.program, defect, in, other, message()));
}

}  // namespace adjudge::emulator
