// A helper program that answers messages, and cannot outlive us.
//
// Messages travel on a socket at the child's descriptor 3, so that nothing it prints can disturb
// them. Each is "ADJ1", the lengths of its header and of its payload (8 bytes each, little-endian),
// the header and the payload.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/io/json.hpp"
#include "core/process/process.hpp"

namespace adjudge {

/// What the Crash of a child that takes too long says, before the time.
inline constexpr std::string_view kTimedOut = "timed out after";

struct Message {
  std::string header;
  std::string payload;
};

/// One whose header is a JSON object.
inline Message json_message(Json::Members members = {}, std::string payload = "") {
  return {Json::object(members).text(), std::move(payload)};
}

class ChildProcess {
 public:
  /// Throws CannotRun if the program cannot be started.
  explicit ChildProcess(std::vector<std::string> command);

  /// Sends a request and waits for the reply. If the child dies, takes too long or sends something
  /// else, this ends it and throws Crash, with the cause and the last of what it printed.
  Message exchange(const Message& request, std::chrono::milliseconds timeout);
  /// Ends the child and throws Crash: its name, `cause`, and the last of what it printed.
  [[noreturn]] void abandon(const std::string& cause);
  /// `message`, and then the last of what the child has printed since the latest request.
  std::string with_output(const std::string& message);
  bool has_ended() const { return process_->has_ended(); }

 private:
  class Exchange;

  void read_output();

  std::string name_;
  Descriptor socket_;
  Descriptor output_;
  std::optional<Process> process_;
  std::string printed_;
};

/// The child's side. Empty once the parent has gone. Throws CannotRun if there never was one.
std::optional<Message> receive_from_parent();
void send_to_parent(const Message& reply);

}  // namespace adjudge
