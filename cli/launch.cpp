// adjudge launch: runs one kernel of a .cu or .ptx file on .npy files.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/launch_arguments.hpp"
#include "cli/setup.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/npy.hpp"
#include "device/launch/checked.hpp"
#include "device/runtime/cache_key.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;
using device::PtxEntry;

constexpr size_t kMaxSourceBytes = size_t{256} << 20;

struct Request {
  std::string file;
  std::string entry;
  std::string grid;
  std::string block;
  uint64_t shared = 0;
  std::string checks = "all";
  std::string device = "auto";
  uint64_t schedule = 0;
  bool fuse = false;
  std::vector<std::string> arguments;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
};

struct Kernel {
  std::string ptx;
  PtxEntry entry;
};

Kernel pick_kernel(std::string ptx, const std::string& name, const std::string& file) {
  const std::vector<PtxEntry> entries = device::entries_of(ptx);
  const std::vector<PtxEntry> named = device::entries_named(entries, name);
  if (named.size() == 1) return {std::move(ptx), named[0]};
  if (!named.empty()) {
    throw InputError(
        fmt::format("{}: '{}' could be any of:{}", file, name, device::list_of(named)));
  }
  throw InputError(fmt::format("{} has no kernel named '{}'; its kernels are:{}", file, name,
                               device::list_of(entries)));
}

/// The name of an `extern "C"` kernel does not spell its parameters' types, but the name of a
/// template that is instantiated to match it does.
void find_cpp_types(device::Source source, PtxEntry& entry) {
  if (entry.parameters.empty() || !entry.parameters[0].cpp_type.empty()) return;
  source.text += "\ntemplate <class... Types> __global__ void adjudge_twin(Types...) {}\n";
  source.entries = {fmt::format("static_cast<decltype(&{})>(&adjudge_twin)", entry.name)};
  try {
    const device::Compiled twin = device::compile(source);
    entry.parameters = pick_kernel(twin.ptx, twin.entries[0], source.name).entry.parameters;
  } catch (const InputError&) {
    return;  // The kernel is in a namespace, which its name does not tell either.
  }
}

Kernel compile_kernel(const Request& request, const std::string& text, int architecture) {
  device::Source source{.name = request.file,
                        .text = text,
                        .include_dirs = {fs::path(request.file).parent_path()},
                        .architecture = architecture};
  source.include_dirs.insert(source.include_dirs.end(), request.include_dirs.begin(),
                             request.include_dirs.end());
  for (const std::string& define : request.defines) source.options.push_back("-D" + define);

  // A template has no code until it is instantiated, which takes its name before the compile.
  if (request.entry.ends_with('>')) source.entries = {request.entry};
  device::Compiled compiled = device::compile(source);
  Kernel kernel =
      pick_kernel(std::move(compiled.ptx),
                  source.entries.empty() ? request.entry : compiled.entries[0], request.file);
  find_cpp_types(source, kernel.entry);
  return kernel;
}

/// Allocates the buffers and fills in the launch's arguments. A scalar's address is 0.
std::vector<device::Address> upload(const std::vector<KernelArgument>& arguments,
                                    device::Session& session, device::Launch& launch) {
  std::vector<device::Address> addresses(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KernelArgument& argument = arguments[i];
    if (argument.is_buffer) {
      addresses[i] = session.allocate(count_of(argument.shape) * size_of(argument.dtype),
                                      argument.content ? argument.source : argument.target);
      if (argument.content) session.write(addresses[i], *argument.content);
    }
    launch.arguments.push_back(argument.is_buffer ? device::argument(addresses[i])
                                                  : *argument.content);
  }
  return addresses;
}

void save(const KernelArgument& argument, device::Session& session, device::Address address) {
  Bytes bytes(count_of(argument.shape) * size_of(argument.dtype));
  session.read(address, bytes);
  save_npy(Tensor::from_bytes(argument.dtype, argument.shape, std::move(bytes)), argument.target);
}

std::shared_ptr<const device::Module> load(device::Device& device, const Kernel& kernel,
                                           const std::string& file) {
  try {
    return device.load(kernel.ptx);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  }
}

/// Prints the findings, and says whether there were none.
bool run_on(device::Device& device, const Kernel& kernel, const std::string& file,
            device::Launch launch, const std::vector<KernelArgument>& arguments, bool saves) {
  const auto module = load(device, kernel, file);
  const auto session = device.open_session();
  const std::vector<device::Address> addresses = upload(arguments, *session, launch);
  const device::LaunchResult result = session->launch(*module, launch);
  for (const std::string& finding : result.findings) fmt::println("{}", finding);
  for (size_t i = 0; saves && i < arguments.size(); ++i) {
    if (!arguments[i].target.empty()) save(arguments[i], *session, addresses[i]);
  }
  return result.findings.empty();
}

ExitStatus run(const Request& request) {
  device::Launch launch{.grid = parse_dim3("--grid", request.grid),
                        .block = parse_dim3("--block", request.block),
                        .shared_bytes = request.shared,
                        .checks = request.checks == "all",
                        .schedule = request.schedule,
                        .fuse = request.fuse};
  const std::string text = device::as_plain_text(read_file(request.file, kMaxSourceBytes));
  std::vector<KernelArgument> arguments;
  arguments.reserve(request.arguments.size());
  for (const std::string& each : request.arguments) arguments.push_back(parse_argument(each));
  check_targets(arguments, {request.file});

  const bool on_gpu = resolve_device(request.device) == "gpu";
  const auto device = on_gpu ? device::open_gpu() : device::open_emulator();
  const Kernel kernel = fs::path(request.file).extension() == ".ptx"
                            ? pick_kernel(text, request.entry, request.file)
                            : compile_kernel(request, text, device->info().architecture);
  check_arguments(arguments, kernel.entry);
  launch.entry = kernel.entry.name;

  fmt::println(stderr, "adjudge: {} on {}, checkers {}", kernel.entry.signature,
               on_gpu ? device->info().detail : "the emulator",
               !launch.checks ? "off"
               : on_gpu       ? "on, on the emulator"
                              : "on");
  const bool clean = run_on(*device, kernel, request.file, launch, arguments, true);
  if (!clean || !on_gpu || !launch.checks) return clean ? kClean : kFindings;
  const auto emulator = device::open_emulator(device->info().architecture);
  return device::for_the_checkers(
             [&] { return run_on(*emulator, kernel, request.file, launch, arguments, false); })
             ? kClean
             : kFindings;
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
           {"--checks", &request->checks, "The emulator's checkers", "", {"all", "none"}},
           device_option(&request->device),
           {"--schedule", &request->schedule, "Seeds the emulator's order of warps and atomics",
            "N"},
           {"--fuse", &request->fuse, "The emulator fuses the mul and add pairs that ptxas may"},
           {"-I,--include", &request->include_dirs, "A folder of headers", "DIR"},
           {"-D,--define", &request->defines, "A macro", "NAME[=VALUE]"}},
      .run = [request] { return run(*request); }};
}

}  // namespace adjudge::cli
