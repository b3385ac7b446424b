#include "reference/program/interpreter.hpp"

#include <algorithm>
#include <cmath>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

/// How far apart two numbers or vectors are. It is never 0, which would mean that a turn was taken.
double distance_between(const Data& a, const Data& b) {
  constexpr double kFarthest = 1e300;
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
  return Data::truth(truth, {0, distance_between(*data, Data::integer(0))});
}

Value constant_of(const Node& node) {
  if (!node.type.is_number()) return {};
  const Scalar scalar = node.type.scalar;
  Data data{node.type};
  for (const language::Component& component : node.components) {
    data.words.push_back(is_float(scalar) ? Word{traced::constant(component.real, dtype_of(scalar))}
                                          : Word{.integer = component.integer});
  }
  if (scalar == Scalar::f32 && data.words.size() == 1) data.literal = node.components[0].real;
  return data;
}

}  // namespace

Interpreter::Interpreter(Thread& thread, const language::Function& function,
                         std::vector<Value> arguments)
    : variables(std::move(arguments)), thread_(thread), function_(function) {
  variables.resize(function.variables.size());
  thread.enter(function.where);
}

Value Interpreter::finish() {
  if (result_.is_set()) return std::move(result_);
  if (function_.result != Type::nothing()) fault("'{}' ends with no value", function_.name);
  return Record();
}

Interpreter::Flow Interpreter::execute(std::span<const Statement> block) {
  for (const Statement& statement : block) {
    thread_.line = statement.where.place();
    thread_.reach(statement.where);
    const Flow flow = language::at(statement.where, function_.name, [&] {
      thread_.count_step();
      return execute(statement);
    });
    if (flow != Flow::next) return flow;
  }
  return Flow::next;
}

Progression Interpreter::trips_of(const Statement& loop) {
  const Progression trips = Progression::of(loop, evaluate(*loop.value));
  thread_.turn(loop.value->where, trips.count > 0, {});
  return trips;
}

Interpreter::Flow Interpreter::execute(const Statement& statement) {
  switch (statement.kind) {
    case Statement::Kind::expression:
      evaluate(*statement.value, false);
      return Flow::next;
    case Statement::Kind::block:
      return execute(statement.body);
    case Statement::Kind::branch:
      return execute(holds(*statement.value) ? statement.body : statement.otherwise);
    case Statement::Kind::break_loop:
      return Flow::break_loop;
    case Statement::Kind::continue_loop:
      return Flow::continue_loop;
    case Statement::Kind::return_value:
      if (statement.value) result_ = evaluate(*statement.value);
      return Flow::returned;
    case Statement::Kind::for_loop:
    case Statement::Kind::while_loop:
      break;
  }
  const bool is_for = statement.kind == Statement::Kind::for_loop;
  const Progression trips = is_for ? trips_of(statement) : Progression();
  for (int64_t trip = 0; is_for ? trip < trips.count : holds(*statement.value); ++trip) {
    thread_.count_step();
    if (is_for) variables[statement.variable] = Data::integer(trips.at(trip));
    const Flow flow = execute(statement.body);
    if (flow == Flow::returned) return flow;
    if (flow == Flow::break_loop) break;
  }
  return Flow::next;
}

Value Interpreter::evaluate(const Node& node, bool is_used) {
  if (!prepared.empty() && prepared.contains(&node))
    return std::move(prepared.extract(&node).mapped());
  return language::at(node.where, function_.name, [&] {
    thread_.count_step();
    return evaluate_here(node, is_used);
  });
}

std::vector<Value> Interpreter::operands_of(const Node& node, size_t first) {
  return node.map_operands([&](const Node& operand) { return evaluate(operand); }, first);
}

Value Interpreter::evaluate_here(const Node& node, bool is_used) {
  switch (node.kind) {
    case Node::Kind::omitted:
      return {};
    case Node::Kind::constant:
      return constant_of(node);
    case Node::Kind::zero:
      return zero_of(node.type);
    case Node::Kind::variable:
    case Node::Kind::field:
    case Node::Kind::subscript:
      return locate(node).read();
    case Node::Kind::slice:
    case Node::Kind::record:
      return Record{operands_of(node)};
    case Node::Kind::negation: {
      const Data truth = decide(node[0]);
      return Data::truth(truth.words[0].integer == 0, truth.margin);
    }
    case Node::Kind::logical:
      return logical(node);
    case Node::Kind::conditional: {
      const Node& side = node[holds(node[0]) ? 1 : 2];
      thread_.reach(side.where);
      return evaluate(side);
    }
    case Node::Kind::compare:
      return comparison(node);
    case Node::Kind::builtin:
      if (node.text.starts_with("atomic_")) {
        const Place element = locate(node[0]);
        return call_atomic({node.text, node, operands_of(node, 1), thread_, is_used},
                           *element.element());
      }
      [[fallthrough]];
    case Node::Kind::call:
      return apply(node, operands_of(node), is_used);
    case Node::Kind::assignment: {
      Value value = evaluate(node[0]);
      if (node.overwrites) overwrite(evaluate(node[1]), value, thread_);
      for (size_t i = 1; !node.overwrites && i < node.operands.size(); ++i) assign(node[i], value);
      return value;
    }
    case Node::Kind::update:
      update(node);
      return Record();
    case Node::Kind::refused:
      break;
  }
  throw Fault(*node.refusal);
}

Value Interpreter::apply(const Node& node, std::vector<Value> operands, bool is_used) {
  if (node.is(Node::Kind::builtin))
    return call_primitive({node.text, node, operands, thread_, is_used});
  return call_function(thread_, *node.callee, std::move(operands), is_used);
}

Value call_function(Thread& thread, const language::Function& function,
                    std::vector<Value> arguments, bool is_used) {
  const syntax::Line line = thread.line;
  Interpreter callee(thread, function, std::move(arguments));
  callee.execute(function.body);
  thread.line = line;
  return is_used ? callee.finish() : Value();
}

Place Interpreter::locate(const Node& node) {
  if (node.is(Node::Kind::variable)) {
    if (!variables[node.index].is_set())
      fault("'{}' has no value here", function_.variables[node.index].name);
    return Place::variable(variables[node.index], thread_);
  }
  if (!node.is(Node::Kind::field) && !node.is(Node::Kind::subscript))
    return Place::temporary(evaluate(node), thread_);
  return language::at(node.where, function_.name, [&] {
    thread_.count_step();
    const Place whole = locate(node[0]);
    if (node.is(Node::Kind::field)) return whole.field(node.index);
    const std::vector<Value> operands = operands_of(node, 1);
    return whole.subscript(node[0].type, std::span(operands).subspan(1), node.type);
  });
}

void Interpreter::assign(const Node& target, const Value& value) {
  if (target.is(Node::Kind::variable)) {
    variables[target.index] = value;
  } else if (target.is(Node::Kind::record)) {
    for (size_t i = 0; i < target.operands.size(); ++i)
      assign(target[i], value.as<Record>()->fields[i]);
  } else if (target.is(Node::Kind::subscript) && target.type.is(Kind::tile)) {
    overwrite(evaluate(target), value, thread_);
  } else if (!target.is(Node::Kind::omitted)) {
    locate(target).write(value);
  }
}

void Interpreter::update(const Node& node) {
  const Place place = locate(node[0]);
  std::vector<Value> operands = operands_of(node[1], 1);
  // As in Warp, a component of an element is loaded and stored.
  if (!node.text.empty() && place.element() != nullptr) {
    call_atomic({"atomic_" + node.text, node, operands, thread_, false}, *place.element());
    return;
  }
  const bool in_tile = node[0].is_in_tile();
  for (int i = 0; i < (in_tile ? thread_.lanes_running() : 1); ++i) {
    if (i > 0 && node.text.empty())
      throw Undetermined("all threads of a block update one element of a tile, not atomically");
    operands[0] = place.read();
    place.write(apply(node[1], operands), in_tile && !node.text.empty());
  }
}

Data Interpreter::comparison(const Node& chain) {
  const std::vector<Value> operands = operands_of(chain);
  std::optional<Margin> nearest;
  for (size_t i = 0; i < chain.signs.size(); ++i) {
    const Data& a = operands[i].data();
    const Data& b = operands[i + 1].data();
    const bool link = compare(chain.signs[i], a, b);
    const double distance = thread_.is_traced() ? distance_between(a, b) : 1;
    const auto later_links = static_cast<int>(chain.signs.size() - 1 - i);
    if (!link) return Data::truth(false, {later_links, distance});
    if (!nearest || distance < nearest->distance) nearest = {0, distance};
  }
  return Data::truth(true, *nearest);
}

Data Interpreter::decide(const Node& condition) {
  Data truth = as_condition(evaluate(condition));
  thread_.turn(condition.where, truth.words[0].integer != 0, truth.margin);
  return truth;
}

Data Interpreter::logical(const Node& node) {
  const bool decides = node.text == "or";
  Data first = decide(node[0]);
  if ((first.words[0].integer != 0) == decides) {
    first.margin.level += static_cast<int>(node.index);
    return first;
  }
  thread_.reach(node[1].where);
  Data second = decide(node[1]);
  // Where both sides agree, either can turn the whole.
  if ((second.words[0].integer != 0) != decides)
    second.margin = std::min(first.margin, second.margin);
  return second;
}

}  // namespace adjudge::reference::program
