#include "oracles/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/error.hpp"
#include "core/files.hpp"
#include "oracles/protocol.hpp"

namespace adjudge::oracles {
namespace {

/// Loading a large library from a cold disk can take longer than a case is allowed.
constexpr std::chrono::milliseconds kLeastStartTime = std::chrono::seconds(120);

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
  while (reply.call && responder) reply = exchange(worker, respond(responder, reply), timeout);
  if (reply.exception) throw Survived(worker.with_output(*reply.exception));
  if (reply.error) std::rethrow_exception(reply.error);
  if (!(reply.*part)) worker.abandon("answered another request");
  return *std::move(reply.*part);
}

class WorkerPool : public Implementation {
 public:
  explicit WorkerPool(WorkerOptions options) : options_(std::move(options)) {
    idle_.push_back(start(description_));
  }

  Description describe() override { return description_; }

  Outputs run(const Case& c) override {
    const Message request = encode_run_request(c);
    std::unique_ptr<ChildProcess> worker = take();
    try {
      Outputs outputs = ask(*worker, request, options_.timeout, responder_for(&c), &Reply::outputs);
      give_back(std::move(worker));
      return outputs;
    } catch (const Survived&) {
      give_back(std::move(worker));
      throw;
    } catch (const Unsupported&) {
      // After any other error the worker's state is in doubt, so it ends with this scope.
      give_back(std::move(worker));
      throw;
    }
  }

 private:
  Responder responder_for(const Case* c) const {
    return options_.open_responder ? options_.open_responder(c) : Responder();
  }

  /// A worker that cannot describe itself has failed to start, and no case is to blame.
  std::unique_ptr<ChildProcess> start(Description& description) const {
    auto worker = std::make_unique<ChildProcess>(options_.command);
    try {
      description =
          ask(*worker, encode_describe_request(), std::max(options_.timeout, kLeastStartTime),
              responder_for(nullptr), &Reply::description);
    } catch (const Crash& crash) {
      throw CannotRun(fmt::format("a worker failed to start: {}", crash.what()));
    }
    return worker;
  }

  std::unique_ptr<ChildProcess> take() {
    for (const std::lock_guard lock(mutex_); !idle_.empty();) {
      std::unique_ptr<ChildProcess> worker = std::move(idle_.back());
      idle_.pop_back();
      if (!worker->has_ended()) return worker;
    }
    Description ignored;
    return start(ignored);
  }

  void give_back(std::unique_ptr<ChildProcess> worker) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
  }

  const WorkerOptions options_;
  Description description_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<ChildProcess>> idle_;
};

}  // namespace

std::unique_ptr<Implementation> open_worker(WorkerOptions options) {
  return std::make_unique<WorkerPool>(std::move(options));
}

int serve(const std::function<std::unique_ptr<Implementation>()>& open) {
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
