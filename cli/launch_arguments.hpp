// What `adjudge launch` passes to a kernel: the text of --arg, --grid and --block.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "device/runtime/device.hpp"
#include "device/runtime/ptx_entries.hpp"

namespace adjudge::cli {

/// A buffer, or else a scalar.
struct KernelArgument {
  std::string text;  ///< As the user wrote it.
  bool is_buffer = false;
  DType dtype = DType::i64;
  Shape shape;
  /// A scalar's value or a buffer's content. An `out` buffer has none.
  std::optional<Bytes> content;
  bool raw = false;              ///< Its bytes go as they are, whatever the kernel points to.
  std::filesystem::path source;  ///< Where the content came from, if from a file.
  std::filesystem::path target;  ///< Where to save the buffer afterwards, if anywhere.
};

/// Loads the file that it names, if any. Throws InputError.
KernelArgument parse_argument(const std::string& text);
/// Throws InputError if saving a buffer would replace one of the `sources`, an input, another
/// output, or a file that is no .npy.
void check_targets(const std::vector<KernelArgument>& arguments,
                   std::vector<std::filesystem::path> sources);
/// Throws InputError unless the arguments fit the kernel in number, size and kind, and each
/// buffer's dtype is what its C++ parameter points to.
void check_arguments(const std::vector<KernelArgument>& arguments, const device::PtxEntry& entry);
/// "X[,Y,Z]". Throws InputError, naming the option.
device::Dim3 parse_dim3(const std::string& option, const std::string& text);

}  // namespace adjudge::cli
