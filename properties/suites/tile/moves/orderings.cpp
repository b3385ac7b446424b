// The cases of the scans, tile.sort, tile.argmin and tile.argmax.
#include <algorithm>
#include <cmath>

#include "properties/suites/laws.hpp"
#include "properties/suites/tile/moves/suites.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// One element past a warp, runs of several elements with a short last one, and idle warps.
constexpr std::array<int64_t, 4> kLengths{33, 300, 3, 97};

struct Ordering {
  std::string op;
  DType dtype;

  Case with(Random& random, int64_t batches, int64_t n, Style style) const {
    if (is_integer(dtype) && (op == kScanInclusive || op == kScanExclusive))
      style = Style::small_integers;
    Case c{.op = op, .inputs = {{"a", make_tensor(random, dtype, {batches, n}, style)}}};
    if (op == kSort) {
      const DType payload = size_of(dtype) == 8 ? DType::f64 : DType::i32;
      c.inputs["values"] = make_tensor(random, payload, {batches, n}, Style::uniform);
    }
    return c;
  }
};

auto rows_in(std::vector<Style> styles) {
  return [styles = std::move(styles)](const Ordering& ordering, Draw& draw, Random& random) {
    const int64_t lengths = ordering.dtype == DType::f32 ? 4 : 2;
    const int64_t n = kLengths.at(draw.number() % lengths);
    Case c = ordering.with(random, draw.integer(2, 3), n, draw.pick(styles));
    c.launch = launch_in_turn(draw.number() / lengths, draw);
    return c;
  };
}

/// Rows that rise and rows that fall, with numbers of one sign, so that the 0 of an idle lane would
/// show, every element changes a scan, and the winner is at an end.
Case made_monotonic(const Ordering& ordering, Case c) {
  Tensor& a = c.inputs.at("a");
  const bool negative =
      ordering.dtype != DType::u32 && (ordering.op == kScanMax || ordering.op == kArgmax);
  const int64_t n = a.extent(1);
  for (int64_t at = 0; at < a.count(); ++at)
    a.set(at, (negative ? -1 : 1) * static_cast<double>(at / n % 2 == 0 ? 1 + at % n : n - at % n));
  return c;
}

Case monotonic_rows(const Ordering& ordering, Draw& draw, Random& random) {
  return made_monotonic(ordering, rows_in({Style::positive})(ordering, draw, random));
}

struct Edge {
  int64_t batches, n;
  int block;
};

/// Where a loop first runs or first runs twice, and where a second warp has one element or seven.
constexpr std::array<Edge, 7> kEdges{
    {{0, 3, 32}, {3, 1, 32}, {3, 2, 32}, {3, 3, 32}, {2, 64, 32}, {2, 33, 64}, {2, 39, 64}}};

Case edge_rows(const Ordering& ordering, Draw& draw, Random& random) {
  const Edge& edge = kEdges.at(draw.number() % kEdges.size());
  Case c = made_monotonic(ordering, ordering.with(random, edge.batches, edge.n, Style::positive));
  c.launch.block = edge.block;
  return c;
}

Case any_length(const Ordering& ordering, Draw& draw, Random& random) {
  Case c = ordering.with(random, 2, draw.integer(1, draw.one_in(4) ? 2100 : 130),
                         draw.pick(kOrdinaryStyles));
  c.launch.block = draw_block(draw);
  return c;
}

void add_ordering(Catalogue& catalogue, const Ordering& ordering, Tier tier) {
  const VariantSuites<Ordering> suites{
      catalogue,
      ordering,
      {.op = ordering.op, .variant = std::string(name_of(ordering.dtype)), .tier = tier}};
  const int cases = ordering.dtype == DType::f32 ? 4 : 2;
  const auto typical = rows_in({kOrdinaryStyles.begin(), kOrdinaryStyles.end()});
  suites.add("random", "typical", 3 * cases, typical);
  suites.add("random", "extremes", 3, rows_in({Style::extremes, Style::non_finite}));
  suites.add("exact", "ties", 2 * cases, rows_in({Style::small_integers}));
  suites.add("exact", "monotonic", cases, monotonic_rows);
  Property laws = laws_at_once(suites.cases_of(typical), 32);
  laws.cases = 3;
  catalogue.add(std::move(laws));
  suites.add("exact", "edges", std::ssize(kEdges), edge_rows).needs = {.launch = true};
  if (ordering.dtype != DType::f32) return;
  suites.add("random", "any-length", 6, any_length).tier = Tier::full;
  Random random(1);
  const auto add = [&](const char* name, int64_t batches, int64_t n,
                       const std::vector<double>& values) {
    Case c = ordering.with(random, batches, n, Style::positive);
    if (!values.empty()) c.inputs["a"] = Tensor::of(ordering.dtype, {batches, n}, values);
    c.launch.block = 64;
    catalogue.add_boundary(name, c);
  };
  add("no-batch", 0, 3, {});
  add("one-element", 2, 1, {});
  add("all-equal", 1, 33, std::vector<double>(33, 2));
  add("infinities", 3, 3,
      {INFINITY, 1, INFINITY, -INFINITY, -INFINITY, -INFINITY, INFINITY, INFINITY, INFINITY});
  if (ordering.op != kSort)
    add("nan-in-each-place", 4, 3, {NAN, 1, 2, 1, NAN, 2, 2, 1, NAN, NAN, NAN, NAN});
}

}  // namespace

void add_orderings(Catalogue& catalogue) {
  constexpr std::array kAlsoQuick{DType::i32, DType::f64, DType::u32, DType::i64,
                                  DType::i64, DType::i32, DType::f64};
  for (size_t op = 0; op < kOrderings.size(); ++op) {
    for (const DType dtype : kOrderingTypes) {
      const bool quick = dtype == DType::f32 || dtype == kAlsoQuick.at(op);
      add_ordering(catalogue, {kOrderings.at(op), dtype}, quick ? Tier::quick : Tier::full);
    }
    catalogue.shrinkers.emplace(kOrderings.at(op), [](const Case&) {
      return std::vector<SharedAxis>{{.inputs = {{"a", 0}, {"values", 0}}},
                                     {.inputs = {{"a", 1}, {"values", 1}}}};
    });
  }
}

}  // namespace adjudge::properties::tile
