// adjudge worker: CUDA on a GPU, serving the adjudge that started it.
#include "oracles/worker.hpp"
#include "cli/commands.hpp"
#include "cli/setup.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::cli {

Command worker_command() {
  const auto setup = std::make_shared<Setup>();
  const auto open = [setup] { return setup->open_on(device::open_gpu()); };
  return {.name = "worker",
          .summary = "Serves the adjudge that started it",
          .options = setup->options(),
          .run = [open] { return static_cast<ExitStatus>(oracles::serve(open)); },
          .hidden = true};
}

}  // namespace adjudge::cli
