// Cases for any math builtin. A case is many items, each aimed at something of its own.
#pragma once

#include <vector>

#include "core/ops/math/call.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::properties::math {

using namespace adjudge::math;

/// The components of one argument, row-major.
using Operand = std::vector<double>;

enum class Aim : uint8_t {
  exact,       ///< Small integers and halves: ties, and results with a bound of 0.
  typical,     ///< What callers pass: within the domain, unit quaternions, rotation matrices.
  scales,      ///< Typical, times powers of two from across the exponent range.
  edges,       ///< Signed zeros, ties, the ends of domains and of the range, and their neighbours.
  degenerate,  ///< At and near identities, half turns, singular matrices and repeated values.
  non_finite,  ///< A NaN or an infinity in each operand in turn.
};

/// `columns` are the arguments of all items, and then any seeds. An empty seed is left out.
Case case_of(const Call& call, const std::vector<Operand>& columns, int64_t items);
/// It has seeds if the builtin has an adjoint.
Case make_case(Random& random, const Call& call, Aim aim, int64_t items);

/// Mirrors the lower triangles of the arguments that are to be symmetric.
void make_symmetric(Case& c, const Call& call);

/// A valid and ordinary value of one argument.
Operand typical_operand(Random& random, const Call& call, size_t argument);
/// Operands that are special in themselves, or in how they stand to each other.
std::vector<Operand> degenerate_operands(Random& random, const Call& call);

void add_boundary(Catalogue& catalogue);

}  // namespace adjudge::properties::math
