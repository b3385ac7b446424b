// adjudge launch: runs one kernel of a .cu or .ptx file on .npy files.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/gatekeeping.hpp"
#include "cli/launch_memory.hpp"
#include "cli/launch_records.hpp"
#include "cli/setup.hpp"
#include "core/io/files.hpp"
#include "core/io/hash.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "device/launch/checked.hpp"
#include "device/runtime/cache_key.hpp"
#include "device/runtime/compiler.hpp"
#include "device/runtime/debug_types.hpp"
#include "device/runtime/user_kernel.hpp"
#include "reports/merge.hpp"
#include "reports/publish.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;
using device::UserKernel;

constexpr size_t kMaxSourceBytes = size_t{256} << 20;

struct Request {
  std::string file;
  std::string entry;
  std::string grid;
  std::string block;
  uint64_t shared = 0;
  std::string checks = "all";
  std::string device = "auto";
  std::string architecture;
  uint64_t schedule = 0;
  bool fuse = false;
  std::string blocks;
  uint64_t budget = 0;
  std::string out;
  std::string waivers;
  std::vector<std::string> arguments;
  std::vector<std::string> symbols;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
};

UserKernel compile_kernel(const Request& request, const std::string& text, int architecture) {
  device::Source source{.name = request.file,
                        .text = text,
                        .include_dirs = {fs::path(request.file).parent_path()},
                        .architecture = architecture};
  source.include_dirs.insert(source.include_dirs.end(), request.include_dirs.begin(),
                             request.include_dirs.end());
  for (const std::string& define : request.defines) source.options.push_back("-D" + define);
  return device::find_kernel(std::move(source), request.entry);
}

/// The kernel is compiled again, with debug information, only if an output has holes.
MemberBytes member_bytes_of(const UserKernel& kernel) {
  return [&kernel](size_t parameter, size_t offset) -> std::vector<bool> {
    std::string ptx = kernel.ptx;
    if (std::optional<device::Source> source = kernel.source) {
      source->options.emplace_back("-G");
      try {
        ptx = device::compile(*source).ptx;
      } catch (const InputError&) {
        return {};
      }
    }
    return device::member_bytes(ptx, kernel.entry.name, parameter, offset);
  };
}

struct Job {
  std::string file;
  UserKernel kernel;
  device::Launch launch;
  std::vector<KernelArgument> arguments;
  std::vector<Symbol> symbols;

  device::LaunchResult run_on(device::Device& device, bool saves) const {
    const auto module = blaming(file, [&] { return device.load(kernel.ptx); });
    const auto session = device.open_session();
    LaunchMemory memory(*session);
    device::Launch filled = launch;
    filled.arguments = memory.pass(arguments, kernel.entry);
    memory.set(symbols, *module);
    device::LaunchResult result;
    try {
      result = blaming(file, [&] { return session->launch(*module, filled); });
    } catch (const device::Unfinished& stop) {
      result.unfinished = stop.what();
    }
    if (launch.checks && launch.blocks.empty() && !result.stopped && result.unfinished.empty() &&
        device.info().kind == "emulator") {
      memory.find_unwritten(member_bytes_of(kernel), result);
    }
    if (saves && result.unfinished.empty()) memory.save();
    return result;
  }
};

bool runs_on_gpu(const Request& request) {
  if (request.symbols.empty() && request.blocks.empty())
    return resolve_device(request.device, request.architecture) == "gpu";
  if (request.device == "gpu") throw InputError("--symbol and --blocks need the emulator");
  return false;
}

std::optional<OutputFolder> claim_folder(const Request& request) {
  if (request.out.empty()) return std::nullopt;
  return OutputFolder(request.out, reports::kRunFiles, {request.file, request.waivers});
}

ExitStatus run(const Request& request) {
  const std::optional<OutputFolder> folder = claim_folder(request);
  Job job{.file = request.file,
          .launch = {.grid = parse_dim3("--grid", request.grid),
                     .block = parse_dim3("--block", request.block),
                     .shared_bytes = request.shared,
                     .checks = request.checks == "all",
                     .schedule = request.schedule,
                     .fuse = request.fuse,
                     .work_limit = request.budget}};
  device::Launch& launch = job.launch;
  if (!request.blocks.empty()) launch.blocks = parse_blocks(request.blocks, launch.grid);
  const std::string text = device::as_plain_text(read_file(request.file, kMaxSourceBytes));
  for (const std::string& each : request.arguments) job.arguments.push_back(parse_argument(each));
  for (const std::string& each : request.symbols) job.symbols.push_back(parse_symbol(each));
  check_targets(job.arguments, job.symbols, {request.file, request.waivers});

  emulate(request.architecture);
  const bool on_gpu = runs_on_gpu(request);
  const auto device = on_gpu ? device::open_gpu() : device::open_emulator();
  const device::DeviceInfo info = device->info();
  job.kernel = compile_kernel(request, text, info.architecture);
  check_arguments(job.arguments, job.kernel.entry);
  launch.entry = job.kernel.entry.name;
  Run run{.implementation = {.name = "cuda",
                             .device = info.kind,
                             .device_detail = info.detail,
                             .compiler = job.kernel.source ? device::compiler_version() : "",
                             .assumptions = info.assumptions,
                             .code = hash_of(job.kernel.ptx),
                             .architecture = fmt::format("sm_{}", info.architecture)},
          .seed = request.schedule,
          .tier = "quick"};
  if (!request.waivers.empty())
    run.waivers = reports::load_waivers(request.waivers, run.implementation);

  fmt::println(stderr, "adjudge: {} on {}, checkers {}", job.kernel.entry.signature,
               on_gpu ? info.detail : "the emulator",
               !launch.checks ? "off"
               : on_gpu       ? "on, on the emulator"
                              : "on");
  device::LaunchResult result = job.run_on(*device, true);
  if (result.findings.empty() && on_gpu && launch.checks) {
    const auto emulator = device::open_emulator(info.architecture);
    result = device::for_the_checkers([&] { return job.run_on(*emulator, false); });
  }
  std::vector<Gap> declined;
  if (!launch.checks) declined.push_back({"the checkers", "--checks none", true});
  if (!launch.blocks.empty())
    declined.push_back({"other blocks", "--blocks " + request.blocks, true});
  add_launch_records(run, device::short_name(job.kernel.entry), result, std::move(declined));
  print_launch_records(run);
  reports::sort_run(run);
  if (folder) reports::write_reports(run, *folder);
  return exit_status(run);
}

}  // namespace

Command launch_command() {
  const auto request = std::make_shared<Request>();
  return {
      .name = "launch",
      .summary = "Run one kernel of a .cu or .ptx file on .npy files",
      .examples =
          "  adjudge launch saxpy.cu --entry saxpy --grid 4 --block 256 \\\n"
          "      --arg i32:1024 --arg f32:2.5 --arg in:x.npy --arg inout:y.npy:result.npy\n"
          "  adjudge launch reduce.cu --entry 'reduce<float, 128>' --grid 8 --block 128 \\\n"
          "      --arg in:x.npy:f32 --arg out:sums.npy:f32:8 --device emulator\n\n"
          "Each --arg is one kernel parameter, in order:\n"
          "  in:A.npy[:DTYPE]            a buffer from a file, converted if DTYPE is given\n"
          "  out:B.npy:DTYPE:SHAPE       an uninitialised buffer, saved afterwards; SHAPE is N or "
          "N,M,...\n"
          "  inout:A.npy:B.npy[:DTYPE]   a buffer from A.npy, saved to B.npy\n"
          "  scratch:DTYPE:SHAPE         an uninitialised buffer that is not saved\n"
          "  lazy:DTYPE:SHAPE[:VALUE]    up to 256 GiB of one value, which cost only what is "
          "written\n"
          "  '{ARG; ARG; ...}'           a struct by value; align:N raises a member's alignment\n"
          "  value:A.npy[:DTYPE]         a file's elements by value, as an array in a struct\n"
          "  TYPE:VALUE                  a scalar: bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 "
          "f64,\n"
          "                              or cf16 cf32 cf64 with REAL,IMAGINARY\n"
          "A.npy may also be A.npz or A.safetensors, and A.npz#NAME chooses a member.",
      .options =
          {{"file", &request->file, "CUDA source, or PTX if it ends in .ptx", "FILE", {}, true},
           {"--entry", &request->entry, "The kernel, by its C++ or PTX name", "NAME", {}, true},
           {"--grid", &request->grid, "Blocks", "X[,Y,Z]", {}, true},
           {"--block", &request->block, "Threads in a block", "X[,Y,Z]", {}, true},
           {"--shared", &request->shared, "Dynamic shared memory", "BYTES"},
           {"--arg", &request->arguments, "The next kernel parameter; see below", "ARG"},
           {"--symbol", &request->symbols, "Sets or saves a __constant__ or __device__ variable",
            "NAME=ARG"},
           {"--blocks", &request->blocks, "Runs only these blocks, such as 0,8-11,last", "LIST"},
           {"--budget", &request->budget,
            "The work after which a block is given up; 2^29 by default", "N"},
           {"--out", &request->out, "Where reports go; none are written without it", "DIR"},
           {"--waivers", &request->waivers, "Findings to let pass, each with its reason", "FILE"},
           {"--checks", &request->checks, "The emulator's checkers", "", {"all", "none"}},
           device_option(&request->device),
           architecture_option(&request->architecture),
           {"--schedule", &request->schedule, "Seeds the emulator's order of warps and atomics",
            "N"},
           {"--fuse", &request->fuse, "The emulator fuses the mul and add pairs that ptxas may"},
           {"-I,--include", &request->include_dirs, "A folder of headers", "DIR"},
           {"-D,--define", &request->defines, "A macro", "NAME[=VALUE]"}},
      .run = [request] { return run(*request); },
      .abandon =
          [request] {
            if (fs::is_directory(request->out)) claim_folder(*request);
          }};
}

}  // namespace adjudge::cli
