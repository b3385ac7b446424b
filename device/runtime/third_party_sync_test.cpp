// The checkers against synchronisation that this project did not write: CUB's device-wide kernels,
// libcu++ and cooperative groups. Each must be clean, and race once a needed part of its PTX is
// gone.
#include <gmock/gmock.h>

#include <numeric>

#include "core/io/text.hpp"
#include "device/runtime/compiler.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::device {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Numbers = std::vector<int64_t>;

/// Launches of kernels that each take (data, scratch, n), one after another.
struct Pipeline {
  struct Ran {
    Numbers data;
    std::vector<std::string> findings;
  };

  Ran run(const std::string& ptx, uint64_t schedule) const {
    const auto device = open_emulator(80);
    const auto module = device->load(ptx);
    const auto session = device->open_session();
    Ran ran{data};
    const Address address = session->allocate(8 * data.size(), "data");
    const Address scratch = session->allocate(1 << 16, "scratch");
    session->write(address, std::as_bytes(std::span(data)));
    for (Launch launch : launches) {
      launch.arguments = {argument(address), argument(scratch), argument(int(data.size()))};
      launch.schedule = schedule;
      if (ran.findings.empty()) ran.findings = session->launch(*module, launch).findings;
    }
    session->read(address, std::as_writable_bytes(std::span(ran.data)));
    return ran;
  }

  Numbers clean(const std::string& ptx) const {
    const Ran first = run(ptx, 0);
    EXPECT_THAT(first.findings, IsEmpty()) << launches.back().entry;
    for (const uint64_t schedule : {1, 2}) {
      const Ran other = run(ptx, schedule);
      EXPECT_THAT(other.findings, IsEmpty()) << launches.back().entry;
      EXPECT_EQ(other.data, first.data) << launches.back().entry;
    }
    return first.data;
  }

  /// Replaces a word throughout the PTX.
  void needs(std::string ptx, const std::string& word, const std::string& instead) const {
    ASSERT_THAT(ptx, HasSubstr(word));
    ptx = replace_all(ptx, word, instead);
    for (const uint64_t schedule : {0, 1}) {
      EXPECT_THAT(run(ptx, schedule).findings, Contains(HasSubstr("data race")))
          << launches.back().entry << " without " << word;
    }
  }

  /// Takes out each of the last kernel's barriers in turn, and marks with x those whose lack is
  /// found.
  std::string barriers_needed(const std::string& ptx, const std::string& word = "bar.sync") const {
    const size_t begin = ptx.find(".entry " + launches.back().entry + "(");
    const size_t end = ptx.find(".entry", begin + 1);
    std::string needed;
    for (size_t at = ptx.find(word, begin); at < end; at = ptx.find(word, at + 1)) {
      const std::string without = std::string(ptx).erase(at, ptx.find(';', at) + 1 - at);
      const bool found = !run(without, 0).findings.empty();
      EXPECT_EQ(!run(without, 1).findings.empty(), found);
      needed += found ? 'x' : '.';
    }
    return needed;
  }

  std::vector<Launch> launches;
  Numbers data;
};

std::string ptx_of(const std::string& text) {
  return compile({.name = "sync.cu",
                  .text = "#define KERNEL(name) extern \"C\" __global__ void name(long long* data, "
                          "char* scratch, int n)\n" +
                          text})
      .ptx;
}

Numbers counting(size_t count) {
  Numbers all(count);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

// These agents are the bodies of DeviceScan's and DeviceReduce's kernels. A number is scanned with
// its status in one word, and a struct with a flag beside it.
constexpr const char* kDeviceWide = R"(
#include <cub/agent/agent_reduce.cuh>
#include <cub/agent/agent_scan.cuh>
struct Boxed { long long value; };
__device__ Boxed operator+(Boxed a, Boxed b) { return {a.value + b.value}; }
__device__ void aim(cub::ScanTileState<long long>& state, char* scratch) {
  state.d_tile_descriptors = (ulonglong2*)scratch;
}
__device__ void aim(cub::ScanTileState<Boxed>& state, char* scratch) {
  state.d_tile_status = (unsigned*)scratch;
  state.d_tile_partial = (Boxed*)(scratch + 4096);
  state.d_tile_inclusive = (Boxed*)(scratch + 8192);
}
template <class T> __device__ void scan(T* data, char* scratch, int n, bool prepares) {
  cub::ScanTileState<T> state;
  aim(state, scratch);
  if (prepares) return state.InitializeStatus(64);
  using Policy = cub::AgentScanPolicy<128, 4, T, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::LOAD_DEFAULT,
                                      cub::BLOCK_STORE_WARP_TRANSPOSE, cub::BLOCK_SCAN_WARP_SCANS>;
  using Agent = cub::detail::scan::AgentScan<Policy, T*, T*, cuda::std::plus<>, cub::NullType, int, T>;
  __shared__ typename Agent::TempStorage storage;
  Agent(storage, data, data, {}, {}).ConsumeRange(n, state, 0);
}
KERNEL(prepare_numbers) { scan(data, scratch, n, true); }
KERNEL(scan_numbers) { scan(data, scratch, n, false); }
KERNEL(prepare_structs) { scan((Boxed*)data, scratch, n, true); }
KERNEL(scan_structs) { scan((Boxed*)data, scratch, n, false); }

using Reducer = cub::detail::reduce::AgentReduce<
    cub::AgentReducePolicy<128, 8, long long, 4, cub::BLOCK_REDUCE_WARP_REDUCTIONS, cub::LOAD_LDG>,
    long long*, long long*, int, cuda::std::plus<>, long long>;
KERNEL(reduce_tiles) {
  __shared__ Reducer::TempStorage storage;
  cub::GridEvenShare<int> share;
  share.DispatchInit(n, gridDim.x, 512);
  const long long sum = Reducer(storage, data, {}).ConsumeTiles(share);
  if (threadIdx.x == 0) ((long long*)scratch)[blockIdx.x] = sum;
}
KERNEL(reduce_sums) {
  __shared__ Reducer::TempStorage storage;
  const long long sum = Reducer(storage, (long long*)scratch, {}).ConsumeRange(0, 5);
  if (threadIdx.x == 0) data[0] = sum;
}
)";

TEST(CubDeviceWide, ScanAndReduceAreCleanAndNeedTheirFencesAndBarriers) {
  const std::string ptx = ptx_of(kDeviceWide);
  const Numbers numbers = counting(40 * 256 - 9);
  Numbers sums = numbers;
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const auto scan = [&](const std::string& what) {
    return Pipeline{{{"prepare_" + what, {1}, {64}}, {"scan_" + what, {40}, {128}}}, numbers};
  };
  EXPECT_EQ(scan("numbers").clean(ptx), sums);
  EXPECT_EQ(scan("structs").clean(ptx), sums);
  scan("numbers").needs(ptx, ".relaxed.gpu", "");
  scan("structs").needs(ptx, "st.release", "st.relaxed");
  scan("structs").needs(ptx, "membar.gl", "membar.cta");
  EXPECT_EQ(scan("numbers").barriers_needed(ptx), "xxxxx.xxxxx");

  const Pipeline reduce{{{"reduce_tiles", {5}, {128}}, {"reduce_sums", {1}, {128}}}, numbers};
  EXPECT_EQ(reduce.clean(ptx)[0], sums.back());
  reduce.needs(ptx, "bar.sync \t0", "bar.warp.sync -1");
}

constexpr const char* kLibcuxx = R"(
#include <cuda/atomic>
#include <cuda/semaphore>
#include <cuda/latch>
using cuda::memory_order_acquire, cuda::memory_order_relaxed, cuda::memory_order_release;
using Word = cuda::atomic_ref<long long, cuda::thread_scope_device>;
KERNEL(lock) {
  for (long long open = 0; !Word(data[0]).compare_exchange_weak(open, 1, memory_order_acquire);) open = 0;
  ++data[1];
  Word(data[0]).store(0, memory_order_release);
}
KERNEL(relay) {
  if (blockIdx.x > 0) Word(data[2 * blockIdx.x - 2]).wait(0, memory_order_acquire);
  data[2 * blockIdx.x + 1] = blockIdx.x > 0 ? data[2 * blockIdx.x - 1] + 1 : 1;
  Word(data[2 * blockIdx.x]).store(1, memory_order_release);
}
KERNEL(fences) {
  data[1 + blockIdx.x] = 1;
  cuda::atomic_thread_fence(memory_order_release, cuda::thread_scope_device);
  if (Word(data[0]).fetch_add(1, memory_order_relaxed) != gridDim.x - 1) return;
  cuda::atomic_thread_fence(memory_order_acquire, cuda::thread_scope_device);
  for (int i = 1; i < gridDim.x; ++i) data[1] += data[1 + i];
}
__device__ cuda::binary_semaphore<cuda::thread_scope_device> gate(1);
__device__ cuda::latch<cuda::thread_scope_device> meeting(8);
KERNEL(semaphore) {
  gate.acquire();
  ++data[0];
  gate.release();
  meeting.arrive_and_wait();
  data[1 + blockIdx.x * 2 + threadIdx.x] = data[0];
}
)";

TEST(Libcuxx, AtomicsAreCleanAndNeedTheirOrders) {
  const std::string ptx = ptx_of(kLibcuxx);
  const Pipeline lock{{{"lock", {3}, {40}}}, Numbers(2)};
  const Pipeline relay{{{"relay", {6}, {1}}}, Numbers(12)};
  const Pipeline fences{{{"fences", {6}, {1}}}, Numbers(7)};
  const Pipeline semaphore{{{"semaphore", {4}, {2}}}, Numbers(9)};
  EXPECT_EQ(lock.clean(ptx)[1], 120);
  EXPECT_EQ(relay.clean(ptx)[11], 6);
  EXPECT_EQ(fences.clean(ptx)[1], 6);
  EXPECT_THAT(semaphore.clean(ptx), Each(8));
  for (const Pipeline& pipeline : {lock, relay, semaphore}) {
    pipeline.needs(ptx, ".release", ".relaxed");
    pipeline.needs(ptx, ".acquire", ".relaxed");
    pipeline.needs(ptx, ".gpu", ".cta");
  }
  EXPECT_EQ(fences.barriers_needed(ptx, "fence.acq_rel"), "xx");
}

constexpr const char* kGroups = R"(
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
template <class Group> __device__ void mirror(const Group& group, long long* data) {
  for (int round = 0; round < 3; ++round) {
    const long long other = data[group.size() - 1 - group.thread_rank()];
    group.sync();
    data[group.thread_rank()] = other;
    group.sync();
  }
}
template <int N> __device__ void mirror_tiles(long long* data) {
  mirror(cg::tiled_partition<N>(cg::this_thread_block()), data + threadIdx.x / N * N);
}
KERNEL(grid) { mirror(cg::this_grid(), data); }
KERNEL(narrow) { mirror_tiles<8>(data); }
KERNEL(wide) { mirror_tiles<64>(data); }
KERNEL(sums) {
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  long long x = cg::reduce(tile, 1, cg::plus<int>()) + cg::exclusive_scan(tile, 1) - tile.thread_rank();
  if (threadIdx.x % 3 == 0) x += cg::reduce(cg::coalesced_threads(), 1, cg::plus<int>()) / 10 - 1;
  data[threadIdx.x] = x;
}
)";

TEST(CooperativeGroups, AreCleanAndNeedTheirBarriers) {
  const std::string ptx = ptx_of(kGroups);
  const Pipeline grid{{{"grid", {4}, {64}}}, counting(256)};
  const Pipeline narrow{{{"narrow", {1}, {64}}}, counting(64)};
  const Pipeline wide{{{"wide", {1}, {128}}}, counting(128)};
  EXPECT_EQ(grid.clean(ptx)[0], 256);
  EXPECT_EQ(narrow.clean(ptx)[8], 16);
  EXPECT_EQ(wide.clean(ptx)[64], 128);
  EXPECT_THAT((Pipeline{{{"sums", {1}, {128}}}, Numbers(128)}.clean(ptx)), Each(64));
  grid.needs(ptx, ".release", ".relaxed");
  wide.needs(ptx, ".acq_rel", ".relaxed");
  for (const Pipeline& pipeline : {grid, wide}) pipeline.needs(ptx, ".acquire", ".relaxed");
  // Only the last sync, which nothing follows, may go.
  EXPECT_EQ(grid.barriers_needed(ptx, "barrier.sync"), "xxxxxxxxxx..");
  EXPECT_EQ(narrow.barriers_needed(ptx, "bar.warp.sync"), "xxxxx.");
}

}  // namespace
}  // namespace adjudge::device
