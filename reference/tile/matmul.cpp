// out = alpha a b + beta c, and its five gradients.
#include <fmt/format.h>

#include <algorithm>

#include "core/ops/tile/options.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/product.hpp"

namespace adjudge::reference::tile {
namespace {

std::vector<Expectation> parts_of(const Real& x) { return {exact(x)}; }
std::vector<Expectation> parts_of(const Complex<Real>& z) { return {exact(z.re), exact(z.im)}; }
Size size_of_parts(const Real& x) { return x.size(); }
Size size_of_parts(const Complex<Real>& z) { return z.re.size() + z.im.size(); }

/// `Scalar` is Real or Complex<Real>.
template <class Scalar>
class MatmulReference {
 public:
  MatmulReference(const Case& c, const Profile& profile)
      : case_(c),
        profile_(profile),
        types_(adjudge::tile::product_types(c)),
        rounding_(profile, types_.accumulator(), types_.out),
        expected_(blank_expectation(c)) {}

  Expected run() && {
    if (case_.direction() == Direction::forward) {
      ExpectedTensor& out = expected_.outputs.at("out");
      for_each_matrix(case_, [&](int64_t index) { expect(out, index, read(index).out()); });
      return std::move(expected_);
    }
    const Tensor seed = seed_of(case_, "out");
    std::map<ExpectedTensor*, std::vector<Dot<Scalar>>> shares;
    for_each_matrix(case_, [&](int64_t index) {
      const Product<Scalar> product = read(index);
      const Factors<Scalar> g = read(seed, index);
      for (const Operand by : kOperands) {
        ExpectedTensor* result = expected_.tensor_of({true, kNames.at(static_cast<size_t>(by))});
        if (result == nullptr) continue;
        const Dots<Scalar> gradient = product.gradient(by, g);
        if (by == Operand::alpha || by == Operand::beta) {
          shares[result].push_back(gradient(0, 0));
        } else {
          expect(*result, index, gradient);
        }
      }
    });
    // Windows leave out most of these sums.
    if (!case_.launch.windows.empty()) shares.clear();
    for (const auto& [result, of_matrices] : shares) expect_total(*result, of_matrices);
    return std::move(expected_);
  }

 private:
  static constexpr std::array kNames{"a", "b", "alpha", "beta", "c"};

  Factors<Scalar> read(const Tensor& tensor, int64_t index) const {
    const auto part = [&](int which) {
      return factors_of(balls_of(tensor, index, rounding_, which), rounding_);
    };
    if constexpr (std::is_same_v<Scalar, Real>) {
      return part(0);
    } else {
      return each(part(0), part(1), [](const Factor<Real>& re, const Factor<Real>& im) {
        return Factor<Scalar>{{re.value, im.value},
                              re.size + im.size,
                              re.error + im.error,
                              std::min(re.lowest_bit, im.lowest_bit)};
      });
    }
  }

  Product<Scalar> read(int64_t index) const {
    Product<Scalar> product{read(case_.input("a"), index), read(case_.input("b"), index)};
    // A complex 1 may be multiplied out like any other number.
    product.alpha.shifts = product.beta.shifts = std::is_same_v<Scalar, Real>;
    if (case_.has_input("alpha")) product.alpha = read(case_.input("alpha"), 0)(0, 0);
    if (case_.has_input("beta")) product.beta = read(case_.input("beta"), 0)(0, 0);
    if (case_.has_input("c")) product.c = read(case_.input("c"), index);
    return product;
  }

  void expect(ExpectedTensor& result, int64_t index, const Dots<Scalar>& dots) const {
    const Rounding rounding(profile_, types_.accumulator(), result.type().dtype);
    for (int64_t at = index * std::ssize(dots.elements); const Dot<Scalar>& dot : dots.elements)
      expect_element(result, at++, dot, dot.bound(rounding), rounding);
  }

  /// The gradient of a scalar. Blocks add their shares in the scalar's own type, which is no wider
  /// than the accumulator. They do so in any order, which a declared depth need not count.
  void expect_total(ExpectedTensor& result, const std::vector<Dot<Scalar>>& shares) const {
    Dot<Scalar> flat{.in_range = shares.front().in_range};
    Dot<Scalar> joined = flat;
    for (const Dot<Scalar>& share : shares) {
      // A term passes through the matrix product of its own block only.
      const double products = std::max(flat.terms.products, share.terms.products);
      flat.terms += share.terms;
      flat.terms.products = products;
      joined.value = flat.value = flat.value + share.value;
      joined.terms += {.magnitude = is_finite(share.value) ? size_of_parts(share.value) : 0,
                       .count = 1,
                       .lowest_bit = share.terms.lowest_bit};
    }
    flat.terms.roundings += types_.scalar() == types_.accumulator() ? 0 : 1;
    const auto atomic = [&](int depth) {
      Profile profile = profile_;
      profile.summation_depth = depth;
      return Rounding(profile, types_.scalar(), types_.scalar()).atomic();
    };
    const Rounding any_order = atomic(0);
    joined.terms.error = flat.bound(atomic(profile_.summation_depth));
    const double bound = std::min(flat.bound(any_order), joined.bound(any_order));
    // A buffer's old value passes through both kinds of addition.
    joined.terms.count += profile_.summation_depth;
    const bool is_shallow = profile_.summation_depth > 0 && joined.terms.count < flat.terms.count;
    expect_element(result, 0, is_shallow ? joined : flat, bound, any_order);
  }

  static void expect_element(ExpectedTensor& result, int64_t element, const Dot<Scalar>& dot,
                             double bound, const Rounding& rounding) {
    const std::vector<Expectation> parts = parts_of(dot.value);
    // A sum that may start from the buffer rounds it once a term. One in a wider type is added
    // last.
    const bool narrows = rounding.stored().precision < rounding.working().precision;
    for (size_t part = 0; part < parts.size(); ++part) {
      Expectation& e = result[element * parts.size() + part] = parts[part];
      if (is_finite(dot.value)) {
        e = rounding.store(e, bound);
        e.magnitude = static_cast<double>(dot.terms.magnitude);
        e.additions =
            narrows ? 2 : static_cast<uint32_t>(std::max(dot.terms.count, 1.0) * parts.size());
      } else if (const Agreement on = dot.agreement(rounding); on != Agreement::on_class) {
        e = on == Agreement::on_nothing ? Expectation::open(e.value)
                                        : Expectation::non_finite(e.value);
      }
    }
  }

  const Case& case_;
  const Profile& profile_;
  adjudge::tile::ProductTypes types_;
  Rounding rounding_;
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
