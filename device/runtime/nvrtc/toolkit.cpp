#include "device/runtime/nvrtc/toolkit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "core/io/files.hpp"
#include "core/io/hash.hpp"
#include "core/model/error.hpp"
#include "device/runtime/nvrtc/shared_library.hpp"

namespace adjudge::device {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibraryName = "libnvrtc.so.13";

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// NVIDIA's wheels share a folder nvidia/cu13, but a Python may have several such on its path.
std::vector<fs::path> wheel_folders() {
  std::vector<fs::path> folders;
  std::istringstream list(path_variable("ADJUDGE_CUDA_WHEELS"));
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

fs::path find_library() {
  if (fs::path chosen = path_variable("ADJUDGE_NVRTC"); !chosen.empty()) {
    if (is_file(chosen)) return chosen;
    if (is_file(chosen / kLibraryName)) return chosen / kLibraryName;
    throw CannotRun(fmt::format("ADJUDGE_NVRTC is {}, which is neither {} nor its folder",
                                chosen.string(), kLibraryName));
  }
  std::vector<fs::path> folders = wheel_folders();
  for (fs::path& folder : folders) folder /= "lib";
  folders.emplace_back(ADJUDGE_NVRTC_FOLDER);
  for (const fs::path& root :
       {path_variable("CUDA_HOME"), path_variable("CUDA_PATH"), fs::path("/usr/local/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  }
  for (const fs::path& folder : folders) {
    if (is_file(folder / kLibraryName)) return folder / kLibraryName;
  }
  return SharedLibrary(kLibraryName,
                       "compiling CUDA needs NVRTC 13; install it, or name it in ADJUDGE_NVRTC")
      .path();
}

/// The folders that hold the headers for this library, in include/.
std::vector<fs::path> header_roots(const fs::path& library) {
  std::vector<fs::path> wheels = wheel_folders();
  const fs::path beside = library.parent_path().parent_path();
  if (std::ranges::count(wheels, beside) > 0) return wheels;
  // The second is for distributions that keep libraries in lib/x86_64-linux-gnu.
  const fs::path above = fs::canonical(library).parent_path().parent_path();
  for (const fs::path& root : {above, above.parent_path(), beside}) {
    if (is_file(root / "include/cuda_fp16.h")) return {root};
  }
  return {};
}

Toolkit locate() {
  const fs::path found = fs::absolute(find_library());
  Toolkit toolkit{.nvrtc = fs::canonical(found)};
  toolkit.identity =
      fmt::format("{} {}", toolkit.nvrtc.filename().string(), fs::file_size(toolkit.nvrtc));
  const std::vector<fs::path> roots = header_roots(found);
  for (const fs::path& root : roots) {
    toolkit.include_dirs.insert(toolkit.include_dirs.end(),
                                {root / "include", root / "include/cccl"});
  }
  // Each of these comes from a wheel of its own, so any may be of another release than NVRTC.
  for (const char* header : {"cccl/cuda/std/__cccl/version.h", "cuda.h", "crt/host_config.h"}) {
    for (const fs::path& root : roots) {
      if (is_file(root / "include" / header))
        toolkit.identity += " " + hash_of_file(root / "include" / header);
    }
  }
  return toolkit;
}

}  // namespace

const Toolkit& find_toolkit() {
  static const Toolkit toolkit = locate();
  return toolkit;
}

}  // namespace adjudge::device
