// The launchers of the tile ops that move, map and order elements.
#pragma once

#include "core/ops/tile/moves/table.hpp"
#include "device/kernels/tile/move_arguments.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/tile/plan.hpp"

namespace adjudge::device::tile {

/// Enough work for a thread to outweigh finding its place.
inline constexpr int64_t kElementsOfAThread = 32;

arguments::Extents extents_of(const Shape& shape);
/// Of a buffer whose first axis is the batch. It is all zeros for a null one.
arguments::Operand operand_of(const Buffer& buffer);
/// The same for an input, which may be absent.
arguments::Operand input_operand(Staging& staging, const std::string& name);

Outputs launch_move(const Case& c, Staging& staging);

void add_moves(Launchers& launchers);

}  // namespace adjudge::device::tile
