// Applies a builtin's definition to each item of a case.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/ops/math/call.hpp"
#include "reference/bounds/derive.hpp"
#include "reference/bounds/rounding.hpp"
#include "reference/math/definitions.hpp"
#include "reference/math/factor_checks.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::math {
namespace {

using adjudge::math::Call;

/// A formula sums its products over at most two indices of a quaternion or a 4x4 matrix.
constexpr int kMostTerms = 4 * 4;

/// How far from 1 the operands and seeds of an item are, as a factor. Infinite if one is not
/// finite.
double spread_of(const Case& c, int64_t item, bool by_component) {
  double spread = 1;
  const auto visit = [&](const TensorMap& tensors) {
    for (const auto& [name, tensor] : tensors) {
      const int64_t count = tensor.count() / tensor.extent(0);
      double size = 0;
      for (int64_t i = 0; i < count; ++i) {
        const double x = tensor.at(item * count + i);
        size = std::isnan(x) ? INFINITY : std::max(by_component ? 0 : size, std::abs(x));
        if (std::isinf(size)) spread = INFINITY;
        if (size != 0 && (by_component || i + 1 == count))
          spread = std::max({spread, size, std::min(1 / size, 0x1p1023)});
      }
    }
  };
  visit(c.inputs);
  if (c.seeds) visit(*c.seeds);
  return spread;
}

/// What one item's bounds must allow for other formulas than the definition's.
class OtherFormulas {
 public:
  OtherFormulas(const Case& c, const Call& call, const Profile& profile, int64_t item)
      : arithmetic_(profile, call.dtype, call.dtype),
        degree_(c.seeds ? call.traits().adjoint : call.traits().forward) {
    if (degree_.factors == 0) return;
    const double spread = spread_of(c, item, call.traits().has(adjudge::math::kByComponent));
    const double growth = kMostTerms * std::pow(spread, degree_.factors);
    are_open_ = profile.whole_range ? std::isinf(spread) : growth > arithmetic_.working().max();
    if (!profile.whole_range) underflow_ = growth * arithmetic_.underflow();
  }

  /// One may overflow, or may make something else of a NaN or an infinity.
  bool are_open() const { return are_open_; }

  void allow(Expectation& e) const {
    if (are_open_) e = Expectation::open(e.value);
    if (e.kind != Expectation::Kind::bounded || !std::isfinite(e.value)) return;
    const double least =
        arithmetic_.gamma(degree_.factors) * std::max(std::abs(e.value), e.magnitude);
    if (degree_.inexact && e.bound < least) e = arithmetic_.store(e, least);
    const bool is_faint = e.value != 0 && arithmetic_.gamma(1) * std::abs(e.value) < underflow_;
    if (e.bound != 0 || is_faint) e.bound += underflow_;
  }

 private:
  Rounding arithmetic_;
  adjudge::math::Degree degree_;
  bool are_open_ = false;
  double underflow_ = 0;
};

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

  const OtherFormulas others(c, call, profile, item);
  for (auto& [name, tensor] : c.seeds ? expected.grads : expected.outputs) {
    const int64_t count = tensor.scalar_count() / tensor.type().shape.front();
    for (int64_t k = 0; k < count; ++k) others.allow(tensor[item * count + k]);
  }
  for (size_t i = earlier_choices; i < expected.choices.size(); ++i) {
    for (Choice::Answer& answer : expected.choices[i].answers) {
      for (Expectation& e : answer.values) others.allow(e);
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
  if (const std::optional<Factorisation> kind = definition_of(call.builtin->name).factorisation) {
    std::vector<bool> judged(count);
    for (int64_t item = 0; item < count; ++item)
      judged[item] = !OtherFormulas(c, call, profile, item).are_open();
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
