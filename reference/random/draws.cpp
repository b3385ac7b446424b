// The stream, and the samplers.
#include <cmath>
#include <numbers>

#include "reference/bounds/formulas.hpp"
#include "reference/random/definitions.hpp"

namespace adjudge::reference::random {
namespace {

/// The output function RXS-M-XS of O'Neill's PCG, after one step of its generator.
uint32_t permuted(uint64_t x) {
  constexpr uint64_t kWord = uint64_t{1} << 32;
  const uint64_t stepped = (x % kWord * 747'796'405 + 2'891'336'453) % kWord;
  const uint64_t shift = 4 + stepped / (kWord / 16);
  const uint64_t mixed = (stepped ^ (stepped >> shift)) * 277'803'737 % kWord;
  return static_cast<uint32_t>(mixed ^ (mixed >> 22));
}

Numbers scaled(Numbers point, Number factor) {
  for (Number& x : point) x *= factor;
  return point;
}

Numbers on_circle(Stream& stream) {
  const Number angle = stream.number() * (2 * traced::pi());
  return {cos(angle), sin(angle)};
}

/// On the cap of the unit sphere that has this height.
Numbers on_cap(Stream& stream, double height) {
  const Number polar = acos(traced::constant(1 - height * stream.uniform(), DType::f32));
  Numbers point = scaled(on_circle(stream), sin(polar));
  point.push_back(cos(polar));
  return point;
}

Number normal(Stream& stream) {
  // The sum is rounded once in any evaluation, and near 1 the logarithm is made of that rounding.
  const Number positive = traced::constant(stream.uniform() + double{5.96e-8F}, DType::f32);
  const Number radius = sqrt(-2 * log(positive));
  return radius * on_circle(stream)[0];
}

Numbers sample(const Overload& overload, Stream& stream) {
  const std::string& name = overload.name;
  if (name == "randn") return {normal(stream)};
  if (name == "sample_unit_ring") return on_circle(stream);
  if (name == "sample_triangle" || name == "sample_unit_disk") {
    const Number root = sqrt(stream.number());
    if (name == "sample_unit_disk") return scaled(on_circle(stream), root);
    return {1 - root, stream.number() * root};
  }
  if (name == "sample_unit_square" || name == "sample_unit_cube") {
    Numbers point(overload.result.length);
    for (Number& x : point) x = traced::constant(stream.uniform() - 0.5, DType::f32);
    return point;
  }
  Numbers point = on_cap(stream, name.starts_with("sample_unit_hemisphere") ? 1 : 2);
  if (name.ends_with("_surface")) return point;
  const Number volume = stream.number();
  return scaled(point, volume.value() == 0 ? volume : pow(volume, Number(1) / 3));
}

/// By Stirling's series from 7 on, where its later terms are far below its roundings in f32.
Number log_factorial(int64_t k) {
  const auto real = [](int64_t whole) {
    return traced::convert(static_cast<double>(whole), DType::f32);
  };
  const Number x = real(std::max<int64_t>(k + 1, 7));
  const Number square = (1 / x) * (1 / x);
  const Number series = 1.0 / 12 + square * (-1.0 / 360 + square * (1.0 / 1260 - square / 1680));
  Number result = series / x + std::log(2 * std::numbers::pi) / 2 + (x - 0.5) * log(x) - x;
  for (int64_t factor = 6; factor > k; --factor) result -= log(real(factor));
  return result;
}

/// PTRS, of W. Hoermann, "The transformed rejection method for generating Poisson random
/// variables".
std::optional<int64_t> by_rejection(Stream& stream, Number rate) {
  const Number b = 0.931 + 2.53 * sqrt(rate);
  const Number a = -0.059 + 0.02483 * b;
  for (;;) {
    const double u = stream.uniform() - 0.5;
    const Number v = stream.number();
    const Number us = traced::constant(0.5 - std::abs(u), DType::f32);
    // The far tails are rejected whatever the count, which may be infinite there.
    if (us.value() == 0 || (us.value() < 0.013F && v > us)) continue;
    const Number real = (2 * a / us + b) * u + rate + 0.43;
    if (!(real.error() < 4)) return std::nullopt;
    const int64_t k = traced::floor_by_branches(real);
    if (us.value() >= 0.07F && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0) continue;
    const Number hat = log(v) + log(1.1239 + 1.1328 / (b - 3.4)) - log(a / (us * us) + b);
    if (hat <= -rate + static_cast<double>(k) * log(rate) - log_factorial(k)) return k;
  }
}

std::optional<int64_t> poisson(Stream& stream, Number rate) {
  if (!(rate.value() <= adjudge::random::kLargestRate && rate.error() < 1)) return std::nullopt;
  if (rate >= 10) return by_rejection(stream, rate);
  if (rate == 0) return 0;
  const Number threshold = exp(-rate);
  if (std::isinf(threshold.error())) return std::nullopt;
  int64_t count = 0;
  for (Number product = stream.number(); product > threshold; product *= stream.number()) ++count;
  return count;
}

int64_t integer(const Overload& overload, Stream& stream, std::span<const Operand> arguments) {
  uint32_t bits = stream.bits();
  if (arguments.size() > 1) {
    const int64_t low = arguments[1].integer;
    bits = static_cast<uint32_t>(low + bits % static_cast<uint32_t>(arguments[2].integer - low));
  }
  return overload.name == "randi" ? int64_t{static_cast<int32_t>(bits)} : int64_t{bits};
}

std::optional<Operand> draw(const Overload& overload, Stream& stream,
                            std::span<const Operand> arguments) {
  const std::string& name = overload.name;
  const auto real = [&](size_t i) { return arguments[i].reals[0]; };
  if (name == "rand_init") {
    const auto offset = arguments.size() > 1 ? std::optional(arguments[1].integer) : std::nullopt;
    return Operand{Stream::from(arguments[0].integer, offset).state()};
  }
  if (name == "randi" || name == "randu") return Operand{integer(overload, stream, arguments)};
  if (name == "randf") {
    const Number share = stream.number();
    return Operand{
        .reals = {arguments.size() == 1 ? share : (real(2) - real(1)) * share + real(1)}};
  }
  if (name == "poisson") {
    const std::optional<int64_t> count = poisson(stream, real(1));
    return count ? std::optional(Operand{*count}) : std::nullopt;
  }
  if (name == "curlnoise") {
    const int64_t octaves = arguments[2].integer;
    if (octaves > adjudge::random::kMostOctaves) return std::nullopt;
    return Operand{.reals =
                       curl_noise(stream.state(), arguments[1].reals, octaves, real(3), real(4))};
  }
  if (overload.dimensions() > 0)
    return Operand{.reals = {noise(stream.state(), arguments[1].reals, arguments.subspan(2))}};
  return Operand{.reals = sample(overload, stream)};
}

}  // namespace

Stream Stream::from(int64_t seed, std::optional<int64_t> offset) {
  return Stream(permuted(seed + (offset ? permuted(*offset) : 0)));
}

uint32_t Stream::bits() { return state_ = permuted(state_); }

std::optional<Outcome> call(const Overload& overload, std::span<const Operand> arguments) {
  Stream stream(arguments[0].integer);
  std::optional<Operand> value = draw(overload, stream, arguments);
  if (!value) return std::nullopt;
  return Outcome{std::move(*value), stream.state()};
}

int64_t lower_bound(int64_t begin, int64_t end, const std::function<bool(int64_t)>& below) {
  if (end - begin < 2) return begin;
  const int64_t probe = begin + (end - begin - 1) / 2;
  return below(probe) ? lower_bound(probe + 1, end, below) : lower_bound(begin, probe + 1, below);
}

}  // namespace adjudge::reference::random
