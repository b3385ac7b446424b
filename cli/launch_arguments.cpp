#include "cli/launch_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/npy.hpp"
#include "core/op.hpp"
#include "core/tensor_file.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRaw = "raw";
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
  if (type == "bool" && (value == "true" || value == "false"))
    return {.dtype = DType::boolean, .content = device::argument(value == "true")};
  DType dtype{};
  try {
    dtype = parse_dtype(type);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}; {}", kForms, error.what()));
  }
  Tensor scalar = Tensor::zeros(dtype, {});
  const std::vector<std::string> parts = split(value, is_complex(dtype) ? "," : "");
  if (std::ssize(parts) != scalar.scalar_count())
    throw InputError("a complex value is REAL,IMAGINARY");
  for (int64_t i = 0; i < scalar.scalar_count(); ++i) {
    if (is_integer(dtype)) {
      scalar.set_integer(i, parse_number(parts[i], range_of(dtype).min, range_of(dtype).max));
    } else {
      const auto number = parse_number<double>(parts[i], -INFINITY, INFINITY);
      if (const std::string cause = misfit(dtype, number); !cause.empty())
        throw InputError("the value is " + cause);
      scalar.set(i, number);
    }
  }
  return {.dtype = dtype, .content = scalar.storage()};
}

using Parts = std::span<const std::string>;

std::string joined(Parts parts) { return fmt::to_string(fmt::join(parts, ":")); }

bool names_a_type(const std::string& word) {
  try {
    return word == kRaw || size_of(parse_dtype(word)) > 0;
  } catch (const InputError&) {
    return false;
  }
}

/// FILE or FILE#MEMBER.
std::pair<fs::path, std::string> file_and_member(const std::string& source) {
  std::error_code error;
  for (size_t at = source.find('#'); at != std::string::npos && !fs::exists(source, error);
       at = source.find('#', at + 1)) {
    if (fs::is_regular_file(source.substr(0, at), error))
      return {source.substr(0, at), source.substr(at + 1)};
  }
  return {source, ""};
}

bool names_a_file(Parts parts) {
  std::error_code error;
  return fs::exists(file_and_member(joined(parts)).first, error);
}

/// A path may have colons of its own, so the source ends where it names a file.
size_t parts_of_source(Parts parts) {
  std::vector<size_t> ends;
  for (size_t end = 1; end < parts.size(); ++end) {
    if (names_a_file(parts.first(end))) ends.push_back(end);
  }
  if (ends.size() > 1) {
    throw InputError(fmt::format("the input could be '{}' or '{}'; rename one of them",
                                 joined(parts.first(ends[0])), joined(parts.first(ends[1]))));
  }
  return ends.empty() ? 1 : ends[0];
}

KernelArgument parse_input(Parts parts, bool saved) {
  std::string dtype;
  if (parts.size() > 1 && names_a_type(parts.back())) {
    dtype = parts.back();
    parts = parts.first(parts.size() - 1);
  }
  if (saved && parts.size() < 2) throw InputError(kForms);
  // A word that is left over after the file was meant for a dtype.
  if (!saved && parts.size() > 1 && !names_a_file(parts) &&
      names_a_file(parts.first(parts.size() - 1)))
    parse_dtype(parts.back());
  const size_t end = saved ? parts_of_source(parts) : parts.size();
  if (parts.size() > end + 1 && parts[parts.size() - 2].ends_with(".npy"))
    parse_dtype(parts.back());
  const auto [file, member] = file_and_member(joined(parts.first(end)));
  Tensor tensor = load_tensor(file, member);
  if (!dtype.empty() && dtype != kRaw) convert(tensor, parse_dtype(dtype), file.string());
  return {"",
          true,
          tensor.dtype(),
          tensor.shape(),
          tensor.storage(),
          dtype == kRaw,
          file,
          joined(parts.subspan(end))};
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

KernelArgument parse_parts(const std::vector<std::string>& all) {
  if (all.size() < 2 || std::ranges::any_of(all, &std::string::empty)) throw InputError(kForms);
  const std::string& kind = all[0];
  Parts parts = std::span(all).subspan(1);
  if (kind == "in" || kind == "inout") return parse_input(parts, kind == "inout");
  if (kind != "out" && parts.size() == 1) return parse_scalar(kind, parts[0]);
  const bool raw = parts.back() == kRaw;
  if (raw) parts = parts.first(parts.size() - 1);
  if (kind != "out" || parts.size() < 3) throw InputError(kForms);
  KernelArgument argument =
      parse_output(joined(parts.first(parts.size() - 2)), parts[parts.size() - 2], parts.back());
  argument.raw = raw;
  return argument;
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

KernelArgument parse_argument(const std::string& text) {
  try {
    KernelArgument argument = parse_parts(split(text, ":"));
    argument.text = text;
    return argument;
  } catch (const InputError& error) {
    throw InputError(fmt::format("--arg {}: {}", text, error.what()));
  }
}

void check_targets(const std::vector<KernelArgument>& arguments, std::vector<fs::path> sources) {
  for (const KernelArgument& argument : arguments) sources.push_back(argument.source);
  std::vector<fs::path> targets;
  for (const KernelArgument& argument : arguments) {
    const fs::path& target = argument.target;
    if (target.empty() || fs::is_other(target)) continue;
    require_apart(target, sources);
    const auto is_target = [&](const fs::path& other) { return is_same_file(target, other); };
    if (std::ranges::any_of(targets, is_target))
      throw InputError(fmt::format("two buffers would be saved as {}", target.string()));
    targets.push_back(target);
    // The compiler alone knows which headers are sources too.
    const std::string start = start_of_file(target, 8);
    if (fs::is_directory(target) || (!start.empty() && !is_npy(start)))
      throw InputError(fmt::format("--arg {} would replace {}, which is not a .npy file",
                                   argument.text, target.string()));
  }
}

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
