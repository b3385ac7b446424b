// The suites of the tile ops, and what their generators share.
#pragma once

#include "core/ops/tile/options.hpp"
#include "properties/suites/catalogue.hpp"
#include "properties/suites/data.hpp"

namespace adjudge::properties::tile {

using namespace adjudge::tile;

void add_matmul(Catalogue& catalogue);
void add_matmul_boundary(Catalogue& catalogue);
void add_systems(Catalogue& catalogue);
void add_pivoted(Catalogue& catalogue);
void add_transforms(Catalogue& catalogue);
void add_reductions(Catalogue& catalogue);

/// Whole warps and partial ones.
inline const std::vector<int> kBlocks{32, 64, 96, 128, 256, 48, 100};

/// The launcher's own choice of block, or any other.
inline int draw_block(Draw& draw) { return draw.one_in(2) ? draw.pick(kBlocks) : 0; }

/// Adds the suite "far" for one variant. Its cases are those of `small`, whose batch has two
/// matrices, moved into a lazy batch so that `anchor` lies across 2 GiB, 4 GiB and 2^31 elements.
void add_far(Catalogue& catalogue, Property small, const std::string& anchor);

/// The sizes of a product.
struct Extents {
  int64_t batches = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
};

/// The accumulating form, with a seed. Alpha and beta are of order 1, or dyadic for small integers.
Case product_case(const ProductTypes& types, const Extents& extents, Style style, Random& random);
/// Sets alpha or beta. A real type drops the imaginary part.
void set_scalar(Case& c, const std::string& name, double re, double im = 0);
/// A view with every row aligned to 16 bytes, inside a wider matrix.
Tensor padded_view(const Tensor& tensor);
/// Case number 0 has every matrix aligned for whole chunks. Each other one breaks one condition,
/// and the last is aligned but column-major.
Case misaligned(Case c, int64_t number);
inline constexpr int kAlignments = 8;
/// A view in column-major order.
Tensor transposed_view(const Tensor& tensor);
/// Makes `b` a view of a's own data: of a^T, or of `a` itself if that is square.
void use_a_as_b(Case& c, bool transposed);

/// [B,N,N], symmetric. Each matrix has these eigenvalues, up to the rounding to `dtype`.
Tensor symmetric_matrices(Random& random, DType dtype, int64_t batches,
                          const std::vector<double>& eigenvalues);
/// From 1 down to 1 / condition, evenly in the exponent.
std::vector<double> spectrum(int64_t n, double condition);
/// [B,N,N] lower triangles of about this condition, with diagonals of either sign.
Tensor triangles(Random& random, DType dtype, int64_t batches, int64_t n, double condition);
/// Lower triangles of small integers, with powers of two on the diagonal.
Tensor integer_triangles(Random& random, DType dtype, int64_t batches, int64_t n);
/// For each matrix of a batch: p q, and the transpose.
Tensor multiplied(const Tensor& p, const Tensor& q);
Tensor flipped(const Tensor& p);

}  // namespace adjudge::properties::tile
