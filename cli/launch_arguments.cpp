#include "cli/launch_arguments.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/npy.hpp"

namespace adjudge::cli {
namespace {

constexpr size_t kMaxBufferBytes = size_t{1} << 31;
constexpr const char* kForms =
    "expected in:FILE[:DTYPE], out:FILE:DTYPE:SHAPE, inout:FILE:FILE[:DTYPE] or TYPE:VALUE";

std::vector<std::string> split(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
    end = text.find_first_of(separators, begin);
    parts.push_back(text.substr(begin, end - begin));
  }
  return parts;
}

/// Integers may be hexadecimal, after "0x".
template <class Number>
Number parse_number(const std::string& text, Number min, Number max) {
  const char* first = text.data() + (text.starts_with('+') ? 1 : 0);
  const char* last = text.data() + text.size();
  Number value{};
  std::from_chars_result read{};
  if constexpr (std::is_integral_v<Number>) {
    const bool hex = text.starts_with("0x");
    read = std::from_chars(first + (hex ? 2 : 0), last, value, hex ? 16 : 10);
  } else {
    read = std::from_chars(first, last, value);
  }
  if (read.ec == std::errc() && read.ptr == last && !(value < min || value > max)) return value;
  if constexpr (std::is_integral_v<Number>) {
    throw InputError(fmt::format("'{}' is not a whole number from {} to {}", text, min, max));
  }
  throw InputError(fmt::format("'{}' is not a number", text));
}

KernelArgument parse_scalar(const std::string& type, const std::string& value) {
  if (type == "u64") {
    return {.content = device::argument(parse_number<uint64_t>(value, 0, UINT64_MAX))};
  }
  if (type == "bool") {
    const bool truth = value == "true" || (value != "false" && parse_number(value, 0, 1) == 1);
    return {.dtype = DType::u8, .content = device::argument(truth)};
  }
  DType dtype{};
  try {
    dtype = parse_dtype(type);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}; {}, and a scalar may also be u64 or bool", kForms, error.what()));
  }
  Tensor scalar = Tensor::zeros(dtype, {});
  const std::vector<std::string> parts = split(value, is_complex(dtype) ? "," : "");
  if (std::ssize(parts) != scalar.scalar_count())
    throw InputError("a complex value is REAL,IMAGINARY");
  for (int64_t i = 0; i < scalar.scalar_count(); ++i) {
    if (is_integer(dtype)) {
      scalar.set_integer(i, parse_number(parts[i], range_of(dtype).min, range_of(dtype).max));
    } else {
      scalar.set(i, parse_number<double>(parts[i], -INFINITY, INFINITY));
    }
  }
  return {.dtype = dtype, .content = scalar.storage()};
}

KernelArgument parse_input(const std::string& source, const std::string& target,
                           const std::string& dtype) {
  const Tensor tensor = dtype.empty() ? load_npy(source) : load_npy(source, parse_dtype(dtype));
  return {"", true, tensor.dtype(), tensor.shape(), tensor.storage(), source, target};
}

KernelArgument parse_output(const std::string& target, const std::string& dtype,
                            const std::string& shape) {
  KernelArgument argument{.is_buffer = true, .dtype = parse_dtype(dtype), .target = target};
  for (const std::string& extent : split(shape, ",x")) {
    argument.shape.push_back(parse_number<int64_t>(extent, 0, INT64_MAX));
  }
  if (argument.shape.size() > kMaxRank ||
      count_of(argument.shape) * size_of(argument.dtype) > kMaxBufferBytes) {
    throw InputError(fmt::format("too large: the limits are 2 GiB and {} axes", kMaxRank));
  }
  return argument;
}

KernelArgument parse_parts(std::vector<std::string> parts) {
  const size_t count = parts.size();
  for (const std::string& part : parts) {
    if (part.empty()) throw InputError(kForms);
  }
  parts.resize(4);
  const std::string& kind = parts[0];
  if (kind == "in" && (count == 2 || count == 3)) return parse_input(parts[1], "", parts[2]);
  if (kind == "inout" && (count == 3 || count == 4))
    return parse_input(parts[1], parts[2], parts[3]);
  if (kind == "out" && count == 4) return parse_output(parts[1], parts[2], parts[3]);
  if (count != 2 || kind == "out" || kind == "inout") throw InputError(kForms);
  return parse_scalar(kind, parts[1]);
}

/// Sizes alone would let i32:2 stand for a float, and the kernel would compute with 3e-45.
bool fits(const KernelArgument& argument, const device::PtxParameter& parameter) {
  if ((argument.is_buffer ? sizeof(device::Address) : argument.content->size()) != parameter.bytes)
    return false;
  const bool is_float = !argument.is_buffer && !is_integer(argument.dtype);
  return parameter.type.starts_with('b') || parameter.type.starts_with('f') == is_float;
}

std::string describe(const device::PtxParameter& parameter) {
  if (parameter.type.starts_with('f')) return "an " + parameter.type;
  if (parameter.type.starts_with('b')) return fmt::format("a value of {} bytes", parameter.bytes);
  return fmt::format("{}an integer of {} bits", parameter.bytes == 8 ? "a buffer or " : "",
                     8 * parameter.bytes);
}

/// NumPy makes float64 and int64 by default, and a kernel would read their halves without a fault.
bool points_to_another_type(const device::PtxParameter& parameter, DType dtype) {
  static const std::map<std::string, DType> pointees{
      {"float", DType::f32},        {"double", DType::f64},        {"int", DType::i32},
      {"unsigned int", DType::u32}, {"long", DType::i64},          {"long long", DType::i64},
      {"__half", DType::f16},       {"__nv_bfloat16", DType::bf16}};
  for (const auto& [name, pointee] : pointees) {
    if (parameter.cpp_type != name + "*" && parameter.cpp_type != name + " const*") continue;
    if (is_integer(pointee) && is_integer(dtype)) return size_of(pointee) != size_of(dtype);
    return pointee != scalar_type(dtype);
  }
  return false;
}

}  // namespace

KernelArgument parse_argument(const std::string& text) {
  try {
    KernelArgument argument = parse_parts(split(text, ":"));
    argument.text = text;
    return argument;
  } catch (const InputError& error) {
    throw InputError(fmt::format("--arg {}: {}", text, error.what()));
  }
}

void check_arguments(const std::vector<KernelArgument>& arguments, const device::PtxEntry& entry) {
  if (arguments.size() != entry.parameters.size()) {
    throw InputError(fmt::format("{} takes {} arguments, but --arg gives {}", entry.signature,
                                 entry.parameters.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_buffer && points_to_another_type(entry.parameters[i], arguments[i].dtype)) {
      fmt::println(stderr,
                   "adjudge: warning: --arg {} is {}, but parameter {} is {}; give the --arg a "
                   "DTYPE that fits",
                   arguments[i].text, name_of(arguments[i].dtype), i + 1,
                   entry.parameters[i].cpp_type);
    }
    if (fits(arguments[i], entry.parameters[i])) continue;
    throw InputError(fmt::format("--arg {}: parameter {} of {} is {}", arguments[i].text, i + 1,
                                 entry.signature, describe(entry.parameters[i])));
  }
}

device::Dim3 parse_dim3(const std::string& option, const std::string& text) {
  try {
    std::vector<std::string> parts = split(text, ",");
    if (parts.size() > 3) throw InputError("expected X[,Y,Z]");
    parts.resize(3, "1");
    const auto extent = [&](int axis) { return parse_number<uint32_t>(parts[axis], 1, INT32_MAX); };
    return {extent(0), extent(1), extent(2)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} {}: {}", option, text, error.what()));
  }
}

}  // namespace adjudge::cli
