#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/program/interpreter.hpp"
#include "reference/program/names.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

constexpr size_t kMaxNumbers = 2'000'000;
constexpr int kMaxDepth = 700;

/// Python's comparisons of things other than numbers. Empty if both are numbers.
std::optional<bool> compare_objects(std::string_view symbol, const Value& a, const Value& b) {
  const auto number = [](const Value& v) { return v.is<Data>() || v.is<Literal>(); };
  const bool identity = symbol.starts_with("is");
  if (number(a) && number(b) && !identity) return std::nullopt;
  const auto spelling = [&](const Value& v) {
    std::string name = describe(v);
    if (name == "builtins.float" || name == "builtins.int") return name;
    require_known(v);
    if (v.is<Symbol>() || v.is<Namespace>()) fault("{} is not known here", name);
    return v.is<std::string>() ? "'" + *v.as<std::string>() : name;
  };
  const auto simple = [](const Value& v) {
    return v.is<Type>() || v.is<std::string>() || v.is<std::monostate>() || v.is<Symbol>();
  };
  if ((!identity && symbol != "==" && symbol != "!=") || (!simple(a) && !simple(b))) {
    fault("'{}' cannot compare {} with {}", symbol, describe(a), describe(b));
  }
  return (spelling(a) == spelling(b)) == (symbol == "==" || symbol == "is");
}

bool compare_literals(std::string_view symbol, const Literal& a, const Literal& b) {
  const Scalar scalar = a.is_real || b.is_real ? Scalar::f64 : Scalar::i64;
  return compare(symbol, a.as(scalar), b.as(scalar));
}

/// How far apart two numbers or vectors are. It is never 0, which would mean that a turn was taken.
double distance_between(const Value& left, const Value& right) {
  constexpr double kFarthest = 1e300;
  const Data a = data_of(left, "an operand");
  const Data b = data_of(right, "an operand");
  const auto number = [](const Data& data, size_t i) {
    return is_float(data.type.scalar) ? data.words[i].real.value()
                                      : static_cast<double>(data.words[i].integer);
  };
  double distance = is_float(a.type.scalar) || is_float(b.type.scalar) ? 1 / kFarthest : 0.5;
  for (size_t i = 0; i < a.words.size(); ++i) distance += std::abs(number(a, i) - number(b, i));
  return distance < kFarthest ? distance : kFarthest;
}

Data as_condition(const Value& value) {
  const bool truth = truth_of(value);
  const auto* data = value.as<Data>();
  if (data == nullptr) return Data::truth(truth);
  if (data->type.scalar == Scalar::boolean) return *data;
  return Data::truth(truth, {0, distance_between(value, Literal())});
}

}  // namespace

Interpreter::Entered::Entered(Interpreter& interpreter, Frame frame)
    : interpreter_(interpreter), outer_(std::exchange(interpreter.frame_, std::move(frame))) {}

void Interpreter::count_step() {
  if (++depth_ > kMaxDepth) fault("calls are nested too deeply; a function may not call itself");
  if (frame_.thread != nullptr) {
    const Launch& launch = frame_.thread->launch();
    if (launch.demands.trace != nullptr) ++launch.demands.trace->steps;
    if (++launch.steps > launch.demands.most_steps_in_all) {
      throw Undetermined(fmt::format("following it takes more than {} steps", launch.steps - 1));
    }
  }
  if (++steps_ > most_steps_ ||
      (frame_.thread != nullptr && frame_.thread->numbers() > kMaxNumbers)) {
    fault("this is still running after {} steps; does a loop never end?", steps_ - 1);
  }
}

Fault Interpreter::placed(const Fault& mistake, const syntax::Span& span) const {
  if (mistake.placed) return mistake;
  Fault located =
      mistake.reworded(module_.diagnostic("error", span, frame_.function, mistake.what()));
  located.placed = true;
  return located;
}

Value settled(Value value) {
  return value.is<Literal>() ? data_of(value, "a literal") : std::move(value);
}

Value Interpreter::look_up(const std::string& name) const {
  for (const Scope* scope = frame_.scope; scope != nullptr; scope = scope->parent) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) {
      if (const auto* unknown = found->second.as<Unknown>()) throw unknown->why;
      // Within wp.static, a kernel's loop variable is a Python int.
      const auto* data = found->second.as<Data>();
      if (data != nullptr && scope->in_kernel && frame_.thread == nullptr &&
          data->type == Type::of(Scalar::i32)) {
        return Literal{.integer = data->words[0].integer};
      }
      return thawed(found->second);
    }
    for (const std::string& module : scope->star_imports) {
      Value imported = value_of_path(fmt::format("{}.{}", module, name));
      if (!imported.is<Symbol>() || (module == "warp" && !predefined(name))) return imported;
    }
  }
  if (std::optional<Value> known = predefined(name)) return std::move(*known);
  fault("'{}' has no value here", name);
}

Index Interpreter::index_of(const Expression& expression) {
  if (expression.kind != Expression::Kind::slice) return {evaluate(expression)};
  const auto part = [&](size_t i) -> std::optional<int64_t> {
    if (expression.operands[i].kind == Expression::Kind::none) return std::nullopt;
    return integer_of(evaluate(expression.operands[i]), "a slice's limit");
  };
  return {.is_slice = true, .start = part(0), .stop = part(1), .step = part(2).value_or(1)};
}

Place Interpreter::locate(const Expression& expression) {
  Thread* thread = frame_.thread;
  if (expression.kind == Expression::Kind::name && thread != nullptr) {
    const auto local = frame_.scope->names.find(expression.text);
    if (local != frame_.scope->names.end()) return Place::variable(local->second, thread);
  }
  if (expression.kind != Expression::Kind::attribute &&
      expression.kind != Expression::Kind::subscript) {
    return Place::temporary(evaluate(expression), thread);
  }
  return at(expression.span, [&] {
    const Place whole = locate(expression.operands[0]);
    if (expression.kind == Expression::Kind::attribute) return whole.attribute(expression.text);
    std::vector<Index> indices;
    for (size_t i = 1; i < expression.operands.size(); ++i) {
      indices.push_back(index_of(expression.operands[i]));
    }
    return whole.subscript(indices);
  });
}

Value Interpreter::unary(const std::string& symbol, const Value& operand) {
  if (const auto* literal = operand.as<Literal>()) {
    if (symbol == "+") return operand;
    if (symbol == "~") return python_operator("^", *literal, {.integer = -1});
    return literal->is_real ? Literal::of(-literal->real) : python_operator("-", {}, *literal);
  }
  Call call{symbol == "-" ? "neg" : symbol == "+" ? "pos" : "invert", {{"", operand}}};
  return call_builtin(call);
}

Value Interpreter::binary(std::string_view symbol, Value left, Value right) {
  if (frame_.thread == nullptr && left.is<Literal>() && right.is<Literal>()) {
    return python_operator(symbol, *left.as<Literal>(), *right.as<Literal>());
  }
  Call call{.name = std::string(builtin_of_operator(symbol)), .thread = frame_.thread};
  call.arguments.push_back({"", std::move(left)});
  call.arguments.push_back({"", std::move(right)});
  // A function with the builtin's name overloads the operator.
  for (const Scope* scope = frame_.scope; scope != nullptr; scope = scope->parent) {
    const auto found = scope->names.find(call.name);
    const auto* own = found == scope->names.end() ? nullptr : found->second.as<Function>();
    if (own == nullptr || own->kind != Function::Kind::device || call.thread == nullptr) continue;
    if (std::optional<Value> result = try_function(*own, call)) return std::move(*result);
  }
  return call_builtin(call);
}

Value Interpreter::comparison(const Expression& expression) {
  std::vector<Value> operands;
  operands.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) operands.push_back(evaluate(operand));
  const bool measured = frame_.thread != nullptr && frame_.thread->is_traced();
  std::optional<Margin> nearest;
  for (size_t i = 0; i < expression.words.size(); ++i) {
    const std::string& symbol = expression.words[i];
    const Value& a = operands[i];
    const Value& b = operands[i + 1];
    std::optional<bool> plain = compare_objects(symbol, a, b);
    if (!plain && frame_.thread == nullptr && a.is<Literal>() && b.is<Literal>()) {
      plain = compare_literals(symbol, *a.as<Literal>(), *b.as<Literal>());
    }
    const bool link = plain ? *plain : compare(symbol, a, b);
    const double distance = measured && !plain ? distance_between(a, b) : 1;
    const auto later_links = static_cast<int>(expression.words.size() - 1 - i);
    if (!link) return Data::truth(false, {later_links, distance});
    if (!nearest || distance < nearest->distance) nearest = {0, distance};
  }
  return Data::truth(true, *nearest);
}

Data Interpreter::decide(const Expression& condition) {
  Data truth = as_condition(evaluate(condition));
  if (frame_.thread != nullptr)
    frame_.thread->turn(condition.span, truth.words[0].integer != 0, truth.margin);
  return truth;
}

Value Interpreter::logical(const Expression& expression) {
  const bool decides = expression.text == "or";
  const Expression& right = expression.operands[1];
  if (frame_.thread == nullptr) {
    Value first = evaluate(expression.operands[0]);
    return truth_of(first) == decides ? std::move(first) : evaluate(right);
  }
  Data first = decide(expression.operands[0]);
  if ((first.words[0].integer != 0) == decides) {
    first.margin.level += right.height;
    return first;
  }
  frame_.thread->reach(right.span);
  Data second = decide(right);
  // Where both sides agree, either can turn the whole.
  if ((second.words[0].integer != 0) != decides)
    second.margin = std::min(first.margin, second.margin);
  return second;
}

Value Interpreter::evaluate_as(Thread& thread, Scope& scope, const Expression& expression) {
  const Entered entered(*this, {.scope = &scope, .thread = &thread});
  steps_ = depth_ = 0;
  return evaluate(expression);
}

Value Interpreter::evaluate(const Expression& expression) {
  return at(expression.span, [&] { return evaluate_here(expression); });
}

Value Interpreter::evaluate_in(const Scope& scope, const Expression& expression) {
  Scope inner{.parent = &scope};
  const Entered entered(*this, {.scope = &inner, .function = frame_.function});
  return evaluate(expression);
}

Value Interpreter::evaluate_here(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Expression::Kind::name:
      return look_up(expression.text);
    case Expression::Kind::integer:
      return Literal{.integer = static_cast<int64_t>(expression.integer)};
    case Expression::Kind::real:
      return Literal::of(expression.real);
    case Expression::Kind::boolean:
      return Data::truth(expression.integer != 0);
    case Expression::Kind::string:
      return expression.text;
    case Expression::Kind::none:
      return {};
    case Expression::Kind::attribute:
    case Expression::Kind::subscript:
      return locate(expression).read();
    case Expression::Kind::call:
      return evaluate_call(expression, 1);
    case Expression::Kind::unary: {
      if (expression.text != "not") return unary(expression.text, evaluate(operands[0]));
      const Data truth = decide(operands[0]);
      return Data::truth(truth.words[0].integer == 0, truth.margin);
    }
    case Expression::Kind::binary: {
      Value left = evaluate(operands[0]);
      return binary(expression.text, std::move(left), evaluate(operands[1]));
    }
    case Expression::Kind::logical:
      return logical(expression);
    case Expression::Kind::compare:
      return comparison(expression);
    case Expression::Kind::conditional: {
      const Expression& side = operands[holds(operands[0]) ? 1 : 2];
      if (frame_.thread != nullptr) frame_.thread->reach(side.span);
      Value chosen = evaluate(side);
      return frame_.thread != nullptr ? settled(std::move(chosen)) : std::move(chosen);
    }
    case Expression::Kind::tuple:
    case Expression::Kind::list: {
      Tuple tuple;
      for (const Expression& operand : operands) tuple.items.push_back(evaluate(operand));
      require_modest(tuple);
      return tuple;
    }
    default:
      lack("{} is not supported",
           expression.kind == Expression::Kind::slice ? "a slice" : expression.text);
  }
}

}  // namespace adjudge::reference::program
