// mbarrier, and cp.async.mbarrier.arrive.
#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

// The low byte of an arrival's mode.
constexpr uint32_t kExpectsBytes = 1;
constexpr uint32_t kDrops = 2;
constexpr uint32_t kMayNotComplete = 4;

/// Calls `visit(access, lanes)` for each address among the lanes.
template <class Visit>
void for_each_address(Warp& warp, const Instruction& in, Mask lanes, Visit visit) {
  for (Access access(warp, in, Use::mbarrier, sizeof(uint64_t), lanes); access.next();)
    for_each_group(access.lanes, access.offsets,
                   [&](Mask alike, uint32_t) { visit(access, alike); });
}

template <class Visit>
void for_each_mbarrier(Warp& warp, const Instruction& in, Mask lanes, Visit visit) {
  for_each_address(warp, in, lanes, [&](const Access& access, Mask alike) {
    visit(find_mbarrier(warp, access, alike));
  });
}

void require_own(const Warp& warp, const Instruction& in, Mask lanes, bool own) {
  if (own) return;
  fault(warp, in, first_of(lanes), "an mbarrier of another block", Defect::barrier,
        "; a thread may only arrive there, or change its transaction count");
}

void initialise(Warp& warp, const Instruction& in, Mask lanes) {
  for_each_address(warp, in, lanes, [&](const Access& access, Mask alike) {
    require_own(warp, in, alike, !access.neighbour);
    if (access.space != Space::shared)
      fault(warp, in, first_of(alike), "an mbarrier outside shared memory", Defect::barrier);
    init_mbarrier(warp, in, alike, access);
  });
}

void invalidate(Warp& warp, const Instruction& in, Mask lanes) {
  for_each_mbarrier(warp, in, lanes, [&](const MbarrierUse& use) {
    require_own(warp, in, use.lanes, &use.holder == warp.block);
    use.invalidate();
  });
}

void arrive(Warp& warp, const Instruction& in, Mask lanes) {
  const auto* amounts = warp.as<const uint32_t>(in.source(1));
  const bool expects = (in.mode & kExpectsBytes) != 0;
  for_each_mbarrier(warp, in, lanes, [&](const MbarrierUse& use) {
    const auto states = use.arrive({.counts = expects ? nullptr : amounts,
                                    .bytes = expects ? amounts : nullptr,
                                    .drops = (in.mode & kDrops) != 0,
                                    .may_complete = (in.mode & kMayNotComplete) == 0});
    warp.set(in.dest(0), states.data(), use.lanes);
  });
}

/// The low bit of the mode is set for .noinc, which makes it one of the expected arrivals.
void arrive_after_copies(Warp& warp, const Instruction& in, Mask lanes) {
  for_each_mbarrier(warp, in, lanes, [&](const MbarrierUse& use) {
    require_own(warp, in, use.lanes, &use.holder == warp.block);
    const Event copies = track_copies(warp, use.lanes);
    if ((in.mode & 1) != 0) {
      use.arrive({.copies = &copies});
    } else {
      use.track(copies);
    }
  });
}

/// The low bit of the mode is set for complete_tx.
void count_bytes(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint32_t> bytes(warp, in, 1);
  for_each_mbarrier(warp, in, lanes, [&](MbarrierUse use) {
    for_each_bit(use.lanes, [&](int lane) {
      use.lanes = kLaneBit[lane];
      (in.mode & 1) != 0 ? use.complete_bytes(bytes[lane], false) : use.expect_bytes(bytes[lane]);
    });
  });
}

void test_phase(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint32_t> parities(warp, in, 1);
  Mask passed = 0;
  for_each_mbarrier(warp, in, lanes, [&](MbarrierUse use) {
    require_own(warp, in, use.lanes, &use.holder == warp.block);
    for_each_group(use.lanes, parities, [&](Mask alike, uint32_t parity) {
      use.lanes = alike;
      if (use.test(parity & 1)) passed |= alike;
    });
  });
  set_predicate(warp, in.dest(0), passed, lanes);
}

uint64_t mark_for(uint32_t count) { return kMbarrierMark | count; }

void emit_mbarrier(Decoder& d, Handler run, uint32_t mode, const AddressOperand& address,
                   const Decoder::Operands& dests, Decoder::Operands sources) {
  d.function.has_strong_read = true;
  sources.insert(sources.begin(), address.base);
  Instruction& in = d.emit(access_step(run, address, d.type({Type::b64})), dests, sources);
  in.mode = mode;
  in.flow = Flow::decides;
}

/// `usual` is the ordering that it has unless it says .relaxed.
uint32_t mbarrier_order(Decoder& d, std::string_view name, uint32_t usual) {
  return (d.choose({"relaxed", name}) == 0 ? 0 : usual) | memory_scope(d, kBlockScope);
}

void decode_arrival(Decoder& d, Space space, bool drops) {
  uint32_t mode = mbarrier_order(d, "release", kRelease) | (drops ? kDrops : 0);
  if (d.accept("noComplete")) mode |= kMayNotComplete;
  if (d.accept("expect_tx")) {
    d.require_architecture(90);
    mode |= kExpectsBytes;
  }
  const bool counts = d.operand_count() > 2 || (mode & (kExpectsBytes | kMayNotComplete)) != 0;
  const Operand amount = counts ? d.source(2, Type::u32) : d.constant(1);
  emit_mbarrier(d, arrive, mode, d.address(1, space), {d.dest(0, Type::b64)}, {amount});
}

void decode_test(Decoder& d, Space space) {
  const Operand parity = d.accept("parity") ? d.source(2, Type::u32)
                                            : d.compute(lanewise<parity_of_state>, Width::word,
                                                        {d.source(2, Type::b64)});
  if (d.operand_count() > 3) d.source(3, Type::u32);  // How long it may sleep.
  emit_mbarrier(d, test_phase, mbarrier_order(d, "acquire", kAcquire), d.address(1, space),
                {d.dest(0, Type::pred)}, {parity});
}

void decode_mbarrier(Decoder& d) {
  const Space space = d.space();
  if (space != Space::shared && space != Space::generic) d.fail("an mbarrier is in shared memory");
  if (const int arrival = d.choose({"arrive", "arrive_drop"}); arrival >= 0)
    return decode_arrival(d, space, arrival == 1);
  if (d.choose({"test_wait", "try_wait"}) >= 0) return decode_test(d, space);
  if (d.accept("pending_count")) {
    d.emit(lanewise<pending_of_state>, {d.dest(0, Type::u32)}, {d.source(1, d.type({Type::b64}))});
    return;
  }
  const int kind = d.require({"expect_tx", "complete_tx", "init", "inval"});
  const AddressOperand address = d.address(0, space);
  if (kind < 2) {
    d.require_architecture(90);
    emit_mbarrier(d, count_bytes, kind | mbarrier_order(d, "relaxed", 0), address, {},
                  {d.source(1, Type::u32)});
  } else if (kind == 2) {
    const Operand mark = d.compute(lanewise<mark_for>, Width::wide, {d.source(1, Type::u32)});
    emit_store(d, address, {mark}, Type::b64).mode = kNeedsNoProxyFence;
    emit_mbarrier(d, initialise, 0, address, {}, {});
  } else {
    emit_mbarrier(d, invalidate, 0, address, {}, {});
    emit_store(d, address, {d.constant(0, Width::wide)}, Type::b64).mode = kNeedsNoProxyFence;
  }
}

}  // namespace

void decode_copy_arrival(Decoder& d) {
  d.require("arrive");
  const bool counted = d.accept("noinc");
  emit_mbarrier(d, arrive_after_copies, counted, d.address(0, d.space()), {}, {});
}

Opcodes mbarrier_opcodes() { return {{"mbarrier", decode_mbarrier}}; }

}  // namespace adjudge::emulator
