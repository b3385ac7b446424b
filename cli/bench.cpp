// adjudge bench: how fast the harness and the kernels are, each beside a peer.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "bench/baseline.hpp"
#include "bench/benchmark.hpp"
#include "cli/commands.hpp"
#include "cli/selection.hpp"
#include "cli/setup.hpp"
#include "core/io/files.hpp"
#include "core/io/output_folder.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;
using bench::Benchmark;
using bench::Benchmarks;

constexpr std::array<OutputFile, 2> kBenchFiles{
    {{"bench.json", "{\n \"schema\":?,\n \"seed\":*\"processor\":"},
     {"bench.md", "Processor: *| Figure | Value |"}}};

struct BenchArguments {
  std::vector<std::string> patterns;
  std::string device = "auto";
  std::string architecture;
  std::string kernels;
  std::string python;
  std::string baseline;
  bool update_baseline = false;
  bool list = false;
  uint64_t seed = 1;
  std::string out = "out";
};

/// Peers' inputs run to hundreds of megabytes, so they do not outlast the run.
struct Scratch {
  fs::path path;

  explicit Scratch(const fs::path& out)
      : path(fs::absolute(out) / fmt::format(".bench-{}", getpid())) {
    fs::create_directories(path);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(": ") + 2);
  }
  return "unknown";
}

Benchmarks select(Benchmarks all, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const Benchmark& one) { return matches(pattern, one.id); }))
      throw CannotRun(fmt::format("no benchmark matches '{}'; see adjudge bench --list", pattern));
  }
  std::erase_if(all, [&](const Benchmark& one) {
    const auto names = [&](const std::string& pattern) { return matches(pattern, one.id); };
    return patterns.empty() ? one.slow : std::ranges::none_of(patterns, names);
  });
  return all;
}

/// Prints each figure as it comes. Returns how many benchmarks gave wrong results.
int measure(const Benchmarks& chosen, bench::Measured& measured) {
  int wrong = 0;
  for (const Benchmark& benchmark : chosen) {
    try {
      for (const bench::Figure& figure : benchmark.measure()) {
        fmt::print("{}\n", to_line(figure));
        measured.figures.push_back(figure);
      }
    } catch (const bench::WrongResult& cause) {
      fmt::print("WRONG {}   {}\n", benchmark.id, cause.what());
      ++wrong;
    }
  }
  return wrong;
}

/// Leaves out what needs a GPU, unless there is one.
void find_gpu(const BenchArguments& arguments, Benchmarks& chosen, bench::Setting& setting) {
  if (std::ranges::none_of(chosen, &Benchmark::needs_gpu)) return;
  if (resolve_device(arguments.device, arguments.architecture) == "gpu") {
    setting.gpu = device::open_gpu();
    return;
  }
  std::erase_if(chosen, [](const Benchmark& one) { return one.needs_gpu; });
  if (chosen.empty())
    throw CannotRun("these benchmarks need a GPU; --device gpu says why there is none");
  fmt::print("No GPU: the kernels' times are not measured.\n");
}

ExitStatus run_bench(const BenchArguments& arguments) {
  bench::Setting setting{.seed = arguments.seed, .kernels = kernels_folder(arguments.kernels)};
  Benchmarks all;
  for (const auto add : {bench::add_emulation, bench::add_judging, bench::add_tensor_functions,
                         bench::add_commands, bench::add_counts, bench::add_timings})
    add(all, setting);
  if (arguments.list) {
    for (const Benchmark& one : arguments.patterns.empty() ? all : select(all, arguments.patterns))
      fmt::print("{}\n", one.id);
    return kClean;
  }
  Benchmarks chosen = select(all, arguments.patterns);
  const auto is_count = [](const Benchmark& one) { return one.id.ends_with("/counts"); };
  const bool every_count =
      std::ranges::count_if(chosen, is_count) == std::ranges::count_if(all, is_count);

  emulate(arguments.architecture);
  bench::Measured measured{arguments.seed, processor_name(), "", device::compiler_version()};
  measured.architecture = fmt::format("sm_{}", device::open_emulator()->info().architecture);
  bench::CountBaseline baseline;
  if (arguments.baseline.empty()) {
    if (arguments.update_baseline) throw InputError("--update-baseline needs --baseline FILE");
  } else if (std::ranges::none_of(chosen, is_count)) {
    throw InputError("a baseline holds counts, and no pattern selects any; try '*/counts'");
  } else if (!arguments.update_baseline || fs::exists(arguments.baseline)) {
    // It is read even to be replaced, so that a mistyped name costs no other file.
    baseline = bench::CountBaseline::load(arguments.baseline);
    if (arguments.update_baseline && every_count) {
      baseline = {};
    } else {
      baseline.require_comparable(measured);
    }
  }

  find_gpu(arguments, chosen, setting);
  if (setting.gpu) measured.gpu = setting.gpu->info().detail;
  const OutputFolder out(arguments.out, kBenchFiles, {arguments.baseline});
  const Scratch scratch(out.path());
  setting.scratch = scratch.path;
  bench::PythonPeers python(oracles::find_python(arguments.python), scratch.path / "peer");
  setting.python = &python;
  setting.open_warp = [&](std::shared_ptr<device::Device> device) {
    return Setup{.impl = "warp-cuda", .python = arguments.python}.open_on(std::move(device));
  };

  const int wrong = measure(chosen, measured);
  write_file_atomically(out / "bench.json", to_json(measured));
  write_file_atomically(out / "bench.md", to_markdown(measured));
  if (wrong > 0) return kFindings;
  if (arguments.update_baseline) {
    baseline.update(measured);
    write_file_atomically(arguments.baseline, baseline.to_json());
    return kClean;
  }
  const std::vector<std::string> objections = baseline.objections(measured.figures, every_count);
  for (const std::string& line : objections) fmt::print("WORSE {}\n", line);
  return objections.empty() ? kClean : kFindings;
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  return {
      .name = "bench",
      .summary = "Measure the harness and the kernels, each beside a peer",
      .examples =
          "  adjudge bench                       everything that takes seconds\n"
          "  adjudge bench tile.matmul           registers, counts and, with a GPU, times\n"
          "  adjudge bench tier edit             whole runs of check; these take minutes\n"
          "  adjudge bench '*/counts' --baseline counts.json    fail if a count has risen",
      .options = {{"patterns", &arguments->patterns, "Globs or prefixes of benchmarks", "PATTERN"},
                  {"--list", &arguments->list, "Name the benchmarks, and run none"},
                  device_option(&arguments->device),
                  architecture_option(&arguments->architecture),
                  kernels_option(&arguments->kernels),
                  {"--python", &arguments->python, "The interpreter or environment of the peers",
                   "PATH"},
                  {"--seed", &arguments->seed, "Seeds the inputs", "N"},
                  {"--baseline", &arguments->baseline, "Counts that may not rise", "FILE"},
                  {"--update-baseline", &arguments->update_baseline,
                   "Write this run's counts to the baseline"},
                  {"--out", &arguments->out, "Where bench.json and bench.md go", "DIR"}},
      .run = [arguments] { return run_bench(*arguments); }};
}

}  // namespace adjudge::cli
