#include "device/codegen/compiler.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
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

}  // namespace

struct Compiler::Found : Host::Kernel {};

Compiler::Compiler(std::string_view source, const std::string& file, const Options& options)
    : guess_type_(options.guess_type) {
  if (options.block_size < 1 || options.block_size > kMaxBlock)
    throw InputError(
        fmt::format("a block has 1 to {} threads, not {}", kMaxBlock, options.block_size));
  unit_ =
      std::make_unique<Unit>(std::make_shared<syntax::Module>(syntax::parse(source, file)),
                             options.binds, options.target == Target::cpu ? 1 : options.block_size);
  for (const Host::Kernel& kernel : unit_->host.find_kernels()) {
    // As in Python, a name means its last definition.
    std::erase_if(found_, [&](const Found& earlier) { return earlier.name == kernel.name; });
    found_.push_back({kernel});
  }
}

Compiler::~Compiler() = default;

std::vector<std::string> Compiler::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(found_.size());
  for (const Found& kernel : found_) names.push_back(kernel.name);
  return names;
}

Kernel Compiler::compile(const std::string& name) {
  auto found = std::ranges::find(found_, name, &Found::name);
  const auto ends_in_name = [&](const Found& kernel) { return kernel.name.ends_with("." + name); };
  if (found == found_.end() && std::ranges::count_if(found_, ends_in_name) == 1)
    found = std::ranges::find_if(found_, ends_in_name);
  if (found == found_.end()) {
    throw InputError(fmt::format(
        "{}: no kernel is called '{}'; the file has {}", unit_->host.module()->file, name,
        found_.empty() ? "none" : fmt::format("{}", fmt::join(kernel_names(), ", "))));
  }
  Kernel kernel{unit_->kernel(*found, guess_type_)};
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
