#include "cli/serve/client.hpp"

#include <cstdlib>

#include "oracles/protocol.hpp"

namespace adjudge::cli {

std::optional<Message> Client::next_reply() {
  while (std::optional<Message> message = receive_from_parent()) {
    const JsonNode header = JsonNode::parse(message->header);
    const std::optional<JsonNode> call = header.find("call");
    if (!call) return message;
    try {
      const auto handler = handlers_.find(call->text());
      if (handler == handlers_.end()) call->fail("unknown call");
      send_to_parent(handler->second(header, *message));
    } catch (const std::exception& error) {
      send_to_parent(oracles::encode_reply(error));
    }
  }
  return std::nullopt;
}

void Client::serve() {
  if (next_reply()) throw InputError("the client answered a call that was never made");
}

Message Client::ask(const Message& call) {
  send_to_parent(call);
  std::optional<Message> reply = next_reply();
  if (!reply) std::_Exit(0);
  return std::move(*reply);
}

}  // namespace adjudge::cli
