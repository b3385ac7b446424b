// Executable graphs. A launch makes a task of each node, so only edges order them.
#include <algorithm>
#include <utility>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/graphs/capture.hpp"
#include "device/substitutes/graphs/graph.hpp"
#include "device/substitutes/memory/pools.hpp"

namespace adjudge::substitutes {
namespace {

struct Plan;

struct Step {
  CUgraphNode node = nullptr;
  Operation operation;
  std::vector<size_t> after;
  std::vector<Plan> bodies;
  bool is_enabled = true;
};

/// A graph as it was at some moment.
struct Plan {
  std::vector<Step> steps;    ///< As the graph's nodes.
  std::vector<size_t> order;  ///< Each comes after those that it depends on.
  std::vector<std::shared_ptr<Condition>> conditions;
  std::map<CUuserObject, References> user_objects;
};

struct Executable : Object {
  std::string leak() const override { return "an executable graph"; }

  Plan plan;
  cuuint64_t flags = 0;
  TaskRef last;  ///< The end of its latest launch.
};

/// What graphs have taken from the device, and keep until they are trimmed.
struct GraphMemory {
  uint64_t used = 0;
  uint64_t most_used = 0;
  uint64_t most_reserved = 0;
  uint64_t reserved() const { return emulator::round_up(used, uint64_t{32} << 20); }
};

Executable& executable_of(CUgraphExec handle) {
  return object<Executable>(handle, CUDA_ERROR_INVALID_VALUE);
}

/// Refuses a cycle.
Plan plan_of(const Graph& graph) {
  Plan plan{.conditions = graph.conditions, .user_objects = graph.user_objects};
  std::map<const Node*, size_t> index;
  for (const auto& node : graph.nodes) index.emplace(node.get(), index.size());
  std::vector<std::vector<size_t>> followers(index.size());
  std::vector<size_t> waits_for;
  for (const auto& node : graph.nodes) {
    const size_t own = plan.steps.size();
    Step& step = plan.steps.emplace_back(node->handle<CUgraphNode>(), node->operation);
    for (const Node::Edge& edge : node->edges)
      followers[step.after.emplace_back(index[edge.from])].push_back(own);
    for (const auto& body : node->bodies) step.bodies.push_back(plan_of(*body));
    if (waits_for.emplace_back(step.after.size()) == 0) plan.order.push_back(own);
  }
  for (size_t done = 0; done < plan.order.size(); ++done) {
    for (const size_t next : followers[plan.order[done]]) {
      if (--waits_for[next] == 0) plan.order.push_back(next);
    }
  }
  require(plan.order.size() == plan.steps.size());
  return plan;
}

/// Visits a plan and all those in it.
void for_each_plan(Plan& plan, const std::function<void(Plan&)>& visit) {
  visit(plan);
  for (Step& step : plan.steps) {
    for (Plan& body : step.bodies) for_each_plan(body, visit);
  }
}

Step& step_of(CUgraphExec executable, CUgraphNode node) {
  Step* found = nullptr;
  for_each_plan(executable_of(executable).plan, [&](Plan& plan) {
    // Younger nodes have higher handles.
    const auto step = std::ranges::lower_bound(plan.steps, node, {}, &Step::node);
    if (step != plan.steps.end() && step->node == node) found = &*step;
  });
  return given(found);
}

/// Gives the end of the tasks that it makes, which is not yet released.
TaskRef lay_out(const Plan& plan, const Queue& queue,
                const std::function<void(const TaskRef&)>& follow_start);

/// It looks at its condition when it is reached, and a loop again after each turn.
void make_conditional(const TaskRef& task, const Step& step) {
  task->action = [step = std::make_shared<const Step>(step)](const TaskRef& self) {
    const Operation& operation = step->operation;
    const uint32_t value = operation.condition->value;
    const size_t chosen = operation.choice == CU_GRAPH_COND_TYPE_SWITCH ? value : value == 0;
    if (operation.choice != CU_GRAPH_COND_TYPE_WHILE) self->action = nullptr;
    if (chosen >= step->bodies.size() || sticky_error_of(*self) != CUDA_SUCCESS) return;
    const TaskRef end = lay_out(step->bodies[chosen], self->queue,
                                [&](const TaskRef& first) { first->clock.join(self->clock); });
    follow(self, end);
    release(end);
  };
}

TaskRef lay_out(const Plan& plan, const Queue& queue,
                const std::function<void(const TaskRef&)>& follow_start) {
  std::vector<TaskRef> tasks(plan.steps.size());
  const TaskRef end = make_task(queue);
  // User objects last until the launch ends.
  if (!plan.user_objects.empty()) end->action = [held = plan.user_objects](const TaskRef&) {};
  follow_start(end);
  for (const size_t index : plan.order) {
    const Step& step = plan.steps[index];
    const auto follow_edges = [&](const TaskRef& task) {
      if (step.after.empty()) follow_start(task);
      for (const size_t earlier : step.after) follow(task, tasks[earlier]);
    };
    TaskRef& task = tasks[index];
    if (step.operation.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      task = lay_out(step.bodies[0], queue, follow_edges);
    } else {
      task = make_task(queue, step.is_enabled ? step.operation.work : nullptr);
      if (step.operation.condition) make_conditional(task, step);
      follow_edges(task);
    }
    follow(end, task);
    release(task);
  }
  return end;
}

uint64_t live_graph_bytes() {
  uint64_t bytes = 0;
  for (const auto& [base, each] : allocations()) {
    if (each->kind == MemoryKind::graph && each->freed_by.empty()) bytes += each->bytes;
  }
  return bytes;
}

void launch(Executable& executable, Stream& stream) {
  const Queue queue{"the graph launched at ", call_site(), true};
  std::vector<std::shared_ptr<Condition>> conditions;
  std::vector<std::shared_ptr<const Work>> frees;
  uint64_t bytes = 0;
  for_each_plan(executable.plan, [&](const Plan& plan) {
    conditions.insert(conditions.end(), plan.conditions.begin(), plan.conditions.end());
    for (const Step& step : plan.steps) {
      if (step.operation.type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) continue;
      Allocation& memory = given(allocation_at(params_of(step.operation).alloc.dptr));
      if (!memory.freed_by.empty()) {
        bytes += memory.bytes;
      } else if (!has_unfinished_tasks()) {  // One of those may yet free it.
        require((executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0);
        frees.push_back(make_freeing(memory));
      }
    }
  });
  if (bytes > 0) {
    auto& memory = the<GraphMemory>();
    memory.used = std::max(memory.used, live_graph_bytes() + bytes);
    memory.most_used = std::max(memory.most_used, memory.used);
    memory.most_reserved = std::max(memory.most_reserved, memory.reserved());
  }
  TaskRef start = make_task(queue);
  start->action = [conditions](const TaskRef&) {
    for (const auto& each : conditions) each->value = each->at_launch.value_or(each->value);
  };
  follow(start, stream);
  follow(start, executable.last);
  release(start);
  for (const auto& work : frees) {
    const TaskRef next = make_task(queue, work);
    follow(next, std::exchange(start, next));
    release(next);
  }
  executable.last =
      lay_out(executable.plan, queue, [&](const TaskRef& first) { follow(first, start); });
  end_with(stream, TaskRef(executable.last));
}

/// Nodes are paired in the order in which they were added.
CUgraphExecUpdateResultInfo compare(const Plan& old, const Plan& now) {
  if (old.steps.size() != now.steps.size()) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  for (size_t i = 0; i < old.steps.size(); ++i) {
    const Step& before = old.steps[i];
    const Step& step = now.steps[i];
    if (before.after.size() != step.after.size() || before.bodies.size() != step.bodies.size())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, step.node};
    if (const auto other = std::ranges::mismatch(before.after, step.after).in2;
        other != step.after.end())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, step.node, now.steps[*other].node};
    if (before.operation.type != step.operation.type)
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, step.node};
    if (before.operation.choice != step.operation.choice)
      return {CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, step.node};
    for (size_t body = 0; body < step.bodies.size(); ++body) {
      const CUgraphExecUpdateResultInfo inner = compare(before.bodies[body], step.bodies[body]);
      if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
  }
  return {CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

/// Its steps still go by the nodes from which it was made, and stay disabled.
void update(Plan& old, Plan now) {
  old.conditions = std::move(now.conditions);
  old.user_objects = std::move(now.user_objects);
  for (size_t i = 0; i < old.steps.size(); ++i) {
    Step& step = old.steps[i];
    step.operation = now.steps[i].operation;
    for (size_t body = 0; body < step.bodies.size(); ++body)
      update(step.bodies[body], std::move(now.steps[i].bodies[body]));
  }
}

Step& step_to_enable(CUgraphExec executable, CUgraphNode node) {
  Step& step = step_of(executable, node);
  require(step.operation.type <= CU_GRAPH_NODE_TYPE_MEMSET);
  return step;
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph handle,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* params) {
  return driver_call(__func__, [&] {
    given(params).hErrNode_out = nullptr;
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    Graph& graph = graph_of(handle);
    require(executable != nullptr &&
            params->flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    require(graph.executable.expired() || !graph.is_unique(), CUDA_ERROR_NOT_SUPPORTED);
    params->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    Plan plan = plan_of(graph);
    params->result_out = CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED;
    require(std::ranges::all_of(plan.conditions, &Condition::has_node));
    params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    auto& made = create<Executable>();
    made.plan = std::move(plan);
    made.flags = params->flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
    graph.executable = made.weak_from_this();
    *executable = made.handle<CUgraphExec>();
  });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return driver_call(__func__, [&] {
    CUDA_GRAPH_INSTANTIATE_PARAMS params{.flags = flags};
    cuGraphInstantiateWithParams(executable, graph, &params);
  });
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return driver_call(__func__, Needs::device,
                     [&] { give(flags, executable_of(executable).flags); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call(__func__, Needs::device, [&] {
    destroy(executable_of(executable));
    run_tasks();  // The destructors of user objects.
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return driver_call(__func__, [&] {
    Stream& stream = stream_of(handle);
    refuse_if_captured(stream);
    launch(executable_of(executable), stream);
  });
}

CUresult cuGraphUpload(CUgraphExec handle, CUstream in) {
  return driver_call(__func__, [&] {
    Executable& executable = executable_of(handle);
    Stream& stream = stream_of(in);
    refuse_if_captured(stream);
    const TaskRef upload = make_task(stream.queue);
    follow(upload, std::exchange(executable.last, upload));
    enqueue(stream, upload);
  });
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo* info) {
  return driver_call(__func__, Needs::device, [&] {
    give(info, CUgraphExecUpdateResultInfo{CU_GRAPH_EXEC_UPDATE_ERROR});
    Plan& old = executable_of(executable).plan;
    Plan now = plan_of(graph_of(graph));
    *info = compare(old, now);
    require(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    update(old, std::move(now));
    run_tasks();
  });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  CUgraphNodeParams* params) {
  return driver_call(__func__, Needs::device, [&] {
    Step& step = step_of(executable, node);
    require(given(params).type == step.operation.type);
    if (params->type != CU_GRAPH_NODE_TYPE_GRAPH) {
      step.operation = operation_of(*params, step.operation);
      return;
    }
    Plan now = plan_of(graph_of(params->graph.graph));
    require(compare(step.bodies[0], now).result == CU_GRAPH_EXEC_UPDATE_SUCCESS);
    update(step.bodies[0], std::move(now));
  });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return driver_call(__func__, Needs::device,
                     [&] { step_to_enable(executable, node).is_enabled = is_enabled != 0; });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  return driver_call(__func__, Needs::device,
                     [&] { give(is_enabled, step_to_enable(executable, node).is_enabled); });
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    the<GraphMemory>().used = live_graph_bytes();
  });
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    const auto& memory = the<GraphMemory>();
    const std::array values{memory.used, memory.most_used, memory.reserved(), memory.most_reserved};
    const size_t index = attribute;
    require(index < values.size());
    give(static_cast<cuuint64_t*>(value), values[index]);
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute,
                                      void* value) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require(given(static_cast<cuuint64_t*>(value)) == 0);
    auto& memory = the<GraphMemory>();
    if (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) {
      memory.most_used = memory.used;
    } else {
      require(attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
      memory.most_reserved = memory.reserved();
    }
  });
}
