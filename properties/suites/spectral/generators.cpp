#include "properties/suites/spectral/generators.hpp"

#include <cmath>

namespace adjudge::properties::spectral {
namespace {

using adjudge::spectral::sizes_of;

/// Either side of a warp, and sometimes past a block.
int64_t draw_pixels(Draw& draw) {
  return draw.one_in(6) ? draw.pick({257, 300}) : draw.pick({1, 2, 7, 31, 32, 33, 65});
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

void restyle(Case& c, std::string_view name, Random& random, Style style) {
  Tensor& tensor = factor(c, name);
  tensor = make_tensor(random, tensor.dtype(), tensor.shape(), style);
}

void fill(Tensor& tensor, double value) {
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, value);
}

void transform(Tensor& tensor, const std::function<double(double)>& change) {
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, change(tensor.at(i)));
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

void want_shared_gradients(Case& c, const Options& options) {
  c.wants = {"coefficients"};
  if (!options.pixel_weights) c.wants->insert("weights");
  if (!options.pixel_response) c.wants->insert("response");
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

Case typical(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, draw_pixels(draw), Style::positive);
  // The first case has nothing that cancels or vanishes, and so the tightest bounds.
  if (draw.number() == 0) return c;
  for (const char* name : {"paths", "coefficients"})
    restyle(c, name, random, draw.pick({Style::positive, Style::uniform, Style::sparse}));
  for (const char* name : {"weights", "response", "seed"})
    restyle(c, name, random, draw.pick(kOrdinaryStyles));
  return c;
}

Case integers(const Setting& setting, Draw& draw, Random& random) {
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

Case deep(const Setting& setting, Draw& draw, Random& random) {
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

Case scales(const Setting& setting, Draw& draw, Random& random) {
  Case c = setting.styled_case(random, draw.pick({1, 4, 12}), Style::positive);
  restyle(c, kFactors.at(draw.number() % kFactors.size()), random,
          draw.pick({Style::scaled, Style::mixed_scales, Style::extremes}));
  if (draw.one_in(2)) restyle(c, draw.pick(kFactors), random, Style::scaled);
  return c;
}

Case cancelling(const Setting& setting, Draw& draw, Random& random) {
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

Case groups(const Setting& setting, Draw& draw, Random& random) {
  const int64_t blocks = draw.integer(2, 4);
  Case c = setting.styled_case(random, 256 * blocks + draw.pick({1, 0, -1, 33, -100}),
                               draw.pick({Style::positive, Style::uniform}));
  c.launch.grid = draw.number() % 2 == 0 ? blocks + 1 : draw.integer(1, blocks - 1);
  return c;
}

Case split_sums(const Setting& setting, Draw& draw, Random& random) {
  Case c = Setting{setting.options, setting.materials, 3}.styled_case(random, 600, Style::positive);
  want_shared_gradients(c, setting.options);
  c.launch.grid = 1 + draw.number() % 2;
  return c;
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
