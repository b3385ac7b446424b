#include <fmt/format.h>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/tile/batch.hpp"
#include "core/ops/tile/factors.hpp"
#include "core/ops/tile/moves/table.hpp"
#include "core/ops/tile/options.hpp"

namespace adjudge::tile {
namespace {

template <class List>
std::vector<DType> list_of(const List& types) {
  return {types.begin(), types.end()};
}

Signature matmul_signature(const Case& c) {
  const Tensor& a = c.input("a");
  std::vector<DType> allowed = list_of(kRealTypes);
  allowed.insert(allowed.end(), kComplexTypes.begin(), kComplexTypes.end());
  require_dtype(c, "a", allowed);
  allowed = is_complex(a.dtype()) ? list_of(kComplexTypes) : list_of(kRealTypes);
  require_dtype(c, "b", allowed);
  require_shape(c, "a", {-1, -1, -1}, "[B,M,K]");
  require_shape(c, "b", {a.extent(0), a.extent(2), -1}, "[B,K,N]");
  const Shape out{a.extent(0), a.extent(1), c.input("b").extent(2)};
  if (c.has_input("c")) {
    require_dtype(c, "c", allowed);
    require_shape(c, "c", out, "[B,M,N]");
  } else if (c.has_input("beta")) {
    throw InputError("input 'beta' scales 'c', which is missing");
  }
  const ProductTypes types = product_types(c);
  for (const char* scalar : {"alpha", "beta"}) {
    if (!c.has_input(scalar)) continue;
    require_dtype(c, scalar, {types.scalar()});
    require_shape(c, scalar, {1}, "[1]");
  }
  if (types.tf32 && (types.a != DType::f32 || types.b != DType::f32 || types.out != DType::f32)) {
    throw InputError("the variant 'tf32' needs operands and an output of f32");
  }
  if (c.params.integer("steps") < 1) throw InputError("param 'steps' must be at least 1");
  check_batch(c, {a.shape(), c.input("b").shape(), out});

  Signature signature{.outputs = {{"out", {types.out, out}}}};
  for (const auto& [name, input] : c.inputs) signature.grads.emplace(name, type_of(input));
  return signature;
}

/// Of the factorisations and solves.
Signature system_signature(const Case& c) {
  const std::string name = matrix_name(c.op);
  const Tensor& matrix = c.input(name);
  require_dtype(c, name, list_of(kSolveTypes));
  require_shape(c, name, {-1, -1, -1}, "[B,N,N]");
  require_shape(c, name, {-1, matrix.extent(1), matrix.extent(1)}, "[B,N,N]");
  check_batch(c, {matrix.shape()});
  Signature signature;
  if (name == "a") signature.outputs.emplace("l", type_of(matrix));
  if (c.op != kCholesky) {
    const Tensor& b = c.input("b");
    Shape shape{matrix.extent(0), matrix.extent(1)};
    if (b.rank() != 2) shape.push_back(-1);
    require_dtype(c, "b", {matrix.dtype()});
    require_shape(c, "b", shape, "[B,N,R] or [B,N]");
    check_batch(c, {b.shape()});
    signature.outputs.emplace("x", type_of(b));
  }
  for (const auto& [input, tensor] : c.inputs) signature.grads.emplace(input, type_of(tensor));
  if (c.op != kBlockCholesky) return signature;
  if (const int64_t size = c.params.integer("tile"); size < 1 || size > 1024) {
    throw InputError(fmt::format("param 'tile' is {}, but must be from 1 to 1024", size));
  }
  return signature;
}

Signature reduction_signature(const Case& c) {
  const Tensor& a = c.input("a");
  require_dtype(c, "a", list_of(kReductionTypes));
  require_shape(c, "a", {-1, -1}, "[B,N]");
  check_batch(c, {a.shape()});
  Signature signature{.outputs = {{"out", {a.dtype(), {a.extent(0)}}}}};
  if (!is_integer(a.dtype())) signature.grads.emplace("a", type_of(a));
  return signature;
}

/// A scalar saved from NumPy is f64 or an integer, whatever the matrices are.
void normalize_matmul(Case& c) {
  add_batch_axis(c, 3);
  const DType dtype = product_types(c).scalar();
  for (auto& [name, tensor] : c.inputs) {
    if (!is_scalar(name) || tensor.count() != 1 || is_integer(dtype)) continue;
    if (is_complex(tensor.dtype()) == is_complex(dtype)) {
      convert(tensor, dtype, "input " + name);
    } else if (is_complex(dtype)) {
      tensor = Tensor::of(DType::cf64, tensor.shape(), {tensor.at(0), 0});
      convert(tensor, dtype, "input " + name);
    }
  }
}

Op matmul_op() {
  return {
      .name = kMatmul,
      .summary = "out = alpha a b + beta c on one tile a block",
      .params = {{.name = "steps", .fallback = int64_t{1}}},
      .inputs = {{"a", "[B,M,K] in f16, bf16, f32, f64, cf16, cf32 or cf64", true},
                 {"b", "[B,K,N] in any such type, complex if a is", true},
                 {"alpha", "[1] in the output's type, f32 for 16 bits; 1 if missing", true, true},
                 {"c", "[B,M,N], whose type the output takes; not read if beta is 0", true, true},
                 {"beta", "[1], like alpha", true, true}},
      .outputs = {{"out", "[B,M,N]", true}},
      .kernel_variants = {"precise", "tf32"},
      .normalize = normalize_matmul,
      .signature = matmul_signature,
      .variant_name = [](const Case& c) { return product_types(c).name(); },
  };
}

Op system_op(const char* name, const char* summary) {
  const std::string matrix = matrix_name(name);
  Op op{.name = name,
        .summary = summary,
        .inputs = {{matrix,
                    fmt::format("[B,N,N] f32 or f64; only the {} triangle is read",
                                matrix == "u" ? "upper" : "lower"),
                    true}},
        .normalize = [](Case& c) { add_batch_axis(c, 3); },
        .signature = system_signature,
        .variant_name = dtype_name};
  if (matrix == "a") op.outputs.push_back({"l", "[B,N,N], with zeros above the diagonal", true});
  if (op.name != kCholesky) {
    op.inputs.push_back({"b", "[B,N,R] or [B,N]", true});
    op.outputs.push_back({"x", "like b", true});
  }
  if (op.name == kBlockCholesky) op.params.push_back({.name = "tile", .fallback = int64_t{32}});
  return op;
}

Op reduction_op(const char* name, const char* summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"a", "[B,N] in f16, bf16, f32, f64, i32 or i64", true}},
          .outputs = {{"out", "[B]", true}},
          .normalize = [](Case& c) { add_batch_axis(c, 2); },
          .signature = reduction_signature,
          .variant_name = dtype_name};
}

}  // namespace

void add_ops(std::vector<Op>& ops) {
  ops.push_back(matmul_op());
  ops.push_back(system_op(kCholesky, "Factors a = l l^T"));
  ops.push_back(system_op(kLowerSolve, "Solves l x = b"));
  ops.push_back(system_op(kUpperSolve, "Solves u x = b"));
  ops.push_back(system_op(kCholeskySolve, "Solves l l^T x = b"));
  ops.push_back(system_op(kBlockCholesky, "Factors and solves a x = b, larger than a tile"));
  add_factor_ops(ops);
  ops.push_back(reduction_op(kSum, "Sums each row"));
  ops.push_back(reduction_op(kMin, "The least of each row, ignoring NaN"));
  ops.push_back(reduction_op(kMax, "The greatest of each row, ignoring NaN"));
  add_moves(ops);
}

}  // namespace adjudge::tile
