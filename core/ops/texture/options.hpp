// The params of texture.sample as plain values. Each layer does its own arithmetic with them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::texture {

inline constexpr std::string_view kSample = "texture.sample";
inline constexpr std::array kTexelTypes{DType::u8,  DType::i8,  DType::u16,
                                        DType::i16, DType::f16, DType::f32};

enum class Address : uint8_t { wrap, clamp, mirror, border };
inline constexpr std::array<std::string_view, 4> kAddressNames{"wrap", "clamp", "mirror", "border"};
inline bool repeats(Address mode) { return mode == Address::wrap || mode == Address::mirror; }

/// One of the op's configurations. Axes are ordered u, v, w.
struct Options {
  DType dtype = DType::f32;
  int channels = 1;
  bool linear = true;
  std::vector<Address> address;
  bool normalized = false;
  bool hardware = false;

  int dims() const { return static_cast<int>(address.size()); }
  /// "2d.u8x4.linear.wrap-mirror.normalized.hardware"
  std::string name() const;
  /// A case with these params and no inputs yet.
  Case blank_case() const;
};

/// From the words of the op's params.
Options options_of(const Tensor& texels, std::string_view filter, const Params::Words& address,
                   bool normalized);
Options options_of(const Case& c);

/// The texels along one axis: W, H or D for axis 0, 1 or 2.
inline int64_t axis_size(const Tensor& texels, int axis) {
  return texels.extent(texels.rank() - 2 - axis);
}

}  // namespace adjudge::texture
