// The named, fixed cases of tile.matmul.
#include <cmath>

#include "properties/suites/tile/suites.hpp"

namespace adjudge::properties::tile {
namespace {

using enum DType;

Case fixed_case(const ProductTypes& types, const Extents& extents, Style style = Style::uniform) {
  Random random(1);
  return product_case(types, extents, style, random);
}

Case with_scalar(Case c, const std::string& name, double re, double im = 0) {
  set_scalar(c, name, re, im);
  return c;
}

void add_scalars(Catalogue& catalogue, const ProductTypes& types) {
  const Case plain = fixed_case(types, {2, 3, 5, 4});
  Case overwritten = with_scalar(plain, "beta", 0);
  Tensor& old = overwritten.inputs.at("c");
  for (int64_t i = 0; i < old.scalar_count(); ++i)
    old.set(i, i % 3 == 0 ? NAN : i % 3 == 1 ? INFINITY : -INFINITY);
  catalogue.add_boundary("beta-overwrite", overwritten);
  catalogue.add_boundary("beta-minus-zero", with_scalar(overwritten, "beta", -0.0));
  catalogue.add_boundary("beta-zero", with_scalar(plain, "beta", 0));
  catalogue.add_boundary("beta-one", with_scalar(plain, "beta", 1));
  catalogue.add_boundary("beta-negative", with_scalar(plain, "beta", -1.3));
  catalogue.add_boundary("alpha-zero", with_scalar(plain, "alpha", 0));
  catalogue.add_boundary("alpha-minus-one", with_scalar(plain, "alpha", -1));
  if (is_complex(types.out)) {
    catalogue.add_boundary("complex-scalars",
                           with_scalar(with_scalar(plain, "alpha", 0, 1), "beta", 0, -1.3));
  }
}

void add_sizes(Catalogue& catalogue, const ProductTypes& types, Tier costly) {
  catalogue.add_boundary("one-by-one", fixed_case(types, {}));
  catalogue.add_boundary("k-one", fixed_case(types, {1, 17, 9, 1}));
  catalogue.add_boundary("k-zero", fixed_case(types, {2, 3, 2, 0}));
  catalogue.add_boundary("k-long", fixed_case(types, {1, 1, 1, 2049}, Style::small_integers),
                         costly);
  catalogue.add_boundary("k-long-positive", fixed_case(types, {1, 2, 1, 2500}, Style::positive),
                         Tier::full);
  catalogue.add_boundary("off-the-tile", fixed_case(types, {1, 33, 17, 19}), costly);
  catalogue.add_boundary("large", fixed_case(types, {2, 64, types.out == cf64 ? 32 : 64, 64}),
                         Tier::full);
  // Only exact sums judge dalpha and dbeta sharply in any order.
  catalogue.add_boundary("large-batch", fixed_case(types, {260, 2, 1, 2}, Style::small_integers),
                         types.name() == "f32" ? Tier::quick : Tier::full);
  catalogue.add_boundary("no-rows", fixed_case(types, {2, 0, 3, 2}));
  catalogue.add_boundary("no-batch", fixed_case(types, {0, 2, 3, 2}));
}

void add_views(Catalogue& catalogue, const ProductTypes& types) {
  const auto add_view = [&](const char* name, const std::function<Tensor(const Tensor&)>& view) {
    Case c = fixed_case(types, {2, 3, 8, 8}, Style::small_integers);
    for (const char* input : {"a", "b", "c"}) c.inputs[input] = view(c.input(input));
    catalogue.add_boundary(name, c);
  };
  add_view("strided", padded_view);
  add_view("transposed", transposed_view);
  add_view("misaligned",
           [](const Tensor& tensor) { return tensor.with_layout(tensor.strides(), 1); });
  add_view("every-other-column",
           [](const Tensor& tensor) { return tensor.with_layout({128, 16, 2}, 0); });
  add_view("broadcast", [](const Tensor& tensor) {
    return Tensor::view(tensor.dtype(), tensor.shape(), {0, 8, 1}, 0, tensor.storage());
  });
  for (const bool transposed : {false, true}) {
    Case c = fixed_case(types, {2, 6, 6, transposed ? 9 : 6});
    use_a_as_b(c, transposed);
    catalogue.add_boundary(transposed ? "a-times-its-transpose" : "a-as-b", c);
  }
}

/// Each step is a matmul in place on views of the operands, and the adjoint undoes them in turn.
void add_accumulations(Catalogue& catalogue, const ProductTypes& types, Tier costly) {
  const auto add = [&](const char* name, const Extents& extents, int64_t steps, Tier tier) {
    Case c = fixed_case(types, extents, Style::small_integers);
    c.params.set("steps", steps);
    c.launch.block = 64;
    catalogue.add_boundary(name, c, tier);
  };
  add("repeated-accumulation", {1, 5, 6, 7}, 4, Tier::quick);
  add("repeated-accumulation-aligned", {1, 16, 16, 32}, 2, costly);
  add("repeated-accumulation-misaligned", {1, 16, 16, 35}, 2, costly);
}

}  // namespace

void add_matmul_boundary(Catalogue& catalogue) {
  std::vector<ProductTypes> all{{.tf32 = true}};
  for (const DType dtype : {f16, bf16, f32, f64, cf16, cf32, cf64})
    all.push_back({dtype, dtype, dtype});
  for (const ProductTypes& types : all) {
    // A complex multiply-add costs the reference four real ones.
    const Tier costly = is_complex(types.out) ? Tier::full : Tier::quick;
    add_scalars(catalogue, types);
    add_sizes(catalogue, types, costly);
    add_views(catalogue, types);
    add_accumulations(catalogue, types, costly);
  }

  // Just beside a tie of the output's type, where a detour through f32 would land on the tie.
  Case c =
      with_scalar(with_scalar(fixed_case({f64, bf16, f16}, {1, 2, 1, 1}), "alpha", 1), "beta", 0);
  c.inputs["a"] = Tensor::of(f64, {1, 2, 1}, {1 + 0x1p-11 + 0x1p-40, 1 + 0x3p-11 - 0x1p-40});
  c.inputs["b"] = Tensor::of(bf16, {1, 1, 1}, {1});
  catalogue.add_boundary("double-rounding", c);
}

}  // namespace adjudge::properties::tile
