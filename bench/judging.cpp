// The judge and the references, against what people use in their place.
#include "bench/meter.hpp"
#include "bench/stopwatch.hpp"
#include "bench/workloads.hpp"
#include "reference/reference.hpp"

namespace adjudge::bench {
namespace {

/// Times `work` on each pass of the case, and a Python peer on the whole of it.
Figure against(const char* peer, const Case& c, double items, Figure figure, const Setting& setting,
               const std::function<void(const Case&)>& work) {
  const std::vector<Case> passes = passes_of(c);
  figure.better = Figure::Better::higher;
  figure.value = items / cpu_seconds([&] {
                   for (const Case& pass : passes) work(pass);
                 });
  figure.peer = peer;
  try_peer(figure, [&] {
    const PeerTime theirs = setting.python->time(peer, c);
    figure.peer = theirs.name;
    figure.peer_value = items / theirs.seconds;
  });
  return figure;
}

/// Staging, the emulator with its checkers, the reference and the judge.
Figure judge_texture(const char* id, const Setting& setting) {
  constexpr int kPoints = 1024;
  properties::Random random(setting.seed);
  const Case c = texture_case(random, 2, 1, kPoints, false);
  Meter ours(device::open_emulator(), our_kernels(setting));
  for (const Case& pass : passes_of(c)) ours.verify(pass);
  return against("gradcheck", c, kPoints, {.id = id, .unit = "points/s", .least_advantage = 100},
                 setting, [&](const Case& pass) { ours.verify(pass); });
}

/// Values, all four gradients, and the bounds of each.
Figure spectral_reference(const char* id, const Setting& setting) {
  constexpr int kPixels = 256;
  properties::Random random(setting.seed);
  const Case c = spectral_case(random, DType::f32, kPixels);
  return against("multiprecision", c, kPixels,
                 {.id = id, .unit = "pixels/s", .least_advantage = 20}, setting,
                 [](const Case& pass) { reference::expect(pass, {.compensated_sums = true}); });
}

}  // namespace

void add_judging(Benchmarks& benchmarks, const Setting& setting) {
  const auto add = [&](const char* id, Figure (*measure)(const char*, const Setting&)) {
    benchmarks.push_back({id, [=, &setting] { return Figures{measure(id, setting)}; }});
  };
  add("harness/judge.texture", judge_texture);
  add("harness/reference.spectral", spectral_reference);
}

}  // namespace adjudge::bench
