// out = alpha a b + beta c, and its five gradients.
#include <fmt/format.h>

#include <algorithm>

#include "core/ops/tile/options.hpp"
#include "reference/bounds/real.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/sums.hpp"

namespace adjudge::reference::tile {
namespace {

using adjudge::tile::ProductTypes;

Real conjugate(const Real& x) { return x; }
Complex<Real> conjugate(const Complex<Real>& z) { return {z.re, -z.im}; }
std::vector<Expectation> parts_of(const Real& x) { return {exact(x)}; }
std::vector<Expectation> parts_of(const Complex<Real>& z) { return {exact(z.re), exact(z.im)}; }

template <class Number>
Matrix<Number> hermitian(const Matrix<Number>& a) {
  return tabulate(a.columns, a.rows,
                  [&](int64_t i, int64_t j) -> Number { return conjugate(a(j, i)); });
}

/// The sum of conj(a) g.
template <class Number>
Number inner(const Matrix<Number>& a, const Matrix<Number>& g) {
  Number sum{};
  for (size_t at = 0; at < a.elements.size(); ++at)
    sum += conjugate(a.elements[at]) * g.elements[at];
  return sum;
}

/// A matrix or scalar of the case: its exact elements, and what the bounds need of it.
template <class Number>
struct Operand {
  Matrix<Number> value;
  Factor factor;

  Operand(const Tensor& tensor, int64_t index, const Profile& profile)
      : factor(tensor, index, profile) {
    const Matrix<double> re = matrix_of(tensor, index, 0);
    const Matrix<double> im = matrix_of(tensor, index, 1);
    value = tabulate(re.rows, re.columns, [&](int64_t i, int64_t j) -> Number {
      if constexpr (std::is_same_v<Number, Real>) {
        return re(i, j);
      } else {
        return {re(i, j), im(i, j)};
      }
    });
  }
  const Number& scalar() const { return value(0, 0); }
  bool is_zero() const { return factor.sizes(0, 0) == 0; }
  bool is_finite() const { return !std::isnan(factor.sizes(0, 0)); }
};

/// What all allowed evaluations agree on where the exact value is not finite.
enum class Agreement : uint8_t { on_class, on_not_finite, on_nothing };

/// `Number` is Real or Complex<Real>.
template <class Number>
class MatmulReference {
 public:
  MatmulReference(const Case& c, const Profile& profile)
      : case_(c),
        profile_(profile),
        types_(adjudge::tile::product_types(c)),
        alpha_(scalar_or_one("alpha")),
        beta_(scalar_or_one("beta")),
        expected_(blank_expectation(c)) {
    allow_conversion(alpha_.factor, "alpha");
    allow_conversion(beta_.factor, "beta");
  }

  Expected run() && {
    if (case_.direction() == Direction::forward) {
      for_each_matrix(case_, [&](int64_t index) { forward(index); });
      return std::move(expected_);
    }
    const Tensor seed = seed_of(case_, "out");
    for_each_matrix(case_, [&](int64_t index) { adjoint({seed, index, profile_}, index); });
    expect_total("alpha", dalpha_);
    expect_total("beta", dbeta_);
    return std::move(expected_);
  }

 private:
  static constexpr bool kComplex = !std::is_same_v<Number, Real>;

  /// The gradient of a scalar, which sums over the batch.
  struct Total {
    Number value{};
    Dot sum;
  };

  Operand<Number> input(const char* name, int64_t index) const {
    return {case_.input(name), index, profile_};
  }

  Operand<Number> scalar_or_one(const char* name) const {
    if (case_.has_input(name)) return input(name, 0);
    return {Tensor::of(DType::f64, {1}, {1}), 0, profile_};
  }

  /// An accumulator narrower than a scalar rounds it once more, and may lose it altogether.
  void allow_conversion(Factor& factor, const char* name) {
    if (!profile_.accumulator || !case_.has_input(name)) return;
    const FloatFormat working = format_of(*profile_.accumulator);
    for (const double part : case_.input(name).scalars()) {
      if (!std::isfinite(part) || working.round(part) == part) continue;
      factor.largest = factor.sizes(0, 0) = std::max<Size>(factor.largest, working.min_normal());
      factor.lowest_bit = working.min_exponent - working.precision;
      conversions_ = 1;
      scalar_overflows_ = scalar_overflows_ || std::isinf(working.round(part));
    }
  }

  ExpectedTensor* gradient(const char* name) { return expected_.tensor_of({true, name}); }

  Rounding rounding_for(const ExpectedTensor& result) const {
    return {profile_, types_.accumulator(), result.type().dtype};
  }

  void forward(int64_t index) {
    const Operand<Number> a = input("a", index);
    const Operand<Number> b = input("b", index);
    // With beta 0, c is not read.
    std::optional<Operand<Number>> c;
    if (case_.has_input("c") && !beta_.is_zero()) c = input("c", index);

    Matrix<Number> out = scaled(alpha_.scalar(), a.value * b.value);
    if (c) out = out + scaled(beta_.scalar(), c->value);

    expect_matrix(expected_.outputs.at("out"), index, out, [&](int64_t i, int64_t j) {
      Dot sum = scaled_product(alpha_.factor, a.factor, b.factor, i, j);
      if (c) sum += scaled_element(beta_.factor, c->factor, i, j);
      return sum;
    });
  }

  void adjoint(const Operand<Number>& g, int64_t index) {
    const Operand<Number> a = input("a", index);
    const Operand<Number> b = input("b", index);
    const Number conj_alpha = conjugate(alpha_.scalar());
    if (ExpectedTensor* da = gradient("a")) {
      const Factor right = b.factor.transposed();
      expect_matrix(*da, index, scaled(conj_alpha, g.value * hermitian(b.value)),
                    [&](int64_t i, int64_t k) {
                      return scaled_product(alpha_.factor, g.factor, right, i, k);
                    });
    }
    if (ExpectedTensor* db = gradient("b")) {
      const Factor left = a.factor.transposed();
      expect_matrix(*db, index, scaled(conj_alpha, hermitian(a.value) * g.value),
                    [&](int64_t k, int64_t j) {
                      return scaled_product(alpha_.factor, left, g.factor, k, j);
                    });
    }
    if (ExpectedTensor* dc = gradient("c")) {
      const Matrix<Number> value = beta_.is_zero()
                                       ? Matrix<Number>(g.value.rows, g.value.columns)
                                       : scaled<Number>(conjugate(beta_.scalar()), g.value);
      expect_matrix(*dc, index, value, [&](int64_t i, int64_t j) {
        return beta_.is_zero() ? Dot{} : scaled_element(beta_.factor, g.factor, i, j);
      });
    }
    if (gradient("alpha") != nullptr) {
      dalpha_.value += inner(a.value * b.value, g.value);
      dalpha_.sum += sum_against(g.factor, a.factor, b.factor, profile_.flush_to_zero);
    }
    if (gradient("beta") != nullptr) {
      const Operand<Number> c = input("c", index);
      dbeta_.value += inner(c.value, g.value);
      dbeta_.sum += sum_against(g.factor, c.factor);
    }
  }

  Agreement agreement_on(const Dot& sum, const Rounding& rounding, double bound) const {
    // An implementation may skip the product at alpha 0, and a multiplication by a complex 1.
    if (sum.finite_operands ? kComplex || !alpha_.is_finite() : alpha_.is_zero()) {
      return Agreement::on_nothing;
    }
    // An overflow can cancel an infinity, and an underflow can multiply one by 0.
    const bool in_range =
        std::isfinite(bound) && sum.terms.lowest_bit >= rounding.working().min_exponent;
    return !kComplex && alpha_.is_finite() && in_range ? Agreement::on_class
                                                       : Agreement::on_not_finite;
  }

  template <class SumAt>
  void expect_matrix(ExpectedTensor& result, int64_t index, const Matrix<Number>& value,
                     const SumAt& sum_at) const {
    const Rounding rounding = rounding_for(result);
    for (int64_t i = 0; i < value.rows; ++i) {
      for (int64_t j = 0; j < value.columns; ++j) {
        Dot sum = sum_at(i, j);
        sum.terms.roundings += conversions_;
        const double bound = scalar_overflows_ ? INFINITY : sum.bound(rounding, kComplex);
        expect_element(result, (index * value.rows + i) * value.columns + j, value(i, j), sum,
                       bound, rounding, agreement_on(sum, rounding, bound));
      }
    }
  }

  void expect_total(const char* name, Total total) {
    ExpectedTensor* result = gradient(name);
    // Windows leave out most of the sum.
    if (result == nullptr || !case_.launch.windows.empty()) return;
    // Blocks add their shares in the scalar's own type, which is no wider than the accumulator.
    const Rounding rounding = Rounding(profile_, types_.scalar(), types_.scalar()).atomic();
    total.sum.terms.roundings += types_.scalar() == types_.accumulator() ? 0 : 1;
    const double bound = total.sum.bound(rounding, kComplex);
    const bool open = name == std::string_view("beta") || total.sum.finite_operands;
    expect_element(*result, 0, total.value, total.sum, bound, rounding,
                   open ? Agreement::on_nothing : Agreement::on_not_finite);
  }

  static void expect_element(ExpectedTensor& result, int64_t element, const Number& value,
                             const Dot& sum, double bound, const Rounding& rounding,
                             Agreement agreement) {
    const std::vector<Expectation> parts = parts_of(value);
    // A sum that may start from the buffer rounds it once a term. One in a wider type is added
    // last.
    const bool narrows = rounding.stored().precision < rounding.working().precision;
    for (size_t part = 0; part < parts.size(); ++part) {
      Expectation& e = result[element * parts.size() + part] = parts[part];
      if (is_finite(value)) {
        e = rounding.store(e, bound);
        e.magnitude = static_cast<double>(sum.terms.magnitude);
        e.additions =
            narrows ? 2 : static_cast<uint32_t>(std::max(sum.terms.count, 1.0) * parts.size());
      } else if (agreement != Agreement::on_class) {
        e = agreement == Agreement::on_nothing ? Expectation::open(e.value)
                                               : Expectation::non_finite(e.value);
      }
    }
  }

  static bool is_finite(const Real& x) { return x.is_finite(); }
  static bool is_finite(const Complex<Real>& z) { return z.re.is_finite() && z.im.is_finite(); }

  const Case& case_;
  const Profile& profile_;
  ProductTypes types_;
  Operand<Number> alpha_;
  Operand<Number> beta_;
  int conversions_ = 0;
  bool scalar_overflows_ = false;
  Total dalpha_;
  Total dbeta_;
  Expected expected_;
};

std::string describe(const Case& c) {
  const auto scalar = [&](const char* name) {
    if (!c.has_input(name)) return std::string("1");
    const Tensor& tensor = c.input(name);
    return is_complex(tensor.dtype()) ? fmt::format("{:g}{:+g}i", tensor.at(0), tensor.at(1))
                                      : fmt::format("{:g}", tensor.at(0));
  };
  const std::string head = fmt::format("a {} times b {}, alpha {}", to_string(c.input("a").shape()),
                                       to_string(c.input("b").shape()), scalar("alpha"));
  return c.has_input("c") ? head + ", beta " + scalar("beta") : head + ", the returning form";
}

}  // namespace

Expected expect_matmul(const Case& c, const Profile& profile) {
  const Tensor& a = c.input("a");
  require_affordable(c, static_cast<double>(a.extent(1) * a.extent(2)) *
                            static_cast<double>(c.input("b").extent(2)));
  Expected expected = is_complex(a.dtype()) ? MatmulReference<Complex<Real>>(c, profile).run()
                                            : MatmulReference<Real>(c, profile).run();
  expected.explain = [c](const Element& /*element*/) { return describe(c); };
  expected.placing = Placing::at_size("K", a.extent(2));
  return expected;
}

}  // namespace adjudge::reference::tile
