// Checking functions and their control flow.
#include "core/language/checker.hpp"

#include <utility>

#include "core/language/geometry.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

using Source = syntax::Statement::Kind;

constexpr int64_t kMaxStatements = 200'000;
/// A loop whose body has wp.static must be unrolled, whatever its length.
constexpr int64_t kMaxStaticCopies = 4096;
/// Warp unrolls a loop of up to so many trips, so its body may rely on a constant index.
constexpr int64_t kMaxShortLoop = 16;

/// Warp takes a limit for a constant only if it is written as one: it folds no arithmetic.
bool is_plain_limit(const syntax::Expression& limit) {
  return limit.kind != syntax::Expression::Kind::binary &&
         (limit.kind != syntax::Expression::Kind::call || syntax::calls(limit, "static") ||
          syntax::calls(limit, "len"));
}

bool has_static_call(const syntax::Statement& loop) {
  bool found = false;
  syntax::for_each_statement(loop.body, [&](const syntax::Statement& statement) {
    syntax::for_each_part(statement, [&](auto& part) { found |= syntax::calls(part, "static"); });
  });
  return found;
}

}  // namespace

const Function& Functions::instance(const Closure& closure, const std::string& name,
                                    std::vector<Object> arguments, int block_size) {
  for (Object& argument : arguments) {
    if (argument.is(Kind::value)) argument = {.kind = Kind::value, .type = argument.type};
  }
  if (in_progress_.contains(closure))
    refuse("'{}' calls itself, and recursion is not supported", name);
  std::deque<Instance>& known = instances_[closure];
  auto found = std::ranges::find_if(known, [&](const Instance& instance) {
    return instance.block_size == block_size && instance.arguments == arguments;
  });
  if (found == known.end()) {
    Function function{.name = name,
                      .where = {closure.definition->span, closure.scope->file},
                      .definition = closure.definition,
                      .is_kernel = kernels.contains(closure),
                      .has_custom_gradient = host.has_custom_gradient(closure)};
    in_progress_.insert(closure);
    try {
      Checker(*this, closure, function, block_size).run(arguments);
      known.push_back({arguments, block_size, std::move(function)});
    } catch (const Refusal& refusal) {
      known.push_back({arguments, block_size, refusal});
    }
    in_progress_.erase(closure);
    found = known.end() - 1;
  }
  if (const auto* refusal = std::get_if<Refusal>(&found->function)) throw *refusal;
  return std::get<Function>(found->function);
}

std::vector<Closure> Functions::closures_of(const syntax::Statement& definition) const {
  std::vector<Closure> closures;
  for (const auto& entry : instances_) {
    if (entry.first.definition == &definition) closures.push_back(entry.first);
  }
  return closures;
}

void Checker::run(const std::vector<Object>& arguments) {
  const syntax::Statement& definition = *closure_.definition;
  outer_depth_ = Host::Level(host_).depth();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = definition.parameters[i].name;
    if (arguments[i].is(Kind::value)) {
      declare(name, arguments[i].type);
    } else {
      locals_[name].object = arguments[i];
    }
  }
  function_.parameters = function_.variables.size();
  function_.body = check(definition.body);

  bool returns_value = false;
  syntax::for_each_statement(definition.body, [&](const syntax::Statement& statement) {
    returns_value |= statement.kind == Source::return_value && statement.value;
  });
  if (!result_ && returns_value && !refusals_.empty() && !function_.is_kernel) throw refusals_[0];
  function_.result = result_.value_or(Type::nothing());
  function_.note_contents();
}

std::vector<Statement> Checker::check(const Block& body) {
  std::vector<Statement> statements;
  for (const syntax::Statement& source : body) {
    // As in Warp's release mode, an assertion is dropped.
    if (source.kind == Source::pass || source.kind == Source::assertion ||
        source.kind == Source::declaration)
      continue;
    Statement& statement = statements.emplace_back(Statement{.where = location_of(source.span)});
    try {
      within(source.span, [&] { check(source, statement); });
    } catch (const Refusal& refusal) {
      statement = refused(source, refusal);
      if (functions_.statements > kMaxStatements) break;
    }
  }
  return statements;
}

std::vector<Statement> Checker::check_region(const Block& body) {
  const int outer = std::exchange(region_, ++regions_);
  std::vector<Statement> statements = check(body);
  region_ = outer;
  for (const syntax::Statement& source : body) forget(source);
  return statements;
}

Statement Checker::refused(const syntax::Statement& source, const Refusal& refusal) {
  refusals_.push_back(refusal);
  forget(source);
  const Location where = location_of(source.span);
  const auto node =
      std::make_shared<Node>(Node{.kind = Node::Kind::refused, .refusal = refusal, .where = where});
  Statement statement{Statement::Kind::expression, where, node};
  syntax::for_each_statement(source, [&](const syntax::Statement& each) {
    if (&each != &source) statement.body.push_back({statement.kind, location_of(each.span), node});
    for (const syntax::Expression& target : each.targets) {
      syntax::for_each_bound_name(target, [&](const std::string& name) {
        if (!locals_[name].variable) locals_[name] = {.refusal = refusal};
      });
    }
  });
  return statement;
}

void Checker::forget(const syntax::Statement& source) {
  const auto clear = [&](const std::string& name) {
    const auto local = locals_.find(name);
    if (local != locals_.end() && local->second.variable) local->second.object.reset();
  };
  syntax::for_each_statement(source, [&](const syntax::Statement& statement) {
    for (const syntax::Expression& target : statement.targets) {
      syntax::for_each_bound_name(target, clear);
      clear(syntax::root_name(target));
    }
    syntax::for_each_part(statement, [&](const auto& part) { forget_arguments(part); });
  });
}

void Checker::forget_arguments(const syntax::Expression& call) {
  if (call.kind != syntax::Expression::Kind::call || !assigns_arguments(call.operands[0].text))
    return;
  for (const syntax::Expression& argument : call.operands) {
    const auto local = locals_.find(syntax::root_name(argument));
    if (local != locals_.end() && local->second.variable) local->second.object.reset();
  }
}

void Checker::check(const syntax::Statement& source, Statement& statement) {
  if (++functions_.statements > kMaxStatements)
    lack("the kernel is too large: it has more than {} statements", kMaxStatements);
  if (source.kind != Source::branch && !source.otherwise.empty())
    lack("the else block of a loop is not supported");
  Object value;
  switch (source.kind) {
    case Source::expression:
      value = value_of(*source.value);
      break;
    case Source::assign:
      value = check_assignment(source);
      break;
    case Source::augmented:
      value = check_update(source);
      break;
    case Source::branch:
      return check_branch(source, statement);
    case Source::for_loop:
      return check_for(source, statement);
    case Source::while_loop:
      forget(source);
      statement.kind = Statement::Kind::while_loop;
      statement.value = condition(*source.value).node;
      ++loops_;
      statement.body = check_region(source.body);
      --loops_;
      return;
    case Source::break_loop:
    case Source::continue_loop:
      if (loops_ == 0) refuse("this is not in a loop");
      statement.kind = source.kind == Source::break_loop ? Statement::Kind::break_loop
                                                         : Statement::Kind::continue_loop;
      return;
    case Source::return_value:
      statement.kind = Statement::Kind::return_value;
      value = check_return(source);
      break;
    case Source::function:
      lack("a nested function is not supported");
    case Source::class_type:
      lack("a nested class is not supported");
    case Source::import:
      lack("an import within a kernel is not supported");
    default:
      lack("{} is not supported", source.text);
  }
  if (!value.has_value()) return;
  if (source.kind != Source::return_value) statement.kind = Statement::Kind::expression;
  const std::shared_ptr<Node> node = runtime(value).node;
  locate(*node, statement.where);
  statement.value = node;
}

void Checker::check_branch(const syntax::Statement& source, Statement& statement) {
  const Object test = condition(*source.value);
  if (test.node->is(Node::Kind::constant)) {
    statement.body = check(python::truth(test) ? source.body : source.otherwise);
    return;
  }
  statement.kind = Statement::Kind::branch;
  statement.value = test.node;
  statement.body = check_region(source.body);
  statement.otherwise = check_region(source.otherwise);
}

void Checker::check_for(const syntax::Statement& source, Statement& statement) {
  const syntax::Expression& written = *source.value;
  const Object range = value_of(written);
  const Type type = type_of(range);
  if (range.is(Kind::path)) runtime(range);
  if (!is_range(range) && !is_iterator(type))
    lack("a loop over {} is not supported; only one over range() or a query is", describe(range));
  if (source.targets[0].kind != syntax::Expression::Kind::name)
    refuse("a loop's variable must be one name");
  // As in Warp, it takes the name from whatever had it.
  const std::string& name = source.targets[0].text;
  const std::optional<size_t> earlier = locals_[name].variable;
  const Type index = Type::of(Scalar::i32);
  statement.variable =
      earlier && function_.variables[*earlier].type == index ? *earlier : declare(name, index);
  if (is_iterator(type)) return check_query_loop(source, range, statement);

  std::vector<Object> limits = folded(Object::of_items(items_of(range))).items;
  std::optional<int64_t> trips;
  if (std::ranges::all_of(limits, &Object::is_literal) &&
      std::ranges::none_of(source.body, syntax::jumps)) {
    trips = python::length_of_range(limits[0].integer, limits[1].integer, limits[2].integer);
    if (*trips * copies_ > kMaxStaticCopies) trips.reset();
  }
  if (trips && type.layout->name == "reversed") {
    limits[0].integer += (*trips - 1) * limits[2].integer;
    limits[2].integer = -limits[2].integer;
  }
  if (trips && has_static_call(source)) return unroll(source, limits, *trips, statement);

  const bool is_short = trips && *trips <= kMaxShortLoop;
  const auto before = std::tuple(is_short ? locals_ : decltype(locals_){}, result_);
  const size_t variables = function_.variables.size();
  const size_t refusals = refusals_.size();
  forget(source);
  ++loops_;
  statement.body = check_region(source.body);
  --loops_;
  if (is_short && refusals_.size() > refusals) {
    std::tie(locals_, result_) = before;
    function_.variables.resize(variables);
    refusals_.erase(refusals_.begin() + static_cast<int64_t>(refusals), refusals_.end());
    return unroll(source, limits, *trips, statement);
  }
  statement.kind = Statement::Kind::for_loop;
  statement.value = located(range, written).node;
  statement.has_plain_limits =
      syntax::calls(written, "range") &&
      std::all_of(written.operands.begin() + 1, written.operands.end(), is_plain_limit);
}

void Checker::check_query_loop(const syntax::Statement& source, Object query,
                               Statement& statement) {
  const auto add_assignment = [&](const Object& target, const Object& value) {
    const std::shared_ptr<Node> node = assignment(target, value).node;
    locate(*node, statement.where);
    statement.body.push_back({Statement::Kind::expression, statement.where, node});
  };
  // As in Warp, the loop uses up a query that is in a variable.
  if (!query.node->is(Node::Kind::variable)) {
    const std::string name = fmt::format("query#{}", function_.variables.size());
    const Object own = make(
        {.kind = Node::Kind::variable, .type = query.type, .index = declare(name, query.type)});
    add_assignment(own, query);
    query = own;
  }
  const Object index = make(
      {.kind = Node::Kind::variable, .type = Type::of(Scalar::i32), .index = statement.variable});
  add_assignment(index, Object::of_integer(0));
  forget(source);
  Statement loop{Statement::Kind::while_loop, statement.where,
                 located(next_of(query, index), *source.value).node};
  ++loops_;
  loop.body = check_region(source.body);
  --loops_;
  statement.body.push_back(std::move(loop));
}

void Checker::unroll(const syntax::Statement& source, const std::vector<Object>& limits,
                     int64_t trips, Statement& statement) {
  statement.body.clear();
  statement.copies = trips;
  const int64_t outer = std::exchange(copies_, copies_ * trips);
  for (int64_t trip = 0; trip < trips; ++trip) {
    Object index = Object::of_integer(limits[0].integer + trip * limits[2].integer);
    const Object variable = bind_name(source.targets[0].text, index);
    const std::shared_ptr<Node> start = assignment(variable, index).node;
    locate(*start, statement.where);
    std::vector<Statement> body = check(source.body);
    body.insert(body.begin(), {Statement::Kind::expression, statement.where, start});
    statement.body.push_back({.where = statement.where, .body = std::move(body)});
  }
  copies_ = outer;
}

Object Checker::check_return(const syntax::Statement& source) {
  Object value = source.value ? value_of(*source.value) : Object{};
  const std::optional<syntax::Expression>& annotation = closure_.definition->annotation;
  Type declared = result_.value_or(Type{});
  try {
    if (!result_ && annotation) declared = host_.annotated_type(*annotation, closure_);
  } catch (const Refusal&) {
    declared = {};  // The first `return` tells the type just as well.
  }
  if (!value.is(Kind::none)) {
    const std::optional<Object> adapted = adapt(value, declared);
    value = unshared(adapted ? *adapted : runtime(value));
  }
  const Type type = value.is(Kind::none) ? Type::nothing() : value.type;
  if (function_.is_kernel && type != Type::nothing()) refuse("a kernel cannot return a value");
  if (!declared.admits(type))
    refuse("this returns {}, but the function returns {}", type.name(), declared.name());
  result_ = type;
  return value;
}

}  // namespace adjudge::language
