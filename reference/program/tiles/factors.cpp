// Hands tiles to the factorisations, the solves and the Fourier transform.
#include "core/language/tiles/factors.hpp"

#include <algorithm>
#include <numeric>

#include "reference/program/tiles/tiles.hpp"
#include "reference/tile/factors/traced.hpp"

namespace adjudge::reference::program {
namespace {

using tile::Numbers;

/// Made-up inputs are mended until no triangle's condition is above this.
constexpr double kFairCondition = 16;

/// Skeel's: the largest row sum of |l^-1| |l|. It is NaN or infinite for a singular triangle.
double condition_of(const tile::Matrix<double>& l) {
  const auto identity =
      tile::tabulate(l.rows, l.rows, [](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; });
  const auto size = [](double x) { return std::abs(x); };
  const auto ones = tile::tabulate(l.rows, 1, [](int64_t, int64_t) { return 1.0; });
  const auto sums = each(solve(l, tile::Side::lower, identity), size) * (each(l, size) * ones);
  return static_cast<double>(tile::largest_of(tile::sizes_of(sums)));
}

/// The slope of the sum of weight(i, j) times each element, along each scalar that was loaded.
template <class Weight>
std::map<Address, double> slopes_of(const Thread& thread, const Numbers& a, const Weight& weight) {
  traced::Tape& tape = thread.tape();
  const auto seed = [&](double sign) {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j <= i; ++j) tape.seed(a(i, j), sign * weight(i, j));
    }
  };
  seed(1);
  tape.backward();
  seed(-1);
  std::map<Address, double> slopes;
  for (const auto& [address, cell] : thread.cells()) {
    for (const Number load : cell.loads) slopes[address] += tape.gradient(load).value;
  }
  return slopes;
}

/// If the matrix with this lower triangle is unfit, asks to raise the inputs that only add to its
/// diagonal, by as much as makes that dominant.
void ask_for_dominance(const Thread& thread, const Numbers& a, bool is_factored) {
  Raises* const raises = thread.launch().demands.raises;
  if (raises == nullptr) return;
  const tile::Matrix<double> lower = each(lower_part(a), std::mem_fn(&Number::value));
  if (!tile::is_finite(lower) ||
      condition_of(is_factored ? cholesky(lower) : lower) <= kFairCondition)
    return;
  const tile::Matrix<double> whole = mirrored(lower);
  double lacking = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    double others = 0;
    for (int64_t j = 0; j < a.rows; ++j) others += j == i ? 0 : std::abs(whole(i, j));
    lacking = std::max(lacking, 1 + 2 * others - whole(i, i));
  }
  // Uneven weights do not cancel.
  const auto beside = slopes_of(thread, a, [](int64_t i, int64_t j) {
    return i == j ? 0 : 2 + std::sin(static_cast<double>(i * i + j));
  });
  const auto along = slopes_of(thread, a, [](int64_t i, int64_t j) { return i == j ? 1.0 : 0.0; });
  for (const auto& [address, slope] : along) {
    if (!(slope > 0x1p-16) || beside.at(address) != 0) continue;
    double& raise = (*raises)[std::string(address.array)][address.scalar];
    raise = std::max(raise, std::ceil(lacking / std::min(slope, 1.0)));
  }
}

/// Between a matrix as the kernel has it, and with its triangle below the diagonal.
Numbers oriented(const Call& call, const Numbers& a) {
  return (call.node.index & language::kUpperTriangle) != 0 ? transposed(a) : a;
}

Value cholesky_of(const Call& call, DType dtype) {
  const Numbers a = oriented(call, numbers_of(call.tile(0)));
  ask_for_dominance(call.thread, a, true);
  Numbers l = tile::cholesky(a, dtype, call.thread.factors);
  if ((call.node.index & language::kKeepsOpposite) != 0)
    l = tile::tabulate(a.rows, a.rows, [&](int64_t i, int64_t j) { return (j > i ? a : l)(i, j); });
  return tile_of(call.node.type, oriented(call, l));
}

Value solution_of(const Call& call, DType dtype) {
  const Numbers l = oriented(call, numbers_of(call.tile(0)));
  ask_for_dominance(call.thread, l, false);
  const tile::Solve kind = call.name == "tile_lower_solve"   ? tile::Solve::lower
                           : call.name == "tile_upper_solve" ? tile::Solve::transposed
                                                             : tile::Solve::both;
  return tile_of(call.node.type,
                 tile::solve(l, kind, numbers_of(call.tile(1)), dtype, call.thread.factors));
}

Value pivoted_factors_of(const Call& call, DType dtype) {
  const auto [factors, pivoted] =
      tile::eliminate(call.name == "tile_lu" ? tile::Method::lu : tile::Method::ldlt,
                      oriented(call, numbers_of(call.tile(0))), dtype);
  std::vector<Value> codes;
  for (const tile::Pivot& pivot : pivoted.pivots)
    codes.insert(codes.end(), pivot.size, Data::integer(pivot.code()));
  if (!pivoted.info || std::ssize(codes) < factors.rows)
    throw Undetermined(fmt::format("the matrix of wp.{} is all but singular", call.name));
  const auto& types = call.node.type.fields();
  return Record{{tile_of(types[0].second, oriented(call, factors)),
                 Tile::of(types[1].second, codes),
                 Tile::of(types[2].second, {Data::integer(*pivoted.info)})}};
}

Value transform_of(const Call& call, DType dtype) {
  const Type& type = call.node.type;
  const std::vector<Value> points = call.tile(0).elements();
  const int64_t length = type.axes().back();
  Numbers rows(std::ssize(points) / length, 2 * length);
  for (size_t i = 0; i < rows.elements.size(); ++i)
    rows.elements[i] = points[i / 2].data().words[i % 2].real;
  rows = tile::fourier(rows, call.name == "tile_fft" ? -1 : 1, dtype);
  std::vector<Value> spectrum;
  for (size_t i = 0; i < rows.elements.size(); i += 2)
    spectrum.emplace_back(Data{*type.element, {{rows.elements[i]}, {rows.elements[i + 1]}}});
  return Tile::of(type, std::move(spectrum));
}

}  // namespace

std::optional<Value> call_tile_factors(const Call& call) {
  static const std::map<std::string_view, Value (*)(const Call&, DType)> formulas{
      {"tile_cholesky", cholesky_of},    {"tile_lower_solve", solution_of},
      {"tile_upper_solve", solution_of}, {"tile_cholesky_solve", solution_of},
      {"tile_lu", pivoted_factors_of},   {"tile_ldlt", pivoted_factors_of},
      {"tile_fft", transform_of},        {"tile_ifft", transform_of}};
  const auto formula = formulas.find(call.name);
  if (formula == formulas.end()) return std::nullopt;
  return formula->second(call, dtype_of(call.node[0].type.scalar));
}

}  // namespace adjudge::reference::program
