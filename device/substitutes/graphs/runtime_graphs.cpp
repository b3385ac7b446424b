// The runtime's functions for captures and whole graphs.
#include "device/substitutes/base/call.hpp"
#include "device/substitutes/graphs/alike.hpp"

using namespace adjudge::substitutes;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(
      __func__, [&] { cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* data, size_t count,
                                          cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    cuStreamBeginCaptureToGraph(stream, graph, after, Alike{data}, count,
                                static_cast<CUstreamCaptureMode>(mode));
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] { cuStreamEndCapture(stream, graph); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call(__func__, [&] { cuStreamIsCapturing(stream, Alike{status}); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** after, const cudaGraphEdgeData** data,
                                     size_t* count) {
  return runtime_call(__func__, [&] {
    cuStreamGetCaptureInfo(stream, Alike{status}, Alike{id}, graph, after, Alike{data}, count);
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after,
                                                const cudaGraphEdgeData* data, size_t count,
                                                unsigned flags) {
  return runtime_call(__func__, [&] {
    cuStreamUpdateCaptureDependencies(stream, after, Alike{data}, count, flags);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtime_call(__func__, [&] { cuThreadExchangeStreamCaptureMode(Alike{mode}); });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return runtime_call(__func__, [&] { cuGraphCreate(graph, flags); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] { cuGraphDestroy(graph); });
}

cudaError_t cudaGraphClone(cudaGraph_t* copy, cudaGraph_t original) {
  return runtime_call(__func__, [&] { cuGraphClone(copy, original); });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original,
                                     cudaGraph_t copy) {
  return runtime_call(__func__, [&] { cuGraphNodeFindInClone(node, original, copy); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return runtime_call(__func__, [&] { cuGraphDestroyNode(node); });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return runtime_call(__func__, [&] { cuGraphNodeGetType(node, Alike{type}); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return runtime_call(__func__, [&] { cuGraphGetNodes(graph, nodes, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return runtime_call(__func__, [&] { cuGraphGetRootNodes(graph, nodes, count); });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* data, size_t* count) {
  return runtime_call(__func__, [&] { cuGraphGetEdges(graph, from, to, Alike{data}, count); });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                         cudaGraphEdgeData* data, size_t* count) {
  return runtime_call(__func__,
                      [&] { cuGraphNodeGetDependencies(node, nodes, Alike{data}, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                           cudaGraphEdgeData* data, size_t* count) {
  return runtime_call(__func__,
                      [&] { cuGraphNodeGetDependentNodes(node, nodes, Alike{data}, count); });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                     size_t count) {
  return runtime_call(__func__,
                      [&] { cuGraphAddDependencies(graph, from, to, Alike{data}, count); });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                        size_t count) {
  return runtime_call(__func__,
                      [&] { cuGraphRemoveDependencies(graph, from, to, Alike{data}, count); });
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path, unsigned flags) {
  return runtime_call(__func__, [&] { cuGraphDebugDotPrint(graph, path, flags); });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned at_launch, unsigned flags) {
  return runtime_call(__func__, [&] {
    cuGraphConditionalHandleCreate(Alike{handle}, graph, nullptr, at_launch, flags);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return runtime_call(__func__, [&] { cuGraphInstantiate(executable, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return runtime_call(__func__, [&] { cuGraphInstantiate(executable, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* params) {
  return runtime_call(__func__,
                      [&] { cuGraphInstantiateWithParams(executable, graph, Alike{params}); });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable, unsigned long long* flags) {
  return runtime_call(__func__, [&] { cuGraphExecGetFlags(executable, Alike{flags}); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call(__func__, [&] { cuGraphExecDestroy(executable); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuGraphLaunch(executable, stream); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuGraphUpload(executable, stream); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  return runtime_call(__func__, [&] { cuGraphExecUpdate(executable, graph, Alike{info}); });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned is_enabled) {
  return runtime_call(__func__, [&] { cuGraphNodeSetEnabled(executable, node, is_enabled); });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    unsigned* is_enabled) {
  return runtime_call(__func__, [&] { cuGraphNodeGetEnabled(executable, node, is_enabled); });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return runtime_call(__func__, [&] { cuDeviceGraphMemTrim(device); });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return runtime_call(__func__, [&] {
    cuDeviceGetGraphMemAttribute(device, static_cast<CUgraphMem_attribute>(attribute), value);
  });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return runtime_call(__func__, [&] {
    cuDeviceSetGraphMemAttribute(device, static_cast<CUgraphMem_attribute>(attribute), value);
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, cudaHostFn_t destructor,
                                 unsigned count, unsigned flags) {
  return runtime_call(__func__,
                      [&] { cuUserObjectCreate(object, data, destructor, count, flags); });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
  return runtime_call(__func__, [&] { cuUserObjectRetain(object, count); });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return runtime_call(__func__, [&] { cuUserObjectRelease(object, count); });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return runtime_call(__func__, [&] { cuGraphRetainUserObject(graph, object, count, flags); });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
  return runtime_call(__func__, [&] { cuGraphReleaseUserObject(graph, object, count); });
}
