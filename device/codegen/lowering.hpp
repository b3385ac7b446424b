// From the typed tree of one kernel or function to single-assignment form.
#pragma once

#include "device/codegen/selection.hpp"

namespace adjudge::codegen {

/// What the functions of one source file share.
class Unit {
 public:
  /// `owner` keeps the typed trees and their sources alive.
  Unit(std::shared_ptr<const void> owner, int block_size)
      : block_size(block_size), owner_(std::move(owner)) {}

  /// Throws InputError with a diagnostic.
  std::shared_ptr<Function> lower(const language::Function& source);

  const int block_size;
  /// If set, only the loops that Warp unrolls under this `max_unroll` are unrolled.
  std::optional<int64_t> max_unroll;

 private:
  std::shared_ptr<const void> owner_;
  std::map<const language::Function*, std::shared_ptr<Function>> functions_;
  std::map<std::string, int> symbols_;
  size_t values_ = 0;
};

class Lowering {
 public:
  Lowering(Unit& unit, const language::Function& source, Function& function)
      : unit_(unit), source_(source), builder_(function) {}

  void run();

 private:
  using Statement = language::Statement;

  /// What an assignment changes: a place in memory, or the part of `variable` that `steps` reach.
  struct Target {
    Operand current;
    std::string variable;
    std::vector<Step> steps;
  };

  // statements.cpp
  void lower(const std::vector<Statement>& body);
  void lower(const Statement& statement);
  /// Those that nothing from here on names. Each branch copies and merges all that are left.
  void drop_variables_before(const Statement& next);
  void lower_for(const Statement& loop);
  void lower_loop(const Statement& loop, const Operand& limit,
                  const std::function<void(const Operand&)>& body);
  void set_variable(size_t index, const Operand& value);

  // expressions.cpp
  Operand value_of(const Node& node);
  /// The same, but an element of an array is left as its place.
  Operand reference_to(const Node& node);
  Operand evaluate(const Node& node);
  std::vector<Operand> operands_of(const Node& node, size_t first = 0);
  /// A builtin or a call.
  Operand apply(const Node& node, const std::vector<Operand>& operands);
  Operand comparison(const Node& chain, const Operand& left, size_t link);
  Target target_of(const Node& node);
  void write(const Target& target, const Operand& value);
  void assign(const Node& target, const Operand& value);
  void update(const Node& node);

  Unit& unit_;
  const language::Function& source_;
  Builder builder_;
  std::multimap<uint32_t, std::string> last_mentions_;  ///< By where the statement begins.
  int64_t unrolled_ = 1;  ///< How many copies are being made of the current statement.
};

}  // namespace adjudge::codegen
