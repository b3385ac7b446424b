#include "properties/suites/graph/roles.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace adjudge::properties {
namespace {

using graph::Graph;
using graph::Node;
using graph::Primitive;

class RoleFinder {
 public:
  RoleFinder(const Graph& graph, Roles& roles) : nodes_(graph.nodes), roles_(roles) {}

  void look_at(const Node& node) {
    using enum Primitive;
    using Kind = Role::Kind;
    const auto rows_of = [&](int operand, size_t from_end = 1) {
      const Shape& shape = nodes_[node.of[operand]].shape;
      return Lines::along(shape, shape.size() - from_end);
    };
    if (node.op == softmax || node.op == log_softmax || node.op == logsumexp) {
      mark(node.of[0], {.kind = Kind::scores, .lines = rows_of(0)});
    } else if (node.op == variance || node.op == normalize) {
      mark(node.of[0], {.kind = Kind::moments, .lines = rows_of(0)});
      if (node.op == normalize) note_epsilon(node.number);
    } else if (node.op == sum || node.op == cumsum || node.op == mean || node.op == argsort) {
      mark(node.of[0], {.kind = Kind::summed, .lines = rows_of(0)});
    } else if (node.op == matmul) {
      mark(node.of[0], {.kind = Kind::summed, .lines = rows_of(0)});
      mark(node.of[1], {.kind = Kind::summed, .lines = rows_of(1, 2)});
    } else if (node.op == attention) {
      const int64_t keys = rows_of(1, 2).length;
      mark(node.of[0], {.kind = Kind::query, .lines = rows_of(0), .scale = node.number});
      mark(node.of[1], {.kind = Kind::key, .lines = rows_of(1), .positions = keys});
      mark(node.of[2], {.kind = Kind::value, .lines = rows_of(2, 2)});
      if (node.of.size() > 3)
        mark(node.of[3],
             {.kind = rows_of(0).length > 0 ? Kind::bias : Kind::scores, .lines = rows_of(3)});
      roles_.by_position = roles_.by_position || node.causal;
    } else if (node.op == log || node.op == sqrt || node.op == rsqrt) {
      if (const Node& source = origin(node.of[0]); source.op == input)
        role_of(source).positive = true;
      note_epsilon_in(node.of[0]);
    } else if (node.op == divide) {
      note_epsilon_in(node.of[1]);
    } else if (node.op == index) {
      for_each_source(node.of[0], [&](Role& role) {
        const auto extent = static_cast<int64_t>(node.number);
        role.extent = std::min(role.extent.value_or(extent), extent);
      });
    } else if (node.op == scatter && origin(node.of[2]).op != constant) {
      for_each_source(node.of[1], [](Role& role) { role.distinct = true; }, true);
    } else if (node.op == bit_and || node.op == bit_xor) {
      for (const int operand : node.of) {
        const Node& shifted = origin(operand);
        for_each_source(shifted.op == divide ? shifted.of[0] : operand,
                        [](Role& role) { role.packed = true; });
      }
    } else if (node.op == less || node.op == equal) {
      compare(node, node.of[0], node.of[1]);
      compare(node, node.of[1], node.of[0]);
    } else if (node.op == where) {
      // Far lower than any score that is left in.
      constexpr double kMask = -1e3;
      for (const int side : {1, 2}) {
        const Node& fill = origin(node.of[side]);
        if (fill.op == constant && fill.number < kMask) mask(node.of[0], side == 2);
      }
    }
  }

 private:
  Role& role_of(const Node& input) { return roles_.inputs[input.name]; }

  /// The node whose elements `number` merely shows.
  const Node& origin(int number) const {
    const Node& node = nodes_[number];
    const bool shows =
        node.op == Primitive::view || node.op == Primitive::cast || node.op == Primitive::detach;
    return shows ? origin(node.of[0]) : node;
  }

  /// Gives a role to the float inputs that reach a node element by element.
  void mark(int number, Role role) {
    using enum Primitive;
    const Node& node = nodes_[number];
    if (is_integer(node.dtype) || count_of(node.shape) == 0 ||
        !marked_.emplace(number, role.kind).second)
      return;
    if (node.op == input) {
      Role& own = role_of(node);
      if (role.kind <= own.kind) return;
      role.positive = own.positive;
      role.special = own.special;
      own = role;
    } else if (node.op == view) {
      const Shape dense = row_major_strides(node.shape);
      const int64_t stride = role.lines->stride;
      for (size_t axis = 0; axis < dense.size(); ++axis) {
        if (dense[axis] == stride && node.shape[axis] > 1)
          role.lines->stride = std::abs(node.strides[axis]);
      }
      const int64_t span = role.lines->stride * role.lines->length;
      const Shape& whole = nodes_[node.of[0]].shape;
      if (span == 0) return;
      if (count_of(whole) % span != 0) role.lines = Lines::along(whole, whole.size() - 1);
      mark(node.of[0], role);
    } else if (node.op == matmul && role.kind == Role::Kind::scores && role.lines->stride == 1) {
      // Attention in a form of its own, or the logits of a linear layer.
      const Shape& keys = nodes_[node.of[1]].shape;
      const Shape& queries = nodes_[node.of[0]].shape;
      mark(node.of[0], {.kind = Role::Kind::query,
                        .lines = Lines::along(queries, queries.size() - 1),
                        .scale = role.scale});
      mark(node.of[1], {.kind = Role::Kind::key,
                        .lines = Lines::along(keys, keys.size() - 2),
                        .positions = keys.back()});
    } else if (node.op >= cast && node.op <= where) {
      // What is exponentiated or squared on the way need not be a score or a vector any more.
      const bool is_linear = node.op <= negate || node.op == add || node.op == multiply ||
                             node.op == divide || node.op == where;
      if (!is_linear) role.kind = Role::Kind::summed;
      for (const int operand : node.of) {
        const Node& factor = origin(operand);
        if (factor.op != constant || factor.number == 0) continue;
        if (node.op == multiply) role.scale *= factor.number;
        if (node.op == divide) role.scale /= factor.number;
      }
      for (const int operand : node.of) mark(operand, role);
    }
  }

  /// Visits the integer inputs whose own values reach a node or, `computed`, that it follows from.
  void for_each_source(int number, const std::function<void(Role&)>& visit, bool computed = false) {
    using enum Primitive;
    std::set<int> pending{number};
    while (!pending.empty()) {
      const Node& node = nodes_[pending.extract(*pending.rbegin()).value()];
      if (!is_integer(node.dtype) || node.dtype == DType::boolean) continue;
      if (node.op == input) visit(role_of(node));
      if (node.op == gather) pending.insert(node.of[0]);
      const bool passes = node.op == view || node.op == concatenate || node.op == cast ||
                          node.op == detach || node.op == where || node.op == maximum ||
                          node.op == negate;
      if (passes || (computed && (node.op == index || node.op == add || node.op == multiply)))
        pending.insert(node.of.begin(), node.of.end());
    }
  }

  void compare(const Node& comparison, int one, int other) {
    const Node& against = origin(other);
    const Node& source = origin(one);
    if (against.op == Primitive::iota && source.op == Primitive::iota) roles_.by_position = true;
    if (source.op != Primitive::input) return;
    Role& role = role_of(source);
    const bool is_equality = comparison.op == Primitive::equal;
    if (against.op == Primitive::constant && (is_equality || !is_integer(source.dtype)))
      role.special.push_back(against.number);
    if (against.op == Primitive::iota)
      (is_equality ? role.extent : role.length) = count_of(against.shape);
  }

  void mask(int number, bool keeps) {
    using enum Primitive;
    const Node& node = origin(number);
    if (node.op == input) role_of(node).keeps = keeps;
    if (node.op == bit_and || node.op == multiply || node.op == maximum) {
      for (const int operand : node.of) mask(operand, keeps);
    } else if (node.op == bit_xor || node.op == equal) {
      const Node& other = origin(node.of[1]);
      if (other.op == constant)
        mask(node.of[0], keeps == ((other.number != 0) == (node.op == equal)));
    }
  }

  void note_epsilon_in(int number) {
    const Node& node = origin(number);
    if (node.op != Primitive::add && node.op != Primitive::maximum) return;
    for (const int operand : node.of) {
      if (origin(operand).op == Primitive::constant) note_epsilon(origin(operand).number);
    }
  }
  void note_epsilon(double number) {
    if (number > 0 && number < 0.1 && (roles_.epsilon == 0 || number < roles_.epsilon))
      roles_.epsilon = number;
  }

  const std::vector<Node>& nodes_;
  Roles& roles_;
  std::set<std::pair<int, Role::Kind>> marked_;
};

}  // namespace

Roles::Roles(const Graph& graph) {
  RoleFinder finder(graph, *this);
  for (const Node& node : graph.nodes) finder.look_at(node);
  for (const Node& node : graph.nodes) {
    if (node.op == Primitive::input) inputs.try_emplace(node.name);
  }
  for (const Role::Kind kind : {Role::Kind::query, Role::Kind::key}) {
    const auto found =
        std::ranges::find(inputs, kind, [](const auto& entry) { return entry.second.kind; });
    if (found != inputs.end() && found->second.scale != 0) scale *= found->second.scale;
  }
}

bool Roles::has(Role::Kind kind) const {
  return std::ranges::any_of(inputs, [&](const auto& entry) { return entry.second.kind == kind; });
}

}  // namespace adjudge::properties
