// The threads of a block, for a kernel in which they differ. They share one Thread's memory. Each
// runs by itself up to the next tile builtin, which then runs once for all.
#include <algorithm>

#include "reference/program/call.hpp"
#include "reference/program/interpreter.hpp"

namespace adjudge::reference::program {
namespace {

bool is_collective_primitive(std::string_view name) {
  return name.starts_with("tile") || name == "untile";
}

bool is_collective(const Node& node) {
  if (node.is(Node::Kind::call))
    return std::ranges::any_of(node.callee->primitives, is_collective_primitive);
  return node.is(Node::Kind::builtin) && is_collective_primitive(node.text);
}

bool is_same(const Value& a, const Value& b) {
  if (const auto* array = a.as<Array>())
    return array->name == b.as<Array>()->name && array->offset == b.as<Array>()->offset;
  return std::ranges::equal(a.data().words, b.data().words, [](const Word& x, const Word& y) {
    return x.integer == y.integer && !(x.real.value() < y.real.value()) &&
           !(x.real.value() > y.real.value());
  });
}

class Lanes {
 public:
  using Flow = Interpreter::Flow;

  Lanes(Thread& thread, const language::Function& function,
        const std::vector<std::vector<Value>>& arguments)
      : thread_(thread), function_(function) {
    for (const std::vector<Value>& own : arguments) lanes_.emplace_back(thread, function, own);
  }

  void run() { execute(function_.body, true); }

 private:
  template <class Action>
  auto each(const Action& action) {
    std::vector<decltype(action(lanes_[0]))> results;
    for (Interpreter& lane : lanes_) {
      thread_.lane = static_cast<int>(results.size());
      results.push_back(action(lane));
    }
    thread_.lane.reset();
    return results;
  }

  template <class Action>
  auto agreed(const Action& action) {
    const auto results = each(action);
    if (std::ranges::count(results, results[0]) < std::ssize(results))
      lack("threads of a block that part ways around a tile builtin are not supported");
    return static_cast<decltype(action(lanes_[0]))>(results[0]);
  }

  /// After the last tile builtin of a function, the threads may end as they like.
  Flow execute(std::span<const Statement> block, bool is_last = false) {
    Flow flow = Flow::next;
    while (!block.empty() && flow == Flow::next) {
      const auto joint = std::ranges::find_if(block, [](auto& s) { return s.has(is_collective); });
      const auto alone = block.first(joint - block.begin());
      const auto run_alone = [&](Interpreter& lane) { return lane.execute(alone); };
      const bool ends = is_last && joint == block.end();
      flow = language::at(block[0].where, function_.name, [&] {
        return alone.empty() ? together(block[0]) : ends ? each(run_alone)[0] : agreed(run_alone);
      });
      block = block.subspan(std::max<size_t>(alone.size(), 1));
    }
    return flow;
  }

  bool holds(const Node& condition) {
    prepare(condition);
    return agreed([&](Interpreter& lane) { return lane.holds(condition); });
  }

  Flow together(const Statement& statement) {
    thread_.line = statement.where.place();
    thread_.reach(statement.where);
    if (statement.kind == Statement::Kind::block) return execute(statement.body);
    if (statement.kind == Statement::Kind::branch)
      return execute(holds(*statement.value) ? statement.body : statement.otherwise);
    const bool is_while = statement.kind == Statement::Kind::while_loop;
    if (!is_while) prepare(*statement.value, statement.kind != Statement::Kind::expression);
    if (!is_while && statement.kind != Statement::Kind::for_loop)
      return agreed([&](Interpreter& lane) { return lane.execute({&statement, 1}); });

    const Progression trips =
        is_while ? Progression() : agreed([&](auto& lane) { return lane.trips_of(statement); });
    for (int64_t trip = 0; is_while ? holds(*statement.value) : trip < trips.count; ++trip) {
      for (Interpreter& lane : lanes_) {
        if (!is_while) lane.variables[statement.variable] = Data::integer(trips.at(trip));
      }
      const Flow flow = execute(statement.body);
      if (flow == Flow::returned) return flow;
      if (flow == Flow::break_loop) break;
    }
    return Flow::next;
  }

  /// Works out the collective parts of an expression, so that each lane can evaluate the rest.
  void prepare(const Node& node, bool is_used = true) {
    const bool may_skip = node.is(Node::Kind::conditional) || node.is(Node::Kind::logical);
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (may_skip && i > 0 && node[i].has(is_collective))
        lack("a tile builtin that a condition may pass over is not supported");
      prepare(node[i]);
    }
    if (!is_collective(node)) return;
    const std::vector<Value> results = language::at(node.where, function_.name, [&] {
      const auto operands = each([&](Interpreter& lane) { return lane.operands_of(node); });
      if (node.is(Node::Kind::builtin)) return primitive(node, operands, is_used);
      Lanes callee(thread_, *node.callee, operands);
      callee.run();
      return callee.each([](Interpreter& lane) { return lane.finish(); });
    });
    for (size_t i = 0; i < lanes_.size(); ++i) lanes_[i].prepared[&node] = results[i];
  }

  /// A tile's last axis runs over the lanes.
  std::vector<Value> primitive(const Node& node, const std::vector<std::vector<Value>>& operands,
                               bool is_used) {
    const size_t count = lanes_.size();
    if (node.text == "tile") {
      require_supported(node.type);
      Data tile{node.type};
      for (size_t i = 0; std::cmp_less(i, node.type.count()); ++i)
        tile.words.push_back(operands[i % count][0].data().words[i / count]);
      return {count, tile};
    }
    for (const std::vector<Value>& own : operands) {
      if (!std::ranges::equal(own, operands[0], is_same))
        throw Undetermined(fmt::format("a block's threads give wp.{} different values", node.text));
    }
    if (node.text != "untile")
      return {count, call_primitive({node.text, node, operands[0], thread_, is_used})};
    std::vector<Value> own(count, Data{node.type});
    for (size_t i = 0; const Word& word : operands[0][0].data().words)
      own[i++ % count].as<Data>()->words.push_back(word);
    return own;
  }

  Thread& thread_;
  const language::Function& function_;
  std::vector<Interpreter> lanes_;
};

}  // namespace

void run_lanes(Thread& block, const language::Function& kernel,
               const std::vector<Value>& arguments) {
  const auto count = static_cast<size_t>(block.launch().options.tile_block);
  Lanes(block, kernel, {count, arguments}).run();
}

}  // namespace adjudge::reference::program
