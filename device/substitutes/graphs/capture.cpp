#include "device/substitutes/graphs/capture.hpp"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "device/substitutes/graphs/graph.hpp"

namespace adjudge::substitutes {

struct Capture {
  uint64_t id = 0;
  std::shared_ptr<Graph> graph;  ///< Null once it has ended.
  bool makes_graph = false;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<std::shared_ptr<Stream>> streams;  ///< The first is where it began.
  bool is_invalid = false;
};

namespace {

thread_local CUstreamCaptureMode threads_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

struct Captures {
  uint64_t last_id = 0;
  std::vector<std::shared_ptr<Capture>> active;
};

void end(Capture& capture) {
  const std::shared_ptr<Graph> graph = std::exchange(capture.graph, nullptr);
  if (capture.makes_graph) graph->is_owned = false;
  if (capture.makes_graph && capture.is_invalid) destroy(*graph);
  for (const auto& stream : std::exchange(capture.streams, {})) stream->captured = {};
}

/// Without those that have ended, perhaps with their stream or its context.
std::vector<std::shared_ptr<Capture>>& active_captures() {
  auto& all = the<Captures>().active;
  std::erase_if(all, [](const std::shared_ptr<Capture>& each) {
    if (each->graph && !find_object(each->streams[0]->handle<CUstream>())) {
      each->is_invalid = true;
      end(*each);
    }
    return !each->graph;
  });
  return all;
}

[[noreturn]] void invalidate(Capture& capture, int error) {
  capture.is_invalid = true;
  throw Refusal{error};
}

/// One that the work of the legacy stream would wait for.
Capture* capture_behind(const Stream& stream) {
  for (const auto& each : active_captures()) {
    const bool blocks = std::ranges::any_of(each->streams, [&](const auto& other) {
      return other->is_blocking() && other->context == stream.context;
    });
    if (stream.is_legacy && blocks) return each.get();
  }
  return nullptr;
}

void depend_on(CapturePoint& point, const std::vector<Node::Edge>& edges) {
  for (const auto& [from, data] : edges) {
    if (std::ranges::count(point.nodes, from->handle<CUgraphNode>()) != 0) continue;
    point.nodes.push_back(from->handle<CUgraphNode>());
    point.edges.push_back(data);
  }
}

std::vector<Node::Edge> edges_at(const CapturePoint& point) {
  return edges_from(*point.capture->graph, point.nodes.data(), point.edges.data(),
                    point.nodes.size());
}

/// Whether the first stream comes after the ends of all the others.
bool is_joined(const Capture& capture) {
  std::set<CUgraphNode> before;
  for (std::vector<CUgraphNode> left = capture.streams[0]->captured.nodes; !left.empty();) {
    const CUgraphNode next = left.back();
    left.pop_back();
    const auto* const node = static_cast<Node*>(find_object(next));
    if (!before.insert(next).second || node == nullptr) continue;
    for (const Node::Edge& edge : node->edges) left.push_back(edge.from->handle<CUgraphNode>());
  }
  return std::ranges::all_of(capture.streams, [&](const auto& stream) {
    return std::ranges::all_of(stream->captured.nodes,
                               [&](CUgraphNode node) { return before.contains(node); });
  });
}

/// With no graph it makes one.
void begin(CUstream handle, CUstreamCaptureMode mode, Graph* graph) {
  Stream& stream = stream_of(handle);
  require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  require(!stream.is_legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  auto& active = active_captures();
  require(!stream.captured.capture, CUDA_ERROR_ILLEGAL_STATE);
  stream.captured.capture = active.emplace_back(
      std::make_shared<Capture>(Capture{.id = ++the<Captures>().last_id,
                                        .graph = share(graph ? *graph : create<Graph>()),
                                        .makes_graph = graph == nullptr,
                                        .mode = mode,
                                        .streams = {share(stream)}}));
  if (graph == nullptr) stream.captured.capture->graph->is_owned = true;
}

}  // namespace

bool captures(Stream& stream) {
  if (Capture* const behind = capture_behind(stream))
    invalidate(*behind, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  const Capture* const own = stream.captured.capture.get();
  require(!own || !own->is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  return own != nullptr;
}

void capture(Stream& stream, std::shared_ptr<const Work> work) {
  CapturePoint& point = stream.captured;
  const CUgraphNodeType type = work->node_type();
  point.nodes = {add_node(*point.capture->graph, edges_at(point), {type, std::move(work)})
                     .handle<CUgraphNode>()};
  point.edges = {{}};
}

bool captures_wait(Stream& stream, const Event& event) {
  const bool is_capturing = captures(stream);
  const std::shared_ptr<Capture>& source = event.captured.capture;
  if (!source || !source->graph) {
    if (is_capturing && !source && event.last)
      invalidate(*stream.captured.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return is_capturing;
  }
  require(!source->is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  if (stream.is_legacy) invalidate(*source, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!is_capturing) {
    source->streams.push_back(share(stream));
    stream.captured.capture = source;
  } else if (stream.captured.capture != source) {
    source->is_invalid = true;
    invalidate(*stream.captured.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  depend_on(stream.captured, edges_at(event.captured));
  return true;
}

void refuse_if_captured(Stream& stream) {
  if (captures(stream)) invalidate(*stream.captured.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void refuse_if_captured(const Event& event) {
  if (Capture* const source = event.captured.capture.get())
    invalidate(*source, source->graph ? CUDA_ERROR_CAPTURED_EVENT : CUDA_ERROR_INVALID_VALUE);
}

void refuse_if_captured(const Context& context) {
  for (const auto& each : active_captures()) {
    if (each->streams[0]->context == &context)
      invalidate(*each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

void refuse_during_capture() {
  if (threads_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& each : active_captures()) {
    const bool forbids = each->thread == std::this_thread::get_id()
                             ? each->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : each->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   threads_capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) invalidate(*each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return driver_call(__func__, [&] { begin(stream, mode, nullptr); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph handle, const CUgraphNode* after,
                                     const CUgraphEdgeData* data, size_t count,
                                     CUstreamCaptureMode mode) {
  return driver_call(__func__, [&] {
    Graph& graph = graph_of(handle);
    const std::vector<Node::Edge> edges = edges_from(graph, after, data, count);
    begin(stream, mode, &graph);
    depend_on(stream_of(stream).captured, edges);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return driver_call(__func__, [&] {
    const Stream& stream = stream_of(handle);
    if (graph != nullptr) *graph = nullptr;
    const std::shared_ptr<Capture> ending = stream.captured.capture;
    if (!ending) throw Refusal{CUDA_ERROR_ILLEGAL_STATE};
    if (ending->streams[0].get() != &stream)
      invalidate(*ending, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    require(ending->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                ending->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    const int error = ending->is_invalid    ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                      : !is_joined(*ending) ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED
                                            : CUDA_SUCCESS;
    ending->is_invalid = error != CUDA_SUCCESS;
    if (graph != nullptr && !ending->is_invalid) *graph = ending->graph->handle<CUgraph>();
    end(*ending);
    require(error == CUDA_SUCCESS, error);
  });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** after,
                                const CUgraphEdgeData** data, size_t* count) {
  return driver_call(__func__, [&] {
    const Stream& stream = stream_of(handle);
    require(capture_behind(stream) == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const CapturePoint& point = stream.captured;
    give(status, !point.capture              ? CU_STREAM_CAPTURE_STATUS_NONE
                 : point.capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    require(!after || data || std::ranges::all_of(point.edges, is_plain), CUDA_ERROR_LOSSY_QUERY);
    if (id != nullptr) *id = point.capture->id;
    if (graph != nullptr) *graph = point.capture->graph->handle<CUgraph>();
    if (after != nullptr) *after = point.nodes.data();
    if (data != nullptr) *data = point.edges.data();
    if (count != nullptr) *count = point.nodes.size();
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return driver_call(__func__, [&] {
    cuStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* after,
                                           const CUgraphEdgeData* data, size_t count,
                                           unsigned flags) {
  return driver_call(__func__, [&] {
    Stream& stream = stream_of(handle);
    require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    require(captures(stream), CUDA_ERROR_ILLEGAL_STATE);
    CapturePoint& point = stream.captured;
    const std::vector<Node::Edge> edges = edges_from(*point.capture->graph, after, data, count);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) point = {point.capture};
    depend_on(point, edges);
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return driver_call(__func__, Needs::device, [&] {
    require(given(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED);
    std::swap(*mode, threads_capture_mode);
  });
}
