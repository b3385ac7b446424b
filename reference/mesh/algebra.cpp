#include "reference/mesh/algebra.hpp"

#include <algorithm>

#include "reference/bounds/primitive.hpp"

namespace adjudge::reference::mesh {

double roundings(int count) {
  return reference::gamma(count, traced::constant(0, DType::f32).unit_roundoff());
}

Vector values_of(const Point& p) { return {p[0].value(), p[1].value(), p[2].value()}; }

double error_of(const Point& p) {
  const auto error = [](Number x) {
    return (x.is_literal() ? traced::convert(x, DType::f32) : x).error();
  };
  return length(Vector{error(p[0]), error(p[1]), error(p[2])});
}

double longest_edge(const Triangle& t) {
  return std::max({length(t[1] - t[0]), length(t[2] - t[1]), length(t[0] - t[2])});
}

double reach_of(const Triangle& t, Vector from) {
  return std::max({length(t[0] - from), length(t[1] - from), length(t[2] - from)});
}

Vector normal_of(const Triangle& t) { return cross(t[1] - t[0], t[2] - t[0]); }

Number within(Number x, double error) {
  const Ball ball(traced::ball_of(x, DType::f32).value, error);
  return traced::primitive({x}, {&ball, 1}, DType::f32, [](std::span<const Ball> adjoints) {
    return std::vector{adjoints[0]};
  })[0];
}

Number loosely(double value, double error, std::span<const Point> operands) {
  std::vector<Number> all;
  for (const Point& p : operands) all.insert(all.end(), p.begin(), p.end());
  const Ball ball(value, error);
  const auto pullback = [count = all.size()](std::span<const Ball> adjoints) {
    return std::vector(count, adjoints[0].is_nothing() ? Ball() : Ball::open(0));
  };
  return traced::primitive(std::move(all), {&ball, 1}, DType::f32, pullback)[0];
}

Point difference(const Point& a, const Point& b) {
  Point result{a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  const double carried = error_of(a) + error_of(b);
  const double size = length(values_of(result)) + carried;
  // Beyond these, the tape's own rules for underflow and overflow hold.
  const bool in_range = size > 0x1p-100 && size < 0x1p127;
  const double error = carried + roundings(2) * size;
  for (Number& x : result) x = within(x, in_range ? error : error + x.error());
  return result;
}

Point difference(const Point& a, const Point& b, const Triangle& face) {
  Point result = difference(a, b);
  for (Number& x : result) x = within(x, x.error() + roundings(3) * longest_edge(face));
  return result;
}

Number dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

bool is_clear_of_zero(Number x) { return 2 * x.error() < std::abs(x.value()); }

size_t any_of(size_t count) {
  size_t chosen = 0;
  while (chosen + 1 < count && traced::uncertain_branch(false)) ++chosen;
  return chosen;
}

}  // namespace adjudge::reference::mesh
