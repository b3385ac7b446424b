// What the compiler writes must be valid C++ and CUDA: for every overload of the math builtins, and
// for the kernels of Warp's examples.
#include "device/codegen/module.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "core/language/builtins.hpp"
#include "device/runtime/compiler.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge::codegen {
namespace {

namespace fs = std::filesystem;

/// The compiler's complaints; empty if it has none.
std::string syntax_errors(const std::string& module, Target target) {
  const fs::path share = installation_root() / "share/adjudge";
  const std::string text =
      with_headers_inlined(module, target, {share / "kernels", share / "include"});
  if (target == Target::cpu) {
    const testing::Scratch scratch;
    return testing::run_program({ADJUDGE_CXX, "-std=c++17", "-fsyntax-only", "-Wall",
                                 scratch.write("module.cpp", text)})
        .err;
  }
  try {
    device::compile({.name = "module.cu", .text = text, .options = {"--fdevice-syntax-only"}});
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string python_type(const math::Parameter& parameter, const std::string& scalar,
                        bool is_result) {
  const math::Type type = math::instance_of(parameter, 3, 2, 3, 4);
  switch (type.kind) {
    case math::Kind::scalar:
      return scalar;
    case math::Kind::integer:
      return !is_result ? "int" : parameter.domain == math::Domain::truth ? "bool" : "wp.uint32";
    case math::Kind::vector:
      return fmt::format("wp.types.vector({}, {})", type.rows, scalar);
    case math::Kind::matrix:
      return fmt::format("wp.types.matrix(({}, {}), {})", type.rows, type.columns, scalar);
    case math::Kind::quaternion:
      return fmt::format("wp.types.quaternion({})", scalar);
    default:
      return fmt::format("wp.types.transformation({})", scalar);
  }
}

using NamedOverloads = std::vector<std::pair<std::string, math::Overload>>;

/// With the bitwise builtins, which have no row.
std::map<std::string, NamedOverloads> overloads_by_header() {
  std::map<std::string, NamedOverloads> headers;
  for (const math::Builtin& builtin : math::builtins()) {
    if (!language::is_builtin(builtin.name) || builtin.traits().has(math::kConstructs) ||
        builtin.traits().has(math::kInPlace))
      continue;
    for (const math::Overload& overload : builtin.overloads)
      headers[overload.header].emplace_back(builtin.name, overload);
  }
  for (const std::string& name : language::builtin_names()) {
    for (const char* pattern : {"s", "vN", "mRC"}) {
      if (!language::is_bitwise(name)) continue;
      headers["math/selection.cuh"].emplace_back(
          name, math::Overload{.parameters = {name == "invert" ? 1U : 2U, {"a", pattern}},
                               .results = {{"out", pattern}},
                               .traits = {math::kIntegers}});
    }
  }
  return headers;
}

/// A kernel that calls each overload, with arguments from arrays and results to arrays.
std::string kernel_calling(const NamedOverloads& overloads, const std::string& scalar) {
  std::map<std::string, size_t> arrays;
  std::string body;
  const auto elements = [&](const std::vector<math::Parameter>& parameters, bool are_results) {
    std::vector<std::string> list;
    for (const math::Parameter& parameter : parameters) {
      const auto array =
          arrays.try_emplace(python_type(parameter, scalar, are_results), arrays.size());
      list.push_back(fmt::format("a{}[0]", array.first->second));
    }
    return fmt::format("{}", fmt::join(list, ", "));
  };
  for (const auto& [name, overload] : overloads) {
    if (scalar.starts_with("wp.float") ? language::is_bitwise(name)
                                       : !overload.traits.has(math::kIntegers))
      continue;
    body += fmt::format("    {} = wp.{}({})\n", elements(overload.results, true), name,
                        elements(overload.parameters, false));
  }
  std::string parameters;
  for (const auto& [type, index] : arrays)
    parameters += fmt::format("a{}: wp.array[{}], ", index, type);
  return fmt::format("@wp.kernel\ndef on_{}({}):\n{}    pass\n", scalar.substr(3), parameters,
                     body);
}

std::string module_calling(const NamedOverloads& overloads, const std::string& scalars,
                           Target target) {
  std::string source = "import warp as wp\n";
  for (const std::string& scalar : language::words_of(scalars))
    source += kernel_calling(overloads, "wp." + scalar);
  Compiler compiler(source, "builtins.py", {.target = target});
  std::vector<Kernel> kernels;
  for (const std::string& name : compiler.file().kernel_names())
    kernels.push_back(compiler.compile(name));
  return write_module(kernels, target, Launching::internal);
}

TEST(Module, EachMathBuiltinIsInTheHeaderThatIsIncludedForIt) {
  for (const auto& [header, overloads] : overloads_by_header()) {
    const std::string module = module_calling(overloads, "float32 int32", Target::cuda);
    EXPECT_EQ(syntax_errors(module, Target::cuda), "") << header;
  }
}

TEST(Module, EachMathBuiltinTakesTheOtherScalarTypes) {
  NamedOverloads all;
  for (const auto& [header, overloads] : overloads_by_header())
    all.insert(all.end(), overloads.begin(), overloads.end());
  EXPECT_EQ(
      syntax_errors(module_calling(all, "float16 float64 uint8 int64", Target::cpu), Target::cpu),
      "");
}

constexpr const char* kOtherBuiltins = R"(import warp as wp
@wp.kernel
def look(t: wp.Texture2D, t3: wp.Texture3D, v: wp.uint64, u: wp.array(dtype=float),
         a: wp.array(dtype=wp.vec3), h: wp.array2d(dtype=wp.float16),
         n: wp.array(dtype=wp.int64), out: wp.array(dtype=float)):
    p = a[0]
    out[0] = wp.texture_sample(t, u[0], u[1], dtype=wp.vec2).y
    out[3] = wp.texture_sample(t3, p, dtype=wp.vec4).w + float(t.width)
    g = wp.vec3()
    out[1] = wp.volume_sample_grad_f(v, p, wp.Volume.LINEAR, g) * g.x
    j = wp.mat33()
    a[1] = wp.volume_sample_grad_index(v, p, 1, a, a[2], j) * j
    out[2] = wp.volume_sample_index(v, p, 0, u, u[1])
    out[4] = float(wp.volume_sample_i(v, p) + wp.volume_lookup_index(v, 1, 2, 3))
    out[5] = wp.volume_lookup_v(v, 0, 0, 0).x
    wp.volume_store(v, 1, 2, 3, p)
    a[3] = wp.volume_index_to_world_dir(v, wp.volume_world_to_index(v, p))
    h[0, 1] += h[1, 1] * wp.float16(2.0)
    wp.atomic_max(h, 0, 0, h[2, 2])
    wp.atomic_min(n, 0, wp.int64(3)); n[1] |= wp.int64(1)
    wp.atomic_cas(n, 0, wp.int64(1), wp.int64(2))
    wp.atomic_exch(a, 4, p); a[5] -= p
    wp.printf("%d %f\n", n[0], u[0]); print(p)
@wp.kernel
def tiles(a: wp.array2d(dtype=float), h: wp.array2d(dtype=wp.float16), v: wp.array(dtype=wp.vec3),
          s: wp.array(dtype=float), n: wp.array(dtype=int)):
    i, lane = wp.tid()
    t = wp.tile_load(a, (4, 4)) * s[0] - wp.tile_ones((4, 4), float) / s[1]
    x = wp.tile_load(h, (4, 4))
    wp.tile_matmul(x, x, t, alpha=s[2], beta=s[3])
    wp.tile_atomic_add(a, -t + wp.tile_full((4, 4), s[4]), (4, 0))
    w = wp.tile(v[lane], preserve_type=True)
    wp.tile_store(v, wp.tile_sum(w * w) * s[0])
    v[lane] = wp.untile(w) * t[1, lane % 4]
    wp.tile_store(n, wp.tile_sum(wp.tile(lane)))
    wp.tile_store(s, wp.tile_max(t) - wp.tile_min(t))
)";

TEST(Module, TheOtherBuiltinsAreValidForBothTargets) {
  for (const Target target : {Target::cpu, Target::cuda}) {
    Compiler compiler(kOtherBuiltins, "builtins.py", {.target = target});
    const std::vector kernels{compiler.compile("look"), compiler.compile("tiles")};
    EXPECT_EQ(syntax_errors(write_module(kernels, target, Launching::by_user), target), "");
  }
}

TEST(Module, BuildsWithItsLauncherUnderNvcc) {
  Compiler compiler(R"(import warp as wp
@wp.kernel
def k(x: wp.array(dtype=float), y: wp.array(dtype=float)):
    wp.tile_store(y, wp.tile_sum(wp.tile_load(x, 4) / x[0]))
)",
                    "a.py", {});
  const testing::Scratch scratch;
  scratch.write("main.cu",
                write_module({compiler.compile("k")}, Target::cuda, Launching::by_user) + R"(
using namespace adjudge::kernels::program;
void step(Tape& tape, float* x, float* dx) {
  k_kernel.launch(tape, {1}, array_of(x, dx, {4}), array_of(x + 4, dx + 4, {1}));
})");
  const testing::Finished built = testing::run_program(
      {ADJUDGE_NVCC, "-ccbin", ADJUDGE_CXX, "-std=c++17", "-arch=sm_80", "-Werror", "all-warnings",
       "-I", installation_root() / "share/adjudge/kernels", "-c", "main.cu"},
      scratch.path());
  EXPECT_EQ(built.status, 0) << built.err;
}

TEST(Module, TheSyntaxCheckCanFail) {
  for (const Target target : {Target::cpu, Target::cuda})
    EXPECT_THAT(syntax_errors("int a = undeclared;\n", target), ::testing::HasSubstr("undeclared"));
}

/// What the host code of an example would pass to its factories, or launch its generic kernels on.
std::map<std::string, std::string> binds_for_example(const std::string& file) {
  const auto blocks = [](const char* shape) {
    return fmt::format("wp.array[wp.types.matrix({}, float)]", shape);
  };
  const std::map<std::string, std::map<std::string, std::string>> binds{
      {"example_apic_fluid_multi_env.py", {{"divergence_mat_values", blocks("(1, 3)")}}},
      {"example_apic_fluid.py", {{"tr_divergence_mat_values", blocks("(3, 1)")}}},
      {"utils.py",
       {{"B_values", blocks("(1, 2)")},
        {"A_diag", blocks("(2, 2)")},
        {"P_diag", blocks("(1, 1)")},
        {"values", blocks("(2, 2)")}}},
      {"example_tile_block_cholesky.py", {{"block_size", "32"}}},
      {"benchmark_gemm.py", {{"m", "16"}, {"n", "16"}, {"k", "16"}}},
      {"benchmark_tile_matmul_pipelined.py",
       {{"tile_m", "16"}, {"tile_n", "16"}, {"tile_k", "16"}}},
      {"benchmark_tile_sort.py", {{"KEY_TYPE", "float"}, {"MAX_SORT_LENGTH", "64"}}},
      {"benchmark_tile_load_store.py",
       {{"tile_size", "8"}, {"dtype", "float"}, {"storage_type", "'shared'"}}}};
  return binds.contains(file) ? binds.at(file) : std::map<std::string, std::string>{};
}

struct Census {
  int decorated = 0;  ///< Counted in the text, apart from the compiler.
  int compiled = 0;
  std::map<std::string, int> lacking;  ///< By the part of Warp that we do not have.
  std::vector<std::string> refused;    ///< For any other reason.
  std::string includes;
  std::string code;

  /// Each file's kernels get a namespace of their own, so that one syntax check serves them all.
  void add_module(const std::string& module) {
    for (size_t at = 0, end = 0; at < module.size(); at = end + 1) {
      end = module.find('\n', at);
      std::string line = module.substr(at, end + 1 - at);
      if (line.starts_with("namespace"))
        line.insert(line.find(" {"), fmt::format("::file{}", compiled));
      if (line.starts_with("extern \"C\" ")) line.erase(0, 11);
      (line.starts_with("#include") ? includes : code) += line;
    }
  }

  void add_file(const fs::path& file, Target target) {
    const std::string source = read_file(file);
    if (source.find("@wp.kernel") == std::string::npos) return;
    for (size_t at = 0; (at = source.find("@wp.kernel", at + 1)) != std::string::npos;) {
      if (source[source.find_last_not_of(' ', at - 1)] == '\n') ++decorated;
    }
    Compiler compiler(source, file.filename(), {target, binds_for_example(file.filename())});
    std::vector<Kernel> kernels;
    for (const std::string& name : compiler.file().kernel_names()) {
      const std::string error =
          testing::message_of([&] { kernels.push_back(compiler.compile(name)); });
      const size_t at = error.find("the builtin wp.");
      // warp.fem is a library of functions in Python, so it counts against the compiler.
      if (at != std::string::npos && error.find("builtin wp.fem.") == std::string::npos) {
        ++lacking[error.substr(at + 12, error.find(' ', at + 12) - at - 12)];
      } else if (error.find("wp.JetSpace") != std::string::npos) {
        ++lacking["wp.JetSpace"];
      } else if (error.find(": error: ") != std::string::npos) {
        refused.push_back(error);
      }
    }
    compiled += static_cast<int>(kernels.size());
    if (!kernels.empty()) add_module(write_module(kernels, target, Launching::internal));
  }
};

/// Prints the figures of docs/compiler.md.
TEST(WarpExamples, CompileOrAreRefusedByName) {
  if (!fs::exists(ADJUDGE_WARP_EXAMPLES)) GTEST_SKIP() << "Warp is not installed";
  std::set<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(ADJUDGE_WARP_EXAMPLES)) {
    if (entry.path().extension() == ".py") files.insert(entry.path());
  }
  for (const Target target : {Target::cpu, Target::cuda}) {
    Census census;
    for (const fs::path& file : files) census.add_file(file, target);
    int lacking = 0;
    for (const auto& builtin : census.lacking) lacking += builtin.second;
    fmt::print(
        "{} kernels: {} compile, {} use what we lack of Warp, {} others are refused\n{}\n{}\n",
        census.decorated, census.compiled, lacking, census.refused.size(), census.lacking,
        fmt::join(census.refused, "\n"));
    EXPECT_EQ(census.compiled + lacking + std::ssize(census.refused), census.decorated);
    EXPECT_GE(census.compiled, 0.9 * (census.decorated - lacking));
    // Two examples are written for blocks of 32 threads.
    EXPECT_THAT(census.refused, ::testing::Each(::testing::ContainsRegex(
                                    "not supported|cannot be called|cannot be "
                                    "evaluated|^example_tile_(mlp|stream_compaction)")));
    EXPECT_EQ(syntax_errors(census.includes + census.code, target), "");
  }
}

}  // namespace
}  // namespace adjudge::codegen
