// Calls of CUDA's device runtime, which go to the DeviceRuntime of the launch.
#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/device_runtime.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// The checkers take the sources of a step that writes for at most this many bytes of data.
constexpr size_t kMaxRuntimeArguments = 16;

/// The sources are a constant 0 and the arguments. The immediate is the function's index.
void call_runtime(Warp& warp, const Instruction& in, Mask lanes) {
  const Grid& grid = *warp.block->grid;
  if (grid.parallel) throw OrderMatters{};
  std::shared_ptr<DeviceRuntime>& runtime = warp.block->outcome->runtime;
  if (!grid.launch.make_runtime) {
    const RuntimeCall call(warp, in, first_of(lanes));
    call.give_up("only `adjudge run` supplies " + call.name());
  }
  if (!runtime) runtime = grid.launch.make_runtime();
  uint64_t results[kLanes] = {};
  for_each_bit(lanes, [&](int lane) { results[lane] = runtime->answer({warp, in, lane}); });
  warp.set(in.dest(0), results, lanes);
}

std::byte* word_at(Warp& warp, const Instruction& in, int lane, Use use, uint64_t address) {
  Access access(warp, in, use, 4, kLaneBit[lane], in.source(0), int64_t(address), Space::generic);
  access.next();
  return access.at(lane);
}

}  // namespace

const std::string& RuntimeCall::name() const {
  return warp_.block->grid->program.functions[in_.immediate].name;
}

uint64_t RuntimeCall::argument(int i) const {
  if (1 + i >= in_.sources) fault("call of " + name() + " with too few arguments");
  if (in_.source(1 + i).width == Width::wide) return Lanes<uint64_t>(warp_, in_, 1 + i)[lane_];
  return Lanes<uint32_t>(warp_, in_, 1 + i)[lane_];
}

uint64_t RuntimeCall::block() const { return warp_.block->linear_index; }
uint32_t RuntimeCall::thread() const { return warp_.index * kLanes + lane_; }

std::string RuntimeCall::place() const { return place_of(warp_.block->grid->program, in_); }

const Function* RuntimeCall::kernel_at(uint64_t address) const {
  const Program& program = warp_.block->grid->program;
  const auto found = program.function_at.find(address);
  if (found == program.function_at.end()) return nullptr;
  const Function& function = program.functions[found->second];
  return function.entry ? &function : nullptr;
}

void RuntimeCall::read(uint64_t from, void* to, size_t bytes) const {
  for (size_t at = 0; at < bytes; at += 4) {
    std::memcpy(static_cast<std::byte*>(to) + at, word_at(warp_, in_, lane_, Use::read, from + at),
                4);
  }
}

void RuntimeCall::write(uint64_t to, const void* from, size_t bytes) const {
  for (size_t at = 0; at < bytes; at += 4) {
    std::memcpy(word_at(warp_, in_, lane_, Use::write, to + at),
                static_cast<const std::byte*>(from) + at, 4);
  }
}

void RuntimeCall::fault(std::string_view what) const { emulator::fault(warp_, in_, lane_, what); }

void RuntimeCall::give_up(std::string_view why) const {
  throw Unfinished{diagnostic(warp_, in_, lane_, why)};
}

bool decode_runtime_call(Decoder& d, uint32_t callee, const Call& site) {
  const std::string_view name = d.linker.program.functions[callee].name;
  if (!name.starts_with("cuda") && !name.starts_with("__cudaCDP2")) return false;
  Decoder::Operands sources{d.constant(0, Width::wide)};
  for (const Field& field : site.arguments) {
    const Type type = field.bytes % 8 == 0 ? Type::b64 : Type::b32;
    const uint32_t bytes = size_of(type);
    for (uint32_t at = 0; at + bytes <= field.bytes; at += bytes) {
      if (sources.size() > kMaxRuntimeArguments) d.fail("there are too many arguments");
      sources.push_back(d.temporary(width_of(type)));
      emit_load(d, {sources.back()}, d.in_frame({field.offset + at, bytes}), type);
    }
  }
  const Operand result = d.compute({.run = call_runtime,
                                    .work = 8 * kMemoryWork,
                                    .type = Type::b8,
                                    .immediate = callee,
                                    .flow = Flow::decides},
                                   Width::wide, sources);
  for (const Field& field : site.results) {
    const bool wide = field.bytes == 8;
    emit_store(d, d.in_frame(field),
               {wide ? result : d.compute(narrow_handler(), Width::word, {result})},
               wide ? Type::b64 : Type::b32);
  }
  return true;
}

}  // namespace adjudge::emulator
