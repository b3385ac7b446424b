#include "bench/peers.hpp"

#include <fmt/format.h>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/io/npy.hpp"
#include "core/model/error.hpp"

namespace adjudge::bench {

namespace fs = std::filesystem;

fs::path peers_folder() { return installation_root() / "share" / "adjudge" / "bench"; }

PeerTime PythonPeers::time(const std::string& module, const Case& c) {
  fs::remove_all(folder_);
  for (const auto& [name, tensor] : c.inputs) save_npy(tensor, folder_ / (name + ".npy"));
  if (const Tensor* seed = c.seed("out")) save_npy(*seed, folder_ / "seed.npy");
  if (!process_ || process_->has_ended())
    process_.emplace(std::vector<std::string>{python_, "-B", peers_folder() / "time_peer.py"});
  const JsonNode reply = JsonNode::parse(
      process_->exchange({Json::list({module, c.op, folder_}).text()}, std::chrono::minutes(5))
          .header);
  if (const auto error = reply.find("error")) throw CannotRun(error->text());
  return {reply.at("name").text(), reply.at("seconds").number()};
}

Finished run_measured(const std::vector<std::string>& command) {
  Finished finished = run_to_end(command);
  if (finished.status == 0) return finished;
  std::string printed = finished.out + finished.err;
  printed.erase(printed.find_last_not_of(" \n") + 1);
  throw CannotRun(fmt::format("{} failed: {}", fs::path(command[0]).filename().string(),
                              printed.substr(printed.rfind('\n') + 1)));
}

void try_peer(Figure& figure, const std::function<void()>& measure) {
  try {
    measure();
  } catch (const CannotRun& cause) {
    figure.note = cause.what();
  } catch (const Unsupported& cause) {
    figure.note = cause.what();
  } catch (const Crash& cause) {
    figure.note = cause.what();
  }
}

}  // namespace adjudge::bench
