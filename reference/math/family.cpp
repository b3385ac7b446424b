// Applies a builtin's definition to each item of a case.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/ops/math/call.hpp"
#include "reference/arithmetic.hpp"
#include "reference/math/definitions.hpp"
#include "reference/math/factor_checks.hpp"
#include "reference/reference.hpp"
#include "reference/traced/derive.hpp"

namespace adjudge::reference::math {
namespace {

using adjudge::math::Call;

/// How far from 1 the operands and seeds of an item are, as a factor. Infinite if one is not
/// finite.
double reach_of(const Case& c, int64_t item, bool by_component) {
  double reach = 1;
  const auto visit = [&](const TensorMap& tensors) {
    for (const auto& [name, tensor] : tensors) {
      const int64_t count = tensor.count() / tensor.extent(0);
      double size = 0;
      for (int64_t i = 0; i < count; ++i) {
        const double x = tensor.at(item * count + i);
        size = std::isnan(x) ? INFINITY : std::max(by_component ? 0 : size, std::abs(x));
        if (std::isinf(size)) reach = INFINITY;
        if (size != 0 && (by_component || i + 1 == count))
          reach = std::max({reach, size, std::min(1 / size, 0x1p1023)});
      }
    }
  };
  visit(c.inputs);
  if (c.seeds) visit(*c.seeds);
  return reach;
}

/// What another formula than the definition's may lose to the ends of the range. It is infinite
/// where one may overflow, or may differ in what it makes of a NaN or an infinity.
double range_allowance(const Case& c, const Call& call, const Profile& profile, int64_t item) {
  const Degrees degrees = degrees_of(call.builtin->name);
  const int degree = c.seeds ? degrees.adjoint : degrees.forward;
  if (degree == 0) return 0;
  const double reach = reach_of(c, item, degrees.by_component);
  if (profile.whole_range) return std::isinf(reach) ? INFINITY : 0;
  const Arithmetic arithmetic(profile, call.dtype, call.dtype);
  // The largest sum has 16 such products.
  const double growth = 16 * std::pow(reach, degree);
  return growth <= arithmetic.working.max() ? growth * arithmetic.underflow() : INFINITY;
}

void allow(Expectation& e, double allowance) {
  if (std::isinf(allowance)) e = Expectation::open(e.value);
  if (e.bound != 0) e.bound += allowance;
}

void derive_item(Expected& expected, const Case& c, const Call& call, const Profile& profile,
                 int64_t item) {
  const size_t earlier_choices = expected.choices.size();
  traced::derive(expected, c, profile, [&](traced::Part& part) {
    std::vector<Value> arguments;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      Value& value = arguments.emplace_back(call.arguments[i]);
      const int count = value.type.count();
      for (int k = 0; k < count; ++k)
        value.at.push_back(part.read(call.overload->parameters[i].name, item * count + k));
    }
    const std::vector<Value> results = math::call(call.builtin->name, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
      const int count = results[i].type.count();
      for (int k = 0; k < count; ++k)
        part.write(call.overload->results[i].name, item * count + k, results[i][k]);
    }
  });

  const double allowance = range_allowance(c, call, profile, item);
  if (allowance == 0) return;
  for (auto& [name, tensor] : c.seeds ? expected.grads : expected.outputs) {
    const int64_t count = tensor.scalar_count() / tensor.type().shape.front();
    for (int64_t k = 0; k < count; ++k) allow(tensor[item * count + k], allowance);
  }
  for (size_t i = earlier_choices; i < expected.choices.size(); ++i) {
    for (Choice::Answer& answer : expected.choices[i].answers) {
      for (Expectation& e : answer.values) allow(e, allowance);
    }
  }
}

std::string numbers_of(const Tensor& tensor, int64_t item) {
  const int64_t count = tensor.count() / tensor.extent(0);
  std::vector<std::string> numbers;
  for (int64_t i = 0; i < count; ++i) {
    const double x = tensor.at(item * count + i);
    numbers.push_back(tensor.dtype() == DType::f64 ? fmt::to_string(x)
                                                   : fmt::to_string(static_cast<float>(x)));
  }
  return tensor.rank() == 1 ? numbers.front() : fmt::format("[{}]", fmt::join(numbers, " "));
}

/// "mod(a = 7, b = 2), seed of out 1"
std::string describe_item(const Case& c, const Call& call, const Element& element) {
  const Signature signature = signature_of(c);
  const Shape& shape =
      (element.gradient ? signature.grads : signature.outputs).at(element.tensor).shape;
  const int64_t item = unravel(element.scalar, shape).front();
  std::vector<std::string> arguments;
  arguments.reserve(call.arguments.size());
  for (const auto& parameter : call.overload->parameters)
    arguments.push_back(parameter.name + " = " + numbers_of(c.input(parameter.name), item));
  std::string text = fmt::format("{}({})", call.builtin->name, fmt::join(arguments, ", "));
  for (const auto& [name, seed] : c.seeds.value_or(TensorMap{}))
    text += fmt::format(", seed of {} {}", name, numbers_of(seed, item));
  return text;
}

Expected expect_builtin(const Case& c, const Profile& profile) {
  const Call call = adjudge::math::call_of(c);
  const int64_t count = adjudge::math::count_of(c);
  if (const std::optional<Factorisation> kind = factorisation_of(call.builtin->name)) {
    std::vector<bool> judged(count);
    for (int64_t item = 0; item < count; ++item)
      judged[item] = std::isfinite(range_allowance(c, call, profile, item));
    return expect_factors(*kind, c, profile, judged);
  }
  Expected expected = traced::blank(c);
  for (int64_t item = 0; item < count; ++item) derive_item(expected, c, call, profile, item);
  expected.explain = [c, call](const Element& element) { return describe_item(c, call, element); };
  return expected;
}

}  // namespace

void add_references(References& references) {
  for (const adjudge::math::Builtin& builtin : adjudge::math::builtins())
    references.emplace(std::string(adjudge::math::kPrefix) + builtin.name, expect_builtin);
}

}  // namespace adjudge::reference::math
