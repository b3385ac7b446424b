// The factorisations, solves and Fourier transforms of tiles.
#include <algorithm>

#include "core/language/tiles/factors.hpp"
#include "device/codegen/builtins.hpp"
#include "device/kernels/program/scratch.hpp"

namespace adjudge::codegen {

std::optional<Operand> lower_factors(const Call& call) {
  const std::string& name = call.node.text;
  const bool transforms = name == "tile_fft" || name == "tile_ifft";
  const bool pivots = name == "tile_lu" || name == "tile_ldlt";
  const bool solves = name.starts_with("tile_") && name.ends_with("_solve");
  if (!transforms && !pivots && !solves && name != "tile_cholesky") return std::nullopt;

  const Type& type = call.operands[0].type;
  const auto n = static_cast<int>(type.axes().back());
  const int columns = solves ? call.operands[1].type.count() / n : 0;
  const auto size = static_cast<int>(size_of(type.scalar));
  Function& function = call.builder.function();
  function.block_size = call.block_size;
  function.shared_bytes =
      std::max(function.shared_bytes,
               transforms ? kernels::program::fourier_bytes(type.count() / n, n, 2 * size)
                          : kernels::program::system_bytes(n, columns, size));
  call.builder.include("program/factors.cuh");

  const bool upper = (call.node.index & language::kUpperTriangle) != 0;
  if (transforms) {
    const int sign = name == "tile_fft" ? -1 : 1;
    return call.emit(Op::compute, {fmt::format("tile_fft<{}>($0, {})", n, sign),
                                   {fmt::format("$d0 += tile_fft<{}>($g0, {})", n, -sign)}});
  }
  if (pivots) {
    const std::string form = fmt::format("<{}, {}>", name == "tile_ldlt", upper);
    return call.emit(Op::compute, {fmt::format("tile_pivoted{}($0, $r0, $r1, $r2)", form),
                                   {fmt::format("adj_tile_pivoted{}($d0, $r0, $r1, $g0)", form)}});
  }
  if (solves) {
    const std::string form =
        fmt::format("<tile::Solve::{}, {}>", name.substr(5, name.rfind('_') - 5), upper);
    return call.emit(Op::compute,
                     {fmt::format("tile_solve{}($0, $1)", form),
                      {fmt::format("adj_tile_solve{}($0, $1, $r0, $d0, $d1, $g0)", form)}});
  }
  const std::string form =
      fmt::format("<{}, {}>", upper, (call.node.index & language::kKeepsOpposite) != 0);
  return call.emit(Op::compute, {fmt::format("tile_cholesky{}($0)", form),
                                 {fmt::format("adj_tile_cholesky{}($d0, $r0, $g0)", form)}});
}

}  // namespace adjudge::codegen
