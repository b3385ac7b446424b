// The libraries that the substitute stands for.
#pragma once

#include <array>
#include <string_view>

namespace adjudge::substitutes {

inline constexpr std::array<std::string_view, 11> kSubstitutedLibraries{
    "libcuda.so",      "libcuda.so.1",      "libcudart.so",     "libcudart.so.12",
    "libcudart.so.13", "libcublas.so",      "libcublas.so.12",  "libcublas.so.13",
    "libcublasLt.so",  "libcublasLt.so.12", "libcublasLt.so.13"};

/// `adjudge run` links each of them in a folder of this name, which leads LD_LIBRARY_PATH.
inline constexpr std::string_view kFolderOfLinks = "adjudge-substitutes";

/// The type of the ELF section in which a cubin from NVRTC keeps its PTX, among those for users.
inline constexpr unsigned kSectionOfPtx = 0x80505458;

/// Whether `text` starts with `word`, and then has `end`.
constexpr bool starts(const char* text, std::string_view word, char end) {
  for (const char letter : word) {
    if (*text++ != letter) return false;
  }
  return *text == end;
}

}  // namespace adjudge::substitutes
