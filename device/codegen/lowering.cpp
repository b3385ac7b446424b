#include "device/codegen/lowering.hpp"

#include <algorithm>
#include <charconv>

#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

constexpr size_t kMaxValuesInFile = 1'000'000;

/// What of an argument a specialisation depends on.
Object without_values(const Object& argument) {
  return argument.is_runtime() ? Object{.kind = Object::Kind::value, .type = argument.type}
                               : argument;
}

/// The text that starts with the value which the file gives an option for all of its kernels.
std::string module_option(const syntax::Module& module, const std::string& option) {
  std::string value;
  for (const syntax::Statement& statement : module.body) {
    // By its text, since the tree keeps no dictionary.
    std::string text(statement.body.empty() ? module.text_of(statement.span) : "");
    std::erase_if(text, [](char c) { return c == ' ' || c == '"' || c == '\''; });
    const std::string key = text.find(".set_module_options(") != std::string::npos
                                ? option + ":"
                                : ".config." + option + "=";
    if (const size_t at = text.find(key); at != std::string::npos)
      value = text.substr(at + key.size());
  }
  return value;
}

int64_t max_unroll_of(const syntax::Module& module) {
  const std::string text = module_option(module, "max_unroll");
  int64_t most = 16;
  std::from_chars(text.data(), text.data() + text.size(), most);
  return most;
}

/// Beside tiles, all threads of a block commonly store one value to one element. As exchanges they
/// do not race, and only one of them takes the gradient.
void share_stores(Function& function) {
  for_each_instruction(function.block, [&](Instruction& instruction) {
    if (instruction.op != Op::store) return;
    const Type& stored = function[instruction.operands.back()].type;
    if (!stored.is_number() || (size_of(stored.scalar) < 4 && !is_float(stored.scalar))) return;
    instruction.rule.forward = "atomic_exch($0, $1)";
    if (stored.is_differentiable()) instruction.rule.adjoint = {"adj_atomic_exch($0, $d1)"};
  });
}

}  // namespace

Unit::Unit(std::shared_ptr<const syntax::Module> module,
           const std::map<std::string, std::string>& binds, int block_size, bool unrolls_as_warp)
    : host(std::move(module), binds),
      block_size(block_size),
      unrolls_as_warp(unrolls_as_warp),
      max_unroll(max_unroll_of(*host.module())),
      enables_backward_(!module_option(*host.module(), "enable_backward").starts_with("False")) {}

std::shared_ptr<const Function> Unit::lower(const Closure& closure, const std::string& name,
                                            const std::vector<Object>& arguments, bool is_kernel) {
  if (std::ranges::count(in_progress_, closure) > 0)
    refuse("'{}' calls itself, and recursion is not supported", name);
  if (values_ > kMaxValuesInFile)
    refuse("the file is too large: its functions have more than {} values", kMaxValuesInFile);
  std::string symbol = identifier_of(name);
  while (symbols_[symbol]++ > 0) symbol += fmt::format("_v{}", symbols_[symbol]);
  const auto function = std::make_shared<Function>(Function{.module = host.module(),
                                                            .name = name,
                                                            .symbol = symbol,
                                                            .span = closure.definition->span,
                                                            .is_kernel = is_kernel});
  if (const syntax::Expression* options = host.decorator(closure, "warp.kernel")) {
    function->wants_adjoint = enables_backward_;
    for (size_t i = 0; i < options->words.size(); ++i) {
      if (options->words[i] != "enable_backward") continue;
      const Object given =
          host.evaluate(options->operands[i + 1], {closure.scope, options->span.begin});
      function->wants_adjoint = given != Object::of_bool(false);
    }
  }
  in_progress_.push_back(closure);
  Lowering(*this, closure, *function).run(arguments);
  in_progress_.pop_back();
  values_ += function->values.size();
  return function;
}

std::shared_ptr<const Function> Unit::specialise(const Closure& closure,
                                                 const std::vector<Object>& arguments) {
  std::vector<Object> key;
  std::ranges::transform(arguments, std::back_inserter(key), without_values);
  std::vector<Specialisation>& known = functions_[{closure.definition, closure.scope}];
  const auto found = std::ranges::find(known, key, &Specialisation::arguments);
  if (found != known.end()) return found->function;
  std::shared_ptr<const Function> function = lower(closure, closure.definition->text, key, false);
  known.push_back({key, function});
  return function;
}

std::shared_ptr<const Function> Unit::kernel(const Host::Kernel& kernel, const TypeGuess& guess) {
  in_progress_.clear();  // An error in another kernel may have left some.
  const syntax::Statement& definition = *kernel.closure.definition;
  std::vector<Object> arguments;
  syntax::Span span = definition.span;
  try {
    for (const syntax::Parameter& parameter : definition.parameters) {
      span = parameter.span;
      if (parameter.kind >= syntax::Parameter::Kind::star)
        refuse("variadic parameters are not supported");
      if (!parameter.annotation)
        refuse("the parameter '{}' needs a type annotation", parameter.name);
      Type type = host.annotated_type(*parameter.annotation, kernel.closure);
      if (type.is_generic()) {
        std::optional<Object> given = host.bound(parameter.name);
        if (!given && guess) given = Object::of_type(guess(parameter.name, type));
        if (!given)
          refuse("'{0}' has the generic type {1}; give its type with --bind {0}=TYPE",
                 parameter.name, name_of(type));
        if (!given->is(Object::Kind::type) || given->type.is_generic() ||
            !matches(type, given->type))
          refuse("'{}' is bound to {}, which is not a case of {}", parameter.name, describe(*given),
                 name_of(type));
        type = given->type;
      }
      if (type.is(Type::Kind::tile)) refuse("a kernel cannot take a tile");
      arguments.push_back({.kind = Object::Kind::value, .type = type});
    }
    span = definition.span;
    return lower(kernel.closure, kernel.name, arguments, true);
  } catch (const Refusal& refusal) {
    host.module()->fail(span, kernel.name, refusal.what());
  }
}

Lowering::Lowering(Unit& unit, const Closure& closure, Function& function)
    : unit_(unit), host_(unit.host), closure_(closure), builder_(function) {}

void Lowering::run(const std::vector<Object>& arguments) {
  const Statement& definition = *closure_.definition;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = definition.parameters[i].name;
    const Object parameter =
        arguments[i].is_runtime() ? builder_.fresh(arguments[i].type) : arguments[i];
    builder_.name(parameter, name);
    builder_.variables[name] = parameter;
    for (const ValueId id : leaves_of(parameter))
      builder_.function().block.parameters.push_back(id);
  }
  find_last_mentions();
  lower(definition.body);
  builder_.finish();
  if (builder_.function().block_size > 1) share_stores(builder_.function());
}

}  // namespace adjudge::codegen
