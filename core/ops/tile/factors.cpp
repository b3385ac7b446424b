#include "core/ops/tile/factors.hpp"

#include "core/ops/tile/batch.hpp"

namespace adjudge::tile {
namespace {

Signature pivoted_signature(const Case& c) {
  const Tensor& a = c.input("a");
  require_dtype(c, "a", {DType::f32, DType::f64});
  require_shape(c, "a", {-1, -1, -1}, "[B,N,N]");
  require_shape(c, "a", {-1, a.extent(1), a.extent(1)}, "[B,N,N]");
  check_batch(c, {a.shape()});
  return {.outputs = {{"factors", type_of(a)},
                      {"pivots", {DType::i32, {a.extent(0), a.extent(1)}}},
                      {"info", {DType::i32, {a.extent(0)}}}},
          .grads = {{"a", type_of(a)}}};
}

Op pivoted_op(const char* name, const char* summary, const char* read) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"a", read, true}},
          .outputs = {{"factors", "[B,N,N], packed; the ones on l's diagonal are left out", true},
                      {"pivots", "[B,N] i32: the swaps, in order"},
                      {"info", "[B] i32: the first zero pivot, counted from 1, or 0"}},
          .normalize = [](Case& c) { add_batch_axis(c, 3); },
          .signature = pivoted_signature,
          .variant_name = dtype_name};
}

Signature fourier_signature(const Case& c) {
  const Tensor& a = c.input("a");
  require_dtype(c, "a", {DType::cf32, DType::cf64});
  require_shape(c, "a", {-1, -1}, "[B,N]");
  check_batch(c, {a.shape()});
  return {.outputs = {{"out", type_of(a)}}, .grads = {{"a", type_of(a)}}};
}

Op fourier_op(const char* name, const char* summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"a", "[B,N] cf32 or cf64", true}},
          .outputs = {{"out", "like a", true}},
          .normalize = [](Case& c) { add_batch_axis(c, 2); },
          .signature = fourier_signature,
          .variant_name = dtype_name};
}

}  // namespace

void add_factor_ops(std::vector<Op>& ops) {
  ops.push_back(pivoted_op(kLu, "Factors p a = l u, with partial pivoting", "[B,N,N] f32 or f64"));
  ops.push_back(pivoted_op(kLdlt, "Factors p a p^T = l d l^T, with Bunch-Kaufman pivoting",
                           "[B,N,N] f32 or f64; only the lower triangle is read"));
  ops.push_back(fourier_op(kFft, "The discrete Fourier transform of each row"));
  ops.push_back(fourier_op(kIfft, "Its inverse, without the division by N"));
}

}  // namespace adjudge::tile
