// One call of NVRTC.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace adjudge::device {

struct NvrtcJob {
  std::string name;
  std::string text;
  std::vector<std::string> options;
  std::vector<std::string> entries;
  /// Headers that take the place of those on disk.
  std::vector<std::string> header_names;
  std::vector<std::string> header_texts;
};

struct NvrtcResult {
  bool compiled = false;
  std::string text;  ///< The PTX, or else the compiler's message.
  std::vector<std::string> entries;
};

/// NVRTC parses one program at a time in a process. So while one job runs here, others go to
/// `adjudge-nvrtc` processes, if that program is installed. Throws CannotRun.
NvrtcResult run_nvrtc(const NvrtcJob& job);
/// The main function of `adjudge-nvrtc`.
int serve_nvrtc();
/// "13.0"
std::string nvrtc_version();

/// Strings as one, each ended by a zero byte, which none of NVRTC's can hold.
std::string pack(const std::vector<std::string>& strings);
std::vector<std::string> unpack(std::string_view packed);

}  // namespace adjudge::device
