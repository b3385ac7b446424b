// An op's signature: its params, tensors and variants. It says nothing of what the op computes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge {

struct TensorType {
  DType dtype;
  Shape shape;
};
using TensorTypes = std::map<std::string, TensorType, std::less<>>;

/// The types of one case's results.
struct Signature {
  TensorTypes outputs;
  TensorTypes grads;  ///< By input name: every gradient the case has, wanted or not.
};

struct ParamSpec {
  std::string name;
  /// The words that a string, or each string of a list, may be; empty for any value.
  std::vector<std::string> choices;
  std::optional<Params::Value> fallback;
  bool optional = false;  ///< May be absent though it has no fallback.
  bool is_path = false;   ///< Names a file, relative to the case file.
};

struct TensorSpec {
  std::string name;
  /// For people: "[n,dims] f32".
  std::string summary;
  /// An input that has a gradient, or an output that takes a seed.
  bool differentiable = false;
  bool optional = false;
};

struct Op {
  std::string name;
  std::string summary;
  std::vector<ParamSpec> params;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  /// What a case's `variant` may be, the default first; empty if the op has one kernel.
  std::vector<std::string> kernel_variants;
  /// Optional: brings inputs from the forms users save into the op's own, or loads a named file.
  /// It must leave a case that is already in that form unchanged.
  std::function<void(Case&)> normalize;
  /// Checks types and shapes, throwing InputError, and gives those of the results.
  /// Names, choices and defaults have been dealt with by then.
  std::function<Signature(const Case&)> signature;
  /// The variant part of a result's id, such as "1d.f32x1.linear.border".
  std::function<std::string(const Case&)> variant_name;

  bool has_adjoint() const;
};

/// Every op, ordered by family. Each `core/ops/NAME/family.cpp` adds its own.
const std::vector<Op>& all_ops();
/// Throws InputError, listing the known ops.
const Op& find_op(std::string_view name);

/// Checks a case against its op and fills in defaults. Throws InputError naming the cause.
Signature validate(Case& c);
/// The signature of a case that has been validated.
Signature signature_of(const Case& c);

/// For `normalize`: `Tensor::convert` in place, with `what` in its error.
void convert(Tensor& tensor, DType dtype, std::string_view what);
/// For signatures: throws InputError unless the input has one of these dtypes.
void require_dtype(const Case& c, std::string_view input, const std::vector<DType>& allowed);
/// For signatures: throws InputError unless the input has this shape, where -1 is any extent.
/// `form` is the shape in the op's own words, such as "[n,3]".
void require_shape(const Case& c, std::string_view input, const Shape& shape,
                   std::string_view form);

}  // namespace adjudge
