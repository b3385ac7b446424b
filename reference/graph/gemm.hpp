// Plain matrix products, which Eigen computes.
#pragma once

#include <cstdint>

namespace adjudge::reference::graph {

/// Adds a [m, k] times the transpose of b [n, k] to c [m, n]. All are row-major.
template <class T>
void add_product(T* c, const T* a, const T* b, int64_t m, int64_t n, int64_t k);

}  // namespace adjudge::reference::graph
