// The driver back end against the stand-in driver. No GPU takes part.
#include "device/runtime/device.hpp"

#include <gmock/gmock.h>

#include <future>

#include "core/io/files.hpp"
#include "device/runtime/compiler.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::device {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

const char* const kKernels = R"(
  extern "C" __global__ void __launch_bounds__(256) scale(float* x, char bias, double factor) {
    const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.z + threadIdx.z;
    x[i] = x[i] * factor + bias;
  }
  extern "C" __global__ void far_shared(float* out, int index) {
    extern __shared__ float tile[];
    if (threadIdx.x == 1) tile[index] = 5;
    __syncthreads();
    if (threadIdx.x == 0) *out = tile[index];
  }
  extern "C" __global__ void fetch(float4* out, cudaTextureObject_t texture, int dims, float3 at) {
    *out = dims == 1 ? tex1D<float4>(texture, at.x) : dims == 2 ? tex2D<float4>(texture, at.x, at.y)
                                                                : tex3D<float4>(texture, at.x, at.y, at.z);
  })";

class StandInDriver : public ::testing::Test {
 protected:
  testing::Variable driver_{"ADJUDGE_CUDA_DRIVER",
                            installation_root() / "tests/libstand_in_driver.so"};
};

TEST_F(StandInDriver, SaysWhatItIs) {
  const DeviceInfo info = open_gpu()->info();
  EXPECT_EQ(info.detail, "stand-in driver on the emulator, not a GPU (sm_80), driver 13.0");
  EXPECT_EQ(info.max_shared_bytes, 163 * 1024);
  const testing::Variable newer("ADJUDGE_STAND_IN", "sm_121");
  EXPECT_EQ(open_gpu()->info().architecture, 120);
}

TEST_F(StandInDriver, EachMissingPieceHasItsCause) {
  const auto cause = [](const char* variable, const char* value) {
    const testing::Variable changed(variable, value);
    return message_of<CannotRun>(open_gpu);
  };
  EXPECT_THAT(cause("ADJUDGE_CUDA_DRIVER", "libabsent.so"),
              HasSubstr("cannot load the CUDA driver (libabsent.so"));
  EXPECT_THAT(cause("ADJUDGE_CUDA_DRIVER", "libm.so.6"), HasSubstr("lacks cuDriverGetVersion"));
  EXPECT_THAT(cause("ADJUDGE_STAND_IN", "no-device"), HasSubstr("finds no device"));
  EXPECT_THAT(cause("ADJUDGE_STAND_IN", "mismatch"),
              HasSubstr("does not start: system driver mismatch"));
  EXPECT_THAT(cause("ADJUDGE_STAND_IN", "old-driver"),
              HasSubstr("supports CUDA 12.4, and 13.0 is needed"));
  EXPECT_THAT(cause("ADJUDGE_STAND_IN", "sm_75"),
              AllOf(HasSubstr("sm_75"), HasSubstr("sm_80 or later")));
}

class DriverBackEnd : public StandInDriver {
 protected:
  static std::vector<float> floats(Session& session, Address from, size_t count) {
    std::vector<float> values(count);
    session.read(from, std::as_writable_bytes(std::span(values)));
    return values;
  }

  static Launch scale(Address x) {
    return {"scale", {1, 2}, {1, 1, 2}, 0, {argument(x), argument<char>(1), argument(3.0)}};
  }

  static std::vector<float> fetch(Device& device, const TextureDescription& description) {
    const Shape shape{description.size[2], description.size[1], description.size[0],
                      description.channels};
    Tensor texels = Tensor::zeros(description.dtype, shape);
    for (int64_t i = 0; i < texels.count(); ++i)
      texels.set(i, static_cast<double>(i * 37 % 101 - 20));
    const auto session = device.open_session();
    const Address out = session->allocate(16, "out");
    const TextureHandle texture = session->create_texture(description, texels.storage());
    session->launch(*device.load(compile({"kernels.cu", kKernels}).ptx),
                    {"fetch",
                     {},
                     {},
                     0,
                     {argument(out), argument(texture), argument(description.dims),
                      argument(std::array{0.0625F, 1.125F, 0.875F})}});
    return floats(*session, out, 4);
  }

  std::shared_ptr<Device> gpu_ = open_gpu();
  std::shared_ptr<const Module> module_ = gpu_->load(compile({"kernels.cu", kKernels}).ptx);
  std::unique_ptr<Session> session_ = gpu_->open_session();
};

TEST_F(DriverBackEnd, RunsKernelsFromManyThreads) {
  const auto run = [&](float first) {
    const auto session = gpu_->open_session();
    const Address x = session->allocate(16, "x");
    session->write(x, argument(std::array<float, 4>{first, 1, 2, 3}));
    session->launch(*module_, scale(x));
    return floats(*session, x, 4);
  };
  auto one = std::async(std::launch::async, run, 10.0F);
  auto other = std::async(std::launch::async, run, 20.0F);
  EXPECT_THAT(one.get(), ElementsAre(31, 4, 7, 10));
  EXPECT_THAT(other.get(), ElementsAre(61, 4, 7, 10));
}

TEST_F(DriverBackEnd, FillsAnySizeWithAnyPattern) {
  for (const size_t width : {1, 2, 4, 8, 16}) {
    for (const size_t bytes : {0, 48, 300016}) {
      Bytes expected(std::max(bytes, width));
      for (size_t i = 0; i < expected.size(); ++i) expected[i] = std::byte(1 + i % width);
      const Address buffer =
          session_->allocate_filled(bytes, std::span(expected).first(width), "x");
      Bytes got(bytes);
      session_->read(buffer, got);
      expected.resize(bytes);
      EXPECT_TRUE(got == expected) << width << " " << bytes;
      EXPECT_EQ(session_->touched(buffer).size(), bytes == 0 ? 0 : 1);
    }
  }
}

TEST_F(DriverBackEnd, TexturesReachTheDriverAsDescribed) {
  using Mode = TextureDescription::Mode;
  const auto emulator = open_emulator();
  int turn = 0;
  for (const DType dtype : {DType::u8, DType::i8, DType::u16, DType::i16, DType::f16, DType::f32}) {
    for (int dims = 1; dims <= 3; ++dims, ++turn) {
      const TextureDescription description{
          dtype,
          1 << turn / 3 % 3,
          dims,
          {3, dims > 1 ? 4 : 1, dims > 2 ? 2 : 1},
          {Mode(turn % 4), Mode((turn + 1) % 4), Mode((turn + 2) % 4)},
          turn % 5 != 0,
          turn % 7 != 0};
      EXPECT_EQ(fetch(*gpu_, description), fetch(*emulator, description)) << turn;
    }
  }
}

TEST_F(DriverBackEnd, OptsInToLargeSharedMemory) {
  const Address out = session_->allocate(4, "out");
  for (const size_t kibibytes : {1, 48, 163}) {
    const auto last = static_cast<int>(kibibytes * 256 - 1);
    session_->launch(*module_,
                     {"far_shared", {}, {2}, kibibytes * 1024, {argument(out), argument(last)}});
    EXPECT_THAT(floats(*session_, out, 1), ElementsAre(5));
  }
  EXPECT_THROW(
      session_->launch(*module_, {"far_shared", {}, {2}, 164 * 1024, {argument(out), argument(0)}}),
      Unsupported);
}

TEST_F(DriverBackEnd, WhatIsTooLargeIsUnsupported) {
  EXPECT_THROW(session_->allocate(size_t{1} << 40, "huge"), Unsupported);
  EXPECT_THROW(session_->create_texture({.dims = 3, .size = {1, 1, 16385}}, Bytes(4 * 16385)),
               Unsupported);
}

TEST_F(DriverBackEnd, RefusesWhatDoesNotFit) {
  const Address x = session_->allocate(16, "x");
  const auto refusal = [&](void (*change)(Launch&)) {
    Launch launch = scale(x);
    change(launch);
    return message_of([&] { session_->launch(*module_, launch); });
  };
  EXPECT_THAT(refusal([](Launch& l) { l.entry = "absent"; }), HasSubstr("far_shared"));
  EXPECT_THAT(refusal([](Launch& l) { l.arguments.pop_back(); }), HasSubstr("takes 3 arguments"));
  EXPECT_THAT(refusal([](Launch& l) { l.arguments[2].resize(4); }), HasSubstr("takes 8 bytes"));
  EXPECT_THAT(refusal([](Launch& l) { l.grid.y = 65536; }), HasSubstr("no GPU launches"));
  EXPECT_THAT(refusal([](Launch& l) { l.block = {512}; }), HasSubstr("launch bounds"));
  EXPECT_THROW(session_->write(x + 4, Bytes(16)), InputError);
  EXPECT_THAT(
      message_of([&] { gpu_->load(".version 9.0\n.target sm_80\n.address_size 64\nfrobnicate;"); }),
      AllOf(HasSubstr("CUDA_ERROR_INVALID_PTX"), HasSubstr("frobnicate")));
}

TEST_F(DriverBackEnd, AFaultIsACrashAndLosesTheContext) {
  EXPECT_THAT(message_of<Crash>([&] { session_->launch(*module_, scale(0)); }),
              AllOf(HasSubstr("scale faulted"), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS")));
  EXPECT_THROW(gpu_->open_session(), Crash);
}

}  // namespace
}  // namespace adjudge::device
