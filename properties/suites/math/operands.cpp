// Operands with the structure that a builtin expects, or with one that is special to it.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "properties/suites/math/generators.hpp"

namespace adjudge::properties::math {
namespace {

using std::numbers::pi;

Operand uniform(Random& random, int count, double largest = 2) {
  Operand values(count);
  for (double& x : values) x = random.real(-largest, largest);
  return values;
}

Operand unit(Operand values) {
  double square = 0;
  for (const double x : values) square += x * x;
  for (double& x : values) x /= std::sqrt(square);
  return values;
}

Operand along_axis(Random& random, int count) {
  Operand values(count);
  values[random.integer(0, count - 1)] = random.sign();
  return values;
}

Operand joined(Operand a, const Operand& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The product of three plane rotations of an n x n matrix, in its first three rows at most.
Operand rotation_matrix(int n, const Operand& angles) {
  Operand m(n * n);
  for (int i = 0; i < n; ++i) m[i * n + i] = 1;
  const int span = std::min(n, 3);
  for (int plane = 0; span > 1 && plane < 3; ++plane) {
    const int p = plane % span;
    const int q = (plane + 1) % span;
    // Quarter turns come out exact.
    const auto snapped = [](double x) { return std::abs(x) < 1e-15 ? 0 : x; };
    const double cosine = snapped(std::cos(angles[plane]));
    const double sine = snapped(std::sin(angles[plane]));
    for (int row = 0; row < n; ++row) {
      const double x = m[row * n + p];
      m[row * n + p] = cosine * x + sine * m[row * n + q];
      m[row * n + q] = cosine * m[row * n + q] - sine * x;
    }
  }
  return m;
}

/// left diag(values) right^T
Operand with_spectrum(const Operand& left, const Operand& values, const Operand& right) {
  const size_t n = values.size();
  Operand m(n * n);
  for (size_t i = 0; i < m.size(); ++i) {
    for (size_t k = 0; k < n; ++k) m[i] += left[i / n * n + k] * values[k] * right[i % n * n + k];
  }
  return m;
}

bool is_rotation(Domain domain) {
  return domain == Domain::rotation || domain == Domain::scaled_rotation;
}

/// With a translation if it has room for one, and with scales if the builtin takes them apart.
Operand placed(Random& random, Domain domain, int n, const Operand& angles) {
  Operand m = rotation_matrix(n, angles);
  for (int j = 0; j < 3; ++j) {
    if (n == 4) m[j * n + 3] = random.real(-2, 2);
    const double scale = domain == Domain::scaled_rotation ? random.real(0.5, 2) : 1;
    for (int row = 0; row < 3; ++row) m[row * n + j] *= scale;
  }
  return m;
}

double typical_scalar(Random& random, const Parameter& parameter) {
  const double size = std::exp2(random.real(-4, 3));
  if (parameter.domain == Domain::positive) return size;
  if (parameter.domain == Domain::interval) {
    return parameter.high < 0 ? random.real(parameter.high, parameter.low)
                              : random.real(parameter.low, parameter.high);
  }
  return random.one_in(2) ? random.real(-4, 4) : random.sign() * size;
}

/// 0, or anything down to the last bit of the dtype and beyond.
double nearness(Random& random, DType dtype) {
  const int precision = format_of(dtype).precision;
  return random.one_in(3) ? 0 : std::exp2(-random.real(2, random.pick({0.5, 1.2}) * precision));
}

Operand near(Random& random, DType dtype, Operand values) {
  const double distance = nearness(random, dtype);
  for (double& x : values) x += distance * random.real(-1, 1);
  return values;
}

Operand special_quaternion(Random& random) {
  const double x = random.real(-1, 1);
  const double y = random.real(-1, 1);
  const double sign = random.sign();
  switch (random.integer(0, 6)) {
    case 0:
      return along_axis(random, 4);
    case 1:
      return joined(unit(uniform(random, 3)), {0});
    case 2:
      // Gimbal lock of roll, pitch and yaw.
      return unit({x, sign * y, -sign * x, y});
    case 3: {
      Operand axis = along_axis(random, 3);
      for (double& component : axis) component *= x;
      return unit(joined(axis, {y}));
    }
    case 4:
      return {random.sign() / 2, random.sign() / 2, random.sign() / 2, sign / 2};
    default:
      return {0, 0, 0, sign};
  }
}

Operand special_matrix(Random& random, Domain domain, const Type& type) {
  const auto quarter_turns = [&] {
    Operand angles = uniform(random, 3, pi);
    for (double& angle : angles) {
      if (!random.one_in(4)) angle = pi / 2 * static_cast<double>(random.integer(0, 3));
    }
    return angles;
  };
  const int n = type.rows;
  if (is_rotation(domain)) return placed(random, domain, n, quarter_turns());
  if (n != type.columns || random.one_in(4)) {
    Operand m(type.count());
    for (double& x : m) x = static_cast<double>(random.integer(-3, 3));
    // A repeated row, or a row of zeros.
    const double factor = random.pick({0, 1, -2});
    for (int j = 0; j < type.columns; ++j) m[(n - 1) * type.columns + j] = factor * m[j];
    return m;
  }
  Operand values(n, random.pick({1, 1, 2}));
  for (double& x : values) x = random.pick({x, x, x, -x, 0.0, random.real(0.25, 3)});
  const auto basis = [&] {
    return rotation_matrix(n, random.pick({Operand(3), quarter_turns(), uniform(random, 3, pi)}));
  };
  const Operand left = basis();
  return with_spectrum(left, values,
                       domain == Domain::symmetric || random.one_in(2) ? left : basis());
}

Operand special_operand(Random& random, const Call& call, size_t argument) {
  const Type& type = call.arguments[argument];
  switch (type.kind) {
    case Kind::quaternion:
      return special_quaternion(random);
    case Kind::transform:
      return joined(random.one_in(2) ? Operand(3) : uniform(random, 3), special_quaternion(random));
    case Kind::matrix:
      return special_matrix(random, call.overload->parameters[argument].domain, type);
    case Kind::vector:
      return random.pick({Operand(type.rows), Operand(type.rows, random.real(-2, 2)),
                          along_axis(random, type.rows), along_axis(random, type.rows)});
    default:
      return {random.pick({0.0, 1.0, 0.5, pi, -pi / 2})};
  }
}

}  // namespace

Operand typical_operand(Random& random, const Call& call, size_t argument) {
  const Type& type = call.arguments[argument];
  const Parameter& parameter = call.overload->parameters[argument];
  if (type.kind == Kind::integer) return {random.pick<double>({0, 0, 1, 1, -1, 256})};
  if (type.kind == Kind::scalar) return {typical_scalar(random, parameter)};
  if (type.kind == Kind::quaternion || parameter.domain == Domain::unit)
    return unit(uniform(random, type.rows));
  if (type.kind == Kind::transform) return joined(uniform(random, 3), unit(uniform(random, 4)));
  if (is_rotation(parameter.domain))
    return placed(random, parameter.domain, type.rows, uniform(random, 3, pi));
  return uniform(random, type.count());
}

std::vector<Operand> degenerate_operands(Random& random, const Call& call) {
  std::vector<Operand> operands;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Type& type = call.arguments[i];
    const bool has_peer = i > 0 && type == call.arguments[i - 1] && type.kind != Kind::integer;
    if (has_peer && !random.one_in(3)) {
      // Equal, opposite or parallel.
      Operand peer = operands.back();
      const double factor = random.pick({1, 1, -1, 2});
      for (double& x : peer) x *= factor;
      operands.push_back(near(random, call.dtype, peer));
    } else if (type.kind == Kind::integer || (call.arguments.size() > 1 && random.one_in(2))) {
      operands.push_back(typical_operand(random, call, i));
    } else {
      operands.push_back(near(random, call.dtype, special_operand(random, call, i)));
    }
  }
  return operands;
}

}  // namespace adjudge::properties::math
