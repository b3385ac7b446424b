#include "device/runtime/nvrtc/job.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/child_process.hpp"
#include "device/runtime/nvrtc/shared_library.hpp"
#include "device/runtime/nvrtc/toolkit.hpp"

namespace adjudge::device {
namespace {

struct Nvrtc {
  SharedLibrary library{find_toolkit().nvrtc, "cannot load NVRTC"};
  ADJUDGE_IMPORT(nvrtcVersion);
  ADJUDGE_IMPORT(nvrtcGetErrorString);
  ADJUDGE_IMPORT(nvrtcCreateProgram);
  ADJUDGE_IMPORT(nvrtcDestroyProgram);
  ADJUDGE_IMPORT(nvrtcAddNameExpression);
  ADJUDGE_IMPORT(nvrtcCompileProgram);
  ADJUDGE_IMPORT(nvrtcGetProgramLogSize);
  ADJUDGE_IMPORT(nvrtcGetProgramLog);
  ADJUDGE_IMPORT(nvrtcGetPTXSize);
  ADJUDGE_IMPORT(nvrtcGetPTX);
  ADJUDGE_IMPORT(nvrtcGetLoweredName);
  std::string version;

  Nvrtc() {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor));
    version = fmt::format("{}.{}", major, minor);
    // NVRTC asks the loader for this by name, which fails if its folder is not on the search path.
    const auto builtins = find_toolkit().nvrtc.parent_path() / ("libnvrtc-builtins.so." + version);
    ::dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  void check(nvrtcResult result, const std::string& log = "") const {
    if (result == NVRTC_SUCCESS) return;
    throw CannotRun(fmt::format("NVRTC failed: {} {}", nvrtcGetErrorString(result), log));
  }

  template <class Measure, class Copy>
  std::string text_of(nvrtcProgram program, Measure measure, Copy copy) const {
    size_t size = 0;
    check(measure(program, &size));
    std::string text(size + 1, '\0');
    check(copy(program, text.data()));
    text.resize(text.find('\0'));
    return text;
  }
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

NvrtcResult run_here(const NvrtcJob& job) {
  const Nvrtc& api = nvrtc();
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(
      &program, job.text.c_str(), job.name.c_str(), static_cast<int>(job.header_names.size()),
      pointers_to(job.header_texts).data(), pointers_to(job.header_names).data()));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);
  for (const std::string& entry : job.entries) {
    api.check(api.nvrtcAddNameExpression(program, entry.c_str()));
  }
  const std::vector<const char*> options = pointers_to(job.options);

  const nvrtcResult status =
      api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const std::string log = api.text_of(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
  if (status == NVRTC_ERROR_COMPILATION || status == NVRTC_ERROR_INVALID_OPTION)
    return {false, log};
  api.check(status, log);

  NvrtcResult result{true, api.text_of(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX)};
  for (const std::string& entry : job.entries) {
    const char* lowered = nullptr;
    api.check(api.nvrtcGetLoweredName(program, entry.c_str(), &lowered));
    result.entries.emplace_back(lowered);
  }
  return result;
}

// A request's header is the options. Its payload is the name, the text, the number of headers,
// their names, their texts, and the entries.
// A reply's header is "ptx" or "log", and its payload that text and the entries.

NvrtcResult run_in_helper(const std::filesystem::path& helper, const NvrtcJob& job) {
  const Message request{pack(job.options),
                        pack({job.name, job.text, std::to_string(job.header_names.size())}) +
                            pack(job.header_names) + pack(job.header_texts) + pack(job.entries)};
  try {
    const Message reply = ChildProcess({helper}).exchange(request, std::chrono::hours(1));
    const std::vector<std::string> parts = unpack(reply.payload);
    return {reply.header == "ptx", parts.at(0), {parts.begin() + 1, parts.end()}};
  } catch (const Crash& crash) {
    throw CannotRun(crash.what());
  }
}

}  // namespace

NvrtcResult run_nvrtc(const NvrtcJob& job) {
  static std::mutex here;
  const std::unique_lock turn(here, std::try_to_lock);
  if (turn.owns_lock()) return run_here(job);
  const std::filesystem::path helper = installation_root() / "bin" / "adjudge-nvrtc";
  return std::filesystem::exists(helper) ? run_in_helper(helper, job) : run_here(job);
}

int serve_nvrtc() {
  try {
    while (const std::optional<Message> request = receive_from_parent()) {
      const std::vector<std::string> parts = unpack(request->payload);
      const int headers = std::stoi(parts.at(2));
      const auto names = parts.begin() + 3;
      const auto texts = names + headers;
      const NvrtcResult result = run_here({parts[0],
                                           parts[1],
                                           unpack(request->header),
                                           {texts + headers, parts.end()},
                                           {names, texts},
                                           {texts, texts + headers}});
      send_to_parent({result.compiled ? "ptx" : "log", pack({result.text}) + pack(result.entries)});
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
    return 3;
  }
}

std::string nvrtc_version() {
  // A toolkit's file is called libnvrtc.so.13.0.88, which saves loading it.
  const std::string name = find_toolkit().nvrtc.filename();
  const std::string_view prefix = "libnvrtc.so.";
  if (!name.starts_with(prefix) || std::count(name.begin(), name.end(), '.') != 4)
    return nvrtc().version;
  return name.substr(prefix.size(), name.rfind('.') - prefix.size());
}

std::string pack(const std::vector<std::string>& strings) {
  std::string packed;
  for (const std::string& each : strings) packed.append(each).push_back('\0');
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> strings;
  for (size_t end = packed.find('\0'); end != std::string_view::npos; end = packed.find('\0')) {
    strings.emplace_back(packed.substr(0, end));
    packed.remove_prefix(end + 1);
  }
  return strings;
}

}  // namespace adjudge::device
