#include "device/emulator/instructions/async/transfer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "device/emulator/checks/uninitialised.hpp"
#include "device/emulator/execute/cluster.hpp"
#include "device/emulator/tensor_map.hpp"

namespace adjudge::emulator {
namespace {

template <bool kIsBfloat, bool kLargest>
void keep_extreme(std::byte* target, uint64_t value) {
  uint16_t old = 0;
  std::memcpy(&old, target, sizeof old);
  const float a = from_small(old, kIsBfloat);
  const float b = from_small(uint16_t(value), kIsBfloat);
  const bool is_less = a < b || (a == b && std::signbit(a));
  if (std::isnan(a) || (!std::isnan(b) && is_less == kLargest))
    std::memcpy(target, &value, sizeof old);
}

bool any_marked(const uint8_t* marks, uint32_t bytes) {
  return marks && std::any_of(marks, marks + bytes, std::identity{});
}

}  // namespace

Layout Layout::run(Space space, uint64_t address, uint32_t bytes) {
  Layout layout{space};
  layout.pieces.reserve(bytes / kBulkPiece);
  for (uint32_t at = 0; at < bytes; at += kBulkPiece) layout.pieces.push_back({address + at, at});
  return layout;
}

uint32_t take_reduction(Decoder& d) {
  const auto named = std::span(kReductions).subspan(1);
  const auto found = std::ranges::find_if(named, [&](std::string_view it) { return d.accept(it); });
  if (found == named.end()) d.fail("the operation of the reduction is missing");
  return 1 + (found - named.begin());
}

Update reduction_named(std::string_view name, Type type, bool flushes) {
  if (name == "and" || name == "or" || name == "xor") {
    if (is_float(type) || size_of(type) < 4) return nullptr;
    type = size_of(type) == 8 ? Type::b64 : Type::b32;
  }
  if (is_half(type) && !is_pair(type) && (name == "min" || name == "max")) {
    if (is_bfloat(type))
      return name == "max" ? keep_extreme<true, true> : keep_extreme<true, false>;
    return name == "max" ? keep_extreme<false, true> : keep_extreme<false, false>;
  }
  return update_named(name, type, flushes);
}

void Transfer::fail(const std::string& what, Defect defect, const std::string& more) const {
  fault(warp_, in_, operation.lane, what, defect, more.empty() ? more : "; " + more);
}

void Transfer::resize(uint64_t bytes) {
  if (bytes > warp_.block->shared.size() + kTensorMapBytes) {
    fail(fmt::format("out-of-bounds copy of {} bytes, which is more than the block's shared memory",
                     bytes),
         Defect::bounds);
  }
  data.resize(bytes);
  unwritten.resize(bytes);
}

void Transfer::reduce(std::string_view name, Type type, bool flushes) {
  update_ = reduction_named(name, type, flushes);
  element_bytes_ = size_of(type);
  if (!update_)
    fail(fmt::format("a reduction by .{} of .{}, which PTX does not have", name, name_of(type)));
}

template <class Visit>
void Transfer::for_each_piece(const Layout& layout, Use use, std::optional<uint32_t> rank,
                              Visit visit) {
  const auto run = [&](std::span<const Layout::Piece> pieces, uint32_t bytes) {
    for (size_t count = 0; !pieces.empty(); pieces = pieces.subspan(count)) {
      count = std::min<size_t>(pieces.size(), kLanes);
      std::array<uint64_t, kLanes> addresses{};
      for (size_t i = 0; i < count; ++i) {
        addresses[i] =
            rank ? map_to_rank(*warp_.block->grid, pieces[i].address, *rank) : pieces[i].address;
      }
      Access access(warp_, in_, use, bytes, kAllLanes >> (kLanes - count), addresses, layout.space);
      for (access.operation = &operation; access.next();)
        for_each_bit(access.lanes, [&](int lane) { visit(access, lane, pieces[lane].at); });
    }
  };
  operation.verdicts = {};  // They depend on the use.
  run(layout.pieces, kBulkPiece);
  run(layout.rest, layout.rest_bytes);
}

void Transfer::read(const Layout& from, const Event& done) {
  operation.done = done;
  for_each_piece(from, Use::async_read, {}, [&](const Access& access, int lane, uint32_t at) {
    if (access.neighbour) fail("a copy from the shared memory of another block");
    std::memcpy(&data[at], access.at(lane), access.size);
    if (access.region.unwritten)
      std::memcpy(&unwritten[at], access.region.unwritten + access.offsets[lane], access.size);
  });
}

void Transfer::write(const Layout& to, const Event& done, std::optional<uint32_t> rank) {
  if (update_ && to.space == Space::global && warp_.block->grid->parallel) throw OrderMatters{};
  operation.done = done;
  for_each_piece(to, update_ ? Use::async_update : Use::async_write, rank,
                 [&](const Access& access, int lane, uint32_t at) { store(access, lane, at); });
}

/// Undefined values may travel to shared memory, but no further, and not into a reduction.
void Transfer::store(const Access& access, int lane, uint32_t at) {
  Block& block = *warp_.block;
  uint8_t* const marks =
      access.region.unwritten ? access.region.unwritten + access.offsets[lane] : nullptr;
  const bool ends_here = access.buffer || update_;
  const bool undefined = ends_here && any_marked(&unwritten[at], access.size);
  if (block.checkers && (undefined || (update_ && any_marked(marks, access.size)))) {
    if (block.grid->follows_racing_loads) throw ValueIsUsed{};
    report(block, Defect::uninitialised, Weight::failure, in_, in_, [&] {
      return diagnostic(warp_, in_, operation.lane,
                        "uninitialised " + access_name(*block.grid, access, lane),
                        undefined ? "; its source in shared memory holds no value" : "");
    });
  }
  if (marks && ends_here) std::memset(marks, 0, access.size);
  if (marks && !ends_here) std::memcpy(marks, &unwritten[at], access.size);
  if (marks && access.buffer) access.buffer->note_store(access.size);
  if (!update_) std::memcpy(access.at(lane), &data[at], access.size);
  for (uint32_t i = 0; update_ && i < access.size; i += element_bytes_) {
    uint64_t value = 0;
    std::memcpy(&value, &data[at + i], element_bytes_);
    update_(access.at(lane) + i, value);
  }
}

MbarrierUse Transfer::barrier(Space space, uint64_t address, uint64_t beside) const {
  std::array<uint64_t, kLanes> addresses{};
  addresses[operation.lane] = address;
  Access access(warp_, in_, Use::mbarrier, sizeof(uint64_t), kLaneBit[operation.lane], addresses,
                space);
  access.next();
  const MbarrierUse use = find_mbarrier(warp_, access, access.lanes);
  const uint64_t rank = slot_of(uint32_t(beside)) / use.holder.grid->shared_fields.size();
  if (rank != use.holder.rank && rank < use.holder.grid->cluster_blocks)
    fail("a copy whose mbarrier is not in the block that it writes to", Defect::barrier);
  return use;
}

}  // namespace adjudge::emulator
