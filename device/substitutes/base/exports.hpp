// Ways to export a function that has no definition of its own, as in the list that exports.py
// writes.
#pragma once

#include <utility>

#include "device/substitutes/base/process.hpp"

extern "C" cudaError_t __cudaLaunchKernel(  // NOLINT(bugprone-reserved-identifier)
    cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
    cudaStream_t stream);

namespace adjudge::substitutes {

template <auto function>
struct PerThread;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct PerThread<function> {
  static Result call(Parameters... arguments) {
    bool& per_thread = this_thread().per_thread_stream;
    const bool before = std::exchange(per_thread, true);
    const Result result = function(arguments...);
    per_thread = before;
    return result;
  }
};

}  // namespace adjudge::substitutes

using AnyFunction = void (*)();

// The labels keep these apart from the headers' declarations, whose parameters differ.
#define MISSING(name)                             \
  [[gnu::weak]] void missing_##name() asm(#name); \
  void missing_##name() { adjudge::substitutes::not_implemented(#name); }

// An indirect function is the one way to give a template's instance a name of our choosing.
#define INDIRECT(tag, symbol, ...)                                    \
  extern "C" [[gnu::visibility("hidden")]] AnyFunction find_##tag() { \
    return reinterpret_cast<AnyFunction>(__VA_ARGS__);                \
  }                                                                   \
  [[gnu::ifunc("find_" #tag)]] void indirect_##tag() asm(symbol);

#define PER_THREAD(name, ...) \
  INDIRECT(name, #name, &adjudge::substitutes::PerThread<&__VA_ARGS__>::call)
