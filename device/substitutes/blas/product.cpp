#include "device/substitutes/blas/product.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "device/substitutes/base/cores.hpp"

namespace adjudge::substitutes::blas {
namespace {

// A tile of c stays in registers, and a panel of a in the first-level cache.
constexpr int64_t kTileRows = 8;
constexpr int64_t kTileColumns = 4;
constexpr int64_t kPanelDepth = 256;
constexpr int64_t kColumnsOfATask = 128;
constexpr int64_t kProductsWorthThreads = 1 << 24;

using Lanes = double __attribute__((vector_size(kTileRows / 2 * sizeof(double))));
using TileColumn = std::array<Lanes, 2>;
using Panel = std::array<TileColumn, kPanelDepth>;

template <int columns>
void add_tile(double* c, int64_t m, int64_t rows, const Panel& a, const double* b, int64_t k,
              int64_t depth) {
  std::array<TileColumn, columns> sums{};
  for (int64_t i = 0; i < depth; ++i) {
#pragma GCC unroll 4
    for (int column = 0; column < columns; ++column) {
      sums[column][0] += a[i][0] * b[column * k + i];
      sums[column][1] += a[i][1] * b[column * k + i];
    }
  }
  const auto plain = std::bit_cast<std::array<double, columns * kTileRows>>(sums);
  for (int column = 0; column < columns; ++column)
    for (int64_t row = 0; row < rows; ++row) c[column * m + row] += plain[column * kTileRows + row];
}

void add_columns(double* c, const double* a, const double* b, int64_t m, int64_t n, int64_t k) {
  Panel panel;
  for (int64_t first = 0; first < k; first += kPanelDepth) {
    const int64_t depth = std::min(kPanelDepth, k - first);
    for (int64_t row = 0; row < m; row += kTileRows) {
      const int64_t rows = std::min(kTileRows, m - row);
      for (int64_t i = 0; i < depth; ++i) {
        std::array<double, kTileRows> part{};
        std::copy_n(a + (first + i) * m + row, rows, part.begin());
        panel[i] = std::bit_cast<TileColumn>(part);
      }
      int64_t column = 0;
      for (; column + kTileColumns <= n; column += kTileColumns)
        add_tile<kTileColumns>(c + column * m + row, m, rows, panel, b + column * k + first, k,
                               depth);
      for (; column < n; ++column)
        add_tile<1>(c + column * m + row, m, rows, panel, b + column * k + first, k, depth);
    }
  }
}

}  // namespace

void add_product(double* c, const double* a, const double* b, int64_t m, int64_t n, int64_t k) {
  const int64_t tasks = (n + kColumnsOfATask - 1) / kColumnsOfATask;
  const auto run = [&](uint64_t task) {
    const int64_t first = int64_t(task) * kColumnsOfATask;
    add_columns(c + first * m, a, b + first * k, m, std::min(kColumnsOfATask, n - first), k);
  };
  if (m * n * k >= kProductsWorthThreads) return passing_threads().for_each(tasks, run);
  for (int64_t task = 0; task < tasks; ++task) run(task);
}

}  // namespace adjudge::substitutes::blas
