// Streams and events, for this folder and for graphs.
#pragma once

#include <map>
#include <span>

#include "device/substitutes/streams/tasks.hpp"

namespace adjudge::substitutes {

struct Capture;

/// A point in a capture: the nodes that the next one will depend on.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> edges;
};

struct Stream : Object {
  std::string leak() const override { return queue.site == Site{} ? "" : "a stream"; }
  bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }

  Queue queue;
  unsigned flags = 0;
  bool is_legacy = false;
  std::map<CUstreamAttrID, CUstreamAttrValue> attributes;
  TaskRef last;
  TaskRef queried;  ///< Its end, when the program last asked.
  CapturePoint captured;
};

struct Event : Object {
  std::string leak() const override { return "an event"; }

  unsigned flags = 0;
  TaskRef last;           ///< Null until it is recorded.
  CapturePoint captured;  ///< If it was last recorded in a capture.
};

/// Also for 0, and the handles of the legacy and the per-thread stream.
Stream& stream_of(CUstream handle);
/// Makes the task follow what the stream's next work must.
void follow(const TaskRef& task, Stream& stream);
/// What comes later in the stream follows the task, which it releases and runs.
void end_with(Stream& stream, const TaskRef& task);
/// The two together.
void enqueue(Stream& stream, const TaskRef& task);

/// From a task's action: runs the program's own function as the rest of the task.
void call_back(const TaskRef& task, Site site, std::function<void()> function);

/// As nodes of a graph.
std::shared_ptr<const Work> make_event_record(CUevent event);
std::shared_ptr<const Work> make_event_wait(CUevent event);
std::shared_ptr<const Work> make_host_function(CUhostFn function, void* data);
std::shared_ptr<const Work> make_value_operations(std::span<const CUstreamBatchMemOpParams> batch);

}  // namespace adjudge::substitutes
