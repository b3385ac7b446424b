#include "device/launch/tile/moves/launchers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/launch/output_layout.hpp"

namespace adjudge::device::tile {
namespace {

namespace ops = adjudge::tile;

Outputs finish_deterministic(Staging& staging) {
  Outputs outputs = staging.finish();
  outputs.deterministic = true;
  return outputs;
}

Outputs launch_elementwise(const Case& c, Staging& staging) {
  const Tensor& a = c.input("a");
  const Shape tile(a.shape().begin() + 1, a.shape().end());
  const Plan plan(staging);
  const LaunchShape shape = plan.shape(count_of(tile) / kElementsOfAThread);
  const arguments::Elementwise in{input_operand(staging, "a"), input_operand(staging, "b"),
                                  input_operand(staging, "alpha")};
  std::string function = ops::function_of(c);
  function[0] = static_cast<char>(std::toupper(function[0]));
  const std::string types =
      fmt::format("{}, tile::{}, {}", type_name(a.dtype()), function, c.op == ops::kDot);
  constexpr const char* kHeader = "tile/elementwise.cuh";
  if (c.direction() == Direction::forward) {
    staging.launch({kHeader, fmt::format("tile::map_forward<{}>", types)}, shape, plan.batches(),
                   extents_of(tile), in, operand_of(output_like(staging, "out", "a")));
  } else {
    const auto gradient = [&](const char* name) { return operand_of(plan.gradient_buffer(name)); };
    staging.launch({kHeader, fmt::format("tile::map_backward<{}>", types)}, shape, plan.batches(),
                   extents_of(tile), in, operand_of(staging.seed("out")),
                   arguments::Elementwise{gradient("a"), gradient("b"), gradient("alpha")});
  }
  return finish_deterministic(staging);
}

/// [B,N] as a batch of matrices of one row.
arguments::Batch as_rows(arguments::Batch batch) {
  std::swap(batch.row_stride, batch.column_stride);
  return batch;
}

Outputs launch_ordering(const Case& c, Staging& staging) {
  if (c.direction() != Direction::forward) return finish_deterministic(staging);
  Plan plan(staging);
  const int64_t n = c.input("a").extent(1);
  const auto rows_of = [&](const char* name) {
    return arguments::Reduction{plan.batches(), as_rows(plan.input(name)),
                                plan.place(1, n, c.input(name).dtype(), Pitch::odd_chunks)};
  };
  const arguments::Reduction rows = rows_of("a");
  const std::string type = type_name(c.input("a").dtype());
  constexpr const char* kHeader = "tile/order_entries.cuh";
  if (c.op == ops::kSort) {
    const arguments::Reduction values = rows_of("values");
    const DType bits = size_of(c.input("values").dtype()) == 4 ? DType::i32 : DType::i64;
    staging.launch({kHeader, fmt::format("tile::sort_rows<{}, {}>", type, type_name(bits))},
                   plan.shape(n / 8), rows, values, as_rows(plan.output("out")),
                   as_rows(plan.output("moved")));
    return finish_deterministic(staging);
  }
  const std::string entry =
      c.op == ops::kArgmin || c.op == ops::kArgmax
          ? fmt::format("tile::locate_extremes<{}, {}>", type, c.op == ops::kArgmax)
          : fmt::format("tile::scan_rows<{}, tile::Scan::{}>", type,
                        c.op.substr(c.op.find('_') + 1));
  staging.launch({kHeader, entry}, plan.shape(n / kElementsOfAThread), rows,
                 as_rows(plan.output("out")));
  return finish_deterministic(staging);
}

}  // namespace

arguments::Extents extents_of(const Shape& shape) {
  arguments::Extents extents{{1, 1, 1, 1, 1}};
  std::ranges::transform(shape, extents.of, [](int64_t n) { return static_cast<unsigned>(n); });
  return extents;
}

arguments::Operand operand_of(const Buffer& buffer) {
  if (buffer.address == 0) return {};
  arguments::Operand operand{buffer.pointer<void>(), buffer.strides.front()};
  std::copy(buffer.strides.begin() + 1, buffer.strides.end(), operand.strides);
  return operand;
}

arguments::Operand input_operand(Staging& staging, const std::string& name) {
  return operand_of(staging.the_case().has_input(name) ? staging.input(name) : Buffer{});
}

void add_moves(Launchers& launchers) {
  for (const ops::Move& move : ops::kMoves) launchers.emplace(move.op, launch_move);
  for (const char* op : ops::kElementwise) launchers.emplace(op, launch_elementwise);
  for (const char* op : ops::kOrderings) launchers.emplace(op, launch_ordering);
}

}  // namespace adjudge::device::tile
