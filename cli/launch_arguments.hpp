// What `adjudge launch` passes to a kernel: the text of --arg, --symbol, --grid, --block and
// --blocks.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "device/runtime/device.hpp"
#include "device/runtime/ptx_entries.hpp"

namespace adjudge::cli {

/// A buffer, or else a value: a scalar, a struct or a file's bytes.
struct KernelArgument {
  std::string text;  ///< As the user wrote it.
  bool is_buffer = false;
  DType dtype = DType::i64;
  Shape shape;
  /// A value's bytes or a buffer's content. An `out` buffer has none, and a struct has zeros.
  std::optional<Bytes> content;
  bool raw = false;              ///< Its bytes go as they are, whatever the kernel points to.
  std::filesystem::path source;  ///< Where the content came from, if from a file.
  std::filesystem::path target;  ///< Where to save the buffer afterwards, if anywhere.
  std::optional<Bytes> fill;     ///< A lazy buffer's element.
  bool is_struct = false;
  std::vector<KernelArgument> members;
  size_t offset = 0;  ///< In the struct around it.
  size_t alignment = 1;

  size_t buffer_bytes() const { return count_of(shape) * size_of(dtype); }
  size_t passed_bytes() const { return is_buffer ? sizeof(device::Address) : content->size(); }
};

/// A __device__ or __constant__ variable and what it is set to. A buffer stands for its content.
struct Symbol {
  std::string name;
  KernelArgument value;
};

inline size_t round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

/// Loads the file that it names, if any. Throws InputError.
KernelArgument parse_argument(const std::string& text);
/// NAME=ARG. Throws InputError.
Symbol parse_symbol(const std::string& text);
/// Throws InputError if saving a buffer would replace one of the `sources`, an input, another
/// output, or a file that is no .npy.
void check_targets(const std::vector<KernelArgument>& arguments, const std::vector<Symbol>& symbols,
                   std::vector<std::filesystem::path> sources);
/// Throws InputError unless the arguments fit the kernel in number, size and kind, and each
/// buffer's dtype is what its C++ parameter points to.
void check_arguments(const std::vector<KernelArgument>& arguments, const device::PtxEntry& entry);
/// "X[,Y,Z]". Throws InputError, naming the option.
device::Dim3 parse_dim3(const std::string& option, const std::string& text);
/// Such as "0,8-11,last". Throws InputError.
std::vector<Range> parse_blocks(const std::string& text, const device::Dim3& grid);

}  // namespace adjudge::cli
