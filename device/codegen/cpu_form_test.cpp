// Builds the CPU form into a program, as a user would, and runs it.
#include <gmock/gmock.h>

#include "core/io/files.hpp"
#include "core/io/nanovdb/grid.hpp"
#include "device/codegen/module.hpp"
#include "testing/scratch.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kModel = R"(import warp as wp

@wp.kernel
def row_product(x: wp.array2d(dtype=float), out: wp.array(dtype=float)):
    row = wp.tid()
    product = float(1.0)
    for column in range(x.shape[1]):
        product *= x[row, column]
    out[row] = product

@wp.kernel
def total(x: wp.array(dtype=float), weight: wp.array(dtype=float), out: wp.array(dtype=float)):
    i = wp.tid()
    if i % 2 == 1:
        return
    out[0] += x[i] * weight[0]

@wp.kernel
def bump(z: wp.array(dtype=float)):
    wp.atomic_add(z, 0, 1.0)

@wp.kernel
def orbit(a: wp.array(dtype=wp.float64), steps: int, out: wp.array(dtype=wp.float64)):
    x = a[0]
    step = int(0)
    while True:
        step += 1
        if step > steps:
            break
        if step % 3 == 0:
            continue
        x = x + wp.sin(x * a[0]) / wp.float64(steps)
    out[0] = x

@wp.kernel
def locate(out: wp.array(dtype=wp.vec3i)):
    i, j, k = wp.tid()
    out[0] = wp.vec3i(i, j, k)

@wp.kernel
def gram(a: wp.array2d(dtype=float), out: wp.array(dtype=float)):
    t = wp.tile_load(a, shape=(2, 3))
    wp.tile_store(out, wp.tile_sum(wp.tile_matmul(t, wp.tile_transpose(t))))

@wp.kernel
def look(t: wp.Texture1D, v: wp.uint64, u: wp.array(dtype=float), out: wp.array(dtype=float)):
    out[0] = wp.texture_sample(t, u[0], dtype=float)
    out[1] = wp.volume_sample_f(v, wp.vec3(u[1], 0.0, 0.0), wp.Volume.LINEAR)
)";

constexpr const char* kProgram = R"(#include "model.hpp"
using namespace adjudge::kernels::program;

struct Floats {
  std::vector<float> data, grad = std::vector<float>(data.size());
  Array<float, 1> all() { return array_of(data.data(), grad.data(), {int(data.size())}); }
  Array<float, 2> rows(int n) { return array_of(data.data(), grad.data(), {n, int(data.size()) / n}); }
};

void show(const char* name, const std::vector<float>& values) {
  printf("%s", name);
  for (float value : values) printf(" %g", value);
  printf("\n");
}

void two_launches() {
  Floats x{{2, 3, 4, 1, 1, 1, 5, 0, 7}}, y{{0, 0, 0}}, weight{{10}}, loss{{0}, {1}};
  Tape tape;
  row_product_kernel.launch(tape, {3}, x.rows(3), y.all());
  total_kernel.launch(tape, {3}, y.all(), weight.all(), loss.all());
  tape.backward();
  show("loss", loss.data);
  show("dx", x.grad);
  printf("warnings %zu\n", tape.warnings().size());
  bump_kernel.launch(tape, {1}, loss.all());
  bump_kernel.launch(tape, {1}, array_of(&x.data[8], nullptr, {1}));
  total_kernel.launch(tape, {1}, loss.all(), weight.all(), loss.all());
  for (const std::string& warning : tape.warnings()) printf("%s\n", warning.c_str());
}

// Four launches at once, each on four threads, add to one result and to one gradient.
void many_threads() {
  Floats x{std::vector<float>(100001, 1)}, weight{{2}}, sum{{0}, {1}};
  Dim dim{100001};
  dim.threads = 4;
  Tape tapes[4];
  const auto on_threads = [&](auto work) {
    std::vector<std::thread> threads;
    for (Tape& tape : tapes) threads.emplace_back([&] { work(tape); });
    for (std::thread& thread : threads) thread.join();
  };
  on_threads([&](Tape& tape) { total_kernel.launch(tape, dim, x.all(), weight.all(), sum.all()); });
  on_threads([](Tape& tape) { tape.backward(); });
  show("threads", {sum.data[0], weight.grad[0], x.grad[99999], x.grad[100000]});
}

// The trips far outnumber the saved states. The right slope is carried forward by hand.
void long_loops() {
  for (int steps : {0, 1, 31, 32, 33, 34, 600, 20000}) {
    double a = 0.7, da = 0, out = 0, seed = 1, x = a, slope = 1;
    Tape tape;
    orbit_kernel.launch(tape, {1}, array_of(&a, &da, {1}), steps, array_of(&out, &seed, {1}));
    tape.backward();
    for (int step = 1; step <= steps; ++step) {
      if (step % 3 == 0) continue;
      slope += cos(x * a) * (slope * a + x) / steps;
      x += sin(x * a) / steps;
    }
    printf(steps == 0 ? "%s" : " %s", out == x && fabs(da / slope - 1) < 1e-11 ? "right" : "wrong");
  }
  printf("\n");
}

// The bound on replays that the manual gives.
void replays() {
  std::vector<int> runs(500);
  SavedStates<float> saved;
  for (Rewind<float> rewind(saved, runs.size(), 0); rewind.has_more(); rewind.passes_on(0))
    ++runs[rewind.trip()];
  printf("replays %d\n", *std::max_element(runs.begin(), runs.end()));
}

void huge_launch() {
  Vec<int, 3> at{};
  const locate_arguments arguments{tasks_of<long long>({5, 1LL << 31, 3}), array_of(&at, nullptr, {1})};
  locate_forward(arguments, arguments.tasks.count - 2);
  printf("task %d %d %d\n", at[0], at[1], at[2]);
  try {
    locate_kernel.launch({(1LL << 31) + 1}, array_of(&at, nullptr, {1}));
  } catch (const std::invalid_argument& error) {
    printf("%s\n", error.what());
  }
}

void tiles_textures_and_volumes() {
  alignas(32) static char grid[1 << 20];
  if (fread(grid, 1, sizeof grid, fopen("grid", "rb")) == 0) return;
  const float texels[] = {10, 20, 30, 40};
  const Texture ramp{{texels, {1}, 1, false},
                     {{{4, 1, adjudge::kernels::texture::Address::border}}}, 1, TexelFormat::f32, true};
  Floats a{{1, 2, 3, 4, 5, 6}}, sum{{0}, {1}}, u{{0.25, 0.5}}, out{{0, 0}, {1, 1}};
  Tape tape;
  gram_kernel.launch(tape, {1}, a.rows(2), sum.all());
  look_kernel.launch(tape, {1}, ramp, reinterpret_cast<uintptr_t>(grid), u.all(), out.all());
  tape.backward();
  show("gram", {sum.data[0], a.grad[0], a.grad[5]});
  show("samples", {out.data[0], out.data[1], u.grad[0], u.grad[1]});
}

int main() {
  two_launches();
  many_threads();
  long_loops();
  replays();
  huge_launch();
  tiles_textures_and_volumes();
}
)";

constexpr const char* kPrinted = R"(loss 240
dx 120 80 60 0 0 0 0 350 0
warnings 0
model.py:20: warning: in 'bump': the array 'z' is written after 'row_product' read it as 'x' at model.py:8, which corrupts the reverse pass
model.py:16: warning: in 'total': the array 'out' is written after 'total' read it as 'x' at model.py:16, which corrupts the reverse pass
threads 400008 200004 0 8
right right right right right right right right
replays 3
task 4 2147483647 1
an extent of a launch is from 0 to 2^31: wp.tid() gives int32
gram 155 10 18
samples 7.5 5 10 6
)";

TEST(CpuForm, BuildsAloneAndRunsOnTapesAndThreads) {
  Compiler compiler(kModel, "model.py", {.target = Target::cpu});
  std::vector<Kernel> kernels;
  for (const std::string& name : compiler.file().kernel_names())
    kernels.push_back(compiler.compile(name));
  const std::filesystem::path share = installation_root() / "share/adjudge";
  const testing::Scratch scratch;
  scratch.write("model.hpp",
                with_headers_inlined(write_module(kernels, Target::cpu, Launching::by_user),
                                     Target::cpu, {share / "kernels", share / "include"}));
  scratch.write("main.cpp", kProgram);
  const Bytes grid = nanovdb::build_grid({.ijk = {{0, 0, 0}, {1, 0, 0}},
                                          .values = Tensor::of(DType::f32, {2, 1}, {2, 8}),
                                          .background = Tensor::zeros(DType::f32, {1})})
                         .buffer;
  scratch.write("grid", {reinterpret_cast<const char*>(grid.data()), grid.size()});

  const testing::Finished built = testing::run_program(
      {ADJUDGE_CXX, "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", "main.cpp"},
      scratch.path());
  ASSERT_EQ(built.status, 0) << built.err;
  const testing::Finished ran = testing::run_program({scratch.path() / "a.out"}, scratch.path());
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(ran.out, kPrinted);
}

}  // namespace
}  // namespace adjudge::codegen
