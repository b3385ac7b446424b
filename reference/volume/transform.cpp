// world = M index + t, so index = M^-1 (world - t). Each adjoint is its matrix's transpose.
#include <algorithm>

#include "reference/bounds/real.hpp"
#include "reference/volume/ops.hpp"

namespace adjudge::reference::volume {
namespace {

template <class T>
using Square = std::array<std::array<T, 3>, 3>;

/// A number that an implementation holds only to within `error`.
struct Held {
  Real exact;
  double error = 0;

  double size() const { return std::abs(to_double(exact)) + error; }
};

Square<double> square_of(const nanovdb::Matrix& matrix) {
  Square<double> square{};
  for (int i = 0; i < 9; ++i) square[i / 3][i % 3] = matrix[i];
  return square;
}

/// The two products of a cofactor, whose difference it is.
std::pair<Real, Real> cofactor_terms(const Square<double>& m, int row, int column) {
  const int r1 = (row + 1) % 3, r2 = (row + 2) % 3, c1 = (column + 1) % 3, c2 = (column + 2) % 3;
  return {Real(m[r1][c1]) * m[r2][c2], Real(m[r1][c2]) * m[r2][c1]};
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

/// The inverse, with the larger of the errors that cofactors and elimination may leave in it.
Square<Held> invert(const Square<double>& m, const Rounding& rounding) {
  Real determinant = 0;
  Real permanent = 0;
  for (int column = 0; column < 3; ++column) {
    const auto [plus, minus] = cofactor_terms(m, 0, column);
    determinant += m[0][column] * (plus - minus);
    permanent += abs(m[0][column] * plus) + abs(m[0][column] * minus);
  }
  Elimination elimination(m);
  Square<Held> inverse;
  for (int i = 0; i < 9; ++i) {
    const auto [plus, minus] = cofactor_terms(m, i % 3, i / 3);
    Held& entry = inverse[i / 3][i % 3] = {(plus - minus) / determinant};
    entry.error =
        rounding.gamma(9) *
        to_double((abs(plus) + abs(minus) + abs(entry.exact) * permanent) / abs(determinant));
    elimination.numbers.insert(elimination.numbers.end(),
                               {m[i / 3][i % 3], to_double(entry.exact)});
  }
  // No step of either method multiplies more than three of these.
  double largest = 1;
  int finest = 0;
  for (const double number : elimination.numbers) {
    largest = std::max(largest, std::abs(number));
    finest = std::min(finest, lowest_bit(number));
  }
  const bool is_exact = rounding.holds(6 * largest * largest * largest, 3 * finest);
  // The bounds are of first order, and the determinant must keep its precision.
  const double size = to_double(abs(determinant));
  const bool is_safe =
      rounding.gamma(9) * to_double(permanent / abs(determinant)) < 1.0 / 16 &&
      size * rounding.working().unit_roundoff() > rounding.working().min_normal() &&
      !rounding.may_overflow(to_double(permanent));
  for (int i = 0; i < 9; ++i) {
    double spread = 0;
    for (int k = 0; k < 9; ++k) {
      spread += to_double(abs(inverse[i / 3][k / 3].exact * inverse[k % 3][i % 3].exact)) *
                elimination.growth[k / 3][k % 3];
    }
    double& error = inverse[i / 3][i % 3].error;
    error = is_safe ? 1.125 * std::max(error, rounding.gamma(9) * spread) : INFINITY;
    if (is_exact) error = 0;
  }
  return inverse;
}

/// One direction of a grid's transform, as an implementation may hold it.
class Affine {
 public:
  Affine(const Case& c, const Profile& profile)
      : options_(adjudge::volume::options_of(c)),
        rounding_(profile, options_.type.dtype, options_.type.dtype),
        // The profile's weights are the type that the transform is given and inverted in.
        given_({}, profile.weights.value_or(DType::f64), DType::f64) {
    const auto file = adjudge::volume::file_grid(c);
    const nanovdb::Transform wide = file ? file->transform : adjudge::volume::listed_transform(c);
    const nanovdb::Transform narrow = file ? file->transform_f32 : wide;
    const auto used =
        options_.inverts() ? &nanovdb::Transform::inverse : &nanovdb::Transform::matrix;
    // A file's inverse is data, however it was computed.
    const bool computed = options_.inverts() && !file;
    if (computed) matrix_ = invert(square_of(wide.matrix), given_);
    for (int i = 0; i < 9; ++i) {
      Held& entry = matrix_[i / 3][i % 3];
      entry = computed ? rounded(entry, to_double(entry.exact))
                       : rounded({(wide.*used)[i]}, (narrow.*used)[i]);
    }
    for (int axis = 0; options_.translates() && axis < 3; ++axis)
      translation_[axis] = rounded({wide.translation[axis]}, narrow.translation[axis]);
  }

  Expectation forward(const std::array<double, 3>& point, int row) const {
    Products sum;
    for (int axis = 0; axis < 3; ++axis) {
      sum.add(matrix_[row][axis], {point[axis]});
      if (options_.inverts())
        sum.add(matrix_[row][axis], {-translation_[axis].exact, translation_[axis].error});
    }
    if (!options_.inverts()) sum.add({1}, translation_[row]);
    return finish(sum);
  }

  Expectation adjoint(const std::array<double, 3>& seed, int axis) const {
    Products sum;
    for (int row = 0; row < 3; ++row) sum.add(matrix_[row][axis], {seed[row]});
    return finish(sum);
  }

 private:
  struct Products {
    Real value;
    double magnitude = 0;
    double error = 0;    ///< From the factors' own errors.
    double factors = 0;  ///< The sum of their sizes.
    int lowest_bit = kNoBit;
    int count = 0;
    bool surely_non_finite = false;
    std::vector<double> operands;

    void add(const Held& a, const Held& b) {
      value += a.exact * b.exact;
      factors += a.size() + b.size();
      if (!b.exact.is_finite() && abs(a.exact) > 2 * a.error) surely_non_finite = true;
      if (a.size() == 0 || b.size() == 0) return;
      magnitude += std::max(a.size() * b.size(), std::numeric_limits<double>::denorm_min());
      error += a.error * b.size() + b.error * a.size();
      lowest_bit = std::min(lowest_bit, reference::lowest_bit(to_double(a.exact)) +
                                            reference::lowest_bit(to_double(b.exact)));
      operands.push_back(to_double(b.exact));
      ++count;
    }
  };

  /// Adds the rounding to the coarser of the types that the number passes through. `in_f32` is the
  /// grid's own copy, where it has one.
  Held rounded(Held number, double in_f32) const {
    const FloatFormat& format = given_.working().precision < rounding_.working().precision
                                    ? given_.working()
                                    : rounding_.working();
    const double value = to_double(number.exact);
    if (number.error > 0) {
      number.error += format.ulp(number.size()) / 2;
    } else {
      number.error = std::abs(format.round(value) - value);
      if (format.precision < format_of(DType::f64).precision)
        number.error = std::max(number.error, std::abs(in_f32 - value));
    }
    if (rounding_.flushes() && std::abs(value) < format.min_normal())
      number.error += std::abs(value);
    return number;
  }

  Expectation finish(const Products& sum) const {
    const Expectation value = exact(sum.value);
    if (sum.surely_non_finite) return Expectation::non_finite(value.value);
    if (rounding_.may_overflow(sum.magnitude) || rounding_.may_overflow(sum.factors))
      return Expectation::open(value.value);
    // A point may first be summed with the translation.
    double operands = 0;
    int finest = kNoBit;
    for (const double operand : sum.operands) {
      operands += std::abs(operand);
      finest = std::min(finest, lowest_bit(operand));
    }
    if (sum.error == 0 && rounding_.holds(sum.magnitude, sum.lowest_bit) &&
        rounding_.holds(operands, finest))
      return rounding_.store(value, 0);
    // One rounding for a product, one for each further term, and one for an operand's own.
    return rounding_.store(
        value, sum.error + rounding_.gamma(sum.count + 1) * sum.magnitude +
                   sum.count * rounding_.underflow() * (rounding_.flushes() ? 2 + sum.factors : 2));
  }

  Options options_;
  Rounding rounding_;
  Rounding given_;
  Square<Held> matrix_;
  std::array<Held, 3> translation_;
};

}  // namespace

Expected expect_transform(const Case& c, const Profile& profile) {
  const Affine affine(c, profile);
  const bool forward = c.direction() == Direction::forward;
  const Tensor* from = forward ? &c.input("points") : c.seed("out");
  Expected expected;
  ExpectedTensor& result =
      (forward ? expected.outputs : expected.grads)
          .emplace(forward ? "out" : "points", per_item(c, signature_of(c).outputs.at("out")))
          .first->second;
  for (const Range& rows : adjudge::volume::judged_items(c)) {
    for (int64_t row = rows.begin; from != nullptr && row < rows.end; ++row) {
      const std::array<double, 3> vector{from->at(3 * row), from->at(3 * row + 1),
                                         from->at(3 * row + 2)};
      for (int axis = 0; axis < 3; ++axis)
        result[3 * row + axis] =
            forward ? affine.forward(vector, axis) : affine.adjoint(vector, axis);
    }
  }
  if (!forward) {
    expected.explain = [inverts = adjudge::volume::job_of(c.op).inverts()](const Element&) {
      return std::string("the gradient is the transpose of the ") + (inverts ? "inverse " : "") +
             "matrix times the seed";
    };
  }
  return expected;
}

}  // namespace adjudge::reference::volume
