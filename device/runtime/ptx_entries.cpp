#include "device/runtime/ptx_entries.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>

namespace adjudge::device {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// Words and single marks, without comments and strings.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    do {
      drop(rest_.find_first_not_of(" \t\r\n"));
    } while (skip("//", "\n") || skip("/*", "*/") || skip("\"", "\""));
    const size_t length = std::max<size_t>(rest_.find_first_of(" \t\r\n()[]{},;/\""), 1);
    const std::string_view token = rest_.substr(0, length);
    drop(length);
    return token;
  }

 private:
  void drop(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  bool skip(std::string_view open, std::string_view close) {
    if (!rest_.starts_with(open)) return false;
    drop(rest_.find(close, open.size()));
    drop(close.size());
    return true;
  }

  std::string_view rest_;
};

/// 0 for anything but digits.
size_t number_in(std::string_view digits) {
  size_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

std::vector<PtxParameter> read_parameters(Tokens& tokens) {
  std::vector<PtxParameter> parameters;
  for (auto token = tokens.next(); !token.empty() && token != ")"; token = tokens.next()) {
    if (token.starts_with(".param")) {
      parameters.push_back({"", 0});
      token.remove_prefix(6);  // The type may follow without a space.
    }
    if (parameters.empty()) continue;
    PtxParameter& last = parameters.back();
    if (token == ".align" && last.type.empty()) last.alignment = number_in(tokens.next());
    if (token == "[") last.bytes *= number_in(tokens.next());
    if (last.type.empty() && token.size() > 2 && token[0] == '.' &&
        number_in(token.substr(2)) > 0) {
      last.type = token.substr(1, token.find('.', 1) - 1);
      last.bytes = number_in(token.substr(2)) / 8;
    }
  }
  return parameters;
}

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // Or a kernel called f would become "float".
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return name;
  const std::string_view signature = text.get();
  return std::string(signature.substr(signature.starts_with("void ") ? 5 : 0));
}

/// Without the bracketed part that ends it, if any.
std::string without_last(std::string_view text, char open, char close) {
  int depth = 0;
  for (size_t at = text.size(); text.ends_with(close) && at-- > 0;) {
    depth += text[at] == close ? 1 : text[at] == open ? -1 : 0;
    if (depth == 0) return std::string(text.substr(0, at));
  }
  return std::string(text);
}

void add_cpp_types(PtxEntry& entry) {
  const std::string& signature = entry.signature;
  size_t index = 0;
  int depth = 0;
  for (size_t at = without_last(signature, '(', ')').size() + 1; at + 1 < signature.size(); ++at) {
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

std::vector<PtxEntry> entries_of(std::string_view ptx) {
  std::vector<PtxEntry> entries;
  Tokens tokens(ptx);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token != ".entry") continue;
    const std::string name(tokens.next());
    PtxEntry entry{name, demangled(name)};
    if (tokens.next() == "(") entry.parameters = read_parameters(tokens);
    add_cpp_types(entry);
    // A kernel may be declared before it is defined.
    if (std::ranges::count(entries, name, &PtxEntry::name) == 0)
      entries.push_back(std::move(entry));
  }
  return entries;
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

std::string short_name(const PtxEntry& entry) {
  return without_spaces(without_last(entry.signature, '(', ')'));
}

std::string list_of(const std::vector<PtxEntry>& entries) {
  std::string lines;
  for (const PtxEntry& entry : entries) lines += "\n  " + entry.signature;
  return entries.empty() ? " none" : lines;
}

}  // namespace adjudge::device
