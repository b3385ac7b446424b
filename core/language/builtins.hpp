// Warp's builtins: their names, parameters and types. A call of one becomes nodes of the typed
// tree, mostly a primitive, which the compiler and the reference each implement. These are the
// primitives, with their operands. The node's type says the rest.
//
//   NAME(operands...)      A math builtin of core/ops/math, or a bitwise one, with every parameter.
//                          Several results are a tuple. Those on tiles are in tiles/tiles.hpp.
//   cast(x)                Each component, as in C.
//   compose(parts...)      The components of the parts, in order.
//   splat(x)               Every component.
//   reinterpret(x)         Its bytes.
//   bit_count(x)
//   grad(operands...)      Of the sum of the results of `callee`, by each operand.
//   native(operands...)    A call of a wp.func_native.
//   zeros(extents...), empty(extents...)    An array of the thread's own.
//   pointer(array), array(extents..., pointer)
//   lower_bound(array, begin, end, value)
//   random(operands...)    Overload `index` of core/ops/random, with every parameter. One that
//                          advances gives a tuple of its value and the next state.
//   tile_random(operands...)    Each thread draws its elements by that overload, in their order.
//   where(cond, a, b)
//   extent(whole)          Of an array along the axis `index`, or of a texture.
//   tid(), block_dim(), print(x), printf(format, values...)
//   atomic_OP(element, value), atomic_cas(element, compare, value)
//   texture_sample(texture, point), texture_sample_lod(texture, point, lod)
//   volume_sample(id, uvw, mode), volume_sample_index(id, uvw, mode, array, background)
//                          With the Jacobian too, if the type is a tuple.
//   volume_lookup(id, i, j, k), volume_lookup_index(id, i, j, k), volume_store(id, i, j, k, value)
//   volume_voxel_count(id), volume_index_to_world(id, point) and volume_world_to_index, each also
//   with _dir
#pragma once

#include <functional>
#include <span>

#include "core/language/binding.hpp"

namespace adjudge::language {

struct Call {
  std::string name;  ///< Without "wp.".
  Arguments arguments;
  size_t results = 1;            ///< How many the caller unpacks.
  Function* function = nullptr;  ///< The caller; null in host code.
  int block_size = 1;            ///< The threads that share tiles.
  // For a builtin that takes a function.
  Location where;
  std::function<Object(const Object& function, const Arguments& arguments)> call_function;
};

/// Nothing if the arguments' types do not fit.
using Checked = std::optional<Object>;

/// Builtins that are called alike.
struct BuiltinRow {
  std::string_view names;
  /// The lists of parameters, between bars, each as for Binding. "..." takes any arguments.
  std::string_view forms;
  Checked (*check)(const Call& call, const Binding& given);
};

std::span<const BuiltinRow> random_builtins();
std::span<const BuiltinRow> utility_builtins();
std::span<const BuiltinRow> sampling_builtins();
/// geometry.hpp lists their primitives.
std::span<const BuiltinRow> geometry_builtins();

/// Every name that a kernel may call, less the types.
const std::set<std::string, std::less<>>& builtin_names();
inline bool is_builtin(std::string_view name) { return builtin_names().contains(name); }

/// Refuses arguments that no overload takes.
Object call_builtin(const Call& call);
/// The same for a builtin of core/ops/math.
Object call_math(const Call& call);
/// `takes` lists the overloads.
[[noreturn]] void refuse_arguments(const Call& call, std::string_view takes);

/// "add" for "+" with two operands, and "pos" with one.
std::string builtin_of_operator(const std::string& sign, size_t operands);
/// Whether it is one of the primitives that take only integers.
bool is_bitwise(std::string_view name);
/// Whether the atomic `operation`, such as "add", works on elements of this type.
bool has_atomic(std::string_view operation, const Type& element);

}  // namespace adjudge::language
