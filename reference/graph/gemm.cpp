#include "reference/graph/gemm.hpp"

#include <Eigen/Core>

namespace adjudge::reference::graph {

template <class T>
void add_product(T* c, const T* a, const T* b, int64_t m, int64_t n, int64_t k) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, m, n).noalias() +=
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, n, k).transpose();
}

template void add_product(double*, const double*, const double*, int64_t, int64_t, int64_t);
template void add_product(long double*, const long double*, const long double*, int64_t, int64_t,
                          int64_t);

}  // namespace adjudge::reference::graph
