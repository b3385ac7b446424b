// adjudge serve: the judge and the devices, for the Python package that started it.
#include <poll.h>

#include <cstdlib>
#include <thread>

#include "cli/commands.hpp"
#include "cli/serve/check.hpp"
#include "cli/serve/client.hpp"
#include "cli/serve/launcher.hpp"
#include "cli/serve/mutate.hpp"
#include "cli/serve/recording.hpp"

namespace adjudge::cli {
namespace {

/// A launch or a check may go on for long without a look at the socket.
void end_with_the_client() {
  std::thread([] {
    pollfd socket{.fd = 3, .events = 0, .revents = 0};
    while (::poll(&socket, 1, -1) < 0) continue;
    if ((socket.revents & POLLHUP) != 0) std::_Exit(0);
  }).detach();
}

ExitStatus serve_python() {
  end_with_the_client();
  Client client;
  KernelLauncher launcher(client);
  serve_checks(client);
  serve_recordings(client);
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
