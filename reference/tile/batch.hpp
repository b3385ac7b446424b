// Going through the matrices of a case: all of its batch, or those in its windows.
#pragma once

#include <functional>

#include "reference/bounds/ball.hpp"
#include "reference/expected.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

/// Throws InputError if the judged matrices, at `multiply_adds` each, would take many minutes.
void require_affordable(const Case& c, double multiply_adds);

void for_each_matrix(const Case& c, const std::function<void(int64_t)>& visit);

/// The real or imaginary parts of one matrix of a batch. [B,N] holds columns, and [1] a scalar.
Matrix<double> matrix_of(const Tensor& tensor, int64_t index, int part = 0);
/// The same, as an implementation holds them.
Matrix<Ball> balls_of(const Tensor& tensor, int64_t index, const Rounding& rounding, int part = 0);

/// The seed of an output, with a missing one as zeros.
Tensor seed_of(const Case& c, const std::string& output);

/// The outputs of a forward case, or the wanted gradients of an adjoint one, as structural zeros.
/// Under windows, only the elements that are then set are judged.
Expected blank_expectation(const Case& c);

/// Sets one matrix of a result, which is open throughout if an element is. `additions` may be made
/// to each element of a gradient's buffer.
void expect_matrix(ExpectedTensor& result, int64_t index, const Matrix<Ball>& matrix,
                   const Rounding& rounding, int64_t additions);

/// The references of the ops, each in the file of its name.
Expected expect_matmul(const Case& c, const Profile& profile);
Expected expect_system(const Case& c, const Profile& profile);
Expected expect_reduction(const Case& c, const Profile& profile);

}  // namespace adjudge::reference::tile
