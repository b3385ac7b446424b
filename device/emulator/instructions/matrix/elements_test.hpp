// Matrix elements as the tests write them, in the PTX ISA's terms.
#pragma once

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <functional>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator {

using Values = std::function<double(int row, int column)>;

inline int width_in_bits(const std::string& type) {
  return type.starts_with('e') ? 8 : std::stoi(type.substr(type.find_first_of("1234568")));
}

/// For zero and numbers that the type holds exactly.
inline uint64_t bits_of(double value, const std::string& type) {
  if (type == "f64") return std::bit_cast<uint64_t>(value);
  if (type.ends_with("f32")) return std::bit_cast<uint32_t>(float(value));
  if (type == "bf16") return std::bit_cast<uint32_t>(float(value)) >> 16;
  if (type != "f16" && !type.starts_with('e')) return int64_t(value);
  const int fraction = type == "f16" ? 10 : type.back() - '0', least = type == "e4m3" ? -6 : -14;
  const int exponent = value == 0 ? least : std::max(std::ilogb(value), least);
  return (value < 0 ? 1 << (width_in_bits(type) - 1) : 0) + ((exponent - least) << fraction) +
         int(std::ldexp(std::abs(value), fraction - exponent));
}

/// Writes element `index` of an array that starts at word `first`.
inline void put_element(Words& data, size_t first, size_t index, const std::string& type,
                        double value) {
  const int width = width_in_bits(type);
  const uint64_t bits = bits_of(value, type);
  uint32_t* word = &data.at(first + index * width / 32);
  if (width == 64) word[1] = bits >> 32;
  const uint32_t mask = (width < 32 ? (1U << width) - 1 : ~0U) << index * width % 32;
  *word = (*word & ~mask) | (uint32_t(bits) << index * width % 32 & mask);
}

/// Small whole numbers that the type holds, and whose sums of products f16 does.
inline Values scattered(int seed, const std::string& type) {
  const int count = type == "b1" ? 2 : 15, least = type == "b1" || type[0] == 'u' ? 0 : -7;
  return [=](int row, int column) {
    const uint32_t hash = uint32_t(seed * 100003 + row * 307 + column) * 2654435761U;
    return int((hash ^ hash >> 13) * 2654435761U >> 20) % count + least;
  };
}

inline Values product_of(const Values& a, const Values& b, const Values& c, int depth) {
  return [=](int row, int column) {
    double sum = c(row, column);
    for (int k = 0; k < depth; ++k) sum += a(row, k) * b(k, column);
    return sum;
  };
}

/// "{r0, r1}"
inline std::string registers(const std::string& name, int count) {
  std::string list;
  for (int i = 0; i < count; ++i) list += (i == 0 ? "{" : ", ") + name + std::to_string(i);
  return list + "}";
}

/// Declares registers of so many bits, and loads them from `offset` bytes after `mine`.
inline std::string load_registers(const std::string& name, int count, int offset, int bits = 32) {
  std::string text = fmt::format(".reg .b{} {}<{}>;", bits, name, count);
  for (int i = 0; i < count; ++i)
    text += fmt::format("ld.global.b{} {}{}, [mine+{}];", bits, name, i, offset + i * bits / 8);
  return text;
}

inline std::string store_registers(const std::string& name, int count, int offset, int bits = 32) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format("st.global.b{} [mine+{}], {}{};", bits, offset + i * bits / 8, name, i);
  return text;
}

}  // namespace adjudge::emulator
