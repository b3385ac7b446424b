// Kernels that sample a mipmap at arrays of coordinates and levels of detail. A mipmap is
// contiguous, and `Dense` promises the same of those arrays.
#pragma once

#include "mipmap.cuh"

namespace adjudge::kernels::texture {

template <int Dims, int Channels, bool Linear, class T>
__global__ void lod_forward(const Image<const T> image, const Samples samples,
                            const Details details, const Rows<float> out) {
  for_each_item(samples.count, [&](long long row) {
    store_row(out, row,
              sample_lod<Channels, Linear>(dense_if<true, Channels>(image), samples.sampler,
                                           details.mipmap, load_row<Dims>(samples.coords, row),
                                           load_row<1>(details.lod, row)[0]));
  });
}

/// One `tex` instruction. The object must have been created with the sampler's modes and levels.
template <int Dims, int Channels, bool Dense>
__global__ void lod_forward_filtered(const TextureObject object, const Samples samples,
                                     const Details details, const Rows<float> out) {
  for_each_item(samples.count, [&](long long row) {
    const auto at =
        within_reach(samples.sampler, load_row<Dims>(dense_if<Dense, Dims>(samples.coords), row));
    const float lod = load_row<1>(dense_if<Dense, 1>(details.lod), row)[0];
    float4 all;
    if constexpr (Dims == 1) all = tex2DLod<float4>(object.handle, at[0], 0.5F, lod);
    if constexpr (Dims == 2) all = tex2DLod<float4>(object.handle, at[0], at[1], lod);
    if constexpr (Dims == 3) all = tex3DLod<float4>(object.handle, at[0], at[1], at[2], lod);
    Vector<float, Channels> value;
    memcpy(&value, &all, sizeof value);
    store_row(dense_if<Dense, Channels>(out), row, value);
  });
}

/// A gradient that is not wanted has no data.
template <int Dims, int Channels, bool Linear, class T>
__global__ void lod_adjoint(const Image<const T> image, const Samples samples,
                            const Details details, const Rows<const float> seeds,
                            const Rows<float> by_coords, const Rows<float> by_lod) {
  for_each_item(samples.count, [&](long long row) {
    const LodGradient<Dims> gradient =
        lod_gradient<Linear>(dense_if<true, Channels>(image), samples.sampler, details.mipmap,
                             load_row<Dims>(samples.coords, row), load_row<1>(details.lod, row)[0],
                             load_row<Channels>(seeds, row));
    if (Linear && by_coords.data != nullptr) add_to_row(by_coords, row, gradient.coords);
    if (by_lod.data != nullptr) add_to_row(by_lod, row, Vector<float, 1>{gradient.lod});
  });
}

}  // namespace adjudge::kernels::texture
