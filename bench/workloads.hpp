// Typical work for the kernels, at any size.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/case.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::bench {

struct Workload {
  std::string id;    ///< "texture.sample/2d.f32x4.coherent"
  std::string item;  ///< "sample"
  /// A case of this many items. It has seeds if the adjoint is part of the work.
  std::function<Case(properties::Random&, int64_t items)> make;
  int64_t counted_items = 0;  ///< Few enough to emulate and to judge.
  int64_t timed_items = 0;  ///< Enough to fill a GPU and overflow its cache; 0 if it is not timed.
  /// Whether Warp's own PTX is the peer, in counts and in time. If not, peers/on_gpu.py has one.
  bool counted_against_warp = false;
  bool timed_against_warp = false;
  double least_advantage = 1;  ///< Over the peer on a GPU.
};

const std::vector<Workload>& workloads();

void add_mesh_workloads(std::vector<Workload>& all);

Case texture_case(properties::Random& random, int dims, int channels, int64_t samples,
                  bool coherent);
Case spectral_case(properties::Random& random, DType paths, int64_t pixels);

}  // namespace adjudge::bench
