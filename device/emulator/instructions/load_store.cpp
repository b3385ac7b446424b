// Loads, stores and fences.
#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/touches.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

template <class T>
void load(Warp& warp, const Instruction& in, Mask lanes) {
  for (Access access(warp, in, Use::read, sizeof(T) * in.dests, lanes); access.next();) {
    for (int element = 0; element < in.dests; ++element) {
      const std::byte* from = access.region.data + element * sizeof(T);
      auto* __restrict out = warp.start<Stored<T>>(in.dest(element), access.lanes);
#pragma GCC unroll 32
      for (int lane = 0; lane < kLanes; ++lane) {
        T value;
        std::memcpy(&value, from + access.offsets[lane], sizeof value);
        out[lane] = value;  // NOLINT(bugprone-signed-char-misuse): ld.s8 extends the sign.
      }
      warp.finish(in.dest(element), access.lanes);
    }
  }
}

/// A kernel's parameter at an offset that the decoder has checked.
template <class T>
void load_parameter(Warp& warp, const Instruction& in, Mask lanes) {
  for (int element = 0; element < in.dests; ++element) {
    T value;
    std::memcpy(&value, &warp.block->grid->parameters[in.immediate + element * sizeof(T)],
                sizeof value);
    warp.fill(in.dest(element), Stored<T>(value), lanes);
  }
}

template <class T>
void store(Warp& warp, const Instruction& in, Mask lanes) {
  const int elements = in.sources - 1;
  for (Access access(warp, in, Use::write, sizeof(T) * elements, lanes); access.next();) {
    for (int element = 0; element < elements; ++element) {
      const Lanes<T> values(warp, in, 1 + element);
      std::byte* to = access.region.data + element * sizeof(T);
      for_each_bit(access.lanes, [&](int lane) {
        const T value = values[lane];
        std::memcpy(to + access.offsets[lane], &value, sizeof value);
      });
    }
  }
}

void fence(Warp& warp, const Instruction& in, Mask lanes) {
  if (warp.block->checkers) warp.block->checkers->races.order.on_fence(warp.index, lanes, in.mode);
  if (Touches* touches = warp.block->grid->touches; touches && (in.mode & kSystemScope) != 0)
    touches->note_system_fence();
}

template <class Pick>
Handler for_element(Type type, Pick pick) {
  if (size_of(type) == 1) return is_signed(type) ? pick(int8_t{}) : pick(uint8_t{});
  if (size_of(type) == 2) return is_signed(type) ? pick(int16_t{}) : pick(uint16_t{});
  return for_width(width_of(type), pick);
}

constexpr uint32_t kWideBytes = 32;

/// Takes the type and the vector size.
std::pair<Type, size_t> shape(Decoder& d) {
  const size_t count = size_t{1} << (1 + d.choose({"v2", "v4", "v8"}));
  const Type type = d.type();
  if (type == Type::pred || count * size_of(type) > kWideBytes)
    d.fail("an access has 1 to 32 bytes");
  return {type, count};
}

void check_wide_alignment(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint64_t> address(warp, in, 0);
  const Mask odd = lanes & lanes_where([&](int lane) { return address[lane] % kWideBytes != 0; });
  if (odd != 0) fault(warp, in, first_of(odd), "misaligned access of 32 bytes", Defect::alignment);
}

/// An access of 32 bytes becomes two, or one for each element if `_` leaves some out.
void emit_wide_access(Decoder& d, const AddressOperand& address, Type type, uint32_t order) {
  if (address.space != Space::global && address.space != Space::generic)
    d.fail("only global memory has accesses of 32 bytes");
  const bool loads = d.opcode() != "st";
  const Operand base = emit_address(d, address);
  d.emit(check_wide_alignment, {}, {base});
  const uint32_t size = size_of(type);
  const auto terms = d.elements(d.term(loads ? 0 : 1), kWideBytes / size);
  const size_t together =
      std::ranges::count(terms, "_", &ptx::Term::name) != 0 ? 1 : terms.size() / 2;
  for (size_t first = 0; first < terms.size(); first += together) {
    if (terms[first].name == "_") continue;
    Decoder::Operands values;
    for (const ptx::Term& term : terms.subspan(first, together))
      values.push_back(loads ? d.dest(term, type, true) : d.source(term, type, true));
    const AddressOperand part{base, int64_t(first * size), address.space};
    (loads ? emit_load(d, values, part, type) : emit_store(d, part, values, type)).mode = order;
  }
}

void decode_ld(Decoder& d) {
  const Space space = d.space();
  const uint32_t order =
      memory_order(d) | (d.accept("nc") || d.opcode() == "ldu" ? kNonCoherent : 0);
  d.choose({"ca", "cg", "cs", "lu", "cv"});
  skip_cache_hints(d, 2);
  const auto [type, count] = shape(d);
  const AddressOperand from = d.address(1, space);
  if (count * size_of(type) == kWideBytes) return emit_wide_access(d, from, type, order);
  const Decoder::Operands dests = d.dests(0, count, type, true);
  if (from.space != Space::param) {
    emit_load(d, dests, from, type).mode = order;
    return;
  }
  const uint64_t offset = from.offset - window_base(kParameterWindow);
  const Field last = d.function.parameters.back();
  const uint64_t end = last.offset + last.bytes;
  if (offset > end || count * size_of(type) > end - offset)
    d.fail("it reads beyond the parameters");
  d.emit(for_element(type, []<class T>(T) -> Handler { return load_parameter<T>; }), dests, {})
      .immediate = int64_t(offset);
}

void decode_st(Decoder& d) {
  if (d.accept("async")) return decode_remote_store(d);
  const Space space = d.space();
  const uint32_t order = memory_order(d);
  d.choose({"wb", "cg", "cs", "wt"});
  skip_cache_hints(d, 2);
  const auto [type, count] = shape(d);
  const AddressOperand to = d.address(0, space);
  if (to.space == Space::param || to.space == Space::constant) d.fail("this memory is read-only");
  if (count * size_of(type) == kWideBytes) return emit_wide_access(d, to, type, order);
  emit_store(d, to, d.sources(1, count, type, true), type).mode = order;
}

void decode_fence(Decoder& d) {
  if (d.statement().has_any({"proxy", "mbarrier_init"})) decode_proxy_fence(d);
  if (!d.has_modifiers() && !d.statement().modifiers.empty()) return;
  // One that is restricted to shared memory is taken to order all memory.
  d.choose({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  constexpr uint32_t kOrders[] = {kAcquire | kRelease, kAcquire | kRelease | kSequential,
                                  kAcquire | kRelease, kAcquire, kRelease};
  const int order = d.opcode() == "membar" ? 0 : d.choose({"sc", "acq_rel", "acquire", "release"});
  if (!d.has_modifiers()) d.fail("a scope is missing");
  d.emit(fence, {}, {}).mode = kOrders[1 + order] | memory_scope(d);
}

/// There is no cache to prefetch into, and a prefetch cannot fault.
void decode_prefetch(Decoder& d) {
  d.require({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  d.address(0, d.space());
  d.emit(do_nothing, {}, {});
}

void decode_applypriority(Decoder& d) {
  d.require("L2::evict_normal");
  d.address(0, d.space());
  d.integer(1);
  d.emit(do_nothing, {}, {});
}

void decode_createpolicy(Decoder& d) {
  d.require("fractional");
  skip_cache_hints(d, 0);
  if (d.operand_count() > 1) d.term(1);
  d.emit(copy_handler(Width::wide), {d.dest(0, d.type({Type::b64}))}, {d.constant(0, Width::wide)});
}

}  // namespace

void do_nothing(Warp& /*warp*/, const Instruction& /*in*/, Mask /*lanes*/) {}

uint32_t memory_scope(Decoder& d, uint32_t otherwise) {
  const uint32_t scopes[] = {otherwise, kBlockScope, kBlockScope | kClusterScope,
                             0,         0,           kSystemScope};
  return scopes[1 + d.choose({"cta", "cluster", "gl", "gpu", "sys"})];
}

uint32_t memory_order(Decoder& d) {
  constexpr uint32_t kOrders[] = {0,
                                  0,
                                  kStrong | kVolatile,
                                  kStrong,
                                  kStrong | kAcquire,
                                  kStrong | kRelease,
                                  kStrong | kAcquire | kRelease};
  d.accept("mmio");
  const int order = d.choose({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  return kOrders[1 + order] | memory_scope(d);
}

void skip_cache_hints(Decoder& d, size_t policy_operand) {
  while (d.choose({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
                   "L1::no_allocate", "L2::evict_normal", "L2::evict_unchanged", "L2::evict_first",
                   "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"}) >= 0) {
  }
  if (d.accept("L2::cache_hint")) d.source(policy_operand, Type::b64);
}

Operand emit_address(Decoder& d, const AddressOperand& address) {
  Operand base = address.base;
  if (base.width != Width::wide) base = d.compute(widen_handler(false), Width::wide, {base});
  return d.compute(add_handler(Width::wide), Width::wide,
                   {base, d.constant(address.offset, Width::wide)});
}

Instruction access_step(Handler run, const AddressOperand& address, Type type) {
  return {.run = run,
          .work = kMemoryWork,
          .type = type,
          .space = address.space,
          .immediate = address.offset,
          .flow = Flow::memory};
}

Instruction& emit_load(Decoder& d, const Decoder::Operands& dests, const AddressOperand& from,
                       Type type) {
  const Handler run = for_element(type, []<class T>(T) -> Handler { return load<T>; });
  return d.emit(access_step(run, from, type), dests, {from.base});
}

Instruction& emit_store(Decoder& d, const AddressOperand& to, Decoder::Operands values, Type type) {
  const Handler run =
      for_element(type, []<class T>(T) -> Handler { return store<std::make_unsigned_t<T>>; });
  values.insert(values.begin(), to.base);
  return d.emit(access_step(run, to, type), {}, values);
}

Opcodes memory_opcodes() {
  return {{"ld ldu", decode_ld},
          {"st", decode_st},
          {"fence membar", decode_fence},
          {"prefetch prefetchu", decode_prefetch},
          {"applypriority", decode_applypriority},
          {"createpolicy", decode_createpolicy}};
}

}  // namespace adjudge::emulator
