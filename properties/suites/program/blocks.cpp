#include "properties/suites/program/blocks.hpp"

#include <map>

#include "core/language/tiles/tiles.hpp"

namespace adjudge::properties::program {
namespace {

using language::Node;

/// Follows the last index of wp.tid() through a function and those that it calls.
class IndexUses {
 public:
  /// `varying` are the parameters that depend on it. With `finds_blocks`, the kernel is taken to
  /// work out its block by division, and to give collective primitives each thread's own values.
  IndexUses(const language::Function& function, bool finds_blocks, std::set<size_t> varying = {})
      : function_(function), finds_blocks_(finds_blocks), varying_(std::move(varying)) {
    for (const language::Statement& top : function.body) {
      top.for_each(
          [&](const language::Statement& statement) { visit(statement, &statement == &top); });
    }
  }

  bool places_tiles = false;  ///< It says where a tile lies, or what it holds.
  bool guards_tiles = false;  ///< It decides whether a thread comes to a collective primitive.
  bool picks_elements = false;
  int extent = 0;  ///< Of an axis of a tile that it indexes with no condition, if any.

 private:
  bool varies(const Node& node) const {
    if (node.is(Node::Kind::variable)) return varying_.contains(node.index);
    if (finds_blocks_ &&
        (node.text == "floordiv" || node.text == "div" || node.text == "rshift" ||
         language::is_collective(node) || (node.callee != nullptr && node.callee->is_cooperative)))
      return false;
    return std::ranges::any_of(node.operands, [&](auto& operand) { return varies(*operand); });
  }

  void visit(const language::Statement& statement, bool is_unconditional) {
    if (!statement.value) return;
    if (statement.kind != language::Statement::Kind::expression && varies(*statement.value)) {
      if (statement.kind == language::Statement::Kind::for_loop)
        varying_.insert(statement.variable);
      guards_tiles = guards_tiles || statement.has(language::is_collective);
      statement.for_each([&](const language::Statement& inner) {
        may_have_left_ |=
            &inner != &statement && inner.kind == language::Statement::Kind::return_value;
      });
    }
    statement.value->has([&](const Node& node) {
      visit(node, is_unconditional && !may_have_left_);
      return false;
    });
  }

  void visit(const Node& node, bool is_unconditional) {
    guards_tiles = guards_tiles || (may_have_left_ && language::is_collective(node));
    if (node.text.starts_with("tile_load") || node.text.starts_with("tile_store") ||
        node.text.starts_with("tile_atomic"))
      places_tiles = places_tiles || varies(node[0]) || varies(node[1]);
    places_tiles = places_tiles || (language::is_collective(node) && varies(node));
    if (node.is(Node::Kind::call) && node.callee->is_cooperative) follow(node);
    if (node.is(Node::Kind::assignment)) assign(node);
    if (!node.is_in_tile() || !node[0].type.is(language::Type::Kind::tile)) return;
    for (size_t i = 1; i < node.operands.size(); ++i) {
      picks_elements = picks_elements || varies(node[i]);
      if (is_unconditional && node[i].is(Node::Kind::variable) && node[i].index == index_)
        extent = node[0].type.extents.at(i - 1);
    }
  }

  void assign(const Node& node) {
    const bool unpacks = node[1].is(Node::Kind::record) && !node[1].operands.empty();
    const Node& target = unpacks ? *node[1].operands.back() : node[1];
    if (!target.is(Node::Kind::variable)) return;
    if (node[0].text == "tid" &&
        (unpacks ? std::ssize(node[1].operands) : 1) == function_.task_axes)
      index_ = target.index;
    if (index_ == target.index || varies(node[0])) varying_.insert(target.index);
  }

  void follow(const Node& call) {
    std::set<size_t> parameters;
    for (size_t i = 0; i < call.operands.size(); ++i) {
      if (varies(call[i])) parameters.insert(i);
    }
    if (parameters.empty() || !followed_.emplace(call.callee, parameters).second) return;
    const IndexUses inner(*call.callee, finds_blocks_, parameters);
    places_tiles = places_tiles || inner.places_tiles;
    guards_tiles = guards_tiles || inner.guards_tiles;
    picks_elements = picks_elements || inner.picks_elements;
  }

  const language::Function& function_;
  bool finds_blocks_;
  std::set<size_t> varying_;
  std::optional<size_t> index_;  ///< The variable that holds it.
  bool may_have_left_ = false;
  std::set<std::pair<const language::Function*, std::set<size_t>>> followed_;
};

/// As in `_, lane = wp.tid()`.
bool reads_only_last_index(const language::Function& kernel) {
  std::map<size_t, int> reads;  // By variable. Being a target of wp.tid() is none.
  std::set<size_t> others;
  for (const language::Statement& statement : kernel.body) {
    statement.has([&](const Node& node) {
      if (node.is(Node::Kind::variable)) ++reads[node.index];
      const bool unpacks = node.is(Node::Kind::assignment) && node[0].text == "tid";
      for (size_t i = 0; unpacks && i + 1 < node[1].operands.size(); ++i) {
        others.insert(node[1][i].index);
        --reads[node[1][i].index];
      }
      return false;
    });
  }
  return !others.empty() && std::ranges::all_of(others, [&](size_t i) { return reads[i] == 0; });
}

bool is_refused(const language::Function& function) {
  return std::ranges::any_of(function.body, [](const language::Statement& statement) {
    return statement.has([](const Node& node) { return node.refusal.has_value(); });
  });
}

}  // namespace

Blocks blocks_for(const reference::program::Program& program) {
  reference::program::Instance instance = program.example();
  const language::Function* kernel = &program.typed(instance);
  Blocks blocks;
  if (!kernel->is_cooperative && !reference::program::tells_lanes_apart(*kernel)) return blocks;
  const std::optional<int> launched = program.file().launched_block(program.kernel());
  // wp.untile takes only a tile as long as the block.
  for (const int size : {launched.value_or(64), 128, 256, 16, 8}) {
    instance.block_size = size;
    if (!is_refused(*kernel) || is_refused(program.typed(instance))) continue;
    kernel = &program.typed(instance);
    blocks.size = size;
  }
  const bool has_lanes = reference::program::tells_lanes_apart(*kernel);
  const IndexUses uses(*kernel, true);
  const IndexUses at_all(*kernel, false);
  blocks.last_index_is_lane = kernel->task_axes > 0 && !uses.places_tiles &&
                              (has_lanes || (uses.picks_elements && !uses.guards_tiles) ||
                               (!at_all.places_tiles && !at_all.guards_tiles));
  if (blocks.last_index_is_lane && uses.extent > 0 && uses.extent <= 1024 && !has_lanes)
    blocks.size = uses.extent;
  blocks.is_single = blocks.last_index_is_lane && reads_only_last_index(*kernel);
  if (launched && (has_lanes || blocks.last_index_is_lane)) blocks.size = *launched;
  return blocks;
}

}  // namespace adjudge::properties::program
