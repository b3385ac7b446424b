// The Cholesky factorisations and the triangular solves, with their adjoints.
#include <algorithm>
#include <memory>

#include "core/ops/tile/options.hpp"
#include "reference/tile/backward_error.hpp"
#include "reference/tile/batch.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

using Results = std::map<std::string, Balls>;

/// What the backward error of one matrix is judged against.
struct Problem {
  int64_t index;
  Matrix<double> matrix;  ///< Zeros stand in the triangle that is not read.
  Matrix<double> b;
  Outcome factor = Outcome::either;
  Outcome solution = Outcome::either;
};

bool has_nan(const Matrix<double>& a) {
  return std::ranges::any_of(a.elements, [](double x) { return std::isnan(x); });
}

bool has_zero_pivot(const Matrix<double>& t) {
  for (int64_t i = 0; i < t.rows; ++i) {
    if (t(i, i) == 0) return true;
  }
  return false;
}

/// The lower triangle with half its diagonal. A halving that underflows is left to the next solve
/// or to the store.
Balls half_lower_part(const Balls& a) {
  Balls result = lower_part(a);
  for (int64_t i = 0; i < a.rows; ++i) {
    result(i, i) = {a(i, i).value / 2, a(i, i).is_open() ? INFINITY : a(i, i).error / 2};
    result(i, i).sum.magnitude = a(i, i).sum.magnitude / 2;
  }
  return result;
}

Balls negated(const Balls& a) { return each(a, std::negate()); }
/// One matrix that has been reached by two routes, with a bound that allows either.
Balls either_route(const Balls& a, const Balls& b) { return each(a, b, either); }

class SystemReference {
 public:
  SystemReference(const Case& c, const Profile& profile)
      : op_(c.op), name_(matrix_name(c.op)), algebra_(profile, c.input(name_).dtype()) {}

  const Rounding& rounding() const { return algebra_.rounding(); }

  Problem read(const Case& c, int64_t index) const {
    const Matrix<double> matrix = matrix_of(c.input(name_), index);
    return {index,
            op_ == kUpperSolve ? transposed(lower_part(transposed(matrix))) : lower_part(matrix),
            c.has_input("b") ? matrix_of(c.input("b"), index) : Matrix<double>()};
  }

  /// Also settles the problem's outcomes.
  Results forward(Problem& problem) const {
    if (name_ != "a") {
      const Balls x = solution(triangle(problem), given(problem.b));
      if (has_nan(problem.matrix) || has_nan(problem.b) || has_zero_pivot(problem.matrix)) {
        problem.solution = Outcome::not_finite;
      }
      return {{"x", x}};
    }
    const auto [l, definite] = algebra_.factor(problem.matrix);
    if (definite == Definite::yes) problem.factor = Outcome::finite;
    if (definite == Definite::no) {
      problem.factor = Outcome::not_finite;
      // An infinite pivot, unlike any other fault, divides its way to a finite solution.
      if (is_finite(problem.matrix) || has_nan(problem.matrix))
        problem.solution = Outcome::not_finite;
    }
    if (op_ == kCholesky) return {{"l", l.matrix}};
    return {{"l", l.matrix}, {"x", solution(l, given(problem.b))}};
  }

  Results adjoint(const Problem& problem, const Matrix<double>& seed) const {
    if (op_ == kCholesky) {
      // The usual formula multiplies the seed's upper triangle by the factor's zeros.
      const Balls da = cholesky_adjoint(algebra_.factor(problem.matrix).l, lower_part(given(seed)));
      return {{"a", da}};
    }
    const Triangle t = triangle(problem);
    const Balls g = given(seed);
    const Balls b = given(problem.b);
    if (op_ == kCholeskySolve) return cholesky_solve_adjoint(t, b, g);
    // db = t^-T g, and dt = -db x^T on t's side.
    const Balls db = algebra_.solve(t.transposed(), g);
    const Balls dt = negated(algebra_.product(db, transposed(algebra_.solve(t, b))));
    return {{"b", db},
            {name_, op_ == kLowerSolve ? lower_part(dt) : transposed(lower_part(transposed(dt)))}};
  }

  void judge_backward_error(const Problem& problem, const TensorMap& outputs,
                            std::vector<Residual>& residuals) const {
    BackwardError check(algebra_, problem.index, residuals);
    const auto result = [&](const char* name) {
      return matrix_of(outputs.at(name), problem.index);
    };
    const Matrix<double>& m = problem.matrix;
    if (name_ != "a") {
      const Matrix<double> x = result("x");
      if (!check.check_outcome("x", x, problem.solution) || !is_finite(m) || !is_finite(problem.b))
        return;
      if (op_ == kCholeskySolve)
        return check.check_solution("(l l^T x - b)", {m, transposed(m)}, x, problem.b);
      return check.check_solution("(" + name_ + " x - b)", {m}, x, problem.b);
    }
    const Matrix<double> l = result("l");
    const bool factored = check.check_outcome("l", l, problem.factor);
    if (factored) check.check_factor(m, l);
    if (op_ == kCholesky) return;
    const Matrix<double> x = result("x");
    Outcome outcome = problem.solution;
    // With a finite factor in hand, only an overflow excuses a solution that is not.
    if (factored && !is_finite(x) && is_bounded(solution(Triangle(given(l)), given(problem.b)))) {
      outcome = Outcome::finite;
    }
    if (check.check_outcome("x", x, outcome) && factored && is_finite(problem.b)) {
      check.check_system(m, l, x, problem.b);
    }
  }

 private:
  Triangle triangle(const Problem& problem) const {
    if (op_ != kUpperSolve) return Triangle(given(problem.matrix));
    return Triangle(given(transposed(problem.matrix))).transposed();
  }

  Balls solution(const Triangle& t, const Balls& b) const {
    const Balls y = algebra_.solve(t, b);
    return op_ == kLowerSolve || op_ == kUpperSolve ? y : algebra_.solve(t.transposed(), y);
  }

  /// With Phi for the lower triangle with half its diagonal, and s = l^-T Phi(l^T g) l^-1, the
  /// gradient is Phi(s + s^T). The symmetric sum may be taken after the solves or before them, and
  /// either solve may come first.
  Balls cholesky_adjoint(const Triangle& l, const Balls& g) const {
    const Triangle upper = l.transposed();
    const auto between_inverses = [&](const Balls& q) {
      return transposed(algebra_.solve(upper, transposed(algebra_.solve(upper, q))));
    };
    const Balls p = algebra_.transposed_product(l, g);
    const Balls half = half_lower_part(p);
    const Balls s =
        either_route(between_inverses(half), transposed(between_inverses(transposed(half))));
    const Balls whole = between_inverses(mirrored(p));
    return half_lower_part(
        either_route(algebra_.sum(s, transposed(s)), either_route(whole, transposed(whole))));
  }

  /// db = (l l^T)^-1 g, and dl is the lower triangle of -(db x^T + x db^T) l. Taken solve by solve,
  /// that is -(db y^T + x z^T), with y = l^-1 b and z = l^-1 g.
  Results cholesky_solve_adjoint(const Triangle& l, const Balls& b, const Balls& g) const {
    const Balls y = algebra_.solve(l, b);
    const Balls z = algebra_.solve(l, g);
    const Balls x = algebra_.solve(l.transposed(), y);
    const Balls db = algebra_.solve(l.transposed(), z);
    const Balls half = algebra_.product(db, transposed(x));
    const Balls at_once = algebra_.product(algebra_.sum(half, transposed(half)), l.matrix);
    const Balls by_solves =
        algebra_.sum(algebra_.product(db, transposed(y)), algebra_.product(x, transposed(z)));
    return {{"b", db}, {"l", lower_part(negated(either_route(at_once, by_solves)))}};
  }

  std::string op_;
  std::string name_;
  BoundedAlgebra algebra_;
};

void expect_matrix(ExpectedTensor& result, int64_t index, const Balls& matrix,
                   const Rounding& rounding, int64_t additions) {
  // Where there is no answer, a library may fill even the other triangle with NaN.
  const bool bounded = is_bounded(matrix);
  for (int64_t at = index * std::ssize(matrix.elements); const Ball& x : matrix.elements) {
    // The exact value is held only to the least subnormal, and a last halving may underflow.
    const auto bound = static_cast<double>(x.error + (x.error > 0 ? 2 * rounding.underflow() : 0));
    Expectation& e = result[at++];
    e = rounding.store(exact(x.value), bounded ? bound : INFINITY);
    e.magnitude = static_cast<double>(x.sum.magnitude);
    e.additions = static_cast<uint32_t>(additions);
  }
}

}  // namespace

Expected expect_system(const Case& c, const Profile& profile) {
  const bool forward = c.direction() == Direction::forward;
  const auto n = static_cast<double>(c.input(matrix_name(c.op)).extent(1));
  const int64_t columns = c.has_input("b") ? right_hand_sides(c.input("b")) : 1;
  require_affordable(c, n * n * (n + 2 * static_cast<double>(columns)) * (forward ? 1 : 8));
  Expected expected = blank_expectation(c);
  if (!forward && c.op == kBlockCholesky) return expected;

  const SystemReference reference(c, profile);
  const Tensor seed = forward ? Tensor() : seed_of(c, c.op == kCholesky ? "l" : "x");
  const auto problems = std::make_shared<std::vector<Problem>>();
  for_each_matrix(c, [&](int64_t index) {
    Problem problem = reference.read(c, index);
    for (const auto& [name, matrix] : forward
                                          ? reference.forward(problem)
                                          : reference.adjoint(problem, matrix_of(seed, index))) {
      if (ExpectedTensor* result = expected.tensor_of({!forward, name})) {
        // A triangle's gradient may be added one right-hand side and one solve at a time.
        expect_matrix(*result, index, matrix, reference.rounding(), name == "b" ? 1 : 2 * columns);
      }
    }
    if (forward) problems->push_back(std::move(problem));
  });
  expected.placing = Placing::at_size("N", static_cast<int64_t>(n));
  expected.residuals = [reference, problems](const Outputs& got) {
    std::vector<Residual> residuals;
    for (const Problem& problem : *problems)
      reference.judge_backward_error(problem, got.outputs, residuals);
    return residuals;
  };
  return expected;
}

}  // namespace adjudge::reference::tile
