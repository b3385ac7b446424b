#include "device/codegen/compiler.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/language/syntax/outline.hpp"
#include "core/model/error.hpp"
#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"
#include "device/codegen/reversal.hpp"
#include "device/kernels/program/arguments.hpp"

namespace adjudge::codegen {
namespace {

constexpr int kMaxBlock = 1024;

size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

std::string replaced_name(const Host::Kernel& kernel) {
  return fmt::format("{}@{}", kernel.name, kernel.closure.definition->span.line);
}

}  // namespace

struct Compiler::Found : Host::Kernel {
  bool is_replaced = false;
  bool is_ruled_out = false;
};

Compiler::Compiler(std::string_view source, const std::string& file, const Options& options)
    : options_(options) {
  if (options.block_size < 1 || options.block_size > kMaxBlock)
    throw InputError(
        fmt::format("a block has 1 to {} threads, not {}", kMaxBlock, options.block_size));
  unit_ = std::make_unique<Unit>(
      std::make_shared<syntax::Module>(syntax::parse(source, file)), options.binds,
      options.target == Target::cpu ? 1 : options.block_size, options.unrolls_as_warp);
  syntax::Definitions ruled_out;
  for (const Host::Kernel& kernel : unit_->host.find_kernels(ruled_out))
    found_.push_back({kernel, false, ruled_out.contains(kernel.closure.definition)});
  // As in Python, a name means the last of its definitions that runs.
  for (const bool runs : {true, false}) {
    for (size_t i = found_.size(); i-- > 0;) {
      Found& kernel = found_[i];
      if (kernel.is_ruled_out == runs || by_name_.emplace(kernel.name, i).second) continue;
      kernel.is_replaced = true;
      by_name_.emplace(replaced_name(kernel), i);
    }
  }
}

Compiler::~Compiler() = default;

std::vector<std::string> Compiler::kernel_names() const {
  std::vector<std::string> names;
  for (const Found& kernel : found_) {
    if (!kernel.is_replaced) names.push_back(kernel.name);
  }
  return names;
}

std::vector<std::string> Compiler::replaced_names() const {
  std::vector<std::string> names;
  for (const Found& kernel : found_) {
    if (kernel.is_replaced && !kernel.is_ruled_out) names.push_back(replaced_name(kernel));
  }
  return names;
}

std::vector<std::string> Compiler::strays() const {
  const syntax::Module& module = *unit_->host.module();
  syntax::Definitions known;
  for (const Found& kernel : found_) known.insert(kernel.closure.definition);
  std::vector<std::string> diagnostics;
  for (const syntax::StrayKernel& stray : syntax::stray_kernels(module, known))
    diagnostics.push_back(module.diagnostic("error", stray.span, "", stray.why));
  return diagnostics;
}

void Compiler::require_binds_used() const {
  if (options_.binds.empty()) return;
  const std::set<std::string> names = syntax::names_behind(*unit_->host.module(), compiled_);
  for (const auto& [name, value] : options_.binds) {
    if (names.contains(name) || unit_->host.was_asked_for(name)) continue;
    throw InputError(
        fmt::format("--bind {0}={1}: no selected kernel depends on a name '{0}'", name, value));
  }
}

Kernel Compiler::compile(const std::string& name) {
  auto entry = by_name_.find(name);
  const auto ends_in_name = [&](const auto& other) { return other.first.ends_with("." + name); };
  if (entry == by_name_.end() && std::ranges::count_if(by_name_, ends_in_name) == 1)
    entry = std::ranges::find_if(by_name_, ends_in_name);
  if (entry == by_name_.end()) {
    throw InputError(fmt::format(
        "{}: no kernel is called '{}'; the file has {}", unit_->host.module()->file, name,
        found_.empty() ? "none" : fmt::format("{}", fmt::join(kernel_names(), ", "))));
  }
  const Found& found = found_[entry->second];
  compiled_.insert(found.closure.definition);
  Kernel kernel{unit_->kernel(found, options_.guess_type)};
  const Function& function = *kernel.function;
  size_t end = sizeof(kernels::program::Tasks);
  for (const ValueId id : function.block.parameters) {
    const Type& type = function[id].type;
    kernel.parameters.push_back({function[id].name, type, round_up(end, alignment_of(type))});
    end = kernel.parameters.back().offset + size_of(type);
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

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& builtin : builtins()) names.push_back(builtin.first);
  return names;
}

}  // namespace adjudge::codegen
