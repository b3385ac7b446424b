// Lowering views and elements of tiles, and changes in place. A change gives the variable at the
// root of a view a new value.
#include "core/language/tiles/tiles.hpp"
#include "device/codegen/lowering.hpp"

namespace adjudge::codegen {

Operand Lowering::parameter_for(const Type& type) {
  Operand parameter = builder_.fresh(type);
  Function& function = builder_.function();
  for (ValueId id : leaves_of(parameter)) {
    // The caller shares a tile among the threads, since not all of them may make the call.
    if (uses_.only_indexes && function[id].type.is(Type::Kind::tile)) {
      const Operand all = builder_.fresh(spread_type(function[id].type));
      builder_.know_at_definition(id, all);
      id = all.id;
    }
    function.block.parameters.push_back(id);
  }
  return parameter;
}

Type Lowering::type_of_variable(size_t index) const {
  const Type& type = source_.variables[index].type;
  if (!uses_.roots.contains(index)) return type;
  return Type::tuple(std::vector(type.rank + 1, Type::of(Scalar::i32)));
}

bool Lowering::selects_in_tile(const Node& node) const {
  if (node.is(Node::Kind::variable)) return uses_.roots.contains(node.index);
  return language::is_view(node) ||
         (node.is(Node::Kind::subscript) && node[0].type.is(Type::Kind::tile));
}

Lowering::TilePlace Lowering::locate(const Node& node) {
  if (!selects_in_tile(node)) {
    const Target root = uses_.root_of(node) ? target_of(node) : Target{value_if_running(node)};
    return {root, View::of_whole(builder_, node.type)};
  }
  if (node.is(Node::Kind::variable)) {
    const std::string& root = source_.variables[uses_.roots.at(node.index)].name;
    const std::vector<Operand> layout = variable(source_.variables[node.index].name).items;
    return {{variable(root), root}, {node.type, layout[0], {layout.begin() + 1, layout.end()}}};
  }
  TilePlace place = locate(node[0]);
  const auto operands =
      node.map_operands([&](const Node& index) { return value_if_running(index); }, 1);
  place.view = narrowed(builder_, place.view, node, operands);
  return place;
}

Operand Lowering::read_in_tile(const Node& node) {
  const TilePlace place = locate(node);
  return node.type.is(Type::Kind::tile) ? read_view(builder_, place.root.current, place.view)
                                        : read_element(builder_, place.root.current, place.view);
}

void Lowering::bind_view(size_t variable, const Node& view) {
  set_variable(variable, {.type = type_of_variable(variable), .items = locate(view).view.layout()});
}

void Lowering::overwrite(const Node& target, const Operand& value) {
  if (target.is(Node::Kind::record)) {
    for (size_t i = 0; i < value.items.size(); ++i) overwrite(target[i], value.items[i]);
  } else if (uses_.root_of(target) && target.type.is(Type::Kind::tile)) {
    const TilePlace place = locate(target);
    write(place.root, write_view(builder_, place.root.current, place.view, value));
  } else if (uses_.root_of(target)) {
    write(target_of(target), value);
  }
}

void Lowering::store_element(const Node& target, const std::string& operation,
                             const Operand& value) {
  std::vector<const Node*> parts;
  const Node* element = &target;
  for (; !selects_in_tile(*element); element = &(*element)[0]) parts.insert(parts.begin(), element);
  auto [root, view] = locate(*element);
  Operand first = builder_.index(0);
  for (const Node* part : parts) {
    const Step step{
        part, part->map_operands([&](const Node& index) { return value_if_running(index); }, 1)};
    if (part->is(Node::Kind::field)) {
      root.steps.push_back(step);
      root.current = select(builder_, root.current, step);
    } else {
      first = advanced(builder_, first, first_component_of(builder_, (*part)[0].type, step),
                       builder_.index(1));
    }
  }
  if (root.variable.empty()) return;
  const Operand position = builder_.choose(
      is_running(), [&] { return view.offset; }, [&] { return builder_.index(-1); });
  write(root,
        scatter(builder_, operation, root.current, of_threads(builder_, position, unit_.block_size),
                of_threads(builder_, value, unit_.block_size), first));
}

/// What the callee changes in place comes back after its result.
Operand Lowering::call_with_tiles(const Node& call) {
  if (auto made = calls_made_.extract(&call)) return made.mapped();
  const std::shared_ptr<const Function> callee = callee_of(call);
  const TileUses& uses = unit_.uses_of(*call.callee);
  std::vector<Operand> operands = call.map_operands([&](const Node& argument) {
    if (argument.type.is(Type::Kind::tile)) {
      const TilePlace place = locate(argument);
      return (uses.only_indexes ? spread : read_view)(builder_, place.root.current, place.view);
    }
    const Operand value = value_if_running(argument);
    return !uses.only_indexes ? value : map_leaves(value, [&](ValueId id) {
      const Operand leaf{builder_.function()[id].type, id};
      return leaf.type.is(Type::Kind::tile)
                 ? spread(builder_, leaf, View::of_whole(builder_, leaf.type)).id
                 : id;
    });
  });
  if (unit_.is_in_step(*call.callee)) operands.push_back(is_running());
  std::vector<Type> results{call.type};
  for (const size_t parameter : uses.changed_parameters) {
    const std::optional<size_t> root = uses_.root_of(call[parameter]);
    const auto shares = [&](const auto& other) {
      return holds_tiles(other->type) && uses_.root_of(*other) == root;
    };
    if (root && std::ranges::count_if(call.operands, shares) > 1)
      lack("passing one tile twice to '{}', which changes it, is not supported", callee->name);
    results.push_back(call[parameter].type);
  }
  const Operand all =
      builder_.emit({.op = Op::call, .callee = callee}, operands, Type::tuple(results));
  for (size_t i = 1; const size_t parameter : uses.changed_parameters)
    overwrite(call[parameter], all.items[i++]);
  return all.items[0];
}

}  // namespace adjudge::codegen
