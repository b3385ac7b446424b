#include "device/substitutes/modules/lines.hpp"

#include <set>

namespace adjudge::substitutes {
namespace {

/// By file.
using Lines = std::map<std::string_view, std::set<uint32_t>>;

struct ToldLines {
  std::map<std::pair<Topic, std::string>, std::map<std::string, std::set<uint32_t>, std::less<>>>
      by_kernel;
  /// How many more instructions may be parsed just for their lines: some tenths of a second.
  int64_t allowance = 200'000;
};

bool is_programs_own(std::string_view path) {
  constexpr std::string_view kOthers[] = {"-linux/include/", "/cuda/include/", "/include/c++/",
                                          "/site-packages/nvidia/"};
  return !ptx::is_of_toolkit(path) && !path.starts_with("/usr/include/") &&
         std::ranges::none_of(kOthers, [&](auto part) { return path.find(part) != path.npos; });
}

/// A line that calls an inlined function runs when any of that does.
Lines lines_at(const ptx::SourceMap& sources, std::vector<bool> locations) {
  std::map<uint32_t, std::set<uint32_t>> by_number;
  for (size_t at = locations.size(); at-- > 1;) {
    if (!locations[at]) continue;
    const ptx::SourceMap::Location& location = sources.locations[at];
    if (location.line != 0) by_number[location.file].insert(location.line);
    locations[location.inlined_at] = true;
  }
  Lines lines;
  for (const auto& [number, path] : sources.paths) {
    if (by_number.contains(number) && is_programs_own(path)) lines[path] = by_number[number];
  }
  return lines;
}

void tell_new(Topic topic, const std::string& kernel, const Lines& lines) {
  const auto [told, is_first] = the<ToldLines>().by_kernel.try_emplace({topic, kernel});
  if (is_first && lines.empty() && topic == Topic::lines) tell(topic, {kernel});
  for (const auto& [file, numbers] : lines) {
    std::vector<std::string> fields{kernel, std::string(file)};
    std::set<uint32_t>& known = told->second[fields[1]];
    for (const uint32_t number : numbers) {
      if (known.insert(number).second) fields.push_back(std::to_string(number));
    }
    if (fields.size() > 2) tell(topic, fields);
  }
}

}  // namespace

void tell_lines(const std::string& kernel, const ptx::Unit& unit) {
  std::vector<bool> locations(unit.sources.locations.size());
  for (const ptx::Function& function : unit.functions) {
    for (const ptx::Statement& statement : function.body) {
      if (statement.kind == ptx::Statement::Kind::instruction) locations[statement.location] = true;
    }
  }
  tell_new(Topic::lines, kernel, lines_at(unit.sources, std::move(locations)));
}

void tell_reached(const std::string& kernel, DecodedKernel& decoded) {
  if (!decoded.coverage.has_grown.exchange(false)) return;
  const emulator::Program& program = decoded.program;
  std::vector<bool> locations(program.sources.locations.size());
  for (size_t i = 0; i < program.code.size(); ++i) {
    if (decoded.coverage.reached[i]) locations[program.code[i].location] = true;
  }
  tell_new(Topic::reached, kernel, lines_at(program.sources, std::move(locations)));
}

void tell_kernel(std::string_view kernel, const std::function<const Code*()>& code) {
  const std::string name(kernel);
  ToldLines& told = the<ToldLines>();
  if (told.by_kernel.contains({Topic::lines, name})) return;
  ptx::Unit unit;
  try {
    const Code* const held = told.allowance > 0 ? code() : nullptr;
    const ptx::Library::Symbol* const symbol = held ? held->ptx.find(name) : nullptr;
    if (symbol != nullptr) unit = held->ptx.unit_of(*symbol, [](const auto&) { return 1; });
  } catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): it matters only to a launch.
  }
  for (const ptx::Function& function : unit.functions) told.allowance -= std::ssize(function.body);
  tell_lines(name, unit);
}

}  // namespace adjudge::substitutes
