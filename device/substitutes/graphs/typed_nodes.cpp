#include "device/substitutes/graphs/typed_nodes.hpp"

#include <bit>

namespace adjudge::substitutes {
namespace {

CUgraphNodeParams any_node(const CUDA_HOST_NODE_PARAMS& call) {
  return {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {call.fn, call.userData}};
}

CUgraphNodeParams any_node(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch) {
  return {.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
          .memOp = std::bit_cast<CUDA_BATCH_MEM_OP_NODE_PARAMS_v2>(batch)};
}

}  // namespace

CUgraphNodeParams add_typed(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, CUgraphNodeParams params) {
  cuGraphAddNode(node, graph, after, nullptr, count, &params);
  return params;
}

CUgraphNodeParams get_typed(CUgraphNode node, CUgraphNodeType type) {
  return params_of(node_of(node, type).operation);
}

void set_typed(CUgraphNode node, CUgraphNodeParams params) { cuGraphNodeSetParams(node, &params); }

void set_typed(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams params) {
  cuGraphExecNodeSetParams(executable, node, &params);
}

CUgraphNodeParams any_node(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  return {.type = CU_GRAPH_NODE_TYPE_KERNEL,
          .kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v3>(kernel)};
}

CUgraphNodeParams any_node(const CUDA_MEMCPY3D& copy) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyParams = copy}};
}

CUgraphNodeParams any_node(const CUDA_MEMSET_NODE_PARAMS& fill) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = resized<CUDA_MEMSET_NODE_PARAMS_v2>(fill)};
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { add_typed(node, graph, after, count, any_node(given(params))); });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params,
         std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(get_typed(node, CU_GRAPH_NODE_TYPE_KERNEL).kernel));
  });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] { set_typed(node, any_node(given(params))); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { set_typed(executable, node, any_node(given(params))); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* params, CUcontext /*context*/) {
  return driver_call(__func__, Needs::device,
                     [&] { add_typed(node, graph, after, count, any_node(given(params))); });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params, get_typed(node, CU_GRAPH_NODE_TYPE_MEMCPY).memcpy.copyParams);
  });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* params) {
  return driver_call(__func__, Needs::device, [&] { set_typed(node, any_node(given(params))); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* params, CUcontext /*context*/) {
  return driver_call(__func__, Needs::device,
                     [&] { set_typed(executable, node, any_node(given(params))); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* params,
                              CUcontext /*context*/) {
  return driver_call(__func__, Needs::device,
                     [&] { add_typed(node, graph, after, count, any_node(given(params))); });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params,
         resized<CUDA_MEMSET_NODE_PARAMS>(get_typed(node, CU_GRAPH_NODE_TYPE_MEMSET).memset));
  });
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] { set_typed(node, any_node(given(params))); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* params,
                                        CUcontext /*context*/) {
  return driver_call(__func__, Needs::device,
                     [&] { set_typed(executable, node, any_node(given(params))); });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            size_t count, const CUDA_HOST_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { add_typed(node, graph, after, count, any_node(given(params))); });
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params,
         std::bit_cast<CUDA_HOST_NODE_PARAMS>(get_typed(node, CU_GRAPH_NODE_TYPE_HOST).host));
  });
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] { set_typed(node, any_node(given(params))); });
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { set_typed(executable, node, any_node(given(params))); });
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { add_typed(node, graph, after, count, any_node(given(params))); });
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params, std::bit_cast<CUDA_BATCH_MEM_OP_NODE_PARAMS>(
                     get_typed(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP).memOp));
  });
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] { set_typed(node, any_node(given(params))); });
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device,
                     [&] { set_typed(executable, node, any_node(given(params))); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   size_t count, CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    add_typed(node, graph, after, count,
              {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {event}});
  });
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return driver_call(__func__, Needs::device, [&] {
    give(event, get_typed(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD).eventRecord.event);
  });
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    set_typed(node, {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {event}});
  });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node,
                                            CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    set_typed(executable, node, {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {event}});
  });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                 size_t count, CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    add_typed(node, graph, after, count,
              {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
  });
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return driver_call(__func__, Needs::device, [&] {
    give(event, get_typed(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT).eventWait.event);
  });
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    set_typed(node, {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
  });
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return driver_call(__func__, Needs::device, [&] {
    set_typed(executable, node, {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return driver_call(__func__, Needs::device, [&] {
    add_typed(node, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {child}});
  });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            CUgraph child) {
  return driver_call(__func__, Needs::device, [&] {
    set_typed(executable, node, {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {child}});
  });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return driver_call(__func__, Needs::device, [&] {
    add_typed(node, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_EMPTY});
  });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    const auto asked = std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS_v2>(given(params));
    params->dptr =
        add_typed(node, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = asked})
            .alloc.dptr;
  });
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* params) {
  return driver_call(__func__, Needs::device, [&] {
    give(params, std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS>(
                     get_typed(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC).alloc));
  });
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    add_typed(node, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}});
  });
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  return driver_call(__func__, Needs::device, [&] {
    give(address, get_typed(node, CU_GRAPH_NODE_TYPE_MEM_FREE).free.dptr);
  });
}
