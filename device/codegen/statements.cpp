// Lowering functions and their control flow.
#include <algorithm>
#include <utility>

#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"

namespace adjudge::codegen {
namespace {

constexpr size_t kMaxValuesInFile = 1'000'000;
/// Short loops are unrolled, since their reverse pass then keeps everything in registers.
constexpr int64_t kMaxShortLoop = 16;
constexpr int64_t kMaxShortCopies = 32;
constexpr int64_t kMaxCopies = 4096;

/// Beside tiles, all threads of a block commonly store one value to one element. As exchanges they
/// do not race, and only one of them takes the gradient.
void share_stores(Function& function) {
  for_each_instruction(function.block, [&](Instruction& instruction) {
    if (instruction.op != Op::store) return;
    const Type& stored = function[instruction.operands.back()].type;
    if (!language::has_atomic("exch", stored)) return;
    instruction.rule.forward = "atomic_exch($0, $1)";
    if (stored.is_differentiable()) instruction.rule.adjoint = {"adj_atomic_exch($0, $d1)"};
  });
}

}  // namespace

std::shared_ptr<Function> Unit::lower(const language::Function& source) {
  if (functions_.contains(&source)) return functions_.at(&source);
  if (values_ > kMaxValuesInFile)
    lack("the file is too large: its functions have more than {} values", kMaxValuesInFile);
  std::string symbol = identifier_of(source.name);
  while (symbols_[symbol]++ > 0) symbol += fmt::format("_v{}", symbols_[symbol]);
  const auto function = std::make_shared<Function>(Function{.module = {owner_, source.where.file},
                                                            .name = source.name,
                                                            .symbol = symbol,
                                                            .span = source.where,
                                                            .is_kernel = source.is_kernel});
  language::at(source.where, source.name, [&] { Lowering(*this, source, *function).run(); });
  values_ += function->values.size();
  return functions_[&source] = function;
}

void Lowering::run() {
  Function& function = builder_.function();
  for (size_t i = 0; i < source_.parameters; ++i) {
    set_variable(i, parameter_for(source_.variables[i].type));
  }
  std::map<size_t, uint32_t> last;
  for (const Statement& outer : source_.body) {
    outer.for_each([&](const Statement& statement) {
      if (!statement.value) return;
      statement.value->has([&](const Node& node) {
        if (node.is(Node::Kind::variable))
          last[node.index] = std::max(last[node.index], statement.where.begin);
        return false;
      });
    });
  }
  for (const auto& [index, offset] : last) {
    // A tile may live on in a view, or for the caller.
    if (!holds_tiles(source_.variables[index].type))
      last_mentions_.emplace(offset, source_.variables[index].name);
  }
  for (const size_t index : uses_.changed_parameters)
    builder_.lasting.insert(source_.variables[index].name);
  if (unit_.is_in_step(source_)) begin_in_step();
  lower(source_.body);
  if (in_step_) end_in_step();
  builder_.finish(source_.result);
  for (const size_t index : uses_.changed_parameters) {
    for (const ValueId id : leaves_of(variable(source_.variables[index].name)))
      function.block.yields.push_back(id);
  }
  if (function.block_size > 1) share_stores(function);
}

void Lowering::set_variable(size_t index, const Operand& value) {
  builder_.name(value, source_.variables[index].name);
  builder_.variables[source_.variables[index].name] = value;
  for (const auto& [view, root] : uses_.roots) {
    const auto found = builder_.variables.find(source_.variables[view].name);
    if (root == index && found != builder_.variables.end())
      found->second.poison =
          "is a view of a tile whose name has gone to another, which is not supported";
  }
}

void Lowering::lower(const std::vector<Statement>& body) {
  builder_.sequence(body.size(), [&](size_t i) {
    drop_variables_before(body[i]);
    language::at(body[i].where, source_.name, [&] { lower(body[i]); });
  });
}

void Lowering::drop_variables_before(const Statement& next) {
  if (builder_.in_loop() || unrolled_ > 1) return;
  while (!last_mentions_.empty() && last_mentions_.begin()->first < next.where.begin)
    builder_.variables.erase(last_mentions_.extract(last_mentions_.begin()).mapped());
}

void Lowering::lower(const Statement& statement) {
  builder_.span = builder_.statement = statement.where;
  if (in_step_ && lower_in_step(statement)) return;
  const auto lower_body = [&] { lower(statement.body); };
  switch (statement.kind) {
    case Statement::Kind::expression:
      value_of(*statement.value);
      break;
    case Statement::Kind::block: {
      const int64_t outer = std::exchange(unrolled_, unrolled_ * statement.copies);
      lower_body();
      unrolled_ = outer;
      break;
    }
    case Statement::Kind::branch:
      builder_.branch(builder_.truth(value_of(*statement.value)), lower_body,
                      [&] { lower(statement.otherwise); });
      break;
    case Statement::Kind::for_loop:
      lower_for(statement);
      break;
    case Statement::Kind::while_loop:
      lower_loop(statement, builder_.verbatim(Type::of(Scalar::u64), kEndless), [&](auto&) {
        builder_.branch(builder_.truth(value_of(*statement.value)), lower_body,
                        [&] { builder_.jump(Exit::breaks); });
      });
      break;
    case Statement::Kind::break_loop:
      builder_.jump(Exit::breaks);
      break;
    case Statement::Kind::continue_loop:
      builder_.jump(Exit::continues);
      break;
    case Statement::Kind::return_value:
      builder_.return_with(statement.value ? value_of(*statement.value) : Operand{});
      break;
  }
}

void Lowering::lower_loop(const Statement& loop, const Operand& limit,
                          const std::function<void(const Operand&)>& body) {
  std::map<std::string, Type> assigned;
  for (const size_t index : uses_.changed_by(loop))
    assigned.emplace(source_.variables[index].name, type_of_variable(index));
  if (in_step_)
    assigned.insert({{kWaiting, Type::of(Scalar::i32)}, {kReturnedValue, source_.result}});
  builder_.include("program/loop.cuh");
  builder_.loop(limit, assigned, body);
}

void Lowering::lower_for(const Statement& loop) {
  const std::vector<Operand> bounds = value_if_running(*loop.value).items;
  const bool reversed = loop.is_reversed();
  const std::optional<int64_t> start = builder_.integer_of(bounds[0]);
  const std::optional<int64_t> stop = builder_.integer_of(bounds[1]);
  const std::optional<int64_t> step = builder_.integer_of(bounds[2]);
  if (step == 0) refuse("the step of range() must not be 0");
  if (start && stop && step && std::ranges::none_of(loop.body, &Statement::jumps)) {
    const int64_t count = (*stop - *start + *step - (*step > 0 ? 1 : -1)) / *step;
    const int64_t copies = count * unrolled_;
    const bool is_short = unit_.max_unroll ? count <= *unit_.max_unroll && loop.has_plain_limits
                                           : count <= kMaxShortLoop && copies <= kMaxShortCopies;
    if (count > 0 && copies <= kMaxCopies && is_short) {
      const int64_t outer = std::exchange(unrolled_, copies);
      builder_.sequence(count, [&](int64_t trip) {
        set_variable(loop.variable,
                     builder_.index(*start + *step * (reversed ? count - 1 - trip : trip)));
        lower(loop.body);
      });
      unrolled_ = outer;
      return;
    }
  }
  const Operand length =
      builder_.emit(Op::compute, {"range_length($0, $1, $2)"}, bounds, Type::of(Scalar::u32));
  const auto start_trip = [&](const Operand& trip) {
    std::vector<Operand> operands{bounds[0], bounds[2], trip};
    if (reversed) operands.push_back(length);
    const char* item = reversed ? "range_item($0, $1, $3 - 1 - $2)" : "range_item($0, $1, $2)";
    set_variable(loop.variable,
                 builder_.emit(Op::compute, {item}, operands, Type::of(Scalar::i32)));
  };
  if (in_step_) {
    loop_in_step(
        loop, [&](const Operand& trip) { return compare(builder_, "<", trip, length); },
        start_trip);
    return;
  }
  lower_loop(loop, length, [&](const Operand& trip) {
    start_trip(trip);
    lower(loop.body);
  });
}

}  // namespace adjudge::codegen
