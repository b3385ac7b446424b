// The kernels' time on a GPU, beside a peer's and the copy-bandwidth floor.
#include <fmt/format.h>

#include "bench/meter.hpp"
#include "bench/peers.hpp"
#include "bench/workloads.hpp"
#include "core/ops/op.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::bench {
namespace {

constexpr double kMicroseconds = 1e6;

/// Bytes read plus bytes written in a second, by a copy far larger than any cache.
double copy_bandwidth(device::Device& gpu) {
  constexpr uint32_t kBlock = 256;
  constexpr size_t kBytes = size_t{1} << 29;
  const auto module = gpu.load(
      device::compile({.name = "copy.cu",
                       .text = "extern \"C\" __global__ void copy(const uint4* from, uint4* to) {\n"
                               "  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                               "  to[i] = from[i];\n}\n",
                       .architecture = gpu.info().architecture})
          .ptx);
  const std::unique_ptr<device::Session> session = gpu.open_session();
  const device::Address from = session->allocate_filled(kBytes, poison(DType::f64), "from");
  const device::Address to = session->allocate(kBytes, "to");
  return 2 * kBytes /
         session
             ->launch(*module, {.entry = "copy",
                                .grid = {kBytes / 16 / kBlock},
                                .block = {kBlock},
                                .arguments = {device::argument(from), device::argument(to)},
                                .timed = true})
             .seconds;
}

/// Each input and seed read once, each output written, and each gradient read and written.
double least_bytes(const Case& c) {
  const Signature signature = signature_of(c);
  double bytes = 0;
  const auto add = [&](const TensorTypes& types, int times) {
    for (const auto& [name, type] : types)
      bytes += static_cast<double>(times * count_of(type.shape) * size_of(type.dtype));
  };
  for (const auto& [name, tensor] : c.inputs) bytes += static_cast<double>(tensor.storage().size());
  add(signature.outputs, 1);
  if (c.seeds) add(signature.grads, 2);
  return bytes;
}

double microseconds_of(Meter& meter, const Case& pass) {
  double seconds = 0;
  for (const Reading& reading : meter.read(pass)) seconds += reading.seconds;
  return kMicroseconds * seconds;
}

Figures time(const Workload& workload, const Setting& setting) {
  static const double bandwidth = copy_bandwidth(*setting.gpu);
  properties::Random random(setting.seed);
  Meter ours(setting.gpu, our_kernels(setting));
  for (const Case& pass : passes_of(workload.make(random, workload.counted_items)))
    ours.verify(pass);

  const Case c = workload.make(random, workload.timed_items);
  Figure figure{
      .id = workload.id + "/time", .unit = "us", .least_advantage = workload.least_advantage};
  Figures figures;
  double floor = 0;
  for (const Case& pass : passes_of(c)) {
    figures.push_back({.id = fmt::format("{}/{}/time", workload.id, name_of(pass.direction())),
                       .unit = "us",
                       .value = microseconds_of(ours, pass),
                       .floor = kMicroseconds * least_bytes(pass) / bandwidth});
    figure.value += figures.back().value;
    floor += figures.back().floor.value_or(0);
  }
  figure.floor = floor;
  if (figures.size() == 1) figures.clear();

  try_peer(figure, [&] {
    if (workload.timed_against_warp) {
      figure.peer = "Warp's PTX";
      Meter warp(setting.gpu, setting.open_warp);
      double theirs = 0;
      for (const Case& pass : passes_of(c)) theirs += microseconds_of(warp, pass);
      figure.peer_value = theirs;
    } else {
      figure.peer = "PyTorch";
      const PeerTime theirs = setting.python->time("on_gpu", c);
      figure.peer = theirs.name;
      figure.peer_value = kMicroseconds * theirs.seconds;
    }
  });
  figures.push_back(figure);
  return figures;
}

}  // namespace

void add_timings(Benchmarks& benchmarks, const Setting& setting) {
  for (const Workload& workload : workloads()) {
    if (workload.timed_items == 0) continue;
    benchmarks.push_back({.id = workload.id + "/gpu",
                          .measure = [&] { return time(workload, setting); },
                          .needs_gpu = true});
  }
}

}  // namespace adjudge::bench
