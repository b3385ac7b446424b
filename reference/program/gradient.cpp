// wp.grad: a function is differentiated on a tape of its own, and the thread gets the results.
#include <cmath>

#include "reference/program/call.hpp"
#include "reference/program/interpreter.hpp"

namespace adjudge::reference::program {
namespace {

/// A float as it passes between tapes.
struct Passed {
  double value;
  double error;
};

void seed_with_ones(traced::Tape& tape, const Value& result) {
  if (const auto* record = result.as<Record>()) {
    for (const Value& field : record->fields) seed_with_ones(tape, field);
  } else if (is_float(result.data().type.scalar)) {
    for (const Word& word : result.data().words) tape.seed(word.real, 1);
  }
}

/// visit(word, dtype) for each float among the operands.
template <class Visit>
void for_each_float(std::vector<Value>& operands, const Visit& visit) {
  for (Value& operand : operands) {
    Data& data = *operand.as<Data>();
    for (Word& word : data.words) {
      if (is_float(data.type.scalar)) visit(word, dtype_of(data.type.scalar));
    }
  }
}

/// Turns each of `floats` into the slope along it.
void differentiate(const Call& call, std::vector<Passed>& floats) {
  traced::Tape tape(call.thread.launch().profile);
  std::vector<Value> operands = call.arguments;
  std::vector<Number> inputs;
  for_each_float(operands, [&](Word& word, DType dtype) {
    const auto [value, error] = floats[inputs.size()];
    const double held = format_of(dtype).round(value);
    word.real = inputs.emplace_back(tape.input(held, dtype));
    if (error != 0) word.real += traced::about(0, error + std::abs(value - held));
  });
  seed_with_ones(tape, call_function(call.thread, *call.node.callee, operands));
  if (tape.uncertain_branches() > 0)
    throw Undetermined("rounding can flip a comparison within the function of wp.grad");
  tape.backward(traced::Ties::any);
  for (size_t i = 0; i < floats.size(); ++i) {
    const Expectation slope = tape.gradient(inputs[i]);
    const bool is_bounded = slope.kind == Expectation::Kind::bounded;
    floats[i] = {slope.value, is_bounded ? slope.bound + std::abs(slope.residual) : INFINITY};
  }
}

}  // namespace

Value call_gradient(const Call& call) {
  std::vector<Value> slopes = call.arguments;
  std::vector<Passed> floats;
  for_each_float(
      slopes, [&](Word& word, DType) { floats.push_back({word.real.value(), word.real.error()}); });
  differentiate(call, floats);
  for (Value& slope : slopes) slope = Data::zeros(slope.data().type);
  size_t next = 0;
  for_each_float(slopes, [&](Word& word, DType dtype) {
    const auto [value, error] = floats[next++];
    word.real = uncertain(value, dtype, error);
  });
  // No tape has the second derivatives.
  call.thread.gradients_open = true;
  return slopes.size() == 1 ? slopes[0] : Record{slopes};
}

}  // namespace adjudge::reference::program
