// Tiles in the typed tree. A tile is stored once for its block, and variables and parameters refer
// to it. Every primitive leaves its operands as they are: only an assignment that `overwrites`, or
// one to an element, changes a tile. An `axis` is a constant.
//
// Views, which share the elements of t. So does a subscript whose type is a tile.
//   tile_view(t, offset), tile_transpose(t), tile_broadcast(t)
//   tile_reshape(t)                  In the order of memory, so t must be dense.
// New tiles
//   tile_zeros(), tile_empty(), tile_full(value), tile_arange(start, step), tile_copy(t)
//   tile_slice_indexed(t, indices, axis)
// Arrays. An `index` of 1 says that the tile must lie within the array.
//   tile_load(array, offset), tile_store(array, offset, t), tile_atomic_add(array, offset, t)
//   Each also with _indexed, and then (..., indices, axis).
// Arithmetic. An operand that is no tile goes with every element.
//   add, sub, mul, div, neg, bit_and, bit_or, bit_xor
//   tile_map(operands...)            `callee` of each element.
//   tile_diag_add(a, d)
//   tile_matmul(a, b, c, alpha, beta)    alpha a b + beta c. An `index` of 1 allows TF32.
// Reductions and scans. Without an axis they take all elements, row by row.
//   tile_sum(t, axis?), tile_min(t, axis?), tile_max(t, axis?), tile_argmin(t), tile_argmax(t)
//   tile_reduce(t, axis?)            By `callee`. An `index` of 1 says that no order can matter.
//   tile_scan_inclusive(t), tile_scan_exclusive(t), tile_scan_max_inclusive(t), and the same of min
//   tile_sort(keys, values)          A tuple of both.
// Between the threads of a block, each with a `value` of its own
//   tile(value), untile(t), tile_from_thread(value, thread), tile_sync()
//   tile_scatter_masked(t, position, value, has_value)    t with those values in it.
//   tile_scatter_add, likewise       An `index` of 1 says that it is not atomic.
//   tile_stack_push(stack, value, has_value)              A tuple of the new stack and the slot.
//   tile_stack_pop(stack)            A tuple of the new stack and a tuple of the value and the
//   slot.
#pragma once

#include "core/language/builtins.hpp"

namespace adjudge::language {

std::span<const BuiltinRow> tile_storage_builtins();
std::span<const BuiltinRow> tile_view_builtins();
std::span<const BuiltinRow> tile_arithmetic_builtins();

inline bool is_tile(const Object& object) { return object.is_value_of(Type::Kind::tile); }
/// `shape` is an argument of that name.
Type tile_type(const Type& element, const Object& shape);
/// A struct of two tiles: the items, and one int32 that counts them.
Type stack_type(const Type& element, const Object& capacity);

/// Writes `value` where the tiles of `target` are stored: a tile, a stack, or a tuple of tiles.
Object overwrite(const Object& target, const Object& value);
/// `tile[indices]`: an element or a part of one, a view, or what a tile of indices gathers.
Object subscript_tile(const Object& tile, const std::vector<Object>& indices);
/// What a name or a caller gets for `value`. As in Warp, `b = a` copies a tile.
Object unshared(const Object& value);
/// A constant argument that names an axis of `tile`.
Object axis_of(const Object& axis, const Type& tile);
/// One int32 for each of `rank` axes, as a vector. None is all zeros.
Object position_of(const Object& position, int rank);
/// `tile` with each element converted.
Object with_elements_of(const Call& call, const Object& tile, const Type& element);
/// `op`, a builtin or a function, on these operands, and on an element of each that is a tile.
/// Literals stay in its body, and the rest are its parameters.
std::shared_ptr<const Function> function_applying(const Call& call, const Object& op,
                                                  const std::vector<Object>& operands);
/// A primitive with this `callee`.
Object calling(Object primitive, std::shared_ptr<const Function> callee);
/// An operator of which an operand is a tile.
Checked tile_arithmetic(const Call& call);

/// Whether a primitive needs a launch in blocks.
bool is_on_tiles(const Node& primitive);
bool is_view(const Node& node);
/// Whether the threads of a block work it out together, once.
bool is_collective(const Node& node);
/// Whether a block's threads wait for each other there: a collective node, a store to a tile's
/// element, or a call that leads to either.
bool is_cooperative(const Node& node);

}  // namespace adjudge::language
