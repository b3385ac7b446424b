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

}  // namespace

Number Part::read(const std::string& input, int64_t scalar) {
  const Tensor& tensor = case_.input(input);
  if (scalar < 0 || scalar >= tensor.scalar_count()) {
    throw InputError(fmt::format("the definition of {} reads scalar {} of {}, which has {}",
                                 case_.op, scalar, input, tensor.scalar_count()));
  }
  if (is_integer(tensor.dtype())) return tensor.at(scalar);
  const auto [entry, is_new] = inputs_.try_emplace({input, scalar});
  if (is_new) entry->second = tape_.input(tensor.at(scalar), scalar_type(tensor.dtype()));
  return entry->second;
}

void Part::write(const std::string& output, int64_t scalar, Number value) {
  outputs_[{output, scalar}] = value;
}

/// The answers of one part, the exact one first.
class Derivation {
 public:
  Derivation(Expected& expected, const Case& c, const Profile& profile)
      : expected_(expected), case_(c), profile_(profile) {}

  /// Runs one path, and gives those that branch off it.
  std::vector<std::vector<int>> run(const std::function<void(Part&)>& forward,
                                    const std::vector<int>& flips) {
    Tape tape(profile_, flips);
    Part part(case_, tape);
    forward(part);
    if (case_.direction() == Direction::forward) {
      record(part.outputs_, false, [&](Number x, DType stored) { return tape.expect(x, stored); });
      return tape.later_paths(kMostPaths);
    }
    for (const auto& [place, value] : part.outputs_) {
      if (const Tensor* seed = case_.seed(place.first)) tape.seed(value, seed->at(place.second));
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
  void record(const Part::Numbers& numbers, bool convention,
              const std::function<Expectation(Number, DType)>& expect) {
    Choice::Answer& answer = choice_.answers.emplace_back(convention);
    for (const auto& [place, number] : numbers) {
      const Element element{case_.direction() == Direction::adjoint, place.first, place.second};
      const ExpectedTensor* tensor = expected_.tensor_of(element);
      if (tensor == nullptr && element.gradient) continue;
      if (tensor == nullptr || element.scalar < 0 || element.scalar >= tensor->scalar_count()) {
        throw InputError(fmt::format("the definition of {} writes scalar {} of {}: there is none",
                                     case_.op, element.scalar, element.tensor));
      }
      const auto [position, is_new] = positions_.try_emplace(place, choice_.elements.size());
      if (is_new) choice_.elements.push_back(element);
      answer.values.resize(choice_.elements.size());
      answer.values[position->second] = expect(number, scalar_type(tensor->type().dtype));
    }
  }

  Expected& expected_;
  const Case& case_;
  const Profile& profile_;
  Choice choice_;
  std::map<Part::Numbers::key_type, size_t> positions_;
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
            const std::function<void(Part&)>& forward) {
  Derivation derivation(expected, c, profile);
  std::vector<std::vector<int>> paths{{}};
  for (size_t next = 0; next < paths.size() && paths.size() <= kMostPaths; ++next)
    std::ranges::move(derivation.run(forward, paths[next]), std::back_inserter(paths));
  derivation.finish(paths.size() <= kMostPaths);
}

}  // namespace adjudge::reference::traced
