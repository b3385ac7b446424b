// Applies a builtin's definition to each item of a case.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/bounds/derive.hpp"
#include "reference/random/definitions.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::random {
namespace {

using adjudge::random::Parameter;

std::optional<Outcome> outcome_of(const Case& c, const Overload& overload, traced::Part& part,
                                  int64_t item) {
  if (overload.name == "sample_cdf") {
    const Tensor& cdf = c.input("cdf");
    Stream stream(c.input("state").integer_at(item));
    const double drawn = stream.uniform();
    const auto below = [&](int64_t bin) { return cdf.at(bin) < drawn; };
    return Outcome{{lower_bound(0, cdf.count(), below)}, stream.state()};
  }
  std::vector<Operand> arguments;
  for (const Parameter& parameter : overload.parameters) {
    Operand& operand = arguments.emplace_back();
    if (!parameter.is_real()) operand.integer = c.input(parameter.name).integer_at(item);
    for (int k = 0; parameter.is_real() && k < parameter.count(); ++k)
      operand.reals.push_back(part.read(parameter.name, item * parameter.count() + k));
  }
  return call(overload, arguments);
}

void write_item(const Case& c, const Overload& overload, traced::Part& part, int64_t item) {
  const std::optional<Outcome> outcome = outcome_of(c, overload, part, item);
  const auto whole = [&](const auto& get) {
    return outcome ? Number(static_cast<double>(get())) : traced::unspecified(0);
  };
  if (overload.advances) part.write("next", item, whole([&] { return outcome->state; }));
  const int count = overload.result.count();
  for (int k = 0; k < count; ++k) {
    part.write("out", item * count + k,
               overload.result.is_real() ? outcome.value().value.reals[k]
                                         : whole([&] { return outcome->value.integer; }));
  }
}

/// "pnoise(state = 7, xy = 0.5 2, px = 4, py = 4)"
std::string describe_item(const Case& c, const Element& element) {
  const Overload& overload = adjudge::random::overload_of(c);
  const Signature signature = signature_of(c);
  const Shape& shape =
      (element.gradient ? signature.grads : signature.outputs).at(element.tensor).shape;
  const int64_t item = unravel(element.scalar, shape).front();
  std::vector<std::string> arguments;
  for (const Parameter& parameter : overload.parameters) {
    if (parameter.is_table) {
      if (!c.input(parameter.name).is_contiguous()) arguments.emplace_back("cdf = a strided view");
      continue;
    }
    std::string& text = arguments.emplace_back(parameter.name + " =");
    for (int k = 0; k < parameter.count(); ++k) {
      const double x = c.input(parameter.name).at(item * parameter.count() + k);
      text +=
          parameter.is_real() ? fmt::format(" {}", static_cast<float>(x)) : fmt::format(" {}", x);
    }
  }
  return fmt::format("{}({})", overload.name, fmt::join(arguments, ", "));
}

Expected expect_builtin(const Case& c, const Profile& profile) {
  const Overload& overload = adjudge::random::overload_of(c);
  Expected expected = traced::blank(c);
  for (int64_t item = 0; item < adjudge::random::count_of(c); ++item) {
    traced::derive(expected, c, profile,
                   [&](traced::Part& part) { write_item(c, overload, part, item); });
  }
  expected.explain = [c](const Element& element) { return describe_item(c, element); };
  return expected;
}

}  // namespace

void add_references(References& references) {
  for (const Overload& overload : adjudge::random::overloads())
    references.emplace(overload.op(), expect_builtin);
}

}  // namespace adjudge::reference::random
