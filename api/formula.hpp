// A user's forward formula as an op's signature and reference. It is not a public header.
#pragma once

#include "api/op.hpp"
#include "reference/reference.hpp"

namespace adjudge::api {

bool has_gradient(const UserOp& op, const std::string& name, const Tensor& input);
/// It learns the outputs by running the formula, once for each set of shapes.
std::function<Signature(const Case&)> signature_from(const UserOp& op);
reference::Reference reference_from(const UserOp& op);

}  // namespace adjudge::api
