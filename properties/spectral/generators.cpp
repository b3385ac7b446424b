#include "properties/spectral/generators.hpp"

#include <cmath>
#include <numbers>

#include "core/op.hpp"

namespace adjudge::properties::spectral {
namespace {

using adjudge::spectral::sizes_of;

constexpr std::array kInputs{"paths", "coefficients", "weights", "response"};
constexpr std::array kFactors{"paths", "coefficients", "weights", "response", "seed"};

void restyle(Case& c, std::string_view name, Random& random, Style style) {
  Tensor& tensor = factor(c, name);
  tensor = make_tensor(random, tensor.dtype(), tensor.shape(), style);
}

void transform(Tensor& tensor, const std::function<double(double)>& change) {
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, change(tensor.at(i)));
}

/// Either side of a warp, and sometimes past a block.
int64_t draw_pixels(Draw& draw) {
  return draw.one_in(6) ? draw.pick({257, 300}) : draw.pick({1, 2, 7, 31, 32, 33, 65});
}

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

/// Each factor, the transmission, and a layer of the depth.
constexpr int64_t kCulprits = kFactors.size() + 2;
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
    for (const char* name : {"weights", "response", "seed"}) spot.set(name, 0x1p40);
  } else {
    // A layer of the depth, where a large seed keeps the other products in range.
    spot.set("paths", 0x1p-1000);
    spot.set("coefficients", std::ldexp(1.0, -drop));
    spot.set("seed", 0x1p120);
  }
}

}  // namespace

Case Setting::blank_case(int64_t pixels,
                         const std::function<Tensor(DType, const Shape&)>& make) const {
  const auto by_energy = [&](bool per_pixel) {
    return per_pixel ? Shape{energies, pixels} : Shape{energies};
  };
  Case c = options.blank_case();
  c.inputs["paths"] = make(options.path_type(), {materials, pixels});
  c.inputs["coefficients"] = make(DType::f32, {materials, energies});
  c.inputs["weights"] = make(DType::f32, by_energy(options.pixel_weights));
  c.inputs["response"] = make(DType::f32, by_energy(options.pixel_response));
  c.seeds = {{"out", make(options.path_type(), options.bins ? by_energy(true) : Shape{pixels})}};
  return c;
}

Case Setting::styled_case(Random& random, int64_t pixels, Style style) const {
  return blank_case(pixels, [&](DType dtype, const Shape& shape) {
    return make_tensor(random, dtype, shape, style);
  });
}

Case Setting::filled_case(int64_t pixels, double value) const {
  return blank_case(pixels, [value](DType dtype, const Shape& shape) {
    return Tensor::of(dtype, shape, std::vector<double>(count_of(shape), value));
  });
}

int64_t Setting::places() const { return std::min<int64_t>(energies, 8); }

int64_t Setting::energy_in_place(int64_t turn) const {
  const int64_t place = turn % places();
  return place < 4 ? place : energies - places() + place;
}

Case lone_ray(const Setting& setting, int64_t energy, double depth, bool by_paths) {
  Case c = setting.filled_case(1, 0);
  for (int64_t m = 0; m < setting.materials; ++m) {
    const double layer = m == 0 ? depth : 0;
    factor(c, "paths").set(m, by_paths ? layer : 1);
    factor(c, "coefficients").set(m * setting.energies + energy, by_paths ? 1 : layer);
  }
  for (const char* name : {"weights", "response", "seed"}) set_factor(c, name, energy, 0, 1);
  return c;
}

Tensor& factor(Case& c, std::string_view name) {
  return name == "seed" ? c.seeds->at("out") : c.inputs.find(name)->second;
}

void set_factor(Case& c, std::string_view name, int64_t energy, int64_t pixel, double value) {
  Tensor& tensor = factor(c, name);
  const int64_t along_vector = name == "seed" ? pixel : energy;
  tensor.set(tensor.rank() == 2 ? energy * tensor.extent(1) + pixel : along_vector, value);
}

void set_depth(Case& c, int64_t pixel, double depth) {
  const auto [materials, energies, pixels] = sizes_of(c);
  Tensor& paths = c.inputs.at("paths");
  double now = 0;
  for (int64_t m = 0; m < materials; ++m)
    now += paths.at(m * pixels + pixel) * c.input("coefficients").at(m * energies);
  for (int64_t m = 0; m < materials; ++m)
    paths.set(m * pixels + pixel, paths.at(m * pixels + pixel) * (depth / now));
}

Case typical(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  Case c = setting.styled_case(random, draw_pixels(draw), Style::positive);
  // The first case has nothing that cancels or vanishes, and so the tightest bounds.
  if (draw.number() == 0) return c;
  for (const char* name : {"paths", "coefficients"})
    restyle(c, name, random, draw.pick({Style::positive, Style::uniform, Style::sparse}));
  for (const char* name : {"weights", "response", "seed"})
    restyle(c, name, random, draw.pick(kOrdinaryStyles));
  return c;
}

Case integers(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  const int64_t count = draw_pixels(draw);
  Case c = setting.styled_case(random, count, Style::small_integers);
  // In pairs, one material undoes the other. A material left over has no paths or no coefficients.
  Tensor& paths = c.inputs.at("paths");
  Tensor& coefficients = c.inputs.at("coefficients");
  const auto mirror = [](Tensor& matrix, int64_t row, double scale) {
    const int64_t length = matrix.extent(1);
    for (int64_t i = row * length; i < (row + 1) * length; ++i)
      matrix.set(i, scale == 0 ? 0 : scale * matrix.at(i - length));
  };
  for (int64_t m = 1; m < setting.materials; m += 2) {
    mirror(paths, m, 2);
    mirror(coefficients, m, -0.5);
  }
  if (setting.materials % 2 == 1)
    mirror(draw.number() % 2 == 0 ? paths : coefficients, setting.materials - 1, 0);
  return c;
}

Case deep(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  const int64_t pixels = draw.pick({1, 3, 40});
  Case c = setting.styled_case(random, pixels, Style::positive);
  transform(c.inputs.at("coefficients"), [](double value) { return 0.8 + value / 5; });
  // An f32 result shows a depth only as far as large weights can lift it back into range.
  const double reach = std::array{12.0, 70.0, 200.0, 580.0}.at(draw.number() % 4);
  for (const char* name : {"weights", "response"}) {
    transform(factor(c, name),
              [&](double value) { return std::ldexp(value, reach > 100 ? 100 : 0); });
  }
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    set_depth(c, pixel, reach * random.real(0.7, 1) * (reach < 100 && random.one_in(6) ? -1 : 1));
  return c;
}

Case scales(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  Case c = setting.styled_case(random, draw.pick({1, 4, 12}), Style::positive);
  restyle(c, kFactors.at(draw.number() % kFactors.size()), random,
          draw.pick({Style::scaled, Style::mixed_scales, Style::extremes}));
  if (draw.one_in(2)) restyle(c, draw.pick(kFactors), random, Style::scaled);
  return c;
}

Case cancelling(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  const int64_t turn = draw.number() % 4;
  Case c =
      setting.styled_case(random, turn == 3 ? 256 : draw.pick({2, 34}), Style::nearly_constant);
  for (const char* name : {"paths", "coefficients"})
    transform(factor(c, name), [](double value) { return value / 64; });
  Tensor& signs = factor(c, std::array{"seed", "weights", "paths", "seed"}.at(turn));
  // In the last, the halves of a group cancel, and so only at the root of its tree.
  const int64_t run = turn == 0   ? 1
                      : turn == 3 ? 128
                                  : signs.count() / std::max<int64_t>(signs.extent(0), 1);
  for (int64_t i = 0; i < signs.count(); ++i) {
    if (i / run % 2 == 1) signs.set(i, -signs.at(i));
  }
  return c;
}

Case groups(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  const int64_t blocks = draw.integer(2, 4);
  Case c = setting.styled_case(random, 256 * blocks + draw.pick({1, 0, -1, 33, -100}),
                               draw.pick({Style::positive, Style::uniform}));
  c.launch.grid = draw.number() % 2 == 0 ? blocks + 1 : draw.integer(1, blocks - 1);
  return c;
}

Case underflow(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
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

Case each_underflow(const Setting& setting, Draw& draw, const char* wanted) {
  Random random = draw.stream();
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

Case overflow(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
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

Case exponents(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  // exp takes another path from 708.4 on, either way. Only the bright side has normal results
  // there.
  const double depth = std::array{-709.0, 730.0, 800.0, -800.0, 708.0}.at(draw.number() % 5);
  constexpr int64_t kPixels = 6;
  Case c = setting.styled_case(random, kPixels, Style::positive);
  transform(factor(c, "coefficients"), [](double) { return 1; });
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
    for (const char* name : kFactors)
      transform(factor(c, name), [&](double) { return name == kFactors.at(turn) ? 0 : 0.75; });
  } else if (turn >= std::ssize(kFactors) + 2) {
    // The transmission is 1.5 times the least normal number, and so is each product with a 1.
    transform(factor(c, turn % 2 == 0 ? "paths" : "coefficients"),
              [&](double) { return 708.0 / static_cast<double>(setting.materials); });
  } else {
    Tensor& least = factor(c, turn % 2 == 0 ? "paths" : "seed");
    transform(least, [&](double) { return 1.5 * format_of(least.dtype()).min_normal(); });
    if (turn % 2 == 1) transform(factor(c, "paths"), [](double) { return 0; });
  }
  return c;
}

Case non_finite_prior(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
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

Case each_infinite_prior(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  Case c = setting.styled_case(random, 1, Style::positive);
  const char* name = draw.number() / setting.places() % 2 == 0 ? "weights" : "response";
  c.wants = {name};
  const TensorType type = validate(c).grads.at(name);
  Tensor& prior = c.initial_grads[name] = Tensor::zeros(type.dtype, type.shape);
  prior.set(setting.energy_in_place(draw.number()), -INFINITY);
  return c;
}

Case non_finite(const Setting& setting, Draw& draw) {
  Random random = draw.stream();
  Spot spot(setting, random, draw.pick({2, 35}));
  if (draw.one_in(3)) restyle(spot.c, draw.pick(kFactors), random, Style::sparse);
  spot.set(kFactors.at(draw.number() % kFactors.size()),
           draw.pick<double>({NAN, INFINITY, -INFINITY}));
  return spot.c;
}

Case realistic(const Options& options, int64_t pixels, Random& random) {
  constexpr int64_t kEnergies = 64;
  struct Material {
    double scatter;        ///< Per cm, roughly the same at every energy.
    double photoelectric;  ///< Per cm at 60 keV. It falls with the cube of the energy.
    double radius;         ///< Of its ball, as a fraction of the detector.
    double diameter;       ///< In cm.
  };
  // Like soft tissue, bone and an implant.
  constexpr std::array<Material, 3> kMaterials{
      {{0.19, 0.015, 0.45, 25}, {0.35, 0.25, 0.2, 5}, {0.65, 2.8, 0.05, 1}}};
  Case c =
      Setting{options, kMaterials.size(), kEnergies}.styled_case(random, pixels, Style::positive);
  factor(c, "seed") =
      make_tensor(random, options.path_type(), factor(c, "seed").shape(), Style::uniform);

  const auto kev = [](int64_t k) { return 20 + 100 * (static_cast<double>(k) + 0.5) / kEnergies; };
  Tensor& weights = c.inputs.at("weights");
  for (int64_t i = 0; i < weights.count(); ++i) {
    const double energy = kev(i / (weights.count() / kEnergies));
    weights.set(i, weights.at(i) * 1e4 * (120 / energy - 1) * std::exp(-std::pow(30 / energy, 3)));
  }
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(pixels))));
  const auto from_centre = [&](int64_t i) {
    return (static_cast<double>(i) + 0.5) / static_cast<double>(side) - 0.5;
  };
  for (int64_t m = 0; m < std::ssize(kMaterials); ++m) {
    const Material& material = kMaterials.at(m);
    for (int64_t k = 0; k < kEnergies; ++k) {
      factor(c, "coefficients")
          .set(m * kEnergies + k,
               material.scatter + material.photoelectric * std::pow(60 / kev(k), 3));
    }
    Tensor& paths = factor(c, "paths");
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const double r =
          std::hypot(from_centre(pixel / side), from_centre(pixel % side)) / material.radius;
      paths.set(m * pixels + pixel, r < 1 ? material.diameter * std::sqrt(1 - r * r) : 0);
    }
  }
  return c;
}

}  // namespace adjudge::properties::spectral
