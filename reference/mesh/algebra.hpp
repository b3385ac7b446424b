// What the geometric formulas share. Their errors are by norm, so that no bound depends on how a
// triangle lies along the axes, or on which of the usual formulas an implementation takes.
#pragma once

#include "reference/mesh/geometry.hpp"

namespace adjudge::reference::mesh {

/// Products of four lengths must stay in the range of f32.
inline constexpr double kLargestLength = 0x1p30;
inline constexpr double kLeastLength = 0x1p-24;
/// A distance below this may vanish when it is squared.
inline constexpr double kFaintDistance = 0x1p-62;

/// The relative error of so many roundings in f32, under the tape's profile.
double roundings(int count);

Vector values_of(const Point& p);
/// How far the computed point may be from the exact one.
double error_of(const Point& p);
double longest_edge(const Triangle& t);
/// The distance to the furthest corner.
double reach_of(const Triangle& t, Vector from);
Vector normal_of(const Triangle& t);

/// `x` with its slope, and with this error in place of its own.
Number within(Number x, double error);
/// An f32 that is only known to within `error`. Any gradient of `operands` through it is allowed.
Number loosely(double value, double error, std::span<const Point> operands);
/// a - b, where each component may be off by two roundings of the whole.
Point difference(const Point& a, const Point& b);
/// The same, from a point to a corner of `face`. An adjoint may start from the stored u and v,
/// which place a point on the face only to a few roundings of its size.
Point difference(const Point& a, const Point& b, const Triangle& face);
Number dot(const Point& a, const Point& b);
/// Whether rounding leaves a divisor at least half its size.
bool is_clear_of_zero(Number x);

/// 0, and each other number below `count` in another run of the tape.
size_t any_of(size_t count);

}  // namespace adjudge::reference::mesh
