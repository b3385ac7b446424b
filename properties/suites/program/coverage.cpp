#include "properties/suites/program/coverage.hpp"

#include <fmt/format.h>

#include "core/language/syntax/outline.hpp"
#include "reference/program/launch.hpp"

namespace adjudge::properties::program {

using reference::program::Site;
using reference::program::Trace;

bool has_reached(const Trace& trace, const Site& site) {
  return trace.reached.contains(site) || trace.reached_by_rounding.contains(site);
}

Trace trace_of(const std::vector<Case>& launches) {
  Trace all;
  for (const Case& c : launches) {
    Trace one;
    if (reference::program::rehearse(c, {.trace = &one}).undetermined.empty()) all.add(one);
  }
  return all;
}

std::vector<Gap> unreached_lines(const reference::program::Program& program, const Trace& judged,
                                 const Obstacles& obstacles, const std::string& otherwise) {
  std::vector<Gap> gaps;
  const syntax::Statement* open_in = nullptr;  // The function of a run that may go on.
  int first = 0;
  int last = 0;
  for (const auto& [site, point] : survey(program, judged).points) {
    if (has_reached(judged, site)) {
      open_in = nullptr;
      continue;
    }
    const syntax::Module& module = program.file().module(site.file);
    if (open_in != point.function) {
      first = last = point.span.line;
      std::string why = obstacles.contains(site) ? obstacles.at(site) : otherwise;
      // A statement starts its line, or follows a colon.
      const size_t before = module.source.find_last_not_of(" \t", site.begin - 1);
      if (module.source[before] != '\n' && module.source[before] != ':') {
        const std::string_view text = module.text_of(point.span);
        why = fmt::format("`{}`: {}", text.substr(0, text.find('\n')), why);
      }
      gaps.push_back({.why = std::move(why)});
    }
    open_in = point.function;
    last = std::max(last, syntax::last_line_of(module, point.span));
    gaps.back().what = lines_in(module, first, last);
  }
  return gaps;
}

std::string lines_in(const syntax::Module& module, int first, int last) {
  return first == last ? fmt::format("{}:{}", module.file, first)
                       : fmt::format("{}:{}-{}", module.file, first, last);
}

std::string cause_in(std::string_view message) {
  constexpr std::string_view kSeverity = " error:";
  std::string line(message.substr(0, message.find('\n')));
  if (const size_t at = line.find(kSeverity); at != std::string::npos)
    line.erase(at, kSeverity.size());
  return line;
}

}  // namespace adjudge::properties::program
