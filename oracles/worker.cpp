#include "oracles/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/untimed.hpp"
#include "oracles/patience.hpp"
#include "oracles/protocol.hpp"

namespace adjudge::oracles {
namespace {

/// Loading a large library from a cold disk can take longer than a case is allowed.
constexpr std::chrono::milliseconds kLeastStartTime = std::chrono::minutes(10);
/// For a compile, and whatever else a worker stops the clock for.
constexpr std::chrono::milliseconds kLeastUntimedTime = std::chrono::hours(1);

/// A crash after which the worker can go on.
struct Survived : Crash {
  using Crash::Crash;
};

Reply exchange(ChildProcess& worker, const Message& request, std::chrono::milliseconds timeout) {
  const Message message = worker.exchange(request, timeout);
  try {
    return decode_reply(message);
  } catch (const InputError& error) {
    worker.abandon(fmt::format("sent a malformed reply: {}", error.what()));
  }
}

Message respond(const Responder& responder, const Reply& reply) {
  try {
    return responder(*reply.call, reply.call_payload);
  } catch (const std::exception& error) {
    return encode_reply(error);
  }
}

/// The wanted part of the worker's reply. Throws the error that it sent instead, or Crash.
template <class Part>
Part ask(ChildProcess& worker, const Message& request, std::chrono::milliseconds timeout,
         const Responder& responder, std::optional<Part> Reply::* part) {
  Reply reply = exchange(worker, request, timeout);
  std::optional<Untimed> stopped;  // This process may be a worker itself.
  while (reply.call) {
    const std::optional<JsonNode> stop = reply.call->find("stopped");
    if (!stop && !responder) break;
    if (stop) stop->flag() ? void(stopped.emplace()) : stopped.reset();
    reply = exchange(worker, stop ? json_message() : respond(responder, reply),
                     stopped ? std::max(timeout, kLeastUntimedTime) : timeout);
  }
  if (reply.exception) throw Survived(worker.with_output(*reply.exception));
  if (reply.error) std::rethrow_exception(reply.error);
  if (!(reply.*part)) worker.abandon("answered another request");
  return *std::move(reply.*part);
}

class WorkerPool : public Implementation {
 public:
  explicit WorkerPool(WorkerOptions options)
      : options_(std::move(options)), patience_(options_.timeout, options_.patience_wears_thin) {
    auto worker = std::make_unique<ChildProcess>(options_.command);
    description_ = greet(*worker);
    idle_.push_back({std::move(worker), true});
  }

  Description describe() override { return description_; }

  Outputs run(const Case& c) override {
    const Patience::Duration limit = patience_.limit_for(c);
    const Message request = encode_run_request(c);
    std::unique_ptr<ChildProcess> worker = take();
    const auto start = std::chrono::steady_clock::now();
    const auto give_back = [&](bool ready) {
      const auto taken = std::chrono::steady_clock::now() - start;
      patience_.answered(c, std::chrono::duration_cast<Patience::Duration>(taken));
      const std::lock_guard lock(mutex_);
      idle_.push_back({std::move(worker), ready});
    };
    try {
      Outputs outputs = ask(*worker, request, limit, responder_for(&c), &Reply::outputs);
      give_back(true);
      return outputs;
    } catch (const Survived&) {
      give_back(false);
      throw;
    } catch (const Unsupported&) {
      // After any other error the worker's state is in doubt, so it ends with this scope.
      give_back(true);
      throw;
    } catch (const Crash& crash) {
      if (std::string_view(crash.what()).find(kTimedOut) == std::string_view::npos) throw;
      patience_.hung(c);
      if (limit == options_.timeout) throw;
      throw Crash(fmt::format(
          "{}\nThe wait is short since an earlier case hung; --timeout sets it.", crash.what()));
    }
  }

 private:
  struct Idle {
    std::unique_ptr<ChildProcess> worker;
    /// One that survived a crash may have to load its code again, which is no part of a case's
    /// time.
    bool ready = false;
  };

  Responder responder_for(const Case* c) const {
    return options_.open_responder ? options_.open_responder(c) : Responder();
  }

  /// A worker that cannot describe itself has failed to start, and no case is to blame.
  Description greet(ChildProcess& worker) const {
    try {
      return ask(worker, encode_describe_request(), std::max(options_.timeout, kLeastStartTime),
                 responder_for(nullptr), &Reply::description);
    } catch (const Crash& crash) {
      throw CannotRun(fmt::format("a worker failed to start: {}", crash.what()));
    }
  }

  Idle take_idle() {
    for (const std::lock_guard lock(mutex_); !idle_.empty();) {
      Idle idle = std::move(idle_.back());
      idle_.pop_back();
      if (!idle.worker->has_ended()) return idle;
    }
    return {};
  }

  std::unique_ptr<ChildProcess> take() {
    Idle idle = take_idle();
    if (!idle.worker) idle.worker = std::make_unique<ChildProcess>(options_.command);
    if (!idle.ready) greet(*idle.worker);
    return std::move(idle.worker);
  }

  const WorkerOptions options_;
  Patience patience_;
  Description description_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace

std::unique_ptr<Implementation> open_worker(WorkerOptions options) {
  return std::make_unique<WorkerPool>(std::move(options));
}

int serve(const std::function<std::unique_ptr<Implementation>()>& open) {
  Untimed::tell_with([](bool stopped) {
    send_to_parent(json_message({{"call", "clock"}, {"stopped", stopped}}));
    receive_from_parent();
  });
  std::unique_ptr<Implementation> implementation;
  const auto answer = [&](const Message& request) {
    try {
      if (!implementation) implementation = open();
      const std::optional<Case> c = decode_request(request);
      return c ? encode_reply(implementation->run(*c)) : encode_reply(implementation->describe());
    } catch (const std::exception& error) {
      return encode_reply(error);
    }
  };
  try {
    while (const std::optional<Message> request = receive_from_parent()) {
      send_to_parent(answer(*request));
    }
    return 0;
  } catch (const CannotRun& error) {
    fmt::println(stderr, "{}", error.what());
    return 3;
  }
}

std::unique_ptr<Implementation> open_torch(std::chrono::milliseconds timeout) {
  const std::filesystem::path program = installation_root() / "bin" / "adjudge-torch";
  if (!std::filesystem::exists(program)) {
    throw CannotRun(
        fmt::format("--impl torch needs {}; build with -DADJUDGE_TORCH=ON", program.string()));
  }
  return open_worker({.command = {program}, .timeout = timeout});
}

}  // namespace adjudge::oracles
