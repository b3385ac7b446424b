#include "reference/bounds/number.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>

#include "reference/bounds/formulas.hpp"
#include "reference/bounds/recording.hpp"

namespace adjudge::reference::traced {
namespace {

/// An operation on its way to the tape: its operands in its own type, and how that rounds.
struct Step {
  Step(Number first, Number second = {})
      : tape(Recording::current()),
        node(tape.result_of({first}, {second})),
        rounding(tape.rounding(node.dtype)),
        a(tape.operand(first, node.dtype)),
        b(tape.operand(second, node.dtype)) {}

  Number gives(const Ball& result, Operation operation) {
    node.ball = result;
    node.operation = operation;
    return tape.add(node);
  }
  Number gives(const Ball& result, float first_weight, float second_weight = 0) {
    for (int i = 0; i < 2; ++i) {
      Edge& edge = node.edges[i];
      edge.weight = i == 0 ? first_weight : second_weight;
      if (edge.least == edge.greatest) edge.least = edge.greatest = edge.weight;
    }
    return gives(result, Operation::weighted);
  }
  /// Lets an operand's weight be anything in a range, by rounding or at a tie.
  void allow(int operand, float least, float greatest, bool tie) {
    Edge& edge = node.edges[operand];
    edge = {edge.operand, 0, least, greatest, tie};
  }

  Recording& tape;
  Node node;
  const Rounding& rounding;
  Ball a;
  Ball b;
};

Comparison compare(const Ball& a, const Ball& b) {
  const std::partial_ordering order = a.value <=> b.value;
  if (a.is_open() || b.is_open()) return {order, false};
  const Size error = a.error + b.error;
  return {order, error == 0 || !((a.value - b.value).size() <= error * (1 + 0x1p-32))};
}

/// If `x` is written as a sum over the number of its terms: that sum.
const Node* averaged(const Recording& tape, const Node& x) {
  if (x.operation != Operation::divide) return nullptr;
  const Node& total = tape[x.edges[0].operand];
  const Node& divisor = tape[x.edges[1].operand];
  const bool is_mean = total.terms > 1 && divisor.is_literal && divisor.ball.value == total.terms;
  return is_mean ? &total : nullptr;
}

Number sum(Number a, Number b, bool subtracts) {
  Step step(a, b);
  const auto terms_of = [&](Number x) -> uint64_t {
    const Node& node = step.tape[x];
    return node.is_literal && node.ball.is_nothing() ? 0 : node.terms;
  };
  step.node.terms = std::min<uint64_t>(terms_of(a) + terms_of(b), UINT32_MAX);
  // A mean that is subtracted belongs to a variance, and so may come from Welford's method.
  if (const Node* total = subtracts ? averaged(step.tape, step.tape[b]) : nullptr) {
    step.b = step.rounding.running_mean(step.b, total->ball, total->terms);
    step.node.terms = 1;
  }
  const uint32_t most_terms = ++step.tape.additions + 1;
  return step.gives(step.rounding.add(step.a, subtracts ? -step.b : step.b, most_terms), 1,
                    subtracts ? -1 : 1);
}

bool decide(Number a, Number b, bool (*holds)(std::partial_ordering)) {
  const Comparison comparison = compare(a, b);
  const bool outcome = holds(comparison.order);
  if (comparison.certain) return outcome;
  Recording& tape = Recording::current();
  if (!tape.outcomes) return tape.uncertain_branch(outcome);
  const auto bits = [](double x) { return std::bit_cast<uint64_t>(x); };
  const auto [known, fresh] =
      tape.outcomes->try_emplace({std::bit_cast<uint64_t>(holds), bits(a.value()), bits(a.error()),
                                  bits(b.value()), bits(b.error())});
  if (fresh) known->second = tape.uncertain_branch(outcome);
  return known->second;
}

Number choose(Number a, Number b, std::partial_ordering first_wins) {
  Step step(a, b);
  const Comparison comparison = compare(a, b);
  const bool first =
      comparison.order == first_wins || (step.b.value.is_nan() && !step.a.value.is_nan());
  const Ball& chosen = first ? step.a : step.b;
  Ball result = passed_on(chosen.value, chosen);
  if (!comparison.certain) result = either(result, first ? step.b : step.a);
  // Two NaNs tie as well: neither operand has a better claim to the gradient.
  const bool tie = std::is_eq(comparison.order) || chosen.value.is_nan();
  if (!comparison.certain || (tie && Recording::index_of(a) != Recording::index_of(b))) {
    for (int operand = 0; operand < 2; ++operand) step.allow(operand, 0, 1, comparison.certain);
  }
  return step.gives(Ball(result.value, result.error), first ? 1 : 0, first ? 0 : 1);
}

/// |x|, with either sign. `keeps_sign` says which slope a zero has.
Number with_sign(Step& step, bool keeps_sign, const Real& value, Size extra_error) {
  const Ball& x = step.a;
  const bool at_kink = x.value.is_nan() || x.size <= x.error;
  if (at_kink || extra_error != 0) step.allow(0, -1, 1, x.is_exact() && extra_error == 0);
  Ball result = passed_on(value, x);
  result.sum.error = result.error += extra_error;
  return step.gives(result, keeps_sign ? 1 : -1);
}

Number stepwise(Real::Unary rounding, Number x) {
  Step step(x);
  return step.gives(whole(rounding, step.a), 0);
}

Number apply(const Function& function, Number x) {
  Step step(x);
  step.node.function = &function;
  return step.gives(function(step.rounding, step.a), Operation::function);
}

Number literal_of(const Real& value) {
  return Recording::current().add({.ball = value, .is_literal = true});
}

}  // namespace

Number::Number(double literal) : Number(literal_of(literal)) {}

double Number::value() const { return Recording::current()[*this].ball.value.to_double(); }

double Number::error() const {
  const Ball& ball = Recording::current()[*this].ball;
  if (ball.is_exact()) return 0;
  return ball.is_open() ? INFINITY : std::nextafter(static_cast<double>(ball.error), INFINITY);
}

DType Number::dtype() const { return Recording::current()[*this].dtype; }
bool Number::is_literal() const { return Recording::current()[*this].is_literal; }
bool Number::is_finite() const { return Recording::current()[*this].ball.value.is_finite(); }

double Number::unit_roundoff() const {
  return Recording::current().rounding(dtype()).working().unit_roundoff();
}

Number constant(double value, DType dtype) {
  Recording& tape = Recording::current();
  const DType type = computed_in(dtype);
  return tape.add(
      {.ball = tape.rounding(type).convert(Real(format_of(dtype).round(value))), .dtype = type});
}

Number pi() { return literal_of(Real::pi()); }

Number about(double value, double error) {
  return Recording::current().add({.ball = {value, error}, .is_literal = true});
}

Number either(Number first, Number second) {
  Step step(first, second);
  const Ball result = either(step.a, step.b);
  return step.gives(Ball(result.value, result.error), 1, 0);
}

Number convert(Number x, DType dtype) {
  Step step(x);
  const bool widens = !step.node.is_literal &&
                      format_of(dtype).precision >= step.rounding.working().precision &&
                      format_of(dtype).max_exponent >= step.rounding.working().max_exponent;
  step.node.dtype = computed_in(dtype);
  step.node.stored_in = dtype;
  step.node.is_literal = false;
  Ball result =
      widens ? passed_on(step.a.value, step.a)
             : Rounding({.flush_to_zero = step.rounding.flushes()}, dtype, dtype).convert(step.a);
  // A conversion to 8 bits may saturate instead.
  if (result.overflows && is_8_bits(format_of(dtype))) result = Ball::open(result.value);
  result.min_normal =
      widens ? step.a.min_normal : static_cast<float>(format_of(dtype).min_normal());
  return step.gives(result, 1);
}

Number approximated(Number x) {
  if (Recording::current().profile.exact_approximations) return x;
  // CUDA's approximate division is within 2 ULP in f32, but its f64 reciprocal has only 20 bits.
  return x * about(1, x.dtype() == DType::f64 ? 0x1p-19 : 0x1p-22);
}

const Profile& declared_profile() { return Recording::current().profile; }

DType storage_type(Number x) {
  const Node& node = Recording::current()[x];
  return node.stored_in.value_or(node.dtype);
}

Ball ball_of(Number x, DType dtype) { return Recording::current().operand(x, dtype); }

std::vector<Number> primitive(std::vector<Number> operands, std::span<const Ball> results,
                              DType dtype, Pullback pullback) {
  Recording& tape = Recording::current();
  const bool varies = std::ranges::any_of(operands, [&](Number x) { return tape[x].varies; });
  std::vector<Number> numbers;
  for (const Ball& result : results) {
    tape.additions += result.sum.count - 1;
    numbers.push_back(tape.add({.ball = result, .dtype = dtype, .varies = varies}));
  }
  if (!varies || numbers.empty()) return numbers;
  const size_t first = Recording::index_of(numbers.front());
  tape.nodes[first].operation = Operation::primitive;
  tape.primitives[first] = {std::move(operands), results.size(), std::move(pullback)};
  return numbers;
}

bool uncertain_branch(bool exact_outcome) {
  return Recording::current().uncertain_branch(exact_outcome);
}
int uncertain_branches() { return Recording::current().uncertain_branches; }

bool takes_any_side() {
  Recording& tape = Recording::current();
  tape.met_tie = true;
  return tape.any_ties;
}

Number frozen(Number x) {
  Step step(x);
  return step.gives(passed_on(step.a.value, step.a), 0);
}

Number unspecified(Number x) {
  Step step(x);
  step.allow(0, -INFINITY, INFINITY, false);
  return step.gives(Ball::open(step.a.value), 1);
}

Number kink(Number x, double stated, double least, double greatest) {
  Step step(x);
  step.allow(0, static_cast<float>(least), static_cast<float>(greatest), true);
  return step.gives(Ball(), static_cast<float>(stated));
}

Number operator-(Number x) {
  Step step(x);
  return step.gives(-step.tape[x].ball, -1);
}

Number operator+(Number a, Number b) { return sum(a, b, false); }
Number operator-(Number a, Number b) { return sum(a, b, true); }

Number operator*(Number a, Number b) {
  Step step(a, b);
  return step.gives(step.rounding.multiply(step.a, step.b), Operation::multiply);
}

Number operator/(Number a, Number b) {
  Step step(a, b);
  return step.gives(step.rounding.divide(step.a, step.b), Operation::divide);
}

Comparison compare(Number a, Number b) {
  const Step step(a, b);
  const Comparison comparison = compare(step.a, step.b);
  const bool same = Recording::index_of(a) == Recording::index_of(b) && !step.a.is_open();
  return {comparison.order, comparison.certain || same};
}

bool operator<(Number a, Number b) {
  return decide(a, b, [](std::partial_ordering order) { return std::is_lt(order); });
}
bool operator<=(Number a, Number b) {
  return decide(a, b, [](std::partial_ordering order) { return std::is_lteq(order); });
}
bool operator==(Number a, Number b) {
  return decide(a, b, [](std::partial_ordering order) { return std::is_eq(order); });
}

Number abs(Number x) {
  Step step(x);
  return with_sign(step, !(step.a.value < 0), Real::of(mpfr_abs, step.a.value), 0);
}

Number min(Number a, Number b) { return choose(a, b, std::partial_ordering::less); }
Number max(Number a, Number b) { return choose(a, b, std::partial_ordering::greater); }

Number copysign(Number x, Number sign) {
  Step step(x, sign);
  const Ball& y = step.b;
  // Rounding does not say which sign a NaN has.
  const bool unsure = y.value.is_nan() || y.is_open() || (y.error != 0 && y.size <= y.error);
  return with_sign(step, step.a.value.has_sign_bit() == y.value.has_sign_bit(),
                   Real::of(mpfr_copysign, step.a.value, y.value),
                   unsure ? 2 * (step.a.size + step.a.error) + LDBL_MIN : 0);
}

Number floor(Number x) { return stepwise(mpfr_rint_floor, x); }
Number ceil(Number x) { return stepwise(mpfr_rint_ceil, x); }
Number trunc(Number x) { return stepwise(mpfr_rint_trunc, x); }
Number round(Number x) { return stepwise(mpfr_rint_round, x); }
Number rint(Number x) { return stepwise(mpfr_rint_roundeven, x); }

Number fmod(Number a, Number b) {
  Step step(a, b);
  return step.gives(remainder(step.a, step.b), Operation::remainder);
}

Number sqrt(Number x) {
  Step step(x);
  return step.gives(step.rounding.square_root(step.a), Operation::square_root);
}

Number pow(Number x, Number y) {
  Step step(x, y);
  return step.gives(power(step.rounding, step.a, step.b), Operation::power);
}

Number atan2(Number y, Number x) {
  Step step(y, x);
  const Ball result = angle(step.rounding, step.a, step.b);
  if (!step.a.is_nothing() || !step.b.is_nothing()) return step.gives(result, Operation::angle);
  for (int operand = 0; operand < 2; ++operand) step.allow(operand, -INFINITY, INFINITY, true);
  return step.gives(result, 0, 0);
}

Number cbrt(Number x) { return apply(kCbrt, x); }
Number exp(Number x) { return apply(kExp, x); }
Number log(Number x) { return apply(kLog, x); }
Number log2(Number x) { return apply(kLog2, x); }
Number log10(Number x) { return apply(kLog10, x); }
Number sin(Number x) { return apply(kSin, x); }
Number cos(Number x) { return apply(kCos, x); }
Number tan(Number x) { return apply(kTan, x); }
Number asin(Number x) { return apply(kAsin, x); }
Number acos(Number x) { return apply(kAcos, x); }
Number atan(Number x) { return apply(kAtan, x); }
Number sinh(Number x) { return apply(kSinh, x); }
Number cosh(Number x) { return apply(kCosh, x); }
Number tanh(Number x) { return apply(kTanh, x); }
Number erf(Number x) { return apply(kErf, x); }
Number erfc(Number x) { return apply(kErfc, x); }
Number erfinv(Number x) { return apply(kErfinv, x); }
Number erfcinv(Number x) { return apply(kErfcinv, x); }

}  // namespace adjudge::reference::traced
