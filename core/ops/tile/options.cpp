#include "core/ops/tile/options.hpp"

#include <fmt/format.h>

namespace adjudge::tile {

DType widened(DType dtype) {
  if (dtype == DType::f16 || dtype == DType::bf16) return DType::f32;
  return dtype == DType::cf16 ? DType::cf32 : dtype;
}

DType promoted(DType first, DType second) {
  if (size_of(first) != size_of(second)) return size_of(first) > size_of(second) ? first : second;
  return first == second ? first : widened(first);
}

std::string ProductTypes::name() const {
  const std::string types = a == b && b == out
                                ? std::string(name_of(a))
                                : fmt::format("{}x{}-{}", name_of(a), name_of(b), name_of(out));
  return tf32 ? types + ".tf32" : types;
}

ProductTypes product_types(const Case& c) {
  ProductTypes types{
      .a = c.input("a").dtype(), .b = c.input("b").dtype(), .tf32 = c.variant == "tf32"};
  types.out = c.has_input("c") ? c.input("c").dtype() : promoted(types.a, types.b);
  // Alpha has the output's type, so in the returning form an f64 alpha asks for an f64 output.
  if (!c.has_input("c") && c.has_input("alpha") &&
      scalar_type(c.input("alpha").dtype()) == DType::f64) {
    types.out = is_complex(types.out) ? DType::cf64 : DType::f64;
  }
  return types;
}

std::string matrix_name(std::string_view op) {
  if (op == kLowerSolve || op == kCholeskySolve) return "l";
  return op == kUpperSolve ? "u" : "a";
}

std::vector<Range> judged_batches(const Case& c) {
  if (!c.launch.windows.empty()) return c.launch.windows;
  return {{0, c.input(matrix_name(c.op)).extent(0)}};
}

}  // namespace adjudge::tile
