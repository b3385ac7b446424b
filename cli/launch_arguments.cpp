#include "cli/launch_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/io/files.hpp"
#include "core/io/npy.hpp"
#include "core/io/tensor_file.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"

namespace adjudge::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRaw = "raw";
constexpr double kMaxBufferBytes = 0x1p31;
constexpr double kMaxLazyBytes = 0x1p38;
constexpr size_t kMaxAlignment = 256;
constexpr const char* kForms =
    "expected in:FILE[:DTYPE], out:FILE:DTYPE:SHAPE, inout:FILE:FILE[:DTYPE], "
    "scratch:DTYPE:SHAPE, lazy:DTYPE:SHAPE[:VALUE], TYPE:VALUE, value:FILE[:DTYPE] or {ARG; ...}";

/// Integers may be hexadecimal, after "0x".
template <class Number>
Number parse_number(const std::string& text, Number min, Number max) {
  std::optional<Number> value = number_from<Number>(text.substr(text.starts_with('+') ? 1 : 0));
  if constexpr (std::is_integral_v<Number>) {
    if (text.starts_with("0x")) value = number_from<Number>(text.substr(2), 16);
  }
  if (value && !(*value < min || *value > max)) return *value;
  if constexpr (std::is_integral_v<Number>) {
    throw InputError(fmt::format("'{}' is not a whole number from {} to {}", text, min, max));
  }
  throw InputError(fmt::format("'{}' is not a number", text));
}

KernelArgument parse_scalar(const std::string& type, const std::string& value) {
  if (type == "u64") {
    return {.dtype = DType::u64,
            .content = device::argument(parse_number<uint64_t>(value, 0, UINT64_MAX))};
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
                            const std::string& shape, bool lazy = false) {
  KernelArgument argument{.is_buffer = true, .dtype = parse_dtype(dtype), .target = target};
  for (const std::string& extent : split(shape, ",x")) {
    argument.shape.push_back(parse_number<int64_t>(extent, 0, INT64_MAX));
  }
  double bytes = double(size_of(argument.dtype));
  for (const int64_t extent : argument.shape) bytes *= double(extent);
  if (argument.shape.size() > kMaxRank || bytes > (lazy ? kMaxLazyBytes : kMaxBufferBytes)) {
    throw InputError(fmt::format(
        "too large: the limits are 2 GiB, or 256 GiB for lazy:DTYPE:SHAPE, and {} axes", kMaxRank));
  }
  return argument;
}

KernelArgument parse_parts(const std::vector<std::string>& all) {
  if (all.size() < 2 || std::ranges::any_of(all, &std::string::empty)) throw InputError(kForms);
  const std::string& kind = all[0];
  Parts parts = std::span(all).subspan(1);
  if (kind == "in" || kind == "inout") return parse_input(parts, kind == "inout");
  if (kind == "value") {
    const KernelArgument file = parse_input(parts, false);
    return {.dtype = file.dtype, .content = file.content, .source = file.source, .is_struct = true};
  }
  const bool is_buffer = kind == "out" || kind == "scratch" || kind == "lazy";
  if (!is_buffer && parts.size() == 1) return parse_scalar(kind, parts[0]);
  const bool raw = parts.back() == kRaw;
  if (raw) parts = parts.first(parts.size() - 1);
  KernelArgument argument;
  if (kind == "out" && parts.size() >= 3) {
    argument =
        parse_output(joined(parts.first(parts.size() - 2)), parts[parts.size() - 2], parts.back());
  } else if (kind == "scratch" && parts.size() == 2) {
    argument = parse_output("", parts[0], parts[1]);
  } else if (kind == "lazy" && (parts.size() == 2 || parts.size() == 3)) {
    argument = parse_output("", parts[0], parts[1], true);
    argument.fill = parts.size() == 3 ? parse_scalar(parts[0], parts[2]).content
                                      : Bytes(size_of(argument.dtype));
  } else {
    throw InputError(kForms);
  }
  argument.raw = raw;
  return argument;
}

/// The parts between the semicolons that no inner braces hold.
std::vector<std::string> members_of(std::string_view text) {
  std::vector<std::string> members(1);
  int depth = 0;
  for (const char letter : text.substr(1, text.size() - 2)) {
    depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    if (letter == ';' && depth == 0) {
      members.emplace_back();
    } else if (letter != ' ' || !members.back().empty()) {
      members.back() += letter;
    }
    if (depth < 0 || depth > 16) break;
  }
  if (depth != 0 || !text.ends_with('}')) throw InputError("its braces do not match");
  for (std::string& member : members) member.erase(member.find_last_not_of(' ') + 1);
  std::erase(members, "");
  return members;
}

KernelArgument parse_any(const std::string& text);

/// Laid out as C++ does it.
KernelArgument parse_struct(const std::string& text) {
  KernelArgument all{.is_struct = true};
  size_t end = 0;
  size_t asked = 1;
  for (const std::string& part : members_of(text)) {
    if (part.starts_with("align:")) {
      asked = parse_number<size_t>(part.substr(6), 1, kMaxAlignment);
      if (!std::has_single_bit(asked)) throw InputError("an alignment is a power of two");
      continue;
    }
    KernelArgument& member = all.members.emplace_back(parse_any(part));
    const size_t alignment = std::max(member.alignment, std::exchange(asked, 1));
    member.offset = round_up(end, alignment);
    end = member.offset + member.passed_bytes();
    all.alignment = std::max(all.alignment, alignment);
  }
  all.content = Bytes(round_up(std::max<size_t>(end, 1), all.alignment));
  return all;
}

KernelArgument parse_any(const std::string& text) {
  const bool has_members = text.starts_with('{');
  KernelArgument argument = has_members ? parse_struct(text) : parse_parts(split(text, ":"));
  argument.text = text;
  if (!has_members) {
    argument.alignment = argument.is_buffer ? sizeof(device::Address) : size_of(argument.dtype);
  }
  return argument;
}

void gather(const KernelArgument& argument, std::vector<const KernelArgument*>& into) {
  into.push_back(&argument);
  for (const KernelArgument& member : argument.members) gather(member, into);
}

}  // namespace

KernelArgument parse_argument(const std::string& text) {
  return blaming("--arg " + text, [&] { return parse_any(text); });
}

Symbol parse_symbol(const std::string& text) {
  return blaming("--symbol " + text, [&] {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) throw InputError("expected NAME=ARG");
    Symbol symbol{text.substr(0, equals), parse_any(text.substr(equals + 1))};
    if (symbol.value.is_buffer && !symbol.value.content && symbol.value.target.empty()) {
      throw InputError(
          "a variable has its own memory; for a pointer to a buffer, put that in braces");
    }
    return symbol;
  });
}

void check_targets(const std::vector<KernelArgument>& arguments, const std::vector<Symbol>& symbols,
                   std::vector<fs::path> sources) {
  std::vector<const KernelArgument*> all;
  for (const KernelArgument& argument : arguments) gather(argument, all);
  for (const Symbol& symbol : symbols) gather(symbol.value, all);
  for (const KernelArgument* argument : all) sources.push_back(argument->source);
  std::vector<fs::path> targets;
  for (const KernelArgument* argument : all) {
    const fs::path& target = argument->target;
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
                                   argument->text, target.string()));
  }
}

device::Dim3 parse_dim3(const std::string& option, const std::string& text) {
  return blaming(option + " " + text, [&] {
    std::vector<std::string> parts = split(text, ",");
    if (parts.size() > 3) throw InputError("expected X[,Y,Z]");
    parts.resize(3, "1");
    const auto extent = [&](int axis) { return parse_number<uint32_t>(parts[axis], 1, INT32_MAX); };
    return device::Dim3{extent(0), extent(1), extent(2)};
  });
}

std::vector<Range> parse_blocks(const std::string& text, const device::Dim3& grid) {
  const double blocks = std::min(1.0 * grid.x * grid.y * grid.z, 0x1p53);
  const auto number = [last = int64_t(blocks) - 1](const std::string& word) {
    return word == "last" ? last : parse_number<int64_t>(word, 0, last);
  };
  std::vector<Range> ranges;
  blaming("--blocks " + text, [&] {
    for (const std::string& part : split(text, ",")) {
      const std::vector<std::string> ends = split(part, "-");
      const Range range{number(ends.front()), number(ends.back()) + 1};
      if (ends.size() > 2 || range.end <= range.begin) throw InputError("expected N or FIRST-LAST");
      ranges.push_back(range);
    }
  });
  return ranges;
}

}  // namespace adjudge::cli
