// Launches the tile kernels.
#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/tile/factors.hpp"
#include "device/launch/tile/moves/launchers.hpp"
#include "device/launch/tile/plan.hpp"

namespace adjudge::device::tile {
namespace {

using namespace adjudge::tile;

/// The fraction bits that an A100 keeps of each addend. An H100 keeps one more.
constexpr int kTruncationBits = 24;
constexpr int kTf32Bits = 11;
/// Along a side of tile.block_cholesky's matrix. Beyond these, one block would run for too long.
constexpr int64_t kMostRows = 1024;
constexpr int64_t kMostTiles = 64;
constexpr int64_t kScratchBytes = 1 << 26;
constexpr uint32_t kMostDenseBlocks = 1 << 14;

bool is_forward(const Case& c) { return c.direction() == Direction::forward; }

Outputs finish(Staging& staging, bool deterministic = true) {
  Outputs outputs = staging.finish();
  outputs.deterministic = deterministic;
  return outputs;
}

int64_t divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }

/// The additions of `sum_block`: a tree within each warp, and then the warps in turn.
int64_t block_sum_depth(const LaunchShape& shape) { return 5 + divide_up(shape.block.x, 32); }

/// The most additions that a term of a gradient meets before its block's share is complete.
int gradient_depth(const arguments::Product& product, const LaunchShape& shape, bool complex) {
  const int64_t m = product.a_slot.rows;
  const int64_t n = product.b_slot.columns;
  // A patch covers at least 16 x 16 elements, and a lane holds at most 16 of them.
  const int64_t patches = divide_up(m, 16) * divide_up(product.slice, 16);
  const int64_t of_slice = std::max(m, n) + 16 * divide_up(patches, shape.block.x / 32);
  const int64_t of_matrix =
      std::max(divide_up(product.a_slot.columns, product.slice), divide_up(m * n, shape.block.x));
  const int64_t depth =
      of_slice + of_matrix * divide_up(product.batches, shape.grid.x) + block_sum_depth(shape);
  return static_cast<int>(std::min<int64_t>((complex ? 2 : 1) * depth, INT32_MAX));
}

/// The template arguments of a product.
struct ProductKernel {
  DType operand;  ///< Of the operands' tiles.
  bool tensor_cores;
  std::string arguments;
};

ProductKernel choose_kernel(const ProductTypes& types, bool forward) {
  const bool narrow = types.a == types.b && size_of(types.a) == 2;
  // The adjoint multiplies by the seed, which tensor cores take only if it has 16 bits too.
  const bool typed = types.a == types.b &&
                     (types.out == types.a || (narrow && forward && types.out == DType::f32));
  const DType operand = typed && narrow ? types.a : types.accumulator();
  return {operand, (typed && narrow) || types.tf32,
          fmt::format("<{}, {}, {}, tile::Precision::{}>", type_name(operand),
                      typed ? type_name(types.a) : "tile::Any",
                      typed ? type_name(types.out) : "tile::Any", types.tf32 ? "tf32" : "full")};
}

/// Where `b` is a view of the same data as `a`, the kernel gets one buffer for both.
void stage_operands(const Case& c, Staging& staging, arguments::Product& product) {
  const Tensor& a = c.input("a");
  const Tensor& b = c.input("b");
  Buffer buffer = staging.input("a");
  product.a = batch_of(buffer);
  if (!a.is_lazy() && !b.is_lazy() && a.dtype() == b.dtype() && a.storage() == b.storage()) {
    buffer.address += (b.offset() - a.offset()) * static_cast<int64_t>(size_of(b.dtype()));
    buffer.strides = b.strides();
  } else {
    buffer = staging.input("b");
  }
  product.b = batch_of(buffer);
}

/// Whether the kernel that is specialised on the sizes can take the case.
bool is_dense(const Case& c, const ProductTypes& types) {
  const auto fits = [&](const char* name) {
    if (!c.has_input(name)) return true;
    const Tensor& tensor = c.input(name);
    const auto whole = [](int64_t size) { return size > 0 && size <= 64 && size % 16 == 0; };
    return tensor.is_contiguous() && tensor.dtype() == types.out && whole(tensor.extent(1)) &&
           whole(tensor.extent(2));
  };
  return is_forward(c) && !is_complex(types.out) && !types.tf32 && c.launch.block == 0 &&
         c.params.integer("steps") == 1 && fits("a") && fits("b") && fits("c");
}

Outputs dense_matmul(const Case& c, DType dtype, Staging& staging) {
  const int64_t m = c.input("a").extent(1);
  const int64_t k = c.input("a").extent(2);
  const int64_t n = c.input("b").extent(2);
  const bool tensor_cores = size_of(dtype) == 2;
  Plan plan(staging);
  LaunchShape shape = plan.shape(2 * (dtype == DType::f32 ? n : m));
  shape.shared_bytes = ((m + n) * k + (tensor_cores ? m * n : 0)) * size_of(dtype);
  // Starting a block takes longer than a small product does.
  if (shape.blocks.empty()) shape.grid.x = std::min(shape.grid.x, kMostDenseBlocks);
  staging.launch(
      {"tile/dense_matmul.cuh",
       fmt::format("tile::dense_matmul<{}, {}, {}, {}>", type_name(dtype), m, n, k)},
      shape,
      arguments::DenseProduct<void, void>{
          plan.batches(), plan.input("a").data, plan.input("b").data, plan.input("c").data,
          plan.input("alpha").data, plan.input("beta").data, plan.output("out").data});
  Outputs outputs = finish(staging);
  if (tensor_cores) outputs.profile.truncation_bits = kTruncationBits;
  return outputs;
}

Outputs matmul(const Case& c, Staging& staging) {
  const ProductTypes types = product_types(c);
  if (is_dense(c, types)) return dense_matmul(c, types.out, staging);
  const ProductKernel kernel = choose_kernel(types, is_forward(c));
  const int64_t m = c.input("a").extent(1);
  const int64_t k = c.input("a").extent(2);
  const int64_t n = c.input("b").extent(2);
  Plan plan(staging);
  arguments::Product product{
      .batches = plan.batches(),
      .a_slot = plan.place(m, k, kernel.operand, Pitch::odd_chunks),
      .b_slot = plan.place(k, n, kernel.operand, Pitch::odd_chunks),
      .out_slot =
          plan.place(m, n, is_forward(c) ? types.accumulator() : kernel.operand, Pitch::odd_chunks),
      .slice = static_cast<int>(std::max<int64_t>(k - 1, 0) / c.params.integer("steps") + 1)};
  // A warp for every 512 elements of the largest tile.
  const LaunchShape shape = plan.shape(std::max({m * n, m * k, k * n}) / 16);
  stage_operands(c, staging, product);
  product.alpha = plan.input("alpha");
  product.beta = plan.input("beta");

  constexpr const char* kHeader = "tile/matmul_entries.cuh";
  if (is_forward(c)) {
    const bool in_place =
        c.has_input("c") && c.input("c").is_contiguous() && !c.input("c").is_lazy();
    product.c = in_place ? batch_of(staging.output("out", c.input("c"))) : plan.input("c");
    staging.launch({kHeader, "tile::matmul_forward" + kernel.arguments}, shape, product,
                   in_place ? product.c : plan.output("out"));
  } else {
    product.c = plan.input("c");
    staging.launch({kHeader, "tile::matmul_backward" + kernel.arguments}, shape, product,
                   arguments::ProductGradients{plan.seed("out"), plan.gradient("a"),
                                               plan.gradient("b"), plan.gradient("c"),
                                               plan.gradient("alpha"), plan.gradient("beta")});
  }
  // Blocks add to the gradients of alpha and beta in any order.
  const auto summed = [&](const char* name) { return c.has_input(name) && c.wants_gradient(name); };
  Outputs outputs = finish(staging, !summed("alpha") && !summed("beta"));
  if (!is_forward(c) && (summed("alpha") || summed("beta")))
    outputs.profile.summation_depth = gradient_depth(product, shape, is_complex(types.out));
  if (kernel.tensor_cores) outputs.profile.truncation_bits = kTruncationBits;
  if (types.tf32) outputs.profile.operand_bits = kTf32Bits;
  return outputs;
}

constexpr const char* kSolveHeader = "tile/solve_entries.cuh";

/// tile.cholesky, whose result is square, and the solves, whose result is like `b`.
Outputs factor_or_solve(const Case& c, Staging& staging) {
  const bool factors = c.op == kCholesky;
  const std::string name = matrix_name(c.op);
  const DType dtype = c.input(name).dtype();
  const int64_t n = c.input(name).extent(1);
  const int64_t columns = factors ? n : right_hand_sides(c.input("b"));
  Plan plan(staging);
  arguments::System system{.batches = plan.batches(),
                           .matrix_slot = plan.place(n, n, dtype, Pitch::odd_elements)};
  const int forward_slots = factors ? 0 : 1;
  const int adjoint_slots = c.op == kCholeskySolve ? 3 : 2;
  for (int i = 0; i < (is_forward(c) ? forward_slots : adjoint_slots); ++i) {
    system.slots[i] = plan.place(n, columns, dtype, Pitch::odd_elements);
  }
  const LaunchShape shape = plan.shape(n * std::max(n, columns) / 8);
  system.matrix = plan.input(name);
  system.b = plan.input("b");

  const char* direction = is_forward(c) ? "forward" : "backward";
  const char* lower_or_upper = name == "u" ? "upper" : "lower";
  const Kernel kernel{
      kSolveHeader,
      factors ? fmt::format("tile::cholesky_{}<{}>", direction, type_name(dtype))
              : fmt::format("tile::solve_{}<{}, tile::Solve::{}>", direction, type_name(dtype),
                            c.op == kCholeskySolve ? "cholesky" : lower_or_upper)};
  const char* output = factors ? "l" : "x";
  if (is_forward(c)) {
    staging.launch(kernel, shape, system, plan.output(output));
  } else {
    staging.launch(
        kernel, shape, system,
        arguments::SystemGradients{plan.seed(output), plan.gradient(name), plan.gradient("b")});
  }
  return finish(staging);
}

/// Each block needs scratch memory, so a few of them take all the judged matrices.
void launch_block_adjoint(const Case& c, Staging& staging, const Plan& plan,
                          arguments::System system, LaunchShape shape) {
  const Tensor& a = c.input("a");
  const int64_t n = a.extent(1);
  const int64_t columns = right_hand_sides(c.input("b"));
  const int64_t bytes = n * (3 * n + 2 * columns) * static_cast<int64_t>(size_of(a.dtype()));
  const int64_t most_blocks =
      std::clamp<int64_t>(kScratchBytes / std::max<int64_t>(bytes, 1), 1, shape.grid.x);
  arguments::BlockGradients gradients{
      .factor_seed = plan.seed("l"),
      .of_solution = {plan.seed("x"), plan.gradient("a"), plan.gradient("b")},
      .scratch = std::bit_cast<void*>(staging.session().allocate(most_blocks * bytes, "scratch"))};
  shape.blocks.clear();
  for (const Range& window : judged_batches(c)) {
    gradients.first = window.begin;
    system.batches = window.end - window.begin;
    shape.grid.x = static_cast<uint32_t>(std::clamp<int64_t>(system.batches, 1, most_blocks));
    staging.launch(
        {kSolveHeader, fmt::format("tile::block_cholesky_backward<{}>", type_name(a.dtype()))},
        shape, system, static_cast<int>(n), static_cast<int>(columns), gradients);
  }
}

Outputs block_cholesky(const Case& c, Staging& staging) {
  const Tensor& a = c.input("a");
  const int64_t size = c.params.integer("tile");
  if (const int64_t most = std::min(kMostRows, kMostTiles * size); a.extent(1) > most) {
    throw Unsupported(fmt::format("with tiles of {}, one block factors at most {} rows, not {}",
                                  size, most, a.extent(1)));
  }
  Plan plan(staging);
  const auto square = [&] { return plan.place(size, size, a.dtype(), Pitch::odd_chunks); };
  arguments::System system{
      .batches = plan.batches(), .matrix_slot = square(), .slots = {square(), square(), square()}};
  const LaunchShape shape = plan.shape(size * size / 8);
  system.matrix = plan.input("a");
  system.b = plan.input("b");
  if (!is_forward(c)) {
    launch_block_adjoint(c, staging, plan, system, shape);
    return finish(staging);
  }
  staging.launch(
      {kSolveHeader, fmt::format("tile::block_cholesky_forward<{}>", type_name(a.dtype()))}, shape,
      system, static_cast<int>(a.extent(1)), static_cast<int>(right_hand_sides(c.input("b"))),
      plan.output("l"), plan.output("x"));
  return finish(staging);
}

Outputs reduce(const Case& c, Staging& staging) {
  const Tensor& a = c.input("a");
  if (!is_forward(c) && is_integer(a.dtype())) return finish(staging);
  Plan plan(staging);
  arguments::Reduction reduction{.batches = plan.batches(),
                                 .slot = plan.place(1, a.extent(1), a.dtype(), Pitch::odd_chunks)};
  const LaunchShape shape = plan.shape(a.extent(1) / 2);
  reduction.a = plan.input("a");
  std::swap(reduction.a.row_stride, reduction.a.column_stride);

  const Kernel kernel{
      "tile/reduce_entries.cuh",
      fmt::format("tile::reduce_{}<{}, tile::Reduce::{}>", is_forward(c) ? "forward" : "backward",
                  type_name(a.dtype()), c.op.substr(c.op.find('.') + 1))};
  if (is_forward(c)) {
    staging.launch(kernel, shape, reduction, plan.output("out"));
  } else {
    arguments::Batch gradient = plan.gradient("a");
    std::swap(gradient.row_stride, gradient.column_stride);
    staging.launch(kernel, shape, reduction, plan.seed("out"), gradient);
  }
  Outputs outputs = finish(staging);
  if (c.op == kSum && is_forward(c)) {
    outputs.profile.summation_depth =
        static_cast<int>(divide_up(a.extent(1), shape.block.x) + block_sum_depth(shape));
  }
  return outputs;
}

}  // namespace

void add_launchers(Launchers& launchers) {
  launchers.emplace(kMatmul, matmul);
  add_factor_launchers(launchers);
  launchers.emplace(kCholesky, factor_or_solve);
  for (const char* op : kSolves) launchers.emplace(op, factor_or_solve);
  launchers.emplace(kBlockCholesky, block_cholesky);
  for (const char* op : kReductions) launchers.emplace(op, reduce);
  add_moves(launchers);
}

}  // namespace adjudge::device::tile
