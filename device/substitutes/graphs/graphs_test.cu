// Graphs, by capture and by hand.
#include <unistd.h>

#include <atomic>
#include <initializer_list>

#include "testing/scenarios.cuh"

__global__ void add(int* to, int value) { *to += value; }  // <- an_edge_is_missing
__global__ void sum(int* to, const int* a, const int* b) { *to = *a + *b; }

static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

static cudaGraph_t new_graph() {
  cudaGraph_t graph;
  OK(cudaGraphCreate(&graph, 0));
  return graph;
}

static int* zeros() {
  int* memory;
  OK(cudaMallocManaged(&memory, 64));
  return static_cast<int*>(std::memset(memory, 0, 64));
}

static void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned flags = 0) {
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

static void run(cudaGraphExec_t executable) {
  OK(cudaGraphLaunch(executable, 0));
  OK(cudaStreamSynchronize(0));
}

using Nodes = std::initializer_list<cudaGraphNode_t>;

static cudaGraphNode_t add_node(cudaGraph_t graph, Nodes after, int* to, int value) {
  void* arguments[] = {&to, &value};
  const cudaKernelNodeParams params{reinterpret_cast<void*>(add), 1, 1, 0, arguments};
  cudaGraphNode_t node;
  OK(cudaGraphAddKernelNode(&node, graph, after.begin(), after.size(), &params));
  return node;
}

RIGHT(a_capture_forks_and_joins) {
  int *a = zeros(), result = 0;
  const cudaStream_t origin = new_stream(), fork = new_stream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  OK(cudaMemsetAsync(a, 0, 4, origin));
  order(origin, fork);
  add<<<1, 1, 0, origin>>>(a, 1);
  add<<<1, 1, 0, fork>>>(a + 1, 10);
  order(fork, origin);
  cudaStreamCaptureStatus status;
  size_t count;
  OK(cudaStreamGetCaptureInfo(origin, &status, nullptr, nullptr, nullptr, nullptr, &count));
  EXPECT(status == cudaStreamCaptureStatusActive && count == 2);
  sum<<<1, 1, 0, origin>>>(a + 2, a, a + 1);
  OK(cudaMemcpyAsync(&result, a + 2, 4, cudaMemcpyDefault, origin));
  OK(cudaStreamEndCapture(origin, &graph));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  EXPECT(count == 5 && a[1] == 0);
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(executable, origin));
  OK(cudaGraphLaunch(executable, fork));
  OK(cudaStreamSynchronize(fork));
  EXPECT(result == 21);
}

NOTED(a_capture_refuses_what_it_cannot_hold, "cudaErrorStreamCaptureUnjoined") {
  const cudaStream_t stream = new_stream(0), fork = new_stream();
  int* a = zeros();
  cudaGraph_t graph;
  const auto spoils = [&](cudaError_t error, auto call) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT(call() == error);
    EXPECT(cudaMemsetAsync(a, 0, 4, stream) == cudaErrorStreamCaptureInvalidated);
    EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated && !graph);
  };
  cudaEvent_t event;
  void* memory;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event));
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaMalloc(&memory, 4); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaStreamSynchronize(stream); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaDeviceSynchronize(); });
  spoils(cudaErrorStreamCaptureImplicit, [&] { return cudaMemsetAsync(a, 0, 4); });
  spoils(cudaErrorStreamCaptureIsolation, [&] { return cudaStreamWaitEvent(stream, event); });
  spoils(cudaErrorCapturedEvent,
         [&] { return cudaEventRecord(event, stream), cudaEventQuery(event); });
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  OK(cudaMalloc(&memory, 4));
  order(stream, fork);
  add<<<1, 1, 0, fork>>>(a, 1);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
  OK(cudaStreamSynchronize(fork));
}

WRONG(an_edge_is_missing, "race", "no path of edges") {
  int* a = zeros();
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t root = add_node(graph, {}, a, 1);
  add_node(graph, {root}, a, 2);
  add_node(graph, {root}, a, 3);
  OK(cudaGraphLaunch(instantiate(graph), 0));  // <- an_edge_is_missing
}

RIGHT(nodes_are_made_read_and_changed) {
  int *a = zeros(), seen = 0;
  const cudaGraph_t inner = new_graph(), graph = new_graph();
  const cudaGraphNode_t last = add_node(inner, {}, a, 1), first = add_node(inner, {}, a, 2);
  OK(cudaGraphAddDependencies(inner, &first, &last, nullptr, 1));
  cudaGraphNode_t child, host, copy, record;
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaGraphAddChildGraphNode(&child, graph, nullptr, 0, inner));
  const cudaHostNodeParams doubling{[](void* data) { *static_cast<int*>(data) *= 2; }, a};
  OK(cudaGraphAddHostNode(&host, graph, &child, 1, &doubling));
  const cudaGraphNode_t kernel = add_node(graph, {host}, a, 100);
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, &seen, a, 4, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddEventRecordNode(&record, graph, &copy, 1, event));
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphLaunch(executable, new_stream()));
  OK(cudaEventSynchronize(event));
  EXPECT(seen == 106 && *a == 106);

  cudaMemcpy3DParms copied;
  cudaKernelNodeParams params;
  OK(cudaGraphMemcpyNodeGetParams(copy, &copied));
  OK(cudaGraphKernelNodeGetParams(kernel, &params));
  EXPECT(copied.srcPtr.ptr == a && copied.dstPtr.ptr == &seen && copied.extent.width == 4);
  EXPECT(params.func == reinterpret_cast<void*>(add) &&
         *static_cast<int*>(params.kernelParams[1]) == 100);
  int thousand = 1000;
  void* arguments[] = {&a, &thousand};
  params.kernelParams = arguments;
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &params));
  *a = 0, run(executable);
  EXPECT(seen == 1006);
  OK(cudaGraphNodeSetEnabled(executable, kernel, 0));
  *a = 0, run(executable);
  EXPECT(seen == 6);

  cudaGraph_t clone;
  cudaGraphNode_t cloned;
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphExecUpdate(executable, clone, &info));
  OK(cudaGraphNodeSetEnabled(executable, kernel, 1));
  *a = 0, run(executable);
  EXPECT(seen == 106);
  OK(cudaGraphNodeFindInClone(&cloned, host, clone));
  OK(cudaGraphDestroyNode(cloned));
  EXPECT(cudaGraphExecUpdate(executable, clone, &info) == cudaErrorGraphExecUpdateFailure);
  EXPECT(info.result == cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphAddDependencies(inner, &last, &first, nullptr, 1));
  cudaGraphExec_t cyclic;
  EXPECT(cudaGraphInstantiate(&cyclic, inner) == cudaErrorInvalidValue);
}

RIGHT(a_graph_allocates_at_one_address) {
  int *a = zeros(), *own;
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&own, 4, stream));
  OK(cudaMemsetAsync(own, 1, 4, stream));
  sum<<<1, 1, 0, stream>>>(a, a, own);
  OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = instantiate(graph);
  run(executable);
  EXPECT(cudaGraphLaunch(executable, 0) == cudaErrorInvalidValue);
  OK(cudaFreeAsync(own, 0));
  run(executable);
  OK(cudaGraphExecDestroy(executable));
  run(instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
  EXPECT(*a == 3 * 0x01010101);
  uint64_t used;
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
  EXPECT(used >= 4);
  OK(cudaFree(own));
  OK(cudaDeviceGraphMemTrim(0));
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
  EXPECT(used == 0);
}

WRONG(a_node_may_run_after_its_memory_is_freed, "race", "the freeing by cudaGraphAddMemFreeNode") {
  const cudaGraph_t graph = new_graph();
  cudaMemAllocNodeParams memory{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice}}};
  memory.bytesize = 4;
  cudaGraphNode_t allocation, fill, freeing;
  OK(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &memory));
  const cudaMemsetParams zero{memory.dptr, 4, 0, 4, 1, 1};
  OK(cudaGraphAddMemsetNode(&fill, graph, &allocation, 1, &zero));
  OK(cudaGraphAddMemFreeNode(&freeing, graph, &allocation, 1, memory.dptr));
  run(instantiate(graph));
}

RIGHT(a_user_object_lasts_as_long_as_its_graphs) {
  static std::atomic<int> ends = 0;
  const cudaGraph_t graph = new_graph();
  cudaUserObject_t object;
  OK(cudaUserObjectCreate(
      &object, nullptr, [](void*) { ++ends; }, 1, cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  run(executable);
  EXPECT(ends == 0);
  OK(cudaGraphExecDestroy(executable));
  while (ends == 0) usleep(100);
}

__global__ void count_down(cudaGraphConditionalHandle handle, int* left) {
  cudaGraphSetConditional(handle, --*left > 0);
}

RIGHT(conditional_nodes_loop_and_choose) {
  int* a = zeros();
  const cudaGraph_t graph = new_graph();
  cudaGraphNode_t last = nullptr;
  cudaGraphConditionalHandle handle;
  const auto bodies = [&](cudaGraphConditionalNodeType type, unsigned size, unsigned at_launch) {
    OK(cudaGraphConditionalHandleCreate(&handle, graph, at_launch, cudaGraphCondAssignDefault));
    cudaGraphNodeParams params{cudaGraphNodeTypeConditional};
    params.conditional = {handle, type, size};
    const cudaGraphNode_t after = last;
    OK(cudaGraphAddNode(&last, graph, &after, nullptr, after ? 1 : 0, &params));
    return params.conditional.phGraph_out;
  };
  const cudaStream_t stream = new_stream();
  const cudaGraph_t loop = bodies(cudaGraphCondTypeWhile, 1, 1)[0];
  OK(cudaStreamBeginCaptureToGraph(stream, loop, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(a, 1);
  count_down<<<1, 1, 0, stream>>>(handle, a + 1);
  OK(cudaStreamEndCapture(stream, nullptr));
  const cudaGraph_t* branches = bodies(cudaGraphCondTypeIf, 2, 0);
  for (int i = 0; i < 2; ++i) add_node(branches[i], {}, a, 10 * (i + 1));
  branches = bodies(cudaGraphCondTypeSwitch, 3, 2);
  for (int i = 0; i < 3; ++i) add_node(branches[i], {}, a, 100 * (i + 1));
  const cudaGraphExec_t executable = instantiate(graph);
  for (const int turns : {5, 2}) {
    a[0] = 0, a[1] = turns;
    run(executable);
    EXPECT(a[0] == 320 + turns);
  }
}
