// Holds the arguments of `adjudge launch` against the kernel's parameters.
#include <fmt/format.h>

#include "cli/launch_arguments.hpp"
#include "core/model/error.hpp"
#include "device/runtime/user_kernel.hpp"

namespace adjudge::cli {
namespace {

/// Sizes alone would let i32:2 stand for a float, and the kernel would compute with 3e-45.
bool fits(const KernelArgument& argument, const device::PtxParameter& parameter) {
  if (argument.is_struct) {
    return round_up(argument.passed_bytes(), std::max<size_t>(parameter.alignment, 1)) ==
           parameter.bytes;
  }
  if (argument.passed_bytes() != parameter.bytes) return false;
  const bool is_float = !argument.is_buffer && !is_integer(argument.dtype);
  return parameter.type.starts_with('b') || parameter.type.starts_with('f') == is_float;
}

std::string describe(const device::PtxParameter& parameter) {
  if (parameter.type.starts_with('f')) return "an " + parameter.type;
  if (parameter.type.starts_with('b')) return fmt::format("a value of {} bytes", parameter.bytes);
  return fmt::format("{}an integer of {} bits", parameter.bytes == 8 ? "a buffer or " : "",
                     8 * parameter.bytes);
}

}  // namespace

void check_arguments(const std::vector<KernelArgument>& arguments, const device::PtxEntry& entry) {
  if (arguments.size() != entry.parameters.size()) {
    throw InputError(fmt::format("{} takes {} arguments, but --arg gives {}", entry.signature,
                                 entry.parameters.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KernelArgument& argument = arguments[i];
    const std::optional<DType> pointee = device::pointee_of(entry.parameters[i]);
    if (argument.is_buffer && !argument.raw && pointee &&
        !device::holds(argument.dtype, *pointee)) {
      throw InputError(
          fmt::format("--arg {} is {}, but parameter {} is {}; give it the DTYPE {}, or end it in "
                      ":raw to pass the bytes as they are",
                      argument.text, name_of(argument.dtype), i + 1, entry.parameters[i].cpp_type,
                      name_of(*pointee)));
    }
    if (fits(arguments[i], entry.parameters[i])) continue;
    throw InputError(fmt::format(
        "--arg {}: parameter {} of {} is {}{}", argument.text, i + 1, entry.signature,
        describe(entry.parameters[i]),
        argument.is_struct ? fmt::format(", and this has {}", argument.passed_bytes()) : ""));
  }
}

}  // namespace adjudge::cli
