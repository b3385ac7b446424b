// Whole runs of `adjudge check` and `adjudge run`, on the emulator.
#include <fmt/format.h>

#include <random>
#include <sstream>

#include "bench/benchmark.hpp"
#include "core/io/files.hpp"

namespace adjudge::bench {
namespace {

namespace fs = std::filesystem;

Finished check(const Setting& setting, const fs::path& kernels,
               std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {installation_root() / "bin" / "adjudge", "check", "--device",
                                       "emulator", "--seed", std::to_string(setting.seed),
                                       "--kernels", kernels, "--out", setting.scratch / "out"});
  return run_measured(arguments);
}

/// The first run fills the PTX cache, and is not counted.
Figures tier(const std::string& name, const Setting& setting) {
  const auto run = [&](const char* jobs) {
    return check(setting, setting.kernels, {"--tier", name, "--jobs", jobs});
  };
  run("2");
  const Finished two = run("2");
  const Finished one = run("1");
  return {{.id = fmt::format("tier/{}/two-cores", name),
           .unit = "s",
           .value = two.wall_seconds,
           .peer = "one core",
           .peer_value = one.wall_seconds,
           .least_advantage = 1.8},
          {.id = fmt::format("tier/{}/memory", name),
           .unit = "MiB",
           .value = two.peak_mib,
           .limit = 2048}};
}

/// From a change to the header that all of a family's kernels include, to the family's verdict.
Figures edit(const std::string& family, const std::string& header, const Setting& setting) {
  const fs::path copy = setting.scratch / "kernels";
  fs::remove_all(copy);
  fs::copy(fs::canonical(setting.kernels), copy, fs::copy_options::recursive);
  const fs::path file = copy / family / header;
  // No earlier run can have cached this text.
  write_file_atomically(file, fmt::format("{}// {}\n", read_file(file), std::random_device()()));
  return {
      {.id = "edit/" + family, .unit = "s", .value = check(setting, copy, {family}).wall_seconds}};
}

/// Memory must not follow the number of launches, nor the size of what is allocated. It does grow
/// over the first 65,536 frees, since so many are remembered.
Figures many_launches() {
  const auto seconds_and_mib = [](const char* launches) {
    std::pair<double, double> cost;
    std::istringstream(
        run_measured({installation_root() / "bin/adjudge", "run",
                      installation_root() / "share/adjudge/bench/launches.cu", "--", launches})
            .out) >>
        cost.first >> cost.second;
    return cost;
  };
  const auto [seconds, mib] = seconds_and_mib("100000");
  return {{.id = "run/launches/time", .unit = "s", .value = seconds, .limit = 10},
          {.id = "run/launches/memory",
           .unit = "MiB",
           .value = seconds_and_mib("200000").second,
           .peer = "half as many",
           .peer_value = mib,
           .least_advantage = 0.9}};
}

/// Recording a tape and judging it, with its kernels. Ten times the launches may take ten times as
/// much, and a little more. The first run fills the caches, and is not counted.
Figures long_tapes(const Setting& setting) {
  const auto run = [&](const char* launches) {
    return run_measured({installation_root() / "bin/adjudge", "check", "--device", "emulator",
                         "--jobs", "1", "--out", setting.scratch / "out", "--script",
                         installation_root() / "share/adjudge/bench/long_tape.py", "--", launches});
  };
  run("2");
  const Finished shorter = run("1000");
  const Finished longer = run("10000");
  const auto linear = [](const char* id, const char* unit, double value, double tenth) {
    return Figure{.id = id,
                  .unit = unit,
                  .value = value,
                  .peer = "10 times a tenth",
                  .peer_value = 10 * tenth,
                  .least_advantage = 0.9};
  };
  return {{.id = "tape/1000/time", .unit = "s", .value = shorter.cpu_seconds, .limit = 120},
          {.id = "tape/1000/memory", .unit = "MiB", .value = shorter.peak_mib},
          linear("tape/10000/time", "s", longer.cpu_seconds, shorter.cpu_seconds),
          linear("tape/10000/memory", "MiB", longer.peak_mib, shorter.peak_mib)};
}

}  // namespace

void add_commands(Benchmarks& benchmarks, const Setting& setting) {
  benchmarks.push_back(
      {.id = "tape", .measure = [&setting] { return long_tapes(setting); }, .slow = true});
  benchmarks.push_back({.id = "run/launches", .measure = many_launches, .slow = true});
  for (const std::string name : {"quick", "full"})
    benchmarks.push_back({.id = "tier/" + name,
                          .measure = [=, &setting] { return tier(name, setting); },
                          .slow = true});
  for (const auto& [family, header] : {std::pair{"texture", "address.cuh"},
                                       {"volume", "cell.cuh"},
                                       {"tile", "tile.cuh"},
                                       {"spectral", "arithmetic.cuh"},
                                       {"math", "types.cuh"}}) {
    benchmarks.push_back({.id = fmt::format("edit/{}", family),
                          .measure = [=, &setting] { return edit(family, header, setting); },
                          .slow = true});
  }
}

}  // namespace adjudge::bench
