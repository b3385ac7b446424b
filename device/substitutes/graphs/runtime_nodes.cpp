// The runtime's functions for nodes.
#include "device/substitutes/graphs/alike.hpp"
#include "device/substitutes/graphs/typed_nodes.hpp"
#include "device/substitutes/launches/launch.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/memory/copies.hpp"
#include "device/substitutes/textures/array.hpp"

namespace adjudge::substitutes {
namespace {

template <class Params>
CUgraphNodeParams kernel_node(const Params& kernel) {
  return any_node(CUDA_KERNEL_NODE_PARAMS{
      function_of(kernel.func), kernel.gridDim.x, kernel.gridDim.y, kernel.gridDim.z,
      kernel.blockDim.x, kernel.blockDim.y, kernel.blockDim.z, kernel.sharedMemBytes,
      kernel.kernelParams, kernel.extra});
}

cudaKernelNodeParams runtime_kernel(const CUDA_KERNEL_NODE_PARAMS_v3& kernel) {
  return {const_cast<void*>(host_function_of(kernel.func)),
          {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
          {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
          kernel.sharedMemBytes,
          kernel.kernelParams,
          kernel.extra};
}

CUgraphNodeParams copy_node(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return any_node(driver_form(to, from, bytes, kind));
}

void* in_symbol(const void* symbol, size_t offset) {
  void* start = nullptr;
  cudaGetSymbolAddress(&start, symbol);
  return static_cast<std::byte*>(start) + offset;
}

/// The runtime counts in elements wherever an array takes part.
cudaMemcpy3DParms runtime_copy(const CUDA_MEMCPY3D& copy) {
  size_t element = 1;
  const auto side = [&](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                        cudaPos at, size_t pitch, size_t height) {
    if (type != CU_MEMORYTYPE_ARRAY) {
      void* const start = type == CU_MEMORYTYPE_HOST ? const_cast<void*>(host) : pointer_to(device);
      return std::tuple(cudaArray_t{}, at, cudaPitchedPtr{start, pitch, pitch, height});
    }
    element = array_of(array).element_bytes;
    return std::tuple(reinterpret_cast<cudaArray_t>(array), cudaPos{at.x / element, at.y, at.z},
                      cudaPitchedPtr{});
  };
  cudaMemcpy3DParms made{};
  std::tie(made.srcArray, made.srcPos, made.srcPtr) =
      side(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray,
           {copy.srcXInBytes, copy.srcY, copy.srcZ}, copy.srcPitch, copy.srcHeight);
  std::tie(made.dstArray, made.dstPos, made.dstPtr) =
      side(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray,
           {copy.dstXInBytes, copy.dstY, copy.dstZ}, copy.dstPitch, copy.dstHeight);
  made.extent = {copy.WidthInBytes / element, copy.Height, copy.Depth};
  const bool to_host = copy.dstMemoryType == CU_MEMORYTYPE_HOST;
  if (copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED || copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED) {
    made.kind = cudaMemcpyDefault;
  } else if (copy.srcMemoryType == CU_MEMORYTYPE_HOST) {
    made.kind = to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  } else {
    made.kind = to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
  }
  return made;
}

/// The other types are laid out alike.
CUgraphNodeParams driver_node(const cudaGraphNodeParams& params) {
  if (params.type == cudaGraphNodeTypeKernel) return kernel_node(params.kernel);
  if (params.type == cudaGraphNodeTypeMemcpy)
    return any_node(driver_form(params.memcpy.copyParams));
  return resized<CUgraphNodeParams>(params);
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* params) {
  return runtime_call(__func__,
                      [&] { add_typed(node, graph, after, count, kernel_node(given(params))); });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* params) {
  return runtime_call(__func__, [&] {
    give(params, runtime_kernel(get_typed(node, CU_GRAPH_NODE_TYPE_KERNEL).kernel));
  });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* params) {
  return runtime_call(__func__, [&] { set_typed(node, kernel_node(given(params))); });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* params) {
  return runtime_call(__func__, [&] { set_typed(executable, node, kernel_node(given(params))); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* params) {
  return runtime_call(__func__, [&] {
    add_typed(node, graph, after, count, any_node(driver_form(given(params))));
  });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* params) {
  return runtime_call(__func__, [&] {
    give(params, runtime_copy(get_typed(node, CU_GRAPH_NODE_TYPE_MEMCPY).memcpy.copyParams));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* params) {
  return runtime_call(__func__, [&] { set_typed(node, any_node(driver_form(given(params)))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* params) {
  return runtime_call(__func__,
                      [&] { set_typed(executable, node, any_node(driver_form(given(params)))); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return runtime_call(
      __func__, [&] { add_typed(node, graph, after, count, copy_node(to, from, bytes, kind)); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           size_t bytes, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] { set_typed(node, copy_node(to, from, bytes, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void* to, const void* from, size_t bytes,
                                               cudaMemcpyKind kind) {
  return runtime_call(__func__,
                      [&] { set_typed(executable, node, copy_node(to, from, bytes, kind)); });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* after, size_t count,
                                           const void* symbol, const void* from, size_t bytes,
                                           size_t offset, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    add_typed(node, graph, after, count, copy_node(in_symbol(symbol, offset), from, bytes, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                                 const void* from, size_t bytes, size_t offset,
                                                 cudaMemcpyKind kind) {
  return runtime_call(
      __func__, [&] { set_typed(node, copy_node(in_symbol(symbol, offset), from, bytes, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable,
                                                     cudaGraphNode_t node, const void* symbol,
                                                     const void* from, size_t bytes, size_t offset,
                                                     cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    set_typed(executable, node, copy_node(in_symbol(symbol, offset), from, bytes, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* after, size_t count, void* to,
                                             const void* symbol, size_t bytes, size_t offset,
                                             cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    add_typed(node, graph, after, count, copy_node(to, in_symbol(symbol, offset), bytes, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to,
                                                   const void* symbol, size_t bytes, size_t offset,
                                                   cudaMemcpyKind kind) {
  return runtime_call(
      __func__, [&] { set_typed(node, copy_node(to, in_symbol(symbol, offset), bytes, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable,
                                                       cudaGraphNode_t node, void* to,
                                                       const void* symbol, size_t bytes,
                                                       size_t offset, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    set_typed(executable, node, copy_node(to, in_symbol(symbol, offset), bytes, kind));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* params) {
  return runtime_call(
      __func__, [&] { cuGraphAddMemsetNode(node, graph, after, count, Alike{params}, nullptr); });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* params) {
  return runtime_call(__func__, [&] { cuGraphMemsetNodeGetParams(node, Alike{params}); });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* params) {
  return runtime_call(__func__, [&] { cuGraphMemsetNodeSetParams(node, Alike{params}); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* params) {
  return runtime_call(
      __func__, [&] { cuGraphExecMemsetNodeSetParams(executable, node, Alike{params}, nullptr); });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* params) {
  return runtime_call(__func__,
                      [&] { cuGraphAddHostNode(node, graph, after, count, Alike{params}); });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* params) {
  return runtime_call(__func__, [&] { cuGraphHostNodeGetParams(node, Alike{params}); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* params) {
  return runtime_call(__func__, [&] { cuGraphHostNodeSetParams(node, Alike{params}); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* params) {
  return runtime_call(__func__,
                      [&] { cuGraphExecHostNodeSetParams(executable, node, Alike{params}); });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* after, size_t count,
                                        cudaEvent_t event) {
  return runtime_call(__func__,
                      [&] { cuGraphAddEventRecordNode(node, graph, after, count, event); });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return runtime_call(__func__, [&] { cuGraphEventRecordNodeGetEvent(node, event); });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuGraphEventRecordNodeSetEvent(node, event); });
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return runtime_call(__func__,
                      [&] { cuGraphExecEventRecordNodeSetEvent(executable, node, event); });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* after, size_t count,
                                      cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuGraphAddEventWaitNode(node, graph, after, count, event); });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return runtime_call(__func__, [&] { cuGraphEventWaitNodeGetEvent(node, event); });
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuGraphEventWaitNodeSetEvent(node, event); });
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return runtime_call(__func__, [&] { cuGraphExecEventWaitNodeSetEvent(executable, node, event); });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* after, size_t count,
                                       cudaGraph_t child) {
  return runtime_call(__func__,
                      [&] { cuGraphAddChildGraphNode(node, graph, after, count, child); });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] { cuGraphChildGraphNodeGetGraph(node, graph); });
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return runtime_call(__func__,
                      [&] { cuGraphExecChildGraphNodeSetParams(executable, node, child); });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count) {
  return runtime_call(__func__, [&] { cuGraphAddEmptyNode(node, graph, after, count); });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count,
                                     cudaMemAllocNodeParams* params) {
  return runtime_call(__func__,
                      [&] { cuGraphAddMemAllocNode(node, graph, after, count, Alike{params}); });
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, cudaMemAllocNodeParams* params) {
  return runtime_call(__func__, [&] { cuGraphMemAllocNodeGetParams(node, Alike{params}); });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, void* memory) {
  return runtime_call(
      __func__, [&] { cuGraphAddMemFreeNode(node, graph, after, count, address_of(memory)); });
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* memory) {
  return runtime_call(__func__, [&] { cuGraphMemFreeNodeGetParams(node, Alike{memory}); });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData* data, size_t count,
                             cudaGraphNodeParams* params) {
  return runtime_call(__func__, [&] {
    CUgraphNodeParams any = driver_node(given(params));
    cuGraphAddNode(node, graph, after, Alike{data}, count, &any);
    if (params->type == cudaGraphNodeTypeMemAlloc) params->alloc.dptr = pointer_to(any.alloc.dptr);
    if (params->type == cudaGraphNodeTypeConditional)
      params->conditional.phGraph_out = any.conditional.phGraph_out;
  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* params) {
  return runtime_call(__func__, [&] { set_typed(node, driver_node(given(params))); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* params) {
  return runtime_call(__func__, [&] { set_typed(executable, node, driver_node(given(params))); });
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID attribute,
                                            cudaKernelNodeAttrValue* value) {
  return runtime_call(__func__, [&] {
    cuGraphKernelNodeGetAttribute(node, static_cast<CUkernelNodeAttrID>(attribute), Alike{value});
  });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID attribute,
                                            const cudaKernelNodeAttrValue* value) {
  return runtime_call(__func__, [&] {
    cuGraphKernelNodeSetAttribute(node, static_cast<CUkernelNodeAttrID>(attribute), Alike{value});
  });
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
  return runtime_call(__func__, [&] { cuGraphKernelNodeCopyAttributes(to, from); });
}
