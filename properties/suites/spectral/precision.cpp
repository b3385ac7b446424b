// Cases in which an error of a few f64 roundings shows, even in an f32 result.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "properties/suites/spectral/generators.hpp"
#include "reference/bounds/double_double.hpp"

namespace adjudge::properties::spectral {
namespace {

/// Its exp gives the same bits on every machine.
using reference::DoubleDouble;

/// An f32 depth at which the transmission is about 2^-halvings.
double depth_for(double halvings) { return nudge(DType::f32, halvings * std::numbers::ln2, 0); }

/// A polynomial for exp needs its last terms most half way between two entries of its table.
double depth_between_entries(Random& random) {
  const auto entry = static_cast<double>(random.integer(1, 40 * 16));
  return depth_for((entry + random.sign() * random.real(0.48, 0.5)) / 16);
}

/// A whole number below 2^24 whose product with `value` lies 3.5 to 8 f64 roundings to one side of
/// the midpoint of two f32 numbers; 0 if there is none. Midpoints are the odd numbers of 25 bits,
/// so they are sought among the numerators of the value's continued fraction.
double factor_to_midpoint(const DoubleDouble& value, bool above) {
  constexpr int64_t kOne = int64_t{1} << 60;
  const int shift = 61 - std::ilogb(value.high);
  int64_t before =
      std::llround(std::ldexp(value.high, shift)) + std::llround(std::ldexp(value.low, shift));
  int64_t remainder = kOne;
  std::array<int64_t, 2> numerators{0, 1};
  std::array<int64_t, 2> denominators{1, 0};
  for (bool is_above = true; remainder > 0 && before / remainder < 1 << 25; is_above = !is_above) {
    for (auto* pair : {&numerators, &denominators})
      *pair = {(*pair)[1], before / remainder * (*pair)[1] + (*pair)[0]};
    before = std::exchange(remainder, before % remainder);
    const int64_t numerator = numerators[1];
    if (numerator >= 1 << 25) break;
    const double roundings = 0x1p53 * static_cast<double>(remainder) / kOne / numerator;
    if (numerator > 1 << 24 && numerator % 2 == 1 && is_above == above && roundings > 3.5 &&
        roundings < 8)
      return static_cast<double>(denominators[1]);
  }
  return 0;
}

/// Factors of one transmission, whose products a plain sum adds as badly as it can.
struct LossySum {
  double depth = 0;
  std::vector<double> factors;
};

LossySum lossy_sum(int64_t form, int64_t terms, Random& random) {
  // Each small term is half an ULP of the sum, and a tie goes back to the sum.
  std::vector<double> factors(terms, 0x1p-53);
  factors.front() = 1;
  if (form == 0) {
    // The plain sum stops on the midpoint of two f32 numbers.
    factors.at(1) = 0x1p-24;
    return {0, factors};
  }
  if (form == 1) {
    // In whole numbers, and the large one cancels.
    factors.at(terms - 2) = -1;
    for (double& value : factors) value *= 0x1p53;
    return {0, factors};
  }
  if (form == 2) {
    // The terms are normal numbers, but what each addition loses is not.
    const double depth = depth_for(992 - 0.01);
    const DoubleDouble root = exp(DoubleDouble{-depth / 2});
    const double ulps = std::ldexp(root.high, 522) * std::ldexp(root.high, 522);
    for (int64_t i = 1; i < terms; ++i) {
      for (double lost = 0; lost < 0.47 || lost > 0.495;) {
        factors[i] = nudge(DType::f32, random.real(1, 2) * 0x1p-27, 0);
        lost = ulps * factors[i] - std::floor(ulps * factors[i]);
      }
    }
    return {depth, factors};
  }
  // The small term comes first.
  factors.assign(terms, 0);
  factors.front() = 0x1p-53;
  factors.back() = 1;
  return {0, factors};
}

/// The terms of `sum` as the weights of one pixel.
Case along_spectrum(const Setting& setting, const LossySum& sum) {
  Case c = setting.filled_case(1, 1);
  for (int64_t m = 0; m < setting.materials; ++m) factor(c, "paths").set(m, m == 0 ? sum.depth : 0);
  for (int64_t k = 0; k < setting.energies; ++k) set_factor(c, "weights", k, 0, sum.factors[k]);
  // The split sums would run a whole group for each energy, and have one term each.
  c.wants = {"paths"};
  return c;
}

/// The terms of `sum` as the seeds of pixels a group apart. Only shared gradients are wanted.
Case along_one_lane(const Setting& setting, const LossySum& sum, Random& random) {
  const int64_t pixels = 256 * std::ssize(sum.factors);
  const int64_t lane = random.integer(0, 255);
  // The split sums are not specialised on the energies, and take two at a time.
  const int64_t energies = std::min<int64_t>(setting.energies, 2);
  Case c = Setting{setting.options, setting.materials, energies}.filled_case(pixels, 1);
  for (const char* name : {"paths", "coefficients", "seed"}) fill(factor(c, name), 0);
  for (int64_t k = 0; k < energies; ++k) {
    if (setting.materials > 0) factor(c, "coefficients").set(k, sum.depth);
    for (int64_t pixel = lane; pixel < pixels; pixel += 256) {
      set_factor(c, "seed", k, pixel, sum.factors[pixel / 256]);
      for (int64_t m = 0; m < setting.materials; ++m) factor(c, "paths").set(m * pixels + pixel, 1);
    }
  }
  want_shared_gradients(c, setting.options);
  return c;
}

}  // namespace

Case hard_to_round(const Setting& setting, Draw& draw, Random& random) {
  const bool by_paths = draw.number() % 2 == 0;
  double depth = 0;
  double tuned = 0;
  while (tuned == 0) {
    // Between two entries, of a table of 16 or of none.
    const double entries = random.pick({1, 16, 16, 16});
    // With one energy, only its own depth can send it a slow way. Factors lift 2^-378 no further.
    const bool deepest = setting.energies == 1 && draw.number() / 4 % 2 == 1;
    const auto entry = static_cast<double>(deepest ? random.integer(371 * 16, 376 * 16)
                                                   : random.integer(100 * 16, 230 * 16)) /
                       16;
    depth =
        depth_for((std::floor(entry * entries) + random.sign() * random.real(0.45, 0.5)) / entries);
    tuned = factor_to_midpoint(exp(DoubleDouble{-depth}), draw.number() / 2 % 2 == 0);
  }
  // Every other factor is a power of two, so each result that has the tuned one is as hard.
  const int64_t energy = setting.energy_in_place(draw.number() / 4);
  Case c = lone_ray(setting, energy, depth, by_paths);
  const int lift = std::min(static_cast<int>(depth / std::numbers::ln2 / 2), 127);
  set_factor(c, by_paths ? "weights" : "response", energy, 0, std::ldexp(tuned, lift - 24));
  set_factor(c, by_paths ? "response" : "weights", energy, 0, std::ldexp(1.0, lift));
  return c;
}

Case between_entries(const Setting& setting, Draw& draw, Random& random) {
  constexpr int64_t kPixels = 24;
  Case c = setting.filled_case(kPixels, 0);
  const int64_t energy = setting.energy_in_place(draw.number());
  factor(c, "coefficients").set(energy, 1);
  for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
    factor(c, "paths").set(pixel, depth_between_entries(random));
    for (const char* name : {"weights", "response", "seed"}) set_factor(c, name, energy, pixel, 1);
  }
  c.wants = {"paths"};
  return c;
}

Case shared_between_entries(const Setting& setting, Draw& /*draw*/, Random& random) {
  constexpr int64_t kEnergies = 32;
  Case c = Setting{setting.options, setting.materials, kEnergies}.filled_case(1, 1);
  for (int64_t m = 1; m < setting.materials; ++m) factor(c, "paths").set(m, 0);
  for (int64_t k = 0; k < kEnergies; ++k)
    factor(c, "coefficients").set(k, depth_between_entries(random));
  want_shared_gradients(c, setting.options);
  return c;
}

Case beside_opaque(const Setting& setting, Draw& draw, Random& random) {
  Case c = hard_to_round(setting, draw, random);
  Tensor& coefficients = factor(c, "coefficients");
  for (int64_t k = 0; k < setting.energies; ++k) {
    if (coefficients.at(k) == 0) coefficients.set(k, 1e4);
  }
  return c;
}

Case barely_normal(const Setting& setting, Draw& draw, Random& random, const char* wanted) {
  double depth = 0;
  double tuned = 0;
  for (double gap = 1; gap < 0x1p-30 || gap > 0x1p-26;) {
    depth = depth_for(random.real(940, 990));
    const DoubleDouble root = exp(DoubleDouble{-depth / 2});
    const double over_least = std::ldexp(root.high, 511) * std::ldexp(root.high, 511);
    tuned = nudge(DType::f32, 1 / over_least, 0);
    gap = tuned * over_least - 1;
  }
  // The depth lies in one material, and the tuned factor in the next or in no material.
  const int64_t energy = setting.energy_in_place(draw.number());
  const int64_t turn = draw.number() / setting.places() % (setting.materials + 2);
  const int64_t material = turn % setting.materials;
  const int64_t absorber = (material + 1) % setting.materials;
  const bool by_paths = std::string_view(wanted) == "paths";
  Case c = setting.filled_case(1, 1);
  c.wants = {wanted};
  for (int64_t m = 0; m < setting.materials; ++m) {
    const double own = m == material && turn < setting.materials ? tuned : 1;
    const double layer = m == absorber ? depth : 0;
    factor(c, "paths").set(m, by_paths ? layer : m == absorber ? 1 : own);
    for (int64_t k = 0; k < setting.energies; ++k) {
      const double coefficient = by_paths ? (m == absorber ? 1 : own) : layer;
      factor(c, "coefficients").set(m * setting.energies + k, k == energy ? coefficient : 0);
    }
  }
  if (turn >= setting.materials)
    set_factor(c, turn == setting.materials ? "weights" : "response", energy, 0, tuned);
  return c;
}

Case barely_normal_layer(const Setting& setting, Draw& draw, Random& /*random*/,
                         const char* wanted) {
  const int64_t material = draw.number() / setting.places() % setting.materials;
  Case c = setting.filled_case(1, 1);
  c.wants = {wanted};
  factor(c, "paths").set(material, 0x1p-1000 * (1 + 0x1p-30));
  factor(c, "coefficients")
      .set(material * setting.energies + setting.energy_in_place(draw.number()), 0x1p-22);
  return c;
}

Case long_spectrum(const Setting& setting, Draw& draw, Random& random) {
  return along_spectrum(setting, lossy_sum(draw.number() % 4, setting.energies, random));
}

Case spaced_spectrum(const Setting& setting, Draw& draw, Random& random) {
  LossySum sum = lossy_sum(0, setting.energies, random);
  for (int64_t k = 2; k < setting.energies; ++k) {
    if (k % 4 != draw.number() % 4) sum.factors[k] = 0;
  }
  return along_spectrum(setting, sum);
}

Case full_width(const Setting& setting, Draw& draw) {
  const int64_t large = setting.energy_in_place(draw.number());
  const int64_t step = draw.number() / setting.places() % 2 == 0 ? 1 : setting.energies - 1;
  const auto beside = [&](int64_t steps) { return (large + steps * step) % setting.energies; };
  LossySum sum{0, std::vector<double>(setting.energies)};
  sum.factors[beside(setting.energies - 1)] = -1;
  sum.factors[beside(1)] = -0x1p26;
  sum.factors[large] = 4325 * 0x1p26;
  Case c = along_spectrum(setting, sum);
  // 4325 * 31033 is 2^27 - 3.
  set_factor(c, "response", large, 0, 31033);
  return c;
}

Case long_rows(const Setting& setting, Draw& draw, Random& random) {
  constexpr int64_t kRows = 32;
  Case c = along_one_lane(setting, lossy_sum(draw.number() % 3, kRows, random), random);
  c.launch.grid = draw.number() % 6 < 3 ? 1 : kRows;
  return c;
}

Case many_groups(const Setting& setting, Draw& draw, Random& random) {
  const int64_t groups = draw.number() < 3 ? 63 : 31;
  LossySum sum = lossy_sum(draw.number() % 3, groups, random);
  if (draw.number() >= 3) {
    sum.depth = 1;
    for (double& value : sum.factors) value = random.real(0.5, 2);
  }
  Case c = along_one_lane({setting.options, setting.materials, 1}, sum, random);
  c.launch.grid = groups;
  return c;
}

}  // namespace adjudge::properties::spectral
