// From the typed tree of one kernel or function to single-assignment form.
#pragma once

#include "device/codegen/selection.hpp"
#include "device/codegen/tile_moves.hpp"
#include "device/codegen/tile_uses.hpp"

namespace adjudge::codegen {

/// What the functions of one source file share.
class Unit {
 public:
  /// `owner` keeps the typed trees and their sources alive.
  Unit(std::shared_ptr<const void> owner, int block_size)
      : block_size(block_size), owner_(std::move(owner)) {}

  /// Throws InputError with a diagnostic.
  std::shared_ptr<Function> lower(const language::Function& source);

  const TileUses& uses_of(const language::Function& source) { return TileUses::of(source, uses_); }
  /// Whether the threads of a block go through it in step. An analysis of what Warp does needs the
  /// branches as they are written.
  bool is_in_step(const language::Function& source) {
    return block_size > 1 && !max_unroll && uses_of(source).stores_elements;
  }

  const int block_size;
  /// If set, only the loops that Warp unrolls under this `max_unroll` are unrolled.
  std::optional<int64_t> max_unroll;

 private:
  std::shared_ptr<const void> owner_;
  std::map<const language::Function*, std::shared_ptr<Function>> functions_;
  std::map<std::string, int> symbols_;
  TileUses::Known uses_;
  size_t values_ = 0;
};

/// Variables of a function that is in step: why a thread waits, or 0, and what it has returned.
inline constexpr const char* kWaiting = "#waiting";
inline constexpr const char* kReturnedValue = "#value";

class Lowering {
 public:
  Lowering(Unit& unit, const language::Function& source, Function& function)
      : unit_(unit), source_(source), uses_(unit.uses_of(source)), builder_(function) {}

  void run();

 private:
  using Statement = language::Statement;

  /// What an assignment changes: a place in memory, or the part of `variable` that `steps` reach.
  struct Target {
    Operand current;
    std::string variable;
    std::vector<Step> steps;
  };

  /// A view or an element of the tile that `root` holds.
  struct TilePlace {
    Target root;
    View view;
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
  Operand variable(const std::string& name);
  std::vector<Operand> operands_of(const Node& node, size_t first = 0);
  /// A builtin or a call.
  Operand apply(const Node& node, const std::vector<Operand>& operands);
  Operand comparison(const Node& chain, const Operand& left, size_t link);
  Target target_of(const Node& node);
  void write(const Target& target, const Operand& value);
  void assign(const Node& target, const Operand& value);
  void update(const Node& node);
  /// Lowers it, and notes what it needs.
  std::shared_ptr<const Function> callee_of(const Node& node);

  // tile_places.cpp
  Operand parameter_for(const Type& type);
  /// Of a variable that is a view: the type of its layout.
  Type type_of_variable(size_t index) const;
  /// Whether it is a view or an element of a tile.
  bool selects_in_tile(const Node& node) const;
  TilePlace locate(const Node& node);
  Operand read_in_tile(const Node& node);
  void bind_view(size_t variable, const Node& view);
  void overwrite(const Node& target, const Operand& value);
  /// By the atomic `operation`, of each thread that is running.
  void store_element(const Node& target, const std::string& operation, const Operand& value);
  /// Of a function that takes tiles, or is in step.
  Operand call_with_tiles(const Node& call);

  // lockstep.cpp
  void begin_in_step();
  void end_in_step();
  Operand is_running();
  void if_running(const Builder::Action& action);
  /// Zero for a thread that waits.
  Operand value_if_running(const Node& node);
  void make_calls_in_step(const Node& node);
  /// Returns false if the statement needs no more than that its parts are in step.
  bool lower_in_step(const Statement& statement);
  void branch_in_step(const Statement& branch);
  void loop_in_step(const Statement& loop, const std::function<Operand(const Operand&)>& goes_on,
                    const std::function<void(const Operand&)>& start_trip);
  void wait_unless(const Operand& condition, int reason);
  void change_reason(int from, int to);

  Unit& unit_;
  const language::Function& source_;
  const TileUses& uses_;
  Builder builder_;
  std::multimap<uint32_t, std::string> last_mentions_;  ///< By where the statement begins.
  /// All threads of the block run what is being built, and those that would not have got here wait.
  bool in_step_ = false;
  int reasons_ = 0;      ///< To wait, numbered so far. Each branch and each loop has two.
  int loop_reason_ = 0;  ///< That of a `break`. The next is that of a `continue`.
  std::map<const Node*, Operand> calls_made_;
  int64_t unrolled_ = 1;  ///< How many copies are being made of the current statement.
};

}  // namespace adjudge::codegen
