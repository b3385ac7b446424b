#include "reference/program/program.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "reference/program/interpreter.hpp"
#include "reference/program/source_file.hpp"

namespace adjudge::reference::program {
namespace {

/// The fields of an array of structs are arrays themselves.
void add_leaves(const std::string& name, const Type& type, std::vector<Leaf>& leaves,
                const std::string& within = "") {
  const Type& element = type.kind == Kind::array ? *type.element : type;
  const std::string& array = within.empty() ? name : within;
  if (element.kind != Kind::structure) return leaves.push_back({name, type, array});
  for (const auto& [field, field_type] : element.layout->fields) {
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

/// What a generic annotation comes to for this tensor.
Type concrete(const Type& type, DType dtype, const Shape& shape) {
  if (type.kind == Kind::array) {
    const auto rank = std::min<size_t>(type.rank == 0 ? shape.size() : type.rank, shape.size());
    const Shape trailing(shape.begin() + rank, shape.end());
    return Type::array(concrete(*type.element, dtype, trailing), type.rank == 0 ? rank : type.rank);
  }
  if (!type.is_generic()) return type;
  auto scalar = Scalar::i8;
  while (scalar < Scalar::f64 && dtype_of(scalar) != dtype)
    scalar = Scalar{static_cast<uint8_t>(static_cast<int>(scalar) + 1)};
  const Type plain = shape.empty()       ? Type::of(scalar)
                     : shape.size() == 1 ? Type::vector(scalar, shape[0])
                                         : Type::matrix(scalar, shape[0], shape[1]);
  return type.kind == Kind::any ? plain : Type{type.kind, scalar, plain.rows, plain.columns};
}

void check_input(const Leaf& leaf, const Tensor& tensor) {
  if (leaf.type.kind == Kind::texture) {
    if (tensor.rank() == leaf.type.rank + 1 && tensor.count() > 0) return;
    fault("input '{}' has shape {}, but a {} has {} axes, with the channels last, and a texel",
          leaf.name, to_string(tensor.shape()), leaf.type.name(), leaf.type.rank + 1);
  }
  const Type type = concrete(leaf.type, tensor.dtype(), tensor.shape());
  const Type& element = type.kind == Kind::array ? *type.element : type;
  const Shape trailing = element.axes();
  if (tensor.dtype() == dtype_of(element.scalar) &&
      tensor.rank() == type.rank + std::ssize(trailing) &&
      std::equal(trailing.rbegin(), trailing.rend(), tensor.shape().rbegin())) {
    return;
  }
  std::vector<std::string> wanted(type.rank, "any");
  for (const int64_t extent : trailing) wanted.push_back(std::to_string(extent));
  fault("input '{}' is {} {}, but {} must be {} [{}]", leaf.name, name_of(tensor.dtype()),
        to_string(tensor.shape()), type.name(), name_of(dtype_of(element.scalar)),
        fmt::join(wanted, ","));
}

Value argument_of(const std::string& name, const Type& declared, const Case& c) {
  if (declared.kind == Kind::structure) {
    Record record{declared};
    for (const auto& [field, type] : declared.layout->fields) {
      record.fields.push_back(argument_of(fmt::format("{}.{}", name, field), type, c));
    }
    return record;
  }
  if (declared.kind == Kind::texture || c.has_input(name + ".ijk")) return Resource{declared, name};
  std::vector<Leaf> leaves;
  add_leaves(name, declared, leaves);
  const Tensor& tensor = c.input(leaves.at(0).name);
  const Type type =
      declared.is_generic() ? concrete(declared, tensor.dtype(), tensor.shape()) : declared;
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

std::shared_ptr<const Program> Program::of(const Params& params) {
  return SourceFile::of(params)->select(params.text("kernel"));
}

const syntax::Module& Program::module() const { return file_.module(); }

const Statement& Program::definition() const { return *kernel_->definition; }

std::vector<Leaf> Program::leaves() const {
  std::vector<Leaf> all;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    add_leaves(definition().parameters[i].name, parameters_[i], all);
  }
  return all;
}

void Program::check_inputs(const TensorMap& inputs) const {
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
    } else if (leaf.type != Type::of(Scalar::u64) || !inputs.contains(leaf.name + ".ijk")) {
      fault("the case needs the input '{}', which is {}", leaf.name, leaf.type.name());
    }
  }
  for (const auto& input : inputs) {
    const auto takes = [&](const Leaf& leaf) {
      return input.first == leaf.name ||
             (leaf.type == Type::of(Scalar::u64) && input.first.starts_with(leaf.name + "."));
    };
    if (std::ranges::none_of(all, takes)) {
      fault("input '{}' is no argument of the kernel '{}'", input.first, definition().text);
    }
  }
}

void Program::run(Thread& thread) const {
  std::vector<Value> arguments;
  arguments.reserve(parameters_.size());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    arguments.push_back(
        argument_of(definition().parameters[i].name, parameters_[i], thread.launch().given));
  }
  Interpreter(module()).run_kernel(*kernel_, std::move(arguments), thread);
}

}  // namespace adjudge::reference::program
