#include "properties/suites/program/untangle.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace adjudge::properties::program {
namespace {

constexpr int kMostMoves = 12;

/// A table's values become `factor * value + shift`.
struct TableMove {
  int64_t factor;
  int64_t shift;
};

/// The made-up arrays that the indices of `array` come from.
std::vector<const Leaf*> tables_behind(const Untangling& how, const std::string& array) {
  std::vector<const Leaf*> tables;
  const auto sources = how.indexing.sources.find(array);
  for (const Leaf& leaf : how.leaves) {
    if (sources != how.indexing.sources.end() && sources->second.contains(leaf.name) &&
        leaf.type.kind == Type::Kind::array && !how.given.partial.has_input(leaf.name) &&
        !range_of(how.given, leaf))
      tables.push_back(&leaf);
  }
  return tables;
}

class Untangler {
 public:
  Untangler(const Untangling& how, Fitted start) : how_(how), best_(std::move(start)) {
    reference::program::Trace trace;
    reference::program::rehearse(best_.launch, {.trace = &trace});
    reached_ = std::move(trace.reached);
  }

  Fitted run() {
    for (int move = 0; move < kMostMoves && best_.found.races > 0; ++move) {
      std::vector<std::string> untried;
      if (improve(untried)) continue;
      if (!untried.empty() && !best_.found.race.empty())
        best_.tangled = fmt::to_string(fmt::join(untried, ", "));
      return std::move(best_);
    }
    if (!best_.found.race.empty()) best_.tangled = "its index arrays";
    return std::move(best_);
  }

 private:
  bool improve(std::vector<std::string>& untried) {
    const Shape& shape = best_.launch.input(best_.found.race_array).shape();
    const int64_t beyond = std::ranges::max(shape);
    std::optional<Fitted> next;
    for (const Leaf* table : tables_behind(how_, best_.found.race_array)) {
      bool was_tried = true;
      for (const TableMove move : {TableMove{4, 0}, {1, beyond}, {16, 0}}) {
        std::optional<Fitted> moved = after(*table, move);
        was_tried = was_tried && (moved || move.factor > 4);
        if (!moved || moved->found.races >= (next ? *next : best_).found.races) continue;
        next = std::move(moved);
        if (next->found.races == 0) break;
      }
      if (!was_tried) untried.push_back(table->name);
      if (next && next->found.races == 0) break;
    }
    if (!next) return false;
    best_ = *std::move(next);
    return true;
  }

  /// Empty if the kernel then does less, or cannot run.
  std::optional<Fitted> after(const Leaf& table, TableMove move) const {
    Case c = best_.launch;
    Tensor& values = c.inputs.at(table.name);
    for (int64_t i = 0; i < values.count(); ++i) {
      // A negative value stands for none.
      const int64_t value = values.integer_at(i);
      if (value < 0 || value > INT32_MAX) continue;
      values.set_integer(i, wrap(move.factor * value + move.shift, element_of(table).scalar));
    }
    reference::program::Trace trace;
    const int64_t steps = std::max(kFewSteps, 32 * best_.found.steps);
    try {
      Fitted moved = refit(how_.given, how_.leaves, c, how_.recipe,
                           {.most_steps = steps / 2, .most_steps_in_all = steps, .trace = &trace});
      const bool stays_judged = moved.found.undetermined.empty() ||
                                (!best_.found.undetermined.empty() && moved.found.order_decides);
      if (stays_judged && std::ranges::includes(trace.reached, reached_)) return moved;
    } catch (const reference::program::Fault&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  const Untangling& how_;
  Fitted best_;
  std::set<reference::program::Site> reached_;
};

}  // namespace

Fitted untangle(const Untangling& how, Fitted fitted) {
  if (fitted.found.races == 0 || tables_behind(how, fitted.found.race_array).empty()) return fitted;
  return Untangler(how, std::move(fitted)).run();
}

}  // namespace adjudge::properties::program
