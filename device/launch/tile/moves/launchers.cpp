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

Outputs launch_ordering(const Case& c, Staging& staging) {
  if (c.direction() != Direction::forward) return finish_deterministic(staging);
  Plan plan(staging);
  const int64_t n = c.input("a").extent(1);
  const DType dtype = c.input("a").dtype();
  const auto output = [&](const char* name) { return operand_of(output_like(staging, name, "a")); };
  const auto launch = [&](const std::string& entry, int64_t threads, const auto&... more) {
    staging.launch({"tile/order_entries.cuh", "tile::" + entry}, plan.shape(threads),
                   plan.batches(), extents_of({n}), input_operand(staging, "a"), output("out"),
                   more...);
  };
  if (c.op == ops::kArgmin || c.op == ops::kArgmax) {
    launch(fmt::format("locate_extremes<{}, {}>", type_name(dtype), c.op == ops::kArgmax),
           n / kElementsOfAThread);
  } else if (c.op == ops::kSort) {
    const DType bits = size_of(c.input("values").dtype()) == 4 ? DType::i32 : DType::i64;
    plan.place(1, n, dtype, Pitch::odd_elements);
    const int offset = plan.place(1, n, bits, Pitch::odd_elements).offset;
    launch(fmt::format("sort_rows<{}, {}>", type_name(dtype), type_name(bits)), n / 8,
           input_operand(staging, "values"), output("moved"), offset);
  } else {
    plan.place(1, n + 1, dtype, Pitch::odd_elements);
    launch(fmt::format("scan_rows<{}, tile::Scan::{}>", type_name(dtype),
                       c.op.substr(c.op.find('_') + 1)),
           n / kElementsOfAThread);
  }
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
