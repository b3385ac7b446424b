#include "properties/suites/program/indexing.hpp"

#include <algorithm>
#include <utility>

namespace adjudge::properties::program {
namespace {

using language::Function;
using language::Node;

/// What a value may come from, by the names of leaves.
struct Provenance {
  std::set<std::string> places;    ///< The arrays and structs that it may be, or be a part of.
  std::set<std::string> integers;  ///< What it is computed from. Of a view, what its offset is.

  void add(const Provenance& other) {
    places.insert(other.places.begin(), other.places.end());
    integers.insert(other.integers.begin(), other.integers.end());
  }
  auto operator<=>(const Provenance&) const = default;
};

class IndexFlow {
 public:
  explicit IndexFlow(const reference::program::Program& program) : leaves_(program.leaves()) {
    const Function& kernel = program.typed(program.example());
    std::vector<Provenance> arguments;
    arguments.reserve(kernel.parameters);
    for (size_t i = 0; i < kernel.parameters; ++i)
      arguments.push_back(named({kernel.variables[i].name}, kernel.variables[i].type));
    call(kernel, arguments, false);
  }

  Indexing result;

 private:
  struct Frame {
    std::vector<Provenance> variables;
    Provenance returned;
    bool is_in_while = false;
  };

  static Provenance named(std::set<std::string> names, const language::Type& type) {
    if (!type.is_number()) return {.places = std::move(names)};
    return {.integers = is_integer(type.scalar) ? std::move(names) : std::set<std::string>()};
  }

  static bool is_within(const std::string& leaf, const std::string& place) {
    return leaf == place || leaf.starts_with(place + ".");
  }

  Provenance call(const Function& function, const std::vector<Provenance>& arguments,
                  bool is_in_while) {
    const std::tuple key(&function, arguments, is_in_while);
    if (const auto known = calls_.find(key); known != calls_.end()) return known->second;
    Frame frame{.variables = arguments, .is_in_while = is_in_while};
    frame.variables.resize(function.variables.size());
    for (std::vector<Provenance> before; before != frame.variables;) {
      before = frame.variables;
      run(function.body, frame);
    }
    return calls_[key] = frame.returned;
  }

  void run(const std::vector<language::Statement>& block, Frame& frame) {
    using Kind = language::Statement::Kind;
    for (const language::Statement& statement : block) {
      const bool was_in_while = frame.is_in_while;
      frame.is_in_while = was_in_while || statement.kind == Kind::while_loop;
      const Provenance value = statement.value ? of(*statement.value, frame) : Provenance();
      if (statement.kind == Kind::return_value) frame.returned.add(value);
      // A range's end is a count, and no offset.
      if (statement.kind == Kind::for_loop && statement.value->is(Node::Kind::record))
        frame.variables[statement.variable].add(of((*statement.value)[0], frame));
      run(statement.body, frame);
      run(statement.otherwise, frame);
      frame.is_in_while = was_in_while;
    }
  }

  void note_access(const Provenance& access, const Frame& frame) {
    for (const std::string& place : access.places) {
      for (const reference::program::Leaf& leaf : leaves_) {
        if (!is_within(leaf.name, place)) continue;
        result.sources[leaf.name].insert(access.integers.begin(), access.integers.end());
        if (frame.is_in_while && access.integers.contains(leaf.name))
          result.links.insert(leaf.name);
      }
    }
  }

  Provenance field_of(const Node& node, const Provenance& whole) const {
    std::set<std::string> names;
    for (const std::string& place : whole.places) {
      const std::string name = place + "." + node[0].type.fields()[node.index].first;
      const auto has_it = [&](const auto& leaf) { return is_within(leaf.name, name); };
      // A struct that the kernel has made holds arrays under their own names.
      names.insert(std::ranges::any_of(leaves_, has_it) ? name : place);
    }
    Provenance field = named(std::move(names), node.type);
    field.add({.integers = whole.integers});
    return field;
  }

  void assign(const Node& target, const Provenance& value, Frame& frame) {
    if (target.is(Node::Kind::variable)) {
      frame.variables[target.index].add(value);
    } else if (target.is(Node::Kind::record)) {
      for (const auto& part : target.operands) assign(*part, value, frame);
    } else if (!target.operands.empty() && !target.is_in_memory()) {
      assign(target[0], value, frame);
    }
  }

  Provenance of(const Node& node, Frame& frame) {
    if (node.is(Node::Kind::variable)) return frame.variables[node.index];
    const std::vector<Provenance> operands =
        node.map_operands([&](const Node& operand) { return of(operand, frame); });
    if (node.is(Node::Kind::call)) return call(*node.callee, operands, frame.is_in_while);
    if (node.is(Node::Kind::field)) return field_of(node, operands[0]);
    if (node.is(Node::Kind::update)) assign(node[0], operands[1], frame);
    if (node.is(Node::Kind::assignment)) {
      for (size_t i = 1; i < operands.size(); ++i) assign(node[i], operands[0], frame);
      return operands[0];
    }
    Provenance all;
    for (const Provenance& operand : operands) all.add(operand);
    const bool takes_array = !operands.empty() && node[0].type.is(language::Type::Kind::array) &&
                             !node.type.is(language::Type::Kind::array);
    if (takes_array) note_access(all, frame);
    if (takes_array && node.is(Node::Kind::subscript)) return named(all.places, node.type);
    if (!node.type.is_number()) return all;
    return {.integers = is_integer(node.type.scalar) && !takes_array ? std::move(all.integers)
                                                                     : std::set<std::string>()};
  }

  std::vector<reference::program::Leaf> leaves_;
  std::map<std::tuple<const Function*, std::vector<Provenance>, bool>, Provenance> calls_;
};

}  // namespace

Indexing indexing_of(const reference::program::Program& program) {
  return IndexFlow(program).result;
}

}  // namespace adjudge::properties::program
