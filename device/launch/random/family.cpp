// Launches the kernels of random numbers and noise.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/ops/random/builtins.hpp"
#include "device/kernels/random/arguments.hpp"
#include "device/launch/cuda_implementation.hpp"

namespace adjudge::device::random {
namespace {

using adjudge::random::Overload;
using adjudge::random::Parameter;

constexpr int kBlock = 128;

std::string type_of(const Parameter& parameter) {
  if (parameter.length > 0) return fmt::format("math::Vec<float, {}>", parameter.length);
  return parameter.is_real() ? "float" : parameter.dtype == DType::i32 ? "int" : "unsigned";
}

Kernel kernel_for(const Overload& overload) {
  std::vector<std::string> inputs;
  std::vector<std::string> varying;
  for (const Parameter& parameter : overload.parameters) {
    inputs.push_back(parameter.is_table
                         ? fmt::format("random::Table<{}>", inputs.size())
                         : fmt::format("random::Input<{}, {}>", inputs.size(), type_of(parameter)));
    if (overload.has_gradient(parameter)) varying.push_back(inputs.back());
  }
  return {.header = "random/entries.cuh",
          .entry = fmt::format("random::apply_{}<{}, {}, random::List<{}>, random::List<{}>>",
                               overload.name, type_of(overload.result), overload.advances,
                               fmt::join(inputs, ", "), fmt::join(varying, ", ")),
          .options = {"-DADJUDGE_CALL=" + overload.name}};
}

kernels::Rows<void> rows_of(const Buffer& buffer) {
  Shape strides = buffer.strides;
  strides.resize(2);
  return {buffer.pointer<void>(), strides[0], strides[1], buffer.is_packed()};
}

Outputs launch(const Case& c, Staging& staging) {
  const Overload& overload = adjudge::random::overload_of(c);
  kernels::random::Arguments arguments{.count = adjudge::random::count_of(c),
                                       .adjoint = c.direction() == Direction::adjoint};
  for (size_t i = 0; const Parameter& parameter : overload.parameters) {
    if (parameter.is_table) arguments.bins = static_cast<int>(c.input(parameter.name).count());
    if (arguments.adjoint && overload.has_gradient(parameter))
      arguments.gradients[i] = rows_of(staging.gradient(parameter.name));
    arguments.inputs[i++] = rows_of(staging.input(parameter.name));
  }
  if (arguments.adjoint) {
    arguments.seed = rows_of(staging.seed("out"));
  } else {
    arguments.out = staging.output("out").pointer<void>();
    if (overload.advances) arguments.next = staging.output("next").pointer<unsigned>();
  }
  if (!arguments.adjoint || overload.is_differentiable())
    staging.launch(kernel_for(overload), staging.shape_for(arguments.count, kBlock), arguments);
  Outputs outputs = staging.finish();
  outputs.profile.flushing_atomics = arguments.adjoint;
  outputs.deterministic = true;
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) {
  for (const Overload& overload : adjudge::random::overloads())
    launchers.emplace(overload.op(), launch);
}

}  // namespace adjudge::device::random
