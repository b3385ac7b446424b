// Graphs and their nodes. Both APIs give every kind of node as the driver's CUgraphNodeParams.
#pragma once

#include <map>
#include <optional>

#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

struct Condition {
  ~Condition();
  uint64_t handle = 0;
  std::optional<uint32_t> at_launch;
  uint32_t value = 0;
  bool has_node = false;
};

/// When nothing shares it any more, the program's destructor is called.
struct UserResource;
struct References {
  std::shared_ptr<UserResource> resource;
  size_t count = 0;
};

/// What a node does, apart from the graphs in it.
struct Operation {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  std::shared_ptr<const Work> work;
  std::shared_ptr<Condition> condition;
  CUgraphConditionalNodeType choice = CU_GRAPH_COND_TYPE_IF;
};

struct Graph;

struct Node : Object {
  struct Edge {
    Node* from = nullptr;
    CUgraphEdgeData data{};
  };

  Graph* graph = nullptr;
  Operation operation;
  std::vector<Edge> edges;                     ///< Those that lead to it.
  std::vector<std::shared_ptr<Graph>> bodies;  ///< A child graph, or a condition's branches.
  std::vector<CUgraph> body_handles;
  uintptr_t original = 0;  ///< The number of the node that it is a clone of.
};

struct Graph : Object {
  ~Graph() override;
  std::string leak() const override { return is_owned ? "" : "a graph"; }
  /// It, or a graph in it, has nodes that allocate, free or test a condition. It then cannot be
  /// cloned, and has one executable form at most.
  bool is_unique() const;

  std::vector<std::shared_ptr<Node>> nodes;  ///< Oldest first.
  std::vector<std::shared_ptr<Condition>> conditions;
  std::map<CUuserObject, References> user_objects;
  bool is_owned = false;  ///< By a node or a capture.
  std::weak_ptr<Object> executable;
};

inline Graph& graph_of(CUgraph handle) { return object<Graph>(handle, CUDA_ERROR_INVALID_VALUE); }
inline Node& node_of(CUgraphNode handle) { return object<Node>(handle, CUDA_ERROR_INVALID_VALUE); }
/// Refuses one of another type.
Node& node_of(CUgraphNode handle, CUgraphNodeType type);

/// Refuses nodes of another graph, and one that comes twice. `data` may be null.
std::vector<Node::Edge> edges_from(const Graph& graph, const CUgraphNode* nodes,
                                   const CUgraphEdgeData* data, size_t count);
Node& add_node(Graph& graph, std::vector<Node::Edge> edges, Operation operation);
Graph& clone(const Graph& original);

/// For the types of node that hold only work. A kernel keeps the attributes of `before`.
Operation operation_of(const CUgraphNodeParams& params, const Operation& before = {});
CUgraphNodeParams params_of(const Operation& operation);

inline bool is_plain(const CUgraphEdgeData& data) {
  return data.from_port == 0 && data.to_port == 0 && data.type == 0;
}

/// Refuses a null pointer.
template <class T>
T& given(T* pointer) {
  if (pointer == nullptr) throw Refusal{};
  return *pointer;
}

}  // namespace adjudge::substitutes
