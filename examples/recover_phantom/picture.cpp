#include "examples/recover_phantom/picture.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge::example {
namespace {

using Colour = std::array<double, 3>;

constexpr int kColumns = 5;
constexpr int kGap = 6;
constexpr int kLeastPanel = 192;

std::string big_endian(uint32_t value) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const uLong check = crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return big_endian(data.size()) + body + big_endian(check);
}

/// 8-bit RGB, from colours in [0, 1].
std::string encode_png(int width, int height, const std::vector<Colour>& pixels) {
  std::string rows;
  for (size_t i = 0; i < pixels.size(); ++i) {
    if (i % width == 0) rows += '\0';  // This row has no filter.
    for (const double part : pixels[i])
      rows += static_cast<char>(std::lround(255 * std::clamp(part, 0.0, 1.0)));
  }
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(rows.data()), rows.size()) != Z_OK)
    throw CannotRun("zlib could not compress the picture");
  packed.resize(size);
  const std::string format{8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", big_endian(width) + big_endian(height) + format) +
         chunk("IDAT", packed) + chunk("IEND", "");
}

}  // namespace

void save_picture(const std::filesystem::path& file, int side, const Images& measured,
                  const Images& guess, const Images& recovered) {
  const double densest = std::ranges::max(measured);
  const auto colour = [&](int column, int pixel) -> Colour {
    const double value = (column == 0 ? measured : column < 3 ? guess : recovered)[pixel];
    if (column != 2 && column != 4) return {value / densest, value / densest, value / densest};
    const double error = 2 * (value - measured[pixel]) / densest;
    return {1 + std::min(error, 0.0), 1 - 0.8 * std::abs(error), 1 - std::max(error, 0.0)};
  };

  const int zoom = (kLeastPanel + side - 1) / side;
  const int pitch = side * zoom + kGap;
  const int width = kColumns * pitch + kGap;
  const int height = kViews * pitch + kGap;
  std::vector<Colour> pixels(width * height, {0.5, 0.5, 0.5});
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      if (x % pitch < kGap || y % pitch < kGap) continue;
      const int row = y / pitch * side + (y % pitch - kGap) / zoom;
      pixels[y * width + x] = colour(x / pitch, row * side + (x % pitch - kGap) / zoom);
    }
  }
  write_file_atomically(file, encode_png(width, height, pixels));
}

}  // namespace adjudge::example
