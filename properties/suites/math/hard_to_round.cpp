#include "properties/suites/math/hard_to_round.hpp"

#include <cmath>
#include <map>

namespace adjudge::properties::math {
namespace {

const std::map<std::string_view, double (*)(double)> kLibraryFunctions{
    {"sqrt", std::sqrt}, {"cbrt", std::cbrt},   {"exp", std::exp},   {"log", std::log},
    {"log2", std::log2}, {"log10", std::log10}, {"sin", std::sin},   {"cos", std::cos},
    {"tan", std::tan},   {"asin", std::asin},   {"acos", std::acos}, {"atan", std::atan},
    {"sinh", std::sinh}, {"cosh", std::cosh},   {"tanh", std::tanh}, {"erf", std::erf},
    {"erfc", std::erfc}};

}  // namespace

bool has_hard_roundings(const Call& call) {
  return call.dtype == DType::f16 && kLibraryFunctions.contains(call.builtin->name);
}

Case hard_roundings(Random& /*random*/, const Call& call) {
  constexpr double kNear = 0x1p-18;
  const FloatFormat format = format_of(call.dtype);
  const auto function = kLibraryFunctions.at(call.builtin->name);
  std::vector<double> inputs;
  double size = 0;
  while (size < format.max()) {
    size = format.next(size, 1);
    for (const double x : {size, -size}) {
      const double y = function(x);
      if (std::isfinite(y) && format.round(y * (1 - kNear)) != format.round(y * (1 + kNear)))
        inputs.push_back(x);
    }
  }
  Case c = call.blank_case();
  c.inputs[call.overload->parameters.front().name] =
      Tensor::of(call.dtype, {std::ssize(inputs)}, inputs);
  return c;
}

}  // namespace adjudge::properties::math
