// Puts a family's own formula on the tape, so that an op has one bound wherever it is used.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reference/bounds/ball.hpp"
#include "reference/bounds/number.hpp"

namespace adjudge::reference::traced {

/// From the adjoints of the results to the share of each operand. It lives as long as the tape.
using Pullback = std::function<std::vector<Ball>(std::span<const Ball> adjoints)>;

/// What the implementation under judgement declares.
const Profile& declared_profile();
/// The type of `x`, or the 8-bit float that it was given in or converted to.
DType storage_type(Number x);
/// `x` as an operand of an operation in `dtype`.
Ball ball_of(Number x, DType dtype);
/// A Number of `dtype` for each of `results`, which a formula gave for the balls of `operands`.
std::vector<Number> primitive(std::vector<Number> operands, std::span<const Ball> results,
                              DType dtype, Pullback pullback);

/// Counts a branch that rounding can flip, and gives the outcome that this run takes.
bool uncertain_branch(bool exact_outcome);
/// How many there have been on this run.
int uncertain_branches();
/// For a pullback that is exactly on a kink: whether it must allow the slopes of either side.
bool takes_any_side();

}  // namespace adjudge::reference::traced
