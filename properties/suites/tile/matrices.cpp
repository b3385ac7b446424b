// Matrices with a chosen spectrum, condition or exact factor.
#include <cmath>

#include "properties/suites/tile/suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// a = h a h, for the reflection h along a random direction.
void reflect(std::vector<double>& a, int64_t n, Random& random) {
  std::vector<double> v(n);
  double norm = 0;
  for (double& x : v) {
    x = random.sign() * random.real(0.1, 1);
    norm += x * x;
  }
  for (const auto& [line, step] : {std::pair<int64_t, int64_t>{n, 1}, {1, n}}) {
    for (int64_t i = 0; i < n; ++i) {
      double along = 0;
      for (int64_t j = 0; j < n; ++j) along += a[i * line + j * step] * v[j];
      for (int64_t j = 0; j < n; ++j) a[i * line + j * step] -= 2 * along / norm * v[j];
    }
  }
}

template <class Function>
Tensor tabulate(DType dtype, const Shape& shape, const Function& element) {
  std::vector<double> values;
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    for (int64_t i = 0; i < shape[1]; ++i) {
      for (int64_t j = 0; j < shape[2]; ++j) values.push_back(element(batch, i, j));
    }
  }
  return Tensor::of(dtype, shape, values);
}

double element_of(const Tensor& tensor, int64_t batch, int64_t i, int64_t j) {
  return tensor.at((batch * tensor.extent(1) + i) * tensor.extent(2) + j);
}

}  // namespace

std::vector<double> spectrum(int64_t n, double condition) {
  std::vector<double> values(n, 1);
  for (int64_t i = 1; i < n; ++i)
    values[i] = std::pow(condition, -static_cast<double>(i) / static_cast<double>(n - 1));
  return values;
}

Tensor symmetric_matrices(Random& random, DType dtype, int64_t batches,
                          const std::vector<double>& eigenvalues) {
  const int64_t n = std::ssize(eigenvalues);
  std::vector<double> all;
  for (int64_t batch = 0; batch < batches; ++batch) {
    std::vector<double> a(n * n);
    const double scale = random.real(0.5, 8);
    for (int64_t i = 0; i < n; ++i) a[i * n + i] = scale * eigenvalues[i];
    for (int64_t turn = 0; turn < std::min<int64_t>(n, 24); ++turn) reflect(a, n, random);
    all.insert(all.end(), a.begin(), a.end());
  }
  return Tensor::of(dtype, {batches, n, n}, all);
}

Tensor triangles(Random& random, DType dtype, int64_t batches, int64_t n, double condition) {
  // Small pivots among entries of one size: the condition is about that of their product.
  const double pivot = std::pow(condition, -1 / static_cast<double>(n));
  const double spread = 1 / std::sqrt(static_cast<double>(n));
  return tabulate(dtype, {batches, n, n}, [&](int64_t, int64_t i, int64_t j) {
    if (j == i) return random.sign() * pivot * random.real(0.75, 1.5);
    if (j + 1 == i && condition > 1) return random.sign() * random.real(0.75, 1.5);
    return j < i ? spread * pivot * random.real(-1, 1) : 0;
  });
}

Tensor integer_triangles(Random& random, DType dtype, int64_t batches, int64_t n) {
  return tabulate(dtype, {batches, n, n}, [&](int64_t, int64_t i, int64_t j) {
    if (j == i) return random.pick({1.0, 2.0, 4.0});
    return j < i ? static_cast<double>(random.integer(-2, 2)) : 0;
  });
}

Tensor multiplied(const Tensor& p, const Tensor& q) {
  return tabulate(p.dtype(), {p.extent(0), p.extent(1), q.extent(2)},
                  [&](int64_t batch, int64_t i, int64_t j) {
                    double sum = 0;
                    for (int64_t k = 0; k < p.extent(2); ++k)
                      sum += element_of(p, batch, i, k) * element_of(q, batch, k, j);
                    return sum;
                  });
}

Tensor flipped(const Tensor& p) {
  return tabulate(p.dtype(), {p.extent(0), p.extent(2), p.extent(1)},
                  [&](int64_t batch, int64_t i, int64_t j) { return element_of(p, batch, j, i); });
}

}  // namespace adjudge::properties::tile
