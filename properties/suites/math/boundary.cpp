// Named cases of the math builtins, each one item in f32.
#include <cmath>
#include <numbers>

#include "properties/suites/math/generators.hpp"

namespace adjudge::properties::math {
namespace {

struct Argument {
  Argument(double scalar) : values{scalar} {}
  Argument(Type of_type, Operand components) : type(of_type), values(std::move(components)) {}

  Type type;
  Operand values;
};

Argument vec(double x, double y, double z) { return {vector_type(3), {x, y, z}}; }
Argument quat(double x, double y, double z, double w) { return {kQuaternion, {x, y, z, w}}; }
Argument mat(const Operand& entries) {
  const int n = entries.size() == 4 ? 2 : 3;
  return {matrix_type(n, n), entries};
}

struct Entry {
  const char* builtin;
  const char* name;
  std::vector<Argument> arguments;
  /// By result. A missing or empty one is zero.
  std::vector<Operand> seeds{{1}};
  DType dtype = DType::f32;
};

std::vector<Entry> scalar_entries() {
  return {
      {"mod", "seven-by-two", {7, 2}},
      {"mod", "negative-dividend", {-7, 2}},
      {"mod", "ratio-rounds-up", {1, 0.1}},
      {"mod", "ratio-overflows", {0.1 * 0x1p600, 0.1 * 0x1p-600}, {{0.1 * 0x1p-900}}, DType::f64},
      {"floordiv", "ratio-underflows", {-1e-30, 1e30}},
      {"frac", "slope-is-one", {2.25}},
      {"min", "nan-first", {NAN, 1}},
      {"min", "nan-second", {1, NAN}},
      {"max", "nan-first", {NAN, 1}},
      {"max", "nan-second", {1, NAN}},
      {"min", "tie", {2, 2}},
      {"max", "tie", {2, 2}},
      {"min", "nan-component", {vec(NAN, 2, 1)}},
      {"max", "nan-component", {vec(1, 2, NAN)}},
      {"clamp", "on-the-low-end", {1, 1, 2}},
      {"clamp", "on-the-high-end", {2, 1, 2}},
      {"abs", "zero", {0}},
      {"sign", "negative-zero", {-0.0}},
      {"round", "half", {2.5}},
      {"round", "just-below-a-half", {0.49999997}},
      {"rint", "half", {2.5}},
      {"pow", "zero-base", {0, 2}},
      {"pow", "zero-base-first-power", {0, 1}},
      {"pow", "negative-base", {-2, 3}},
      {"atan2", "negative-axis", {0, -1}},
      {"asin", "beyond-one", {1.5}},
      {"erfinv", "tiny", {1e-20}},
      {"erfcinv", "tiny", {1e-20}},
      {"tanh", "rounds-to-one", {10}},
      {"exp", "seed-brings-it-back", {100}, {{1e-30}}},
      {"sin", "huge-angle", {1e22}},
      {"div", "square-overflows", {1e30, 1e25}},
      {"smoothstep", "midway", {1, 3, 2}},
  };
}

std::vector<Entry> compound_entries() {
  const Argument identity = mat({1, 0, 0, 0, 1, 0, 0, 0, 1});
  const Argument uneven = mat({2, 1, 0, -1, 3, 1, 4, 0, 1});

  const Argument no_turn = quat(0, 0, 0, 1);
  const Argument turn = quat(0.5, -0.5, 0.5, 0.5);
  return {
      {"div", "scalar-over-vector", {2, vec(1, 2, 3)}, {{0, 1, 0}}},
      {"div", "scalar-over-quaternion", {2, quat(1, 2, 3, 4)}, {{0, 1, 0, 0}}},
      {"div",
       "scalar-over-matrix",
       {2, {matrix_type(2, 3), {1, 2, 3, 4, 5, 6}}},
       {{0, 1, 0, 0, 0, 0}}},
      {"length", "zero", {vec(0, 0, 0)}},
      {"length", "square-overflows", {vec(3e30, 4e30, 0)}},
      {"normalize", "square-underflows", {vec(3e-30, 4e-30, 0)}, {{1, 0, 0}}},
      {"normalize", "zero-quaternion", {quat(0, 0, 0, 0)}, {{1, 0, 0, 0}}},
      {"normalize", "quaternion", {quat(1, 2, 2, 4)}, {{1, 0, 0, 0}}},
      {"dot", "products-overflow", {vec(0x1p100, 0x1p100, 0), vec(0x1p30, -0x1.fp29, 0)}},
      {"determinant", "singular", {mat({1, 2, 3, 2, 4, 6, 1, 0, 1})}},
      {"inverse", "non-symmetric", {uneven}, {{0, 1, 0, 0, 0, 0, 0, 0, 0}}},
      {"inverse", "determinant-underflows", {mat({0x1p-80, 0, 0x1p-81, 0x1p-80})}, {}},
      {"svd2", "scaled-rotation", {mat({0, -2, 2, 0})}, {{}, {1, 1}}},
      {"svd2", "reflection", {mat({1, 0, 0, -2})}, {{}, {1, 2}}},
      {"svd3", "identity", {identity}, {{}, {1, 1, 1}}},
      {"svd3", "non-symmetric", {uneven}, {{}, {1, 0, 0}}},
      {"svd2", "rank-one", {mat({0, 0, 1, 7})}, {{}, {1, 0}}},
      {"svd3", "slow-to-converge", {mat({0, 0, 0, 0.625, 0, -0.5, 0, 1.5, -2})}, {}},
      {"svd3", "small", {mat({3e-5, 0, 0, 0, 2e-5, 0, 0, 0, 1e-5})}, {{0, 1, 0, 0, 0, 0, 0, 0, 0}}},
      {"eig3",
       "slow-to-converge",
       {mat({-2048, 5488, -6632, 5488, 0, -6944, -6632, -6944, -6144})},
       {}},
      {"eig3", "small", {mat({3e-7, 0, 0, 0, 2e-7, 0, 0, 0, 1e-7})}, {{0, 1, 0, 0, 0, 0, 0, 0, 0}}},
      {"qr3", "small", {mat({0, 1e-13, 0, 1e-13, 0, 0, 0, 1e-13, 1e-13})}, {}},
      {"qr3",
       "last-pivot-is-zero",
       {mat({1, 0, 0, 0, 1, 0, 0, 0, 0})},
       {{}, {0, 0, 0, 0, 0, 0, 0, 0, 1}}},
      {"eig3", "repeated-value", {identity}, {{}, {1, 1, 1}}},
      {"qr3", "non-symmetric", {uneven}, {{}, {0, 1, 0, 0, 0, 0, 0, 0, 0}}},
      {"quat_slerp", "equal-ends", {no_turn, no_turn, 0.25}, {{1, 0, 0, 0}}},
      {"quat_slerp",
       "seeds-cancel-near-equal-ends",
       {no_turn, quat(1, 0, 1, -512), 1},
       {{0, -35, 35, 0}}},
      {"quat_slerp", "opposite-signs", {no_turn, quat(0, 0, -0.6, -0.8), 0.5}, {{0, 0, 1, 0}}},
      {"quat_rotate", "third-of-a-turn", {turn, vec(1, 2, 3)}, {{1, 0, 0}}},
      {"quat_rotate_inv",
       "exact-partial-product",
       {quat(0, -0x1.000002p1, 0, 3), vec(0, 0, 0)},
       {{0, 0, 1.75}}},
      {"quat_rotate",
       "exact-sum-multiplied-out",
       {quat(1, 0, -0.5, 0), vec(1, 0, -8388607)},
       {{0, 1.5, 0}}},
      {"quat_from_axis_angle", "zero-angle", {vec(0, 0, 1), 0}, {{0, 0, 1, 0}}},
      {"quat_to_axis_angle", "negative-real-part", {quat(0, 0.6, 0, -0.8)}, {{}, {1}}},
      {"quat_from_matrix", "identity", {identity}, {{1, 0, 0, 0}}},
      {"quat_from_matrix", "half-turn", {mat({-1, 0, 0, 0, 1, 0, 0, 0, -1})}, {{1, 0, 0, 1}}},
      {"quat_to_matrix", "identity", {no_turn}, {{0, 1, 0, 0, 0, 0, 0, 0, 0}}},
      {"quat_rpy", "gimbal-lock", {0.3, std::numbers::pi / 2, -0.4}, {{1, 0, 0, 0}}},
  };
}

Case case_of(const Entry& entry) {
  std::vector<Type> types;
  std::vector<Operand> columns;
  for (const Argument& argument : entry.arguments) {
    types.push_back(argument.type);
    columns.push_back(argument.values);
  }
  columns.insert(columns.end(), entry.seeds.begin(), entry.seeds.end());
  const Builtin* builtin = find_builtin(entry.builtin);
  const auto [overload, results] = resolve(*builtin, types).value();
  return math::case_of({builtin, overload, entry.dtype, types, results}, columns, 1);
}

}  // namespace

void add_boundary(Catalogue& catalogue) {
  for (const auto& entries : {scalar_entries(), compound_entries()}) {
    for (const Entry& entry : entries) catalogue.add_boundary(entry.name, case_of(entry));
  }
  const Tensor none = Tensor::zeros(DType::f32, {0, 3});
  catalogue.add_boundary(
      "empty", {.op = "math.cross", .inputs = {{"a", none}, {"b", none}}, .seeds = TensorMap{}});
}

}  // namespace adjudge::properties::math
