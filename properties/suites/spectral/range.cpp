// Cases at the ends of the range, where the status must be right too.
#include <cmath>
#include <numbers>

#include "core/ops/op.hpp"
#include "properties/suites/spectral/generators.hpp"

namespace adjudge::properties::spectral {
namespace {

using adjudge::spectral::sizes_of;

/// A place in a case of positive data, where a generator plants something.
struct Spot {
  Case c;
  int64_t material;
  int64_t energy;
  int64_t pixel;

  Spot(const Setting& setting, Random& random, int64_t pixels)
      : c(setting.styled_case(random, pixels, Style::positive)),
        material(random.integer(0, setting.materials - 1)),
        energy(random.integer(0, setting.energies - 1)),
        pixel(random.integer(0, pixels - 1)) {}

  void set(std::string_view name, double value) {
    const auto [materials, energies, pixels] = sizes_of(c);
    if (name == "paths") return factor(c, name).set(material * pixels + pixel, value);
    if (name == "coefficients") return factor(c, name).set(material * energies + energy, value);
    set_factor(c, name, energy, pixel, value);
  }

  /// Gives this energy and pixel alone a depth, through another material than the spot's.
  void set_lone_depth(double depth) {
    const auto [materials, energies, pixels] = sizes_of(c);
    const int64_t absorber = (material + 1) % materials;
    for (int64_t m = 0; m < materials; ++m)
      factor(c, "paths").set(m * pixels + pixel, m == absorber ? depth / 2 : 0x1p-8);
    factor(c, "coefficients").set(absorber * energies + energy, 2);
  }
};

/// Each factor, the transmission, a seed below the range of f32, and a layer of the depth.
constexpr int64_t kCulprits = kFactors.size() + 3;
/// A path, a coefficient and a layer belong to one material.
constexpr int64_t kMaterialCulprits = 3;

/// Moves one product `drop` powers of two down from 2^-1000. 0 stands for a zero factor.
void plant_underflow(Spot& spot, Random& random, int64_t culprit, int drop) {
  if (culprit < std::ssize(kFactors)) {
    spot.set_lone_depth(1000 * std::numbers::ln2);
    spot.set(kFactors.at(culprit), drop == 0 ? 0 : std::ldexp(random.sign(), -drop));
  } else if (culprit == std::ssize(kFactors)) {
    // The transmission itself, which large factors would bring back into range.
    spot.set_lone_depth((1000 + drop) * std::numbers::ln2);
    for (const char* name : {"weights", "response", "seed"}) spot.set(name, random.sign() * 0x1p40);
  } else if (culprit == std::ssize(kFactors) + 1) {
    // At a depth that gives no warning.
    fill(factor(spot.c, "coefficients"), 1);
    set_depth(spot.c, spot.pixel, 100 * std::numbers::ln2);
    spot.set("seed", std::ldexp(random.sign(), -900 - drop));
  } else {
    // A layer of the depth, where a large seed keeps the other products in range.
    spot.set("paths", 0x1p-1000);
    spot.set("coefficients", std::ldexp(1.0, -drop));
    spot.set("seed", 0x1p120);
  }
}

}  // namespace

Case underflow(const Setting& setting, Draw& draw, Random& random) {
  const int64_t round = draw.number() / (kCulprits * std::ssize(kInputs));
  Spot spot(setting, random, round == 0 ? 1 : draw.pick({1, 2, 35}));
  spot.c.wants = {kInputs.at(draw.number() / kCulprits % kInputs.size())};
  plant_underflow(spot, random, draw.number() % kCulprits,
                  round == 0 ? 120 : draw.pick({0, 0, 12, 50, 73}));
  return spot.c;
}

int64_t underflow_places(const Setting& setting) {
  return setting.places() * (kCulprits - kMaterialCulprits + kMaterialCulprits * setting.materials);
}

Case each_underflow(const Setting& setting, Draw& draw, Random& random, const char* wanted) {
  Spot spot(setting, random, 1);
  spot.c.wants = {wanted};
  spot.energy = setting.energy_in_place(draw.number());
  int64_t culprit = draw.number() % underflow_places(setting) / setting.places();
  spot.material = culprit < kCulprits ? 0 : 1 + (culprit - kCulprits) / kMaterialCulprits;
  if (culprit >= kCulprits)
    culprit = std::array<int64_t, kMaterialCulprits>{0, 1, kCulprits - 1}.at((culprit - kCulprits) %
                                                                             kMaterialCulprits);
  plant_underflow(spot, random, culprit, 120);
  return spot.c;
}

Case overflow(const Setting& setting, Draw& draw, Random& random) {
  Spot spot(setting, random, draw.pick({1, 2, 35}));
  spot.c.wants = {kInputs.at(draw.number() % kInputs.size())};
  const int64_t round = draw.number() / std::ssize(kInputs);
  if (round % 2 == 0) {
    // Past f32 on the store, or close to it.
    const double large = round == 0 ? 0x1p72 : std::exp2(random.real(62, 68));
    for (const char* name : {"weights", "response", "seed"}) spot.set(name, large);
    if (draw.number() % 2 == 1) spot.set("weights", -large);
  } else {
    // Past f64 in the exponential or a later product, or close to it.
    spot.set_lone_depth(round == 1 ? -720 : random.real(-712, -700));
    spot.set("seed", 4);
  }
  return spot.c;
}

Case each_overflow(const Setting& setting, Draw& draw) {
  const int64_t energy = setting.energy_in_place(draw.number());
  Case c = lone_ray(setting, energy, -700, true);
  set_factor(c, "weights", energy, 0, -0x1p100);
  return c;
}

Case subnormal_results(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, 24, Style::positive);
  transform(factor(c, "paths"), [](double value) { return value / 8; });
  // A sum over the energies is that much larger than its terms.
  const double terms = draw.number() % 2 == 0 ? 1 : static_cast<double>(setting.energies);
  transform(factor(c, draw.number() % 4 < 2 ? "seed" : "response"),
            [&](double value) { return value * 0x1p-126 / terms; });
  return c;
}

Case exponents(const Setting& setting, Draw& draw, Random& random) {
  // exp takes another path from 708.4 on, either way. Only the bright side has normal results
  // there.
  const double depth = std::array{-709.0, 730.0, 800.0, -800.0, 708.0}.at(draw.number() % 5);
  constexpr int64_t kPixels = 6;
  Case c = setting.styled_case(random, kPixels, Style::positive);
  fill(factor(c, "coefficients"), 1);
  for (int64_t pixel = 0; pixel < kPixels; ++pixel)
    set_depth(c, pixel, depth + random.real(-0.3, 0.3));
  // At 708 every product is among the least normal numbers, which must raise no flag.
  const double lift = depth < 0 ? 0x1p-20 : 0x1p120;
  for (const char* name : {"weights", "response", "seed"})
    transform(factor(c, name), [&](double value) { return depth == 708 ? 1 : value * lift; });
  transform(factor(c, "weights"), [sign = random.sign()](double value) { return sign * value; });
  return c;
}

Case lone_exponent(const Setting& setting, Draw& draw) {
  const double depth = kExtremeDepths.at(draw.number() % kExtremeDepths.size());
  const int64_t energy =
      setting.energy_in_place(draw.number() + draw.number() / std::ssize(kExtremeDepths));
  Case c = lone_ray(setting, energy, depth, draw.number() % 2 == 0);
  // As far back toward the range of f32 as the factors can bring it.
  const int lift = depth < 0 ? -1 : 1;
  const bool wide = setting.options.wide;
  for (const char* name : {"weights", "response"})
    set_factor(c, name, energy, 0, std::ldexp(1.0, (wide ? 100 : 126) * lift));
  set_factor(c, "seed", energy, 0, std::ldexp(1.0, (wide ? 800 : 126) * lift));
  if (wide) return c;
  // A gradient's fourth factor is a path or a coefficient, which the other one undoes in the depth.
  const int shift = (100 * lift - std::ilogb(depth)) * (draw.number() % 2 == 0 ? 1 : -1);
  Tensor& paths = factor(c, "paths");
  Tensor& coefficients = factor(c, "coefficients");
  paths.set(0, std::ldexp(paths.at(0), shift));
  coefficients.set(energy, std::ldexp(coefficients.at(energy), -shift));
  return c;
}

Case in_range(const Setting& setting, Draw& draw) {
  Case c = setting.filled_case(2, 1);
  const int64_t turn = draw.number() % (kFactors.size() + 4);
  if (turn < std::ssize(kFactors)) {
    for (const char* name : kFactors) fill(factor(c, name), name == kFactors.at(turn) ? 0 : 0.75);
  } else if (turn >= std::ssize(kFactors) + 2) {
    // The transmission is 1.5 times the least normal number, and so is each product with a 1.
    fill(factor(c, turn % 2 == 0 ? "paths" : "coefficients"),
         708.0 / static_cast<double>(setting.materials));
  } else {
    Tensor& least = factor(c, turn % 2 == 0 ? "paths" : "seed");
    fill(least, 1.5 * format_of(least.dtype()).min_normal());
    if (turn % 2 == 1) fill(factor(c, "paths"), 0);
  }
  return c;
}

Case non_finite_prior(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, 2, Style::positive);
  // Each material's paths have a store of their own, and so has each other input.
  const int64_t place = draw.number() / 2 % (setting.materials + 3);
  const char* name = kInputs.at(std::max<int64_t>(place - setting.materials + 1, 0));
  const TensorType type = validate(c).grads.at(name);
  Tensor& prior = c.initial_grads[name] = Tensor::zeros(type.dtype, type.shape);
  if (prior.count() > 0) {
    prior.set(place < setting.materials ? 2 * place : random.integer(0, prior.count() - 1),
              draw.number() % 2 == 0 ? -INFINITY : draw.pick<double>({INFINITY, NAN}));
  }
  return c;
}

Case each_infinite_prior(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, 1, Style::positive);
  const char* name = draw.number() / setting.places() % 2 == 0 ? "weights" : "response";
  c.wants = {name};
  const TensorType type = validate(c).grads.at(name);
  Tensor& prior = c.initial_grads[name] = Tensor::zeros(type.dtype, type.shape);
  prior.set(setting.energy_in_place(draw.number()), -INFINITY);
  return c;
}

Case non_finite(const Setting& setting, Draw& draw, Random& random) {
  Spot spot(setting, random, draw.pick({2, 35}));
  if (draw.one_in(3)) restyle(spot.c, draw.pick(kFactors), random, Style::sparse);
  spot.set(kFactors.at(draw.number() % kFactors.size()),
           draw.pick<double>({NAN, INFINITY, -INFINITY}));
  return spot.c;
}

}  // namespace adjudge::properties::spectral
