#include "reports/tightened.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/model/pattern.hpp"

namespace adjudge::reports {
namespace {

struct Tightened {
  const char* ids;
  const char* tensors;
};

constexpr std::array kTightened{
    Tightened{"texture.sample", "d *"},
    Tightened{"volume.sample*", "d *"},
    Tightened{"volume.world_to_index*/f64", "*"},
    Tightened{"math.svd*", "*"},
    Tightened{"math.eig3", "*"},
    Tightened{"math.qr3", "*"},
    Tightened{"tile.*cholesky*", "*"},
    Tightened{"tile.*_solve", "*"},
    Tightened{"tile.matmul", "*"},
    Tightened{"tile.sum", "out"},
    // An id does not tell whether a program samples or has tiles.
    Tightened{"program.run", "*"},
};

}  // namespace

void forget_tightened_errors(Baseline& baseline) {
  for (auto& [key, result] : baseline.results) {
    if (!result.errors) continue;
    // These were open at conditions where they no longer are, and open is stored like exact.
    if (matches("tile.*cholesky", key.first)) {
      for (const char* tensor : {"l", "x", "d a"}) result.errors->try_emplace(tensor);
    }
    for (auto& [tensor, errors] : *result.errors) {
      if (std::ranges::any_of(kTightened, [&](const Tightened& bound) {
            return matches(bound.ids, key.first) && matches(bound.tensors, tensor);
          }))
        errors.max_ratio = errors.ratio_sum = INFINITY;
    }
  }
}

}  // namespace adjudge::reports
