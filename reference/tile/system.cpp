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
    const auto [l, definite] = algebra_.factor(given(problem.matrix));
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

  Results adjoint(const Problem& problem, const TensorMap& seeds) const {
    const auto seed = [&](const char* name) {
      return given(matrix_of(seeds.at(name), problem.index));
    };
    const Triangle t = name_ == "a" ? algebra_.factor(given(problem.matrix)).l : triangle(problem);
    // The usual formula multiplies the seed's upper triangle by the factor's zeros, so one that is
    // not finite leaves the gradient open.
    if (op_ == kCholesky) return {{"a", algebra_.cholesky_adjoint(t, seed("l"))}};
    const Balls b = given(problem.b);
    const auto [dt, db] = op_ == kBlockCholesky
                              ? algebra_.system_adjoint(t, b, seed("l"), seed("x"))
                          : op_ == kCholeskySolve ? algebra_.cholesky_solve_adjoint(t, b, seed("x"))
                                                  : algebra_.solve_adjoint(t, b, seed("x"));
    return {{"b", db}, {name_, dt}};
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

  std::string op_;
  std::string name_;
  BoundedAlgebra algebra_;
};

}  // namespace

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

Expected expect_system(const Case& c, const Profile& profile) {
  const bool forward = c.direction() == Direction::forward;
  const auto n = static_cast<double>(c.input(matrix_name(c.op)).extent(1));
  const int64_t columns = c.has_input("b") ? right_hand_sides(c.input("b")) : 1;
  require_affordable(c, n * n * (n + 2 * static_cast<double>(columns)) * (forward ? 1 : 8));
  Expected expected = blank_expectation(c);

  const SystemReference reference(c, profile);
  TensorMap seeds;
  for (const auto& output : signature_of(c).outputs) seeds[output.first] = seed_of(c, output.first);
  const auto problems = std::make_shared<std::vector<Problem>>();
  for_each_matrix(c, [&](int64_t index) {
    Problem problem = reference.read(c, index);
    for (const auto& [name, matrix] :
         forward ? reference.forward(problem) : reference.adjoint(problem, seeds)) {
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
