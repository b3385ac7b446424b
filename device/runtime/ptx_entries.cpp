#include "device/runtime/ptx_entries.hpp"

#include <algorithm>
#include <array>

#include "core/model/error.hpp"
#include "device/ptx/parser.hpp"

namespace adjudge::device {
namespace {

constexpr size_t kNone = std::string_view::npos;

using ptx::without_last;

void add_cpp_types(PtxEntry& entry) {
  const std::string& signature = entry.signature;
  size_t index = 0;
  int depth = 0;
  for (size_t at = instance_name(entry).size() + 1; at + 1 < signature.size(); ++at) {
    const char letter = signature[at];
    depth += letter == '<' || letter == '(' ? 1 : letter == '>' || letter == ')' ? -1 : 0;
    if (letter == ',' && depth == 0) {
      ++index;
      ++at;  // A space follows.
    } else if (index < entry.parameters.size()) {
      entry.parameters[index].cpp_type += letter;
    }
  }
}

std::string without_spaces(std::string_view text) {
  std::string tight(text);
  std::erase(tight, ' ');
  return tight;
}

/// How well `wanted` names an entry: the lower the better, and kNone for not at all.
size_t distance(const PtxEntry& entry, const std::string& wanted) {
  const std::string full = without_spaces(entry.signature);
  const std::string instance = without_last(full, '(', ')');
  const std::array forms{entry.name, full, instance, without_last(instance, '<', '>')};
  for (size_t i = 0; i < forms.size(); ++i) {
    if (forms[i] == wanted) return i;
  }
  const auto ends_so = [&](const std::string& form) { return form.ends_with("::" + wanted); };
  return std::ranges::any_of(forms, ends_so) ? forms.size() : kNone;
}

}  // namespace

std::vector<PtxEntry> entries_of(std::string_view text) try {
  std::vector<PtxEntry> entries;
  for (const ptx::Function& function : ptx::parse_entries(text)) {
    const std::string name(function.name);
    PtxEntry& entry = entries.emplace_back(name, ptx::demangled(name), function.error);
    if (entry.signature.starts_with("void ")) entry.signature.erase(0, 5);
    for (const ptx::Variable& one : function.parameters)
      entry.parameters.push_back({std::string(name_of(one.type)), one.bytes, "", one.alignment});
    add_cpp_types(entry);
  }
  return entries;
} catch (const ptx::Error& error) {
  throw InputError(error.what());
}

std::vector<PtxEntry> entries_named(const std::vector<PtxEntry>& entries, std::string_view name) {
  const std::string wanted = without_spaces(name);
  std::vector<PtxEntry> best;
  size_t least = kNone;
  for (const PtxEntry& entry : entries) {
    const size_t away = distance(entry, wanted);
    if (away < least) best.clear();
    least = std::min(least, away);
    if (away == least && away != kNone) best.push_back(entry);
  }
  return best;
}

std::string instance_name(const PtxEntry& entry) { return without_last(entry.signature, '(', ')'); }

std::string short_name(const PtxEntry& entry) { return without_spaces(instance_name(entry)); }

std::string list_of(const std::vector<PtxEntry>& entries) {
  std::string lines;
  for (const PtxEntry& entry : entries) lines += "\n  " + entry.signature;
  return entries.empty() ? " none" : lines;
}

}  // namespace adjudge::device
