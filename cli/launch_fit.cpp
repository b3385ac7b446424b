// Holds the arguments of `adjudge launch` against the kernel's parameters.
#include <fmt/format.h>

#include <map>

#include "cli/launch_arguments.hpp"
#include "core/model/error.hpp"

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

/// What a parameter points to, if that is a type of numbers. Plain bytes and vectors of integers
/// are not listed, because kernels move all kinds of data as those.
std::optional<DType> pointee_of(const device::PtxParameter& parameter) {
  static const std::map<std::string, DType, std::less<>> pointees{
      {"bool", DType::boolean},
      {"signed char", DType::i8},
      {"short", DType::i16},
      {"unsigned short", DType::u16},
      {"int", DType::i32},
      {"unsigned int", DType::u32},
      {"long", DType::i64},
      {"long long", DType::i64},
      {"unsigned long", DType::u64},
      {"unsigned long long", DType::u64},
      {"__half", DType::f16},
      {"__half2", DType::f16},
      {"__nv_bfloat16", DType::bf16},
      {"__nv_bfloat162", DType::bf16},
      {"float", DType::f32},
      {"float2", DType::f32},
      {"float3", DType::f32},
      {"float4", DType::f32},
      {"double", DType::f64},
      {"double2", DType::f64},
      {"double3", DType::f64},
      {"double4", DType::f64}};
  std::string_view type = parameter.cpp_type;
  if (!type.ends_with('*')) return std::nullopt;
  type.remove_suffix(1);
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  const auto found = pointees.find(type);
  return found == pointees.end() ? std::nullopt : std::optional(found->second);
}

/// NumPy makes float64 and int64 by default, and a kernel would read their halves without a fault.
bool holds(DType dtype, DType pointee) {
  if (is_integer(pointee) && is_integer(dtype)) return size_of(pointee) == size_of(dtype);
  return pointee == scalar_type(dtype);
}

}  // namespace

void check_arguments(const std::vector<KernelArgument>& arguments, const device::PtxEntry& entry) {
  if (arguments.size() != entry.parameters.size()) {
    throw InputError(fmt::format("{} takes {} arguments, but --arg gives {}", entry.signature,
                                 entry.parameters.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KernelArgument& argument = arguments[i];
    const std::optional<DType> pointee = pointee_of(entry.parameters[i]);
    if (argument.is_buffer && !argument.raw && pointee && !holds(argument.dtype, *pointee)) {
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
