#include "device/runtime/nvrtc/toolkit.hpp"

#include <fmt/format.h>

#include "core/io/files.hpp"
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

fs::path find_library() {
  if (fs::path chosen = path_variable("ADJUDGE_NVRTC"); !chosen.empty()) {
    if (is_file(chosen)) return chosen;
    if (is_file(chosen / kLibraryName)) return chosen / kLibraryName;
    throw CannotRun(fmt::format("ADJUDGE_NVRTC is {}, which is neither {} nor its folder",
                                chosen.string(), kLibraryName));
  }
  std::vector<fs::path> folders{ADJUDGE_NVRTC_FOLDER};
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

Toolkit locate() {
  const fs::path found = fs::absolute(find_library());
  Toolkit toolkit{.nvrtc = fs::canonical(found)};
  toolkit.identity =
      fmt::format("{} {}", toolkit.nvrtc.filename().string(), fs::file_size(toolkit.nvrtc));
  // The second is for distributions that keep libraries in lib/x86_64-linux-gnu.
  const fs::path above = toolkit.nvrtc.parent_path().parent_path();
  for (const fs::path& root : {above, above.parent_path(), found.parent_path().parent_path()}) {
    const fs::path include = root / "include";
    if (!is_file(include / "cuda_fp16.h")) continue;
    toolkit.include_dirs = {include, include / "cccl"};
    const fs::path version = include / "cccl/cuda/std/__cccl/version.h";
    toolkit.identity += is_file(version) ? read_file(version) : " without CCCL";
    break;
  }
  return toolkit;
}

}  // namespace

const Toolkit& find_toolkit() {
  static const Toolkit toolkit = locate();
  return toolkit;
}

}  // namespace adjudge::device
