// What a stream does in place of running work, while it is being captured into a graph.
#pragma once

#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {

/// Refuses a capture that has been invalidated, and the legacy stream while a capture depends on
/// it.
bool captures(Stream& stream);
void capture(Stream& stream, std::shared_ptr<const Work> work);
/// True if the wait is an edge of a capture, which the stream then takes part in.
bool captures_wait(Stream& stream, const Event& event);

/// For calls that would need captured work to have run. Each invalidates the capture too.
void refuse_if_captured(Stream& stream);
void refuse_if_captured(const Event& event);
void refuse_if_captured(const Context& context);

}  // namespace adjudge::substitutes
