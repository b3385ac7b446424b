#include "device/codegen/tile_uses.hpp"

#include <functional>

#include "core/language/tiles/tiles.hpp"

namespace adjudge::codegen {
namespace {

using language::Node;

bool writes_in_tile(const Node& target) {
  return target.is_in_tile() || (target.is(Node::Kind::record) &&
                                 std::ranges::any_of(target.operands, [](const auto& part) {
                                   return writes_in_tile(*part);
                                 }));
}

/// The variable that `node` is, or is a part or a view of.
std::optional<size_t> variable_under(const Node& node) {
  if (node.is(Node::Kind::variable)) return node.index;
  const bool is_part = node.is(Node::Kind::field) || node.is(Node::Kind::subscript);
  return is_part || language::is_view(node) ? variable_under(node[0]) : std::nullopt;
}

template <class Visit>
void for_each_node(const language::Statement& statement, const Visit& visit) {
  statement.has([&](const Node& node) {
    visit(node);
    return false;
  });
}

}  // namespace

bool holds_tiles(const language::Type& type) {
  return type.is(language::Type::Kind::tile) ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return holds_tiles(field.second); });
}

bool stores_element(const Node& node) {
  if (node.is(Node::Kind::update)) return node[0].is_in_tile();
  return node.is(Node::Kind::assignment) &&
         std::any_of(node.operands.begin() + 1, node.operands.end(),
                     [](const auto& target) { return writes_in_tile(*target); });
}

const TileUses& TileUses::of(const language::Function& function, Known& known) {
  if (!known.contains(&function)) known.emplace(&function, TileUses(function, known));
  return known.at(&function);
}

TileUses::TileUses(const language::Function& function, Known& known) : known_(&known) {
  for (const language::Statement& statement : function.body) {
    for_each_node(statement, [&](const Node& node) {
      stores_elements = stores_elements || leads_to_store(node);
      if (node.is(Node::Kind::subscript) || node.text == "tile_reshape")
        indexed_.insert(variable_under(node[0]).value_or(SIZE_MAX));
      if (!node.is(Node::Kind::assignment) || node.overwrites) return;
      for (size_t i = 1; i < node.operands.size(); ++i) note_binding(node[i], &node[0]);
      // A view that goes to several names is a copy here.
      for (size_t i = 1; node.operands.size() > 2 && i < node.operands.size(); ++i)
        note_binding(node[i], nullptr);
    });
    statement.for_each([&](const language::Statement& each) {
      returns_view_ |= each.kind == language::Statement::Kind::return_value && each.value &&
                       language::is_view(*each.value);
    });
  }
  choose_views(function);
  only_indexes = !function.is_cooperative && !stores_elements && !holds_tiles(function.result);
}

bool TileUses::leads_to_store(const Node& node) const {
  return stores_element(node) ||
         (node.is(Node::Kind::call) && of(*node.callee, *known_).stores_elements);
}

void TileUses::note_binding(const Node& target, const Node* value) {
  if (target.is(Node::Kind::record)) {
    const bool is_listed = value != nullptr && value->is(Node::Kind::record);
    for (size_t i = 0; i < target.operands.size(); ++i) {
      note_binding(target[i], is_listed ? &(*value)[i] : nullptr);
      // A view that is unpacked is a copy here.
      if (is_listed) note_binding(target[i], nullptr);
    }
  }
  if (!target.is(Node::Kind::variable) || !holds_tiles(target.type)) return;
  const Node* base = value;
  while (base != nullptr && language::is_view(*base)) base = &(*base)[0];
  const bool is_plain_view = base != value && base->is(Node::Kind::variable);
  bindings_.emplace(target.index, is_plain_view ? base->index : target.index);
  if (base == nullptr || !base->is(Node::Kind::call) || !of(*base->callee, *known_).returns_view_)
    return;
  for (const auto& argument : base->operands) {
    const std::optional<size_t> shared = variable_under(*argument);
    if (shared && holds_tiles(argument->type)) bindings_.emplace(target.index, *shared);
  }
}

void TileUses::choose_views(const language::Function& function) {
  // A view of a view has the root of that, which an earlier round has found.
  for (size_t before = SIZE_MAX; before != roots.size();) {
    before = roots.size();
    for (size_t variable = function.parameters; variable < function.variables.size(); ++variable) {
      std::set<size_t> bases;
      for (auto [at, end] = bindings_.equal_range(variable); at != end; ++at)
        bases.insert(roots.contains(at->second) ? roots.at(at->second) : at->second);
      if (bases.size() == 1 && !bases.contains(variable) && !roots.contains(*bases.begin()))
        roots[variable] = *bases.begin();
    }
  }
  const auto root = [&](size_t variable) {
    return roots.contains(variable) ? roots.at(variable) : variable;
  };
  for (auto& view : roots) {
    while (roots.contains(view.second)) view.second = root(view.second);
  }
  std::set<size_t> changed;
  for (const language::Statement& statement : function.body)
    for_each_node(statement, [&](const Node& node) { add_changes(node, changed); });
  for (const auto& [variable, base] : bindings_) {
    const std::string& name = function.variables[variable].name;
    if (root(variable) != root(base) &&
        (changed.contains(root(variable)) || changed.contains(root(base))))
      language::lack(
          "changing a tile in place is not supported where '{}' may or may not be a view of it",
          name);
    if (variable < function.parameters && changed.contains(variable))
      language::lack(
          "both assigning to the parameter '{}' and changing it in place is not supported", name);
  }
  for (const size_t variable : changed) {
    if (variable < function.parameters) changed_parameters.push_back(variable);
  }
  // Where a copy does as well, the root's name is free to go to another tile.
  for (const size_t variable : indexed_) changed.insert(root(variable));
  std::erase_if(roots, [&](const auto& view) {
    return bindings_.count(view.second) > 1 && !changed.contains(view.second);
  });
}

std::optional<size_t> TileUses::root_of(const Node& node) const {
  const std::optional<size_t> variable = variable_under(node);
  return variable && roots.contains(*variable) ? roots.at(*variable) : variable;
}

void TileUses::add_changes(const Node& node, std::set<size_t>& changed) const {
  const std::function<void(const Node&)> add = [&](const Node& target) {
    if (target.is(Node::Kind::record)) {
      for (const auto& part : target.operands) add(*part);
    } else if (const auto root = root_of(target);
               root && (target.is_in_tile() || !stores_element(node))) {
      changed.insert(*root);
    }
  };
  if (node.is(Node::Kind::call)) {
    for (const size_t parameter : of(*node.callee, *known_).changed_parameters)
      add(node[parameter]);
  } else if (node.is(Node::Kind::update)) {
    if (stores_element(node)) add(node[0]);
  } else if (node.overwrites || stores_element(node)) {
    for (size_t i = 1; i < node.operands.size(); ++i) add(node[i]);
  }
}

std::set<size_t> TileUses::changed_by(const language::Statement& loop) const {
  std::set<size_t> changed = loop.assigned();
  for_each_node(loop, [&](const Node& node) { add_changes(node, changed); });
  for (const auto& [view, root] : roots) {
    if (changed.contains(root)) changed.insert(view);
  }
  return changed;
}

}  // namespace adjudge::codegen
