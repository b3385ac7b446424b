#include "properties/suites/program/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace adjudge::properties::program {
namespace {

std::vector<int64_t> integers_of(Random& random, int64_t count, Integers style) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), style == Integers::from_one ? 1 : 0);
  for (int64_t i = 0; i < count; ++i) {
    if (style == Integers::shuffled) std::swap(values[i], values[random.integer(0, i)]);
    if (style == Integers::repeated) values[i] = random.integer(0, std::min<int64_t>(count, 6) - 1);
    if (style == Integers::ascending && i > 0) values[i] = values[i - 1] + random.integer(0, 3);
    if (style == Integers::bits) values[i] = random.integer(0, 1);
  }
  return values;
}

void fill_integers(Tensor& tensor, Random& random, Scalar scalar, bool is_array,
                   const Recipe& recipe, const std::optional<Interval>& range) {
  const std::vector<int64_t> pattern = integers_of(random, tensor.count(), recipe.integers);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    int64_t value = is_array ? pattern[i] : random.pick(recipe.single_integers);
    if (range) {
      const auto low = static_cast<int64_t>(std::ceil(range->low));
      const auto high = std::max(low, static_cast<int64_t>(range->high));
      const bool orderly = is_array && recipe.integers < Integers::repeated;
      value = orderly ? low + pattern[i] % (high - low + 1) : random.integer(low, high);
    } else if (scalar == Scalar::boolean) {
      value = is_array || recipe.flags_vary ? random.integer(0, 1) : 1;
    }
    tensor.set_integer(i, wrap(value, scalar));
  }
}

double real_of(Random& random, const Recipe& recipe, bool is_array) {
  // What is no array is mostly a step, a mass or a radius.
  const double sign = is_array || random.one_in(4) ? random.sign() : 1;
  switch (recipe.reals) {
    case Reals::positive:
      return random.real(0.25, 1);
    case Reals::small_integers:
      return sign * static_cast<double>(random.integer(is_array ? 0 : 1, 4));
    case Reals::near_literals:
      if (!recipe.literals.empty()) {
        return sign * random.pick(recipe.literals) * random.real(0.5, 2);
      }
      [[fallthrough]];
    default:
      return sign * random.real(0, 2);
  }
}

/// Rotations get length 1, and square matrices a diagonal that keeps them far from singular.
void make_typical(Tensor& tensor, const Type& element, const Recipe& recipe) {
  const int width = element.count();
  const bool rotates =
      element.kind == Type::Kind::quaternion || element.kind == Type::Kind::transform;
  const bool square = element.kind == Type::Kind::matrix && element.rows() == element.columns();
  for (int64_t first = 0; first < tensor.count(); first += width) {
    if (rotates && recipe.reals != Reals::small_integers) {
      const int64_t q = first + width - 4;
      const double length = std::hypot(std::hypot(tensor.at(q), tensor.at(q + 1)),
                                       std::hypot(tensor.at(q + 2), tensor.at(q + 3)));
      for (int64_t i = q; length > 0 && i < q + 4; ++i) tensor.set(i, tensor.at(i) / length);
    }
    for (int i = 0; square && recipe.reals == Reals::positive && i < width;
         i += element.rows() + 1) {
      tensor.set(first + i, tensor.at(first + i) + element.rows() - 1);
    }
  }
}

}  // namespace

Tensor make_argument(Random& random, const Type& element, const Shape& extents,
                     const Recipe& recipe, const std::optional<Interval>& range) {
  Shape shape = extents;
  for (const int64_t extent : element.axes()) shape.push_back(extent);
  Tensor tensor = Tensor::zeros(dtype_of(element.scalar), shape);
  if (!is_float(element.scalar)) {
    fill_integers(tensor, random, element.scalar, !extents.empty(), recipe, range);
    return tensor;
  }
  for (int64_t i = 0; i < tensor.count(); ++i) {
    tensor.set(
        i, range ? random.real(range->low, range->high) : real_of(random, recipe, !shape.empty()));
  }
  if (!range) make_typical(tensor, element, recipe);
  return tensor;
}

void make_tree(Tensor& parents, Random& random, Integers style) {
  for (int64_t i = 0; i < parents.count(); ++i) {
    const int64_t before = i % parents.shape().back() - 1;
    parents.set_integer(
        i, style == Integers::counting || before < 0 ? before : random.integer(0, before));
  }
}

void add_volume(TensorMap& inputs, const std::string& name, const Type& voxel, Random& random) {
  constexpr int64_t kSide = 6;
  std::vector<double> ijk;
  for (int64_t at = 0; at < kSide * kSide * kSide; ++at) {
    if (random.one_in(5)) continue;
    for (const int64_t index : unravel(at, {kSide, kSide, kSide})) {
      ijk.push_back(static_cast<double>(index - 2));
    }
  }
  const int64_t count = std::ssize(ijk) / 3;
  const Recipe recipe{.reals = Reals::either_sign, .single_integers = {7}};
  inputs[name + ".ijk"] = Tensor::of(DType::i32, {count, 3}, ijk);
  inputs[name + ".values"] = make_argument(random, voxel, {count}, recipe, std::nullopt);
  inputs[name + ".background"] = make_argument(random, voxel, {}, recipe, std::nullopt);
  // Not symmetric, so that a transposed adjoint shows.
  inputs[name + ".matrix"] =
      Tensor::of(DType::f64, {3, 3}, {1, 0.25, 0, -0.125, 0.75, 0, 0, 0.5, 1.25});
  inputs[name + ".translation"] = Tensor::of(DType::f64, {3}, {0.25, -0.5, 0.125});
}

}  // namespace adjudge::properties::program
