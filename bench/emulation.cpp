// The emulator on a plain sampler, against native code and against Oclgrind.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/benchmark.hpp"
#include "bench/native_sampler.hpp"
#include "bench/stopwatch.hpp"
#include "core/io/files.hpp"
#include "device/runtime/compiler.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::bench {
namespace {

constexpr int kSide = 64;
constexpr int kSamples = 1 << 18;
constexpr int kBlock = 256;

constexpr const char* kCudaKernel = R"(
extern "C" __global__ void sample(const float* texels, int side, const float* coords, float* out,
                                  int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = bilinear(texels, side, side, coords[2 * i], coords[2 * i + 1]);
}
)";
constexpr const char* kOpenClKernel = R"(
kernel void sample(global const float* texels, int side, global const float* coords,
                   global float* out, int count) {
  const int i = get_global_id(0);
  if (i < count) out[i] = bilinear(texels, side, side, coords[2 * i], coords[2 * i + 1]);
}
)";

std::string source_with(const char* function, const char* global, const char* kernel) {
  return fmt::format("#define FUNCTION {}\n#define GLOBAL {}\n{}{}", function, global,
                     read_file(peers_folder() / "bilinear.h"), kernel);
}

class Sampling {
 public:
  explicit Sampling(uint64_t seed) {
    properties::Random random(seed);
    for (std::vector<float>* numbers : {&texels_, &coords_}) {
      for (float& number : *numbers) number = static_cast<float>(random.real(0, 1));
    }
    run_natively();
  }

  double native_rate() {
    return kSamples / cpu_seconds([&] { run_natively(); });
  }

  double emulated_rate(bool checks) const {
    const std::shared_ptr<device::Device> emulator = device::open_emulator();
    const auto module = emulator->load(
        device::compile({.name = "bilinear.cu", .text = source_with("__device__", "", kCudaKernel)})
            .ptx);
    const std::unique_ptr<device::Session> session = emulator->open_session();
    const auto upload = [&](const std::vector<float>& numbers) {
      const device::Address address = session->allocate(sizeof(float) * numbers.size(), "buffer");
      session->write(address, std::as_bytes(std::span(numbers)));
      return address;
    };
    std::vector<float> got(kSamples);
    const device::Address out = upload(got);
    using device::argument;
    const device::Launch launch{
        .entry = "sample",
        .grid = {kSamples / kBlock},
        .block = {kBlock},
        .arguments = {argument(upload(texels_)), argument(kSide), argument(upload(coords_)),
                      argument(out), argument(kSamples)},
        .checks = checks};
    const double seconds = cpu_seconds([&] { session->launch(*module, launch); });
    session->read(out, std::as_writable_bytes(std::span(got)));
    if (got != expected_) throw WrongResult("the emulator's samples are not the native code's");
    return kSamples / seconds;
  }

  /// From the difference between two sizes, so that starting and compiling do not count.
  double oclgrind_rate(const std::filesystem::path& scratch) const {
    constexpr int kMore = 1 << 14;
    write_file_atomically(scratch / "bilinear.cl", source_with("", "global", kOpenClKernel));
    return kMore / (oclgrind_seconds(kBlock + kMore, scratch) - oclgrind_seconds(kBlock, scratch));
  }

 private:
  void run_natively() { sample_natively(texels_.data(), kSide, coords_.data(), expected_); }

  double oclgrind_seconds(int count, const std::filesystem::path& scratch) const {
    const auto buffer = [](std::span<const float> numbers) {
      return fmt::format("<size={}>\n{}", numbers.size_bytes(), fmt::join(numbers, " "));
    };
    const std::filesystem::path simulation = scratch / "bilinear.sim";
    write_file_atomically(
        simulation,
        fmt::format(
            "{}\nsample\n{} 1 1\n{} 1 1\n{}\n<size=4>\n{}\n{}\n<size={} fill=0>\n<size=4>\n{}\n",
            (scratch / "bilinear.cl").string(), count, kBlock, buffer(texels_), kSide,
            buffer(std::span(coords_).first(2 * count)), sizeof(float) * count, count));
    return run_measured({"oclgrind-kernel", "--num-threads", "1", "--data-races", "--uninitialized",
                         simulation})
        .cpu_seconds;
  }

  std::vector<float> texels_ = std::vector<float>(kSide * kSide);
  std::vector<float> coords_ = std::vector<float>(2 * kSamples);
  std::vector<float> expected_ = std::vector<float>(kSamples);
};

Figure emulation(const char* id, bool checks, const Setting& setting) {
  Sampling sampling(setting.seed);
  Figure figure{.id = id,
                .unit = "samples/s",
                .value = sampling.emulated_rate(checks),
                .better = Figure::Better::higher,
                .peer = checks ? "Oclgrind" : "scalar C++",
                .least_advantage = checks ? 100 : 0.1};
  try_peer(figure, [&] {
    figure.peer_value = checks ? sampling.oclgrind_rate(setting.scratch) : sampling.native_rate();
  });
  return figure;
}

}  // namespace

void add_emulation(Benchmarks& benchmarks, const Setting& setting) {
  for (const bool checks : {false, true}) {
    const char* id = checks ? "harness/emulator.checked" : "harness/emulator.unchecked";
    benchmarks.push_back({id, [=, &setting] { return Figures{emulation(id, checks, setting)}; }});
  }
}

}  // namespace adjudge::bench
