// The names and sizes of PTX types, and the values of literals.
#include "device/emulator/ptx/syntax.hpp"

#include <cxxabi.h>

#include <bit>
#include <cstdlib>

namespace adjudge::emulator {
namespace {

struct TypeFacts {
  std::string_view name;
  uint32_t bytes;
};

constexpr TypeFacts kTypes[] = {{"pred", 0}, {"b8", 1},     {"b16", 2},  {"b32", 4}, {"b64", 8},
                                {"u8", 1},   {"u16", 2},    {"u32", 4},  {"u64", 8}, {"s8", 1},
                                {"s16", 2},  {"s32", 4},    {"s64", 8},  {"f16", 2}, {"f16x2", 4},
                                {"bf16", 2}, {"bf16x2", 4}, {"tf32", 4}, {"f32", 4}, {"f64", 8}};

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Type type) { return kTypes[static_cast<size_t>(type)].name; }
uint32_t size_of(Type type) { return kTypes[static_cast<size_t>(type)].bytes; }

void reject(uint32_t line, std::string_view why) {
  throw Error("PTX line " + std::to_string(line) + ": " + std::string(why));
}

std::string source_name(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return name;
  std::string_view full = text.get();
  // A function's own variable goes by its last name, and the compiler's made-up scopes by none.
  if (name.starts_with("_ZZ")) full.remove_prefix(full.rfind(':') + 1);
  for (const std::string_view scope : {"_INTERNAL_", "(anonymous namespace)"}) {
    if (full.starts_with(scope) && full.find("::") != full.npos)
      full.remove_prefix(full.find("::") + 2);
  }
  return std::string(full);
}

std::optional<uint64_t> ptx::literal_bits(const Term& term, Type type) {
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

}  // namespace adjudge::emulator
