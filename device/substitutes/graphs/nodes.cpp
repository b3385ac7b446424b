// What each kind of node does, from its parameters and back.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "device/substitutes/graphs/conditions.hpp"
#include "device/substitutes/graphs/graph.hpp"
#include "device/substitutes/launches/launch.hpp"
#include "device/substitutes/memory/copies.hpp"
#include "device/substitutes/memory/pools.hpp"
#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {
namespace {

/// They last while a graph or its executable form does.
struct Conditions {
  uint64_t last_handle = 0;
  std::map<uint64_t, std::weak_ptr<Condition>> by_handle;
};

std::shared_ptr<Condition> find_condition(uint64_t handle) {
  const auto& all = the<Conditions>().by_handle;
  const auto found = all.find(handle);
  return found == all.end() ? nullptr : found->second.lock();
}

std::shared_ptr<const Work> kernel_work(const CUDA_KERNEL_NODE_PARAMS_v3& kernel,
                                        std::span<const CUlaunchAttribute> attributes) {
  return make_launch(std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(kernel), attributes);
}

std::shared_ptr<const Work> work_of(const CUgraphNodeParams& params, const Work* before) {
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_work(params.kernel,
                         before ? before->attributes() : std::span<const CUlaunchAttribute>{});
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return make_copy(params.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto& fill = params.memset;
      return make_fill(
          {fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, fill.height});
    }
    case CU_GRAPH_NODE_TYPE_HOST:
      return make_host_function(params.host.fn, params.host.userData);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return make_event_wait(params.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return make_event_record(params.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return make_value_operations({params.memOp.paramArray, params.memOp.count});
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return nullptr;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      not_implemented("nodes for external semaphores");
    default:
      throw Refusal{};
  }
}

std::shared_ptr<Graph> child_from(const CUDA_CHILD_GRAPH_NODE_PARAMS& params, const Graph& parent) {
  Graph& original = graph_of(params.graph);
  const bool moves = params.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
  require(&original != &parent && !(moves && original.is_owned));
  Graph& child = moves ? original : clone(original);
  child.is_owned = true;
  return share(child);
}

Node& add_conditional(Graph& graph, std::vector<Node::Edge> edges,
                      CUDA_CONDITIONAL_NODE_PARAMS& params) {
  const std::shared_ptr<Condition> condition = find_condition(params.handle);
  const unsigned most = params.type == CU_GRAPH_COND_TYPE_IF       ? 2
                        : params.type == CU_GRAPH_COND_TYPE_WHILE  ? 1
                        : params.type == CU_GRAPH_COND_TYPE_SWITCH ? UINT32_MAX
                                                                   : 0;
  require(condition && !condition->has_node && params.size >= 1 && params.size <= most);
  condition->has_node = true;
  Node& node = add_node(graph, std::move(edges),
                        {CU_GRAPH_NODE_TYPE_CONDITIONAL, nullptr, condition, params.type});
  for (unsigned i = 0; i < params.size; ++i) {
    auto& body = create<Graph>();
    body.is_owned = true;
    node.bodies.push_back(share(body));
    node.body_handles.push_back(body.handle<CUgraph>());
  }
  params.phGraph_out = node.body_handles.data();
  return node;
}

std::shared_ptr<const Work> allocation_work(CUDA_MEM_ALLOC_NODE_PARAMS_v2& params) {
  require_on_device(params.poolProps.location);
  require(params.bytesize > 0 && params.poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
          params.poolProps.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
  Allocation& made = allocate(MemoryKind::graph, params.bytesize);
  params.dptr = made.base;
  return make_allocating(made);
}

std::shared_ptr<const Work> freeing_work(const Graph& graph, CUdeviceptr address) {
  Allocation* const doomed = allocation_at(address);
  if (!doomed || doomed->kind != MemoryKind::graph || doomed->base != address) throw Refusal{};
  require(std::ranges::none_of(graph.nodes, [&](const auto& node) {
    const Operation& other = node->operation;
    return other.type == CU_GRAPH_NODE_TYPE_MEM_FREE && params_of(other).free.dptr == address;
  }));
  return make_freeing(*doomed);
}

Node& add_any_node(Graph& graph, std::vector<Node::Edge> edges, CUgraphNodeParams& params) {
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return add_conditional(graph, std::move(edges), params.conditional);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return add_node(graph, std::move(edges), {params.type, allocation_work(params.alloc)});
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return add_node(graph, std::move(edges),
                      {params.type, freeing_work(graph, params.free.dptr)});
    case CU_GRAPH_NODE_TYPE_GRAPH: {
      const std::shared_ptr<Graph> child = child_from(params.graph, graph);
      Node& node = add_node(graph, std::move(edges), {params.type});
      node.bodies = {child};
      return node;
    }
    default:
      return add_node(graph, std::move(edges), operation_of(params));
  }
}

void set_attributes(CUgraphNode handle, const std::vector<CUlaunchAttribute>& attributes) {
  Operation& operation = node_of(handle, CU_GRAPH_NODE_TYPE_KERNEL).operation;
  operation.work = kernel_work(params_of(operation).kernel, attributes);
}

std::vector<CUlaunchAttribute> attributes_of(CUgraphNode node) {
  const auto all = node_of(node, CU_GRAPH_NODE_TYPE_KERNEL).operation.work->attributes();
  return {all.begin(), all.end()};
}

}  // namespace

Condition::~Condition() { the<Conditions>().by_handle.erase(handle); }

bool set_conditional(uint64_t handle, uint32_t value) {
  const std::shared_ptr<Condition> condition = find_condition(handle);
  if (condition) condition->value = value;
  return condition != nullptr;
}

Operation operation_of(const CUgraphNodeParams& params, const Operation& before) {
  return {params.type, work_of(params, before.work.get())};
}

CUgraphNodeParams params_of(const Operation& operation) {
  CUgraphNodeParams params{.type = operation.type};
  operation.work->describe(params);
  return params;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                        const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* params) {
  return driver_call(__func__, Needs::device, [&] {
    Graph& graph = graph_of(handle);
    require(node != nullptr);
    *node = add_any_node(graph, edges_from(graph, after, data, count), given(params))
                .handle<CUgraphNode>();
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams* params) {
  return driver_call(__func__, Needs::device, [&] {
    Node& node = node_of(handle, given(params).type);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
      destroy(*std::exchange(node.bodies[0], child_from(params->graph, *node.graph)));
    } else {
      node.operation = operation_of(*params, node.operation);
    }
  });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  return driver_call(__func__, Needs::device, [&] {
    give(graph, node_of(node, CU_GRAPH_NODE_TYPE_GRAPH).bodies[0]->handle<CUgraph>());
  });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph,
                                        CUcontext /*context*/, unsigned at_launch, unsigned flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(handle != nullptr && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    const auto made = graph_of(graph).conditions.emplace_back(std::make_shared<Condition>());
    *handle = made->handle = ++the<Conditions>().last_handle;
    if (flags == CU_GRAPH_COND_ASSIGN_DEFAULT) made->at_launch = at_launch;
    the<Conditions>().by_handle[made->handle] = made;
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       CUkernelNodeAttrValue* value) {
  return driver_call(__func__, Needs::device, [&] {
    const std::vector<CUlaunchAttribute> all = attributes_of(node);
    const auto found = std::ranges::find(all, attribute, &CUlaunchAttribute::id);
    give(value, found == all.end() ? CUkernelNodeAttrValue{} : found->value);
  });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue* value) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<CUlaunchAttribute> all = attributes_of(node);
    std::erase_if(all, [&](const CUlaunchAttribute& each) { return each.id == attribute; });
    all.push_back({.id = attribute, .value = given(value)});
    set_attributes(node, all);
  });
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  return driver_call(__func__, Needs::device, [&] { set_attributes(to, attributes_of(from)); });
}
