// Loops over the lanes of a warp, written so that the compiler turns them into vector code.
#pragma once

#include <array>
#include <bit>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

alignas(64) inline constexpr std::array<Mask, kLanes> kLaneBit = [] {
  std::array<Mask, kLanes> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

inline bool has(Mask lanes, int lane) { return (lanes & kLaneBit[lane]) != 0; }
inline int first_of(Mask lanes) { return std::countr_zero(lanes); }

/// Calls `visit` with the index of each set bit, upward.
template <class Visit>
void for_each_bit(Mask bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(first_of(bits));
}

/// The lanes for which `test` holds.
template <class Test>
[[gnu::always_inline]] inline Mask lanes_where(Test test) {
  Mask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= -Mask(test(lane)) & kLaneBit[lane];
  return lanes;
}

/// Calls `visit(group, value)` for each group of lanes that have one value.
template <class Values, class Visit>
void for_each_group(Mask lanes, const Values& values, Visit visit) {
  while (lanes != 0) {
    const auto value = values[first_of(lanes)];
    const Mask group = lanes & lanes_where([&](int lane) { return values[lane] == value; });
    lanes &= ~group;
    visit(group, value);
  }
}

/// Copies the chosen lanes of a register.
void blend(std::byte* to, const std::byte* from, Width width, Mask lanes);

}  // namespace adjudge::emulator
