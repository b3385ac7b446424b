#include "reference/bounds/tape.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "reference/bounds/recording.hpp"

namespace adjudge::reference::traced {
namespace {

thread_local Recording* current_recording = nullptr;

constexpr std::array kFloatTypes{DType::f16, DType::bf16, DType::f32, DType::f64};

double round_up(Size size) {
  const auto nearest = static_cast<double>(size);
  return nearest < size ? std::nextafter(nearest, INFINITY) : nearest;
}

/// `ball`, computed in `dtype` and then stored.
Expectation stored_as(const Ball& ball, const Profile& profile, DType dtype, DType stored) {
  const double value = ball.value.to_double();
  if (std::isinf(ball.error)) return Expectation::open(value);
  if (!ball.value.is_finite()) return Expectation::exactly(value);
  if (is_integer(stored)) return {.value = value, .bound = round_up(ball.error)};
  const Rounding rounding(profile, dtype, stored);
  const FloatFormat& format = rounding.working();
  const Size least = ball.size - ball.error;
  if (ball.may_be_infinite ? rounding.in(rounding.stored()).must_overflow(least)
                           : ball.overflows || rounding.must_overflow(least)) {
    const double infinity = std::copysign(INFINITY, value);
    if (is_8_bits(rounding.stored())) return Expectation::open(value);
    return ball.may_be_infinite ? Expectation::non_finite(infinity)
                                : Expectation::exactly(infinity);
  }
  if (std::isinf(value)) return Expectation::open(value);
  const Real rest = ball.value - value;
  Size error = ball.error;
  // Over the whole range, this is the one place where a result can underflow.
  if (profile.whole_range && ball.size - error < format.min_normal() &&
      (error != 0 || format.round(value) != value || !rest.is_zero())) {
    error += rounding.underflow();
  }
  if (ball.size - error < rounding.atomic_flush())
    error += std::min<Size>(ball.size + error, rounding.atomic_flush());
  return rounding.store({.value = value, .residual = rest.to_double()}, round_up(error));
}

/// An input or a seed, as the implementation holds it.
Ball given(const Recording& tape, double value, DType dtype) {
  Ball ball = tape.rounding(computed_in(dtype)).convert(Real(value));
  ball.min_normal = static_cast<float>(format_of(dtype).min_normal());
  return ball;
}

/// A number of the forward pass, as the reverse pass may read it.
Ball recalled(const Recording& tape, const Node& node, const Ball& ball) {
  if (!tape.profile.saved || node.is_literal || !ball.value.is_finite()) return ball;
  const Rounding& r = tape.rounding(node.dtype);
  const FloatFormat saved = format_of(*tape.profile.saved);
  return saved.precision < r.working().precision ? r.in(saved).convert(ball) : ball;
}

/// The derivatives of a node that is not weighted, by its two operands.
std::array<Ball, 2> derivatives(const Recording& tape, const Node& node) {
  const Rounding& r = tape.rounding(node.dtype, true);
  const auto operand = [&](Number x) {
    return recalled(tape, tape[x], tape.operand(x, node.dtype));
  };
  const Ball a = operand(node.edges[0].operand);
  const Ball b = operand(node.edges[1].operand);
  if (node.operation == Operation::multiply) return {b, a};
  // Outside a function's domain, the formula for its derivative means nothing.
  if (node.ball.value.is_nan()) return {Ball::open(NAN), Ball::open(NAN)};
  switch (node.operation) {
    case Operation::divide: {
      const Ball inverse = r.divide(Ball(1), b);
      const Ball by_square = r.multiply(a, r.multiply(inverse, inverse));
      return {inverse, -either(by_square, r.multiply(r.divide(a, b), inverse))};
    }
    case Operation::square_root:
      return {r.divide(Ball(0.5), recalled(tape, node, node.ball))};
    case Operation::function:
      return {node.function->derivative(r, a, recalled(tape, node, node.ball))};
    case Operation::power:
      return power_derivatives(r, a, b);
    case Operation::angle:
      return angle_derivatives(r, a, b);
    default:
      return {Ball(1), -whole(mpfr_rint_trunc, r.divide(a, b))};
  }
}

/// What passes along one edge of a weighted node.
Ball weighted(const Rounding& r, const Ball& adjoint, const Edge& edge, Ties ties) {
  if (edge.least == edge.greatest || (edge.tie && ties == Ties::stated)) {
    // A sum stays one sum across a sign, and an operand that is not chosen gets nothing at all.
    if (std::abs(edge.weight) == 1) return edge.weight > 0 ? adjoint : -adjoint;
    return edge.weight == 0 ? Ball() : r.multiply(adjoint, Real(edge.weight));
  }
  if (std::isinf(edge.greatest - edge.least)) return Ball::open(adjoint.value * edge.weight);
  const double centre = edge.tie ? (edge.least + edge.greatest) / 2 : edge.weight;
  return r.multiply(adjoint, Ball(centre, std::max(centre - edge.least, edge.greatest - centre)));
}

}  // namespace

Recording::Recording(const Profile& declared, std::vector<int> flipped, Author author)
    : profile(declared), nodes{{.is_literal = true}}, flips(std::move(flipped)) {
  roundings.reserve(2 * kFloatTypes.size());
  for (const DType dtype : kFloatTypes) {
    roundings.emplace_back(profile, dtype, dtype, author);
    roundings.push_back(roundings.back().reverse());
  }
}

Recording& Recording::current() {
  if (current_recording == nullptr) throw std::logic_error("a traced Number needs a live Tape");
  return *current_recording;
}

const Rounding& Recording::rounding(DType dtype, bool reverse) const {
  const auto* found = std::ranges::find(kFloatTypes, dtype);
  if (found == kFloatTypes.end()) throw std::logic_error("a traced Number has a real float type");
  return roundings[2 * (found - kFloatTypes.begin()) + (reverse ? 1 : 0)];
}

Ball Recording::operand(Number x, DType dtype) const {
  const Node& node = (*this)[x];
  if (node.is_literal)
    return node.ball.is_nothing() ? node.ball : rounding(dtype).convert(node.ball);
  // A sum in a narrower type has had its own roundings, so a wider one does not go on with it.
  const bool ends_a_sum =
      node.dtype != dtype && node.ball.sum.count > 1 &&
      rounding(node.dtype).working().precision < rounding(dtype).working().precision;
  return ends_a_sum ? passed_on(node.ball.value, node.ball) : node.ball;
}

Node Recording::result_of(const Edge& first, const Edge& second) const {
  const Node& a = (*this)[first.operand];
  const Node& b = (*this)[second.operand];
  return {.edges = {first, second},
          .dtype = a.is_literal   ? b.dtype
                   : b.is_literal ? a.dtype
                                  : std::max(a.dtype, b.dtype),
          .is_literal = a.is_literal && b.is_literal,
          .varies = a.varies || b.varies};
}

Number Recording::add(const Node& node) {
  Number number;
  number.node_ = static_cast<uint32_t>(nodes.size());
  nodes.push_back(node);
  return number;
}

bool Recording::uncertain_branch(bool exact_outcome) {
  return exact_outcome != (std::ranges::find(flips, uncertain_branches++) != flips.end());
}

Tape::Tape(const Profile& profile, std::vector<int> flips, Author author)
    : recording_(std::make_unique<Recording>(profile, std::move(flips), author)),
      outer_(std::exchange(current_recording, recording_.get())) {}

Tape::~Tape() { current_recording = outer_; }

Number Tape::input(double value, DType dtype) {
  return recording_->add({.ball = given(*recording_, value, dtype),
                          .dtype = computed_in(dtype),
                          .stored_in = dtype,
                          .varies = true});
}

void Tape::repeat_branches() { recording_->outcomes.emplace(); }

int Tape::uncertain_branches() const { return recording_->uncertain_branches; }

std::vector<std::vector<int>> Tape::later_paths(size_t limit) const {
  const std::vector<int>& flips = recording_->flips;
  std::vector<std::vector<int>> paths;
  for (int branch = flips.empty() ? 0 : flips.back() + 1;
       branch < uncertain_branches() && paths.size() < limit; ++branch)
    paths.emplace_back(flips).push_back(branch);
  return paths;
}

size_t Tape::size() const { return recording_->nodes.size(); }
bool Tape::met_tie() const { return recording_->met_tie; }

Expectation Tape::expect(Number x, DType stored) const {
  const Node& node = (*recording_)[x];
  const DType dtype = node.is_literal && !is_integer(stored) ? computed_in(stored) : node.dtype;
  return stored_as(recording_->operand(x, dtype), recording_->profile, dtype, stored);
}

void Tape::seed(Number x, double gradient) {
  recording_->seeds.emplace_back(x, given(*recording_, gradient, (*recording_)[x].dtype));
}

void Tape::seed(Number x, double gradient, double error) {
  seed(x, gradient);
  if (error == 0) return;
  Ball& exact = recording_->seeds.back().second;
  Ball wider(exact.value, exact.error + error);
  wider.min_normal = exact.min_normal;
  exact = wider;
}

void Tape::backward(Ties ties) {
  Recording& tape = *recording_;
  tape.adjoints.assign(tape.nodes.size(), Ball());
  tape.any_ties = ties == Ties::any;
  tape.met_tie = false;
  uint32_t additions = 0;
  const auto accumulate = [&](Number x, const Ball& share, DType from) {
    const Node& node = tape[x];
    if (!node.varies || share.is_nothing()) return;
    const Rounding& r = tape.rounding(node.dtype, true);
    Ball& adjoint = tape.adjoints[Recording::index_of(x)];
    adjoint = r.add(adjoint, node.dtype < from ? r.convert(share) : share, ++additions + 1);
  };
  for (const auto& [x, seed] : tape.seeds) accumulate(x, seed, tape[x].dtype);

  for (size_t index = tape.nodes.size(); index-- > 0;) {
    const Node& node = tape.nodes[index];
    if (!node.varies) continue;
    const Rounding& r = tape.rounding(node.dtype, true);
    const Ball& adjoint = tape.adjoints[index];
    if (node.operation == Operation::primitive) {
      const Primitive& primitive = tape.primitives.at(index);
      const std::vector<Ball> shares = primitive.pullback({&adjoint, primitive.results});
      for (size_t i = 0; i < shares.size(); ++i) {
        additions += shares[i].sum.count - 1;
        accumulate(primitive.operands.at(i), shares[i], node.dtype);
      }
    } else if (node.operation != Operation::weighted) {
      // Even a zero adjoint is passed on, since 0 times an infinite derivative is a NaN.
      const std::array<Ball, 2> slopes = derivatives(tape, node);
      for (int i = 0; i < 2; ++i)
        accumulate(node.edges[i].operand, r.multiply(adjoint, slopes[i]), node.dtype);
    } else if (!adjoint.is_nothing()) {
      for (const Edge& edge : node.edges) {
        tape.met_tie = tape.met_tie || (edge.tie && tape[edge.operand].varies);
        accumulate(edge.operand, weighted(r, adjoint, edge, ties), node.dtype);
      }
    }
  }
}

Expectation Tape::gradient(Number x, DType stored) const {
  const Ball& adjoint = recording_->adjoints.at(Recording::index_of(x));
  // Adjoints differ on whether 0 times infinity ever happens.
  if (adjoint.value.is_nan()) return Expectation::open(NAN);
  Expectation expected = stored_as(adjoint, recording_->profile, (*recording_)[x].dtype, stored);
  expected.magnitude = round_up(adjoint.sum.magnitude);
  expected.additions = adjoint.sum.count;
  return expected;
}

}  // namespace adjudge::reference::traced
