// The functions of CUDA 12 whose parameters differ from those of 13, each in terms of its newer
// form. The runtime's have the version that a program built with 12 imports, and the driver's have
// names that 13 no longer uses.
#include <cstring>

#include "device/substitutes/base/exports.hpp"

using namespace adjudge::substitutes;

namespace {

using Node = CUgraphNode;

template <class Location>
Location location_of(int device) {
  using Type = decltype(Location::type);
  if (device == cudaCpuDeviceId) return {Type(CU_MEM_LOCATION_TYPE_HOST), 0};
  return {Type(CU_MEM_LOCATION_TYPE_DEVICE), device};
}

template <auto now, class Address, class Location>
auto prefetch(Address memory, size_t bytes, int device, CUstream stream) {
  return now(memory, bytes, location_of<Location>(device), 0, stream);
}

template <auto now, class Address, class Location, class Advice>
auto advise(Address memory, size_t bytes, Advice advice, int device) {
  return now(memory, bytes, advice, location_of<Location>(device));
}

// Edges have gained data.

template <auto now, class Status, class Id>
auto capture_info(CUstream stream, Status* status, Id* id, CUgraph* graph, const Node** ends,
                  size_t* count) {
  return now(stream, status, id, graph, ends, nullptr, count);
}

template <auto now>
auto update_capture(CUstream stream, Node* ends, size_t count, unsigned flags) {
  return now(stream, ends, nullptr, count, flags);
}

template <auto now, class Parameters>
auto add_node(Node* node, CUgraph graph, const Node* after, size_t count, Parameters* parameters) {
  return now(node, graph, after, nullptr, count, parameters);
}

template <auto now, class Count>
auto with_edges(CUgraph graph, Node* from, Node* to, Count count) {
  return now(graph, from, to, nullptr, count);
}

template <auto now>
auto neighbours(Node node, Node* nodes, size_t* count) {
  return now(node, nodes, nullptr, count);
}

// Three structs have grown at their ends.

template <class Struct>
constexpr size_t kBytesIn12 = 0;
template <>
constexpr size_t kBytesIn12<cudaPointerAttributes> = 24;
template <>
constexpr size_t kBytesIn12<cudaResourceDesc> = 64;
template <>
constexpr size_t kBytesIn12<cudaResourceViewDesc> = 48;

template <class Struct>
struct Grown {
  explicit Grown(const Struct* old) : given(old != nullptr) {
    if (given) std::memcpy(&whole, old, kBytesIn12<Struct>);
  }
  const Struct* get() const { return given ? &whole : nullptr; }
  bool given;
  Struct whole{};
};

template <auto now, class Struct, class Subject>
cudaError_t describe(Struct* old, Subject subject) {
  Struct whole{};
  const cudaError_t error = now(old ? &whole : nullptr, subject);
  if (old != nullptr && error == cudaSuccess) std::memcpy(old, &whole, kBytesIn12<Struct>);
  return error;
}

cudaError_t create_texture(cudaTextureObject_t* texture, const cudaResourceDesc* resource,
                           const cudaTextureDesc* sampler, const cudaResourceViewDesc* view) {
  return cudaCreateTextureObject(texture, Grown(resource).get(), sampler, Grown(view).get());
}

cudaError_t create_surface(cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  return cudaCreateSurfaceObject(surface, Grown(resource).get());
}

// A batch used to say which of its copies failed. SIZE_MAX is for none in particular.

cudaError_t copy_batch(void** to, const void** from, size_t* sizes, size_t count,
                       cudaMemcpyAttributes* attributes, size_t* firsts, size_t groups,
                       size_t* failed, CUstream stream) {
  if (failed != nullptr) *failed = SIZE_MAX;
  return cudaMemcpyBatchAsync(to, from, sizes, count, attributes, firsts, groups, stream);
}

cudaError_t copy_3d_batch(size_t count, cudaMemcpy3DBatchOp* copies, size_t* failed,
                          unsigned long long flags, CUstream stream) {
  if (failed != nullptr) *failed = SIZE_MAX;
  return cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}

cudaError_t runtime_version(int* version) {
  return runtime_call("cudaRuntimeGetVersion", Needs::nothing, [&] { give(version, 12090); });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define RUNTIME(name, ...)                             \
  INDIRECT(name##_of_12, #name "_of_12", &__VA_ARGS__) \
  asm(".symver " #name "_of_12, " #name "@libcudart.so.12");
#define RUNTIME_ON_STREAM(name, ...) \
  RUNTIME(name, __VA_ARGS__) RUNTIME(name##_ptsz, PerThread<&__VA_ARGS__>::call)
#define DRIVER(name, ...) INDIRECT(name##_of_12, #name, &__VA_ARGS__)
#define DRIVER_ON_STREAM(name, ...) \
  INDIRECT(name##_of_12, #name, &__VA_ARGS__) PER_THREAD(name##_ptsz, __VA_ARGS__)

RUNTIME_ON_STREAM(cudaMemPrefetchAsync, prefetch<cudaMemPrefetchAsync, void*, cudaMemLocation>)
RUNTIME_ON_STREAM(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync)
RUNTIME_ON_STREAM(cudaMemcpyBatchAsync, copy_batch)
RUNTIME_ON_STREAM(cudaMemcpy3DBatchAsync, copy_3d_batch)
RUNTIME_ON_STREAM(
    cudaStreamGetCaptureInfo_v2,
    capture_info<cudaStreamGetCaptureInfo, cudaStreamCaptureStatus, unsigned long long>)
RUNTIME_ON_STREAM(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)
RUNTIME_ON_STREAM(cudaStreamUpdateCaptureDependencies,
                  update_capture<cudaStreamUpdateCaptureDependencies>)
RUNTIME_ON_STREAM(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies)
RUNTIME(cudaMemAdvise, advise<cudaMemAdvise, void*, cudaMemLocation, cudaMemoryAdvise>)
RUNTIME(cudaMemAdvise_v2, cudaMemAdvise)
RUNTIME(cudaGraphAddNode, add_node<cudaGraphAddNode, cudaGraphNodeParams>)
RUNTIME(cudaGraphAddNode_v2, cudaGraphAddNode)
RUNTIME(cudaGraphAddDependencies, with_edges<cudaGraphAddDependencies, size_t>)
RUNTIME(cudaGraphAddDependencies_v2, cudaGraphAddDependencies)
RUNTIME(cudaGraphRemoveDependencies, with_edges<cudaGraphRemoveDependencies, size_t>)
RUNTIME(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies)
RUNTIME(cudaGraphGetEdges, with_edges<cudaGraphGetEdges, size_t*>)
RUNTIME(cudaGraphGetEdges_v2, cudaGraphGetEdges)
RUNTIME(cudaGraphNodeGetDependencies, neighbours<cudaGraphNodeGetDependencies>)
RUNTIME(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies)
RUNTIME(cudaGraphNodeGetDependentNodes, neighbours<cudaGraphNodeGetDependentNodes>)
RUNTIME(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes)
RUNTIME(cudaPointerGetAttributes, describe<cudaPointerGetAttributes, cudaPointerAttributes, void*>)
RUNTIME(cudaCreateTextureObject, create_texture)
RUNTIME(cudaCreateSurfaceObject, create_surface)
RUNTIME(cudaGetTextureObjectResourceDesc,
        describe<cudaGetTextureObjectResourceDesc, cudaResourceDesc, uint64_t>)
RUNTIME(cudaGetTextureObjectResourceViewDesc,
        describe<cudaGetTextureObjectResourceViewDesc, cudaResourceViewDesc, uint64_t>)
RUNTIME(cudaGetSurfaceObjectResourceDesc,
        describe<cudaGetSurfaceObjectResourceDesc, cudaResourceDesc, uint64_t>)
RUNTIME(cudaEventElapsedTime_v2, cudaEventElapsedTime)
RUNTIME(cudaRuntimeGetVersion, runtime_version)
RUNTIME(cudaThreadSynchronize, cudaDeviceSynchronize)
RUNTIME(cudaThreadExit, cudaDeviceReset)
RUNTIME(cudaThreadGetLimit, cudaDeviceGetLimit)
RUNTIME(cudaThreadSetLimit, cudaDeviceSetLimit)
RUNTIME(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig)
RUNTIME(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig)

DRIVER_ON_STREAM(cuMemPrefetchAsync, prefetch<cuMemPrefetchAsync, CUdeviceptr, CUmemLocation>)
DRIVER_ON_STREAM(cuStreamGetCaptureInfo_v2,
                 capture_info<cuStreamGetCaptureInfo, CUstreamCaptureStatus, cuuint64_t>)
DRIVER_ON_STREAM(cuStreamUpdateCaptureDependencies,
                 update_capture<cuStreamUpdateCaptureDependencies>)
DRIVER(cuMemAdvise, advise<cuMemAdvise, CUdeviceptr, CUmemLocation, CUmem_advise>)
DRIVER(cuGraphAddNode, add_node<cuGraphAddNode, CUgraphNodeParams>)
DRIVER(cuGraphAddDependencies, with_edges<cuGraphAddDependencies, size_t>)
DRIVER(cuGraphRemoveDependencies, with_edges<cuGraphRemoveDependencies, size_t>)
DRIVER(cuGraphGetEdges, with_edges<cuGraphGetEdges, size_t*>)
DRIVER(cuGraphNodeGetDependencies, neighbours<cuGraphNodeGetDependencies>)
DRIVER(cuGraphNodeGetDependentNodes, neighbours<cuGraphNodeGetDependentNodes>)
DRIVER(cuDeviceGetUuid, cuDeviceGetUuid)
DRIVER(cuEventElapsedTime, cuEventElapsedTime)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
