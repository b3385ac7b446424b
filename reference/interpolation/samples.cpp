// The formulas of a sample, as the reference of an op.
#include <algorithm>

#include "reference/interpolation/field.hpp"

namespace adjudge::reference::interpolation {
namespace {

/// A tensor with a row for each sample.
struct Result {
  std::string name;
  int width;
  ExpectedTensor* tensor;
};

/// A sample's results must all come from one stencil, so the other stencils' are a choice.
void expect_row(const Samples& samples, int64_t row, const Sample& sample,
                std::span<const Result> results, std::vector<Choice>& choices) {
  const Field& field = samples.field;
  const bool adjoint = samples.the_case.direction() == Direction::adjoint;
  const auto seeds = adjoint ? samples.seeds_of(row) : ChannelSeeds();
  const auto stored_in = [&](const Stencil& stencil) {
    Answer answer = adjoint ? position_gradient_in(field, sample.position, stencil,
                                                   {seeds.data(), seeds.size()})
                            : results_in(field, sample.position, stencil);
    const Rounding& rounding = adjoint ? field.slopes : field.linear ? field.blends : field.sums;
    for (Expectation& e : answer) e = field.read_integer ? e : stored(e, rounding);
    return answer;
  };

  const bool has_choice = sample.stencils.size() > 1 && (field.linear || !adjoint);
  const Answer stated = stored_in(sample.stencils.front());
  Choice choice;
  for (auto next = stated.begin(); const Result& result : results) {
    for (int64_t scalar = row * result.width; scalar < (row + 1) * result.width; ++scalar) {
      (*result.tensor)[scalar] = *next++;
      if (has_choice) choice.elements.push_back({adjoint, result.name, scalar});
    }
  }
  if (!has_choice) return;
  for (size_t i = 1; i < sample.stencils.size(); ++i) {
    const Answer answer = stored_in(sample.stencils[i]);
    choice.answers.push_back({sample.stencils[i].convention && (adjoint || !field.is_continuous()),
                              {answer.begin(), answer.end()}});
  }
  choices.push_back(std::move(choice));
}

}  // namespace

void Samples::for_each(const Visit& visit) const {
  for (const Range& range : rows) {
    for (int64_t row = range.begin; row < range.end; ++row) visit(row, sample(row));
  }
}

ChannelSeeds Samples::seeds_of(int64_t row) const {
  const Tensor* value = the_case.seed("out");
  // The Jacobian of `closest` is a constant, so its seed reaches nothing.
  const Tensor* jacobian = field.has_jacobian && field.linear ? the_case.seed("grad") : nullptr;
  ChannelSeeds seeds(field.channels);
  for (int64_t component = row * field.channels; Seeds& own : seeds) {
    own.push_back({value != nullptr ? value->at(component) : 0});
    for (int axis = 0; jacobian != nullptr && axis < 3; ++axis)
      own.push_back({jacobian->at(3 * component + axis)});
    ++component;
  }
  return seeds;
}

ExpectedTensor per_item(const Case& c, const TensorType& type) {
  if (c.launch.windows.empty()) return ExpectedTensor(type);
  ExpectedTensor tensor = ExpectedTensor::sparse(type, std::nullopt);
  const int64_t width = count_of(type.shape) / type.shape[0];
  for (const Range& rows : c.launch.windows) {
    for (int64_t scalar = rows.begin * width; scalar < rows.end * width; ++scalar) tensor[scalar];
  }
  return tensor;
}

Expected expect_samples(const Samples& samples) {
  const Case& c = samples.the_case;
  const Signature signature = signature_of(c);
  Expected expected;
  std::vector<Result> results;
  const auto add = [&](ExpectedTensors& tensors, const TensorTypes& types, const std::string& name,
                       int width) {
    results.push_back(
        {name, width, &tensors.emplace(name, per_item(c, types.at(name))).first->second});
  };
  if (c.direction() == Direction::forward) {
    add(expected.outputs, signature.outputs, "out", samples.field.channels);
    if (samples.field.has_jacobian)
      add(expected.outputs, signature.outputs, "grad", 3 * samples.field.channels);
  } else if (c.wants_gradient(samples.coordinates)) {
    add(expected.grads, signature.grads, samples.coordinates, samples.field.coordinates);
  }
  const auto expect_own = [&](int64_t row, const Sample& sample) {
    if (!results.empty()) expect_row(samples, row, sample, results, expected.choices);
  };
  const bool scatters = std::ranges::any_of(signature.grads, [&](const auto& grad) {
    return grad.first != samples.coordinates && c.wants_gradient(grad.first);
  });
  scatters ? expect_value_gradients(samples, signature.grads, expected, expect_own)
           : samples.for_each(expect_own);
  return expected;
}

}  // namespace adjudge::reference::interpolation
