// Launching generated kernels from C++: on threads for the CPU form, and through the CUDA runtime
// under nvcc.
#pragma once

#ifndef __CUDACC__
#include <future>
#include <thread>
#endif

#include "tape.hpp"
#include "tasks.hpp"

namespace adjudge::kernels::program {

/// A contiguous, row-major array. `gradient` may be null.
template <class T, size_t Rank>
Array<T, Rank> array_of(T* data, decltype(data) gradient, const int (&shape)[Rank]) {
  Array<T, Rank> array{
      {reinterpret_cast<char*>(data), reinterpret_cast<char*>(gradient), {}, {}, {}}};
  long long stride = sizeof(T);
  for (size_t axis = Rank; axis-- > 0; stride *= shape[axis]) {
    array.strides[axis] = array.gradient_strides[axis] = stride;
    array.shape[axis] = shape[axis];
  }
  return array;
}

/// The extents of a launch. For a kernel with tiles they count blocks.
struct Dim {
  Dim(std::initializer_list<long long> extents) : extents(extents) {}

  std::vector<long long> extents;
  unsigned threads = 0;  ///< On the CPU; 0 for one a core.
};

template <class Arguments, class... Parameters>
struct Kernel {
#ifdef __CUDACC__
  using Entry = void (*)(Arguments);
#else
  using Entry = void (*)(const Arguments&, long long);
#endif

  Entry forward;
  Entry adjoint;         ///< Null if there is none.
  const char* obstacle;  ///< Why there is none, unless the kernel itself asks for that.
  int tile_block;
  int shared_bytes;
  Footprint footprint;

  /// On the CPU it returns when all tasks are done. On a GPU it queues them on the default stream.
  void launch(const Dim& dim, const Parameters&... parameters) const {
    run(forward, {tasks_of(dim.extents, tile_block), parameters...}, dim);
  }

  /// The same, on a tape. The arrays must last until that has run backward.
  void launch(Tape& tape, const Dim& dim, const Parameters&... parameters) const {
    if (obstacle != nullptr) throw std::invalid_argument(obstacle);
    const Arguments arguments{tasks_of(dim.extents, tile_block), parameters...};
    run(forward, arguments, dim);
    if (arguments.tasks.count == 0) return;
    std::function<void()> backward;
    if (adjoint != nullptr) backward = [this, arguments, dim] { run(adjoint, arguments, dim); };
    tape.record(footprint, &arguments, std::move(backward));
  }

#ifdef __CUDACC__
  void run(Entry entry, Arguments arguments, const Dim&) const {
    const auto check = [](cudaError_t status) {
      if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
    };
    const unsigned block = tile_block > 0 ? tile_block : 256;
    const auto grid =
        static_cast<unsigned>(std::min((arguments.tasks.count + block - 1) / block, 65535LL));
    if (grid == 0) return;
    if (shared_bytes > 0)
      check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    void* pointers[] = {&arguments};
    check(cudaLaunchKernel(entry, grid, block, pointers, shared_bytes));
  }
#else
  void run(Entry entry, const Arguments& arguments, const Dim& dim) const {
    constexpr long long kTasksWorthAThread = 4096;
    const long long count = arguments.tasks.count;
    const long long cores = std::max(std::thread::hardware_concurrency(), 1U);
    const long long threads =
        dim.threads > 0 ? dim.threads : std::clamp(count / kTasksWorthAThread, 1LL, cores);
    const long long share = (count + threads - 1) / threads;
    const auto work = [&](long long first) {
      for (long long index = first; index < std::min(first + share, count); ++index)
        entry(arguments, index);
    };
    std::vector<std::future<void> > others;  // Each waits for its thread as it ends.
    for (long long first = share; first < count; first += share)
      others.push_back(std::async(std::launch::async, work, first));
    work(0);
  }
#endif
};

}  // namespace adjudge::kernels::program
