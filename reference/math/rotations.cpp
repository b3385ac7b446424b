// The builtins of quaternions, transforms and spatial vectors.
//
// Off the unit sphere, formulas that agree on rotations differ, and so do their gradients on it.
// These are the ones that Warp's results follow.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/bounds/formulas.hpp"
#include "reference/math/table.hpp"

namespace adjudge::reference::math {
namespace {

Value top(In a) { return slice(a, 0, 3); }
Value bottom(In a) { return slice(a, 3, 3); }
Value quat(In v, N w) { return {adjudge::math::kQuaternion, {v[0], v[1], v[2], w}}; }
Value rotation(In transform) { return quat(bottom(transform), transform[6]); }
Value conjugate(In q) { return quat(top(q) * -1, q[3]); }
int axis_of(N index) { return static_cast<int>(std::clamp(index.value(), 0.0, 2.0)); }

/// atan2 of a sum. Where that is zero its sign is up to the formula, and so is a half turn's.
N heading(N y, N x) {
  const N angle = atan2(y, x);
  if (!is_exactly(y, 0) || angle.value() == 0 || !traced::another_formula()) return angle;
  return angle - traced::pi() * std::copysign(2, angle.value());
}

Value rotate(In q, In v) {
  const Value u = top(q);
  return v * (2 * q[3] * q[3] - 1) + u * (2 * dot(u, v)) + cross(u, v) * (2 * q[3]);
}

Value to_matrix(In q) {
  Values columns;
  for (int j = 0; j < 3; ++j)
    columns.push_back(rotate(q, mat(3, 1, [=](int i, int) -> N { return i == j ? 1 : 0; })));
  return mat(3, 3, [&](int i, int j) { return columns[j][i]; });
}

/// Solves for the largest component first, which keeps the divisor from zero.
Value from_matrix(In m) {
  if (!is_finite(m)) return unspecified(vec({0, 0, 0, 1}), m);
  Value q = quat(vec({m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1)}), 0);
  N square = 1 + m(0, 0) + m(1, 1) + m(2, 2);
  int largest = 3;
  if (m(0, 0) + m(1, 1) + m(2, 2) < 0) {
    largest = m(1, 1) > m(0, 0) ? 1 : 0;
    if (m(2, 2) > m(largest, largest)) largest = 2;
    const int next = (largest + 1) % 3;
    const int last = (largest + 2) % 3;
    square = 1 + m(largest, largest) - m(next, next) - m(last, last);
    q.at[3] = q[largest];
    for (const int i : {next, last}) q.at[i] = m(largest, i) + m(i, largest);
  }
  const N root = sqrt(square);
  q = q * (0.5 / root);
  q.at[largest] = root / 2;
  return normalize(q);
}

Value from_axis_angle(In axis, N angle) { return quat(axis * sin(angle / 2), cos(angle / 2)); }

Values to_axis_angle(In q) {
  if (!is_finite(q)) return {unspecified(top(q), q), unspecified(vec({0}), q)};
  return {normalize(top(q)) * (q[3] < 0 ? -1 : 1), vec({2 * atan2(length(top(q)), abs(q[3]))})};
}

/// The sum of (-x)^k / divisor(k), for x below 2^-12.
N series(N x, double (*divisor)(int)) {
  N total;
  for (int k = 9; k >= 0; --k) total = 1 / N(divisor(k)) - x * total;
  return total;
}

/// The rotation by t times the angle of `q`. Its axis has no direction at the identity, but the
/// result is smooth there, so near it the closed form gives way to its series.
Value partial_rotation(In q, N t) {
  const N tangent_squared = dot(top(q), top(q)) / (q[3] * q[3]);
  // Not from the square, which may underflow where t makes up for it.
  const double tangent =
      std::hypot((q[0] / q[3]).value(), (q[1] / q[3]).value(), (q[2] / q[3]).value());
  if (!(tangent * std::max(1.0, std::abs(t.value())) < 0x1p-6)) {
    const Values axis_angle = to_axis_angle(q);
    return from_axis_angle(axis_angle[0], t * axis_angle[1][0]);
  }
  const N ratio = t * series(tangent_squared, [](int k) { return 2.0 * k + 1; });
  const N half_angle_squared = ratio * ratio * tangent_squared;
  const N scale =
      ratio / q[3] * series(half_angle_squared, [](int k) { return std::tgamma(2 * k + 2); });
  // The closed form may still be used. Its length, atan2, sine and products come to 20 roundings,
  // and its adjoint takes the difference of two such terms along the axis.
  const N blur = traced::about(0, 40 * scale.unit_roundoff());
  // Each component has its own, or seeds of opposite signs would cancel in it.
  const auto slack = [&] { return blur * q[0] + blur * q[1] + blur * q[2]; };
  return quat(
      map(top(q), [&](N x) { return (x + slack()) * scale; }),
      series(half_angle_squared, [](int k) { return std::tgamma(2 * k + 1); }) * (1 + blur));
}

Value slerp(In a, In b, N t) {
  const Value all = join(join(a, b), vec({t}));
  if (!is_finite(all) || is_exactly(dot(a, a) * dot(b, b), 0)) return unspecified(a, all);
  return hamilton(a, partial_rotation(hamilton(conjugate(a), b), t));
}

Value from_euler(In e, N i, N j, N k) {
  const auto about_axis = [&](N index) {
    Value q = quat(vec({0, 0, 0}), cos(e[axis_of(index)] / 2));
    q.at[axis_of(index)] = sin(e[axis_of(index)] / 2);
    return q;
  };
  return hamilton(about_axis(k), hamilton(about_axis(j), about_axis(i)));
}

/// Bernardes and Viollet's direct method. In gimbal lock, the first angle is 0.
Value to_euler(In q, N first, N second, N third) {
  const int i = axis_of(first);
  const int j = axis_of(second);
  const bool proper = i == axis_of(third);
  if (!is_finite(q) || i == j || j == axis_of(third)) return unspecified(top(q), q);
  const int k = 3 - i - j;
  const N parity = (j - i + 3) % 3 == 1 ? 1 : -1;
  const N a = proper ? q[3] : q[3] - q[j];
  const N b = proper ? q[i] : q[i] + q[k] * parity;
  const N c = proper ? q[j] : q[j] + q[3];
  const N d = proper ? q[k] * parity : q[k] * parity - q[i];
  const N middle = clamped_acos(2 * (a * a + b * b) / (a * a + b * b + c * c + d * d) - 1);
  if (std::isinf(middle.error())) return unspecified(top(q), q);
  Value angles = vec({0, 0, 0});
  if (middle < 1e-6) {
    angles.at[k] = 2 * heading(b, a);
  } else if (traced::pi() - middle < 1e-6) {
    angles.at[k] = 2 * heading(d, c);
  } else {
    angles.at[i] = heading(b, a) - heading(d, c);
    angles.at[k] = heading(b, a) + heading(d, c);
  }
  angles.at[j] = proper ? middle : middle - traced::pi() / 2;
  if (!proper) angles.at[k] *= parity;
  return angles;
}

Value to_rpy(In q) {
  const auto [x, y, z, w] = std::array{q[0], q[1], q[2], q[3]};
  return vec({heading(2 * (w * x + y * z), 1 - 2 * x * x - 2 * y * y),
              clamped_asin(2 * (w * y - z * x)),
              heading(2 * (w * z + x * y), 1 - 2 * y * y - 2 * z * z)});
}

/// A matrix or a transform, applied to a point if `translates`.
template <bool kTranslates>
Value apply(In t, In v) {
  if (t.type.kind == Kind::transform)
    return kTranslates ? rotate(rotation(t), v) + top(t) : rotate(rotation(t), v);
  return mat(3, 1,
             [&](int i, int) { return dot(slice(t, 4 * i, 3), v) + (kTranslates ? t(i, 3) : 0); });
}

Value translation_of(In m) { return vec({m(0, 3), m(1, 3), m(2, 3)}); }

Value compose(In position, In q, In scale) {
  const Value r = to_matrix(q);
  return mat(4, 4, [&](int i, int j) -> N {
    if (i == 3) return j == 3 ? 1 : 0;
    return j == 3 ? position[i] : r(i, j) * scale[j];
  });
}

Values decompose(In m) {
  Values columns;
  Value scale = vec({0, 0, 0});
  for (int j = 0; j < 3; ++j) {
    const Value column = vec({m(0, j), m(1, j), m(2, j)});
    scale.at[j] = length(column);
    columns.push_back(normalize(column));
  }
  return {translation_of(m), from_matrix(mat(3, 3, [&](int i, int j) { return columns[j][i]; })),
          scale};
}

void add_quaternions(Table& t) {
  t.add(
      "quaternion", +[](const Values& parts) {
        Value q = vec({});
        for (In part : parts) q = join(q, part);
        return q;
      });
  t.add("quat_inverse", conjugate);
  t.add("quat_rotate", rotate);
  t.add("quat_rotate_inv", +[](In q, In v) { return rotate(conjugate(q), v); });
  t.add("quat_from_axis_angle", from_axis_angle);
  t.add("quat_to_axis_angle", to_axis_angle);
  t.add("quat_from_matrix", from_matrix);
  t.add("quat_to_matrix", to_matrix);
  t.add(
      "quat_rpy",
      +[](N roll, N pitch, N yaw) { return from_euler(vec({roll, pitch, yaw}), 0, 1, 2); });
  t.add("quat_to_rpy", to_rpy);
  t.add("quat_from_euler", from_euler);
  t.add("quat_to_euler", to_euler);
  t.add("quat_slerp", slerp);
  t.add(
      "quat_twist", +[](In axis, In q) { return normalize(quat(axis * dot(axis, top(q)), q[3])); });
  t.add(
      "quat_between_vectors", +[](In a, In b) {
        const Value from = normalize(a);
        const Value to = normalize(b);
        return normalize(quat(cross(from, to), 1 + dot(from, to)));
      });
  t.add("quat_twist_angle", +[](In axis, In q) { return 2 * atan2(abs(dot(axis, top(q))), q[3]); });
  t.add(
      "quat_twist_angle_signed",
      +[](In axis, In q) { return 2 * heading(dot(axis, top(q)), q[3]); });
}

void add_transforms(Table& t) {
  t.add("transformation", join);
  t.add("transform_get_translation", top);
  t.add("transform_get_rotation", rotation);
  t.add("transform_set_translation", +[](In x, In p) { return join(p, rotation(x)); });
  t.add("transform_set_rotation", +[](In x, In q) { return join(top(x), q); });
  t.add("transform_multiply", transform_multiply);
  t.add(
      "transform_inverse", +[](In x) {
        const Value back = conjugate(rotation(x));
        return join(rotate(back, top(x)) * -1, back);
      });
  t.add("transform_point", apply<true>);
  t.add("transform_vector", apply<false>);
  t.add("transform_from_matrix", +[](In m) { return join(translation_of(m), from_matrix(m)); });
  t.add("transform_to_matrix", +[](In x) { return compose(top(x), rotation(x), vec({1, 1, 1})); });
  t.add("transform_compose", compose);
  t.add("transform_decompose", decompose);
}

void add_spatial(Table& t) {
  t.add("spatial_vector", join);
  t.add("spatial_top", top);
  t.add("spatial_bottom", bottom);
  t.add("spatial_dot", dot);
  t.add(
      "spatial_cross", +[](In a, In b) {
        return join(cross(top(a), top(b)), cross(bottom(a), top(b)) + cross(top(a), bottom(b)));
      });
  t.add(
      "spatial_cross_dual", +[](In a, In b) {
        return join(cross(top(a), top(b)) + cross(bottom(a), bottom(b)), cross(top(a), bottom(b)));
      });
  t.add(
      "spatial_adjoint", +[](In r, In s) {
        return mat(6, 6, [&](int i, int j) {
          return i / 3 == j / 3 ? r(i % 3, j % 3) : i > j ? s(i - 3, j) : 0;
        });
      });
  t.add("velocity_at_point", +[](In qd, In r) { return bottom(qd) + cross(top(qd), r); });
  t.add(
      "transform_twist", +[](In x, In motion) {
        const Value spin = rotate(rotation(x), top(motion));
        return join(spin, rotate(rotation(x), bottom(motion)) + cross(top(x), spin));
      });
  t.add(
      "transform_wrench", +[](In x, In wrench) {
        const Value force = rotate(rotation(x), bottom(wrench));
        return join(rotate(rotation(x), top(wrench)) + cross(top(x), force), force);
      });
}

}  // namespace

Value hamilton(In a, In b) {
  return quat(top(b) * a[3] + top(a) * b[3] + cross(top(a), top(b)),
              a[3] * b[3] - dot(top(a), top(b)));
}

Value transform_multiply(In a, In b) {
  return join(rotate(rotation(a), top(b)) + top(a), hamilton(rotation(a), rotation(b)));
}

void add_rotations(Table& table) {
  add_quaternions(table);
  add_transforms(table);
  add_spatial(table);
}

}  // namespace adjudge::reference::math
