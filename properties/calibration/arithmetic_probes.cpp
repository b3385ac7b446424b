#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "properties/calibration/probe.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties::calibration {
namespace {

constexpr int kThreads = 1024;
constexpr int kTile = 16;
constexpr int kTileSize = kTile * kTile;

/// Two operands a thread, `x` and `y`.
Probe per_thread(std::string name, std::string assumption, const std::string& code,
                 const std::function<double(Random&)>& operand) {
  Probe probe{.name = std::move(name),
              .assumption = std::move(assumption),
              .documented = true,
              .code = "const float x = in[2 * i], y = in[2 * i + 1];\n" + code,
              .threads = kThreads,
              .outputs = kThreads};
  Random random(3);
  for (int i = 0; i < 2 * kThreads; ++i)
    probe.inputs.push_back(static_cast<float>(operand(random)));
  return probe;
}

double any_scale(Random& random) {
  return std::ldexp(random.real(1, 2), static_cast<int>(random.integer(-60, 60)));
}

/// An instruction whose bits are not published, only its largest error: `limit` of the exact value.
Probe approximation(const std::string& instruction, const char* error,
                    const std::function<double(Random&)>& operand, double (*exact)(double, double),
                    double (*limit)(double)) {
  const char* operands = instruction.starts_with("div") ? "%1, %2" : "%1";
  Probe probe = per_thread(instruction, fmt::format("{} is within {}.", instruction, error),
                           fmt::format(R"(asm("{}.f32 %0, {};" : "=f"(out[i]) : "f"(x), "f"(y));)",
                                       instruction, operands),
                           operand);
  probe.allows = [=](const Numbers& inputs, size_t i, float answer) {
    const double value = exact(inputs[2 * i], inputs[2 * i + 1]);
    return std::abs(answer - value) <= limit(std::abs(value));
  };
  return probe;
}

/// The documented 2^-20.5 up to 2 pi is not kept by an H200. No bound of ours rests on either.
Probe cosine(const std::function<double(Random&)>& angle) {
  Probe probe = approximation("cos.approx", "2^-20.5 up to pi, and 2^-20 up to 2 pi", angle,
                              nullptr, nullptr);
  probe.documented = false;
  probe.allows = [](const Numbers& inputs, size_t i, float answer) {
    const double x = inputs[2 * i];
    return std::abs(answer - std::cos(x)) <=
           std::exp2(std::abs(x) <= std::numbers::pi ? -20.5 : -20);
  };
  return probe;
}

double ulp(double value) { return format_of(DType::f32).ulp(value); }

std::vector<Probe> approximations() {
  const auto within = [](double reach) {
    return [reach](Random& random) { return random.real(-reach, reach); };
  };
  const auto two_ulp = [](double value) { return 2 * ulp(value); };
  const auto quotient = [](double x, double y) { return x / y; };
  return {
      approximation(
          "ex2.approx", "2 ULP", within(100), [](double x, double) { return std::exp2(x); },
          two_ulp),
      approximation(
          "rcp.approx", "1 ULP", any_scale, [](double x, double) { return 1 / x; }, ulp),
      approximation(
          "sqrt.approx", "2^-23, relative", any_scale,
          [](double x, double) { return std::sqrt(x); },
          [](double value) { return 0x1p-23 * value; }),
      approximation(
          "rsqrt.approx", "2^-22.9, relative", any_scale,
          [](double x, double) { return 1 / std::sqrt(x); },
          [](double value) { return std::exp2(-22.9) * value; }),
      approximation(
          "lg2.approx", "2^-22, absolute on (0.5, 2) and relative elsewhere", any_scale,
          [](double x, double) { return std::log2(x); },
          [](double value) { return 0x1p-22 * std::max(value, 1.0); }),
      approximation(
          "sin.approx", "2^-20.5 up to 2 pi", within(2 * std::numbers::pi),
          [](double x, double) { return std::sin(x); }, [](double) { return std::exp2(-20.5); }),
      cosine(within(2 * std::numbers::pi)),
      approximation(
          "tanh.approx", "2^-11, relative", within(5),
          [](double x, double) { return std::tanh(x); },
          [](double value) { return 0x1p-11 * value; }),
      approximation("div.approx", "2 ULP", any_scale, quotient, two_ulp),
      approximation("div.full", "2 ULP", any_scale, quotient, two_ulp)};
}

/// Each warp computes a b + c for 16 x 16 tiles, all row-major. The operands fit the type exactly.
Probe tensor_core(const std::string& type, const std::string& name, std::string assumption) {
  const bool tf32 = type == "tf32";
  const std::string element = tf32 ? "float" : type;
  Probe probe{.name = name,
              .assumption = std::move(assumption),
              .threads = 4 * 32,
              .outputs = 4 * kTileSize};
  probe.code = fmt::format(R"(using namespace nvcuda::wmma;
__shared__ __align__(32) {0} operands[512];
const float* tiles = in + 768 * blockIdx.x;
for (int k = threadIdx.x; k < 512; k += 32) operands[k] = tiles[k];
__syncwarp();
fragment<matrix_a, 16, 16, {2}, {1}, row_major> a;
fragment<matrix_b, 16, 16, {2}, {1}, row_major> b;
fragment<accumulator, 16, 16, {2}, float> c;
load_matrix_sync(c, tiles + 512, 16, mem_row_major);
for (int k = 0; k < 16; k += {2}) {{
  load_matrix_sync(a, operands + k, 16);
  load_matrix_sync(b, operands + 256 + 16 * k, 16);
  mma_sync(c, a, b, c);
}}
store_matrix_sync(out + 256 * blockIdx.x, c, 16, mem_row_major);)",
                           element, tf32 ? "precision::tf32" : type, tf32 ? 8 : 16);
  Random random(4);
  for (size_t i = 0; i < 3 * probe.outputs; ++i) {
    probe.inputs.push_back(std::ldexp(static_cast<float>(random.integer(-255, 255)),
                                      static_cast<int>(random.integer(-14, 0))));
  }
  return probe;
}

/// The same in TF32 through mma, which on Hopper takes twice the products at a time that wmma does.
Probe tf32_by_mma() {
  Probe probe = tensor_core("tf32", "tensor-core-tf32-mma-bits",
                            "Up to sm_90, mma in tf32 also rounds as the emulator does.");
  probe.last_architecture = 90;
  probe.code = R"(const unsigned* tiles = (const unsigned*)in + 768 * blockIdx.x;
const int line = threadIdx.x / 4, depth = threadIdx.x % 4;
for (int n = 0; n < 16; n += 8) {
  const int at = 16 * line + n + 2 * depth, places[] = {at, at + 1, at + 128, at + 129};
  float c[4];
  for (int j = 0; j < 4; ++j) c[j] = __uint_as_float(tiles[512 + places[j]]);
  for (int k = depth; k < 16; k += 8) {
    const unsigned *a = tiles + 16 * line + k, *b = tiles + 256 + 16 * k + n + line;
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[128]), "r"(a[4]), "r"(a[132]), "r"(b[0]), "r"(b[64]));
  }
  for (int j = 0; j < 4; ++j) out[256 * blockIdx.x + places[j]] = c[j];
})";
  return probe;
}

/// Each of 16 products, and the accumulator of each block of 4, is cut to 24 fraction bits of the
/// largest addend, and each block's sum is truncated to f32.
bool within_truncation(const Numbers& inputs, size_t index, float answer) {
  const float* tiles = &inputs[index / kTileSize * 3 * kTileSize];
  double sum = tiles[2 * kTileSize + index % kTileSize];
  double magnitude = std::abs(sum);
  for (size_t k = 0; k < kTile; ++k) {
    const double product = double{tiles[index % kTileSize / kTile * kTile + k]} *
                           tiles[kTileSize + k * kTile + index % kTile];
    sum += product;
    magnitude += std::abs(product);
  }
  return std::abs(answer - sum) <= ((16 + 4) * 0x1p-24 + 4 * 0x1p-23) * magnitude;
}

}  // namespace

std::vector<Probe> arithmetic_probes() {
  std::vector<Probe> probes = approximations();
  const auto tiny = [](Random& random) {
    return std::ldexp(random.real(-1, 1), static_cast<int>(random.integer(-135, -122)));
  };
  probes.push_back(per_thread(
      "ieee-rounding", "Division, square root and fma round correctly in each mode.",
      "out[i] = __fmaf_rz(__fdiv_rn(x, y), __fsqrt_ru(y), __fdiv_rd(-y, x));", any_scale));
  probes.push_back(per_thread("global-atomic-flush",
                              "An f32 atomic add to global memory flushes subnormals.",
                              "out[i] = x;\natomicAdd(out + i, y);", tiny));
  probes.push_back(per_thread("shared-atomic-subnormals",
                              "An f32 atomic add to shared memory keeps subnormals.",
                              "__shared__ float sums[32];\nsums[i % 32] = x;\natomicAdd(sums + i % "
                              "32, y);\nout[i] = sums[i % 32];",
                              tiny));
  Probe fusion = per_thread(
      "fusion", "ptxas either keeps a multiplication and an addition apart, or fuses them.",
      R"(asm("{ .reg .f32 p; mul.f32 p, %1, %2; sub.f32 %0, p, %1; }" : "=f"(out[i]) : "f"(x), "f"(y));)",
      [](Random& random) { return random.real(1, 2); });
  fusion.allows = [](const Numbers& inputs, size_t i, float answer) {
    const float x = inputs[2 * i];
    return answer == x * inputs[2 * i + 1] - x || answer == std::fma(x, inputs[2 * i + 1], -x);
  };
  probes.push_back(fusion);

  for (const auto& [type, name] :
       {std::pair{"__half", "f16"}, {"__nv_bfloat16", "bf16"}, {"tf32", "tf32"}}) {
    Probe bound = tensor_core(
        type, fmt::format("tensor-core-{}-bound", name),
        fmt::format("Tensor cores keep at least 24 fraction bits of each {} product.", name));
    bound.allows = within_truncation;
    Probe bits = tensor_core(
        type, fmt::format("tensor-core-{}-bits", name),
        fmt::format("Up to sm_90, {} tensor cores align, cut and truncate as the emulator does.",
                    name));
    bits.last_architecture = 90;
    probes.insert(probes.end(), {bound, bits});
  }
  probes.push_back(tf32_by_mma());
  return probes;
}

}  // namespace adjudge::properties::calibration
