#include "device/ptx/syntax.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <ranges>

namespace adjudge::ptx {
namespace {

struct TypeFacts {
  std::string_view name;
  uint32_t bytes;
};

constexpr TypeFacts kTypes[] = {{"pred", 0}, {"b8", 1},     {"b16", 2},  {"b32", 4}, {"b64", 8},
                                {"u8", 1},   {"u16", 2},    {"u32", 4},  {"u64", 8}, {"s8", 1},
                                {"s16", 2},  {"s32", 4},    {"s64", 8},  {"f16", 2}, {"f16x2", 4},
                                {"bf16", 2}, {"bf16x2", 4}, {"tf32", 4}, {"f32", 4}, {"f64", 8}};

Type first_type(auto modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (const auto type = type_named(modifier)) return *type;
  }
  return Type::b32;
}

bool is_launch_register(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  return stem == "%tid" || stem == "%ntid" || stem == "%ctaid" || stem == "%nctaid";
}

std::string joined(const std::vector<Term>& terms, std::string_view separator, bool anonymous) {
  std::string text;
  for (const Term& term : terms)
    text.append(text.empty() ? "" : separator).append(to_text(term, anonymous));
  return text;
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Type type) { return kTypes[static_cast<size_t>(type)].name; }
uint32_t size_of(Type type) { return kTypes[static_cast<size_t>(type)].bytes; }

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".reg") return Space::reg;
  if (directive == ".param") return Space::param;
  if (directive == ".local") return Space::local;
  if (directive == ".shared") return Space::shared;
  if (directive == ".global") return Space::global;
  if (directive == ".const") return Space::constant;
  return std::nullopt;
}

void reject(uint32_t line, std::string_view why) {
  throw Error("PTX line " + std::to_string(line) + ": " + std::string(why));
}

Type Statement::type() const { return first_type(modifiers | std::views::reverse); }
Type Statement::result_type() const { return first_type(std::views::all(modifiers)); }

std::optional<uint64_t> literal_bits(const Term& term, Type type) {
  switch (term.kind) {
    case Term::Kind::integer:
      if (type == Type::f32 || type == Type::f64) return std::nullopt;
      return term.value;
    case Term::Kind::real32:
      if (type == Type::f32 || type == Type::b32) return term.value;
      if (type != Type::f64) return std::nullopt;
      return std::bit_cast<uint64_t>(double{std::bit_cast<float>(uint32_t(term.value))});
    case Term::Kind::real64:
      if (type == Type::f64 || type == Type::b64) return term.value;
      if (type != Type::f32) return std::nullopt;
      return std::bit_cast<uint32_t>(float(std::bit_cast<double>(term.value)));
    default:
      return std::nullopt;
  }
}

std::vector<std::byte> initial_bytes(
    const Variable& variable,
    const std::function<std::optional<uint64_t>(std::string_view)>& address_of) {
  const uint32_t size = size_of(variable.type);
  std::vector<std::byte> bytes(variable.initial.size() * size);
  for (size_t i = 0; i < variable.initial.size(); ++i) {
    const Term& term = variable.initial[i];
    const bool is_name = term.kind == Term::Kind::name;
    std::optional<uint64_t> bits =
        is_name ? address_of(term.name) : literal_bits(term, variable.type);
    if (!bits) {
      reject(variable.line,
             fmt::format("element {} of '{}' is neither a value of its type nor a known name", i,
                         variable.name));
    }
    if (is_name) *bits += term.value;
    if (term.byte >= 0) *bits >>= 8 * term.byte;
    std::memcpy(&bytes[i * size], &*bits, size);
  }
  return bytes;
}

std::string to_text(const Term& term, bool anonymous) {
  const auto number = static_cast<int64_t>(term.value);
  switch (term.kind) {
    case Term::Kind::integer:
      return std::to_string(number);
    case Term::Kind::real32:
      return fmt::format("0f{:08X}", term.value);
    case Term::Kind::real64:
      return fmt::format("0d{:016X}", term.value);
    case Term::Kind::vector:
      return "{" + joined(term.parts, ", ", anonymous) + "}";
    case Term::Kind::address:
      return "[" + joined(term.parts, ", ", anonymous) + "]";
    case Term::Kind::list:
      return "(" + joined(term.parts, ", ", anonymous) + ")";
    case Term::Kind::pair:
      return joined(term.parts, "|", anonymous);
    default:
      return fmt::format("{}{}{}", term.negated ? "!" : "",
                         anonymous && !is_launch_register(term.name) ? "_" : term.name,
                         number == 0 ? "" : fmt::format("+{}", number));
  }
}

std::string to_text(const Statement& instruction, bool anonymous) {
  std::string text;
  if (!instruction.guard.empty()) {
    text = fmt::format("@{}{} ", instruction.guard_negated ? "!" : "",
                       anonymous ? "_" : instruction.guard);
  }
  text += instruction.name;
  for (const std::string_view modifier : instruction.modifiers) text.append(".").append(modifier);
  if (instruction.operands.empty()) return text;
  return text + " " + joined(instruction.operands, ", ", anonymous);
}

std::string replace(std::string_view text, const Statement& instruction, std::string_view code) {
  const size_t opcode = instruction.name.data() - text.data();
  const size_t begin = instruction.guard.empty() ? opcode : text.rfind('@', opcode);
  const size_t end = text.find(';', opcode) + 1;
  const std::string newlines(std::ranges::count(text.substr(begin, end - begin), '\n'), '\n');
  return fmt::format("{}{}{}{}", text.substr(0, begin), code, newlines, text.substr(end));
}

std::string demangled(const std::string& name) {
  // With separate compilation, nvcc puts "__nv_static_4_file_" before a static name.
  if (constexpr std::string_view kStatic = "__nv_static_"; name.starts_with(kStatic)) {
    uint32_t length = 0;
    const char* end = std::from_chars(&name[kStatic.size()], &name[name.size()], length).ptr;
    const size_t own = end - name.data() + size_t{length} + 2;
    if (length > 0 && own < name.size()) return demangled(name.substr(own));
  }
  if (!name.starts_with("_Z")) return name;  // Or a kernel called f would become "float".
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string without_last(std::string_view text, char open, char close) {
  int depth = 0;
  for (size_t at = text.size(); text.ends_with(close) && at-- > 0;) {
    depth += text[at] == close ? 1 : text[at] == open ? -1 : 0;
    if (depth == 0) return std::string(text.substr(0, at));
  }
  return std::string(text);
}

std::string kernel_name(const std::string& name) {
  const std::string plain = demangled(name);
  // The C++ library gives up on a name that is too long, as CUTLASS's are. Its start will do.
  if (plain.starts_with("_ZN")) {
    size_t end = 3;
    for (size_t length = 1; length != 0 && end < plain.size(); end += length) {
      length = 0;
      end = std::from_chars(&plain[end], &plain[plain.size()], length).ptr - plain.data();
    }
    if (end > 3 && end < plain.size() && plain[end] == 'I')
      return demangled(plain.substr(0, end) + "E") + "<...>";
  }
  const std::string whole = without_last(plain, '(', ')');
  return whole.substr(whole.starts_with("void ") ? 5 : 0);
}

std::string variable_name(std::string_view mangled) {
  std::string name = demangled(std::string(mangled));
  // A function's own variable goes by its last name, and the compiler's made-up scopes by none.
  if (mangled.starts_with("_ZZ")) name.erase(0, name.rfind(':') + 1);
  for (const std::string_view scope : {"_INTERNAL_", "(anonymous namespace)"}) {
    if (name.starts_with(scope) && name.find("::") != name.npos) name.erase(0, name.find("::") + 2);
  }
  return name;
}

bool is_of_toolkit(std::string_view path) {
  for (const std::string_view part :
       {"__nv_nvrtc_builtin", "/cccl/", "/include/cuda/", "/include/cub/", "/include/crt/",
        "/cooperative_groups", "_atomic_functions.h", "_intrinsics.h", "/cuda_fp16.h",
        "/cuda_bf16.h", "/cuda_pipeline", "/triton/language/", "/include/thrust/",
        "/cuda_runtime.h", "/cuda_runtime_api.h", "_indirect_functions.h",
        "/cuda_device_runtime_api.h"}) {
    if (path.find(part) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace adjudge::ptx
