#include "properties/suites/program/random_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "properties/suites/program/case_maker.hpp"
#include "properties/suites/program/grammar.hpp"
#include "properties/suites/program/text.hpp"

namespace adjudge::properties::program {
namespace {

constexpr int kExpressionDepth = 2;
constexpr int kMostNesting = 3;
/// The columns of `out` before this are the statements' own.
constexpr int kFirstResult = 3;

struct Variable {
  char sort;
  std::string name;
  bool assignable = true;
};

std::string indented(std::string_view text) {
  std::vector<std::string> lines = lines_of(text);
  for (std::string& line : lines) line.insert(0, "    ");
  return fmt::format("{}", fmt::join(lines, "\n"));
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// The body of one function.
class Derivation {
 public:
  Derivation(Draw& draw, int features, std::string_view parameters, int64_t statements)
      : draw_(draw), features_(features), statements_left_(statements) {
    for (size_t i = 0; i < parameters.size(); i += 2) {
      variables_.push_back({parameters[i], {parameters[i + 1]}});
    }
  }

  std::string expand(std::string_view text, int depth, const std::vector<Variable>& made = {}) {
    std::string result;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '$') {
        result += text[i];
        continue;
      }
      const char symbol = text[++i];
      if (symbol == 'B') {
        result += block(made, has(text, "for ") || has(text, "while "));
      } else if (std::isdigit(symbol) != 0) {
        result += made.at(symbol - '0').name;
      } else if (std::isupper(symbol) != 0) {
        result += draw_.pick(variables_of(symbol));
      } else {
        result += derive(symbol, depth);
      }
    }
    return result;
  }

  /// Statements for as long as any are left, and then a store of every variable, so that all count.
  std::string kernel_body() {
    std::string text = statement(statement_symbol() == 's' ? Rule{'s', kAnywhere, 1, "$0 = $f", "f"}
                                                           : Rule{'x', kTiles, 1, "$0 = $t", "t"});
    while (statements_left_ > 0) text += "\n" + statement(choose(statement_symbol(), 1));
    static const std::map<char, std::string_view> results{
        {'f', "$0"},
        {'i', "float($0) * x[i]"},
        {'v', "wp.dot($0, wp.vec3(0.5, -1.0, 2.0))"},
        {'m', "wp.ddot($0, wp.mat22(0.5, -1.0, 2.0, 1.5))"},
        {'q', "wp.dot($0, wp.quat(0.5, -1.0, 2.0, 1.5))"},
        {'p', "$0.mass * $0.offset.x + $0.offset.z"},
        {'r', "$0[1]"},
        {'z', "wp.randf($0) * x[i]"}};
    for (int column = kFirstResult; const Variable& variable : variables_) {
      if (variable.sort == 't' || variable.sort == 'g') {
        const bool is_row = variable.sort == 't';
        text += fmt::format(
            "\nwp.tile_store(out[i], {}, offset=({},))",
            expand(is_row ? "$0" : "wp.tile_reshape($0, shape=(36,))", 0, {variable}), column);
        column += is_row ? 6 : 36;
        continue;
      }
      // What a loop leaves in a variable then has a part in another value's gradient.
      const bool scaled = variable.sort == 'f' && draw_.one_in(2);
      text += fmt::format("\nout[i, {}] = {}", column++,
                          expand(scaled ? "$0 * $u" : results.at(variable.sort), 0, {variable}));
    }
    return text;
  }

 private:
  char statement_symbol() const { return (features_ & kTiles) != 0 ? 'x' : 's'; }

  /// A capital asks for those that may be assigned to.
  std::vector<std::string> variables_of(char symbol) const {
    std::vector<std::string> names;
    for (const Variable& variable : variables_) {
      if (variable.sort == symbol ||
          (variable.assignable && std::toupper(variable.sort) == symbol)) {
        names.push_back(variable.name);
      }
    }
    return names;
  }

  /// At a depth of 0 only a rule that derives no further value will do, and below that no index.
  bool allows(const Rule& rule, int depth) const {
    if ((rule.needs & ~features_) != 0) return false;
    for (size_t at = rule.text.find('$'); at != rule.text.npos; at = rule.text.find('$', at + 1)) {
      const char symbol = rule.text[at + 1];
      if (symbol == 'B') {
        if (nesting_ == kMostNesting) return false;
      } else if (std::isupper(symbol) != 0) {
        if (variables_of(symbol).empty()) return false;
      } else if (rule.symbol != 'b' || symbol == 'b') {
        const bool is_index = rule.symbol == 'k' || rule.symbol == 'n';
        if (depth <= (is_index ? -2 : 0) && has("fivmqpbutg", {&symbol, 1})) return false;
      }
    }
    return true;
  }

  const Rule& choose(char symbol, int depth) {
    std::vector<const Rule*> lots;
    // A function has no arrays, so some symbols have no rule for it that ends at once.
    for (; lots.empty(); ++depth) {
      for (const Rule& rule : rules()) {
        if (rule.symbol == symbol && allows(rule, depth))
          lots.insert(lots.end(), rule.weight, &rule);
      }
    }
    return *draw_.pick(lots);
  }

  std::string derive(char symbol, int depth) {
    const std::vector<std::string> names = variables_of(symbol);
    const int64_t odds = (features_ & kInKernel) != 0 ? 6 : 9;
    if (!names.empty() && draw_.integer(1, 10) <= (depth > 0 ? 2 : odds)) return draw_.pick(names);
    return expand(choose(symbol, depth).text, depth - 1);
  }

  std::string statement(const Rule& rule) {
    --statements_left_;
    const bool opens = has(rule.text, "$B");
    std::vector<Variable> made;
    for (const char sort : rule.declares) {
      made.push_back({sort, fmt::format("{}{}", sort == 'i' ? 'k' : sort, ++names_), !opens});
    }
    std::string text = expand(rule.text, kExpressionDepth - (opens ? 1 : 0), made);
    if (!opens) variables_.insert(variables_.end(), made.begin(), made.end());
    return text;
  }

  std::string block(const std::vector<Variable>& own, bool is_loop) {
    const std::vector<Variable> outer = variables_;
    const int outer_features = features_;
    variables_.insert(variables_.end(), own.begin(), own.end());
    if (is_loop) features_ |= kInLoop;
    // Past the limit a block still needs a statement, but opens no other.
    const int outer_nesting = nesting_;
    std::vector<std::string> statements;
    for (int64_t count = draw_.integer(1, 2); count > 0; --count) {
      nesting_ = statements_left_ > 0 ? outer_nesting + 1 : kMostNesting;
      statements.push_back(statement(choose(statement_symbol(), 1)));
    }
    // Otherwise a block that only makes variables of its own would leave no trace.
    if (variables_.size() > outer.size() + own.size() && variables_.back().sort == 'f') {
      const Variable last = variables_.back();
      variables_ = outer;
      statements.push_back(expand(draw_.pick({"$F += $0", "$F = $0 * $u"}), 0, {last}));
    }
    nesting_ = outer_nesting;
    features_ = outer_features;
    variables_ = outer;
    return indented(fmt::format("{}", fmt::join(statements, "\n")));
  }

  Draw& draw_;
  int features_;
  int64_t statements_left_;
  int nesting_ = 0;
  int names_ = 0;
  std::vector<Variable> variables_;
};

struct Launch {
  std::string_view prologue;
  Shape dim;  ///< Empty for any.
};

}  // namespace

Case random_program(const std::string& name, int features, Draw& draw) {
  const Launch line{"i = wp.tid()"};
  const Launch launch =
      (features & kTiles) != 0
          ? line
          : draw.pick({line,
                       line,
                       line,
                       line,
                       line,
                       line,
                       {"a, b = wp.tid()\ni = a * 3 + b", {2, 3}},
                       {"a, b, c = wp.tid()\ni = (a * 2 + b) * 3 + c", {2, 2, 3}},
                       {"a, b, c, d = wp.tid()\ni = ((a + b) * 3 + c) * 2 + d", {2, 1, 3, 2}}});
  const std::string body =
      std::string(launch.prologue) + "\n" +
      Derivation(draw, features | kInKernel, "", draw.integer(5, 10)).kernel_body();
  std::vector<std::string_view> parameters;
  for (const std::string_view parameter : kernel_parameters()) {
    const std::string_view argument = parameter.substr(0, parameter.find(':'));
    if (count_name(body, argument) > 0) parameters.push_back(parameter);
  }
  std::string source = fmt::format("@wp.kernel\ndef {}({}):\n{}\n", name,
                                   fmt::join(parameters, ", "), indented(body));
  for (const Definition& definition : definitions() | std::views::reverse) {
    if (count_name(source, definition.name) == 0) continue;
    Derivation inner(draw, features | definition.place, definition.parameters, 3);
    source.insert(0, inner.expand(definition.text, 1) + "\n\n");
  }

  Given given{.partial = case_of_kernel("import warp as wp\n" + source, "random.py", name),
              .ranges = {{"steps", {1, 4}}, {"counts", {0, 4}}}};
  if (!launch.dim.empty()) set_dim(given.partial, launch.dim);
  const CaseMaker maker(std::move(given));
  return draw.one_in(4) ? maker.awkward(draw) : maker.typical(draw);
}

}  // namespace adjudge::properties::program
