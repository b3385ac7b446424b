#include "reference/program/program.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <mutex>

#include "reference/program/interpreter.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

/// The block of a launch that has none: the first tile builtin asks for one.
constexpr int kNoBlock = 32;

/// The fields of an array of structs are arrays themselves.
void add_leaves(const std::string& name, const Type& type, std::vector<Leaf>& leaves,
                const std::string& within = "") {
  const Type& element = type.kind == Kind::array ? *type.element : type;
  const std::string& array = within.empty() ? name : within;
  if (element.kind != Kind::structure) return leaves.push_back({name, type, array});
  for (const auto& [field, field_type] : element.fields()) {
    if (type.kind == Kind::array && field_type.kind > Kind::structure) {
      lack("'{}' holds structs with {} in them, which is not supported", name, field_type.name());
    }
    if (type.kind == Kind::array) {
      add_leaves(fmt::format("{}.{}", name, field), Type::array(field_type, type.rank), leaves,
                 array);
    } else {
      add_leaves(fmt::format("{}.{}", name, field), field_type, leaves);
    }
  }
}

void check_input(const Leaf& leaf, const Tensor& tensor) {
  if (leaf.type.kind == Kind::texture) {
    if (tensor.rank() == leaf.type.rank + 1 && tensor.count() > 0) return;
    fault("input '{}' has shape {}, but a {} has {} axes, with the channels last, and a texel",
          leaf.name, to_string(tensor.shape()), leaf.type.name(), leaf.type.rank + 1);
  }
  const std::string mismatch = mismatch_of(leaf.name, instance_for(leaf.type, tensor), tensor);
  if (!mismatch.empty()) throw Fault(mismatch);
}

/// The array argument that `name` is another name for, or else `name`.
std::string first_alias_of(const Case& c, const std::string& name) {
  const std::map<std::string, std::string> aliases =
      adjudge::program::settings_of(c.params, "aliases");
  const auto found = aliases.find(name);
  if (found == aliases.end()) return name;
  if (aliases.contains(found->second)) fault("'aliases' makes '{}' an alias of an alias", name);
  for (const auto& [input, tensor] : c.inputs) {
    if (input != name && !input.starts_with(name + ".")) continue;
    const Tensor& other = c.input(found->second + input.substr(name.size()));
    if (other.dtype() != tensor.dtype() || other.shape() != tensor.shape())
      fault("'{}' differs in type or shape from its alias", input);
  }
  return found->second;
}

Value argument_of(const std::string& name, const Type& type, const Launch& launch) {
  const Case& c = launch.given;
  if (type.kind == Kind::structure) {
    Record record;
    for (const auto& [field, own] : type.fields())
      record.fields.push_back(argument_of(fmt::format("{}.{}", name, field), own, launch));
    return record;
  }
  if (type.kind == Kind::array && c.params.has("aliases")) {
    const std::string first = first_alias_of(c, name);
    if (first != name) return argument_of(first, type, launch);
  }
  if (type.kind == Kind::texture) return Resource{name};
  if (type == Type::of(Scalar::u64) && !c.has_input(name))
    return Data::integer(launch.options.objects.id_of(name), Scalar::u64);
  std::vector<Leaf> leaves;
  add_leaves(name, type, leaves);
  if (leaves.empty()) lack("an array of empty structs is not supported");
  const Tensor& tensor = c.input(leaves[0].name);
  if (type.kind == Kind::array) {
    const Shape shape(tensor.shape().begin(), tensor.shape().begin() + type.rank);
    const Shape strides = row_major_strides(shape);
    Array array{*type.element, name};
    for (int axis = 0; axis < type.rank; ++axis)
      array.axes.push_back({shape[axis], strides[axis], axis});
    return array;
  }
  Data data{type};
  for (int i = 0; i < type.count(); ++i) {
    data.words.push_back(is_float(type.scalar)
                             ? Word{traced::constant(tensor.at(i), tensor.dtype())}
                             : Word{.integer = wrap(tensor.integer_at(i), type.scalar)});
  }
  return data;
}

}  // namespace

std::shared_ptr<const language::SourceFile> source_of(const Params& params) {
  using Kept = std::pair<Params, std::shared_ptr<const language::SourceFile>>;
  constexpr size_t kKept = 64;  // One step of a simulation may launch dozens of kernels.
  constexpr std::array kParams{"name",   "bind",  "arguments", "constants",
                               "module", "files", "modules",   "source"};
  static std::mutex mutex;
  static std::list<Kept> recent;

  const auto is_same = [&](const Kept& kept) {
    return std::ranges::all_of(kParams, [&](const char* name) {
      return params.has(name) == kept.first.has(name) &&
             (!params.has(name) || params.all().at(name) == kept.first.all().at(name));
    });
  };
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find_if(recent, is_same);
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    using adjudge::program::settings_of;
    recent.emplace_front(params, std::make_shared<language::SourceFile>(
                                     language::sources_of(params), settings_of(params, "bind"),
                                     settings_of(params, "arguments")));
  }
  if (recent.size() > kKept) recent.pop_back();
  return recent.front().second;
}

std::shared_ptr<const Program> Program::of(const Params& params) {
  return std::make_shared<Program>(source_of(params), params.text("kernel"));
}

Program::Program(std::shared_ptr<const language::SourceFile> file, const std::string& kernel)
    : file_(std::move(file)) {
  try {
    kernel_ = &file_->find(kernel);
    if (kernel_->state == language::Kernel::State::ruled_out) {
      throw RuledOut(module().diagnostic("error", definition().span, "",
                                         "with these constants, the file does not define this"));
    }
    parameters_ = file_->parameters_of(*kernel_);
  } catch (const language::Refusal& refusal) {
    throw Fault(refusal);
  }
}

std::vector<Leaf> Program::leaves() const {
  std::vector<Leaf> all;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    add_leaves(definition().parameters[i].name, parameters_[i], all);
  }
  return all;
}

Instance Program::instance_for(const TensorMap& inputs, const Options& options) const {
  const std::vector<Leaf> all = leaves();
  for (const Leaf& leaf : all) {
    const auto found = inputs.find(leaf.name);
    if (found != inputs.end()) {
      check_input(leaf, found->second);
      const Tensor& first = inputs.at(std::ranges::find(all, leaf.array, &Leaf::array)->name);
      const auto extents = std::span(first.shape()).first(leaf.type.rank);
      if (!std::ranges::equal(extents, std::span(found->second.shape()).first(leaf.type.rank))) {
        fault("the fields of the array '{}' differ in shape", leaf.array);
      }
    } else if (leaf.type != Type::of(Scalar::u64) || options.objects.id_of(leaf.name) == 0) {
      fault("the case needs the input '{}', which is {}", leaf.name, leaf.type.name());
    }
  }
  for (const auto& input : inputs) {
    if (std::ranges::count(all, input.first, &Leaf::name) == 0 &&
        !options.objects.owns(input.first)) {
      fault("input '{}' is no argument of the kernel '{}'", input.first, definition().text);
    }
  }
  Instance instance{parameters_, options.tile_block > 0 ? options.tile_block : kNoBlock};
  for (size_t i = 0; Type& type : instance.parameters) {
    const std::string& name = definition().parameters[i++].name;
    if (type.is_generic() && inputs.contains(name))
      type = language::instance_for(type, inputs.at(name));
  }
  return instance;
}

Instance Program::example() const {
  Instance instance{parameters_, kNoBlock};
  for (Type& type : instance.parameters) type = example_of(type);
  return instance;
}

const language::Function& Program::typed(const Instance& instance) const {
  return file_->check(*kernel_, instance.parameters, instance.block_size);
}

void run_kernel(Thread& thread) {
  const Launch& launch = thread.launch();
  const language::Function& kernel = *launch.kernel;
  std::vector<Value> arguments;
  arguments.reserve(kernel.variables.size());
  for (size_t i = 0; i < kernel.parameters; ++i)
    arguments.push_back(argument_of(kernel.variables[i].name, kernel.variables[i].type, launch));
  if (!thread.lane && has_distinct_lanes(launch)) return run_lanes(thread, kernel, arguments);
  Interpreter(thread, kernel, std::move(arguments)).execute(kernel.body);
}

bool tells_lanes_apart(const language::Function& kernel) {
  return std::ranges::any_of(kernel.primitives, [](const std::string& name) {
    return name == "tile" || name == "untile" || name == "block_dim" || name == "tile_sync" ||
           name == "tile_from_thread" || name == "tile_random" ||
           name.starts_with("tile_scatter") || name.starts_with("tile_stack");
  });
}

bool has_distinct_lanes(const Launch& launch) {
  const Options& options = launch.options;
  const language::Function& kernel = *launch.kernel;
  const auto is_atomic = [](const std::string& name) { return name.starts_with("atomic_"); };
  return options.tile_block > 0 &&
         (options.is_plain_launch || kernel.task_axes > std::ssize(options.dim) ||
          tells_lanes_apart(kernel) || std::ranges::any_of(kernel.primitives, is_atomic));
}

}  // namespace adjudge::reference::program
