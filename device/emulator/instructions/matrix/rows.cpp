// ldmatrix, stmatrix and movmatrix. Lanes 8i to 8i + 7 each load or store one row of matrix i,
// which they hold in four registers.
#include "device/emulator/instructions/matrix/fragments.hpp"

namespace adjudge::emulator {
namespace {

constexpr int kRowWords = 4;

/// How a matrix lies in the fragments.
enum class RowForm : uint8_t {
  plain,
  transposed,
  /// Bytes, 16 in a row. A lane has those of its line and of the eighth after it, from rows that
  /// follow each other.
  transposed_bytes,
};

/// The lane and the place in its row of byte `byte` of a lane's register `r`.
std::pair<int, int> place_in_rows(RowForm form, bool loads, int r, int lane, int byte) {
  if (form == RowForm::plain) return {8 * r + lane / 4, lane % 4 * 4 + byte};
  if (form == RowForm::transposed)
    return {8 * r + lane % 4 * 2 + byte / 2, lane / 4 * 2 + byte % 2};
  if (loads) return {r / 2 * 16 + lane % 4 * 4 + byte, lane / 4 + r % 2 * 8};
  return {8 * r + lane % 4 * 2 + byte % 2, lane / 4 + byte / 2 * 8};
}

std::byte& byte_in_rows(const Warp& warp, const Operand* rows, std::pair<int, int> place) {
  return warp.data(rows[place.second / 4])[4 * place.first + place.second % 4];
}

/// The mode is a RowForm.
void deal_rows(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  const auto form = RowForm(in.mode);
  const uint32_t* rows[kRowWords];
  for (int word = 0; word < kRowWords; ++word) rows[word] = warp.as<uint32_t>(in.source(word));
  for (int r = 0; r < in.dests; ++r) {
    auto* out = warp.as<uint32_t>(in.dest(r));
    if (form == RowForm::plain) {
      for (int lane = 0; lane < kLanes; ++lane) out[lane] = rows[lane % 4][8 * r + lane / 4];
    } else if (form == RowForm::transposed) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const uint32_t* pair = rows[lane / 8] + 8 * r + lane % 4 * 2;
        const int shift = lane / 4 % 2 * 16;
        out[lane] = (pair[0] >> shift & 0xFFFF) | pair[1] >> shift << 16;
      }
    } else {
      for (int at = 0; at < 4 * kLanes; ++at) {
        warp.data(in.dest(r))[at] =
            byte_in_rows(warp, &in.source(0), place_in_rows(form, true, r, at / 4, at % 4));
      }
    }
  }
}

void collect_rows(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  for (int r = 0; r < in.sources - 1; ++r) {
    for (int at = 0; at < 4 * kLanes; ++at) {
      byte_in_rows(warp, &in.dest(0), place_in_rows(RowForm(in.mode), false, r, at / 4, at % 4)) =
          warp.data(in.source(r))[at];
    }
  }
}

void transpose(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto* halves = warp.as<const uint16_t>(in.source(0));
  uint16_t flipped[2 * kLanes];
  for (int at = 0; at < 2 * kLanes; ++at) flipped[at] = halves[at % 8 * 8 + at / 8];
  warp.set(in.dest(0), flipped, lanes);
}

void on_first_lanes(Warp& warp, const Instruction& in, Mask lanes) {
  in.inner(warp, in, lanes & kAllLanes >> (kLanes - (in.mode & 0xFF)));
}

/// Only the lanes that have a row of these registers touch memory.
void limit_to_rows(Instruction& access, int registers) {
  access.inner = std::exchange(access.run, on_first_lanes);
  access.mode = 8 * registers;
}

/// Takes the shape, the type and .trans.
RowForm take_row_form(Decoder& d, std::string_view shape_of_bytes) {
  require_aligned(d);
  if (d.require({"m8n8", shape_of_bytes}) == 0) {
    d.type({Type::b16});
    return d.accept("trans") ? RowForm::transposed : RowForm::plain;
  }
  d.type({Type::b8});
  d.require("trans");
  return RowForm::transposed_bytes;
}

Decoder::Operands row_registers(Decoder& d) {
  Decoder::Operands rows(kRowWords);
  for (Operand& word : rows) word = d.temporary(Width::word);
  return rows;
}

}  // namespace

void decode_ldmatrix(Decoder& d) {
  const RowForm form = take_row_form(d, "m16n16");
  const int count = form == RowForm::transposed_bytes ? 2 << d.require({"x1", "x2"})
                                                      : 1 << d.require({"x1", "x2", "x4"});
  const AddressOperand address = d.address(1, d.space());
  const Decoder::Operands rows = row_registers(d);
  emit_for_warp(d, need_whole_warp);
  limit_to_rows(emit_load(d, rows, address, Type::b32), count);
  emit_for_warp(d, deal_rows, d.dests(0, count, Type::b32), rows).mode = uint32_t(form);
}

void decode_stmatrix(Decoder& d) {
  const RowForm form = take_row_form(d, "m16n8");
  const int count = 1 << d.require({"x1", "x2", "x4"});
  const AddressOperand address = d.address(0, d.space());
  const Decoder::Operands rows = row_registers(d);
  emit_for_warp(d, need_whole_warp);
  emit_for_warp(d, collect_rows, rows, d.sources(1, count, Type::b32)).mode = uint32_t(form);
  limit_to_rows(emit_store(d, address, rows, Type::b32), count);
}

void decode_movmatrix(Decoder& d) {
  require_aligned(d);
  d.require("m8n8");
  d.require("trans");
  d.type({Type::b16});
  emit_for_warp(d, transpose, {d.dest(0, Type::b32)}, {d.source(1, Type::b32)});
}

}  // namespace adjudge::emulator
