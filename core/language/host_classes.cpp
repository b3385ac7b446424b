// The classes of host code: structs, vector types, enums, and holders of constants.
#include <algorithm>
#include <bit>

#include "core/language/host.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::language {
namespace {

/// The name that a statement of a class gives a value or a type; empty if none.
std::string member_name(const syntax::Statement& statement) {
  const bool names_one = statement.kind == syntax::Statement::Kind::assign ||
                         statement.kind == syntax::Statement::Kind::declaration;
  return names_one ? syntax::dotted_name(statement.targets[0]) : "";
}

Closure definition_of(const Scope* body) { return {body->opener, body->parent}; }

}  // namespace

std::vector<Object> Host::bases_of(const Closure& closure) {
  const syntax::Statement& definition = *closure.definition;
  std::vector<Object> bases;
  for (size_t i = 1; definition.value && i < definition.value->operands.size(); ++i) {
    try {
      bases.push_back(
          evaluate_path(definition.value->operands[i], {closure.scope, definition.span.begin}));
    } catch (const Refusal& refusal) {
      if (!refusal.wanted().empty()) throw;  // Any other is a base of the host's own.
    }
  }
  return bases;
}

bool Host::derives_from(const Closure& closure, std::string_view paths) {
  const Level level(*this);
  return std::ranges::any_of(bases_of(closure), [&](const Object& base) {
    return base.is(Kind::host_class)
               ? derives_from(definition_of(base.overloads[0].scope), paths)
               : base.is(Kind::path) && std::ranges::count(words_of(paths), base.text) > 0;
  });
}

bool Host::has_flags(const Closure& closure) {
  return derives_from(closure, "enum.Flag enum.IntFlag");
}

Object Host::define_class(const Closure& closure) {
  const syntax::Statement& definition = *closure.definition;
  if (decorator(closure, "warp.struct") == nullptr) {
    const Scope* body = enter(closure.scope, definition, definition.body);
    for (const syntax::Statement& member : definition.body) {
      if (member.kind == syntax::Statement::Kind::assign) use({&member, body});
    }
    for (const Object& base : bases_of(closure)) {
      if (base.is(Kind::type) && base.type.is_composite()) return base;
    }
    return {.kind = Kind::host_class, .overloads = {{&definition, body}}};
  }
  Fields fields;
  for (const syntax::Statement& field : definition.body) {
    if (!field.annotation || field.targets.empty()) continue;
    fields.emplace_back(field.targets[0].text, annotated_type(*field.annotation, closure));
    if (fields.back().second.is_generic())
      at({field.span, closure.scope->file}, definition.text,
         [] { lack("a generic field is not supported"); });
  }
  return Object::of_type(Type::structure(definition.text, std::move(fields)));
}

std::vector<std::string> Host::members_of(const Object& type) {
  std::vector<std::string> names;
  if (!type.is(Kind::host_class) ||
      !derives_from(definition_of(type.overloads[0].scope),
                    "enum.Enum enum.IntEnum enum.StrEnum enum.Flag enum.IntFlag"))
    return names;
  for (const syntax::Statement& statement : type.overloads[0].definition->body) {
    const std::string name = member_name(statement);
    if (statement.value && !name.empty() && !name.starts_with('_')) names.push_back(name);
  }
  return names;
}

std::optional<Object> Host::class_attribute(const Object& owner, const std::string& name) {
  const Level level(*this);
  const Object type{.kind = Kind::host_class, .overloads = owner.overloads};
  const Scope* body = type.overloads[0].scope;
  if (body->arguments.contains(name)) return body->arguments.at(name);
  std::optional<Object> found = lookup_here(name, {body});
  if (!found) {
    for (const Object& base : bases_of(definition_of(body))) {
      if (!found && base.is(Kind::host_class)) found = class_attribute(base, name);
    }
  } else if (const std::vector<std::string> members = members_of(type);
             found->is(Kind::integer) && std::ranges::count(members, name) > 0) {
    // A member of an enum is an integer that knows its class.
    found->overloads = type.overloads;
    uint64_t bits = 0;
    for (size_t i = has_flags(definition_of(body)) ? 0 : members.size(); i < members.size(); ++i)
      bits |= static_cast<uint64_t>(python::whole_part(*lookup_here(members[i], {body})));
    found->real = std::bit_width(bits);
  }
  if (!found || !found->is(Kind::function)) return found;
  // A method carries its first argument.
  const syntax::Statement& method = *found->overloads.back().definition;
  if (syntax::decorator_named(method, "property") != nullptr)
    return call_factory(found->overloads.back(), {{"", owner}}, {body});
  const bool is_plain = method.decorators.empty() && (owner != type || !body->arguments.empty());
  if (is_plain || syntax::decorator_named(method, "classmethod") != nullptr)
    found->items = {is_plain ? owner : type};
  return found;
}

Object Host::next_member(const syntax::Statement& statement, const Scope* scope) {
  Wide highest = 0;
  for (const syntax::Statement& earlier : *scope->body) {
    if (&earlier == &statement) break;
    const std::string name = member_name(earlier);
    if (!earlier.value || name.empty() || name.starts_with('_')) continue;
    highest =
        std::max(highest, python::whole_part(*lookup_here(name, {scope, statement.span.begin})));
  }
  if (!has_flags(definition_of(scope))) return Object::of_integer(highest + 1);
  return Object::of_integer(Wide{1} << std::bit_width(static_cast<uint64_t>(highest)));
}

Object Host::instantiate(const Object& type, const Arguments& arguments) {
  if (arguments.size() == 1 && !members_of(type).empty()) {
    Object member = arguments[0].object;
    if (member.is(Kind::integer)) member.overloads = type.overloads;
    return member;
  }
  const Scope* body = type.overloads[0].scope;
  const Closure closure = definition_of(body);
  const bool is_record =
      derives_from(closure, "typing.NamedTuple") ||
      (decorator(closure, "dataclasses.dataclass") != nullptr && !closure.definition->value);
  if (!is_record || !statements_about(*body->body, "__post_init__").empty() ||
      !statements_about(*body->body, "__init__").empty())
    lack("an instance of {} cannot be made while compiling", describe(type));
  std::vector<Formal> fields;
  for (const syntax::Statement& field : *body->body) {
    if (field.annotation && !member_name(field).empty())
      fields.push_back({member_name(field), field.value.has_value()});
  }
  const Binding given(fields, arguments);
  if (!given) refuse("cannot make {}: {}", describe(type), given.failure());
  Scope& instance = scopes_.emplace_back(*body);
  instance.arguments["__class__"] = type;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (given.argument(i) != nullptr) instance.arguments[fields[i].name] = given[i];
  }
  return {.kind = Kind::host_class, .overloads = {{closure.definition, &instance}}};
}

}  // namespace adjudge::language
