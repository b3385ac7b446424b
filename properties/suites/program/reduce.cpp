#include "properties/suites/program/reduce.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "properties/suites/program/fitting.hpp"
#include "properties/suites/program/text.hpp"

namespace adjudge::properties::program {
namespace {

using syntax::Expression;
using syntax::Statement;
using Lines = std::vector<std::string>;

/// Each costs a compilation.
constexpr int kMostTrials = 60;

struct Edit {
  std::string key;  ///< Names it even after other lines have changed, so that it is tried once.
  std::string source;
};

size_t indent_of(const std::string& line) { return line.find_first_not_of(' '); }

bool begins(const std::string& line, std::string_view word) {
  return !line.empty() && std::string_view(line).substr(indent_of(line)).starts_with(word);
}

std::string joined(const Lines& lines) { return fmt::format("{}\n", fmt::join(lines, "\n")); }

/// One past the last line that is indented under this one.
size_t end_of_block(const Lines& lines, size_t head) {
  size_t end = head + 1;
  while (end < lines.size() && !lines[end].empty() &&
         indent_of(lines[end]) > indent_of(lines[head])) {
    ++end;
  }
  return end;
}

/// The same, with any `elif` and `else` that follow.
size_t end_of_statement(const Lines& lines, size_t head) {
  size_t end = end_of_block(lines, head);
  while (end < lines.size() && indent_of(lines[end]) == indent_of(lines[head]) &&
         (begins(lines[end], "elif ") || begins(lines[end], "else:"))) {
    end = end_of_block(lines, end);
  }
  return end;
}

std::string replaced(Lines lines, size_t begin, size_t end, const Lines& others = {}) {
  lines.erase(lines.begin() + begin, lines.begin() + end);
  lines.insert(lines.begin() + begin, others.begin(), others.end());
  return joined(lines);
}

/// The source less one thing that nothing names; empty if it has no such thing.
std::optional<std::string> without_an_unused(const std::string& source, const std::string& kernel) {
  const syntax::Module module = syntax::parse(source, "");
  const Lines lines = lines_of(source);
  for (const Statement& top : module.body) {
    const size_t head = top.span.line - 1;
    const std::string name = !top.targets.empty()   ? top.targets[0].text
                             : !top.imports.empty() ? top.imports[0].name
                                                    : top.text;
    size_t end = end_of_block(lines, head);
    const std::string whole = joined({lines.begin() + head, lines.begin() + end});
    // Each overload has the name once.
    if (name != kernel &&
        count_name(source, name) <= std::max(count_name(source, "def " + name), 1)) {
      while (end < lines.size() && lines[end].empty()) ++end;
      return replaced(lines, head - top.decorators.size(), end);
    }
    for (size_t at = head + 1; top.kind == Statement::Kind::function && at < end; ++at) {
      const std::string& line = lines[at];
      const std::string target = line.substr(0, line.find(" = ")).substr(indent_of(line));
      const bool alone = lines[at - 1].ends_with(':') && end_of_block(lines, at - 1) == at + 1;
      if (target.find_first_of("[. (") == target.npos && line.find(" = ") != line.npos && !alone &&
          count_name(whole, target) == 1) {
        return replaced(lines, at, at + 1);
      }
    }
    if (name != kernel) continue;
    Lines kept;
    for (const syntax::Parameter& parameter : top.parameters) {
      if (count_name(whole, parameter.name) == 1) continue;
      kept.push_back(
          fmt::format("{}: {}", parameter.name, module.text_of(parameter.annotation->span)));
    }
    if (kept.size() == top.parameters.size()) continue;
    return replaced(lines, head, head + 1,
                    {fmt::format("def {}({}):", name, fmt::join(kept, ", "))});
  }
  return std::nullopt;
}

std::vector<Edit> statement_edits(const std::string& source) {
  const Lines lines = lines_of(source);
  std::vector<Edit> edits;
  for (size_t at = 0; at < lines.size(); ++at) {
    const std::string& line = lines[at];
    if (line.starts_with("def ")) {
      edits.push_back({"drop " + line, replaced(lines, at - 1, end_of_block(lines, at))});
    }
    if (!line.starts_with(' ')) continue;
    const size_t end = end_of_statement(lines, at);
    const std::string key = joined({lines.begin() + at, lines.begin() + std::min(at + 2, end)});
    edits.push_back({"drop " + key, replaced(lines, at, end)});
    if (begins(line, "el")) continue;
    for (size_t head = at; line.ends_with(':') && head < end; head = end_of_block(lines, head)) {
      Lines inner;
      if (begins(line, "for ")) {
        inner.push_back(line.substr(0, line.find(" in ")).erase(indent_of(line), 4) + " = int(1)");
      }
      for (size_t i = head + 1; i < end_of_block(lines, head); ++i) {
        inner.push_back(lines[i].substr(4));
      }
      edits.push_back({"open " + key + lines[head], replaced(lines, at, end, inner)});
    }
  }
  return edits;
}

/// Puts in an expression's place one of its parts, or a plain value. Most are not well typed.
void add_edits(const syntax::Module& module, const Expression& expression,
               std::vector<Edit>& edits) {
  const std::string_view text = module.text_of(expression.span);
  const auto put = [&](std::string_view other, bool bracketed) {
    const std::string shown =
        fmt::format("{}{}{}", bracketed ? "(" : "", other, bracketed ? ")" : "");
    edits.push_back(
        {fmt::format("{} as {}", text, other),
         std::string(module.source).replace(expression.span.begin, text.size(), shown)});
  };
  const bool is_call = expression.kind == Expression::Kind::call;
  for (size_t i = is_call ? 1 : 0; i < expression.operands.size(); ++i) {
    const Expression& part = expression.operands[i];
    put(module.text_of(part.span), part.kind >= Expression::Kind::unary);
    add_edits(module, part, edits);
  }
  if (expression.operands.empty() && expression.kind != Expression::Kind::name) return;
  for (const char* plain : {"x[i]", "points[i]", "1", "1.5"}) put(plain, false);
}

void add_edits(const syntax::Module& module, const std::vector<Statement>& block,
               std::vector<Edit>& edits) {
  for (const Statement& statement : block) {
    if (statement.value) add_edits(module, *statement.value, edits);
    for (const Expression& target : statement.targets) {
      for (const Expression& part : target.operands) add_edits(module, part, edits);
    }
    add_edits(module, statement.body, edits);
    add_edits(module, statement.otherwise, edits);
  }
}

std::vector<Edit> expression_edits(const std::string& source) {
  const syntax::Module module = syntax::parse(source, "");
  std::vector<Edit> edits;
  for (const Statement& top : module.body) add_edits(module, top.body, edits);
  return edits;
}

/// The case with this source, less the inputs that its kernel no longer takes.
Case with_source(Case c, const std::string& source) {
  c.params.set("source", source);
  const auto program = reference::program::Program::of(c.params);
  const std::vector<Leaf> leaves = program->leaves();
  const auto gone = [&](const std::string& name) {
    return std::ranges::count(leaves, name, &Leaf::name) == 0;
  };
  for (TensorMap* tensors : {&c.inputs, &c.initial_grads, c.seeds ? &*c.seeds : &c.inputs}) {
    std::erase_if(*tensors, [&](const auto& tensor) { return gone(tensor.first); });
  }
  if (c.wants) std::erase_if(*c.wants, gone);
  for (const char* list : {"outputs", "differentiable"}) {
    Params::Words names = c.params.words(list);
    std::erase_if(names, gone);
    c.params.set(list, names);
  }
  validate(c);
  return c;
}

class Reduction {
 public:
  Reduction(Case c, const StillFails& still_fails, const Budget& budget)
      : case_(std::move(c)), still_fails_(still_fails), budget_(budget) {}

  Case run() {
    while (step(statement_edits) || step(expression_edits)) continue;
    return case_;
  }

 private:
  /// Of the edits that keep the failure, makes the one that leaves the least text.
  bool step(std::vector<Edit> (*edits_of)(const std::string&)) {
    const std::string source = case_.params.text("source");
    std::vector<Edit> edits;
    for (Edit& edit : edits_of(source)) {
      if (!tried_.contains(edit.key) && tidy(edit.source) && edit.source.size() < source.size()) {
        edits.push_back(std::move(edit));
      }
    }
    std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.source.size(); });
    return std::ranges::any_of(edits, [&](const Edit& edit) { return attempt(edit); });
  }

  /// False if it is not Python.
  bool tidy(std::string& source) const {
    try {
      while (auto shorter = without_an_unused(source, case_.params.text("kernel"))) {
        source = std::move(*shorter);
      }
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  bool attempt(const Edit& edit) {
    if (trials_ == kMostTrials || !budget_.remains() || !sources_.insert(edit.source).second) {
      return false;
    }
    Case candidate;
    try {
      candidate = with_source(case_, edit.source);
    } catch (const InputError&) {
      return false;
    }
    if (candidate.params.words("outputs").empty() || !is_fair(candidate)) return false;
    ++trials_;
    if (!still_fails_(candidate)) {
      tried_.insert(edit.key);
      return false;
    }
    case_ = std::move(candidate);
    return true;
  }

  Case case_;
  const StillFails& still_fails_;
  const Budget& budget_;
  std::set<std::string> tried_;
  std::set<std::string> sources_;
  int trials_ = 0;
};

}  // namespace

Case reduce_source(Case c, const StillFails& still_fails, Budget& budget) {
  return Reduction(std::move(c), still_fails, budget).run();
}

std::vector<SharedAxis> shared_axes(const Case& failing) {
  const Shape dim = dim_of(failing);
  std::vector<SharedAxis> axes;
  for (int axis = 0; axis < std::ssize(dim) && threads_a_step(failing) == 1; ++axis) {
    SharedAxis& threads = axes.emplace_back();
    for (const auto& [name, tensor] : failing.inputs) {
      if (axis < tensor.rank() && tensor.extent(axis) == dim[axis]) {
        threads.inputs.emplace_back(name, axis);
      }
    }
    threads.outputs = threads.inputs;
    threads.adjust = [axis](Case& c, Range kept, int64_t) {
      Shape fewer = dim_of(c);
      fewer[axis] = kept.end - kept.begin;
      set_dim(c, fewer);
    };
  }
  for (const auto& [name, tensor] : failing.inputs) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      axes.push_back({.inputs = {{name, axis}}, .outputs = {{name, axis}}});
    }
  }
  return axes;
}

}  // namespace adjudge::properties::program
