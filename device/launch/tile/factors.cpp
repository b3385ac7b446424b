#include "device/launch/tile/factors.hpp"

#include <fmt/format.h>

#include "core/ops/tile/factors.hpp"
#include "device/launch/tile/plan.hpp"

namespace adjudge::device::tile {
namespace {

using namespace adjudge::tile;

constexpr const char* kFactorHeader = "tile/factor_entries.cuh";

Outputs launch_pivoted(const Case& c, Staging& staging) {
  const bool forward = c.direction() == Direction::forward;
  const DType dtype = c.input("a").dtype();
  const int64_t n = c.input("a").extent(1);
  Plan plan(staging);
  arguments::System system{.batches = plan.batches(),
                           .matrix_slot = plan.place(n, n, dtype, Pitch::odd_elements),
                           .slots = {plan.place(1, n, DType::i32, Pitch::odd_chunks)}};
  if (!forward) system.slots[1] = plan.place(n, n, dtype, Pitch::odd_elements);
  const LaunchShape shape = plan.shape(n);
  system.matrix = plan.input("a");
  const Kernel kernel{kFactorHeader,
                      fmt::format("tile::pivoted_{}<{}, {}>", forward ? "forward" : "backward",
                                  type_name(dtype), c.op == kLdlt)};
  if (forward) {
    staging.launch(kernel, shape, system, plan.output("factors"), plan.output("pivots"),
                   plan.output("info"));
  } else {
    staging.launch(kernel, shape, system,
                   arguments::SystemGradients{plan.seed("factors"), plan.gradient("a")});
  }
  Outputs outputs = staging.finish();
  outputs.deterministic = true;
  return outputs;
}

Outputs launch_fourier(const Case& c, Staging& staging) {
  const bool forward = c.direction() == Direction::forward;
  const DType dtype = c.input("a").dtype();
  const int64_t n = c.input("a").extent(1);
  Plan plan(staging);
  const auto row = [&] { return plan.place(1, n, dtype, Pitch::odd_chunks); };
  arguments::Transform transform{
      .batches = plan.batches(), .slots = {row(), row()}, .sign = c.op == kFft ? -1 : 1};
  // Each thread has two butterflies of four.
  const LaunchShape shape = plan.shape(n / 8);
  transform.from = forward ? plan.input("a") : plan.seed("out");
  transform.to = forward ? plan.output("out") : plan.gradient("a");
  staging.launch({kFactorHeader, fmt::format("tile::fft_{}<{}>", forward ? "forward" : "backward",
                                             type_name(scalar_type(dtype)))},
                 shape, transform);
  Outputs outputs = staging.finish();
  outputs.deterministic = true;
  return outputs;
}

}  // namespace

void add_factor_launchers(Launchers& launchers) {
  for (const char* op : kPivoted) launchers.emplace(op, launch_pivoted);
  for (const char* op : kTransforms) launchers.emplace(op, launch_fourier);
}

}  // namespace adjudge::device::tile
