// The Python program that started `adjudge serve`. Either side may call the other, also in the
// course of answering a call. docs/workers.md has the format.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/process/child_process.hpp"

namespace adjudge::cli {

class Client {
 public:
  /// What it throws goes to the client, as an error of its kind.
  using Handler = std::function<Message(const JsonNode& call, const Message& whole)>;

  void on(std::string call, Handler handler) { handlers_[std::move(call)] = std::move(handler); }
  /// Answers calls until the client has gone.
  void serve();
  /// Answers the client's own calls until it replies. The process ends if the client has gone.
  Message ask(const Message& call);

 private:
  /// The next message that is no call; empty once the client has gone.
  std::optional<Message> next_reply();

  std::map<std::string, Handler, std::less<>> handlers_;
};

}  // namespace adjudge::cli
