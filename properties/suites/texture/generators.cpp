#include "properties/suites/texture/generators.hpp"

#include <algorithm>
#include <cmath>

#include "properties/suites/data.hpp"

namespace adjudge::properties::texture {
namespace {

using Sizes = std::vector<int64_t>;
/// Gives one coordinate on an axis of this size.
using Placement = std::function<double(Random&, int axis, int64_t size)>;

struct Recipe {
  Sizes sizes;
  int64_t samples;
  Style texels;
  Style seeds;
};

Case build(const Options& options, Random& random, const Recipe& recipe, const Placement& place) {
  Case c = options.blank_case();
  c.inputs["texels"] =
      make_tensor(random, options.dtype, texels_shape(options, recipe.sizes), recipe.texels);
  Tensor coords = Tensor::zeros(DType::f32, {recipe.samples, options.dims()});
  for (int64_t i = 0; i < coords.count(); ++i) {
    const auto axis = static_cast<int>(i % options.dims());
    coords.set(i, place(random, axis, recipe.sizes[axis]));
  }
  c.inputs["coords"] = coords;
  c.seeds = {
      {"out", make_tensor(random, DType::f32, {recipe.samples, options.channels}, recipe.seeds)}};
  return c;
}

/// Each axis on its own, so that a mix-up of axes shows. More dimensions get shorter axes.
Sizes draw_sizes(const Options& options, Draw& draw) {
  static constexpr std::array<int64_t, 12> kSizes{1, 2, 3, 4, 5, 7, 8, 6, 13, 16, 33, 100};
  Sizes sizes(options.dims());
  for (int64_t& size : sizes) size = kSizes.at(draw.integer(0, 13 - 2 * options.dims()));
  return sizes;
}

/// Either side of a warp, and sometimes past a block.
int64_t draw_samples(Draw& draw) {
  return draw.one_in(12) ? draw.pick({257, 300}) : draw.pick({1, 7, 24, 31, 32, 33, 50, 65});
}

/// Mostly inside, often in the half-texel bands at the ends, and sometimes periods away.
Placement around(const Options& options) {
  return [options](Random& random, int /*axis*/, int64_t size) {
    const auto n = static_cast<double>(size);
    const double x = random.pick({random.real(0, n), random.real(0, n), random.real(0, n),
                                  random.real(0, n), random.real(-0.75, 0.75),
                                  n + random.real(-0.75, 0.75), random.real(-2.5 * n, 3.5 * n)});
    return coordinate_of(options, x, size);
  };
}

/// Each axis in turn takes `steps` positions, in texels, while the others stay inside.
Case axis_by_axis(const Options& options, Draw& draw, const Sizes& choices, int64_t steps,
                  const std::function<double(Random&, int64_t step, int64_t size)>& position) {
  Random random = draw.stream();
  Sizes sizes(options.dims());
  for (int64_t& size : sizes) size = draw.pick(choices);
  int64_t placed = 0;
  const Recipe recipe{sizes, steps * options.dims(), Style::uniform, Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    const int64_t sample = placed++ / options.dims();
    const double inside = stream.real(0.5, static_cast<double>(size) - 0.5);
    return coordinate_of(
        options, sample / steps == axis ? position(stream, sample % steps, size) : inside, size);
  });
}

}  // namespace

Shape texels_shape(const Options& options, const Sizes& sizes) {
  Shape shape(sizes.rbegin(), sizes.rend());
  shape.push_back(options.channels);
  return shape;
}

double coordinate_of(const Options& options, double x, int64_t size, int steps) {
  return nudge(DType::f32, options.normalized ? x / static_cast<double>(size) : x, steps);
}

Case typical(const Options& options, Draw& draw, Random& random) {
  const Recipe recipe{draw_sizes(options, draw), draw_samples(draw), draw.pick(kOrdinaryStyles),
                      draw.pick(kOrdinaryStyles)};
  return build(options, random, recipe, around(options));
}

Case dyadic(const Options& options, Draw& draw, Random& random) {
  Sizes sizes(options.dims());
  for (int64_t& size : sizes)
    size =
        options.normalized || draw.number() % 2 == 0 ? draw.pick({1, 2, 4, 8}) : draw.integer(1, 7);
  // Quarters are exact on the texture unit too, in three dimensions.
  const int64_t steps = options.dims() == 3 ? 4 : draw.pick({4, 16});
  const Recipe recipe{sizes, draw.pick({8, 33, 48}), Style::small_integers, Style::small_integers};
  return build(options, random, recipe, [&](Random& stream, int /*axis*/, int64_t size) {
    const int64_t margin = stream.one_in(4) ? 2 * size + 1 : 0;
    const int64_t step = stream.integer(-steps * margin - 2, steps * (size + margin) + 2);
    return coordinate_of(options, static_cast<double>(step) / static_cast<double>(steps), size);
  });
}

Case edges(const Options& options, Draw& draw, Random& random) {
  const Recipe recipe{draw_sizes(options, draw), draw.pick({8, 40}),
                      draw.pick({Style::uniform, Style::positive}), Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int /*axis*/, int64_t size) {
    const auto n = static_cast<double>(size);
    if (options.dims() > 1 && stream.one_in(3))
      return coordinate_of(options, stream.real(0, n), size);
    const double end = n * stream.pick({0, 0, 0, 1, 1, 1, -1, 2});
    const double x = stream.one_in(3) ? static_cast<double>(stream.integer(0, 2 * size)) / 2
                                      : end + stream.pick({-1.0, -0.5, 0.0, 0.5, 1.0});
    return coordinate_of(options, x, size, stream.pick({0, 0, 1, -1, 2, -2}));
  });
}

Case spikes(const Options& options, Draw& draw, Random& random) {
  // Scaling by a power of two is exact, so the coordinates add nothing to the bound.
  const Recipe recipe{Sizes(options.dims(), draw.pick({2, 4})), 48, Style::positive,
                      Style::positive};
  const int64_t lone = draw.integer(0, recipe.sizes[0] - 1);
  Case c = build(options, random, recipe, [&](Random& stream, int /*axis*/, int64_t size) {
    return coordinate_of(
        options, static_cast<double>(lone) + 0.5 + stream.real(-1, 1) * stream.pick({0.05, 0.25}),
        size);
  });
  Tensor& texels = c.inputs.at("texels");
  for (int64_t i = 0; i < texels.count(); ++i) {
    const Shape position = unravel(i, texels.shape());
    if (std::count(position.begin(), position.end() - 1, lone) < options.dims()) texels.set(i, 0);
  }
  Tensor& seeds = c.seeds->at("out");
  for (int64_t i = 0; i < seeds.count(); ++i) {
    if (i % options.channels != i / options.channels % options.channels) seeds.set(i, 0);
  }
  return c;
}

Case scales(const Options& options, Draw& draw, Random& random) {
  const Recipe recipe{draw_sizes(options, draw), draw.pick({4, 24}),
                      draw.pick({Style::scaled, Style::scaled, Style::extremes}),
                      draw.pick({Style::uniform, Style::scaled, Style::extremes})};
  return build(options, random, recipe, around(options));
}

Case crowded(const Options& options, Draw& draw, Random& random) {
  const Recipe recipe{draw_sizes(options, draw), draw.pick({3, 32, 70, 130}), Style::uniform,
                      draw.pick({Style::positive, Style::uniform})};
  const int64_t spots = draw.pick({1, 2, 3});
  const uint64_t salt = random.bits();
  return build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    // The same few cells come up again and again, some of them on the ends and beyond.
    const int64_t cell = Random(salt + 8 * stream.integer(1, spots) + axis).integer(-2, size);
    return coordinate_of(options, static_cast<double>(cell) + 0.5 + stream.real(0.05, 0.95), size);
  });
}

Case neighbours(const Options& options, Draw& draw, Random& random) {
  // An odd count leaves the last lane without a partner.
  const Recipe recipe{Sizes(options.dims(), 4), 301, Style::uniform, Style::positive};
  int64_t placed = 0;
  int64_t moving = 0;
  Case c = build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    // Runs of samples share a cell, which is a step from the first one along one axis or none.
    if (placed++ % (4 * options.dims()) == 0) moving = stream.integer(0, options.dims());
    return coordinate_of(options, (axis == moving ? 2.5 : 1.5) + stream.real(0.05, 0.45), size);
  });
  c.launch.grid = 1 + draw.number() % 2;
  return c;
}

Case least_texels(const Options& options, Draw& /*draw*/, Random& random) {
  Case c = build(options, random, {Sizes(options.dims(), 4), 40, Style::uniform, Style::uniform},
                 around(options));
  Tensor& texels = c.inputs.at("texels");
  const int64_t least = options.dtype == DType::i8 ? INT8_MIN : INT16_MIN;
  // Among zeros, the one step that such a texel is off by stands out most.
  for (int64_t i = 0; i < texels.count(); ++i) texels.set_integer(i, random.one_in(2) ? least : 0);
  return c;
}

Case long_axis(const Options& options, Draw& draw, Random& random) {
  Sizes sizes(options.dims());
  for (int64_t& size : sizes) size = draw.pick({1, 2});
  // 16384 is the texture unit's limit in 3D, and 65536 its limit for height.
  const int64_t longest = options.dims() == 1 && options.channels == 1 ? 70001 : 4099;
  sizes[draw.number() % options.dims()] = draw.pick<int64_t>({257, 1000, longest});
  return build(options, random, {sizes, 32, Style::uniform, Style::uniform}, around(options));
}

Case far(const Options& options, Draw& draw, Random& random) {
  // One sample that could be anywhere loosens the whole texel gradient, so the reach varies by
  // case.
  const int reach = std::array{12, 21, 34, 127}.at(draw.number() % 4);
  const Recipe recipe{draw_sizes(options, draw), draw.pick({2, 16}), Style::uniform,
                      Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    if (options.dims() > 1 && stream.one_in(2)) return around(options)(stream, axis, size);
    return stream.sign() * std::ldexp(stream.pick({1.0, stream.real(1, 1.99)}),
                                      static_cast<int>(stream.integer(reach / 2, reach)));
  });
}

Case every_cell(const Options& options, Draw& draw) {
  return axis_by_axis(options, draw, {3, 5}, 22,
                      [](Random& stream, int64_t step, int64_t /*size*/) {
                        return static_cast<double>(step - 11) + stream.real(0.55, 0.95);
                      });
}

Case past_int(const Options& options, Draw& draw) {
  // Powers of two repeat slowly modulo these, and some remainders are half of the size.
  return axis_by_axis(
      options, draw, {11, 12}, 20, [](Random& stream, int64_t step, int64_t /*size*/) {
        constexpr std::array kExponents{23, 30, 31, 31, 32, 33, 34, 40, 64, 127};
        return std::ldexp(stream.real(1, 1.99) * (step % 2 == 0 ? 1 : -1), kExponents.at(step / 2));
      });
}

Case past_int_normalized(const Options& options, Draw& draw, Random& random) {
  const auto moving = static_cast<int>(draw.number() % options.dims());
  Sizes sizes(options.dims(), 1);
  sizes[moving] = 2048;
  int64_t placed = 0;
  const Recipe recipe{sizes, 20, Style::uniform, Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    if (axis != moving) return 0.5;
    const auto exponent = static_cast<int>(29 + placed++ % 5);
    return coordinate_of(options, stream.sign() * std::ldexp(stream.real(1, 1.99), exponent), size);
  });
}

Case non_finite(const Options& options, Draw& draw, Random& random) {
  const int64_t where = draw.number() % 3;
  const Recipe recipe{draw_sizes(options, draw), draw.pick({8, 36}),
                      where == 0 ? Style::non_finite : Style::uniform,
                      where == 1 ? Style::non_finite : Style::uniform};
  return build(options, random, recipe, [&](Random& stream, int axis, int64_t size) {
    return where == 2 && stream.one_in(8) ? stream.pick<double>({NAN, INFINITY, -INFINITY})
                                          : around(options)(stream, axis, size);
  });
}

}  // namespace adjudge::properties::texture
