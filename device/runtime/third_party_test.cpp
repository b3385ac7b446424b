// The emulator against code that this project did not write: CUB, libdevice and CUDA's headers.
#include <gmock/gmock.h>
#include <mpfr.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "device/runtime/compiler.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::device {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Kernels of the form `name(T* data, int n)`, run on the emulator with every checker on.
class Kernels {
 public:
  explicit Kernels(const std::string& text, int architecture = 80)
      : module_(device_->load(
            compile({.name = "third_party.cu", .text = text, .architecture = architecture}).ptx)) {}

  template <class T>
  std::vector<std::string> findings(Launch launch, std::vector<T>& data, int n) const {
    const auto session = device_->open_session();
    const Address address = session->allocate(data.size() * sizeof(T), "data");
    session->write(address, std::as_bytes(std::span(data)));
    launch.arguments = {argument(address), argument(n)};
    const LaunchResult result = session->launch(*module_, launch);
    session->read(address, std::as_writable_bytes(std::span(data)));
    return result.findings;
  }

  template <class T>
  std::vector<T> run(const Launch& launch, std::vector<T> data, int n = 0) const {
    EXPECT_THAT(findings(launch, data, n), IsEmpty()) << launch.entry;
    return data;
  }

 private:
  std::shared_ptr<Device> device_ = open_emulator();
  std::shared_ptr<const Module> module_;
};

constexpr const char* kCub = R"(
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
template <class T, int kThreads, cub::BlockReduceAlgorithm kHow>
__device__ void reduce(int* data, int n) {
  using Reduce = cub::BlockReduce<T, kThreads, kHow>;
  __shared__ typename Reduce::TempStorage storage;
  const T sum = Reduce(storage).Sum(T(data[threadIdx.x]), n);
  if (threadIdx.x == 0) data[0] = int(sum);
}
template <class T, int kThreads, cub::BlockScanAlgorithm kHow>
__device__ void scan(int* data) {
  using Scan = cub::BlockScan<T, kThreads, kHow>;
  __shared__ typename Scan::TempStorage storage;
  T value = data[threadIdx.x];
  Scan(storage).ExclusiveSum(value, value);
  data[threadIdx.x] = int(value);
}
#define KERNEL(name, ...) extern "C" __global__ void name(int* data, int n) { __VA_ARGS__; }
KERNEL(reduce_warps, reduce<int, 200, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(data, n))
KERNEL(reduce_floats, reduce<float, 200, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(data, n))
KERNEL(reduce_raking, reduce<double, 200, cub::BLOCK_REDUCE_RAKING>(data, n))
KERNEL(scan_warps, scan<long long, 200, cub::BLOCK_SCAN_WARP_SCANS>(data))
KERNEL(scan_raking, scan<float, 200, cub::BLOCK_SCAN_RAKING>(data))
KERNEL(scan_memoized, scan<int, 200, cub::BLOCK_SCAN_RAKING_MEMOIZE>(data))
extern "C" __global__ void sort(int* data, int) {
  using Sort = cub::BlockRadixSort<int, 128, 3>;
  __shared__ Sort::TempStorage storage;
  int* mine = data + 3 * threadIdx.x;
  int keys[3] = {mine[0], mine[1], mine[2]};
  Sort(storage).Sort(keys);
  for (int i = 0; i < 3; ++i) mine[i] = keys[i];
}
)";

std::vector<int> random_integers(size_t count, int limit) {
  std::mt19937 random(count);
  std::vector<int> values(count);
  for (int& value : values) value = std::uniform_int_distribution(-limit, limit)(random);
  return values;
}

class Cub : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Architectures, Cub, ::testing::Values(80, 90));

TEST_P(Cub, ReduceScanAndSortAreExactAndRaiseNoFinding) {
  const Kernels cub(kCub, GetParam());
  const std::vector<int> values = random_integers(200, 1000);
  std::vector<int> prefixes(values.size());
  std::exclusive_scan(values.begin(), values.end(), prefixes.begin(), 0);
  const std::vector<int> keys = random_integers(384, INT32_MAX);
  std::vector<int> sorted = keys;
  std::ranges::sort(sorted);

  for (const uint64_t schedule : {0, 1, 2}) {
    for (const char* entry : {"reduce_warps", "reduce_floats", "reduce_raking"}) {
      for (const int n : {1, 33, 150, 200}) {
        EXPECT_EQ(cub.run({.entry = entry, .block = {200}, .schedule = schedule}, values, n)[0],
                  std::accumulate(values.begin(), values.begin() + n, 0))
            << entry << " of " << n;
      }
    }
    for (const char* entry : {"scan_warps", "scan_raking", "scan_memoized"}) {
      EXPECT_EQ(cub.run({.entry = entry, .block = {200}, .schedule = schedule}, values), prefixes)
          << entry;
    }
    EXPECT_EQ(cub.run({.entry = "sort", .block = {128}, .schedule = schedule}, keys), sorted);
  }
}

constexpr const char* kLibdevice = R"(
#define KERNEL(name, T, value)                                   \
  extern "C" __global__ void name(T* data, int n) {              \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;         \
    if (i < n) { const T x = data[i], y = data[n + i]; data[i] = value; } \
  }
KERNEL(exp32, float, expf(x)) KERNEL(exp64, double, exp(x))
KERNEL(log32, float, logf(x)) KERNEL(log64, double, log(x))
KERNEL(sin32, float, sinf(x)) KERNEL(sin64, double, sin(x))
KERNEL(pow32, float, powf(x, y)) KERNEL(pow64, double, pow(x, y))
)";

/// Points in pairs: every pair of special values, then moderate ones, then any bits at all.
template <class T>
std::vector<T> sample_points(const std::string& name) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special{0,
                         0.5,
                         1,
                         2,
                         3,
                         T(M_PI),
                         T(1e22),
                         Limits::denorm_min(),
                         Limits::min(),
                         Limits::max(),
                         Limits::infinity(),
                         Limits::quiet_NaN()};
  for (size_t i = special.size(); i-- > 0;) special.push_back(-special[i]);
  std::vector<T> xs, ys;
  for (const T x : special) {
    xs.insert(xs.end(), special.size(), x);
    ys.insert(ys.end(), special.begin(), special.end());
  }
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must repeat.
  std::mt19937_64 random(1);
  const auto within = [&](double limit) {
    return T(std::uniform_real_distribution(-limit, limit)(random));
  };
  const double reach = -std::log(double{Limits::denorm_min()}) + 2;
  for (int i = 0; i < 6000; ++i) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const T x = i % 3 == 0   ? within(4)
                : i % 3 == 1 ? within(reach)
                             : std::bit_cast<T>(Bits(random()));
    xs.push_back(name == "log" || name == "pow" ? std::abs(x) : x);
    ys.push_back(within(reach) / std::log(xs.back()));  // Powers across the whole range.
  }
  xs.insert(xs.end(), ys.begin(), ys.end());
  return xs;
}

/// How many steps of the format lie between `got` and the correctly rounded result, which is how
/// the CUDA Programming Guide counts.
template <class T>
double ulps_off(const std::string& name, T x, T y, T got) {
  mpfr_t a, b, exact;
  mpfr_inits2(160, a, b, exact, static_cast<mpfr_ptr>(nullptr));
  mpfr_set_d(a, x, MPFR_RNDN);
  mpfr_set_d(b, y, MPFR_RNDN);
  if (name == "exp") mpfr_exp(exact, a, MPFR_RNDN);
  if (name == "log") mpfr_log(exact, a, MPFR_RNDN);
  if (name == "sin") mpfr_sin(exact, a, MPFR_RNDN);
  if (name == "pow") mpfr_pow(exact, a, b, MPFR_RNDN);
  const T right = sizeof(T) == 4 ? mpfr_get_flt(exact, MPFR_RNDN) : mpfr_get_d(exact, MPFR_RNDN);
  mpfr_clears(a, b, exact, static_cast<mpfr_ptr>(nullptr));
  if (std::isnan(right) || std::isnan(got))
    return std::isnan(right) == std::isnan(got) ? 0 : INFINITY;
  if (std::signbit(right) != std::signbit(got)) return INFINITY;
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  return double(
      std::abs(std::bit_cast<Bits>(std::abs(right)) - std::bit_cast<Bits>(std::abs(got))));
}

template <class T>
void expect_within(const Kernels& kernels, const std::string& name, double documented_ulps) {
  const std::vector<T> points = sample_points<T>(name);
  const int n = int(points.size() / 2);
  for (const bool fuse : {false, true}) {
    const std::string entry = name + std::to_string(8 * sizeof(T));
    const std::vector<T> got = kernels.run(
        {.entry = entry, .grid = {uint32_t(n + 127) / 128}, .block = {128}, .fuse = fuse}, points,
        n);
    for (int i = 0; i < n; ++i) {
      ASSERT_LE(ulps_off(name, points[i], points[n + i], got[i]), documented_ulps)
          << entry << std::hexfloat << " of " << points[i] << ", " << points[n + i] << " gave "
          << got[i];
    }
  }
}

TEST(Libdevice, StaysWithinItsDocumentedError) {
  const Kernels kernels(kLibdevice);
  expect_within<float>(kernels, "exp", 2);
  expect_within<float>(kernels, "log", 1);
  expect_within<float>(kernels, "sin", 2);
  expect_within<float>(kernels, "pow", 4);
  expect_within<double>(kernels, "exp", 1);
  expect_within<double>(kernels, "log", 1);
  expect_within<double>(kernels, "sin", 2);
  expect_within<double>(kernels, "pow", 2);
}

constexpr const char* kHalves = R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class T, class Pair>
__device__ void arithmetic(float* data) {
  const T a = data[0], b = data[1];
  const Pair pair = __hfma2(Pair(a, b), Pair(b, b), Pair(a, a));
  const T results[] = {a + b, a * b, a / b, -a, __hmax(a, b), hsqrt(b * b), hfloor(a),
                       T(int(a > b)), pair.x, pair.y, hexp2(b), hlog2(b)};
  for (int i = 0; i < 12; ++i) data[i] = results[i];
}
extern "C" __global__ void halves(float* data, int) { arithmetic<__half, __half2>(data); }
extern "C" __global__ void bfloats(float* data, int) {
  arithmetic<__nv_bfloat16, __nv_bfloat162>(data);
}
)";

TEST(CudaHeaders, HalfAndBfloatArithmeticIsExactOnSmallNumbers) {
  for (const int architecture : {80, 90}) {
    const Kernels kernels(kHalves, architecture);
    std::vector<float> data{-1.5, 4};
    data.resize(12);
    for (const char* entry : {"halves", "bfloats"}) {
      EXPECT_THAT(kernels.run({.entry = entry}, data),
                  ElementsAre(2.5, -6, -0.375, 1.5, 4, 4, -2, 0, -7.5, 14.5, 16, 2))
          << entry << architecture;
    }
  }
}

constexpr const char* kWmma = R"(
#include <mma.h>
using namespace nvcuda::wmma;
// A, B and C lie 1024 apart in `data`, each with rows 32 apart. B is staged column by column.
template <int M, int N, int K, class T, class Factor, class Sum>
__device__ void product(float* data) {
  __shared__ __align__(32) T a[1024], b[1024];
  __shared__ __align__(32) Sum c[1024];
  for (int row = 0, column = threadIdx.x; row < 32; ++row) {
    a[row * 32 + column] = data[row * 32 + column];
    b[column * 32 + row] = data[1024 + row * 32 + column];
    c[column * 32 + row] = data[2048 + row * 32 + column];
  }
  __syncwarp();
  fragment<matrix_a, M, N, K, Factor, row_major> left;
  fragment<matrix_b, M, N, K, Factor, col_major> right;
  fragment<accumulator, M, N, K, Sum> sum;
  load_matrix_sync(left, a, 32);
  load_matrix_sync(right, b, 32);
  load_matrix_sync(sum, c, 32, mem_col_major);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 32, mem_row_major);
  __syncwarp();
  for (int row = 0; row < M; ++row) data[row * 32 + threadIdx.x] = c[row * 32 + threadIdx.x];
}
#define KERNEL(name, ...) \
  extern "C" __global__ void name(float* data, int) { product<__VA_ARGS__>(data); }
KERNEL(square, 16, 16, 16, half, half, float)
KERNEL(tall, 32, 8, 16, half, half, half)
KERNEL(wide, 8, 32, 16, __nv_bfloat16, __nv_bfloat16, float)
KERNEL(tf32, 16, 16, 8, float, precision::tf32, float)
KERNEL(doubles, 8, 8, 4, double, double, double)
)";

TEST(CudaHeaders, WmmaMultipliesSmallIntegersExactly) {
  const Kernels kernels(kWmma);
  const std::vector<int> in = random_integers(3072, 8);
  const std::tuple<const char*, int, int, int> shapes[] = {{"square", 16, 16, 16},
                                                           {"tall", 32, 8, 16},
                                                           {"wide", 8, 32, 16},
                                                           {"tf32", 16, 16, 8},
                                                           {"doubles", 8, 8, 4}};
  for (const auto& [entry, m, n, depth] : shapes) {
    const auto got =
        kernels.run({.entry = entry, .block = {32}}, std::vector<float>(in.begin(), in.end()));
    for (int at = 0; at < m * n; ++at) {
      const int row = at / n, column = at % n;
      int sum = in[2048 + row * 32 + column];
      for (int k = 0; k < depth; ++k) sum += in[row * 32 + k] * in[1024 + k * 32 + column];
      ASSERT_EQ(got[row * 32 + column], sum) << entry << " at " << row << ", " << column;
    }
  }
}

TEST(CudaHeaders, PrintfAndAssert) {
  const Kernels kernels(R"(extern "C" __global__ void speak(int* data, int n) {
    printf("%d: %5.2f %s %llx %c%%\n", threadIdx.x, 1.5, "text", 1ULL << 40, 'a' + *data);
    assert(threadIdx.x != n);
  })");
  std::vector<int> data{2};
  ::testing::internal::CaptureStdout();
  const auto findings = kernels.findings({.entry = "speak", .block = {2}}, data, 1);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "0:  1.50 text 10000000000 c%\n1:  1.50 text 10000000000 c%\n");
  EXPECT_THAT(findings,
              ElementsAre(HasSubstr(
                  "assertion `threadIdx.x != n` failed at third_party.cu:3, by thread (1,")));
}

}  // namespace
}  // namespace adjudge::device
