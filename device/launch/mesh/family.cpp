// Launches the geometry kernels.
#include <fmt/format.h>

#include "core/ops/mesh/builtins.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/mesh/tree.hpp"

namespace adjudge::device::mesh {
namespace {

using adjudge::mesh::Builtin;
using adjudge::mesh::Kind;

constexpr int kBlock = 128;

kernels::mesh::Column column_of(const Buffer& buffer) {
  const auto size = static_cast<int64_t>(size_of(buffer.dtype));
  return {buffer.pointer<void>(), size * buffer.strides.front(), size * buffer.strides.back()};
}

/// Its arrays are contiguous, as Warp's are.
kernels::mesh::Mesh stage_mesh(const Case& c, const Builtin& builtin, Staging& staging) {
  const auto dense = [&](const std::string& name) {
    return c.input(name).is_contiguous() ? staging.input(name)
                                         : staging.upload(c.input(name).contiguous(), name);
  };
  kernels::mesh::Mesh mesh{.points = dense("points").pointer<float>(),
                           .indices = dense("indices").pointer<int>()};
  const bool moves = builtin.vertices == "velocities";
  if (moves) mesh.velocities = dense("velocities").pointer<float>();
  if (c.seeds && c.wants_gradient(builtin.vertices)) {
    const auto prior = c.initial_grads.find(builtin.vertices);
    const Buffer gradient = prior == c.initial_grads.end()
                                ? staging.gradient(builtin.vertices)
                                : staging.gradient(builtin.vertices, prior->second.contiguous());
    (moves ? mesh.adj_velocities : mesh.adj_points) = gradient.pointer<float>();
  }
  if (!builtin.searches()) return mesh;
  prepare_queries(mesh, c.input("points").scalars(), c.input("indices").scalars(),
                  [&](std::span<const std::byte> bytes, const std::string& label) {
                    const Tensor held = Tensor::from_bytes(DType::u8, {std::ssize(bytes)},
                                                           {bytes.begin(), bytes.end()});
                    return staging.upload(held, label).pointer<const void>();
                  });
  return mesh;
}

Kernel kernel_of(const std::string& step) {
  return {.header = "mesh/entries.cuh",
          .entry = fmt::format("mesh::apply<mesh::ops::{}>", step),
          .options = {"--device-as-default-execution-space"}};
}

Outputs launch(const Case& c, Staging& staging) {
  const Builtin& builtin = adjudge::mesh::builtin_of(c);
  const bool adjoint = c.direction() == Direction::adjoint;
  // The adjoint of a search needs what that found.
  const bool forward = !adjoint || builtin.searches();
  kernels::mesh::Arguments arguments{.count = adjudge::mesh::count_of(c)};
  if (builtin.has_mesh()) arguments.mesh = stage_mesh(c, builtin, staging);
  for (size_t i = 0; i < builtin.inputs.size(); ++i) {
    const std::string& name = builtin.inputs[i].name;
    arguments.inputs[i] = column_of(staging.input(name));
    if (adjoint && builtin.inputs[i].differentiable)
      arguments.gradients[i] = column_of(staging.gradient(name));
  }
  for (size_t i = 0; i < builtin.outputs.size(); ++i) {
    const std::string& name = builtin.outputs[i].name;
    if (forward) arguments.outputs[i] = staging.output(name).pointer<void>();
    if (adjoint && builtin.outputs[i].differentiable)
      arguments.seeds[i] = column_of(staging.seed(name));
  }
  for (size_t i = 0; i < builtin.params.size(); ++i)
    arguments.params[i] = static_cast<float>(adjudge::mesh::number_of(c, builtin.params[i].name));

  std::string step = builtin.name;
  if (builtin.kind == Kind::triangles)
    step += fmt::format("<{}>", cuda_type_name(c.input("v0").dtype()));
  LaunchShape shape = staging.shape_for(arguments.count, kBlock);
  shape.work_follows_size = !builtin.searches();
  if (forward) staging.launch(kernel_of(step), shape, arguments);
  // The furthest point is a corner, so its adjoint adds nothing.
  if (adjoint && !builtin.seeks_furthest())
    staging.launch(kernel_of(builtin.kind == Kind::point ? "adj_query_point" : "adj_" + step),
                   shape, arguments);

  Outputs outputs = staging.finish();
  outputs.profile.flushing_atomics = adjoint;
  outputs.deterministic = !adjoint;
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) {
  for (const Builtin& builtin : adjudge::mesh::builtins()) launchers.emplace(builtin.op(), launch);
}

}  // namespace adjudge::device::mesh
