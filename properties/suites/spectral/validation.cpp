// The cases of spectral.validate.
#include <fmt/format.h>

#include <cmath>

#include "properties/suites/spectral/generators.hpp"

namespace adjudge::properties::spectral {
namespace {

using adjudge::spectral::kRuleNames;
using adjudge::spectral::kValidate;

Case validation(std::string_view rule, Tensor values) {
  return {.op = std::string(kValidate),
          .params = {{"rule", std::string(rule)}},
          .inputs = {{"values", std::move(values)}}};
}

/// On either side of every rule's limits.
std::vector<std::pair<const char*, double>> limits(DType dtype) {
  const FloatFormat format = format_of(dtype);
  return {{"nan", NAN},
          {"infinity", INFINITY},
          {"negative-infinity", -INFINITY},
          {"largest", format.max()},
          {"lowest", -format.max()},
          {"zero", 0},
          {"negative-zero", -0.0},
          {"just-below-zero", -format.min_subnormal()},
          {"just-above-zero", format.min_subnormal()},
          {"one", 1},
          {"just-above-one", nudge(dtype, 1, 1)}};
}

/// Valid under every rule, but for one value: first, last or anywhere. In every other case that
/// value breaks every rule.
Case one_suspect(DType dtype, std::string_view rule, Draw& draw) {
  Random random = draw.stream();
  const Shape shape =
      draw.pick<Shape>({{}, {1}, {33}, {3, 5}, {7, 40}, {256}, {257}, {2, 3, 4}, {2, 300}, {1000}});
  Tensor values = make_tensor(random, dtype, shape, Style::positive);
  const int64_t last = values.count() - 1;
  const std::vector suspects = limits(dtype);
  values.set(
      draw.pick<int64_t>({last, 0, random.integer(0, last), random.integer(0, last)}),
      suspects.at(draw.integer(0, draw.number() % 2 == 0 ? 2 : std::ssize(suspects) - 1)).second);
  return validation(rule, values);
}

void add_far_value(Catalogue& catalogue, DType dtype) {
  const int64_t count = (int64_t{1} << 32) + 5;
  Tensor values = Tensor::lazy(dtype, {count}, 0.5);
  values.set(count - 1, NAN);
  Case c = validation("finite", values);
  c.launch.windows = {{count - 1, count}};
  add_far_case(catalogue, "2^32+5-values", c);
}

}  // namespace

void add_validation(Catalogue& catalogue) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const std::string_view rule : kRuleNames) {
      const Property property{
          .op = std::string(kValidate),
          .variant = fmt::format("{}.{}", name_of(dtype), rule),
          .suite = "random",
          .name = "one-suspect",
          .cases = 12,
          .generate = [dtype, rule](Draw& draw) { return one_suspect(dtype, rule, draw); }};
      catalogue.add(property);
      catalogue.add_laws(property);
      for (const auto& [name, value] : limits(dtype))
        catalogue.add_boundary(name, validation(rule, Tensor::of(dtype, {3}, {0.5, value, 0.25})));
      for (const int64_t element : {0, 5}) {
        Tensor values = Tensor::of(dtype, {3, 2}, std::vector(6, 0.5));
        values.set(element, NAN);
        catalogue.add_boundary(element == 0 ? "nan-first-in-a-view" : "nan-last-in-a-view",
                               validation(rule, values.with_layout({7, 2}, 1)));
      }
      catalogue.add_boundary("empty", validation(rule, Tensor::zeros(dtype, {0})));
    }
  }
  add_far_value(catalogue, DType::f32);
  catalogue.shrinkers.emplace(kValidate, [](const Case& c) {
    std::vector<SharedAxis> axes(c.input("values").rank());
    for (int axis = 0; axis < std::ssize(axes); ++axis) axes[axis].inputs = {{"values", axis}};
    return axes;
  });
}

}  // namespace adjudge::properties::spectral
