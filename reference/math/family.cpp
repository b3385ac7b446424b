// Applies a builtin's definition to each item of a case.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/ops/math/call.hpp"
#include "reference/bounds/arithmetic.hpp"
#include "reference/bounds/derive.hpp"
#include "reference/math/definitions.hpp"
#include "reference/math/factor_checks.hpp"
#include "reference/reference.hpp"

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

/// What one item's bounds must allow for other formulas than the definition's.
class OtherFormulas {
 public:
  OtherFormulas(const Case& c, const Call& call, const Profile& profile, int64_t item)
      : arithmetic_(profile, call.dtype, call.dtype) {
    const bool composes = call.builtin->name == "mul" && call.arguments[0] == call.arguments[1] &&
                          call.arguments[0].kind == Kind::transform;
    const Degrees degrees = degrees_of(composes ? "transform_multiply" : call.builtin->name);
    degree_ = c.seeds ? degrees.adjoint : degrees.forward;
    if (degree_ == 0) return;
    const double reach = reach_of(c, item, degrees.by_component);
    // The largest sum has 16 such products.
    const double growth = 16 * std::pow(reach, degree_);
    are_open_ = profile.whole_range ? std::isinf(reach) : growth > arithmetic_.working.max();
    if (!profile.whole_range) underflow_ = growth * arithmetic_.underflow();
  }

  /// One may overflow, or may make something else of a NaN or an infinity.
  bool are_open() const { return are_open_; }

  void allow(Expectation& e) const {
    // A product this long has reciprocals in it, so it rounds even where the definition does not.
    constexpr int kHasReciprocals = 6;
    if (are_open_) e = Expectation::open(e.value);
    if (e.kind != Expectation::Kind::bounded || !std::isfinite(e.value)) return;
    const double least = arithmetic_.gamma(degree_) * std::max(std::abs(e.value), e.magnitude);
    if (degree_ >= kHasReciprocals && e.bound < least) e = arithmetic_.store(e, least);
    const bool is_faint = e.value != 0 && arithmetic_.gamma(1) * std::abs(e.value) < underflow_;
    if (e.bound != 0 || is_faint) e.bound += underflow_;
  }

 private:
  Arithmetic arithmetic_;
  int degree_ = 0;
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
  if (const std::optional<Factorisation> kind = factorisation_of(call.builtin->name)) {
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
