// What adjudge and a worker say to each other. A message's header is JSON, and its payload holds
// the bytes of the tensors. docs/workers.md gives the format.
#pragma once

#include <exception>
#include <optional>

#include "core/io/case_json.hpp"
#include "core/io/json.hpp"
#include "core/model/implementation.hpp"
#include "core/process/child_process.hpp"

namespace adjudge::oracles {

// A decoder throws InputError for a malformed message.

/// For tensors elsewhere in a header. They refer to the message.
TensorCodec writing_to(Message& message);
TensorCodec reading_from(const Message& message);

Message encode_describe_request();
Message encode_run_request(const Case& c);
/// The case to run; empty for a request to describe.
std::optional<Case> decode_request(const Message& message);

Message encode_reply(const Description& description);
Message encode_reply(const Outputs& outputs);
/// An error of no kind in core/model/error.hpp travels as Crash.
Message encode_reply(const std::exception& error);

/// One part is set.
struct Reply {
  std::optional<Description> description;
  std::optional<Outputs> outputs;
  std::exception_ptr error;
  std::optional<std::string> exception;  ///< The case crashed, but the worker can go on.
  std::optional<JsonNode> call;          ///< No reply yet: the worker asks something first.
  std::string call_payload;
};
Reply decode_reply(const Message& message);

}  // namespace adjudge::oracles
