// world = M index + t, so index = M^-1 (world - t). Each adjoint is its matrix's transpose.
#include <algorithm>

#include "reference/bounds/primitive.hpp"
#include "reference/volume/volume.hpp"

namespace adjudge::reference::volume {
namespace {

template <class T>
using Square = std::array<std::array<T, 3>, 3>;

template <class T>
Square<T> square_of(const auto& entry) {
  Square<T> square{};
  for (int i = 0; i < 9; ++i) square[i / 3][i % 3] = entry(i / 3, i % 3);
  return square;
}

Square<Real> times(const Square<Real>& a, const Square<Real>& b) {
  return square_of<Real>(
      [&](int i, int j) { return a[i][0] * b[0][j] + a[i][1] * b[1][j] + a[i][2] * b[2][j]; });
}

/// The inverse by cofactors, with the determinant expanded in any way.
Square<Ball> by_cofactors(const Square<Ball>& m, const Rounding& rounding) {
  const Rounding r = rounding.reverse();
  const auto product = [&](int row, int column, int step) {
    return r.multiply(m[(row + 1) % 3][(column + step) % 3],
                      m[(row + 2) % 3][(column + 2 * step) % 3]);
  };
  Ball determinant;
  for (int column = 0; column < 3; ++column) {
    determinant = r.add(determinant, r.multiply(product(0, column, 1), m[0][column]));
    determinant = r.subtract(determinant, r.multiply(product(0, column, 2), m[0][column]));
  }
  const Ball reciprocal = r.divide(Ball(1), determinant);
  return square_of<Ball>([&](int i, int j) {
    return r.multiply(r.subtract(product(j, i, 1), product(j, i, 2)), reciprocal);
  });
}

/// Gaussian elimination with partial pivoting, which is how a library inverts.
struct Elimination {
  Square<double> growth{};      ///< |L| |U|, in the matrix's own row order.
  std::vector<double> numbers;  ///< Every entry of L and U, and the pivots' reciprocals.

  explicit Elimination(Square<double> m) {
    std::array<int, 3> rows{0, 1, 2};
    for (int step = 0; step < 3; ++step) {
      std::iter_swap(rows.begin() + step,
                     std::ranges::max_element(rows.begin() + step, rows.end(), {},
                                              [&](int row) { return std::abs(m[row][step]); }));
      const std::array<double, 3> pivot = m[rows[step]];
      numbers.insert(numbers.end(), pivot.begin(), pivot.end());
      numbers.push_back(1 / pivot[step]);
      for (const int row : std::span(rows).subspan(step)) {
        const double factor = numbers.emplace_back(m[row][step] / pivot[step]);
        for (int column = step; column < 3; ++column) {
          growth[row][column] += std::abs(factor * pivot[column]);
          m[row][column] -= factor * pivot[column];
        }
      }
    }
  }
};

/// The inverse X, with the larger of the errors that cofactors and elimination may leave in it.
Square<Ball> invert(const nanovdb::Matrix& matrix, const Rounding& rounding) {
  const auto plain = square_of<double>([&](int i, int j) { return matrix[3 * i + j]; });
  const auto m = square_of<Ball>([&](int i, int j) { return rounding.convert(Real(plain[i][j])); });
  const Square<Ball> inverse = by_cofactors(m, rounding);
  Elimination elimination(plain);
  for (int i = 0; i < 9; ++i) {
    elimination.numbers.insert(elimination.numbers.end(),
                               {matrix[i], inverse[i / 3][i % 3].value.to_double()});
  }
  // No step of either method adds more than six products of three of these.
  Size largest = 1;
  int finest = 0;
  for (const double number : elimination.numbers) {
    largest = std::isfinite(number) ? std::max<Size>(largest, std::abs(number)) : INFINITY;
    finest = std::min(finest, lowest_bit(number));
  }
  if (rounding.holds(6 * largest * largest * largest, 3 * finest))
    return square_of<Ball>([&](int i, int j) { return inverse[i][j].value; });

  // Each column solves a system that is off by D = gamma(3n) |L| |U|, for n = 3 rows: n roundings
  // in the factors, and n in each triangular solve. Its error E is then at most K (|X| + E), where
  // K = |X| D. That gives E <= (I - K)^-1 K |X|, provided that this inverse has no negative entry.
  const auto sizes = square_of<Real>([&](int i, int j) { return abs(inverse[i][j].value); });
  const Square<Real> k =
      times(sizes, square_of<Real>([&](int i, int j) {
              return rounding.gamma(3 * 3) * elimination.growth[i][j] + m[i][j].error;
            }));
  const Square<Ball> series = by_cofactors(
      square_of<Ball>([&](int i, int j) { return (i == j ? 1 : 0) - k[i][j]; }), rounding);
  bool converges = true;
  const Square<Real> errors = times(square_of<Real>([&](int i, int j) {
                                      converges = converges && series[i][j].value >= 0;
                                      return series[i][j].value;
                                    }),
                                    times(k, sizes));
  return square_of<Ball>([&](int i, int j) {
    const Ball& entry = inverse[i][j];
    return converges ? either(entry, {entry.value, errors[i][j].size()}) : Ball::open(entry.value);
  });
}

/// Adds a coefficient's rounding to `format`. `in_f32` is the grid's own copy of it.
Ball rounded(const Ball& number, double in_f32, const FloatFormat& format, bool flushes) {
  const double value = number.value.to_double();
  Size error = number.error;
  if (error > 0) {
    error += format.ulp(static_cast<double>(number.size + error)) / 2;
  } else {
    error = std::abs(format.round(value) - value);
    if (format.precision < format_of(DType::f64).precision)
      error = std::max<Size>(error, std::abs(in_f32 - value));
  }
  if (flushes && number.size < format.min_normal()) error += number.size;
  return {number.value, error};
}

/// A sum of coefficients times operands. Operands of one coefficient may be added first.
Expectation dot(const Rounding& rounding,
                std::initializer_list<std::pair<const Ball&, const Ball&>> products) {
  Real value;
  Terms terms{.roundings = 2};  // The product's, and the operand's own.
  Size factors = 0;
  bool is_non_finite = false;
  for (const auto& [a, b] : products) {
    value += a.value * b.value;
    const Size coefficient = a.size + a.error;
    const Size operand = b.is_open() ? INFINITY : b.size + b.error;
    factors += coefficient + operand;
    is_non_finite = is_non_finite || (!b.is_open() && !b.value.is_finite() && a.size > a.error);
    if (coefficient == 0 || operand == 0) continue;
    const int lowest = b.value.lowest_bit();
    terms +=
        {.magnitude = coefficient * operand,
         .error = a.error * operand + b.error * coefficient,
         .largest_operand = std::max(coefficient, operand),
         // The product may underflow, and an operand may be flushed before it.
         .underflows = 1 + (rounding.flushes() ? coefficient : 0),
         .count = 1,
         .products = 1,
         .lowest_bit = rounding.holds(operand, lowest) ? a.value.lowest_bit() + lowest : -kNoBit};
  }
  Expectation result = exact(value);
  if (is_non_finite) return Expectation::non_finite(result.value);
  result.bound = rounding.may_overflow(factors) ? INFINITY : rounding.bound(terms);
  return std::isfinite(result.bound) ? result : Expectation::open(result.value);
}

}  // namespace

Affine::Affine(const Options& options, const Profile& profile, const nanovdb::Transform& transform,
               const nanovdb::Transform* in_file)
    : rounding(profile, options.type.dtype, options.type.dtype),
      dtype_(options.type.dtype),
      inverts_(options.inverts()) {
  // The profile's weights are the type that the transform is given and inverted in.
  const Rounding given({}, profile.weights.value_or(DType::f64), DType::f64);
  const FloatFormat& coarser = given.working().precision < rounding.working().precision
                                   ? given.working()
                                   : rounding.working();
  const nanovdb::Transform& narrow = in_file != nullptr ? *in_file : transform;
  const auto used = inverts_ ? &nanovdb::Transform::inverse : &nanovdb::Transform::matrix;
  const bool computes = inverts_ && in_file == nullptr;
  if (computes) matrix_ = invert(transform.matrix, given);
  for (int i = 0; i < 9; ++i) {
    Ball& entry = matrix_[i / 3][i % 3];
    if (!computes) entry = Real((transform.*used)[i]);
    entry = rounded(entry, computes ? entry.value.to_double() : (narrow.*used)[i], coarser,
                    rounding.flushes());
  }
  for (int axis = 0; options.translates() && axis < 3; ++axis) {
    const Ball shift = rounded(Real(transform.translation[axis]), narrow.translation[axis], coarser,
                               rounding.flushes());
    translation_[axis] = inverts_ ? -shift : shift;
  }
}

Expectation Affine::forward(const Point& point, int row) const {
  const Point& m = matrix_[row];
  const Point& t = translation_;
  if (inverts_) {
    return dot(rounding, {{m[0], point[0]},
                          {m[1], point[1]},
                          {m[2], point[2]},
                          {m[0], t[0]},
                          {m[1], t[1]},
                          {m[2], t[2]}});
  }
  return dot(rounding, {{m[0], point[0]}, {m[1], point[1]}, {m[2], point[2]}, {Ball(1), t[row]}});
}

Expectation Affine::adjoint(const Point& seed, int axis) const {
  return dot(
      rounding,
      {{matrix_[0][axis], seed[0]}, {matrix_[1][axis], seed[1]}, {matrix_[2][axis], seed[2]}});
}

std::vector<traced::Number> Affine::trace(const std::vector<traced::Number>& point) const {
  const auto apply = [this](auto formula, const Point& from) {
    std::vector<Ball> to(3);
    for (int i = 0; i < 3; ++i) to[i] = interpolation::ball_around((this->*formula)(from, i));
    return to;
  };
  const Point given{ball_of(point[0], dtype_), ball_of(point[1], dtype_),
                    ball_of(point[2], dtype_)};
  return primitive(point, apply(&Affine::forward, given), dtype_,
                   [apply](std::span<const Ball> seed) {
                     return apply(&Affine::adjoint, {seed[0], seed[1], seed[2]});
                   });
}

Expected expect_transform(const Case& c, const Profile& profile) {
  const Options options = adjudge::volume::options_of(c);
  const auto file = adjudge::volume::file_grid(c);
  const Affine affine(options, profile,
                      file ? file->transform : adjudge::volume::listed_transform(c),
                      file ? &file->transform_f32 : nullptr);
  const bool forward = c.direction() == Direction::forward;
  const Tensor* from = forward ? &c.input("points") : c.seed("out");
  Expected expected;
  ExpectedTensor& result =
      (forward ? expected.outputs : expected.grads)
          .emplace(forward ? "out" : "points",
                   interpolation::per_item(c, signature_of(c).outputs.at("out")))
          .first->second;
  for (const Range& rows : adjudge::volume::judged_items(c)) {
    for (int64_t row = rows.begin; from != nullptr && row < rows.end; ++row) {
      const Point vector{Real(from->at(3 * row)), Real(from->at(3 * row + 1)),
                         Real(from->at(3 * row + 2))};
      for (int axis = 0; axis < 3; ++axis) {
        result[3 * row + axis] = interpolation::stored(
            forward ? affine.forward(vector, axis) : affine.adjoint(vector, axis), affine.rounding);
      }
    }
  }
  if (!forward) {
    expected.explain = [inverts = options.inverts()](const Element&) {
      return std::string("the gradient is the transpose of the ") + (inverts ? "inverse " : "") +
             "matrix times the seed";
    };
  }
  return expected;
}

}  // namespace adjudge::reference::volume
