#include "device/codegen/compiler.hpp"

#include "core/model/error.hpp"
#include "device/codegen/lowering.hpp"
#include "device/codegen/reversal.hpp"
#include "device/kernels/program/arguments.hpp"

namespace adjudge::codegen {
namespace {

constexpr int kMaxBlock = 1024;
constexpr int64_t kWarpsMaxUnroll = 16;

size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

bool has_word(const std::string& text, const std::string& word) {
  const auto continues = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !continues(text[at - 1])) && !continues(text[at + word.size()])) return true;
  }
  return false;
}

}  // namespace

Compiler::Compiler(std::string_view source, const std::string& file, const Options& options)
    : Compiler(std::make_shared<language::SourceFile>(source, file, options.binds), options) {
  for (const auto& [name, value] : options.binds) {
    if (!has_word(file_->module().source, name))
      throw InputError(fmt::format("--bind {0}={1}: {2} has no name '{0}'", name, value, file));
  }
}

Compiler::Compiler(std::shared_ptr<const language::SourceFile> file, const Options& options)
    : options_(options), file_(std::move(file)) {
  if (options.block_size < 1 || options.block_size > kMaxBlock)
    throw InputError(
        fmt::format("a block has 1 to {} threads, not {}", kMaxBlock, options.block_size));
  unit_ = std::make_unique<Unit>(file_, options.target == Target::cpu ? 1 : options.block_size);
}

Compiler::~Compiler() = default;

void Compiler::require_binds_used() const {
  if (options_.binds.empty()) return;
  const std::set<std::string> names = syntax::names_behind(file_->module(), compiled_);
  for (const auto& [name, value] : options_.binds) {
    if (names.contains(name) || file_->was_asked_for(name)) continue;
    throw InputError(
        fmt::format("--bind {0}={1}: no selected kernel depends on a name '{0}'", name, value));
  }
}

Type Compiler::instance_of(const std::string& parameter, const Type& annotation) const {
  std::optional<language::Object> given = file_->bound(parameter);
  if (!given && options_.guess_type)
    given = language::Object::of_type(options_.guess_type(parameter, annotation));
  if (!given) {
    refuse("'{0}' has the generic type {1}; give its type with --bind {0}=TYPE", parameter,
           annotation.name());
  }
  if (!given->is(language::Kind::type) || given->type.is_generic() ||
      given->type.is(Type::Kind::tile) || !annotation.admits(given->type)) {
    refuse("'{}' is bound to {}, which is not a case of {}", parameter, describe(*given),
           annotation.name());
  }
  return given->type;
}

Kernel Compiler::compile(const language::Kernel& source) {
  compiled_.insert(&source.definition());
  std::vector<Type> types = file_->parameters_of(source);
  for (size_t i = 0; i < types.size(); ++i) {
    const syntax::Parameter& parameter = source.definition().parameters[i];
    if (!types[i].is_generic()) continue;
    types[i] = language::at({parameter.span, &file_->module()}, source.name,
                            [&] { return instance_of(parameter.name, types[i]); });
  }
  const auto option = [&](const char* name, int64_t fallback) {
    const auto setting = file_->option(source, name);
    return setting ? static_cast<int64_t>(setting->value.integer) : fallback;
  };
  if (options_.unrolls_as_warp) unit_->max_unroll = option("max_unroll", kWarpsMaxUnroll);
  const std::shared_ptr<Function> lowered =
      unit_->lower(file_->check(source, types, unit_->block_size));
  lowered->wants_adjoint = option("enable_backward", 1) != 0;

  Kernel kernel{lowered};
  const Function& function = *lowered;
  size_t end = sizeof(kernels::program::Tasks);
  for (const ValueId id : function.block.parameters) {
    const Type& type = function[id].type;
    kernel.parameters.push_back({function[id].name, type, round_up(end, alignment_of(type))});
    end = kernel.parameters.back().offset + bytes_of(type);
  }
  kernel.argument_bytes = round_up(end, alignof(kernels::program::Tasks));
  Reversals reversals;
  if (!function.wants_adjoint) {
    kernel.irreversible = fmt::format("'{}' has enable_backward=False", function.name);
  } else if (const std::optional<Obstacle> obstacle = reversals.of(function).obstacle) {
    kernel.irreversible = describe(*obstacle, "error");
  }
  return kernel;
}

}  // namespace adjudge::codegen
