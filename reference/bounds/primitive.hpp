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

/// `x` as an operand of an operation in `dtype`.
Ball ball_of(Number x, DType dtype);
/// A Number of `dtype` for each of `results`, which a formula gave for the balls of `operands`.
std::vector<Number> primitive(std::vector<Number> operands, std::span<const Ball> results,
                              DType dtype, Pullback pullback);

}  // namespace adjudge::reference::traced
