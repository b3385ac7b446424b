// What can be known of a kernel's speed without a GPU.
#include <fmt/format.h>

#include <algorithm>

#include "bench/meter.hpp"
#include "bench/peers.hpp"
#include "bench/workloads.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::bench {
namespace {

constexpr int kArchitecture = 90;

/// The number before `words` in what ptxas printed.
double number_before(const std::string& printed, const std::string& words) {
  const size_t end = printed.find(" " + words);
  if (end == std::string::npos) throw CannotRun("ptxas did not give its " + words);
  return std::stod(printed.substr(printed.find_last_not_of("0123456789", end - 1) + 1));
}

/// The most registers of any kernel, and the bytes that all of them spill.
Figures resources(const std::string& id, const Readings& readings, const Setting& setting) {
  Figure registers{.id = id + "/registers", .unit = "a thread", .repeatable = true};
  Figure spills{.id = id + "/spills", .unit = "bytes", .repeatable = true, .limit = 0};
  const std::filesystem::path ptx = setting.scratch / "kernel.ptx";
  for (const Reading& reading : readings) {
    write_file_atomically(ptx, *reading.ptx);
    const Finished ptxas =
        run_measured({device::toolkit_program("ptxas"), "--verbose",
                      fmt::format("--gpu-name=sm_{}a", kArchitecture), "--entry", reading.entry,
                      ptx, "--output-file", setting.scratch / "kernel.cubin"});
    const std::string printed = ptxas.out + ptxas.err;
    registers.value = std::max(registers.value, number_before(printed, "registers"));
    spills.value += number_before(printed, "bytes spill stores");
  }
  return {registers, spills};
}

double each(const Readings& readings, uint64_t device::Counts::* count, int64_t items) {
  uint64_t total = 0;
  for (const Reading& reading : readings) total += reading.counts.*count;
  return static_cast<double>(total) / static_cast<double>(items);
}

/// Warp's adjoint of a texture sample computes nothing, so it is no peer.
bool warp_does_the_same(const Case& c) { return !c.seeds || c.op != "texture.sample"; }

Figures count(const Workload& workload, const Setting& setting) {
  properties::Random random(setting.seed);
  const int64_t items = workload.counted_items;
  const std::shared_ptr<device::Device> emulator = device::open_emulator(kArchitecture);
  Meter ours(emulator, our_kernels(setting));
  std::optional<Meter> warp;
  Figures figures;
  for (const Case& pass : passes_of(workload.make(random, items))) {
    const std::string id = fmt::format("{}/{}", workload.id, name_of(pass.direction()));
    ours.verify(pass);
    const Readings readings = ours.read(pass);
    const Figure blank{.unit = "a " + workload.item, .repeatable = true};
    Figure compared = blank;
    Readings theirs;
    if (workload.counted_against_warp && warp_does_the_same(pass)) {
      compared.peer = "Warp's PTX";
      compared.least_advantage = 1;
      try_peer(compared, [&] {
        if (!warp) warp.emplace(emulator, setting.open_warp);
        theirs = warp->read(pass);
      });
    }
    const auto add = [&](Figure figure, const char* name, uint64_t device::Counts::* counter) {
      figure.id = fmt::format("{}/{}", id, name);
      figure.value = each(readings, counter, items);
      if (!figure.peer.empty() && !theirs.empty()) figure.peer_value = each(theirs, counter, items);
      figures.push_back(figure);
    };
    add(compared, "instructions", &device::Counts::instructions);
    add(compared, "sectors", &device::Counts::sectors);
    Figure conflicts = blank;
    if (pass.op == tile::kMatmul) conflicts.limit = 0;
    add(conflicts, "bank-conflicts", &device::Counts::bank_conflicts);
    for (Figure& figure : resources(id, readings, setting)) figures.push_back(std::move(figure));
  }
  return figures;
}

}  // namespace

void add_counts(Benchmarks& benchmarks, const Setting& setting) {
  for (const Workload& workload : workloads())
    benchmarks.push_back({workload.id + "/counts", [&] { return count(workload, setting); }});
}

}  // namespace adjudge::bench
