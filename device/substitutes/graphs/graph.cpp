// The shape of a graph: its nodes and edges.
#include "device/substitutes/graphs/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "device/substitutes/streams/tasks.hpp"

namespace adjudge::substitutes {
namespace {

struct Listed {
  CUgraphNode node = nullptr;
  CUgraphNode to = nullptr;  ///< For a list of edges.
  CUgraphEdgeData data{};
};

/// With no `nodes` it only counts. Otherwise it fills `count` places, the spare ones with nulls.
void give_list(const std::vector<Listed>& all, size_t* count, CUgraphNode* nodes,
               CUgraphEdgeData* data = nullptr, CUgraphNode* to = nullptr) {
  const size_t room = nodes ? given(count) : 0;
  require(nodes != nullptr || data == nullptr);
  for (size_t i = 0; i < room; ++i) {
    const Listed each = i < all.size() ? all[i] : Listed{};
    require(data != nullptr || is_plain(each.data), CUDA_ERROR_LOSSY_QUERY);
    nodes[i] = each.node;
    if (to != nullptr) to[i] = each.to;
    if (data != nullptr) data[i] = each.data;
  }
  give(count, nodes ? std::min(room, all.size()) : all.size());
}

CUgraphNode handle_of(const Node& node) { return node.handle<CUgraphNode>(); }

std::vector<Listed> all_edges(const Graph& graph) {
  std::vector<Listed> all;
  for (const auto& node : graph.nodes) {
    for (const auto& [from, data] : node->edges)
      all.push_back({handle_of(*from), handle_of(*node), data});
  }
  return all;
}

Node& member(const Graph& graph, CUgraphNode handle) {
  Node& node = node_of(handle);
  require(node.graph == &graph);
  return node;
}

std::string dot_of(const Graph& graph) {
  constexpr const char* kTypes[] = {
      "KERNEL",       "MEMCPY", "MEMSET", "HOST",      "GRAPH",    "EMPTY",        "EVENT_WAIT",
      "EVENT_RECORD", "",       "",       "MEM_ALLOC", "MEM_FREE", "BATCH_MEM_OP", "CONDITIONAL"};
  std::string text = fmt::format("subgraph cluster_{} {{\n", graph.number);
  for (const auto& node : graph.nodes) {
    const Operation& operation = node->operation;
    text +=
        fmt::format("n{} [label={:?}];\n", node->number,
                    kTypes[operation.type] + (operation.work ? "\n" + operation.work->name() : ""));
    for (const Node::Edge& edge : node->edges)
      text += fmt::format("n{} -> n{};\n", edge.from->number, node->number);
    for (const auto& body : node->bodies) text += dot_of(*body);
  }
  return text + "}\n";
}

void destroy_node(Node& node) {
  for (const auto& body : node.bodies) destroy(*body);
  destroy(node);
}

}  // namespace

bool Graph::is_unique() const {
  return std::ranges::any_of(nodes, [](const auto& node) {
    const CUgraphNodeType type = node->operation.type;
    return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
           type == CU_GRAPH_NODE_TYPE_CONDITIONAL ||
           std::ranges::any_of(node->bodies, &Graph::is_unique);
  });
}

Graph::~Graph() {
  for (const auto& node : nodes) destroy_node(*node);
}

Node& node_of(CUgraphNode handle, CUgraphNodeType type) {
  Node& node = node_of(handle);
  require(node.operation.type == type);
  return node;
}

std::vector<Node::Edge> edges_from(const Graph& graph, const CUgraphNode* nodes,
                                   const CUgraphEdgeData* data, size_t count) {
  require(nodes != nullptr || count == 0);
  std::vector<Node::Edge> edges;
  std::set<CUgraphNode> seen;
  for (size_t i = 0; i < count; ++i) {
    require(seen.insert(nodes[i]).second);
    edges.push_back({&member(graph, nodes[i]), data ? data[i] : CUgraphEdgeData{}});
    if (!is_plain(edges.back().data)) {
      decline("programmatic edges",
              "a node that may start before the kernel ahead of it ends was "
              "run after it, so no race between the two was looked for");
    }
  }
  return edges;
}

Node& add_node(Graph& graph, std::vector<Node::Edge> edges, Operation operation) {
  auto& node = create<Node>();
  node.context = nullptr;  // It goes with its graph.
  node.graph = &graph;
  node.edges = std::move(edges);
  node.operation = std::move(operation);
  graph.nodes.push_back(share(node));
  return node;
}

Graph& clone(const Graph& original) {
  require(!original.is_unique(), CUDA_ERROR_NOT_SUPPORTED);
  auto& copy = create<Graph>();
  copy.user_objects = original.user_objects;
  std::map<const Node*, Node*> copies;
  for (const auto& node : original.nodes) {
    Node& made = *(copies[node.get()] = &add_node(copy, node->edges, node->operation));
    made.original = node->number;
    for (const auto& body : node->bodies)
      made.bodies.emplace_back(share(clone(*body)))->is_owned = true;
  }
  for (const auto& node : copy.nodes) {
    for (Node::Edge& edge : node->edges) edge.from = copies[edge.from];
  }
  return copy;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(graph != nullptr && flags == 0);
    *graph = create<Graph>().handle<CUgraph>();
  });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return driver_call(__func__, Needs::device, [&] {
    Graph& graph = graph_of(handle);
    require(!graph.is_owned);
    destroy(graph);
    run_tasks();  // The destructors of user objects.
  });
}

CUresult cuGraphClone(CUgraph* copy, CUgraph original) {
  return driver_call(__func__, Needs::device, [&] {
    require(copy != nullptr);
    *copy = clone(graph_of(original)).handle<CUgraph>();
  });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph copy) {
  return driver_call(__func__, Needs::device, [&] {
    const auto& nodes = graph_of(copy).nodes;
    const auto found = std::ranges::find(nodes, node_of(original).number, &Node::original);
    require(found != nodes.end());
    give(node, handle_of(**found));
  });
}

CUresult cuGraphDestroyNode(CUgraphNode handle) {
  return driver_call(__func__, Needs::device, [&] {
    const auto node = share(node_of(handle));
    Graph& graph = *node->graph;
    const CUgraphNodeType type = node->operation.type;
    require(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE,
            CUDA_ERROR_NOT_SUPPORTED);
    std::erase(graph.nodes, node);
    for (const auto& each : graph.nodes)
      std::erase_if(each->edges, [&](const Node::Edge& edge) { return edge.from == node.get(); });
    destroy_node(*node);
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return driver_call(__func__, Needs::device, [&] { give(type, node_of(node).operation.type); });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<Listed> all;
    for (const auto& node : graph_of(graph).nodes) all.push_back({handle_of(*node)});
    give_list(all, count, nodes);
  });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<Listed> all;
    for (const auto& node : graph_of(graph).nodes) {
      if (node->edges.empty()) all.push_back({handle_of(*node)});
    }
    give_list(all, count, nodes);
  });
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                         size_t* count) {
  return driver_call(__func__, Needs::device, [&] {
    require((from == nullptr) == (to == nullptr));
    give_list(all_edges(graph_of(graph)), count, from, data, to);
  });
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                    size_t* count) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<Listed> all;
    for (const Node::Edge& edge : node_of(node).edges)
      all.push_back({.node = handle_of(*edge.from), .data = edge.data});
    give_list(all, count, nodes, data);
  });
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                      size_t* count) {
  return driver_call(__func__, Needs::device, [&] {
    std::vector<Listed> all;
    for (const Listed& edge : all_edges(*node_of(node).graph)) {
      if (edge.node == node) all.push_back({.node = edge.to, .data = edge.data});
    }
    give_list(all, count, nodes, data);
  });
}

CUresult cuGraphAddDependencies(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* data, size_t count) {
  return driver_call(__func__, Needs::device, [&] {
    const Graph& graph = graph_of(handle);
    require(count == 0 || (from != nullptr && to != nullptr));
    for (size_t i = 0; i < count; ++i) {
      const Node::Edge edge = edges_from(graph, from + i, data ? data + i : nullptr, 1)[0];
      auto& edges = member(graph, to[i]).edges;
      require(from[i] != to[i] && std::ranges::count(edges, edge.from, &Node::Edge::from) == 0);
      edges.push_back(edge);
    }
  });
}

CUresult cuGraphRemoveDependencies(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* /*data*/, size_t count) {
  return driver_call(__func__, Needs::device, [&] {
    const Graph& graph = graph_of(handle);
    require(count == 0 || (from != nullptr && to != nullptr));
    for (size_t i = 0; i < count; ++i) {
      require(std::erase_if(member(graph, to[i]).edges, [&](const Node::Edge& edge) {
                return handle_of(*edge.from) == from[i];
              }) == 1);
    }
  });
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned /*detail*/) {
  return driver_call(__func__, Needs::device, [&] {
    const std::string text = "digraph dot {\n" + dot_of(graph_of(graph)) + "}\n";
    std::FILE* const file = std::fopen(&given(path), "w");
    if (file == nullptr) throw Refusal{CUDA_ERROR_OPERATING_SYSTEM};
    const bool written = std::fputs(text.c_str(), file) >= 0;
    require(std::fclose(file) == 0 && written, CUDA_ERROR_OPERATING_SYSTEM);
  });
}
