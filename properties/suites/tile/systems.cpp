// The cases of the Cholesky factorisations and the triangular solves.
#include <fmt/format.h>

#include <cmath>

#include "properties/suites/tile/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// One op in one type.
struct System {
  std::string op;
  DType dtype;

  bool factors() const { return matrix_name(op) == "a"; }
  bool has_b() const { return op != kCholesky; }
  double unit_roundoff() const { return format_of(dtype).unit_roundoff(); }

  /// With a random right-hand side and seed. `matrix` has its numbers in the lower triangle.
  Case with(const Tensor& matrix, int64_t columns, Random& random,
            Style style = Style::uniform) const {
    const Shape shape =
        has_b() ? Shape{matrix.extent(0), matrix.extent(1), columns} : matrix.shape();
    Case c{.op = op, .inputs = {{matrix_name(op), op == kUpperSolve ? flipped(matrix) : matrix}}};
    if (has_b()) c.inputs["b"] = make_tensor(random, dtype, shape, style);
    c.seeds = {{has_b() ? "x" : "l", make_tensor(random, dtype, shape, style)}};
    // Several tiles, even for a small matrix.
    if (op != kBlockCholesky) return c;
    c.params.set("tile", random.integer(2, 2 + matrix.extent(1) / 2));
    // From a copy of the stream, so that the forward cases are those that baselines hold.
    Random apart = random;
    (*c.seeds)["l"] = make_tensor(apart, dtype, matrix.shape(), style);
    return c;
  }

  Tensor conditioned(Random& random, int64_t batches, int64_t n, double condition) const {
    if (factors()) return symmetric_matrices(random, dtype, batches, spectrum(n, 4 * condition));
    return triangles(random, dtype, batches, n,
                     op == kCholeskySolve ? std::sqrt(condition) : condition);
  }
};

Tensor& matrix_in(Case& c) { return c.inputs.at(matrix_name(c.op)); }

/// Fills the triangle that must not be read, also that of a factor's seed.
void add_garbage(Case& c, Random& random) {
  const auto spoil = [&](Tensor& matrix, double nan, double infinity) {
    const int64_t n = matrix.extent(1);
    for (int64_t at = 0; at < matrix.count(); ++at) {
      const int64_t above = at % n - at / n % n;
      if (c.op == kUpperSolve ? above < 0 : above > 0)
        matrix.set(at, random.pick<double>({nan, infinity, -7, 1e30}));
    }
  };
  spoil(matrix_in(c), NAN, INFINITY);
  // A seed that is not finite would leave the gradient open.
  if (c.op == kCholesky) spoil(c.seeds->at("l"), -1e30, 3);
}

Case sized(const System& system, Draw& draw, int64_t batches, int64_t n, int64_t columns) {
  Random random = draw.stream();
  Case c = system.with(system.conditioned(random, batches, n, 1), columns, random,
                       draw.pick({Style::uniform, Style::positive}));
  if (draw.number() % 2 == 0) add_garbage(c, random);
  return c;
}

Case small_systems(const System& system, Draw& draw) {
  const Extents extents{draw.integer(2, 4), draw.integer(2, 5), draw.integer(1, 3)};
  return sized(system, draw, extents.batches, extents.m, extents.n);
}

Case typical_systems(const System& system, Draw& draw) {
  const Extents extents{draw.integer(1, 2), draw.integer(1, 12), draw.integer(1, 6)};
  Case c = sized(system, draw, extents.batches, extents.m, extents.n);
  c.launch.block = draw_block(draw);
  return c;
}

/// One or two rows, whose bounds are a few roundings wide.
Case tiny(const System& system, Draw& draw) {
  return sized(system, draw, 8, 1 + draw.number() % 2, 1);
}

/// More rows, or more right-hand sides, than a warp has lanes, on several warps that take two
/// matrices in turn.
Case several_warps(const System& system, Draw& draw) {
  const int64_t many = draw.integer(34, 37);
  const bool tall = draw.number() % 2 == 0;
  Case c = sized(system, draw, tall ? 1 : 2, tall ? many : 11, tall ? 5 : many);
  c.launch = {.block = draw.pick({64, 96, 100, 256}), .grid = 1};
  return c;
}

/// Inexact data in every register of the products. A blocked factorisation needs two such tiles,
/// which in its second case are whole chunks.
Case full_patch_systems(const System& system, Draw& draw) {
  const int64_t n = 27 + draw.number() % 2;
  const bool blocked = system.op == kBlockCholesky;
  Case c = sized(system, draw, 1, blocked ? 2 * n : n, blocked ? n - 12 : 15);
  if (blocked) c.params.set("tile", n);
  c.launch.block = draw.number() % 2 == 0 ? 32 : 64;
  return c;
}

/// Only a third tile makes a product below the diagonal, where every register counts. Each tile is
/// past a patch both ways.
Case three_large_tiles(const System& system, Draw& draw) {
  constexpr int64_t kTile = 34;
  Case c = sized(system, draw, 1, 3 * kTile - 1, 18);
  c.params.set("tile", kTile);
  return c;
}

/// The least that makes each loop of the adjoint go round, in whole chunks and not, on two warps.
Case three_tiles(const System& system, Draw& draw) {
  const bool chunked = draw.number() % 2 == 0;
  Case c = sized(system, draw, chunked ? 2 : 1, chunked ? 20 : 19, chunked ? 6 : 5);
  c.params.set("tile", int64_t{chunked ? 8 : 7});
  c.launch = {.block = chunked ? 64 : 32, .grid = 1};
  return c;
}

Case aligned_or_not_systems(const System& system, Draw& draw) {
  // Several chunks to a row of a tile, more to a tile than a warp has lanes, and a short last tile.
  Case c = misaligned(sized(system, draw, 1, 28, draw.number() % 3 == 2 ? 5 : 12), draw.number());
  c.params.set("tile", int64_t{12});
  c.launch.block = 32;
  return c;
}

/// Conditions from u^-1/4 to 1/u in turn.
Case ill_conditioned(const System& system, Draw& draw, Random& random) {
  const double condition =
      std::pow(system.unit_roundoff(), -static_cast<double>(1 + draw.number() % 4) / 4);
  return system.with(system.conditioned(random, 2, draw.integer(2, 8), condition), 2, random);
}

/// Rows scaled by powers of two, and for a factorisation the columns too: that changes the
/// condition, and must not change the error. Every other case goes to the ends of the range.
Case graded(const System& system, Draw& draw, Random& random) {
  const int64_t n = draw.integer(1, 5);
  const int range = format_of(system.dtype).max_exponent;
  const auto common =
      static_cast<int>(draw.number() % 2 * random.integer(-range / 2 - 8, range / 2 - 8));
  std::vector<int> exponents(n);
  for (int& exponent : exponents) exponent = common + static_cast<int>(random.integer(-8, 6));
  Tensor matrix = system.conditioned(random, 2, n, 1);
  for (int64_t at = 0; at < matrix.count(); ++at) {
    matrix.set(at, std::ldexp(matrix.at(at),
                              exponents[at / n % n] + (system.factors() ? exponents[at % n] : 0)));
  }
  return system.with(matrix, 2, random, draw.pick({Style::uniform, Style::sparse, Style::scaled}));
}

/// A factor and a solution of small integers.
Case integer_systems(const System& system, Draw& draw, Random& random) {
  const int64_t n = draw.number() % 2 == 0 ? draw.integer(2, 4) : draw.integer(9, 17);
  const Tensor l = integer_triangles(random, system.dtype, 2, n);
  const Tensor square = multiplied(l, flipped(l));
  Case c = system.with(system.factors() ? square : l, 3, random, Style::small_integers);
  if (system.has_b()) {
    const bool one_triangle = system.op == kLowerSolve || system.op == kUpperSolve;
    c.inputs["b"] = multiplied(one_triangle ? matrix_in(c) : square, c.input("b"));
  }
  return c;
}

/// The first matrix has no answer: a pivot is negative, zero or NaN. The second must not suffer.
Case no_answer(const System& system, Draw& draw, Random& random) {
  const int64_t n = draw.integer(1, 7);
  Case c = system.with(system.conditioned(random, 2, n, 1), 2, random);
  const int64_t pivot = (draw.number() % 2 == 0 ? n - 1 : draw.integer(0, n - 1)) * (n + 1);
  matrix_in(c).set(pivot, draw.number() % 3 == 2 ? NAN : 0);
  if (system.factors() && draw.number() % 3 == 0) {
    std::vector<double> eigenvalues = spectrum(n, 4);
    eigenvalues.back() = -draw.pick({1.0, 1e-3});
    const Tensor indefinite = symmetric_matrices(random, system.dtype, 1, eigenvalues);
    for (int64_t at = 0; at < n * n; ++at) matrix_in(c).set(at, indefinite.at(at));
  }
  return c;
}

Case far_systems(const System& system, Draw& draw) { return sized(system, draw, 2, 4, 4); }

void add_boundary_systems(Catalogue& catalogue, const System& system) {
  Random random(1);
  const auto plain = [&](int64_t batches, int64_t n, int64_t columns, double condition = 1) {
    return system.with(system.conditioned(random, batches, n, condition), columns, random);
  };
  catalogue.add_boundary("one-by-one", plain(1, 1, 1));
  catalogue.add_boundary("no-rows", plain(2, 0, 2));
  catalogue.add_boundary("no-batch", plain(0, 3, 2));
  catalogue.add_boundary("four-times-identity",
                         system.with(Tensor::of(system.dtype, {1, 2, 2}, {4, 0, 0, 4}), 2, random,
                                     Style::small_integers));
  Case garbage = plain(1, 6, 2);
  add_garbage(garbage, random);
  catalogue.add_boundary("garbage-in-the-unread-triangle", garbage);
  for (const int quarters : {2, 3, 4}) {
    catalogue.add_boundary(fmt::format("condition-u-to-the-minus-{}", quarters / 4.0),
                           plain(1, 6, 1, std::pow(system.unit_roundoff(), -quarters / 4.0)));
  }
  Case large = plain(1, 64, 8);
  if (system.op == kBlockCholesky) {
    large = plain(1, 256, 2, 25);
    large.params = {};
  }
  catalogue.add_boundary(system.op == kBlockCholesky ? "256-rows" : "64-rows", large, Tier::full);
  if (system.factors()) {
    catalogue.add_boundary("last-pivot-exactly-zero",
                           system.with(Tensor::of(system.dtype, {1, 2, 2}, {4, 2, 2, 1}), 2, random,
                                       Style::small_integers));
  }
  if (system.op == kBlockCholesky) {
    Case past = plain(2, 9, 5);
    past.params.set("tile", int64_t{4});
    catalogue.add_boundary("one-past-whole-tiles", past);
  }
  if (!system.has_b()) return;
  catalogue.add_boundary("no-right-hand-side", plain(1, 3, 0));
  Case vector = plain(2, 5, 1);
  for (Tensor* tensor : {&vector.inputs.at("b"), &vector.seeds->at("x")}) {
    *tensor = Tensor::from_bytes(system.dtype, {2, 5}, tensor->storage());
  }
  catalogue.add_boundary("vector", vector);
}

void add_system(Catalogue& catalogue, const System& system) {
  const VariantSuites<System> suites{
      catalogue, system, {.op = system.op, .variant = std::string(name_of(system.dtype))}};
  add_boundary_systems(catalogue, system);
  suites.add("random", "typical", 4, typical_systems);
  suites.add("random", "tiny", 2, tiny);
  const bool blocked = system.op == kBlockCholesky;
  // The adjoint of a large blocked system takes a second, so it waits for the full tier.
  const auto add_large = [&](const std::string& name, int cases, auto generate) {
    suites.add("random", name, cases, generate).adjoint = !blocked;
    if (!blocked) return;
    Property& adjoint = suites.add("random", name + "-adjoint", cases, generate);
    adjoint.forward = false;
    adjoint.tier = Tier::full;
  };
  add_large("several-warps", 2, several_warps);
  add_large("full-patches", blocked ? 2 : 1, full_patch_systems);
  if (blocked) add_large("three-large-tiles", 1, three_large_tiles);
  // The others' tiles never move as chunks.
  if (blocked) add_large("alignments", kAlignments, aligned_or_not_systems);
  if (blocked) suites.add("random", "three-tiles", 2, three_tiles).forward = false;
  suites.add("random", "ill-conditioned", 4, ill_conditioned);
  suites.add("random", "graded", 6, graded);
  suites.add("random", "no-answer", 6, no_answer);
  suites.add("exact", "integers", 2, integer_systems);
  add_far(catalogue, suites.cases_of(far_systems), matrix_name(system.op));
  catalogue.add_laws(suites.cases_of(small_systems, 2), kBlocks);
}

/// The rows and columns of the matrix are cut together, and a principal part of a positive definite
/// matrix is positive definite.
std::vector<SharedAxis> shared_axis_systems(const Case& failing) {
  const std::string matrix = matrix_name(failing.op);
  std::vector<SharedAxis> axes{
      {.inputs = {{matrix, 0}, {"b", 0}}, .outputs = {{"l", 0}, {"x", 0}}},
      {.inputs = {{matrix, 1}, {matrix, 2}, {"b", 1}}, .outputs = {{"l", 1}, {"l", 2}, {"x", 1}}}};
  if (failing.has_input("b") && failing.input("b").rank() == 3) {
    axes.push_back({.inputs = {{"b", 2}}, .outputs = {{"x", 2}}});
  }
  return axes;
}

}  // namespace

void add_systems(Catalogue& catalogue) {
  for (const char* op : {kCholesky, kLowerSolve, kUpperSolve, kCholeskySolve, kBlockCholesky}) {
    for (const DType dtype : kSolveTypes) add_system(catalogue, {op, dtype});
    catalogue.shrinkers.emplace(op, shared_axis_systems);
  }
}

}  // namespace adjudge::properties::tile
