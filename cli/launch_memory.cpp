#include "cli/launch_memory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/io/npy.hpp"
#include "core/model/error.hpp"

namespace adjudge::cli {
namespace {

const device::Variable& variable_named(const std::vector<device::Variable>& variables,
                                       const std::string& name) {
  std::vector<const device::Variable*> found;
  std::vector<std::string> names;
  for (const device::Variable& variable : variables) {
    if (variable.name == name) return variable;
    if (variable.name.ends_with("::" + name)) found.push_back(&variable);
    if (!variable.name.starts_with('$')) names.push_back(variable.name);  // Not a string literal.
  }
  if (found.size() == 1) return *found[0];
  throw InputError(fmt::format(
      "--symbol {}: {} __device__ or __constant__ variable has that name; there are: {}", name,
      found.empty() ? "no" : "more than one",
      names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
}

}  // namespace

Bytes LaunchMemory::bytes_of(const KernelArgument& argument, std::optional<size_t> parameter,
                             size_t offset) {
  if (argument.is_buffer) {
    const std::string label = argument.source.empty() ? argument.target : argument.source;
    const std::string& name = label.empty() ? argument.text : label;
    const device::Address address =
        argument.fill ? session_.allocate_filled(argument.buffer_bytes(), *argument.fill, name)
                      : session_.allocate(argument.buffer_bytes(), name);
    if (argument.content) session_.write(address, *argument.content);
    if (!argument.target.empty()) outputs_.push_back({&argument, address, parameter, offset});
    return device::argument(address);
  }
  Bytes bytes = argument.content.value_or(Bytes{});
  for (const KernelArgument& member : argument.members) {
    std::ranges::copy(bytes_of(member, parameter, offset + member.offset),
                      bytes.begin() + ptrdiff_t(member.offset));
  }
  return bytes;
}

std::vector<Bytes> LaunchMemory::pass(const std::vector<KernelArgument>& arguments,
                                      const device::PtxEntry& entry) {
  std::vector<Bytes> all;
  for (size_t i = 0; i < arguments.size(); ++i) {
    all.push_back(bytes_of(arguments[i], i, 0));
    all.back().resize(entry.parameters[i].bytes);
  }
  return all;
}

void LaunchMemory::set(const std::vector<Symbol>& symbols, const device::Module& module) {
  if (symbols.empty()) return;
  const std::vector<device::Variable> variables = session_.variables(module);
  for (const auto& [name, value] : symbols) {
    const device::Variable& variable = variable_named(variables, name);
    const Bytes bytes =
        value.is_buffer ? value.content.value_or(Bytes{}) : bytes_of(value, std::nullopt, 0);
    const size_t size = value.is_buffer ? value.buffer_bytes() : bytes.size();
    if (size > variable.bytes) {
      throw InputError(fmt::format("--symbol {}={}: that is {} bytes, and the variable has {}",
                                   name, value.text, size, variable.bytes));
    }
    session_.write(variable.address, bytes);
    if (!value.target.empty()) outputs_.push_back({&value, variable.address});
  }
}

void LaunchMemory::find_unwritten(const MemberBytes& member_bytes,
                                  device::LaunchResult& result) const {
  for (const auto& [argument, address, parameter, offset] : outputs_) {
    std::vector<uint8_t> marks(argument->buffer_bytes());
    session_.read_unwritten(address, marks);
    const auto is_marked = [](uint8_t mark) { return mark != 0; };
    if (std::ranges::none_of(marks, is_marked)) continue;
    const std::vector<bool> members =
        parameter ? member_bytes(*parameter, offset) : std::vector<bool>{};
    const size_t width = size_of(argument->dtype);
    for (size_t at = 0; at < marks.size(); ++at) {
      // With no type to go by, the upper bytes of an integer may be padding.
      const bool is_padding = members.empty()
                                  ? is_integer(argument->dtype) && marks[at / width * width] == 0
                                  : !members[at % members.size()];
      if (is_padding) marks[at] = 0;
    }
    std::vector<size_t> first;
    size_t count = 0;
    for (size_t i = 0; i < marks.size() / width; ++i) {
      if (std::ranges::none_of(std::span(marks).subspan(i * width, width), is_marked)) continue;
      if (++count <= 4) first.push_back(i);
    }
    if (count == 0) continue;
    result.keys.push_back({"unwritten", argument->target.filename()});
    result.findings.push_back(fmt::format(
        "{}: uninitialised output: {} of its {} elements are unwritten or undefined: {}{}; if the "
        "kernel need not write them all, give the buffer as inout or scratch",
        argument->target.string(), count, marks.size() / width, fmt::join(first, ", "),
        count > first.size() ? ", ..." : ""));
  }
}

void LaunchMemory::save() const {
  for (const Output& output : outputs_) {
    const KernelArgument& argument = *output.argument;
    Bytes bytes(argument.buffer_bytes());
    session_.read(output.address, bytes);
    save_npy(Tensor::from_bytes(argument.dtype, argument.shape, std::move(bytes)), argument.target);
  }
}

}  // namespace adjudge::cli
