// Atomic updates of one scalar, on either processor. Each returns what was there before.
#pragma once

#include "values.cuh"

namespace adjudge::kernels::program::atomic {

// clang-format off
template <int Bytes> struct Unsigned;
template <> struct Unsigned<2> { using Type = unsigned short; };
template <> struct Unsigned<4> { using Type = unsigned; };
template <> struct Unsigned<8> { using Type = unsigned long long; };
// clang-format on
template <class T>
using Bits = typename Unsigned<sizeof(T)>::Type;

template <class T>
ADJUDGE_TASK T compare_and_swap(T* address, T expected, T value) {
  auto* word = reinterpret_cast<Bits<T>*>(address);
  auto seen = same_bits<Bits<T>>(expected);
#ifdef __CUDACC__
  seen = atomicCAS(word, seen, same_bits<Bits<T>>(value));
#else
  __atomic_compare_exchange_n(word, &seen, same_bits<Bits<T>>(value), false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
#endif
  return same_bits<T>(seen);
}

/// Replaces x by change(x). The first guess is zero, as a plain read would race with other threads.
template <class T, class Change>
ADJUDGE_TASK T update(T* address, Change change) {
  for (T guess{};;) {
    const T seen = compare_and_swap(address, guess, static_cast<T>(change(guess)));
    if (same_bits<Bits<T>>(seen) == same_bits<Bits<T>>(guess)) return seen;
    guess = seen;
  }
}

template <class T>
ADJUDGE_TASK T add(T* address, T value) {
  return update(address, [value](T old) { return old + value; });
}

template <class T>
ADJUDGE_TASK T exchange(T* address, T value) {
  return update(address, [value](T) { return value; });
}

// A NaN loses to any number.
template <class T>
ADJUDGE_TASK T least(T* address, T value) {
  return update(address, [value](T old) { return value < old || !(old == old) ? value : old; });
}

template <class T>
ADJUDGE_TASK T greatest(T* address, T value) {
  return update(address, [value](T old) { return old < value || !(old == old) ? value : old; });
}

#ifdef __CUDACC__
// Where the GPU has an instruction.
ADJUDGE_TASK float add(float* address, float value) { return atomicAdd(address, value); }
ADJUDGE_TASK double add(double* address, double value) { return atomicAdd(address, value); }
ADJUDGE_TASK int add(int* address, int value) { return atomicAdd(address, value); }
ADJUDGE_TASK unsigned add(unsigned* address, unsigned value) { return atomicAdd(address, value); }
ADJUDGE_TASK long long add(long long* address, long long value) {
  return atomicAdd(reinterpret_cast<Bits<long long>*>(address), value);
}
ADJUDGE_TASK int exchange(int* address, int value) { return atomicExch(address, value); }
ADJUDGE_TASK float exchange(float* address, float value) { return atomicExch(address, value); }
ADJUDGE_TASK double exchange(double* address, double value) {
  auto* word = reinterpret_cast<Bits<double>*>(address);
  return same_bits<double>(atomicExch(word, same_bits<Bits<double>>(value)));
}
ADJUDGE_TASK int least(int* address, int value) { return atomicMin(address, value); }
ADJUDGE_TASK int greatest(int* address, int value) { return atomicMax(address, value); }
#endif

}  // namespace adjudge::kernels::program::atomic
