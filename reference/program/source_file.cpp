#include "reference/program/source_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <ranges>

#include "core/language/syntax/walk.hpp"
#include "reference/program/interpreter.hpp"

namespace adjudge::reference::program {
namespace {

SourceFile::Literals literals_of(const syntax::Module& module) {
  SourceFile::Literals literals;
  syntax::for_each_statement(module.body, [&](const Statement& statement) {
    if (!statement.value) return;
    syntax::for_each_part(*statement.value, [&](const Expression& part) {
      if (part.kind == Expression::Kind::real && part.real > 0 && part.real < 0x1p30)
        literals.reals.push_back(part.real);
    });
  });
  for (const Statement& top : module.body) {
    if (top.kind != Statement::Kind::assign) continue;
    uint64_t& largest = literals.integers[top.targets[0].text];
    syntax::for_each_part(
        *top.value, [&](const Expression& part) { largest = std::max(largest, part.integer); });
  }
  return literals;
}

}  // namespace

std::shared_ptr<const SourceFile> SourceFile::of(const Params& params) {
  constexpr size_t kKept = 16;
  static std::mutex mutex;
  static std::list<std::pair<std::string, std::shared_ptr<const SourceFile>>> recent;

  const std::string& source = params.text("source");
  const std::string& name = params.text("name");
  const Binds binds = adjudge::program::settings_of(params, "bind");
  {
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find_if(recent, [&](const auto& kept) {
      return kept.second->module_.file == name && kept.second->binds_ == binds &&
             kept.first == source;
    });
    if (found != recent.end()) {
      recent.splice(recent.begin(), recent, found);
      return found->second;
    }
  }
  auto file = std::make_shared<const SourceFile>(source, name, binds);
  const std::lock_guard lock(mutex);
  recent.emplace_front(source, file);
  if (recent.size() > kKept) recent.pop_back();
  return file;
}

SourceFile::SourceFile(std::string_view source, const std::string& file, Binds binds)
    : module_(syntax::parse(source, file)),
      binds_(std::move(binds)),
      host_(std::make_unique<Interpreter>(module_)) {
  const traced::Tape tape;
  host_->run_module(binds_);
  Nest around;
  find_kernels(module_.body, around);
  literals_ = literals_of(module_);
}

SourceFile::~SourceFile() = default;

void SourceFile::find_kernels(const Block& block, Nest& around) {
  for (const Statement& statement : block) {
    const bool is_function = statement.kind == Statement::Kind::function;
    if (is_function) around.push_back(&statement);
    const Function* made = host_->definition_of(statement);
    // Of a `def` that has not run, as none in a factory has, only the spelling tells.
    if (is_function &&
        (made != nullptr ? made->kind == Function::Kind::kernel
                         : syntax::decorator_named(statement, "kernel") != nullptr)) {
      const std::string name =
          (around.size() > 1 ? around[around.size() - 2]->text + "." : "") + statement.text;
      if (!nests_.contains(name)) names_.push_back(name);
      nests_[name].push_back(around);
    } else {
      find_kernels(statement.body, around);
      find_kernels(statement.otherwise, around);
    }
    if (is_function) around.pop_back();
  }
}

const std::vector<SourceFile::Nest>& SourceFile::nests_of(const std::string& kernel) const {
  if (nests_.contains(kernel)) return nests_.at(kernel);
  for (const std::string& name : names_ | std::views::reverse) {
    if (name.ends_with("." + kernel)) return nests_.at(name);
  }
  fault("{} defines no kernel '{}'; it has: {}", module_.file, kernel, fmt::join(names_, ", "));
}

std::vector<const Statement*> SourceFile::definitions_of(const std::string& kernel) const {
  std::vector<const Statement*> definitions;
  for (const Nest& nest : nests_of(kernel)) definitions.push_back(nest.back());
  return definitions;
}

bool SourceFile::defines(const Statement& kernel) const {
  const std::lock_guard lock(mutex_);
  return host_->definition_of(kernel) != nullptr;
}

/// Runs the factories around a kernel. Null if constants rule its `def` out.
std::shared_ptr<const Overload> SourceFile::define(const Nest& nest) const {
  for (const Statement* def : nest) {
    const Function* made = host_->definition_of(*def);
    if (made == nullptr) break;
    const std::shared_ptr<const Overload> overload = made->overloads[0];
    if (def == nest.back() && made->kind == Function::Kind::kernel) return overload;
    if (def == nest.back()) {
      throw host_->placed(lack_of("a decorator other than wp.kernel is not supported"), def->span);
    }
    host_->run_factory(*overload, binds_);
  }
  return nullptr;
}

std::shared_ptr<const Program> SourceFile::select(const std::string& kernel) const {
  const std::vector<Nest>& nests = nests_of(kernel);
  const std::lock_guard lock(mutex_);
  if (!selected_.contains(kernel)) {
    const traced::Tape tape;
    std::shared_ptr<const Overload> standing;
    for (const Nest& nest : nests) {
      if (std::shared_ptr<const Overload> made = define(nest)) standing = std::move(made);
    }
    if (!standing) {
      throw RuledOut(module_.diagnostic("error", nests.back().back()->span, "",
                                        "with these constants, the file does not define this"));
    }
    std::vector<Type> parameters;
    parameters.reserve(standing->definition->parameters.size());
    for (size_t i = 0; i < standing->definition->parameters.size(); ++i)
      parameters.push_back(host_->parameter_type(*standing, i));
    selected_.try_emplace(kernel, *this, standing, std::move(parameters));
  }
  return {shared_from_this(), &selected_.at(kernel)};
}

std::vector<const Overload*> SourceFile::functions_at(const std::set<Site>& sites) const {
  const std::lock_guard lock(mutex_);
  std::vector<const Overload*> found;
  for (const Site& site : sites) {
    if (const Overload* overload = host_->first_made_at(site)) found.push_back(overload);
  }
  return found;
}

}  // namespace adjudge::reference::program
