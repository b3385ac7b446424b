// adjudge run: a whole CUDA program, with the emulator in the GPU's place.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/gatekeeping.hpp"
#include "cli/run/nvcc.hpp"
#include "cli/run/observer.hpp"
#include "cli/setup.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/runtime/device.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"
#include "reports/text.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

struct RunRequest {
  std::vector<std::string> named;  ///< Sources, or a program and its plain arguments.
  std::vector<std::string> rest;
  std::string architecture;
  std::string out;
  std::string waivers;
  bool suite = false;
  uint64_t checked_blocks = 0;
  uint64_t budget = 0;
  uint64_t schedule = 0;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  std::vector<std::string> nvcc_flags;

  std::vector<std::string> flags_for_nvcc() const {
    std::vector<std::string> flags = nvcc_flags;
    for (const std::string& folder : include_dirs) flags.push_back("-I" + folder);
    for (const std::string& define : defines) flags.push_back("-D" + define);
    return flags;
  }
  bool has_sources() const {
    const auto is_source = [](const std::string& it) { return it.ends_with(".cu"); };
    return std::ranges::any_of(named, is_source) &&
           (is_source(named[0]) || named[0].ends_with(".cpp") || named[0].ends_with(".c"));
  }
};

/// The tests of a suite share one command line, so the folder's name may tell them apart.
std::optional<OutputFolder> claim_reports(const RunRequest& request) {
  if (request.out.empty()) return std::nullopt;
  const std::vector<std::string>& words = request.named.empty() ? request.rest : request.named;
  const std::string name = words.empty() ? "" : std::filesystem::path(words[0]).filename().string();
  const std::string folder =
      replace_all(replace_all(request.out, "%p", std::to_string(::getpid())), "%n", name);
  std::vector<std::filesystem::path> sources(request.named.begin(), request.named.end());
  sources.emplace_back(request.waivers);
  return OutputFolder(folder, reports::kRunFiles, sources);
}

/// What follows `adjudge run` to do the same again.
std::vector<std::string> replay_flags_of(const RunRequest& request,
                                         const std::string& architecture) {
  std::vector<std::string> words{"--arch", architecture};
  if (request.schedule != 0) words.push_back(fmt::format("--schedule={}", request.schedule));
  for (const std::string& flag : request.flags_for_nvcc()) words.push_back("--nvcc=" + flag);
  words.insert(words.end(), request.named.begin(), request.named.end());
  const auto dashes = words.end() - (request.has_sources() ? 0 : std::ssize(request.named));
  words.insert(dashes, "--");
  words.insert(words.end(), request.rest.begin(), request.rest.end());
  return words;
}

std::vector<std::string> command_for(const RunRequest& request, int architecture,
                                     const Substitution& substitution) {
  const std::vector<std::string> flags = request.flags_for_nvcc();
  std::vector<std::string> command = request.named;
  if (request.has_sources()) {
    command = {build_with_nvcc(request.named, flags, architecture, substitution)};
  } else if (!flags.empty()) {
    throw InputError("-I, -D and --nvcc are for building a .cu file");
  }
  command.insert(command.end(), request.rest.begin(), request.rest.end());
  return command;
}

/// Follows the program to its end. A signal that is meant to stop us goes to it, so that what was
/// found is still reported. Gives that signal, or 0.
int follow(const Process& program, Observer& observer, const sigset_t& signals) {
  constexpr timespec kPause{.tv_nsec = 50'000'000};
  constexpr int kPausesOfGrace = 40;
  int interrupted_by = 0;
  for (int pauses = 0; !program.has_ended(); pauses += interrupted_by != 0 ? 1 : 0) {
    const int signal = ::sigtimedwait(&signals, nullptr, &kPause);
    if (signal > 0 && signal != SIGCHLD) program.send(interrupted_by = signal);
    if (pauses == kPausesOfGrace) program.send(SIGKILL);
    observer.catch_up();
  }
  return interrupted_by;
}

void print_conclusion(const reports::Report& report) {
  int64_t launches = 0;
  int64_t kernels = 0;
  for (const KernelUse& kernel : report.run.kernels) {
    launches += kernel.launches;
    kernels += kernel.launches > 0 ? 1 : 0;
  }
  for (const Record& record : report.run.records) {
    for (const Gap& gap : record.gaps) {
      const char* const label = gap.is_open()  ? "NOT JUDGED"
                                : gap.declined ? "not judged"
                                               : "waived";
      fmt::println(stderr, "adjudge: {} {}", label, reports::printable(gap.what + ": " + gap.why));
    }
  }
  fmt::println(stderr, "adjudge: {}: {} in {} launch{} of {}, on the emulator ({})",
               report.headline, reports::counted(report.total.failures, "failure"), launches,
               launches == 1 ? "" : "es", reports::counted(kernels, "kernel"),
               report.run.implementation.architecture);
}

ExitStatus run_whole_program(RunRequest request) {
  if (request.named.empty() && !request.rest.empty() && request.rest[0].ends_with(".cu")) {
    request.named = {request.rest[0]};
    request.rest.erase(request.rest.begin());
  }
  const std::optional<OutputFolder> folder = claim_reports(request);
  if (request.named.empty() && request.rest.empty())
    throw InputError("name a program or a .cu file: adjudge run -- ./program ARGS");
  emulate(request.architecture);
  const device::DeviceInfo info = device::open_emulator()->info();
  Run run{.implementation = {.name = "cuda",
                             .device = info.kind,
                             .device_detail = info.detail,
                             .assumptions = info.assumptions,
                             .architecture = fmt::format("sm_{}", info.architecture)},
          .seed = request.schedule,
          .tier = "quick",
          .patterns = {"run"}};
  run.replay_flags = replay_flags_of(request, run.implementation.architecture);
  if (!request.waivers.empty())
    run.waivers = reports::load_waivers(request.waivers, run.implementation);

  const Substitution substitution;
  const std::vector<std::string> command = command_for(request, info.architecture, substitution);
  substitution.apply();
  for (const auto& [variable, value] :
       {std::pair{substitutes::kCheckedBlocksVariable, request.checked_blocks},
        {substitutes::kBudgetVariable, request.budget},
        {substitutes::kScheduleVariable, request.schedule}})
    ::setenv(variable, std::to_string(value).c_str(), 1);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Observer observer(substitution.log(), run);
  Process program(command);
  const int interrupted_by = follow(program, observer, signals);
  const Ending ending = program.wait();
  observer.conclude(ending, interrupted_by, request.suite);

  reports::sort_run(run);
  print_conclusion(folder ? reports::write_reports(run, *folder) : reports::Report(run));
  // CTest may know the status for one that skips a test.
  if (request.suite && observer.only_the_program_failed())
    return static_cast<ExitStatus>(ending.status);
  return exit_status(run);
}

}  // namespace

Command run_command() {
  const auto request = std::make_shared<RunRequest>();
  return {
      .name = "run",
      .summary = "Run a whole CUDA program under the checkers, with no GPU",
      .examples =
          "  adjudge run -- ./unit_tests --gtest_filter='Softmax.*'\n"
          "  adjudge run --out out softmax.cu -- 4\n\n"
          "A program must hold PTX and link the shared runtime: nvcc -cudart shared -lineinfo -g.",
      .options =
          {{"program", &request->named,
            "Source files to build, or a program; its arguments follow --", "FILE"},
           architecture_option(&request->architecture),
           {"--out", &request->out,
            "Where reports go; %n is the program's name and %p a number of its own", "DIR"},
           {"--waivers", &request->waivers, "Findings to let pass, each with its reason", "FILE"},
           {"--suite", &request->suite,
            "For a test launcher: a program may launch no kernel, and keeps its own exit status"},
           {"--checked-blocks", &request->checked_blocks,
            "Looks for races in only this many blocks of a launch, where that is sound", "N"},
           {"--budget", &request->budget,
            "The work after which a block is given up; 2^29 by default", "N"},
           {"--schedule", &request->schedule, "Seeds the emulator's order of warps and atomics",
            "N"},
           {"-I,--include", &request->include_dirs, "A folder of headers", "DIR"},
           {"-D,--define", &request->defines, "A macro", "NAME[=VALUE]"},
           {"--nvcc", &request->nvcc_flags, "Another flag for nvcc, as in --nvcc=--use_fast_math",
            "FLAG"}},
      .run = [request] { return run_whole_program(*request); },
      .abandon =
          [request] {
            if (std::filesystem::is_directory(request->out)) claim_reports(*request);
          },
      .rest = &request->rest};
}

}  // namespace adjudge::cli
