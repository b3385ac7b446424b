// cp.async.bulk and cp.reduce.async.bulk, plain and of tensors, and st.async and red.async.
#include <fmt/format.h>

#include <cstring>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/execute/cluster.hpp"
#include "device/emulator/instructions/async/tensor_box.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

// The low byte of a copy's mode.
constexpr uint32_t kReductionBits = 0xF;  ///< An index into kReductions.
constexpr uint32_t kToGlobal = 0x10;
constexpr uint32_t kFromShared = 0x20;
constexpr uint32_t kMulticast = 0x40;
constexpr uint32_t kIm2col = 0x80;

/// The sources of a copy. A tensor's map stands for its address, and the immediate is its rank.
/// Then come the size, or the coordinates and im2col's offsets.
enum Source : uint8_t { kTo, kFrom, kBarrier, kRanks, kAmount };

/// One thread's, or the one store that several lanes all ask for.
class BulkCopy {
 public:
  BulkCopy(Warp& warp, const Instruction& in, Mask lanes)
      : warp_(warp),
        in_(in),
        lanes_(lanes),
        lane_(first_of(lanes)),
        transfer_(warp, in, lane_, AsyncOperation::Kind::bulk) {}

  void run_plain() {
    const uint32_t bytes = word(kAmount);
    if (bytes % kBulkPiece != 0) {
      transfer_.fail(fmt::format("a bulk copy of {} bytes", bytes), Defect::alignment,
                     "its size must be a multiple of 16");
    }
    transfer_.resize(bytes);
    if (is(kReductionBits)) transfer_.reduce(reduction(), in_.type, true);
    const auto side = [&](Source source, bool shared) {
      return shared ? Layout::run(Space::shared, uint32_t(address(source)), bytes)
                    : Layout::run(Space::global, address(source), bytes);
    };
    const Layout from = side(kFrom, is(kFromShared));
    const Layout to = side(kTo, !is(kToGlobal));
    is(kToGlobal) ? store(from, to) : load(from, to, nullptr);
  }

  void run_tensor() {
    TensorBox box{
        .rank = uint32_t(in_.immediate), .is_im2col = is(kIm2col), .is_store = is(kToGlobal)};
    for (uint32_t axis = 0; axis < box.rank; ++axis)
      box.start[axis] = int32_t(word(kAmount + axis));
    for (uint32_t source = kAmount + box.rank, axis = 1; source < in_.sources; ++source)
      box.offsets[axis++] = uint16_t(word(source));
    const TensorMap map =
        read_tensor_map(warp_, in_, lane_, address(box.is_store ? kTo : kFrom), box);
    const auto [global, tile] =
        lay_out_box(transfer_, map, box, address(box.is_store ? kFrom : kTo));
    using enum TensorMap::Element;
    if (is(kReductionBits))
      transfer_.reduce(reduction(), type_of(map.element),
                       map.element == f32_ftz || map.element == tf32_ftz);
    box.is_store ? store(tile, global) : load(global, tile, &map);
  }

 private:
  bool is(uint32_t bits) const { return (in_.mode & bits) != 0; }
  std::string_view reduction() const { return kReductions[in_.mode & kReductionBits]; }
  uint64_t address(Source source) const { return warp_.as<uint64_t>(in_.source(source))[lane_]; }
  uint32_t word(uint32_t source) const {
    return warp_.as<uint32_t>(in_.source(int(source)))[lane_];
  }

  void store(const Layout& from, const Layout& to) {
    const Block& block = *warp_.block;
    Event done{Event::bulk_read, block.checkers ? block.checkers->races.order.block() : 0,
               warp_.index, lanes_, block.copies[warp_.index].bulk_committed[lane_] + 1};
    transfer_.read(from, done);
    done.kind = Event::bulk_write;
    transfer_.write(to, done);
  }

  void load(const Layout& from, const Layout& to, const TensorMap* map) {
    const Grid& grid = *warp_.block->grid;
    bool has_read = false;
    const auto deliver = [&](std::optional<uint32_t> rank) {
      const auto there = [&](Source source) {
        const auto own = uint32_t(address(source));
        return rank ? map_to_rank(grid, own, *rank) : own;
      };
      const MbarrierUse use = transfer_.barrier(Space::shared, there(kBarrier), there(kTo));
      const Event done = use.event(use.barrier.phase);
      if (!std::exchange(has_read, true)) {
        transfer_.read(from, done);
        if (map) convert_loaded(*map, transfer_.data);
      }
      transfer_.write(to, done, rank);
      use.complete_bytes(transfer_.data.size(), true);
    };
    if (!is(kMulticast)) return deliver(std::nullopt);
    const Mask ranks = uint16_t(word(kRanks));
    if (ranks >> grid.cluster_blocks != 0) {
      transfer_.fail(
          fmt::format("a multicast to blocks {:#x} of a cluster of {}", ranks, grid.cluster_blocks),
          Defect::bounds);
    }
    // Its own block first, whose wait then covers the source too.
    const Mask own = kLaneBit[warp_.block->rank];
    for_each_bit(ranks & own, deliver);
    for_each_bit(ranks & ~own, deliver);
  }

  Warp& warp_;
  const Instruction& in_;
  const Mask lanes_;
  const int lane_;
  Transfer transfer_;
};

/// The lanes whose operands and group are those of `lane`.
Mask lanes_like(const Warp& warp, const Instruction& in, int lane) {
  const auto same = [&](const auto& values) {
    return lanes_where([&](int other) { return values[other] == values[lane]; });
  };
  Mask alike = same(warp.block->copies[warp.index].bulk_committed);
  for (int i = 0; i < in.sources; ++i) {
    const Operand& source = in.source(i);
    alike &= source.width == Width::wide ? same(warp.as<uint64_t>(source))
                                         : same(warp.as<uint32_t>(source));
  }
  return alike;
}

void copy_in_bulk(Warp& warp, const Instruction& in, Mask lanes) {
  // CUTLASS's epilogue has a whole warp start the same store.
  const bool may_repeat = (in.mode & (kToGlobal | kReductionBits)) == kToGlobal;
  while (lanes != 0) {
    const int lane = first_of(lanes);
    const Mask together = may_repeat ? lanes & lanes_like(warp, in, lane) : kLaneBit[lane];
    lanes &= ~together;
    BulkCopy copy(warp, in, together);
    in.immediate == 0 ? copy.run_plain() : copy.run_tensor();
  }
}

void commit_bulk_group(Warp& warp, const Instruction& /*in*/, Mask lanes) {
  for_each_bit(lanes, [&](int lane) { ++warp.block->copies[warp.index].bulk_committed[lane]; });
}

/// The immediate is how many groups may stay in flight, and the mode is 1 for .read.
void wait_for_bulk_groups(Warp& warp, const Instruction& in, Mask lanes) {
  if (!warp.block->checkers) return;
  HappensBefore& order = warp.block->checkers->races.order;
  for_each_group(lanes, warp.block->copies[warp.index].bulk_committed,
                 [&](Mask alike, uint32_t groups) {
                   if (groups <= in.immediate) return;
                   Event done{Event::bulk_read, order.block(), warp.index, alike,
                              uint32_t(groups - in.immediate)};
                   order.learn(warp.index, alike, done);
                   done.kind = Event::bulk_write;
                   if (in.mode == 0) order.learn(warp.index, alike, done);
                 });
}

/// The sources are the address, the barrier's, and the values.
void store_remotely(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint64_t> targets(warp, in, 0), barriers(warp, in, 1);
  const uint64_t keep = in.space == Space::shared ? UINT32_MAX : UINT64_MAX;
  const uint32_t size = size_of(in.type);
  const uint32_t bytes = size * (in.sources - 2);
  for_each_bit(lanes, [&](int lane) {
    Transfer transfer(warp, in, lane, AsyncOperation::Kind::store);
    transfer.resize(bytes);
    for (int i = 2; i < in.sources; ++i)
      std::memcpy(&transfer.data[(i - 2) * size], warp.data(in.source(i)) + lane * size, size);
    if (in.mode != 0) transfer.reduce(kReductions[in.mode], in.type, false);
    const MbarrierUse use = transfer.barrier(in.space, barriers[lane] & keep, targets[lane]);
    transfer.write({.space = in.space, .rest = {{targets[lane] & keep}}, .rest_bytes = bytes},
                   use.event(use.barrier.phase));
    use.complete_bytes(bytes, true);
  });
}

/// [map, {coordinates}]. It adds the coordinates to `sources`, and gives the map's address.
Operand tensor_operand(Decoder& d, size_t i, int rank, Decoder::Operands& sources) {
  const ptx::Term& term = d.term(i);
  if (term.kind != ptx::Term::Kind::address || term.parts.size() != 2)
    d.fail("expected [tensor map, {coordinates}]");
  for (const ptx::Term& part : d.elements(term.parts[1], rank))
    sources.push_back(d.source(part, Type::s32));
  return emit_address(d, d.address(term.parts[0], Space::generic));
}

/// There is no cache to prefetch into, and a prefetch cannot fault.
void decode_bulk_prefetch(Decoder& d, int rank) {
  d.require("L2");
  d.require("global");
  d.choose({"tile", "im2col"});
  d.accept("L2::cache_hint");
  Decoder::Operands coordinates;
  if (rank != 0) tensor_operand(d, 0, rank, coordinates);
  d.term(d.operand_count() - 1);
  d.emit(do_nothing, {}, {});
}

/// The direction and the manner of a copy.
uint32_t take_bulk_mode(Decoder& d, int rank) {
  const Space to = d.space();
  const Space from = d.space();
  const bool between_blocks = to == Space::shared && from == Space::shared && rank == 0;
  if (!between_blocks && std::minmax({to, from}) != std::pair(Space::global, Space::shared))
    d.fail("it cannot copy between these state spaces");
  uint32_t mode = (to == Space::global ? kToGlobal : 0) | (from == Space::shared ? kFromShared : 0);
  d.require(to == Space::global ? "bulk_group" : "mbarrier::complete_tx::bytes");
  if (d.accept("reduce")) {
    if (from != Space::shared) d.fail("a reduction's source is in shared memory");
    mode |= take_reduction(d);
  }
  if (from == Space::global && d.accept("multicast::cluster")) mode |= kMulticast;
  if (rank != 0 && d.choose({"tile", to == Space::global ? "im2col_no_offs" : "im2col"}) == 1) {
    if (rank < 3) d.fail("im2col needs 3 to 5 axes");
    mode |= kIm2col;
  }
  d.accept("cta_group::1");
  return mode;
}

}  // namespace

void decode_bulk_copy(Decoder& d) {
  d.require_architecture(90);
  if (d.accept("commit_group")) {
    d.emit(commit_bulk_group, {}, {});
    return;
  }
  if (d.accept("wait_group")) {
    d.emit({.run = wait_for_bulk_groups,
            .mode = d.accept("read"),
            .immediate = uint32_t(d.integer(0))},
           {}, {});
    return;
  }
  const int rank = d.accept("tensor") ? 1 + d.require({"1d", "2d", "3d", "4d", "5d"}) : 0;
  if (d.accept("prefetch")) return decode_bulk_prefetch(d, rank);
  Instruction in{.run = copy_in_bulk,
                 .work = 4 * kMemoryWork,
                 .mode = take_bulk_mode(d, rank),
                 .immediate = rank,
                 .flow = Flow::decides};
  const auto is = [&](uint32_t bits) { return (in.mode & bits) != 0; };
  if (is(kReductionBits) && rank == 0) {
    in.type = d.type();
    if (is_half(in.type)) d.accept("noftz");
    if (!reduction_named(kReductions[in.mode & kReductionBits], in.type, true))
      d.fail("there is no such reduction for this type");
  }
  Decoder::Operands sources(kAmount, d.constant(0, Width::wide));
  for (const Source side : {kTo, kFrom}) {
    const bool global = side == kTo ? is(kToGlobal) : !is(kFromShared);
    const Operand address =
        global && rank != 0
            ? tensor_operand(d, side, rank, sources)
            : emit_address(d, d.address(side, global ? Space::global : Space::shared));
    sources[side] = address;
  }
  size_t next = 2;
  if (rank == 0) sources.push_back(d.source(next++, Type::u32));
  if (!is(kToGlobal)) sources[kBarrier] = emit_address(d, d.address(next++, Space::shared));
  if (is(kIm2col) && !is(kToGlobal))
    std::ranges::copy(d.sources(next++, rank - 2, Type::u16), std::back_inserter(sources));
  if (is(kMulticast)) sources[kRanks] = d.source(next++, Type::b16);
  skip_cache_hints(d, next);
  d.function.uses_async_proxy = true;
  d.emit(in, {}, sources);
}

void decode_remote_store(Decoder& d) {
  d.require_architecture(90);
  d.require("mbarrier::complete_tx::bytes");
  d.choose({"weak", "relaxed"});
  d.accept("cluster");
  const Space space = d.accept("shared::cluster") ? Space::shared : Space::generic;
  const uint32_t reduction = d.opcode() == "red" ? take_reduction(d) : 0;
  const size_t count = reduction != 0 ? 1 : size_t{1} << (1 + d.choose({"v2", "v4"}));
  const Type type = d.type();
  if (size_of(type) < 4 || count * size_of(type) > kBulkPiece) d.fail("it stores 4 to 16 bytes");
  if (reduction != 0 && (is_float(type) || !reduction_named(kReductions[reduction], type, false)))
    d.fail("there is no such reduction for this type");
  Decoder::Operands sources{emit_address(d, d.address(0, space)),
                            emit_address(d, d.address(2, space))};
  std::ranges::copy(d.sources(1, count, type), std::back_inserter(sources));
  d.emit({.run = store_remotely,
          .work = 2 * kMemoryWork,
          .type = type,
          .space = space,
          .mode = reduction,
          .flow = Flow::decides},
         {}, sources);
}

}  // namespace adjudge::emulator
