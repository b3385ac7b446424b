// Tensor copies into shared memory. The kernel makes its own tensor map, as Triton's do.
#include <fmt/format.h>

#include <numeric>

#include "properties/calibration/probe.hpp"

namespace adjudge::properties::calibration {
namespace {

/// The inputs are a tensor of f32 that holds each element's number, from 1.
constexpr int kTensorSide = 40;
constexpr int kBoxRows = 16;

struct BoxCopy {
  int swizzle = 0;  ///< None, or 32, 64 or 128 bytes.
  int corner = 4;   ///< The box's first row and column.
  bool fills_with_nan = false;
  int offset = 0;  ///< Of the box from a multiple of 1024 bytes.
};

/// The answers are each box as it lies in shared memory.
Probe of_copies(std::string name, std::string assumption, const std::vector<BoxCopy>& copies) {
  Probe probe{.name = std::move(name),
              .assumption = std::move(assumption),
              .documented = true,
              .threads = 32,
              .inputs = Numbers(size_t{kTensorSide} * kTensorSide),
              .first_architecture = 90,
              .needs_sm_90a = true};
  std::iota(probe.inputs.begin(), probe.inputs.end(), 1.0F);
  probe.code = R"(static __device__ __align__(128) unsigned maps[8][32];
__shared__ __align__(1024) float boxes[1024];
__shared__ __align__(128) unsigned draft[32];
__shared__ unsigned long long barrier;
const unsigned box = __cvta_generic_to_shared(boxes), map = __cvta_generic_to_shared(draft),
               done = __cvta_generic_to_shared(&barrier);
if (i == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(done) : "memory");
)";
  for (int number = 0; const BoxCopy& copy : copies) {
    const int columns = copy.swizzle == 0 ? 12 : 4 << copy.swizzle;
    std::string fields;
    const auto replace = [&](std::string_view field, std::string_view type, const auto& value) {
      fields += fmt::format("\"tensormap.replace.tile.{}.shared::cta.b1024.{} [%0], {};\\n\"\n",
                            field, type, value);
    };
    replace("global_address", "b64", "%1");
    replace("rank", "b32", 1);
    for (const int axis : {0, 1}) {
      replace("box_dim", "b32", fmt::format("{}, {}", axis, axis == 0 ? columns : kBoxRows));
      replace("global_dim", "b32", fmt::format("{}, {}", axis, kTensorSide));
      replace("element_stride", "b32", fmt::format("{}, 1", axis));
    }
    replace("global_stride", "b64", fmt::format("0, {}", 4 * kTensorSide));
    replace("elemtype", "b32", 7);
    replace("interleave_layout", "b32", 0);
    replace("swizzle_mode", "b32", copy.swizzle);
    replace("fill_mode", "b32", int{copy.fills_with_nan});
    probe.code += fmt::format(R"(draft[i] = 0;
__syncwarp();
if (i == 0) asm volatile({0} :: "r"(map), "l"(in) : "memory");
__syncwarp();
asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;\n"
  "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;\nfence.proxy.async;" :: "l"(maps[{1}]), "r"(map) : "memory");
__syncwarp();
if (i == 0) asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], {7};\n"
  "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {{%3, %3}}], [%2];"
  :: "r"(box + {3}), "l"(maps[{1}]), "r"(done), "r"({4}) : "memory");
asm volatile("{{ .reg .pred p; wait: mbarrier.try_wait.parity.shared.b64 p, [%0], {5}; @!p bra wait; }}" :: "r"(done) : "memory");
for (int k = i; k < {2}; k += 32) out[{6} + k] = boxes[{3} / 4 + k];
__syncwarp();
)",
                              fields, number, columns * kBoxRows, copy.offset, copy.corner,
                              number % 2, probe.outputs, 4 * columns * kBoxRows);
    probe.outputs += size_t{kBoxRows} * columns;
    ++number;
  }
  return probe;
}

}  // namespace

std::vector<Probe> copy_probes() {
  Probe start = of_copies("tensor-copy-swizzle-start",
                          "A tensor copy's swizzle follows the bits of the shared address.",
                          {{.swizzle = 1, .offset = 128}, {.swizzle = 3, .offset = 384}});
  start.documented = false;
  return {of_copies("tensor-copy-swizzles",
                    "Tensor copies lay out a box as the emulator does, with every swizzle.",
                    {{0}, {1}, {2}, {3}}),
          start,
          of_copies("tensor-copy-fills",
                    "What lies outside the tensor becomes zero, or NaN if the map says so.",
                    {{0, -4}, {3, 28}, {0, -4, true}, {2, 28, true}})};
}

}  // namespace adjudge::properties::calibration
