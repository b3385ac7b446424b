#include "reference/tile/factors/traced.hpp"

#include <algorithm>

#include "reference/bounds/primitive.hpp"
#include "reference/tile/factors/fourier.hpp"

namespace adjudge::reference::tile {
namespace {

using traced::Number;

Balls balls_in(const Numbers& a, DType dtype) {
  return each(a, [&](Number x) { return traced::ball_of(x, dtype); });
}

/// Puts `result` on the tape. `adjoint` gives the shares of `operands` from its seed.
template <class Adjoint>
Numbers record(std::vector<Number> operands, const Balls& result, DType dtype, Adjoint adjoint) {
  auto pullback = [adjoint = std::move(adjoint), rows = result.rows, columns = result.columns,
                   is_finite = is_bounded(result)](std::span<const Ball> adjoints) {
    if (is_finite && std::ranges::all_of(adjoints, &Ball::is_nothing)) return std::vector<Ball>();
    Balls seed(rows, columns);
    std::ranges::copy(adjoints, seed.elements.begin());
    return adjoint(seed);
  };
  Numbers numbers(result.rows, result.columns);
  numbers.elements =
      traced::primitive(std::move(operands), result.elements, dtype, std::move(pullback));
  return numbers;
}

/// As the ops' results: open throughout if an element is, and with room for a last underflow.
Balls settled(const Balls& a, const BoundedAlgebra& algebra) {
  return each(given(a), [&](const Ball& x) {
    return Ball(x.value, x.error + (x.error > 0 ? 2 * algebra.rounding().underflow() : 0));
  });
}

/// Two computations do not agree in 256 bits and in every error unless they are one.
std::shared_ptr<const Triangle> triangle_of(const Balls& l, const KnownFactors& known) {
  const auto is_same = [](const Ball& x, const Ball& y) {
    return x.value == y.value && x.error == y.error;
  };
  for (const auto& factor : known) {
    if (std::ranges::equal(factor->matrix.elements, l.elements, is_same)) return factor;
  }
  return std::make_shared<const Triangle>(given(l));
}

}  // namespace

Numbers cholesky(const Numbers& a, DType dtype, KnownFactors& known) {
  const BoundedAlgebra algebra(traced::declared_profile(), dtype);
  const Numbers read = lower_part(a);
  const auto l = std::make_shared<const Triangle>(algebra.factor(balls_in(read, dtype)).l);
  known.push_back(l);
  return lower_part(record(read.elements, l->matrix, dtype, [algebra, l](const Balls& g) {
    return settled(algebra.cholesky_adjoint(*l, given(g)), algebra).elements;
  }));
}

Numbers solve(const Numbers& l, Solve kind, const Numbers& b, DType dtype,
              const KnownFactors& known) {
  const BoundedAlgebra algebra(traced::declared_profile(), dtype);
  const Numbers read = lower_part(l);
  std::shared_ptr<const Triangle> t = triangle_of(balls_in(read, dtype), known);
  if (kind == Solve::transposed) t = std::make_shared<const Triangle>(t->transposed());
  const Balls right = given(balls_in(b, dtype));
  Balls x = algebra.solve(*t, right);
  if (kind == Solve::both) x = algebra.solve(t->transposed(), x);

  std::vector<Number> operands = read.elements;
  operands.insert(operands.end(), b.elements.begin(), b.elements.end());
  return record(std::move(operands), x, dtype, [algebra, t, kind, right](const Balls& g) {
    const auto [dt, db] = kind == Solve::both ? algebra.cholesky_solve_adjoint(*t, right, given(g))
                                              : algebra.solve_adjoint(*t, right, given(g));
    std::vector<Ball> shares = (kind == Solve::transposed ? transposed(dt) : dt).elements;
    shares.insert(shares.end(), db.elements.begin(), db.elements.end());
    return shares;
  });
}

std::pair<Numbers, Pivoted> eliminate(Method method, const Numbers& a, DType dtype) {
  const BoundedAlgebra algebra(traced::declared_profile(), dtype);
  const Numbers read = method == Method::lu ? a : lower_part(a);
  const Pivoted pivoted =
      eliminate(algebra, method, balls_in(read, dtype), [](int64_t, const Pivots& allowed) {
        size_t choice = 0;
        while (choice + 1 < allowed.size() && traced::uncertain_branch(false)) ++choice;
        return choice;
      });
  const Numbers factors =
      record(read.elements, pivoted.factors, dtype, [algebra, pivoted](const Balls& g) {
        return settled(elimination_adjoint(algebra, pivoted, g), algebra).elements;
      });
  return {method == Method::lu ? factors : lower_part(factors), pivoted};
}

Numbers fourier(const Numbers& rows, int sign, DType dtype) {
  const Rounding rounding(traced::declared_profile(), dtype, dtype);
  return record(rows.elements, fourier(balls_in(rows, dtype), sign, rounding), dtype,
                [rounding, sign](const Balls& g) { return fourier(g, -sign, rounding).elements; });
}

}  // namespace adjudge::reference::tile
