// The adjoints of the Cholesky factorisation and the solves. Where two routes are in common use,
// the larger bound counts.
#include "reference/tile/bounded.hpp"

namespace adjudge::reference::tile {
namespace {

Balls negated(const Balls& a) { return each(a, std::negate()); }

}  // namespace

/// With Phi for the lower triangle with half its diagonal, and s = l^-T Phi(l^T g) l^-1, the
/// gradient is Phi(s + s^T). The symmetric sum may be taken after the solves or before them, and
/// either solve may come first.
Balls BoundedAlgebra::cholesky_adjoint(const Triangle& l, const Balls& g) const {
  const Triangle upper = l.transposed();
  const auto between_inverses = [&](const Balls& q) {
    return transposed(solve(upper, transposed(solve(upper, q))));
  };
  const Balls p = transposed_product(l, lower_part(g));
  const Balls half = half_lower_part(p);
  const Balls s =
      either_route(between_inverses(half), transposed(between_inverses(transposed(half))));
  const Balls whole = between_inverses(mirrored(p));
  return half_lower_part(
      either_route(sum(s, transposed(s)), either_route(whole, transposed(whole))));
}

/// db = t^-T g, and dt = -db x^T on t's side.
SolveGradients BoundedAlgebra::solve_adjoint(const Triangle& t, const Balls& b,
                                             const Balls& g) const {
  const Balls db = solve(t.transposed(), g);
  const Balls dt = negated(product(db, transposed(solve(t, b))));
  return {t.side == Side::lower ? lower_part(dt) : transposed(lower_part(transposed(dt))), db};
}

/// db = (l l^T)^-1 g, and dl is the lower triangle of -(db x^T + x db^T) l. Taken solve by solve,
/// that is -(db y^T + x z^T), with y = l^-1 b and z = l^-1 g.
SolveGradients BoundedAlgebra::cholesky_solve_adjoint(const Triangle& l, const Balls& b,
                                                      const Balls& g) const {
  const Balls y = solve(l, b);
  const Balls z = solve(l, g);
  const Balls x = solve(l.transposed(), y);
  const Balls db = solve(l.transposed(), z);
  const Balls half = product(db, transposed(x));
  const Balls at_once = product(sum(half, transposed(half)), l.matrix);
  const Balls by_solves = sum(product(db, transposed(y)), product(x, transposed(z)));
  return {lower_part(negated(either_route(at_once, by_solves))), db};
}

/// The solution's share is -Phi(db x^T + x db^T), taken directly or by way of the factor.
SolveGradients BoundedAlgebra::system_adjoint(const Triangle& l, const Balls& b, const Balls& g_l,
                                              const Balls& g_x) const {
  const auto [dl, db] = cholesky_solve_adjoint(l, b, g_x);
  const Balls half = product(db, transposed(solve(l.transposed(), solve(l, b))));
  const Balls direct =
      sum(cholesky_adjoint(l, g_l), negated(half_lower_part(sum(half, transposed(half)))));
  return {either_route(direct, cholesky_adjoint(l, sum(lower_part(g_l), dl))), db};
}

}  // namespace adjudge::reference::tile
