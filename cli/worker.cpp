// adjudge worker: our kernels on a GPU, serving the adjudge that started it.
#include "oracles/worker.hpp"
#include "cli/commands.hpp"
#include "device/launch/cuda_implementation.hpp"

namespace adjudge::cli {

Command worker_command() {
  const auto kernels = std::make_shared<std::string>();
  const auto open = [kernels] { return device::open_cuda(device::open_gpu(), *kernels); };
  return {.name = "worker",
          .summary = "Serves the adjudge that started it",
          .options = {{.name = "--kernels", .target = kernels.get(), .required = true}},
          .run = [open] { return static_cast<ExitStatus>(oracles::serve(open)); },
          .hidden = true};
}

}  // namespace adjudge::cli
