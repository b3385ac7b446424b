#include "reference/bounds/derive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/model/error.hpp"

namespace adjudge::reference::traced {
namespace {

/// With more ways through its comparisons than this, a part is left open.
constexpr size_t kMostPaths = 64;

/// The entry of `scalar`, and whether it is new. It takes no search if scalars come in order.
template <class T>
std::pair<T&, bool> entry_of(std::map<int64_t, T>& scalars, int64_t scalar) {
  const size_t before = scalars.size();
  T& entry = scalars.try_emplace(scalars.end(), scalar)->second;
  return {entry, scalars.size() > before};
}

}  // namespace

Number Part::read(const std::string& input, int64_t scalar) {
  const Tensor& tensor = case_.input(input);
  if (scalar < 0 || scalar >= tensor.scalar_count()) {
    throw InputError(fmt::format("the definition of {} reads scalar {} of {}, which has {}",
                                 case_.op, scalar, input, tensor.scalar_count()));
  }
  return read(tensor, scalar, inputs_[input]);
}

std::vector<Number> Part::read(const std::string& input) {
  const Tensor& tensor = case_.input(input);
  std::map<int64_t, Number>& known = inputs_[input];
  std::vector<Number> numbers(tensor.scalar_count());
  for (int64_t scalar = 0; scalar < std::ssize(numbers); ++scalar)
    numbers[scalar] = read(tensor, scalar, known);
  return numbers;
}

Number Part::read(const Tensor& input, int64_t scalar, std::map<int64_t, Number>& known) {
  if (is_integer(input.dtype())) return input.at(scalar);
  const auto [number, is_new] = entry_of(known, scalar);
  if (is_new) number = tape_.input(input.at(scalar), scalar_type(input.dtype()));
  return number;
}

void Part::write(const std::string& output, int64_t scalar, Number value) {
  entry_of(outputs_[output], scalar).first = value;
}

void Part::write(const std::string& output, std::span<const Number> values) {
  std::map<int64_t, Number>& written = outputs_[output];
  for (int64_t scalar = 0; scalar < std::ssize(values); ++scalar)
    entry_of(written, scalar).first = values[scalar];
}

/// The answers of one part, the exact one first.
class Derivation {
 public:
  Derivation(Expected& expected, const Case& c, const Profile& profile, Author author)
      : expected_(expected), case_(c), profile_(profile), author_(author) {}

  /// Runs one path, and gives those that branch off it.
  std::vector<std::vector<int>> run(const std::function<void(Part&)>& forward,
                                    const std::vector<int>& flips) {
    Tape tape(profile_, flips, author_);
    Part part(case_, tape);
    forward(part);
    if (case_.direction() == Direction::forward) {
      record(part.outputs_, false, [&](Number x, DType stored) { return tape.expect(x, stored); });
      return tape.later_paths(kMostPaths);
    }
    for (const auto& [output, values] : part.outputs_) {
      const Tensor* seed = case_.seed(output);
      if (seed == nullptr) continue;
      for (const auto& [scalar, value] : values) tape.seed(value, seed->at(scalar));
    }
    for (const Ties ties : {Ties::stated, Ties::any}) {
      if (ties == Ties::any && !tape.met_tie()) break;
      tape.backward(ties);
      record(part.inputs_, ties == Ties::any,
             [&](Number x, DType stored) { return tape.gradient(x, stored); });
    }
    return tape.later_paths(kMostPaths);
  }

  void finish(bool is_complete) {
    for (Choice::Answer& answer : choice_.answers) answer.values.resize(choice_.elements.size());
    for (size_t i = 0; i < choice_.elements.size(); ++i) {
      const Expectation& exact = choice_.answers.front().values[i];
      const Element& element = choice_.elements[i];
      (*expected_.tensor_of(element))[element.scalar] =
          is_complete ? exact : Expectation::open(exact.value);
    }
    if (!is_complete) {
      expected_.why_open = fmt::format(
          "rounding leaves so many branches uncertain that there are over {} paths", kMostPaths);
    }
    choice_.answers.erase(choice_.answers.begin());
    if (is_complete && !choice_.answers.empty()) expected_.choices.push_back(std::move(choice_));
  }

 private:
  void record(const Part::Scalars<Number>& tensors, bool convention,
              const std::function<Expectation(Number, DType)>& expect) {
    Choice::Answer& answer = choice_.answers.emplace_back(convention);
    const bool gradient = case_.direction() == Direction::adjoint;
    for (const auto& [name, numbers] : tensors) {
      const ExpectedTensor* tensor = expected_.tensor_of({gradient, name});
      if (tensor == nullptr && gradient) continue;
      const int64_t count = tensor == nullptr ? 0 : tensor->scalar_count();
      std::map<int64_t, size_t>& positions = positions_[name];
      for (const auto& [scalar, number] : numbers) {
        if (tensor == nullptr || scalar < 0 || scalar >= count) {
          throw InputError(fmt::format("the definition of {} writes scalar {} of {}: there is none",
                                       case_.op, scalar, name));
        }
        const auto [position, is_new] = entry_of(positions, scalar);
        if (is_new) {
          position = choice_.elements.size();
          choice_.elements.push_back({gradient, name, scalar});
        }
        answer.values.resize(choice_.elements.size());
        answer.values[position] = expect(number, scalar_type(tensor->type().dtype));
      }
    }
  }

  Expected& expected_;
  const Case& case_;
  const Profile& profile_;
  Author author_;
  Choice choice_;
  Part::Scalars<size_t> positions_;
};

Expected blank(const Case& c) {
  const Signature signature = signature_of(c);
  const bool adjoint = c.direction() == Direction::adjoint;
  Expected expected;
  for (const auto& [name, type] : adjoint ? signature.grads : signature.outputs)
    (adjoint ? expected.grads : expected.outputs).emplace(name, ExpectedTensor(type));
  return expected;
}

void derive(Expected& expected, const Case& c, const Profile& profile,
            const std::function<void(Part&)>& forward, Author author) {
  Derivation derivation(expected, c, profile, author);
  std::vector<std::vector<int>> paths{{}};
  for (size_t next = 0; next < paths.size() && paths.size() <= kMostPaths; ++next)
    std::ranges::move(derivation.run(forward, paths[next]), std::back_inserter(paths));
  derivation.finish(paths.size() <= kMostPaths);
}

}  // namespace adjudge::reference::traced
