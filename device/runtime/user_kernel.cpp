#include "device/runtime/user_kernel.hpp"

#include <fmt/format.h>

#include <map>

#include "core/io/text.hpp"
#include "core/model/error.hpp"

namespace adjudge::device {
namespace {

/// The name of an `extern "C"` kernel does not spell its parameters' types, but the name of a
/// template that is instantiated to match it does.
void find_cpp_types(Source source, PtxEntry& entry) {
  if (entry.parameters.empty() || !entry.parameters[0].cpp_type.empty()) return;
  source.text += "\ntemplate <class... Types> __global__ void adjudge_twin(Types...) {}\n";
  source.entries = {fmt::format("static_cast<decltype(&{})>(&adjudge_twin)", entry.name)};
  try {
    const Compiled twin = compile(source);
    entry.parameters = pick_entry(twin.ptx, twin.entries[0], source.name).parameters;
  } catch (const InputError&) {
    return;  // The kernel is in a namespace, which its name does not tell either.
  }
}

std::optional<DType> numbers_of(std::string_view type) {
  static const std::map<std::string, DType, std::less<>> known{{"bool", DType::boolean},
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
  const auto found = known.find(type);
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

bool is_ptx(const Source& source) { return source.name.ends_with(".ptx"); }

PtxEntry pick_entry(std::string_view ptx, const std::string& name, const std::string& file) {
  const std::vector<PtxEntry> entries = blaming(file, [&] { return entries_of(ptx); });
  const std::vector<PtxEntry> named = entries_named(entries, name);
  if (named.size() == 1 && !named[0].error.empty()) throw InputError(file + ": " + named[0].error);
  if (named.size() == 1) return named[0];
  if (!named.empty())
    throw InputError(fmt::format("{}: '{}' could be any of:{}", file, name, list_of(named)));
  throw InputError(
      fmt::format("{} has no kernel named '{}'; its kernels are:{}", file, name, list_of(entries)));
}

UserKernel find_kernel(Source source, const std::string& name) {
  if (is_ptx(source)) return {source.text, pick_entry(source.text, name, source.name)};
  // A template has no code until it is instantiated, which takes its name before the compile.
  if (name.ends_with('>')) source.entries = {name};
  Compiled compiled = compile(source);
  PtxEntry entry =
      pick_entry(compiled.ptx, source.entries.empty() ? name : compiled.entries[0], source.name);
  find_cpp_types(source, entry);
  return {std::move(compiled.ptx), std::move(entry), std::move(source)};
}

std::optional<DType> pointee_of(const PtxParameter& parameter) {
  std::string_view type = parameter.cpp_type;
  if (!type.ends_with('*')) return std::nullopt;
  type.remove_suffix(1);
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  return numbers_of(type);
}

bool holds(DType dtype, DType pointee) {
  if (is_integer(pointee) && is_integer(dtype)) return size_of(pointee) == size_of(dtype);
  return pointee == scalar_type(dtype);
}

std::optional<DType> scalar_of(const PtxParameter& parameter) {
  if (parameter.cpp_type == "unsigned char") return DType::u8;
  const std::optional<DType> dtype = parameter.type == "f32"   ? DType::f32
                                     : parameter.type == "f64" ? DType::f64
                                                               : numbers_of(parameter.cpp_type);
  return dtype && size_of(*dtype) == parameter.bytes ? dtype : std::nullopt;
}

}  // namespace adjudge::device
