// The threads of a block, for a kernel in which they differ. They share one Thread's memory. Each
// runs by itself up to the next statement on which they cooperate. Those that take the same way
// through a branch or a loop go through it together.
#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/language/tiles/tiles.hpp"
#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

using LaneSet = std::vector<int>;

/// Whether each thread does its own share of the elements, so that some threads may be missing.
bool suits_part_of_block(const Node& node) {
  static const std::set<std::string, std::less<>> kByShares{
      "tile",       "untile",      "tile_from_thread", "tile_sync",   "tile_zeros",
      "tile_empty", "tile_full",   "tile_arange",      "tile_copy",   "tile_map",
      "tile_load",  "tile_store",  "tile_atomic_add",  "tile_sum",    "tile_min",
      "tile_max",   "tile_argmin", "tile_argmax",      "tile_reduce", "tile_random"};
  const bool has_axis = node.operands.size() == 2 && node[0].type.is(Kind::tile) &&
                        node[1].is(Node::Kind::constant) && node.text != "tile_map";
  return !node.text.starts_with("tile") || (kByShares.contains(node.text) && !has_axis);
}

/// One call of a function, by some threads of a block.
class Lanes {
 public:
  using Flow = Interpreter::Flow;
  /// Whether a statement has a cooperative node, once that has been asked.
  using Joints = std::unordered_map<const Statement*, bool>;

  Lanes(Thread& thread, Joints& joints, const language::Function& function)
      : thread_(thread), joints_(joints), function_(function) {}

  void run(const LaneSet& lanes, const std::vector<std::vector<Value>>& arguments) {
    interpreters_.resize(lanes.back() + 1);
    flows_.resize(interpreters_.size(), Flow::next);
    for (size_t i = 0; i < lanes.size(); ++i)
      interpreters_[lanes[i]].emplace(thread_, function_, arguments[i]);
    execute(function_.body, lanes);
  }

 private:
  /// action(interpreter) of each thread.
  template <class Action>
  auto each(const LaneSet& lanes, const Action& action) {
    std::vector<decltype(action(*interpreters_[0]))> results;
    results.reserve(lanes.size());
    for (const int lane : lanes) {
      thread_.lane = lane;
      results.push_back(action(*interpreters_[lane]));
    }
    thread_.lane.reset();
    return results;
  }

  /// The threads for which test(interpreter) is false, and those for which it is true.
  template <class Test>
  std::array<LaneSet, 2> split(const LaneSet& lanes, const Test& test) {
    std::array<LaneSet, 2> sides;
    for (size_t i = 0; const bool outcome : each(lanes, test))
      sides.at(outcome ? 1 : 0).push_back(lanes[i++]);
    return sides;
  }

  std::array<LaneSet, 2> split_by(const Node& condition, const LaneSet& lanes) {
    prepare(condition, lanes);
    return split(lanes, [&](Interpreter& own) { return own.holds(condition); });
  }

  bool is_joint(const Statement& statement) {
    const auto [known, fresh] = joints_.try_emplace(&statement);
    if (fresh) known->second = statement.has(language::is_cooperative);
    return known->second;
  }

  void execute_alone(std::span<const Statement> block, const LaneSet& lanes) {
    each(lanes, [&](Interpreter& own) { return flows_[*thread_.lane] = own.execute(block); });
  }

  void execute(std::span<const Statement> block, LaneSet lanes) {
    while (!block.empty() && !lanes.empty()) {
      const auto joint = std::ranges::find_if(block, [&](auto& s) { return is_joint(s); });
      const auto alone = block.first(joint - block.begin());
      language::at(block[0].where, function_.name, [&] {
        alone.empty() ? together(block[0], lanes) : execute_alone(alone, lanes);
      });
      block = block.subspan(std::max<size_t>(alone.size(), 1));
      std::erase_if(lanes, [&](int lane) { return flows_[lane] != Flow::next; });
    }
  }

  void together(const Statement& statement, const LaneSet& lanes) {
    thread_.line = statement.where.place();
    thread_.reach(statement.where);
    if (statement.kind == Statement::Kind::block) return execute(statement.body, lanes);
    if (statement.kind == Statement::Kind::for_loop ||
        statement.kind == Statement::Kind::while_loop)
      return loop(statement, lanes);
    if (statement.kind == Statement::Kind::branch) {
      const auto [others, takers] = split_by(*statement.value, lanes);
      execute(statement.body, takers);
      return execute(statement.otherwise, others);
    }
    const Node& node = *statement.value;
    prepare(node, lanes, statement.kind != Statement::Kind::expression);
    const bool stores_element = !node.overwrites && !node.is(Node::Kind::call) &&
                                !node.is(Node::Kind::builtin) && language::is_cooperative(node);
    if (stores_element && node.is(Node::Kind::assignment))
      hand_out(node[0], lanes,
               each(lanes, [&](Interpreter& own) { return own.evaluate(node[0]); }));
    execute_alone({&statement, 1}, lanes);
    if (stores_element) thread_.barrier();
  }

  void loop(const Statement& statement, LaneSet lanes) {
    const bool is_for = statement.kind == Statement::Kind::for_loop;
    std::vector<Progression> trips(interpreters_.size());
    if (is_for) {
      prepare(*statement.value, lanes);
      each(lanes, [&](Interpreter& own) { return trips[*thread_.lane] = own.trips_of(statement); });
    }
    for (int64_t trip = 0; !lanes.empty(); ++trip) {
      const auto advances = [&](Interpreter& own) {
        const Progression& range = trips[*thread_.lane];
        if (trip < range.count) own.variables[statement.variable] = Data::integer(range.at(trip));
        return trip < range.count;
      };
      thread_.count_step();
      lanes = (is_for ? split(lanes, advances) : split_by(*statement.value, lanes))[1];
      execute(statement.body, lanes);
      std::erase_if(lanes, [&](int lane) {
        return flows_[lane] == Flow::returned ||
               std::exchange(flows_[lane], Flow::next) == Flow::break_loop;
      });
    }
  }

  void hand_out(const Node& node, const LaneSet& lanes, std::vector<Value> values) {
    for (size_t i = 0; i < lanes.size(); ++i)
      interpreters_[lanes[i]]->prepared[&node] = std::move(values[i]);
  }

  /// Works out the collective parts of an expression, so that each thread can evaluate the rest.
  void prepare(const Node& node, const LaneSet& lanes, bool is_used = true) {
    if (lanes.empty() || !node.has(language::is_cooperative)) return;
    if (node.is(Node::Kind::conditional) || node.is(Node::Kind::logical))
      return prepare_choice(node, lanes);
    for (const auto& operand : node.operands) prepare(*operand, lanes);
    const bool is_call = node.is(Node::Kind::call);
    if (is_call ? !node.callee->is_cooperative : !language::is_collective(node)) return;
    hand_out(node, lanes, language::at(node.where, function_.name, [&] {
               const auto operands =
                   each(lanes, [&](Interpreter& own) { return own.operands_of(node); });
               if (!is_call) return collective({node, lanes, operands, thread_}, is_used);
               Lanes callee(thread_, joints_, *node.callee);
               callee.run(lanes, operands);
               thread_.line = node.where.place();
               return callee.each(lanes, [](Interpreter& own) { return own.finish(); });
             }));
  }

  /// Only the threads that evaluate a side take part in it.
  void prepare_choice(const Node& node, const LaneSet& lanes) {
    prepare(node[0], lanes);
    const std::array<LaneSet, 2> sides = split(lanes, [&](Interpreter& own) {
      const Data truth = own.decide(node[0]);
      own.prepared[&node[0]] = truth;
      return truth.words[0].integer != 0;
    });
    prepare(node[1], sides.at(node.text == "or" ? 0 : 1));
    if (node.is(Node::Kind::conditional)) prepare(node[2], sides[0]);
  }

  std::vector<Value> collective(const Exchange& exchange, bool is_used) {
    const Node& node = exchange.node;
    thread_.barrier();
    if (!thread_.gather(exchange.lanes)) {
      throw Undetermined(
          fmt::format("threads of a block part ways before the tile builtin on {}", thread_.line));
    }
    const int block = thread_.launch().options.tile_block;
    const bool is_partial = std::ssize(exchange.lanes) < block;
    if (is_partial && !suits_part_of_block(node))
      throw Undetermined(fmt::format("wp.{} needs all threads of its block", node.text));
    if (std::optional<std::vector<Value>> own = call_exchange(exchange)) return std::move(*own);
    if (node.overwrites) {
      const Value& value =
          node[0].type.is(Kind::tile) ? exchange.agreed(0) : exchange.operands[0][0];
      overwrite(exchange.agreed(1), value, thread_);
      std::vector<Value> values;
      values.reserve(exchange.operands.size());
      for (const std::vector<Value>& own : exchange.operands) values.push_back(own[0]);
      return values;
    }
    for (size_t i = 0; i < node.operands.size(); ++i) exchange.agreed(i);
    const Value result = call_primitive({node.text, node, exchange.operands[0], thread_, is_used});
    const auto* tile = result.as<Tile>();
    for (int i = 0; is_partial && tile != nullptr && i < tile->type.count(); ++i) {
      if (!thread_.holds(i)) tile->at(i) = {};
    }
    return {exchange.lanes.size(), result};
  }

  Thread& thread_;
  Joints& joints_;
  const language::Function& function_;
  // By lane.
  std::vector<std::optional<Interpreter>> interpreters_;
  std::vector<Flow> flows_;
};

}  // namespace

void run_lanes(Thread& block, const language::Function& kernel,
               const std::vector<Value>& arguments) {
  LaneSet lanes(block.launch().lanes_at(block.coordinates()));
  std::iota(lanes.begin(), lanes.end(), 0);
  Lanes::Joints joints;
  Lanes(block, joints, kernel).run(lanes, {lanes.size(), arguments});
  block.barrier();
}

}  // namespace adjudge::reference::program
