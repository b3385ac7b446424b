// Exact products and the running sum are aligned to the largest exponent among them, cut, and
// added.
#include "device/emulator/instructions/matrix/tensor_core.hpp"

#include <array>

#include "device/emulator/instructions/small_floats.hpp"

namespace adjudge::emulator {
namespace {

using FloatRow = float __attribute__((vector_size(4 * kTileLines)));
using IntegerRow = int32_t __attribute__((vector_size(4 * kTileLines)));
using PairRow = int16_t __attribute__((vector_size(4 * kTileLines)));
using WordRow = uint32_t __attribute__((vector_size(4 * kTileLines)));

constexpr int kSums = kTileLines * kTileLines;
/// Where the terms are aligned within 2 to plus or minus this, no scaling leaves the normal
/// numbers.
constexpr int32_t kSafeExponent = 100;
/// Zero has no say in the alignment.
constexpr int32_t kZeroExponent = -1000;
constexpr int32_t kInfiniteExponent = 2000;

template <class Row>
Row larger(Row a, Row b) {
  return a > b ? a : b;
}
IntegerRow size_of_each(IntegerRow row) { return row < 0 ? -row : row; }
bool any_of_row(IntegerRow row) {
  const auto pairs = std::bit_cast<std::array<uint64_t, kTileLines / 2>>(row);
  return (pairs[0] | pairs[1] | pairs[2] | pairs[3]) != 0;
}

/// The exponent of the subnormal numbers.
int32_t least_exponent(Element element) {
  if (element == Element::e4m3) return -6;
  return element == Element::f16 || element == Element::e5m2 ? -14 : -126;
}

int32_t exponent_field(uint32_t bits, int32_t least) {
  const auto size = int32_t(bits & INT32_MAX);
  const int32_t finite = size == 0 ? kZeroExponent : std::max((size >> 23) - 127, least);
  return size >= 0x7F800000 ? kInfiniteExponent : finite;
}

/// `widen` takes an element in the low bits of a word.
template <int kBits, class Widen>
void unpack_floats(const MatrixProduct& product, int32_t least, uint32_t sign,
                   const PackedLines& __restrict from, UnpackedLines& __restrict into,
                   Widen widen) {
  constexpr int kParts = 32 / kBits;
  const bool widens = kBits == 8 && product.has(MatrixProduct::widens);
  const int words = product.depth_words;
  for (int word = 0; word < words; word += kBits == 32 ? 2 : 1) {
    for (int part = 0; part < kParts; part += 2) {
      // The low halves of all words make the first step, and the high halves the second.
      const int k = widens ? part * words + 2 * word : word * kParts + part;
      const uint32_t* even = from.words[word];
      const uint32_t* odd = from.words[word + kBits / 32];
#pragma GCC unroll 1
      for (int line = 0; line < kTileLines; ++line) {
        const auto low = std::bit_cast<uint32_t>(widen(even[line] >> kBits * part));
        const auto high = std::bit_cast<uint32_t>(widen(odd[line] >> kBits * (part + 1) % 32));
        into.values[k][line] = std::bit_cast<float>(low ^ sign);
        into.values[k + 1][line] = std::bit_cast<float>(high ^ sign);
        reinterpret_cast<uint32_t*>(into.exponents[k / 2])[line] =
            (exponent_field(low, least) & 0xFFFF) | uint32_t(exponent_field(high, least)) << 16;
      }
    }
  }
}

void unpack_integers(Element element, int words, const PackedLines& from, UnpackedLines& into) {
  const int bits = element == Element::b1 ? 32 : bits_in(element);
  const bool has_sign = element == Element::s8 || element == Element::s4;
  auto* rows = reinterpret_cast<IntegerRow*>(into.integers);
  for (int word = 0; word < words; ++word) {
    for (int above = 32 - bits; above >= 0; above -= bits) {
      const WordRow top = reinterpret_cast<const WordRow*>(from.words)[word] << above;
      *rows++ = has_sign ? IntegerRow(top) >> (32 - bits) : IntegerRow(top >> (32 - bits));
    }
  }
}

void unpack(const MatrixProduct& product, Element element, uint32_t sign, const PackedLines& from,
            UnpackedLines& into) {
  const int32_t least = least_exponent(product.has(MatrixProduct::widens) ? Element::f16 : element);
  switch (element) {
    case Element::f16:
      return unpack_floats<16>(product, least, sign, from, into,
                               [](uint32_t bits) { return from_half(bits); });
    case Element::bf16:
      return unpack_floats<16>(product, least, sign, from, into,
                               [](uint32_t bits) { return from_bfloat(bits); });
    case Element::tf32:
      return unpack_floats<32>(product, least, sign, from, into,
                               [](uint32_t bits) { return bits & 0xFFFFE000; });
    case Element::e4m3:
      return unpack_floats<8>(product, least, sign, from, into,
                              [](uint32_t bits) { return from_fp8(bits, false); });
    case Element::e5m2:
      return unpack_floats<8>(product, least, sign, from, into,
                              [](uint32_t bits) { return from_fp8(bits, true); });
    default:
      return unpack_integers(element, product.depth_words, from, into);
  }
}

void add_integers(const MatrixProduct& product, const UnpackedLines& a, const UnpackedLines& b,
                  TileSums& sums) {
  const auto* b_rows = reinterpret_cast<const IntegerRow*>(b.integers);
  const int depth = product.depth();
  for (int i = 0; i < kTileLines; ++i) {
    IntegerRow total{};
    if (product.a != Element::b1) {
      for (int k = 0; k < depth; ++k) total += b_rows[k] * a.integers[k][i];
    } else {
      for (int word = 0; word < product.depth_words; ++word) {
        const IntegerRow both = product.has(MatrixProduct::xors)
                                    ? b_rows[word] ^ a.integers[word][i]
                                    : b_rows[word] & a.integers[word][i];
        for (int j = 0; j < kTileLines; ++j) total[j] += std::popcount(uint32_t(both[j]));
      }
    }
    auto& row = reinterpret_cast<WordRow*>(sums.bits)[i];
    const auto wrapped = IntegerRow(row + WordRow(total));
    const IntegerRow overflows = ((IntegerRow(row) ^ wrapped) & (total ^ wrapped)) < 0;
    const IntegerRow saturated = overflows != 0 ? (total >> 31) ^ INT32_MAX : wrapped;
    row = WordRow(product.has(MatrixProduct::saturates) ? saturated : wrapped);
  }
}

int32_t least_sum_exponent(const MatrixProduct& product, int first) {
  return least_exponent(first == 0 ? product.c : product.d);
}

/// The bits that an f32 result keeps.
uint32_t result_mask(const MatrixProduct& product) {
  return product.has(MatrixProduct::cuts) ? ~0U << (23 - product.kept_bits) : ~0U;
}

void round_to_halves(TileSums& sums) {
  for (uint32_t& bits : sums.bits) bits = std::bit_cast<uint32_t>(from_half(nearest_half(bits)));
}

// A product of two factors is exact in f32, and the aligned terms nearly always fit 32 bits.
template <int kStep>
bool add_in_words(const MatrixProduct& product, int first, const UnpackedLines& a,
                  const UnpackedLines& b, TileSums& sums) {
  // A product is not normalised, so its exponent is the sum of its factors'.
  const auto* a_exponents = reinterpret_cast<const int32_t*>(a.exponents[first / 2]);
  const auto* b_exponents = reinterpret_cast<const PairRow*>(b.exponents[first / 2]);
  alignas(32) int32_t exponents[kSums];
  const int32_t least = least_sum_exponent(product, first);
  for (int at = 0; at < kSums; ++at) exponents[at] = exponent_field(sums.bits[at], least);
  auto* alignments = reinterpret_cast<IntegerRow*>(exponents);
  IntegerRow furthest{};
  for (int i = 0; i < kTileLines; ++i) {
    PairRow pairs = b_exponents[0] + PairRow(IntegerRow{} + a_exponents[i]);
#pragma GCC unroll 16
    for (int k = 1; k < kStep / 2; ++k)
      pairs =
          larger(pairs, b_exponents[k] + PairRow(IntegerRow{} + a_exponents[k * kTileLines + i]));
    pairs = larger(pairs, PairRow(WordRow(pairs) << 16));
    const IntegerRow largest = larger(alignments[i], IntegerRow(pairs) >> 16);
    alignments[i] = largest < kZeroExponent / 2 ? 0 : largest;
    furthest = larger(furthest, size_of_each(alignments[i]));
  }
  if (any_of_row(furthest > kSafeExponent)) return false;

  const int32_t kept = product.kept_bits;
  const auto* b_values = reinterpret_cast<const FloatRow*>(b.values[first]);
  const float* a_values = a.values[first];
  IntegerRow totals[kTileLines], overflows{};
  for (int i = 0; i < kTileLines; ++i) {
    const auto scale = FloatRow((127 + kept - alignments[i]) << 23);
    IntegerRow products{};
#pragma GCC unroll 32
    for (int k = 0; k < kStep; ++k)
      products +=
          __builtin_convertvector(b_values[k] * a_values[k * kTileLines + i] * scale, IntegerRow);
    if constexpr (kStep == 16) {
      const IntegerRow too_large = size_of_each(products) > INT32_MAX - (1 << 27);
      overflows |= too_large;
      products &= ~too_large;
    }
    const FloatRow sum = reinterpret_cast<const FloatRow*>(sums.bits)[i];
    totals[i] = products + __builtin_convertvector(sum * scale, IntegerRow);
  }
  if (kStep == 16 && any_of_row(overflows)) return false;

  const bool halves = product.d == Element::f16;
  const uint32_t mask = halves ? ~0U : result_mask(product);
  for (int i = 0; i < kTileLines; ++i) {
    const FloatRow nearest = __builtin_convertvector(totals[i], FloatRow);
    const IntegerRow back = __builtin_convertvector(nearest, IntegerRow);
    IntegerRow cut = IntegerRow(nearest) + (size_of_each(back) > size_of_each(totals[i]));
    // What is rounded again must still show that it was inexact.
    if (halves) cut |= (back != totals[i]) & 1;
    reinterpret_cast<WordRow*>(sums.bits)[i] =
        WordRow(FloatRow(cut) * FloatRow((127 - kept + alignments[i]) << 23)) & mask;
  }
  if (halves) round_to_halves(sums);
  return true;
}

void add_floats(const MatrixProduct& product, const UnpackedLines& a, const UnpackedLines& b,
                TileSums& sums) {
  for (int first = 0, depth = product.depth(); first < depth; first += product.step) {
    if (!add_step_quickly(product, first, a, b, sums)) add_step_exactly(product, first, a, b, sums);
  }
}

}  // namespace

void unpack_a(const MatrixProduct& product, const PackedLines& from, UnpackedLines& into) {
  unpack(product, product.a, product.has(MatrixProduct::negates) ? 1U << 31 : 0, from, into);
}

void unpack_b(const MatrixProduct& product, const PackedLines& from, UnpackedLines& into) {
  unpack(product, product.b, 0, from, into);
}

void add_step_exactly(const MatrixProduct& product, int first, const UnpackedLines& a,
                      const UnpackedLines& b, TileSums& sums) {
  const int32_t least = least_sum_exponent(product, first);
  const auto power = [](int32_t exponent) {
    return std::bit_cast<double>(uint64_t(1023 + exponent) << 52);
  };
  for (int i = 0; i < kTileLines; ++i) {
    uint32_t* row = sums.bits + i * kTileLines;
    int32_t largest[kTileLines];
    double scale[kTileLines], aligned[kTileLines], plain[kTileLines];
    for (int j = 0; j < kTileLines; ++j) largest[j] = exponent_field(row[j], least);
    for (int k = first; k < first + product.step; ++k) {
      for (int j = 0; j < kTileLines; ++j)
        largest[j] =
            std::max(largest[j], a.exponents[k / 2][i][k % 2] + b.exponents[k / 2][j][k % 2]);
    }
    for (int j = 0; j < kTileLines; ++j) {
      scale[j] = power(product.kept_bits - std::clamp(largest[j], -300, 300));
      plain[j] = std::bit_cast<float>(row[j]);
      aligned[j] = 0.0 + std::trunc(plain[j] * scale[j]);
    }
    for (int k = first; k < first + product.step; ++k) {
      for (int j = 0; j < kTileLines; ++j) {
        const double term = double{a.values[k][i]} * b.values[k][j];
        plain[j] += term;
        aligned[j] += std::trunc(term * scale[j]);
      }
    }
    for (int j = 0; j < kTileLines; ++j) {
      const double total = std::abs(plain[j]) < INFINITY ? aligned[j] / scale[j] : plain[j];
      const float result = product.d == Element::f16
                               ? from_half(narrow(total, kHalf))
                               : std::bit_cast<float>(std::bit_cast<uint32_t>(truncated(total)) &
                                                      result_mask(product));
      row[j] = std::bit_cast<uint32_t>(canonical(result));
    }
  }
}

bool add_step_quickly(const MatrixProduct& product, int first, const UnpackedLines& a,
                      const UnpackedLines& b, TileSums& sums) {
  const auto add = product.step == 4    ? add_in_words<4>
                   : product.step == 8  ? add_in_words<8>
                   : product.step == 16 ? add_in_words<16>
                                        : add_in_words<32>;
  return add(product, first, a, b, sums);
}

void add_products(const MatrixProduct& product, const UnpackedLines& a, const UnpackedLines& b,
                  TileSums& sums) {
  if (is_integer(product.a)) return add_integers(product, a, b, sums);
  if (!product.has(MatrixProduct::widens)) return add_floats(product, a, b, sums);
  TileSums products{};
  add_floats(product, a, b, products);
  for (int at = 0; at < kSums; ++at) {
    sums.bits[at] = std::bit_cast<uint32_t>(
        canonical(std::bit_cast<float>(sums.bits[at]) + std::bit_cast<float>(products.bits[at])));
  }
  if (product.d == Element::f16) round_to_halves(sums);
}

}  // namespace adjudge::emulator
