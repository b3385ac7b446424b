// adjudge serve: the judge and the devices, for the Python package that started it.
#include "cli/commands.hpp"
#include "cli/serve/check.hpp"
#include "cli/serve/client.hpp"
#include "cli/serve/launcher.hpp"
#include "cli/serve/mutate.hpp"

namespace adjudge::cli {
namespace {

ExitStatus serve_python() {
  Client client;
  KernelLauncher launcher(client);
  serve_checks(client);
  serve_mutation(client, launcher);
  client.serve();
  return kClean;
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve", .summary = "Serves the Python package", .run = serve_python, .hidden = true};
}

}  // namespace adjudge::cli
