// wgmma. A product is worked out as soon as its four warps have issued it. The checkers see to it
// that nothing could tell: it owns its registers and its tiles until the wait that covers it.
#include <fmt/format.h>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/instructions/matrix/fragments.hpp"
#include "device/emulator/instructions/matrix/shared_tiles.hpp"

namespace adjudge::emulator {
namespace {

constexpr int kGroupRows = 64;
constexpr int kWarpTiles = kGroupRows / kGroupWarps / kTileLines;

// More of Instruction::mode, for the step that issues a product. Its immediate is the columns.
constexpr uint32_t kTransposesA = 1 << 9, kTransposesB = 1 << 10;

/// A source that all 128 threads must agree on.
template <class T>
T common_operand(const Warp& first, const Instruction& in, int source, std::string_view what) {
  const T value = Lanes<T>(first, in, source)[0];
  for (const Warp& warp : warps_with(first)) {
    const Lanes<T> own(warp, in, source);
    const Mask others = lanes_where([&](int lane) { return own[lane] != value; });
    if (others == 0) continue;
    fault(warp, in, first_of(others),
          fmt::format("divergent wgmma: its {} is {:#x}", what, uint64_t(own[first_of(others)])),
          Defect::barrier,
          fmt::format("; thread {} gives {:#x}, and all of a warpgroup must give the same",
                      first.index * kLanes, uint64_t(value)));
  }
  return value;
}

/// The sources are scale-d, and the descriptors of B and A.
void issue_product(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  Warpgroup& group = warpgroup_of(warp);
  if (!group.tiles) group.tiles = std::make_shared<SharedTiles>();
  common_operand<bool>(warp, in, 0, "scale-d");
  group.tiles->b.read(warp, in, common_operand<uint64_t>(warp, in, 1, "descriptor of B"),
                      int(in.immediate), (in.mode & kTransposesB) != 0);
  if ((in.mode & kFactorInRegisters) == 0) {
    group.tiles->a.read(warp, in, common_operand<uint64_t>(warp, in, 2, "descriptor of A"),
                        kGroupRows, (in.mode & kTransposesA) != 0);
  }
  if (Checkers* checkers = warp.block->checkers) {
    if ((in.mode & kFactorInRegisters) != 0) group.tiles->a.pieces.clear();
    checkers->races.on_warpgroup_read(
        warp, in, footprint_of({group.tiles->a.pieces, group.tiles->b.pieces}), group.groups);
  }
  ++group.issued;
  group.in_flight.push_back(group.groups);
}

/// Marks the sums of each line of a shared tile that has an undefined byte.
void mark_sums(Warp& warp, const Instruction& in, const SharedTile& factor, bool rows) {
  if (factor.undefined_place.empty()) return;
  const bool halves = in.type == Type::f16;
  for (int r = 0; r < in.dests; ++r) {
    const int tile = halves ? r : r / 2;
    const uint32_t lines =
        factor.undefined[rows ? warp.index % kGroupWarps * kWarpTiles + tile % kWarpTiles
                              : tile / kWarpTiles];
    if (lines == 0) continue;
    std::array<uint32_t, kLanes> marks{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto of = [&](int i) { return -(lines >> (rows ? lane / 4 : lane % 4 * 2 + i) & 1); };
      marks[lane] = halves ? of(1) << 16 | (of(0) & 0xFFFF) : of(r % 2);
    }
    warp.block->checkers->uninitialised.on_tile(warp, in, in.dest(r), marks,
                                                factor.undefined_place);
  }
}

/// A warp's 16 rows. The sources are scale-d, the accumulators unless that is 0, and perhaps A.
void multiply_rows(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  const auto product = std::bit_cast<MatrixProduct>(in.immediate);
  const SharedTiles& tiles = *warpgroup_of(warp).tiles;
  const bool in_registers = (in.mode & kFactorInRegisters) != 0;
  UnpackedLines rows[kWarpTiles], columns;
  for (int i = 0; i < kWarpTiles; ++i) {
    PackedLines own;
    if (in_registers)
      read_lines(warp, &in.source(in.sources - 4 + i), kWarpTiles, kMaxDepthWords, own);
    unpack_a(product, in_registers ? own : tiles.a.lines[warp.index % kGroupWarps * kWarpTiles + i],
             rows[i]);
  }
  const bool accumulates = Lanes<bool>(warp, in, 0)[0];
  const int across = in.dests / registers_for(kWarpTiles * kTileLines * kTileLines, product.d);
  for (int j = 0; j < across; ++j) {
    unpack_b(product, tiles.b.lines[j], columns);
    for (int i = 0; i < kWarpTiles; ++i) {
      TileSums sums{};
      if (accumulates) read_sums(warp, &in.source(1), product.c, j * kWarpTiles + i, sums);
      add_products(product, rows[i], columns, sums);
      write_sums(warp, &in.dest(0), product.d, j * kWarpTiles + i, sums);
    }
  }
  if (!in_registers) mark_sums(warp, in, tiles.a, true);
  mark_sums(warp, in, tiles.b, false);
}

void fence_registers(Warp& warp, const Instruction& /*in*/, Mask /*lanes*/) {
  Warpgroup& group = warpgroup_of(warp);
  ++group.fences;
  group.issued_at_fence = group.issued;
  group.waited_since_fence = false;
}

void commit_products(Warp& warp, const Instruction& /*in*/, Mask /*lanes*/) {
  ++warpgroup_of(warp).groups;
}

/// The immediate is how many of the latest groups may stay in flight.
void wait_for_products(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  Warpgroup& group = warpgroup_of(warp);
  const auto complete = uint32_t(std::max<int64_t>(group.groups - in.immediate, 0));
  while (!group.in_flight.empty() && group.in_flight.front() < complete)
    group.in_flight.pop_front();
  if (warp.block->checkers) warp.block->checkers->races.on_warpgroup_wait(warp, complete);
  group.last_wait = &in;
  group.issued_at_wait = group.issued;
  group.groups_at_wait = group.groups;
  group.waited_since_fence = true;
}

Instruction& emit_for_warpgroup(Decoder& d, Handler run, WarpgroupAction action,
                                const Decoder::Operands& sources = {}) {
  return d.emit({.run = run,
                 .control = Control::warpgroup,
                 .work = kMemoryWork,
                 .mode = uint32_t(action),
                 .flow = Flow::decides},
                {}, sources);
}

/// Whether an operand that is one of two constants is the second.
bool take_choice(Decoder& d, size_t operand, int32_t first, int32_t second) {
  const auto value = int32_t(d.integer(operand));
  if (value != first && value != second)
    d.fail(fmt::format("operand {} must be {} or {}", operand + 1, first, second));
  return value == second;
}

/// The elements and the adder.
MatrixProduct take_product(Decoder& d, const MatrixShape& shape) {
  const Element sum = take_element(d);
  MatrixProduct product{take_element(d), take_element(d), sum, sum, kMaxDepthWords};
  check_elements(d, product);
  const int columns = is_integer(sum) && shape.n > 32 ? 16 : 8;
  if (shape.m != kGroupRows || shape.n % columns != 0 || shape.k != product.depth() ||
      product.a == Element::f64 || bits_in(product.a) == 4) {
    d.fail("the emulator does not know this shape for this type");
  }
  product.flags = take_integer_flags(d, product.a) | (is_fp8(product.a) ? MatrixProduct::cuts : 0);
  product.step = shape.k;
  product.kept_bits = is_fp8(product.a) ? 13 : 25;
  return product;
}

void decode_product(Decoder& d) {
  const MatrixShape shape = take_shape(d);
  MatrixProduct product = take_product(d, shape);
  const bool in_registers = d.count_of(d.term(1)) != 0;
  const Operand scale = d.source(3, Type::pred);
  uint32_t mode = in_registers ? kFactorInRegisters : 0;
  if (!is_integer(product.a) && take_choice(d, 4, 1, -1) != take_choice(d, 5, 1, -1))
    product.flags |= MatrixProduct::negates;
  if (bits_in(product.a) == 16) {
    if (!in_registers && take_choice(d, 6, 0, 1)) mode |= kTransposesA;
    if (take_choice(d, in_registers ? 6 : 7, 0, 1)) mode |= kTransposesB;
  }

  const int count = registers_for(kGroupRows / kGroupWarps * shape.n, product.d);
  const Decoder::Operands sums = d.dests(0, count, register_type(product.d));
  Decoder::Operands descriptors{scale, d.source(2, Type::b64)}, sources{scale};
  if (d.term(3).kind != ptx::Term::Kind::integer || d.term(3).value != 0)
    sources.insert(sources.end(), sums.begin(), sums.end());
  if (in_registers) {
    std::ranges::copy(d.sources(1, 4, Type::b32), std::back_inserter(sources));
  } else {
    descriptors.push_back(d.source(1, Type::b64));
  }
  Instruction& issue = emit_for_warpgroup(d, issue_product, WarpgroupAction::multiply, descriptors);
  d.function.uses_async_proxy = true;
  issue.mode |= mode;
  issue.immediate = shape.n;
  d.emit({.run = multiply_rows,
          .work = uint16_t(32 * shape.n),
          .type = sum_type(product.d),
          .mode = uint32_t(shape.n << 16 | shape.k) | (mode & kFactorInRegisters),
          .immediate = std::bit_cast<int64_t>(product),
          .flow = Flow::element},
         sums, sources);
}

}  // namespace

void decode_wgmma(Decoder& d) {
  require_dense(d);
  require_aligned(d);
  if (d.architecture() != 90) d.fail("it needs .target sm_90a");
  const auto action =
      WarpgroupAction(d.require({"fence", "mma_async", "commit_group", "wait_group"}));
  if (action == WarpgroupAction::multiply) return decode_product(d);
  if (action == WarpgroupAction::wait) {
    const uint32_t pending = d.integer(0);
    emit_for_warpgroup(d, wait_for_products, action).immediate = pending;
  } else {
    emit_for_warpgroup(d, action == WarpgroupAction::fence ? fence_registers : commit_products,
                       action);
  }
}

}  // namespace adjudge::emulator
