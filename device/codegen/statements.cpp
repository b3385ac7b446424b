// Lowering statements.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/language/syntax/walk.hpp"
#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"

namespace adjudge::codegen {
namespace {

using syntax::Expression;
using syntax::Statement;

/// Short loops are unrolled, since their reverse pass then keeps everything in registers.
constexpr int64_t kMaxShortLoop = 16;
constexpr int64_t kMaxShortCopies = 32;
/// A loop whose body has wp.static must be unrolled, whatever its length.
constexpr int64_t kMaxStaticCopies = 4096;

/// Calls visit(call) on each call within a statement.
template <class Visit>
void for_each_call(const Statement& outer, const Visit& visit) {
  syntax::for_each_statement(outer, [&](const Statement& statement) {
    syntax::for_each_part(statement, [&](const Expression& part) {
      if (part.kind == Expression::Kind::call) visit(part);
    });
  });
}

/// Warp takes a limit for a constant only if it is written as one: it folds no arithmetic.
bool is_plain_limit(const Expression& limit) {
  return limit.kind != Expression::Kind::binary &&
         (limit.kind != Expression::Kind::call || syntax::calls(limit, "static") ||
          syntax::calls(limit, "len"));
}

bool has_static_call(const Statement& loop) {
  bool found = false;
  for (const Statement& statement : loop.body)
    for_each_call(statement,
                  [&](const Expression& call) { found |= call.operands[0].text == "static"; });
  return found;
}

std::string names_of(const std::vector<Type>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Type& type : types) names.push_back(name_of(type));
  return types.empty() ? "nothing" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

void Lowering::lower(const std::vector<Statement>& body) {
  builder_.sequence(body.size(), [&](size_t i) {
    drop_variables_before(body[i]);
    at(body[i].span, [&] { lower(body[i]); });
  });
}

void Lowering::find_last_mentions() {
  std::map<std::string, uint32_t> last;
  syntax::for_each_statement(closure_.definition->body, [&](const Statement& statement) {
    syntax::for_each_part(statement, [&](const Expression& part) {
      if (part.kind == Expression::Kind::name) last[part.text] = statement.span.begin;
    });
  });
  for (const auto& [name, offset] : last) last_mentions_.emplace(offset, name);
}

void Lowering::drop_variables_before(const Statement& next) {
  if (builder_.in_loop() || unrolled_ > 1) return;
  while (!last_mentions_.empty() && last_mentions_.begin()->first < next.span.begin)
    builder_.variables.erase(last_mentions_.extract(last_mentions_.begin()).mapped());
}

void Lowering::lower(const Statement& statement) {
  builder_.span = builder_.statement = statement.span;
  switch (statement.kind) {
    case Statement::Kind::expression:
      value_of(*statement.value);
      break;
    case Statement::Kind::assign:
      lower_assignment(statement);
      break;
    case Statement::Kind::augmented:
      lower_update(statement);
      break;
    case Statement::Kind::branch:
      builder_.branch(
          builder_.truth(value_of(*statement.value)), [&] { lower(statement.body); },
          [&] { lower(statement.otherwise); });
      break;
    case Statement::Kind::for_loop:
    case Statement::Kind::while_loop:
      if (!statement.otherwise.empty()) refuse("the else block of a loop is not supported");
      statement.kind == Statement::Kind::for_loop ? lower_for(statement) : lower_while(statement);
      break;
    case Statement::Kind::break_loop:
    case Statement::Kind::continue_loop:
      if (!builder_.in_loop()) refuse("this is not in a loop");
      builder_.jump(statement.kind == Statement::Kind::break_loop ? Exit::breaks : Exit::continues);
      break;
    case Statement::Kind::return_value:
      lower_return(statement);
      break;
    case Statement::Kind::pass:
    case Statement::Kind::declaration:
    case Statement::Kind::assertion:  // As in Warp's release mode.
      break;
    case Statement::Kind::function:
      refuse("a nested function is not supported");
    case Statement::Kind::class_type:
      refuse("a nested class is not supported");
    case Statement::Kind::import:
      refuse("an import within a kernel is not supported");
    case Statement::Kind::unsupported:
      refuse("{} is not supported", statement.text);
  }
}

Lowering::Target Lowering::target_of(const Expression& expression) {
  return at(expression.span, [&]() -> Target {
    if (expression.kind != Expression::Kind::attribute &&
        expression.kind != Expression::Kind::subscript)
      return {reference_to(expression),
              expression.kind == Expression::Kind::name ? expression.text : ""};
    Target target = target_of(expression.operands[0]);
    target.steps.push_back(step_of(expression));
    if (target.current.is_value_of(Type::Kind::array) && !target.current.is_place())
      target.variable.clear();
    target.current = select(builder_, target.current, target.steps.back());
    return target;
  });
}

void Lowering::write(const Target& target, const Object& value) {
  if (target.current.is_place()) {
    store(builder_, target.current, value);
    return;
  }
  const auto variable = builder_.variables.find(target.variable);
  if (variable == builder_.variables.end())
    refuse("only a local variable, a part of one, or an element of an array can be assigned to");
  std::vector<Object> wholes{variable->second};
  for (const Step& step : target.steps) wholes.push_back(select(builder_, wholes.back(), step));
  Object changed = value;
  for (size_t i = target.steps.size(); i-- > 0;)
    changed = replace(builder_, wholes[i], target.steps[i], changed);
  builder_.name(changed, target.variable);
  variable->second = changed;
}

void Lowering::assign(const Expression& target, const Object& value) {
  if (target.kind == Expression::Kind::name) {
    const bool is_static = value.is(Object::Kind::type) || value.is(Object::Kind::function) ||
                           value.is(Object::Kind::text) ||
                           (value.is(Object::Kind::path) && value.text.starts_with("warp."));
    const Object held = is_static ? value : builder_.runtime(shape_as_vector(builder_, value));
    builder_.name(held, target.text);
    builder_.variables[target.text] = held;
  } else if (is_sequence(target)) {
    if (!value.is(Object::Kind::tuple)) refuse("{} cannot be unpacked", describe(value));
    if (value.items.size() != target.operands.size())
      refuse("{} values cannot be unpacked into {}", value.items.size(), target.operands.size());
    for (size_t i = 0; i < value.items.size(); ++i) assign(target.operands[i], value.items[i]);
  } else {
    const Target resolved = target_of(target);
    builder_.span = target.span;
    write(resolved, value);
  }
}

void Lowering::lower_assignment(const Statement& statement) {
  const Expression& first = statement.targets[0];
  Object value = value_of(*statement.value, is_sequence(first) ? first.operands.size() : 1);
  if (value.is(Object::Kind::tuple) && !is_sequence(first))
    value = at(statement.value->span,
               [&] { return builder_.runtime(shape_as_vector(builder_, value)); });
  for (const Expression& target : statement.targets) assign(target, value);
}

void Lowering::lower_update(const Statement& statement) {
  static const std::map<std::string, std::string> kAtomics{
      {"+", "add"}, {"-", "sub"}, {"&", "and"}, {"|", "or"}, {"^", "xor"}};
  const Target target = target_of(statement.targets[0]);
  const Object operand = value_of(*statement.value);
  builder_.span = statement.targets[0].span;
  if (target.current.is_place() && kAtomics.contains(statement.text) &&
      atomic(builder_, kAtomics.at(statement.text), target.current, {operand})) {
    return;
  }
  const Object current = load(builder_, target.current);
  if (current.is_value_of(Type::Kind::tile)) prepare_update(builder_, current);
  write(target, require(builder_, binary(statement.text, current, operand), type_of(current),
                        "the updated value"));
}

std::set<std::string> Lowering::assigned_in(const Statement& loop) const {
  std::set<std::string> names;
  // Writing through an array leaves the variable as it is.
  const auto add_if_changed = [&](const Expression& target) {
    const auto variable = builder_.variables.find(root_name(target));
    if (variable != builder_.variables.end() && variable->second.is_runtime() &&
        !variable->second.type.is(Type::Kind::array))
      names.insert(variable->first);
  };
  const std::function<void(const Expression&)> add = [&](const Expression& target) {
    if (target.kind == Expression::Kind::name) names.insert(target.text);
    is_sequence(target) ? void(std::ranges::for_each(target.operands, add))
                        : add_if_changed(target);
  };
  for_each_statement(loop, [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::declaration)
      std::ranges::for_each(statement.targets, add);
  });
  for_each_call(loop, [&](const Expression& call) {
    // Under another name, a builtin cannot be told from a function.
    const Expression& callee = call.operands[0];
    if (writes_back(callee.text) || callee.kind != Expression::Kind::attribute)
      std::for_each(call.operands.begin() + 1, call.operands.end(),
                    [&](const Expression& argument) {
                      const auto variable = builder_.variables.find(root_name(argument));
                      const bool is_index =
                          variable != builder_.variables.end() && variable->second.type.is_index();
                      if (!is_index) add_if_changed(argument);
                    });
  });
  return names;
}

void Lowering::lower_for(const Statement& loop) {
  const Expression* range = &*loop.value;
  const auto calls = [&](const char* path) {
    return range->kind == Expression::Kind::call && range->operands.size() > 1 &&
           value_of(range->operands[0]) == Object::of_path(path);
  };
  const bool reversed = calls("builtins.reversed");
  if (reversed) range = &range->operands[1];
  if (!calls("builtins.range") || range->operands.size() > 4) {
    const Object iterated = value_of(*range);
    refuse("a loop over {} is not supported; only one over range() is", describe(iterated));
  }
  const Type int32 = Type::of(Scalar::i32);
  std::vector<Object> bounds;
  for (size_t i = 1; i < range->operands.size(); ++i)
    bounds.push_back(
        require(builder_, value_of(range->operands[i]), int32, "an argument of range()"));
  if (bounds.size() == 1) bounds.insert(bounds.begin(), builder_.index(0));
  if (bounds.size() == 2) bounds.push_back(builder_.index(1));

  const std::vector<Object> known = builder_.folded(Object::of_items(bounds)).items;
  if (known[2] == Object::of_integer(0)) refuse("the step of range() must not be 0");
  if (std::ranges::all_of(known, &Object::is_literal) &&
      std::ranges::none_of(loop.body, syntax::jumps)) {
    const Wide step = known[2].integer;
    const auto count = static_cast<int64_t>(std::max<Wide>(
        (known[1].integer - known[0].integer + step - (step > 0 ? 1 : -1)) / step, 0));
    const int64_t copies = count * unrolled_;
    const bool is_short =
        unit_.unrolls_as_warp
            ? count <= unit_.max_unroll && !reversed &&
                  std::all_of(range->operands.begin() + 1, range->operands.end(), is_plain_limit)
            : count <= kMaxShortLoop && copies <= kMaxShortCopies;
    if (count > 0 && copies <= kMaxStaticCopies && (is_short || has_static_call(loop))) {
      const int64_t outer = std::exchange(unrolled_, copies);
      builder_.sequence(count, [&](size_t trip) {
        assign(loop.targets[0],
               Object::of_integer(known[0].integer + step * (reversed ? count - 1 - trip : trip)));
        lower(loop.body);
      });
      unrolled_ = outer;
      return;
    }
  }
  builder_.include("program/loop.cuh");
  const Object length =
      builder_.emit(Op::compute, {"range_length($0, $1, $2)"}, bounds, Type::of(Scalar::u32));
  builder_.loop(length, assigned_in(loop), [&](const Object& trip) {
    std::vector<Object> operands{bounds[0], bounds[2], trip};
    if (reversed) operands.push_back(length);
    assign(loop.targets[0],
           builder_.emit(Op::compute,
                         {reversed ? "range_item($0, $1, $3 - 1 - $2)" : "range_item($0, $1, $2)"},
                         operands, int32));
    lower(loop.body);
  });
}

void Lowering::lower_while(const Statement& loop) {
  builder_.include("program/loop.cuh");
  builder_.loop(builder_.verbatim(Type::of(Scalar::u64), kEndless), assigned_in(loop),
                [&](const Object&) {
                  builder_.branch(
                      builder_.truth(value_of(*loop.value)), [&] { lower(loop.body); },
                      [&] { builder_.jump(Exit::breaks); });
                });
}

void Lowering::lower_return(const Statement& statement) {
  Function& function = builder_.function();
  const Object value = statement.value ? value_of(*statement.value) : Object{};
  const auto items_of = [](const Object& object) {
    return object.is(Object::Kind::tuple)
               ? object.items
               : std::vector<Object>(object.is(Object::Kind::none) ? 0 : 1, object);
  };
  std::vector<Object> results = items_of(value);
  if (function.is_kernel && !results.empty()) refuse("a kernel cannot return a value");
  std::vector<Type> declared = function.results;
  const std::optional<Expression>& annotation = closure_.definition->annotation;
  if (annotation && !has_returned_) {
    for (const Object& item : items_of(host_.annotation(*annotation, closure_)))
      declared.push_back(item.is(Object::Kind::type) ? item.type : Type{});
  }
  std::vector<Type> types;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto adapted =
        i < declared.size() ? builder_.adapt(results[i], declared[i]) : std::nullopt;
    results[i] = adapted ? *adapted : builder_.runtime(results[i]);
    types.push_back(results[i].type);
  }
  const bool is_free = !has_returned_ && (!annotation || declared == std::vector<Type>(1));
  if (!is_free && !std::ranges::equal(declared, types, matches))
    refuse("this returns {}, but the function returns {}", names_of(types), names_of(declared));
  function.results = types;
  has_returned_ = true;
  builder_.return_with(results);
}

}  // namespace adjudge::codegen
