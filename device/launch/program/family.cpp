// Compiles a case's kernel program, and launches it.
#include <fmt/format.h>

#include "core/model/error.hpp"
#include "device/codegen/module.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/program/arguments.hpp"

namespace adjudge::device::program {
namespace {

using adjudge::program::Options;

constexpr int kBlock = 256;

codegen::Kernel compile_kernel(const Case& c, const Options& options) {
  const auto guess = [&](const std::string& name, const codegen::Type& annotation) {
    return instance_for(annotation, c.input(name));
  };
  codegen::Kernel kernel =
      codegen::Compiler(
          std::make_shared<language::SourceFile>(
              language::sources_of(c.params), options.binds,
              adjudge::program::settings_of(c.params, "arguments")),
          {.block_size = options.tile_block > 0 ? options.tile_block : kBlock, .guess_type = guess})
          .compile(options.kernel);
  if (kernel.function->block_size > 0 && options.tile_block == 0) {
    throw InputError(fmt::format(
        "the kernel '{}' works on tiles; give the threads of a block in the param 'tile_block'",
        options.kernel));
  }
  if (options.is_plain_launch && count_of(options.dim) % options.tile_block != 0)
    throw Unsupported("our compiler's kernels need whole blocks");
  if (c.seeds && !kernel.function->wants_adjoint) throw Unsupported(*kernel.irreversible);
  if (c.seeds && kernel.irreversible) throw CannotJudge(*kernel.irreversible);
  return kernel;
}

LaunchShape shape_of(const codegen::Function& kernel, const Options& options, Staging& staging) {
  const int64_t points = options.points();
  // With tiles, a point is a whole block, whose size the case's `launch` cannot change.
  LaunchShape shape = options.tile_block > 0 ? staging.shape_of_blocks(points, options.tile_block)
                                             : staging.shape_for(points, kBlock);
  shape.shared_bytes = kernel.shared_bytes;
  shape.work_follows_size = false;
  if (shape.shared_bytes > staging.device_info().max_shared_bytes) {
    throw CannotJudge(fmt::format("its tiles need {} bytes of shared memory, and a block has {}",
                                  shape.shared_bytes, staging.device_info().max_shared_bytes));
  }
  return shape;
}

Outputs run(const Case& c, Staging& staging) {
  if (c.params.has("aliases"))
    throw CannotJudge("two of its arguments are one array; --impl warp-cuda runs that");
  const Options options = adjudge::program::options_of(c);
  const codegen::Kernel kernel = compile_kernel(c, options);
  const auto [arguments, objects] = stage_arguments(kernel, options, staging);
  const LaunchShape shape = shape_of(*kernel.function, options, staging);
  const std::shared_ptr<const Module> module = staging.library().load_generated(
      codegen::write_module({kernel}, codegen::Target::cuda, codegen::Launching::internal));
  // As on a tape, the adjoint finds the arrays as the forward pass left them.
  staging.launch_loaded({module, kernel.forward_entry()}, shape, {arguments});
  if (c.seeds) staging.launch_loaded({module, kernel.adjoint_entry()}, shape, {arguments});
  Outputs outputs = staging.finish();
  objects.restore(outputs);
  if (!c.seeds) objects.read_volumes(staging, outputs);
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) { launchers.emplace(adjudge::program::kRun, run); }

}  // namespace adjudge::device::program
