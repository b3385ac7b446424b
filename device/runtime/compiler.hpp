// CUDA source to PTX, through NVRTC (loaded at run time) and a cache on disk.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace adjudge::device {

struct Source {
  std::string name;  ///< What diagnostics call it.
  std::string text;
  /// Searched in order, before the CUDA toolkit's own headers and CCCL.
  std::vector<std::filesystem::path> include_dirs;
  /// Kernels to instantiate, as C++ names: "adjudge::texture::forward<2, float>".
  std::vector<std::string> entries;
  std::vector<std::string> options;  ///< For NVRTC, beyond C++17 and line info.
  int architecture = 80;
};

struct Compiled {
  std::string ptx;
  std::vector<std::string> entries;  ///< The PTX name of each of Source::entries.
};

/// Cached by the content of the source and of the headers it reaches, the options and NVRTC's
/// version. Threads and processes may share the cache. Throws InputError with the compiler's
/// message, or CannotRun without NVRTC.
Compiled compile(const Source& source);

/// A program of the toolkit that holds NVRTC, such as "ptxas"; the bare name if it is not there.
std::filesystem::path toolkit_program(const std::string& name);

/// "NVRTC 13.0"
std::string compiler_version();

}  // namespace adjudge::device
