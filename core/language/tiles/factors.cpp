#include "core/language/tiles/factors.hpp"

#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

constexpr std::string_view kInPlace = "_inplace";

bool is_solvable(Scalar scalar) { return scalar == Scalar::f32 || scalar == Scalar::f64; }

void require_square(const Call& call, const Type& type) {
  if (type.rank != 2 || type.rows() != type.columns() || !type.element->is(Type::Kind::scalar) ||
      !is_solvable(type.scalar))
    refuse("'wp.{}' takes a square tile of float32 or float64, not {}", call.name, type.name());
}

int triangle_flags(const Call& call, const Binding& given) {
  const Object& mode = given["fill_mode"];
  if (given.has("fill_mode") &&
      (!mode.is(Kind::text) || (mode.text != "lower" && mode.text != "upper")))
    refuse("'fill_mode' must be the constant \"lower\" or \"upper\"");
  const bool upper = mode.text == "upper" || call.name.starts_with("tile_upper");
  const bool keeps = given.has("zero_opposite") && !python::truth(given["zero_opposite"]);
  return (upper ? kUpperTriangle : 0) | (keeps ? kKeepsOpposite : 0);
}

/// An in-place form writes the result over its last operand.
Object factor_primitive(const Call& call, const Binding& given, const Type& type,
                        const std::vector<Object>& operands) {
  const bool in_place = call.name.ends_with(kInPlace);
  Node node{Node::Kind::builtin, type,
            call.name.substr(0, call.name.size() - (in_place ? kInPlace.size() : 0))};
  node.index = triangle_flags(call, given);
  const Object result = make(std::move(node), operands);
  return in_place ? overwrite(operands.back(), result) : result;
}

Checked factor_tile(const Call& call, const Binding& given) {
  const Object& a = given["A"];
  if (!is_tile(a)) return std::nullopt;
  require_square(call, a.type);
  if (call.name.starts_with("tile_cholesky")) return factor_primitive(call, given, a.type, {a});
  const Type index = Type::of(Scalar::i32);
  return factor_primitive(
      call, given,
      Type::tuple({a.type, Type::tile(index, {a.type.rows()}), Type::tile(index, {1})}), {a});
}

Checked solve_tile(const Call& call, const Binding& given) {
  const Object& triangle = given[0];
  const Object& b = given[1];
  if (!is_tile(triangle) || !is_tile(b)) return std::nullopt;
  require_square(call, triangle.type);
  if (*b.type.element != *triangle.type.element || b.type.rank > 2 ||
      b.type.axes().front() != triangle.type.rows())
    refuse("{} is no right-hand side for {}", b.type.name(), triangle.type.name());
  return factor_primitive(call, given, b.type, {triangle, b});
}

Checked transform_tile(const Call& call, const Binding& given) {
  const Object& tile = given["inout"];
  if (!is_tile(tile)) return std::nullopt;
  if (tile.type.rank < 2 || !is_solvable(tile.type.scalar) ||
      *tile.type.element != Type::vector(tile.type.scalar, 2)) {
    refuse("'wp.{}' takes a tile of vec2f or vec2d with at least two axes, not {}", call.name,
           tile.type.name());
  }
  return overwrite(tile, primitive(call.name, tile.type, {tile}));
}

constexpr BuiltinRow kFactorRows[] = {
    {"tile_cholesky tile_ldlt", "A fill_mode?", factor_tile},
    {"tile_cholesky_inplace", "A fill_mode? zero_opposite?", factor_tile},
    {"tile_lu", "A", factor_tile},
    {"tile_cholesky_solve tile_cholesky_solve_inplace", "L y fill_mode?", solve_tile},
    {"tile_lower_solve tile_lower_solve_inplace", "L y", solve_tile},
    {"tile_upper_solve tile_upper_solve_inplace", "U z", solve_tile},
    {"tile_fft tile_ifft", "inout", transform_tile},
};

}  // namespace

std::span<const BuiltinRow> tile_factor_builtins() { return kFactorRows; }

}  // namespace adjudge::language
