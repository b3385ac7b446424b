// Decoded PTX: what the decoder makes and the executor runs.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {

using ptx::reject;
using ptx::Space;
using ptx::Type;

constexpr int kLanes = 32;
/// A bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

/// A predicate is one Mask. Any other register holds 32 lanes side by side, of 4 or 8 bytes each;
/// 8- and 16-bit values are the low bits of a word.
enum class Width : uint8_t { predicate, word, wide };
constexpr uint32_t bytes_of(Width width) {
  return width == Width::predicate ? sizeof(Mask) : width == Width::word ? 4 * kLanes : 8 * kLanes;
}
inline Width width_of(Type type) {
  return type == Type::pred ? Width::predicate : size_of(type) == 8 ? Width::wide : Width::word;
}

/// Storage for registers, aligned for the widest vector loads.
struct alignas(64) CacheLine {
  std::byte bytes[64];
};

struct Operand {
  uint32_t offset = 0;  ///< In bytes. While decoding, a register has its number here.
  uint16_t index = 0;   ///< Counts the registers of a function.
  bool constant = false;
  Width width = Width::word;
};

struct Instruction;
struct Warp;
/// Carries out an instruction for some lanes of a warp.
using Handler = void (*)(Warp&, const Instruction&, Mask);

enum class Control : uint8_t {
  none,
  branch,
  call,
  ret,
  exit,
  collective,  ///< Waits for the lanes that its last source names.
  barrier,
  warpgroup,  ///< Waits for four warps, and runs once for them.
};

/// How uninitialised bits in the sources reach the destinations.
enum class Flow : uint8_t {
  mixes,    ///< Any spoils the lane's whole result.
  moves,    ///< Only the bits that they can change.
  element,  ///< Only the elements, of Instruction::type, that they can change.
  memory,   ///< The first source is an address, and the rest go to memory.
  decides,  ///< They would steer the program.
};

struct Instruction {
  Handler run = nullptr;
  const Operand* operands = nullptr;  ///< Destinations, then sources.
  Control control = Control::none;
  bool guarded = false;
  uint8_t dests = 0;
  uint8_t sources = 0;
  uint16_t work = 1;  ///< Its share of Launch::budget: roughly, the time it takes.
  Type type = Type::b32;
  Space space = Space::generic;
  Operand guard;
  Mask guard_flip = 0;      ///< All lanes for @!p.
  uint32_t mode = 0;        ///< Modifiers, as the handler defines them.
  int64_t immediate = 0;    ///< An address offset, a branch's distance, or an index into the calls.
  Handler inner = nullptr;  ///< What `run` wraps, if anything.
  uint32_t line = 0;        ///< In the PTX.
  uint32_t location = 0;    ///< In the CUDA source.
  Flow flow = Flow::mixes;
  bool counted = false;        ///< One of the steps that a PTX instruction became stands for it.
  bool names_cluster = false;  ///< With .shared::cluster, an address may be another block's.

  const Operand& dest(int i) const { return operands[i]; }
  const Operand& source(int i) const { return operands[dests + i]; }
  /// The member mask of a collective.
  const Operand& members() const { return source(sources - 1); }
};

inline bool falls_through(const Instruction& in) {
  return in.guarded || (in.control != Control::branch && in.control != Control::ret &&
                        in.control != Control::exit);
}

/// The outermost loop around an instruction. Each loop lies in one piece.
inline std::span<const Instruction> loop_around(std::span<const Instruction> code,
                                                const Instruction* at) {
  std::span<const Instruction> loop;
  for (const Instruction& in : code) {
    if (in.control != Control::branch || in.immediate > 0) continue;
    if (&in + in.immediate <= at && at <= &in) loop = {&in + in.immediate, &in + 1};
  }
  return loop;
}

/// Bytes among a function's parameters, or in a block's shared memory.
struct Field {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct Call {
  int32_t callee = -1;  ///< Or the first source holds its address.
  std::vector<Field> arguments;
  std::vector<Field> results;
};

struct Function {
  std::string name;
  bool entry = false;
  uint32_t first = 0;  ///< Index of its first instruction.
  uint32_t size = 0;   ///< 0 if it is only declared.
  uint32_t registers = 0;
  uint32_t register_bytes = 0;
  /// Each thread's frame holds the .local variables, then the .param ones from `param_offset`.
  uint32_t local_bytes = 0;
  uint32_t param_offset = 0;
  uint32_t frame_bytes = 0;
  std::vector<Field> parameters;
  std::vector<Field> results;

  std::optional<Extent> max_threads;
  std::optional<Extent> required_threads;
  ptx::ClusterTerms cluster;
  bool loops = false;
  bool calls_pointers = false;
  // For an entry, these cover the functions that it can reach.
  bool has_strong_read = false;
  bool blocks_may_synchronise = false;  ///< It has a strong read that may be of global memory.
  bool uses_block_scope = false;
  bool uses_async_proxy = false;
  std::string refusal;                           ///< Why it cannot run, if so.
  std::vector<std::string> unwritten_registers;  ///< Those that it may read before it writes them.
  std::vector<uint32_t> functions_named;         ///< Those that it calls, or takes the address of.
  /// The shared variables that it names. For an entry, also those of the functions it can reach.
  std::vector<uint32_t> shared_slots;
};

/// A .global, .const or .shared variable.
struct Variable {
  std::string name;  ///< As the CUDA source has it.
  Space space = Space::global;
  uint64_t bytes = 0;
  uint32_t alignment = 1;
  bool used = false;
  std::vector<std::byte> initial;  ///< The rest is zero.
};

/// What an instruction does with a register that wgmma may have.
struct RegisterUse {
  enum Kind : uint8_t { read, computed, loaded, move_from, move_to, factor, accumulator };

  Kind kind = read;
  uint32_t number = 0;    ///< Below Program::watched_registers.
  uint32_t distance = 0;  ///< Of the instruction, from the step that checks it.
};

struct Program {
  uint64_t module = 0;  ///< The same for the fused and plain code of a module, and for no other.
  /// It is for sm_90 or later, so a shared address tells its block, and its offset there.
  bool knows_clusters = false;
  std::vector<Instruction> code;
  std::vector<Operand> operands;
  std::vector<CacheLine> constants;
  std::vector<Call> calls;
  std::vector<RegisterUse> register_uses;
  uint32_t watched_registers = 0;
  std::vector<Function> functions;
  std::map<std::string, uint32_t, std::less<>> entries;
  std::map<uint64_t, uint32_t> function_at;  ///< By address.
  std::vector<Variable> variables;           ///< By window, from kFirstVariableWindow.
  std::vector<Variable> shared;              ///< By slot.
  std::optional<uint32_t> grid_workspace;    ///< The variable that grid.sync() counts in.
  ptx::SourceMap sources;

  auto code_of(const Function& of) const { return std::span(code).subspan(of.first, of.size); }
  uint64_t static_shared_bytes(const Function& entry) const;
};

/// What the launch or else the kernel asks for, or zeros. Throws Error if a GPU would refuse it.
Extent cluster_shape(const Function& entry, const Launch& launch);

/// An instruction that is unknown or used wrongly refuses the kernels that can reach it.
Program decode(const ptx::Unit& unit, bool fuse);

}  // namespace adjudge::emulator
