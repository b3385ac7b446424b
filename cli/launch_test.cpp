#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/io/npy.hpp"
#include "core/io/tensor_file.hpp"
#include "core/io/text.hpp"
#include "testing/user.hpp"

namespace adjudge::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const char* const kKernels = R"(#include <cuda_fp16.h>
__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
namespace demo {
template <class T, int N> __global__ void fill(T* out) { out[threadIdx.y * 3 + blockIdx.z] = N; }
__global__ void scalars(double* out, bool a, signed char b, unsigned short c, unsigned d, long long e,
                        unsigned long long f, __half g, double h, float2 z) {
  const double values[] = {double(a), double(b), double(c), double(d), double(e % 1000), double(f >> 60),
                           __half2float(g), h, z.y};
  for (int i = 0; i < 9; ++i) out[i] = values[i];
}
}
extern "C" __global__ void race(int* out) {
  extern __shared__ int slots[];
  slots[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = slots[63 - threadIdx.x];
})";

class Launch : public UsersFolder {
 protected:
  Launch() {
    scratch_.write("k.cu", kKernels);
    save("x.npy", Tensor::of(DType::f32, {2, 2}, {1, 2, 3, 4}));
  }

  /// `line` is split at spaces.
  Finished launch(const std::string& line, const std::string& device = "emulator") const {
    return adjudge(joined({"launch", "--device", device}, split(line, " ")));
  }

  /// What the launch wrote to out.npy.
  Tensor output_of(const std::string& line) const {
    EXPECT_THAT(launch(line), Exits(0));
    return load("out.npy");
  }

  void save(const char* name, const Tensor& tensor) const { save_npy(tensor, path(name)); }
  Tensor load(const char* name) const { return load_tensor(path(name)); }

  static std::string saxpy(const std::string& count = "i32:4", const std::string& x = "in:x.npy") {
    return "k.cu --entry saxpy --grid 2 --block 3 --arg " + count + " --arg f32:0.5 --arg " + x +
           " --arg inout:x.npy:out.npy";
  }

  const Tensor saxpy_result_ = Tensor::of(DType::f32, {2, 2}, {1.5, 3, 4.5, 6});
};

TEST_F(Launch, RunsAKernelAndSaysWhere) {
  const Finished run = launch(saxpy());
  EXPECT_THAT(run, Exits(0));
  EXPECT_EQ(run.err,
            "adjudge: saxpy(int, float, float const*, float*) on the emulator, checkers on\n");
  EXPECT_TRUE(load("out.npy") == saxpy_result_);
}

TEST_F(Launch, InstantiatesATemplate) {
  EXPECT_TRUE(
      output_of(
          "k.cu --entry demo::fill<short,7> --grid 1,1,3 --block 1,2 --arg out:out.npy:i16:2,3") ==
      Tensor::of(DType::i16, {2, 3}, {7, 7, 7, 7, 7, 7}));
}

TEST_F(Launch, PassesEveryKindOfScalar) {
  EXPECT_THAT(
      output_of("k.cu --entry scalars --grid 1 --block 1 --arg out:out.npy:f64:9 --arg bool:true "
                "--arg i8:-128 --arg u16:65535 --arg u32:0xffffffff --arg i64:9007199254740993 "
                "--arg u64:18446744073709551615 --arg f16:2049 --arg f64:-inf --arg cf32:1,-2.5")
          .scalars(),
      ElementsAre(1, -128, 65535, 4294967295, 993, 15, 2048, -INFINITY, -2.5));
}

TEST_F(Launch, FindsHeadersAndMacros) {
  scratch_.write("src/beside.cuh", "#define A 1\n");
  scratch_.write("lib/far.cuh", "#define B 20\n");
  scratch_.write(
      "src/sum.cu",
      "#include \"beside.cuh\"\n#include <far.cuh>\n__global__ void k(int* p) { *p = A + B + C; }");
  EXPECT_THAT(
      output_of("-I lib -DC=300 src/sum.cu --entry k --grid 1 --block 1 --arg out:out.npy:i32:1")
          .scalars(),
      ElementsAre(321));
}

TEST_F(Launch, RunsPtxByItsCppName) {
  scratch_.write("k.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry _ZN2ns5storeIiEEvPT_(.param .u64 p) {
  .reg .b64 %rd;
  ld.param.u64 %rd, [p];
  st.u32 [%rd], 42;
  ret;
})");
  EXPECT_THAT(output_of("k.ptx --entry store --grid 1 --block 1 --arg out:out.npy:i32:1").scalars(),
              ElementsAre(42));
}

TEST_F(Launch, RefusesNumPysDefaultTypeAndConvertsOnRequest) {
  save("wide.npy", Tensor::of(DType::f64, {4}, {1, 2, 3, 4}));
  EXPECT_THAT(launch(saxpy("i32:4", "in:wide.npy")),
              Exits(2, Complains("is f64, but parameter 3 is float const*")));
  EXPECT_THAT(launch("k.cu --entry race --grid 1 --block 1 --arg out:out.npy:f32:1"),
              Complains("is f32, but parameter 1 is int*"));
  save("bits.npy", Tensor::of(DType::u32, {4}, {0x3f800000, 0x40000000, 0x40400000, 0x40800000}));
  EXPECT_TRUE(output_of(saxpy("i32:4", "in:bits.npy:raw")) == saxpy_result_);
  EXPECT_TRUE(output_of(saxpy("i32:4", "in:wide.npy:f32")) == saxpy_result_);
}

TEST_F(Launch, TakesSourcesAsEditorsSaveThem) {
  scratch_.write("5\"disk/lib/near.cuh", "#define B 20\n");
  scratch_.write("5\"disk/lib/marked.cuh",
                 "\xef\xbb\xbf#pragma once\r#include \"near.cuh\"\rconstexpr int a = 1;\r");
  scratch_.write("5\"disk/k.cu",
                 "// old Mac\r#include \"lib/marked.cuh\"\r#include \"./lib/marked.cuh\"\r"
                 "__global__ void k(int* p) { p[threadIdx.x] = a + B; }\r");
  const std::string line = "5\"disk/k.cu --entry k --grid 1 --arg out:out.npy:i32:1 --block ";
  EXPECT_THAT(output_of(line + "1").scalars(), ElementsAre(21));
  EXPECT_THAT(launch(line + "2"), Prints("k.cu:4: out-of-bounds"));
}

TEST_F(Launch, TakesColonsInPaths) {
  save("12:30.npy", load("x.npy"));
  const std::string start =
      "k.cu --entry saxpy --grid 2 --block 3 --arg i32:4 --arg f32:0.5 --arg in:12:30.npy";
  EXPECT_THAT(launch(start + ":f32 --arg inout:12:30.npy:12:31.npy"), Exits(0));
  EXPECT_TRUE(load("12:31.npy") == saxpy_result_);
  EXPECT_THAT(launch(start + ":float"), Complains("unknown dtype 'float'"));
  EXPECT_THAT(launch(start + " --arg inout:x.npy:f32"), Complains("inout:FILE:FILE"));
}

TEST_F(Launch, KeepsUnsignedAndBooleanBuffersAsTheyAre) {
  scratch_.write(
      "u.cu", "__global__ void k(unsigned long long* key, bool* big) { *big = (*key *= 4) > 5; }");
  save("key.npy", Tensor::of(DType::u64, {1}, {0x1p61}));
  const Tensor key = output_of(
      "u.cu --entry k --grid 1 --block 1 --arg inout:key.npy:out.npy --arg out:big.npy:bool:1");
  EXPECT_EQ(key.dtype(), DType::u64);
  EXPECT_EQ(key.at(0), 0x1p63);
  EXPECT_TRUE(load("big.npy") == Tensor::of(DType::boolean, {1}, {1}));
}

TEST_F(Launch, NeverSavesOverASource) {
  scratch_.write("h.cuh", "mine");
  std::filesystem::create_symlink("x.npy", path("link.npy"));
  const std::string start =
      "k.cu --entry saxpy --grid 2 --block 3 --arg i32:4 --arg f32:0.5 --arg ";
  for (const char* rest :
       {"in:x.npy --arg inout:x.npy:./x.npy", "in:x.npy --arg inout:x.npy:link.npy",
        "in:x.npy --arg inout:x.npy:k.cu", "in:x.npy --arg inout:x.npy:h.cuh",
        "inout:x.npy:y.npy --arg inout:x.npy:y.npy"})
    EXPECT_THAT(launch(start + rest), Exits(2)) << rest;
  EXPECT_EQ(text_of("k.cu"), kKernels);
  EXPECT_EQ(text_of("h.cuh"), "mine");
  EXPECT_THAT(load("x.npy").scalars(), ElementsAre(1, 2, 3, 4));
}

TEST_F(Launch, RefusesWhatIsBeyondTheDeviceAtOnce) {
  for (const char* shape :
       {"--grid 2147483647,65535 --block 1", "--grid 1 --block 1 --shared 999999"})
    EXPECT_THAT(launch(std::string("k.cu --entry race --arg out:out.npy:i32:1 ") + shape), Exits(3))
        << shape;
}

TEST_F(Launch, AFindingIsExitOneAndNamesItsLine) {
  EXPECT_THAT(launch(saxpy("i32:5")), Exits(1, Prints("k.cu:4", "out-of-bounds", "x.npy")));

  const std::string race =
      "k.cu --entry race --grid 1 --block 64 --shared 256 --arg out:out.npy:i32:64";
  EXPECT_THAT(launch(race), Exits(1));
  EXPECT_THAT(launch(race + " --checks none"), Exits(0, Complains("checkers off")));
}

TEST_F(Launch, PassesStructsAndSetsVariables) {
  scratch_.write("s.cu", R"(struct Inner { char c; double d; };
    struct Params { char tag; float* y; Inner inner; float4 v; float w[4]; short last; };
    __constant__ float taps[4];
    namespace n { __device__ int count = 5; __device__ float* table; }
    __global__ void k(Params p) {
      const float all[] = {float(p.tag), float(p.inner.d), p.v.w, p.w[1], float(p.last), taps[2], n::table[3]};
      for (int i = 0; i < 7; ++i) p.y[i] = all[i];
      ++n::count;
    })");
  const std::string start =
      "s.cu --entry k --grid 1 --block 1 --symbol table={in:x.npy} --arg "
      "{i8:9;out:out.npy:f32:7;{i8:0;f64:0.5};align:16;value:x.npy;value:x.npy";
  EXPECT_THAT(output_of(start + ";i16:-6} --symbol taps=in:x.npy --symbol n::count=out:c.npy:i32:1")
                  .scalars(),
              ElementsAre(9, 0.5, 4, 2, -6, 3, 4));
  EXPECT_THAT(load("c.npy").scalars(), ElementsAre(6));
  const std::pair<const char*, const char*> mistakes[] = {
      {"}", "a value of 80 bytes, and this has 64"},
      {";i16:0", "braces do not match"},
      {";i16:0} --symbol tap=f32:1", "no __device__ or __constant__ variable has that name"},
      {";i16:0} --symbol taps=in:x.npy:f64", "32 bytes, and the variable has 16"}};
  for (const auto& [rest, cause] : mistakes) {
    EXPECT_THAT(launch(start + rest), Exits(2, Complains(cause))) << rest;
  }
}

TEST_F(Launch, FindsAnOffsetThatWrapsInALazyBuffer) {
  scratch_.write("w.cu",
                 R"(template <class Index> __global__ void rows(int n, const float* x, float* y) {
      const Index row = blockIdx.x;
      y[threadIdx.x] = (x + row * n)[threadIdx.x];
    })");
  const std::string rest =
      " --grid 262145 --block 2 --blocks last --arg i32:8192 --arg lazy:f32:262145,8192:1.5 --arg "
      "out:out.npy:f32:2";
  EXPECT_THAT(output_of("w.cu --entry rows<long>" + rest).scalars(), ElementsAre(1.5, 1.5));
  EXPECT_THAT(launch("w.cu --entry rows<int>" + rest),
              Prints("w.cu:3: out-of-bounds read", "block (262144,0,0)"));
  EXPECT_THAT(launch(saxpy() + " --blocks 1-2"), Complains("not a whole number from 0 to 1"));
}

TEST_F(Launch, AnOutputMayLackOnlyItsPadding) {
  scratch_.write("p.cu", R"(struct Padded { char c; int i; double d; short s[3]; };
    struct Full { int a, b; };
    struct Holder { int n; Padded* p; };
    extern "C" __global__ void padded(Holder h) {
      __shared__ Padded s[2];
      Padded& own = s[threadIdx.x];
      own.c = own.i = own.d = own.s[0] = own.s[1] = 1;
      if (h.n) own.s[2] = 1;
      __syncthreads();
      h.p[threadIdx.x] = s[1 - threadIdx.x];
    }
    __global__ void full(Full* p) { p[threadIdx.x].a = 1; })");
  const std::string padded = "p.cu --entry padded --grid 1 --block 2 --arg {i32:";
  EXPECT_EQ(launch(padded + "1;out:out.npy:u8:48}").out, "");
  EXPECT_THAT(launch(padded + "0;out:out.npy:u8:48}"),
              Prints("out.npy: uninitialised output: 4 of its 48 elements are unwritten or "
                     "undefined: 20, 21, 44, 45"));
  const std::string full = "p.cu --entry full --grid 1 --block 2 --arg ";
  EXPECT_THAT(launch(full + "out:out.npy:i64:2"), Exits(1));
  EXPECT_THAT(launch(full + "scratch:i64:2"), Exits(0));
  EXPECT_THAT(launch(full + "inout:x.npy:out.npy"), Exits(0));
}

TEST_F(Launch, ALongLoopIsNotJudgedUntilItsBudgetIsRaised) {
  scratch_.write("l.cu",
                 "__global__ void k(float* y) { float a = 0; for (int i = 0; i < 99999; ++i) a = a "
                 "/ 2 + i; *y = a; }");
  const std::string line = "l.cu --entry k --grid 1 --block 1 --arg out:out.npy:f32:1 --budget ";
  EXPECT_THAT(launch(line + "1000"), Exits(3, Complains("l.cu:1", "--budget")));
  EXPECT_THAT(launch(line + "10000000"), Exits(0));
}

TEST_F(Launch, WritesReportsAndWaivesOneKindOfFindingAtOnePlace) {
  scratch_.write("r.cu", R"(__global__ void k(int* p, int n) {
    if (n > 0) p[0] = threadIdx.x;
    if (n > 1) p[1] = threadIdx.x;
    p[n > 2 ? 9 : 2] = 7;
  })");
  const auto waive = [&](const std::string& pattern, int n) {
    scratch_.write("w.json",
                   R"([{"pattern": ")" + pattern +
                       R"(", "implementation": "cuda", "device": "*", "reason": "Known."}])");
    return launch(
        "r.cu --entry k --grid 1 --block 64 --arg scratch:i32:3 --out reports --waivers w.json "
        "--arg i32:" +
        std::to_string(n));
  };
  EXPECT_THAT(
      waive("launch/k/race/r.cu:2", 1),
      Exits(0, Complains("waived (Known.): r.cu:2: data race", "note: r.cu:4: harmless race")));
  EXPECT_THAT(waive("launch/k/uninitialised/r.cu:2", 1), Exits(1));
  EXPECT_THAT(waive("launch/k/race/r.cu:2", 2).out, ::testing::StartsWith("r.cu:3: data race"));
  EXPECT_THAT(text_of("reports/junit.xml"), AllOf(HasSubstr("race/r.cu:3"), HasSubstr("<failure")));
  EXPECT_THAT(adjudge({"report", "reports", "--out", "again"}), Exits(1));
  EXPECT_THAT(waive("launch/k", 0), Prints("stale-waiver"));
  EXPECT_THAT(waive("launch/k/[ro]*/r.cu:*", 3), Exits(3));
}

TEST_F(Launch, BadInputIsExitTwoAndNamesItsCause) {
  scratch_.write("bad.cu", "__global__ void k() { oops; }");
  scratch_.write("bad.ptx",
                 ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { frobnicate; }");
  scratch_.write("cut.npy", text_of("x.npy").substr(0, 130));
  const std::pair<std::string, const char*> lines[] = {
      {"bad.cu --entry k --grid 1 --block 1", "bad.cu(1): error: identifier \"oops\" is undefined"},
      {"bad.ptx --entry k --grid 1 --block 1", "frobnicate"},
      {"none.cu --entry k --grid 1 --block 1", "none.cu: No such file"},
      {"k.cu --entry axpy --grid 1 --block 1", "its kernels are:\n  saxpy(int, float"},
      {"k.cu --entry saxpy --grid 1 --block 1", "takes 4 arguments, but --arg gives 0"},
      {"k.cu --entry saxpy --grid 1,0 --block 1", "--grid 1,0: '0' is not a whole number from 1"},
      {"k.cu --entry race --grid 1 --block 64,64 --arg u64:0", "1024"},
      {saxpy("f32:4"),
       "--arg f32:4: parameter 1 of saxpy(int, float, float const*, float*) is an integer of 32"},
      {saxpy("i32:2147483648"), "not a whole number from -2147483648 to 2147483647"},
      {saxpy("f16:70000"), "70000, which f16 cannot hold"},
      {saxpy("int:4"), "unknown dtype 'int'"},
      {saxpy("i32:4", "in:cut.npy"), "cut.npy: truncated"},
      {saxpy("i32:4", "out:y.npy:f32"), "out:FILE:DTYPE:SHAPE"},
      {saxpy("i32:4", "out:y.npy:f32:100000,100000"), "2 GiB"}};
  for (const auto& [line, cause] : lines) {
    EXPECT_THAT(launch(line), Exits(2, Complains(cause))) << line;
  }
}

TEST_F(Launch, TakesTheDriversDeviceIfThereIsOne) {
  const Variable driver("ADJUDGE_CUDA_DRIVER", stand_in_driver());
  EXPECT_THAT(launch(saxpy(), "auto"), Complains("on stand-in driver", "checkers on"));
  const std::string race =
      "k.cu --entry race --grid 1 --block 64 --shared 256 --arg out:race.npy:i32:64";
  EXPECT_THAT(launch(race, "auto"), Prints("data race"));
  EXPECT_THAT(launch(race + " --checks none", "auto"), Exits(0));
  EXPECT_TRUE(load("out.npy") == saxpy_result_);
  EXPECT_THAT(launch(saxpy("i32:4", "u64:0"), "gpu"), Exits(1));
  EXPECT_THAT(launch(saxpy() + " --arch sm_80", "auto"), Exits(0, Complains("on stand-in driver")));
  EXPECT_THAT(launch(saxpy() + " --arch sm_90", "auto"), Exits(2, Complains("takes sm_80")));
  EXPECT_THAT(launch(saxpy() + " --arch sm_90", "emulator"), Exits(0));

  const Variable empty("ADJUDGE_STAND_IN", "no-device");
  EXPECT_THAT(launch(saxpy(), "auto").err,
              AllOf(HasSubstr("on the emulator"), Not(HasSubstr("stand-in"))));
  EXPECT_THAT(launch(saxpy(), "gpu"), Exits(3, Complains("no GPU")));
}

TEST_F(Launch, CubsBlockReduceAndScanAreExact) {
  scratch_.write("cub.cu", R"(#include <cub/cub.cuh>
    template <int N> __global__ void sums(const int* in, int* totals, int* prefixes) {
      __shared__ union {
        typename cub::BlockReduce<int, N>::TempStorage reduce;
        typename cub::BlockScan<int, N>::TempStorage scan;
      } storage;
      const int i = blockIdx.x * N + threadIdx.x;
      const int total = cub::BlockReduce<int, N>(storage.reduce).Sum(in[i]);
      if (threadIdx.x == 0) totals[blockIdx.x] = total;
      __syncthreads();
      cub::BlockScan<int, N>(storage.scan).InclusiveSum(in[i], prefixes[i]);
    })");
  for (const int threads : {100, 256}) {
    std::vector<double> values;
    std::vector<double> prefixes;
    std::vector<double> totals(3);
    for (int i = 0; i < 3 * threads; ++i) {
      values.push_back(i * 7919 % 2003 - 1000);
      prefixes.push_back(totals[i / threads] += values.back());
    }
    save("in.npy", Tensor::of(DType::i32, {3, threads}, values));
    const std::string line = fmt::format(
        "cub.cu --entry sums<{0}> --grid 3 --block {0} --arg in:in.npy --arg out:out.npy:i32:3 "
        "--arg out:prefixes.npy:i32:3,{0}",
        threads);
    EXPECT_EQ(output_of(line).scalars(), totals);
    EXPECT_EQ(load("prefixes.npy").scalars(), prefixes);
  }
}

}  // namespace
}  // namespace adjudge::testing
