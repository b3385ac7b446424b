#include "testing/gate.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <stdexcept>

#include "core/io/files.hpp"

namespace adjudge::testing {
namespace {

namespace fs = std::filesystem;

bool is_space(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }

/// The end of a match of `wanted` at `start`, white space aside, or 0.
size_t match_at(const std::string& text, size_t start, const std::string& wanted) {
  if (is_space(text[start])) return 0;
  for (const char letter : wanted) {
    if (is_space(letter)) continue;
    while (start < text.size() && is_space(text[start])) ++start;
    if (start == text.size() || text[start] != letter) return 0;
    ++start;
  }
  return start;
}

void apply(const Edit& edit, const fs::path& file) {
  std::string text = read_file(file);
  std::vector<std::pair<size_t, size_t>> found;
  for (size_t start = 0; start < text.size(); ++start) {
    if (const size_t end = match_at(text, start, edit.before); end != 0)
      found.emplace_back(start, end - start);
  }
  if (found.size() != 1) {
    throw std::runtime_error(edit.file + " has '" + edit.before + "' " +
                             std::to_string(found.size()) + " times, not once");
  }
  write_file_atomically(file, text.replace(found[0].first, found[0].second, edit.after));
}

}  // namespace

Gate::Gate(std::vector<std::string> arguments, const std::string& program) {
  const bool chosen =
      std::ranges::count(arguments, "--device") + std::ranges::count(arguments, "--impl") > 0;
  if (!chosen) arguments.insert(arguments.end(), {"--device", "emulator"});
  arguments.insert(arguments.begin(), {"check", "--out", out_.path()});
  if (!program.empty())
    arguments.insert(arguments.begin(), installation_root() / "tests" / program);
  finished_ = program.empty() ? run_adjudge(arguments) : run_program(arguments);
}

JsonNode Gate::report() const {
  const fs::path file = out_.path() / "report.json";
  if (!fs::exists(file)) throw std::runtime_error("the gate wrote no report: " + finished_.err);
  return JsonNode::load(file);
}

std::vector<JsonNode> Gate::results(std::string_view verdict) const {
  std::vector<JsonNode> results = report().at("results").items();
  if (!verdict.empty())
    std::erase_if(results,
                  [&](const JsonNode& result) { return result.at("verdict").text() != verdict; });
  return results;
}

fs::path Gate::counterexample(const JsonNode& result) const {
  return out_.path() / result.at("counterexample").text();
}

fs::path changed_kernels(const Scratch& scratch, const std::vector<Edit>& edits) {
  fs::path copy = scratch.path() / "kernels";
  fs::copy(fs::canonical(installation_root() / "share/adjudge/kernels"), copy,
           fs::copy_options::recursive);
  for (const Edit& edit : edits) apply(edit, copy / edit.file);
  return copy;
}

Edit storing_sums_by(const std::string& statement) {
  return {"tile/reduce_entries.cuh",
          "if (threadIdx.x == 0) Global<T>::of(to, index).set(0, 0, result);",
          "const auto out = Global<T>::of(to, index);" + statement};
}

Fault program_fault(const std::string& name) {
  const std::map<std::string, std::vector<Edit>> in_headers{
      // An in-place add has the adjoint of an overwrite.
      {"G02",
       {{"program/array.cuh", "if (element.gradient != nullptr) adj_value += *element.gradient;",
         "adj_store(element, adj_value);"}}},
      // The task's index is a signed 32-bit number.
      {"L02",
       {{"program/task.cuh", "body(Task{tasks, index});",
         "body(Task{tasks, static_cast<int>(index)});"}}}};
  if (in_headers.contains(name)) return {.name = name, .edits = in_headers.at(name)};
  return {.name = name, .program = "adjudge-" + name};
}

}  // namespace adjudge::testing
