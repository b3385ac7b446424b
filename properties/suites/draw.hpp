// The randomness that a generator uses. RapidCheck is behind it, in generate.cpp alone.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace adjudge::properties {

/// A fast stream for bulk data, the same on every machine.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  /// In [low, high].
  int64_t integer(int64_t low, int64_t high) {
    const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(low) + (span == 0 ? bits() : bits() % span));
  }
  /// In [low, high).
  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool one_in(int64_t n) { return integer(1, n) == n; }
  double sign() { return one_in(2) ? -1 : 1; }

  template <class List>
  auto pick(const List& list) {
    return std::data(list)[integer(0, std::ssize(list) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return pick<std::initializer_list<T>>(list);
  }

 private:
  uint64_t state_;
};

/// A case's structure: its sizes and kinds of data. When a case fails, these choices shrink,
/// so list the simplest option first.
class Draw {
 public:
  virtual ~Draw() = default;
  /// In [low, high], shrinking toward `low`.
  virtual int64_t integer(int64_t low, int64_t high) = 0;
  /// Draw it first, so that the data stay the same while the structure shrinks.
  virtual Random stream() = 0;
  /// Which of its property's cases this is, from 0. It lets a generator go through a list in turn.
  virtual int64_t number() const = 0;

  bool one_in(int64_t n) { return integer(1, n) == n; }
  template <class List>
  auto pick(const List& list) {
    return std::data(list)[integer(0, std::ssize(list) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return pick<std::initializer_list<T>>(list);
  }
};

}  // namespace adjudge::properties
