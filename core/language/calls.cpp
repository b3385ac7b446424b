// Checking calls: which function or overload is meant, and what its arguments are.
#include <fmt/ranges.h>

#include <ranges>

#include "core/io/text.hpp"
#include "core/language/builtins.hpp"
#include "core/language/checker.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/expressions.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

/// Overloads are tried in these rounds.
enum Leniency : uint8_t { kExact, kGeneric, kAdaptedLiterals };

/// What a parameter of this type gets for `object`, if anything.
std::optional<Object> passed(const Object& object, const Type& pattern, int leniency) {
  const Type type = type_of(object);
  if (!pattern.is_generic())
    return leniency == kAdaptedLiterals || type == pattern ? adapt(object, pattern) : std::nullopt;
  if (leniency < kGeneric || !pattern.admits(type)) return std::nullopt;
  // A type or a function may stand for Any too.
  return type.is(Type::Kind::any) && !object.has_value() ? object : runtime(object);
}

/// Whether a snippet does nothing but wait for the block's threads.
bool is_barrier(const std::string& snippet, int block_size) {
  std::string code;
  for (const std::string& line : split(snippet, "\n")) {
    const std::vector<std::string> words = words_of(line);
    if (!words.empty() && !words[0].starts_with('#')) code += fmt::to_string(fmt::join(words, ""));
  }
  return code == "WP_TILE_SYNC();" || code == "__syncthreads();" ||
         (block_size <= 32 && (code == "__syncwarp();" || code == "__syncwarp(0xffffffffu);"));
}

Object call_native(Host& host, const Closure& closure, const syntax::Expression& decorator,
                   std::vector<Object> operands, int block_size) {
  const std::optional<syntax::Expression>& annotation = closure.definition->annotation;
  const bool gives = annotation && annotation->kind != syntax::Expression::Kind::none;
  const Type result = gives ? host.annotated_type(*annotation, closure) : Type::nothing();
  if (result.is_generic()) lack("a wp.func_native with a generic result is not supported");
  std::erase_if(operands, [](const Object& operand) { return !operand.is(Kind::value); });
  try {
    if (!gives && operands.empty() && decorator.operands.size() > 1 &&
        is_barrier(host.evaluate(decorator.operands[1], {closure.scope, decorator.span.begin}).text,
                   block_size))
      return primitive("tile_sync", result);
  } catch (const Refusal&) {
    return primitive("native", result);  // Only Python can put the snippet together.
  }
  return primitive("native", result, operands);
}

}  // namespace

Object Checker::call(const syntax::Expression& expression, size_t results) {
  Object callee = value_of(expression.operands[0]);
  if (callee.is_path("warp.static")) {
    if (expression.operands.size() != 2) refuse("wp.static takes one expression");
    return static_value(expression.operands[1]);
  }
  // Before the arguments, which may well make no sense to us either.
  const std::string name = callee.text.substr(callee.text.find('.') + 1);
  if (callee.is_path("warp." + name) && !is_builtin(name))
    callee = host_.written_in_warp(name).value_or(callee);
  if (callee.is(Kind::path) && !callee.is_path("builtins.type")) {
    const bool is_warps = callee.text.starts_with("warp.");
    if (callee.is_path("warp.select")) refuse("Warp has removed wp.select; call wp.where");
    if (is_warps && !is_builtin(name)) lack("the builtin wp.{} is not supported", name);
    if (!is_warps && (!callee.text.starts_with("builtins.") || !is_builtin(name)))
      lack("{} cannot be called in a kernel: it is no builtin, and no @wp.func that could be found",
           describe(callee));
  }
  Arguments arguments;
  for (size_t i = 1; i < expression.operands.size(); ++i) {
    const syntax::Expression& written = expression.operands[i];
    if (written.kind != syntax::Expression::Kind::unsupported || written.text != syntax::kStarred) {
      arguments.push_back({expression.words[i - 1], value_of(written)});
      continue;
    }
    for (Object& item : unpacked(written.operands[0])) arguments.push_back({"", std::move(item)});
  }
  forget_arguments(expression);

  if (callee.is(Kind::type)) return construct(callee.type, arguments);
  if (callee.is_path("builtins.type")) {
    if (auto type = python::call(callee.text, arguments)) return *type;
    refuse("no overload of 'type' takes {}", describe(arguments));
  }
  const auto call_own = [&](const Object& function, const Arguments& given) {
    std::string why;
    if (auto result = call_function(function, given, results, why)) return *result;
    for (const Argument& argument : given) {
      if (argument.object.is(Kind::path)) runtime(argument.object);
    }
    refuse("no overload of '{}' takes {}{}", function.overloads.back().definition->text,
           describe(given), why);
  };
  const bool is_gradient = callee.is(Kind::tuple) && callee.text == "grad";
  if (is_gradient) arguments.insert(arguments.begin(), {"", callee.items[0]});
  if (callee.is(Kind::path) || is_gradient) {
    return call_builtin({name, arguments, results, &function_, block_size_,
                         location_of(expression.span), call_own});
  }
  if (!callee.is(Kind::function)) refuse("{} cannot be called", describe(callee));
  return call_own(callee, arguments);
}

std::vector<Object> Checker::unpacked(const syntax::Expression& starred) {
  Object whole = value_of(starred);
  const Type type = type_of(whole);
  Wide count = type.rows();
  if (type.is(Type::Kind::array) && type.rank == 1 &&
      starred.kind == syntax::Expression::Kind::subscript &&
      starred.operands.back().kind == syntax::Expression::Kind::slice) {
    const Object slice = folded(value_of(starred.operands.back()));
    const auto is_unknown = [](const Object& part) { return part.has_value() || part.integer < 0; };
    if (slice.items[1].is(Kind::none) || std::ranges::any_of(slice.items, is_unknown))
      refuse("a starred slice of an array needs an end, and constant bounds that are not negative");
    python::extents_of(slice.items[1]);  // It refuses too many.
    count = std::ssize(python::positions_of(slice, static_cast<size_t>(slice.items[1].integer)));
  } else if (!type.is_composite()) {
    refuse("{} cannot be unpacked with a star", describe(whole));
  }
  Object first = whole;
  if (whole.is(Kind::value) && !whole.node->is(Node::Kind::variable)) {
    // It is worked out once, where its first item is taken.
    const size_t index = function_.variables.size();
    function_.variables.push_back({fmt::format("starred#{}", index), type});
    whole = make({.kind = Node::Kind::variable, .type = type, .index = index});
    first = make({Node::Kind::assignment, type}, {first, whole});
  }
  std::vector<Object> items;
  items.reserve(static_cast<size_t>(count));
  for (Wide i = 0; i < count; ++i)
    items.push_back(subscript(i == 0 ? first : whole, {Object::of_integer(i)}));
  return items;
}

Object Checker::call_operator(const std::string& sign, const Arguments& operands) {
  const std::string name = builtin_of_operator(sign, operands.size());
  if (sign == "@" && operands[0].object.is_value_of(Type::Kind::tile))
    lack("'@' on tiles is not supported; call wp.tile_matmul");
  std::optional<Object> own;
  try {
    own = host_.lookup(name, {closure_.scope});
  } catch (const Refusal&) {
    own.reset();  // Some variable of the host code has this name.
  }
  if (own && own->is(Kind::function) &&
      host_.decorator(own->overloads.back(), "warp.func") != nullptr) {
    // Within that function itself, the operator is the builtin.
    std::erase(own->overloads, closure_);
    std::string why;
    if (auto result = call_function(*own, operands, 1, why)) return *result;
  }
  return call_builtin({name, operands, 1, &function_, block_size_});
}

std::optional<std::vector<Object>> Checker::fit(const Closure& closure, const Arguments& arguments,
                                                int leniency, std::string& why) {
  const syntax::Statement& definition = *closure.definition;
  const Binding given(definition, arguments);
  why = given.failure();
  if (!given) return std::nullopt;
  std::vector<Object> fitted;
  for (size_t i = 0; i < given.size(); ++i) {
    const syntax::Parameter& parameter = definition.parameters[i];
    if (!parameter.annotation)
      at({parameter.span, closure.scope->file}, definition.text,
         [&] { refuse("the parameter '{}' needs a type annotation", parameter.name); });
    const bool is_default = given.argument(i) == nullptr;
    const Object object =
        is_default ? host_.evaluate(*parameter.fallback, {closure.scope, definition.span.begin})
                   : given[i];
    const Object annotation = host_.annotation(*parameter.annotation, closure);
    if (annotation.is_path("warp.Function") ||
        (annotation.is(Kind::path) && annotation.text.ends_with(".Callable"))) {
      why = fmt::format("'{}' must be a function", parameter.name);
      if (!object.is(Kind::function) && !object.is(Kind::path)) return std::nullopt;
      fitted.push_back(object);
      continue;
    }
    const Type pattern = host_.annotated_type(*parameter.annotation, closure);
    why = fmt::format("'{}' must be {}", parameter.name, pattern.name());
    const bool converts = is_default && object.is_literal() && pattern.is(Type::Kind::scalar) &&
                          !pattern.is_generic();
    const std::optional<Object> value =
        converts ? convert(object, pattern.scalar) : passed(object, pattern, leniency);
    if (!value) return std::nullopt;
    fitted.push_back(*value);
  }
  return fitted;
}

std::optional<Object> Checker::call_function(const Object& function, const Arguments& arguments,
                                             size_t results, std::string& why) {
  const Function* callee = nullptr;
  std::vector<Object> operands;
  for (int leniency = kExact; leniency <= kAdaptedLiterals && callee == nullptr; ++leniency) {
    why.clear();
    // A later definition replaces an earlier one, unless only that has the right number of results.
    for (const Closure& closure : function.overloads | std::views::reverse) {
      const std::string& name = closure.definition->text;
      const syntax::Expression* native = host_.decorator(closure, "warp.func_native");
      if (native == nullptr && host_.decorator(closure, "warp.func") == nullptr) {
        if (!closure.definition->decorators.empty())
          lack("'{}' is not marked @wp.func, and its decorator is not followed", name);
        refuse("'{}' cannot be called in a kernel: it is not a @wp.func", name);
      }
      std::string reason;
      const std::optional<std::vector<Object>> fitted = fit(closure, arguments, leniency, reason);
      why = fmt::format("; on {}, {}{}",
                        closure.definition->span.place().seen_from(function_.where.path), reason,
                        why);
      if (!fitted) continue;
      if (native != nullptr) return call_native(host_, closure, *native, *fitted, block_size_);
      const Function& candidate = functions_.instance(closure, name, *fitted, block_size_);
      const size_t count =
          candidate.result.is(Type::Kind::tuple) ? candidate.result.fields().size() : 1;
      const bool gives_wanted = std::max<size_t>(count, 1) == results;
      if (callee == nullptr || gives_wanted) {
        callee = &candidate;
        operands = *fitted;
      }
      if (gives_wanted) break;
    }
  }
  if (callee == nullptr) return std::nullopt;
  const Host::Level level(host_, callee->depth);
  function_.depth = std::max(function_.depth, level.depth() - outer_depth_ + callee->depth);
  std::erase_if(operands, [](const Object& operand) { return !operand.is(Kind::value); });
  return make({.kind = Node::Kind::call, .type = callee->result, .callee = callee}, operands);
}

}  // namespace adjudge::language
