// Texture and surface objects, by their handles.
#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "device/emulator/addresses.hpp"
#include "device/emulator/texture_format.hpp"

namespace adjudge::emulator {

struct Texture {
  int64_t extent(int axis, uint32_t level) const {
    return std::max<int64_t>(format.size[axis] >> level, 1);
  }

  TextureFormat format;
  TextureMemory memory;  ///< It has no levels if the texels are the texture's own.
  std::vector<std::byte> texels;
  uint32_t texel_bytes = 0;
  std::array<std::byte, 16> border{};  ///< As a texel.
};

/// A handle is never given out again.
class Textures {
 public:
  uint64_t add(Texture texture) {
    alive_.emplace(next_, std::move(texture));
    return next_++;
  }
  void erase(uint64_t handle) { alive_.erase(handle); }
  const Texture* find(uint64_t handle) const {
    const auto found = alive_.find(handle);
    return found == alive_.end() ? nullptr : &found->second;
  }
  bool gave_out(uint64_t handle) const { return handle >= kFirst && handle < next_; }

 private:
  static constexpr uint64_t kFirst = window_base(kTextureWindow);

  std::unordered_map<uint64_t, Texture> alive_;
  uint64_t next_ = kFirst;
};

}  // namespace adjudge::emulator
