// What the launcher refuses, and the tile functions as a user's own kernel calls them.
#include <gmock/gmock.h>

#include "core/ops/tile/options.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/runtime/compiler.hpp"
#include "testing/errors.hpp"

namespace adjudge::device::tile {
namespace {

using namespace adjudge::tile;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Case square_product(int64_t n) {
  const Tensor zeros = Tensor::lazy(DType::f32, {1, n, n});
  return {.op = kMatmul, .inputs = {{"a", zeros}, {"b", zeros}}};
}

std::string refusal(Case c) {
  validate(c);
  return testing::message_of<Unsupported>([&] { open_cuda(open_emulator())->run(c); });
}

TEST(TileLauncher, RefusesWhatABlockCannotDo) {
  EXPECT_THAT(refusal(square_product(256)), HasSubstr("bytes of shared memory"));
  EXPECT_THAT(
      refusal({.op = kCholesky, .inputs = {{"a", Tensor::lazy(DType::f64, {1, 256, 256})}}}),
      HasSubstr("tile.block_cholesky takes larger"));
  EXPECT_THAT(refusal({.op = kBlockCholesky,
                       .params = {{"tile", int64_t{1}}},
                       .inputs = {{"a", Tensor::lazy(DType::f32, {1, 65, 65})},
                                  {"b", Tensor::lazy(DType::f32, {1, 65})}}}),
              HasSubstr("at most 64 rows"));
  for (const int block : {31, 257}) {
    Case c = square_product(2);
    c.launch.block = block;
    EXPECT_THAT(refusal(c), HasSubstr("32 to 256 threads"));
  }
  Case c = square_product(2);
  c.seeds.emplace();
  c.initial_grads["a"] = Tensor::view(DType::f32, {1, 2, 2}, {0, 0, 1}, 0, Bytes(8));
  EXPECT_THAT(refusal(c), HasSubstr("overlaps itself"));
}

/// One block of a kernel with this body, which may read and write 16 floats through `io`.
struct UserKernel {
  LaunchResult result;
  std::vector<float> io;

  explicit UserKernel(const std::string& body, std::vector<float> initial = {})
      : io(std::move(initial)) {
    io.resize(16);
    const Compiled compiled = compile({.name = "user.cu",
                                       .text = R"(
      #include "tile/matmul.cuh"
      #include "tile/reduce.cuh"
      #include "tile/transfer.cuh"
      using namespace adjudge::kernels;
      using namespace adjudge::kernels::tile;
      extern "C" __global__ void user(float* data) {
        const Global<float> io{data, 0, 4, 1};)" +
                                               body + "}",
                                       .include_dirs = {default_kernels_folder()}});
    const auto device = open_emulator();
    const auto session = device->open_session();
    const Address data = session->allocate(io.size() * sizeof(float), "io");
    session->write(data, std::as_bytes(std::span(io)));
    result = session->launch(
        *device->load(compiled.ptx),
        {.entry = "user", .block = {64}, .arguments = {argument(data)}, .count = true});
    session->read(data, std::as_writable_bytes(std::span(io)));
  }
};

// The quarters of one tile: a, its square, the seed, and one gradient for both factors.
TEST(TileFunctions, SquareAMatrixAndTakeItsGradientOnViewsOfOneTile) {
  const UserKernel kernel(R"(
      __shared__ Storage<float, 4, 4> storage;
      const Tile<float> all = storage.tile();
      const Tile<float> a = all.view(0, 0, 2, 2), da = all.view(2, 2, 2, 2);
      load(all, io);
      matmul(all.view(0, 2, 2, 2), a, a);
      matmul_adjoint(all.view(2, 0, 2, 2), a, a, 1.0F, 0.0F, da, da);
      const float total = sum(all.view(0, 2, 2, 2));
      if (threadIdx.x == 0) all(3, 0) = total;
      __syncthreads();
      store(io, all);)",
                          {1, 2, NAN, NAN, 3, 4, NAN, NAN, 1, 0, 100, 100, 0, 0, 100, 100});
  EXPECT_THAT(kernel.result.findings, IsEmpty());
  EXPECT_THAT(kernel.io, ElementsAre(1, 2, 7, 10, 3, 4, 15, 22, 0, 0, 102, 103, 54, 0, 102, 100));
}

TEST(TileFunctions, RefuseAnOutputThatOverlapsAnOperand) {
  for (const std::string operands :
       {"all.view(0, 0, 2, 2), apart", "apart, all.view(2, 2, 2, 2).transposed()",
        "all.view(0, 2, 2, 2).reversed(), apart"}) {
    const UserKernel kernel(R"(
        __shared__ Storage<float, 4, 4> storage, other;
        const Tile<float> all = storage.tile(), apart = other.tile().view(0, 0, 2, 2);
        load(all, io);
        load(apart, io);
        matmul(all.view(1, 1, 2, 2), )" +
                            operands + ");");
    EXPECT_THAT(kernel.result.findings, ElementsAre(HasSubstr("trap"))) << operands;
  }
}

/// Of the product in all four orientations, beyond what filling the tiles costs.
uint64_t conflicts_in_products(const std::string& type, const std::string& precision,
                               const std::string& tile) {
  const UserKernel kernel("using T = " + type + "; constexpr auto P = Precision::" + precision +
                          R"(;
      __shared__ Storage<T, 32, 32> storage;
      const Tile<T> t = )" +
                          tile + R"(;
      for (int i = threadIdx.x; i < sizeof storage / 4; i += 64) ((unsigned*)&storage)[i] = 0;
      __syncthreads();
      Accumulator<T> total{};
      #pragma unroll 1
      for (int turn = 0; turn < 4; ++turn) {
        for_each_product<P>(turn % 2 ? t.transposed() : t, turn / 2 ? t.transposed() : t,
                            [&](int, int, Accumulator<T> value) { total = total + value; });
      }
      if (!is_zero(total)) data[0] = 1;)");
  EXPECT_THAT(kernel.result.findings, IsEmpty());
  return kernel.result.counts.bank_conflicts;
}

TEST(TileFunctions, MultiplyWithoutBankConflicts) {
  for (const char* type : {"Half", "float", "double", "Complex<double>"}) {
    EXPECT_EQ(conflicts_in_products(type, "full", "storage.tile()"), 0) << type;
  }
  EXPECT_EQ(conflicts_in_products("float", "tf32", "storage.tile()"), 0);
  EXPECT_GT(conflicts_in_products("float", "full", "{storage.elements, 32, 32, 32, 1}"), 0)
      << "without padding";
}

}  // namespace
}  // namespace adjudge::device::tile
