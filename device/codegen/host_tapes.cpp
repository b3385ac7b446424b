#include "device/codegen/host_tapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"
#include "device/codegen/overwrites.hpp"

namespace adjudge::codegen {
namespace {

using syntax::Expression;
using syntax::Statement;
using Body = std::vector<Statement>;

/// Loops are walked at least twice and calls are followed, so the work could grow exponentially.
constexpr int kMaxStatements = 200'000;
constexpr int kMaxNesting = 200;
/// A loop is walked until an index modulo so many comes round.
constexpr int64_t kLongestPeriod = 16;
/// A multiple of each such period. Loops whose start is not known start at different multiples.
constexpr int64_t kFarApart = 720'720;

/// Objects of the host code with the same identity are the same object.
using Identity = int;

/// By position or by keyword; null if it is left out.
const Expression* argument_of(const Expression& call, size_t position, std::string_view keyword) {
  for (size_t i = 0; i < call.words.size(); ++i) {
    if (call.words[i].empty() ? i == position : call.words[i] == keyword)
      return &call.operands[i + 1];
  }
  return nullptr;
}

class TapeWalker {
 public:
  TapeWalker(const syntax::Module& module, const KernelFinder& find)
      : module_(module), find_(find) {
    survey(module_.body);
  }

  std::vector<std::string> run() {
    walk(module_.body);
    // A function finds the module's whole numbers as they are at its end.
    Path start = path_;
    start.reads.clear();
    std::erase_if(start.bound, [&](const auto& entry) { return !numbers_.contains(entry.second); });
    for (const auto& function : functions_) {
      path_ = start;
      for (const syntax::Parameter& parameter : function.second->parameters)
        path_.bound.erase("0:" + parameter.name);
      walk(function.second->body);
    }
    return std::move(warnings_);
  }

 private:
  /// What holds at one point of the host code.
  struct Path {
    /// Variables, and parts of objects such as "4.x", that have been assigned.
    std::map<std::string, Identity> bound;
    std::map<Identity, std::string> reads;  ///< On the tape so far, each in words.
  };

  /// Finds the host's functions, and the names that it gives to tapes.
  void survey(const Body& body) {
    for (const Statement& statement : body) {
      if (statement.kind == Statement::Kind::function && statement.decorators.empty())
        functions_.emplace(statement.text, &statement);
      if (syntax::decorator_named(statement, "property") != nullptr)
        properties_.emplace(statement.text, &statement);
      if (statement.kind == Statement::Kind::assign &&
          statement.value->kind == Expression::Kind::call &&
          statement.value->operands[0].text == "Tape")
        tapes_.insert(fmt::format("with {}:", module_.text_of(statement.targets[0].span)));
      survey(statement.body);
      survey(statement.otherwise);
    }
  }

  /// The tree does not keep what a `with` enters, so this looks at its text.
  bool enters_tape(const Statement& statement) const {
    if (statement.text != "a with statement") return false;
    const std::string_view rest = std::string_view(module_.source).substr(statement.span.begin);
    const std::string_view head = rest.substr(0, rest.find_first_of(":\n") + 1);
    return head.find("Tape(") != std::string_view::npos || head.ends_with("tape:") ||
           tapes_.contains(std::string(head));
  }

  // Identities.

  Identity fresh() { return ++identities_; }

  /// Equal for expressions that must have the same value; empty where that cannot be told.
  std::string key_of(const Expression& expression) {
    using Kind = Expression::Kind;
    if (expression.kind == Kind::name) return fmt::format("{}:{}", frame_, expression.text);
    if (expression.kind != Kind::attribute && expression.kind != Kind::subscript &&
        expression.kind != Kind::binary && expression.kind != Kind::unary &&
        expression.kind != Kind::string)
      return "";
    std::string key = fmt::format("{} {}", static_cast<int>(expression.kind), expression.text);
    for (const Expression& operand : expression.operands)
      key += fmt::format(" {}", identity_of(operand));
    return key;
  }

  Identity identity_of_number(int64_t number) {
    const Identity identity =
        unassigned_.try_emplace(std::to_string(number), fresh()).first->second;
    numbers_[identity] = number;
    return identity;
  }

  /// Of integer arithmetic on literals and the variables of loops.
  std::optional<int64_t> number_of(const Expression& expression) {
    using language::Object;
    if (expression.kind == Expression::Kind::integer) return expression.integer;
    if (expression.kind != Expression::Kind::binary && expression.kind != Expression::Kind::unary) {
      const auto found = numbers_.find(identity_by_key(expression));
      return found == numbers_.end() ? std::nullopt : std::optional(found->second);
    }
    std::vector<Object> operands;
    for (const Expression& operand : expression.operands) {
      const std::optional<int64_t> number = number_of(operand);
      if (!number) return std::nullopt;
      operands.push_back(Object::of_integer(*number));
    }
    const int64_t last = static_cast<int64_t>(operands.back().integer);
    if ((expression.text == "%" || expression.text == "&") && last > 0 && last <= kLongestPeriod)
      period_ = std::max(period_, expression.text == "%" ? last : last + 1);
    try {
      const Object result =
          operands.size() == 1
              ? language::python::unary(expression.text, operands[0])
              : language::python::binary(expression.text, operands[0], operands[1]);
      if (result.is(language::Kind::real)) return std::nullopt;
      return static_cast<int64_t>(result.integer);
    } catch (const language::Refusal&) {
      return std::nullopt;
    }
  }

  Identity identity_of(const Expression& expression) {
    using Kind = Expression::Kind;
    if (expression.kind == Kind::integer || expression.kind == Kind::binary ||
        expression.kind == Kind::unary) {
      if (const std::optional<int64_t> number = number_of(expression))
        return identity_of_number(*number);
    }
    return identity_by_key(expression);
  }

  /// A property may give another object each time, unless it only returns an expression.
  Identity identity_of_property(const Expression& attribute) {
    const Statement& property = *properties_.find(attribute.text)->second;
    if (properties_.count(attribute.text) > 1 || property.parameters.size() != 1 ||
        property.body.size() != 1 || !property.body[0].value || nesting_ == kMaxNesting ||
        ++steps_ > kMaxStatements)
      return fresh();
    const Identity owner = identity_of(attribute.operands[0]);
    const int outer = std::exchange(frame_, fresh());
    path_.bound[fmt::format("{}:{}", frame_, property.parameters[0].name)] = owner;
    ++nesting_;
    const Identity identity = identity_of(*property.body[0].value);
    --nesting_;
    frame_ = outer;
    return identity;
  }

  Identity identity_by_key(const Expression& expression) {
    if (expression.kind == Expression::Kind::attribute && properties_.contains(expression.text))
      return identity_of_property(expression);
    const std::string key = key_of(expression);
    if (key.empty()) return fresh();
    if (const auto bound = path_.bound.find(key); bound != path_.bound.end()) return bound->second;
    // A name that a called function has not bound is the module's.
    const std::string global =
        expression.kind == Expression::Kind::name ? "0:" + expression.text : key;
    if (const auto bound = path_.bound.find(global); bound != path_.bound.end())
      return bound->second;
    return unassigned_.try_emplace(global, fresh()).first->second;
  }

  /// A null `value` is one that is not known.
  void pair_up(const Expression& target, const Expression* value,
               std::map<std::string, Identity>& changes) {
    if (!is_sequence(target)) {
      changes[key_of(target)] = value != nullptr ? identity_of(*value) : fresh();
      return;
    }
    const bool pairs =
        value != nullptr && is_sequence(*value) && value->operands.size() == target.operands.size();
    for (size_t i = 0; i < target.operands.size(); ++i)
      pair_up(target.operands[i], pairs ? &value->operands[i] : nullptr, changes);
  }

  void assign(const Statement& statement) {
    if (statement.kind == Statement::Kind::augmented) {
      const std::optional<int64_t> number =
          number_of({.kind = Expression::Kind::binary,
                     .text = statement.text,
                     .operands = {statement.targets[0], *statement.value}});
      const Identity identity = number ? identity_of_number(*number) : fresh();
      path_.bound[key_of(statement.targets[0])] = identity;
      return;
    }
    const bool is_plain = statement.kind == Statement::Kind::assign;
    std::map<std::string, Identity> changes;
    for (const Expression& target : statement.targets)
      pair_up(target, is_plain ? &*statement.value : nullptr, changes);
    for (const auto& [key, identity] : changes) path_.bound[key] = identity;
  }

  // Statements.

  void walk(const Body& body) {
    if (nesting_ == kMaxNesting) return;
    ++nesting_;
    for (const Statement& statement : body) {
      if (++steps_ > kMaxStatements) break;
      walk(statement);
    }
    --nesting_;
  }

  void walk(const Statement& statement) {
    using Kind = Statement::Kind;
    if (statement.kind == Kind::function || statement.kind == Kind::class_type) return;
    if (is_recording_ && statement.value && statement.value->kind == Expression::Kind::call)
      follow_call(*statement.value);
    if (statement.kind == Kind::branch) return walk_branch(statement);
    if (enters_tape(statement)) {
      path_.reads.clear();
      const bool outer = std::exchange(is_recording_, true);
      walk(statement.body);
      is_recording_ = outer;
      return;
    }
    const bool is_loop = statement.kind == Kind::for_loop || statement.kind == Kind::while_loop;
    if (is_loop && is_recording_) return walk_loop(statement);
    assign(statement);
    walk(statement.body);
  }

  void walk_loop(const Statement& loop) {
    const bool counts = loop.kind == Statement::Kind::for_loop &&
                        syntax::calls(*loop.value, "range") && loop.value->operands.size() > 1;
    std::optional<int64_t> start = 0;
    std::optional<int64_t> stop;
    std::optional<int64_t> step = 1;
    if (counts) {
      const std::vector<Expression>& limits = loop.value->operands;
      stop = number_of(limits[limits.size() > 2 ? 2 : 1]);
      if (limits.size() > 2) start = number_of(limits[1]);
      if (limits.size() > 3) step = number_of(limits[3]);
    }
    const bool is_known = counts && step && *step != 0;
    const auto trips = is_known && start && stop
                           ? language::python::length_of_range(*start, *stop, *step)
                           : INT64_MAX;
    const language::Wide first = start.value_or(fresh() * kFarApart);
    const int64_t outer = std::exchange(period_, 2);
    for (int64_t trip = 0; trip < period_ && trip < trips; ++trip) {
      assign(loop);
      if (is_known)
        path_.bound[key_of(loop.targets[0])] =
            identity_of_number(static_cast<int64_t>(first + language::Wide{trip} * *step));
      walk(loop.body);
    }
    period_ = std::max(period_, outer);
  }

  void walk_branch(const Statement& branch) {
    Path other = path_;
    walk(branch.body);
    std::swap(other, path_);
    walk(branch.otherwise);
    path_.reads.merge(other.reads);
    for (const auto& [key, identity] : other.bound) {
      const auto [bound, is_new] = path_.bound.emplace(key, identity);
      if (is_new || bound->second != identity) bound->second = fresh();
    }
  }

  // Calls.

  void follow_call(const Expression& call) {
    const Expression& callee = call.operands[0];
    const bool is_method = callee.kind == Expression::Kind::attribute;
    const std::string& name = callee.text;
    if (name == "launch" || name == "launch_tiled") {
      follow_launch(call);
    } else if (is_method && (name == "zero_" || name == "fill_" || name == "assign")) {
      note_host_write(callee.operands[0], call);
    } else if (is_method && name == "copy" && argument_of(call, 1, "src") != nullptr &&
               (callee.operands[0].text == "wp" || callee.operands[0].text == "warp")) {
      if (const Expression* to = argument_of(call, 0, "dest")) note_host_write(*to, call);
    } else if (functions_.count(name) == 1 && (!is_method || callee.operands[0].text == "self")) {
      follow_function(*functions_.find(name)->second, call, is_method);
    }
  }

  void follow_function(const Statement& function, const Expression& call, bool is_method) {
    const int inner = fresh();
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const std::string& name = function.parameters[i].name;
      const Expression* given = is_method && i == 0
                                    ? call.operands[0].operands.data()
                                    : argument_of(call, is_method ? i - 1 : i, name);
      const Identity identity = given != nullptr ? identity_of(*given) : fresh();
      path_.bound[fmt::format("{}:{}", inner, name)] = identity;
    }
    const int outer = std::exchange(frame_, inner);
    walk(function.body);
    frame_ = outer;
  }

  /// The identity of each of a kernel's parameters; none if the lists are not written out.
  std::vector<Identity> arguments_of(const Kernel& kernel, const Expression& launch) {
    std::vector<const Expression*> given;
    for (const Expression* list :
         {argument_of(launch, 2, "inputs"), argument_of(launch, 3, "outputs")}) {
      if (list == nullptr) continue;
      if (!is_sequence(*list)) return {};
      for (const Expression& item : list->operands) given.push_back(&item);
    }
    std::vector<Identity> identities;
    size_t roots = 0;
    std::string root;
    for (const Parameter& parameter : kernel.parameters) {
      const size_t dot = std::min(parameter.name.find('.'), parameter.name.size());
      if (root != parameter.name.substr(0, dot)) ++roots;
      root = parameter.name.substr(0, dot);
      if (roots > given.size() || given[roots - 1]->kind == Expression::Kind::unsupported)
        return {};
      Expression whole = *given[roots - 1];
      if (dot < parameter.name.size()) {
        whole = {.kind = Expression::Kind::attribute,
                 .text = parameter.name.substr(dot + 1),
                 .operands = {std::move(whole)}};
      }
      identities.push_back(identity_of(whole));
    }
    return identities;
  }

  void follow_launch(const Expression& launch) {
    const Expression* named = argument_of(launch, 0, "kernel");
    const Expression* records = argument_of(launch, SIZE_MAX, "record_tape");
    const Kernel* kernel = named != nullptr ? find_(*named) : nullptr;
    if (kernel == nullptr) return;
    if (!accesses_.contains(kernel)) accesses_[kernel] = accesses_of(*kernel->function);
    const Accesses& accesses = accesses_.at(kernel);
    const std::vector<Identity> arrays = arguments_of(*kernel, launch);
    if (arrays.empty()) return;
    const auto reading = [&](size_t parameter, const Access& read) {
      return fmt::format("the launch of '{}' on line {} read it as '{}' on {}",
                         kernel->function->name, launch.span.line,
                         kernel->parameters[parameter].name,
                         read.span.place().seen_from(launch.span.path));
    };
    const auto warn = [&](size_t parameter, const Access& write, const std::string& read) {
      if (!warned_.emplace(launch.span.begin, parameter).second) return;
      warnings_.push_back(overwrite_warning(*kernel->function, parameter, write, read) + "\n" +
                          module_.diagnostic("note", named->span, "", "launched here, on a tape"));
    };
    for (const auto& [parameter, write] : accesses.writes) {
      if (path_.reads.contains(arrays[parameter]))
        warn(parameter, write, path_.reads.at(arrays[parameter]));
    }
    if (records != nullptr && records->kind == Expression::Kind::boolean && records->integer == 0)
      return;
    for (const Sequence& pair : accesses.sequences) {
      if (pair.read_parameter != pair.written_parameter &&
          arrays[pair.read_parameter] == arrays[pair.written_parameter])
        warn(pair.written_parameter, pair.write, reading(pair.read_parameter, pair.read));
    }
    for (const auto& [parameter, read] : accesses.reads)
      path_.reads.emplace(arrays[parameter], reading(parameter, read));
  }

  void note_host_write(const Expression& array, const Expression& call) {
    const auto read = path_.reads.find(identity_of(array));
    if (read == path_.reads.end() || !warned_.emplace(call.span.begin, 0).second) return;
    warnings_.push_back(module_.diagnostic(
        "warning", call.span, "",
        fmt::format("the array '{}' is written after {}, which corrupts the reverse pass",
                    module_.text_of(array.span), read->second)));
  }

  const syntax::Module& module_;
  const KernelFinder& find_;
  std::map<const Kernel*, Accesses> accesses_;
  std::multimap<std::string, const Statement*> properties_;
  std::multimap<std::string, const Statement*> functions_;
  std::set<std::string> tapes_;  ///< As the line that enters each.

  Path path_;
  std::map<std::string, Identity> unassigned_;
  std::map<Identity, int64_t> numbers_;
  int64_t period_ = 2;  ///< The trips that the loop being walked needs.
  Identity identities_ = 0;
  int frame_ = 0;  ///< Tells the variables of one call from those of another.
  bool is_recording_ = false;
  int steps_ = 0;
  int nesting_ = 0;

  std::set<std::pair<uint32_t, size_t>> warned_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> lint_host_tapes(const syntax::Module& module, const KernelFinder& find) {
  return TapeWalker(module, find).run();
}

}  // namespace adjudge::codegen
