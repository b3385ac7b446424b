// Launches the math kernels.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/ops/math/call.hpp"
#include "device/kernels/math/arguments.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/math/precision.hpp"

namespace adjudge::device::math {
namespace {

using adjudge::math::Call;
using adjudge::math::Kind;
using adjudge::math::Type;

constexpr int kBlock = 128;

std::string slot(size_t place, const Type& type, DType dtype) {
  const std::string_view scalar = dtype == DType::f16 ? "math::Float16" : cuda_type_name(dtype);
  std::string name(scalar);
  if (type.kind == Kind::vector) name = fmt::format("math::Vec<{}, {}>", scalar, type.rows);
  if (type.kind == Kind::matrix)
    name = fmt::format("math::Mat<{}, {}, {}>", scalar, type.rows, type.columns);
  if (type.kind == Kind::quaternion) name = fmt::format("math::Quat<{}>", scalar);
  if (type.kind == Kind::transform) name = fmt::format("math::Transform<{}>", scalar);
  return fmt::format("math::Slot<{}, {}>", place, name);
}

std::string list(const std::vector<std::string>& slots) {
  return fmt::format("math::List<{}>", fmt::join(slots, ", "));
}

kernels::math::Operand operand_of(const Buffer& buffer) {
  Shape strides = buffer.strides;
  strides.resize(3);
  return {buffer.pointer<void>(), strides[0], strides[1], strides[2]};
}

Kernel kernel_for(const Call& call, const std::vector<Call>& calls) {
  std::vector<std::string> inputs;
  std::vector<std::string> varying;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    inputs.push_back(slot(i, call.arguments[i], call.dtype_of_argument(i)));
    if (call.has_gradient(i)) varying.push_back(inputs.back());
  }
  std::vector<std::string> results(call.results.size());
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = slot(i, call.results[i], call.dtype_of_result(i));
  std::vector<std::string> names;
  std::string wanted = "-DADJUDGE_CALLS=";
  for (const Call& each : calls) {
    names.push_back("math::calls::" + each.builtin->name);
    wanted +=
        fmt::format("ADJUDGE_{}({})", varying.empty() ? "QUERY" : "BUILTIN", each.builtin->name);
  }
  return {.header = "math/entries.cuh",
          .entry = fmt::format("math::apply<{}, {}, {}, {}>", list(inputs), list(varying),
                               list(results), list(names)),
          .options = {"--device-as-default-execution-space", wanted}};
}

Outputs launch(const Case& c, Staging& staging) {
  const Call call = adjudge::math::call_of(c);
  const std::vector<Call> calls = calls_like(call);
  const bool adjoint = c.direction() == Direction::adjoint;
  // The seeds of factors mean something only beside the factors that were chosen.
  const bool forward = !adjoint || call.results.size() > 1;
  kernels::math::Arguments arguments{
      .count = adjudge::math::count_of(c),
      .builtin =
          static_cast<int>(std::ranges::find(calls, call.builtin, &Call::builtin) - calls.begin())};
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string& name = call.overload->parameters[i].name;
    arguments.inputs[i] = operand_of(staging.input(name));
    if (adjoint && call.has_gradient(i))
      arguments.gradients[i] = operand_of(staging.gradient(name));
  }
  for (size_t i = 0; i < call.results.size(); ++i) {
    const std::string& name = call.overload->results[i].name;
    if (forward) arguments.outputs[i] = staging.output(name).pointer<void>();
    if (adjoint) arguments.seeds[i] = operand_of(staging.seed(name));
  }
  const Kernel kernel = kernel_for(call, calls);
  const LaunchShape shape = staging.shape_for(arguments.count, kBlock);
  if (forward) staging.launch(kernel, shape, arguments);
  arguments.adjoint = true;
  if (adjoint) staging.launch(kernel, shape, arguments);

  Outputs outputs = staging.finish();
  outputs.profile = profile_for(c, call);
  outputs.deterministic = true;
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) {
  for (const adjudge::math::Builtin& builtin : adjudge::math::builtins())
    launchers.emplace(std::string(adjudge::math::kPrefix) + builtin.name, launch);
}

}  // namespace adjudge::device::math
