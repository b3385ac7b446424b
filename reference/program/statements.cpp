// The statements of kernels and their functions.
#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

bool unpacks(const Expression& target) {
  return target.kind == Expression::Kind::tuple || target.kind == Expression::Kind::list;
}

}  // namespace

Interpreter::Flow Interpreter::execute(const Block& block) {
  for (const Statement& statement : block) {
    frame_.thread->line = statement.span.line;
    frame_.thread->reach(statement.span);
    const Flow flow = at(statement.span, [&] { return execute_here(statement); });
    if (flow != Flow::next) return flow;
  }
  return Flow::next;
}

void Interpreter::assign(const Expression& target, const Value& value) {
  if (unpacks(target)) {
    const auto* tuple = value.as<Tuple>();
    if (tuple == nullptr || tuple->items.size() != target.operands.size()) {
      fault("{} cannot be unpacked into {} variables",
            tuple == nullptr ? describe(value) : fmt::format("{} values", tuple->items.size()),
            target.operands.size());
    }
    for (size_t i = 0; i < tuple->items.size(); ++i) assign(target.operands[i], tuple->items[i]);
  } else if (value.is<std::monostate>()) {
    fault("this gives no value to assign");
  } else if (target.kind != Expression::Kind::name || frame_.scope->names.contains(target.text)) {
    locate(target).write(value);
  } else {
    frame_.scope->names[target.text] = settled(value);
  }
}

void Interpreter::augment(const Statement& statement) {
  const std::string& symbol = statement.text;
  Value operand = evaluate(*statement.value);
  const Place place = locate(statement.targets[0]);
  const Slot* element = place.element();
  const bool atomic =
      symbol == "+" || symbol == "-" || symbol == "&" || symbol == "|" || symbol == "^";
  if (element == nullptr || !element->type.is_numeric() || !atomic) {
    const Value result = binary(symbol, place.read(), std::move(operand));
    const bool named = statement.targets[0].kind == Expression::Kind::name;
    return named ? assign(statement.targets[0], result) : place.write(result);
  }
  if (operand.is<Literal>()) operand = operand.as<Literal>()->as(element->type.scalar);
  if (symbol == "-") operand = unary("-", operand);
  frame_.thread->update_in_each_lane(builtin_of_operator(symbol == "-" ? "+" : symbol), *element,
                                     data_of(operand, "an operand"));
}

Interpreter::Flow Interpreter::for_loop(const Statement& loop) {
  const Value sequence = evaluate(*loop.value);
  const auto* range = sequence.as<Progression>();
  if (range == nullptr) lack("a loop over {} is not supported", describe(sequence));
  if (loop.targets[0].kind != Expression::Kind::name) fault("a loop's variable must be one name");
  frame_.thread->turn(loop.value->span, range->count > 0, {});
  for (int64_t turn = 0; turn < range->count; ++turn) {
    frame_.scope->names[loop.targets[0].text] = Data::integer(range->at(turn));
    const Flow flow = at(loop.span, [&] { return execute(loop.body); });
    if (flow == Flow::returned) return flow;
    if (flow == Flow::break_loop) return Flow::next;
  }
  return execute(loop.otherwise);
}

Interpreter::Flow Interpreter::while_loop(const Statement& loop) {
  while (holds(*loop.value)) {
    const Flow flow = execute(loop.body);
    if (flow == Flow::returned) return flow;
    if (flow == Flow::break_loop) return Flow::next;
  }
  return execute(loop.otherwise);
}

Interpreter::Flow Interpreter::execute_here(const Statement& statement) {
  const auto value = [&](size_t results) {
    const Expression& written = *statement.value;
    if (written.kind != Expression::Kind::call) return evaluate(written);
    return at(written.span, [&] { return evaluate_call(written, static_cast<int>(results)); });
  };
  switch (statement.kind) {
    case Statement::Kind::expression:
      value(0);
      return Flow::next;
    case Statement::Kind::assign: {
      const Expression& first = statement.targets[0];
      const Value assigned = value(unpacks(first) ? first.operands.size() : 1);
      for (const Expression& target : statement.targets) assign(target, assigned);
      return Flow::next;
    }
    case Statement::Kind::augmented:
      augment(statement);
      return Flow::next;
    case Statement::Kind::branch:
      return execute(holds(*statement.value) ? statement.body : statement.otherwise);
    case Statement::Kind::for_loop:
      return for_loop(statement);
    case Statement::Kind::while_loop:
      return while_loop(statement);
    case Statement::Kind::break_loop:
      return Flow::break_loop;
    case Statement::Kind::continue_loop:
      return Flow::continue_loop;
    case Statement::Kind::return_value:
      if (statement.value) frame_.result = settled(evaluate(*statement.value));
      return Flow::returned;
    case Statement::Kind::pass:
    case Statement::Kind::assertion:  // Only a debug build checks it.
      return Flow::next;
    case Statement::Kind::unsupported:
      lack("{} is not supported in a kernel", statement.text);
    default:
      lack("a definition, a declaration or an import is not supported in a kernel");
  }
}

}  // namespace adjudge::reference::program
