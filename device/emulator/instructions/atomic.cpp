// atom and red.
#include <cstring>

#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

/// Beyond this many deferred reductions, running serially is worth the memory that it saves.
constexpr size_t kMaxReductions = size_t{1} << 19;

template <class T, auto kOperation>
void update(std::byte* target, uint64_t bits) {
  T old, value;
  std::memcpy(&old, target, sizeof old);
  std::memcpy(&value, &bits, sizeof value);
  const T result = canonical(T(kOperation(old, value)));
  std::memcpy(target, &result, sizeof result);
}

float add_flushing(float a, float b) { return flushed(flushed(a) + flushed(b)); }
uint32_t increment(uint32_t old, uint32_t limit) { return old >= limit ? 0 : old + 1; }
uint32_t decrement(uint32_t old, uint32_t limit) {
  return old == 0 || old > limit ? limit : old - 1;
}

template <bool kIsBfloat>
uint32_t add_halves(uint32_t a, uint32_t b) {
  const uint32_t one = (kIsBfloat ? kBfloat : kHalf).one();
  return small_fma(a >> 16, one, b >> 16, kIsBfloat) << 16 | small_fma(a, one, b, kIsBfloat);
}

constexpr auto kReplace = [](auto /*old*/, auto b) { return b; };

struct Operation {
  std::string_view name;
  Type type;
  Update apply;
};

// The low byte of Instruction::mode is an index here.
constexpr Operation kOperations[] = {
    {"add", Type::f32, update<float, std::plus{}>},
    {"add", Type::f64, update<double, std::plus{}>},
    {"add", Type::u32, update<uint32_t, std::plus{}>},
    {"add", Type::s32, update<uint32_t, std::plus{}>},
    {"add", Type::u64, update<uint64_t, std::plus{}>},
    {"add", Type::f16, update<uint16_t, add_halves<false>>},
    {"add", Type::f16x2, update<uint32_t, add_halves<false>>},
    {"add", Type::bf16, update<uint16_t, add_halves<true>>},
    {"add", Type::bf16x2, update<uint32_t, add_halves<true>>},
    {"inc", Type::u32, update<uint32_t, increment>},
    {"dec", Type::u32, update<uint32_t, decrement>},
    {"min", Type::u32, update<uint32_t, kMinimum>},
    {"min", Type::s32, update<int32_t, kMinimum>},
    {"min", Type::u64, update<uint64_t, kMinimum>},
    {"min", Type::s64, update<int64_t, kMinimum>},
    {"max", Type::u32, update<uint32_t, kMaximum>},
    {"max", Type::s32, update<int32_t, kMaximum>},
    {"max", Type::u64, update<uint64_t, kMaximum>},
    {"max", Type::s64, update<int64_t, kMaximum>},
    {"and", Type::b32, update<uint32_t, std::bit_and{}>},
    {"and", Type::b64, update<uint64_t, std::bit_and{}>},
    {"or", Type::b32, update<uint32_t, std::bit_or{}>},
    {"or", Type::b64, update<uint64_t, std::bit_or{}>},
    {"xor", Type::b32, update<uint32_t, std::bit_xor{}>},
    {"xor", Type::b64, update<uint64_t, std::bit_xor{}>},
    {"exch", Type::b32, update<uint32_t, kReplace>},
    {"exch", Type::b64, update<uint64_t, kReplace>},
    {"cas", Type::b16, update<uint16_t, kReplace>},
    {"cas", Type::b32, update<uint32_t, kReplace>},
    {"cas", Type::b64, update<uint64_t, kReplace>},
};

template <class T>
void atomic(Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  const Lanes<T> expected(warp, in, 1), values(warp, in, in.sources - 1);
  const bool compares = (in.mode & kCompareSwap) != 0;
  const Schedule schedule = block.grid->schedule;
  constexpr uint64_t kLastFirst = uint64_t{kLanes - 1} << 32 | (kLanes - 1);
  Stored<T> old[kLanes] = {};
  Access access(warp, in, Use::atomic, sizeof(T), lanes);
  access.lane_order = schedule.seed != 0 ? block.random() : schedule.reversed ? kLastFirst : 0;
  while (access.next()) {
    const bool global = access.space == Space::global;
    if (!global && access.space != Space::shared) {
      fault(warp, in, first_of(access.lanes), "atomic update outside global and shared memory");
    }
    const auto apply = global && in.type == Type::f32 ? update<float, add_flushing>
                                                      : kOperations[in.mode & 0xFF].apply;
    std::vector<Reduction>* later = global ? block.reductions : nullptr;
    if (later && (compares || later->size() > kMaxReductions)) throw OrderMatters{};
    access.for_each_lane([&](int lane) {
      if (later) return later->push_back({apply, access.at(lane), values[lane]});
      std::memcpy(&old[lane], access.at(lane), sizeof(T));
      if (!compares || old[lane] == expected[lane]) apply(access.at(lane), values[lane]);
    });
  }
  if (in.dests > 0) warp.set(in.dest(0), old, lanes);
}

/// Takes its modifier.
const Operation* take_operation(Decoder& d, Type type) {
  const auto* operation = std::ranges::find_if(kOperations, [&](const Operation& known) {
    return known.type == type && d.accept(known.name);
  });
  if (operation == std::end(kOperations)) d.fail("the emulator knows no such atomic for this type");
  return operation;
}

Instruction atomic_step(const AddressOperand& address, Type type, uint32_t mode) {
  const Handler run =
      for_integer(type, []<class T>(T) -> Handler { return atomic<std::make_unsigned_t<T>>; });
  Instruction step = access_step(run, address, type);
  step.work *= 2;
  step.mode = mode;
  return step;
}

void decode_atomic(Decoder& d) {
  if (d.opcode() == "red" && d.accept("async")) return decode_remote_store(d);
  const size_t first = d.opcode() == "atom" ? 1 : 0;
  const Space space = d.space();
  const uint32_t order = memory_order(d);
  uint32_t mode = kStrong | kAtomic | order;
  const Type type = d.type();
  if (is_half(type)) d.require("noftz");
  const Operation* operation = take_operation(d, type);
  const bool compares = operation->name == "cas";
  mode |= uint32_t(operation - kOperations) | (compares ? kCompareSwap : 0) |
          (operation->name == "exch" ? kExchange : 0);
  skip_cache_hints(d, first + 2);
  const ptx::Term& addend = d.term(first + 1);
  const bool adds = operation->name == "add" && !is_float(type) &&
                    (addend.kind != ptx::Term::Kind::integer || addend.value != 0);
  if ((order & kStrong) == 0 && (adds || operation->name == "inc" || operation->name == "dec")) {
    mode |= kTicket;
  }

  // Each element of a vector is an atomic of its own.
  const size_t count = size_t{1} << (1 + d.choose({"v2", "v4", "v8"}));
  const AddressOperand address = d.address(first, space);
  const Decoder::Operands values = d.sources(first + 1, count, type);
  const Decoder::Operands olds = first == 1 ? d.dests(0, count, type) : Decoder::Operands{};
  for (size_t i = 0; i < count; ++i) {
    Decoder::Operands sources{address.base, values[i]};
    if (compares) sources.push_back(d.source(first + 2, type));
    Instruction step = atomic_step(address, type, mode);
    step.immediate += int64_t(i * size_of(type));
    d.emit(step, olds.empty() ? olds : Decoder::Operands{olds[i]}, sources);
  }
}

}  // namespace

Instruction& emit_reduction(Decoder& d, const AddressOperand& to, const Operand& value, Type type) {
  const auto operation = uint32_t(take_operation(d, type) - kOperations);
  return d.emit(atomic_step(to, type, kStrong | kAtomic | operation), {}, {to.base, value});
}

Update update_named(std::string_view name, Type type, bool flushes) {
  if (flushes && name == "add" && type == Type::f32) return update<float, add_flushing>;
  const auto* found = std::ranges::find_if(kOperations, [&](const Operation& known) {
    return known.name == name && known.type == type;
  });
  return found == std::end(kOperations) ? nullptr : found->apply;
}

Opcodes atomic_opcodes() { return {{"atom red", decode_atomic}}; }

}  // namespace adjudge::emulator
