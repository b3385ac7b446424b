// Sums of products, and the elementwise ops, which are no more than that.
#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/moves/references.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

/// Each scalar takes a few hundred bytes.
constexpr int64_t kMostScalars = int64_t{1} << 22;

Expected expect_elementwise(const Case& c, const Profile& profile) {
  const Tensor& a = c.input("a");
  const std::string function = function_of(c);
  const int64_t each = count_of({a.shape().begin() + 1, a.shape().end()});
  Polynomial polynomial(c, profile, true);
  for (int64_t i = 0; i < a.count(); ++i) {
    if (function == "madd") {
      polynomial.add(i, 1, {"a", i}, {{"alpha", i / each}});
      polynomial.add(i, 1, {"b", i});
    } else {
      polynomial.add(c.op == kDot ? i / each : i, 1, {"a", i},
                     {{function == "mul" ? "b" : "a", i}});
    }
  }
  Expected expected = polynomial.finish();
  if (c.op == kDot) expected.placing = Placing::at_size("N", each);
  return expected;
}

}  // namespace

Real number_at(const Tensor& tensor, int64_t scalar) {
  return is_integer(tensor.dtype()) ? Real(tensor.integer_at(scalar)) : Real(tensor.at(scalar));
}

Expectation passed_on(const Real& x, DType dtype, const Profile& profile) {
  if (is_integer(dtype)) return Expectation::integer(static_cast<int64_t>(x.to_long_double()));
  const double value = to_double(x);
  const double least = format_of(dtype).min_normal();
  const bool flushes = profile.flush_to_zero || (profile.flushing_atomics &&
                                                 profile.accumulator.value_or(dtype) == DType::f32);
  // As a gradient, it is added in the accumulator, and then rounded to a narrower type.
  return {.value = value,
          .bound = flushes && value != 0 && std::abs(value) < least ? least : 0,
          .additions = 2};
}

void Total::add(const Real& term, bool rounds) {
  ++terms_;
  sum_.value += term;
  if (rounds) sum_.terms.roundings = 1;
  if (term.is_zero() || !term.is_finite()) return;
  sum_.terms += {.magnitude = term.size(),
                 .underflows = rounds ? 1.0 : 0.0,
                 .count = 1,
                 .lowest_bit = term.lowest_bit()};
}

Expectation Total::expectation(DType dtype, DType accumulator, const Profile& profile) const {
  const Real& value = sum_.value;
  if (is_integer(dtype)) {
    // Partial sums may wrap, and a conversion drops the fraction.
    const Real whole = std::trunc(value.to_long_double());
    const bool fits = whole >= range_of(dtype).min && whole <= range_of(dtype).max;
    return fits ? passed_on(whole, dtype, profile) : Expectation::open(NAN);
  }
  if (terms_ == 1 && sum_.terms.roundings == 0) return passed_on(value, dtype, profile);
  const Rounding rounding(profile, accumulator, dtype);
  const double bound = sum_.bound(rounding);
  if (!value.is_finite())
    return std::isfinite(bound) ? exact(value) : Expectation::non_finite(to_double(value));
  Expectation result = rounding.store(exact(value), bound);
  result.magnitude = static_cast<double>(sum_.terms.magnitude);
  result.additions = static_cast<uint32_t>(sum_.terms.count) + 1;
  return result;
}

Polynomial::Polynomial(const Case& c, const Profile& profile, bool widens)
    : case_(c),
      profile_(profile),
      widens_(widens),
      signature_(signature_of(c)),
      converts_(signature_.outputs.at("out").dtype != c.input("a").dtype()),
      seed_(seed_of(c, "out")) {
  const Tensor& a = c.input("a");
  const int64_t most = std::max({a.is_lazy() && c.has_input("offsets") ? 0 : a.count(),
                                 c.has_input("t") ? c.input("t").count() : 0, seed_.count()});
  if (most > kMostScalars) {
    throw InputError(fmt::format(
        "this {} has a tensor of {} elements, and the reference's limit is 2^22", c.op, most));
  }
  for (const auto& [name, type] : c.seeds ? signature_.grads : signature_.outputs) {
    if (!c.seeds || c.wants_gradient(name)) totals_[name];
  }
}

void Polynomial::add(int64_t out, int sign, Factor x, std::optional<Factor> y) {
  const auto add_to = [&](std::string_view result, int64_t scalar, const Tensor& from, int64_t at,
                          std::optional<Factor> times) {
    const auto totals = totals_.find(result);
    if (totals == totals_.end()) return;
    Real term = sign < 0 ? -number_at(from, at) : number_at(from, at);
    if (times) term *= number_at(case_.input(times->input), times->scalar);
    totals->second[scalar].add(term, times || converts_);
  };
  if (!case_.seeds) return add_to("out", out, case_.input(x.input), x.scalar, y);
  add_to(x.input, x.scalar, seed_, out, y);
  if (y) add_to(y->input, y->scalar, seed_, out, x);
}

Expected Polynomial::finish() const {
  // Any gradient may be added with atomics, and so may the result of a scatter.
  Profile profile = profile_;
  const bool is_f32 = case_.input("a").dtype() == DType::f32;
  profile.flushing_atomics |= is_f32 && (case_.seeds || (!widens_ && case_.has_input("t")));
  Expected expected;
  for (const auto& [name, totals] : totals_) {
    const TensorType& type = (case_.seeds ? signature_.grads : signature_.outputs).at(name);
    ExpectedTensor tensor = count_of(type.shape) > kMostScalars
                                ? ExpectedTensor::sparse(type, Expectation{})
                                : ExpectedTensor(type);
    const DType accumulator = widens_ ? widened(type.dtype) : type.dtype;
    for (const auto& [scalar, total] : totals)
      tensor[scalar] = total.expectation(type.dtype, accumulator, profile);
    (case_.seeds ? expected.grads : expected.outputs).emplace(name, std::move(tensor));
  }
  return expected;
}

void add_moves(References& references) {
  for (const Move& move : kMoves) references.emplace(move.op, expect_move);
  for (const char* op : kElementwise) references.emplace(op, expect_elementwise);
  for (const char* op : kOrderings) references.emplace(op, expect_ordering);
}

}  // namespace adjudge::reference::tile
