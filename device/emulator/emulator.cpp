// The emulator's public face. It refuses here whatever a GPU's driver would.
#include "device/emulator/emulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/texture_unit.hpp"
#include "device/ptx/parser.hpp"

namespace adjudge::emulator {
namespace {

constexpr uint64_t kMaxThreads = 1024;
constexpr Extent kMaxBlock{1024, 1024, 64};
constexpr Extent kMaxGrid{INT32_MAX, 65535, 65535};
/// What a tensor copy needs of its shared memory, and where the widest swizzle repeats.
constexpr uint32_t kTileAlignment = 128;
constexpr uint32_t kSwizzleAlignment = 1024;
constexpr uint64_t kMaxStaticSharedBytes = uint64_t{48} * 1024;

uint64_t volume(const Extent& shape) { return uint64_t{shape[0]} * shape[1] * shape[2]; }
std::string text(const Extent& shape) {
  return fmt::format("{} x {} x {}", shape[0], shape[1], shape[2]);
}

const Function& find_entry(const Program& program, std::string_view name) {
  const auto found = program.entries.find(name);
  if (found != program.entries.end()) {
    const Function& entry = program.functions[found->second];
    if (!entry.refusal.empty()) throw Error(entry.refusal);
    return entry;
  }
  std::string known;
  size_t listed = 0;
  for (const auto& [entry, index] : program.entries) {
    if (++listed <= 8) known += (known.empty() ? "" : ", ") + entry;
  }
  throw Error(fmt::format("there is no kernel named '{}'; the module has {}{}", name,
                          known.empty() ? "none" : known, listed > 8 ? ", ..." : ""));
}

void check_extent(std::string_view what, const Extent& shape, const Extent& most) {
  for (int axis = 0; axis < 3; ++axis) {
    if (shape[axis] == 0 || shape[axis] > most[axis]) {
      throw Error(
          fmt::format("a {} of {} is not between 1 x 1 x 1 and {}", what, text(shape), text(most)));
    }
  }
}

void check_shape(const Function& entry, const Launch& launch) {
  check_extent("grid", launch.grid, kMaxGrid);
  check_extent("block", launch.block, kMaxBlock);
  const uint64_t most = std::min(kMaxThreads, volume(entry.max_threads.value_or(kMaxBlock)));
  if (volume(launch.block) > most) {
    throw Error(fmt::format("a block of {} has more than the {} threads that {} allows",
                            text(launch.block), most, entry.name));
  }
  if (entry.required_threads && *entry.required_threads != launch.block) {
    throw Error(fmt::format("{} requires a block of {}, not {}", entry.name,
                            text(*entry.required_threads), text(launch.block)));
  }
}

void shape_clusters(Grid& grid) {
  const Launch& launch = grid.launch;
  const Extent shape = cluster_shape(grid.entry, launch);
  // Older code cannot tell that it is in one.
  if (shape == Extent{} || !grid.program.knows_clusters) return;
  grid.has_clusters = true;
  grid.cluster = shape;
  grid.cluster_blocks = volume(shape);
  if (grid.cluster_blocks == 1) return;
  if (!launch.blocks.empty()) throw Error("a launch with clusters cannot run only chosen blocks");
  // One more run of slots stands for the ranks that the cluster does not have.
  if (const size_t room = (kSlots - 1) / (grid.cluster_blocks + 1);
      grid.program.shared.size() > room) {
    throw BeyondLimits(fmt::format("with clusters of {}, a module may have {} shared variables",
                                   text(shape), room - kReservedSharedSlot - 1));
  }
}

void pack_arguments(Grid& grid) {
  const std::vector<Field>& fields = grid.entry.parameters;
  const auto arguments = grid.launch.arguments;
  if (arguments.size() != fields.size()) {
    throw Error(fmt::format("{} takes {} arguments, but was given {}", grid.entry.name,
                            fields.size(), arguments.size()));
  }
  if (!fields.empty()) grid.parameters.resize(fields.back().offset + fields.back().bytes);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (arguments[i].size() != fields[i].bytes) {
      throw Error(fmt::format("argument {} of {} takes {} bytes, but was given {}", i + 1,
                              grid.entry.name, fields[i].bytes, arguments[i].size()));
    }
    std::ranges::copy(arguments[i], grid.parameters.begin() + fields[i].offset);
  }
}

/// How far past a multiple of `step` a shared variable may start. ptxas may lay the variables out
/// in any order, so beyond its own alignment it has only what the sizes of all the others keep.
uint32_t worst_skew(const Program& program, const Function& entry, uint32_t slot, uint32_t step) {
  uint64_t sizes = step;
  for (const uint32_t other : entry.shared_slots) {
    if (other != slot && other != kReservedSharedSlot) sizes |= program.shared[other].bytes;
  }
  return std::max<uint64_t>(program.shared[slot].alignment, sizes & -sizes) % step;
}

void lay_out_shared_memory(Grid& grid) {
  const std::vector<Variable>& variables = grid.program.shared;
  const uint64_t fixed = grid.program.static_shared_bytes(grid.entry);
  if (fixed > kMaxStaticSharedBytes) {
    throw Error(fmt::format("{} declares {} bytes of shared memory, and the limit is {}",
                            grid.entry.name, fixed, kMaxStaticSharedBytes));
  }
  const size_t most = architecture_of(grid.launch.architecture).shared_bytes;
  if (grid.launch.shared_bytes > most - fixed) {
    throw BeyondLimits(fmt::format(
        "{} asks for {} + {} bytes of shared memory, and on sm_{} a block has at most {}",
        grid.entry.name, fixed, grid.launch.shared_bytes, grid.launch.architecture, most));
  }
  grid.declared_shared_bytes = fixed + grid.launch.shared_bytes;

  grid.shared_fields.resize(variables.size());
  const bool has_tiles = grid.program.knows_clusters;
  const uint32_t step = has_tiles ? kTileAlignment : kMaxAccessBytes;
  const auto place = [&](uint32_t slot, uint64_t bytes, uint32_t skew) {
    if (has_tiles && (bytes >= kSwizzleAlignment || variables[slot].alignment > step))
      grid.shared_bytes = round_up(grid.shared_bytes, kSwizzleAlignment);
    grid.shared_fields[slot] = {grid.shared_bytes + skew, uint32_t(bytes)};
    grid.shared_bytes += round_up(skew + bytes, step);
  };
  // On a GPU the dynamic memory follows the variables.
  const uint32_t alignment = std::max(variables[kDynamicSharedSlot].alignment, 16U);
  place(kDynamicSharedSlot, grid.launch.shared_bytes,
        has_tiles && alignment < step ? round_up(fixed, alignment) % kSwizzleAlignment : 0);
  // The largest first, so that tiles tend to have the race checker's pages to themselves.
  std::vector<uint32_t> slots = grid.entry.shared_slots;
  std::ranges::stable_sort(slots, std::greater{},
                           [&](uint32_t slot) { return variables[slot].bytes; });
  for (const uint32_t slot : slots) {
    place(slot, variables[slot].bytes, worst_skew(grid.program, grid.entry, slot, step));
  }
}

std::vector<uint32_t> lines_reached(const Program& program, const Coverage& coverage) {
  std::vector<uint32_t> lines;
  for (size_t i = 0; i < coverage.reached.size(); ++i) {
    const Instruction& in = program.code[i];
    if (in.counted && coverage.reached[i]) lines.push_back(in.line);
  }
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  return lines;
}

void require_a_kernel_that_runs(const Program& program) {
  const Function* refused = nullptr;
  for (const Function& function : program.functions) {
    if (function.entry && function.size != 0 && function.refusal.empty()) return;
    const bool counts = function.entry || program.entries.empty();
    if (!refused && counts && !function.refusal.empty()) refused = &function;
  }
  if (refused) throw Error(refused->refusal);
}

}  // namespace

uint64_t Program::static_shared_bytes(const Function& entry) const {
  uint64_t bytes = 0;
  for (const uint32_t slot : entry.shared_slots) {
    if (slot == kReservedSharedSlot) continue;
    bytes = round_up(bytes, shared[slot].alignment) + shared[slot].bytes;
  }
  return bytes;
}

Extent cluster_shape(const Function& entry, const Launch& launch) {
  const ptx::ClusterTerms& terms = entry.cluster;
  const std::string name = ptx::kernel_name(entry.name);
  const bool given = launch.cluster != Extent{};
  if (!given && !terms.shape) {
    if (terms.is_explicit) throw Error(name + " must be launched with a cluster's shape");
    return {};
  }
  const Extent shape = given ? launch.cluster : *terms.shape;
  if (launch.architecture < 90)
    throw Error(fmt::format("sm_{} has no clusters", launch.architecture));
  if (shape != terms.shape.value_or(shape)) {
    throw Error(
        fmt::format("{} requires a cluster of {}, not {}", name, text(*terms.shape), text(shape)));
  }
  check_extent("cluster", shape, {kMaxClusterBlocks, kMaxClusterBlocks, kMaxClusterBlocks});
  const uint32_t most = std::min(kMaxClusterBlocks, terms.most_blocks.value_or(kMaxClusterBlocks));
  if (volume(shape) > most) {
    throw Error(fmt::format("a cluster of {} has more than the {} blocks that {} allows",
                            text(shape), most, name));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] % shape[axis] == 0) continue;
    throw Error(fmt::format("a grid of {} does not divide into clusters of {}", text(launch.grid),
                            text(shape)));
  }
  return shape;
}

const Architecture& architecture_of(int number) {
  static constexpr Architecture kA100{108, size_t{163} * 1024};
  static constexpr Architecture kH100{132, size_t{227} * 1024};
  return number < 90 ? kA100 : kH100;
}

struct Module::Decoded {
  std::optional<std::string> text;
  Program plain;
  std::once_flag fusing;
  Program fused;
};

Module::Module(const ptx::Unit& unit) : decoded_(std::make_unique<Decoded>()) {
  static std::atomic<uint64_t> modules = 0;
  decoded_->plain = decode(unit, false);
  decoded_->plain.module = ++modules;
}

Module::Module(std::string ptx) : Module(ptx::parse(ptx)) {
  require_a_kernel_that_runs(decoded_->plain);
  decoded_->text = std::move(ptx);
}

Module::~Module() = default;

const Program& Module::program(bool fused) const {
  if (!fused || !decoded_->text) return decoded_->plain;
  std::call_once(decoded_->fusing, [this] {
    decoded_->fused = decode(ptx::parse(std::exchange(*decoded_->text, {})), true);
    decoded_->fused.module = decoded_->plain.module;
  });
  return decoded_->fused;
}

Machine::Machine(Cores cores) : cores_(cores), memory_(std::make_unique<Memory>()) {}
Machine::~Machine() = default;

uint64_t Machine::create_texture(const TextureFormat& format, std::span<const std::byte> texels) {
  return memory_->textures.add(make_texture(format, texels));
}

uint64_t Machine::bind_texture(const TextureFormat& format, TextureMemory memory) {
  return memory_->textures.add(make_texture(format, std::move(memory)));
}

void Machine::destroy_texture(uint64_t handle) { memory_->textures.erase(handle); }

Result Machine::launch(const Module& module, const Launch& launch) {
  const Program& program = module.program(launch.fuse);
  Grid grid{program,  find_entry(program, launch.entry), launch,
            *memory_, memory_->variables_of(program),    cores_};
  check_shape(grid.entry, launch);
  grid.threads = volume(launch.block);
  shape_clusters(grid);
  pack_arguments(grid);
  lay_out_shared_memory(grid);
  if (!launch.checks) memory_->forget_unwritten();
  if (program.grid_workspace) {
    grid.variables[*program.grid_workspace]->write(0, std::array<std::byte, kGridWorkspaceBytes>{});
  }
  grid.counts = launch.count;
  Coverage counted(launch.count ? program.code.size() : 0);
  grid.coverage = launch.count ? &counted : launch.coverage;
  Outcome outcome = run_grid(grid);
  Result result{.unfinished = std::move(outcome.unfinished),
                .runtime = std::move(outcome.runtime),
                .counts = launch.count ? outcome.counts : Counts{},
                .printed = std::move(outcome.printed),
                .assertions = std::move(outcome.assertions),
                .lines = lines_reached(program, counted)};
  std::move(outcome.findings).list(result);
  return result;
}

std::vector<std::string> assumptions() {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences span lines.
  return {
      "Textures round each axis fraction to the nearest 1/256, ties up, and give the corners "
      "integer weights that sum to 256 (measured on an H200).",
      "Filtered f16 texels give an f16 result, 8-bit texels are filtered as 16 bits, subnormal "
      "results flush to zero, and a 1D texture is a 2D one of height 1, sampled at y = 0 (measured "
      "on an H200).",
      "A level of detail rounds to 1/256, sRGB is decoded to 16 bits before "
      "filtering, and a tap over a seamless cube's edge is the nearest texel (unconfirmed).",
      "Tensor cores align exact products and the accumulator to the largest exponent, and truncate "
      "an f32 result. On sm_80 they keep 24 fraction bits and add 8 products at a time (reported "
      "for an A100), and on sm_90 25 and 16 (measured on an H200).",
      "wgmma adds all products of an instruction in one such step. In fp8 it keeps 13 fraction "
      "bits, of its result too. That gives results published for an H100, but is unconfirmed for "
      "f16 sums, and for fp8 with an accumulator.",
      "mma in fp8, and m8n8k4 in f16, add as the code that ptxas makes of them does, and mma in "
      "f64 "
      "is a chain of fused multiply-adds (unconfirmed).",
      "The fragments of wgmma, stmatrix and the integer, fp8 and f64 mma, wgmma's descriptors, and "
      "the swizzles and fills of tensor copies are as the PTX ISA and CuTe have them "
      "(unconfirmed).",
      "A wgmma is one operation of its four warps, so the wait of any of them covers all that it "
      "reads, as CUTLASS takes it (unconfirmed).",
      "The .approx instructions and div.full keep within their documented error, but do not give a "
      "GPU's very bits.",
      "A tensor copy swizzles by the bits of its shared address, fills with 0x7FF7 in each half "
      "word where it is asked for NaN, and rounds to nearest even when it loads tf32; elect.sync "
      "elects the lowest lane (unconfirmed).",
      "im2col takes its pixels in the order that the PTX ISA draws, and the async proxy needs no "
      "fence after loads or after cp.async, as CUTLASS and Triton take it (unconfirmed).",
      "ptxas keeps the meaning of the PTX, apart from fusing multiplications with additions.",
  };
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

}  // namespace adjudge::emulator
