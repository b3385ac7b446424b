// The texture unit: addressing and filtering in its fixed-point arithmetic.
#pragma once

#include "device/emulator/execute/memory.hpp"

namespace adjudge::emulator {

using Texel = std::array<float, 4>;

/// Throws BeyondLimits for sizes that no GPU takes, and Error if the texels do not fit the format.
Texture make_texture(const TextureFormat& format, std::span<const std::byte> texels);

/// tex with float coordinates.
Texel sample(const Texture& texture, const std::array<float, 3>& at);
/// tex with integer coordinates.
Texel fetch(const Texture& texture, const std::array<int32_t, 3>& at);
/// tld4: one channel of the four texels that linear filtering would blend.
Texel gather(const Texture& texture, const std::array<float, 3>& at, int channel);

}  // namespace adjudge::emulator
