#include "properties/suites/program/object_uses.hpp"

#include <algorithm>

namespace adjudge::properties::program {
namespace {

using adjudge::program::Object;
using language::Function;
using language::Node;
using language::Scalar;
using language::Type;

/// Where a value can be: a variable of a function or its result, or a field of any struct of some
/// type. An array or a tuple is one with its elements.
using Holder = std::pair<std::string, size_t>;
using Holders = std::set<Holder>;

constexpr size_t kResult = SIZE_MAX;

Holder holder_in(const Function& function, size_t variable) {
  return {fmt::to_string(fmt::ptr(&function)), variable};
}

/// Stands for each index that a grid gives.
Holder grid_item() { return {"", 0}; }

std::optional<Object::Kind> kind_taken_by(const Node& node) {
  if (!node.is(Node::Kind::builtin) || node.operands.empty() ||
      node[0].type != Type::of(Scalar::u64))
    return std::nullopt;
  if (node.text.starts_with("mesh_")) return Object::Kind::mesh;
  if (node.text.starts_with("bvh_")) return Object::Kind::bvh;
  if (node.text.starts_with("hash_grid_")) return Object::Kind::grid;
  if (node.text.starts_with("volume_")) return Object::Kind::volume;
  return std::nullopt;
}

/// Which holders get copies of which, whatever the order of the statements.
class CopyGraph {
 public:
  explicit CopyGraph(const Function& kernel) {
    for (size_t i = 0; i < kernel.parameters; ++i)
      add_argument(kernel.variables[i].name, kernel.variables[i].type, holder_in(kernel, i));
    add(kernel);
  }

  std::vector<std::pair<const Function*, const Node*>> takers;  ///< The builtins that take an id.

  /// The arguments, and their fields, that this can be a copy of, or an element of.
  std::set<std::string> origins(const Function& function, const Node& node) const {
    return arguments_in(behind(holders_of(function, node)));
  }

  /// The arrays that an index from a grid is used in.
  std::set<std::string> indexed_by_items() const {
    Holders arrays;
    for (const auto& [array, index] : subscripts_) {
      if (behind(index).contains(grid_item())) arrays.insert(array.begin(), array.end());
    }
    return arguments_in(behind(arrays));
  }

 private:
  void add_argument(const std::string& name, const Type& type, const Holder& holder) {
    arguments_.emplace(holder, name);
    const Type& element = type.is(Type::Kind::array) ? *type.element : type;
    for (size_t i = 0; const auto& [field, own] : element.fields())
      add_argument(fmt::format("{}.{}", name, field), own, {element.layout->name, i++});
  }

  void add(const Function& function) {
    if (!added_.insert(&function).second) return;
    for (const language::Statement& top : function.body) {
      top.for_each([&](const language::Statement& statement) {
        if (statement.kind == language::Statement::Kind::return_value && statement.value)
          copy({holder_in(function, kResult)}, holders_of(function, *statement.value));
      });
      top.has([&](const Node& node) {
        add(function, node);
        return false;
      });
    }
  }

  void add(const Function& function, const Node& node) {
    if (kind_taken_by(node)) takers.emplace_back(&function, &node);
    // wp.tile_map has a callee too, which gets the elements of its operands.
    if (node.callee != nullptr) add(*node.callee);
    if (node.is(Node::Kind::subscript) && node.is_in_memory() && node.type.is(Type::Kind::vector))
      subscripts_.emplace_back(holders_of(function, node[0]), holders_of(function, node[1]));
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (node.callee != nullptr) copy({holder_in(*node.callee, i)}, holders_of(function, node[i]));
      if (node.is(Node::Kind::record) && node.type.is(Type::Kind::structure))
        copy({{node.type.layout->name, i}}, holders_of(function, node[i]));
      if (node.is(Node::Kind::assignment) && i > 0)
        copy(holders_of(function, node[i]), holders_of(function, node[0]));
    }
  }

  void copy(const Holders& targets, const Holders& sources) {
    for (const Holder& target : targets) sources_[target].insert(sources.begin(), sources.end());
  }

  static Holders holders_of(const Function& function, const Node& node) {
    const auto is_builtin = [&](std::string_view name) {
      return node.is(Node::Kind::builtin) && node.text == name;
    };
    if (node.is(Node::Kind::variable)) return {holder_in(function, node.index)};
    if (node.callee != nullptr) return {holder_in(*node.callee, kResult)};
    if (node.is(Node::Kind::field) && node[0].type.is(Type::Kind::structure))
      return {{node[0].type.layout->name, node.index}};
    if (is_builtin("hash_grid_query_next") || is_builtin("hash_grid_point_id"))
      return {grid_item()};
    if (node.is(Node::Kind::field) || node.is(Node::Kind::subscript) ||
        node.is(Node::Kind::assignment) || is_builtin("cast") || is_builtin("tile") ||
        is_builtin("tile_full") || is_builtin("tile_copy") || is_builtin("mesh_get_bvh"))
      return holders_of(function, node[0]);
    const bool chooses = node.is(Node::Kind::conditional) || is_builtin("where");
    Holders all;
    for (size_t i = chooses ? 1 : 0; i < node.operands.size(); ++i) {
      if (chooses || (node.is(Node::Kind::record) && node.type.is(Type::Kind::tuple)))
        all.merge(holders_of(function, node[i]));
    }
    return all;
  }

  Holders behind(Holders reached) const {
    std::vector<Holder> pending(reached.begin(), reached.end());
    while (!pending.empty()) {
      const auto sources = sources_.find(pending.back());
      pending.pop_back();
      if (sources == sources_.end()) continue;
      for (const Holder& source : sources->second) {
        if (reached.insert(source).second) pending.push_back(source);
      }
    }
    return reached;
  }

  std::set<std::string> arguments_in(const Holders& holders) const {
    std::set<std::string> names;
    for (const auto& [holder, name] : arguments_) {
      if (holders.contains(holder)) names.insert(name);
    }
    return names;
  }

  std::set<const Function*> added_;
  std::multimap<Holder, std::string> arguments_;
  std::map<Holder, Holders> sources_;
  std::vector<std::pair<Holders, Holders>> subscripts_;  ///< Of vectors: the array and the index.
};

Type example_element(const reference::program::Leaf& leaf) {
  return example_of(leaf.type.is(Type::Kind::array) ? *leaf.type.element : leaf.type);
}

/// Of the arrays of points, the first that both takes the grid's indices and gives the centres of
/// its queries, or else the first that takes those indices.
std::string points_of(const std::vector<reference::program::Leaf>& leaves, Scalar scalar,
                      const std::set<std::string>& indexed, const std::set<std::string>& centres) {
  std::string first;
  for (const reference::program::Leaf& leaf : leaves) {
    if (!indexed.contains(leaf.name) ||
        example_of(leaf.type) != Type::array(Type::vector(scalar, 3), 1))
      continue;
    if (centres.contains(leaf.name)) return leaf.name;
    if (first.empty()) first = leaf.name;
  }
  return first;
}

}  // namespace

std::vector<ObjectUse> object_uses(const reference::program::Program& program) {
  const std::vector<reference::program::Leaf> leaves = program.leaves();
  const CopyGraph graph(program.typed(program.example()));
  std::map<std::pair<size_t, Object::Kind>, ObjectUse> uses;
  std::set<std::string> centres;
  for (const auto& [function, taker] : graph.takers) {
    const Node& node = *taker;
    const Object::Kind kind = *kind_taken_by(node);
    const bool has_root =
        node.text.starts_with("bvh_query") || node.text.starts_with("mesh_query_ray");
    const bool queries_grid = node.text == "hash_grid_query";
    const std::set<std::string> ids = graph.origins(*function, node[0]);
    const std::set<std::string> roots =
        has_root ? graph.origins(*function, *node.operands.back()) : std::set<std::string>();
    if (queries_grid) centres.merge(graph.origins(*function, node[1]));
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (!ids.contains(leaves[i].name) || example_element(leaves[i]) != Type::of(Scalar::u64))
        continue;
      ObjectUse& use = uses.try_emplace({i, kind}, leaves[i].name, kind).first->second;
      for (const reference::program::Leaf& leaf : leaves) {
        if (roots.contains(leaf.name) && example_element(leaf) == Type::of(Scalar::i32))
          use.roots.insert(leaf.name);
      }
      use.has_groups = use.has_groups || !use.roots.empty() || node.text == "bvh_get_group_root" ||
                       (queries_grid && node.operands.size() == 4);
      use.asks_for_points = use.asks_for_points || node.text == "hash_grid_point_id";
      if (queries_grid) use.scalar = node[1].type.scalar;
    }
  }
  std::vector<ObjectUse> all;
  for (auto& [key, use] : uses) {
    // What seems to be a BVH is then the one that wp.mesh_get_bvh gave.
    const auto mesh = std::ranges::find_if(all, [&](const ObjectUse& earlier) {
      return earlier.leaf == use.leaf && earlier.kind == Object::Kind::mesh;
    });
    if (use.kind == Object::Kind::bvh && mesh != all.end()) {
      mesh->has_groups = mesh->has_groups || use.has_groups;
      mesh->roots.merge(use.roots);
      continue;
    }
    if (use.kind == Object::Kind::grid)
      use.points = points_of(leaves, use.scalar, graph.indexed_by_items(), centres);
    all.push_back(std::move(use));
  }
  return all;
}

}  // namespace adjudge::properties::program
