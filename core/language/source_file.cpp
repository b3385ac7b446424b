#include "core/language/source_file.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "core/language/checker.hpp"
#include "core/language/python.hpp"
#include "core/language/syntax/walk.hpp"

namespace adjudge::language {
namespace {

/// Finds the last setting of one option. What only running the file would tell is passed over.
class OptionReader {
 public:
  OptionReader(Host& host, const std::string& name) : host_(host), name_(name) {}

  void read_module(const std::vector<syntax::Statement>& body) {
    using Source = syntax::Statement::Kind;
    for (const syntax::Statement& statement : body) {
      if (statement.kind == Source::function || statement.kind == Source::class_type) continue;
      const Context context{host_.globals(), statement.span.begin};
      if (statement.kind == Source::assign && statement.targets[0].text == name_ &&
          value_of(statement.targets[0], context).is_path("warp.config." + name_))
        note(value_of(*statement.value, context), statement.span, context);
      if (statement.kind == Source::expression && statement.value->operands.size() > 1 &&
          value_of(statement.value->operands[0], context).is_path("warp.set_module_options"))
        read_dictionary(statement.value->operands[1], context);
      if (statement.body.empty()) continue;
      const std::optional<bool> taken =
          statement.kind == Source::branch ? host_.decide(statement, context.scope) : std::nullopt;
      if (taken != false) read_module(statement.body);
      if (taken != true) read_module(statement.otherwise);
    }
  }

  void read_decorator(const Kernel& kernel) {
    const syntax::Expression& maker = *kernel.maker;
    const bool is_curried = !maker.words.empty() && maker.operands[0].kind == maker.kind;
    const syntax::Expression& call = is_curried ? maker.operands[0] : maker;
    const Context context{kernel.scope, call.span.begin};
    for (size_t i = 0; i < call.words.size(); ++i) {
      const syntax::Expression& argument = call.operands[i + 1];
      if (call.words[i] == "module_options" || call.words[i] == "options")
        read_dictionary(argument, context);
      if (call.words[i] == name_) note(host_.evaluate(argument, context), argument.span, context);
    }
  }

  std::optional<SourceFile::Setting> found;

 private:
  Object value_of(const syntax::Expression& expression, const Context& context) {
    try {
      return host_.evaluate(expression, context);
    } catch (const Refusal&) {
      return {};
    }
  }

  void read_dictionary(const syntax::Expression& written, const Context& context) {
    const Object options = value_of(written, context);
    for (size_t i = 0; options.is(Kind::dictionary) && i < options.items.size(); i += 2) {
      if (options.items[i] != Object::of_text(name_)) continue;
      const bool is_spelled = written.kind == syntax::Expression::Kind::dictionary &&
                              written.operands.size() == options.items.size();
      note(options.items[i + 1], (is_spelled ? written.operands[i] : written).span, context);
    }
  }

  void note(const Object& value, const syntax::Span& span, const Context& context) {
    if (folded(value).is_literal()) found = {folded(value), {span, context.scope->file}};
  }

  Host& host_;
  const std::string& name_;
};

}  // namespace

SourceFile::SourceFile(std::shared_ptr<Sources> sources, const Binds& binds, const Binds& arguments)
    : module_(sources->main().module()),
      host_(std::make_unique<Host>(std::move(sources), binds, arguments)),
      functions_(std::make_unique<Functions>(*host_)) {
  find_kernels(host_->globals(), "", false);
  std::set<std::string> taken;
  for (Kernel& kernel : kernels_ | std::views::reverse) {
    functions_->kernels.insert(kernel.closure);
    if (kernel.state == Kernel::State::standing && !taken.insert(kernel.name).second)
      kernel.state = Kernel::State::replaced;
  }
}

SourceFile::~SourceFile() = default;

void SourceFile::find_kernels(const Scope* scope, const std::string& factory, bool is_script) {
  for (const syntax::Statement& statement : *scope->body) {
    const bool is_function = statement.kind == syntax::Statement::Kind::function;
    if (const syntax::Expression* mark =
            is_function ? host_->decorator({&statement, scope}, "warp.kernel") : nullptr) {
      const std::string name = factory + statement.text;
      // A file is taken as it is when imported, but what only its script defines is judged too.
      const bool is_hidden = is_script && std::ranges::count(kernels_, name, &Kernel::name) > 0;
      kernels_.push_back({name,
                          {&statement, scope},
                          is_hidden ? Kernel::State::ruled_out : Kernel::State::standing,
                          mark,
                          scope});
      continue;
    }
    // Most functions make no kernel, and those of Warp's cannot.
    if (is_function && syntax::decorator_named(statement, "func") != nullptr) continue;
    if (statement.value) find_made_kernels(statement, scope, factory);
    for (const auto* body : {&statement.body, &statement.otherwise}) {
      if (body->empty()) continue;
      const size_t before = kernels_.size();
      const bool is_guarded = is_main_guard(statement) && body == &statement.body;
      find_kernels(host_->enter(scope, statement, *body),
                   is_function ? statement.text + "." : factory, is_script || is_guarded);
      if (kernels_.size() == before || statement.kind != syntax::Statement::Kind::branch ||
          is_guarded || host_->decide(statement, scope) != (body == &statement.otherwise))
        continue;
      for (size_t i = before; i < kernels_.size(); ++i)
        kernels_[i].state = Kernel::State::ruled_out;
    }
  }
}

void SourceFile::find_made_kernels(const syntax::Statement& statement, const Scope* scope,
                                   const std::string& factory) {
  using Syntax = syntax::Expression::Kind;
  const syntax::Expression& call = *statement.value;
  if (call.kind != Syntax::call || call.operands.size() < 2 ||
      call.operands[1].kind != Syntax::name)
    return;
  const syntax::Expression& callee = call.operands[0];
  const syntax::Expression& named = callee.kind == Syntax::call ? callee.operands[0] : callee;
  const bool is_named = statement.kind == syntax::Statement::Kind::assign &&
                        statement.targets[0].kind == Syntax::name;
  if ((named.text != "kernel" && named.text != "Kernel") ||
      (!is_named && statement.kind != syntax::Statement::Kind::return_value))
    return;
  try {
    const Context context{scope, statement.span.begin};
    if (!host_->evaluate_path(named, context).is_path("warp." + named.text)) return;
    const Object function = host_->evaluate(call.operands[1], context);
    if (!function.is(Kind::function)) return;
    const Closure closure = function.overloads.back();
    if (closure.scope->file != &module_ || !closure.definition->decorators.empty() ||
        !closure.scope->takes_binds)
      return;
    kernels_.push_back({factory + (is_named ? statement.targets[0] : call.operands[1]).text,
                        closure, Kernel::State::standing, &call, scope});
  } catch (const Refusal&) {
    return;  // It is listed as a stray.
  }
}

const syntax::Module& SourceFile::module(syntax::FileName name) const {
  const std::scoped_lock lock(mutex_);
  return host_->module(name);
}

std::vector<std::string> SourceFile::kernel_names() const {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Kernel& kernel : kernels_) {
    if (seen.insert(kernel.name).second) names.push_back(kernel.name);
  }
  return names;
}

std::vector<syntax::StrayKernel> SourceFile::strays() const {
  syntax::Definitions known;
  std::vector<syntax::Span> makers;
  for (const Kernel& kernel : kernels_) {
    known.insert(&kernel.definition());
    makers.push_back(kernel.maker->span);
  }
  return syntax::stray_kernels(module_, known, makers);
}

std::vector<const Kernel*> SourceFile::definitions_of(const std::string& name) const {
  std::vector<const Kernel*> exact;
  std::vector<const Kernel*> partial;
  for (const Kernel& kernel : kernels_) {
    if (kernel.name == name) exact.push_back(&kernel);
    if (kernel.name.ends_with("." + name)) partial.push_back(&kernel);
  }
  if (!exact.empty()) return exact;
  const auto is_other = [&](const Kernel* kernel) { return kernel->name != partial[0]->name; };
  if (partial.empty() || std::ranges::any_of(partial, is_other)) {
    refuse("{}: no kernel is called '{}'; the file has {}", module_.file, name,
           kernels_.empty() ? "none" : fmt::to_string(fmt::join(kernel_names(), ", ")));
  }
  return partial;
}

const Kernel& SourceFile::find(const std::string& name) const {
  const std::vector<const Kernel*> all = definitions_of(name);
  const auto standing = std::ranges::find(all, Kernel::State::standing, &Kernel::state);
  return standing != all.end() ? **standing : *all.back();
}

std::vector<Type> SourceFile::parameters_of(const Kernel& kernel) const {
  const std::scoped_lock lock(mutex_);
  if (parameters_.contains(&kernel)) return parameters_.at(&kernel);
  std::vector<Type> types;
  for (const syntax::Parameter& parameter : kernel.definition().parameters) {
    at({parameter.span, kernel.closure.scope->file}, kernel.name, [&] {
      if (parameter.kind >= syntax::Parameter::Kind::star)
        lack("variadic parameters are not supported");
      if (!parameter.annotation)
        refuse("the parameter '{}' needs a type annotation", parameter.name);
      types.push_back(host_->annotated_type(*parameter.annotation, kernel.closure));
      if (const auto given =
              types.back().is_generic() ? host_->argument(parameter.name) : std::nullopt) {
        if (!types.back().admits(python::type_named_by(*given)))
          refuse("{} is not a case of {}", describe(*given), types.back().name());
        types.back() = given->type;
      }
      if (types.back().is(Type::Kind::tile) || types.back().is(Type::Kind::tuple))
        refuse("a kernel cannot take a tile or a tuple");
    });
  }
  return parameters_[&kernel] = types;
}

const Function& SourceFile::check(const Kernel& kernel, const std::vector<Type>& types,
                                  int block_size) const {
  std::vector<Object> arguments;
  arguments.reserve(types.size());
  for (const Type& type : types) arguments.push_back({.kind = Kind::value, .type = type});
  const std::scoped_lock lock(mutex_);
  functions_->statements = 0;
  return functions_->instance(kernel.closure, kernel.name, std::move(arguments), block_size);
}

std::vector<const syntax::Statement*> SourceFile::custom_adjoints(
    const syntax::Statement& function) const {
  const std::scoped_lock lock(mutex_);
  std::vector<const syntax::Statement*> all;
  for (const Closure& closure : functions_->closures_of(function)) {
    for (const Closure& adjoint : host_->custom_adjoints(closure)) {
      if (std::ranges::count(all, adjoint.definition) == 0) all.push_back(adjoint.definition);
    }
  }
  return all;
}

std::optional<Object> SourceFile::bound(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return host_->bound(name);
}

bool SourceFile::was_asked_for(const std::string& bind) const {
  const std::scoped_lock lock(mutex_);
  return host_->uses().binds.contains(bind);
}

std::optional<SourceFile::Setting> SourceFile::option(const Kernel& kernel,
                                                      const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  OptionReader reader(*host_, name);
  reader.read_module(module_.body);
  reader.read_decorator(kernel);
  return reader.found;
}

std::optional<int> SourceFile::launched_block(const Kernel& kernel) const {
  const std::scoped_lock lock(mutex_);
  std::string name = kernel.definition().text;
  std::optional<int> block;
  const auto read = [&](const syntax::Expression& call) {
    if (block || (!syntax::calls(call, "launch") && !syntax::calls(call, "launch_tiled"))) return;
    const auto position = [&](const char* keyword) {
      return static_cast<size_t>(std::ranges::find(call.words, keyword) - call.words.begin()) + 1;
    };
    if (position("block_dim") >= call.operands.size()) return;
    const size_t launched = position("kernel") < call.operands.size() ? position("kernel") : 1;
    if (call.operands[launched].text != name && !syntax::calls(call.operands[launched], name))
      return;
    try {
      const Object size =
          folded(host_->evaluate(call.operands[position("block_dim")], {kernel.closure.scope}));
      if (size.is(Kind::integer) && size.integer >= 1 && size.integer <= 1024)
        block = static_cast<int>(size.integer);
    } catch (const Refusal&) {
      block.reset();  // Only running the file would tell.
    }
  };
  for (const auto* body : {kernel.closure.scope->body, &module_.body}) {
    syntax::for_each_statement(
        *body, [&](const syntax::Statement& statement) { syntax::for_each_part(statement, read); });
    name = kernel.name.substr(0, kernel.name.find('.'));
  }
  return block;
}

}  // namespace adjudge::language
