// Volta's mma.m8n8k4 of f16. Lanes 4i to 4i + 3 and the four that lie 16 higher make one product.
// Later GPUs have no such instruction, and ptxas builds it from f32 arithmetic.
#include "device/emulator/instructions/matrix/fragments.hpp"

namespace adjudge::emulator {
namespace {

/// Instruction::mode. A factor is `along` if each lane holds one of its lines.
struct QuadPairForm {
  bool a_along, b_along;
  Element c, d;
};

constexpr int kSumsOfLane = 8;

/// The row and column of a lane's sum `i`.
std::pair<int, int> place_of_sum(Element element, int lane, int i) {
  const int high = lane / 16 * 4;
  if (element == Element::f16) return {lane % 4 + high, i};
  return {(lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1)};
}

void multiply_quad_pairs(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto form = std::bit_cast<QuadPairForm>(in.mode);
  const auto half = [&](int first, int lane, int i) {
    return from_half(warp.as<const uint32_t>(in.source(first + i / 2))[lane] >> i % 2 * 16);
  };
  float a[4][8][4], b[4][8][4], sums[4][8][8];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int pair = lane / 4 % 4, high = lane / 16 * 4;
    for (int i = 0; i < 4; ++i) {
      (form.a_along ? a[pair][lane % 4 + high][i] : a[pair][i + high][lane % 4]) = half(0, lane, i);
      (form.b_along ? b[pair][lane % 4 + high][i] : b[pair][i + high][lane % 4]) = half(2, lane, i);
    }
    for (int i = 0; i < kSumsOfLane; ++i) {
      const auto [row, column] = place_of_sum(form.c, lane, i);
      sums[pair][row][column] =
          form.c == Element::f16 ? half(4, lane, i) : warp.as<const float>(in.source(4 + i))[lane];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    const int pair = lane / 4 % 4;
    for (int i = 0; i < kSumsOfLane; ++i) {
      const auto [row, column] = place_of_sum(form.d, lane, i);
      const auto term = [&](int k) { return a[pair][row][k] * b[pair][column][k]; };
      const float c = sums[pair][row][column];
      if (form.d == Element::f16) {
        warp.as<uint16_t>(in.dest(i / 2))[2 * lane + i % 2] =
            narrow(c + (term(0) + term(1)) + (term(2) + term(3)), kHalf);
      } else {
        warp.as<float>(in.dest(i))[lane] =
            canonical(c + (0.0F + term(0) + term(1) + term(2) + term(3)));
      }
    }
  }
}

}  // namespace

void decode_quad_pair_mma(Decoder& d, bool a_by_rows, bool b_by_rows,
                          const MatrixProduct& product) {
  check_elements(d, product);
  Decoder::Operands sources;
  const auto count = [](Element sum) { return registers_for(kSumsOfLane * kLanes, sum); };
  for (const auto& more : {d.sources(1, 2, Type::b32), d.sources(2, 2, Type::b32),
                           d.sources(3, count(product.c), register_type(product.c))}) {
    sources.insert(sources.end(), more.begin(), more.end());
  }
  Instruction& in =
      emit_for_warp(d, multiply_quad_pairs, d.dests(0, count(product.d), register_type(product.d)),
                    sources, Flow::element);
  in.mode = std::bit_cast<uint32_t>(QuadPairForm{a_by_rows, !b_by_rows, product.c, product.d});
  in.type = sum_type(product.d);
  in.work = 1024;
}

}  // namespace adjudge::emulator
