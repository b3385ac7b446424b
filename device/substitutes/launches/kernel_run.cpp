#include "device/substitutes/launches/kernel_run.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/modules/lines.hpp"
#include "device/substitutes/nested/family.hpp"

namespace adjudge::substitutes {
namespace {

constexpr size_t kMostPrinted = size_t{256} << 20;

uint64_t setting(const char* variable, uint64_t otherwise) {
  const char* const text = std::getenv(variable);
  const uint64_t value = text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
  return value != 0 ? value : otherwise;
}

struct RunSettings {
  const uint64_t budget = setting(kBudgetVariable, emulator::Launch{}.budget);
  const uint64_t schedule = setting(kScheduleVariable, 0);
  const uint64_t checked_blocks = setting(kCheckedBlocksVariable, 0);
};

/// The first, the last, and pairs between, since a block most often races with its neighbour.
std::vector<uint64_t> spread_blocks(uint64_t count, uint64_t all) {
  std::vector<uint64_t> blocks(count);
  for (uint64_t i = 1; i < count; ++i) {
    const bool is_neighbour = i % 2 == 1 && i + 1 < count;
    blocks[i] = is_neighbour ? blocks[i - 1] + 1 : uint64_t(__uint128_t{all - 1} * i / (count - 1));
  }
  return blocks;
}

class Progress {
 public:
  Progress(const std::string& kernel, uint64_t blocks) : kernel_(kernel), blocks_(blocks) {}

  void at(uint64_t done) {
    if (Clock::now() - last_ >= std::chrono::seconds(1)) show(done);
  }
  void end() {
    if (shown_) show(blocks_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void show(uint64_t done) {
    tell(Topic::progress, {kernel_, std::to_string(done), std::to_string(blocks_)});
    last_ = Clock::now();
    shown_ = true;
  }

  const std::string& kernel_;
  uint64_t blocks_;
  Clock::time_point last_ = Clock::now();
  bool shown_ = false;
};

CUresult error_of(const emulator::Result& stopped) {
  const std::string& kind = stopped.findings.back().kind;
  if (!stopped.assertions.empty()) return CUDA_ERROR_ASSERT;
  if (kind == "misaligned") return CUDA_ERROR_MISALIGNED_ADDRESS;
  if (kind == "deadlock" || kind == "runaway") return CUDA_ERROR_LAUNCH_TIMEOUT;
  const bool is_of_address = kind == "out-of-bounds" || kind == "use-after-free";
  return is_of_address ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_LAUNCH_FAILED;
}

void pass_on(const KernelRun& run, emulator::Result& result) {
  hold_printed(result.printed);
  if (result.printed.size() >= kMostPrinted) {
    note({run.function->name, "printf", run.site.text(),
          fmt::format("{}: {} prints more than {} MiB, and the rest is dropped", run.site.text(),
                      run.name(), kMostPrinted >> 20)});
  }
  std::fputs(result.assertions.c_str(), stderr);
  if (result.stopped && !run.shape.cooperative && run.function->decoded().program.grid_workspace &&
      result.findings.back().text.find(": trap") != std::string::npos) {
    result.findings.back().text += "; grid.sync() needs cudaLaunchCooperativeKernel";
  }
  for (const auto* list : {&result.findings, &result.notes}) {
    for (const auto& [kind, place, text] : *list) {
      (list == &result.notes ? note : report)(
          {run.function->name, kind, place, fmt::format("{}; {}", text, run.origin())});
    }
  }
}

}  // namespace

void KernelRun::run(Footprint& footprint) const { run_family(*this, footprint); }

std::shared_ptr<emulator::DeviceRuntime> KernelRun::run_alone(
    Footprint& footprint, emulator::MakeRuntime make_runtime) const {
  auto* const owner = static_cast<Context*>(find_object(context));
  if (owner == nullptr || owner->sticky_error != CUDA_SUCCESS) return nullptr;
  const std::string& kernel = function->name;
  DecodedKernel& decoded = function->decoded();
  const RunSettings& settings = the<RunSettings>();
  const uint64_t blocks = volume_of(shape.grid);
  Progress progress(kernel, blocks);

  emulator::Launch launch = shape;
  launch.entry = kernel;
  launch.arguments = arguments;
  launch.architecture = architecture();
  launch.budget = settings.budget;
  launch.schedule = settings.schedule;
  launch.touches = &footprint.touches;
  launch.make_runtime = std::move(make_runtime);
  launch.runs_alone = !parents_line.empty();
  launch.skips_delays = true;
  launch.wait_until = footprint.wait_until;
  launch.most_printed = kMostPrinted;
  launch.coverage = &decoded.coverage;
  launch.progress = [&](uint64_t done) { progress.at(done); };
  if (settings.checked_blocks != 0 && settings.checked_blocks < blocks &&
      !decoded.entry.blocks_may_synchronise && volume_of(shape.cluster) <= 1) {
    launch.followed_blocks = spread_blocks(settings.checked_blocks, blocks);
    decline(brief_name(kernel),
            fmt::format("races were looked for in only {} blocks of each larger launch of {}",
                        settings.checked_blocks, name()));
  }

  if (!footprint.wait_until) tell(Topic::launch, {kernel});  // Otherwise this is its second try.
  emulator::Result result;
  try {
    result = machine().launch(decoded.module, launch);
  } catch (const emulator::Error& error) {
    result.unfinished = error.what();
  }
  progress.end();
  tell_reached(kernel, decoded);
  pass_on(*this, result);
  if (!result.unfinished.empty()) {
    stop(brief_name(kernel),
         fmt::format("the emulator gave up on {}, {}: {}", name(), origin(), result.unfinished));
  }
  if (!result.stopped) return result.runtime;
  owner->sticky_error = error_of(result);
  leave_unjudged(brief_name(kernel),
                 fmt::format("a fault stopped {}, {}, so the rest of it and all later "
                             "work in its context did not run",
                             name(), origin()));
  return nullptr;
}

std::string KernelRun::origin() const {
  if (parents_line.empty()) return "launched at " + site.text();
  return fmt::format("launched at {} by a kernel, under the launch at {}", parents_line,
                     site.text());
}

std::string KernelRun::name() const { return "the kernel " + brief_name(function->name); }

void KernelRun::describe(CUgraphNodeParams& node) const {
  node.kernel = {.func = function->handle<CUfunction>(),
                 .gridDimX = shape.grid[0],
                 .gridDimY = shape.grid[1],
                 .gridDimZ = shape.grid[2],
                 .blockDimX = shape.block[0],
                 .blockDimY = shape.block[1],
                 .blockDimZ = shape.block[2],
                 .sharedMemBytes = unsigned(shape.shared_bytes),
                 .kernelParams = const_cast<void**>(argument_pointers.data()),
                 .ctx = context};
}

}  // namespace adjudge::substitutes
