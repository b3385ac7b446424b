#include "reference/tile/traced.hpp"

#include <map>
#include <optional>
#include <utility>

#include "reference/bounds/primitive.hpp"
#include "reference/tile/product.hpp"

namespace adjudge::reference::tile {

using traced::Number;

Numbers matmul(const Numbers& a, const Numbers& b, Number alpha, Number beta, const Numbers& c,
               DType dtype, bool allows_tf32) {
  Profile profile = traced::declared_profile();
  if (allows_tf32) {
    profile.operand_bits = 11;
    profile.truncation_bits = 24;
  }
  const Rounding rounding(profile, dtype, dtype);
  std::vector<Number> operands;
  const auto take = [&](Number x) {
    operands.push_back(x);
    return factor_of(traced::ball_of(x, dtype), rounding);
  };
  // Braces evaluate in order, which is that of kOperands.
  Product<Real> product{each(a, take), each(b, take), take(alpha), take(beta), each(c, take)};

  const Balls out =
      each(product.out(), [&](const Dot<Real>& dot) { return ball_of(dot, rounding); });
  // The gradient of a narrower operand is a product in that operand's own type.
  std::map<Operand, std::pair<Rounding, Product<Real>>> narrower;
  for (const auto& [by, own] : {std::pair(Operand::a, a.elements.front().dtype()),
                                std::pair(Operand::b, b.elements.front().dtype())}) {
    if (size_of(own) >= size_of(dtype)) continue;
    const Rounding narrow(profile, own, own);
    const auto cut = [&](Number x) {
      return factor_of(narrow.convert(traced::ball_of(x, dtype)), narrow);
    };
    narrower.try_emplace(by, narrow, Product<Real>{each(a, cut), each(b, cut), cut(alpha)});
  }
  auto pullback = [rounding, whole = std::move(product),
                   narrower = std::move(narrower)](std::span<const Ball> adjoints) {
    std::vector<Ball> shares;
    for (const Operand by : kOperands) {
      const bool is_narrow = narrower.contains(by);
      const Rounding& r = is_narrow ? narrower.at(by).first : rounding;
      const Product<Real>& p = is_narrow ? narrower.at(by).second : whole;
      const Factors<Real> g = tabulate(p.a.rows, p.b.columns, [&](int64_t i, int64_t j) {
        const Ball& seed = adjoints[i * p.b.columns + j];
        return factor_of(is_narrow ? r.convert(seed) : seed, r);
      });
      for (const Dot<Real>& dot : p.gradient(by, g).elements) shares.push_back(ball_of(dot, r));
    }
    return shares;
  };
  Numbers result(out.rows, out.columns);
  result.elements =
      traced::primitive(std::move(operands), out.elements, dtype, std::move(pullback));
  return result;
}

Number sum(const Numbers& a, DType dtype) {
  const Balls terms = each(a, [&](Number x) { return traced::ball_of(x, dtype); });
  const Ball total = ball_of(sum_of(terms.elements), {traced::declared_profile(), dtype, dtype});
  const auto pullback = [count = a.elements.size()](std::span<const Ball> adjoints) {
    const Ball& seed = adjoints.front();
    return std::vector(count, seed.is_open() ? seed : Ball(seed.value, seed.error));
  };
  return traced::primitive(a.elements, {&total, 1}, dtype, pullback).front();
}

Number extreme(const Numbers& a, bool greatest) {
  Number best = a.elements.front();
  for (const Number x : std::span(a.elements).subspan(1))
    best = greatest ? max(x, best) : min(x, best);
  return best;
}

Numbers running_sums(const Numbers& a, bool exclusive) {
  Number total = traced::constant(0, a.elements.front().dtype());
  return each(a, [&](Number x) {
    const Number before = std::exchange(total, total + x);
    return exclusive ? before : total;
  });
}

Numbers running_extremes(const Numbers& a, bool greatest) {
  std::optional<Number> best;
  return each(a, [&](Number x) {
    best = !best ? x : greatest ? max(x, *best) : min(x, *best);
    return *best;
  });
}

}  // namespace adjudge::reference::tile
