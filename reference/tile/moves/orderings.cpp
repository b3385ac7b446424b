// Scans, the sort, and the places of extremes.
#include <algorithm>
#include <numeric>

#include "reference/tile/batch.hpp"
#include "reference/tile/moves/references.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

std::vector<Real> row_of(const Tensor& tensor, int64_t index) {
  std::vector<Real> row(tensor.extent(1));
  for (int64_t i = 0; i < std::ssize(row); ++i)
    row[i] = number_at(tensor, index * tensor.extent(1) + i);
  return row;
}

/// Each sum is that of its own terms in any order. So a scan may not subtract.
void expect_scan(const Case& c, const Profile& profile, int64_t index, Expected& expected) {
  const DType dtype = c.input("a").dtype();
  const std::vector<Real> row = row_of(c.input("a"), index);
  ExpectedTensor& out = expected.outputs.at("out");
  Total total;
  Real best = row.front();
  for (int64_t at = index * std::ssize(row); const Real& x : row) {
    if (c.op == kScanInclusive) total.add(x);
    if (beats(x, best, c.op == kScanMax)) best = x;
    out[at++] = c.op == kScanMin || c.op == kScanMax ? passed_on(best, dtype, profile)
                                                     : total.expectation(dtype, dtype, profile);
    if (c.op == kScanExclusive) total.add(x);
  }
}

/// The first of the winners. Another of them is a convention, and so is the place of a NaN, which
/// is what LibTorch gives. In a row of NaNs any place will do.
void expect_place(const Case& c, int64_t index, Expected& expected) {
  const std::vector<Real> row = row_of(c.input("a"), index);
  const bool greatest = c.op == kArgmax;
  int64_t first = 0;
  for (int64_t i = 0; i < std::ssize(row); ++i)
    first = beats(row[i], row[first], greatest) ? i : first;
  expected.outputs.at("out")[index] = Expectation::integer(first);
  Choice choice{.elements = {{false, "out", index}}};
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    const bool ties = !beats(row[first], row[i], greatest);
    if (i != first && (ties || row[i].is_nan()))
      choice.answers.push_back({!row[first].is_nan(), {Expectation::integer(i)}});
  }
  if (!choice.answers.empty()) expected.choices.push_back(std::move(choice));
}

/// The values of equal keys come in any order, so they are put in that of `moved` as far as it has
/// them. A NaN has no place in an order, and leaves its row open.
void expect_sort(const Case& c, const Profile& profile, int64_t index, const Tensor* moved,
                 Expected& expected) {
  const std::vector<Real> keys = row_of(c.input("a"), index);
  const std::vector<Real> values = row_of(c.input("values"), index);
  const int64_t n = std::ssize(keys);
  const bool has_order = std::ranges::none_of(keys, &Real::is_nan);
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  if (has_order)
    std::ranges::stable_sort(order, [&](int64_t i, int64_t j) { return keys[i] < keys[j]; });
  for (int64_t i = 0; i < n; ++i) {
    const int64_t at = index * n + i;
    const Real got = moved != nullptr ? number_at(*moved, at) : values[order[i]];
    for (int64_t j = i; j < n && keys[order[j]] == keys[order[i]]; ++j) {
      if (values[order[j]] != got && !(got.is_nan() && values[order[j]].is_nan())) continue;
      std::swap(order[i], order[j]);
      break;
    }
    for (const auto& [name, row] : {std::pair("out", &keys), std::pair("moved", &values)}) {
      ExpectedTensor& result = expected.outputs.at(name);
      result[at] = has_order ? passed_on((*row)[order[i]], result.type().dtype, profile)
                             : Expectation::open(NAN);
    }
  }
}

Expected expect_rows(const Case& c, const Profile& profile, const Tensor* moved) {
  Expected expected = blank_expectation(c);
  if (c.seeds) return expected;
  for_each_matrix(c, [&](int64_t index) {
    if (c.op == kSort) {
      expect_sort(c, profile, index, moved, expected);
    } else if (c.op == kArgmin || c.op == kArgmax) {
      expect_place(c, index, expected);
    } else {
      expect_scan(c, profile, index, expected);
    }
  });
  expected.placing = Placing::at_size("N", c.input("a").extent(1));
  return expected;
}

}  // namespace

Expected expect_ordering(const Case& c, const Profile& profile) {
  Expected expected = expect_rows(c, profile, nullptr);
  if (c.op != kSort) return expected;
  expected.given = [c, profile](const Outputs& got) {
    const auto moved = got.outputs.find("moved");
    const bool fits = moved != got.outputs.end() && moved->second.shape() == c.input("a").shape();
    return expect_rows(c, profile, fits ? &moved->second : nullptr);
  };
  return expected;
}

}  // namespace adjudge::reference::tile
