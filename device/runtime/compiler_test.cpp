#include "device/runtime/compiler.hpp"

#include <gmock/gmock.h>

#include <future>

#include "core/io/files.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::device {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Compiler : public ::testing::Test {
 protected:
  /// A folder of kernels whose one entry stores `value`, which it gets through two headers.
  Source kernels(const std::string& folder, int value) const {
    scratch_.write(folder + "/sub/store.cuh",
                   "#include \"../value.cuh\"\ntemplate <class T> __global__ void store(T* p) { *p "
                   "= value(); }\n");
    scratch_.write(folder + "/value.cuh",
                   "__device__ int value() { return " + std::to_string(value) + "; }\n");
    return {.name = "entry.cu",
            .text = "#include <sub/store.cuh>\n",
            .include_dirs = {scratch_.path() / folder},
            .entries = {"store<int>"}};
  }

  std::vector<fs::path> cache_entries() const {
    return {fs::directory_iterator(scratch_.path() / "cache/ptx"), {}};
  }

  testing::Scratch scratch_;
  testing::Variable cache_{"ADJUDGE_CACHE", scratch_.path() / "cache"};
};

TEST_F(Compiler, InstantiatesEntries) {
  const Compiled compiled = compile(kernels("a", 1234));
  EXPECT_THAT(compiled.entries, ElementsAre("_Z5storeIiEvPT_"));
  EXPECT_THAT(compiled.ptx, AllOf(HasSubstr(".target sm_80"), HasSubstr("1234")));
  EXPECT_THAT(compiler_version(), ::testing::MatchesRegex("NVRTC 13\\.[0-9]+"));
}

TEST_F(Compiler, ShowsTheCompilersMessage) {
  EXPECT_THAT(
      testing::message_of([] { compile({"dir/bad.cu", "\n__global__ void k() { oops; }"}); }),
      AllOf(HasSubstr("\ndir/bad.cu(2): error"), HasSubstr("oops")));
  EXPECT_THAT(testing::message_of([] { compile({.name = "k.cu", .options = {"--what"}}); }),
              HasSubstr("--what"));
}

TEST_F(Compiler, ACopyOfTheHeadersSharesTheCacheButKeepsItsOwnPaths) {
  compile(kernels("first \u00e9", 1));
  const Source copy = kernels("second", 1);
  scratch_.write("second/unrelated.cuh", "anything");
  EXPECT_THAT(compile(copy).ptx,
              AllOf(HasSubstr("/second/sub/store.cuh\""), Not(HasSubstr("first"))));
  EXPECT_EQ(cache_entries().size(), 1);
}

TEST_F(Compiler, AssertNamesItsOwnCopy) {
  for (const std::string folder : {"1", "2", "2"}) {
    scratch_.write(folder + "/k.cuh", "__global__ void k(int x) { assert(x); }");
    const Compiled compiled = compile({"k.cu", "#include \"k.cuh\"", {scratch_.path() / folder}});
    EXPECT_THAT(compiled.ptx,
                HasSubstr("47, " + std::to_string(folder[0]) + ", 47, 107, 46"));  // "/1/k."
  }
}

TEST_F(Compiler, EveryChangeThatMattersCompilesAgain) {
  compile(kernels("a", 1111));
  Source source = kernels("a", 2222);
  EXPECT_THAT(compile(source).ptx, HasSubstr("2222"));
  source.architecture = 90;
  EXPECT_THAT(compile(source).ptx, HasSubstr("sm_90"));
  source.entries = {"store<long>"};
  EXPECT_THAT(compile(source).entries, ElementsAre("_Z5storeIlEvPT_"));
  source.options = {"-Dstore=renamed"};
  EXPECT_THAT(compile(source).ptx, HasSubstr("renamed"));
  source.include_dirs.insert(source.include_dirs.begin(), scratch_.path() / "b");
  compile(source);
  kernels("b", 3333);
  EXPECT_THAT(compile(source).ptx, HasSubstr("3333"));
}

TEST_F(Compiler, FollowsIncludesThatAreHardToSee) {
  for (const char* text : {"#define NAME \"sub/store.cuh\"\n#include NAME\n",
                           "# /**/ inc\\\r\nlude /**/ <sub/store.cuh>\n"}) {
    for (const int value : {1111, 2222}) {
      Source source = kernels("a", value);
      source.text = text;
      EXPECT_THAT(compile(source).ptx, HasSubstr(std::to_string(value))) << text;
    }
  }
}

TEST_F(Compiler, UsesItsCacheAndSurvivesADamagedOne) {
  const Source source = kernels("a", 1234);
  const std::string ptx = compile(source).ptx;
  const fs::path entry = cache_entries().at(0);
  const std::string whole = read_file(entry);
  fs::last_write_time(entry, fs::file_time_type());
  EXPECT_EQ(compile(source).ptx, ptx);
  EXPECT_EQ(fs::last_write_time(entry), fs::file_time_type());

  for (const std::string& damaged :
       {std::string(), whole.substr(0, 300), std::string(whole).replace(200, 1, "?")}) {
    write_file_atomically(entry, damaged);
    EXPECT_EQ(compile(source).ptx, ptx);
    EXPECT_EQ(read_file(entry), whole);
  }
  const testing::Variable unwritable("ADJUDGE_CACHE", entry);
  EXPECT_EQ(compile(source).ptx, ptx);
}

TEST_F(Compiler, ManyThreadsGetTheirOwnResults) {
  std::vector<std::future<Compiled>> results;
  for (int i = 0; i < 4; ++i) {
    Source source = kernels(std::to_string(i), 7000 + i);
    if (i == 3) source.text += "oops";
    results.push_back(std::async(std::launch::async, compile, source));
  }
  for (int i = 0; i < 3; ++i) {
    const Compiled compiled = results[i].get();
    EXPECT_THAT(compiled.ptx, HasSubstr(std::to_string(7000 + i)));
    EXPECT_THAT(compiled.entries, ElementsAre("_Z5storeIiEvPT_"));
  }
  EXPECT_THAT(testing::message_of([&] { results[3].get(); }), HasSubstr("entry.cu(2)"));
}

TEST(CompilerHeaders, HasThoseThatKernelsInclude) {
  std::string text = "\xef\xbb\xbf";
  for (const char* header : {"cuda.h",
                             "cuda_runtime.h",
                             "device_launch_parameters.h",
                             "cassert",
                             "assert.h",
                             "cfloat",
                             "float.h",
                             "climits",
                             "limits.h",
                             "cmath",
                             "math.h",
                             "cstddef",
                             "stddef.h",
                             "cstdint",
                             "stdint.h",
                             "cstdio",
                             "stdio.h",
                             "cstdlib",
                             "stdlib.h",
                             "cstring",
                             "string.h",
                             "array",
                             "bit",
                             "complex",
                             "functional",
                             "initializer_list",
                             "limits",
                             "optional",
                             "tuple",
                             "type_traits",
                             "utility",
                             "cuda_fp16.h",
                             "cuda_bf16.h",
                             "mma.h",
                             "cooperative_groups.h"}) {
    text += "#include <" + std::string(header) + ">\r\n";
  }
  text += R"(
    static_assert(std::is_same_v<std::uint32_t, uint32_t> && std::numeric_limits<int>::max() == INT_MAX);
    static_assert(std::is_same_v<decltype(std::sqrt(1.0f)), float>);
    extern "C" __global__ void k(float* p, std::size_t i) {
      std::array<float, 2> a{FLT_MAX, INFINITY};
      p[i] = std::isnan(p[0]) ? NAN : std::fmax(std::move(a[i]), float(M_PI)) + __half2float(__half(p[1]));
    })";
  EXPECT_THAT(compile({"headers.cu", text}).ptx, HasSubstr(".entry k("));
}

}  // namespace
}  // namespace adjudge::device
