#include "core/ops/op.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/model/registry.hpp"

namespace adjudge {

#define ADJUDGE_FAMILY(family)        \
  namespace family {                  \
  void add_ops(std::vector<Op>& ops); \
  }
#include "core/ops/families.inc"
#undef ADJUDGE_FAMILY

namespace {

template <class Spec>
const Spec& find_named(const std::vector<Spec>& specs, std::string_view name,
                       std::string_view kind) {
  const auto found = std::ranges::find(specs, name, &Spec::name);
  if (found != specs.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(specs.size());
  for (const Spec& spec : specs) names.push_back(spec.name);
  if (names.empty())
    throw InputError(fmt::format("unknown {} '{}'; this op takes none", kind, name));
  throw InputError(
      fmt::format("unknown {} '{}'; expected one of: {}", kind, name, fmt::join(names, ", ")));
}

/// The name "*" stands for any: such an op's signature says which tensors a case has.
void check_tensor_name(const std::vector<TensorSpec>& specs, std::string_view name,
                       std::string_view kind) {
  if (specs.empty() || specs.front().name != "*") find_named(specs, name, kind);
}

void check_choice(const ParamSpec& spec, const std::string& word) {
  if (spec.choices.empty() || std::ranges::count(spec.choices, word) > 0) return;
  throw InputError(fmt::format("param '{}' is '{}'; expected one of: {}", spec.name, word,
                               fmt::join(spec.choices, ", ")));
}

void complete_params(const Op& op, Params& params) {
  for (const auto& [name, value] : params.all()) {
    const ParamSpec& spec = find_named(op.params, name, "param");
    if (const auto* word = std::get_if<std::string>(&value)) check_choice(spec, *word);
    if (const auto* words = std::get_if<Params::Words>(&value)) {
      for (const std::string& word : *words) check_choice(spec, word);
    }
  }
  for (const ParamSpec& spec : op.params) {
    if (params.has(spec.name)) continue;
    if (spec.fallback) {
      params.set(spec.name, *spec.fallback);
    } else if (!spec.optional) {
      throw InputError(fmt::format("{} needs the param '{}'", op.name, spec.name));
    }
  }
}

/// A case may name its kernel variant alone, or by the whole variant part of its id.
void complete_variant(const Op& op, Case& c, const std::string& given) {
  if (given.empty() || given == c.variant || given == op.variant_name(c)) return;
  const std::string fallback = c.variant;
  for (const std::string& variant : op.kernel_variants) {
    c.variant = variant;
    if (given == variant || given == op.variant_name(c)) return;
  }
  c.variant = fallback;
  std::vector<std::string> allowed = op.kernel_variants;
  allowed.push_back(op.variant_name(c));
  throw InputError(fmt::format("variant '{}' does not fit this case; expected one of: {}", given,
                               fmt::join(allowed, ", ")));
}

/// Seeds and prior gradients take the type of what they belong to: NumPy makes f64 by default.
void conform(Tensor& tensor, const TensorType& type, const std::string& what) {
  if (tensor.shape() != type.shape) {
    throw InputError(fmt::format("{} has shape {}, but must have {}", what,
                                 to_string(tensor.shape()), to_string(type.shape)));
  }
  if (is_complex(tensor.dtype()) != is_complex(type.dtype)) {
    throw InputError(fmt::format("{} is {}, but must be {}", what, name_of(tensor.dtype()),
                                 name_of(type.dtype)));
  }
  convert(tensor, type.dtype, what);
}

const TensorType& gradient_type(const Signature& signature, const std::string& input,
                                std::string_view where) {
  const auto found = signature.grads.find(input);
  if (found != signature.grads.end()) return found->second;
  throw InputError(fmt::format("{} names '{}', which has no gradient in this case", where, input));
}

void check_adjoint(const Op& op, const Signature& signature, Case& c) {
  if (!c.seeds) {
    if (c.wants || !c.initial_grads.empty())
      throw InputError("'wants' and 'initial_grads' need 'seeds'");
    return;
  }
  for (auto& [name, seed] : *c.seeds) {
    check_tensor_name(op.outputs, name, "seed");
    const auto output = signature.outputs.find(name);
    if (output == signature.outputs.end())
      throw InputError(fmt::format("this case has no output '{}' to seed", name));
    conform(seed, output->second, fmt::format("the seed of '{}'", name));
  }
  if (c.wants) {
    for (const std::string& name : *c.wants) gradient_type(signature, name, "'wants'");
  }
  for (auto& [name, prior] : c.initial_grads) {
    conform(prior, gradient_type(signature, name, "'initial_grads'"),
            fmt::format("the initial gradient of '{}'", name));
  }
}

void check_launch(const LaunchOptions& launch) {
  if (launch.block < 0 || launch.block > 1024) {
    throw InputError(
        fmt::format("launch.block is {}; a block has 1 to 1024 threads", launch.block));
  }
  if (launch.grid < 0 || launch.grid > INT32_MAX) {
    throw InputError(
        fmt::format("launch.grid is {}; a grid has 1 to 2^31 - 1 blocks", launch.grid));
  }
  int64_t reached = 0;
  for (const Range& window : launch.windows) {
    if (window.begin < reached || window.end <= window.begin) {
      throw InputError("launch.windows must be sorted, disjoint and not empty");
    }
    reached = window.end;
  }
}

}  // namespace

bool Op::has_adjoint() const { return std::ranges::any_of(inputs, &TensorSpec::differentiable); }

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> all;
#define ADJUDGE_FAMILY(family) family::add_ops(all);
#include "core/ops/families.inc"
#undef ADJUDGE_FAMILY
    return all;
  }();
  return ops;
}

const Op& find_op(std::string_view name) {
  const Op* users = Registry<Op>::find(name);
  return users != nullptr ? *users : find_named(all_ops(), name, "op");
}

Signature validate(Case& c) {
  const Op& op = find_op(c.op);
  complete_params(op, c.params);
  for (const auto& input : c.inputs) check_tensor_name(op.inputs, input.first, "input");
  for (const TensorSpec& spec : op.inputs) {
    if (!spec.optional) c.input(spec.name);
  }
  check_launch(c.launch);
  if (op.normalize) op.normalize(c);

  const std::string given = c.variant;
  if (std::ranges::count(op.kernel_variants, given) == 0) {
    c.variant = op.kernel_variants.empty() ? "" : op.kernel_variants.front();
  }
  Signature signature = op.signature(c);
  complete_variant(op, c, given);
  check_adjoint(op, signature, c);
  return signature;
}

Signature signature_of(const Case& c) { return find_op(c.op).signature(c); }

void convert(Tensor& tensor, DType dtype, std::string_view what) {
  try {
    tensor = tensor.convert(dtype);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", what, error.what()));
  }
}

void require_dtype(const Case& c, std::string_view input, const std::vector<DType>& allowed) {
  const DType dtype = c.input(input).dtype();
  if (std::ranges::count(allowed, dtype) > 0) return;
  std::vector<std::string_view> names;
  names.reserve(allowed.size());
  for (const DType each : allowed) names.push_back(name_of(each));
  throw InputError(fmt::format(
      "input '{}' is {}, but must be {}{}; a \"dtype\" beside \"file\" converts a .npy", input,
      name_of(dtype), names.size() > 1 ? "one of: " : "", fmt::join(names, ", ")));
}

void require_shape(const Case& c, std::string_view input, const Shape& shape,
                   std::string_view form) {
  const Shape& actual = c.input(input).shape();
  const auto fits = [](int64_t wanted, int64_t extent) { return wanted == -1 || wanted == extent; };
  if (std::ranges::equal(shape, actual, fits)) return;
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const int64_t extent : shape)
    extents.push_back(extent == -1 ? "any" : std::to_string(extent));
  throw InputError(fmt::format("input '{}' has shape {}, but must be {}, here [{}]", input,
                               to_string(actual), form, fmt::join(extents, ",")));
}

}  // namespace adjudge
