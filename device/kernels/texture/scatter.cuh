// The texels' gradient. An atomic costs by the sectors that its lanes touch, so the work here is to
// put as many shares as possible into each.
#pragma once

#include "../common/warp.cuh"
#include "cell.cuh"
#include "fetch.cuh"

namespace adjudge::kernels::texture {
namespace detail {

#if __CUDA_ARCH__ >= 900
__device__ inline void add_packed(float* to, const Vector<float, 2>& v) {
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(__cvta_generic_to_global(to)),
               "f"(v[0]), "f"(v[1]));
}
__device__ inline void add_packed(float* to, const Vector<float, 4>& v) {
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(to)),
               "f"(v[0]), "f"(v[1]), "f"(v[2]), "f"(v[3]));
}
#endif

/// What one texel is to gain.
template <int Channels, class Offset>
struct Share {
  /// The offset of a share that is not to be added.
  static constexpr auto kNowhere = static_cast<Offset>(1ULL << (8 * sizeof(Offset) - 1));
  Offset offset;
  Vector<float, Channels> values;

  __device__ void add_to(const Image<float, Offset>& gradient) const {
    if (offset == kNowhere) return;
    float* to = gradient.data + offset;
#if __CUDA_ARCH__ >= 900
    if constexpr (Channels > 1) {
      if (gradient.packed) return add_packed(to, values);
    }
#endif
#pragma unroll
    for (int channel = 0; channel < Channels; ++channel)
      atomicAdd(to + channel * gradient.channel_stride, values[channel]);
  }

  /// combine(a, b) of each part of two shares.
  template <class Combine>
  __device__ static Share of(const Share& a, const Share& b, Combine combine) {
    Share result{combine(a.offset, b.offset)};
#pragma unroll
    for (int channel = 0; channel < Channels; ++channel)
      result.values[channel] = combine(a.values[channel], b.values[channel]);
    return result;
  }
};

/// Whether most lanes have their partner's `key`, the start of a cell. Finding all peers costs far
/// more than this.
__device__ inline bool looks_crowded(unsigned key, unsigned lanes, int partner) {
  return __popc(__ballot_sync(lanes, __shfl_sync(lanes, key, partner) == key)) > 16;
}

}  // namespace detail

/// Adds the seed to the gradient of the cell's decoded texels. All of `lanes` must call it
/// together.
template <int Channels, int Dims, bool Linear, class Offset>
__device__ inline void add_texel_gradient(const Image<float, Offset>& gradient,
                                          const Cell<Dims, Linear>& cell,
                                          const Vector<float, Channels>& seed, unsigned lanes) {
  constexpr int kCorners = Cell<Dims, Linear>::kCorners;
  const int lane = lane_id();
  const int partner = lanes >> (lane ^ 1) & 1 ? lane ^ 1 : lane;
  float values[kCorners * Channels];
#pragma unroll
  for (int i = 0; i < kCorners * Channels; ++i)
    values[i] = cell.weight(i / Channels) * seed[i % Channels];
  const auto start = static_cast<unsigned>(offset_of(gradient, cell.texel(0)));
  const bool mine = !detail::looks_crowded(start, lanes, partner) ||
                    gather_among_peers(lanes, cell.peers(lanes), values);
  using Share = detail::Share<Channels, Offset>;
  const auto share_of = [&](int corner) {
    const Vector<int, Dims> texel = cell.texel(corner);
    const Offset offset = offset_of(gradient, texel);
    Share share{mine && is_inside(texel) ? offset : Share::kNowhere};
#pragma unroll
    for (int channel = 0; channel < Channels; ++channel)
      share.values[channel] = values[corner * Channels + channel];
    return share;
  };
  if constexpr (!Linear) share_of(0).add_to(gradient);
  const auto pick = [odd = lane % 2 == 1](auto if_even, auto if_odd) {
    return odd ? if_odd : if_even;
  };
#pragma unroll
  for (int corner = 0; Linear && corner < kCorners; corner += 2) {
    // Neighbours along u mostly share a sector. Two lanes trade, and add one sample's pair at a
    // time.
    const Share lower = share_of(corner), upper = share_of(corner + 1);
    const Share traded = Share::of(
        upper, lower, [&](auto a, auto b) { return __shfl_sync(lanes, pick(a, b), partner); });
    Share::of(lower, traded, pick).add_to(gradient);
    Share::of(traded, upper, pick).add_to(gradient);
  }
}

}  // namespace adjudge::kernels::texture
